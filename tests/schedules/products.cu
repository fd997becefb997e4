// The paths that plain products must take.
#include <cuda_fp16.h>
#include <cuda_tf32.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;

using In = const __half* __restrict__;
using Out = __half* __restrict__;
template <int... Lengths>
using Floats = ct::tile<float, ct::shape<Lengths...>>;
template <int... Lengths>
using Ints = ct::tile<int, ct::shape<Lengths...>>;

template <int Rows, int Columns, class T>
__tile__ auto tiles(T* data, int side) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{side, side}}, ct::shape<Rows, Columns>{}};
}

template <int TM, int TN, int TK = 64, class Operand = __half, class A, class B>
__tile__ void multiply(const A* a, const B* b, __half* c, int side) {
  const int i = ct::bid().x, j = ct::bid().y;
  auto acc = ct::zeros<Floats<TM, TN>>();
  for (int step : ct::irange(0, ct::ceildiv(side, TK))) {
    acc = ct::mma(ct::element_cast<Operand>(tiles<TM, TK>(a, side).load_masked(i, step)),
                  ct::element_cast<Operand>(tiles<TK, TN>(b, side).load_masked(step, j)), acc);
  }
  tiles<TM, TN>(c, side).store_masked(ct::element_cast<__half>(acc), i, j);
}

// has: persistent pairs | producer warpgroup | 4 TMA stages | wgmma<256 | Major::mn | wgmma_wait<1> | TMA stores
// lacks: sync_threads(
__tile_global__ void plain(In a, In b, Out c, int side) { multiply<128, 256>(a, b, c, side); }

// has: wgmma<176 | TMA stores | wait_for_previous_kernel
// lacks: tma_multicast | __restrict__
[[cutile::hint(0, num_cta_in_cga = 1, dependent_launch = true)]]
__tile_global__ void odd_width(In a, In b, Out c, int side) {
  multiply<128, 176>(a, b, c, side);
}

// has: wgmma<8, | TMA stages
__tile_global__ void swapped(In a, In b, Out c, int side) { multiply<8, 128>(a, b, c, side); }

// has: mma.sync | TMA stages
__tile_global__ void padded(In a, In b, Out c, int side) { multiply<4, 64>(a, b, c, side); }

// has: b_map | sub_pairs<f16> | wgmma<128, f16>(acc, &b_tile_fragments
__tile_global__ void dequantised(In a, const int8_t* __restrict__ b, Out c, int side) {
  multiply<128, 128>(a, b, c, side);
}

// has: wgmma<128, tf32>(acc, &b_tile_fragments | a_map | b_map
__tile_global__ void turned(const float* __restrict__ a, const float* __restrict__ b, Out c, int side) {
  multiply<128, 128, 32, __nv_tf32>(a, b, c, side);
}

// has: a_map | b_map | wgmma<128, tf32> | wgmma_wait<1>
// lacks: convert<tf32>
__tile_global__ void rounded(const float* __restrict__ a, const float* __restrict__ b, Out c, int side) {
  auto acc = ct::zeros<Floats<128, 128>>();
  for (int step : ct::irange(0, side / 32)) {
    acc = ct::mma(ct::element_cast<__nv_tf32>(tiles<128, 32>(a, side).load(0, step)),
                  ct::element_cast<__nv_tf32>(ct::transpose(tiles<128, 32>(b, side).load(0, step))), acc);
  }
  tiles<128, 128>(c, side).store(ct::element_cast<__half>(acc), 0, 0);
}

// has: nibbles_of( | mul_pairs<f16> | wgmma<16, f16>(acc, &weights_fragments | load<4>(&words | scales_map
__tile_global__ void four_bits(In a, const unsigned* __restrict__ b, In scales, Out c, int side) {
  auto acc = ct::zeros<Floats<16, 64>>();
  for (int step : ct::irange(0, side / 128)) {
    auto words = ct::reshape<ct::shape<64, 16, 1>>(tiles<64, 16>(b, side).load(0, step));
    auto bits = ct::reshape<ct::shape<64, 128>>(words >> 4 * tile2cu::arange<8, 2, 3>() & 15U);
    auto weights = ct::element_cast<__half>(bits) * ct::transpose(tiles<1, 64>(scales, side).load(step, 0));
    acc = ct::mma(tiles<16, 128>(a, side).load(0, step), ct::transpose(weights), acc);
  }
  tiles<16, 64>(c, side).store(ct::element_cast<__half>(acc), 0, 0);
}

