#include "transforms/memory/tensor_maps.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kMostDimensions = 5;
/// In bytes of shared memory.
constexpr int64_t kBoxAlignment = 128;
constexpr int64_t kLongStride = int64_t{1} << 30;
/// The runtime keeps wider coordinates below this.
constexpr int64_t kLongestExtent = (int64_t{1} << 31) - (1 << 16);
/// Stands for an extent that no `int` reaches.
constexpr int64_t kUnbounded = INT64_MIN;

/// The dimensions of the access, innermost in `buffer` first.
llvm::SmallVector<int, 4> map_order(const Access& access, const Buffer& buffer) {
  llvm::SmallVector<int, 4> order, single;
  for (const int axis : llvm::reverse(buffer.order)) {
    for (const auto [index, dimension] : llvm::enumerate(access.dimensions)) {
      if (dimension.axis == axis) (buffer.type.shape[axis] > 1 ? order : single).push_back(static_cast<int>(index));
    }
  }
  for (const auto [index, dimension] : llvm::enumerate(access.dimensions)) {
    if (dimension.axis < 0) single.push_back(static_cast<int>(index));
  }
  order.append(single);
  return order;
}

/// A few long rows come piece by piece, each of which must start on a whole line of shared memory.
std::optional<Shape> piece_of_row(const Access& access, const Buffer& buffer) {
  constexpr int64_t kMostCopies = 64;
  const int64_t piece = std::gcd(buffer.columns(), kLongestBox);
  if (piece * access.element().bytes() % kBoxAlignment != 0 || buffer.type.size() > kMostCopies * piece)
    return std::nullopt;
  Shape box(access.dimensions.size(), 1);
  box.front() = piece;
  return box;
}

/// A box is one slab wide. Rows beyond one box take more copies, if they run along one axis.
std::optional<Shape> box_for(const Access& access, const Buffer& buffer) {
  if (buffer.slab_columns() > kLongestBox && buffer.rows() < 8) return piece_of_row(access, buffer);
  Shape box;
  for (const int index : map_order(access, buffer)) {
    const int axis = access.dimensions[index].axis;
    int64_t length = box.empty() ? buffer.slab_columns() : axis < 0 ? 1 : buffer.type.shape[axis];
    while (!box.empty() && length > kLongestBox && length % 16 == 0 && buffer.type.shape[axis] == buffer.rows())
      length /= 2;
    if (length > kLongestBox) return std::nullopt;
    box.push_back(length);
  }
  return box;
}

/// TMA has one extent, and stops at both ends of it.
Value* extent_for(const Dimension& dimension) { return dimension.end ? dimension.end : dimension.extent; }

Obstacle unknown_sign(llvm::StringRef what) {
  return {cat(what, " may be negative"), "promise that it is not, with ct::assume_bounded_below<0>(value)"};
}

/// Whether it ends where the launcher cannot tell, as a packed sequence does.
bool is_ragged(const Dimension& dimension, Assumptions& facts) {
  return dimension.end && !facts.is_known_at_launch(dimension.end);
}

bool has_ragged_dimension(const Access& access, Assumptions& facts) {
  return llvm::any_of(access.dimensions, [&](const Dimension& dimension) { return is_ragged(dimension, facts); });
}

/// Whether the dimension alone makes the buffer's rows, and a box of TMA can start at each.
bool can_load_by_rows(const Dimension& dimension, const Buffer& buffer) {
  return dimension.axis >= 0 && buffer.type.shape[dimension.axis] == buffer.rows() && buffer.rows() > 1 &&
         buffer.swizzle == kBoxAlignment;
}

std::optional<Obstacle> bounds_obstacle(const Dimension& dimension, const Buffer& buffer, bool stores,
                                        Assumptions& facts) {
  const Value* extent = extent_for(dimension);
  const bool knows_stride = facts.is_known_at_launch(dimension.stride);
  const bool ragged = !stores && dimension.axis != buffer.column_axis() && is_ragged(dimension, facts);
  if (!knows_stride || (extent && !ragged && !facts.is_known_at_launch(extent))) {
    return Obstacle{cat(knows_stride ? "an extent" : "a stride",
                        " does not follow from the parameters alone, so the launcher cannot describe the array"),
                    "pass it as a parameter of the kernel"};
  }
  const Range stride = facts.range(dimension.stride), origin = facts.range(dimension.origin);
  if (stride.high <= 0) return Obstacle{"a stride is not positive", "walk each axis of the array forwards"};
  if (!extent && origin.high >= kLongestExtent && dimension.origin->element() != Scalar::I32)
    return Obstacle{"a position may need more than 31 bits",
                    "load through a view with extents, or compute it as an int"};
  if (dimension.first && integer_of(dimension.first) != 0)
    return Obstacle{"a lower bound is not 0", "move the base pointer to that bound"};
  const bool may_start_outside =
      ragged ? !dimension.first || can_load_by_rows(dimension, buffer) : dimension.first || dimension.extent;
  if (may_start_outside || !dimension.origin || facts.require_natural(dimension.origin)) return std::nullopt;
  return unknown_sign("the tile's position");
}

