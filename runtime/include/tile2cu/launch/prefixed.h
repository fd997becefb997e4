// Second names for what a translated program mentions amid its own text. They are used if it has a macro of the first.
#pragma once

#include <tile2cu/launch/by_address.h>

namespace tile2cu::runtime {

template <Name Label, class... Arguments>
using tile2cu_Kernel = Kernel<Label, Arguments...>;
template <auto Constant>
using tile2cu_Value = Value<Constant>;
template <template <class...> class Pattern>
using tile2cu_Template = Template<Pattern>;

inline namespace TILE2CU_STREAM_KIND {

inline void tile2cu_configure(dim3 grid, dim3 block = 1, size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  configure(grid, block, shared_bytes, stream);
}

}  // namespace TILE2CU_STREAM_KIND

template <class... Arguments>
static void tile2cu_launch_tile_kernel(const Arguments&... arguments) {
  runtime::launch_tile_kernel(arguments...);
}

}  // namespace tile2cu::runtime

#define TILE2CU_PREFIXED_LAUNCHER(space, name)                                               \
  namespace tile2cu::space {                                                                 \
  template <class Function>                                                                  \
  static auto tile2cu_##name(Function function, dim3 grid, dim3 block = 1, size_t bytes = 0, \
                             cudaStream_t stream = nullptr) {                                \
    return space::name(function, grid, block, bytes, stream);                                \
  }                                                                                          \
  }

TILE2CU_PREFIXED_LAUNCHER(by_address, launcher)

#ifdef TILE2CU_ON_CPU
TILE2CU_PREFIXED_LAUNCHER(emulator, launcher)
TILE2CU_PREFIXED_LAUNCHER(emulator, tile_launcher)

namespace tile2cu::emulator {

template <class Element>
TILE2CU_WRAPPER Element* tile2cu_dynamic_shared() {
  return dynamic_shared<Element>();
}

template <class Holder, auto Unique>
TILE2CU_WRAPPER Holder& tile2cu_static_shared() {
  return static_shared<Holder, Unique>();
}

}  // namespace tile2cu::emulator
#endif

namespace tile2cu {
namespace tile2cu_runtime = runtime;
namespace tile2cu_by_address = by_address;
#ifdef TILE2CU_ON_CPU
namespace tile2cu_emulator = emulator;
#endif
}  // namespace tile2cu
