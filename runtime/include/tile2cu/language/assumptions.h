// Promises about values. Each gives its operand back, and the promise holds for that result.
#pragma once

#include "tile2cu/language/tile.h"

namespace cuda::tiles {

/// Promises that the pointers are multiples of `Bytes`, which removes the tests for that.
/// \code auto aligned = ct::assume_aligned<16>(data); \endcode
template <integral auto Bytes, tile_like T>
TILE2CU_FUNCTION T assume_aligned(T pointers, integral_constant<Bytes> = {}) {
  static_assert(pointer_tile<T>, "assume_aligned needs pointers: use ct::assume_divisible for integers");
  static_assert(Bytes > 0 && (Bytes & (Bytes - 1)) == 0, "an alignment must be a power of two");
  return detail::assume_divisible<static_cast<long long>(Bytes)>(pointers);
}

/// Promises that the integers are multiples of `Divisor`.
/// \code auto width = ct::assume_divisible<8>(n); \endcode
template <integral auto Divisor, tile_like T>
TILE2CU_FUNCTION T assume_divisible(T x, integral_constant<Divisor> = {}) {
  static_assert(integral_tile<T>, "assume_divisible needs integers: use ct::assume_aligned for pointers");
  static_assert(Divisor > 0, "a divisor must be positive");
  return detail::assume_divisible<static_cast<long long>(Divisor)>(x);
}

/// Promise a range of integers, bounds included. Small ranges allow narrower instructions.
/// \code
/// auto positive = ct::assume_bounded_below<1>(i), small = ct::assume_bounded_above<99>(i);
/// auto pixels = ct::assume_bounded<0, 4095>(i);
/// \endcode
template <integral auto Lowest, tile_like T>
TILE2CU_FUNCTION T assume_bounded_below(T x, integral_constant<Lowest> = {}) {
  static_assert(integral_tile<T>, "only integers can be assumed to be bounded");
  return detail::assume_at_least<static_cast<long long>(Lowest)>(x);
}

template <integral auto Highest, tile_like T>
TILE2CU_FUNCTION T assume_bounded_above(T x, integral_constant<Highest> = {}) {
  static_assert(integral_tile<T>, "only integers can be assumed to be bounded");
  if constexpr (Highest > 0 && static_cast<long long>(Highest) < 0) {
    return x;  // The translator's bounds are signed.
  } else {
    return detail::assume_at_most<static_cast<long long>(Highest)>(x);
  }
}

template <integral auto Lowest, integral auto Highest, tile_like T>
TILE2CU_FUNCTION T assume_bounded(T x, integral_constant<Lowest> = {}, integral_constant<Highest> = {}) {
  return tiles::assume_bounded_above<Highest>(tiles::assume_bounded_below<Lowest>(x));
}

// The translator finds runs and blocks by itself, so these three promise it nothing.

/// Promises of patterns within a tile, for NVIDIA's compiler. tile2cu finds such patterns by itself, and warns.
/// \code
/// auto blocked = ct::assume_blocked(i, ct::shape<1, 4>{});
/// auto runs = ct::assume_divisible_strided<8, 8, 1>(i);
/// auto rows = ct::assume_aligned_strided<16, 8, 1>(pointers);
/// \endcode
template <shape_like S, tile_like T>
TILE2CU_FUNCTION T assume_blocked(T x, S = {}) {
  detail::warn("assume_blocked has no effect: tile2cu finds such patterns by itself; remove it");
  return x;
}

template <integral auto Divisor, integral auto Run, integral auto Axis, integral_tile T>
TILE2CU_FUNCTION T assume_divisible_strided(T x, integral_constant<Divisor> = {}, integral_constant<Run> = {},
                                            integral_constant<Axis> = {}) {
  detail::warn("assume_divisible_strided has no effect: tile2cu finds such patterns by itself; remove it");
  return x;
}

template <integral auto Bytes, integral auto Run, integral auto Axis, pointer_tile T>
TILE2CU_FUNCTION T assume_aligned_strided(T pointers, integral_constant<Bytes> = {}, integral_constant<Run> = {},
                                          integral_constant<Axis> = {}) {
  detail::warn("assume_aligned_strided has no effect: tile2cu finds such patterns by itself; remove it");
  return pointers;
}

}  // namespace cuda::tiles