// has: wgmma<64, f16> | wgmma<80, f16, f16, Major::k, Major::mn> | k_map | v_map | rows_outside
// lacks: copy_async
__tile_global__ void packed_heads_of_72(In q, In k, In v, const int* __restrict__ starts, float* __restrict__ out) {
  const int start = starts[ct::bid().x], length = starts[ct::bid().x + 1] - start;
  const auto rows = [&](const __half* data, int first) {
    return tile2cu::load_at<ct::shape<64, 72>>(tile2cu::span<const __half, 2>{data + start * 72, length, 72}, first, 0);
  };
  auto queries = rows(q, 0);
  auto acc = ct::zeros<Floats<64, 72>>();
  for (int first : ct::irange(0, length, 64)) {
    auto scores = ct::mma(queries, ct::transpose(rows(k, first)), ct::zeros<Floats<64, 64>>());
    acc = ct::mma(ct::element_cast<__half>(ct::exp(scores)), rows(v, first), acc * 0.5F);
  }
  tiles<64, 72>(out, 72).store(acc, 0, 0);
}

// has: a_map | b_map
__tile_global__ void after_an_acquire(In a, In b, Out c, int* __restrict__ arrived, int side) {
  ct::atomic_add<ct::memory_order::acq_rel, ct::thread_scope::device>(arrived, 1);
  multiply<128, 128>(a, b, c, side);
}

// has: c_map | c_bands_2
__tile_global__ void stored_in_both_arms(In a, In b, Out c, int side) {
  auto acc = ct::zeros<Floats<128, 128>>();
  for (int step : ct::irange(0, side / 64))
    acc = ct::mma(tiles<128, 64>(a, side).load_masked(0, step), tiles<64, 128>(b, side).load_masked(step, 0), acc);
  if (side >= 128) {
    tiles<128, 128>(c, side).store(ct::element_cast<__half>(acc), 0, 0);
  } else {
    tiles<128, 128>(c, side).store_masked(ct::element_cast<__half>(acc), 0, 0);
  }
}

// has: a_map | b_map | TMA stores
__tile_global__ void batched(In a, In b, Out c, int side) {
  const long long start = static_cast<long long>(ct::bid().z) * side * side;
  multiply<128, 128>(a + start, b + start, c + start, side);
}

// has: a_map | b_map | wgmma
__tile_global__ void pointers(In a, In b, Out c, int side) {
  auto rows = int(ct::bid().x) * 128 + ct::iota<Ints<128, 1>>();
  auto columns = int(ct::bid().y) * 128 + ct::iota<Ints<1, 128>>();
  auto left = a + rows * side + ct::iota<Ints<1, 64>>();
  auto right = b + ct::iota<Ints<64, 1>>() * side + columns;
  auto acc = ct::zeros<Floats<128, 128>>();
  for (int k = 0; k < side; k += 64) {
    acc = ct::mma(ct::load(left), ct::load(right), acc);
    left += 64;
    right += 64 * side;
  }
  ct::store(c + rows * side + columns, ct::element_cast<__half>(acc));
}

// The two operands do not fit together, and are never needed together.
// has: wgmma | union
// lacks: workspace
__tile_global__ void large_operands(In k, In v, Out out, int side) {
  auto queries = tiles<512, 16>(k, side).load(0, ct::bid().x);
  auto acc = ct::zeros<Floats<512, 16>>();
  for (int j : ct::irange(0, side / 128)) {
    auto scores = ct::mma(tiles<128, 512>(k, side).load(j, 0), queries, ct::zeros<Floats<128, 16>>());
    acc = ct::mma(ct::transpose(tiles<128, 512>(v, side).load(j, 0)), ct::element_cast<__half>(scores), acc);
  }
  tiles<512, 16>(out, side).store(ct::element_cast<__half>(acc), 0, ct::bid().x);
}

