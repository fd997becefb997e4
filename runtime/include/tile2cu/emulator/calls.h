// The emulator library's entry points. But for the first two, they act for the emulated thread that calls them.
#pragma once

#include <tile2cu/device/types.h>

#include <source_location>

namespace tile2cu::emulator {

using runtime::Major;
using runtime::Order;
using runtime::Scope;
using runtime::TensorMap;
using runtime::detail::Operand;
using runtime::detail::Shuffle;

// Chooses the device, and the seed for when the environment gives none.
bool set_up(int arch, uint64_t seed);

struct LaunchShape {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
  int cluster = 1;
  // Read before the launch returns.
  const cudaLaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

// A kernel bound to its arguments.
struct Closure {
  void* object;
  size_t bytes;
  void (*run)(const void* object);
  void (*destroy)(void* object);
};

// Takes the closure over. Runs the whole grid before it returns, unless the stream is being captured.
cudaError_t launch_closure(const LaunchShape& shape, const Closure& closure);

[[noreturn]] void trap();
void yield();

// Memory.
void* dynamic_shared_bytes();
void* static_shared_bytes(const void* key, size_t bytes, size_t alignment);
uint32_t shared_address(const void* pointer);
void* in_block(const void* shared, int rank);
void load_vector(void* registers, const void* from, size_t bytes);
void store_vector(void* to, const void* registers, size_t bytes);
void copy_async(void* shared, const void* global, int bytes, int source_bytes);
void copy_commit();
void copy_wait(int pending);

// Atomics. `update` maps the old bits and the two operands to the new bits; it is null for a load.
struct Atomic {
  size_t bytes;
  Order order;
  Scope scope;
  bool reads;
  uint64_t (*update)(uint64_t old, uint64_t first, uint64_t second);
  // It adds floats, which in global memory flushes subnormal operands and results to zero.
  bool adds_floats = false;
};
uint64_t atomic(const volatile void* address, Atomic operation, uint64_t first, uint64_t second);
void check_cache_hint(const void* address, size_t bytes);
void check_vector_atomic(const void* address, size_t bytes);
void fence();

// Barriers. `sync_block` counts the votes. The lanes of a warp must come to an aligned one, which has a place, at the
// same place. Return addresses cannot tell that, since the host compiler copies and merges calls.
using std::source_location;
int sync_block(bool vote, source_location place = source_location::current());
void sync_threads(int barrier, int threads, source_location place);
void arrive_threads(int barrier, int threads, source_location place);
void sync_diverged_block();
void sync_cluster();
void sync_grid();
int cluster_rank();
int cluster_size();
// If the grid was not launched in clusters of this size, it must return, and is launched again.
bool runs_in_cluster(int size);
void set_registers(int count, bool grow);
void fence_async_proxy();

// Warps. `exchange` gives each lane of `mask` the values of all of them, and returns the lanes that took part.
void sync_warp(uint32_t mask);
uint32_t exchange(uint32_t mask, uint64_t value, uint64_t (&values)[32]);
uint64_t shuffle(uint32_t mask, uint64_t value, Shuffle mode, int argument, int width);
uint32_t active_mask();

// Mbarriers and TMA.
struct Coordinates {
  uint32_t rank;
  int values[5];
};
void mbarrier_init(void* barrier, int arrivals);
void mbarrier_arrive(void* barrier, int expected_bytes);
void mbarrier_await_copies(void* barrier);
void mbarrier_wait(void* barrier, int parity);
void mbarrier_arrive_and_wait(void* barrier);
// Waits on a channel's empty barrier after the last push. The GPU does not, so this orders nothing.
void await_reader(void* barrier, int parity);
void fence_barrier_init();
void tma_load(void* to, const TensorMap& map, void* barrier, const Coordinates& start);
void tma_multicast(void* to, const TensorMap& map, void* barrier, uint16_t blocks, const Coordinates& start);
void tma_store(const TensorMap& map, const void* from, const Coordinates& start);
void tma_add(const TensorMap& map, const void* from, const Coordinates& start);
void tma_store_commit();
void tma_store_wait(int pending);
void tma_store_finish();

// Tensor cores.
struct WgmmaForm {
  int columns;
  Operand a;
  Operand b;
  Major major_a;
  Major major_b;
  // The registers are read and written at once; only its reads of shared memory stay in flight.
  bool is_at_once = false;

  bool operator==(const WgmmaForm&) const = default;
};
void load_matrices(uint32_t* fragments, const void* row, int count, bool transposed);
void store_matrices(void* row, const uint32_t* fragments, int count, bool transposed);
void mma_sync(void* d, const uint32_t* a, const uint32_t* b, Operand type_a, Operand type_b);
void wgmma(const WgmmaForm& form, void* d, const uint32_t* a_registers, uint64_t a, uint64_t b, bool accumulate);
void wgmma_fence();
void wgmma_commit();
void wgmma_wait(int pending);

}  // namespace tile2cu::emulator
