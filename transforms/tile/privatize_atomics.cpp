// Keeps atomic updates whose results nobody sees from queuing for one address or one bank.
//
// Elements that surely go to the same address are combined first. A small shared array that a loop only updates, at
// positions that come from data, gets a copy for each lane, interleaved so that each lane has a bank of its own; the
// copies are folded into the array after the loop.
//
//   atomic add base=(broadcast %total) data=%x        atomic add base=%total data=(reduce add %x)
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/bit.h>

#include <cmath>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/layout/vectors.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// For the copies of all arrays. More would leave a multiprocessor too few blocks to hide their loads.
constexpr int64_t kMostBytes = 32 * 1024;
constexpr int64_t kFewestCopies = 4;

/// How two updates of that kind make one, and the update that changes nothing.
struct Monoid {
  Math math;
  Constant neutral;
};

std::optional<Monoid> monoid_of(const Op& op) {
  if (!op.is(OpKind::Atomic) || !op.result_count() || !op.result()->uses().empty() || is_ordering(op))
    return std::nullopt;
  const Element type = op.result()->element();
  const AtomicKind kind = op.as<AccessAttributes>().atomic;
  if (type.bytes() < 4 || type.is_pointer()) return std::nullopt;
  if (kind == AtomicKind::Add || kind == AtomicKind::Sub) return Monoid{Math::Add, {0, type.is_floating() ? -0.0 : 0}};
  // A NaN loses to any number, and leaves another NaN as it is.
  if (type.is_floating() && (kind == AtomicKind::Max || kind == AtomicKind::Min))
    return Monoid{kind == AtomicKind::Max ? Math::Max : Math::Min, {0, NAN}};
  if (type.is_floating()) return std::nullopt;
  const auto number = [&](Wide value) { return Constant{wrap(static_cast<int64_t>(value), type)}; };
  switch (kind) {
    case AtomicKind::And:
      return Monoid{Math::And, number(-1)};
    case AtomicKind::Or:
      return Monoid{Math::Or, {}};
    case AtomicKind::Xor:
      return Monoid{Math::Xor, {}};
    case AtomicKind::Max:
      return Monoid{Math::Max, number(Range::of(type).low)};
    case AtomicKind::Min:
      return Monoid{Math::Min, number(Range::of(type).high)};
    default:
      return std::nullopt;
  }
}

Value* fold_along(Builder& builder, Value* tile, int axis, Math math) {
  // Atomics wrap around where a sum of signed integers must not.
  const Element type = tile->element();
  const bool wraps = math == Math::Add && type.is_signed_integer();
  if (wraps) tile = builder.convert(tile, type.bytes() == 8 ? Scalar::U64 : Scalar::U32);
  return builder.convert(builder.reduce(tile, axis, math), type);
}

void combine_equal_addresses(Op& op, const Monoid& monoid) {
  Shape& shape = op.as<AccessAttributes>().shape;
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    Access access = access_of(op);
    const auto runs_along = [&](const Dimension& dimension) { return dimension.axis == axis; };
    if (shape[axis] == 1 || varies_along(access.base, axis) || varies_along(access.offsets, axis) ||
        llvm::any_of(access.dimensions, runs_along))
      continue;
    Builder builder(&op);
    access.data = builder.broadcast(access.data, shape);
    if (varies_along(access.mask, axis)) {
      access.data = builder.select(access.mask, access.data, builder.constant(access.element(), monoid.neutral));
      // An address that no element was let through to may be any.
      Value* counts = fold_along(builder, builder.convert(access.mask, Scalar::U32), axis, Math::Or);
      access.mask = builder.math(Math::NotEqual, counts, 0);
    }
    access.data = fold_along(builder, access.data, axis, monoid.math);
    shape[axis] = op.result()->type.shape[axis] = 1;
    set_access(op, access);
  }
}

/// The elements from `array` to `pointer`; null unless that is a scalar which only steps away from it.
Value* distance_from(const Value* array, Value* pointer, Builder& builder) {
  if (pointer == array) return builder.integer(Scalar::I32, 0);
  const Op* step = pointer->type.is_scalar() ? defined_by(pointer, Math::Offset) : nullptr;
  Value* before = step ? distance_from(array, step->operand(0), builder) : nullptr;
  return before ? builder.math(Math::Add, {before, builder.convert(step->operand(1), Scalar::I32)}) : nullptr;
}

/// Whether the lanes of a warp may meet: their positions come from data, and few of them lie side by side.
bool is_scattered(const Op& op) {
  const Access access = access_of(op);
  const Shape& shape = op.as<AccessAttributes>().shape;
  int64_t apart = 1;
  for (const Dimension& dimension : access.dimensions) {
    if (dimension.axis >= 0 && !varies_along(access.offsets, dimension.axis)) apart *= shape[dimension.axis];
  }
  return access.offsets && apart < kWarpSize / 2 && product(shape) >= kWarpSize;
}

class Privatizer {
 public:
  Privatizer(const Kernel& kernel, int64_t room) : kernel_(kernel), room_(room) {}

  /// The outermost loops that can have copies get them.
  void visit(Op& array, const Block& block) {
    for (Op* op : block.ops()) {
      if (is_loop(*op) && privatize(array, *op)) continue;
      for (const auto& region : op->regions()) visit(array, *region);
    }
  }

