// The meaning of the primitives that sort.
#pragma once

#include "tile2cu/language/reference/elements.h"

namespace cuda::tiles::detail {
namespace reference {

/// All NaNs are equal, and above every number.
template <class E>
TILE2CU_SCALAR bool is_below(E a, E b) {
  if constexpr (runtime::scalar::kIsNarrowFloat<E>) {
    return reference::is_below(runtime::convert<float>(a), runtime::convert<float>(b));
  } else if constexpr (std::is_floating_point_v<E>) {
    return a < b || (runtime::isnan(b) && !runtime::isnan(a));
  } else {
    return a < b;
  }
}

/// A stable merge sort of positions in a line whose elements lie `step` apart.
template <bool Descending, class E>
TILE2CU_FUNCTION void sort_positions(int* positions, int* spare, size_t count, const E* line, size_t step) {
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t first = 0; first + run < count; first += 2 * run) {
      const size_t middle = first + run, end = middle + run < count ? middle + run : count;
      size_t left = first, right = middle;
      for (size_t i = first; i < end; ++i) {
        bool takes_right = left == middle;
        if (left < middle && right < end) {
          const E earlier = line[positions[left] * step], later = line[positions[right] * step];
          takes_right = Descending ? reference::is_below(earlier, later) : reference::is_below(later, earlier);
        }
        spare[i] = positions[takes_right ? right++ : left++];
      }
      for (size_t i = first; i < end; ++i) positions[i] = spare[i];
    }
  }
}

}  // namespace reference

template <class R, int Axis, bool Descending, class T>
TILE2CU_FUNCTION R sort_with_positions(const T& x) {
  constexpr size_t length = length_v<shape_t<T>, Axis>;
  constexpr size_t count = length_v<shape_t<decltype(R::first)>, Axis>;
  constexpr size_t step = size_v<shape_t<T>, Axis + 1>;
  R result;
  for (size_t i = 0; i < reference::count_v<T> / length; ++i) {
    const auto* line = &reference::at(x, i / step * step * length + i % step);
    int positions[length], spare[length];
    for (size_t k = 0; k < length; ++k) positions[k] = static_cast<int>(k);
    reference::sort_positions<Descending>(positions, spare, length, line, step);
    for (size_t k = 0; k < count; ++k) {
      const size_t place = (i / step * count + k) * step + i % step;
      reference::at(result.first, place) = line[positions[k] * step];
      reference::at(result.second, place) = positions[k];
    }
  }
  return result;
}

template <class R, int Axis, bool Descending, class T>
TILE2CU_FUNCTION R sort(const T& x) {
  return detail::sort_with_positions<pair<R, tile<int, shape_t<T>>>, Axis, Descending>(x).first;
}

}  // namespace cuda::tiles::detail
