// Tiles whose registers hold two elements each, in their 16-bit halves.
//
// The layout of such a *paired* tile has one `Half` digit: in {r4 l2, h2 r4 l16}, a thread's 8 columns take 4
// registers. It has i32, u16, i16, u8, f16 or bf16, or bools, each a half of all ones or all zeros.
//
// - A `Convert` packs, unpacks, or pairs along another digit. An integer operand lies between 0 and 65535. One
//   that packs may also widen fp4 or fp8.
// - `nibbles_of(word, number)` packs too. Each half of the result ends in one half of that byte of the word, the low
// one
//   first, and has anything above it.
// - Any other operation on a paired tile gives one, and takes scalars and tiles that are paired alike.
// - Sums, differences and products of i32 work on whole registers. A carry between the halves cancels once both lie
//   between 0 and 65535 again, as they must for every other use.
// - A u8 lies in the high byte of its half, whose low byte holds anything. Its layout is `spread`.
#pragma once

#include <optional>

#include "ir/op.h"

namespace tile2cu::ir {

constexpr int64_t kHalfValues = 65536;

/// Where the second element of a register lies, from the first.
struct PairStep {
  int axis;
  int64_t distance;
};
std::optional<PairStep> pair_step(const Layout& layout);
bool is_paired(const Value* value);

/// Pairs the elements that are nearest along `axis` in one thread, if their number is even.
std::optional<Layout> paired(const Layout& layout, int axis);
/// From a layout that pairs the neighbours in a run of registers, one that pairs each with the next but one.
std::optional<Layout> spread(const Layout& layout);
bool has_high_bytes(const Value* value);
/// With a register for each element, in the order in which their positions are counted.
Layout unpaired(const Layout& layout);

/// Whether it is f16 or bf16.
bool is_half_float(Element type);
/// Whether `op` converts e2m1, e4m3 or e5m2 to one of those.
bool widens_to_half(const Op& op);
/// Whether a tile of 8- or 16-bit numbers is made as whole words, by loads or by saturation, and is not paired.
bool lies_in_words(const Value* value);
/// Whether `op` converts integers in words to another type of that width, which changes no bit.
bool retypes_words(const Op& op);

/// A conversion that clamps to the range of its narrow type, of which one instruction does two.
struct Saturation {
  /// Of i32 or f32.
  const Value* source;
  /// What is computed between the source and the conversion.
  llvm::SmallVector<const Value*, 4> steps;
};
std::optional<Saturation> saturation_of(const Op& op);

}  // namespace tile2cu::ir
