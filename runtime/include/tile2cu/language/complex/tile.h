// A complex tile is two real ones, so the translator knows nothing of it. It is no `tile_like`: each function that
// takes one has an overload in this folder.
#pragma once

#include <cuda/std/complex>

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/operands.h"

namespace cuda::tiles {
namespace detail {

template <class E>
using complex = ::cuda::std::complex<E>;

template <class E>
inline constexpr bool is_complex_v<complex<E>> = true;

template <class E, class S>
inline constexpr bool is_tile_v<tile<complex<E>, S>> = false;
template <class E, class S>
struct traits<tile<complex<E>, S>> {};

template <class T>
inline constexpr bool is_complex_tile_v = false;
template <class E, class S>
inline constexpr bool is_complex_tile_v<tile<complex<E>, S>> = true;

template <class T>
concept complex_tile = is_complex_tile_v<std::remove_cv_t<T>>;
/// A tile or a scalar.
template <class T>
concept complex_operand = complex_tile<T> || is_complex_v<T>;
template <class T>
concept any_operand = complex_operand<T> || operand<T>;

/// Two scalars keep libcu++'s own operators.
template <class L, class R>
concept complex_operands =
    any_operand<L> && any_operand<R> &&
    (complex_tile<L> || complex_tile<R> || (is_complex_v<L> && is_tile_v<R>) || (is_tile_v<L> && is_complex_v<R>));

template <class T>
TILE2CU_FUNCTION auto real_of(const T& x) {
  if constexpr (complex_operand<T>) {
    return x.real();
  } else {
    return x;
  }
}

template <class T>
TILE2CU_FUNCTION auto imag_of([[maybe_unused]] const T& x) {
  if constexpr (complex_operand<T>) {
    return x.imag();
  } else {
    return detail::cast<element_t<T>>(0);
  }
}

/// The parts broadcast together.
template <class Real, class Imaginary>
TILE2CU_FUNCTION auto complex_of(const Real& re, const Imaginary& im) {
  using E = arithmetic_element_t<Real, Imaginary>;
  using S = typename joint_shape<shape_t<Real>, shape_t<Imaginary>>::type;
  static_assert(check_broadcast<shape_t<Real>, shape_t<Imaginary>>::done);
  static_assert(converts_as_operand<element_t<Real>, E> && converts_as_operand<element_t<Imaginary>, E>,
                "a part would be narrowed: give the real and the imaginary part one element type");
  return tile<complex<E>, S>(detail::stretch<tile<E, S>>(re), detail::stretch<tile<E, S>>(im));
}

}  // namespace detail

template <class E, class S>
struct tile<detail::complex<E>, S> final {
  static_assert(floating_point_scalar<E>,
                "the parts of a complex tile must be floating: convert them with ct::element_cast");

  using element_type = detail::complex<E>;
  using shape_type = S;
  using rank_type = size_t;
  using part_type = tile<E, S>;

  tile() = default;
  TILE2CU_FUNCTION tile(const part_type& re, const part_type& im) : re_(re), im_(im) {}

  template <numeric_scalar From>
  TILE2CU_FUNCTION explicit(!non_narrowing_scalar_convertible_to<From, E>) tile(const tile<From, S>& re)
      : re_(re), im_(detail::stretch<part_type>(0)) {}

  template <class From>
  TILE2CU_FUNCTION explicit(!non_narrowing_scalar_convertible_to<From, E>)
      tile(const tile<detail::complex<From>, S>& other)
      : re_(other.real()), im_(other.imag()) {}

  TILE2CU_FUNCTION explicit operator element_type() const
    requires(detail::size_v<S> == 1)
  {
    return {static_cast<E>(re_), static_cast<E>(im_)};
  }

  template <class Index>
  TILE2CU_FUNCTION const auto operator[](const Index& index) const {  // NOLINT(readability-const-return-type)
    if constexpr (detail::is_tile_v<std::remove_const_t<decltype(re_[index])>>) {
      return detail::complex_of(re_[index], im_[index]);
    } else {
      return element_type(re_[index], im_[index]);
    }
  }

  TILE2CU_FUNCTION part_type real() const { return re_; }
  TILE2CU_FUNCTION part_type imag() const { return im_; }

 private:
  part_type re_, im_;
};

}  // namespace cuda::tiles

namespace tile2cu {

/// The parts broadcast together, and one may be a scalar.
/// \code auto turned = tx::make_complex(-z.imag(), z.real()); \endcode
template <language::operand Real, language::operand Imaginary>
TILE2CU_FUNCTION auto make_complex(Real re, Imaginary im) {
  return language::complex_of(re, im);
}

}  // namespace tile2cu
