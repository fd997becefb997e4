// Arithmetic on paired tiles. Halves hold no negative numbers, so each tile is kept with a bias, which costs an
// addition only where it has to change.
#pragma once

#include "ir/builder.h"
#include "transforms/pairs/recipes.h"

namespace tile2cu::transforms {

/// The number `held - bias`, or a bool.
struct Biased {
  /// A paired tile or a scalar, of i32 or bool. Null stands for 0.
  ir::Value* held = nullptr;
  int64_t bias = 0;
  /// Of the number.
  ir::Range range{0, 0};

  static Biased constant(int64_t number) { return {nullptr, -number, {number, number}}; }
};

/// A multiple of `unit` that brings `range` between 0 and 65535: that of one of the `tiles`, if it will do.
int64_t bias_for(const ir::Range& range, llvm::ArrayRef<Biased> tiles = {}, int64_t unit = 1);

/// The operands of each call are paired alike.
class PairBuilder : public ir::Builder {
 public:
  explicit PairBuilder(const Builder& place) : Builder(place) {}

  /// One operation as it stands, whose result has this type and layout.
  ir::Value* emit(ir::Math operation, llvm::ArrayRef<ir::Value*> operands, const ir::Type& type,
                  const ir::Layout& layout);
  /// The same, shaped like its tiles. Scalars alone give a scalar.
  ir::Value* emit(ir::Math operation, llvm::ArrayRef<ir::Value*> operands, ir::Element element = ir::Scalar::I32);

  ir::Value* with_bias(const Biased& a, int64_t bias);
  /// With no carry between the halves.
  Biased separated(const Biased& a);

  Biased add(const Biased& a, const Biased& b);
  Biased subtract(const Biased& a, const Biased& b);
  /// One of them is no tile.
  Biased multiply(Biased a, Biased b);
  Biased shift_right(const Biased& a, int bits);
  Biased extreme(ir::Math operation, const Biased& a, const Biased& b);
  /// Both `a - low` and `high - low` fit an i16.
  Biased clamp(const Biased& a, int64_t low, int64_t high);
  Biased bitwise(ir::Math operation, llvm::ArrayRef<Biased> operands, bool is_logic);
  Biased compare(ir::Math comparison, const Biased& a, const Biased& b);
  Biased choose(const Biased& condition, const Biased& a, const Biased& b);
  /// As f16 or bf16, which holds each of its numbers. They are fewer than twice `fraction_values`.
  Biased to_floating(const Biased& a, ir::Element type);
  /// Modulo the size of a type of 8 or 16 bits, within that type's range.
  Biased wrapped(const Biased& a, ir::Element type);
  /// The same for the sum or the difference, in a type of 16 bits.
  Biased wrapping(ir::Math operation, const Biased& a, const Biased& b, ir::Element type);

 private:
  ir::Value* mask_and_flip(ir::Value* bits, int64_t mask, int64_t flipped);
  ir::Value* in_16_bits(ir::Math operation, ir::Value* a, ir::Value* b);
  Biased wrapped_half(ir::Value* held, int64_t bias, ir::Element type);
};

}  // namespace tile2cu::transforms
