// The typing rules. This file is a test by compiling.
#include "support.h"

namespace {

template <class E>
using Row = Tile<E, 8>;
template <class L, class R>
using Sum = decltype(L{} + R{});
using std::is_same_v;

// No promotion, and the common type of two tiles.
static_assert(is_same_v<Sum<Row<short>, Row<short>>, Row<short>>);
static_assert(is_same_v<Sum<Row<char>, Row<signed char>>, Row<signed char>>);
static_assert(is_same_v<Sum<Row<long>, Row<long long>>, Row<long long>>);
static_assert(is_same_v<Sum<Row<unsigned>, Row<long long>>, Row<long long>>);
static_assert(is_same_v<Sum<Row<int>, Row<float>>, Row<float>>);
static_assert(is_same_v<Sum<Row<__half>, Row<float>>, Row<float>>);
static_assert(is_same_v<decltype(+Row<short>{}), Row<int>>);
static_assert(is_same_v<decltype(Row<short>{} << Row<int>{}), Row<short>>);
static_assert(!ct::arithmetic_tile_convertible<Row<int>, Row<unsigned>>);
static_assert(!ct::arithmetic_tile_convertible<Row<__half>, Row<__nv_bfloat16>>);
static_assert(!ct::arithmetic_tile_convertible<Row<__nv_fp8_e4m3>, Row<float>>);

template <class From, class... To>
constexpr int kWidenings = (ct::non_narrowing_scalar_convertible_to<From, To> + ...);
static_assert(kWidenings<__nv_fp4_e2m1, __nv_fp8_e4m3, __nv_fp8_e5m2, __half, __nv_bfloat16, float> == 5);
static_assert(kWidenings<__nv_fp4_e2m1, __nv_fp8_e8m0, __nv_fp8_ue5m3> == 0);
static_assert(kWidenings<__nv_fp8_e8m0, __nv_bfloat16, __nv_tf32, float, double> == 4);
static_assert(kWidenings<__nv_fp8_ue5m3, __half, __nv_fp8_e5m2, __nv_fp8_e8m0> == 0);

// A scalar takes a tile's element type in arithmetic, and the common type in a comparison.
static_assert(is_same_v<Sum<Row<__half>, int>, Row<__half>>);
static_assert(is_same_v<Sum<Row<long long>, int>, Row<long long>>);
static_assert(is_same_v<decltype(ct::min(1, 2LL)), long long>);
static_assert(!ct::arithmetic_tile_convertible<Row<float>, double>);
static_assert(!ct::arithmetic_tile_convertible<Row<__half>, float>);
static_assert(!ct::arithmetic_tile_convertible<Row<int>, float>);
static_assert(!ct::arithmetic_tile_convertible<Row<int>, long long>);
static_assert(!ct::arithmetic_tile_convertible<Row<unsigned>, int>);
static_assert(is_same_v<ct::arithmetic_tile_comparison_t<Row<int>, double>, Row<double>>);
static_assert(is_same_v<decltype(Row<__half>{} > 0.0F), Row<bool>>);
static_assert(!ct::arithmetic_tile_comparable<Row<int>, unsigned>);
static_assert(!ct::arithmetic_tile_comparable<Row<int>, size_t>);

// Broadcasting.
static_assert(is_same_v<Sum<Tile<int, 4, 1>, Tile<int, 2, 1, 3>>, Tile<int, 2, 4, 3>>);
static_assert(is_same_v<Sum<Tile<int>, int>, Tile<int>>);
static_assert(is_same_v<Sum<const float*, Tile<int, 2, 2>>, Tile<const float*, 2, 2>>);
static_assert(!ct::broadcast_compatible<Tile<int, 8, 32>, Tile<int, 8, 16>>);
static_assert(!ct::broadcastable_to<Tile<int, 4, 8>, ct::shape<8>>);

// Conversions of whole tiles.
static_assert(std::is_convertible_v<Row<__half>, Row<float>> && std::is_convertible_v<Row<float*>, Row<const float*>>);
static_assert(!std::is_convertible_v<Row<int>, Row<float>> && std::is_constructible_v<Row<float>, Row<int>>);
static_assert(std::is_convertible_v<int, Tile<int>> && !std::is_constructible_v<Tile<int, 1>, int>);
static_assert(!std::is_convertible_v<Tile<float, 1>, float> && std::is_constructible_v<int, Tile<float, 1, 1>>);
static_assert(!std::is_constructible_v<float, Row<float>>);
static_assert(std::is_trivially_copyable_v<Row<__half>> && sizeof(Tile<__half, 3, 5>) == 30);

// Shapes and constants.
static_assert(ct::tile_shape<ct::shape<128, 176>> && ct::tile_shape<ct::shape<>> &&
              ct::tile_shape<ct::shape<4096, 4096>>);
static_assert(!ct::tile_shape<ct::shape<4, 0>> && !ct::tile_shape<ct::shape<4096, 4097>>);
static_assert(!ct::tile_shape<ct::shape<1U << 31, 1U << 31, 4>>);
static_assert(is_same_v<decltype(ct::extents{size_t{3}, 64_ic}), ct::extents<uint32_t, ct::dynamic_extent, 64>>);
static_assert(is_same_v<decltype(ct::shape{8_ic, 32_ic}), ct::shape<8, 32>>);
static_assert(is_same_v<decltype(-(4_ic * 3_ic)), ct::integral_constant<-12>>);
static_assert(010_ic == 10 && 0x1f_ic == 31 && 1'000_ic == 1000 && 5000000000_ic == 5000000000);
static_assert(ct::extents<int, 2, ct::dynamic_extent, 4, ct::dynamic_extent>{2, 3, 4, 5} == ct::shape<2, 3, 4, 5>{});
static_assert(ct::extents<int, 2, ct::dynamic_extent>{7}.extent(1) == 7);
static_assert(!ct::extents_equal(ct::extents{2, 3}, ct::shape<2>{}));

// Layouts.
static_assert(ct::layout_right_mapping{ct::extents{2, 3, 5}}.stride(0) == 15);
static_assert(ct::layout_left_mapping{ct::extents{2, 3, 5}}.stride(2) == 6);
static_assert(ct::layout_right_padded_mapping{ct::extents{2, 3, 10}, 4}.stride(0) == 36);
static_assert(ct::layout_left_padded_mapping<ct::shape<10, 3>, 8>::static_stride(1) == 16);
static_assert(ct::layout_right_mapping<ct::shape<3, ct::dynamic_extent>>::static_stride(0) == ct::dynamic_stride);
static_assert(ct::layout_strided_mapping{ct::extents{2, 3}, ct::strides{3, 1_ic}} ==
              ct::layout_right_mapping{ct::shape<2, 3>{}});
static_assert(std::is_trivially_copyable_v<tx::span<float, 2>> &&
              std::is_convertible_v<tx::span<float, 2>, tx::span<const float, 2>>);

// Results.
static_assert(is_same_v<decltype(ct::sum<1>(Tile<short, 8, 32>{})), Tile<short, 8, 1>>);
static_assert(is_same_v<decltype(ct::max_element(Row<float>{}, 0_ic)), Tile<unsigned, 1>>);
static_assert(is_same_v<ct::tile_transpose_t<Tile<int, 2, 4, 8>>, Tile<int, 4, 2, 8>>);
static_assert(is_same_v<ct::tile_load_t<Row<const __half*>>, Row<__half>>);
static_assert(is_same_v<ct::matmul_result_t<Tile<__half, 4, 8>, Tile<__half, 8, 2>>, Tile<__half, 4, 2>>);
static_assert(
    is_same_v<ct::matmul_result_t<Tile<__nv_bfloat16, 1, 4, 8>, Tile<__nv_bfloat16, 3, 8, 2>>, Tile<float, 3, 4, 2>>);
static_assert(ct::mma_compatible<Tile<int8_t, 4, 8>, Tile<uint8_t, 8, 2>, Tile<int, 4, 2>>);
static_assert(!ct::mma_compatible<Tile<float, 4, 8>, Tile<float, 4, 8>, Tile<float, 4, 8>>);
static_assert(!ct::mma_compatible<Tile<__half, 8, 8>, Tile<float, 8, 8>, Tile<float, 8, 8>>);
static_assert(!ct::storeable_tile<Row<const float*>> && !ct::loadable_tile<Row<void*>>);

}  // namespace
