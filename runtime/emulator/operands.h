// The arithmetic that mma.sync and wgmma share. Operands become floats, in which a sum of 32 products of 8-bit
// integers is exact too.
#pragma once

#include <tile2cu/emulator/calls.h>

namespace tile2cu::emulator {

using runtime::detail::bytes_of;
using runtime::detail::is_integer;
using runtime::detail::kProductBytes;

// Writes the elements in `bytes` bytes to `values`, `stride` floats apart.
void decode(Operand type, const void* data, int bytes, float* values, int stride);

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
