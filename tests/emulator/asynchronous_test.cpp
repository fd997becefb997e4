// The rules of cp.async, TMA, mbarriers and wgmma.
#include "device/pipeline.cuh"
#include "faults.h"

namespace test {
namespace {

FAULTY_KERNEL(ReadOfTheNewestCopy) {
  auto& stage = shared_memory<int[2]>();
  for (int i = 0; i < 2; ++i) {
    copy_async<4>(stage + i, data);
    copy_commit();
  }
  copy_wait<1>();
  data[1] = stage[mended ? 0 : 1];
}
EXPECT_FAULT(ReadOfTheNewestCopy, "while a cp.async write of it may still be in flight", 1, 1, 8)

FAULTY_KERNEL(BarrierBeforeTheWait) {
  auto& stage = shared_memory<int[64]>();
  copy_async<4>(stage + threadIdx.x, data);
  copy_commit();
  if (mended) copy_wait<0>();
  sync_block();
  copy_wait<0>();
  data[1 + threadIdx.x] = stage[63 - threadIdx.x];
}
EXPECT_FAULT(BarrierBeforeTheWait, "while a cp.async write of it may still be in flight", 1, 64, 256)

FAULTY_KERNEL(CopySourceOverwritten) {
  copy_async<4>(&shared_memory<int>(), data);
  copy_commit();
  if (mended) copy_wait<0>();
  data[0] = 1;
}
EXPECT_FAULT(CopySourceOverwritten, "while a cp.async read of it may still be in flight", 1, 1, 4)

struct Stage {
  SharedTile<int, 8, 8> tile;
  Mbarrier full, empty;
};

// The host would do this; the emulator does not mind.
TensorMap map_of(const int* data, int columns = 8) {
  TensorMap map;
  encode_tensor_map(map, data, {columns, 64}, {8}, {8, 8}, 0);
  return map;
}

Stage& ready_stage() {
  auto& stage = shared_memory<Stage>();
  if (threadIdx.x == 0) {
    stage.full.init(1);
    stage.empty.init(1);
    fence_barrier_init();
  }
  sync_block();
  return stage;
}

FAULTY_KERNEL(ReloadWithoutProxyFence) {
  Stage& stage = ready_stage();
  for (int lap = 0; lap < 2; ++lap) {
    if (threadIdx.x == 32) {
      stage.empty.wait(lap ^ 1);
      stage.full.arrive_expecting(256);
      tma_load(stage.tile.start(0, 0), map_of(data), stage.full, 0, 0);
    } else if (threadIdx.x < 32) {
      stage.full.wait(lap);
      data[512 + threadIdx.x] = *stage.tile.at(0, 0);
      if (mended) fence_async_proxy();
      sync_warp();
      if (threadIdx.x == 0) stage.empty.arrive();
    }
  }
}
EXPECT_FAULT(ReloadWithoutProxyFence, "missing proxy fence: TMA write of shared memory after an ordinary read", 1, 64,
             sizeof(Stage))

FAULTY_KERNEL(FenceAfterTheBarrier) {
  Stage& stage = ready_stage();
  *stage.tile.at(threadIdx.x / 8, threadIdx.x % 8) = 1;
  if (mended) fence_async_proxy();
  sync_block();
  fence_async_proxy();
  if (threadIdx.x == 0) tma_store(map_of(data), stage.tile.start(0, 0), 0, 0);
  tma_store_commit();
  tma_store_wait<0>();
}
EXPECT_FAULT(FenceAfterTheBarrier, "missing proxy fence: TMA read of shared memory after an ordinary write", 1, 64,
             sizeof(Stage))

FAULTY_KERNEL(TooManyBytesExpected) {
  Stage& stage = ready_stage();
  stage.full.arrive_expecting(mended ? 256 : 272);
  tma_load(stage.tile.start(0, 0), map_of(data), stage.full, 0, 0);
  stage.full.wait(0);
}
EXPECT_FAULT(TooManyBytesExpected, "deadlock.*an mbarrier, which lacks 0 of 1 arrivals and 16 bytes", 1, 1,
             sizeof(Stage))

FAULTY_KERNEL(MisalignedCoordinate) {
  Stage& stage = ready_stage();
  stage.full.arrive_expecting(256);
  tma_load(stage.tile.start(0, 0), map_of(data), stage.full, mended ? -4 : -1, -1);
  stage.full.wait(0);
}
EXPECT_FAULT(MisalignedCoordinate, "misaligned TMA coordinate", 1, 1, sizeof(Stage))

FAULTY_KERNEL(StoreOverhang) {
  tma_store(map_of(data, mended ? 4 : 6), shared_memory<Stage>().tile.start(0, 0), 0, 60);
  tma_store_commit();
  tma_store_wait<0>();
}
EXPECT_FAULT(StoreOverhang, "overwrites 8 bytes past the end of a row", 1, 1, sizeof(Stage))

FAULTY_KERNEL(NegativeStore) {
  tma_store(map_of(data), shared_memory<Stage>().tile.start(0, 0), 0, mended ? 0 : -1);
  tma_store_commit();
  tma_store_wait<0>();
}
EXPECT_FAULT(NegativeStore, "negative coordinate", 1, 1, sizeof(Stage))

FAULTY_KERNEL(ReadBackOfAStore) {
  tma_store(map_of(data), shared_memory<Stage>().tile.start(0, 0), 0, 0);
  tma_store_commit();
  tma_store_wait<0>();
  data[100] = data[mended ? 64 : 63];
}
EXPECT_FAULT(ReadBackOfAStore, "read of global memory while a TMA write of it may still be in flight", 1, 1,
             sizeof(Stage))

using Operands = SharedTile<bf16, 64, 16, 32>;

FAULTY_KERNEL(OperandRegistersOverwritten) {
  float d[4] = {};
  uint32_t a[4] = {};
  wgmma_fence();
  wgmma<8, bf16>(d, a, shared_memory<Operands>().k_major(0, 0));
  wgmma_commit();
  mended ? wgmma_wait<0>() : wgmma_wait<1>();
  load<4>(a, reinterpret_cast<uint32_t*>(data));
  wgmma_wait<0>();
}
EXPECT_FAULT(OperandRegistersOverwritten, "write of a wgmma operand register that is still in flight", 1, 128,
             sizeof(Operands))

FAULTY_KERNEL(RescaleWithoutFence) {
  const uint64_t operand = shared_memory<Operands>().k_major(0, 0);
  float d[4];
  for (int step = 0; step < 2; ++step) {
    if (step == 0 || mended) wgmma_fence();
    wgmma<8, bf16>(d, operand, operand, step > 0);
    wgmma_commit();
    wgmma_wait<0>();
    d[3] *= 2;
  }
}
EXPECT_FAULT(RescaleWithoutFence, "missing wgmma_fence between an ordinary access to the accumulator", 1, 128,
             sizeof(Operands))

FAULTY_KERNEL(NewSumWithoutFence) {
  const uint64_t operand = shared_memory<Operands>().k_major(0, 0);
  float sums[2][4];
  for (int step = 0; step < 2; ++step) {
    if (step == 0 || mended) wgmma_fence();
    wgmma<8, bf16>(sums[step], operand, operand, false);
    wgmma_commit();
    wgmma_wait<0>();
  }
}
EXPECT_FAULT(NewSumWithoutFence, "missing wgmma_fence between a wgmma_wait and this wgmma", 1, 128, sizeof(Operands))

FAULTY_KERNEL(CopyThenProductWithoutFence) {
  auto& tile = shared_memory<Operands>();
  copy_async<16>(tile.at(threadIdx.x / 2, threadIdx.x % 2 * 8), data);
  copy_commit();
  fence_async_proxy();
  copy_wait<0>();
  if (mended) fence_async_proxy();
  sync_block();
  float d[4];
  wgmma_fence();
  wgmma<8, bf16>(d, tile.k_major(0, 0), tile.k_major(0, 0), false);
  wgmma_commit();
  wgmma_wait<0>();
}
EXPECT_FAULT(CopyThenProductWithoutFence, "missing proxy fence: wgmma read", 1, 128, sizeof(Operands))

FAULTY_KERNEL(OperandOfASlowerWarp) {
  auto& tile = shared_memory<Operands>();
  float d[4];
  wgmma_fence();
  wgmma<8, bf16>(d, tile.k_major(0, 0), tile.k_major(0, 0), false);
  wgmma_commit();
  wgmma_wait<0>();
  if (mended) sync_block();
  if (threadIdx.x == 0) *tile.at(0, 0) = 0;
}
EXPECT_FAULT(OperandOfASlowerWarp, "while a wgmma read of it may still be in flight", 1, 128, sizeof(Operands))

FAULTY_KERNEL(OverBudget) {
  if (threadIdx.x < 128) return mended ? shrink_registers<24>() : shrink_registers<32>();
  grow_registers<240>();
}
EXPECT_FAULT(OverBudget, "deadlock.*waits for registers", 1, 384)

FAULTY_KERNEL(PartOfAWarp) {
  uint32_t fragment = 0;
  if (mended || threadIdx.x < 8) load_matrices<1>(&fragment, &shared_memory<char>());
}
EXPECT_FAULT(PartOfAWarp, "all 32 lanes", 1, 32, 16)

TEST(Pipeline, RunsClean) {
  pipeline::test_matmul();
  EXPECT_EQ(failures, 0);
}

TEST(Pipeline, NeedsEveryStep) {
  using enum pipeline::Step;
  const std::pair<pipeline::Step, const char*> reports[] = {
      {init_fence, "missing fence_barrier_init"},
      {init_barrier, "data race on shared memory|may not have been initialised"},
      {shrink, "deadlock.*waits for registers"},
      {empty_wait, "may still be in flight|more than the 1 arrivals"},
      {expect_bytes, "deadlock.*waits for an mbarrier"},
      {full_wait, "may still be in flight"},
      {product_fence, "missing wgmma_fence"},
      {product_commit, "may still be in flight|accumulator that is still in flight"},
      {lagging_wait, "TMA write of shared memory while a wgmma read of it may still be in flight"},
      {last_wait, "read of a wgmma accumulator that is still in flight|a wgmma read of it may still be in flight"},
      {release, "deadlock"},
      {store_wait, "write of shared memory while a TMA read of it may still be in flight"},
      {reuse_barrier, "write of shared memory while a TMA read of it may still be in flight|data race"},
      {proxy_fence, "missing proxy fence"},
      {whole_barrier, "data race on shared memory|may still be in flight"},
      {store_commit, "while a TMA read of it may still be in flight"},
      {final_store_wait, "exits before this TMA store has read its shared memory"},
      {final_barrier, "shared memory of a block that (has|may have) exited"},
  };
  static_assert(std::size(reports) + 1 == static_cast<size_t>(count));
  for (const auto& [step, report] : reports) {
    pipeline::omitted = step;
    EXPECT_EXIT(pipeline::test_matmul(), testing::ExitedWithCode(1),
                std::string("pipeline.cuh:[0-9]+: error: .*(") + report + ")")
        << "without step " << static_cast<int>(step);
  }
  pipeline::omitted = none;
}

}  // namespace
}  // namespace test
