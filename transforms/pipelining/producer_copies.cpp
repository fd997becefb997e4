#include "transforms/pipelining/producer_copies.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "ir/tensor_memory.h"
#include "transforms/layout/flow.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/pipelining/lookahead.h"

namespace tile2cu::transforms {
namespace {

/// Lanes cover only one cache line of a row, so that each thread has few rows, whose positions it must hold.
Layout warpgroup_layout(const Op& access) {
  constexpr int64_t kLineBytes = 128;
  const auto& attributes = access.as<AccessAttributes>();
  const int axis = attributes.transfer.axis;
  const int64_t line = kLineBytes / access_of(access).element().bytes();
  const int64_t lines = attributes.shape[axis] % line == 0 ? attributes.shape[axis] / line : 1;
  Shape part = attributes.shape;
  part[axis] /= lines;
  const Layout first = blocked_layout(part, memory_order(access), attributes.transfer.vector, kCopyingWarps);
  llvm::SmallVector<Layout::Digits> axes;
  for (int each = 0; each < first.rank(); ++each) axes.push_back(first.digits(each));
  if (first.extent(axis) != part[axis])
    return blocked_layout(attributes.shape, memory_order(access), attributes.transfer.vector, kCopyingWarps);
  axes[axis].push_back({Owner::Register, lines, first.registers()});
  return Layout(axes);
}

/// Threads that wait for such an MMA could otherwise compute, or start the next one.
bool feeds_asynchronous_mma(const StagedLoad& staged) {
  return llvm::any_of(users_through_views(staged.shared()),
                      [](const Op* user) { return is_asynchronous_mma(*user) && !uses_tensor_memory(*user); });
}

/// Consumers that compute an operand, as attention's do, have gaps for the copies, and need a producer's registers.
bool computes_operand(const Op& loop) {
  return llvm::any_of(collect(loop.region(), OpKind::Mma),
                      [](const Op* mma) { return mma->as<MmaAttributes>().from_registers; });
}

/// The tile that `op` only brings to other threads or to a buffer; null if it does anything else.
Value* moved_by(const Op& op) {
  if (op.is(OpKind::Shuffle)) return op.operand(0)->type == op.result()->type ? op.operand(0) : nullptr;
  if (op.is(OpKind::ReadShared)) return op.operand(0);
  if (!op.is(OpKind::Slot)) return nullptr;
  std::vector<Op*> writes = users_through_views(op.result());
  llvm::erase_if(writes, [](const Op* user) { return user->is(OpKind::ReadShared) || is_on_tensor_cores(*user); });
  const bool is_whole = writes.size() == 1 && writes[0]->is(OpKind::WriteShared) && writes[0]->block() == op.block() &&
                        writes[0]->operands().size() == 2 && writes[0]->operand(0) == op.result();
  return is_whole ? writes[0]->operand(1) : nullptr;
}

}  // namespace

ProducerCopies::ProducerCopies(const Kernel& kernel, const Plan& plan, llvm::ArrayRef<StagedLoad> loads,
                               Assumptions& facts)
    : kernel_(kernel), facts_(facts) {
  // Smaller blocks share a multiprocessor and fill each other's waits, and a producer would take their registers.
  const int warps = kernel.schedule.warps;
  if (!plan.may_assume || !plan.may_use_queues || warps < 2 * kCopyingWarps || warps > 3 * kCopyingWarps ||
      plan.pinned.blocks > 1)
    return;
  for (const StagedLoad& staged : loads) {
    if (suits_warpgroup(staged)) loads_.push_back(staged.load);
  }
}

void ProducerCopies::hand_to_producer() {
  for (Op* load : loads_) {
    Transfer& transfer = load->as<AccessAttributes>().transfer;
    transfer.layout = warpgroup_layout(*load);
    transfer.by_producer = true;
    follow(*load, transfer.layout);
  }
}

bool ProducerCopies::suits_warpgroup(const StagedLoad& staged) {
  Op& load = *staged.load;
  // Four warps could not start narrower copies fast enough.
  const int64_t bytes = load.as<AccessAttributes>().transfer.vector * load.result()->element().bytes();
  const Op* loop = enclosing_loop(load);
  if (!loop || bytes < kVectorBytes || !feeds_asynchronous_mma(staged) || computes_operand(*loop) ||
      async_copy_obstacle(kernel_, staged) || !staged.fills_alone() || earlier_conflict(kernel_, load))
    return false;
  Builder builder(&load);
  Op* trial = Cloner().clone(load, builder);
  const bool suits =
      follow(*trial, warpgroup_layout(load)) && !producer_needs(kernel_, trial, Producer::Warpgroup).obstacle;
  trial->erase();
  return suits;
}

bool ProducerCopies::follow(Op& op, const Layout& layout) {
  for (const auto [index, operand] : llvm::enumerate(op.operands())) {
    if (!needs_layout(operand)) continue;
    const auto own = rearranges(op) ? layout_before(op, layout) : layout.sliced(operand->shape());
    Value* twin = own ? twin_of(operand, *own) : nullptr;
    if (!twin) return false;
    op.set_operand(index, twin);
  }
  return true;
}

Value* ProducerCopies::twin_of(Value* tile, const Layout& layout) {
  if (!needs_layout(tile)) return tile;
  if (!tile->op()) return nullptr;
  if (Value* moved = moved_by(*tile->op())) return twin_of(moved, layout);
  if (!rearranges(*tile->op()) &&
      !llvm::is_contained({OpKind::Elementwise, OpKind::Broadcast, OpKind::Load}, tile->op()->kind))
    return nullptr;
  for (Value* twin : twins_.lookup(tile)) {
    if (twin->layout == layout) return twin;
  }
  Builder builder = Builder::after(tile->op());
  Op& op = *Cloner().clone(*tile->op(), builder);
  op.result()->storage = Storage::Registers;
  op.result()->layout = layout;
  if (!follow(op, layout)) return nullptr;
  if (is_access(op)) set_transfer(op, layout, facts_);
  return twins_[tile].emplace_back(op.result());
}

}  // namespace tile2cu::transforms
