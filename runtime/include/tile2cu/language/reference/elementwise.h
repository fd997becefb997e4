// The meaning of the primitives that apply to each element on its own.
#pragma once

#include "tile2cu/language/reference/elements.h"

namespace cuda::tiles::detail {
namespace reference {

template <class E>
TILE2CU_SCALAR auto comparable(E x) {
  return runtime::convert<std::conditional_t<runtime::scalar::kIsNarrowFloat<E>, float, E>>(x);
}

/// A count outside the width is undefined, and padded elements may have one. This does as the GPU does.
template <bool Left, class E, class Count>
TILE2CU_SCALAR E shifted(E x, Count count) {
  using Wide = runtime::scalar::Promoted<E>;
  const auto value = static_cast<Wide>(x);
  if (static_cast<unsigned long long>(count) >= 8 * sizeof(Wide)) {
    return static_cast<E>(!Left && runtime::scalar::is_negative(x) ? -1 : 0);
  }
  return runtime::scalar::wrap<E>(Left ? value << +count : value >> +count);
}

template <operation Op>
struct meaning;

#define TILE2CU_MEANING(name, parameters, result)                       \
  template <>                                                           \
  struct meaning<operation::name> {                                     \
    template <runtime::Rounding Mode, bool Flush, class A, class B = A> \
    TILE2CU_SCALAR static auto of parameters {                          \
      return result;                                                    \
    }                                                                   \
  };
#define TILE2CU_UNARY(name) TILE2CU_MEANING(name, (A a), runtime::name(a))
#define TILE2CU_BINARY(name)        \
  TILE2CU_MEANING(name, (A a, A b), \
                  runtime::name(runtime::scalar::flush_if<Flush>(a), runtime::scalar::flush_if<Flush>(b)))
#define TILE2CU_ROUNDED_UNARY(name) TILE2CU_MEANING(name, (A a), (runtime::name<Mode, Flush>(a)))
#define TILE2CU_ROUNDED_BINARY(name) TILE2CU_MEANING(name, (A a, A b), (runtime::name<Mode, Flush>(a, b)))
#define TILE2CU_COMPARISON(name, symbol) \
  TILE2CU_MEANING(name, (A a, A b), reference::comparable(a) symbol reference::comparable(b))

TILE2CU_ROUNDED_BINARY(add)
TILE2CU_ROUNDED_BINARY(sub)
TILE2CU_ROUNDED_BINARY(mul)
TILE2CU_ROUNDED_BINARY(div)
TILE2CU_BINARY(remainder)
TILE2CU_BINARY(floordiv)
TILE2CU_BINARY(ceildiv)
TILE2CU_BINARY(mulhi)
TILE2CU_BINARY(max)
TILE2CU_BINARY(min)
TILE2CU_BINARY(max_propagating_nan)
TILE2CU_BINARY(min_propagating_nan)
TILE2CU_BINARY(pow)
TILE2CU_BINARY(atan2)
TILE2CU_BINARY(hypot)
TILE2CU_BINARY(fdim)
TILE2CU_BINARY(ieee_remainder)
TILE2CU_BINARY(nextafter)
TILE2CU_BINARY(copysign)
TILE2CU_ROUNDED_UNARY(exp)
TILE2CU_ROUNDED_UNARY(exp2)
TILE2CU_ROUNDED_UNARY(sqrt)
TILE2CU_ROUNDED_UNARY(rsqrt)
TILE2CU_ROUNDED_UNARY(tanh)
TILE2CU_UNARY(abs)
TILE2CU_UNARY(negate)
TILE2CU_UNARY(isnan)
TILE2CU_UNARY(isinf)
TILE2CU_ROUNDED_UNARY(log)
TILE2CU_ROUNDED_UNARY(log2)
TILE2CU_ROUNDED_UNARY(sin)
TILE2CU_ROUNDED_UNARY(cos)
TILE2CU_UNARY(tan)
TILE2CU_UNARY(sinh)
TILE2CU_UNARY(cosh)
TILE2CU_UNARY(asin)
TILE2CU_UNARY(acos)
TILE2CU_UNARY(atan)
TILE2CU_UNARY(asinh)
TILE2CU_UNARY(acosh)
TILE2CU_UNARY(atanh)
TILE2CU_UNARY(sinpi)
TILE2CU_UNARY(cospi)
TILE2CU_UNARY(cbrt)
TILE2CU_UNARY(expm1)
TILE2CU_UNARY(log1p)
TILE2CU_UNARY(log10)
TILE2CU_UNARY(logb)
TILE2CU_UNARY(lgamma)
TILE2CU_UNARY(tgamma)
TILE2CU_UNARY(erfc)
TILE2CU_UNARY(erf)
TILE2CU_UNARY(trunc)
TILE2CU_UNARY(floor)
TILE2CU_UNARY(ceil)
TILE2CU_UNARY(rint)
TILE2CU_COMPARISON(equal, ==)
TILE2CU_COMPARISON(not_equal, !=)
TILE2CU_COMPARISON(less, <)
TILE2CU_COMPARISON(less_equal, <=)
TILE2CU_COMPARISON(greater, >)
TILE2CU_COMPARISON(greater_equal, >=)
TILE2CU_MEANING(fma, (A a, A b, A c), (runtime::fma<Mode, Flush>(a, b, c)))
TILE2CU_MEANING(powi, (A a, B exponent), runtime::powi(a, exponent))
TILE2CU_MEANING(ldexp, (A a, B exponent), runtime::ldexp(a, exponent))
TILE2CU_MEANING(bit_and, (A a, A b), static_cast<A>(a& b))
TILE2CU_MEANING(bit_or, (A a, A b), static_cast<A>(a | b))
TILE2CU_MEANING(bit_xor, (A a, A b), static_cast<A>(a ^ b))
TILE2CU_MEANING(bit_not, (A a), runtime::scalar::wrap<A>(~static_cast<runtime::scalar::Promoted<A>>(a)))
TILE2CU_MEANING(shift_left, (A a, B count), reference::shifted<true>(a, count))
TILE2CU_MEANING(shift_right, (A a, B count), reference::shifted<false>(a, count))
TILE2CU_MEANING(select, (bool condition, A a, A b), condition ? a : b)
TILE2CU_MEANING(offset, (A pointer, B count), reference::moved(pointer, static_cast<long long>(count)))

#undef TILE2CU_COMPARISON
#undef TILE2CU_ROUNDED_BINARY
#undef TILE2CU_ROUNDED_UNARY
#undef TILE2CU_BINARY
#undef TILE2CU_UNARY
#undef TILE2CU_MEANING

}  // namespace reference

template <class R, operation Op, rounding_mode Mode, bool Flush, class... Operands>
TILE2CU_FUNCTION R elementwise(const Operands&... operands) {
  constexpr auto rounding = static_cast<reference::runtime::Rounding>(Mode);
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    reference::at(result, i) =
        reference::meaning<Op>::template of<rounding, Flush>(reference::stretched_at<R>(operands, i)...);
  }
  return result;
}

template <class R, class T>
TILE2CU_FUNCTION R convert(const T& x) {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    reference::at(result, i) = reference::runtime::convert<element_t<R>>(reference::at(x, i));
  }
  return result;
}

template <class R, rounding_mode Mode, class T>
TILE2CU_FUNCTION R convert_rounded(const T& x) {
  constexpr auto rounding = static_cast<reference::runtime::Rounding>(Mode);
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    reference::at(result, i) = reference::runtime::convert_rounded<element_t<R>, rounding>(reference::at(x, i));
  }
  return result;
}

template <class R, class T>
TILE2CU_FUNCTION R bitcast(const T& x) {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    reference::at(result, i) = reference::runtime::bit_cast<element_t<R>>(reference::at(x, i));
  }
  return result;
}

}  // namespace cuda::tiles::detail
