// Races, bounds, alignment and deadlocks in ordinary code.
#include "faults.h"

namespace test {
namespace {

using tile2cu::emulator::static_shared;
constexpr auto kDevice = Scope::device;

FAULTY_KERNEL(ReadAfterWrite) {
  auto& slots = shared_memory<int[64]>();
  slots[threadIdx.x] = 1;
  if (mended) sync_block();
  data[threadIdx.x] = slots[63 - threadIdx.x];
}
EXPECT_FAULT(ReadAfterWrite, "data race on shared memory", 1, 64, 256)

FAULTY_KERNEL(WriteAfterManyReads) {
  auto& slot = static_shared<int, 0>();
  if (threadIdx.x == 0) slot = 1;
  __syncthreads();
  data[threadIdx.x] = slot;
  mended ? __syncthreads() : __syncwarp();
  if (threadIdx.x == 127) slot = 2;
}
EXPECT_FAULT(WriteAfterManyReads, "data race on shared memory", 1, 128)

FAULTY_KERNEL(EqualWritesToOneByte) { shared_memory<char[32]>()[mended ? threadIdx.x : threadIdx.x / 2] = 1; }
EXPECT_FAULT(EqualWritesToOneByte, "data race on shared memory", 1, 32, 32)

FAULTY_KERNEL(ShuffleAsBarrier) {
  data[threadIdx.x] = 1;
  mended ? sync_warp() : static_cast<void>(shuffle(0, 0));
  data[32 + threadIdx.x] = data[31 - threadIdx.x];
}
EXPECT_FAULT(ShuffleAsBarrier, "data race on global memory", 1, 32)

FAULTY_KERNEL(ArrivalAsBarrier) {
  data[threadIdx.x] = 1;
  threadIdx.x < 32 && !mended ? arrive_threads(1, 64) : sync_threads(1, 64);
  data[64 + threadIdx.x] = data[63 - threadIdx.x];
}
EXPECT_FAULT(ArrivalAsBarrier, "data race on global memory", 1, 64)

FAULTY_KERNEL(BlocksThatNeverMeet) { data[mended ? blockIdx.x : blockIdx.x % 99] = 1; }
EXPECT_FAULT(BlocksThatNeverMeet, "data race on global memory", 100, 1)

FAULTY_KERNEL(RelaxedFlag) {
  if (blockIdx.x == 1) {
    data[1] = 7;
    mended ? atomic_store<Order::release, kDevice>(data, 1) : atomic_store<Order::relaxed, kDevice>(data, 1);
  } else {
    while (atomic_load<Order::acquire, kDevice>(data) == 0) {
    }
    data[2] = data[1];
  }
}
EXPECT_FAULT(RelaxedFlag, "data race on global memory", 2, 1)

FAULTY_KERNEL(LastBlockWithoutFence) {
  data[2 + blockIdx.x] = 1;
  if (mended) __threadfence();
  if (atomicAdd(data, 1) != 19) return;
  __threadfence();
  for (int i = 0; i < 20; ++i) data[1] += data[2 + i];
}
EXPECT_FAULT(LastBlockWithoutFence, "data race on global memory", 20, 1)

FAULTY_KERNEL(VolatileFlagWithoutFence) {
  volatile int* flag = data;
  if (threadIdx.x == 32) {
    data[1] = 7;
    __threadfence_block();
    *flag = 1;
  } else if (threadIdx.x == 0) {
    while (*flag == 0) {
    }
    if (mended) __threadfence_block();
    data[2] = data[1];
  }
}
EXPECT_FAULT(VolatileFlagWithoutFence, "data race on global memory", 1, 64)

FAULTY_KERNEL(NarrowScope) { mended ? atomicAdd(data, 1) : atomicAdd_block(data, 1); }
EXPECT_FAULT(NarrowScope, "block-scope atomic write is not ordered", 2, 32)

FAULTY_KERNEL(ReadAmongAtomics) {
  atomicAdd(data, 1);
  if (mended) __syncthreads();
  data[1 + threadIdx.x] = data[0];
}
EXPECT_FAULT(ReadAmongAtomics, "data race on global memory", 1, 64)

FAULTY_KERNEL(PastTheEnd) { data[mended ? 1023 : 1024] = 1; }
EXPECT_FAULT(PastTheEnd, "out-of-bounds write of 4 bytes .* at byte 4096 of an allocation of 4096", 1, 1)

FAULTY_KERNEL(BeforeTheStart) { data[1] = data[mended ? 0 : -1]; }
EXPECT_FAULT(BeforeTheStart, "out-of-bounds read .* 4 bytes before an allocation", 1, 1)

int* const host_memory = new int;

FAULTY_KERNEL(HostPointer) { *(mended ? data : host_memory) = 1; }
EXPECT_FAULT(HostPointer, "not device memory", 1, 1)

FAULTY_KERNEL(PastSharedMemory) { tile2cu::emulator::dynamic_shared<int>()[threadIdx.x + (mended ? 0 : 1)] = 1; }
EXPECT_FAULT(PastSharedMemory, "out-of-bounds write of 4 bytes in shared memory, at byte 128", 1, 32, 128)

FAULTY_KERNEL(MisalignedVector) {
  int values[4];
  load<4>(values, data + (mended ? 4 : 2));
}
EXPECT_FAULT(MisalignedVector, "misaligned read", 1, 1)

FAULTY_KERNEL(MisalignedElement) { *reinterpret_cast<int*>(reinterpret_cast<char*>(data) + (mended ? 4 : 2)) = 1; }
EXPECT_FAULT(MisalignedElement, "misaligned write", 1, 1)

FAULTY_KERNEL(SecondArrival) {
  if (threadIdx.x < 32) arrive_threads(1, 64);
  if (threadIdx.x / 32 == (mended ? 1 : 0)) arrive_threads(1, 64);
}
EXPECT_FAULT(SecondArrival, "comes to a barrier again before that has opened", 1, 64)

FAULTY_KERNEL(ArrivalLeftOver) {
  if (threadIdx.x < 32) return arrive_threads(1, 64);
  if (mended) sync_threads(1, 64);
}
EXPECT_FAULT(ArrivalLeftOver, "exits before any warp has waited for this arrival", 1, 64)

FAULTY_KERNEL(DivergentBarriers) { sync_threads(mended ? 1 : 1 + static_cast<int>(threadIdx.x) / 32, 64); }
EXPECT_FAULT(DivergentBarriers, "deadlock.*and 63 more. waits for other warps at a named barrier", 1, 64)

// NOLINTBEGIN(bugprone-branch-clone): the calls differ in their place

FAULTY_KERNEL(NamedBarrierInBranches) { threadIdx.x < (mended ? 32 : 40) ? sync_threads(1, 64) : sync_threads(1, 64); }
EXPECT_FAULT(NamedBarrierInBranches, "divergent barrier", 1, 64)

FAULTY_KERNEL(BlockBarrierInBranches) { threadIdx.x < (mended ? 32 : 40) ? __syncthreads() : __syncthreads(); }
EXPECT_FAULT(BlockBarrierInBranches, "divergent barrier", 1, 64)

// NOLINTEND(bugprone-branch-clone)

FAULTY_KERNEL(FlagNeverSet) {
  if (blockIdx.x == 1 && mended) atomicExch(data, 1);
  while (atomic_load<Order::relaxed, kDevice>(data) == 0) {
  }
}
EXPECT_FAULT(FlagNeverSet, "deadlock: threads keep polling", 2, 1)

FAULTY_KERNEL(Trap) {
  if (!mended) trap();
}
EXPECT_FAULT(Trap, "trap, in block .0, 0, 0.", 1, 1)

__global__ void racy_pair(int* data) {
  if (threadIdx.x == 0) data[0] = 1;
  if (threadIdx.x == 1) data[1] = data[0];
}
constexpr int kRacyWrite = __LINE__ - 3;

TEST(Reports, NameBothLinesOfARace) {
  const Buffer<int> data(2);
  const std::string write = "memory_test.cpp:" + std::to_string(kRacyWrite) + ": ";
  const std::string read = "memory_test.cpp:" + std::to_string(kRacyWrite + 1) + ": ";
  EXPECT_EXIT(start_kernel<racy_pair>({1, 2}, nullptr, data.data()), testing::ExitedWithCode(1),
              read + "error: .*" + write + "note: the earlier write, by thread 0|" + write + "error: .*" + read +
                  "note: the earlier read, by thread 1");
}

__global__ void copy_fresh(const float* fresh, float* out) {
  out[0] = *fresh;
  out[1] = shared_memory<float>();
}

TEST(Memory, IsPoisonedAtAnySize) {
  for (const size_t bytes : {size_t{4}, size_t{6} << 30}) {
    float* fresh = nullptr;
    float* out = nullptr;
    ASSERT_EQ(cudaMalloc(&fresh, bytes), cudaSuccess);
    ASSERT_EQ(cudaMallocManaged(&out, 8), cudaSuccess);
    out[0] = out[1] = 0;
    start_kernel<copy_fresh>({1, 1, 4}, nullptr, fresh + bytes / 4 - 1, out);
    EXPECT_TRUE(std::isnan(out[0]) && std::isnan(out[1]));
    EXPECT_EQ(cudaMemset(fresh, 0, bytes + 1), cudaErrorInvalidValue);
    EXPECT_EQ(cudaFree(fresh), cudaSuccess);
    EXPECT_EQ(cudaFree(fresh), cudaErrorInvalidValue);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
    EXPECT_EXIT(start_kernel<copy_fresh>({1, 1, 4}, nullptr, fresh, out), testing::ExitedWithCode(1), "has been freed");
    EXPECT_EQ(cudaFree(out), cudaSuccess);
  }
}

__global__ void use_large_stack(int* out, int position) {
  volatile char tile[256 << 20];
  tile[position] = 5;
  out[blockIdx.x] = tile[position];
}

TEST(Launcher, GivesALoneThreadRoomForWholeTiles) {
  const Buffer<int> out(20);
  auto* kernel = use_large_stack;
  tile2cu::emulator::launcher([&](auto... arguments) { kernel(arguments...); }, 20)(out.data(), 1);
  out.expect("large stack", [](int) { return 5; });
  EXPECT_EQ(failures, 0);
}

// More blocks than the emulator likes to hold, but few for a real GPU.
__global__ void wait_for_all_blocks(int* count) {
  atomicAdd(count, 1);
  while (atomic_load<Order::relaxed, kDevice>(count) < static_cast<int>(gridDim.x)) {
  }
}

TEST(Launcher, AdmitsMoreBlocksBeforeItReportsADeadlock) {
  const Buffer<int> count(1);
  start_kernel<wait_for_all_blocks>({30, 1}, nullptr, count.data());
  count.expect("count", [](int) { return 30; });
  EXPECT_EQ(failures, 0);
}

}  // namespace
}  // namespace test
