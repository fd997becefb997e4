#include "frontend/lower/scalar_functions.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/Regex.h>

#include <array>
#include <cfloat>
#include <cmath>

#include "frontend/lower/datum.h"

namespace tile2cu::frontend {
namespace {

using ir::Builder;
using ir::Element;
using ir::Math;
using ir::Rounding;
using ir::Scalar;
using ir::Value;
using ir::Values;
using llvm::StringRef;

constexpr double kHalf = 0.5;
constexpr int kByteBits = 8;

struct Named {
  const char* names;
  ir::Arithmetic arithmetic;
};

// libm's names stand here without their `f`.
constexpr auto kOperations = std::to_array<Named>({
    {"exp hexp", {Math::Exp}},
    {"exp2 hexp2", {Math::Exp2}},
    {"log hlog __log", {Math::Log}},
    {"log2 hlog2 __log2", {Math::Log2}},
    {"sqrt hsqrt", {Math::Sqrt}},
    {"rsqrt hrsqrt", {Math::Rsqrt}},
    {"sin hsin __sin", {Math::Sin}},
    {"cos hcos __cos", {Math::Cos}},
    {"tan __tan", {Math::Tan}},
    {"sinh", {Math::Sinh}},
    {"cosh", {Math::Cosh}},
    {"tanh htanh", {Math::Tanh}},
    {"erf", {Math::Erf}},
    {"floor hfloor", {Math::Floor}},
    {"ceil hceil", {Math::Ceil}},
    {"rint nearbyint hrint", {Math::Rint}},
    {"pow __pow", {Math::Pow}},
    {"atan2", {Math::Atan2}},
    {"fmod", {Math::Remainder}},
    {"fma __hfma", {Math::Fma}},
    {"abs labs llabs fabs __habs", {Math::Abs}},
    {"max umax llmax ullmax fmax __hmax", {Math::Max}},
    {"min umin llmin ullmin fmin __hmin", {Math::Min}},
    {"__hmax_nan", {Math::MaxNan}},
    {"__hmin_nan", {Math::MinNan}},
    {"__hadd", {Math::Add}},
    {"__hsub", {Math::Sub}},
    {"__hmul", {Math::Mul}},
    {"__hdiv fdivide", {Math::Div}},
    {"__hneg", {Math::Negate}},
    {"__heq", {Math::Equal}},
    {"__hneu", {Math::NotEqual}},
    {"__hlt", {Math::Less}},
    {"__hle", {Math::LessEqual}},
    {"__hgt", {Math::Greater}},
    {"__hge", {Math::GreaterEqual}},
    {"isnan __isnan __hisnan", {Math::IsNan}},
    {"isinf __isinf", {Math::IsInf}},
    {"__umulhi __umul64hi", {Math::MulHi}},
    {"__exp", {Math::Exp, Rounding::Approximate}},
    {"__tanh", {Math::Tanh, Rounding::Approximate}},
    {"__fdivide", {Math::Div, Rounding::Approximate}},
});

ScalarFunction operation(ir::Arithmetic arithmetic) {
  return [=](Builder& builder, Values arguments, Element result) {
    const bool tests =
        ir::is_comparison(arithmetic.math) || arithmetic.math == Math::IsNan || arithmetic.math == Math::IsInf;
    const Element tested = arguments[0]->element().is_floating() ? arguments[0]->element() : Scalar::F64;
    for (Value*& argument : arguments) argument = builder.convert(argument, tests ? tested : result);
    return builder.convert(builder.math(arithmetic, arguments), result);
  };
}

Value* sign_bit(Builder& builder, Value* number) {
  const Element bits = unsigned_like(number->element());
  return builder.math(Math::And, builder.bitcast(number, bits), static_cast<int64_t>(uint64_t{1} << (bits.bits() - 1)));
}

Value* copy_sign(Builder& builder, Value* magnitude, Value* sign) {
  Value* bits = builder.bitcast(builder.math(Math::Abs, {magnitude}), unsigned_like(sign->element()));
  return builder.bitcast(builder.math(Math::Or, {bits, sign_bit(builder, sign)}), sign->element());
}

Value* truncate(Builder& builder, Value* number) {
  return copy_sign(builder, builder.math(Math::Floor, {builder.math(Math::Abs, {number})}), number);
}

Value* round_half_away(Builder& builder, Value* number) {
  Value* size = builder.math(Math::Abs, {number});
  Value* whole = builder.math(Math::Floor, {size});
  Value* up =
      builder.math(Math::GreaterEqual, {builder.math(Math::Sub, {size, whole}), builder.real(size->element(), kHalf)});
  return copy_sign(builder, builder.math(Math::Add, {whole, builder.convert(up, size->element())}), number);
}

Value* population_count(Builder& builder, Value* number) {
  const Element type = unsigned_like(number->element());
  const auto repeated = [](uint8_t byte) { return static_cast<int64_t>(~uint64_t{0} / UINT8_MAX * byte); };
  Value* counts = builder.convert(number, type);
  for (const auto& [width, mask] : {std::pair(1, 0x55), std::pair(2, 0x33), std::pair(4, 0x0f)}) {
    counts = builder.math(Math::Add,
                          {builder.math(Math::And, counts, repeated(mask)),
                           builder.math(Math::And, builder.math(Math::ShiftRight, counts, width), repeated(mask))});
  }
  return builder.math(Math::ShiftRight, builder.math(Math::Mul, counts, repeated(1)), type.bits() - kByteBits);
}

Value* leading_zeros(Builder& builder, Value* number) {
  Value* filled = builder.convert(number, unsigned_like(number->element()));
  for (int distance = 1; distance < filled->element().bits(); distance *= 2) {
    filled = builder.math(Math::Or, {filled, builder.math(Math::ShiftRight, filled, distance)});
  }
  return population_count(builder, builder.math(Math::Not, {filled}));
}

Value* first_set(Builder& builder, Value* number) {
  Value* bits = builder.convert(number, unsigned_like(number->element()));
  Value* count = population_count(builder, builder.math(Math::Xor, {bits, builder.math(Math::Sub, bits, 1)}));
  return builder.select(builder.math(Math::Equal, bits, 0), bits, count);
}

Value* trailing_zeros(Builder& builder, Value* number) {
  Value* bits = builder.convert(number, unsigned_like(number->element()));
  return population_count(builder,
                          builder.math(Math::And, {builder.math(Math::Not, {bits}), builder.math(Math::Sub, bits, 1)}));
}

Value* is_finite(Builder& builder, Value* number) {
  return builder.math(Math::Less, {builder.math(Math::Abs, {number}), builder.real(number->element(), INFINITY)});
}

Value* is_normal(Builder& builder, Value* number) {
  const Element type = number->element();
  Value* smallest = builder.real(type, type == Scalar::F64 ? DBL_MIN : FLT_MIN);
  return builder.math(Math::And, {is_finite(builder, number),
                                  builder.math(Math::GreaterEqual, {builder.math(Math::Abs, {number}), smallest})});
}

/// `codes` stand for NaN, infinite, normal, subnormal and zero.
Value* classify(Builder& builder, llvm::ArrayRef<Value*> codes, Value* number) {
  if (!number->element().is_floating()) number = builder.convert(number, Scalar::F64);
  Value* code = builder.select(builder.math(Math::Equal, {number, builder.zero(number->type)}), codes[4], codes[3]);
  code = builder.select(is_normal(builder, number), codes[2], code);
  code = builder.select(builder.math(Math::IsInf, {number}), codes[1], code);
  return builder.select(builder.math(Math::IsNan, {number}), codes[0], code);
}

Value* is_negative(Builder& builder, Value* number) {
  return builder.math(Math::NotEqual, sign_bit(builder, number), 0);
}

Value* saturate(Builder& builder, Value* number) {
  const Element type = number->element();
  return builder.math(Math::Min, {builder.math(Math::Max, {number, builder.real(type, 0)}), builder.real(type, 1)});
}

Value* reciprocal(Builder& builder, Value* number) {
  return builder.math(Math::Div, {builder.real(number->element(), 1), number});
}

ScalarFunction composite(StringRef name) {
  using Unary = Value* (*)(Builder&, Value*);
  const Unary on_integers = llvm::StringSwitch<Unary>(name)
                                .Cases({"__popc", "__popcll", "popcount", "popcountl", "popcountll"}, population_count)
                                .Cases({"__clz", "__clzll", "clz", "clzl", "clzll"}, leading_zeros)
                                .Cases({"ctz", "ctzl", "ctzll"}, trailing_zeros)
                                .Cases({"__ffs", "__ffsll", "ffs", "ffsl", "ffsll"}, first_set)
                                .Default(nullptr);
  const Unary on_reals =
      llvm::StringSwitch<Unary>(name)
          .Cases({"trunc", "htrunc"}, truncate)
          .Cases({"round", "lround", "llround"}, round_half_away)
          .Cases({"lrint", "llrint"}, [](Builder& builder, Value* x) { return builder.math(Math::Rint, {x}); })
          .Case("isfinite", is_finite)
          .Case("isnormal", is_normal)
          .Case("fpclassify",
                [](Builder& builder, Value* x) {
                  const auto code = [&](int value) { return builder.integer(Scalar::I32, value); };
                  return classify(builder,
                                  {code(FP_NAN), code(FP_INFINITE), code(FP_NORMAL), code(FP_SUBNORMAL), code(FP_ZERO)},
                                  x);
                })
          .Case("signbit", is_negative)
          .Case("__saturate", saturate)
          .Cases({"hrcp", "__frcp_rn", "__drcp_rn"}, reciprocal)
          .Default(nullptr);
  if (!on_integers && !on_reals) return {};
  return [=](Builder& builder, const Values& arguments, Element result) {
    Value* number = arguments[0];
    if (on_integers) return builder.convert(on_integers(builder, number), result);
    return builder.convert(
        on_reals(builder, number->element().is_floating() ? number : builder.convert(number, Scalar::F64)), result);
  };
}

std::optional<Rounding> rounding_named(StringRef suffix) {
  return llvm::StringSwitch<std::optional<Rounding>>(suffix)
      .Case("_rn", Rounding::Nearest)
      .Case("_rz", Rounding::Zero)
      .Case("_rd", Rounding::Down)
      .Case("_ru", Rounding::Up)
      .Default(std::nullopt);
}

/// CUDA's conversions to integers saturate, and NaN gives zero, or the sign bit in 64 bits or from a double.
Value* round_to_integer(Builder& builder, Value* number, Rounding rounding, Element to) {
  const bool nan_is_zero = to.bytes() < kByteBits && number->element() != Scalar::F64;
  if (number->element() != Scalar::F64) number = builder.convert(number, Scalar::F32);
  const Element type = number->element();
  if (rounding != Rounding::Zero) {
    number = builder.math(rounding == Rounding::Nearest ? Math::Rint
                          : rounding == Rounding::Up    ? Math::Ceil
                                                        : Math::Floor,
                          {number});
  }
  const int digits = to.bits() - static_cast<int>(to.is_signed_integer());
  const double limit = std::ldexp(1.0, digits);
  Value* inside = builder.math(Math::Less, {number, builder.real(type, limit)});
  Value* lowest = builder.real(type, to.is_signed_integer() ? -limit : 0);
  Value* clamped = builder.select(inside, builder.math(Math::Max, {number, lowest}), lowest);
  Value* beyond =
      builder.select(builder.math(Math::IsNan, {number}),
                     builder.integer(to, nan_is_zero ? 0 : static_cast<int64_t>(uint64_t{1} << (to.bits() - 1))),
                     builder.integer(to, static_cast<int64_t>(llvm::maskTrailingOnes<uint64_t>(digits))));
  return builder.select(inside, builder.convert(clamped, to), beyond);
}

/// `__float2half`, `__half2int_rn`, `__int_as_float` and their kin.
ScalarFunction conversion(StringRef name) {
  static const std::string kInteger = "(int|uint|short|ushort|ll|ull|longlong|char|uchar)";
  static const std::string kFloating = "(float|double|half|bfloat16)";
  static const std::string kNumber = "(" + kInteger + "|" + kFloating + ")";
  static const llvm::Regex kBits("^__" + kNumber + "_as_" + kNumber + "$");
  static const llvm::Regex kToFloating("^__" + kNumber + "2" + kFloating + "(_rn)?$");
  static const llvm::Regex kToInteger("^__" + kFloating + "2" + kInteger + "_r[nzdu]$");
  if (kBits.match(name)) {
    return [](Builder& builder, const Values& arguments, Element to) { return builder.bitcast(arguments[0], to); };
  }
  if (kToFloating.match(name)) {
    return [](Builder& builder, const Values& arguments, Element to) { return builder.convert(arguments[0], to); };
  }
  const auto rounding = rounding_named(name.take_back(3));
  if (!rounding || !kToInteger.match(name)) return {};
  return [=](Builder& builder, const Values& arguments, Element to) {
    return round_to_integer(builder, arguments[0], *rounding, to);
  };
}

std::optional<ir::Arithmetic> arithmetic_named(StringRef name) {
  for (const Named& entry : kOperations) {
    if (llvm::is_contained(llvm::split(entry.names, ' '), name)) return entry.arithmetic;
  }
  const auto rounding = rounding_named(name.take_back(3));
  const auto math = llvm::StringSwitch<std::optional<Math>>(name.drop_back(rounding ? 3 : 0))
                        .Cases({"__fadd", "__dadd", "__hadd"}, Math::Add)
                        .Cases({"__fsub", "__dsub", "__hsub"}, Math::Sub)
                        .Cases({"__fmul", "__dmul", "__hmul"}, Math::Mul)
                        .Cases({"__fdiv", "__ddiv"}, Math::Div)
                        .Cases({"__fmaf", "__fma"}, Math::Fma)
                        .Cases({"__fsqrt", "__dsqrt"}, Math::Sqrt)
                        .Default(std::nullopt);
  if (!rounding || !math) return std::nullopt;
  const bool could_fuse = rounding == Rounding::Nearest && llvm::is_contained({Math::Add, Math::Sub, Math::Mul}, *math);
  return ir::Arithmetic{*math, could_fuse ? Rounding::Unfused : *rounding};
}

/// `isgreater` and its kin, whose arguments may differ in type.
ScalarFunction quiet_comparison(StringRef name) {
  const auto math = llvm::StringSwitch<std::optional<Math>>(name)
                        .Case("isgreater", Math::Greater)
                        .Case("isgreaterequal", Math::GreaterEqual)
                        .Case("isless", Math::Less)
                        .Case("islessequal", Math::LessEqual)
                        .Case("islessgreater", Math::NotEqual)
                        .Case("isunordered", Math::IsNan)
                        .Default(std::nullopt);
  if (!math) return {};
  return [=](Builder& builder, Values both, Element result) {
    const Element type =
        both[0]->element() == Scalar::F32 && both[1]->element() == Scalar::F32 ? Scalar::F32 : Scalar::F64;
    for (Value*& each : both) each = builder.convert(each, type);
    Value* unordered = builder.math(Math::Or, {builder.math(Math::IsNan, both[0]), builder.math(Math::IsNan, both[1])});
    Value* holds = math == Math::IsNan ? unordered : builder.math(*math, both);
    if (math == Math::NotEqual) holds = builder.math(Math::And, {holds, builder.math(Math::Not, {unordered})});
    return builder.convert(holds, result);
  };
}

ScalarFunction find_exactly(StringRef name, size_t arguments) {
  if (const auto arithmetic = arithmetic_named(name)) {
    return std::cmp_equal(ir::operand_count(arithmetic->math), arguments) ? operation(*arithmetic) : nullptr;
  }
  if (name == "copysign" && arguments == 2) {
    return [](Builder& builder, const Values& both, Element result) {
      return copy_sign(builder, builder.convert(both[0], result), builder.convert(both[1], result));
    };
  }
  constexpr size_t kClasses = 5;
  if (name == "fpclassify" && arguments == kClasses + 1) {
    return [](Builder& builder, const Values& all, Element) { return classify(builder, all, all.back()); };
  }
  if (arguments != 1) return arguments == 2 ? quiet_comparison(name) : nullptr;
  ScalarFunction function = composite(name);
  return function ? function : conversion(name);
}

}  // namespace

ScalarFunction find_scalar_function(StringRef name, size_t arguments) {
  ScalarFunction function = find_exactly(name, arguments);
  return function || !name.ends_with("f") ? function : find_exactly(name.drop_back(), arguments);
}

}  // namespace tile2cu::frontend
