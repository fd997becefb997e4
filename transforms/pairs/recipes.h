// How an elementwise operation can be done on two elements at once, and what that costs.
#pragma once

#include "ir/pairs.h"
#include "ir/target/target.h"
#include "transforms/analysis/tile_ranges.h"

namespace tile2cu::transforms {

enum class Method : uint8_t {
  /// A conversion between integers.
  Copy,
  /// A sum, a difference, or a product with a scalar, on whole registers.
  Linear,
  /// A sum or a difference that wraps at 16 bits.
  Wrapping,
  /// `min` or `max`.
  Extreme,
  /// `abs(a)` as `max(a, -a)`.
  Magnitude,
  /// `abs(a - b)` as `max(a, b) - min(a, b)`. This and the next two also work where the inner result needs 17 bits.
  Distance,
  /// `max(a - b, 0)` as `max(a, b) - b`.
  Excess,
  /// `min(a + b, limit)` as `min(a, limit - b) + b`.
  LimitedSum,
  /// `min(max(a, low), high)` with constants, as one instruction that also takes off the bias.
  Clamp,
  /// By a constant.
  ShiftRight,
  /// Of numbers that are not negative, or of bools. Also a mask of a wider number's low half.
  Bitwise,
  /// Also a conversion to bool.
  Compare,
  /// Also a conversion from bool.
  Select,
  /// From small integers to f16 or bf16: they become the fraction of a power of two, which is then subtracted.
  ToFloating,
  /// From fp4 or fp8 to f16 or bf16. It takes its operand as it is, and so has no inputs.
  Widening,
  /// The same operation on two f16 or bf16.
  Floating,
};

struct Recipe {
  Method method;
  ir::Values inputs;
  /// The instructions for one element, and for two in a register.
  double single = 1, paired = 1;
  /// An operation whose work is included. It has no other use, or cannot be paired itself.
  const ir::Op* inner = nullptr;
};

/// Whether some offset, a multiple of `unit`, brings all of `range` between 0 and 65535.
bool fits_half(const ir::Range& range, int64_t unit = 1);
/// The range of `a - b`.
ir::Range difference(const ir::Range& a, const ir::Range& b);
/// Whether the top bit of a half can hold the sign of `a - b`.
bool is_quick_to_compare(const ir::Range& a, const ir::Range& b);
/// How many integers from a power of two on f16 or bf16 holds with steps of 1.
int64_t fraction_values(ir::Element type);
/// Whether it lies in words, or is a view of a tile that does.
bool comes_in_words(const ir::Value* value);
/// The tile in words that `value` only widens, which is cheaper to pack; else `value`.
ir::Value* before_widening(ir::Value* value);
/// The bits by which `op` shifts to the right, if it is such a shift or division.
std::optional<int> right_shift_of(const ir::Op& op, TileRanges& ranges);

std::optional<Recipe> recipe_for(const ir::Op& op, TileRanges& ranges, const ir::Target& target);

}  // namespace tile2cu::transforms
