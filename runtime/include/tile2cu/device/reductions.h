// Sums, maxima and minima across the lanes of a warp. All lanes take part, and each gets the result of its group.
#pragma once

#include <tile2cu/device/instructions.h>
#include <tile2cu/scalar.h>

namespace tile2cu::runtime {

namespace detail {

template <Update Kind, int Lanes, int Stride, class T>
TILE2CU_WRAPPER T reduce_lanes(T value) {
  if constexpr (Lanes == 32 && std::is_integral_v<T> && sizeof(T) == 4) {
    return reduce_words<Kind>(value);
  } else {
    TILE2CU_UNROLLED
    for (int distance = Stride; distance < Lanes * Stride; distance *= 2) {
      const T other = runtime::shuffle_xor(value, distance);
      if constexpr (Kind == Update::add) value = value + other;
      if constexpr (Kind == Update::max) value = runtime::max(value, other);
      if constexpr (Kind == Update::min) value = runtime::min(value, other);
    }
    return value;
  }
}

}  // namespace detail

// Over groups of `Lanes` lanes that lie `Stride` apart.
template <int Lanes, int Stride = 1, class T>
TILE2CU_WRAPPER T lanes_sum(T value) {
  return detail::reduce_lanes<detail::Update::add, Lanes, Stride>(value);
}

template <int Lanes, int Stride = 1, class T>
TILE2CU_WRAPPER T lanes_max(T value) {
  return detail::reduce_lanes<detail::Update::max, Lanes, Stride>(value);
}

template <int Lanes, int Stride = 1, class T>
TILE2CU_WRAPPER T lanes_min(T value) {
  return detail::reduce_lanes<detail::Update::min, Lanes, Stride>(value);
}

// Over four neighbours, which share a row of an accumulator.
template <class T>
TILE2CU_WRAPPER T quad_sum(T value) {
  return runtime::lanes_sum<4>(value);
}

template <class T>
TILE2CU_WRAPPER T quad_max(T value) {
  return runtime::lanes_max<4>(value);
}

template <class T>
TILE2CU_WRAPPER T quad_min(T value) {
  return runtime::lanes_min<4>(value);
}

// Over the whole warp; for an int or an unsigned, in one instruction.
template <class T>
TILE2CU_WRAPPER T warp_sum(T value) {
  return runtime::lanes_sum<32>(value);
}

template <class T>
TILE2CU_WRAPPER T warp_max(T value) {
  return runtime::lanes_max<32>(value);
}

template <class T>
TILE2CU_WRAPPER T warp_min(T value) {
  return runtime::lanes_min<32>(value);
}

}  // namespace tile2cu::runtime
