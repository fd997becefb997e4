// The emulator library's entry points for Blackwell's instructions. Their operands are PTX's own, descriptors included.
#pragma once

#include <tile2cu/emulator/calls.h>

namespace tile2cu::emulator {

// Tensor memory. `blocks` is the cta_group: 1, or 2 for a pair.
void tensor_allocate(void* shared_address, int columns, int blocks);
void tensor_relinquish(int blocks);
void tensor_free(uint32_t address, int columns, int blocks);

// How tcgen05.ld and tcgen05.st lay registers over lanes and columns.
struct TensorTransfer {
  enum class Shape { s32x32b, s16x32bx2, s16x64b, s16x128b, s16x256b };

  Shape shape;
  int registers;
  // A register is the low halves of two columns.
  bool packs = false;
  // Of 16x32bx2: the columns from the first half of the warp to the second.
  int second_half = 0;
};
// The registers hold poison until the wait, unless `is_at_once`.
void tensor_load(uint32_t* registers, uint32_t address, const TensorTransfer& transfer, bool is_at_once = false);
void tensor_store(uint32_t address, const uint32_t* registers, const TensorTransfer& transfer);
void tensor_wait_loads();
void tensor_wait_stores();
void tensor_fence_before_sync();
void tensor_fence_after_sync();

// The instruction's `kind`, as far as it decides the size of an operand's elements.
enum class ProductKind { f16, tf32, f8, f4 };

struct TensorProduct {
  ProductKind kind;
  int blocks;
  uint32_t sums;
  // A descriptor, or an address if `is_a_in_tensor_memory`.
  uint64_t a;
  bool is_a_in_tensor_memory;
  uint64_t b;
  uint32_t instruction;
  bool accumulates;
  // How many scales each row has in one instruction, and where those of each operand lie.
  int scales = 0;
  uint32_t a_scales = 0, b_scales = 0;
};
void tensor_mma(const TensorProduct& product);
// tcgen05.cp.32x128b.warpx4
void tensor_copy_scales(uint32_t address, uint64_t descriptor, int blocks);
// `targets` has a bit for each block of the cluster whose barrier gets the arrival; 0 for the thread's own.
void tensor_commit(void* barrier, int blocks, uint16_t targets);

// A TMA load with cta_group::2, whose barrier may be the other block's.
void tma_load_in_pair(void* to, const TensorMap& map, void* barrier, const Coordinates& start);

// sm_120's mma.sync with block scaling.
struct ScaledOperand {
  const uint32_t* fragment;
  // For ProductKind::f8.
  Operand type;
  uint32_t scales;
  int first_byte, thread;
};
void mma_sync_scaled(float* sums, ProductKind kind, int scales, bool are_powers, const ScaledOperand& a,
                     const ScaledOperand& b);

// Cluster launch control. An answer has 16 bytes.
void try_cancel(void* answer, void* barrier, bool to_whole_cluster);
bool is_cancelled(const void* answer);
uint3 first_cancelled_block(const void* answer);

}  // namespace tile2cu::emulator
