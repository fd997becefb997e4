// The part of versioning that gives tiles away from an array's borders code without bounds, where the tests would cost
// about as much as the access. Away from the ends of their rows, loads and copies of narrow elements also get vectors
// at any address, which they cut out of aligned ones.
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

/// Whether a cut vector may lie across the start of its row.
bool may_straddle_start(const Op& op, ScalarAnalysis& facts) {
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  Access access = access_of(op);
  const Dimension* row = transfer.is_cut ? dimension_along(access, transfer.axis) : nullptr;
  return row && row->first && !row->folds() && facts.divisor(row->origin) < transfer.vector;
}

/// A branch around a load holds up the loads after it, which a few vectors that fold without one do not make up for.
bool has_costly_border(const Op& op, ScalarAnalysis& facts) {
  constexpr int64_t kManyVectors = 8;
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  Access access = access_of(op);
  if (!op.is(OpKind::Load) || !access.has_border()) return false;
  if (transfer.layout.registers() / transfer.vector >= kManyVectors) return true;
  const Dimension* row = transfer.vector > 1 ? dimension_along(access, transfer.axis) : nullptr;
  if (!row || !row->folds() || (transfer.is_cut && access.element().bytes() >= 4)) return false;
  const auto [kind, cell] = row->border;
  return transfer.is_cut || facts.divisor(row->end ? row->end : row->extent) < transfer.vector ||
         !(kind == Border::Kind::Wrap || (kind == Border::Kind::Clamp && cell == 1));
}

/// Whether a vector of pixels may lie across the end of its row, as in a pitched image. Each then takes a branch.
bool may_straddle_end(const Op& op, ScalarAnalysis& facts) {
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  Access access = access_of(op);
  const Element type = access.element();
  if ((!op.is(OpKind::Load) && !op.is(OpKind::Store)) || transfer.vector < 4 || transfer.is_cut) return false;
  const Value* end = dimension_along(access, transfer.axis)->end;
  return type.is_integer() && type.bytes() <= 2 && access.dimensions.size() > 1 && facts.divisor(end) < transfer.vector;
}

/// Beside an accumulator ptxas has no room for many guards, and waits for each load before the next. A store of one
/// or two bytes costs less than its guard, and a flat copy's guards each need a position of their own.
bool has_costly_guards(const Kernel& kernel, const Op& op) {
  constexpr int64_t kMany = 32;
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  // Interior tiles may have gone to TMA already.
  const Op* branch = op.parent() && op.parent()->is(OpKind::If) ? op.parent() : nullptr;
  if (branch && op.block() == &branch->region(1) && !collect(branch->region(0), OpKind::TmaLoad).empty()) return false;
  if (transfer.is_flat) return !access_of(op).has_border();
  const int64_t count = transfer.layout.registers() / transfer.vector;
  if (op.is(OpKind::Store)) {
    // Behind the guards of a patch of pixels, nvcc works out each word's address anew.
    const bool is_patch = op.as<AccessAttributes>().shape.size() > 2 && collect(kernel.body, OpKind::Mma).empty();
    return count >= kMany / 2 && transfer.vector * access_of(op).element().bytes() <= (is_patch ? 4 : 2);
  }
  return count >= kMany && op.is(OpKind::Load) && transfer.axis >= 0 &&
         (transfer.is_fallback || kernel.target().is_accumulator_layout(transfer.layout, transfer.axis));
}

void version_interior(Op& op, ScalarAnalysis& facts) {
  Access access = access_of(op);
  Builder builder(&op);
  Value* is_inside = nullptr;
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  for (Dimension& dimension : access.dimensions) {
    const bool has_pieces = transfer.is_rounded && dimension.axis == transfer.axis;
    // The pieces of a rounded load keep their bound, as one on which a vector ends.
    if (has_pieces && dimension.end && facts.divisor(dimension.end) < transfer.vector) {
      dimension.end = builder.math(Math::And, dimension.end, -transfer.vector);
      dimension.end->promise.divisor = transfer.vector;
    }
    is_inside = conjunction(builder, is_inside, lies_within(op, dimension, builder, facts));
    dimension.first = nullptr;
    dimension.border = {};
    if (!has_pieces) dimension.end = nullptr;
  }
  if (!is_inside || integer_of(is_inside) == 0) return;
  branch_on(is_inside, &op);
  set_access(op, access);
}

/// No store is cut at the start of a row, so the tiles that may reach before it store single elements.
void version_start(Op& store, ScalarAnalysis& facts) {
  Access access = access_of(store);
  Dimension& row = *dimension_along(access, store.as<AccessAttributes>().transfer.axis);
  Builder builder(&store);
  Value* first = std::exchange(row.first, nullptr);
  if (Value* starts_inside = compare(Math::GreaterEqual, row.origin, 0, first, builder, facts)) {
    Transfer& singles = branch_on(starts_inside, &store).region(1).front()->as<AccessAttributes>().transfer;
    singles = {.axis = singles.axis, .layout = singles.layout, .is_fallback = true};
  }
  set_access(store, access);
}

