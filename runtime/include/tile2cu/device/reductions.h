// Sums, maxima and minima across the lanes of a warp. All lanes take part, and each gets the result of its group.
#pragma once

#include <tile2cu/device/instructions.h>
#include <tile2cu/scalar.h>

namespace tile2cu::runtime {

namespace detail {

template <Update Kind, class T>
TILE2CU_WRAPPER T with_partner(T own, T given, int distance) {
  const T other = runtime::shuffle_xor(given, distance);
  if constexpr (Kind == Update::add) return own + other;
  if constexpr (Kind == Update::max) return runtime::max(own, other);
  if constexpr (Kind == Update::min) return runtime::min(own, other);
}

template <Update Kind, int Lanes, int Stride, class T>
TILE2CU_WRAPPER T reduce_lanes(T value) {
  if constexpr (Lanes == 32 && std::is_integral_v<T> && sizeof(T) == 4) {
    return reduce_words<Kind>(value);
  } else {
    TILE2CU_UNROLLED
    for (int distance = Stride; distance < Lanes * Stride; distance *= 2)
      value = with_partner<Kind>(value, value, distance);
    return value;
  }
}

// In each round a lane hands half of its values to its partner, so that value i ends in the group's lane i.
template <Update Kind, int Lanes, int Stride, int N, class T>
TILE2CU_WRAPPER void reduce_each(T (&values)[N]) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  TILE2CU_UNROLLED
  for (int apart = 1; apart < Lanes; apart *= 2) {
    const bool is_upper = (lane & apart * Stride) != 0;
    TILE2CU_UNROLLED
    for (int i = 0; i < N; i += 2 * apart) {
      const T lower = values[i], upper = values[i + apart < N ? i + apart : i];
      values[i] = with_partner<Kind>(is_upper ? upper : lower, is_upper ? lower : upper, apart * Stride);
    }
  }
  const int first_lane = lane & ~((Lanes - 1) * Stride);
  TILE2CU_UNROLLED
  for (int i = N - 1; i >= 0; --i) values[i] = runtime::shuffle(values[i - i % Lanes], first_lane + i % Lanes * Stride);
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

TILE2CU_WRAPPER bool warp_any(bool vote) { return runtime::ballot(vote) != 0; }
TILE2CU_WRAPPER bool warp_all(bool vote) { return runtime::ballot(!vote) == 0; }

// The same for each of many values, in place, with the same bits but about two shuffles for each.
template <int Lanes, int Stride = 1, int N, class T>
TILE2CU_WRAPPER void lanes_sum_of_each(T (&values)[N]) {
  detail::reduce_each<detail::Update::add, Lanes, Stride>(values);
}

template <int Lanes, int Stride = 1, int N, class T>
TILE2CU_WRAPPER void lanes_max_of_each(T (&values)[N]) {
  detail::reduce_each<detail::Update::max, Lanes, Stride>(values);
}

template <int Lanes, int Stride = 1, int N, class T>
TILE2CU_WRAPPER void lanes_min_of_each(T (&values)[N]) {
  detail::reduce_each<detail::Update::min, Lanes, Stride>(values);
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
