// Accesses of N neighbouring elements in global or shared memory, as one instruction.
// N * sizeof(T) is a power of two up to 16, and the address a multiple of it. Only global memory takes an `Evict`.
#pragma once

#include <tile2cu/device/instructions.h>

#include <utility>

namespace tile2cu::runtime {

// The word that starts up to 31 bits into the pair.
TILE2CU_WRAPPER uint32_t funnel_shift(uint32_t low, uint32_t high, unsigned bits) {
  return __funnelshift_r(low, high, bits);
}

TILE2CU_WRAPPER uint32_t byte_of(uint32_t word, unsigned number) { return __byte_perm(word, 0, 0x4440 + number); }

namespace detail {

template <size_t Bytes>
constexpr bool kIsVectorWidth = Bytes > 0 && Bytes <= 16 && (Bytes & (Bytes - 1)) == 0;

// The N elements that start `shift` bytes into 2 N, without a register being indexed at run time.
template <int N, class T>
TILE2CU_WRAPPER void shift_down(T* shifted, const void* two_vectors, unsigned shift) {
  constexpr int kWords = N * sizeof(T) / 4;
  uint32_t words[2 * kWords];
  __builtin_memcpy(words, two_vectors, sizeof(words));
  TILE2CU_UNROLLED
  for (int step = kWords / 2; step > 0; step /= 2) {
    TILE2CU_UNROLLED
    for (int i = 0; i < kWords + step; ++i) words[i] = (shift & 4 * step) != 0 ? words[i + step] : words[i];
  }
  TILE2CU_UNROLLED
  for (int i = 0; i < kWords; ++i) words[i] = runtime::funnel_shift(words[i], words[i + 1], shift % 4 * 8);
  __builtin_memcpy(static_cast<void*>(shifted), words, N * sizeof(T));
}

}  // namespace detail

template <int N, Evict E = Evict::normal, class T>
TILE2CU_WRAPPER void load(T* registers, const std::type_identity_t<T>* from) {
  static_assert(detail::kIsVectorWidth<N * sizeof(T)>);
  if constexpr (E == Evict::normal) {
    detail::load_vector<N * sizeof(T)>(registers, from);
  } else {
    __builtin_memset(static_cast<void*>(registers), 0, N * sizeof(T));
    detail::load_evicting<N * sizeof(T), E>(registers, from, true);
  }
}

template <int N, Evict E = Evict::normal, class T>
TILE2CU_WRAPPER void store(T* to, const std::type_identity_t<T>* registers) {
  static_assert(detail::kIsVectorWidth<N * sizeof(T)>);
  if constexpr (E == Evict::normal) {
    detail::store_vector<N * sizeof(T)>(to, registers);
  } else {
    detail::store_evicting<N * sizeof(T), E>(to, registers);
  }
}

template <int N, Evict E = Evict::normal, class T>
TILE2CU_WRAPPER void load_if(T* registers, const std::type_identity_t<T>* from, bool inside,
                             std::type_identity_t<T> pad) {
  static_assert(detail::kIsVectorWidth<N * sizeof(T)>);
  TILE2CU_UNROLLED
  for (int i = 0; i < N; ++i) registers[i] = pad;
  if constexpr (E == Evict::normal) {
    detail::load_vector_if<N * sizeof(T)>(registers, from, inside);
  } else {
    detail::load_evicting<N * sizeof(T), E>(registers, from, inside);
  }
}

// An address in a buffer that lies a run-time number of elements after an aligned one.
template <class T>
struct Displaced {
  const T* aligned;
  int distance;

  TILE2CU_WRAPPER const T& operator*() const { return aligned[distance]; }
  TILE2CU_WRAPPER Displaced operator+(int elements) const { return {aligned + elements, distance}; }
};

template <class Address>
using Pointee = std::remove_cvref_t<decltype(*std::declval<Address>())>;

template <class T>
TILE2CU_WRAPPER Displaced<T> displaced(const T* aligned, int distance) {
  return {aligned, distance};
}

// Out of two whole vectors, both of which the buffer must have room for.
template <int N, class T>
TILE2CU_WRAPPER void load(T* registers, Displaced<T> from) {
  T vectors[2 * N];
  runtime::load<N>(vectors, from.aligned + (from.distance & -N));
  runtime::load<N>(vectors + N, from.aligned + (from.distance & -N) + N);
  detail::shift_down<N>(registers, vectors, (from.distance & (N - 1)) * sizeof(T));
}

// The N elements from `aligned + shift`, `Step` apart, out of whole vectors. For a shift that is a constant once loops
// are unrolled: then equal vectors of neighbouring calls are read once.
template <int N, int Step = 1, class T, class Address>
TILE2CU_WRAPPER void load_shifted(T* registers, Address aligned, int shift) {
  T vectors[(Step + 1) * N];
  TILE2CU_UNROLLED
  for (int first = 0; first <= Step * N; first += N) {
    if (first <= shift % N + (N - 1) * Step) load<N>(vectors + first, aligned + shift / N * N + first);
    if constexpr (std::is_integral_v<T> && sizeof(T) == 1 && N >= 4) detail::separate_bytes<N>(vectors + first);
  }
  TILE2CU_UNROLLED
  for (int i = 0; i < N; ++i) registers[i] = vectors[shift % N + i * Step];
}

// One of the interleaved members of N elements, which are one vector together.
template <int N, int Members, int Member, class T>
TILE2CU_WRAPPER void load_member(T* registers, const std::type_identity_t<T>* from) {
  T all[N * Members];
  runtime::load<N * Members>(all, from);
  TILE2CU_UNROLLED
  for (int i = 0; i < N; ++i) registers[i] = all[i * Members + Member];
}

// The first `count` elements, then `pad`. The count may be negative or above N.
template <int N, Evict E = Evict::normal, class T, class Count>
TILE2CU_WRAPPER void load_first(T* registers, const std::type_identity_t<T>* from, Count count,
                                std::type_identity_t<T> pad) {
  if (count >= Count{N}) {
    runtime::load<N, E>(registers, from);
  } else {
    TILE2CU_UNROLLED
    for (int i = 0; i < N; ++i)
      runtime::load_if<1>(registers + i, from + i, i < N - 1 && static_cast<Count>(i) < count, pad);
  }
}

template <int N, Evict E = Evict::normal, class T, class Count>
TILE2CU_WRAPPER void store_first(T* to, const std::type_identity_t<T>* registers, Count count) {
  if (count >= Count{N}) {
    runtime::store<N, E>(to, registers);
  } else {
    TILE2CU_UNROLLED
    for (int i = 0; i < N - 1; ++i) {
      if (static_cast<Count>(i) < count) runtime::store<1>(to + i, registers + i);
    }
  }
}

}  // namespace tile2cu::runtime
