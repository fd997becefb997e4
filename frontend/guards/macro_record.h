// What the preprocessor expanded and decided in the program's own files.
#pragma once

#include <clang/Lex/PPCallbacks.h>
#include <llvm/ADT/StringMap.h>

#include <memory>
#include <string>
#include <vector>

namespace tile2cu::frontend {

struct MacroUse {
  const clang::IdentifierInfo* name;
  /// At that time; null if there was none.
  const clang::MacroInfo* definition;
  clang::SourceLocation location;
  /// The last `#define` or `#undef` before it.
  const clang::MacroDirective* directive;
};

struct MacroCondition {
  /// As for `#if`, without a leading negation.
  std::string text;
  bool value = false;
  /// The names in it, and those that they expand to.
  std::vector<MacroUse> uses;
};

/// From `#if` to `#endif`.
struct Conditional {
  clang::SourceRange range;
  /// Those that were evaluated.
  std::vector<MacroCondition> conditions;
  bool has_one_branch = true;
};

struct MacroRecord {
  std::vector<MacroUse> expansions;
  std::vector<Conditional> conditionals;
  std::vector<clang::SourceRange> skipped;
  /// The `#define` and `#undef` directives within those.
  llvm::StringMap<std::vector<clang::SourceLocation>> skipped_definitions;

  /// Fills the record while the preprocessor runs.
  std::unique_ptr<clang::PPCallbacks> observe(clang::Preprocessor& preprocessor);
};

}  // namespace tile2cu::frontend
