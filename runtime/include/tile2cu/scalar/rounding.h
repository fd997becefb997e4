// Floating operations under a rounding mode and a rule for subnormal numbers.
#pragma once

#include <cfenv>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tile2cu/scalar/convert.h"

namespace tile2cu::runtime {

/// A subnormal float becomes a zero of the same sign. Other types are left alone.
template <class T>
TILE2CU_SCALAR T flush_subnormal(T x) {
  if constexpr (std::is_same_v<T, float>) {
    return ::fabsf(x) < 0x1p-126F ? ::copysignf(0.0F, x) : x;
  } else {
    return x;
  }
}

namespace scalar {

enum class Basic : std::uint8_t { add, sub, mul, div, fma, sqrt };

template <bool Flush, class T>
TILE2CU_SCALAR T flush_if(T x) {
  return Flush ? runtime::flush_subnormal(x) : x;
}

template <Basic Op, class T>
TILE2CU_SCALAR T in_current_mode(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
  if constexpr (Op == Basic::add) {
    return a + b;
  } else if constexpr (Op == Basic::sub) {
    return a - b;
  } else if constexpr (Op == Basic::mul) {
    return a * b;
  } else if constexpr (Op == Basic::div) {
    return a / b;
  } else if constexpr (Op == Basic::fma) {
    return std::fma(a, b, c);
  } else {
    return std::sqrt(a);
  }
}

#if TILE2CU_SCALAR_PTX

template <char... Letters>
struct Text {
  static constexpr char kText[] = {Letters..., 0};
};

/// An add or a multiply that names no rounding may be fused with its neighbour, like the operators.
template <Basic Op, Rounding R>
TILE2CU_HOST_DEVICE constexpr auto rounding_suffix() {
  if constexpr (kIsDirected<R>) {
    return Text<'.', 'r', R == Rounding::zero ? 'z' : R == Rounding::down ? 'm' : 'p'>{};
  } else if constexpr (R != Rounding::unfused && (Op == Basic::add || Op == Basic::sub || Op == Basic::mul)) {
    return Text<>{};
  } else if constexpr (R == Rounding::approximate && Op != Basic::fma) {
    return Text<'.', 'a', 'p', 'p', 'r', 'o', 'x'>{};
  } else if constexpr (R == Rounding::full && Op == Basic::div) {
    return Text<'.', 'f', 'u', 'l', 'l'>{};
  } else {
    return Text<'.', 'r', 'n'>{};
  }
}

template <bool Flush>
using FlushSuffix = std::conditional_t<Flush, Text<'.', 'f', 't', 'z'>, Text<>>;

#define TILE2CU_INSTRUCTION(name, type, kind, operands) \
  asm(name "%4%5" type " %0, " operands ";"             \
      : "=" kind(result)                                \
      : kind(a), kind(b), kind(c), "C"(Mode::kText), "C"(FlushSuffix<Flush>::kText))
#define TILE2CU_INSTRUCTIONS(type, kind)                                                \
  if constexpr (Op == Basic::add) TILE2CU_INSTRUCTION("add", type, kind, "%1, %2");     \
  if constexpr (Op == Basic::sub) TILE2CU_INSTRUCTION("sub", type, kind, "%1, %2");     \
  if constexpr (Op == Basic::mul) TILE2CU_INSTRUCTION("mul", type, kind, "%1, %2");     \
  if constexpr (Op == Basic::div) TILE2CU_INSTRUCTION("div", type, kind, "%1, %2");     \
  if constexpr (Op == Basic::fma) TILE2CU_INSTRUCTION("fma", type, kind, "%1, %2, %3"); \
  if constexpr (Op == Basic::sqrt) TILE2CU_INSTRUCTION("sqrt", type, kind, "%1")

template <Basic Op, Rounding R, bool Flush, class T>
TILE2CU_SCALAR T in_mode(T a, T b, T c) {
  using Mode = decltype(scalar::rounding_suffix<Op, R>());
  T result;
  if constexpr (std::is_same_v<T, float>) {
    TILE2CU_INSTRUCTIONS(".f32", "f");
  } else {
    TILE2CU_INSTRUCTIONS(".f64", "d");
  }
  return result;
}

#undef TILE2CU_INSTRUCTIONS
#undef TILE2CU_INSTRUCTION

#else

/// The approximate modes give the nearest result here, which is within their bounds.
template <Basic Op, Rounding R, bool Flush, class T>
TILE2CU_HOST_DEVICE T in_mode(T a, T b, T c) {
  // Volatile keeps the operation between the two changes of mode.
  const volatile T operands[] = {scalar::flush_if<Flush>(a), scalar::flush_if<Flush>(b), scalar::flush_if<Flush>(c)};
  if constexpr (kIsDirected<R>)
    std::fesetround(R == Rounding::zero ? FE_TOWARDZERO : R == Rounding::down ? FE_DOWNWARD : FE_UPWARD);
  const volatile T result = scalar::in_current_mode<Op, T>(operands[0], operands[1], operands[2]);
  if constexpr (kIsDirected<R>) std::fesetround(FE_TONEAREST);
  return scalar::flush_if<Flush, T>(result);
}

#endif

/// `a * b + c` in 16 bits, rounded once. By way of a float it would be rounded twice.
template <class T>
TILE2CU_SCALAR T narrow_fma(T a, T b, T c) {
#if TILE2CU_SCALAR_PTX
  const auto bits = [](T x) { return runtime::bit_cast<std::uint16_t>(x); };
  std::uint16_t result;
  if constexpr (std::is_same_v<T, f16>) {
    asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(result) : "h"(bits(a)), "h"(bits(b)), "h"(bits(c)));
  } else {
    asm("fma.rn.bf16 %0, %1, %2, %3;" : "=h"(result) : "h"(bits(a)), "h"(bits(b)), "h"(bits(c)));
  }
  return runtime::bit_cast<T>(result);
#else
  // The product is exact. An inexact sum is made odd, so that it cannot pass for a tie.
  const double product = double{scalar::widen(a)} * scalar::widen(b), addend = scalar::widen(c);
  const double sum = product + addend, share = sum - product;
  const double error = (product - (sum - share)) + (addend - share);
  const bool is_inexact = error < 0 || error > 0, is_even = runtime::bit_cast<std::uint64_t>(sum) % 2 == 0;
  return scalar::encode<T>(is_inexact && is_even ? ::nextafter(sum, error * HUGE_VAL) : sum);
#endif
}

/// `Op` on any floating type. Only float has approximate forms and flushes.
template <Basic Op, Rounding R, bool Flush, class T>
TILE2CU_SCALAR T rounded(T a, T b, T c) {
  if constexpr (Op == Basic::fma && kIsOneOf<T, f16, bf16> && !kIsDirected<R>) {
    return scalar::narrow_fma(a, b, c);
  } else if constexpr (kIsNarrowFloat<T>) {
    return scalar::narrow<T, R>(scalar::rounded<Op, R, false>(scalar::widen(a), scalar::widen(b), scalar::widen(c)));
  } else if constexpr (std::is_same_v<T, float> && (Flush || R != Rounding::nearest)) {
    return scalar::in_mode<Op, R, Flush>(a, b, c);
  } else if constexpr (kIsDirected<R> || R == Rounding::unfused) {
    return scalar::in_mode<Op, R, false>(a, b, c);
  } else {
    return scalar::in_current_mode<Op>(a, b, c);
  }
}

}  // namespace scalar
}  // namespace tile2cu::runtime
