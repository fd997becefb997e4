// The pieces of sorting networks. They work on unsigned keys that are ordered as the elements are, NaN on top.
#pragma once

#include <tile2cu/device/vectors.h>
#include <tile2cu/scalar.h>

namespace tile2cu::runtime {

namespace detail {

template <class T>
using SortKey = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

// Those without a sign are ordered as their bits are.
template <class T>
constexpr bool kIsFloating =
    std::is_floating_point_v<T> || (scalar::kIsNarrowFloat<T> && !scalar::kIsOneOf<T, e8m0, ue5m3>);

// Takes the sign of an e2m1 to the top of its byte, and back.
template <class T, class Bits>
TILE2CU_WRAPPER Bits turned(Bits bits) {
  if constexpr (std::is_same_v<T, e2m1>) bits = static_cast<Bits>(bits << 4 | bits >> 4);
  return bits;
}

template <class T>
constexpr SortKey<T> kSignBit = SortKey<T>{1} << (8 * sizeof(T) - 1);

// How many NaNs of each sign there are. They have the largest magnitudes.
template <class T>
constexpr auto kNanCount = static_cast<SortKey<T>>((uint64_t{1} << (sizeof(T) == 8            ? 52
                                                                    : sizeof(T) == 4          ? 23
                                                                    : std::is_same_v<T, f16>  ? 10
                                                                    : std::is_same_v<T, bf16> ? 7
                                                                    : std::is_same_v<T, e5m2> ? 2
                                                                    : std::is_same_v<T, e2m1> ? 0
                                                                                              : 1)) -
                                                   1);

}  // namespace detail

// Keeps every bit. The subtraction wraps the negative NaNs round to the top.
template <class T>
TILE2CU_WRAPPER detail::SortKey<T> sort_key(T value) {
  using Bits = detail::Bits<sizeof(T)>;
  const Bits bits = detail::turned<T>(detail::reinterpret<Bits>(value));
  if constexpr (detail::kIsFloating<T>) {
    const auto negative = static_cast<Bits>(static_cast<std::make_signed_t<Bits>>(bits) >> (8 * sizeof(T) - 1));
    return static_cast<Bits>((bits ^ (negative | detail::kSignBit<T>)) - detail::kNanCount<T>);
  } else {
    return std::is_signed_v<T> ? bits ^ detail::kSignBit<T> : bits;
  }
}

template <class T>
TILE2CU_WRAPPER T from_sort_key(detail::SortKey<T> key) {
  using Bits = detail::Bits<sizeof(T)>;
  if constexpr (detail::kIsFloating<T>) {
    const auto bits = static_cast<Bits>(key + detail::kNanCount<T>);
    const auto positive = static_cast<Bits>(static_cast<std::make_signed_t<Bits>>(bits) >> (8 * sizeof(T) - 1));
    return detail::reinterpret<T>(detail::turned<T>(static_cast<Bits>(bits ^ (~positive | detail::kSignBit<T>))));
  } else if constexpr (std::is_same_v<T, bool>) {
    return key != 0;
  } else {
    return detail::reinterpret<T>(static_cast<Bits>(std::is_signed_v<T> ? key ^ detail::kSignBit<T> : key));
  }
}

// Like sort_key, but one key for both zeros and one for all NaNs, so that positions break their ties.
template <class T>
TILE2CU_WRAPPER detail::SortKey<T> rank_key(T value) {
  if constexpr (detail::kIsFloating<T>) {
    constexpr auto kZero = detail::kSignBit<T>;
    detail::SortKey<T> bits = detail::reinterpret<detail::Bits<sizeof(T)>>(value);
    if constexpr (std::is_same_v<T, e2m1>) bits = bits % 16 * 16;
    const bool is_nan = (bits & (kZero - 1)) >= kZero - detail::kNanCount<T>;
    return is_nan ? kZero + (kZero - 1) : bits >= kZero ? kZero + (kZero - bits) : kZero + bits;
  } else {
    return runtime::sort_key(value);
  }
}

// A 64-bit key and a position. Narrower keys share a uint32_t or a uint64_t with theirs.
struct KeyAndPosition {
  uint64_t key;
  uint32_t position;

