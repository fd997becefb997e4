// The operations that the translator knows. The rest of the language is written with them, and checks their operands.
// Their meaning is their plain C++ bodies, in reference/. A tile-like is a tile or a scalar.
#pragma once

#include "tile2cu/language/constants.h"
#include "tile2cu/language/requirements.h"

namespace tile2cu {

/// Beyond abcd: `00|abcd|00`, `aa|abcd|dd`, `cb|abcd|cb`, `cd|abcd|ab` and `ba|abcd|dc`. The translator relies on this
/// order.
/// \code auto halo = tx::load_at<ct::shape<6, 10>, tx::border::mirror, tx::border::wrap>(matrix, -1, -1); \endcode
enum class border : std::uint8_t { zero, clamp, mirror, wrap, symmetric };

}  // namespace tile2cu

namespace cuda::tiles::detail {

/// The translator matches these by name.
enum class operation : std::uint8_t {
  add,
  sub,
  mul,
  div,
  remainder,
  floordiv,
  ceildiv,
  mulhi,
  fma,
  max,
  min,
  max_propagating_nan,
  min_propagating_nan,
  abs,
  negate,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shift_left,
  shift_right,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  isnan,
  isinf,
  exp,
  exp2,
  log,
  log2,
  sqrt,
  rsqrt,
  sin,
  cos,
  tan,
  sinh,
  cosh,
  tanh,
  asin,
  acos,
  atan,
  asinh,
  acosh,
  atanh,
  sinpi,
  cospi,
  cbrt,
  expm1,
  log1p,
  log10,
  logb,
  lgamma,
  tgamma,
  erfc,
  erf,
  floor,
  ceil,
  rint,
  trunc,
  copysign,
  pow,
  powi,
  ldexp,
  hypot,
  fdim,
  ieee_remainder,
  nextafter,
  atan2,
  select,
  offset
};

/// The translator relies on this order.
enum class atomic_kind : std::uint8_t {
  load,
  store,
  add,
  sub,
  bit_and,
  bit_or,
  bit_xor,
  max,
  min,
  exchange,
  compare_exchange
};

template <class A, class B>
struct pair {
  A first;
  B second;
};

template <class A, class B>
pair(A, B) -> pair<A, B>;

using ::tile2cu::border;

/// One axis of an array, in elements. `origin` is where the tile starts.
struct dimension {
  long long origin, stride, extent;
  /// A constant, and `zero` unless the access is a load with a mask.
  border beyond;
};

template <int Axis>
TILE2CU_PRIMITIVE(block_id)
unsigned block_id();

template <int Axis>
TILE2CU_PRIMITIVE(block_count)
unsigned block_count();

template <class R>
TILE2CU_PRIMITIVE(iota)
R iota();

template <class R, class T>
TILE2CU_PRIMITIVE(broadcast)
R broadcast(const T& x);

template <class R, class T>
TILE2CU_PRIMITIVE(reshape)
R reshape(const T& x);

template <class R, class T>
TILE2CU_PRIMITIVE(convert)
R convert(const T& x);

/// Narrows floating elements in another mode than `convert` does.
template <class R, rounding_mode Mode, class T>
TILE2CU_PRIMITIVE(convert_rounded)
R convert_rounded(const T& x);

template <class R, class T>
TILE2CU_PRIMITIVE(bitcast)
R bitcast(const T& x);

template <class R, int... Order, class T>
TILE2CU_PRIMITIVE(permute)
R permute(const T& x);

template <class R, int Axis, class A, class B>
TILE2CU_PRIMITIVE(concatenate)
R concatenate(const A& a, const B& b);

/// Element i is `x[offset + i * step]`.
template <class R, size_t... Steps, class T, class... Offsets>
TILE2CU_PRIMITIVE(window)
R window(const T& x, Offsets... offsets);

/// Each position is a scalar or has the result's shape.
template <class R, class T, class... Positions>
TILE2CU_PRIMITIVE(gather)
R gather(const T& x, const Positions&... positions);

/// The operands broadcast to the result's shape.
template <class R, operation Op, rounding_mode Mode, bool Flush, class... Operands>
TILE2CU_PRIMITIVE(elementwise)
R elementwise(const Operands&... operands);

/// Several tiles give a pair or a tuple, and so does `function`, which takes the earlier scalars first.
template <class R, int Axis, bool Commutative, class Function, class... Tiles>
TILE2CU_PRIMITIVE(reduce)
R reduce(Function function, const Tiles&... tiles);

template <class R, int Axis, bool Commutative, class Function, class... Tiles>
TILE2CU_PRIMITIVE(scan)
R scan(Function function, const Tiles&... tiles);

/// Element i along `Axis` combines those of `x` from i on, one more than the result is shorter.
template <class R, operation Op, int Axis, class T>
TILE2CU_PRIMITIVE(slide)
R slide(const T& x);

template <class R, int Axis, bool Descending, class T>
TILE2CU_PRIMITIVE(sort)
R sort(const T& x);

/// Stable, and gives a pair of the elements and their positions. If it descends, it may give just the first few.
template <class R, int Axis, bool Descending, class T>
TILE2CU_PRIMITIVE(sort_with_positions)
R sort_with_positions(const T& x);

template <class A, class B, class Accumulator>
TILE2CU_PRIMITIVE(mma)
Accumulator mma(const A& a, const B& b, const Accumulator& accumulator);

/// The other operands of these three broadcast to the pointers' shape.
template <class R, class Pointers, class Mask, class Pad>
TILE2CU_PRIMITIVE(load)
R load(const Pointers& pointers, const Mask& mask, const Pad& pad);

template <class Pointers, class Values, class Mask>
TILE2CU_PRIMITIVE(store)
void store(const Pointers& pointers, const Values& values, const Mask& mask);

/// Gives the old values, and `expected` where the mask is false.
template <class R, atomic_kind Kind, memory_order Order, thread_scope Scope, class Pointers, class Values,
          class Expected, class Mask>
TILE2CU_PRIMITIVE(atomic)
R atomic(const Pointers& pointers, const Values& values, const Expected& expected, const Mask& mask);

template <class R, bool Masked, class E, class Pad, class... Dimensions>
TILE2CU_PRIMITIVE(array_load)
R array_load(E* base, Pad pad, Dimensions... dimensions);

template <bool Masked, class E, class T, class... Dimensions>
TILE2CU_PRIMITIVE(array_store)
void array_store(E* base, const T& values, Dimensions... dimensions);

template <bool Masked, atomic_kind Kind, memory_order Order, thread_scope Scope, class E, class T, class... Dimensions>
TILE2CU_PRIMITIVE(array_atomic)
void array_atomic(E* base, const T& values, Dimensions... dimensions);

/// Of a pointer, in bytes.
template <long long Divisor, class T>
TILE2CU_PRIMITIVE(assume_divisible)
T assume_divisible(T x);

template <long long Bound, class T>
TILE2CU_PRIMITIVE(assume_at_least)
T assume_at_least(T x);

template <long long Bound, class T>
TILE2CU_PRIMITIVE(assume_at_most)
T assume_at_most(T x);

/// Of an access without a mask, on one axis of its span.
template <class T>
TILE2CU_PRIMITIVE(require_inside)
void require_inside(const T& positions, long long extent);

#ifdef __TILE2CU_PARSING__
// The call makes Clang choose and instantiate the function, which the translator then inlines.
template <class R, int Axis, bool Commutative, class Function, class... Tiles>
TILE2CU_FUNCTION R reduce(Function function, const Tiles&... /*tiles*/) {
  function(typename Tiles::element_type{}..., typename Tiles::element_type{}...);
  __builtin_unreachable();
}

template <class R, int Axis, bool Commutative, class Function, class... Tiles>
TILE2CU_FUNCTION R scan(Function function, const Tiles&... /*tiles*/) {
  function(typename Tiles::element_type{}..., typename Tiles::element_type{}...);
  __builtin_unreachable();
}
#endif

}  // namespace cuda::tiles::detail
