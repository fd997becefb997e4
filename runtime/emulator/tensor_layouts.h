// Where Blackwell's instructions find each element, and what the fields of their descriptors mean.
//
// No card has confirmed this. Kernels of other compilers are exact under it, and it shares nothing with tile2cu's own
// code generator, so that the two cannot agree on a mistake.
#pragma once

#include <tile2cu/emulator/tensor_calls.h>

namespace tile2cu::emulator {

constexpr int kTensorLanes = 128;
constexpr int kTensorColumns = 512;

// Counted from an instruction's address.
struct TensorCell {
  int lane, column;
};

// An operand in shared memory.
struct MatrixDescriptor {
  uint32_t start, leading_bytes, stride_bytes;
  // 0 for none.
  uint32_t swizzle_bytes;
  bool is_mn_major;
  bool has_unknown_fields;

  // The shared address of a byte of a row. Rows run along k, or along m or n if `is_mn_major`.
  uint32_t address(uint32_t row, uint32_t byte) const;
};

struct InstructionDescriptor {
  struct Operand {
    int format;
    bool is_mn_major;
    int first_scale_byte;
  };

  int rows, columns;  // of a whole pair
  Operand a, b;
  bool has_half_sums;
  bool are_scales_powers;
  bool has_unknown_fields;
};

// One column of B, as a row of one block's shared memory.
struct PairRow {
  int block, row;
};

// Tests replace single entries, to show that a wrong one fails some kernel.
struct TensorLayouts {
  TensorCell (*transferred)(TensorTransfer::Shape shape, int thread, int number);
  MatrixDescriptor (*matrix)(uint64_t descriptor, bool is_mn_major);
  InstructionDescriptor (*instruction)(uint32_t descriptor, bool is_scaled);
  // Of one block's sums. A row of A in tensor memory has the lane of its column 0.
  TensorCell (*sum)(const InstructionDescriptor& shape, int blocks, int row, int column);
  PairRow (*column_of_b)(int columns, int blocks, int column);
  // The first bit of an element in a row of A, in tensor memory.
  int (*bit_of_a)(int k, int bits);
  // The scales of a row, in each quarter of the lanes.
  TensorCell (*scales)(int row);
  // The lane of a warp that has them on sm_120.
  int (*scaling_lane_of_a)(int row, int thread);
  int (*scaling_lane_of_b)(int column, int thread);
};

extern constinit TensorLayouts tensor_layouts;

}  // namespace tile2cu::emulator
