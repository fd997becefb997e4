// tcgen05: tensor memory, and the products that one thread issues into it. `Blocks` is 2 for a pair of blocks that
// shares each product.
#pragma once

#include <tile2cu/device/ptx/sync.h>

namespace tile2cu::runtime {

namespace detail {

template <int Blocks>
using CtaGroup = Pasted<Text(Blocks == 1 ? ".cta_group::1" : ".cta_group::2")>;

// A whole warp of each block does these. Nothing can be allocated afterwards.
template <int Blocks>
TILE2CU_WRAPPER void allocate_columns(uint32_t* shared, int columns) {
  __syncwarp();
  TILE2CU_PTX_SM100F(
      "tcgen05.alloc%2.sync.aligned.shared::cta.b32 [%0], %1;\n"
      "tcgen05.relinquish_alloc_permit%2.sync.aligned;" ::"r"(shared_address(shared)),
      "r"(columns), "C"(CtaGroup<Blocks>::text) : "memory");
}

template <int Blocks>
TILE2CU_WRAPPER void free_columns(uint32_t address, int columns) {
  __syncwarp();
  TILE2CU_PTX_SM100F("tcgen05.dealloc%2.sync.aligned.b32 %0, %1;" ::"r"(address), "r"(columns),
                     "C"(CtaGroup<Blocks>::text) : "memory");
}

#define TILE2CU_FOUR(constraint, i) constraint(w[i]), constraint(w[i + 1]), constraint(w[i + 2]), constraint(w[i + 3])
#define TILE2CU_SIXTEEN(constraint, i)                                                           \
  TILE2CU_FOUR(constraint, i), TILE2CU_FOUR(constraint, i + 4), TILE2CU_FOUR(constraint, i + 8), \
      TILE2CU_FOUR(constraint, i + 12)
#define TILE2CU_LIST_OF_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define TILE2CU_LIST_OF_32 \
  TILE2CU_LIST_OF_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"

// 16 lanes, held as mma.sync holds its sums, in 4, 16 or 32 registers.
template <int Registers>
TILE2CU_WRAPPER void load_sums(float* w, uint32_t address) {
  if constexpr (Registers == 4) {
    TILE2CU_PTX_SM100F("tcgen05.ld.sync.aligned.16x256b.x1.b32 {%0, %1, %2, %3}, [%4];" : TILE2CU_FOUR(
        "=f", 0) : "r"(address) : "memory");
  } else if constexpr (Registers == 16) {
    TILE2CU_PTX_SM100F("tcgen05.ld.sync.aligned.16x256b.x4.b32 {" TILE2CU_LIST_OF_16
                       "}, [%16];" : TILE2CU_SIXTEEN("=f", 0) : "r"(address) : "memory");
  } else {
    TILE2CU_PTX_SM100F("tcgen05.ld.sync.aligned.16x256b.x8.b32 {" TILE2CU_LIST_OF_32
                       "}, [%32];" : TILE2CU_SIXTEEN("=f", 0),
                       TILE2CU_SIXTEEN("=f", 16) : "r"(address) : "memory");
  }
}

// The same the other way; or, of words, as mma.sync holds its first operand.
template <int Registers, class T>
TILE2CU_WRAPPER void store_words(uint32_t address, const T* values) {
  constexpr int kRepeats = Registers / (std::is_same_v<T, float> ? 4 : 2);
  using Shape = Pasted<Text(std::is_same_v<T, float> ? ".16x256b.x" : ".16x128b.x", kRepeats == 1   ? "1"
                                                                                    : kRepeats == 2 ? "2"
                                                                                    : kRepeats == 4 ? "4"
                                                                                    : kRepeats == 8 ? "8"
                                                                                                    : "16")>;
  uint32_t w[Registers];
  TILE2CU_UNROLLED
  for (int i = 0; i < Registers; ++i) w[i] = detail::reinterpret<uint32_t>(values[i]);
  if constexpr (Registers == 4) {
    TILE2CU_PTX_SM100F("tcgen05.st.sync.aligned%5.b32 [%4], {%0, %1, %2, %3};" ::TILE2CU_FOUR("r", 0), "r"(address),
                       "C"(Shape::text) : "memory");
  } else if constexpr (Registers == 16) {
    TILE2CU_PTX_SM100F("tcgen05.st.sync.aligned%17.b32 [%16], {" TILE2CU_LIST_OF_16 "};" ::TILE2CU_SIXTEEN("r", 0),
                       "r"(address), "C"(Shape::text) : "memory");
  } else {
    TILE2CU_PTX_SM100F("tcgen05.st.sync.aligned%33.b32 [%32], {" TILE2CU_LIST_OF_32 "};" ::TILE2CU_SIXTEEN("r", 0),
                       TILE2CU_SIXTEEN("r", 16), "r"(address), "C"(Shape::text) : "memory");
  }
}

// Four words into each lane's own row.
TILE2CU_WRAPPER void store_row(uint32_t address, const uint32_t* w) {
  TILE2CU_PTX_SM100F("tcgen05.st.sync.aligned.32x32b.x4.b32 [%4], {%0, %1, %2, %3};" ::TILE2CU_FOUR("r", 0),
                     "r"(address) : "memory");
}

#undef TILE2CU_LIST_OF_32
#undef TILE2CU_LIST_OF_16
#undef TILE2CU_SIXTEEN
#undef TILE2CU_FOUR

// The lanes of a warp may have left a wait one by one. This orders no memory on the emulator.
TILE2CU_WRAPPER void converge() { __syncwarp(); }

template <int Blocks, int Bytes>
using ProductForm = Pasted<Text(Blocks == 1 ? ".cta_group::1" : ".cta_group::2", Bytes == 4   ? ".kind::tf32"
                                                                                 : Bytes == 2 ? ".kind::f16"
                                                                                              : ".kind::f8f6f4")>;

// For operands of that many bytes. `a` is a descriptor, or an address in tensor memory.
template <int Blocks, int Bytes>
TILE2CU_WRAPPER void issue_product(uint32_t sums, uint64_t a, uint64_t b, uint32_t instruction, bool accumulate) {
  TILE2CU_PTX_SM100F(
      "{ .reg .pred adds; setp.ne.b32 adds, %4, 0;\n  tcgen05.mma%5 [%0], %1, %2, %3, adds; }" ::"r"(sums), "l"(a),
      "l"(b), "r"(instruction), "r"(int{accumulate}), "C"(ProductForm<Blocks, Bytes>::text) : "memory");
}

template <int Blocks, int Bytes>
TILE2CU_WRAPPER void issue_product(uint32_t sums, uint32_t a, uint64_t b, uint32_t instruction, bool accumulate) {
  TILE2CU_PTX_SM100F(
      "{ .reg .pred adds; setp.ne.b32 adds, %4, 0;\n  tcgen05.mma%5 [%0], [%1], %2, %3, adds; }" ::"r"(sums), "r"(a),
      "l"(b), "r"(instruction), "r"(int{accumulate}), "C"(ProductForm<Blocks, Bytes>::text) : "memory");
}

// `Scales` are those of a row in one instruction, which tell the kind.
template <int Scales>
TILE2CU_WRAPPER void issue_scaled_product(uint32_t sums, uint64_t a, uint64_t b, uint32_t instruction,
                                          uint32_t a_scales, uint32_t b_scales, bool accumulate) {
  using Kind = Pasted<Text(Scales == 1   ? "mxf8f6f4"
                           : Scales == 2 ? "mxf4"
                                         : "mxf4nvf4",
                           ".block_scale.block", Scales == 4 ? "16" : "32")>;
  TILE2CU_PTX_SM100F(
      "{ .reg .pred adds; setp.ne.b32 adds, %6, 0;\n  tcgen05.mma.cta_group::1.kind::%7 [%0], %1, %2, %3, [%4], [%5], "
      "adds; }" ::"r"(sums),
      "l"(a), "l"(b), "r"(instruction), "r"(a_scales), "r"(b_scales), "r"(int{accumulate}), "C"(Kind::text) : "memory");
}

}  // namespace detail

// True in one lane of the warp, the same each time. ptxas then knows that only one thread goes on.
TILE2CU_WRAPPER bool elect_one() {
  int is_elected = 0;
  TILE2CU_PTX_SM90("{ .reg .pred one; elect.sync _|one, -1; selp.b32 %0, 1, 0, one; }" : "=r"(is_elected));
  return is_elected != 0;
}

// They return when the warp's loads from tensor memory have filled their registers, or its stores have landed.
TILE2CU_WRAPPER void tensor_wait_loads() { TILE2CU_PTX_SM100F("tcgen05.wait::ld.sync.aligned;" :: : "memory"); }
TILE2CU_WRAPPER void tensor_wait_stores() { TILE2CU_PTX_SM100F("tcgen05.wait::st.sync.aligned;" :: : "memory"); }

// A barrier orders accesses to tensor memory only between these two.
TILE2CU_WRAPPER void tensor_fence_before() { TILE2CU_PTX_SM100F("tcgen05.fence::before_thread_sync;" :: : "memory"); }
TILE2CU_WRAPPER void tensor_fence_after() { TILE2CU_PTX_SM100F("tcgen05.fence::after_thread_sync;" :: : "memory"); }

// One arrival, once all of this thread's earlier products are done.
TILE2CU_WRAPPER void tensor_commit(Mbarrier& barrier) {
  TILE2CU_PTX_SM100F("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(
      detail::shared_address(&barrier)) : "memory");
}

// The same on the barrier's twin in each block of the cluster whose bit is set in `blocks`.
template <int Blocks = 1>
TILE2CU_WRAPPER void tensor_commit(Mbarrier& barrier, uint16_t blocks) {
  TILE2CU_PTX_SM100F("tcgen05.commit%2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;" ::"r"(
                         detail::shared_address(&barrier)),
                     "h"(blocks), "C"(detail::CtaGroup<Blocks>::text) : "memory");
}

}  // namespace tile2cu::runtime
