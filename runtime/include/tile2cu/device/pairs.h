// Two 16-bit numbers in one word, the first in its low half. Positions count the elements of an array of narrow
// numbers, or the halves of an array of such pairs. They must be constants once loops are unrolled: then each function
// is one or two byte permutes, where nvcc would shift and mask each byte.
#pragma once

#include <tile2cu/device/vectors.h>
#include <tile2cu/scalar/convert.h>

#ifdef TILE2CU_ON_CPU
#include <tile2cu/emulator/pairs.h>
#else
#include <tile2cu/device/ptx/pairs.h>
#endif

namespace tile2cu::runtime {

// Words that hold a byte at the top of each half, and anything below: the bytes 0 and 2, then 1 and 3, 4 and 6, and so
// on. That is all that `min_pairs` and `max_pairs` need.
struct HighBytes {
  const uint32_t* words;
};

TILE2CU_WRAPPER HighBytes high_bytes(const uint32_t* words) { return {words}; }

namespace detail {

template <class Array>
constexpr bool kHasBytes = std::is_same_v<Array, HighBytes> || sizeof(std::remove_pointer_t<Array>) == 1;

// Where an element starts.
template <class Array>
TILE2CU_WRAPPER int byte_of(int position) {
  if constexpr (std::is_same_v<Array, HighBytes>) {
    return position / 4 * 8 + position % 2 * 4 + (position & 2) + 1;
  } else {
    return kHasBytes<Array> ? position : 2 * position;
  }
}

TILE2CU_WRAPPER uint32_t word_around(HighBytes array, int byte) { return array.words[byte / 4]; }

// The word that holds a byte of `array`.
template <class T>
TILE2CU_WRAPPER uint32_t word_around(const T* array, int byte) {
  if constexpr (sizeof(T) == 4) {
    return array[byte / 4];
  } else {
    uint32_t word;
    __builtin_memcpy(&word, static_cast<const void*>(array + byte / 4 * (4 / sizeof(T))), sizeof(word));
    return word;
  }
}

// Any four bytes of `array`.
template <class Array>
TILE2CU_WRAPPER uint32_t bytes_at(Array array, int a, int b, int c, int d) {
  const auto word = [&](int byte) { return detail::word_around(array, byte); };
  const int other = b / 4 != a / 4 ? b : c / 4 != a / 4 ? c : d;
  const auto is_near = [&](int byte) { return byte / 4 == a / 4 || byte / 4 == other / 4; };
  if (is_near(c) && is_near(d)) {
    const auto place = [&](int byte) { return byte % 4 + (byte / 4 == a / 4 ? 0 : 4); };
    const int selector = place(a) | place(b) << 4 | place(c) << 8 | place(d) << 12;
    return selector == 0x3210 ? word(a) : __byte_perm(word(a), word(other), selector);
  }
  // The first step also takes along the other halves, so that the word which needs those can share it.
  const auto zip = [&](int x, int y) { return __byte_perm(word(x), word(y), 0x6240 + x % 2 * 0x101 + y % 2 * 0x1010); };
  return __byte_perm(zip(a, b), zip(c, d), 0x5410 + (a & 2) + ((b & 2) << 4) + ((c & 2) << 8) + ((d & 2) << 12));
}

}  // namespace detail

TILE2CU_WRAPPER uint32_t twice(uint32_t value) { return value * 0x10001; }
TILE2CU_WRAPPER uint32_t pair_of(uint32_t first, uint32_t second) { return __byte_perm(first, second, 0x5410); }

// Of f16 or bf16. In this form ptxas converts two floats in one instruction.
template <class T, class = std::enable_if_t<std::is_class_v<T>>>
TILE2CU_WRAPPER uint32_t pair_of(T first, T second) {
  const uint16_t both[] = {detail::reinterpret<uint16_t>(first), detail::reinterpret<uint16_t>(second)};
  return detail::reinterpret<uint32_t>(both);
}

template <class T, class = std::enable_if_t<std::is_class_v<T>>>
TILE2CU_WRAPPER uint32_t twice(T value) {
  return runtime::pair_of(value, value);
}

// The low half ends in the low 4 bits of that byte of `word`, and the high half in its other 4. A product leaves the
// integer pipe free.
TILE2CU_WRAPPER uint32_t nibbles_of(uint32_t word, int byte) { return __byte_perm(word, 0, 0x4440 + byte) * 0x1001; }

// Its bits, without a sign.
template <class Array>
TILE2CU_WRAPPER int element_at(Array array, int position) {
  const int byte = detail::byte_of<Array>(position);
  const uint32_t word = detail::word_around(array, byte);
  if constexpr (detail::kHasBytes<Array>) {
    const auto element = static_cast<int>(__byte_perm(word, 0, 0x4440 + byte % 4));
    __builtin_assume(element == static_cast<uint8_t>(element));
    return element;
  } else {
    return static_cast<int>(byte % 4 == 0 ? word & 0xFFFF : word >> 16);
  }
}

template <class Array>
TILE2CU_WRAPPER uint32_t pair_at(Array array, int first, int second) {
  const int a = detail::byte_of<Array>(first), b = detail::byte_of<Array>(second);
  if constexpr (detail::kHasBytes<Array>) {
    const auto within = [&](int low, int high) {
      return __byte_perm(detail::word_around(array, low), 0, 0x4040 + low % 4 + (high % 4 << 8));
    };
    if (a / 4 == b / 4) return within(a, b);
    // The zeros come from the next pair, which a neighbouring window mostly needs too.
    return __byte_perm(detail::word_around(array, a), within(b, b + ((b - a) & 3)), 0x5450 + a % 4);
  } else {
    return detail::bytes_at(array, a, a + 1, b, b + 1);
  }
}

template <class Array>
TILE2CU_WRAPPER uint32_t pair_at(Array array, int first) {
  return runtime::pair_at(array, first, first + 1);
}

// The same three for the words of `HighBytes`.
TILE2CU_WRAPPER uint32_t high_twice(uint32_t value) { return twice(value << 8); }
TILE2CU_WRAPPER uint32_t high_pair_of(uint32_t first, uint32_t second) { return __byte_perm(first, second, 0x4400); }

template <class Array>
TILE2CU_WRAPPER uint32_t high_pair_at(Array array, int first, int second) {
  const int a = detail::byte_of<Array>(first), b = detail::byte_of<Array>(second);
  // A shift to the left is a product, which leaves the integer pipe free.
  if (a % 4 < 2 && b == a + 2) return detail::word_around(array, a) << (a % 4 == 0 ? 8 : 0);
  return detail::bytes_at(array, a, a, b, b);
}

template <class Array>
TILE2CU_WRAPPER uint32_t high_pair_at(Array array, int first) {
  return runtime::high_pair_at(array, first, first + 2);
}

// `to[i]` becomes the element of `from` at `position(i)`, or its low byte.
template <int N, class To, class From, class Position>
TILE2CU_WRAPPER void gather_words(To* to, From from, Position position) {
  TILE2CU_UNROLLED
  for (int i = 0; i < N; i += 4 / static_cast<int>(sizeof(To))) {
    uint32_t word;
    if constexpr (sizeof(To) == 1) {
      const auto byte = [&](int k) { return detail::byte_of<From>(position(i + k)); };
      word = detail::bytes_at(from, byte(0), byte(1), byte(2), byte(3));
    } else {
      word = runtime::pair_at(from, position(i), position(i + 1));
    }
    __builtin_memcpy(static_cast<void*>(to + i), &word, sizeof(word));
  }
}

template <int N, class To, class From>
TILE2CU_WRAPPER void gather_words(To* to, From from) {
  runtime::gather_words<N>(to, from, [](int i) { return i; });
}

// `to[i]` becomes `from[i]`, an int or a float, rounded and clamped to the range of its type.
template <int N, class To, class From>
TILE2CU_WRAPPER void saturate_words(To* to, const From* from) {
  TILE2CU_UNROLLED
  for (int i = 0; i < N; i += 4 / static_cast<int>(sizeof(To))) {
    uint32_t word = 0;
    if constexpr (sizeof(To) == 1) word = detail::pack_saturated<To>(from[i + 2], from[i + 3], 0);
    word = detail::pack_saturated<To>(from[i], from[i + 1], word);
    __builtin_memcpy(to + i, &word, sizeof(word));
  }
}

// Copies bytes that are 0 or 1, each straight from the comparison that gives it.
template <int N, class T>
TILE2CU_WRAPPER void pack_flags(T* to, const T* from) {
  TILE2CU_UNROLLED
  for (int i = 0; i < N; i += 4) {
    uint32_t word = static_cast<uint8_t>(from[i]);
    TILE2CU_UNROLLED
    for (int k = 1; k < 4; ++k) word = detail::add_if(from[i + k] != 0, word, 1U << 8 * k);
    __builtin_memcpy(to + i, &word, sizeof(word));
  }
}

// As `load_shifted`, into N / 2 pairs.
template <int N, int Step = 1, bool IsHigh = false, class Address>
TILE2CU_WRAPPER void load_shifted_pairs(uint32_t* pairs, Address aligned, int shift) {
  std::remove_cvref_t<decltype(*aligned)> vectors[(Step + 1) * N];
  TILE2CU_UNROLLED
  for (int first = 0; first <= Step * N; first += N) {
    if (first <= shift % N + (N - 1) * Step) runtime::load<N>(vectors + first, aligned + shift / N * N + first);
  }
  TILE2CU_UNROLLED
  for (int i = 0; i < N / 2; ++i) {
    const int first = shift % N + (IsHigh ? i / 2 * 4 + i % 2 : 2 * i) * Step;
    pairs[i] = IsHigh ? runtime::high_pair_at(vectors, first, first + 2 * Step)
                      : runtime::pair_at(vectors, first, first + Step);
  }
}

template <int N, int Step = 1, class Address>
TILE2CU_WRAPPER void load_shifted_high_pairs(uint32_t* pairs, Address aligned, int shift) {
  runtime::load_shifted_pairs<N, Step, true>(pairs, aligned, shift);
}

// The halves are unsigned, and sums wrap within them. Since sm_90 these four are one instruction each.
TILE2CU_WRAPPER uint32_t min_pairs(uint32_t a, uint32_t b) { return __vminu2(a, b); }
TILE2CU_WRAPPER uint32_t max_pairs(uint32_t a, uint32_t b) { return __vmaxu2(a, b); }
TILE2CU_WRAPPER uint32_t add_pairs(uint32_t a, uint32_t b) { return __vadd2(a, b); }
TILE2CU_WRAPPER uint32_t sub_pairs(uint32_t a, uint32_t b) { return __vsub2(a, b); }

TILE2CU_WRAPPER uint32_t min_signed_pairs(uint32_t a, uint32_t b) { return __vmins2(a, b); }
TILE2CU_WRAPPER uint32_t max_signed_pairs(uint32_t a, uint32_t b) { return __vmaxs2(a, b); }

// The halves are f16 or bf16, as in `add_pairs<f16>(a, b)`.
#define TILE2CU_ON_FLOAT_PAIRS(name)                                       \
  template <class T, class... Pairs>                                       \
  TILE2CU_WRAPPER uint32_t name##_pairs(Pairs... operands) {               \
    return detail::on_float_pairs<detail::PairMath::name, T>(operands...); \
  }