// has: gridDim.x - 1 - blockIdx.x | k_tile and v_tile in 3 TMA stages | wgmma_wait<1> | total_by_lane | * 128 + 127 >
// has: divide_moderate | unscaled
// has: float first_unscaled[ | float unscaled[
// lacks: k_tile_2 | sync_threads(2
__tile_global__ void two_loops(In q, In k, In v, Out out, int side, float scale) {
  const int i = ct::bid().x;
  auto queries = tiles<128, 128>(q, side).load(i, 0);
  auto peak = ct::full<Floats<128, 1>>(-INFINITY), total = ct::zeros<Floats<128, 1>>();
  auto acc = ct::zeros<Floats<128, 128>>();
  auto absorb = [&](int j, bool is_masked) {
    auto scores =
        ct::mma(queries, ct::transpose(tiles<128, 128>(k, side).load(j, 0)), ct::zeros<Floats<128, 128>>()) * scale;
    if (is_masked)
      scores = ct::select(j * 128 + ct::iota<Ints<1, 128>>() <= i * 128 + ct::iota<Ints<128, 1>>(), scores, -INFINITY);
    auto highest = ct::max(peak, ct::reduce_max<1>(scores));
    auto weights = ct::exp2(scores - highest);
    auto decay = ct::exp2(peak - highest);
    total = total * decay + ct::sum<1>(weights);
    acc = ct::mma(ct::element_cast<__half>(weights), tiles<128, 128>(v, side).load(j, 0), acc * decay);
    peak = highest;
  };
  for (int j : ct::irange(0, i / 2)) absorb(j, false);
  for (int j : ct::irange(i / 2, i + 1)) absorb(j, true);
  tiles<128, 128>(out, side).store(ct::element_cast<__half>(acc / total), i, 0);
}

// has: wgmma<64 | part < 2 | a_map | b_map
__tile_global__ void two_at_once(In a, In b, Out c, int side) {
  const auto pairs = [&](auto* data) {
    return ct::partition_view{ct::tensor_span{data, ct::extents{2, side, side}}, ct::shape<2, 64, 64>{}};
  };
  auto acc = ct::zeros<Floats<2, 64, 64>>();
  for (int step : ct::irange(0, side / 64))
    acc = ct::mma(pairs(a).load(0, ct::bid().x, step), pairs(b).load(0, step, ct::bid().y), acc);
  pairs(c).store(ct::element_cast<__half>(acc), 0, ct::bid().x, ct::bid().y);
}

// has: b_map | load<4>(&b_tile_values[r * 4], b_tile_part.at(r * 8, k))
__tile_global__ void floats_along_k(const float* __restrict__ a, const float* __restrict__ b, float* c, int side) {
  auto acc = ct::zeros<Floats<128, 128>>();
  for (int step : ct::irange(0, side / 32)) {
    acc = ct::mma(tiles<128, 32>(a, side).load(0, step), ct::transpose(tiles<128, 32>(b, side).load(0, step)), acc);
  }
  tiles<128, 128>(c, side).store(acc, 0, 0);
}

// The block's place takes divisions, which must stay out of the producer's loop.
// has: block_x = block % grid.x; | persistent
// lacks: int64_t(block % grid.x) * 128 + row
__tile_global__ void block_named_in_loop(In a, In b, Out c, int side) {
  auto acc = ct::zeros<Floats<128, 128>>();
  for (int step : ct::irange(0, side / 64))
    acc =
        ct::mma(tiles<128, 64>(a, side).load(ct::bid().x, step), tiles<64, 128>(b, side).load(step, ct::bid().y), acc);
  tiles<128, 128>(c, side).store(ct::element_cast<__half>(acc), ct::bid().x, ct::bid().y);
}

// Two blocks of it fit a multiprocessor.
// has: 4 consumer warps | k_tile and v_tile in 2 TMA stages
__tile_global__ void one_warpgroup(In q, In k, In v, Out out, int side) {
  auto queries = tiles<64, 128>(q, side).load(ct::bid().x, 0);
  auto acc = ct::zeros<Floats<64, 128>>();
  for (int j : ct::irange(0, side / 64)) {
    auto scores = ct::mma(queries, ct::transpose(tiles<64, 128>(k, side).load(j, 0)), ct::zeros<Floats<64, 64>>());
    acc = ct::mma(ct::element_cast<__half>(ct::exp2(scores)), tiles<64, 128>(v, side).load(j, 0), acc);
  }
  tiles<64, 128>(out, side).store(ct::element_cast<__half>(acc), ct::bid().x, 0);
}

