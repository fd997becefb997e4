// Arithmetic on one element type. Nothing is promoted: unsigned integers wrap at their own width, and bool at one bit.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tile2cu/scalar/rounding.h"

namespace tile2cu::runtime {
namespace scalar {

/// The type in which C++ computes with `T` without turning it signed.
template <class T>
using Promoted = std::conditional_t<(sizeof(T) >= 4), T, std::conditional_t<std::is_signed_v<T>, int, unsigned>>;

template <class T>
TILE2CU_SCALAR T wrap(Promoted<T> value) {
  return static_cast<T>(std::is_same_v<T, bool> ? value & 1 : value);
}

/// The GPU does not trap on the undefined divisions, and padded elements meet them, so the CPU must not either.
template <class T>
TILE2CU_SCALAR Promoted<T> safe_divisor([[maybe_unused]] T a, T b) {
#if !TILE2CU_SCALAR_PTX
  if (b == T{}) return 1;
  if constexpr (std::is_signed_v<T>) {
    if (b == -1 && a == static_cast<T>(1ULL << (8 * sizeof(T) - 1))) return 1;
  }
#endif
  return b;
}

template <class T>
TILE2CU_SCALAR bool is_negative([[maybe_unused]] T x) {
  if constexpr (std::is_signed_v<T>) {
    return x < 0;
  } else {
    return false;
  }
}

template <bool Largest, bool PropagateNan, class T>
TILE2CU_SCALAR T extreme(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
#if TILE2CU_SCALAR_PTX
    // nvcc compares narrow integers and then selects, and extends each result anew.
    if constexpr (sizeof(T) < 4 && !std::is_same_v<T, bool>) {
      int result;
      if constexpr (Largest) {
        asm("max.s32 %0, %1, %2;" : "=r"(result) : "r"(int{a}), "r"(int{b}));
      } else {
        asm("min.s32 %0, %1, %2;" : "=r"(result) : "r"(int{a}), "r"(int{b}));
      }
      __builtin_assume(result == static_cast<T>(result));
      return static_cast<T>(result);
    }
#endif
    return (Largest ? a < b : b < a) ? b : a;
  } else if constexpr (kIsNarrowFloat<T>) {
    return scalar::narrow<T>(scalar::extreme<Largest, PropagateNan>(scalar::widen(a), scalar::widen(b)));
#if TILE2CU_SCALAR_PTX
  } else if constexpr (!PropagateNan) {
    return Largest ? ::fmax(a, b) : ::fmin(a, b);
  } else if constexpr (std::is_same_v<T, float>) {
    float result;
    if constexpr (Largest) {
      asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    } else {
      asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    }
    return result;
#endif
  } else {
    if (std::isnan(a)) return PropagateNan ? a : b;
    if (std::isnan(b)) return PropagateNan ? b : a;
    const bool a_is_lower = a == b ? std::signbit(a) : a < b;  // -0 is below +0.
    return a_is_lower == Largest ? b : a;
  }
}

}  // namespace scalar

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return scalar::wrap<T>(static_cast<scalar::Promoted<T>>(a) + b);
  } else {
    return scalar::rounded<scalar::Basic::add, R, Flush>(a, b, b);
  }
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T sub(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return scalar::wrap<T>(static_cast<scalar::Promoted<T>>(a) - b);
  } else {
    return scalar::rounded<scalar::Basic::sub, R, Flush>(a, b, b);
  }
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T mul(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return scalar::wrap<T>(static_cast<scalar::Promoted<T>>(a) * b);
  } else {
    return scalar::rounded<scalar::Basic::mul, R, Flush>(a, b, b);
  }
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T div(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return scalar::wrap<T>(a / scalar::safe_divisor(a, b));
  } else {
    return scalar::rounded<scalar::Basic::div, R, Flush>(a, b, b);
  }
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T fma(T a, T b, T c) {
  if constexpr (std::is_integral_v<T>) {
    return runtime::add(runtime::mul(a, b), c);
  } else {
    return scalar::rounded<scalar::Basic::fma, R, Flush>(a, b, c);
  }
}

