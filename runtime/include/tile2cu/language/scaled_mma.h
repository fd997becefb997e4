// Matrix products whose operands have a scale for each block of neighbours along K.
#pragma once

#include "tile2cu/language/matrix.h"
#include "tile2cu/language/parts.h"

namespace cuda::tiles {
namespace detail {

template <class E, class Scale, size_t Block>
concept block_format = (signed_fp8<E> && one_of<Scale, __nv_fp8_e8m0> && Block == 32) ||
                       (one_of<E, __nv_fp4_e2m1> && ((unsigned_floating<Scale> && (Block == 16 || Block == 32)) ||
                                                     (one_of<Scale, __nv_fp8_e4m3> && Block == 16)));

/// `Scales` is `S` with one element for each block along `Axis`, but for a batch that broadcasts.
template <class S, class Scales, class Sum, size_t Axis, size_t Block>
concept scales_fit =
    S::rank() == Scales::rank() && matrix_shape<S>::rows == matrix_shape<Scales>::rows * (Axis == 0 ? Block : 1) &&
    matrix_shape<S>::columns == matrix_shape<Scales>::columns * (Axis == 1 ? Block : 1) &&
    (matrix_shape<Scales>::batch == 1 || matrix_shape<Scales>::batch == matrix_shape<Sum>::batch);

/// A product of an element and a scale has at most 6 significant bits, so within the range of bfloat16 it is exact.
template <size_t Axis, class T, class Scales, class E = __nv_bfloat16>
TILE2CU_FUNCTION auto scaled(const T& x, const Scales& scales) {
  constexpr size_t length = length_v<shape_t<T>, Axis>, blocks = length_v<shape_t<Scales>, Axis>;
  const auto repeated =
      detail::stretch<tile<E, typename with_two_axes<shape_t<Scales>, Axis, blocks, length / blocks>::type>>(
          detail::split_axis<Axis, blocks, 1>(scales));
  using Factors = tile<E, typename with_length<shape_t<Scales>, Axis, length>::type>;
  return detail::apply<operation::mul, E>(detail::cast<E>(x), detail::reshape<Factors>(repeated));
}

}  // namespace detail

/// `accumulator + (a * a_scales) (b * b_scales)`. The shapes are MxK, Mx(K/V), KxN, (K/V)xN and MxN.
/// \code
/// auto a = ct::zeros<ct::tile<__nv_fp8_e4m3, ct::shape<16, 64>>>();
/// auto scales = ct::ones<ct::tile<__nv_fp8_e8m0, ct::shape<16, 2>>>();
/// auto sums = ct::zeros<ct::tile<float, ct::shape<16, 16>>>();
/// sums = ct::scaled_mma(a, scales, ct::transpose(a), ct::transpose(scales), sums);
/// \endcode
template <tile_like A, tile_like AScales, tile_like B, tile_like BScales, tile_like Accumulator>
TILE2CU_FUNCTION auto scaled_mma(A a, AScales a_scales, B b, BScales b_scales, Accumulator accumulator) {
  using Left = tile_shape_t<A>;
  using Right = tile_shape_t<B>;
  using S = tile_shape_t<Accumulator>;
  using Scale = tile_element_t<AScales>;
  constexpr size_t block = detail::matrix_shape<Left>::columns / detail::matrix_shape<tile_shape_t<AScales>>::columns;
  constexpr bool shapes_fit = detail::product_shape<Left, Right>::valid && detail::product_fits<Left, Right, S> &&
                              detail::scales_fit<Left, tile_shape_t<AScales>, S, 1, block> &&
                              detail::scales_fit<Right, tile_shape_t<BScales>, S, 0, block>;
  constexpr bool types_agree = std::is_same_v<Scale, tile_element_t<BScales>> &&
                               std::is_same_v<tile_element_t<Accumulator>, float> &&
                               (std::is_same_v<tile_element_t<A>, tile_element_t<B>> ||
                                detail::factor_elements<tile_element_t<A>, tile_element_t<B>>);
  constexpr bool has_format = detail::block_format<tile_element_t<A>, Scale, block>;
  static_assert(
      shapes_fit,
      "scaled_mma needs the shapes MxK, Mx(K/V), KxN, (K/V)xN and MxN, all with a leading batch axis or all without");
  static_assert(types_agree,
                "scaled_mma needs one type for both operands (without --strict, also e4m3 with e5m2), one for both "
                "scales, and a float accumulator");
  static_assert(!shapes_fit || has_format,
                "scaled_mma takes e4m3 or e5m2 with an e8m0 scale for each 32 elements, or e2m1 with an e8m0 or ue5m3 "
                "scale for each 16 or 32, or with an e4m3 scale for each 16");
  if constexpr (shapes_fit && types_agree && has_format) {
    return tiles::mma(detail::scaled<S::rank() - 1>(a, a_scales), detail::scaled<S::rank() - 2>(b, b_scales),
                      accumulator);
  } else {
    return accumulator;
  }
}

}  // namespace cuda::tiles
