// The operations that apply to each element on its own.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>

#include "ir/type.h"

namespace tile2cu::ir {

// Enumerator, name, number of operands. The names are those of the language header's `detail::operation`.
//
// Operands have one element type, and so has the result, with these exceptions. Comparisons and tests give bool. The
// count of a shift is any integer, and the exponent of `powi` or `ldexp` an i32. `select` starts with a bool. `convert`
// and `bitcast` give any type, pointers included, and `convert_rounded` a narrower floating type, in its own mode.
// `offset` moves a pointer by any integer, counted in elements. `peer` moves one into a shared array to the block of an
// i32 rank. `is_aligned` tests a pointer for a multiple of some bytes. Nothing is promoted: unsigned integers wrap at
// their own width (bool at one bit), and signed overflow is undefined.
//
// Only passes make these two, on u32: `funnel_shift(low, high, bits)` is the word that starts up to 31 bits into the
// pair, and `byte_of(word, number)` one of its four bytes. Two more are for paired tiles: `nibbles_of`, which
// ir/pairs.h describes, and `mask_and_flip(a, mask, bits)`, which is `(a & mask) ^ bits`.
#define TILE2CU_MATH(X)                   \
  X(Add, "add", 2)                        \
  X(Sub, "sub", 2)                        \
  X(Mul, "mul", 2)                        \
  X(Div, "div", 2)                        \
  X(Remainder, "remainder", 2)            \
  X(FloorDiv, "floordiv", 2)              \
  X(CeilDiv, "ceildiv", 2)                \
  X(MulHi, "mulhi", 2)                    \
  X(Fma, "fma", 3)                        \
  X(Max, "max", 2)                        \
  X(Min, "min", 2)                        \
  X(MaxNan, "max_propagating_nan", 2)     \
  X(MinNan, "min_propagating_nan", 2)     \
  X(Abs, "abs", 1)                        \
  X(Negate, "negate", 1)                  \
  X(And, "bit_and", 2)                    \
  X(Or, "bit_or", 2)                      \
  X(Xor, "bit_xor", 2)                    \
  X(Not, "bit_not", 1)                    \
  X(ShiftLeft, "shift_left", 2)           \
  X(ShiftRight, "shift_right", 2)         \
  X(FunnelShift, "funnel_shift", 3)       \
  X(ByteOf, "byte_of", 2)                 \
  X(NibblesOf, "nibbles_of", 2)           \
  X(MaskAndFlip, "mask_and_flip", 3)      \
  X(Equal, "equal", 2)                    \
  X(NotEqual, "not_equal", 2)             \
  X(Less, "less", 2)                      \
  X(LessEqual, "less_equal", 2)           \
  X(Greater, "greater", 2)                \
  X(GreaterEqual, "greater_equal", 2)     \
  X(IsNan, "isnan", 1)                    \
  X(IsInf, "isinf", 1)                    \
  X(Exp, "exp", 1)                        \
  X(Exp2, "exp2", 1)                      \
  X(Log, "log", 1)                        \
  X(Log2, "log2", 1)                      \
  X(Sqrt, "sqrt", 1)                      \
  X(Rsqrt, "rsqrt", 1)                    \
  X(Sin, "sin", 1)                        \
  X(Cos, "cos", 1)                        \
  X(Tan, "tan", 1)                        \
  X(Sinh, "sinh", 1)                      \
  X(Cosh, "cosh", 1)                      \
  X(Tanh, "tanh", 1)                      \
  X(Asin, "asin", 1)                      \
  X(Acos, "acos", 1)                      \
  X(Atan, "atan", 1)                      \
  X(Asinh, "asinh", 1)                    \
  X(Acosh, "acosh", 1)                    \
  X(Atanh, "atanh", 1)                    \
  X(Sinpi, "sinpi", 1)                    \
  X(Cospi, "cospi", 1)                    \
  X(Cbrt, "cbrt", 1)                      \
  X(Expm1, "expm1", 1)                    \
  X(Log1p, "log1p", 1)                    \
  X(Log10, "log10", 1)                    \
  X(Logb, "logb", 1)                      \
  X(Lgamma, "lgamma", 1)                  \
  X(Tgamma, "tgamma", 1)                  \
  X(Erfc, "erfc", 1)                      \
  X(Erf, "erf", 1)                        \
  X(Floor, "floor", 1)                    \
  X(Ceil, "ceil", 1)                      \
  X(Rint, "rint", 1)                      \
  X(Trunc, "trunc", 1)                    \
  X(CopySign, "copysign", 2)              \
  X(Pow, "pow", 2)                        \
  X(PowI, "powi", 2)                      \
  X(Ldexp, "ldexp", 2)                    \
  X(Hypot, "hypot", 2)                    \
  X(Fdim, "fdim", 2)                      \
  X(IeeeRemainder, "ieee_remainder", 2)   \
  X(NextAfter, "nextafter", 2)            \
  X(Atan2, "atan2", 2)                    \
  X(Select, "select", 3)                  \
  X(Convert, "convert", 1)                \
  X(ConvertRounded, "convert_rounded", 1) \
  X(Bitcast, "bitcast", 1)                \
  X(Offset, "offset", 2)                  \
  X(IsAligned, "is_aligned", 2)           \
  X(Peer, "peer", 2)

enum class Math : uint8_t {
#define TILE2CU_ENUMERATOR(enumerator, name, operands) enumerator,
  TILE2CU_MATH(TILE2CU_ENUMERATOR)
#undef TILE2CU_ENUMERATOR
};

/// In the order of the language's `rounding_mode`. A product and a sum that round to `Nearest` may become one FMA, and
/// `Unfused` is the same rounding without that.
enum class Rounding : uint8_t { Nearest, Zero, Down, Up, Approximate, Full, Away, Unfused };

struct Arithmetic {
  Math math;
  Rounding rounding = Rounding::Nearest;
  bool flush_subnormals = false;
  /// Of a `Mul` whose second operand is often 1: a thread that has no other factor can leave it out.
  bool is_often_idle = false;

  bool operator==(const Arithmetic&) const = default;
  bool has_default_modes() const { return rounding == Rounding::Nearest && !flush_subnormals; }
};

/// A number. Integers and pointers are in `integer`, extended as their type says; floating values are in `real`,
/// already rounded to their type. Zero stands for zero bits, also in e8m0, where they mean 2^-127.
struct Constant {
  int64_t integer = 0;
  double real = 0;
};

llvm::ArrayRef<const char*> names_of(Math /*any*/);
llvm::StringRef name_of(Math math);
std::optional<Math> math_named(llvm::StringRef name);
int operand_count(Math math);
bool is_comparison(Math math);
/// A function of the math library that takes many instructions, or the slow pipe.
inline bool is_library_function(Math math) {
  return (math >= Math::Exp && math <= Math::Erf) || (math >= Math::Pow && math <= Math::Atan2);
}
/// The comparison that holds where this one does not, NaN aside.
std::optional<Math> opposite(Math comparison);

/// `value` cut to the width of `type`.
int64_t wrap(int64_t value, Element type);
/// `value` rounded to the nearest number of the floating `type`.
double round_to(double value, Element type);

/// The result for constant operands, where it is defined and the same on every device.
std::optional<Constant> evaluate(Arithmetic arithmetic, llvm::ArrayRef<Constant> operands, Element operand_type,
                                 Element result_type);

}  // namespace tile2cu::ir
