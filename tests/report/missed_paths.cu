// Each kernel misses a fast path for its array `a`, or for its result `c`, and takes it when EDITED is defined. The
// line before it has the target, the path, a part of the reason, and a part of the suggested edit.
#include <cuda_fp16.h>
#include <cuda_tf32.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

#ifdef EDITED
#define EDIT(before, ...) __VA_ARGS__
#define REMOVED(...)
#else
#define EDIT(before, ...) before
#define REMOVED(...) __VA_ARGS__
#endif

using In = const __half* __restrict__;
using Out = __half* __restrict__;
using Indices = const int* __restrict__;
template <int... Lengths>
using Floats = ct::tile<float, ct::shape<Lengths...>>;
template <int... Lengths>
using Ints = ct::tile<int, ct::shape<Lengths...>>;

template <int Rows = 64, int Columns = 64, class T>
__tile__ auto tiles(T* data, int n) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{n, n}}, ct::shape<Rows, Columns>{}};
}

template <class T, class Strides>
__tile__ auto strided(T* data, int n, Strides strides) {
  return ct::partition_view{ct::tensor_span{data, ct::layout_strided_mapping{ct::extents{n, n}, strides}},
                            ct::shape<64, 64>{}};
}

template <class Left>
__tile__ Floats<64, 64> sum_over(In b, int n, Left left) {
  auto acc = ct::zeros<Floats<64, 64>>();
  for (int k : ct::irange(0, n / 64)) acc = ct::mma(left(k), tiles(b, n).load(k, 0), acc);
  return acc;
}

template <class Left>
__tile__ void multiply(In b, __half* c, int n, Left left) {
  tiles(c, n).store(ct::element_cast<__half>(sum_over(b, n, left)), ct::bid().x, 0);
}

template <class Right>
__tile__ void multiply_once(Right right, In b, __half* c, int n) {
  tiles(c, n).store(ct::element_cast<__half>(ct::mma(tiles(b, n).load(0, 0), right, ct::zeros<Floats<64, 64>>())), 0,
                    0);
}

template <int M, int N, int K, class Operand = __half, class T>
__tile__ void shaped(const T* a, float* c, int n) {
  auto acc = ct::zeros<Floats<M, N>>();
  for (int k : ct::irange(0, n / K)) {
    acc = ct::mma(ct::element_cast<Operand>(tiles<M, K>(a, n).load(0, k)),
                  ct::element_cast<Operand>(ct::transpose(tiles<N, K>(a, n).load(1, k))), acc);
  }
  tiles<M, N>(c, n).store(acc, 0, 0);
}

__tile__ auto square(In a, int n, int k) { return a + ct::iota<Ints<64, 1>>() * n + k * 64 + ct::iota<Ints<1, 64>>(); }

#ifdef FOR_sm_90a

// sm_90a | TMA load | allow_tma = false | remove it
__tile_global__ void forbidden(In a, In b, Out c, int n) {
  multiply(b, c, n, [&](int k) {
    REMOVED([[cutile::hint(0, allow_tma = false)]]) auto left = tiles(a, n).load(0, k);
    return left;
  });
}

// sm_90a | TMA load | warp_specialize = false | remove it
REMOVED([[cutile::hint(0, warp_specialize = false)]])
__tile_global__ void unspecialised(In a, In b, Out c, int n) {
  multiply(b, c, n, [&](int k) { return tiles(a, n).load(0, k); });
}

// sm_90a | TMA load | no warp left | fewer warps
[[cutile::hint(0, num_worker_warps_per_cta = EDIT(32, 4))]]
__tile_global__ void crowded(In a, In b, Out c, int n) {
  multiply(b, c, n, [&](int k) { return tiles(a, n).load(0, k); });
}

// sm_90a | TMA load | of 'c', may touch the same memory | __restrict__
__tile_global__ void aliased(EDIT(const __half*, In) a, In b, EDIT(__half*, Out) c, int n) {
  *c = __half(0);
  multiply(b, c, n, [&](int k) { return tiles(a, n).load(0, k); });
}

