// In a persistent kernel, tiles that every block loads alike are loaded once, before the first. A load in loops of
// fixed length gets a stage of its buffer for each iteration.
//
//   for blocks {                          for %k { copy_async shared=(slot %k) }
//     for %k { write_shared load }        for blocks { for %k { slot %k } }
//   }
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/clone.h"
#include "ir/tokens.h"
#include "transforms/cost/budget.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/copies.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// The loops over which the load differs, outermost first, if it is the same in all blocks.
std::optional<std::vector<Op*>> loops_to_repeat(const Kernel& kernel, const Op& load, const Op& grid) {
  const Sources sources = Slice(load.operands(), &grid.region()).sources();
  if (sources.block || sources.memory || sources.control || !conflicts_in(kernel, kernel.body, load).empty())
    return std::nullopt;
  std::vector<Op*> loops;
  for (Op* loop = load.parent(); loop != &grid; loop = loop->parent()) {
    if (!trip_count(*loop)) return std::nullopt;
    if (sources.loops.contains(loop)) loops.insert(loops.begin(), loop);
  }
  return loops;
}

/// The number of the present iteration of the nest.
Value* iteration(llvm::ArrayRef<Op*> loops, const Cloner& cloner, Builder& builder) {
  Value* number = builder.integer(Scalar::I32, 0);
  for (const Op* loop : loops) {
    Value* passed = builder.math(Math::Sub, cloner[loop->region().argument(0)], *integer_of(loop->operand(0)));
    Value* own = builder.convert(builder.math(Math::Div, passed, *integer_of(loop->operand(2))), Scalar::I32);
    number = builder.math(Math::Add, {builder.math(Math::Mul, number, *trip_count(*loop)), own});
  }
  return number;
}

/// Gives the copy ahead of the grid's loop.
Op& hoist(Op& copy, llvm::ArrayRef<Op*> loops, Op& grid) {
  Value* tile = access_of(copy).shared;
  Builder builder(&grid);
  builder.location = copy.location;
  Cloner cloner;
  for (const Op* loop : loops) {
    const auto bound = [&](unsigned index) {
      return builder.integer(loop->operand(index)->element(), *integer_of(loop->operand(index)));
    };
    Value *first = bound(0), *end = bound(1), *step = bound(2);
    Op* twin = builder.counted_loop(first, end, step);
    twin->as<LoopHints>().unroll = 1;
    cloner.map(loop->region().argument(0), &twin->region().argument(0)->describe_as(*loop->region().argument(0)));
    builder = Builder(Builder(twin->region(), copy.location).yield());
  }
  cloner.map(tile, slot(builder, buffer_of(tile), iteration(loops, cloner, builder)));
  for (Value* operand : copy.operands()) cloner.clone_with_operands(operand, grid.region(), builder);
  Op* hoisted = cloner.clone(copy, builder);
  Builder in_place(tile->op());
  tile->op()->add_operand(iteration(loops, Cloner(), in_place));
  copy.erase();
  return *hoisted;
}

}  // namespace

void hoist_loads(Kernel& kernel, const Plan& plan) {
  if (!kernel.schedule.persistent || plan.use_workspace) return;
  Op& grid = grid_loop(kernel.body);
  Assumptions facts(kernel, plan);
  // What stays in a pipeline needs two stages.
  int64_t room = shared_budget(kernel, plan) - kBarrierBytes;
  for (const Buffer* buffer : live_buffers(kernel)) room -= buffer->bytes() * (buffer->is_operand ? 2 : 1);

  Values tokens;
  for (const StagedLoad& staged : staged_loads(kernel)) {
    const auto kind = copy_by_threads(kernel, staged);
    const auto loops = loops_to_repeat(kernel, *staged.load, grid);
    if (!kind || !loops || !defined_by(staged.shared(), OpKind::Slot) ||
        staged.shared()->block() != staged.load->block())
      continue;
    Buffer& buffer = staged.buffer();
    int64_t count = 1;
    for (const Op* loop : *loops) count = std::min(count * *trip_count(*loop), shared_budget(kernel, plan));
    if ((count - 2) * buffer.stage_bytes() > room) continue;
    room -= (count - 2) * buffer.stage_bytes();
    buffer.stages = static_cast<int>(count);
    buffer.is_resident = true;
    Op& copy = hoist(*make_copy(kernel, staged, *kind, facts), *loops, grid);
    if (kind == OpKind::CopyAsync) tokens.push_back(carry_out(token_of(copy), kernel.body));
  }
  if (!tokens.empty()) {
    Builder builder(&grid);
    builder.create(OpKind::CopyCommit);
    builder.create(OpKind::CopyWait, tokens, {}, Pending{});
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
