// The rules of tensor memory, tcgen05 and cluster launch control. These run on an emulated sm_100.
#include <cuda_fp16.h>

#include "faults.h"

namespace test {
namespace {

namespace emulator = tile2cu::emulator;

struct TensorShared {
  SharedTile<f16, 128, 16, 32> operand;
  Mbarrier done;
  TensorMemory<64> memory;
};
constexpr Geometry kWarpgroup{1, 128, sizeof(TensorShared)};

void join_with_fences() {
  tensor_fence_before();
  sync_block();
  tensor_fence_after();
}

// Allocates for a kernel's lifetime.
struct Columns {
  Columns() {
    for (int k = 0; k < 16; ++k) shared.operand(threadIdx.x, k) = 1.0F;
    fence_async_proxy();
    if (threadIdx.x == 0) shared.done.init(1);
    if (threadIdx.x < 32) shared.memory.allocate();
    sync_block();
    tile = {shared.memory.address};
  }
  Columns(const Columns&) = delete;
  Columns& operator=(const Columns&) = delete;
  ~Columns() {
    join_with_fences();
    if (threadIdx.x < 32) shared.memory.release();
  }

  TILE2CU_WRAPPER void multiply(int word = 0) const {
    if (threadIdx.x == 0)
      tensor_mma<128, 16, f16>(tile.at(0, word), shared.operand.k_major(0, 0), shared.operand.k_major(0, 0), false);
  }

  void await(int parity = 0) const {
    if (threadIdx.x == 0) tensor_commit(shared.done);
    shared.done.wait(parity);
    tensor_fence_after();
  }

