// Cuts a file's text into its declarations at namespace scope, without preprocessing it. That way every branch of a
// conditional is seen, and macros stay as they are written.
#pragma once

#include <cstdint>

#include "frontend/rewrite/source_file.h"

namespace tile2cu::frontend {

/// Tokens of a file, from `first` to `last`.
struct Piece {
  enum class Kind : uint8_t { declaration, directive, opening, closing };

  Kind kind;
  size_t first, last;
  /// Where a declaration goes on after its template parameters and attributes.
  size_t head = first;
  /// What it declares, defines as a macro, or opens as a namespace. An operator has the name "operator". A macro that
  /// makes declarations has every name that it might give them.
  std::vector<std::string> names;
  /// Its namespace, such as "::cuda::tiles".
  std::string scope;
};

std::vector<Piece> pieces_of(const SourceFile& file);

}  // namespace tile2cu::frontend