// sm_90a | TMA load | its order with the atomic | relaxed
__tile_global__ void ordered(const __half* a, In b, Out c, int* __restrict__ flag, int n) {
  ct::atomic_add(flag, 1, EDIT(ct::memory_order_acquire_t{}, ct::memory_order_relaxed_t{}));
  multiply(b, c, n, [&](int k) { return tiles(a, n).load(0, k); });
}

// sm_90a | TMA load | padding is not zero | pad with zero
__tile_global__ void padded(In a, In b, Out c, int n) {
  multiply(b, c, n, [&](int k) {
    return EDIT(tiles(a, n).load_masked<ct::view_padding::negative_inf>(0, k),
                ct::select(k * 64 + ct::iota<Ints<1, 64>>() < n, tiles(a, n).load_masked(0, k), __half(-INFINITY)));
  });
}

// sm_90a | TMA load | an extent does not follow from the parameters | pass it as a parameter
__tile_global__ void extent_in_memory(In a, In b, Out c, Indices rows, int m, int n) {
  const ct::tensor_span span{
      a, ct::layout_strided_mapping{ct::extents{n, EDIT(*rows, m)}, ct::strides{n, ct::integral_constant<1>{}}}};
  multiply(b, c, n, [&](int k) { return ct::partition_view{span, ct::shape<64, 64>{}}.load_masked(0, k); });
}

// sm_90a | TMA load | the stride is 1001, which is no multiple of 8 | make it a multiple of 8
__tile_global__ void odd_stride(In a, In b, Out c, int n) {
  multiply(b, c, n, [&](int k) { return strided(a, n, ct::shape<EDIT(1001, 1008), 1>{}).load(0, k); });
}

// sm_90a | TMA load | no stride is the constant 1 | constant 1
__tile_global__ void spaced(In a, In b, Out c, int n) {
  multiply(b, c, n, [&](int k) { return strided(a, n, ct::shape<1024, EDIT(2, 1)>{}).load(0, k); });
}

// sm_90a | vector accesses | no neighbours along the axis whose stride is 1 | take several
__tile_global__ void one_column(In a, Out c, int n) {
  tiles<1024, EDIT(1, 8)>(c, n).store(tiles<1024, EDIT(1, 8)>(a, n).load(0, 0), 0, 0);
}

// sm_90a | TMA store | an offset of the base pointer may be negative | assume_bounded_below<0>
__tile_global__ void signed_offset(In a, In b, Out c, Indices starts, int n) {
  const int start = EDIT(*starts, ct::assume_bounded_below<0>(*starts)) * 8;
  multiply(b, c + start, n, [&](int k) { return tiles(a, n).load(0, k); });
}

// sm_90a | TMA load | the tile's position may be negative | assume_bounded_below<0>
__tile_global__ void signed_position(In a, In b, Out c, Indices starts, int n) {
  const tx::span<const __half, 2> sequence{a, starts[1], n};
  const int start = EDIT(*starts, ct::assume_bounded_below<0>(*starts));
  // Rows of 128 bytes could come one by one.
  auto sums = ct::zeros<ct::tile<float, ct::shape<64, 64>>>();
  for (int k : ct::irange(0, n / 32))
    sums = ct::mma(tx::load_at<ct::shape<64, 32>>(sequence, start, k * 32), tiles<32, 64>(b, n).load(k, 0), sums);
  tiles(c, n).store(ct::element_cast<__half>(sums), 0, 0);
}

// sm_90a | TMA load | is not known to be a multiple of 8 elements | assume_divisible<8>
__tile_global__ void unaligned_offset(In a, In b, Out c, const unsigned* __restrict__ starts, int n) {
  const unsigned start = EDIT(*starts, ct::assume_divisible<8>(*starts));
  multiply(b, c, n, [&](int k) { return tiles(a + start, n).load(0, k); });
}

// sm_90a | TMA load | the base pointer is not a parameter | add an offset
__tile_global__ void loaded_pointer(In a, const __half* const* __restrict__ table, In b, Out c, int n) {
  const __half* base = EDIT(ct::assume_aligned<16>(table[ct::bid().x]), a + size_t(ct::bid().x) * 4096);
  multiply(b, c, n, [&](int k) { return tiles(base, n).load(0, k); });
}

