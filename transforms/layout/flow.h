// How layouts pass through the operations that only rearrange, cut or join tiles, if no element is to move.
#pragma once

#include "transforms/plan.h"

namespace tile2cu::transforms {

/// Whether `value` is a tile that lives in registers or shared memory.
inline bool needs_layout(const Value* value) {
  return value && !value->type.is_scalar() && value->storage != Storage::Rematerialized;
}

/// Whether `op` belongs to a sweep, which has given its tiles their places before any others have one.
inline bool is_in_sweep(const Op& op) {
  if (op.is(OpKind::Store)) return op.as<AccessAttributes>().transfer.layout.rank() > 0;
  return op.is(OpKind::Patches) ||
         (op.result_count() && (op.result()->storage == Storage::Registers || op.result()->storage == Storage::Shared));
}

/// Whether `op` gives all elements of its operand, and each once.
inline bool rearranges(const Op& op) {
  return op.is(OpKind::Reshape) || op.is(OpKind::Permute) || op.is(OpKind::Assume);
}

/// Whether the user reads the tile from a buffer, whichever threads hold it: a gather, a shifted window or a stable
/// sort.
bool reads_from_shared(const Use& use);
bool is_only_read_from_shared(const Value* tile);
/// Whether a plain load goes straight to a buffer for such users, and is read back from there for its others.
bool is_read_back(const Op& load);

/// Whether a load reaches registers through a buffer, which any layout can read, because it feeds a loop of products.
bool is_loaded_ahead_of_mma(const Op& load);

/// The layout that a `Reshape`, `Permute`, `Window` or `Assume` makes of its operand's, and the other way round.
std::optional<Layout> layout_after(const Op& view, const Layout& operand);
std::optional<Layout> layout_before(const Op& view, const Layout& result);

/// The layout of an operand of a `Concatenate` whose result has the layout `whole`, and the other way round.
std::optional<Layout> layout_of_joined_part(const Op& join, const Value& part, const Layout& whole);
std::optional<Layout> layout_of_joined(const Op& join, const Value& part, const Layout& layout);

}  // namespace tile2cu::transforms
