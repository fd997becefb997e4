#include "codegen/names.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "ir/base/text.h"

namespace tile2cu::codegen {
namespace {

using Visitor = llvm::function_ref<void(llvm::StringRef)>;

void visit_words(llvm::StringRef code, Visitor visit) {
  while (!code.empty()) {
    size_t length = std::max<size_t>(code.take_while(is_word_character).size(), 1);
    if (code.starts_with("//")) {
      length = code.find('\n');
    } else if (code.front() == '"') {
      while (length < code.size() && code[length] != '"') length += code[length] == '\\' ? 2 : 1;
      ++length;
    } else if (is_word_character(code.front())) {
      visit(code.take_front(length));
    }
    code = code.substr(length);
  }
}

/// Visits the unqualified names of functions and templates. Generated code has a space before any other `<`.
void visit_callees(llvm::StringRef code, Visitor visit) {
  visit_words(code, [&](llvm::StringRef word) {
    const llvm::StringRef before = code.take_front(word.begin() - code.begin()),
                          after = code.substr(word.end() - code.begin());
    const bool is_qualified = before.ends_with(".") || before.ends_with("->") || before.ends_with("::");
    if (before.ends_with("<") && (after.starts_with("<true>>") || after.starts_with("<false>>"))) return;  // a kernel
    if ((after.starts_with("(") || after.starts_with("<")) && !is_qualified && !before.ends_with("void ")) visit(word);
  });
}

}  // namespace

void collect_words(llvm::StringRef code, llvm::StringSet<>& words) {
  visit_words(code, [&](llvm::StringRef word) { words.insert(word); });
}

std::set<std::string> hiding_names(llvm::StringRef code, const llvm::StringSet<>& variables) {
  std::set<std::string> names;
  visit_callees(code, [&](llvm::StringRef callee) {
    if (variables.contains(callee)) names.emplace(callee);
  });
  return names;
}

std::string qualify_calls(llvm::StringRef code, const std::set<std::string>& rivals) {
  std::string result;
  const char* copied = code.begin();
  visit_callees(code, [&](llvm::StringRef callee) {
    // The first is not the runtime's, and the second is a variable.
    if (callee == "printf" || callee == "workspace" || !rivals.contains(callee.str())) return;
    result.append(std::exchange(copied, callee.begin()), callee.begin());
    result += "runtime::";
  });
  return result.append(copied, code.end());
}

}  // namespace tile2cu::codegen
