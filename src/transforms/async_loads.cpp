// Turns loads that only pass through registers on their way to a buffer into asynchronous copies: TMA where a
// producer warp can issue them, else cp.async. The pipelining passes add the waits.
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/effects.h"
#include "transforms/passes.h"
#include "transforms/support/budget.h"
#include "transforms/support/buffers.h"
#include "transforms/support/dead_code.h"
#include "transforms/support/tensor_maps.h"
#include "transforms/support/vectors.h"

namespace tile2cu::transforms {
namespace {

/// What a producer can compute alone and ahead of time: scalars, from memory that the kernel does not change.
class ProducerSlice {
 public:
  explicit ProducerSlice(const Kernel& kernel) : kernel_(kernel) {}

  bool can_issue(Op& load) {
    const auto earlier = [&](Op* other) { return may_precede(*other, load); };
    return llvm::none_of(conflicts_in(kernel_, kernel_.body, load), earlier) && can_compute(load.operands()) &&
           can_follow(load.parent());
  }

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

struct Candidate {
  Op *load, *write;
  bool suits_tma;
};

void convert(Kernel& kernel, const Candidate& candidate, OpKind kind, Assumptions& facts) {
  Access access = access_of(*candidate.load);
  access.data = nullptr;
  access.shared = candidate.write->operand(0);
  Op* copy = Builder(candidate.write).access(kind, access, candidate.load->as<AccessAttributes>());
  if (kind == OpKind::TmaLoad) attach_tensor_map(kernel, *copy, buffer_of(access.shared), facts);
  candidate.write->erase();

  Value* tile = candidate.load->result();
  Op* first = nullptr;
  for (const Use& use : tile->uses()) {
    Op* user = use.user->ancestor_in(copy->block());
    if (!first || user->is_before(*first)) first = user;
  }
  if (!first) return;
  Builder builder(first);
  tile->replace_uses_with(&read_shared(builder, access.shared, tile->layout)->describe_as(*tile));
}

bool wants_producer(Kernel& kernel, llvm::ArrayRef<Candidate> candidates) {
  const auto hint = kernel.hint("warp_specialize");
  const bool has_room = kernel.schedule.warps < 32;
  const auto benefits = [&](const Candidate& candidate) {
    return candidate.suits_tma && (hint || enclosing_loop(*candidate.load));
  };
  const bool wants = has_room && hint.value_or(kernel.hint("stages") != 1) && llvm::any_of(candidates, benefits);
  if (!wants && hint.value_or(0) && kernel.target().has_tma) {
    reject_hint(kernel, "warp_specialize",
                has_room ? "no load of a matrix operand suits TMA" : "a block has no warp left for a producer");
  }
  return wants;
}

}  // namespace

void load_asynchronously(Kernel& kernel, const Attempt& attempt) {
  Assumptions facts(kernel, attempt);
  std::vector<Candidate> candidates;
  for (Op* write : collect(kernel.body, OpKind::WriteShared)) {
    Op* load = defined_by(write->operand(1), OpKind::Load);
    const Buffer& buffer = buffer_of(write->operand(0));
    // Of several buffers for one load, the nearest gets the copy, and the others are filled from it.
    if (attempt.use_workspace || !load || !buffer.is_operand || load->next() != write->operand(0)->op() ||
        contiguous_axis(*load) != buffer.column_axis())
      continue;
    const bool by_tma = attempt.may_assume && kernel.hint("warp_specialize") != 0 &&
                        ProducerSlice(kernel).can_issue(*load) && suits_tma(kernel, *load, buffer, facts);
    candidates.push_back({load, write, by_tma});
  }

  const bool has_producer = wants_producer(kernel, candidates);
  for (const Candidate& candidate : candidates) {
    const Access access = access_of(*candidate.load);
    if (has_producer && candidate.suits_tma) {
      convert(kernel, candidate, OpKind::TmaLoad, facts);
    } else if (candidate.load->as<AccessAttributes>().transfer.vector * access.element().bytes() >= 4 &&
               pads_with_zero(access)) {
      convert(kernel, candidate, OpKind::CopyAsync, facts);
    }
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