  TILE2CU_WRAPPER bool operator<(const KeyAndPosition& other) const {
    return key == other.key ? position < other.position : key < other.key;
  }
};

TILE2CU_WRAPPER KeyAndPosition shuffle_xor(KeyAndPosition value, int mask) {
  return {runtime::shuffle_xor(value.key, mask), runtime::shuffle_xor(value.position, mask)};
}

TILE2CU_WRAPPER KeyAndPosition shuffle_up(KeyAndPosition value, int delta) {
  return {runtime::shuffle_up(value.key, delta), runtime::shuffle_up(value.position, delta)};
}

template <class Word, class Key>
TILE2CU_WRAPPER Word with_position(Key key, int position) {
  if constexpr (std::is_class_v<Word>) {
    return {key, static_cast<uint32_t>(position)};
  } else {
    return static_cast<Word>(key) << 4 * sizeof(Word) | static_cast<uint32_t>(position);
  }
}

TILE2CU_WRAPPER int position_of(uint32_t word) { return static_cast<int>(word & 0xffffU); }
TILE2CU_WRAPPER int position_of(uint64_t word) { return static_cast<int>(word); }
TILE2CU_WRAPPER int position_of(KeyAndPosition word) { return static_cast<int>(word.position); }

// One side of a compare-exchange between two threads.
template <class Word>
TILE2CU_WRAPPER Word min_or_max(Word own, Word other, bool takes_max = false) {
  if constexpr (sizeof(Word) == 4) {
    return takes_max ? (own < other ? other : own) : (other < own ? other : own);
  } else {
    return (other < own) != takes_max ? other : own;
  }
}

template <class Word>
TILE2CU_WRAPPER void compare_exchange(Word& low, Word& high) {
  const Word first = low, second = high;
  const bool swaps = second < first;
  low = swaps ? second : first;
  high = swaps ? first : second;
}

// Whether Batcher's odd-even merge of sorted runs of `run`, among `count` keys, compares `i` with `i + distance`.
TILE2CU_WRAPPER bool is_odd_even_pair(int i, int distance, int run, int count) {
  return i + distance < count && i / distance % 2 == (distance < run ? 1 : 0) &&
         i / (2 * run) == (i + distance) / (2 * run);
}

// The least value of a type: minus infinity, if it has that.
template <class T>
TILE2CU_WRAPPER T least_value() {
  return runtime::from_sort_key<T>(0);
}

namespace detail {

// What the hardware takes a maximum of. fp8 would not come back from float, since its conversion saturates.
template <class T>
TILE2CU_WRAPPER auto comparable(T value) {
  if constexpr (scalar::kIsByteFloat<T>) {
    return runtime::sort_key(value);
  } else if constexpr (scalar::kIsNarrowFloat<T>) {
    return runtime::convert<float>(value);
  } else if constexpr (std::is_pointer_v<T>) {
    return detail::reinterpret<uint64_t>(value);
  } else {
    return value;
  }
}

}  // namespace detail

// The largest of `line[first]` and its neighbours, `length` in all, as far as they lie before `end`. It reads vectors
// of up to N. `length` is a power of two that divides `first`, and a constant once loops are unrolled.
template <int N, class T>
TILE2CU_WRAPPER T largest_of(const T* line, int first, int length, int end, int lane) {
  if constexpr (N > 1) {
    if (length < N) return runtime::largest_of<N / 2>(line, first, length, end, lane);
  }
  // Lanes start at different vectors, which keeps them in different banks.
  constexpr int kAllBanks = 128 / sizeof(T);
  const int turn = lane * (length < kAllBanks ? length : kAllBanks) / kAllBanks * N & (length - 1);
  auto largest = detail::comparable(runtime::least_value<T>());
  TILE2CU_UNROLLED
  for (int i = 0; i < length; i += N) {
    const int position = first + (i ^ turn);
    if (position >= end) continue;
    T vector[N];
    runtime::load<N>(vector, line + position);
    TILE2CU_UNROLLED
    for (int j = 0; j < N; ++j) largest = runtime::max_propagating_nan(largest, detail::comparable(vector[j]));
  }
  if constexpr (sizeof(largest) == sizeof(T)) {
    return detail::reinterpret<T>(largest);
  } else if constexpr (sizeof(T) == 1) {
    return runtime::from_sort_key<T>(largest);
  } else {
    return runtime::convert<T>(largest);
  }
}

}  // namespace tile2cu::runtime
