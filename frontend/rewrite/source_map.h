// Relates the locations of one parse to the program's files.
#pragma once

#include <clang/Basic/SourceLocation.h>
#include <clang/Lex/PPCallbacks.h>
#include <llvm/ADT/DenseMap.h>

#include "frontend/rewrite/source_file.h"

namespace tile2cu::frontend {

/// A token of one of the program's files.
struct Position {
  SourceFile* file;
  size_t token;

  auto operator<=>(const Position&) const = default;
};

/// A use of a macro, and what one step of expansion makes of it.
struct Expansion {
  SourceFile* file;
  Edit edit;
};

class SourceMap {
 public:
  /// Parses of one text for different architectures add to one tree of files.
  explicit SourceMap(std::unique_ptr<SourceFile>& main_file) : main_file_(main_file) {}

  /// Fills the tree and this map while the preprocessor runs.
  std::unique_ptr<clang::PPCallbacks> observe(clang::Preprocessor& preprocessor);

  const clang::SourceManager& sources() const;
  /// Empty for a token that comes out of a macro, or lies outside the program's files.
  std::optional<Position> position(clang::SourceLocation location) const;
  /// Expands the outermost macro that `location` comes from. Empty if there is none that can be.
  std::optional<Expansion> expansion(clang::SourceLocation location) const;
  /// The position of a token that must be edited. If a macro makes it, asks for that to be expanded instead.
  std::optional<Position> require(clang::SourceLocation location, std::vector<Expansion>& expansions) const;
  void error(clang::SourceLocation location, const std::string& message) const;

 private:
  class Observer;

  std::unique_ptr<SourceFile>& main_file_;
  clang::Preprocessor* preprocessor_ = nullptr;
  llvm::DenseMap<clang::FileID, SourceFile*> files_;
};

}  // namespace tile2cu::frontend
