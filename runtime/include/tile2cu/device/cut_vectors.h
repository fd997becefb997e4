// Accesses of N neighbouring elements that may start at any element. Each is cut into aligned pieces at run time.
// Only the first `count` elements are touched; the count may be negative or above N.
#pragma once

#include <tile2cu/device/counting.h>
#include <tile2cu/device/vectors.h>

namespace tile2cu::runtime {

namespace detail {

// The elements from `address` to the next multiple of N.
template <int N, class T>
TILE2CU_WRAPPER int elements_before_boundary(const T* address) {
  return static_cast<int>((0 - reinterpret_cast<uintptr_t>(address) / sizeof(T)) % N);
}

template <int Bytes, class T>
TILE2CU_WRAPPER void store_bytes_if(bool is_wanted, T* to, const uint32_t* words) {
  if constexpr (Bytes >= sizeof(T)) {
    T piece[Bytes / sizeof(T)];
    __builtin_memcpy(piece, words, Bytes);
    if (is_wanted) runtime::store<Bytes / sizeof(T)>(to, piece);
  }
}

// The first `bytes` of `words`, which end on a boundary of `Bytes`, in aligned pieces that grow.
template <int Bytes, class T>
TILE2CU_WRAPPER void store_head(T* to, const uint32_t* words, unsigned bytes) {
  const uint32_t half = words[0] >> bytes % 2 * 8;
  detail::store_bytes_if<1>((bytes & 1) != 0, to, words);
  detail::store_bytes_if<2>((bytes & 2) != 0, to + bytes % 2 / sizeof(T), &half);
  if constexpr (Bytes > 4) {
    const uint32_t word = runtime::funnel_shift(words[0], words[1], bytes % 4 * 8);
    detail::store_bytes_if<4>((bytes & 4) != 0, to + bytes % 4 / sizeof(T), &word);
  }
  if constexpr (Bytes > 8) {
    uint32_t pair[2];
    detail::shift_down<2>(pair, words, bytes % 8);
    detail::store_bytes_if<8>((bytes & 8) != 0, to + bytes % 8 / sizeof(T), pair);
  }
}

// The same from such a boundary on, in pieces that shrink.
template <int Bytes, class T>
TILE2CU_WRAPPER void store_tail(T* to, const uint32_t* words, unsigned bytes) {
  uint32_t low = words[0], high = words[Bytes > 4 ? 1 : 0];
  if constexpr (Bytes > 8) {
    detail::store_bytes_if<8>((bytes & 8) != 0, to, words);
    low = (bytes & 8) != 0 ? words[2] : low;
    high = (bytes & 8) != 0 ? words[3] : high;
  }
  if constexpr (Bytes > 4) detail::store_bytes_if<4>((bytes & 4) != 0, to + (bytes & 8) / sizeof(T), &low);
  const uint32_t last = (bytes & 4) != 0 ? high : low, byte = last >> (bytes & 2) * 8;
  detail::store_bytes_if<2>((bytes & 2) != 0, to + (bytes & 12) / sizeof(T), &last);
  detail::store_bytes_if<1>((bytes & 1) != 0, to + (bytes & 14) / sizeof(T), &byte);
}

}  // namespace detail

// Aligned words, and single elements at both ends. It has no branch, so the loads of several calls start together.
template <int N, class T, class Count = int>
TILE2CU_WRAPPER void load_cut(T* registers, const std::type_identity_t<T>* from, Count count = N,
                              std::type_identity_t<T> pad = {}) {
  if constexpr (sizeof(T) >= 4) {
    TILE2CU_UNROLLED
    for (int i = 0; i < N; ++i) runtime::load_if<1>(registers + i, from + i, static_cast<Count>(i) < count, pad);
  } else {
    constexpr int kPerWord = 4 / sizeof(T), kWords = N / kPerWord;
    const int length = runtime::clamp_count(count, N), head = detail::elements_before_boundary<kPerWord>(from);
    const int whole = (length - head) / kPerWord, tail = head + whole * kPerWord;
    T ends[2 * kPerWord], middle[N];
    TILE2CU_UNROLLED
    for (int i = 0; i < kPerWord; ++i) {
      const int early = head - kPerWord + i;
      runtime::load_if<1>(ends + i, from + early, i > 0 && early >= 0 && early < length, pad);
      runtime::load_if<1>(ends + kPerWord + i, from + tail + i, i < kPerWord - 1 && tail + i < length, pad);
    }
    TILE2CU_UNROLLED
    for (int i = 0; i < kWords; ++i)
      runtime::load_if<kPerWord>(middle + i * kPerWord, from + head + i * kPerWord, i < whole, pad);

    uint32_t end_words[2], words[kWords];
    runtime::pack<2 * kPerWord>(end_words, ends);
    runtime::pack<N>(words, middle);
    uint32_t low = end_words[0];
    TILE2CU_UNROLLED
    for (int i = 0; i < kWords; ++i) {
      const uint32_t high = i == whole ? end_words[1] : words[i];
      words[i] = __funnelshift_rc(low, high, (kPerWord - head) * sizeof(T) * 8);
      low = high;
    }
    __builtin_memcpy(static_cast<void*>(registers), words, sizeof(words));
  }
}

// For all lanes of a warp. Where a lane's elements go on in the next lane, it stores the aligned vector that the two
// share, so only the ends of a row are stored in smaller pieces.
template <int N, class T, class Count = int>
TILE2CU_WRAPPER void store_cut(T* to, const std::type_identity_t<T>* registers, Count count = N) {
  constexpr int kBytes = N * sizeof(T), kWords = kBytes / 4;
  const int head = detail::elements_before_boundary<N>(to);
  // Not by way of clamp_count: ptxas 13.0 gets the comparison of a clamped int with its upper limit wrong.
  const bool is_whole = count >= Count{N};
  const uint64_t start = is_whole ? reinterpret_cast<uintptr_t>(to) : 0;
  const uint64_t next = runtime::shuffle_down(start, 1), previous = runtime::shuffle_up(start, 1);
  const bool stores_vector = is_whole && (head == 0 || next == start + kBytes);
  const bool gives_head = is_whole && previous + kBytes == start;

  uint32_t words[2 * kWords];
  __builtin_memcpy(words, static_cast<const void*>(registers), kBytes);
  TILE2CU_UNROLLED
  for (int i = 0; i < kWords; ++i) words[kWords + i] = runtime::shuffle_down(words[i], 1);
  T vector[N];
  detail::shift_down<N>(vector, words, head * sizeof(T));

  // The two barriers order the store with the lanes' own accesses to these elements.
  sync_warp();
  if (stores_vector) runtime::store<N>(to + head, vector);
  const unsigned present = is_whole ? ~0U : count > Count{0} ? (1U << count) - 1 : 0;
  const unsigned in_head = (1U << head) - 1;
  unsigned singles = present & ((gives_head ? 0 : in_head) | (stores_vector ? 0 : ~in_head));
  // L2 merges each piece on its own, and rows of pixels are short.
  constexpr bool kHasPixels = std::is_integral_v<T> && sizeof(T) < 4;
  if constexpr (kHasPixels) {
    uint32_t shifted[kWords];
    runtime::pack<N>(shifted, vector);
    detail::store_head<kBytes>(to, words, is_whole && !gives_head ? head * sizeof(T) : 0);
    detail::store_tail<kBytes>(to + head, shifted, is_whole && !stores_vector ? kBytes - head * sizeof(T) : 0);
    singles = is_whole ? 0 : present;
  }
  if (!kHasPixels || singles != 0) {
    TILE2CU_UNROLLED
    for (int i = 0; i < N; ++i) {
      if ((singles >> i & 1) != 0) runtime::store<1>(to + i, registers + i);
    }
  }
  sync_warp();
}

// Of elements of 4 bytes or more. Those beyond the count become zero.
template <int N, class T, class Count = int>
TILE2CU_WRAPPER void copy_async_cut(T* shared, const std::type_identity_t<T>* global, Count count = N) {
  TILE2CU_UNROLLED
  for (int i = 0; i < N; ++i)
    runtime::copy_async<sizeof(T)>(shared + i, global + i, static_cast<Count>(i) < count ? sizeof(T) : 0);
}

// Out of the one or two aligned vectors that they lie in, which must both belong to the array.
template <int N, class T>
TILE2CU_WRAPPER void load_realigned(T* registers, const std::type_identity_t<T>* from, bool inside = true,
                                    std::type_identity_t<T> pad = {}) {
  const auto shift = static_cast<unsigned>(reinterpret_cast<uintptr_t>(from) % (N * sizeof(T)));
  const T* aligned = from - shift / sizeof(T);
  T vectors[2 * N];
  runtime::load_if<N>(vectors, aligned, inside, pad);
  runtime::load_if<N>(vectors + N, aligned + N, inside && shift != 0, pad);
  detail::shift_down<N>(registers, vectors, shift);
}

// The same in two steps, for a copy: 16 bytes as the one or two aligned vectors that they lie in.
template <class T>
struct UnalignedVector {
  T elements[32 / sizeof(T)];
  unsigned shift = 0;  // in bytes
};

template <class T>
TILE2CU_WRAPPER void load_unaligned(UnalignedVector<T>& vector, const std::type_identity_t<T>* from, bool inside = true,
                                    std::type_identity_t<T> pad = {}) {
  constexpr int kCount = 16 / sizeof(T);
  vector.shift = static_cast<unsigned>(reinterpret_cast<uintptr_t>(from) % 16);
  const T* aligned = from - vector.shift / sizeof(T);
  runtime::load_if<kCount>(vector.elements, aligned, inside, pad);
  runtime::load_if<kCount>(vector.elements + kCount, aligned + kCount, inside && vector.shift != 0, pad);
}

template <class T>
TILE2CU_WRAPPER void store_realigned(T* to, const UnalignedVector<T>& vector) {
  T realigned[16 / sizeof(T)];
  detail::shift_down<16 / sizeof(T)>(realigned, vector.elements, vector.shift);
  runtime::store<16 / sizeof(T)>(to, realigned);
}

}  // namespace tile2cu::runtime
