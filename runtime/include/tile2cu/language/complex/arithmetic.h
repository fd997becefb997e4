// Arithmetic and matrix products of complex tiles. A real operand has no imaginary part to compute with.
#pragma once

#include "tile2cu/language/complex/shaping.h"
#include "tile2cu/language/math.h"
#include "tile2cu/language/matrix.h"
#include "tile2cu/language/operators.h"

namespace cuda::tiles {
namespace detail {

/// Also for the types that have no arithmetic.
template <class T>
TILE2CU_FUNCTION auto negated(const T& x) {
  using E = element_t<T>;
  using Wide = std::conditional_t<restricted_floating_point_scalar<E>, float, E>;
  return detail::cast<E>(detail::apply<operation::negate, Wide>(detail::cast<Wide>(x)));
}

}  // namespace detail

template <class E, class S>
TILE2CU_FUNCTION auto operator-(const tile<detail::complex<E>, S>& z) {
  return detail::complex_of(-z.real(), -z.imag());
}

template <class L, class R>
  requires detail::complex_operands<L, R>
TILE2CU_FUNCTION auto operator+(L a, R b) {
  const auto re = tiles::add(detail::real_of(a), detail::real_of(b));
  if constexpr (!detail::complex_operand<L>) {
    return detail::complex_of(re, b.imag());
  } else if constexpr (!detail::complex_operand<R>) {
    return detail::complex_of(re, a.imag());
  } else {
    return detail::complex_of(re, a.imag() + b.imag());
  }
}

template <class L, class R>
  requires detail::complex_operands<L, R>
TILE2CU_FUNCTION auto operator-(L a, R b) {
  const auto re = tiles::sub(detail::real_of(a), detail::real_of(b));
  if constexpr (!detail::complex_operand<L>) {
    return detail::complex_of(re, -b.imag());
  } else if constexpr (!detail::complex_operand<R>) {
    return detail::complex_of(re, a.imag());
  } else {
    return detail::complex_of(re, a.imag() - b.imag());
  }
}

template <class L, class R>
  requires detail::complex_operands<L, R>
TILE2CU_FUNCTION auto operator*(L a, R b) {
  if constexpr (!detail::complex_operand<L>) {
    return detail::complex_of(a * b.real(), a * b.imag());
  } else if constexpr (!detail::complex_operand<R>) {
    return detail::complex_of(a.real() * b, a.imag() * b);
  } else {
    return detail::complex_of(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
  }
}

/// By Smith's method, which squares nothing and so keeps the range of the parts.
template <class L, class R>
  requires detail::complex_operands<L, R>
TILE2CU_FUNCTION auto operator/(L a, R b) {
  if constexpr (!detail::complex_operand<R>) {
    return detail::complex_of(a.real() / b, a.imag() / b);
  } else {
    const auto is_flat = tiles::abs(b.real()) >= tiles::abs(b.imag());
    const auto larger = tiles::select(is_flat, b.real(), b.imag()),
               smaller = tiles::select(is_flat, b.imag(), b.real());
    const auto ratio = smaller / larger;
    const auto one = detail::cast<detail::element_t<decltype(b.real())>>(1);
    const auto along = tiles::select(is_flat, one, ratio), across = tiles::select(is_flat, ratio, one);
    const auto re = detail::real_of(a);
    const auto im = detail::imag_of(a);
    return detail::complex_of(re * along + im * across, im * along - re * across) / (larger + smaller * ratio);
  }
}

template <class L, class R>
  requires detail::complex_operands<L, R>
TILE2CU_FUNCTION auto operator==(L a, R b) {
  return detail::compare<detail::operation::equal>(detail::real_of(a), detail::real_of(b)) &&
         detail::compare<detail::operation::equal>(detail::imag_of(a), detail::imag_of(b));
}

template <class L, class R>
  requires detail::complex_operands<L, R>
TILE2CU_FUNCTION auto operator!=(L a, R b) {
  return !tiles::operator==(a, b);
}

#define TILE2CU_ASSIGNMENT(assignment, symbol)                                                             \
  template <class E, class S, detail::any_operand R>                                                       \
  TILE2CU_FUNCTION tile<detail::complex<E>, S>& operator assignment(tile<detail::complex<E>, S>& a, R b) { \
    const auto result = a symbol b;                                                                        \
    a = {detail::assigned<tile<E, S>>(result.real()), detail::stretch<tile<E, S>>(result.imag())};         \
    return a;                                                                                              \
  }

TILE2CU_ASSIGNMENT(+=, +)
TILE2CU_ASSIGNMENT(-=, -)
TILE2CU_ASSIGNMENT(*=, *)
TILE2CU_ASSIGNMENT(/=, /)

#undef TILE2CU_ASSIGNMENT

/// It overflows only if the result does.
template <detail::complex_tile T>
TILE2CU_FUNCTION auto abs(T z) {
  const auto re = tiles::abs(z.real()), im = tiles::abs(z.imag());
  const auto larger = tiles::max(re, im, propagate_nan_t{});
  const auto ratio = tiles::select(re == im, 1, tiles::min(re, im) / larger);
  return larger * tiles::sqrt(1 + ratio * ratio);
}

template <detail::complex_tile T>
TILE2CU_FUNCTION T exp(T z) {
  return tiles::exp(z.real()) * detail::complex_of(tiles::cos(z.imag()), tiles::sin(z.imag()));
}

template <class A, class B, class Accumulator>
  requires(detail::complex_tile<A> || detail::complex_tile<B>)
TILE2CU_FUNCTION auto mma(A a, B b, Accumulator accumulator) {
  static_assert(detail::complex_tile<Accumulator>, "a product of complex tiles needs a complex accumulator");
  if constexpr (!detail::complex_tile<Accumulator>) {
    return accumulator;
  } else if constexpr (!detail::complex_tile<A>) {
    return Accumulator(tiles::mma(a, b.real(), accumulator.real()), tiles::mma(a, b.imag(), accumulator.imag()));
  } else if constexpr (!detail::complex_tile<B>) {
    return Accumulator(tiles::mma(a.real(), b, accumulator.real()), tiles::mma(a.imag(), b, accumulator.imag()));
  } else {
    const auto re = tiles::mma(detail::negated(a.imag()), b.imag(), tiles::mma(a.real(), b.real(), accumulator.real()));
    const auto im = tiles::mma(a.imag(), b.real(), tiles::mma(a.real(), b.imag(), accumulator.imag()));
    return Accumulator(re, im);
  }
}

template <class A, class B>
  requires(detail::complex_tile<A> || detail::complex_tile<B>)
TILE2CU_FUNCTION auto matmul(A a, B b) {
  const auto start = tiles::zeros<matmul_result_t<decltype(detail::real_of(a)), decltype(detail::real_of(b))>>();
  return tiles::mma(a, b, detail::complex_of(start, start));
}

}  // namespace cuda::tiles

namespace tile2cu {

/// The complex conjugate.
/// \code auto mirrored = tx::conj(z); \endcode
template <language::complex_tile T>
TILE2CU_FUNCTION T conj(T z) {
  return {z.real(), language::negated(z.imag())};
}

/// The square of the magnitude.
/// \code auto power = tx::norm(z); \endcode
template <language::complex_tile T>
TILE2CU_FUNCTION auto norm(T z) {
  return z.real() * z.real() + z.imag() * z.imag();
}

/// The angle of a complex number.
/// \code auto phase = tx::arg(z); \endcode
template <language::complex_tile T>
TILE2CU_FUNCTION auto arg(T z) {
  return ct::atan2(z.imag(), z.real());
}

/// The complex number of that magnitude and angle.
/// \code auto wave = tx::polar(x, y); \endcode
template <language::operand Magnitude, ct::tile_like Angle>
TILE2CU_FUNCTION auto polar(Magnitude magnitude, Angle angle) {
  return language::complex_of(ct::mul(magnitude, ct::cos(angle)), ct::mul(magnitude, ct::sin(angle)));
}

}  // namespace tile2cu
