// Integer steps that must not overflow.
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

// `count` brought into the range from 0 to `most`.
template <class T>
TILE2CU_WRAPPER int clamp_count(T count, int most) {
  return count < 0 ? 0 : count > most ? most : static_cast<int>(count);
}

}  // namespace tile2cu::runtime
