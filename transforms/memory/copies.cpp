#include "transforms/memory/copies.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "transforms/analysis/dependence.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/tensor_maps.h"

namespace tile2cu::transforms {
namespace {

/// What a producer can compute alone and ahead of time: scalars, from memory that the kernel does not change.
class ProducerSlice {
 public:
  explicit ProducerSlice(const Kernel& kernel) : kernel_(kernel) {}

  bool can_issue(const Op& load) { return can_compute(load.operands()) && can_follow(load.parent()); }
  /// The scalar load that stood in the way, and the access that it conflicts with; null if it was something else.
  std::pair<const Op*, const Op*> conflict() const { return conflict_; }

 private:
  bool can_follow(const Op* control) {
    if (!control) return true;
    return (control->is(OpKind::If) || is_loop(*control)) && can_compute(steering_values(*control)) &&
           can_follow(control->parent());
  }

  bool can_compute(llvm::ArrayRef<Value*> values) {
    return llvm::all_of(
        values, [&](const Value* value) { return !value || !seen_.insert(value).second || can_compute(*value); });
  }

  bool can_compute(const Value& value) {
    if (!value.type.is_scalar()) return false;
    if (const auto iter_arg = carried(&value))
      return can_compute({iter_arg->initial_value(), iter_arg->next_value()}) && can_follow(iter_arg->initial.user);
    const Op* op = value.op();
    if (!op) return can_follow(value.block()->parent());
    if (op->is(OpKind::If)) {
      return can_compute(
                 {op->region(0).yield()->operand(value.index()), op->region(1).yield()->operand(value.index())}) &&
             can_follow(op);
    }
    return (is_pure(*op) || reads_constant_memory(*op)) && can_compute(op->operands()) && can_follow(op->parent());
  }

  bool reads_constant_memory(const Op& op) {
    if (!op.is(OpKind::Load)) return false;
    const std::vector<Op*> others = conflicts_in(kernel_, kernel_.body, op);
    if (!others.empty()) conflict_ = {&op, others.front()};
    return others.empty();
  }

