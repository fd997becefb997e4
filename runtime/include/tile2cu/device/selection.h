// The steps of selecting and ranking within a warp, without a sorting network.
#pragma once

#include <tile2cu/device/sorting.h>

namespace tile2cu::runtime {

// `values[index]` by a tree of selects, since registers cannot be indexed at run time.
template <int N, class T>
TILE2CU_WRAPPER T element_at(const T* values, int index) {
  if constexpr (N == 1) {
    return values[0];
  } else {
    constexpr int kHalf = [] {
      int power = 1;
      while (2 * power < N) power *= 2;
      return power;
    }();
    const T low = runtime::element_at<kHalf>(values, index),
            high = runtime::element_at<N - kHalf>(values + kHalf, index);
    return (index & kHalf) != 0 ? high : low;
  }
}

// False only if `value` comes after `worst` among the largest, or with `Strictly` also if they are equal.
template <bool Strictly, class T>
TILE2CU_WRAPPER bool may_beat(T value, T worst) {
  if constexpr (scalar::kIsByteFloat<T>) {
    return runtime::rank_key(value) + (Strictly ? 0 : 1) > runtime::rank_key(worst);
  } else {
    const auto a = detail::comparable(value), b = detail::comparable(worst);
    return Strictly ? !(a <= b) : !(a < b);
  }
}

// The position of the highest set bit; -1 if there is none.
TILE2CU_WRAPPER int highest_bit(uint32_t bits) { return 31 - __clz(static_cast<int>(bits)); }
TILE2CU_WRAPPER int highest_bit(uint64_t bits) { return 63 - __clzll(static_cast<long long>(bits)); }

// Puts a key and its value into a rising list, whose last entry drops out. Each lane holds N neighbours, and the lane
// `Stride` below it those before them, unless it `is_first`. The lanes of a list pass the same key, and all lanes call.
template <int N, int Stride, class Key, class T>
TILE2CU_WRAPPER void insert_in_order(Key* keys, T* values, Key key, T value, bool is_first) {
  Key key_below = key;
  T value_below = value;
  if constexpr (Stride > 0) {
    key_below = runtime::shuffle_up(keys[N - 1], Stride);
    value_below = runtime::shuffle_up(values[N - 1], Stride);
  }
  bool moves = key < keys[N - 1];
  TILE2CU_UNROLLED
  for (int i = N - 1; i >= 0; --i) {
    const Key previous = i > 0 ? keys[i - 1] : key_below;
    const bool previous_moves = (i > 0 || !is_first) && key < previous;
    if (moves) {
      keys[i] = previous_moves ? previous : key;
      values[i] = previous_moves ? (i > 0 ? values[i - 1] : value_below) : value;
    }
    moves = previous_moves;
  }
}

// The lanes that pass the same digit of that many bits. A ballot for each bit is faster than `match.any`.
template <int Bits>
TILE2CU_WRAPPER uint32_t lanes_with_digit(unsigned digit) {
  uint32_t lanes = ~0U;
  TILE2CU_UNROLLED
  for (int bit = 0; bit < Bits; ++bit) lanes &= runtime::lanes_with_same_bit(digit, 1U << bit);
  return lanes;
}

// How many equal digits the warp has counted before this lane's, in earlier calls and in lower lanes. All lanes call.
template <int Bits>
TILE2CU_WRAPPER int count_digit(int* counts, unsigned digit, int lane) {
  const uint32_t peers = runtime::lanes_with_digit<Bits>(digit);
  const int lower = __popc(peers & ((1U << lane) - 1)), before = counts[digit];
  sync_warp();
  if (lower == 0) counts[digit] = before + __popc(peers);
  sync_warp();
  return before + lower;
}

// All lanes call.
TILE2CU_WRAPPER int sum_of_lower_lanes(int value, int lane) {
  int sum = value;
  TILE2CU_UNROLLED
  for (int distance = 1; distance < 32; distance *= 2) {
    const int lower = runtime::shuffle_up(sum, distance);
    if (lane >= distance) sum += lower;
  }
  return sum - value;
}

}  // namespace tile2cu::runtime
