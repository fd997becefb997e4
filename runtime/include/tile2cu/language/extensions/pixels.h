// Arithmetic that does not overflow narrow elements: differences, saturating sums, widening sums and counts.
#pragma once

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/extensions/numbers.h"
#include "tile2cu/language/math.h"
#include "tile2cu/language/operators.h"
#include "tile2cu/language/reductions.h"

namespace cuda::tiles::detail {

/// The element type in which a function of two operands works, as an operator would.
template <class L, class R>
struct binary_element {
  using type = arithmetic_element_t<L, R>;
  static_assert(check_operands<type, judged_t<L, type, R>, judged_t<R, type, L>>::done);
};

/// Narrow elements are widened to `int`. Of others, `a` is first clamped to where `Op` with `b` cannot overflow.
template <operation Op, class L, class R>
TILE2CU_FUNCTION auto saturating(const L& left, const R& right) {
  using E = typename binary_element<L, R>::type;
  static_assert(integral<E> && !one_of<E, bool>,
                "add_sat and sub_sat need integer elements: clamp others with ct::min and ct::max");
  const auto a = detail::operand_as<E>(left);
  const auto b = detail::operand_as<E>(right);
  if constexpr (!integral<E>) {
    return a;
  } else if constexpr (sizeof(E) < sizeof(int)) {
    return detail::clamp_integer<E>(detail::apply<Op, int>(detail::cast<int>(a), detail::cast<int>(b)));
  } else if constexpr (std::is_signed_v<E>) {
    const auto above = tiles::max(b, E{}), below = tiles::min(b, E{});
    constexpr bool adds = Op == operation::add;
    constexpr operation undo = adds ? operation::sub : operation::add;
    const auto low = detail::apply<undo, E>(E{lowest_v<E>}, adds ? below : above);
    const auto high = detail::apply<undo, E>(E{highest_v<E>}, adds ? above : below);
    return detail::apply<Op, E>(tiles::min(tiles::max(a, low), high), b);
  } else if constexpr (Op == operation::add) {
    return detail::apply<Op, E>(tiles::min(a, detail::apply<operation::bit_not, E>(b)), b);
  } else {
    return detail::apply<Op, E>(tiles::max(a, b), b);
  }
}

/// The type for a sum of `Count` elements of type `E`.
template <class E, size_t Count>
consteval auto wide_element() {
  if constexpr (!integral<E>) {
    return type_is<std::conditional_t<one_of<E, double>, double, float>>{};
  } else if constexpr (sizeof(E) == 8) {
    return type_is<E>{};
  } else {
    constexpr unsigned long long magnitude = 0ULL + highest_v<E> + (std::is_signed_v<E> ? 1 : 0);
    constexpr unsigned long long room = 0ULL + highest_v<int> + (std::is_signed_v<E> ? 1 : 0);
    return type_is<std::conditional_t<magnitude * Count <= room, int, long long>>{};
  }
}

template <size_t Count, class T>
TILE2CU_FUNCTION auto widened(const T& x) {
  static_assert(numeric_tile<T>, "a sum needs numbers as elements");
  return detail::cast<typename decltype(detail::wide_element<element_t<T>, Count>())::type>(x);
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// `|a - b|`. Of integers it is unsigned, and so never overflows.
/// \code auto change = tx::abs_diff(i, j); \endcode
template <language::operand L, language::operand R>
TILE2CU_FUNCTION auto abs_diff(L left, R right) {
  using E = typename language::binary_element<L, R>::type;
  const auto a = language::operand_as<E>(left);
  const auto b = language::operand_as<E>(right);
  if constexpr (!ct::integral<E>) {
    return ct::abs(ct::sub(a, b));
  } else if constexpr (std::is_same_v<E, bool>) {
    return ct::sub(a, b);
  } else if constexpr (sizeof(E) < sizeof(int)) {
    return language::cast<std::make_unsigned_t<E>>(ct::abs(language::cast<int>(a) - language::cast<int>(b)));
  } else {
    using Unsigned = std::make_unsigned_t<E>;
    return ct::sub(language::cast<Unsigned>(ct::max(a, b)), language::cast<Unsigned>(ct::min(a, b)));
  }
}

/// `a + b`, clamped to the values of the integer element type.
/// \code auto brighter = tx::add_sat(i, 20), darker = tx::sub_sat(i, 20); \endcode
template <language::operand L, language::operand R>
TILE2CU_FUNCTION auto add_sat(L a, R b) {
  return language::saturating<language::operation::add>(a, b);
}

template <language::operand L, language::operand R>
TILE2CU_FUNCTION auto sub_sat(L a, R b) {
  return language::saturating<language::operation::sub>(a, b);
}

/// The nearest whole number, and on a tie the even one.
/// \code auto nearest = tx::rint(x); \endcode
template <ct::tile_like T>
TILE2CU_FUNCTION auto rint(T x) {
  return language::math<language::operation::rint>(x);
}

/// The nearest whole number, and on a tie the one away from zero.
/// \code auto nearest = tx::round(x); \endcode
template <ct::tile_like T>
TILE2CU_FUNCTION auto round(T x) {
  using E = language::element_t<T>;
  const T even = tile2cu::rint(x);
  // A named mode keeps a product in `x` from being fused with the subtraction, which would hide a tie.
  const T rest = ct::sub(x, even, ct::round_ties_to_even_t{});
  const auto half = language::cast<E>(0.5F);
  const auto step = ct::select(language::compare<language::operation::less>(x, 0), language::cast<E>(-0.5F), half);
  const T away = ct::add(x, step, ct::round_ties_to_even_t{});
  return ct::select(language::compare<language::operation::equal>(ct::abs(rest), half), away, even);
}

/// Sums in `int` if that holds every sum of so many elements, and else in 64 bits. Narrow floats are summed in `float`.
/// \code
/// auto bytes = ct::element_cast<uint8_t>(i);
/// int total = tx::wide_sum(bytes);
/// auto running = tx::wide_partial_sum<1>(bytes);
/// \endcode
template <ct::tile_like T>
TILE2CU_FUNCTION auto wide_sum(T x) {
  return ct::sum(language::widened<ct::tile_size_v<T>>(x));
}

template <ct::integral auto Axis, ct::tile_like T>
TILE2CU_FUNCTION auto wide_sum(T x, ct::integral_constant<Axis> = {}) {
  return ct::sum<Axis>(language::widened<language::length_v<ct::tile_shape_t<T>, Axis>>(x));
}

template <ct::integral auto Axis, ct::tile_like T>
TILE2CU_FUNCTION auto wide_partial_sum(T x, ct::integral_constant<Axis> = {}) {
  return ct::partial_sum<Axis>(language::widened<language::length_v<ct::tile_shape_t<T>, Axis>>(x));
}

/// How many elements are not zero, as an `int`.
/// \code int positive = tx::count(x > 0.0f); \endcode
template <ct::tile_like T>
TILE2CU_FUNCTION auto count(T x) {
  return tile2cu::wide_sum(language::cast<bool>(x));
}

template <ct::integral auto Axis, ct::tile_like T>
TILE2CU_FUNCTION auto count(T x, ct::integral_constant<Axis> = {}) {
  return tile2cu::wide_sum<Axis>(language::cast<bool>(x));
}

}  // namespace tile2cu
