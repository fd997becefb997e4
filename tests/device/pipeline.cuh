// A persistent, warp-specialised matmul on clusters of two, in which any one synchronising step can be left out.
#pragma once

#include <cuda_bf16.h>

#include "harness.cuh"

namespace test::pipeline {

enum class Step {
  none,
  init_fence,
  init_barrier,
  shrink,
  empty_wait,
  expect_bytes,
  full_wait,
  product_fence,
  product_commit,
  lagging_wait,
  last_wait,
  release,
  store_wait,
  reuse_barrier,
  proxy_fence,
  whole_barrier,
  store_commit,
  final_store_wait,
  final_barrier,
  count
};

constexpr int kTileM = 128, kTileN = 128, kTileK = 64, kStages = 3;

struct Shared {
  SharedTile<bf16, kTileM, kTileK, 128> a[kStages];
  SharedTile<bf16, kTileN, kTileK, 128> b[kStages];
  SharedTile<bf16, 64, 64, 128> c[2];
  Mbarrier full[kStages], empty[kStages];
};

// On the GPU nothing is left out, and the branches must not reach ptxas.
#ifdef TILE2CU_ON_CPU
inline Step omitted = Step::none;
#define UNLESS_OMITTED(step) if (omitted != Step::step)
#else
#define UNLESS_OMITTED(step)
#endif

// The blocks of a cluster take neighbouring rows of tiles, and share the loading of b.
static __global__ void __launch_bounds__(384, 1) __cluster_dims__(2)
    matmul(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
           const __grid_constant__ TensorMap c, int tiles_m, int tiles, int steps) {
  auto& shared = shared_memory<Shared>();
  const int warpgroup = warp_uniform(threadIdx.x / 128), thread = threadIdx.x % 128, lane = threadIdx.x % 32;
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < kStages; ++stage) {
      shared.full[stage].init(1);
      shared.empty[stage].init(2 * 8);
    }
    UNLESS_OMITTED(init_fence) fence_barrier_init();
  }
  UNLESS_OMITTED(init_barrier) sync_cluster();

  Ring<kStages> ring;
  if (warpgroup == 0) {
    UNLESS_OMITTED(shrink) shrink_registers<40>();
    for (int tile = blockIdx.x; thread == 0 && tile < tiles; tile += gridDim.x) {
      for (int k = 0; k < steps; ++k, ring.advance()) {
        Mbarrier& full = shared.full[ring.stage];
        UNLESS_OMITTED(empty_wait) shared.empty[ring.stage].wait(ring.parity ^ 1);
        UNLESS_OMITTED(expect_bytes) full.arrive_expecting((kTileM + kTileN) * kTileK * sizeof(bf16));
        const int half = cluster_rank() * kTileN / 2;
        tma_load(shared.a[ring.stage].start(0, 0), a, full, k * kTileK, tile % tiles_m * kTileM);
        tma_multicast(shared.b[ring.stage].start(half, 0), b, full, 0b11, k * kTileK, tile / tiles_m * kTileN + half);
      }
    }
  } else {
    grow_registers<232>();
    const int first_row = (warpgroup - 1) * 64;
    const auto release = [&](int stage) {
      if (lane < 2) shared.empty[stage].arrive_in_block(lane);
    };
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      float sums[kTileN / 2] = {};
      pin(sums);
      int previous = 0;
      for (int k = 0; k < steps; ++k, ring.advance()) {
        UNLESS_OMITTED(full_wait) shared.full[ring.stage].wait(ring.parity);
        UNLESS_OMITTED(product_fence) wgmma_fence();
        TILE2CU_UNROLLED
        for (int kk = 0; kk < kTileK; kk += 16) {
          wgmma<kTileN, bf16>(sums, shared.a[ring.stage].k_major(first_row, kk), shared.b[ring.stage].k_major(0, kk));
        }
        UNLESS_OMITTED(product_commit) wgmma_commit();
        UNLESS_OMITTED(lagging_wait) wgmma_wait<1>();
        if (k > 0) release(previous);
        previous = ring.stage;
      }
      UNLESS_OMITTED(last_wait) wgmma_wait<0>();
      pin(sums);
      UNLESS_OMITTED(release) release(previous);

      auto& staged = shared.c[warpgroup - 1];
      TILE2CU_UNROLLED
      for (int part = 0; part < kTileN / 64; ++part) {
        UNLESS_OMITTED(store_wait) tma_store_wait<0>();
        UNLESS_OMITTED(reuse_barrier) sync_threads(warpgroup, 128);
        TILE2CU_UNROLLED
        for (int i = 0; i < 4; ++i) {
          bf16 rounded[8];
          TILE2CU_UNROLLED
          for (int j = 0; j < 8; ++j) rounded[j] = bf16(sums[32 * part + 8 * i + j]);
          store_matrices<4>(staged.at(thread / 32 * 16 + lane % 16, 16 * i + lane / 16 * 8), rounded);
        }
        UNLESS_OMITTED(proxy_fence) fence_async_proxy();
        UNLESS_OMITTED(whole_barrier) sync_threads(warpgroup, 128);
        if (thread == 0) {
          tma_store(c, staged.start(0, 0), tile / tiles_m * kTileN + 64 * part, tile % tiles_m * kTileM + first_row);
          UNLESS_OMITTED(store_commit) tma_store_commit();
        }
      }
    }
    UNLESS_OMITTED(final_store_wait) tma_store_wait<0>();
  }
  UNLESS_OMITTED(final_barrier) sync_cluster();
}

#undef UNLESS_OMITTED

inline void test_matmul() {
  constexpr int kM = 200, kN = 264, kK = 264, kTilesM = 2, kTiles = kTilesM * 3;
  const Buffer<bf16> a(kM * kK, small), b(kN * kK, [](int i) { return small(~i); }), c(kM * kN);
  TensorMap a_map, b_map, c_map;
  expect("encoding", encode_tensor_map(a_map, a.data(), {kK, kM}, {kK}, {kTileK, kTileM}, 128) &&
                         encode_tensor_map(b_map, b.data(), {kK, kN}, {kK}, {kTileK, kTileN / 2}, 128) &&
                         encode_tensor_map(c_map, c.data(), {kN, kM}, {kN}, {64, 64}, 128));
  const unsigned resident = resident_blocks<matmul>(384, sizeof(Shared), 2);
  expect("resident blocks", resident >= 4 && resident % 2 == 0);
  start_kernel<matmul>({4, 384, sizeof(Shared), 2}, nullptr, a_map, b_map, c_map, kTilesM, kTiles,
                       (kK + kTileK - 1) / kTileK);
  c.expect("pipelined matmul", [](int i) {
    int sum = 0;
    for (int k = 0; k < kK; ++k) sum += small(i / kN * kK + k) * small(~(i % kN * kK + k));
    return bf16(static_cast<float>(sum));
  });
}

}  // namespace test::pipeline
