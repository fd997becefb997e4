// Sums in registers. Most functions add N terms made of neighbouring 8- or 16-bit integers in registers to a 32-bit
// sum, a word at a time: by dp4a, dp2a or vabsdiff4. Only the first `count` terms are added; it may be negative or
// above N.
#pragma once

#include <tile2cu/device/vectors.h>

namespace tile2cu::runtime {

namespace detail {

// The word that starts at element `first`, with zeros for the elements that do not count.
template <int N, class T>
TILE2CU_WRAPPER uint32_t word_of_terms(const T* elements, int first, int count) {
  constexpr int kPerWord = 4 / sizeof(T);
  uint32_t word = 0;
  if (first + kPerWord <= N) {
    __builtin_memcpy(&word, elements + first, sizeof(word));
  } else {
    __builtin_memcpy(&word, elements + first, N % kPerWord * sizeof(T));
  }
  if (count >= N || count >= first + kPerWord) return word;
  return count > first ? word & ((1U << 8 * sizeof(T) * (count - first)) - 1) : 0;
}

// Moves signed bytes to the same distances among unsigned ones.
template <class T>
constexpr uint32_t kByteBias = std::is_signed_v<T> ? 0x80808080U : 0U;

template <int N, class T>
TILE2CU_WRAPPER void load_words(uint32_t* words, const T* aligned) {
  runtime::load<N * sizeof(T) / 4>(words, reinterpret_cast<const uint32_t*>(aligned));
  detail::keep_together<N * sizeof(T) / 4>(words);
}

template <int N, class T>
TILE2CU_WRAPPER void load_words(uint32_t* words, Displaced<T> from) {
  T elements[N];
  runtime::load<N>(elements, from);
  runtime::pack<N>(words, elements);
}

}  // namespace detail

// Like `load_shifted`, for elements that stay in their words. Only whole vectors are read, and one funnel shift
// cuts each word.
template <int N, class T, class Address>
TILE2CU_WRAPPER void load_shifted_words(T* registers, Address aligned, int shift) {
  constexpr int kPerWord = 4 / sizeof(T), kWords = N / kPerWord;
  uint32_t words[2 * kWords], cut[kWords];
  detail::load_words<N>(words, aligned + shift / N * N);
  if (shift % N > 0) detail::load_words<N>(words + kWords, aligned + (shift / N + 1) * N);
  TILE2CU_UNROLLED
  for (int i = 0; i < kWords; ++i) {
    const uint32_t* low = words + shift % N / kPerWord + i;
    cut[i] = shift % kPerWord > 0 ? __funnelshift_r(low[0], low[1], shift % kPerWord * 8 * sizeof(T)) : low[0];
  }
  __builtin_memcpy(registers, cut, sizeof(cut));
}

template <int N, class Sum, class T>
TILE2CU_WRAPPER void add_elements(Sum& sum, const T* a, int count = N) {
  constexpr uint32_t kOnes = 0x01010101;
  TILE2CU_UNROLLED
  for (int i = 0; i < N; i += 4 / sizeof(T)) {
    const uint32_t word = detail::word_of_terms<N>(a, i, count);
    sum = sizeof(T) == 1 ? detail::dot_words<std::is_signed_v<T>, false>(word, kOnes, sum)
                         : detail::dot_halves<std::is_signed_v<T>, false, false>(word, kOnes, sum);
  }
}

// `b` has bytes.
template <int N, class Sum, class A, class B>
TILE2CU_WRAPPER void add_products(Sum& sum, const A* a, const B* b, int count = N) {
  static_assert(sizeof(B) == 1);
  constexpr bool kSignedA = std::is_signed_v<A>, kSignedB = std::is_signed_v<B>;
  TILE2CU_UNROLLED
  for (int i = 0; i < N; i += 4) {
    const uint32_t left = detail::word_of_terms<N>(a, i, count), right = detail::word_of_terms<N>(b, i, N);
    if constexpr (sizeof(A) == 1) {
      sum = detail::dot_words<kSignedA, kSignedB>(left, right, sum);
    } else {
      sum = detail::dot_halves<kSignedA, kSignedB, false>(left, right, sum);
      if (i + 2 < N)
        sum = detail::dot_halves<kSignedA, kSignedB, true>(detail::word_of_terms<N>(a, i + 2, count), right, sum);
    }
  }
}

// |a - b|
template <int N, class Sum, class T>
TILE2CU_WRAPPER void add_distances(Sum& sum, const T* a, const T* b, int count = N) {
  TILE2CU_UNROLLED
  for (int i = 0; i < N; i += sizeof(T) == 1 ? 4 : 1) {
    if constexpr (sizeof(T) == 1) {
      sum = detail::add_byte_distances(detail::word_of_terms<N>(a, i, count) ^ detail::kByteBias<T>,
                                       detail::word_of_terms<N>(b, i, count) ^ detail::kByteBias<T>, sum);
    } else if (i < count) {
      sum = __sad(a[i], b[i], sum);
    }
  }
}

// (a - b)^2, of bytes.
template <int N, class Sum, class T>
TILE2CU_WRAPPER void add_squared_distances(Sum& sum, const T* a, const T* b, int count = N) {
  static_assert(sizeof(T) == 1);
  TILE2CU_UNROLLED
  for (int i = 0; i < N; i += 4) {
    const uint32_t distances = __vabsdiffu4(detail::word_of_terms<N>(a, i, count) ^ detail::kByteBias<T>,
                                            detail::word_of_terms<N>(b, i, count) ^ detail::kByteBias<T>);
    sum = detail::dot_words<false, false>(distances, distances, sum);
  }
}

// Counts through rows of that many sums, every other row backwards. Each multiply-add of a product then shares a factor
// with the one before, and reads one register less.
template <int Columns>
TILE2CU_WRAPPER int serpentine(int i) {
  return i / Columns % 2 == 0 ? i : i / Columns * Columns + (Columns - 1 - i % Columns);
}

}  // namespace tile2cu::runtime
