// Matrix products.
#pragma once

#include "tile2cu/language/reductions.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles {
namespace detail {

template <class E>
concept byte_integer = integral<E> && sizeof(E) == 1 && !one_of<E, bool>;

template <class E>
concept signed_fp8 = one_of<E, __nv_fp8_e4m3, __nv_fp8_e5m2>;

template <class A, class B>
concept factor_elements =
    (byte_integer<A> && byte_integer<B>) || (signed_fp8<A> && signed_fp8<B> && extended_v<A>) ||
    ((basic_floating_point_scalar<A> || signed_fp8<A> || one_of<A, __nv_tf32>) && std::is_same_v<A, B>);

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

/// With the vector as a matrix of one column, or of one row.
template <class A, class B>
struct vector_product_shape {
  static constexpr size_t axis = A::rank() == 2 ? 1 : 0;
  using matrix = std::conditional_t<axis == 1, A, B>;
  using vector = std::conditional_t<axis == 1, B, A>;
  static constexpr bool valid = length_v<matrix, axis> == length_v<vector, 0>;
  using type = shape<length_v<matrix, 1 - axis>>;
};

template <class A, class B>
concept has_vector = A::rank() * B::rank() == 2;

template <class A, class B>
using product_shape_t =
    typename std::conditional_t<has_vector<A, B>, vector_product_shape<A, B>, product_shape<A, B>>::type;

template <class A, class B, class Sum>
struct check_factors {
  static constexpr bool done = factor_elements<A, B>;
  static_assert(done,
                "a matrix product needs 8-bit integers, or one floating type for both operands (without --strict, "
                "also e4m3 with e5m2): use ct::element_cast, or ct::scaled_mma for fp4");
  static_assert(!done || accumulates<Sum, A>,
                "the accumulator must be int for integer operands, double for double, and otherwise float "
                "(or half, for half and fp8)");
};

/// As a product reads it: of a tf32 only its own bits.
template <class Sum, class T>
TILE2CU_FUNCTION auto as_factor(const T& x) {
  if constexpr (one_of<element_t<T>, __nv_tf32>) {
    return tiles::element_bitcast<float>(
        detail::apply<operation::bit_and, unsigned>(tiles::element_bitcast<unsigned>(x), 0xffffe000U));
  } else {
    return detail::cast<Sum>(x);
  }
}

/// Each element of the matrix is used once, so tensor cores would gain nothing.
template <class A, class B, class Accumulator>
TILE2CU_FUNCTION auto add_vector_product(const A& a, const B& b, const Accumulator& accumulator) {
  using Product = vector_product_shape<shape_t<A>, shape_t<B>>;
  using E = element_t<Accumulator>;
  using Sum = std::conditional_t<one_of<E, __half>, float, E>;
  constexpr bool fits = Product::valid && same_lengths<typename Product::type, shape_t<Accumulator>>;
  static_assert(extended_v<A>, "with --strict a product takes no vector: ct::reshape it to a row or a column");
  static_assert(fits, "a product with a vector needs the shapes MxK, K and M, or K, KxN and N");
  if constexpr (fits) {
    using Left = std::conditional_t<Product::axis == 1, shape_t<A>, shape<size_v<shape_t<A>>, 1>>;
    const auto terms =
        detail::apply<operation::mul, Sum>(tiles::reshape<Left>(detail::as_factor<Sum>(a)), detail::as_factor<Sum>(b));
    const auto sums = tiles::reshape<typename Product::type>(detail::fold<false, Product::axis, operation::add>(terms));
    return detail::stretch<Accumulator>(detail::apply<operation::add, Sum>(detail::cast<Sum>(accumulator), sums));
  } else {
    return accumulator;
  }
}

}  // namespace detail

/// Whether tiles can be multiplied, and what that gives.
/// \code
/// using Tall = ct::tile<float, ct::shape<8, 4>>;
/// static_assert(ct::matmul_compatible<Floats, Tall>);
/// static_assert(ct::mma_compatible<Floats, Tall, ct::matmul_result_t<Floats, Tall>>);
/// \endcode
template <class A, class B>
concept matmul_compatible =
    tile_like<A> && tile_like<B> && detail::factor_elements<tile_element_t<A>, tile_element_t<B>> &&
    detail::product_shape<tile_shape_t<A>, tile_shape_t<B>>::valid;

template <class A, class B, class Accumulator>
concept mma_compatible = matmul_compatible<A, B> && tile_like<Accumulator> &&
                         detail::accumulates<tile_element_t<Accumulator>, tile_element_t<A>> &&
                         detail::product_fits<tile_shape_t<A>, tile_shape_t<B>, tile_shape_t<Accumulator>>;

template <tile_like A, tile_like B>
using matmul_result_t =
    tile<detail::product_element_t<tile_element_t<A>>, detail::product_shape_t<tile_shape_t<A>, tile_shape_t<B>>>;

/// The matrix product of `a` and `b`, added to the accumulator. All types but `float` can use tensor cores.
/// \code
/// auto sums = ct::zeros<ct::tile<float, ct::shape<4, 4>>>();
/// sums = ct::mma(ct::element_cast<__half>(x), ct::transpose(ct::element_cast<__half>(y)), sums);
/// \endcode
template <tile_like A, tile_like B, tile_like Accumulator>
TILE2CU_FUNCTION auto mma(A a, B b, Accumulator accumulator) {
  using S = detail::shape_t<Accumulator>;
  if constexpr (!detail::check_factors<detail::element_t<A>, detail::element_t<B>,
                                       detail::element_t<Accumulator>>::done) {
    return accumulator;
  } else if constexpr (detail::has_vector<detail::shape_t<A>, detail::shape_t<B>>) {
    return detail::add_vector_product(a, b, accumulator);
  } else if constexpr (!detail::product_shape<detail::shape_t<A>, detail::shape_t<B>>::valid ||
                       !detail::product_fits<detail::shape_t<A>, detail::shape_t<B>, S>) {
    static_assert(!tile_like<A>,
                  "a matrix product needs the shapes MxK, KxN and MxN, all with a leading batch axis or all without: "
                  "ct::transpose or ct::reshape an operand");
    return accumulator;
  } else if constexpr (S::rank() == 3) {
    constexpr size_t batch = detail::length_v<S, 0>;
    return detail::mma(detail::stretch<detail::batched_t<batch, A>>(a), detail::stretch<detail::batched_t<batch, B>>(b),
                       accumulator);
  } else {
    return detail::mma(a, b, accumulator);
  }
}

/// The matrix product.
/// \code
/// auto product = ct::matmul(x, ct::transpose(y));  // 4 x 4
/// \endcode
template <tile_like A, tile_like B>
TILE2CU_FUNCTION auto matmul(A a, B b) {
  return tiles::mma(a, b, tiles::zeros<matmul_result_t<A, B>>());
}

}  // namespace cuda::tiles