// sm_90a | TMA load | depends on a tile | compute them from scalars
__tile_global__ void gathered(In a, In b, Out c, Indices order, int n) {
  auto rows = EDIT(ct::load(order + ct::iota<Ints<64, 1>>()), int(ct::bid().x) * 64 + ct::iota<Ints<64, 1>>());
  multiply(b, c, n, [&](int k) { return ct::load(a + rows * n + k * 64 + ct::iota<Ints<1, 64>>()); });
}

// sm_90a | TMA load | depends on 'steps', where the write | __restrict__
__tile_global__ void aliased_position(In a, In b, EDIT(__half*, Out) c, EDIT(const int*, Indices) steps, int n) {
  multiply(b, c, n, [&](int k) { return tiles(a, n).load(0, steps[k]); });
}

// sm_90a | TMA load | not linear in the tile's coordinates | a start plus ct::iota
[[cutile::hint(0, persistent = false)]]
__tile_global__ void gathered_once(In a, In b, Out c, int n) {
  const auto rows = ct::iota<Ints<64, 1>>();
  multiply_once(ct::load(a + EDIT(rows * rows, rows) * n + ct::iota<Ints<1, 64>>()), b, c, n);
}

// sm_90a | TMA load | the mask is more than bounds | only by bounds
[[cutile::hint(0, persistent = false)]]
__tile_global__ void masked_once(In a, In b, Out c, int n) {
  const auto rows = ct::iota<Ints<64, 1>>();
  multiply_once(ct::load_masked(square(a, n, 0), EDIT(rows % 2 == 0, rows < n)), b, c, n);
}

// sm_90a | TMA load | a lower bound is not 0 | move the base pointer
__tile_global__ void lower_bound(In a, In b, Out c, int n, int first) {
  const auto rows = int(ct::bid().x) * 64 + ct::iota<Ints<64, 1>>();
  const auto columns = ct::iota<Ints<1, 64>>();
  multiply_once(EDIT(ct::load_masked(a + rows * n + columns, rows >= first),
                     tx::load_at<ct::shape<64, 64>>(ct::tensor_span{a + first * n, ct::extents{n - first, n}},
                                                    int(ct::bid().x) * 64 - first, 0)),
                b, c, n);
}

// sm_90a | TMA load | a stride is not positive | forwards
[[cutile::hint(0, persistent = false)]]
__tile_global__ void backwards(In a, In b, Out c, int n) {
  multiply_once(ct::load(a + ct::iota<Ints<64, 1>>() * EDIT(-1024, 1024) + ct::iota<Ints<1, 64>>()), b, c, n);
}

// sm_90a | TMA load | more than 31 bits | a view with extents
__tile_global__ void far(In a, In b, Out c, int n, size_t height) {
  const long long first = ct::bid().x * 64LL;
  const auto rows = first + ct::iota<ct::tile<long long, ct::shape<64, 1>>>();
  multiply_once(EDIT(ct::load(a + rows * n + ct::iota<Ints<1, 64>>()),
                     tx::load_at<ct::shape<64, 64>>(ct::tensor_span{a, ct::extents{height, n}}, first, 0)),
                b, c, n);
}

// sm_90a | TMA load | is longer than 256 | shorten it
__tile_global__ void wide_halo(In a, Out c, int n) {
  constexpr int kWidth = EDIT(256, 128);
  const auto halo = tx::load_at<ct::shape<16, kWidth + 2>>(ct::tensor_span{a, ct::extents{n, n}}, 0, -1);
  using Shape = ct::shape<16, kWidth>;
  tiles<16, kWidth>(c, n).store(tx::window<Shape>(halo, 0, 0) + tx::window<Shape>(halo, 0, 2), 0, 0);
}

