#include "tensor_layouts.h"

#include "tma.h"

namespace tile2cu::emulator {
namespace {

int bits_at(uint64_t word, int first, int count) { return static_cast<int>(word >> first & ((1U << count) - 1)); }

TensorCell transferred_cell(TensorTransfer::Shape shape, int thread, int number) {
  using enum TensorTransfer::Shape;
  const int group = thread / 4, member = thread % 4;
  switch (shape) {
    case s32x32b:
      return {thread, number};
    case s16x32bx2:
      return {thread % 16, number};
    case s16x64b:
      return {group + thread % 2 * 8, member / 2 + 2 * number};
    case s16x128b:
      return {group + number % 2 * 8, member + number / 2 * 4};
    case s16x256b:
      break;
  }
  return {group + number / 2 % 2 * 8, 2 * member + number % 2 + number / 4 * 8};
}

MatrixDescriptor read_matrix(uint64_t descriptor, bool is_mn_major) {
  constexpr uint64_t kFields = 0xC000'3FFF'3FFF'3FFF, kVersion = uint64_t{1} << 46;
  const auto bytes = [&](int first) { return static_cast<uint32_t>(16 * bits_at(descriptor, first, 14)); };
  const int mode = bits_at(descriptor, 62, 2);
  return {
      bytes(0), bytes(16), bytes(32), mode == 0 ? 0 : 256U >> mode, is_mn_major, (descriptor & ~kFields) != kVersion};
}

InstructionDescriptor read_instruction(uint32_t descriptor, bool is_scaled) {
  // Sparsity, saturation and negation, and what is reserved.
  const uint32_t unknown = is_scaled ? 0x8000'604F : 0xE080'606F;
  const auto field = [&](int first, int count) { return bits_at(descriptor, first, count); };
  return {.rows = 16 * field(24, 5),
          .columns = 8 * field(17, 6),
          .a = {field(7, 3), field(15, 1) != 0, is_scaled ? field(29, 2) : 0},
          .b = {field(10, 3), field(16, 1) != 0, is_scaled ? field(4, 2) : 0},
          .has_half_sums = !is_scaled && field(4, 2) == 0,
          .are_scales_powers = field(23, 1) != 0,
          .has_unknown_fields = (descriptor & unknown) != 0};
}

TensorCell cell_of_sum(const InstructionDescriptor& shape, int blocks, int row, int column) {
  if (shape.rows == kTensorLanes * blocks) return {row, column};
  if (blocks == 1) return {row % 16 + row / 16 * 32, column};
  const int half = shape.columns / 2;
  return {row + column / half * 64, column % half};
}

}  // namespace

uint32_t MatrixDescriptor::address(uint32_t row, uint32_t byte) const {
  if (swizzle_bytes != 0) {
    return swizzled(start + row % 8 * swizzle_bytes + row / 8 * stride_bytes + byte % swizzle_bytes +
                        byte / swizzle_bytes * leading_bytes,
                    swizzle_bytes);
  }
  const uint32_t groups = is_mn_major ? leading_bytes : stride_bytes,
                 chunks = is_mn_major ? stride_bytes : leading_bytes;
  return start + row % 8 * 16 + row / 8 * groups + byte % 16 + byte / 16 * chunks;
}

constinit TensorLayouts tensor_layouts{
    .transferred = transferred_cell,
    .matrix = read_matrix,
    .instruction = read_instruction,
    .sum = cell_of_sum,
    .column_of_b = [](int columns, int blocks,
                      int column) { return PairRow{column / (columns / blocks), column % (columns / blocks)}; },
    .bit_of_a = [](int k, int bits) { return k * bits; },
    .scales = [](int row) { return TensorCell{row % 32, row / 32}; },
    .scaling_lane_of_a = [](int row, int thread) { return row % 8 * 4 + 2 * thread + row / 8; },
    .scaling_lane_of_b = [](int column, int thread) { return 4 * column + thread; },
};

}  // namespace tile2cu::emulator
