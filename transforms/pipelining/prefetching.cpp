// Sends tiles that a loop loads into registers through a buffer, where later passes can load them ahead. That pays
// beside tensor cores, and in light loops, whose blocks may be too few to hide each other's loads. Other loops get it
// if a hint asks for a pipeline.
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/inference.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/copies.h"
#include "transforms/memory/tensor_maps.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

bool wants_pipeline(const Kernel& kernel, const Plan& plan, const Block& block) {
  const Op* loop = enclosing_loop(*block.yield());
  if (!loop) return false;
  if (llvm::any_of(block.ops(), [](const Op* op) { return is_on_tensor_cores(*op); })) return true;
  if (!loop->is(OpKind::For) || &loop->region() != &block || plan.max_stages == 1) return false;
  if (const auto stages = loop->as<LoopHints>().stages) return *stages > 1;
  // In a kernel with products, its own hints are about those.
  return (kernel.hint("stages") > 1 || kernel.hint("warp_specialize") > 0) && collect(kernel.body, OpKind::Mma).empty();
}

/// Whether `block` is the body of a counted loop that mostly waits for its loads, and no hint has a say.
bool streams(const Kernel& kernel, const Plan& plan, const Block& block) {
  constexpr int64_t kFewestIterations = 4;
  const Op* loop = block.parent();
  if (!plan.may_assume || plan.max_stages == 1 || !loop || !loop->is(OpKind::For) || has_own_roles(kernel) ||
      kernel.hint("stages") || kernel.hint("occupancy") || !collect(kernel.body, OpKind::Mma).empty())
    return false;
  const auto& hints = loop->as<LoopHints>();
  if (hints.stages || hints.unroll || trip_count(*loop).value_or(kFewestIterations) < kFewestIterations) return false;
  int64_t bytes = 0;
  bool is_light = true;
  walk(block, [&](Op& op) {
    if (op.is(OpKind::Load)) bytes += op.result()->type.bytes();
    // Work on shared arrays keeps shared memory busy already.
    if (is_access(op)) is_light &= !may_be_shared(kernel, op.operand(0));
    is_light &= !is_loop(op) && !is_opaque(op) && !op.is(OpKind::Map) && !op.is(OpKind::Sort);
  });
  return is_light && bytes >= kSmallestPrefetch && bytes <= kLargestPrefetch;
}

enum class Wish : uint8_t { None, Pipeline, Stream };

Wish wish_of(const Kernel& kernel, const Plan& plan, const Block& block) {
  if (wants_pipeline(kernel, plan, block)) return Wish::Pipeline;
  return streams(kernel, plan, block) ? Wish::Stream : Wish::None;
}

std::optional<Obstacle> prefetch(Kernel& kernel, Op& load, bool is_streamed, Assumptions& facts) {
  Value* tile = load.result();
  const int axis = contiguous_axis(load);
  if (axis < 0) return scattering(load);
  if (const auto others = conflicts_in(kernel, *load.block(), load); !others.empty())
    return interference(load, *others.front());
  if (!pads_with_zero(access_of(load))) return nonzero_padding();
  Buffer buffer = buffer_for(*tile, axis);
  buffer.name = buffer_name(tile);
  buffer.is_operand = true;
  buffer.is_streamed = is_streamed;
  // A swizzle rounds the rows up to 8.
  if (buffer.rows() >= 8 || buffer.bytes() < kSmallestPrefetch)
    buffer.swizzle = widest_swizzle(buffer.columns(), tile->element());
  if (buffer.bytes() < kSmallestPrefetch) return std::nullopt;
  if (buffer.bytes() > kLargestPrefetch)
    return Obstacle{cat("the tile goes to registers, and has over ", kLargestPrefetch, " bytes"),
                    "load less at a time"};
  // The copy that replaces the load is free of the tile's layout, unless other tiles are among its operands.
  Transfer& transfer = load.as<AccessAttributes>().transfer;
  const Transfer own = transfer;
  if (llvm::none_of(load.operands(), needs_layout))
    set_transfer(load, coalesced_layout(load, warps_at(kernel, load), facts), facts);
  if (transfer.vector * tile->element().bytes() < 4) {
    Obstacle narrow = vector_obstacle(load, facts);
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

void prefetch_tiles(Kernel& kernel, const Plan& plan) {
  Assumptions facts(kernel, plan);
  llvm::DenseMap<const Block*, Wish> wishes;
  for (Op* load : collect(kernel.body, OpKind::Load)) {
    const Block& block = *load->block();
    const auto [entry, is_new] = wishes.try_emplace(&block);
    if (is_new) entry->second = wish_of(kernel, plan, block);
    if (entry->second == Wish::None || is_staged(*load) || may_be_shared(kernel, load->operand(0))) continue;
    const bool is_streamed = entry->second == Wish::Stream;
    if (is_streamed && !can_run_ahead(kernel, *load, *block.parent())) continue;
    const auto obstacle = prefetch(kernel, *load, is_streamed, facts);
    // Nobody has asked for a stream, so none is missed.
    if (obstacle && !is_streamed && load->result()->type.bytes() >= kSmallestPrefetch)
      remark(kernel, *load, kPipelining, *obstacle);
  }
}

}  // namespace tile2cu::transforms
