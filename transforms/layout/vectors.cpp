#include "transforms/layout/vectors.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/bit.h>

#include <numeric>

#include "ir/analysis/alias.h"
#include "ir/analysis/effects.h"

namespace tile2cu::transforms {
namespace {

const Shape& shape_of(const Op& access) { return access.as<AccessAttributes>().shape; }

}  // namespace

bool is_vector_atomic(const Kernel& kernel, const Op& op) {
  if (!op.is(OpKind::Atomic) || op.as<AccessAttributes>().atomic != AtomicKind::Add || is_ordering(op)) return false;
  const Value* array = root_of(op.operand(0));
  const bool is_global = array && (!array->op() || array->op()->is(OpKind::Global));
  return is_global && op.result()->uses().empty() &&
         kernel.target().copy_atom(MemorySpace::Registers, MemorySpace::Global) &&
         llvm::is_contained<std::initializer_list<Element>>({Scalar::F32, Scalar::F16, Scalar::BF16},
                                                            op.result()->element());
}

bool varies_along(const Value* value, int axis) {
  return value && !value->type.is_scalar() && value->shape()[axis] > 1;
}

int64_t fair_share(int64_t size, int warps) {
  return static_cast<int64_t>(llvm::bit_floor(static_cast<uint64_t>(std::max<int64_t>(size / warps / kWarpSize, 1))));
}

int contiguous_axis(const Op& op) {
  const Access access = access_of(op);
  for (const Dimension& dimension : llvm::reverse(access.dimensions)) {
    const int axis = dimension.axis;
    if (axis >= 0 && shape_of(op)[axis] > 1 && integer_of(dimension.stride) == 1 && !varies_along(access.base, axis) &&
        !varies_along(access.offsets, axis)) {
      return axis;
    }
  }
  return -1;
}

llvm::SmallVector<int, 4> memory_order(const Op& op) {
  const Shape& shape = shape_of(op);
  const int contiguous = contiguous_axis(op);
  auto order = llvm::to_vector<4>(llvm::seq<int>(static_cast<int>(shape.size())));
  const auto place = [&](int axis) { return std::tuple(axis == contiguous, shape[axis] > 1, axis); };
  llvm::sort(order, [&](int a, int b) { return place(a) < place(b); });
  return order;
}

llvm::SmallVector<Multiple> alignment_needs(const Op& op, int64_t elements, bool is_rounded) {
  const Access access = access_of(op);
  const int axis = contiguous_axis(op);
  llvm::SmallVector<Multiple> multiples{{access.base, elements * access.element().bytes()}, {access.offsets, elements}};
  for (const Dimension& dimension : access.dimensions) {
    if (dimension.axis == axis) {
      multiples.append({{is_rounded ? nullptr : dimension.origin, elements}, {dimension.first, elements}});
    } else if (dimension.axis >= 0 && shape_of(op)[dimension.axis] > 1) {
      multiples.push_back({dimension.stride, elements});
    } else {
      multiples.push_back({dimension.origin, elements, dimension.stride});
    }
  }
  return multiples;
}

bool may_be_aligned(const Op& op, int64_t elements, Assumptions& facts, bool is_rounded) {
  return !facts.first_unmet(alignment_needs(op, elements, is_rounded));
}

VectorLimit vector_limit(const Op& op, int64_t most, Assumptions& facts) {
  const Access access = access_of(op);
  const int64_t wanted = std::gcd(most, kVectorBytes / access.element().bytes());
  if (wanted == 1 || (op.is(OpKind::Atomic) && !is_vector_atomic(facts.kernel(), op))) return {};
  const int axis = contiguous_axis(op);
  if (axis < 0) return {1, scattering(op)};
  if (varies_along(access.mask, axis)) {
    return {1, Obstacle{"the mask can change from one neighbour to the next",
                        "along that axis mask only by bounds, such as index < n, and apply the rest with ct::select"}};
  }
  const int64_t length = shape_of(op)[axis], whole = std::gcd(wanted, length);
  VectorLimit limit{whole};
  while (limit.width > 1 && !may_be_aligned(op, limit.width, facts)) limit.width /= 2;
  if (limit.width < whole) {
    limit.obstacle = misalignment(op, *facts.first_unmet(alignment_needs(op, whole)));
  } else if (whole < wanted) {
    limit.obstacle = {cat("the tile's rows are ", length, " elements long"), cat("make that a multiple of ", wanted)};
  }
  return limit;
}

bool may_read_margins(const Kernel& kernel, const Op& load) {
  Access access = access_of(load);
  const Dimension& row = *dimension_along(access, contiguous_axis(load));
  return (row.end || row.extent) && !may_be_in_constant_bank(kernel, access.base) &&
         !may_be_shared(kernel, access.base) && !is_array_written(kernel, load);
}

Realignment realignment_of(const Op& op, Assumptions& facts) {
  constexpr int64_t kWordBytes = 4, kFewestCut = 8;
  Access access = access_of(op);
  const int axis = contiguous_axis(op), bytes = access.element().bytes();
  if ((!op.is(OpKind::Load) && !op.is(OpKind::Store)) || axis < 0 || varies_along(access.mask, axis)) return {};
  const int64_t most = std::gcd(kVectorBytes / bytes, shape_of(op)[axis]);
  const int64_t aligned = vector_limit(op, most, facts).width;
  // The operands of products become copies, which have their own ways.
  if (aligned == most || !collect(facts.kernel().body, OpKind::Mma).empty()) return {};
  const Dimension& row = *dimension_along(access, axis);
  const bool starts_at_zero = row.first ? integer_of(row.first) == 0 : row.extent || facts.range(row.origin).low >= 0;
  // To shift words at run time costs more than to load them one by one.
  const bool is_cheap = aligned * bytes < kWordBytes || facts.residue(row.origin, most);
  if (op.is(OpKind::Load) && starts_at_zero && is_cheap && may_be_aligned(op, most, facts, true) &&
      may_read_margins(facts.kernel(), op))
    return {std::max(4 * aligned, kWordBytes / bytes), most, true};
  if (aligned * bytes < kWordBytes && !may_be_shared(facts.kernel(), access.base)) return {kFewestCut, most};
  return {};
}

Layout coalesced_layout(const Op& access, int warps, Assumptions& facts) {
  const Shape& shape = shape_of(access);
  const int64_t share = fair_share(product(shape), warps);
  const int64_t vector = std::max(vector_limit(access, share, facts).width, realignment_of(access, facts).width(share));
  return blocked_layout(shape, memory_order(access), vector, warps);
}

void set_transfer(Op& op, const Layout& layout, Assumptions& facts) {
  Transfer& transfer = op.as<AccessAttributes>().transfer;
  transfer.layout = layout;
  transfer.axis = contiguous_axis(op);
  transfer.vector = transfer.axis < 0 ? 1 : vector_limit(op, layout.run_length(transfer.axis), facts).width;
}

Layout default_layout(const Type& type, int warps) {
  const int64_t vector = std::min(kVectorBytes / type.element.bytes(), fair_share(type.size(), warps));
  // A thread's vector runs on over a short last axis, such as that of interleaved pairs.
  if (type.rank() > 1 && type.shape.back() > 1 && type.shape.back() < vector) {
    const Shape flat{type.size()};
    if (const auto layout = blocked_layout(flat, {0}, vector, warps).reshaped(flat, type.shape)) return *layout;
  }
  return blocked_layout(type.shape, llvm::to_vector<4>(llvm::seq<int>(type.rank())), vector, warps);
}

}  // namespace tile2cu::transforms
