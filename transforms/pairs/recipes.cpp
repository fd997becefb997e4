#include "transforms/pairs/recipes.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/builder.h"
#include "ir/schedule.h"

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr Range kHalfRange{0, kHalfValues - 1};
constexpr int kHalfBits = 16;

Values inputs_of(const Op& op) { return llvm::map_to_vector<4>(op.operands(), without_broadcast); }

class Cookbook {
 public:
  Cookbook(const Op& op, TileRanges& ranges, const Target& target)
      : op_(op), ranges_(ranges), inputs_(inputs_of(op)), native_(target.has_integer_pairs ? 1 : kEmulated) {}

  std::optional<Recipe> find() {
    const Math math = op_.as<Arithmetic>().math;
    const Element from = inputs_.back()->element(), to = op_.result()->element();
    if (is_comparison(math)) return from.is_bool() ? std::nullopt : comparison();
    if (math == Math::Convert && to.is_bool() != from.is_bool())
      return when(all_fit(), {to.is_bool() ? Method::Compare : Method::Select, inputs_, 1, to.is_bool() ? 2.0 : 1.0});
    if (to.is_bool() || from.is_bool()) {
      if (math == Math::Select) return Recipe{Method::Select, inputs_};
      return when(llvm::is_contained({Math::And, Math::Or, Math::Xor, Math::Not}, math),
                  {Method::Bitwise, inputs_, 0.5});
    }
    if (math == Math::And && !fits_half(range(inputs_[0])))
      return when(constant_of(inputs_[1]) && range(inputs_[1]).within(kHalfRange), {Method::Bitwise, inputs_});
    if (auto recipe = clamp()) return recipe;
    if (auto recipe = with_inner()) return recipe;
    return all_fit() ? arithmetic(math) : std::nullopt;
  }

 private:
  /// The instructions for the minimum or the wrapping sum of pairs, where there is none for it.
  static constexpr double kEmulated = 6;

  static std::optional<Recipe> when(bool is_possible, Recipe recipe) {
    return is_possible ? std::optional(std::move(recipe)) : std::nullopt;
  }
  Range range(const Value* value) { return ranges_.of(value); }
  bool all_fit() {
    return llvm::all_of(inputs_, [&](const Value* input) { return fits_half(range(input)); });
  }
  bool are_natural() {
    return llvm::all_of(inputs_, [&](const Value* input) { return range(input).within(kHalfRange); });
  }

  std::optional<Recipe> comparison() {
    Range a = range(inputs_[0]), b = range(inputs_[1]);
    double extra = 0;
    // A scalar is first brought into the tile's range.
    if (!fits_half(a.hull(b)) && (inputs_[0]->type.is_scalar() || inputs_[1]->type.is_scalar())) {
      a = b = inputs_[0]->type.is_scalar() ? b : a;
      extra = 1;
    }
    if (op_.is(Math::Equal) || op_.is(Math::NotEqual)) ++extra;
    return when(fits_half(a.hull(b)), {Method::Compare, inputs_, 1, extra + (is_quick_to_compare(a, b) ? 2 : 4)});
  }

  std::optional<Recipe> clamp() {
    if (native_ != 1 || !(op_.is(Math::Min) || op_.is(Math::Max))) return std::nullopt;
    const Op* inner = defined_by(inputs_[0], op_.is(Math::Min) ? Math::Max : Math::Min);
    if (!inner || inner->result()->uses().size() != 1 || inner->block() != op_.block()) return std::nullopt;
    Values parts = inputs_of(*inner);
    parts.insert(parts.begin() + (op_.is(Math::Min) ? 2 : 1), inputs_[1]);
    if (!constant_of(parts[1]) || !constant_of(parts[2]) || !fits_half(range(parts[0]))) return std::nullopt;
    const Range low = range(parts[1]), width = difference(range(parts[2]), low);
    return when(width.low >= 0 && width.fits(Scalar::I16) && difference(range(parts[0]), low).fits(Scalar::I16),
                {Method::Clamp, parts, 2, 1, inner});
  }