// has: wgmma<256
__tile_global__ void wide_bytes(const int8_t* __restrict__ a, const int8_t* __restrict__ b, int* __restrict__ c,
                                int side) {
  auto acc = ct::zeros<Ints<128, 256>>();
  for (int step : ct::irange(0, side / 128))
    acc = ct::mma(tiles<128, 128>(a, side).load(0, step), ct::transpose(tiles<256, 128>(b, side).load(0, step)), acc);
  tiles<128, 256>(c, side).store(acc, 0, 0);
}

// has: float squares_by_lane | load<2>(&c_tile | load_if<2>(&c_tile
__tile_global__ void normed_update(In a, In b, float* __restrict__ c, int side) {
  const int i = ct::bid().x, j = ct::bid().y;
  auto acc = ct::zeros<Floats<128, 128>>();
  auto squares = ct::zeros<Floats<128, 1>>();
  for (int step : ct::irange(0, side / 64)) {
    auto rows = tiles<128, 64>(a, side).load_masked(i, step);
    squares += ct::sum<1>(ct::element_cast<float>(rows) * ct::element_cast<float>(rows));
    acc = ct::mma(rows, tiles<64, 128>(b, side).load_masked(step, j), acc);
  }
  tiles<128, 128>(c, side).store_masked(tiles<128, 128>(c, side).load_masked(i, j) + acc * ct::rsqrt(squares), i, j);
}

template <int TM, int TN, int TK, class Sum, class T>
__tile__ void multiply_in(const T* a, const T* b, Sum* c, int side) {
  const int i = ct::bid().x, j = ct::bid().y;
  auto acc = ct::zeros<ct::tile<Sum, ct::shape<TM, TN>>>();
  for (int step : ct::irange(0, side / TK))
    acc = ct::mma(tiles<TM, TK>(a, side).load(i, step), tiles<TK, TN>(b, side).load(step, j), acc);
  tiles<TM, TN>(c, side).store(acc, i, j);
}

// has: float acc[64] | a_tile_values[32] | b_tile_values[8] | load<4>(&a_tile_values | load<4>(&b_tile_values
__tile_global__ void floats(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int side) {
  multiply_in<128, 128, 16>(a, b, c, side);
}

// has: dp4a<
__tile_global__ void shallow_bytes(const int8_t* __restrict__ a, const int8_t* __restrict__ b, int* __restrict__ c,
                                   int side) {
  multiply_in<64, 64, 16>(a, b, c, side);
}

// has: 8 consumer warps | TMA stages | mma_m16n8k8<double>
__tile_global__ void doubles(const double* __restrict__ a, const double* __restrict__ b, double* __restrict__ c,
                             int side) {
  multiply_in<128, 128, 16>(a, b, c, side);
}

// has: mul<Rounding::unfused>
// lacks: mma.sync
[[cutile::hint(0, fuse_multiply_add = false)]]
__tile_global__ void unfused_doubles(const double* __restrict__ a, const double* __restrict__ b, double* __restrict__ c,
                                     int side) {
  multiply_in<32, 32, 16>(a, b, c, side);
}

// has: its threads share the copies | cp.async stages | TMA stages | shrink_registers<72> | wgmma_wait<1>
// lacks: sync_threads(
__tile_global__ void gathered_rows(In a, In b, const int* __restrict__ order, Out c, int side) {
  const auto rows = ct::load(order + ct::iota<Ints<128, 1>>());
  auto acc = ct::zeros<Floats<128, 256>>();
  for (int step : ct::irange(0, side / 64)) {
    acc = ct::mma(ct::load(a + rows * side + step * 64 + ct::iota<Ints<1, 64>>()),
                  tiles<64, 256>(b, side).load(step, ct::bid().x), acc);
  }
  tiles<128, 256>(c, side).store(ct::element_cast<__half>(acc), 0, ct::bid().x);
}

// Attention is faster without a producer that copies.
// has: cp.async stages | wgmma
// lacks: its threads share the copies
__tile_global__ void gathered_keys(In q, In k, In v, const int* __restrict__ chosen, Out c, int side) {
  const auto queries = tiles<128, 64>(q, side).load(ct::bid().x, 0);
  auto acc = ct::zeros<Floats<128, 64>>();
  for (int first = 0; first < side; first += 64) {
    const auto at = ct::load(chosen + first + ct::iota<Ints<64>>());
    const auto offsets = ct::reshape<ct::shape<64, 1>>(at) * 64 + ct::iota<Ints<1, 64>>();
    const auto scores = ct::mma(queries, ct::transpose(ct::load(k + offsets)), ct::zeros<Floats<128, 64>>());
    acc = ct::mma(ct::element_cast<__half>(ct::select(at > 0, ct::exp2(scores), 0.0F)), ct::load(v + offsets), acc);
  }
  tiles<128, 64>(c, side).store(ct::element_cast<__half>(acc), ct::bid().x, 0);
}