// sm_90a | TMA load | tiles at a border | pad with zero
__tile_global__ void bordered(In a, Out c, int n) {
  for (int i : ct::irange(0, n / 32)) {
    const ct::tensor_span image{a, ct::extents{n, n}};
    const auto halo = tx::load_at<ct::shape<34, 64>, tx::border::EDIT(clamp, zero)>(image, i * 32 - 1, 0);
    using Shape = ct::shape<32, 64>;
    tiles<32, 64>(c, n).store(tx::window<Shape>(halo, 0, 0) + tx::window<Shape>(halo, 2, 0), i, 0);
  }
}

// sm_90a | TMA load | the per-thread code | __restrict__
__tile_global__ void beside_threads(EDIT(const __half*, In) a, In b, Out c, int* flags, int n) {
  tx::per_thread<32>([=](int thread) { flags[thread] = 1; });
  multiply_once(tiles(a, n).load(0, 0), b, c, n);
}

// sm_90a | TMA load | its order with the cluster_sync | behind the load
[[tile2cu::cluster(2)]]
__tile_global__ void clustered(In a, In b, Out c, int n) {
  REMOVED(tx::cluster_sync();)
  multiply_once(tiles(a, n).load(0, 0), b, c, n);
  EDIT(, tx::cluster_sync();)
}

// sm_90a | TMA load | roles of its own | through a channel
__tile_global__ void own_roles(In a, Out c, int n) {
  tx::channel<ct::tile<__half, ct::shape<64, 64>>, 2> ready;
  const auto load = [&](int k) { return tiles(a, n).load(0, k); };
  const auto square_all = [&] {
    auto acc = ct::zeros<Floats<64, 64>>();
    for (int k : ct::irange(0, n / 64)) {
      const auto tile = EDIT(load(k), ready.pop());
      acc = ct::mma(tile, tile, acc);
    }
    tiles(c, n).store(ct::element_cast<__half>(acc), 0, 0);
  };
  tx::specialize(tx::role<1>([&] { EDIT(, for (int k : ct::irange(0, n / 64)) ready.push(load(k));) }),
                 tx::role<4>(square_all));
}

// sm_90a | TMA store | whole bands of 16 rows | a multiple of 64 rows
__tile_global__ void short_result(In a, In b, Out c, int n) {
  constexpr int kRows = EDIT(20, 64);
  const auto sum = ct::mma(tiles<kRows>(a, n).load(0, 0), tiles(b, n).load(0, 0), ct::zeros<Floats<kRows, 64>>());
  tiles<kRows>(c, n).store(ct::element_cast<__half>(sum), 0, 0);
}

// sm_90a | TMA store | of 'done', may touch the same memory | __restrict__
__tile_global__ void two_outputs(In a, In b, EDIT(__half*, Out) c, EDIT(int*, int* __restrict__) done, int n) {
  multiply(b, c, n, [&](int k) { return tiles(a, n).load(0, k); });
  *done = 1;
}

// sm_90a | TMA store | stands in a loop | a block of its own
__tile_global__ void stored_in_loop(In a, In b, Out c, int n) {
  EDIT(for (int i : ct::irange(0, n / 64)), const int i = ct::bid().x;) {
    tiles(c, n).store(
        ct::element_cast<__half>(ct::mma(tiles(a, n).load(i, 0), tiles(b, n).load(0, i), ct::zeros<Floats<64, 64>>())),
        i, 0);
  }
}

// sm_90a | TMA store | the stride is 1004 | make it a multiple of 8
__tile_global__ void odd_output(In a, In b, Out c, int n) {
  const auto sum = sum_over(b, n, [&](int k) { return tiles(a, n).load(0, k); });
  strided(c, n, ct::shape<EDIT(1004, 1008), 1>{}).store(ct::element_cast<__half>(sum), 0, 0);
}

// sm_90a | tensor cores | the operands are f32 and f32 | __nv_tf32
__tile_global__ void floats(const float* __restrict__ a, float* __restrict__ c, int n) {
  shaped<64, 64, 32, EDIT(float, __nv_tf32)>(a, c, n);
}

