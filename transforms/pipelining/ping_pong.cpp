// Lets the warpgroups of the consumers take turns at the tensor cores, so that one's arithmetic or stores fall beside
// another's MMAs. No barrier stands within a turn, since a warpgroup that waits for its own would never reach it.
//
//   for block { for k { mma }; store }         for block { take; for k { mma }; pass; store }
//   for j { mma; wait; exp; mma; wait }        take; for j { mma; pass; wait; exp; take; mma; wait }; pass
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/tensor_memory.h"
#include "transforms/passes.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/pipelining/mma_order.h"

namespace tile2cu::transforms {
namespace {

void add(Builder builder, PingPongStep step) {
  builder.location = nullptr;
  builder.create(OpKind::PingPong, {}, {}, step);
}

/// The loop that holds all MMAs of a resident block's iteration, if they wait for nothing.
Op* unbroken_run(const Op& grid) {
  const std::vector<Op*> waits = collect(grid.region(), OpKind::MmaWait);
  if (waits.size() != 1 || waits.front()->parent() != &grid || !waits.front()->result_count()) return nullptr;
  Op* run = defined_by(waits.front()->operand(0), OpKind::For);
  if (!run) return nullptr;
  bool is_unbroken = true;
  walk(run->region(), [&](Op& op) {
    is_unbroken &= is_pure(op) || llvm::is_contained({OpKind::Mma, OpKind::For, OpKind::Yield, OpKind::Check}, op.kind);
  });
  return is_unbroken ? run : nullptr;
}

/// Whether it only feeds the tensor cores.
bool fits_turn(const Op& op) {
  // A warpgroup is one stage ahead of the next.
  if (const auto* step = std::get_if<QueueRef>(&op.attributes))
    return !step->queue->is_channel && step->queue->stages > 1;
  if (is_pure(op)) return op.result()->storage != Storage::Registers || is_view(op);
  return stays_in_flight(op) || op.is(OpKind::MmaWait) || op.is(OpKind::Check) || op.is(OpKind::Yield);
}

/// In a loop that computes between two runs of MMAs, the second and the next iteration's first make one turn.
bool alternate_with_arithmetic(Op& loop) {
  const std::vector<Op*> ops = loop.region().ops();
  const auto pass = llvm::find_if(ops, [](const Op* op) { return op->is(OpKind::MmaWait); });
  const auto take = std::find_if(pass, ops.end(), [](const Op* op) { return op->is(OpKind::Mma); });
  const auto fits = [](const Op* op) { return fits_turn(*op); };
  if (take == ops.end() || !std::all_of(ops.begin(), pass, fits) || !std::all_of(take, ops.end(), fits) ||
      !std::all_of(pass, take, [](const Op* op) { return can_overlap_mma(*op); }))
    return false;
  add(Builder(&loop), PingPongStep::Take);
  add(Builder(*pass), PingPongStep::Pass);
  add(Builder(*take), PingPongStep::Take);
  add(Builder::after(&loop), PingPongStep::Pass);
  return true;
}

}  // namespace

void ping_pong(Kernel& kernel, const Plan& /*plan*/) {
  if (!kernel.schedule.producer_warps || kernel.schedule.warps % 4 != 0 || kernel.schedule.warps < 8) return;
  // One thread issues those for all warpgroups.
  if (llvm::any_of(collect(kernel.body, OpKind::Mma), [](const Op* op) { return uses_tensor_memory(*op); })) return;
  const Block& consumers = collect(kernel.body, OpKind::Role).back()->region();
  Op* run = kernel.schedule.persistent ? unbroken_run(grid_loop(consumers)) : nullptr;
  bool has_turns = run != nullptr;
  if (run) {
    add(Builder(run), PingPongStep::Take);
    add(Builder::after(run), PingPongStep::Pass);
  } else {
    for (Op* loop : loops_inside_out(consumers)) has_turns |= alternate_with_arithmetic(*loop);
  }
  if (!has_turns) return;
  Op* first = collect(consumers, OpKind::PingPong).front()->ancestor_in(&consumers);
  Op* last = collect(consumers, OpKind::PingPong).back()->ancestor_in(&consumers);
  add(Builder(first), PingPongStep::Start);
  add(Builder::after(last), PingPongStep::End);
}

}  // namespace tile2cu::transforms
