// Times the launches of tile kernels. A profiled translation starts with this header, or with work.h.
#pragma once

#include <tile2cu/hide_macros.h>

#include <tile2cu/profile/records.h>
#include <tile2cu/runtime.h>

#include <functional>
#include <utility>
#include <vector>

namespace tile2cu::runtime {

// The tag of a kernel's own launcher, when the plain tag leads to the profiler.
template <class Tag>
struct Timed {};

namespace profile {

using Action = std::function<void()>;

struct Subject {
  const char *name, *place;
  struct Variant {
    const void* function;
    const char* name;
  };
  std::vector<Variant> variants;
};

// Nothing is kept between launches, since the program may reset the device.
class Scratch {
 public:
  explicit Scratch(size_t bytes) {
    if (cudaMalloc(&data_, bytes) == cudaSuccess) return;
    data_ = nullptr;
    cudaGetLastError();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { cudaFree(data_); }

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  void* data_ = nullptr;
};

inline int attribute(cudaDeviceAttr which) {
  return runtime::detail::device_attribute(which, runtime::detail::current_device());
}

#ifdef TILE2CU_ON_CPU

inline std::string device_name() { return "the emulator"; }

inline double time_cold(cudaStream_t /*stream*/, const Action& launch) {
  launch();
  return 0;
}

#else

inline std::string device_name() {
  static std::deque<std::string> names;
  const size_t device = runtime::detail::current_device();
  names.resize(std::max(names.size(), device + 1));
  cudaDeviceProp properties{};
  if (names[device].empty() && cudaGetDeviceProperties(&properties, static_cast<int>(device)) == cudaSuccess)
    names[device] = properties.name;
  return names[device].empty() ? "no device" : names[device];
}

constexpr unsigned kStreamThreads = 256, kVectorsPerThread = 4, kVectorsPerBlock = kStreamThreads * kVectorsPerThread;

template <class Function, class... Arguments>
void start(Function function, size_t blocks, int threads, cudaStream_t stream, Arguments... arguments) {
  runtime::detail::start(function, {Geometry{dim3(blocks), threads}, stream}, arguments...);
}

static __global__ void read_all(uint4* data) {
  unsigned seen = 0;
  for (unsigned i = 0; i < kVectorsPerThread; ++i) {
    const uint4 vector = data[size_t{blockIdx.x} * kVectorsPerBlock + i * kStreamThreads + threadIdx.x];
    seen ^= vector.x ^ vector.y ^ vector.z ^ vector.w;
  }
  // Keeps the loads alive.
  if (seen == 0x9E3779B9) data->x = seen;
}

static __global__ void spin(long long cycles) {
  for (const long long first = clock64(); clock64() - first < cycles;) {
  }
}

// The device spins first, so that the host has queued everything by the time that the first event is reached.
static double time_queued(cudaStream_t stream, const Action& launch) {
  constexpr long long kLeadInCycles = 400'000;
  cudaEvent_t begin = nullptr, end = nullptr;
  cudaEventCreate(&begin);
  cudaEventCreate(&end);
  start(spin, 1, 1, stream, kLeadInCycles);
  cudaEventRecord(begin, stream);
  launch();
  cudaEventRecord(end, stream);
  float milliseconds = 0;
  if (cudaEventSynchronize(end) == cudaSuccess) cudaEventElapsedTime(&milliseconds, begin, end);
  cudaEventDestroy(begin);
  cudaEventDestroy(end);
  return 1e3 * milliseconds;
}

// Microseconds, from an empty L2; negative without the memory to empty it. Reading leaves nothing to be written back.
static double time_cold(cudaStream_t stream, const Action& launch) {
  const size_t blocks = 4 * size_t(attribute(cudaDevAttrL2CacheSize)) / sizeof(uint4) / kVectorsPerBlock + 1;
  const Scratch filler(blocks * kVectorsPerBlock * sizeof(uint4));
  if (filler.as<uint4>() == nullptr) {
    launch();
    return -1;
  }
  start(read_all, blocks, kStreamThreads, stream, filler.as<uint4>());
  return time_queued(stream, launch);
}

#endif

// Finds the variant that `launch` would start, and has its code loaded, which the first launch would otherwise do.
inline const char* prepare_variant(const Subject& subject, const Action& launch) {
  runtime::detail::Probe probe;
  runtime::detail::launch_state().probe = &probe;
  launch();
  runtime::detail::launch_state().probe = nullptr;
  for (const Subject::Variant& variant : subject.variants) {
    if (variant.function != probe.function) continue;
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, probe.function);
    return variant.name;
  }
  return "no";
}

// `before` runs ahead of a launch that will be timed, and `after` behind one that was.
static void time_launch(const Subject& subject, cudaStream_t stream, const Action& launch, const Action& before = {},
                        const std::function<void(Record&)>& after = {}) {
  runtime::detail::LaunchState& state = runtime::detail::launch_state();
  if (state.probe != nullptr) return launch();
  Records& records = Records::all();
  const std::lock_guard lock(records.mutex);
  // An error that the program has yet to collect must stay as it is, and would hide any of this launch.
  const bool has_error = cudaPeekAtLastError() != cudaSuccess;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(stream, &capture);
  const char* variant = prepare_variant(subject, launch);
  Record& record = records.find(subject.name, subject.place, variant, device_name());
  if (has_error || capture != cudaStreamCaptureStatusNone) {
    ++(has_error ? record.failed : record.captured);
    return launch();
  }
  // The caller's attributes are for the kernel alone, and not for its twin.
  const cudaLaunchConfig_t* request = std::exchange(state.request, nullptr);
  if (before) before();
  state.request = request;
  const double us = time_cold(stream, launch);
  if (us < 0 || cudaPeekAtLastError() != cudaSuccess) return void(++record.failed);
  record.add_time(us);
  if (after) after(record);
}

}  // namespace profile
}  // namespace tile2cu::runtime

#include <tile2cu/restore_macros.h>
