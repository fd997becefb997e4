#include "transforms/pairs/biased.h"
#include "transforms/pairs/recipes.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

constexpr int64_t kTopBit = kHalfValues / 2;
constexpr Range kTruthValues{0, 1};

bool is_tile(const Value* value) { return value && !value->type.is_scalar(); }
bool is_mask(const Biased& a) { return a.held && a.held->element().is_bool(); }

}  // namespace

int64_t bias_for(const Range& range, llvm::ArrayRef<Biased> tiles, int64_t unit) {
  llvm::SmallVector<int64_t> wishes;
  for (const Biased& tile : tiles) {
    if (is_tile(tile.held)) wishes.push_back(tile.bias);
  }
  // A round bias survives a shift, and drops out of a byte.
  wishes.append({0, kTopBit / 2, kTopBit});
  for (const int64_t bias : wishes) {
    if (bias % unit == 0 && range.within({-bias, kHalfValues - 1 - bias})) return bias;
  }
  return -llvm::divideFloorSigned(static_cast<int64_t>(range.low), unit) * unit;
}

Value* PairBuilder::emit(Math operation, llvm::ArrayRef<Value*> operands, const Type& type, const Layout& layout) {
  Value* result = create(OpKind::Elementwise, operands, {type}, Arithmetic{operation})->result();
  result->storage = Storage::Registers;
  result->layout = layout;
  return result;
}

Value* PairBuilder::emit(Math operation, llvm::ArrayRef<Value*> operands, Element element) {
  const auto* tile = llvm::find_if(operands, is_tile);
  if (tile == operands.end()) return elementwise({operation}, operands, element);
  return emit(operation, operands, (*tile)->type.with(element), (*tile)->layout);
}

Value* PairBuilder::with_bias(const Biased& a, int64_t bias) {
  const int64_t more = bias - a.bias;
  if (!a.held) return integer(Scalar::I32, more);
  return more == 0 ? a.held : emit(more > 0 ? Math::Add : Math::Sub, {a.held, integer(Scalar::I32, std::abs(more))});
}

Biased PairBuilder::separated(const Biased& a) {
  const int64_t bias = bias_for(a.range, a);
  return {with_bias(a, bias), bias, a.range};
}

Biased PairBuilder::add(const Biased& a, const Biased& b) {
  Value* held = a.held && b.held ? emit(Math::Add, {a.held, b.held}) : a.held ? a.held : b.held;
  return {held, a.bias + b.bias, {a.range.low + b.range.low, a.range.high + b.range.high}};
}

Biased PairBuilder::subtract(const Biased& a, const Biased& b) {
  const Range range = difference(a.range, b.range);
  if (!b.held) return {a.held, a.bias - b.bias, range};
  if (a.held) return {emit(Math::Sub, {a.held, b.held}), a.bias - b.bias, range};
  const int64_t bias = bias_for(range);
  return {emit(Math::Sub, {with_bias(a, bias + b.bias), b.held}), bias, range};
}

Biased PairBuilder::multiply(Biased a, Biased b) {
  const auto [low, high] = std::minmax(
      {a.range.low * b.range.low, a.range.low * b.range.high, a.range.high * b.range.low, a.range.high * b.range.high});
  if (is_tile(a.held)) std::swap(a, b);
  const int64_t product_bias = -a.bias * b.bias;
  const bool keeps_bias = !a.held && b.held && std::abs(product_bias) <= 4 * kHalfValues;
  return {emit(Math::Mul, {with_bias(a, 0), keeps_bias ? b.held : with_bias(b, 0)}),
          keeps_bias ? product_bias : 0,
          {low, high}};
}

Biased PairBuilder::shift_right(const Biased& a, int bits) {
  const int64_t bias = bias_for(a.range, a, int64_t{1} << bits);
  return {emit(Math::ShiftRight, {with_bias(a, bias), integer(Scalar::I32, bits)}),
          bias >> bits,
          {a.range.low >> bits, a.range.high >> bits}};
}

Biased PairBuilder::extreme(Math operation, const Biased& a, const Biased& b) {
  const int64_t bias = bias_for(a.range.hull(b.range), {a, b});
  const auto pick = [&](Wide x, Wide y) { return operation == Math::Min ? std::min(x, y) : std::max(x, y); };
  return {emit(operation, {with_bias(a, bias), with_bias(b, bias)}),
          bias,
          {pick(a.range.low, b.range.low), pick(a.range.high, b.range.high)}};
}

Biased PairBuilder::clamp(const Biased& a, int64_t low, int64_t high) {
  const Biased apart = separated(a);
  Value* above = in_16_bits(Math::Add, apart.held, integer(Scalar::I32, -apart.bias - low));
  // In this order ptxas makes one instruction of the three.
  Value* limited =
      emit(Math::Min, {emit(Math::Convert, above, Scalar::I16), integer(Scalar::I16, high - low)}, Scalar::I16);
  return {emit(Math::Convert, emit(Math::Max, {limited, integer(Scalar::I16, 0)}, Scalar::I16)), -low, {low, high}};
}

Biased PairBuilder::bitwise(Math operation, llvm::ArrayRef<Biased> operands, bool is_logic) {
  const Values plain = llvm::map_to_vector<4>(operands, [&](const Biased& each) { return with_bias(each, 0); });
  if (is_logic) return {emit(operation, plain, Scalar::Bool), 0, kTruthValues};
  return {emit(operation, plain), 0, {0, kHalfValues - 1}};
}

