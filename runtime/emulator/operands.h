// The arithmetic that the tensor cores' instructions share. Operands become floats, in which a sum of 32 products of
// 8-bit integers is exact too.
#pragma once

#include <tile2cu/emulator/tensor_calls.h>

namespace tile2cu::emulator {

using runtime::detail::bytes_of;
using runtime::detail::is_integer;
using runtime::detail::kProductBytes;

// Writes the elements in `bytes` bytes to `values`, `stride` floats apart.
void decode(Operand type, const void* data, int bytes, float* values, int stride);

// The same, and for ProductKind::f4 two e2m1 in each byte, whatever the type.
void decode(ProductKind kind, Operand type, const void* data, int bytes, float* values, int stride);
int element_bits(ProductKind kind);
// A ue8m0, or else a ue4m3.
double decode_scale(uint8_t bits, bool is_power);

float from_half(uint32_t bits);
uint32_t half_bits(double value);
float toward_zero(double exact);

constexpr int kSumsAtOnce = 8;
using Sums = float __attribute__((vector_size(kSumsAtOnce * sizeof(float)), aligned(4)));

// A warp's 16 rows of A, each of up to 32 elements.
struct WarpRows {
  float values[16][kProductBytes];

  // Places the four registers of one lane.
  void set_fragment(Operand type, int lane, const uint32_t* registers);
};

// Adds to, or sets, the accumulators of a warp's lanes. `b` has a row of `columns` values for each k.
// Floating sums round towards zero, and keep only 14 bits if `is_narrow`, as those of fp8 do on sm_89 and in wgmma.
void multiply(Operand type, const WarpRows& a, const float* b, int columns, void* const* accumulators, bool accumulate,
              bool is_narrow);

inline bool is_fp8(Operand type) { return type == Operand::e4m3 || type == Operand::e5m2; }

}  // namespace tile2cu::emulator