  const Kernel& kernel_;
  llvm::DenseSet<const Value*> seen_;
  std::pair<const Op*, const Op*> conflict_;
};

bool can_run_ahead(const Kernel& kernel, const Op& op, const Op& loop, llvm::DenseSet<const Value*>& seen) {
  const Block& body = loop.region();
  if (is_access(op) ? op.is(OpKind::Atomic) || !conflicts_in(kernel, body, op).empty() : !is_pure(op)) return false;
  return llvm::all_of(op.operands(), [&](const Value* value) {
    if (!value || value->block() != &body || value == body.argument(0) || !seen.insert(value).second) return true;
    const bool reads_shared = op.is(OpKind::Gather) && value->storage == Storage::Shared;
    return value->op() && !reads_shared && can_run_ahead(kernel, *value->op(), loop, seen);
  });
}

int64_t vector_of(const StagedLoad& staged) { return staged.load->as<AccessAttributes>().transfer.vector; }

bool keeps_vectors(const StagedLoad& staged) {
  return staged.is_direct() && staged.buffer().columns() % vector_of(staged) == 0;
}

/// Why the rows of the array do not arrive as whole rows of the buffer.
Obstacle indirection(const StagedLoad& staged) {
  const int axis = contiguous_axis(*staged.load);
  if (axis < 0) return scattering(*staged.load);
  if (axis != staged.buffer().column_axis()) {
    return {"the tile is transposed on its way to shared memory",
            "store the array so that the axis which the product sums over is contiguous"};
  }
  return {"the tile fills only a part of each row of its buffer", "start it and end it on multiples of 16 bytes"};
}

/// See `Transfer::is_cut`. What is read beside the tile must be the array's, and at rest.
int64_t unaligned_vector(const Kernel& kernel, const StagedLoad& staged) {
  Access access = access_of(*staged.load);
  const int axis = contiguous_axis(*staged.load);
  if (!staged.is_direct() || access.element().bytes() > 2 || vector_of(staged) > 1 || varies_along(access.mask, axis) ||
      has_held_operand(*staged.load))
    return 0;
  const int64_t vector = kVectorBytes / access.element().bytes();
  const Dimension& dimension = *dimension_along(access, axis);
  const bool suits = staged.buffer().columns() % vector == 0 && dimension.origin && (dimension.end || dimension.extent);
  if (may_be_in_constant_bank(kernel, access.base)) return 0;
  return suits && !may_be_shared(kernel, access.base) && !is_array_written(kernel, *staged.load) ? vector : 0;
}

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

std::optional<Obstacle> tma_obstacle(const Kernel& kernel, const Plan& plan, const StagedLoad& staged,
                                     Assumptions& facts) {
  if (!plan.may_assume) return Obstacle{"this variant serves every launch", "meet the fast variant's checks"};
  if (!plan.may_use_queues) return lack_of_shared_memory();
  for (Op* other : conflicts_in(kernel, kernel.body, *staged.load)) {
    if (may_precede(*other, *staged.load)) return interference(*staged.load, *other);
  }
  if (!staged.is_direct()) return indirection(staged);
  return tma_obstacle(kernel, *staged.load, staged.buffer(), facts);
}

std::optional<Obstacle> producer_obstacle(const Kernel& kernel, const StagedLoad& staged) {
  // A buffer that each side of a branch fills in its own way cannot be a queue's.
  if (staged.shared()->block() != staged.load->block())
    return Obstacle{"tiles at a border are loaded in another way", "pad with zero"};
  ProducerSlice slice(kernel);
  if (slice.can_issue(*staged.load)) return std::nullopt;
  if (const auto [load, other] = slice.conflict(); load) {
    const Obstacle cause = interference(*load, *other);
    return Obstacle{cat("its address or its loop depends on '", array_name(*load), "', where ", cause.reason),
                    cause.remedy};
  }
  return Obstacle{
      "its address, its mask or its loop depends on a tile or an atomic, which a producer warp does not have",
      "compute them from scalars, and mask only by bounds"};
}

bool can_run_ahead(const Kernel& kernel, const Op& op, const Op& loop) {
  llvm::DenseSet<const Value*> seen;
  return can_run_ahead(kernel, op, loop, seen);
}

Obstacle vector_obstacle(const Op& load, Assumptions& facts) {
  const int64_t most = kVectorBytes / access_of(load).element().bytes();
  return vector_limit(load, most, facts)
      .obstacle.value_or(
          Obstacle{"each thread has less than 4 adjacent bytes of the tile", "use a larger tile, or fewer warps"});
}

std::optional<Obstacle> async_copy_obstacle(const Kernel& kernel, const StagedLoad& staged, const Obstacle& narrow) {
  const Access access = access_of(*staged.load);
  if (staged.buffer().space != MemorySpace::Shared) return lack_of_shared_memory();
  if (may_be_shared(kernel, access.base))
    return Obstacle{"it may read a shared array, which no asynchronous copy can", "pass the tile on as a value"};
  if (may_be_in_constant_bank(kernel, access.base)) {
    return Obstacle{"it may read a parameter or constant memory, which no asynchronous copy can",
                    "pass a pointer to global memory"};
  }
  if (!keeps_vectors(staged)) return indirection(staged);
  if (!pads_with_zero(access)) return nonzero_padding();
  if (vector_of(staged) * access.element().bytes() < 4) return narrow;
  return std::nullopt;
}

std::optional<OpKind> copy_by_threads(const Kernel& kernel, const StagedLoad& staged) {
  if (!async_copy_obstacle(kernel, staged)) return OpKind::CopyAsync;
  const bool is_plain = (keeps_vectors(staged) || vector_of(staged) == 1) && staged.load->result()->uses().size() == 1;
  return is_plain ? std::optional(OpKind::Copy) : std::nullopt;
}

Op* make_copy(Kernel& kernel, const StagedLoad& staged, OpKind kind, Assumptions& facts) {
  Access access = access_of(*staged.load);
  if (kind != OpKind::Copy) access.data = nullptr;
  access.shared = staged.shared();
  AccessAttributes attributes = staged.load->as<AccessAttributes>();
  Transfer& transfer = attributes.transfer;
  if (kind == OpKind::Copy) transfer.is_cut = unaligned_vector(kernel, staged) > 0;
  // The end of the rows is needed even if it is later dropped as a bound.
  if (Dimension* row = dimension_along(access, transfer.axis); transfer.is_cut && !row->extent) row->extent = row->end;
  Op* copy = Builder(staged.write).access(kind, access, attributes);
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
