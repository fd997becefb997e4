// Accesses of N neighbouring elements in global or shared memory, as one instruction.
// N * sizeof(T) is a power of two up to 16, and the address a multiple of it.
#pragma once

#include <tile2cu/device/instructions.h>

namespace tile2cu::runtime {

namespace detail {
template <size_t Bytes>
constexpr bool kIsVectorWidth = Bytes > 0 && Bytes <= 16 && (Bytes & (Bytes - 1)) == 0;
}  // namespace detail

template <int N, class T>
TILE2CU_WRAPPER void load(T* registers, const std::type_identity_t<T>* from) {
  static_assert(detail::kIsVectorWidth<N * sizeof(T)>);
  detail::load_vector<N * sizeof(T)>(registers, from);
}

template <int N, class T>
TILE2CU_WRAPPER void store(T* to, const std::type_identity_t<T>* registers) {
  static_assert(detail::kIsVectorWidth<N * sizeof(T)>);
  detail::store_vector<N * sizeof(T)>(to, registers);
}

template <int N, class T>
TILE2CU_WRAPPER void load_if(T* registers, const std::type_identity_t<T>* from, bool inside,
                             std::type_identity_t<T> pad) {
  static_assert(detail::kIsVectorWidth<N * sizeof(T)>);
  TILE2CU_UNROLLED
  for (int i = 0; i < N; ++i) registers[i] = pad;
  detail::load_vector_if<N * sizeof(T)>(registers, from, inside);
}

// The N elements from `aligned + shift`, `Step` apart, out of whole vectors. For a shift that is a constant once loops
// are unrolled: then equal vectors of neighbouring calls are read once.
template <int N, int Step = 1, class T>
TILE2CU_WRAPPER void load_shifted(T* registers, const std::type_identity_t<T>* aligned, int shift) {
  T vectors[(Step + 1) * N];
  TILE2CU_UNROLLED
  for (int first = 0; first <= Step * N; first += N) {
    if (first <= shift % N + (N - 1) * Step) load<N>(vectors + first, aligned + shift / N * N + first);
    if constexpr (std::is_integral_v<T> && sizeof(T) == 1 && N >= 4) detail::separate_bytes<N>(vectors + first);
  }
  TILE2CU_UNROLLED
  for (int i = 0; i < N; ++i) registers[i] = vectors[shift % N + i * Step];
}

// The first `count` elements, then `pad`. The count may be negative or above N.
template <int N, class T, class Count>
TILE2CU_WRAPPER void load_first(T* registers, const std::type_identity_t<T>* from, Count count,
                                std::type_identity_t<T> pad) {
  if (count >= Count{N}) {
    runtime::load<N>(registers, from);
  } else {
    TILE2CU_UNROLLED
    for (int i = 0; i < N; ++i)
      runtime::load_if<1>(registers + i, from + i, i < N - 1 && static_cast<Count>(i) < count, pad);
  }
}

template <int N, class T, class Count>
TILE2CU_WRAPPER void store_first(T* to, const std::type_identity_t<T>* registers, Count count) {
  if (count >= Count{N}) {
    runtime::store<N>(to, registers);
  } else {
    TILE2CU_UNROLLED
    for (int i = 0; i < N - 1; ++i) {
      if (static_cast<Count>(i) < count) runtime::store<1>(to + i, registers + i);
    }
  }
}

}  // namespace tile2cu::runtime
