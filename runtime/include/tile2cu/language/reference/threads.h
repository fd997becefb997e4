// The meaning of map and per_thread. Each call works on a copy of the function.
#pragma once

#include "tile2cu/language/extensions/constructs.h"
#include "tile2cu/language/reference/combining.h"

#if !defined(TILE2CU_REFERENCE) && (defined(TILE2CU_ON_CPU) || defined(__CUDACC__))
#include "tile2cu/device/captures.h"
#include "tile2cu/device/instructions.h"
#endif

namespace cuda::tiles::detail::reference {

template <class R, class T>
TILE2CU_FUNCTION auto argument_at(const T& operand, [[maybe_unused]] size_t position) {
  if constexpr (is_tile_v<T>) {
    return reference::stretched_at<R>(operand, position);
  } else {
    return operand;
  }
}

TILE2CU_CALLS_TILE_CODE
template <class R, class E, class Function, class... Operands>
TILE2CU_FUNCTION auto map(const Function& function, const Operands&... operands) {
  [[maybe_unused]] R result;
  using T = std::remove_reference_t<decltype(detail::member<0>(result))>;
  for (size_t i = 0; i < count_v<T>; ++i) {
    Function own = function;
    if constexpr (std::is_void_v<E>) {
      own(reference::argument_at<T>(operands, i)...);
    } else {
      reference::put(result, i, own(reference::argument_at<T>(operands, i)...));
    }
  }
  if constexpr (!std::is_void_v<E>) return result;
}

#ifdef TILE2CU_REFERENCE

template <class Function>
void run_threads(int threads, const Function& function) {
  const auto run = [](const void* shared_function, int thread) {
    Function own = *static_cast<const Function*>(shared_function);
    own(+thread);
  };
  emulator::run_threads({static_cast<const void*>(&function), run}, threads);
}

TILE2CU_WRAPPER void sync_threads() { emulator::join_threads(); }

#else

template <class Function>
TILE2CU_FUNCTION void run_threads(int /*threads*/, const Function& /*function*/) {
  reference::fail_outside_kernel();
}

TILE2CU_SCALAR void sync_threads() {
#if defined(TILE2CU_ON_CPU) || defined(__CUDA_ARCH__)
  runtime::sync_joined_threads();
#else
  reference::fail_outside_kernel();
#endif
}

#endif

}  // namespace cuda::tiles::detail::reference
