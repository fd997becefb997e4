// Several scalars or tiles that travel together.
#pragma once

#include "tile2cu/language/primitives.h"

namespace cuda::tiles::detail {

template <class First, class... Rest>
struct tuple {
  First first;
  tuple<Rest...> rest;

  tuple() = default;
  TILE2CU_FUNCTION tuple(const First& head, const Rest&... tail) : first(head), rest(tail...) {}

  template <size_t Index>
  TILE2CU_FUNCTION auto get() const {
    if constexpr (Index == 0) {
      return first;
    } else {
      return rest.template get<Index - 1>();
    }
  }
};

template <class Last>
struct tuple<Last> {
  Last first;

  tuple() = default;
  TILE2CU_FUNCTION explicit tuple(const Last& last) : first(last) {}

  template <size_t Index>
    requires(Index == 0)
  TILE2CU_FUNCTION Last get() const {
    return first;
  }
};

template <class... Members>
tuple(Members...) -> tuple<Members...>;

/// One member stands alone, and two are a pair.
template <class... Members>
struct bundle {
  using type = tuple<Members...>;
};
template <class Only>
struct bundle<Only> {
  using type = Only;
};
template <class A, class B>
struct bundle<A, B> {
  using type = pair<A, B>;
};
template <class... Members>
using bundle_t = typename bundle<Members...>::type;

/// A member of a pair or a tuple, which is const if `x` is; anything else is its own only member.
template <size_t Index, class T>
TILE2CU_FUNCTION auto& member(T& x) {
  if constexpr (Index > 0 && requires { x.second; }) {
    return x.second;
  } else if constexpr (Index > 0) {
    return detail::member<Index - 1>(x.rest);
  } else if constexpr (requires { x.first; }) {
    return x.first;
  } else {
    return x;
  }
}

template <class T>
inline constexpr size_t member_count_v = 1;
template <class T>
  requires requires(T x) { x.second; }
inline constexpr size_t member_count_v<T> = 2;
template <class... Members>
inline constexpr size_t member_count_v<tuple<Members...>> = sizeof...(Members);

}  // namespace cuda::tiles::detail

// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings ask for these
template <class... Members>
struct std::tuple_size<cuda::tiles::detail::tuple<Members...>>
    : std::integral_constant<std::size_t, sizeof...(Members)> {};
template <std::size_t Index, class... Members>
struct std::tuple_element<Index, cuda::tiles::detail::tuple<Members...>> {
  using type = decltype(std::declval<cuda::tiles::detail::tuple<Members...>>().template get<Index>());
};
// NOLINTEND(bugprone-std-namespace-modification)
