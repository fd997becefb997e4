#include "ir/math.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <cmath>

namespace tile2cu::ir {
namespace {

#define TILE2CU_NAME(enumerator, name, operands) name,
#define TILE2CU_OPERANDS(enumerator, name, operands) operands,
constexpr std::array kMathNames{TILE2CU_MATH(TILE2CU_NAME)};
constexpr std::array kOperandCounts{TILE2CU_MATH(TILE2CU_OPERANDS)};
#undef TILE2CU_OPERANDS
#undef TILE2CU_NAME

const llvm::fltSemantics& semantics(Element type) {
  switch (type.scalar) {
    case Scalar::E4M3:
      return llvm::APFloat::Float8E4M3FN();
    case Scalar::E5M2:
      return llvm::APFloat::Float8E5M2();
    case Scalar::F16:
      return llvm::APFloat::IEEEhalf();
    case Scalar::BF16:
      return llvm::APFloat::BFloat();
    case Scalar::TF32:
      return llvm::APFloat::FloatTF32();
    case Scalar::F32:
      return llvm::APFloat::IEEEsingle();
    default:
      return llvm::APFloat::IEEEdouble();
  }
}

template <class T>
std::optional<int64_t> compare(Math math, T a, T b) {
  switch (math) {
    case Math::Equal:
      return a == b;
    case Math::NotEqual:
      return a != b;
    case Math::Less:
      return a < b;
    case Math::LessEqual:
      return a <= b;
    case Math::Greater:
      return a > b;
    case Math::GreaterEqual:
      return a >= b;
    default:
      return std::nullopt;
  }
}

template <class T>
std::optional<int64_t> divide(Math math, T a, T b) {
  if (b == 0 || (std::is_signed_v<T> && b == T(-1) && a == T(INT64_MIN))) return std::nullopt;
  const bool inexact = a % b != 0;
  const bool negative = std::is_signed_v<T> && (static_cast<int64_t>(a) < 0) != (static_cast<int64_t>(b) < 0);
  switch (math) {
    case Math::Div:
      return a / b;
    case Math::Remainder:
      return a % b;
    case Math::FloorDiv:
      return a / b - (inexact && negative);
    default:
      return a / b + (inexact && !negative);
  }
}

template <class T>
std::optional<int64_t> evaluate_integers(Math math, T a, T b, int bits) {
  const auto x = static_cast<uint64_t>(a), y = static_cast<uint64_t>(b);
  const bool shift_fits = y < static_cast<uint64_t>(bits);
  switch (math) {
    case Math::Add:
      return x + y;
    case Math::Sub:
      return x - y;
    case Math::Mul:
      return x * y;
    case Math::Div:
    case Math::Remainder:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return divide(math, a, b);
    case Math::Max:
      return std::max(a, b);
    case Math::Min:
      return std::min(a, b);
    case Math::Abs:
      return a > 0 ? x : -x;
    case Math::Negate:
      return -x;
    case Math::And:
      return x & y;
    case Math::Or:
      return x | y;
    case Math::Xor:
      return x ^ y;
    case Math::Not:
      return ~x;
    case Math::ShiftLeft:
      return shift_fits ? std::optional<int64_t>(x << y) : std::nullopt;
    case Math::ShiftRight:
      return shift_fits ? std::optional<int64_t>(a >> y) : std::nullopt;
    default:
      return compare(math, a, b);
  }
}

// Rounding through double is exact for these operations on narrower types.
std::optional<double> evaluate_reals(Math math, double a, double b) {
  switch (math) {
    case Math::Add:
      return a + b;
    case Math::Sub:
      return a - b;
    case Math::Mul:
      return a * b;
    case Math::Div:
      return a / b;
    case Math::Negate:
      return -a;
    default:
      return std::nullopt;
  }
}

std::optional<Constant> convert(Constant value, Element from, Element to) {
  if (!from.is_floating() && !to.is_floating()) {
    return Constant{to.is_bool() ? value.integer != 0 : wrap(value.integer, to)};
  }
  constexpr int64_t kExact = int64_t{1} << 53;
  if (!from.is_floating()) {
    if (value.integer <= -kExact || value.integer >= kExact || (from == Scalar::U64 && value.integer < 0)) return {};
    value.real = static_cast<double>(value.integer);
  }
  if (from.is_microscaling() || to.is_microscaling()) {
    const bool keeps_zero_bits =
        from != Scalar::E8M0 && to.is_floating() && value.real == 0 && !std::signbit(value.real);
    return keeps_zero_bits ? std::optional(Constant{}) : std::nullopt;
  }
  if (to.is_bool()) return Constant{value.real != 0};
  if (!to.is_floating()) {
    if (!(std::abs(value.real) < static_cast<double>(kExact))) return std::nullopt;
    return Constant{wrap(static_cast<int64_t>(value.real), to)};
  }
  // The hardware has its own ways with ties in tf32 and with overflow in fp8.
  const double rounded = round_to(value.real, to);
  if ((to == Scalar::TF32 || to.bytes() == 1) && rounded != value.real) return std::nullopt;
  return Constant{0, rounded};
}

}  // namespace

llvm::ArrayRef<const char*> names_of(Math /*any*/) { return kMathNames; }

llvm::StringRef name_of(Math math) { return kMathNames.at(static_cast<size_t>(math)); }

std::optional<Math> math_named(llvm::StringRef name) {
  for (size_t i = 0; i < kMathNames.size(); ++i) {
    if (name == kMathNames.at(i)) return static_cast<Math>(i);
  }
  return std::nullopt;
}

int operand_count(Math math) { return kOperandCounts.at(static_cast<size_t>(math)); }

bool is_comparison(Math math) { return math >= Math::Equal && math <= Math::GreaterEqual; }

std::optional<Math> opposite(Math comparison) {
  switch (comparison) {
    case Math::Equal:
      return Math::NotEqual;
    case Math::NotEqual:
      return Math::Equal;
    case Math::Less:
      return Math::GreaterEqual;
    case Math::LessEqual:
      return Math::Greater;
    case Math::Greater:
      return Math::LessEqual;
    case Math::GreaterEqual:
      return Math::Less;
    default:
      return std::nullopt;
  }
}

int64_t wrap(int64_t value, Element type) {
  const auto low = static_cast<uint64_t>(value) & llvm::maskTrailingOnes<uint64_t>(type.bits());
  return type.is_signed_integer() ? llvm::SignExtend64(low, type.bits()) : static_cast<int64_t>(low);
}

double round_to(double value, Element type) {
  llvm::APFloat number(value);
  bool inexact = false;
  number.convert(semantics(type), llvm::APFloat::rmNearestTiesToEven, &inexact);
  number.convert(llvm::APFloat::IEEEdouble(), llvm::APFloat::rmNearestTiesToEven, &inexact);
  return number.convertToDouble();
}

std::optional<Constant> evaluate(Arithmetic arithmetic, llvm::ArrayRef<Constant> operands, Element operand_type,
                                 Element result_type) {
  const Math math = arithmetic.math;
  if (math == Math::Convert) return convert(operands[0], operand_type, result_type);
  if (!arithmetic.has_default_modes() || operands.size() > 2 || math == Math::Bitcast || math == Math::Peer)
    return std::nullopt;
  const Constant a = operands.front(), b = operands.back();
  if (operand_type.is_floating()) {
    if (const auto truth = compare(math, a.real, b.real)) return Constant{*truth};
    const auto real = evaluate_reals(math, a.real, b.real);
    return real ? std::optional(Constant{0, round_to(*real, result_type)}) : std::nullopt;
  }
  const auto integer = operand_type.is_signed_integer()
                           ? evaluate_integers<int64_t>(math, a.integer, b.integer, operand_type.bits())
                           : evaluate_integers<uint64_t>(math, a.integer, b.integer, operand_type.bits());
  return integer ? std::optional(Constant{wrap(*integer, result_type)}) : std::nullopt;
}

}  // namespace tile2cu::ir