std::optional<Obstacle> form_obstacle(const Op& op, const Buffer& buffer) {
  const Access access = access_of(op);
  if (!op.as<AccessAttributes>().allow_tma)
    return Obstacle{"the statement has the hint allow_tma = false", "remove it"};
  if (access.offsets) {
    return Obstacle{"the addresses are not linear in the tile's coordinates, as in a gather",
                    "if the rows are evenly spaced, write their positions as a start plus ct::iota times a stride"};
  }
  if (contiguous_axis(op) != buffer.column_axis()) return scattering(op);
  if (access.mask) {
    return Obstacle{"the mask is more than bounds on the positions",
                    "mask only by bounds, such as index < n, and apply the rest with ct::select"};
  }
  if (!buffer.swizzle && buffer.padding * access.element().bytes() == kVectorBytes)
    return Obstacle{"the tile's rows are padded, since each lane reads one of its own",
                    "make them an odd multiple of 16 bytes long"};
  if (!buffer.swizzle && (buffer.padding || buffer.columns() * access.element().bytes() % kVectorBytes != 0)) {
    return Obstacle{cat("the tile's rows are ", buffer.type.shape[buffer.column_axis()], " elements long"),
                    cat("make that a multiple of ", kVectorBytes / access.element().bytes())};
  }
  if (!writes_global(op) && !pads_with_zero(access)) return nonzero_padding(access);
  if (box_for(access, buffer)) return std::nullopt;
  return Obstacle{cat("an axis of the tile, with any margins, is longer than ", kLongestBox), "shorten it"};
}

/// The access of `op` without the dimensions in which it stays at position 0, whose strides mean nothing.
Access without_idle_dimensions(const Op& op, ScalarAnalysis& facts) {
  Access access = access_of(op);
  const auto is_idle = [&](const Dimension& dimension) {
    const bool is_single = dimension.axis < 0 || op.as<AccessAttributes>().shape[dimension.axis] == 1;
    return is_single && facts.range(dimension.origin).within({0, 0}) && facts.range(dimension.first).high <= 0 &&
           (!dimension.end || facts.range(dimension.end).low > 0);
  };
  llvm::erase_if(access.dimensions, is_idle);
  return access;
}

/// A pointer as one that the launcher knows, and steps from there.
struct Derivation {
  Value* root;
  Values steps;
};

std::optional<Derivation> derive(Value* pointer, Assumptions& facts) {
  Derivation derivation{pointer};
  while (!facts.is_known_at_launch(derivation.root)) {
    const Op* op = derivation.root->op();
    const bool keeps_unit = op && (op->is(Math::Offset) || op->is(OpKind::Assume) || op->is(Math::Convert)) &&
                            op->operand(0)->element().is_pointer() &&
                            step_size(op->operand(0)->element()) == step_size(pointer->element());
    if (!keeps_unit || !pointer->type.is_scalar()) return std::nullopt;
    if (op->is(Math::Offset)) derivation.steps.push_back(op->operand(1));
    derivation.root = op->operand(0);
  }
  return derivation;
}

/// Whether the base may move to before the root.
bool may_step_back(const Access& access, const Derivation& derivation, Assumptions& facts) {
  return has_ragged_dimension(access, facts) ||
         !llvm::all_of(derivation.steps, [&](Value* step) { return facts.require_natural(step); });
}

/// The dimensions of 16-byte units that cover the steps: a coordinate has 31 bits.
int dimensions_for(const Access& access, const Derivation& derivation, int64_t unit, Assumptions& facts) {
  if (may_step_back(access, derivation, facts)) return 2;
  Wide farthest = 0;
  for (const Value* step : derivation.steps) farthest += facts.range(step).high;
  return derivation.steps.empty() ? 0 : farthest / unit < kLongStride ? 1 : 2;
}