  TensorShared& shared = shared_memory<TensorShared>();
  TensorTile<128, 64> tile{};
  float sums[8] = {};
};

FAULTY_KERNEL(TensorLoadBeforeTheCommit) {
  Columns own;
  own.multiply();
  if (mended) own.await();
  join_with_fences();
  own.tile.load<16>(own.sums, 0, 0);
  tensor_wait_loads();
}
EXPECT_FAULT(TensorLoadBeforeTheCommit, "needs a tcgen05.commit", kWarpgroup)

FAULTY_KERNEL(TensorLoadWithoutFence) {
  Columns own;
  own.multiply();
  if (threadIdx.x == 0) tensor_commit(own.shared.done);
  own.shared.done.wait(0);
  if (mended) tensor_fence_after();
  own.tile.load<16>(own.sums, 0, 0);
  tensor_wait_loads();
}
EXPECT_FAULT(TensorLoadWithoutFence, "missing tcgen05.fence::after_thread_sync", kWarpgroup)

FAULTY_KERNEL(TensorStoreNotPassedOn) {
  Columns own;
  own.tile.store<16>(0, 0, own.sums);
  tensor_wait_stores();
  if (mended) tensor_fence_before();
  sync_block();
  tensor_fence_after();
  const uint64_t operand = own.shared.operand.k_major(0, 0);
  if (threadIdx.x == 0) tensor_mma<128, 16, f16>(own.tile.at(0, 0), operand, operand);
  own.await();
}
EXPECT_FAULT(TensorStoreNotPassedOn, "while a tcgen05.st of it may still be in flight", kWarpgroup)

FAULTY_KERNEL(TensorProductsOnOverlappingSums) {
  Columns own;
  own.multiply();
  if (mended) own.await();
  sync_block();
  const uint64_t operand = own.shared.operand.k_major(0, 0);
  if (threadIdx.x == 0) tensor_mma<128, 32, f16>(own.tile.at(0, 0), operand, operand, false);
  own.await(mended ? 1 : 0);
}
EXPECT_FAULT(TensorProductsOnOverlappingSums, "while a tcgen05.mma of it may still be in flight", kWarpgroup)

FAULTY_KERNEL(TensorOperandOverwritten) {
  const Columns own;
  own.multiply();
  if (mended) own.await();
  sync_block();
  own.shared.operand(threadIdx.x, 0) = 2.0F;
}
EXPECT_FAULT(TensorOperandOverwritten, "while a tcgen05 read of it may still be in flight", kWarpgroup)

FAULTY_KERNEL(TensorLanesOfAnotherWarp) {
  const Columns own;
  uint32_t word = 0;
  emulator::tensor_load(&word, own.tile.address + (mended ? threadIdx.x / 32 * 32 << 16 : 0),
                        {emulator::TensorTransfer::Shape::s32x32b, 1});
  tensor_wait_loads();
}
EXPECT_FAULT(TensorLanesOfAnotherWarp, "this warp reaches only lanes", kWarpgroup)

FAULTY_KERNEL(TensorMemoryTakenToStartAtZero) {
  Columns own;
  TensorTile<128, 64>{mended ? own.tile.address : 0}.store<16>(0, 0, own.sums);
  tensor_wait_stores();
}
EXPECT_FAULT(TensorMemoryTakenToStartAtZero, "are not allocated", kWarpgroup)

FAULTY_KERNEL(TensorMemoryNotFreed) {
  auto& memory = shared_memory<TensorMemory<32>>();
  emulator::tensor_allocate(&memory.address, 32, 1);
  sync_warp();
  if (mended) memory.release();
}
EXPECT_FAULT(TensorMemoryNotFreed, "exits without freeing this tensor memory", 1, 32, 4)

FAULTY_KERNEL(TensorMemoryThatNeverComes) {
  auto& addresses = shared_memory<uint32_t[2]>();
  const int columns = mended ? 256 : 512;
  for (uint32_t& address : addresses) emulator::tensor_allocate(&address, columns, 1);
  sync_warp();
  for (const uint32_t address : addresses) emulator::tensor_free(address, columns, 1);
}
EXPECT_FAULT(TensorMemoryThatNeverComes, "deadlock", 1, 32, 8)

FAULTY_KERNEL(TensorFieldWithoutOracle) {
  const Columns own;
  constexpr uint32_t kPlain = 0x08040010, kNegatesA = 1 << 13;
  const uint64_t operand = detail::operand_bits(own.shared.operand.k_major(0, 0));
  if (threadIdx.x == 0)
    detail::issue_product<1, 2>(own.tile.address, operand, operand, kPlain | (mended ? 0 : kNegatesA), false);
  own.await();
}
EXPECT_FAULT(TensorFieldWithoutOracle, "with sparsity, negation", kWarpgroup)

struct Request {
  alignas(16) char answer[16];
  Mbarrier arrived;
};

// Counts the visits of each block. `asks_again` goes on after a failure.
void take_over_blocks(int* visits, bool asks_again) {
  auto& request = shared_memory<Request>();
  request.arrived.init(1);
  fence_barrier_init();
  unsigned block = blockIdx.x;
  for (int parity = 0;; parity ^= 1) {
    ++visits[block];
    request.arrived.arrive_expecting(sizeof(request.answer));
    emulator::try_cancel(request.answer, &request.arrived, false);
    request.arrived.wait(parity);
    if (emulator::is_cancelled(request.answer)) {
      block = emulator::first_cancelled_block(request.answer).x;
    } else if (!asks_again) {
      return;
    }
  }
}

TEST(Blackwell, LaunchControlGivesEachBlockOnce) {
  const Buffer<int> visits(50);
  detail::start(take_over_blocks, {{50, 1, sizeof(Request)}, nullptr}, visits.data(), false);
  visits.expect("visits", [](int) { return 1; });
  EXPECT_EQ(failures, 0);
  EXPECT_EXIT(detail::start(take_over_blocks, {{1, 1, sizeof(Request)}, nullptr}, visits.data(), true),
              testing::ExitedWithCode(1), "once the block has seen one fail");
}

void copy_scales(int* words) {
  const Columns own;
  auto* rows = reinterpret_cast<int*>(own.shared.operand.bytes);
  rows[threadIdx.x] = static_cast<int>(threadIdx.x);
  fence_async_proxy();
  sync_block();
  constexpr uint64_t kRowsOf16Bytes = uint64_t{1} << 46 | uint64_t{128 / 16} << 32;
  if (threadIdx.x == 0)
    emulator::tensor_copy_scales(own.tile.address, kRowsOf16Bytes | detail::shared_address(rows) / 16, 1);
  own.await();
  uint32_t loaded[4];
  emulator::tensor_load(loaded, own.tile.address + (threadIdx.x / 32 * 32 << 16),
                        {emulator::TensorTransfer::Shape::s32x32b, 4});
  EXPECT_EQ(loaded[0], ~0U) << "a load must not land before its wait";
  tensor_wait_loads();
  for (int i = 0; i < 4; ++i) words[4 * threadIdx.x + i] = static_cast<int>(loaded[i]);
}

TEST(Blackwell, CopyGivesEachQuarterTheRows) {
  const Buffer<int> words(512);
  detail::start(copy_scales, {kWarpgroup, nullptr}, words.data());
  words.expect("tcgen05.cp", [](int i) { return i % 128; });
  EXPECT_EQ(failures, 0);
}

TEST(Blackwell, OnlyRowsThatDoNotOverlapProveAnArrayLarge) {
  const auto is_large = [](uint64_t rows, uint64_t stride) {
    return detail::TensorLayout{.extents = {256, rows}, .strides = {stride}, .rank = 2, .element_bytes = 4}.is_large();
  };
  EXPECT_TRUE(is_large(128, 1024));
  EXPECT_FALSE(is_large(127, 1024));
  EXPECT_FALSE(is_large(1 << 20, 16));
  EXPECT_FALSE(is_large(1 << 30, 1024));
}

}  // namespace
}  // namespace test
