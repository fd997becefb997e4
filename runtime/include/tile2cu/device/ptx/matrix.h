// A warp's matrix instructions, ldmatrix, stmatrix and mma.sync, and a thread's dp4a, dp2a and vabsdiff4.
#pragma once

#include <tile2cu/device/ptx/assembly.h>

namespace tile2cu::runtime {

namespace detail {

template <bool Transposed>
using Transposition = Pasted<Text(Transposed ? ".trans" : "")>;

template <int Count, bool Transposed>
TILE2CU_WRAPPER void store_fragments(void* row, const uint32_t* f) {
  if constexpr (Count == 1) {
    TILE2CU_PTX_SM90("stmatrix.sync.aligned.m8n8.x1%0.shared.b16 [%1], {%2};" ::"C"(Transposition<Transposed>::text),
                     "r"(shared_address(row)), "r"(f[0]) : "memory");
  } else if constexpr (Count == 2) {
    TILE2CU_PTX_SM90(
        "stmatrix.sync.aligned.m8n8.x2%0.shared.b16 [%1], {%2, %3};" ::"C"(Transposition<Transposed>::text),
        "r"(shared_address(row)), "r"(f[0]), "r"(f[1]) : "memory");
  } else {
    TILE2CU_PTX_SM90(
        "stmatrix.sync.aligned.m8n8.x4%0.shared.b16 [%1], {%2, %3, %4, %5};" ::"C"(Transposition<Transposed>::text),
        "r"(shared_address(row)), "r"(f[0]), "r"(f[1]), "r"(f[2]), "r"(f[3]) : "memory");
  }
}

template <Operand A, Operand B>
using MmaSuffix =
    Pasted<Text(k_suffix(A), ".row.col", accumulator_suffix(A), suffix(A), suffix(B), accumulator_suffix(A))>;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 890
constexpr bool kHasFp8Mma = false;
#else
constexpr bool kHasFp8Mma = true;
#endif

template <bool SignedA, bool SignedB>
TILE2CU_WRAPPER int dot_words(uint32_t a, uint32_t b, int sum) {
  using Suffix = Pasted<Text(SignedA ? ".s32" : ".u32", SignedB ? ".s32" : ".u32")>;
  asm("dp4a%3 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b), "C"(Suffix::text));
  return sum;
}

// dp2a: the two halves of `a` with the low or the high two bytes of `b`.
template <bool SignedA, bool SignedB, bool High>
TILE2CU_WRAPPER int dot_halves(uint32_t a, uint32_t b, int sum) {
  using Suffix = Pasted<Text(High ? ".hi" : ".lo", SignedA ? ".s32" : ".u32", SignedB ? ".s32" : ".u32")>;
  asm("dp2a%3 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b), "C"(Suffix::text));
  return sum;
}

// The absolute differences of four unsigned bytes, added to `sum`.
TILE2CU_WRAPPER int add_byte_distances(uint32_t a, uint32_t b, int sum) {
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

}  // namespace detail

// ldmatrix: `Count` matrices of 8 x 8 16-bit values. Lane 8 * m + i gives the address of row i of matrix m.
template <int Count, bool Transposed = false>
TILE2CU_WRAPPER void load_matrices(uint32_t* fragments, const void* row) {
  static_assert(Count == 1 || Count == 2 || Count == 4);
  using Suffix = detail::Transposition<Transposed>;
  const uint32_t address = detail::shared_address(row);
  if constexpr (Count == 1) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x1%1.shared.b16 {%0}, [%2];"
                 : "=r"(fragments[0])
                 : "C"(Suffix::text), "r"(address)
                 : "memory");
  } else if constexpr (Count == 2) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2%2.shared.b16 {%0, %1}, [%3];"
                 : "=r"(fragments[0]), "=r"(fragments[1])
                 : "C"(Suffix::text), "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4%4.shared.b16 {%0, %1, %2, %3}, [%5];"
                 : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
                 : "C"(Suffix::text), "r"(address)
                 : "memory");
  }
}

// d += a * b for 16 rows, 8 columns and 32 bytes of k. A lane holds 4 values of d, 4 words of a and 2 of b.
template <class A, class B = A, class Acc>
TILE2CU_WRAPPER void mma_sync(Acc* d, const uint32_t* a, const uint32_t* b) {
  using Types = detail::Product<A, B, Acc>;
  using Suffix = detail::MmaSuffix<Types::a, Types::b>;
  constexpr bool kIsFp8 = Types::a == detail::Operand::e4m3 || Types::a == detail::Operand::e5m2;
#define TILE2CU_MMA(kind)                                                                                  \
  asm volatile("mma.sync.aligned.m16n8%10 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3])                                            \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "C"(Suffix::text))
  if constexpr (std::is_same_v<Acc, int>) {
    TILE2CU_MMA("+r");
  } else if constexpr (!kIsFp8 || detail::kHasFp8Mma) {
    TILE2CU_MMA("+f");
  } else {
    __trap();
  }
#undef TILE2CU_MMA
}

// d += a * b in double precision. Lane 4 * g + t holds a(g, t), b(t, g), d(g, 2 * t) and d(g, 2 * t + 1).
template <class T>
TILE2CU_WRAPPER void mma_m8n8k4(T* d, const T* a, const T* b) {
  static_assert(std::is_same_v<T, double>);
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(d[0]), "+d"(d[1])
               : "d"(a[0]), "d"(b[0]));
}

// The same from sm_90 on, twice as fast. A lane also holds row g + 8 of a and of d, and then the terms t + 4.
template <class T>
TILE2CU_WRAPPER void mma_m16n8k8(T* d, const T* a, const T* b) {
  static_assert(std::is_same_v<T, double>);
  TILE2CU_PTX_SM90(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};" : "+d"(d[0]),
      "+d"(d[1]), "+d"(d[2]), "+d"(d[3]) : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}

// mma_sync with a scale for each block of k; two e2m1 share a byte. Lanes 4 * i and 4 * i + 1 give the scales of rows i
// and i + 8, and lane 4 * j those of column j.
template <class A, class B, class Scale>
TILE2CU_WRAPPER void scaled_mma_sync(float* d, const uint32_t* a, const uint32_t* b, uint32_t a_scales,
                                     uint32_t b_scales) {
  using Types = detail::ScaledProduct<A, B, Scale>;
  using Kind =
      detail::Pasted<detail::Text(Types::kScales == 1   ? "k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X"
                                  : Types::kScales == 2 ? "k64.row.col.kind::mxf4.block_scale.scale_vec::2X"
                                                        : "k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X")>;
  using Suffix = detail::Pasted<detail::Text(Types::kIsFp4 ? ".e2m1" : detail::suffix(Types::a),
                                             Types::kIsFp4 ? ".e2m1" : detail::suffix(Types::b),
                                             Types::kHasPowers ? ".f32.ue8m0" : ".f32.ue4m3")>;
  TILE2CU_PTX_SM120F(
      "mma.sync.aligned.m16n8%12.f32%13 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}, %10, {0, 0}, "
      "%11, {0, 0};" : "+f"(d[0]),
      "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]),
      "r"(a_scales), "r"(b_scales), "C"(Kind::text), "C"(Suffix::text));
}

}  // namespace tile2cu::runtime
