// From `k<<<grid, 1, 0, stream>>>(arguments)` to the generated launcher of that instance of the tile kernel.
#pragma once

#include <cuda_runtime.h>
#include <tile2cu/device/arguments.h>
#include <tile2cu/launch/attributes.h>
#include <tile2cu/launch/default_stream.h>
#include <tile2cu/launch/device.h>
#include <tile2cu/launch/status.h>

#include <cstddef>
#include <cstdint>

namespace tile2cu::runtime {

struct Launch {
  dim3 grid;
  cudaStream_t stream = nullptr;
  dim3 block;
  size_t shared_bytes = 0;
};

// Whether the device has a multiprocessor for each of that many parts of each block. Attributes, and questions about
// the kernel, are about whole blocks.
inline bool leaves_room(const Launch& launch, unsigned parts) {
  const detail::LaunchState& state = detail::launch_state();
  return state.probe == nullptr && state.request == nullptr &&
         block_count(launch.grid) <= device_multiprocessors() / parts;
}

inline Launch widened(Launch launch, unsigned parts) {
  launch.grid.x *= parts;
  return launch;
}

template <size_t Size>
struct Name {
  char characters[Size] = {};

  constexpr Name(const char (&text)[Size]) {  // NOLINT(google-explicit-constructor): written as a string literal
    for (size_t i = 0; i < Size; ++i) characters[i] = text[i];
  }
};

// Tags that pick a launcher by overloading: the kernel's name, then its template arguments.
template <Name, class...>
struct Kernel {};
template <auto>
struct Value {};
template <template <class...> class>
struct Template {};

namespace detail {

// A stack, because the arguments of a launch may launch too. It wraps around, so that the entries which exceptions
// leave behind do no harm.
class PendingLaunches {
 public:
  void push(const Launch& launch) { launches_[count_++ % kDepth] = launch; }

  bool pop(Launch& launch) {
    if (count_ == 0) return false;
    launch = launches_[--count_ % kDepth];
    return true;
  }

 private:
  static constexpr size_t kDepth = 32;
  Launch launches_[kDepth];
  size_t count_ = 0;
};

inline PendingLaunches& pending_launches() {
  static thread_local PendingLaunches launches;
  return launches;
}

inline bool is_valid_grid(dim3 grid) {
  return grid.x >= 1 && grid.y >= 1 && grid.z >= 1 && grid.x <= 0x7FFFFFFF && grid.y <= 0xFFFF && grid.z <= 0xFFFF;
}

}  // namespace detail

inline namespace TILE2CU_STREAM_KIND {

inline void configure(dim3 grid, dim3 block = 1, size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  detail::pending_launches().push({grid, explicit_stream(stream), block, shared_bytes});
}

}  // namespace TILE2CU_STREAM_KIND

// The body of a tile kernel's host function. Generated code defines `launch` at the end of the file.
template <class Tag, class... Arguments>
static void launch_tile_kernel(Tag tag, const Arguments&... arguments) {
  Launch pending;
  if (!detail::pending_launches().pop(pending)) return report_launch_error(cudaErrorMissingConfiguration);
  // Tile code cannot reach the launch's own shared memory, so that only has to be possible.
  if (!detail::is_valid_grid(pending.grid) || block_count(pending.block) != 1 ||
      (pending.shared_bytes > 0 && pending.shared_bytes > device_shared_bytes())) {
    return report_launch_error(cudaErrorInvalidConfiguration);
  }
  launch(tag, static_cast<const Launch&>(pending), arguments...);
}

}  // namespace tile2cu::runtime
