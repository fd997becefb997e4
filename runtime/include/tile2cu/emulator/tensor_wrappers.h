// The wrappers of Blackwell's instructions, for the CPU.
#pragma once

#include <tile2cu/emulator/tensor_calls.h>
#include <tile2cu/emulator/wrappers.h>

namespace tile2cu::runtime {

namespace detail {

template <int Blocks>
TILE2CU_WRAPPER void allocate_columns(uint32_t* shared, int columns) {
  emulator::tensor_allocate(shared, columns, Blocks);
  emulator::tensor_relinquish(Blocks);
}

template <int Blocks>
TILE2CU_WRAPPER void free_columns(uint32_t address, int columns) {
  emulator::tensor_free(address, columns, Blocks);
}

template <int Registers>
TILE2CU_WRAPPER void load_sums(float* registers, uint32_t address) {
  emulator::tensor_load(reinterpret_cast<uint32_t*>(registers), address,
                        {emulator::TensorTransfer::Shape::s16x256b, Registers});
}

template <int Registers, class T>
TILE2CU_WRAPPER void store_words(uint32_t address, const T* values) {
  using enum emulator::TensorTransfer::Shape;
  emulator::tensor_store(address, reinterpret_cast<const uint32_t*>(values),
                         {std::is_same_v<T, float> ? s16x256b : s16x128b, Registers});
}

TILE2CU_WRAPPER void converge() {}

template <int Blocks, int Bytes, class First>
TILE2CU_WRAPPER void issue_product(uint32_t sums, First a, uint64_t b, uint32_t instruction, bool accumulate) {
  using enum emulator::ProductKind;
  emulator::tensor_mma({Bytes == 4   ? tf32
                        : Bytes == 2 ? f16
                                     : f8,
                        Blocks, sums, a, sizeof(a) == sizeof(sums), b, instruction, accumulate});
}

TILE2CU_WRAPPER void store_row(uint32_t address, const uint32_t* words) {
  emulator::tensor_store(address, words, {emulator::TensorTransfer::Shape::s32x32b, 4});
}

template <int Scales>
TILE2CU_WRAPPER void issue_scaled_product(uint32_t sums, uint64_t a, uint64_t b, uint32_t instruction,
                                          uint32_t a_scales, uint32_t b_scales, bool accumulate) {
  using enum emulator::ProductKind;
  emulator::tensor_mma(
      {Scales == 1 ? f8 : f4, 1, sums, a, false, b, instruction, accumulate, Scales, a_scales, b_scales});
}

}  // namespace detail

template <class A, class B, class Scale>
TILE2CU_WRAPPER void scaled_mma_sync(float* d, const uint32_t* a, const uint32_t* b, uint32_t a_scales,
                                     uint32_t b_scales) {
  using Types = detail::ScaledProduct<A, B, Scale>;
  using enum emulator::ProductKind;
  emulator::mma_sync_scaled(d, Types::kIsFp4 ? f4 : f8, Types::kScales, Types::kHasPowers,
                            {a, Types::a, a_scales, 0, 0}, {b, Types::b, b_scales, 0, 0});
}

TILE2CU_WRAPPER bool elect_one() { return threadIdx.x % 32 == 0; }
TILE2CU_WRAPPER void tensor_wait_loads() { emulator::tensor_wait_loads(); }
TILE2CU_WRAPPER void tensor_wait_stores() { emulator::tensor_wait_stores(); }
TILE2CU_WRAPPER void tensor_fence_before() { emulator::tensor_fence_before_sync(); }
TILE2CU_WRAPPER void tensor_fence_after() { emulator::tensor_fence_after_sync(); }
TILE2CU_WRAPPER void tensor_commit(Mbarrier& barrier) { emulator::tensor_commit(&barrier, 1, 0); }

template <int Blocks = 1>
TILE2CU_WRAPPER void tensor_commit(Mbarrier& barrier, uint16_t blocks) {
  emulator::tensor_commit(&barrier, Blocks, blocks);
}

template <class... I>
TILE2CU_WRAPPER void tma_load_for_pair(void* to, const TensorMap& map, Mbarrier& full, I... coordinates) {
  emulator::tma_load_in_pair(to, map, emulator::in_block(&full, 0), detail::coordinates(coordinates...));
}

}  // namespace tile2cu::runtime
