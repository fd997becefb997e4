// Lets resident blocks walk the logical grid, so that a producer loads for the next tile while this one is stored.
// A kernel whose buffers lie in a workspace is persistent too, which bounds the workspace.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/analysis/dependence.h"
#include "transforms/cost/budget.h"
#include "transforms/memory/copies.h"
#include "transforms/passes.h"
#include "transforms/pipelining/buffer_loads.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Blocks that take turns in a fixed order finish together only if each has as much to do.
bool has_even_work(const Kernel& kernel) {
  const Dependence variation(kernel.body, llvm::map_to_vector(collect(kernel.body, OpKind::BlockId),
                                                              [](const Op* id) { return id->result(); }));
  bool is_even = true;
  walk(kernel.body, [&](Op& op) { is_even &= !op.is(OpKind::Loop) && !(op.is(OpKind::For) && variation.steers(op)); });
  return is_even;
}

/// Without a product or a loop, the other blocks of a multiprocessor hide a load just as well.
bool would_load_ahead(Kernel& kernel, const Plan& plan) {
  if (plan.pinned.specialize == 0 || plan.pinned.stages == 1) return false;
  Assumptions facts(kernel, plan);
  const bool has_products = llvm::any_of(collect(kernel.body, OpKind::Mma), [](const Op* op) {
    const int64_t terms = op->result()->type.size() * op->operand(1)->shape()[0];
    return is_asynchronous_mma(*op) && (enclosing_loop(*op) || terms >= kSmallestPersistentMma);
  });
  return llvm::any_of(staged_loads(kernel), [&](const StagedLoad& staged) {
    return (has_products || enclosing_loop(*staged.load)) && !only_streams(kernel, plan, staged.shared()) &&
           suits_producer(kernel, staged) && suits_tma(kernel, plan, staged, facts);
  });
}

bool should_persist(Kernel& kernel, const Plan& plan) {
  if (plan.use_workspace) return true;
  const auto hint = plan.pinned.persistent;
  if (!plan.may_assume || !plan.may_persist || hint == 0) return false;
  const char* obstacle = has_own_roles(kernel) ? "the program has roles of its own"
                         : blocks_communicate(kernel)
                             ? "blocks may communicate through atomics, per-thread code or a barrier"
                             : nullptr;
  if (!obstacle) return hint || (has_even_work(kernel) && would_load_ahead(kernel, plan));
  if (hint) reject_hint(kernel, "persistent", obstacle);
  return false;
}

}  // namespace

void make_persistent(Kernel& kernel, const Plan& plan) {
  // A loop around nothing would be removed as dead.
  bool does_anything = false;
  walk(kernel.body, [&](const Op& op) { does_anything |= has_effect(op); });
  if (!does_anything || !should_persist(kernel, plan)) return;
  kernel.schedule.persistent = true;
  const std::vector<Op*> body = kernel.body.ops();
  const std::vector<Op*> ids = collect(kernel.body, OpKind::BlockId);
  Builder builder(body.front());
  builder.location = nullptr;
  const auto number = [&](OpKind kind, Attributes attributes = {}) {
    return builder.create(kind, {}, {Type{Scalar::U32}}, std::move(attributes))->result();
  };
  Value *first = number(OpKind::PersistentBlockId), *end = number(OpKind::GridSize),
        *step = number(OpKind::PersistentBlockCount);
  Op* loop = builder.counted_loop(first, end, step);
  loop->as<LoopHints>().walks_grid = true;
  Value* block = loop->region().argument(0);
  block->name = "block";
  Op* yield = Builder(loop->region(), nullptr).yield();
  for (Op* op : llvm::drop_end(body)) op->move_before(yield);

  for (Op* id : ids) {
    builder = Builder(id);
    const int axis = id->as<Axis>().axis;
    Value* position = block;
    for (int inner = 0; inner < axis; ++inner)
      position = builder.math(Math::Div, {position, number(OpKind::BlockCount, Axis{inner})});
    if (axis < 2) position = builder.math(Math::Remainder, {position, number(OpKind::BlockCount, Axis{axis})});
    const bool is_used_in_loop =
        llvm::any_of(id->result()->uses(), [](const Use& use) { return enclosing_loop(*use.user); });
    position->name = id->result()->name.empty() && is_used_in_loop ? cat("block_", "xyz"[axis]) : id->result()->name;
    position->promise = {1, 0, static_cast<int64_t>(ScalarAnalysis().range(id->result()).high)};
    id->result()->replace_uses_with(position);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