Biased PairBuilder::compare(Math comparison, const Biased& a, const Biased& b) {
  switch (comparison) {
    case Math::Greater:
      return compare(Math::Less, b, a);
    case Math::GreaterEqual:
      return compare(Math::LessEqual, b, a);
    case Math::Equal:
      return bitwise(Math::Not, compare(Math::NotEqual, a, b), true);
    default:
      break;
  }
  const Range all = a.range.hull(b.range);
  const int64_t bias = bias_for(all, {a, b});
  if (comparison == Math::NotEqual) {
    if (!b.held && b.range.low == all.low) return compare(Math::Less, b, a);
    Value* differing = emit(Math::Xor, {with_bias(a, bias), with_bias(b, bias)});
    const Range range{0, (all.high + bias < kTopBit ? kTopBit : kHalfValues) - 1};
    return compare(Math::Less, Biased::constant(0), {differing, 0, range});
  }
  if (is_quick_to_compare(a.range, b.range)) {
    Value* gap = with_bias(subtract(b, a), comparison == Math::Less ? kTopBit - 1 : kTopBit);
    return {emit(Math::GreaterEqual, {gap, integer(Scalar::I32, kTopBit)}, Scalar::Bool), 0, kTruthValues};
  }
  if (comparison == Math::LessEqual) return bitwise(Math::Not, compare(Math::Less, b, a), true);
  return {emit(Math::Less, {with_bias(a, bias), with_bias(b, bias)}, Scalar::Bool), 0, kTruthValues};
}

Biased PairBuilder::choose(const Biased& condition, const Biased& a, const Biased& b) {
  const Range range = a.range.hull(b.range);
  const int64_t bias = bias_for(range, {a, b});
  return {emit(Math::Select, {condition.held, with_bias(a, bias), with_bias(b, bias)},
               is_mask(a) ? Scalar::Bool : Scalar::I32),
          bias, range};
}

/// `(bits & mask) ^ flipped`, with the masks and flips that have made `bits` taken in.
Value* PairBuilder::mask_and_flip(Value* bits, int64_t mask, int64_t flipped) {
  if (const Op* view = bits->op(); view && (view->is(OpKind::Reshape) || view->is(OpKind::Permute))) {
    Value* changed = mask_and_flip(view->operand(0), mask, flipped);
    Value* result = create(view->kind, changed, {bits->type}, view->attributes)->result();
    result->storage = Storage::Registers;
    result->layout = bits->layout;
    return result;
  }
  for (const Op* op = bits->op(); op && (op->is(Math::And) || op->is(Math::Xor)); op = bits->op()) {
    const auto number = integer_of(op->operand(1));
    if (!number) break;
    op->is(Math::And) ? mask &= * number : flipped ^= *number & mask;
    bits = op->operand(0);
  }
  return emit(Math::MaskAndFlip, {bits, integer(Scalar::I32, mask), integer(Scalar::I32, flipped)});
}

Biased PairBuilder::to_floating(const Biased& a, Element type) {
  const int64_t values = fraction_values(type), power = type == Scalar::F16 ? 0x6400 : 0x4300;
  const bool fits_fraction = a.range.high - a.range.low < values;
  const bool keeps_bias =
      std::abs(a.bias) <= values && a.range.within({-a.bias, (fits_fraction ? 1 : 2) * values - 1 - a.bias});
  const int64_t bias = keeps_bias ? a.bias : -static_cast<int64_t>(a.range.low);
  Value* held = with_bias(a, bias);
  const auto floating = [&](Value* bits) { return emit(Math::Bitcast, emit(Math::Convert, bits, Scalar::U16), type); };
  const auto minus = [&](Value* number, int64_t offset) {
    return offset == 0 ? number : emit(Math::Sub, {number, real(type, static_cast<double>(offset))}, type);
  };
  if (fits_fraction) return {minus(floating(mask_and_flip(held, kHalfValues - 1, power)), values + bias)};
  // The top bit goes into an exponent, so that `low - high` is `held - values`.
  Value* low = floating(mask_and_flip(held, values - 1, power));
  Value* high = floating(mask_and_flip(held, values, power + values));
  return {minus(emit(Math::Sub, {low, high}, type), bias - values)};
}

Value* PairBuilder::in_16_bits(Math operation, Value* a, Value* b) {
  Value* result =
      emit(operation, {emit(Math::Convert, a, Scalar::U16), emit(Math::Convert, b, Scalar::U16)}, Scalar::U16);
  return emit(Math::Convert, result);
}

/// `held - bias` is right modulo 65536.
Biased PairBuilder::wrapped_half(Value* held, int64_t bias, Element type) {
  const Range range = Range::of(type);
  const int64_t wanted = -static_cast<int64_t>(range.low), more = (wanted - bias) & (kHalfValues - 1);
  if (more == kTopBit) return {emit(Math::Xor, {held, integer(Scalar::I32, more)}), wanted, range};
  return {more == 0 ? held : in_16_bits(Math::Add, held, integer(Scalar::I32, more)), wanted, range};
}

Biased PairBuilder::wrapped(const Biased& a, Element type) {
  if (a.range.fits(type)) return a;
  if (type.bytes() == 2) {
    const Biased apart = separated(a);
    return wrapped_half(apart.held, apart.bias, type);
  }
  constexpr int64_t kByteValues = 256;
  const int64_t bias = bias_for(a.range, a, kByteValues);
  Value* byte = emit(Math::And, {with_bias(a, bias), integer(Scalar::I32, kByteValues - 1)});
  if (!type.is_signed_integer()) return {byte, 0, Range::of(type)};
  return {emit(Math::Xor, {byte, integer(Scalar::I32, kByteValues / 2)}), kByteValues / 2, Range::of(type)};
}

Biased PairBuilder::wrapping(Math operation, const Biased& a, const Biased& b, Element type) {
  const Biased left = separated(a), right = separated(b);
  return wrapped_half(in_16_bits(operation, left.held, right.held),
                      operation == Math::Add ? left.bias + right.bias : left.bias - right.bias, type);
}

}  // namespace tile2cu::transforms
