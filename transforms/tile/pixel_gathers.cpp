#include "transforms/tile/pixel_gathers.h"

#include <llvm/ADT/STLExtras.h>

#include "transforms/analysis/affine.h"
#include "transforms/analysis/polynomials.h"
#include "transforms/layout/vectors.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kMostChannels = 4, kLongestColumnStep = 1 << 10;
constexpr size_t kMostParts = 16;

void flatten(Value* value, Math math, Values& parts) {
  value = without_broadcast(value);
  const Op* op = defined_by(value, math);
  if (!op || parts.size() > kMostParts) return parts.push_back(value);
  for (Value* operand : op->operands()) flatten(operand, math, parts);
}

Value* without_widening(Value* value, ScalarAnalysis& facts) {
  while (const Op* op = defined_by(value, Math::Convert)) {
    const Element from = op->operand(0)->element();
    if (!from.is_integer() || from.bits() < 32 || !facts.never_wraps(*op)) break;
    value = op->operand(0);
  }
  return value;
}

/// The operands of an operation on a tile and a scalar, in that order; else null.
std::pair<Value*, Value*> tile_and_scalar(const Value* value, Math math) {
  const Op* op = defined_by(value, math);
  if (!op || op->operand(0)->type.is_scalar() == op->operand(1)->type.is_scalar()) return {};
  const unsigned tile = op->operand(0)->type.is_scalar() ? 1 : 0;
  return {op->operand(tile), op->operand(1 - tile)};
}

llvm::SmallVector<Column, 3> spellings_of(Value* position, ScalarAnalysis& facts) {
  position = without_widening(position, facts);
  llvm::SmallVector<Column, 3> spellings{without_steps(position, facts)};
  const auto [lowered, high] = tile_and_scalar(position, Math::Min);
  if (!high) return spellings;
  // As `x` beside `min(x + 1, high)`.
  spellings.push_back({position, 0, high});
  const auto [raised, low] = tile_and_scalar(lowered, Math::Max);
  const bool is_raised = low && is_zero(low);
  const Column inner = without_steps(is_raised ? raised : lowered, facts);
  spellings.push_back({inner.anchor, inner.step, high, is_raised});
  return spellings;
}

/// The distances by which a tile of pointers has moved from a scalar one, in the program's order.
Value* split_pointers(Value* pointers, Values& distances) {
  pointers = without_broadcast(pointers);
  const Op* moved = pointers->type.is_scalar() ? nullptr : defined_by(pointers, Math::Offset);
  if (!moved) return pointers;
  Value* base = split_pointers(moved->operand(0), distances);
  distances.push_back(moved->operand(1));
  return base;
}

/// Takes the last distance, if that is a constant or counts a few channels.
void take_channels(PixelGather& gather, Values& distances, AffineAnalysis& analysis) {
  // A border clamps the channels too, unless their number is a constant.
  const auto [unclamped, limit] = tile_and_scalar(distances.back(), Math::Min);
  const Affine last = analysis.decompose(limit ? unclamped : distances.back(), true);
  if (!last.rest.empty() || !last.scalar.terms.empty() || last.axes.size() > 1) return;
  gather.first_channel = last.scalar.constant;
  for (const auto& [axis, term] : last.axes) {
    if (!term.origin.terms.empty() || !term.stride.terms.empty() || term.stride.constant != 1) return;
    gather.axis = axis;
    gather.first_channel += term.origin.constant;
    gather.channel_count = gather.load->result()->shape()[axis];
  }
  gather.channel = distances.pop_back_val();
  gather.last_channel = limit;
}

bool take_length(PixelGather& gather, Value* mask, Value* position, ScalarAnalysis& facts) {
  Values tests;
  if (mask) flatten(mask, Math::And, tests);
  bool starts_inside = facts.range(position).low >= 0;
  for (Value* test : tests) {
    const Op* op = defined_by(test, OpKind::Elementwise);
    const bool is_own = op && without_widening(op->operand(0), facts) == without_widening(position, facts);
    const bool is_start = is_own && op->is(Math::GreaterEqual) && is_zero(op->operand(1));
    const bool is_end = is_own && op->is(Math::Less) && op->operand(1)->type.is_scalar() && !gather.length;
    if (op && op->is(Math::Less) && op->operand(0) == gather.channel && op->operand(1)->type.is_scalar()) {
      gather.channel_lengths.push_back(op->operand(1));
      continue;
    }
    if (is_end) gather.length = op->operand(1);
    starts_inside |= is_start;
    (is_start || is_end ? gather.column_tests : gather.other_tests).push_back(test);
  }
  if (const Column& clamp = gather.spellings.back(); !gather.length && clamp.high) {
    gather.length = clamp.high;
    gather.extra = 1;
    starts_inside |= clamp.is_raised;
  }
  return gather.length && starts_inside;
}

