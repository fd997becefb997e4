// Stateless random numbers: Philox4x32-10 of a seed and a counter.
#pragma once

#include "tile2cu/language/arithmetic.h"
#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/math.h"
#include "tile2cu/language/operators.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles::detail {

template <class Words>
struct philox_state {
  Words word0, word1, word2, word3;
};

template <int Rounds, class Words>
TILE2CU_FUNCTION philox_state<Words> philox_rounds(const philox_state<Words>& state,
                                                   [[maybe_unused]] std::uint32_t key0,
                                                   [[maybe_unused]] std::uint32_t key1) {
  if constexpr (Rounds == 0) {
    return state;
  } else {
    constexpr std::uint32_t multiplier0 = 0xd2511f53;
    constexpr std::uint32_t multiplier1 = 0xcd9e8d57;
    const philox_state<Words> next{
        tiles::mulhi(state.word2, multiplier1) ^ state.word1 ^ key0, state.word2 * multiplier1,
        tiles::mulhi(state.word0, multiplier0) ^ state.word3 ^ key1, state.word0 * multiplier0};
    return detail::philox_rounds<Rounds - 1>(next, key0 + 0x9e3779b9U, key1 + 0xbb67ae85U);
  }
}

template <class Counter>
TILE2CU_FUNCTION auto philox(std::uint64_t seed, const Counter& counter) {
  static_assert(integral<element_t<Counter>>, "the counter of a random number must be an integer tile or scalar");
  using Words = with_element_t<Counter, std::uint32_t>;
  const auto wide = detail::cast<std::uint64_t>(counter);
  const philox_state<Words> state{detail::cast<std::uint32_t>(wide), detail::cast<std::uint32_t>(wide >> 32),
                                  tiles::zeros<Words>(), tiles::zeros<Words>()};
  return detail::philox_rounds<10>(state, static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32));
}

template <class Words>
TILE2CU_FUNCTION auto unit_interval(const Words& bits) {
  return detail::cast<float>(bits >> 8) * 0x1p-24F;
}

template <class I, size_t... Lengths>
TILE2CU_FUNCTION constexpr shape<Lengths..., 1> with_last_axis(extents<I, Lengths...> /*shape*/) {
  return {};
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

template <language::operand Counter>
TILE2CU_FUNCTION auto random_bits(std::uint64_t seed, Counter counter) {
  return language::philox(seed, counter).word0;
}

/// All four words, along a new last axis.
template <language::operand Counter>
TILE2CU_FUNCTION auto random_bits4(std::uint64_t seed, Counter counter) {
  using S = decltype(language::with_last_axis(language::shape_t<Counter>{}));
  constexpr size_t last = S::rank() - 1;
  const auto state = language::philox(seed, counter);
  return ct::cat<last>(ct::cat<last>(ct::reshape<S>(state.word0), ct::reshape<S>(state.word1)),
                       ct::cat<last>(ct::reshape<S>(state.word2), ct::reshape<S>(state.word3)));
}

/// In [0, 1).
template <language::operand Counter>
TILE2CU_FUNCTION auto random_uniform(std::uint64_t seed, Counter counter) {
  return language::unit_interval(language::philox(seed, counter).word0);
}

/// By the Box-Muller transform.
template <language::operand Counter>
TILE2CU_FUNCTION auto random_normal(std::uint64_t seed, Counter counter) {
  constexpr float turn = 0x1.921fb6p2F;
  const auto state = language::philox(seed, counter);
  const auto radius = ct::sqrt(-2.0F * ct::log(1.0F - language::unit_interval(state.word0)));
  return radius * ct::cos(turn * language::unit_interval(state.word1));
}

}  // namespace tile2cu
