// What differs between the three readers of the language headers: the translator, nvcc and a host compiler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tile2cu/scalar/types.h"

#ifdef __TILE2CU_PARSING__
#define TILE2CU_ANNOTATE(text) [[clang::annotate("tile2cu." text)]]
#else
#define TILE2CU_ANNOTATE(text)
#endif

#define TILE2CU_FUNCTION TILE2CU_HOST_DEVICE
#define TILE2CU_PRIMITIVE(name) TILE2CU_ANNOTATE("primitive." #name) TILE2CU_HOST_DEVICE

/// Precedes a template that calls the program's own functions, which nvcc sees as device-only.
#if defined(__NVCC__) && !defined(__TILE2CU_PARSING__)
#define TILE2CU_CALLS_TILE_CODE _Pragma("nv_exec_check_disable")
#else
#define TILE2CU_CALLS_TILE_CODE
#endif

namespace cuda::tiles {

// Otherwise `std` would be libcu++'s `cuda::std` here, in programs that include it.
namespace std = ::std;
using std::size_t;

// Calls within these headers are qualified, so that a program's function of the same name is never chosen. A helper
// that checks its operands returns `auto`: it is then instantiated at once, and the error can name the program's line.
namespace detail {

/// Whether tile2cu's extensions are allowed. It is a template so that it can be asserted in one.
template <class...>
#ifdef TILE2CU_STRICT
inline constexpr bool extended_v = false;
#else
inline constexpr bool extended_v = true;
#endif

template <class T, class... Choices>
concept one_of = (std::is_same_v<T, Choices> || ...);

template <size_t Index, class First, class... Rest>
TILE2CU_FUNCTION constexpr auto nth([[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
  if constexpr (Index == 0) {
    return first;
  } else {
    return detail::nth<Index - 1>(rest...);
  }
}

template <size_t... Values>
TILE2CU_FUNCTION constexpr size_t value_at([[maybe_unused]] size_t position) {
  [[maybe_unused]] size_t next = 0;
  size_t found = 0;
  ((found = next++ == position ? Values : found), ...);
  return found;
}

}  // namespace detail
}  // namespace cuda::tiles
