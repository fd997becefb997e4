#include "transforms/memory/copies.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/tensor_maps.h"
#include "transforms/pipelining/lookahead.h"

namespace tile2cu::transforms {
namespace {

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

/// Whether a copy is better dealt out vector by vector than by its layout, which nothing in registers ties it to.
bool suits_flat_copy(const Kernel& kernel, const Op& load) {
  const auto& attributes = load.as<AccessAttributes>();
  const Transfer& transfer = attributes.transfer;
  // nvcc keeps the address of each unrolled copy in registers.
  const int64_t most_unrolled = transfer.vector > 1 ? 16 : 8, registers = transfer.layout.registers();
  const bool is_scattered = transfer.vector == 1 && transfer.axis >= 0 && transfer.layout.run_length(transfer.axis) > 1;
  return !has_held_operand(load) && (registers * warps_at(kernel, load) * kWarpSize != product(attributes.shape) ||
                                     registers / transfer.vector > most_unrolled || is_scattered);
}

}  // namespace

bool StagedLoad::is_direct() const {
  return shared()->op()->is(OpKind::Slot) && contiguous_axis(*load) == buffer().column_axis();
}

std::vector<StagedLoad> staged_loads(const Kernel& kernel) {
  std::vector<StagedLoad> found;
  for (Op* write : collect(kernel.body, OpKind::WriteShared)) {
    Op* load = rounded_load(kernel, write->operand(1));
    if (!load) load = defined_by(write->operand(1), OpKind::Load);
    if (!load || load->block() != write->block() || !buffer_of(write->operand(0)).is_operand) continue;
    // Of several buffers for one load, the nearest gets the copy, and the others are filled from it.
    const Op* next = load->next();
    while (is_pure(*next)) next = next->next();
    if (next == write) found.push_back({load, write});
  }
  return found;
}

Op* earlier_conflict(const Kernel& kernel, Op& load) {
  for (Op* other : conflicts_in(kernel, kernel.body, load)) {
    if (may_precede(*other, load)) return other;
  }
  return nullptr;
}

std::optional<Obstacle> tma_obstacle(const Kernel& kernel, const Plan& plan, const StagedLoad& staged,
                                     Assumptions& facts) {
  if (!plan.may_assume) return Obstacle{"this variant serves every launch", "meet the fast variant's checks"};
  if (!plan.may_use_queues) return lack_of_shared_memory();
  if (const Op* other = earlier_conflict(kernel, *staged.load)) return interference(*staged.load, *other);
  if (!staged.is_direct()) return indirection(staged);
  return tma_obstacle(kernel, *staged.load, staged.buffer(), facts);
}

std::optional<Obstacle> producer_obstacle(const Kernel& kernel, const StagedLoad& staged) {
  if (!staged.fills_alone()) return Obstacle{"tiles at a border are loaded in another way", "pad with zero"};
  return producer_needs(kernel, staged.load, Producer::Thread).obstacle;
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
  if (staged.rounds()) return Obstacle{"without TMA, the threads round it to tf32", "store the array as __nv_tf32"};
  if (may_be_shared(kernel, access.base))
    return Obstacle{"it may read a shared array, which no asynchronous copy can", "pass the tile on as a value"};
  if (may_be_in_constant_bank(kernel, access.base)) {
    return Obstacle{"it may read a parameter or constant memory, which no asynchronous copy can",
                    "pass a pointer to global memory"};
  }
  if (!keeps_vectors(staged)) return indirection(staged);
  if (!pads_with_zero(access)) return nonzero_padding(access);
  const CopyAtom& atom = *kernel.target().copy_atom(MemorySpace::Global, MemorySpace::Shared, Completion::Group);
  if (vector_of(staged) * access.element().bytes() < atom.least_bytes) return narrow;
  return std::nullopt;
}

std::optional<OpKind> copy_by_threads(const Kernel& kernel, const StagedLoad& staged) {
  if (!async_copy_obstacle(kernel, staged)) return OpKind::CopyAsync;
  const bool is_plain = (keeps_vectors(staged) || vector_of(staged) == 1) && staged.load->result()->uses().size() == 1;
  return is_plain && !staged.rounds() ? std::optional(OpKind::Copy) : std::nullopt;
}

Op* make_copy(Kernel& kernel, const StagedLoad& staged, OpKind kind, Assumptions& facts) {
  Access access = access_of(*staged.load);
  if (kind != OpKind::Copy) access.data = nullptr;
  access.shared = staged.shared();
  AccessAttributes attributes = staged.load->as<AccessAttributes>();
  attributes.transfer.is_flat = kind != OpKind::TmaLoad && suits_flat_copy(kernel, *staged.load);
  Op* copy = Builder(staged.write).access(kind, access, attributes);
  copy->location = staged.load->location;
  if (kind == OpKind::TmaLoad) attach_tensor_map(kernel, *copy, staged.buffer(), facts);
  Op* rounding = staged.rounds() ? staged.write->operand(1)->op() : nullptr;
  staged.write->erase();

  Value* tile = (rounding ? rounding : staged.load)->result();
  Op* first = nullptr;
  for (const Use& use : tile->uses()) {
    Op* user = use.user->ancestor_in(copy->block());
    if (!first || user->is_before(*first)) first = user;
  }
  if (first) {
    Builder builder(first);
    tile->replace_uses_with(&read_shared(builder, access.shared, tile->layout)->describe_as(*tile));
  }
  if (rounding) rounding->erase();
  staged.load->erase();
  return copy;
}

}  // namespace tile2cu::transforms
