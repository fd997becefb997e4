// The operators of tiles. Two scalars keep C++'s own.
#pragma once

#include "tile2cu/language/operands.h"

namespace cuda::tiles {
namespace detail {

template <class L, class R>
concept operator_operands = (is_tile_v<L> || is_tile_v<R>) && operand<L> && operand<R>;

template <class Pointers, class Offsets>
TILE2CU_FUNCTION auto advance(const Pointers& pointers, const Offsets& offsets) {
  static_assert(integral<element_t<Offsets>>,
                "a pointer moves by an integer: convert the offsets with ct::element_cast");
  static_assert(!std::is_void_v<std::remove_pointer_t<element_t<Pointers>>>,
                "a pointer to void cannot move: cast it to the element's type");
  return detail::apply<operation::offset, element_t<Pointers>>(pointers, detail::cast<element_t<Offsets>>(offsets));
}

template <operation Op, class L, class R>
TILE2CU_FUNCTION auto modulo(const L& a, const R& b) {
  static_assert(extended_v<L> || integral<arithmetic_element_t<L, R>>,
                "with --strict % needs integer elements: use ct::remainder");
  return detail::arithmetic<Op>(a, b);
}

template <operation Op, class L, class R>
TILE2CU_FUNCTION auto shift(const L& value, const R& count) {
  static_assert(integral<element_t<L>> && integral<element_t<R>>, "a shift needs integer elements");
  return detail::apply<Op, element_t<L>>(detail::cast<element_t<L>>(value), detail::cast<element_t<R>>(count));
}

}  // namespace detail

template <class L, class R>
  requires detail::operator_operands<L, R>
TILE2CU_FUNCTION auto operator+(L a, R b) {
  if constexpr (pointer_scalar<detail::element_t<L>>) {
    return detail::advance(a, b);
  } else if constexpr (pointer_scalar<detail::element_t<R>>) {
    return detail::advance(b, a);
  } else {
    return detail::arithmetic<detail::operation::add>(a, b);
  }
}

template <class L, class R>
  requires detail::operator_operands<L, R>
TILE2CU_FUNCTION auto operator-(L a, R b) {
  using A = detail::element_t<L>;
  using B = detail::element_t<R>;
  if constexpr (pointer_scalar<A> && pointer_scalar<B>) {
    using Pointee = std::remove_cv_t<std::remove_pointer_t<A>>;
    static_assert(std::is_same_v<Pointee, std::remove_cv_t<std::remove_pointer_t<B>>>,
                  "only pointers to one type can be subtracted");
    const auto bytes = detail::arithmetic<detail::operation::sub>(detail::address_of(a), detail::address_of(b));
    return detail::arithmetic<detail::operation::div>(detail::cast<std::ptrdiff_t>(bytes),
                                                      std::ptrdiff_t{sizeof(Pointee)});
  } else if constexpr (pointer_scalar<A>) {
    static_assert(integral<B>, "a pointer moves by an integer: convert the offsets with ct::element_cast");
    return detail::advance(a, detail::apply<detail::operation::negate, long long>(detail::cast<long long>(b)));
  } else {
    return detail::arithmetic<detail::operation::sub>(a, b);
  }
}

#define TILE2CU_OPERATOR(symbol, helper, name)            \
  template <class L, class R>                             \
    requires detail::operator_operands<L, R>              \
  TILE2CU_FUNCTION auto operator symbol(L a, R b) {       \
    return detail::helper<detail::operation::name>(a, b); \
  }

TILE2CU_OPERATOR(*, arithmetic, mul)
TILE2CU_OPERATOR(/, arithmetic, div)
TILE2CU_OPERATOR(%, modulo, remainder)
TILE2CU_OPERATOR(&, integer_arithmetic, bit_and)
TILE2CU_OPERATOR(|, integer_arithmetic, bit_or)
TILE2CU_OPERATOR(^, integer_arithmetic, bit_xor)
TILE2CU_OPERATOR(<<, shift, shift_left)
TILE2CU_OPERATOR(>>, shift, shift_right)
TILE2CU_OPERATOR(==, compare, equal)
TILE2CU_OPERATOR(!=, compare, not_equal)
TILE2CU_OPERATOR(<, compare, less)
TILE2CU_OPERATOR(<=, compare, less_equal)
TILE2CU_OPERATOR(>, compare, greater)
TILE2CU_OPERATOR(>=, compare, greater_equal)

#undef TILE2CU_OPERATOR

template <class L, class R>
  requires detail::operator_operands<L, R>
TILE2CU_FUNCTION auto operator&&(L a, R b) {
  return detail::apply<detail::operation::bit_and, bool>(detail::cast<bool>(a), detail::cast<bool>(b));
}

template <class L, class R>
  requires detail::operator_operands<L, R>
TILE2CU_FUNCTION auto operator||(L a, R b) {
  return detail::apply<detail::operation::bit_or, bool>(detail::cast<bool>(a), detail::cast<bool>(b));
}

template <class E, class S>
TILE2CU_FUNCTION tile<bool, S> operator!(const tile<E, S>& x) {
  return detail::apply<detail::operation::bit_not, bool>(detail::cast<bool>(x));
}

template <class E, class S>
TILE2CU_FUNCTION tile<E, S> operator~(const tile<E, S>& x) {
  static_assert(integral<E>, "~ needs integer elements");
  return detail::apply<detail::operation::bit_not, E>(x);
}

template <class E, class S>
TILE2CU_FUNCTION tile<E, S> operator-(const tile<E, S>& x) {
  static_assert(detail::check_operands<E, E>::done);
  return detail::apply<detail::operation::negate, E>(x);
}

template <class E, class S>
TILE2CU_FUNCTION auto operator+(const tile<E, S>& x) {
  return detail::cast<typename detail::promoted<E>::type>(x);
}

template <class E, class S>
TILE2CU_FUNCTION tile<bool, S> operator==(const tile<E*, S>& pointers, std::nullptr_t /*null*/) {
  return detail::address_of(pointers) == 0ULL;
}

template <class E, class S>
TILE2CU_FUNCTION tile<bool, S> operator!=(const tile<E*, S>& pointers, std::nullptr_t /*null*/) {
  return detail::address_of(pointers) != 0ULL;
}

template <class E, class S>
TILE2CU_FUNCTION tile<bool, S> operator==(std::nullptr_t /*null*/, const tile<E*, S>& pointers) {
  return detail::address_of(pointers) == 0ULL;
}

template <class E, class S>
TILE2CU_FUNCTION tile<bool, S> operator!=(std::nullptr_t /*null*/, const tile<E*, S>& pointers) {
  return detail::address_of(pointers) != 0ULL;
}

namespace detail {

template <class T, class Result>
TILE2CU_FUNCTION auto assigned(const Result& result) {
  static_assert(extended_v<T>, "with --strict there is no compound assignment: write a = a + b");
  static_assert(non_narrowing_tile_convertible_to<Result, T>,
                "a compound assignment must keep the shape and the element type of its left side: "
                "reduce or ct::element_cast the right side");
  return detail::stretch<T>(result);
}

}  // namespace detail

#define TILE2CU_ASSIGNMENT(assignment, symbol)                           \
  template <class E, class S, detail::operand R>                         \
  TILE2CU_FUNCTION tile<E, S>& operator assignment(tile<E, S>& a, R b) { \
    a = detail::assigned<tile<E, S>>(a symbol b);                        \
    return a;                                                            \
  }

TILE2CU_ASSIGNMENT(+=, +)
TILE2CU_ASSIGNMENT(-=, -)
TILE2CU_ASSIGNMENT(*=, *)
TILE2CU_ASSIGNMENT(/=, /)
TILE2CU_ASSIGNMENT(%=, %)
TILE2CU_ASSIGNMENT(&=, &)
TILE2CU_ASSIGNMENT(|=, |)
TILE2CU_ASSIGNMENT(^=, ^)
TILE2CU_ASSIGNMENT(<<=, <<)
TILE2CU_ASSIGNMENT(>>=, >>)

#undef TILE2CU_ASSIGNMENT

}  // namespace cuda::tiles
