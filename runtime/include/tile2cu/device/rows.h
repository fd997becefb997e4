// Loads of N neighbouring elements at any position of a row, also beyond its ends. They read nothing outside the row.
#pragma once

#include <tile2cu/device/cut_vectors.h>
#include <tile2cu/scalar/borders.h>

namespace tile2cu::runtime {

// Whether a row starts on a multiple of N elements, and whether it ends on one too.
enum class Row : uint8_t { whole, aligned, unaligned };

// For a position modulo N that is known only at run time.
constexpr int kAnyShift = -1;

namespace detail {

// Where branches meet, nvcc keeps words together but not bytes.
template <int N, class T>
struct Words {
  static constexpr int kBytes = N * sizeof(T), kCount = (kBytes + 3) / 4;
  Bits<(kBytes < 4 ? kBytes : 4)> at[kCount];

  TILE2CU_WRAPPER void take(const T* elements) { __builtin_memcpy(at, static_cast<const void*>(elements), kBytes); }
  // Without a copy of the array, which nvcc would merge with another branch's by way of local memory.
  TILE2CU_WRAPPER void assemble(const T* elements) {
    TILE2CU_UNROLLED
    for (auto& word : at) word = 0;
    TILE2CU_UNROLLED
    for (int i = 0; i < N; ++i) {
      const uint64_t bits = detail::reinterpret<Bits<sizeof(T)>>(elements[i]);
      at[i * sizeof(T) / 4] |= static_cast<uint32_t>(bits) << i * sizeof(T) % 4 * 8;
      if constexpr (sizeof(T) == 8) at[2 * i + 1] = static_cast<uint32_t>(bits >> 32);
    }
  }
  TILE2CU_WRAPPER void give(T* elements) const { __builtin_memcpy(static_cast<void*>(elements), at, kBytes); }
};

// A vector beyond an end of a whole row repeats one element of the vector at that end.
template <int N, class T, class Int>
TILE2CU_WRAPPER void load_clamped(T* registers, const T* row, Int position, Int length, bool inside, T pad) {
  T vector[N], repeated[N];
  runtime::load_if<N>(vector, row + runtime::max(runtime::min(position, length - N), Int{0}), inside, pad);
  Words<N, T> words, outside;
  words.take(vector);
  if constexpr (sizeof(T) < 4) {
    constexpr int kBits = 8 * sizeof(T), kLast = 8 * sizeof(words.at[0]) - kBits;
    constexpr uint32_t kMask = (1U << kBits) - 1;
    const uint32_t end = position < 0 ? words.at[0] & kMask : words.at[words.kCount - 1] >> kLast;
    TILE2CU_UNROLLED
    for (auto& word : outside.at) word = end * (~0U / kMask);
  } else {
    TILE2CU_UNROLLED
    for (T& element : repeated) element = position < 0 ? vector[0] : vector[N - 1];
    outside.take(repeated);
  }
  TILE2CU_UNROLLED
  for (int i = 0; i < words.kCount; ++i) words.at[i] = position >= 0 && position < length ? words.at[i] : outside.at[i];
  words.give(registers);
}

template <int N, Border B, int Cell, class T, class Int>
TILE2CU_WRAPPER void load_one_by_one(T* registers, const T* row, Int position, Int length, bool inside, T pad) {
  if constexpr (B == Border::zero) {
    TILE2CU_UNROLLED
    for (int i = 0; i < N; ++i)
      runtime::load_if<1>(registers + i, row + position + i, inside && position >= -i && position + i < length, pad);
  } else {
    BorderWalk<B, Cell, Int> walk(position, length);
    TILE2CU_UNROLLED
    for (int i = 0; i < N; ++i, walk.advance()) runtime::load_if<1>(registers + i, row + walk.position(), inside, pad);
  }
}

// At a multiple of N, unless the row is unaligned. Without a branch, the loads of several calls start together.
template <int N, Border B, Row R, int Cell, class T, class Int>
TILE2CU_WRAPPER void load_piece(T* registers, const T* row, Int position, Int length, bool inside, T pad) {
  if constexpr (N == 1) {
    detail::load_one_by_one<1, B, Cell>(registers, row, position, length, inside, pad);
  } else if constexpr (R == Row::whole && B == Border::zero) {
    runtime::load_if<N>(registers, row + position, inside && position >= 0 && position < length, pad);
  } else if constexpr (R == Row::whole && B == Border::wrap) {
    runtime::load_if<N>(registers, row + runtime::folded<B>(position, length), inside, pad);
  } else if constexpr (R == Row::whole && B == Border::clamp && Cell == 1) {
    detail::load_clamped<N>(registers, row, position, length, inside, pad);
  } else {
    Words<N, T> words;
    if (!inside || (position >= 0 && position + N <= length)) {
      T vector[N];
      if constexpr (R == Row::unaligned) {
        runtime::load_cut<N>(vector, row + position, inside ? N : 0, pad);
      } else {
        runtime::load_if<N>(vector, row + position, inside, pad);
      }
      words.take(vector);
    } else {
      T singles[N];
      detail::load_one_by_one<N, B, Cell>(singles, row, position, length, true, pad);
      words.assemble(singles);
    }
    words.give(registers);
  }
}

template <int Count>
constexpr int kPowerOfTwoFrom = Count <= 2   ? Count
                                : Count <= 4 ? 4
                                : Count <= 8 ? 8
                                             : 16;

}  // namespace detail

// `Shift` is the position modulo N. Unless it is 0, the elements are cut out of two aligned pieces.
// It gives `pad` unless `inside`, which a border needs to be false for an empty row.
template <int N, Border B, Row R, int Shift = 0, int Cell = 1, class T, class Position, class Length>
TILE2CU_WRAPPER void load_from_row(T* registers, const std::type_identity_t<T>* row, Position position, Length length,
                                   bool inside = true, std::type_identity_t<T> pad = {}) {
  using Int = std::common_type_t<Position, Length>;
  if constexpr (Shift == 0) {
    detail::load_piece<N, B, R, Cell, T, Int>(registers, row, position, length, inside, pad);
  } else {
    constexpr int kLow = Shift == kAnyShift ? N : detail::kPowerOfTwoFrom<N - Shift>;
    constexpr int kHigh = Shift == kAnyShift ? N : detail::kPowerOfTwoFrom<Shift>;
    const int shift = Shift == kAnyShift ? static_cast<int>(position & (N - 1)) : Shift;
    const Int boundary = Int{position} - shift + N;
    T pieces[2 * N] = {};
    detail::load_piece<kLow, B, R, Cell, T, Int>(pieces + N - kLow, row, boundary - kLow, length, inside, pad);
    detail::load_piece<kHigh, B, R, Cell, T, Int>(pieces + N, row, boundary, length, inside, pad);
    detail::shift_down<N>(registers, pieces, shift * sizeof(T));
  }
}

}  // namespace tile2cu::runtime
