// ldmatrix, stmatrix, mma.sync, wgmma and dp4a.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_tf32.h>

#include "harness.cuh"

namespace test {

// The rows are given in reverse order.
template <int Count, bool Transposed>
__global__ void move_matrices(uint32_t* fragments, uint16_t* stored) {
  auto& rows = shared_memory<uint16_t[2][32][8]>();
  const int lane = threadIdx.x;
  for (int i = 0; i < 8; ++i) rows[0][31 - lane][i] = lane * 8 + i;
  sync_warp();
  uint32_t loaded[Count];
  load_matrices<Count, Transposed>(loaded, rows[0][31 - lane]);
  uint16_t values[2 * Count];
  for (int i = 0; i < Count; ++i) {
    fragments[i * 32 + lane] = loaded[i];
    values[2 * i] = loaded[i] & 0xFFFF;
    values[2 * i + 1] = loaded[i] >> 16;
  }
  store_matrices<Count, Transposed>(rows[1][lane], values);
  sync_warp();
  for (int i = lane; i < Count * 64; i += 32) stored[i] = rows[1][i / 8][i % 8];
}

template <int Count, bool Transposed>
void test_matrix_moves() {
  const Buffer<uint32_t> fragments(Count * 32);
  const Buffer<uint16_t> stored(Count * 64);
  start_kernel<move_matrices<Count, Transposed>>({1, 32, 1024}, nullptr, fragments.data(), stored.data());
  fragments.expect("ldmatrix", [](int i) {
    const int group = i % 32 / 4, pair = i % 4 * 2;
    const int low = i / 32 * 64 + (Transposed ? pair * 8 + group : group * 8 + pair);
    return low | (low + (Transposed ? 8 : 1)) << 16;
  });
  stored.expect("stmatrix", [](int i) { return i; });
}

template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, int, float>;

// What is stored for tf32: a float, whose low bits the tensor cores drop.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, __nv_tf32>, float, T>;

template <class T>
int operand(int seed) {
  return std::is_unsigned_v<T> ? (small(seed) + 4) * 31 : small(seed);
}

template <class T>
Stored<T> stored_operand(int seed) {
  const auto value = static_cast<float>(operand<T>(seed));
  return static_cast<Stored<T>>(std::is_same_v<T, __nv_tf32> ? value * (1 + 0x1.2p-11F) : value);
}

// The four words that a lane holds of 16 rows, `pitch` elements apart.
template <class T>
__device__ void load_a_fragments(uint32_t* fragments, const T* rows, int pitch) {
  constexpr int kPerWord = 4 / sizeof(T);
  const int group = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (int r = 0; r < 4; ++r)
    pack<kPerWord>(fragments + r, rows + (group + r % 2 * 8) * pitch + kPerWord * (t + r / 2 * 4));
}

template <class A, class B>
__global__ void warp_product(const Stored<A>* a, const Stored<B>* b, Sum<A>* c) {
  constexpr int kDepth = 32 / sizeof(A), kPerWord = 4 / sizeof(A);
  const int group = threadIdx.x / 4, t = threadIdx.x % 4;
  uint32_t a_words[4], b_words[2];
  load_a_fragments(a_words, a, kDepth);
  for (int r = 0; r < 2; ++r) pack<kPerWord>(b_words + r, b + group * kDepth + kPerWord * (t + 4 * r));
  Sum<A> d[4] = {1, 1, 1, 1};
  mma_sync<A, B>(d, a_words, b_words);
  for (int i = 0; i < 4; ++i) c[(group + i / 2 * 8) * 8 + 2 * t + i % 2] = d[i];
}

template <class A, class B>
int dot(int a_first, int b_first, int depth) {
  int sum = 0;
  for (int k = 0; k < depth; ++k) sum += operand<A>(a_first + k) * operand<B>(7777 + b_first + k);
  return sum;
}

template <class A, class B = A>
void test_mma_sync() {
  constexpr int kDepth = 32 / sizeof(A);
  const Buffer<Stored<A>> a(16 * kDepth, stored_operand<A>);
  const Buffer<Stored<B>> b(8 * kDepth, [](int i) { return stored_operand<B>(7777 + i); });
  const Buffer<Sum<A>> c(16 * 8);
  start_kernel<warp_product<A, B>>({1, 32}, nullptr, a.data(), b.data(), c.data());
  c.expect("mma.sync", [](int i) { return 1 + dot<A, B>(i / 8 * kDepth, i % 8 * kDepth, kDepth); });
}

// `a` has its rows in memory, and `b` its columns.
template <int Rows, int Depth>
__global__ void double_product(const double* a, const double* b, double* c) {
  constexpr int kHalves = Rows / 8;
  const int group = threadIdx.x / 4, t = threadIdx.x % 4;
  double left[Rows * Depth / 32], right[Depth / 4], d[Rows / 4];
  for (int i = 0; i < Rows * Depth / 32; ++i) left[i] = a[(group + i % kHalves * 8) * Depth + t + i / kHalves * 4];
  for (int i = 0; i < Depth / 4; ++i) right[i] = b[group * Depth + t + i * 4];
  for (double& sum : d) sum = 0x1p50;
  if constexpr (Rows == 8) {
    mma_m8n8k4(d, left, right);
  } else {
    mma_m16n8k8(d, left, right);
  }
  for (int i = 0; i < Rows / 4; ++i) c[(group + i / 2 * 8) * 8 + 2 * t + i % 2] = d[i] - 0x1p50;
}

template <int Rows, int Depth>
void test_double_mma() {
  const Buffer<double> a(Rows * Depth, stored_operand<double>);
  const Buffer<double> b(8 * Depth, [](int i) { return stored_operand<double>(7777 + i); });
  const Buffer<double> c(Rows * 8);
  start_kernel<double_product<Rows, Depth>>({1, 32}, nullptr, a.data(), b.data(), c.data());
  c.expect("mma.sync on double", [](int i) { return dot<double, double>(i / 8 * Depth, i % 8 * Depth, Depth); });
}

template <class A, class B>
__global__ void dot_products(const A* a, const B* b, int* c) {
  int sum = 1;
  dp4a<1, 32>(sum, a + 4 * threadIdx.x, b + threadIdx.x);
  c[threadIdx.x] = sum;
}

template <class A, class B>
void test_dp4a() {
  const Buffer<A> a(128, stored_operand<A>);
  const Buffer<B> b(128, [](int i) { return stored_operand<B>(7777 + i % 32 * 4 + i / 32); });
  const Buffer<int> c(32);
  start_kernel<dot_products<A, B>>({1, 32}, nullptr, a.data(), b.data(), c.data());
  c.expect("dp4a", [](int i) { return 1 + dot<A, B>(4 * i, 4 * i, 4); });
}

enum class Source { k_major, mn_major, registers, shifted };

// A product over 256 bytes of k. A `shifted` operand starts at row 3, and its groups of 8 rows are 10 apart.
template <class T, int Length, int Swizzle, Source From>
struct Operand {
  static constexpr int kDepth = 256 / sizeof(T);
  static constexpr Major kMajor = From == Source::mn_major ? Major::mn : Major::k;
  static constexpr int kRows = From == Source::shifted ? Length / 8 * 10 + 3 : Length;

