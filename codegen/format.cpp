// libFormat tries the ways to break a line, which takes time exponential in the nesting of its brackets. So it is shown
// a copy in which short bracketed parts of long lines are single tokens. It changes only white space, and both texts
// are equally long, so its changes fit the real one.
#include "codegen/format.h"

#include <clang/Format/Format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "ir/base/diagnostics.h"

namespace tile2cu::codegen {
namespace {

/// Bracketed parts up to this long are never broken.
constexpr size_t kLongestUnbroken = 56;
/// A line with more places for a break than this keeps only those that are far apart.
constexpr size_t kMostSpaces = 48;
/// libFormat needs a hundred times the text in memory, and seconds for each megabyte. Longer code is only indented.
constexpr size_t kMostBytes = 300'000;

/// As a number, which libFormat cannot take for a type.
void make_one_token(llvm::MutableArrayRef<char> line, size_t begin, size_t end) {
  if (llvm::is_contained(line.slice(begin, end - begin), ' ')) std::fill(&line[begin], &line[end], '1');
}

/// Where the literal that starts at `first` ends.
size_t closing_quote(llvm::ArrayRef<char> line, size_t first) {
  size_t last = first + 1;
  while (last < line.size() && line[last] != line[first]) last += line[last] == '\\' ? 2 : 1;
  return last;
}

/// Joins the short bracketed parts, and with `joins_operands` also runs of operands within the others.
void join_parts(llvm::MutableArrayRef<char> line, bool joins_operands) {
  struct Bracket {
    /// Where its inside starts, and the present run of operands.
    size_t start, run;
  };
  llvm::SmallVector<Bracket> open;
  for (size_t i = 0; i < line.size(); ++i) {
    const llvm::StringRef rest(&line[i], line.size() - i);
    if (rest.starts_with("//")) return;
    if (line[i] == '"') {
      i = closing_quote(line, i);
    } else if (line[i] == '(' || line[i] == '[' || line[i] == '{') {
      open.push_back({i + 1, i + 1});
    } else if (open.empty()) {
      continue;
    } else if (line[i] == ')' || line[i] == ']' || line[i] == '}') {
      const size_t start = open.pop_back_val().start;
      if (i - start <= kLongestUnbroken) make_one_token(line, start, i);
    } else if (joins_operands && (rest.starts_with(", ") || rest.starts_with(" && "))) {
      size_t& run = open.back().run;
      if (i - run < kLongestUnbroken / 2) continue;
      if (i - run <= kLongestUnbroken) make_one_token(line, run, i);
      run = i + (line[i] == ',' ? strlen(", ") : strlen(" && "));
    }
  }
}

/// Calls `visit` with each line, and the number of blocks that it lies in.
void for_each_line(llvm::StringRef code, llvm::function_ref<void(llvm::StringRef line, size_t depth)> visit) {
  size_t depth = 0;
  for (const llvm::StringRef line : llvm::split(code.rtrim('\n'), '\n')) {
    depth -= depth > 0 && line.starts_with("}");
    visit(line, line.empty() || line.starts_with("#") ? 0 : depth);
    depth += line.split("//").first.rtrim().ends_with("{") && !line.starts_with("namespace ");
  }
}

std::string simplified(std::string code) {
  for_each_line(code, [&](llvm::StringRef line, size_t depth) {
    if (2 * depth + line.size() <= kColumns || line.starts_with("#")) return;
    const llvm::MutableArrayRef<char> text(&code[line.data() - code.data()], line.size());
    join_parts(text, false);
    if (line.count(' ') > kMostSpaces) join_parts(text, true);
  });
  return code;
}

std::string indented(llvm::StringRef code) {
  std::string result;
  for_each_line(code, [&](llvm::StringRef line, size_t depth) {
    result.append(2 * std::min(depth, kColumns / 4), ' ').append(line.ltrim()).push_back('\n');
  });
  return result;
}

}  // namespace

std::string formatted(const std::string& code, bool wraps) {
  if (code.size() > kMostBytes) return indented(code);
  clang::format::FormatStyle style = clang::format::getGoogleStyle(clang::format::FormatStyle::LK_Cpp);
  style.ColumnLimit = wraps ? kColumns : 0;
  style.DerivePointerAlignment = false;
  style.BreakStringLiterals = false;
  // Each of these is another pass over all the code.
  style.FixNamespaceComments = false;
  style.SortUsingDeclarations = clang::format::FormatStyle::SUD_Never;
  const auto changes = clang::format::reformat(style, simplified(code), {clang::tooling::Range(0, code.size())});
  auto result = clang::tooling::applyAllReplacements(code, changes);
  if (!result) throw ir::InternalError(llvm::toString(result.takeError()));
  return *result;
}

}  // namespace tile2cu::codegen
