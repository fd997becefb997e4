// Sends tiles that a loop loads into registers through a buffer, where later passes can load them ahead. That pays
// beside tensor cores, and in memory-bound loops, whose blocks may be too few to hide each other's loads. Other loops
// get it if a hint asks for a pipeline.
//
//   %x = load                  %x = load; write_shared %slot, %x
#include "transforms/pipelining/buffer_loads.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/registers.h"
#include "transforms/layout/inference.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/copies.h"
#include "transforms/memory/tensor_maps.h"
#include "transforms/passes.h"
#include "transforms/pipelining/lookahead.h"

namespace tile2cu::transforms {
namespace {

bool has_mma_loop(const Kernel& kernel) {
  return llvm::any_of(collect(kernel.body, OpKind::Mma), [](const Op* mma) { return enclosing_loop(*mma); });
}

bool wants_pipeline(const Kernel& kernel, const Plan& plan, const Op& loop) {
  const auto is_own = [&](const Op* mma) { return is_on_tensor_cores(*mma) && enclosing_loop(*mma) == &loop; };
  if (llvm::any_of(collect(loop.region(), OpKind::Mma), is_own)) return true;
  if (plan.max_stages == 1) return false;
  if (const auto stages = loop.as<LoopHints>().stages) return *stages > 1;
  // Where loops have products, the kernel's hints are about those.
  return (plan.pinned.stages > 1 || plan.pinned.specialize > 0) && !has_mma_loop(kernel);
}

/// Whether it ends at a loaded position, as a row of a sparse matrix does.
bool is_ragged(const Op& loop) {
  if (!loop.is(OpKind::For)) return false;
  const Slice bounds(loop.operands().take_front(kLoopBounds), nullptr, [](const Value* value) { return !value->op(); });
  return llvm::any_of(bounds.values(), [](const Value* value) { return defined_by(value, OpKind::Load) != nullptr; });
}

/// What the threads take of a loaded tile in all, with the copies that a broadcast gives them.
int64_t bytes_in_threads(const Kernel& kernel, const Op& load) {
  const Value* tile = load.result();
  if (tile->storage != Storage::Registers || tile->type.is_scalar()) return tile->type.bytes();
  const int64_t held = tile->layout.registers() * warps_at(kernel, load) * kWarpSize * tile->element().bytes();
  return registers_of(*tile) > kMostDirectRegisters ? std::max(held, tile->type.bytes()) : tile->type.bytes();
}

/// Whether a loop mostly waits for its loads, and no hint has a say.
bool is_memory_bound(const Kernel& kernel, const Plan& plan, const Op& loop) {
  const auto& hints = loop.as<LoopHints>();
  if (plan.max_stages == 1 || has_own_roles(kernel) || plan.pinned.blocks ||
      (plan.pinned.stages && (plan.pinned.stages == 1 || !has_mma_loop(kernel))) || hints.stages || hints.unroll ||
      trip_count(loop).value_or(kFewestStreamedIterations) < kFewestStreamedIterations)
    return false;
  int64_t bytes = 0;
  bool is_light = true;
  walk(loop.region(), [&](Op& op) {
    if (op.is(OpKind::Load)) bytes += op.result()->type.bytes();
    // Work on shared arrays keeps shared memory busy already.
    if (is_access(op)) is_light &= !may_be_shared(kernel, op.operand(0));
    is_light &= !is_loop(op) && !is_opaque(op) &&
                !llvm::is_contained({OpKind::Map, OpKind::Sort, OpKind::Merge, OpKind::Mma}, op.kind);
  });
  // A ragged loop often ends before its pipeline has filled, and small blocks are many enough to hide their loads.
  return is_light && bytes >= (is_ragged(loop) ? kSmallStage : kSmallestPrefetch) && bytes <= kLargestPrefetch;
}

/// What the pipeliner is to do for the loads of one loop.
struct Wish {
  bool is_wanted = false, is_asked_for = false;
  /// The loads that others take their addresses from stay in registers, where they can run further ahead.
  std::vector<Op*> positions;
};

Wish wish_of(const Kernel& kernel, const Plan& plan, const Op& loop) {
  const bool is_asked_for = wants_pipeline(kernel, plan, loop);
  if (!is_asked_for && !is_memory_bound(kernel, plan, loop)) return {};
  Wish wish{true, is_asked_for};
  for (const Op* load : collect(loop.region(), OpKind::Load)) {
    const Slice address(load->operands(), &loop.region(), [](const Value* value) { return !value->op(); });
    for (const Value* value : address.values()) {
      if (defined_by(value, OpKind::Load)) wish.positions.push_back(value->op());
    }
  }
  return wish;
}

/// Threads that read a stage fence before they free it, and that waits for all their loads, however early they are. In
/// a loop that has such a stage, small loads do better to join the queue.
bool joins_queue(const Kernel& kernel, const Plan& plan, Op& load, const Buffer& buffer, Assumptions& facts) {
  const auto is_read_by_threads = [](const Op* other) {
    return is_loaded_ahead_of_mma(*other) && llvm::any_of(users_through_views(other->result()),
                                                          [](const Op* user) { return user->is(OpKind::Elementwise); });
  };
  return plan.may_assume && plan.may_use_queues && plan.pinned.specialize != 0 && plan.pinned.stages != 1 &&
         !has_own_roles(kernel) && llvm::any_of(load.block()->ops(), is_read_by_threads) &&
         !producer_needs(kernel, &load, Producer::Thread).obstacle && suits_tma(kernel, load, buffer, facts);
}

std::optional<Obstacle> add_buffer_for(Kernel& kernel, const Plan& plan, Op& load, Assumptions& facts) {
  Value* tile = load.result();
  if (contiguous_axis(load) < 0) return scattering(load);
  if (const auto others = conflicts_in(kernel, *load.block(), load); !others.empty())
    return interference(load, *others.front());
  if (!pads_with_zero(access_of(load))) return nonzero_padding(access_of(load));
  Buffer buffer = buffer_ahead_of(load);
  buffer.name = buffer_name(tile);
  const bool is_small = std::max(buffer.bytes(), bytes_in_threads(kernel, load)) < kSmallestPrefetch;
  // For a single row, a swizzle would only take the room of eight, and a TMA copy for each slab.
  if (buffer.rows() == 1 && buffer.columns() <= kLongestBox) buffer.swizzle = 0;
  if (is_small && !joins_queue(kernel, plan, load, buffer, facts)) return std::nullopt;
  if (buffer.bytes() > kLargestPrefetch)
    return Obstacle{cat("the tile goes to registers, and has over ", kLargestPrefetch, " bytes"),
                    "load less at a time"};
  // The copy that replaces the load is free of the tile's layout, unless other tiles are among its operands.
  Transfer& transfer = load.as<AccessAttributes>().transfer;
  const Transfer own = transfer;
  if (llvm::none_of(load.operands(), needs_layout))
    set_transfer(load, coalesced_layout(load, warps_at(kernel, load), facts), facts);
  if (!is_small && transfer.vector * tile->element().bytes() < 4) {
    Obstacle narrow = vector_obstacle(load, facts);
    transfer = own;
    return narrow;
  }
  Builder builder = Builder::after(&load);
  write_shared(kernel, builder, add_buffer(kernel, builder, buffer), tile);
  return std::nullopt;
}

/// The loads that a producer can deliver as tf32.
std::vector<Op*> rounded_by_tma(const Kernel& kernel, const Plan& plan, Assumptions& facts) {
  std::vector<Op*> loads;
  if (has_own_roles(kernel) || plan.pinned.specialize == 0) return loads;
  for (const StagedLoad& staged : staged_loads(kernel)) {
    if (staged.rounds() && suits_producer(kernel, staged) && suits_tma(kernel, plan, staged, facts))
      loads.push_back(staged.load);
  }
  return loads;
}

/// Whether it goes to a buffer along its rows already, or to a channel.
bool is_staged(const Op& load) {
  return llvm::any_of(load.result()->uses(), [&](const Use& use) {
    return use.user->is(OpKind::Push) || (use.user->is(OpKind::WriteShared) &&
                                          buffer_of(use.user->operand(0)).column_axis() == contiguous_axis(load));
  });
}

}  // namespace

bool only_streams(const Kernel& kernel, const Plan& plan, const Value* shared) {
  const Op* loop = defined_by(shared, OpKind::Slot) ? enclosing_loop(*shared->op()) : nullptr;
  return loop && !wants_pipeline(kernel, plan, *loop) && llvm::all_of(shared->uses(), [](const Use& use) {
           return llvm::is_contained({OpKind::WriteShared, OpKind::CopyAsync, OpKind::ReadShared}, use.user->kind);
         });
}

void buffer_loads(Kernel& kernel, const Plan& plan) {
  Assumptions facts(kernel, plan);
  llvm::DenseMap<const Op*, Wish> wishes;
  const std::vector<Op*> rounded = rounded_by_tma(kernel, plan, facts);
  for (Op* load : collect(kernel.body, OpKind::Load)) {
    const Op* loop = enclosing_loop(*load);
    if (!loop || load->result()->type.is_scalar() || llvm::is_contained(rounded, load)) continue;
    const auto [entry, is_new] = wishes.try_emplace(loop);
    if (is_new) entry->second = wish_of(kernel, plan, *loop);
    const Wish& wish = entry->second;
    if (!wish.is_wanted || is_staged(*load) || may_be_shared(kernel, load->operand(0))) continue;
    if (llvm::is_contained(wish.positions, load) && registers_of(*load->result()) <= kMostPrefetchedRegisters) continue;
    const bool is_beside_mma = llvm::any_of(load->block()->ops(), [](const Op* op) { return is_on_tensor_cores(*op); });
    if (!is_beside_mma && (!wish.is_asked_for || load->parent() != loop) && lookahead_for(kernel, *loop, load).obstacle)
      continue;
    const auto obstacle = add_buffer_for(kernel, plan, *load, facts);
    // What nobody has asked for is not missed.
    if (obstacle && wish.is_asked_for && load->result()->type.bytes() >= kSmallestPrefetch)
      remark(kernel, *load, kPipelining, *obstacle);
  }
}

}  // namespace tile2cu::transforms
