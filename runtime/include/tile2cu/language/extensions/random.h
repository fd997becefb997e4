// Stateless random numbers: Philox4x32-10 of a seed and a counter.
#pragma once

#include "tile2cu/language/arithmetic.h"
#include "tile2cu/language/extensions/cmath.h"
#include "tile2cu/language/extensions/interleaving.h"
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

/// `Block` is the third word of the counter.
template <std::uint32_t Block = 0, class Counter>
TILE2CU_FUNCTION auto philox(std::uint64_t seed, const Counter& counter) {
  static_assert(integral<element_t<Counter>>, "the counter of a random number must be an integer tile or scalar");
  using Words = with_element_t<Counter, std::uint32_t>;
  const auto wide = detail::cast<std::uint64_t>(counter);
  const philox_state<Words> state{detail::cast<std::uint32_t>(wide), detail::cast<std::uint32_t>(wide >> 32),
                                  tiles::full<Words>(Block), tiles::zeros<Words>()};
  return detail::philox_rounds<10>(state, static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32));
}

template <class Words>
TILE2CU_FUNCTION auto unit_interval(const Words& bits) {
  return detail::cast<float>(bits >> 8) * 0x1p-24F;
}

/// 53 bits, the first from `high`.
template <class Words>
TILE2CU_FUNCTION auto unit_interval(const Words& high, const Words& low) {
  return detail::cast<double>(detail::cast<std::uint64_t>(high) << 21 | detail::cast<std::uint64_t>(low >> 11)) *
         0x1p-53;
}

/// The first two numbers in [0, 1) of one call of Philox, or the next two. Doubles need a second call for those.
template <class E, bool Next, class Counter>
TILE2CU_FUNCTION auto uniform_pair(std::uint64_t seed, const Counter& counter) {
  static_assert(one_of<E, float, double>, "random numbers are float or double: convert them with ct::element_cast");
  const auto state = detail::philox < Next && one_of < E, double >> (seed, counter);
  if constexpr (one_of<E, double>) {
    return pair{detail::unit_interval(state.word0, state.word1), detail::unit_interval(state.word2, state.word3)};
  } else {
    return pair{detail::unit_interval(Next ? state.word2 : state.word0),
                detail::unit_interval(Next ? state.word3 : state.word1)};
  }
}

/// The Box-Muller transform.
template <class T>
TILE2CU_FUNCTION pair<T, T> normal_pair(const pair<T, T>& uniform) {
  const T square = -2.0F * tiles::log(1.0F - uniform.first);
  if constexpr (one_of<element_t<T>, double>) {
    const T radius = tiles::sqrt(square), angle = 2.0 * uniform.second;
    return {radius * ::tile2cu::cospi(angle), radius * ::tile2cu::sinpi(angle)};
  } else {
    // The hardware's functions are accurate to 2^-21 between -pi and pi, and half a turn only changes their signs.
    constexpr auto rough = rounding_mode::round_approximate;
    constexpr float half_turn = 0x1.921fb6p1F;
    const T radius = -tiles::sqrt<rough, subnormals_rounding_mode::round_subnormals_to_zero>(square);
    const T angle = uniform.second * (2 * half_turn) - half_turn;
    return {radius * tiles::cos(angle, round_approximate_t{}), radius * tiles::sin(angle, round_approximate_t{})};
  }
}

/// Along a new last axis.
template <class T>
TILE2CU_FUNCTION auto all_four(const pair<T, T>& first, const pair<T, T>& next) {
  using One = with_last_axis_t<shape_t<T>, 1>;
  constexpr size_t last = One::rank() - 1;
  return tiles::cat<last>(tiles::cat<last>(tiles::reshape<One>(first.first), tiles::reshape<One>(first.second)),
                          tiles::cat<last>(tiles::reshape<One>(next.first), tiles::reshape<One>(next.second)));
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// The first word of Philox4x32-10 for each counter. The result depends on nothing else.
/// \code auto bits = tx::random_bits(1234, i); \endcode
template <language::operand Counter>
TILE2CU_FUNCTION auto random_bits(std::uint64_t seed, Counter counter) {
  return language::philox(seed, counter).word0;
}

/// All four words, along a new last axis.
/// \code
/// auto bits = tx::random_bits4(1234, i);  // 4 x 8 x 4
/// \endcode
template <language::operand Counter>
TILE2CU_FUNCTION auto random_bits4(std::uint64_t seed, Counter counter) {
  const auto state = language::philox(seed, counter);
  return language::all_four(language::pair{state.word0, state.word1}, language::pair{state.word2, state.word3});
}

/// In [0, 1).
/// \code auto kept = tx::random_uniform(1234, i) > 0.1f; \endcode
template <class E = float, language::operand Counter>
TILE2CU_FUNCTION auto random_uniform(std::uint64_t seed, Counter counter) {
  return language::uniform_pair<E, false>(seed, counter).first;
}

/// A normally distributed number for each counter.
/// \code auto noise = tx::random_normal(1234, i); \endcode
template <class E = float, language::operand Counter>
TILE2CU_FUNCTION auto random_normal(std::uint64_t seed, Counter counter) {
  const auto uniform = language::uniform_pair<E, false>(seed, counter);
  if constexpr (std::is_same_v<E, double>) {
    return language::normal_pair(uniform).first;
  } else {
    constexpr float turn = 0x1.921fb6p2F;
    const auto radius = ct::sqrt(-2.0F * ct::log(1.0F - uniform.first));
    return radius * ct::cos(turn * uniform.second);
  }
}

// Four numbers for each counter, along a new last axis.

/// Four numbers for each counter, along a new last axis, for the price of one.
/// \code auto uniform = tx::random_uniform4(1234, i), normal = tx::random_normal4(1234, i); \endcode
template <class E = float, language::operand Counter>
TILE2CU_FUNCTION auto random_uniform4(std::uint64_t seed, Counter counter) {
  return language::all_four(language::uniform_pair<E, false>(seed, counter),
                            language::uniform_pair<E, true>(seed, counter));
}

template <class E = float, language::operand Counter>
TILE2CU_FUNCTION auto random_normal4(std::uint64_t seed, Counter counter) {
  return language::all_four(language::normal_pair(language::uniform_pair<E, false>(seed, counter)),
                            language::normal_pair(language::uniform_pair<E, true>(seed, counter)));
}

}  // namespace tile2cu