bool fills_rows_of_vectors(const Op& copy) {
  const Access access = access_of(copy);
  const Transfer& transfer = copy.as<AccessAttributes>().transfer;
  if (!transfer.is_flat || (transfer.vector > 1 && !transfer.is_cut) || !defined_by(access.shared, OpKind::Slot))
    return false;
  const Buffer& buffer = buffer_of(access.shared);
  return buffer.column_axis() == transfer.axis && buffer.columns() * access.element().bytes() % kVectorBytes == 0;
}

/// Single elements would each take a remainder to find their place beyond a border.
void fold_by_vectors(Op& copy) {
  Transfer& transfer = copy.as<AccessAttributes>().transfer;
  Access access = access_of(copy);
  const Dimension* row = transfer.axis >= 0 ? dimension_along(access, transfer.axis) : nullptr;
  if (!row || !row->folds() || access.element().bytes() > 4 || !fills_rows_of_vectors(copy)) return;
  transfer.vector = kVectorBytes / access.element().bytes();
  transfer.is_cut = true;
}

bool may_realign(const Kernel& kernel, const Op& op) {
  constexpr int kFewestRegisters = 64;
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  Access access = access_of(op);
  const Element type = access.element();
  if (transfer.axis < 0 || type.bytes() > 2 || varies_along(access.mask, transfer.axis)) return false;
  // Rows of halves are seldom unaligned, and not worth a third way to load them.
  const bool suits = op.is(OpKind::Load) ? transfer.is_cut && !(transfer.is_fallback && type.is_floating())
                                         : op.is(OpKind::Copy) && fills_rows_of_vectors(op);
  const Op* role = role_of(op);
  const int registers = role ? role->as<RoleAttributes>().registers : 0;
  return suits && (!registers || registers >= kFewestRegisters) && dimension_along(access, transfer.axis)->origin &&
         may_read_margins(kernel, op);
}

void version_margins(Op& op, ScalarAnalysis& facts) {
  auto& attributes = op.as<AccessAttributes>();
  Transfer& transfer = attributes.transfer;
  Access access = access_of(op);
  Dimension& row = *dimension_along(access, transfer.axis);
  const int64_t vector = op.is(OpKind::Load) ? transfer.vector : kVectorBytes / access.element().bytes();
  const int64_t reach = (llvm::divideCeilSigned(attributes.shape[transfer.axis], vector) + 1) * vector;
  Builder builder(&op);
  Value* has_left = compare(Math::GreaterEqual, row.origin, -vector, row.first, builder, facts);
  Value* has_right = compare(Math::LessEqual, row.origin, reach, row.end ? row.end : row.extent, builder, facts);
  if (Value* has_margins = conjunction(builder, has_left, has_right)) {
    if (integer_of(has_margins) == 0) return;
    branch_on(has_margins, &op).region(1).front()->as<AccessAttributes>().transfer.is_fallback = true;
  }
  transfer.vector = vector;
  transfer.is_cut = transfer.is_rounded = true;
  row.first = row.end = nullptr;
  set_access(op, access);
}

}  // namespace

Value* lies_within(const Op& op, const Dimension& dimension, Builder& builder, ScalarAnalysis& facts) {
  const int64_t length = dimension.axis < 0 ? 1 : op.as<AccessAttributes>().shape[dimension.axis];
  Value* has_start =
      dimension.first ? compare(Math::GreaterEqual, dimension.origin, 0, dimension.first, builder, facts) : nullptr;
  Value* has_end =
      dimension.end ? compare(Math::LessEqual, dimension.origin, length, dimension.end, builder, facts) : nullptr;
  return conjunction(builder, has_start, has_end);
}

void version_bounds(Kernel& kernel) {
  std::vector<Op*> accesses;
  walk(kernel.body, [&](Op& op) {
    if (is_moved_by_threads(op)) accesses.push_back(&op);
  });
  ScalarAnalysis facts;
  for (Op* op : accesses) {
    drop_tested_bounds(*op, facts);
    if (op->is(OpKind::Copy)) fold_by_vectors(*op);
    if (may_realign(kernel, *op)) {
      version_margins(*op, facts);
    } else if (op->is(OpKind::Store) && may_straddle_start(*op, facts)) {
      version_start(*op, facts);
    } else if (has_costly_guards(kernel, *op) || has_costly_border(*op, facts) || may_straddle_start(*op, facts) ||
               may_straddle_end(*op, facts)) {
      version_interior(*op, facts);
    }
  }
}

}  // namespace tile2cu::transforms
