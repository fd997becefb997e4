// Shuffles, barriers, clusters, vectors, cp.async and atomics.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <array>

#include "harness.cuh"

namespace test {

template <class T>
__global__ void shuffles(const T* in, T* out) {
  const int lane = threadIdx.x;
  out[lane] = shuffle(in[lane], lane * 7 + 3);
  out[32 + lane] = shuffle_xor(in[lane], 5);
  out[64 + lane] = shuffle_up(in[lane], 3);
  out[96 + lane] = shuffle_down(in[lane], 3);
  out[128 + lane] = in[warp_uniform(lane + 9)];
}

template <class T>
void test_shuffles(double scale) {
  const Buffer<T> in(32, [&](int i) { return (i - 7) * scale; }), out(160);
  start_kernel<shuffles<T>>({1, 32}, nullptr, in.data(), out.data());
  out.expect("shuffles", [&](int i) {
    const int lane = i % 32;
    const int sources[] = {(lane * 7 + 3) % 32, lane ^ 5, lane < 3 ? lane : lane - 3, lane > 28 ? lane : lane + 3, 9};
    const int source = sources[i / 32];
    return (source - 7) * scale;
  });
}

__global__ void warp_reductions(int* out) {
  const int value = static_cast<int>(threadIdx.x) - 20;
  int* own = out + threadIdx.x * 5;
  own[0] = warp_sum(value);
  own[1] = warp_max(value);
  own[2] = warp_min(value);
  own[3] = static_cast<int>(warp_max(static_cast<unsigned>(value)));
  own[4] = static_cast<int>(warp_min(static_cast<unsigned>(value)));
}

inline void test_warp_reductions() {
  const Buffer<int> out(160);
  start_kernel<warp_reductions>({1, 32}, nullptr, out.data());
  out.expect("reductions over a warp", [](int i) { return std::array{-144, 11, -20, -1, 0}[i % 5]; });
}

__global__ void lane_reductions(float* out) {
  const auto value = static_cast<float>(threadIdx.x);
  float* own = out + threadIdx.x * 5;
  own[0] = warp_sum(value);
  own[1] = quad_sum(value);
  own[2] = quad_max(value);
  own[3] = quad_min(value);
  own[4] = lanes_sum<8, 4>(value);
}

inline void test_lane_reductions() {
  const Buffer<float> out(160);
  start_kernel<lane_reductions>({1, 32}, nullptr, out.data());
  out.expect("reductions over groups of lanes", [](int i) {
    const int lane = i / 5, first = lane / 4 * 4;
    return std::array{496, 4 * first + 6, first + 3, first, 112 + lane % 4 * 8}[i % 5];
  });
}

__global__ void cuda_intrinsics(int* out) {
  const int lane = threadIdx.x % 32;
  int* own = out + threadIdx.x * 10;
  own[0] = __shfl_sync(~0U, lane, 11, 8);
  own[1] = __shfl_up_sync(~0U, lane, 2, 8);
  own[2] = __shfl_down_sync(~0U, lane, 2, 8);
  own[3] = __shfl_xor_sync(~0U, lane, 8, 8);
  own[4] = static_cast<int>(__ballot_sync(~0U, lane % 16 == 1));
  own[5] = __popc(__match_any_sync(~0U, lane / 5));
  own[6] = __reduce_max_sync(~0U, -lane - 1) + __all_sync(~0U, lane < 32) + __any_sync(~0U, lane > 40);
  own[7] = __syncthreads_count(threadIdx.x % 3 == 0);
  own[8] = lane < 4 ? __shfl_xor_sync(0xFU, lane, 1) : __shfl_sync(~0xFU, lane, 4);
  own[9] = static_cast<int>(__byte_perm(__brev(1U << lane), 0x07060504, 0x4443));
}

inline void test_cuda_intrinsics() {
  const Buffer<int> out(640);
  start_kernel<cuda_intrinsics>({1, 64}, nullptr, out.data());
  out.expect("CUDA's intrinsics", [](int i) {
    const int lane = i / 10 % 32;
    const int wanted[] = {lane / 8 * 8 + 3,
                          lane % 8 < 2 ? lane : lane - 2,
                          lane % 8 > 5 ? lane : lane + 2,
                          lane & ~8,
                          0x20002,
                          lane < 30 ? 5 : 2,
                          0,
                          22,
                          lane < 4 ? lane ^ 1 : 4,
                          0x04040400 | 0x80 >> std::min(lane, 8)};
    return wanted[i % 10];
  });
}

// Warp 0 hands values to warp 1, while warp 2 takes no part.
__global__ void named_barriers(int* out) {
  auto& slots = shared_memory<int[32]>();
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  for (int round = 0; round < 3; ++round) {
    if (warp == 0) {
      if (round > 0) sync_threads(2, 64);
      slots[lane] = round * 100 + lane;
      arrive_threads(1, 64);
    } else if (warp == 1) {
      sync_threads(1, 64);
      out[round * 32 + lane] = slots[31 - lane];
      if (round < 2) arrive_threads(2, 64);
    }
  }
}

inline void test_named_barriers() {
  const Buffer<int> out(96);
  start_kernel<named_barriers>({1, 96, 128}, nullptr, out.data());
  out.expect("named barriers", [](int i) { return i / 32 * 100 + 31 - i % 32; });
}

// The last two warps of three trade values, and then all three do. Half of each warp comes to another call.
__global__ void joined_threads(int* out) {
  auto& slots = shared_memory<int[64]>();
  const int thread = static_cast<int>(threadIdx.x) - 32;
  if (threadIdx.x == 0) init_thread_group(3, 64);
  sync_block();
  if (thread >= 0) {
    join_thread_group(3);
    slots[thread] = thread;
    sync_joined_threads();
    const int other = slots[63 - thread];
    if (thread % 2 == 0) sync_joined_threads();
    if (thread % 2 == 1) sync_joined_threads();
    slots[thread] = other;
  }
  join_whole_block();
  if (thread % 2 == 0) sync_joined_threads();
  if (thread % 2 != 0) sync_joined_threads();
  if (threadIdx.x < 64) out[threadIdx.x] = slots[threadIdx.x];
}

inline void test_joined_threads() {
  const Buffer<int> out(64);
  start_kernel<joined_threads>({1, 96, 256}, nullptr, out.data());
  out.expect("joined threads", [](int i) { return 63 - i; });
}

__global__ void pass_around_cluster(int* out) {
  auto& slots = shared_memory<int[32]>();
  const int next = (cluster_rank() + 1) % 4;
  slots[threadIdx.x] = blockIdx.x * 32 + threadIdx.x;
  sync_cluster();
  out[blockIdx.x * 32 + threadIdx.x] =
      (threadIdx.x % 2 ? in_block(&slots[0], next) : peer(&slots[0], next))[threadIdx.x];
  sync_cluster();
}

inline void test_clusters() {
  const Buffer<int> out(12 * 32);
  start_kernel<pass_around_cluster>({12, 32, 128, 4}, nullptr, out.data());
  out.expect("a peer's shared memory", [](int i) { return i / 128 * 128 + (i + 32) % 128; });
}

// Thread t has t - 1 elements of its vector inside.
template <class T, int N>
__global__ void vectors(const T* in, T* out) {
  const int t = threadIdx.x;
  T values[N];
  load_first<N>(values, in + t * N, t - 1, T(9));
  store<N>(out + t * N, values);
  load_if<N>(values, in + t * N, t % 2 == 0, T(8));
  store_first<N>(out + (32 + t) * N, values, t - 1);
}

template <class T, int N>
void test_vectors() {
  const Buffer<T> in(32 * N, small), out(64 * N);
  start_kernel<vectors<T, N>>({1, 32}, nullptr, in.data(), out.data());
  out.expect("vectors", [](int i) {
    const int t = i / N % 32;
    const bool inside = i % N < t - 1;
    if (i < 32 * N) return inside ? small(i) : 9;
    if (!inside) return 0;
    return t % 2 == 0 ? small(i - 32 * N) : 8;
  });
}

template <int Bytes>
__global__ void copies(const int8_t* in, int8_t* out) {
  auto& stage = shared_memory<int8_t[2][32 * Bytes]>();
  const int t = threadIdx.x, source_bytes = t % (Bytes + 1);
  copy_async<Bytes>(stage[0] + t * Bytes, source_bytes == 0 ? nullptr : in + t * Bytes, source_bytes);
  copy_commit();
  copy_async<Bytes>(stage[1] + t * Bytes, in + t * Bytes);
  copy_commit();
  copy_commit();
  copy_wait<2>();
  for (int i = t * Bytes; i < (t + 1) * Bytes; ++i) out[i] = stage[0][i];
  copy_wait<1>();
  sync_block();
  for (int i = t; i < 32 * Bytes; i += 32) out[32 * Bytes + i] = stage[1][i];
}

template <int Bytes>
void test_copies() {
  const Buffer<int8_t> in(32 * Bytes, [](int i) { return i % 100 + 1; }), out(64 * Bytes);
  start_kernel<copies<Bytes>>({1, 32, 64 * Bytes}, nullptr, in.data(), out.data());
  out.expect("cp.async", [](int i) {
    if (i >= 32 * Bytes) return (i - 32 * Bytes) % 100 + 1;
    return i % Bytes < i / Bytes % (Bytes + 1) ? i % 100 + 1 : 0;
  });
}

struct Handover {
  alignas(16) int values[128];
  Mbarrier full;
};

// The first warp copies, and the second reads.
__global__ void copies_on_a_barrier(const int* in, int* out) {
  auto& stage = shared_memory<Handover>();
  const int lane = static_cast<int>(threadIdx.x) % 32;
  if (threadIdx.x == 0) stage.full.init(1);
  sync_block();
  if (threadIdx.x < 32) {
    copy_async<16>(stage.values + 4 * lane, in + 4 * lane);
    stage.full.await_copies();
    sync_warp();
    if (lane == 0) stage.full.arrive();
  }
  stage.full.wait(0);
  for (int i = lane; threadIdx.x >= 32 && i < 128; i += 32) out[i] = stage.values[i];
}

inline void test_copies_on_a_barrier() {
  const Buffer<int> in(128, [](int i) { return i + 1; }), out(128);
  start_kernel<copies_on_a_barrier>({1, 64, sizeof(Handover)}, nullptr, in.data(), out.data());
  out.expect("cp.async on an mbarrier", [](int i) { return i + 1; });
}

// Without a source to read, the address may be misaligned too.
__global__ void copy_of_nothing(const char* wild, int source_bytes, int* out) {
  auto& stage = shared_memory<int[4]>();
  stage[1] = 7;
  copy_async<16>(stage, wild, source_bytes);
  copy_commit();
  copy_wait<0>();
  *out = stage[1] + 1;
}

inline void test_copy_of_nothing() {
  const Buffer<int> out(1);
  start_kernel<copy_of_nothing>({1, 1, 16}, nullptr, reinterpret_cast<const char*>(out.data()) + 2, 0, out.data());
  out.expect("cp.async from a misaligned address", [](int) { return 1; });
}

template <class T>
__global__ void atomics(T* cells) {
  const int t = blockIdx.x * 32 + threadIdx.x;
  atomic_add<Order::relaxed, Scope::device>(cells, T(1));
  atomic_sub<Order::release, Scope::system>(cells + 1, T(1));
  atomic_max<Order::acquire, Scope::device>(cells + 2, T(t - 20));
  atomic_min<Order::acq_rel, Scope::device>(cells + 3, T(t - 20));
  if (t == 5) {
    atomic_store<Order::release, Scope::block>(cells + 4,
                                               atomic_exchange<Order::relaxed, Scope::block>(cells + 5, T(3)));
    cells[7] = atomic_compare_exchange<Order::acq_rel, Scope::device>(cells + 6, T(1), T(2));
    atomic_compare_exchange<Order::relaxed, Scope::device>(cells + 6,
                                                           atomic_load<Order::acquire, Scope::device>(cells + 6), T(4));
  }
  if constexpr (std::is_integral_v<T>) {
    atomic_and<Order::relaxed, Scope::device>(cells + 8, T(t == 9 ? 6 : 7));
    atomic_or<Order::relaxed, Scope::device>(cells + 9, T(t == 9 ? 8 : 1));
    if (t < 3) atomic_xor<Order::relaxed, Scope::device>(cells + 10, T(3));
  }
}

template <class T>
void test_atomics() {
  const Buffer<T> cells(12, [](int) { return 5; });
  start_kernel<atomics<T>>({2, 32}, nullptr, cells.data());
  cells.expect("atomics", [](int i) {
    if (std::is_unsigned_v<T> && (i == 2 || i == 3)) return T(i == 2 ? -1 : 0);
    const int wanted[] = {69, -59, 43, -20, 5, 3, 4, 5, 4, 13, 6, 5};
    return T(i < 8 || std::is_integral_v<T> ? wanted[i] : 5);
  });
}

// Each block waits for the one that started before it, and adds to its sum.
__global__ void chain_of_blocks(int* sums, int* flags) {
  const int turn = atomic_add<Order::relaxed, Scope::device>(flags, 1);
  while (turn > 0 && atomic_load<Order::acquire, Scope::device>(flags + turn) == 0) {
  }
  sums[turn] = turn + (turn > 0 ? sums[turn - 1] : 0);
  atomic_store<Order::release, Scope::device>(flags + turn + 1, 1);
}

inline void test_chain_of_blocks() {
  const Buffer<int> sums(40), flags(41);
  start_kernel<chain_of_blocks>({40, 1}, nullptr, sums.data(), flags.data());
  sums.expect("acquire and release", [](int i) { return i * (i + 1) / 2; });
}

inline void test_threads() {
  test_shuffles<int8_t>(1);
  test_shuffles<__half>(0.5);
  test_shuffles<double>(1.0 / 3);
  test_warp_reductions();
  test_lane_reductions();
  test_cuda_intrinsics();
  test_named_barriers();
  test_joined_threads();
  test_clusters();
  test_vectors<int8_t, 16>();
  test_vectors<__half, 8>();
  test_vectors<__half, 2>();
  test_vectors<float, 2>();
  test_vectors<double, 1>();
  test_copies<4>();
  test_copies<8>();
  test_copies<16>();
  test_copies_on_a_barrier();
  test_atomics<int>();
  test_atomics<unsigned>();
  test_atomics<long>();
  test_atomics<int8_t>();
  test_atomics<float>();
  test_atomics<double>();
  test_atomics<__half>();
  test_atomics<__nv_bfloat16>();
  test_chain_of_blocks();
}

}  // namespace test
