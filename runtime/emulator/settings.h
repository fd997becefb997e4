// The emulated device, and the choices that vary from run to run.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tile2cu::emulator {

constexpr int kWarpSize = 32;
constexpr int kWarpgroupSize = 128;
constexpr int kMaxThreadsPerBlock = 1024;
constexpr int kMaxClusterSize = 8;
constexpr int kRegistersPerBlock = 65536;
constexpr size_t kDefaultSharedLimit = size_t{48} * 1024;
constexpr size_t kDeviceMemoryBytes = size_t{80} << 30;

// Few, so that persistent kernels loop even on small inputs.
constexpr int kMultiprocessors = 4;
constexpr int kMaxBlocksPerMultiprocessor = 2;

// Fresh memory reads as NaN, or as -1.
constexpr unsigned char kPoison = 0xFF;

// When asynchronous work is done.
enum class Timing { late, early, mixed };

struct Settings {
  int arch = 900;
  uint64_t seed = 0;
  bool instrumented = false;  // some code calls the sanitizer hooks
  bool checks_wanted = true;
  // PTX asks for tcgen05.fence around barriers and for a proxy fence after cp.async. Triton's kernels have neither.
  bool needs_all_fences = true;

  bool checks() const { return instrumented && checks_wanted; }
  Timing timing() const { return static_cast<Timing>(seed % 3); }
  size_t shared_limit() const;
  int blocks_per_multiprocessor(int threads, size_t shared_bytes) const;
  int resident_clusters(int threads, size_t shared_bytes, int cluster_size) const;
};

extern constinit Settings settings;

// A number below `limit`, from the seed's sequence.
uint32_t random_below(uint32_t limit);

// Whether the next asynchronous operation is done at once.
bool completes_early();

}  // namespace tile2cu::emulator
