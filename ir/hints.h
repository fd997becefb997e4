// The keys of `[[cutile::hint(...)]]` and of `--hint`: where each may stand, and what it takes.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <string>

#include "ir/target/target.h"

namespace tile2cu::ir {

struct HintRule {
  llvm::StringRef key;
  /// A loop is a statement too.
  bool on_kernel = false, on_loop = false, on_statement = false;
  /// Inclusive. A truth value is 0 or 1.
  int64_t lowest = 0, highest = 1;
  /// The oldest architecture that can honour more than the lowest value.
  int oldest_arch = 0;
  /// For a key that only NVIDIA's compiler acts on: what to do here.
  llvm::StringRef substitute;
};

llvm::ArrayRef<HintRule> hint_rules();
/// Null for an unknown key.
const HintRule* find_hint(llvm::StringRef key);

/// Why none of these targets can honour the value, whatever the kernel is like.
std::optional<std::string> objection_to(const HintRule& rule, int64_t value, llvm::ArrayRef<const Target*> targets);

/// The warning for a hint without effect. `tune` looks for its words.
std::string not_honoured(llvm::StringRef key, int64_t value, llvm::StringRef reason);

}  // namespace tile2cu::ir
