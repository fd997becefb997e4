// The part of versioning that gives tiles away from an array's borders code without bounds, where the tests would cost
// about as much as the access. Away from the ends of their rows, copies of narrow elements also get vectors at any
// address, which they cut out of aligned ones.
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "transforms/analysis/guards.h"
#include "transforms/layout/vectors.h"
#include "transforms/tile/version.h"

namespace tile2cu::transforms {
namespace {

/// `origin + distance`, compared with `bound`; null if that is known to hold. Null operands stand for 0.
Value* compare(Math comparison, Value* origin, int64_t distance, Value* bound, Builder& builder,
               ScalarAnalysis& facts) {
  const Range from = facts.range(origin), to = facts.range(bound);
  if (comparison == Math::GreaterEqual ? from.low + distance >= to.high : from.high + distance <= to.low)
    return nullptr;
  const auto wide = [&](Value* value) {
    return value ? builder.convert(value, Scalar::I64) : builder.integer(Scalar::I64, 0);
  };
  if (!bound || integer_of(bound))
    return builder.math(comparison, wide(origin), (bound ? *integer_of(bound) : 0) - distance);
  return builder.math(comparison, {builder.math(Math::Add, wide(origin), distance), wide(bound)});
}

/// No bound is tested again that a branch around the access has tested.
void drop_tested_bounds(Op& op, ScalarAnalysis& facts) {
  Access access = access_of(op);
  for (Dimension& dimension : access.dimensions) {
    const int64_t length = dimension.axis < 0 ? 1 : op.as<AccessAttributes>().shape[dimension.axis];
    if (dimension.first && integer_of(dimension.first) == 0 && is_at_most(nullptr, 0, dimension.origin, op, facts))
      dimension.first = nullptr;
    // A copy that realigns needs to know where the row ends.
    if (dimension.end && dimension.extent && is_at_most(dimension.origin, length, dimension.end, op, facts))
      dimension.end = nullptr;
  }
  set_access(op, access);
}

/// Beside an accumulator ptxas has no room for many guards, and waits for each load before the next. A store of single
/// bytes costs less than its guard, and a flat copy's guards each need a position of their own.
bool has_costly_guards(const Kernel& kernel, const Op& op) {
  constexpr int64_t kMany = 32;
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  if (transfer.is_flat) return true;
  if (transfer.layout.registers() / transfer.vector < kMany) return false;
  if (op.is(OpKind::Store)) return transfer.vector * access_of(op).element().bytes() == 1;
  return op.is(OpKind::Load) && transfer.axis >= 0 &&
         (transfer.is_fallback || kernel.target().is_accumulator_layout(transfer.layout, transfer.axis));
}

void version_interior(Op& op, ScalarAnalysis& facts) {
  Access access = access_of(op);
  Builder builder(&op);
  Value* is_inside = nullptr;
  for (Dimension& dimension : access.dimensions) {
    const int64_t length = dimension.axis < 0 ? 1 : op.as<AccessAttributes>().shape[dimension.axis];
    if (Value* first = std::exchange(dimension.first, nullptr))
      is_inside =
          conjunction(builder, is_inside, compare(Math::GreaterEqual, dimension.origin, 0, first, builder, facts));
    if (Value* end = std::exchange(dimension.end, nullptr))
      is_inside =
          conjunction(builder, is_inside, compare(Math::LessEqual, dimension.origin, length, end, builder, facts));
  }
  if (!is_inside || integer_of(is_inside) == 0) return;
  branch_on(is_inside, &op);
  set_access(op, access);
}

/// What such a copy reads beside its tile must be the array's, and at rest.
bool may_realign(const Kernel& kernel, const Op& copy) {
  constexpr int kFewestRegisters = 64;
  const Transfer& transfer = copy.as<AccessAttributes>().transfer;
  Access access = access_of(copy);
  if (!copy.is(OpKind::Copy) || !transfer.is_flat || transfer.axis < 0 || transfer.vector > 1 ||
      access.element().bytes() > 2 || varies_along(access.mask, transfer.axis) ||
      !defined_by(access.shared, OpKind::Slot))
    return false;
  const Op* role = role_of(copy);
  if (const int registers = role ? role->as<RoleAttributes>().registers : 0; registers && registers < kFewestRegisters)
    return false;
  const Buffer& buffer = buffer_of(access.shared);
  const Dimension& row = *dimension_along(access, transfer.axis);
  return buffer.column_axis() == transfer.axis && buffer.columns() * access.element().bytes() % kVectorBytes == 0 &&
         row.origin && (row.end || row.extent) && !may_be_in_constant_bank(kernel, access.base) &&
         !may_be_shared(kernel, access.base) && !is_array_written(kernel, copy);
}

void version_margins(Op& copy, ScalarAnalysis& facts) {
  auto& attributes = copy.as<AccessAttributes>();
  Transfer& transfer = attributes.transfer;
  Access access = access_of(copy);
  Dimension& row = *dimension_along(access, transfer.axis);
  const int64_t vector = kVectorBytes / access.element().bytes();
  const int64_t reach = (llvm::divideCeilSigned(attributes.shape[transfer.axis], vector) + 1) * vector;
  Builder builder(&copy);
  Value* has_left = compare(Math::GreaterEqual, row.origin, -vector, row.first, builder, facts);
  Value* has_right = compare(Math::LessEqual, row.origin, reach, row.end ? row.end : row.extent, builder, facts);
  if (Value* has_margins = conjunction(builder, has_left, has_right)) {
    if (integer_of(has_margins) == 0) return;
    branch_on(has_margins, &copy).region(1).front()->as<AccessAttributes>().transfer.is_fallback = true;
  }
  transfer.vector = vector;
  transfer.is_cut = true;
  row.first = row.end = nullptr;
  set_access(copy, access);
}

}  // namespace

void version_bounds(Kernel& kernel) {
  std::vector<Op*> accesses;
  walk(kernel.body, [&](Op& op) {
    if (is_moved_by_threads(op)) accesses.push_back(&op);
  });
  ScalarAnalysis facts;
  for (Op* op : accesses) {
    drop_tested_bounds(*op, facts);
    if (may_realign(kernel, *op)) {
      version_margins(*op, facts);
    } else if (has_costly_guards(kernel, *op)) {
      version_interior(*op, facts);
    }
  }
}

}  // namespace tile2cu::transforms