/// Adds the scalars that make `value` natural if they are. False if no such scalars do.
bool find_limits(Value* value, Assumptions& facts, Values& limits, int depth = 0) {
  constexpr int kDeepest = 8;
  if (facts.range(value).low >= 0) return true;
  const Op* op = defined_by(value, OpKind::Elementwise);
  if (!op || depth > kDeepest || value->type.is_scalar()) return false;
  const auto is_natural = [&](Value* part) {
    if (!op->is(Math::Min) || !facts.is_known_at_launch(part)) return find_limits(part, facts, limits, depth + 1);
    limits.push_back(part);
    return true;
  };
  if (op->is(Math::ShiftRight) || without_widening(value, facts) != value) return is_natural(op->operand(0));
  return (op->is(Math::Min) || (op->is(Math::Add) && facts.never_wraps(*op))) &&
         llvm::all_of(op->operands(), is_natural);
}

}  // namespace

Column without_steps(Value* position, ScalarAnalysis& facts) {
  Column column{without_widening(position, facts)};
  for (const Op* op = column.anchor->op(); op && (op->is(Math::Add) || op->is(Math::Sub)); op = column.anchor->op()) {
    const auto step = integer_of(op->operand(1));
    if (!step || *step < -kLongestColumnStep || *step > kLongestColumnStep || !facts.never_wraps(*op)) break;
    column.step += op->is(Math::Add) ? *step : -*step;
    column.anchor = without_widening(op->operand(0), facts);
  }
  return column;
}

std::optional<PixelGather> as_pixel_gather(Op& load, Assumptions& facts) {
  const Access access = access_of(load);
  const Element type = access.element();
  if (!access.dimensions.empty() || access.offsets || !type.is_integer() || type.is_bool() || type.bytes() > 2 ||
      (access.data && !is_zero(access.data)))
    return std::nullopt;
  PixelGather gather{&load};
  gather.base = split_pointers(access.base, gather.rows);
  if (!gather.base->type.is_scalar() || gather.rows.empty()) return std::nullopt;
  Builder builder(&load);
  AffineAnalysis analysis(builder, facts);
  take_channels(gather, gather.rows, analysis);
  if (gather.rows.empty()) return std::nullopt;

  Value* distance = gather.rows.pop_back_val();
  auto [position, stride] = tile_and_scalar(distance, Math::Mul);
  if (!position) position = distance;
  if (stride) {
    gather.channels = integer_of(stride).value_or(gather.axis < 0 ? 0 : gather.channel_count);
    gather.channel_lengths.push_back(stride);
  }
  gather.spellings = spellings_of(position, facts);
  gather.column = gather.spellings.front();
  // Columns that follow one another are vectors.
  if (distance->element() != Scalar::I64 || gather.channels > kMostChannels || gather.first_channel < 0 ||
      gather.first_channel + gather.channel_count > gather.channels || position->type.is_scalar() ||
      analysis.decompose(position, true).rest.empty() || !take_length(gather, access.mask, position, facts))
    return std::nullopt;
  const auto is_of_pixel = [&](const Value* value) { return gather.axis < 0 || !varies_along(value, gather.axis); };
  const auto is_row = [&](const Value* row) {
    return row->element() == Scalar::I64 && tile_and_scalar(row, Math::Mul).first && is_of_pixel(row);
  };
  const bool is_plain =
      is_of_pixel(position) && llvm::all_of(gather.rows, is_row) && llvm::all_of(gather.other_tests, is_of_pixel);
  return is_plain ? std::optional(gather) : std::nullopt;
}

bool share_rows(const PixelGather& a, const PixelGather& b) {
  return a.base == b.base && a.rows == b.rows && a.channels == b.channels && same_expression(a.length, b.length) &&
         a.extra == b.extra && std::ranges::is_permutation(a.other_tests, b.other_tests);
}

bool require_true(Value* test, Assumptions& facts) {
  const Op* op = defined_by(test, OpKind::Elementwise);
  if (!op || op->operands().size() != 2 || !op->operand(0)->element().is_integer()) return false;
  Value *position = op->operand(0), *bound = op->operand(1);
  if (op->is(Math::Greater) && is_zero(bound) && position->type.is_scalar())
    return facts.require_range(position, 1, INT64_MAX);
  if (op->is(Math::GreaterEqual) && is_zero(bound)) {
    Values limits;
    return find_limits(position, facts, limits) &&
           llvm::all_of(limits, [&](Value* limit) { return facts.require_range(limit, 0, INT64_MAX); });
  }
  const Column column = without_steps(position, facts);
  Value* limit = tile_and_scalar(column.anchor, Math::Min).second;
  if (!op->is(Math::Less) || !bound->type.is_scalar() || !limit) return false;
  // An unsigned length is what its `int` was, unless that is negative.
  Value* length = bound;
  while (defined_by(length, Math::Convert) && length->op()->operand(0)->element().is_integer())
    length = length->op()->operand(0);
  if (!facts.require_range(length, 0, INT32_MAX)) return false;
  Polynomials polynomials(facts);
  return polynomials.of(bound).add(polynomials.of(limit), -1).constant() > column.step;
}

}  // namespace tile2cu::transforms
