// Lets resident blocks walk the logical grid, so that a producer loads for the next tile while this one is stored.
// A kernel whose buffers lie in a workspace is persistent too, which bounds the workspace.
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <array>

#include "ir/builder.h"
#include "ir/effects.h"
#include "transforms/passes.h"
#include "transforms/support/budget.h"
#include "transforms/support/dead_code.h"

namespace tile2cu::transforms {
namespace {

bool communicates(const Kernel& kernel) {
  return llvm::any_of(collect(kernel.body, OpKind::Atomic), [](const Op* op) {
    return is_ordering(*op) || (op->result_count() && !op->result()->uses().empty());
  });
}

/// Blocks that take turns in a fixed order finish together only if each has as much to do.
bool has_even_work(const Kernel& kernel) {
  llvm::DenseSet<const Value*> varying;
  const auto varies = [&](const Value* value) { return varying.contains(value); };
  bool is_even = true;
  walk(kernel.body, [&](Op& op) {
    const bool depends = op.is(OpKind::BlockId) || llvm::any_of(op.operands(), varies);
    if (depends) varying.insert_range(op.results());
    if (op.is(OpKind::Yield) && depends && op.parent()) varying.insert_range(op.parent()->results());
    if (op.is(OpKind::Loop) || (op.is(OpKind::For) && llvm::any_of(op.operands().take_front(kLoopBounds), varies)))
      is_even = false;
  });
  return is_even;
}

bool should_persist(Kernel& kernel, const Attempt& attempt) {
  if (attempt.use_workspace) return true;
  const auto hint = kernel.hint("persistent");
  if (!attempt.may_assume || hint == 0) return false;
  if (!communicates(kernel)) return hint || (!collect(kernel.body, OpKind::TmaLoad).empty() && has_even_work(kernel));
  if (hint) reject_hint(kernel, "persistent", "blocks communicate through atomics");
  return false;
}

}  // namespace

void make_persistent(Kernel& kernel, const Attempt& attempt) {
  if (!should_persist(kernel, attempt)) return;
  kernel.schedule.persistent = true;
  const std::vector<Op*> body = kernel.body.ops();
  const std::vector<Op*> ids = collect(kernel.body, OpKind::BlockId);
  Builder builder(body.front());
  builder.location = nullptr;
  const auto number = [&](OpKind kind, Attributes attributes = {}) {
    return builder.create(kind, {}, {Type{Scalar::U32}}, std::move(attributes))->result();
  };
  Value *first = number(OpKind::ResidentId), *end = number(OpKind::GridSize), *step = number(OpKind::ResidentCount);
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
    position->name = id->result()->name;
    position->promise = {1, 0, axis == 0 ? INT32_MAX - 1 : UINT16_MAX - 1};
    id->result()->replace_uses_with(position);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