  std::optional<Recipe> with_inner() {
    const bool limits = op_.is(Math::Min) || op_.is(Math::Max);
    if (!limits && !op_.is(Math::Abs)) return std::nullopt;
    const bool is_second = limits && constant_of(inputs_[0]);
    const Op* inner = defined_by(inputs_[is_second], op_.is(Math::Min) ? Math::Add : Math::Sub);
    if (!inner || (inner->result()->uses().size() != 1 && fits_half(range(inner->result()))) ||
        inner->block() != op_.block() || inner->result()->storage != Storage::Registers ||
        !ranges_.unwrapped(*inner).fits(inner->result()->element()))
      return std::nullopt;
    Values parts = inputs_of(*inner);
    const Range a = range(parts[0]), b = range(parts[1]);
    if (!limits)
      return when(fits_half(a.hull(b)) && is_exact(), {Method::Distance, parts, 2, 2 * native_ + 0.5, inner});
    Value* limit = inputs_[!is_second];
    if (fits_half(range(inner->result())) || !constant_of(limit)) return std::nullopt;
    if (op_.is(Math::Max))
      return when(is_zero(limit) && fits_half(a.hull(b)), {Method::Excess, parts, 1, native_ + 1, inner});
    parts.push_back(limit);
    return when(fits_half(b) && fits_half(a.hull(difference(range(limit), b))),
                {Method::LimitedSum, parts, 1, native_ + 2, inner});
  }

  /// The magnitude of a type's lowest number is not its own.
  bool is_exact() { return range(inputs_[0]).low > Range::of(op_.result()->element()).low; }

  /// Adds the cost of wrapping to the result's type, if that can happen.
  std::optional<Recipe> wrapping(Recipe recipe, const Range& exact) {
    constexpr int64_t kByteValues = 256;
    const Element type = op_.result()->element();
    if (exact.fits(type)) return recipe;
    if (type.bytes() == 2 && (op_.is(Math::Add) || op_.is(Math::Sub)))
      return Recipe{Method::Wrapping, inputs_, 1, native_};
    recipe.paired += type.bytes() == 1 ? 1 : native_;
    return when(type.bytes() <= 2 && fits_half(exact, type.bytes() == 1 ? kByteValues : 1), recipe);
  }

  std::optional<Recipe> arithmetic(Math math) {
    const Range a = range(inputs_[0]), b = range(inputs_.back());
    // An addition takes three operands, and a product or a shift comes with an addition.
    constexpr double kSum = 0.75, kProduct = 0.5;
    const bool has_scalar = inputs_[0]->type.is_scalar() || inputs_.back()->type.is_scalar();
    if (const auto bits = right_shift_of(op_, ranges_))
      return when(fits_half(a, int64_t{1} << *bits), {Method::ShiftRight, {inputs_[0]}, 1, 2});
    switch (math) {
      case Math::Convert:
      case Math::Bitcast:
        return wrapping({Method::Copy, inputs_, 0, 0}, a);
      case Math::Add:
      case Math::Sub:
      case Math::Negate:
      case Math::Not:
        return wrapping({Method::Linear, inputs_, kSum, kSum}, ranges_.unwrapped(op_));
      case Math::Mul:
      case Math::ShiftLeft:
        if (math == Math::Mul ? !has_scalar : !constant_of(inputs_[1]) || !b.within({0, kHalfBits - 1})) break;
        return wrapping({Method::Linear, inputs_, kProduct, kProduct}, ranges_.unwrapped(op_));
      case Math::Min:
      case Math::Max:
        return when(fits_half(a.hull(b)), {Method::Extreme, inputs_, 1, native_});
      case Math::Abs:
        return when(is_exact() && fits_half(a.hull({-a.high, -a.low})), {Method::Magnitude, inputs_, 1, native_ + 1});
      case Math::And:
      case Math::Or:
      case Math::Xor:
        return when(are_natural(), {Method::Bitwise, inputs_});
      case Math::Select:
        return when(fits_half(range(inputs_[1]).hull(b)), {Method::Select, inputs_});
      default:
        break;
    }
    return std::nullopt;
  }