 private:
  /// The accesses to `array` in `loop`, if they are updates of one kind which nothing there could see.
  std::vector<Op*> updates_in(const Op& array, const Op& loop) const {
    std::vector<Op*> updates;
    bool is_hidden = true;
    walk(loop.region(), [&](Op& op) {
      // Another role may be watching the array while this one polls.
      const bool polls = role_of(op) && op.is(OpKind::Atomic) && op.result_count() && !op.result()->uses().empty();
      is_hidden &= !is_ordering(op) && !polls && !uses_channel(op) && !op.is(OpKind::Specialize);
      if (!is_access(op) || root_of(op.operand(0)) != array.result()) return;
      Builder builder(&op);
      updates.push_back(&op);
      is_hidden = is_hidden && monoid_of(op) && distance_from(array.result(), op.operand(0), builder) &&
                  llvm::all_of(updates, [&](const Op* other) { return commute(kernel_, op, *other); });
    });
    return is_hidden && llvm::any_of(updates, [](const Op* op) { return is_scattered(*op); }) ? updates
                                                                                              : std::vector<Op*>();
  }

  /// Clearing and folding the copies must not outweigh a loop that is known to be short.
  static bool is_long_enough(llvm::ArrayRef<Op*> updates, const Op& loop, int64_t cells) {
    double count = 0;
    for (const Op* update : updates) {
      auto elements = static_cast<double>(product(update->as<AccessAttributes>().shape));
      for (const Op* outer = update->parent(); outer != loop.parent(); outer = outer->parent()) {
        if (is_loop(*outer) && !trip_count(*outer)) return true;
        elements *= static_cast<double>(is_loop(*outer) ? *trip_count(*outer) : 1);
      }
      count += elements;
    }
    return count >= 4.0 * static_cast<double>(cells);
  }

  bool privatize(Op& array, Op& loop) {
    const Type& type = array.as<ArrayAttributes>().type;
    if (loop.region().contains(array.block())) return false;
    const std::vector<Op*> updates = updates_in(array, loop);
    const int64_t bytes = type.bytes();
    const auto copies = std::min<int64_t>(llvm::bit_floor(static_cast<uint64_t>(room_ / bytes)), kWarpSize);
    if (updates.empty() || copies < kFewestCopies || !is_long_enough(updates, loop, type.size() * copies)) return false;
    room_ -= copies * bytes;

    const Monoid monoid = *monoid_of(*updates[0]);
    const Shape shape{type.size(), copies};
    Builder builder(&loop);
    Value* by_lane =
        builder.create(OpKind::SharedArray, {}, {array.result()->type}, ArrayAttributes{{type.element, shape}})
            ->result();
    by_lane->name = array.result()->name + "_by_lane";
    const auto number = [&](int64_t value) { return builder.integer(Scalar::I32, value); };
    Access all{.base = by_lane, .data = builder.constant(type.element, monoid.neutral)};
    all.dimensions = {{0, nullptr, number(copies)}, {1, nullptr, number(1)}};
    builder.access(OpKind::Store, all, {.shape = shape});
    for (Op* update : updates) redirect(*update, array.result(), by_lane, copies);

    // Subtractions have been counted downwards in the copies.
    AccessAttributes attributes = updates[0]->as<AccessAttributes>();
    if (attributes.atomic == AtomicKind::Sub) attributes.atomic = AtomicKind::Add;
    attributes.shape = {type.size(), 1};
    attributes.transfer = {};
    builder = Builder::after(&loop);
    all.data = nullptr;
    Value* parts = builder.access(OpKind::Load, all, {.shape = shape})->result();
    Access total{.base = array.result(), .data = fold_along(builder, parts, 1, monoid.math)};
    total.dimensions = {{0, nullptr, number(1)}};
    builder.access(OpKind::Atomic, total, attributes);
    return true;
  }

  static void redirect(Op& update, const Value* array, Value* by_lane, int64_t copies) {
    Builder builder(&update);
    Access access = access_of(update);
    Value* start = builder.math(Math::Mul, distance_from(array, access.base, builder), copies);
    access.base = builder.math(Math::Offset, {by_lane, start});
    const auto spread = [&](Value* value) {
      return builder.math(Math::Mul, builder.convert(value, Scalar::I32), copies);
    };
    // Masked positions may be any, and must not overflow.
    if (access.offsets) {
      access.offsets =
          builder.convert(builder.math(Math::Mul, builder.convert(access.offsets, Scalar::U32), copies), Scalar::I32);
    }
    for (Dimension& dimension : access.dimensions) dimension.stride = spread(dimension.stride);
    set_access(update, access);
    update.as<AccessAttributes>().transfer.lane_copies = copies;
  }

  const Kernel& kernel_;
  int64_t room_;
};

}  // namespace

void privatize_atomics(Kernel& kernel, const Plan& plan) {
  const std::vector<Op*> atomics = collect(kernel.body, OpKind::Atomic);
  if (atomics.empty()) return;
  for (Op* atomic : atomics) {
    if (const auto monoid = monoid_of(*atomic)) combine_equal_addresses(*atomic, *monoid);
  }
  Privatizer privatizer(kernel, plan.max_stages > 1 ? kMostBytes : 0);
  for (Op* array : collect(kernel.body, OpKind::SharedArray)) {
    if (!escapes(array->result())) privatizer.visit(*array, *array->block());
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
