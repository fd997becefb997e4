// Integer steps that must not overflow, and indexing that stays in registers.
#pragma once

#include <tile2cu/device/types.h>

#include <type_traits>

namespace tile2cu::runtime {

// `index + step`, or `end` if that is less. Needs `index < end`.
template <class T>
TILE2CU_WRAPPER T next_index(T index, std::type_identity_t<T> step, std::type_identity_t<T> end) {
  using Unsigned = std::make_unsigned_t<T>;
  const auto left = static_cast<Unsigned>(static_cast<Unsigned>(end) - static_cast<Unsigned>(index));
  return left > static_cast<Unsigned>(step) ? static_cast<T>(index + step) : end;
}

// `a + b`, for a loop's counter that may wrap around. ptxas counts the iterations of a loop as if its counter could
// not, so the sum is made by an instruction that it does not follow.
template <class T>
TILE2CU_WRAPPER T wrapping_sum(T a, std::type_identity_t<T> b) {
  const uint32_t low = __usad(static_cast<uint32_t>(b), 0, static_cast<uint32_t>(a));
  return ((a + b) & ~T{UINT32_MAX}) | low;
}

// `count` brought into the range from 0 to `most`.
template <class T>
TILE2CU_WRAPPER int clamp_count(T count, int most) {
  return count < 0 ? 0 : count > most ? most : static_cast<int>(count);
}

// The value at `position`, or the last one.
template <class I, class T, class... Rest>
TILE2CU_WRAPPER T pick(I position, T first, Rest... rest) {
  const T values[] = {first, rest...};
  T chosen = values[sizeof...(Rest)];
  TILE2CU_UNROLLED
  for (int i = 0; i < static_cast<int>(sizeof...(Rest)); ++i)
    chosen = position == static_cast<I>(i) ? values[i] : chosen;
  return chosen;
}

}  // namespace tile2cu::runtime
