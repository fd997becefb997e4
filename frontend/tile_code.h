// The parts of a program that its tile kernels are made of: their text, and that of all they call and name.
#pragma once

#include <clang/AST/Type.h>
#include <llvm/ADT/StringSet.h>

#include <map>
#include <vector>

#include "frontend/survey.h"

namespace tile2cu::frontend {

/// Stretches of the program's files. A location within a macro counts as the place where that is used.
class TextRanges {
 public:
  explicit TextRanges(const clang::SourceManager& sources) : sources_(sources) {}

  void add(clang::SourceRange range);
  bool overlaps(clang::SourceRange range) const;
  /// Without the last token of each.
  std::vector<llvm::StringRef> texts() const;

 private:
  const clang::SourceManager& sources_;
  /// From the first location to the last, which do not overlap.
  std::map<clang::SourceLocation, clang::SourceLocation> ranges_;
};

struct TileCode {
  explicit TileCode(const clang::SourceManager& sources)
      : declarations(sources), inclusions(sources), arguments(sources) {}

  /// Of a class, without the methods that tile code does not call.
  TextRanges declarations;
  /// The `#include` directives that lead to them.
  TextRanges inclusions;
  /// The template arguments that host code gives tile kernels.
  TextRanges arguments;
  /// The functions and templates, to which the program could add overloads and specialisations.
  llvm::StringSet<> overloadable;
  std::vector<clang::QualType> parameter_types;
  /// The other types whose bytes tile code can see, or shares with ordinary CUDA.
  std::vector<clang::QualType> measured_types;
  /// Something in it is invalid.
  bool has_errors = false;

  bool contains(clang::SourceLocation location) const {
    return declarations.overlaps(location) || arguments.overlaps(location);
  }
};

/// With `with_unused`, kernel templates and `__tile__` functions count even if nothing uses them.
TileCode find_tile_code(clang::ASTContext& context, const Survey& survey, bool with_unused);

}  // namespace tile2cu::frontend