template <int Batch, int Side>
__tile__ void multiply_batch(const __half* a, float* c) {
  const auto places = ct::iota<Ints<Batch, Side, Side>>();
  ct::store(c + places,
            ct::mma(ct::load(a + places), ct::load(a + 4096 + places), ct::zeros<Floats<Batch, Side, Side>>()));
}

// sm_90a | tensor cores | a batch of 2 | __restrict__
__tile_global__ void batched(EDIT(const __half*, In) a, EDIT(float*, float* __restrict__) c) {
  multiply_batch<2, 32>(a, c);
}

// sm_90a | tensor cores | M * N * K below 16384 | larger
__tile_global__ void small_batch(In a, float* __restrict__ c) { multiply_batch<4, EDIT(16, 32)>(a, c); }

// sm_90a | tensor cores | M is 1 | at least 2 rows
__tile_global__ void one_row(In a, float* __restrict__ c, int n) { shaped<EDIT(1, 2), 32, 32>(a, c, n); }

// sm_90a | tensor cores | N is 3 | multiple of 8
__tile_global__ void odd_width(In a, float* __restrict__ c, int n) { shaped<32, EDIT(3, 8), 32>(a, c, n); }

// sm_90a | tensor cores | K is 8 | multiple of 16
__tile_global__ void odd_depth(In a, float* __restrict__ c, int n) { shaped<64, 64, EDIT(8, 16)>(a, c, n); }

// sm_90a | wgmma | M is 96 | multiple of 64
__tile_global__ void odd_height(In a, float* __restrict__ c, int n) { shaped<EDIT(96, 128), 64, 32>(a, c, n); }

// sm_90a | wgmma | on 2 warps | multiple of 4
[[cutile::hint(0, num_worker_warps_per_cta = EDIT(2, 4))]]
__tile_global__ void few_warps(In a, float* __restrict__ c, int n) {
  shaped<64, 64, 32>(a, c, n);
}

// sm_90a | wgmma | do not fit the registers of 4 warps | 8 warps
[[cutile::hint(0, num_worker_warps_per_cta = EDIT(4, 8))]]
__tile_global__ void large_sums(In a, float* __restrict__ c, int n) {
  shaped<128, 256, 32>(a, c, n);
}

// sm_90a | wgmma | N is 24, on 8 warps | multiple of 16
[[cutile::hint(0, num_worker_warps_per_cta = 8)]]
__tile_global__ void split_width(In a, float* __restrict__ c, int n) {
  shaped<64, EDIT(24, 32), 32>(a, c, n);
}

// sm_90a | wgmma | N is 264, on 4 warps | at most 256
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void too_wide(In a, float* __restrict__ c, int n) {
  shaped<64, EDIT(264, 256), 32>(a, c, n);
}

// sm_90a | vector accesses | the mask can change from one neighbour to the next | ct::select
__tile_global__ void masked(In a, Out c) {
  const auto index = int(ct::bid().x) * 1024 + ct::iota<Ints<1024>>();
  ct::store(c + index, EDIT(ct::load_masked(a + index, index % 3 == 0),
                            ct::select(index % 3 == 0, ct::load(a + index), __half(0))));
}

// sm_90a | vector accesses | an address of its own | a start plus ct::iota
__tile_global__ void indexed(In a, Out c, Indices order) {
  const auto index = int(ct::bid().x) * 1024 + ct::iota<Ints<1024>>();
  ct::store(c + index, ct::load(a + EDIT(ct::load(order + index), index)));
}

// sm_90a | vector accesses | the base pointer is not known to be a multiple of 16 bytes | assume_aligned<16>
__tile_global__ void unaligned_pointer(const __half* const* __restrict__ table, Out c) {
  const auto index = ct::iota<Ints<1024>>();
  ct::store(c + index, ct::load(EDIT(*table, ct::assume_aligned<16>(*table)) + index));
}

