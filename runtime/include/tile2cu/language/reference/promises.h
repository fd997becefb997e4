// The meaning of the primitives that make promises. On the CPU, a false one is reported.
#pragma once

#include "tile2cu/language/reference/elements.h"

#ifdef TILE2CU_CHECKS_RULES
#define TILE2CU_CHECK_EACH(function, x, ...) \
  for (size_t i = 0; i < reference::count_v<T>; ++i) reference::runtime::function(reference::at(x, i), __VA_ARGS__)
#else
#define TILE2CU_CHECK_EACH(function, x, ...)
#endif

namespace cuda::tiles::detail {

template <long long Divisor, class T>
TILE2CU_FUNCTION T assume_divisible(T x) {
  TILE2CU_CHECK_EACH(check_divisible, x, Divisor);
  return x;
}

template <long long Bound, class T>
TILE2CU_FUNCTION T assume_at_least(T x) {
  TILE2CU_CHECK_EACH(check_at_least, x, Bound);
  return x;
}

template <long long Bound, class T>
TILE2CU_FUNCTION T assume_at_most(T x) {
  TILE2CU_CHECK_EACH(check_at_most, x, Bound);
  return x;
}

template <class T>
TILE2CU_FUNCTION void require_inside([[maybe_unused]] const T& positions, [[maybe_unused]] long long extent) {
  TILE2CU_CHECK_EACH(check_inside, positions, 1, extent);
}

namespace reference {

/// Of an access to an array, by a tile of shape `S`.
template <bool Masked, class S, size_t... Axes, class... Dimensions>
TILE2CU_SCALAR void require_box_inside(std::index_sequence<Axes...> /*axes*/,
                                       [[maybe_unused]] const Dimensions&... dimensions) {
#ifdef TILE2CU_CHECKS_RULES
  if constexpr (!Masked)
    (runtime::check_inside(dimensions.origin, static_cast<long long>(length_v<S, Axes>), dimensions.extent), ...);
#endif
}

}  // namespace reference
}  // namespace cuda::tiles::detail

#undef TILE2CU_CHECK_EACH