/// Has the sign of the dividend.
template <class T>
TILE2CU_SCALAR T remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return scalar::wrap<T>(a % scalar::safe_divisor(a, b));
  } else if constexpr (scalar::kIsNarrowFloat<T>) {
    return scalar::narrow<T>(::fmodf(scalar::widen(a), scalar::widen(b)));
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
TILE2CU_SCALAR T floordiv(T a, T b) {
  const bool rounded_up = runtime::remainder(a, b) != T{} && scalar::is_negative(a) != scalar::is_negative(b);
  return runtime::sub(runtime::div(a, b), static_cast<T>(rounded_up));
}

template <class T>
TILE2CU_SCALAR T ceildiv(T a, T b) {
  const bool rounded_down = runtime::remainder(a, b) != T{} && scalar::is_negative(a) == scalar::is_negative(b);
  return runtime::add(runtime::div(a, b), static_cast<T>(rounded_down));
}

/// The upper half of the product of the operands' bits, read as unsigned even if `T` is signed.
template <class T>
TILE2CU_SCALAR T mulhi([[maybe_unused]] T a, [[maybe_unused]] T b) {
  if constexpr (std::is_same_v<T, bool>) {
    return false;
#if TILE2CU_SCALAR_PTX
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<T>(__umul64hi(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
  } else if constexpr (sizeof(T) == 4) {
    return static_cast<T>(__umulhi(static_cast<unsigned>(a), static_cast<unsigned>(b)));
#endif
  } else {
    using Bits = std::make_unsigned_t<T>;
    using Wide = std::conditional_t<sizeof(T) == 8, __uint128_t, std::uint64_t>;
    return static_cast<T>(static_cast<Wide>(static_cast<Bits>(a)) * static_cast<Bits>(b) >> (8 * sizeof(T)));
  }
}

template <class T>
TILE2CU_SCALAR T max(T a, T b) {
  return scalar::extreme<true, false>(a, b);
}

template <class T>
TILE2CU_SCALAR T min(T a, T b) {
  return scalar::extreme<false, false>(a, b);
}

// Unlike `std::clamp`, it gives `high` if that is below `low`, and takes NaN for `low`.
template <class T>
TILE2CU_SCALAR T clamp(T x, std::type_identity_t<T> low, std::type_identity_t<T> high) {
  return runtime::min(runtime::max(x, low), high);
}

template <class T>
TILE2CU_SCALAR T max_propagating_nan(T a, T b) {
  return scalar::extreme<true, true>(a, b);
}

template <class T>
TILE2CU_SCALAR T min_propagating_nan(T a, T b) {
  return scalar::extreme<false, true>(a, b);
}

template <class T>
TILE2CU_SCALAR T negate(T x) {
  if constexpr (std::is_integral_v<T>) {
    return runtime::sub(T{}, x);
  } else if constexpr (scalar::kIsNarrowFloat<T>) {
    return scalar::narrow<T>(-scalar::widen(x));
  } else {
    return -x;
  }
}

template <class T>
TILE2CU_SCALAR T abs(T x) {
  if constexpr (std::is_integral_v<T>) {
    return scalar::is_negative(x) ? runtime::negate(x) : x;
  } else if constexpr (scalar::kIsNarrowFloat<T>) {
    return scalar::narrow<T>(::fabsf(scalar::widen(x)));
  } else {
    return std::fabs(x);
  }
}

/// Whether `divide_moderate` can take these: nothing in it then overflows or loses bits below the smallest float.
TILE2CU_SCALAR bool are_moderate(float a, float b) {
  const auto is_moderate = [](float x) { return (::fabsf(x) >= 0x1p-60F) & (::fabsf(x) <= 0x1p60F); };
  return is_moderate(b) & (is_moderate(a) | (a == 0));
}

/// `a / b`, correctly rounded, from a reciprocal that divisions by the same `b` share.
TILE2CU_SCALAR float divide_moderate(float a, float b) {
  const float reciprocal = 1.0F / b, estimate = a * reciprocal;
  return ::copysignf(::fmaf(::fmaf(-b, estimate, a), reciprocal, estimate), estimate);
}

}  // namespace tile2cu::runtime
