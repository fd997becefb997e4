// Matrix products.
#pragma once

#include "tile2cu/language/shaping.h"

namespace cuda::tiles {
namespace detail {

template <class E>
concept byte_integer = integral<E> && sizeof(E) == 1 && !one_of<E, bool>;

template <class A, class B>
concept factor_elements = (byte_integer<A> && byte_integer<B>) || (floating_point_scalar<A> && std::is_same_v<A, B>);

template <class E>
using product_element_t = std::conditional_t<integral<E>, int,
                                             std::conditional_t<one_of<E, __half, __nv_fp8_e4m3, __nv_fp8_e5m2>, __half,
                                                                std::conditional_t<one_of<E, double>, double, float>>>;

template <class Accumulator, class E>
concept accumulates =
    one_of<Accumulator, product_element_t<E>> || (one_of<Accumulator, float> && one_of<product_element_t<E>, __half>);

/// A matrix is a batch of one.
template <class S>
struct matrix_shape {
  static constexpr size_t batch = aligned_length_v<S, 3, 0>;
  static constexpr size_t rows = aligned_length_v<S, 3, 1>;
  static constexpr size_t columns = aligned_length_v<S, 3, 2>;
};

template <class A, class B>
struct product_shape {
  using left = matrix_shape<A>;
  using right = matrix_shape<B>;
  static constexpr bool valid = (A::rank() == 2 || A::rank() == 3) && A::rank() == B::rank() &&
                                left::columns == right::rows &&
                                (left::batch == right::batch || left::batch == 1 || right::batch == 1);
  using type = std::conditional_t<A::rank() == 3,
                                  shape<left::batch == 1 ? right::batch : left::batch, left::rows, right::columns>,
                                  shape<left::rows, right::columns>>;
};

template <class A, class B, class S>
concept product_fits = A::rank() == S::rank() && matrix_shape<A>::rows == matrix_shape<S>::rows &&
                       matrix_shape<B>::columns == matrix_shape<S>::columns &&
                       shape_broadcastable_to<typename product_shape<A, B>::type, S>;

template <size_t Batch, class T>
using batched_t = tile<element_t<T>, typename with_length<shape_t<T>, 0, Batch>::type>;

}  // namespace detail

template <class A, class B>
concept matmul_compatible =
    tile_like<A> && tile_like<B> && detail::factor_elements<tile_element_t<A>, tile_element_t<B>> &&
    detail::product_shape<tile_shape_t<A>, tile_shape_t<B>>::valid;

template <class A, class B, class Accumulator>
concept mma_compatible = matmul_compatible<A, B> && tile_like<Accumulator> &&
                         detail::accumulates<tile_element_t<Accumulator>, tile_element_t<A>> &&
                         detail::product_fits<tile_shape_t<A>, tile_shape_t<B>, tile_shape_t<Accumulator>>;

template <tile_like A, tile_like B>
using matmul_result_t = tile<detail::product_element_t<tile_element_t<A>>,
                             typename detail::product_shape<tile_shape_t<A>, tile_shape_t<B>>::type>;

template <tile_like A, tile_like B, tile_like Accumulator>
TILE2CU_FUNCTION auto mma(A a, B b, Accumulator accumulator) {
  using S = detail::shape_t<Accumulator>;
  static_assert(detail::factor_elements<detail::element_t<A>, detail::element_t<B>>,
                "a matrix product needs 8-bit integers, or one floating type for both operands: use ct::element_cast");
  static_assert(detail::accumulates<detail::element_t<Accumulator>, detail::element_t<A>>,
                "the accumulator must be int for integer operands, double for double, and otherwise float "
                "(or half, for half and fp8)");
  static_assert(detail::product_shape<detail::shape_t<A>, detail::shape_t<B>>::valid &&
                    detail::product_fits<detail::shape_t<A>, detail::shape_t<B>, S>,
                "a matrix product needs the shapes MxK, KxN and MxN, all with a leading batch axis or all without: "
                "ct::transpose or ct::reshape an operand");
  if constexpr (S::rank() == 3) {
    constexpr size_t batch = detail::length_v<S, 0>;
    return detail::mma(detail::stretch<detail::batched_t<batch, A>>(a), detail::stretch<detail::batched_t<batch, B>>(b),
                       accumulator);
  } else {
    return detail::mma(a, b, accumulator);
  }
}

template <tile_like A, tile_like B>
TILE2CU_FUNCTION auto matmul(A a, B b) {
  return tiles::mma(a, b, tiles::zeros<matmul_result_t<A, B>>());
}

}  // namespace cuda::tiles