  const Op& op_;
  TileRanges& ranges_;
  const Values inputs_;
  const double native_;
};

std::optional<Recipe> conversion_to_floating(const Op& op, const Range& range) {
  // One by one, each goes by way of a float, and the conversions have a quarter of an addition's rate.
  constexpr double kSingle = 3;
  const int64_t values = fraction_values(op.result()->element());
  if (!range.within({-values, 2 * values - 1}) || range.low > values || range.high - range.low >= 2 * values)
    return std::nullopt;
  return Recipe{Method::ToFloating, inputs_of(op), kSingle, range.high - range.low < values ? 2.0 : 4.0};
}

}  // namespace

bool fits_half(const Range& range, int64_t unit) {
  // Near zero, no offset can overflow an i32.
  if (!range.within({-2 * kHalfValues, 2 * kHalfValues})) return false;
  return range.high - llvm::divideFloorSigned(static_cast<int64_t>(range.low), unit) * unit < kHalfValues;
}

Range difference(const Range& a, const Range& b) { return {a.low - b.high, a.high - b.low}; }

bool is_quick_to_compare(const Range& a, const Range& b) {
  return difference(a, b).within({1 - kHalfValues / 2, kHalfValues / 2 - 1});
}

int64_t fraction_values(Element type) { return type == Scalar::F16 ? 1024 : 128; }

Value* before_widening(Value* value) {
  const Op* conversion = defined_by(value, Math::Convert);
  const Value* narrow = conversion ? conversion->operand(0) : nullptr;
  return narrow && narrow->element().is_integer() && !narrow->element().is_bool() && comes_in_words(narrow) &&
                 Range::of(narrow->element()).fits(value->element())
             ? conversion->operand(0)
             : value;
}

bool comes_in_words(const Value* value) {
  while (value->storage == Storage::Registers && value->op() && is_view(*value->op())) value = value->op()->operand(0);
  return lies_in_words(value);
}

std::optional<int> right_shift_of(const Op& op, TileRanges& ranges) {
  const auto count = integer_of(op.operands().back());
  if (!count || *count < 0) return std::nullopt;
  if (op.is(Math::ShiftRight)) return *count < kHalfBits ? std::optional<int>(*count) : std::nullopt;
  const bool rounds_down = op.is(Math::FloorDiv) || (op.is(Math::Div) && ranges.of(op.operand(0)).low >= 0);
  if (!rounds_down || !llvm::isPowerOf2_64(*count) || *count >= kHalfValues) return std::nullopt;
  return llvm::Log2_64(*count);
}

std::optional<Recipe> recipe_for(const Op& op, TileRanges& ranges, const Target& target) {
  if (!op.is(OpKind::Elementwise)) return std::nullopt;
  if (const auto& arithmetic = op.as<Arithmetic>(); is_half_float(op.result()->element())) {
    if (const Element from = op.operand(0)->element(); op.is(Math::Convert) && from.is_integer() && !from.is_bool())
      return conversion_to_floating(op, ranges.of(op.operand(0)));
    if (widens_to_half(op)) return Recipe{Method::Widening, {}, 3, op.result()->element() == Scalar::F16 ? 2.0 : 5.0};
    const bool has_instruction = llvm::is_contained(
        {Math::Add, Math::Sub, Math::Mul, Math::Fma, Math::Min, Math::Max, Math::Negate, Math::Abs}, arithmetic.math);
    if (!has_instruction || !arithmetic.has_default_modes()) return std::nullopt;
    // A sign is part of the next instruction. One by one, extremes are taken in float.
    const double count = op.operands().size() == 1 ? 0 : op.is(Math::Mul) ? 0.5 : 1;
    return Recipe{Method::Floating, inputs_of(op), op.is(Math::Min) || op.is(Math::Max) ? 2 : count, count};
  }
  const auto is_integer = [](const Value* value) { return value->element().is_integer(); };
  if (!is_integer(op.result()) || !llvm::all_of(op.operands(), is_integer) || !fits_half(ranges.of(op.result())))
    return std::nullopt;
  return Cookbook(op, ranges, target).find();
}

}  // namespace tile2cu::transforms
