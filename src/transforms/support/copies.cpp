#include "transforms/support/copies.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/effects.h"
#include "transforms/support/buffers.h"
#include "transforms/support/tensor_maps.h"
#include "transforms/support/vectors.h"

namespace tile2cu::transforms {
namespace {

/// What a producer can compute alone and ahead of time: scalars, from memory that the kernel does not change.
class ProducerSlice {
 public:
  explicit ProducerSlice(const Kernel& kernel) : kernel_(kernel) {}

  bool can_issue(const Op& load) { return can_compute(load.operands()) && can_follow(load.parent()); }

 private:
  bool can_follow(const Op* control) {
    if (!control) return true;
    const auto course = control->is(OpKind::Loop)
                            ? control->region().yield()->operands().take_back()
                            : control->operands().take_front(control->is(OpKind::For) ? kLoopBounds : 1);
    return (control->is(OpKind::If) || is_loop(*control)) && can_compute(course) && can_follow(control->parent());
  }

  bool can_compute(llvm::ArrayRef<Value*> values) {
    return llvm::all_of(
        values, [&](const Value* value) { return !value || !seen_.insert(value).second || can_compute(*value); });
  }

  bool can_compute(const Value& value) {
    if (!value.type.is_scalar()) return false;
    if (const auto faces = carried(&value))
      return can_compute({faces->initial_value(), faces->next_value()}) && can_follow(faces->initial.user);
    const Op* op = value.op();
    if (!op) return can_follow(value.block()->parent());
    if (op->is(OpKind::If)) {
      return can_compute(
                 {op->region(0).yield()->operand(value.index()), op->region(1).yield()->operand(value.index())}) &&
             can_follow(op);
    }
    const bool is_constant_memory = op->is(OpKind::Load) && conflicts_in(kernel_, kernel_.body, *op).empty();
    return (is_pure(*op) || is_constant_memory) && can_compute(op->operands()) && can_follow(op->parent());
  }

  const Kernel& kernel_;
  llvm::DenseSet<const Value*> seen_;
};

}  // namespace

bool StagedLoad::is_direct() const {
  return shared()->op()->is(OpKind::Slot) && contiguous_axis(*load) == buffer().column_axis();
}

std::vector<StagedLoad> staged_loads(const Kernel& kernel) {
  std::vector<StagedLoad> found;
  for (Op* write : collect(kernel.body, OpKind::WriteShared)) {
    Op* load = defined_by(write->operand(1), OpKind::Load);
    if (!load || load->block() != write->block() || !buffer_of(write->operand(0)).is_operand) continue;
    // Of several buffers for one load, the nearest gets the copy, and the others are filled from it.
    const Op* next = load->next();
    while (is_pure(*next)) next = next->next();
    if (next == write) found.push_back({load, write});
  }
  return found;
}

bool suits_tma(const Kernel& kernel, const Attempt& attempt, const StagedLoad& staged, Assumptions& facts) {
  const auto is_earlier = [&](Op* other) { return may_precede(*other, *staged.load); };
  return attempt.may_assume && attempt.may_use_rings && staged.is_direct() &&
         llvm::none_of(conflicts_in(kernel, kernel.body, *staged.load), is_earlier) &&
         suits_tma(kernel, *staged.load, staged.buffer(), facts);
}

bool suits_producer(const Kernel& kernel, const StagedLoad& staged) {
  // A buffer that each side of a branch fills in its own way cannot be a ring's.
  return staged.shared()->block() == staged.load->block() && ProducerSlice(kernel).can_issue(*staged.load);
}

std::optional<OpKind> copy_by_threads(const Kernel& kernel, const StagedLoad& staged) {
  const Access access = access_of(*staged.load);
  const int64_t vector = staged.load->as<AccessAttributes>().transfer.vector;
  const bool keeps_vectors = staged.is_direct() && staged.buffer().columns() % vector == 0;
  if (keeps_vectors && !kernel.schedule.uses_workspace && vector * access.element().bytes() >= 4 &&
      pads_with_zero(access))
    return OpKind::CopyAsync;
  const bool is_plain = (keeps_vectors || vector == 1) && staged.load->result()->uses().size() == 1;
  return is_plain ? std::optional(OpKind::Copy) : std::nullopt;
}

Op* make_copy(Kernel& kernel, const StagedLoad& staged, OpKind kind, Assumptions& facts) {
  Access access = access_of(*staged.load);
  if (kind != OpKind::Copy) access.data = nullptr;
  access.shared = staged.shared();
  Op* copy = Builder(staged.write).access(kind, access, staged.load->as<AccessAttributes>());
  copy->location = staged.load->location;
  if (kind == OpKind::TmaLoad) attach_tensor_map(kernel, *copy, staged.buffer(), facts);
  staged.write->erase();

  Value* tile = staged.load->result();
  Op* first = nullptr;
  for (const Use& use : tile->uses()) {
    Op* user = use.user->ancestor_in(copy->block());
    if (!first || user->is_before(*first)) first = user;
  }
  if (first) {
    Builder builder(first);
    tile->replace_uses_with(&read_shared(builder, access.shared, tile->layout)->describe_as(*tile));
  }
  staged.load->erase();
  return copy;
}

}  // namespace tile2cu::transforms