// sm_90a | TMA load | each lane reads one of its own | odd multiple of 16 bytes
__tile_global__ void rows_in_lanes(const uint8_t* __restrict__ a, int* __restrict__ c, int n) {
  auto halo = tx::load_at<ct::shape<48, EDIT(64, 48)>>(ct::tensor_span{a, ct::extents{n, n}}, 0, 0);
  int best = 0;
  for (int dy = 0; dy < 17; ++dy) {
    for (int dx = 0; dx < 17; ++dx)
      best = ct::max(best, ct::sum(ct::element_cast<int>(tx::window<ct::shape<32, 32>>(halo, dy, dx))));
  }
  ct::store(c + tx::arange<32>(), tx::arange<32>(best));
}

// sm_90a | vector accesses | the tile's rows are 62 elements long | multiple of 8
__tile_global__ void odd_rows(In a, Out c, int n) {
  using Shape = ct::shape<64, EDIT(62, 64)>;
  tx::store_at(ct::tensor_span{c, ct::extents{n, n}}, tx::load_at<Shape>(ct::tensor_span{a, ct::extents{n, n}}, 0, 0),
               0, 0);
}

#else

// sm_80 | pipelining | stages = 1 | remove it
REMOVED([[cutile::hint(0, stages = 1)]])
__tile_global__ void one_stage(In a, In b, Out c, int n) {
  multiply(b, c, n, [&](int k) { return tiles(a, n).load(0, k); });
}

// sm_80 | pipelining | shared memory is too small | smaller tiles
__tile_global__ void large_stages(In a, float* __restrict__ c, int n) { shaped<128, 128, EDIT(256, 64)>(a, c, n); }

// sm_80 | pipelining | decides when it ends | a span or a view
__tile_global__ void open_loop(In a, In b, float* __restrict__ c, int n) {
  auto acc = ct::zeros<Floats<64, 64>>();
  for (int k : ct::irange(0, n / 64)) {
    acc = ct::mma(EDIT(ct::load(square(a, n, k)), tiles(a, n).load_masked(0, k)), tiles(b, n).load_masked(k, 0), acc);
    if (float(ct::reduce_max<0>(ct::reduce_max<1>(acc))) > 100) break;
  }
  tiles(c, n).store(acc, 0, 0);
}

// sm_80 | pipelining | depends on what the loop computes | from the loop's index
__tile_global__ void chained(In a, In b, float* __restrict__ c, int n) {
  auto acc = ct::zeros<Floats<64, 64>>();
  for (int k : ct::irange(0, n / 64)) {
    const int position = EDIT(int(ct::reduce_max<0>(ct::reduce_max<1>(acc))), k);
    acc = ct::mma(tiles(a, n).load(0, position), tiles(b, n).load(k, 0), acc);
  }
  tiles(c, n).store(acc, 0, 0);
}

// sm_80 | pipelining | of 'c', may touch the same memory | __restrict__
__tile_global__ void written_in_loop(EDIT(const __half*, In) a, In b, EDIT(__half*, Out) c, int n) {
  multiply(b, c, n, [&](int k) {
    c[k] = __half(0);
    return tiles(a, n).load(0, k);
  });
}

// sm_80 | pipelining | the stride is 1001 | make it a multiple of 8
__tile_global__ void narrow(In a, In b, Out c, int n) {
  multiply(b, c, n, [&](int k) { return strided(a, n, ct::shape<EDIT(1001, 1008), 1>{}).load(0, k); });
}

// sm_80 | pipelining | goes to registers, and has over 32768 bytes | load less at a time
__tile_global__ void large_conversion(const float* __restrict__ a, float* __restrict__ c, int n) {
  shaped<128, 128, EDIT(128, 32)>(a, c, n);
}

__constant__ float factors[64 * 64];

// sm_80 | pipelining | constant memory | a pointer to global memory
__tile_global__ void from_constant_memory(const float* __restrict__ a, float* __restrict__ c, int n) {
  shaped<16, 16, 16, float>(EDIT(factors, a), c, n);
}

// sm_80 | shared memory | too small | smaller tiles
__tile_global__ void oversized(const float* __restrict__ a, float* __restrict__ c, int n) {
  constexpr int kSide = EDIT(256, 64);
  tiles<kSide, kSide>(c, n).store(ct::transpose(tiles<kSide, kSide>(a, n).load(0, 0)), 0, 0);
}

#endif
