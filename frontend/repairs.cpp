#include "frontend/repairs.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>

#include "frontend/rewrite/source_file.h"
#include "frontend/words.h"

namespace tile2cu::frontend {
namespace {

bool is_misplaced_restrict(const SourceFile& file, size_t index) {
  if (!file.matches(index, {"__restrict__"}) && !file.matches(index, {"__restrict"})) return false;
  const auto is_qualifier = [&](size_t at) { return file.matches(at, {"const"}) || file.matches(at, {"volatile"}); };
  size_t before = index - 1, after = index + 1;
  while (before > 0 && is_qualifier(before)) --before;
  while (is_qualifier(after)) ++after;
  return file.matches(after, {"*"}) && file.tokens[after].directive == file.tokens[index].directive &&
         (file.tokens[before].kind == clang::tok::raw_identifier || file.tokens[before].text.ends_with(">"));
}

/// Whether the token is `__NVCC__` in the head of a conditional that holds nothing but specifiers and macros for them.
bool only_chooses_specifiers(const SourceFile& file, size_t index) {
  const auto head = file.tokens[index].directive;
  if (!file.matches(index, {"__NVCC__"}) || !head || !file.tokens[*head + 1].text.starts_with("if")) return false;
  for (size_t next = file.last_of_directive(*head) + 1; next < file.tokens.size(); ++next) {
    if (file.matches(next, {"#", "endif"})) return true;
    if (file.matches(next, {"#", "else"})) {
      ++next;
    } else if (file.matches(next, {"#", "define"})) {
      next += 2;
    } else if (!is_part_of_specifier(file.tokens[next].text)) {
      break;
    }
  }
  return false;
}

class Repairer : public clang::PPCallbacks {
 public:
  Repairer(clang::SourceManager& sources, bool is_for_nvcc) : sources_(sources), is_for_nvcc_(is_for_nvcc) {}

  void InclusionDirective(clang::SourceLocation, const clang::Token&, llvm::StringRef, bool, clang::CharSourceRange,
                          clang::OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef, const clang::Module*,
                          bool, clang::SrcMgr::CharacteristicKind kind) override {
    if (file && !clang::SrcMgr::isSystem(kind)) repair(*file);
  }

  /// Before the file is read for the first time.
  void repair(clang::FileEntryRef entry) {
    const auto buffer = seen_.insert(entry).second ? sources_.getMemoryBufferForFileOrNone(entry) : std::nullopt;
    if (!buffer || !(buffer->getBuffer().contains("__restrict") || buffer->getBuffer().contains("__NVCC__"))) return;
    SourceFile file("", "", buffer->getBuffer().str());
    for (size_t index = 1; index < file.tokens.size(); ++index) {
      if (is_misplaced_restrict(file, index)) file.replace(index, index, "");
      if (!is_for_nvcc_ && only_chooses_specifiers(file, index)) file.replace(index, index, "__CUDACC__");
    }
    if (file.edits.empty()) return;
    sources_.overrideFileContents(
        entry, llvm::MemoryBuffer::getMemBufferCopy(apply_edits(file.text, file.edits), entry.getName()));
  }

 private:
  clang::SourceManager& sources_;
  bool is_for_nvcc_;
  llvm::DenseSet<const clang::FileEntry*> seen_;
};

}  // namespace

void repair_sources(clang::Preprocessor& preprocessor, bool is_for_nvcc) {
  clang::SourceManager& sources = preprocessor.getSourceManager();
  auto repairer = std::make_unique<Repairer>(sources, is_for_nvcc);
  if (const auto main_file = sources.getFileEntryRefForID(sources.getMainFileID())) repairer->repair(*main_file);
  preprocessor.addPPCallbacks(std::move(repairer));
}

}  // namespace tile2cu::frontend
