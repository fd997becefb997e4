// Sends tiles that a loop loads into registers through a buffer, where later passes can load them ahead. That pays
// beside tensor cores; other loops get it if a hint asks for a pipeline.
#include <llvm/ADT/STLExtras.h>

#include "ir/effects.h"
#include "ir/roles.h"
#include "transforms/passes.h"
#include "transforms/support/buffers.h"
#include "transforms/support/copies.h"
#include "transforms/support/layout_inference.h"
#include "transforms/support/tensor_maps.h"
#include "transforms/support/vectors.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kSmallest = 2 * 1024, kLargest = 32 * 1024;

bool wants_pipeline(const Kernel& kernel, const Attempt& attempt, const Block& block) {
  const Op* loop = enclosing_loop(*block.yield());
  if (!loop) return false;
  const auto is_on_tensor_cores = [](const Op* op) {
    return op->is(OpKind::Mma) && op->as<Product>().unit != MmaUnit::Scalar;
  };
  if (llvm::any_of(block.ops(), is_on_tensor_cores)) return true;
  if (!loop->is(OpKind::For) || &loop->region() != &block || attempt.max_stages == 1) return false;
  if (const auto stages = loop->as<LoopHints>().stages) return *stages > 1;
  // In a kernel with products, its own hints are about those.
  return (kernel.hint("stages") > 1 || kernel.hint("warp_specialize") > 0) && collect(kernel.body, OpKind::Mma).empty();
}

std::optional<Obstacle> prefetch(Kernel& kernel, Op& load, Assumptions& facts) {
  Value* tile = load.result();
  const int axis = contiguous_axis(load);
  if (axis < 0) return scattering(load);
  if (const auto others = conflicts_in(kernel, *load.block(), load); !others.empty())
    return interference(load, *others.front());
  if (!pads_with_zero(access_of(load))) return nonzero_padding();
  Buffer buffer = buffer_for(*tile, axis);
  buffer.name = buffer_name(tile);
  buffer.is_operand = true;
  // A swizzle rounds the rows up to 8.
  if (buffer.rows() >= 8 || buffer.bytes() < kSmallest)
    buffer.swizzle = widest_swizzle(buffer.columns(), tile->element());
  if (buffer.bytes() < kSmallest) return std::nullopt;
  if (buffer.bytes() > kLargest)
    return Obstacle{cat("the tile goes to registers, and has over ", kLargest, " bytes"), "load less at a time"};
  // The copy that replaces the load is free of the tile's layout, unless other tiles are among its operands.
  Transfer& transfer = load.as<AccessAttributes>().transfer;
  const Transfer own = transfer;
  if (llvm::none_of(load.operands(), needs_layout))
    set_transfer(load, coalesced_layout(load, warps_at(kernel, load), facts), facts);
  if (transfer.vector * tile->element().bytes() < 4) {
    Obstacle narrow = narrowness(load, facts);
    transfer = own;
    return narrow;
  }
  Builder builder = Builder::after(&load);
  write_shared(kernel, builder, add_buffer(kernel, builder, buffer), tile);
  return std::nullopt;
}

/// Whether it goes to a buffer along its rows already, or to a channel.
bool is_staged(const Op& load) {
  return llvm::any_of(load.result()->uses(), [&](const Use& use) {
    return use.user->is(OpKind::Push) || (use.user->is(OpKind::WriteShared) &&
                                          buffer_of(use.user->operand(0)).column_axis() == contiguous_axis(load));
  });
}

}  // namespace

void prefetch_tiles(Kernel& kernel, const Attempt& attempt) {
  Assumptions facts(kernel, attempt);
  llvm::DenseMap<const Block*, bool> wanted;
  for (Op* load : collect(kernel.body, OpKind::Load)) {
    const auto [entry, is_new] = wanted.try_emplace(load->block());
    if (is_new) entry->second = wants_pipeline(kernel, attempt, *load->block());
    if (!entry->second || is_staged(*load) || may_be_shared(kernel, load->operand(0))) continue;
    const auto obstacle = prefetch(kernel, *load, facts);
    const Type& type = load->result()->type;
    if (obstacle && type.size() * type.element.bytes() >= kSmallest) miss(kernel, *load, kPipelining, *obstacle);
  }
}

}  // namespace tile2cu::transforms
