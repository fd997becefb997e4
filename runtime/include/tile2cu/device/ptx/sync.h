// Barriers, fences, shuffles and register budgets.
#pragma once

#include <tile2cu/device/ptx/assembly.h>

namespace tile2cu::runtime {

// The lanes of a warp must come to the same call, as for the named barriers.
TILE2CU_WRAPPER void sync_block() { __syncthreads(); }
// Here they may come to different calls.
TILE2CU_WRAPPER void sync_diverged_block() { asm volatile("barrier.sync 0;" ::: "memory"); }
TILE2CU_WRAPPER void sync_warp() { __syncwarp(); }

// Named barriers, 0 to 15; sync_block uses 0. `threads` counts those that only arrive too, in whole warps.
TILE2CU_WRAPPER void sync_threads(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}
TILE2CU_WRAPPER void arrive_threads(int barrier, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

// In a grid of a wave or two, the pause would only add to the time of the last block.
TILE2CU_WRAPPER void pause_before_polling() {
  constexpr unsigned kManyBlocks = 2048, kNanoseconds = 2500;
  if (gridDim.x * gridDim.y * gridDim.z >= kManyBlocks) __nanosleep(kNanoseconds);
}

TILE2CU_WRAPPER void sync_cluster() {
  TILE2CU_PTX_SM90("barrier.cluster.arrive;\nbarrier.cluster.wait;" :: : "memory");
}

TILE2CU_WRAPPER int cluster_rank() {
  int rank = 0;
  TILE2CU_PTX_SM90("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

// Programmatic dependent launch: the next kernel of the stream may start, and the one before has ended and is visible.
TILE2CU_WRAPPER void allow_next_kernel() { TILE2CU_PTX_SM90("griddepcontrol.launch_dependents;" :: : "memory"); }
TILE2CU_WRAPPER void wait_for_previous_kernel() { TILE2CU_PTX_SM90("griddepcontrol.wait;" :: : "memory"); }

// Bit i is the vote of lane i.
TILE2CU_WRAPPER uint32_t ballot(bool vote) { return __ballot_sync(~0U, vote); }

// The lanes whose `word` has the same `bit` as this one's. nvcc would spend two selects on that.
TILE2CU_WRAPPER uint32_t lanes_with_same_bit(uint32_t word, uint32_t bit) {
  uint32_t lanes;
  asm volatile(
      "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;\n"
      "  vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
      : "=r"(lanes)
      : "r"(word), "r"(bit));
  return lanes;
}

TILE2CU_WRAPPER void trap() { __trap(); }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
#define TILE2CU_TEST_PHASE "mbarrier.test_wait"
#else
#define TILE2CU_TEST_PHASE "mbarrier.try_wait"
#endif

// A barrier in shared memory. A phase ends when its arrivals and its expected bytes are all in.
struct Mbarrier {
  uint64_t state;

  TILE2CU_WRAPPER void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(detail::shared_address(this)), "r"(arrivals)
                 : "memory");
  }

  TILE2CU_WRAPPER void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(detail::shared_address(this)) : "memory");
  }

  // Arrives on this barrier's twin in a block of the cluster.
  TILE2CU_WRAPPER void arrive_in_block(int rank) {
    TILE2CU_PTX_SM90(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
        "  mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(detail::shared_address(this)),
        "r"(rank) : "memory");
  }

  TILE2CU_WRAPPER void arrive_expecting(int bytes) {
    TILE2CU_PTX_SM90("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(detail::shared_address(this)),
                     "r"(bytes) : "memory");
  }

  // The present phase also waits for the cp.async that this thread has started. It counts as no arrival.
  TILE2CU_WRAPPER void await_copies() {
    asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(detail::shared_address(this)) : "memory");
  }

  // Returns once the phase with this parity has ended; on a fresh barrier, parity 1 has.
  TILE2CU_WRAPPER void wait(int parity) {
    asm volatile(
        "{ .reg .pred done;\n"
        "  again: " TILE2CU_TEST_PHASE
        ".parity.shared::cta.b64 done, [%0], %1;\n"
        "  @!done bra again; }" ::"r"(detail::shared_address(this)),
        "r"(parity)
        : "memory");
  }

  // Arrives, and returns once that phase has ended.
  TILE2CU_WRAPPER void arrive_and_wait() {
    asm volatile(
        "{ .reg .pred done; .reg .b64 phase;\n"
        "  mbarrier.arrive.shared::cta.b64 phase, [%0];\n"
        "  again: " TILE2CU_TEST_PHASE
        ".shared::cta.b64 done, [%0], phase;\n"
        "  @!done bra again; }" ::"r"(detail::shared_address(this))
        : "memory");
  }
};

#undef TILE2CU_TEST_PHASE

// Shows this thread's Mbarrier::init calls to TMA and to the cluster. A barrier must follow.
TILE2CU_WRAPPER void fence_barrier_init() { TILE2CU_PTX_SM90("fence.mbarrier_init.release.cluster;" :: : "memory"); }

// Orders this thread's accesses to shared memory before later ones by TMA or wgmma.
TILE2CU_WRAPPER void fence_async_proxy() { TILE2CU_PTX_SM90("fence.proxy.async.shared::cta;" :: : "memory"); }

// A warpgroup gives registers to the block's pool, or waits until it can take them.
template <int Count>
TILE2CU_WRAPPER void shrink_registers() {
  TILE2CU_PTX_SUFFIXED("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
TILE2CU_WRAPPER void grow_registers() {
  TILE2CU_PTX_SUFFIXED("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

namespace detail {

// The block's one variable of this type.
template <class T>
TILE2CU_WRAPPER T& block_variable() {
  __shared__ T variable;
  return variable;
}

template <Update U, class T>
TILE2CU_WRAPPER T reduce_words(T value) {
  if constexpr (U == Update::add) {
    return __reduce_add_sync(~0U, value);
  } else if constexpr (U == Update::max) {
    return __reduce_max_sync(~0U, value);
  } else {
    return __reduce_min_sync(~0U, value);
  }
}

template <Shuffle Mode>
TILE2CU_WRAPPER uint32_t shuffle_word(uint32_t value, int argument) {
  if constexpr (Mode == Shuffle::index) {
    return __shfl_sync(~0U, value, argument);
  } else if constexpr (Mode == Shuffle::up) {
    return __shfl_up_sync(~0U, value, argument);
  } else if constexpr (Mode == Shuffle::down) {
    return __shfl_down_sync(~0U, value, argument);
  } else {
    return __shfl_xor_sync(~0U, value, argument);
  }
}

}  // namespace detail
}  // namespace tile2cu::runtime
