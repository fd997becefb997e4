// More numerics: saturating conversion, and float products on tensor cores.
#pragma once

#include "cuda_tf32.h"
#include "tile2cu/language/arithmetic.h"
#include "tile2cu/language/conversions.h"
#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/extensions/windows.h"
#include "tile2cu/language/math.h"
#include "tile2cu/language/matrix.h"
#include "tile2cu/language/operators.h"

namespace cuda::tiles::detail {

template <class E>
inline constexpr double largest_finite_v = one_of<E, __nv_fp8_e4m3>   ? 448.0
                                           : one_of<E, __nv_fp8_e5m2> ? 57344.0
                                           : one_of<E, __nv_fp4_e2m1> ? 6.0
                                           : one_of<E, __half>        ? 65504.0
                                           : one_of<E, __nv_bfloat16> ? 0x1.fep127
                                           : one_of<E, __nv_tf32>     ? 0x1.ffcp127
                                           : one_of<E, float>         ? 0x1.fffffep127
                                                                      : 0x1.fffffffffffffp1023;

template <class E, class T>
TILE2CU_FUNCTION auto clamp_integer(const T& x) {
  using From = element_t<T>;
  constexpr From high = digits_v<E> < digits_v<From> ? static_cast<From>(highest_v<E>) : highest_v<From>;
  constexpr From low = std::is_signed_v<From> && (!std::is_signed_v<E> || digits_v<E> < digits_v<From>)
                           ? static_cast<From>(lowest_v<E>)
                           : lowest_v<From>;
  return detail::cast<E>(tiles::min(tiles::max(x, low), high));
}

/// `x` is float or double.
template <class E, class T>
TILE2CU_FUNCTION auto round_to_integer(const T& x) {
  using From = element_t<T>;
  if constexpr (std::is_same_v<From, float> && sizeof(E) <= 2 && !std::is_same_v<E, bool>) {
    // Adding 1.5 * 2^23 rounds, and leaves the integer in the low bits: far cheaper than a conversion.
    const T number = std::is_signed_v<E> ? tiles::select(tiles::isnan(x), 0.0F, x) : x;
    const T clamped = tiles::min(tiles::max(number, static_cast<float>(lowest_v<E>)), static_cast<float>(highest_v<E>));
    return detail::cast<E>(tiles::element_bitcast<int>(clamped + 0x1.8p23F));
  } else {
    return detail::clamp_to_integer<E>(detail::math<operation::rint>(x));
  }
}

/// The part of `x` that is `Length` long from `First` on along `Axis`.
template <size_t Axis, size_t First, size_t Length, class T, size_t... Axes>
TILE2CU_FUNCTION auto part_along(const T& x, std::index_sequence<Axes...> /*axes*/) {
  return tile2cu::window<typename with_length<shape_t<T>, Axis, Length>::type>(x, (Axes == Axis ? int{First} : 0)...);
}

/// Adds the terms from `First` on. Tensor cores round towards zero, so a long sum drifts: each short run of terms
/// starts from zero there, and is added in float.
template <size_t First, class A, class B, class Accumulator>
TILE2CU_FUNCTION Accumulator add_tf32x3_terms(const A& a, const B& b, const Accumulator& accumulator) {
  constexpr size_t rank = shape_t<A>::rank(), depth = length_v<shape_t<A>, rank - 1>, longest_run = 32;
  constexpr size_t run = depth - First < longest_run ? depth - First : longest_run;
  const auto left = detail::part_along<rank - 1, First, run>(a, std::make_index_sequence<rank>{});
  const auto right = detail::part_along<rank - 2, First, run>(b, std::make_index_sequence<rank>{});
  const auto a_high = detail::cast<__nv_tf32>(left);
  const auto b_high = detail::cast<__nv_tf32>(right);
  const auto a_low = detail::cast<__nv_tf32>(left - detail::cast<float>(a_high));
  const auto b_low = detail::cast<__nv_tf32>(right - detail::cast<float>(b_high));
  const auto corrections = tiles::mma(a_high, b_low, tiles::mma(a_low, b_high, tiles::zeros<Accumulator>()));
  const Accumulator sum = accumulator + tiles::mma(a_high, b_high, corrections);
  if constexpr (First + run < depth) {
    return detail::add_tf32x3_terms<First + run>(a, b, sum);
  } else {
    return sum;
  }
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// Rounds to nearest, ties to even, and clamps to the finite values of `E`. NaN becomes 0 if `E` is an integer.
/// \code auto pixels = tx::saturate_cast<uint8_t>(255.0f * x); \endcode
template <ct::numeric_scalar E, ct::numeric_tile T>
TILE2CU_FUNCTION ct::tile_with_element_t<T, E> saturate_cast(T x) {
  using From = ct::tile_element_t<T>;
  using Real =
      std::conditional_t<std::is_same_v<From, double> || (ct::integral<From> && sizeof(From) >= 4), double, float>;
  if constexpr (ct::integral<E> && ct::integral<From>) {
    return language::clamp_integer<E>(x);
  } else if constexpr (ct::integral<E>) {
    return language::round_to_integer<E>(language::cast<Real>(x));
  } else if constexpr (language::unsigned_floating<E>) {
    static_assert(!std::is_same_v<E, __nv_fp8_e8m0>,
                  "e8m0 does not round to nearest: use ct::element_cast, which saturates");
    return language::cast<E>(ct::max<ct::nan_propagation_mode::propagate_nan>(language::cast<Real>(x), Real{0}));
  } else if constexpr (ct::integral<From> && language::largest_finite_v<E> > 0x1p64) {
    return language::cast<E>(x);
  } else {
    using Wide = std::conditional_t<std::is_same_v<E, double>, double, Real>;
    constexpr auto largest = static_cast<Wide>(language::largest_finite_v<E>);
    constexpr auto keep_nan = ct::nan_propagation_mode::propagate_nan;
    return language::cast<E>(ct::min<keep_nan>(ct::max<keep_nan>(language::cast<Wide>(x), -largest), largest));
  }
}

/// `a * b + accumulator` for finite floats, from three tf32 products: each operand is split into its leading bits and
/// the rest, and the product of the two rests is left out.
/// \code auto product = tx::mma_tf32x3(x, ct::transpose(y), ct::zeros<ct::tile<float, ct::shape<4, 4>>>()); \endcode
template <ct::tile_like A, ct::tile_like B, ct::tile_like Accumulator>
TILE2CU_FUNCTION Accumulator mma_tf32x3(A a, B b, Accumulator accumulator) {
  static_assert(std::is_same_v<ct::tile_element_t<A>, float> && std::is_same_v<ct::tile_element_t<B>, float>,
                "mma_tf32x3 needs float operands");
  static_assert(ct::mma_compatible<A, B, Accumulator>,
                "mma_tf32x3 needs the shapes MxK, KxN and MxN, and a float accumulator");
  return language::add_tf32x3_terms<0>(a, b, accumulator);
}

}  // namespace tile2cu
