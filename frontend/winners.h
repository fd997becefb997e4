// A host function that has been tuned for several sizes chooses among copies of itself. What it reaches is copied with
// it, as far as that depends on a winner's macros or is a tile kernel.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <map>
#include <set>

#include "frontend/parse_options.h"
#include "ir/target/target.h"

namespace tile2cu::frontend {

struct Winner {
  const ir::Target* target;
  /// In the order of the function's `size_names`.
  llvm::SmallVector<int64_t> sizes;
  /// Those that the program is not translated with anyway.
  std::map<std::string, std::string> macros;
  /// Each as `[KERNEL:]KEY=VALUE`.
  std::vector<std::string> hints;
  /// Ends the names of its copies. Empty if the program as it stands is this winner.
  std::string suffix;
};

struct TunedFunction {
  /// Empty for winners that differ only in their target, and hold for the whole program.
  std::string name;
  /// Parameters of it.
  std::vector<std::string> size_names;
  std::vector<Winner> winners;

  bool has_copies() const;
  /// The second argument of `nearest_winner`.
  std::string table() const;
};

/// Puts the copies into `parsing`, and gives the names of the functions that have got some; the others are no host
/// functions. Nothing after errors, which have been printed.
std::optional<std::set<std::string>> add_winners(ParseOptions& parsing, const ir::Target& target,
                                                 const std::vector<TunedFunction>& functions);

}  // namespace tile2cu::frontend