TILE2CU_ON_FLOAT_PAIRS(add)
TILE2CU_ON_FLOAT_PAIRS(sub)
TILE2CU_ON_FLOAT_PAIRS(mul)
TILE2CU_ON_FLOAT_PAIRS(min)
TILE2CU_ON_FLOAT_PAIRS(max)
TILE2CU_ON_FLOAT_PAIRS(fma)
TILE2CU_ON_FLOAT_PAIRS(negate)
TILE2CU_ON_FLOAT_PAIRS(abs)
#undef TILE2CU_ON_FLOAT_PAIRS

// Two fp4 or fp8 numbers as f16 or bf16.
template <class To, class From>
TILE2CU_WRAPPER uint32_t widen_pair(From first, From second) {
  constexpr bool kIsHalf = std::is_same_v<To, f16>;
  [[maybe_unused]] const uint32_t low = detail::reinterpret<uint8_t>(first),
                                  high = detail::reinterpret<uint8_t>(second);
  if constexpr (std::is_same_v<From, e2m1>) {
    // Moved into the wider type's fields, the numbers are off by the difference of the biases, subnormal or not.
    const uint32_t both = pair_of(low, high) & twice(15);
    const uint32_t moved = kIsHalf ? (both << 9 | both << 12) & twice(0x8E00) : both * 0x1040 & twice(0x81C0);
    return runtime::mul_pairs<To>(moved, twice(kIsHalf ? 0x7400 : 0x7E80));
  } else {
#if TILE2CU_SCALAR_PTX && __CUDA_ARCH__ >= 890
    const uint32_t halves = detail::fp8_to_halves<From>(low | high << 8);
    const auto half = [&](int shift) {
      return runtime::convert<To>(::__nv_half2float(static_cast<uint16_t>(halves >> shift)));
    };
    return kIsHalf ? halves : runtime::pair_of(half(0), half(16));
#else
    return runtime::pair_of(runtime::convert<To>(first), runtime::convert<To>(second));
#endif
  }
}

// `(bits & mask) ^ flipped` as one instruction.
TILE2CU_WRAPPER uint32_t mask_and_flip(uint32_t bits, uint32_t mask, uint32_t flipped) {
  return detail::mask_and_flip(bits, mask, flipped);
}

TILE2CU_WRAPPER uint32_t shift_pair_right(uint32_t pair, int bits) { return pair >> bits & twice(0xFFFF >> bits); }

// A mask has all bits of a half set, or none.
TILE2CU_WRAPPER uint32_t less_mask(uint32_t a, uint32_t b) { return __vcmpltu2(a, b); }
TILE2CU_WRAPPER uint32_t top_bit_mask(uint32_t pair) { return detail::spread_top_bits(pair); }
TILE2CU_WRAPPER uint32_t select_pairs(uint32_t mask, uint32_t a, uint32_t b) { return (a & mask) | (b & ~mask); }

}  // namespace tile2cu::runtime
