// Each marked line must get one error, with the words given. Those marked `strict` compile unless TILE2CU_STRICT is
// set.
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <cuda_tile.h>

namespace ct = cuda::tiles;

template <class E, size_t... Lengths>
using Tile = ct::tile<E, ct::shape<Lengths...>>;

template <class E>
using View = ct::partition_view<ct::tensor_span<E, ct::shape<64>>, ct::shape<8>>;

void operands(Tile<float, 8> x, Tile<int, 8> i, Tile<float, 4, 8> matrix, Tile<__nv_fp8_e4m3, 8> fp8) {
  x + ct::transpose(matrix);                       // error: do not broadcast
  x * 0.5;                                         // error: would be narrowed
  i < Tile<unsigned, 8>{};                         // error: would be narrowed
  i * 0.5;                                         // error: would be narrowed
  (i > 0) + 1;                                     // error: would be narrowed
  ct::min(4U, 1);                                  // error: would be narrowed
  fp8 + fp8;                                       // error: convert fp4, fp8 and tf32
  x & x;                                           // error: needs integer elements
  ct::exp(i);                                      // error: a math function needs
  ct::sum<2>(matrix);                              // error: below the tile's rank
  ct::reshape<ct::shape<4, 4>>(x);                 // error: keep the number of elements
  ct::broadcast<ct::shape<8, 4>>(x);               // error: does not broadcast to this shape
  ct::permute(matrix, ct::dimension_map<1, 1>{});  // error: each axis of the tile once
  ct::cat<1>(matrix, Tile<float, 8, 8>{});         // error: equal lengths on every other axis
  ct::insert(matrix, x, 0, 0);                     // error: a part of the tile's rank
  ct::insert(x, Tile<float, 16>{}, 0);             // error: must divide the tile's
  ct::insert(i, x, 0);                             // error: the part would be narrowed
  ct::repack<char, 1>(x);                          // error: repack needs a tile, and an axis
  ct::repack<short, 0>(i > 0);                     // error: must fill whole elements
  ct::matmul(matrix, matrix);                      // error: MxK, KxN and MxN
  ct::iota<Tile<int8_t, 256>>();                   // error: does not fit
  ct::zeros<Tile<char, 8192, 4096>>();             // error: at most 2^24 elements
}

void accesses(Tile<__half*, 8> pointers, View<const float> input, View<int> counts, View<__nv_fp8_e4m3> fp8) {
  ct::store(pointers, input.load(0));             // error: stored values would be narrowed
  ct::store(pointers, Tile<__half, 4>{});         // error: shape of their destination
  ct::load_masked(pointers, Tile<bool, 2, 8>{});  // error: the mask does not broadcast
  ct::atomic_max<ct::memory_order::relaxed>(Tile<short*, 8>{}, Tile<short, 8>{});  // error: 32- or 64-bit integers
  ct::atomic_load<ct::memory_order::release>(pointers);                            // error: relaxed or acquire
  input.store(input.load(0), 0);                                                   // error: cannot store to const
  input.load(0, 0);                                                                // error: one index for each axis
  counts.load_masked<ct::view_padding::nan>(0);                                    // error: only floating elements
  fp8.load_masked<ct::view_padding::positive_inf>(0);                              // error: has no infinity
}

void formats(Tile<float, 8> x, Tile<int, 8> i, Tile<__nv_fp4_e2m1, 32, 32> fp4, Tile<__nv_fp8_e4m3, 32, 32> fp8,
             Tile<__nv_fp8_e8m0, 32, 2> scales, Tile<float, 32, 32> sums, View<__nv_fp4_e2m1> elements,
             View<__nv_fp8_ue5m3> factors) {
  Tile<int, 2, 2>({1, 2, 3, 4});                                   // error: the list must have the tile's shape
  ct::powi(x, 2U);                                                 // error: the exponent of powi
  ct::add(x, x, ct::round_ties_to_away_t{});                       // error: only ct::element_cast to tf32
  ct::element_cast<__half>(x, ct::round_toward_positive_t{});      // error: lacks that rounding mode
  ct::element_cast<__nv_fp8_e8m0>(x, ct::round_ties_to_even_t{});  // error: lacks that rounding mode
  ct::element_cast<int>(x, ct::round_toward_zero_t{});             // error: only from floating to floating
  ct::element_cast<short>(i, ct::saturate_finite_t{});             // error: a saturation mode applies only
  ct::zeros<Tile<__nv_fp8_e8m0, 8>>();                             // error: has no zero
  ct::element_bitcast<char>(fp4);                                  // error: an fp4 element has 4 bits
  elements.load_masked<ct::view_padding::nan>(0);                  // error: only be padded with zero
  factors.load_masked<ct::view_padding::negative_zero>(0);         // error: has no sign
  ct::mma(fp4, fp4, sums);                                         // error: ct::scaled_mma for fp4
  ct::scaled_mma(fp4, scales, fp4, scales, sums);                  // error: Mx(K/V)
  ct::scaled_mma(fp4, scales, fp8, ct::transpose(scales), sums);   // error: one type for both operands
  ct::scaled_mma(fp8, scales, fp8, ct::transpose(scales), sums);   // error: for each 32 elements
}

void products(Tile<__nv_fp8_e4m3, 8, 8> a, Tile<__nv_fp8_e5m2, 8, 8> b, Tile<float, 4, 8> matrix, Tile<float, 8> x,
              View<__nv_fp8_e8m0> scales) {
  ct::matmul(a, b);       // strict: also e4m3 with e5m2
  ct::matmul(matrix, x);  // strict: takes no vector
  scales.load_masked(0);  // strict: must be padded with NaN
}

void extensions(Tile<float, 8> x, Tile<float*, 8> pointers, Tile<double, 8> wide, Tile<int, 8> i) {
  ct::zeros<Tile<float, 6>>();                             // strict: power of two
  x += x;                                                  // strict: no compound assignment
  ct::select(x > 0, x, 0.0F);                              // strict: operands of select
  ct::store(pointers, 1.0F);                               // strict: need the full shape
  ct::sum(x);                                              // strict: needs an axis
  ct::sum<0>(x > 0);                                       // strict: a sum of bool is its parity
  ct::load_masked(pointers, true, 0.0);                    // strict: padding must not be narrowed
  ct::div(wide, wide, ct::round_approximate_t{});          // strict: only float
  i < 4U;                                                  // strict: would be narrowed
  i * 0.5F;                                                // strict: would be narrowed
  ct::store(pointers, i);                                  // strict: stored values would be narrowed
  x[0];                                                    // strict: takes no subscript
  ct::sin(x, ct::round_approximate_t{});                   // strict: takes no mode
  ct::atomic_max<ct::memory_order::relaxed>(pointers, x);  // strict: atomic min and max need
}
