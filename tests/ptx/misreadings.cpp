#include "misreadings.h"

#include <map>
#include <utility>

#include "tensor_layouts.h"

namespace ptx {
namespace {

using namespace tile2cu::emulator;
using TransferShape = TensorTransfer::Shape;

TensorLayouts right;

template <TransferShape Wrong, auto Cell>
void misplace() {
  tensor_layouts.transferred = [](TransferShape shape, int thread, int number) {
    return shape == Wrong ? Cell(thread, number) : right.transferred(shape, thread, number);
  };
}

template <auto Change>
void misread_matrix() {
  tensor_layouts.matrix = [](uint64_t descriptor, bool is_mn_major) {
    MatrixDescriptor matrix = right.matrix(descriptor, is_mn_major);
    Change(matrix);
    return matrix;
  };
}

template <auto Change>
void misread_instruction() {
  tensor_layouts.instruction = [](uint32_t descriptor, bool is_scaled) {
    InstructionDescriptor form = right.instruction(descriptor, is_scaled);
    Change(form);
    return form;
  };
}

}  // namespace

bool plant_misreading(std::string_view name) {
  const std::map<std::string_view, void (*)()> all{
      {"32x32b", misplace<TransferShape::s32x32b, [](int t, int r) { return TensorCell{t / 4 + t % 4 * 8, r}; }>},
      {"16x32bx2", misplace<TransferShape::s16x32bx2, [](int t, int r) { return TensorCell{t / 2, r}; }>},
      {"16x64b", misplace<TransferShape::s16x64b, [](int t, int r) { return TensorCell{t / 2, t % 2 + 2 * r}; }>},
      {"16x128b",
       misplace<TransferShape::s16x128b,
                [](int t, int r) { return TensorCell{t / 4 + r / 2 % 2 * 8, t % 4 + r % 2 * 4 + r / 4 * 8}; }>},
      {"16x256b",
       misplace<TransferShape::s16x256b,
                [](int t, int r) { return TensorCell{t / 4 + r % 2 * 8, t % 4 * 2 + r / 2 % 2 + r / 4 * 8}; }>},
      {"swizzle_codes", misread_matrix<[](MatrixDescriptor& m) { m.swizzle_bytes = 128 * 32 / m.swizzle_bytes; }>},
      {"mn_strides", misread_matrix<[](MatrixDescriptor& m) {
         if (m.is_mn_major) std::swap(m.leading_bytes, m.stride_bytes);
       }>},
      {"plain_strides", misread_matrix<[](MatrixDescriptor& m) {
         if (m.swizzle_bytes == 0) std::swap(m.leading_bytes, m.stride_bytes);
       }>},
      {"format", misread_instruction<[](InstructionDescriptor& f) { std::swap(f.a.format, f.b.format); }>},
      {"major_bits",
       misread_instruction<[](InstructionDescriptor& f) { std::swap(f.a.is_mn_major, f.b.is_mn_major); }>},
      {"half_sums", misread_instruction<[](InstructionDescriptor& f) { f.has_half_sums = false; }>},
      {"scale_bytes",
       misread_instruction<[](InstructionDescriptor& f) { f.a.first_scale_byte = f.b.first_scale_byte = 0; }>},
      {"scale_type", misread_instruction<[](InstructionDescriptor& f) { f.are_scales_powers = !f.are_scales_powers; }>},
      {"m64_lanes",
       [] {
         tensor_layouts.sum = [](const InstructionDescriptor&, int, int row, int column) {
           return TensorCell{row, column};
         };
       }},
      {"pair_halves",
       [] {
         tensor_layouts.sum = [](const InstructionDescriptor& f, int blocks, int row, int column) {
           return right.sum(f, blocks, row, (column + f.columns / 2) % f.columns);
         };
       }},
      {"pair_b",
       [] {
         tensor_layouts.column_of_b = [](int, int blocks, int column) {
           return PairRow{column % blocks, column / blocks};
         };
       }},
      {"a_halves", [] { tensor_layouts.bit_of_a = [](int k, int bits) { return (k ^ 1) * bits; }; }},
      {"scale_rows",
       [] { tensor_layouts.scales = [](int row) { return TensorCell{row % 128 / 4, row / 128 * 4 + row % 4}; }; }},
      {"sm120_rows",
       [] {
         tensor_layouts.scaling_lane_of_a = [](int row, int thread) {
           return right.scaling_lane_of_a(row ^ 8, thread);
         };
       }},
      {"sm120_columns",
       [] { tensor_layouts.scaling_lane_of_b = [](int column, int thread) { return column + 8 * thread; }; }},
  };
  right = tensor_layouts;
  if (all.contains(name)) all.at(name)();
  return all.contains(name);
}

}  // namespace ptx