/// Makes a ragged dimension as long as the tile, and starts the tile so far into it that the rows beyond the real end
/// fall outside. Gives the elements by which the base has to move to make up for that; they may be negative.
/// No map can cut off both ends, so a lower bound that the tile may cross stays in the dimension.
Value* end_at_tile(Dimension& dimension, int64_t length, Builder& builder, Assumptions& facts) {
  const bool may_cross = dimension.first && dimension.origin && !facts.require_natural(dimension.origin);
  const auto wide = [&](Value* value) {
    return value ? builder.convert(value, Scalar::I64) : builder.integer(Scalar::I64, 0);
  };
  Value *origin = wide(dimension.origin), *extent = builder.integer(Scalar::I64, length);
  Value* excess = builder.math(Math::Sub, {builder.math(Math::Add, {origin, extent}), wide(dimension.end)});
  Value* outside = builder.math(Math::Min, builder.math(Math::Max, excess, 0), length);
  outside->name = "rows_outside";
  Value* first = may_cross ? builder.math(Math::Sub, {outside, origin}) : nullptr;
  if (first) first->name = "first_row";
  dimension = {dimension.axis, outside, dimension.stride, extent, first, extent};
  return builder.math(Math::Mul, {builder.math(Math::Sub, {origin, outside}), wide(dimension.stride)});
}

/// Turns the steps from the root into dimensions of their own, whose rows overlap the others'.
void start_at_root(Op& op, Assumptions& facts) {
  Access access = without_idle_dimensions(op, facts);
  const Derivation derivation = *derive(access.base, facts);
  const int64_t unit = kVectorBytes / access.element().bytes();
  const int count = dimensions_for(access, derivation, unit, facts);
  Builder builder(&op);
  Value* distance = builder.integer(Scalar::I64, 0);
  for (Value* step : derivation.steps)
    distance = builder.math(Math::Add, {distance, builder.convert(step, Scalar::I64)});
  const bool may_be_negative = may_step_back(access, derivation, facts);
  for (Dimension& dimension : access.dimensions) {
    if (!is_ragged(dimension, facts)) continue;
    const int64_t length = dimension.axis < 0 ? 1 : op.as<AccessAttributes>().shape[dimension.axis];
    distance = builder.math(Math::Add, {distance, end_at_tile(dimension, length, builder, facts)});
  }
  // Where the map is not used, the steps need not be whole units.
  if (writes_global(op) && facts.divisor(distance) < unit)
    access.offsets = builder.math(Math::Remainder, distance, unit);
  // TMA computes addresses modulo 2^64, which the two dimensions span.
  distance = builder.math(Math::Div, distance, unit);
  if (may_be_negative) distance = builder.math(Math::And, distance, kLongStride * kLongStride - 1);
  const auto add = [&](Value* origin, int64_t stride, int64_t extent) {
    access.dimensions.push_back(
        {-1, origin, builder.integer(Scalar::I64, stride), builder.integer(Scalar::I64, extent)});
  };
  if (count > 0) add(count == 1 ? distance : builder.math(Math::Remainder, distance, kLongStride), unit, kLongStride);
  if (count > 1) add(builder.math(Math::Div, distance, kLongStride), unit * kLongStride, kLongStride);
  access.base = builder.convert(derivation.root, access.base->element());
  set_access(op, access);
}

llvm::SmallVector<Multiple> tma_alignment(const Op& op, const Buffer& buffer, Assumptions& facts) {
  const Access access = without_idle_dimensions(op, facts);
  const Derivation derivation = derive(access.base, facts).value();
  const int64_t unit = kVectorBytes / access.element().bytes();
  llvm::SmallVector<Multiple> needs{{derivation.root, kVectorBytes}};
  for (Value* step : derivation.steps) needs.push_back({step, unit});
  for (const Dimension& dimension : access.dimensions) {
    const bool is_inner = dimension.axis == buffer.column_axis();
    needs.push_back({is_inner ? dimension.origin : dimension.stride, unit});
    // A store is cut off at a multiple of 16 bytes only.
    if (is_inner && writes_global(op)) needs.push_back({dimension.end, unit});
  }
  return needs;
}

bool same_map(const TensorMap& a, const TensorMap& b) {
  return same_expression(a.base, b.base) && llvm::equal(a.extents, b.extents, same_expression) &&
         llvm::equal(a.strides, b.strides, same_expression) && a.box == b.box && a.swizzle == b.swizzle &&
         same_expression(a.condition, b.condition) && a.rounds == b.rounds;
}

TensorMap* find_or_add(std::deque<TensorMap>& maps, const TensorMap& map) {
  const auto same = llvm::find_if(maps, [&](const TensorMap& other) { return same_map(map, other); });
  return same == maps.end() ? &maps.emplace_back(map) : &*same;
}

}  // namespace

Op* rounded_load(const Kernel& kernel, const Value* tile) {
  const Op* rounding = defined_by(tile, Math::Convert);
  if (!rounding || !kernel.target().has_tma() || tile->element() != Scalar::TF32 || tile->type.is_scalar() ||
      !rounding->as<Arithmetic>().has_default_modes())
    return nullptr;
  const Value* floats = rounding->operand(0);
  const bool is_alone = floats->element() == Scalar::F32 && floats->uses().size() == 1;
  Op* load = is_alone && floats->block() == tile->block() ? defined_by(floats, OpKind::Load) : nullptr;
  return load && pads_with_zero(access_of(*load)) ? load : nullptr;
}