// A position from memory may be negative, and such a tile comes row by row.
// has: TMA stages | a_row_map | wgmma_wait<1>
__tile_global__ void packed_rows(In a, In b, const int* __restrict__ starts, Out c, int side) {
  const int end = starts[ct::bid().x + 1];
  auto acc = ct::zeros<Floats<128, 128>>();
  for (int k : ct::irange(starts[ct::bid().x], end, 64)) {
    const auto rows = [&](In data) {
      return tile2cu::load_at<ct::shape<64, 128>>(tile2cu::span<const __half, 2>{data, end, side}, k, 0);
    };
    acc = ct::mma(ct::transpose(rows(a)), rows(b), acc);
  }
  tiles<128, 128>(c, side).store(ct::element_cast<__half>(acc), ct::bid().x, 0);
}

// has: product_2 | wgmma_wait<1>
__tile_global__ void scaled_steps(In a, In b, const float* __restrict__ scales, Out c, int side) {
  auto acc = ct::zeros<Floats<128, 128>>();
  for (int step : ct::irange(0, side / 64)) {
    acc += scales[step] * ct::mma(tiles<128, 64>(a, side).load(0, step), tiles<64, 128>(b, side).load(step, 0),
                                  ct::zeros<Floats<128, 128>>());
  }
  tiles<128, 128>(c, side).store(ct::element_cast<__half>(acc), 0, 0);
}

// has: exact_2 | wgmma_wait<1>
__tile_global__ void scaled_integers(const int8_t* __restrict__ a, const int8_t* __restrict__ b,
                                     const float* __restrict__ scales, Out c, int side) {
  auto acc = ct::zeros<Floats<128, 64>>();
  for (int k = 0; k < side; k += 128) {
    const auto exact =
        ct::matmul(tiles<128, 128>(a, side).load(0, k / 128), ct::transpose(tiles<64, 128>(b, side).load(0, k / 128)));
    acc = ct::fma(ct::element_cast<float>(exact), ct::load(scales + k + ct::iota<Ints<128, 1>>()), acc);
  }
  tiles<128, 64>(c, side).store(ct::element_cast<__half>(acc), 0, 0);
}

// Two of the products can be in flight at once, but not all four.
// has: wgmma_wait<1>
// lacks: wgmma_wait<3>
__tile_global__ void four_products(In a, In b, float* __restrict__ c, int side) {
  const auto rows = tiles<128, 64>(a, side).load(0, 0);
  for (int step : ct::irange(0, side / 512)) {
    const auto largest = [&](int i) {
      return ct::reduce_max<1>(
          ct::mma(rows, tiles<64, 128>(b, side).load(0, 4 * step + i), ct::zeros<Floats<128, 128>>()));
    };
    const auto first = largest(0), second = largest(1), third = largest(2), fourth = largest(3);
    tiles<128, 1>(c, side).store(first + second + third + fourth, 0, step);
  }
}

// The real part of a complex product takes one loop, and no copy of its operands.
// has: load_member<2, 2, 0> | load_member<2, 2, 1>
// lacks: is whole | are whole
__tile_global__ void real_part(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
                               int side) {
  using Pairs = ct::shape<1, 2>;
  auto acc = ct::zeros<Floats<64, 64>>();
  for (int step : ct::irange(0, side / 16)) {
    const auto x = tiles<64, 16>(a, side).load(0, step);
    const auto y = tiles<8, 128>(b, side).load(step, 0);
    acc = ct::mma(tile2cu::window<ct::shape<64, 8>, Pairs>(x, 0, 0), tile2cu::window<ct::shape<8, 64>, Pairs>(y, 0, 0),
                  acc);
    acc = ct::mma(-tile2cu::window<ct::shape<64, 8>, Pairs>(x, 0, 1), tile2cu::window<ct::shape<8, 64>, Pairs>(y, 0, 1),
                  acc);
  }
  tiles<64, 64>(c, side).store(acc, 0, 0);
}