  std::conditional_t<From == Source::mn_major, SharedTile<T, kDepth, Length, Swizzle>,
                     SharedTile<T, kRows, kDepth, Swizzle>>
      tile;

  __device__ void fill(const T* values) {
    for (int i = threadIdx.x; i < Length * kDepth; i += 128) {
      const int mn = i / kDepth, k = i % kDepth;
      *(From == Source::mn_major ? tile.at(k, mn)
                                 : tile.at(From == Source::shifted ? 3 + mn / 8 * 10 + mn % 8 : mn, k)) = values[i];
    }
  }

  __device__ uint64_t descriptor(int k) const {
    if (From == Source::mn_major) return tile.mn_major(k, 0);
    return From == Source::shifted ? tile.k_major(3, k, 10) : tile.k_major(0, k);
  }
};

template <class A, class B, int N, int Swizzle, Source FromA, Source FromB>
struct Operands {
  Operand<Stored<A>, 64, Swizzle, FromA> a;
  Operand<Stored<B>, N, Swizzle, FromB> b;
};

template <class A, class B, int N, int Swizzle, Source FromA, Source FromB>
__global__ void __launch_bounds__(128, 1) warpgroup_product(const Stored<A>* a, const Stored<B>* b, Sum<A>* c) {
  auto& shared = shared_memory<Operands<A, B, N, Swizzle, FromA, FromB>>();
  constexpr int kStep = 32 / sizeof(A), kDepth = 8 * kStep;
  constexpr Major kMajorA = decltype(shared.a)::kMajor, kMajorB = decltype(shared.b)::kMajor;
  shared.a.fill(a);
  shared.b.fill(b);
  fence_async_proxy();
  sync_block();

  const int first_row = threadIdx.x / 32 * 16;
  uint32_t fragments[8][4];
  Sum<A> d[N / 2];
  TILE2CU_UNROLLED
  for (int step = 0; step < 8; ++step) load_a_fragments(fragments[step], a + first_row * kDepth + step * kStep, kDepth);
  pin(fragments);
  wgmma_fence();
  TILE2CU_UNROLLED
  for (int step = 0; step < 8; ++step) {
    if constexpr (FromA == Source::registers) {
      wgmma<N, A, B, kMajorA, kMajorB>(d, fragments[step], shared.b.descriptor(step * kStep), step > 0);
    } else {
      wgmma<N, A, B, kMajorA, kMajorB>(d, shared.a.descriptor(step * kStep), shared.b.descriptor(step * kStep),
                                       step > 0);
    }
  }
  wgmma_commit();
  wgmma_wait<0>();
  pin(d);
  TILE2CU_UNROLLED
  for (int i = 0; i < N / 2; ++i) {
    c[(first_row + threadIdx.x % 32 / 4 + i / 2 % 2 * 8) * N + i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2] = d[i];
  }
}

template <class A, int N, int Swizzle, Source FromA = Source::k_major, Source FromB = Source::k_major, class B = A>
void test_wgmma() {
  constexpr int kDepth = 256 / sizeof(A);
  const Buffer<Stored<A>> a(64 * kDepth, stored_operand<A>);
  const Buffer<Stored<B>> b(N * kDepth, [](int i) { return stored_operand<B>(7777 + i); });
  const Buffer<Sum<A>> c(64 * N);
  start_kernel<warpgroup_product<A, B, N, Swizzle, FromA, FromB>>(
      {1, 128, sizeof(Operands<A, B, N, Swizzle, FromA, FromB>)}, nullptr, a.data(), b.data(), c.data());
  c.expect(__PRETTY_FUNCTION__, [](int i) { return dot<A, B>(i / N * kDepth, i % N * kDepth, kDepth); });
}

inline void test_matrices() {
  test_matrix_moves<1, false>();
  test_matrix_moves<2, true>();
  test_matrix_moves<4, false>();
  test_matrix_moves<4, true>();

  test_mma_sync<f16>();
  test_mma_sync<bf16>();
  test_mma_sync<tf32>();
  test_mma_sync<e4m3, e5m2>();
  test_mma_sync<int8_t, uint8_t>();
  test_double_mma<8, 4>();
  test_double_mma<16, 8>();
  test_dp4a<int8_t, uint8_t>();
  test_dp4a<uint8_t, int8_t>();
}

inline void test_warpgroup_products() {
  test_wgmma<bf16, 256, 128>();
  test_wgmma<f16, 8, 32>();
  test_wgmma<f16, 176, 64, Source::registers>();
  test_wgmma<bf16, 128, 128, Source::registers, Source::mn_major>();
  test_wgmma<f16, 96, 64, Source::mn_major, Source::mn_major>();
  test_wgmma<bf16, 40, 32, Source::mn_major, Source::mn_major>();
  test_wgmma<f16, 24, 128, Source::mn_major, Source::mn_major>();
  test_wgmma<bf16, 24, 128, Source::shifted, Source::shifted>();
  test_wgmma<f16, 16, 64, Source::shifted, Source::shifted>();
  test_wgmma<tf32, 56, 128>();
  test_wgmma<tf32, 16, 32, Source::registers>();
  test_wgmma<e4m3, 72, 128, Source::k_major, Source::k_major, e5m2>();
  test_wgmma<e5m2, 32, 64, Source::registers, Source::k_major, e4m3>();
  test_wgmma<int8_t, 256, 64, Source::k_major, Source::k_major, uint8_t>();
  test_wgmma<uint8_t, 24, 128, Source::registers, Source::k_major, int8_t>();
}

}  // namespace test