bool pads_with_zero(const Access& access) {
  return !access.has_border() && (!access.data || !access.is_guarded() || is_zero(access.data));
}

std::optional<Obstacle> obstacle_to_aligned_tma(const Kernel& kernel, const Op& op, const Buffer& buffer,
                                                Assumptions& facts) {
  if (!kernel.target().has_tma()) return Obstacle{cat(kernel.target().name, " has no TMA"), "translate for sm_90a"};
  if (auto obstacle = form_obstacle(op, buffer)) return obstacle;
  const Access access = without_idle_dimensions(op, facts);
  const bool stores = writes_global(op);
  const auto derivation = derive(access.base, facts);
  if (!derivation) {
    return Obstacle{"the base pointer is not a parameter plus offsets, so the launcher cannot describe the array",
                    "keep the arrays in one allocation, and add an offset to its pointer"};
  }
  int64_t covered = 1;
  const int64_t unit = kVectorBytes / access.element().bytes();
  if (access.dimensions.size() + dimensions_for(access, *derivation, unit, facts) > kMostDimensions) {
    return Obstacle{cat("the array needs more than ", kMostDimensions, " dimensions, with those for a moved base"),
                    "merge dimensions, or index one in place of moving the pointer"};
  }
  for (const Dimension& dimension : access.dimensions) {
    if (auto obstacle = bounds_obstacle(dimension, buffer, stores, facts)) return obstacle;
    const int64_t length = dimension.axis < 0 ? 1 : op.as<AccessAttributes>().shape[dimension.axis];
    covered *= length;
    // A store cannot start before the array: it must lie wholly outside then.
    const int64_t piece = dimension.axis < 0 ? 1 : buffer.type.shape[dimension.axis];
    if (stores && dimension.first && facts.range(dimension.origin).low < 0 &&
        facts.residue(dimension.origin, piece) != 0 && facts.residue(dimension.origin, length) != 0)
      return unknown_sign("the tile's position");
  }
  if (covered != product(op.as<AccessAttributes>().shape))
    return Obstacle{"the tile repeats the same elements along an axis", "load them once, and use ct::broadcast"};
  // The lanes that stand in for an unaligned store cannot follow an address that wraps.
  if (stores && may_step_back(access, *derivation, facts)) return unknown_sign("an offset of the base pointer");
  return std::nullopt;
}

std::optional<Obstacle> tma_obstacle(const Kernel& kernel, const Op& op, const Buffer& buffer, Assumptions& facts) {
  if (auto obstacle = obstacle_to_aligned_tma(kernel, op, buffer, facts)) return obstacle;
  const llvm::SmallVector<Multiple> needs = tma_alignment(op, buffer, facts);
  if (const Multiple* unmet = facts.first_unmet(needs)) return misalignment(op, *unmet);
  if (facts.can_assume(needs)) return std::nullopt;
  return Obstacle{"this variant serves every launch", "meet the fast variant's checks"};
}

void attach_tensor_map(Kernel& kernel, Op& op, const Buffer& buffer, Assumptions& facts) {
  const llvm::SmallVector<Multiple> needs = tma_alignment(op, buffer, facts);
  Value* condition = writes_global(op) ? facts.condition_on_host(facts.tests_for(needs).value()) : nullptr;
  if (!writes_global(op)) facts.assume(needs, op);
  start_at_root(op, facts);
  const Access access = access_of(op);
  Transfer& transfer = op.as<AccessAttributes>().transfer;
  transfer.map_order = map_order(access, buffer);
  TensorMap map{
      array_name(op) + "_map", facts.on_host(access.base), {}, {}, *box_for(access, buffer), buffer.swizzle, condition};
  map.rounds = buffer.type.element != access.element();
  for (const int index : transfer.map_order) {
    const Dimension& dimension = access.dimensions[index];
    Value* extent = extent_for(dimension);
    if (!map.extents.empty()) map.strides.push_back(facts.on_host(dimension.stride));
    map.extents.push_back(extent ? facts.on_host(extent)
                                 : Builder(kernel.schedule.host, nullptr).integer(Scalar::I64, kUnbounded));
    if (!extent) map.extents.back()->name = "kUnbounded";
  }
  transfer.map = find_or_add(kernel.schedule.maps, map);
  if (llvm::none_of(access.dimensions, has_inner_bound)) return;
  map.name = array_name(op) + "_row_map";
  std::fill(map.box.begin() + 1, map.box.end(), 1);
  transfer.row_map = find_or_add(kernel.schedule.maps, map);
}

}  // namespace tile2cu::transforms
