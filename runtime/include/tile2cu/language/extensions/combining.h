// Reductions and scans with the program's own function.
#pragma once

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/extensions/windows.h"
#include "tile2cu/language/reductions.h"
#include "tile2cu/language/tuple.h"

namespace cuda::tiles::detail {

/// Gives the program's function the result type that the primitives expect.
template <class Function, class... E>
struct typed_function {
  TILE2CU_CALLS_TILE_CODE
  TILE2CU_FUNCTION bundle_t<E...> operator()(E... earlier, E... later) {
    return converted(function(earlier..., later...), std::index_sequence_for<E...>{});
  }

  template <class Joined, size_t... I>
  TILE2CU_FUNCTION static bundle_t<E...> converted(const Joined& joined, std::index_sequence<I...> /*members*/) {
    static_assert(member_count_v<Joined> == sizeof...(E),
                  "the function must return a scalar for each tile: two as a tx::pair, and more as a tx::tuple");
    return {static_cast<E>(detail::member<(member_count_v<Joined> == sizeof...(E) ? I : 0)>(joined))...};
  }

  Function function;
};

/// Its first operand is true where a segment starts, and there the function forgets what came before.
template <class Function, class... E>
struct segmented_function {
  TILE2CU_CALLS_TILE_CODE
  TILE2CU_FUNCTION auto operator()(bool has_started, E... earlier, bool starts, E... later) {
    using R = bundle_t<bool, E...>;
    if (starts) return R{true, later...};
    return with_flag(has_started, function(earlier..., later...), std::index_sequence_for<E...>{});
  }

  template <size_t... I>
  TILE2CU_FUNCTION static bundle_t<bool, E...> with_flag(bool flag, const bundle_t<E...>& joined,
                                                         std::index_sequence<I...> /*members*/) {
    return {flag, detail::member<I>(joined)...};
  }

  typed_function<Function, E...> function;
};

template <bool Scan, size_t Axis, class Function, class... Tiles>
TILE2CU_FUNCTION auto combined(const Function& function, const Tiles&... tiles) {
  const typed_function<Function, element_t<Tiles>...> typed{function};
  if constexpr (Scan) {
    return detail::scan<bundle_t<Tiles...>, static_cast<int>(Axis), false>(typed, tiles...);
  } else {
    return detail::reduce<bundle_t<reduced_t<Tiles, Axis>...>, static_cast<int>(Axis), false>(typed, tiles...);
  }
}

// What may follow the tiles.

enum class option_kind : std::uint8_t { seed, exclusive, segments };

template <option_kind Kind, class... Values>
struct option {
  tuple<Values...> values;
};

struct no_option {};

template <class T>
inline constexpr bool is_option_v = false;
template <option_kind Kind, class... Values>
inline constexpr bool is_option_v<option<Kind, Values...>> = true;

template <class T, option_kind Kind>
inline constexpr bool is_of_kind_v = false;
template <option_kind Kind, class... Values>
inline constexpr bool is_of_kind_v<option<Kind, Values...>, Kind> = true;

template <class T>
concept given = !std::is_same_v<T, no_option>;

template <option_kind Kind, class First, class... Rest>
TILE2CU_FUNCTION auto find_option([[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (is_of_kind_v<First, Kind>) {
    static_assert(!(is_of_kind_v<Rest, Kind> || ...), "a reduction or a scan takes each option once");
    return first.values;
  } else if constexpr (sizeof...(Rest) > 0) {
    return detail::find_option<Kind>(rest...);
  } else {
    return no_option{};
  }
}

template <size_t Axis, size_t Own, class Positions>
TILE2CU_FUNCTION auto position_along([[maybe_unused]] const Positions& positions) {
  if constexpr (Own == Axis) {
    return positions;
  } else {
    return detail::line<int, length_v<shape_t<Positions>, Own>, Own, shape_t<Positions>::rank()>();
  }
}

template <size_t Axis, class T, class Positions, size_t... Axes>
TILE2CU_FUNCTION auto gather_along(const T& x, const Positions& positions, std::index_sequence<Axes...> /*axes*/) {
  return detail::gather_at(x, detail::position_along<Axis, Axes>(positions)...);
}

/// The reductions and scans of these tiles along `Axis`.
template <size_t Axis, class Members, class... Tiles>
struct combination;

template <size_t Axis, size_t... I, class... Tiles>
struct combination<Axis, std::index_sequence<I...>, Tiles...> {
  using S = typename joint_shape<shape_t<Tiles>...>::type;
  using R = bundle_t<Tiles...>;
  using Flags = tile<bool, S>;
  static constexpr int length = static_cast<int>(length_v<S, Axis>);

  TILE2CU_FUNCTION static auto positions() { return detail::line<int, length, Axis, S::rank()>(); }

  template <class T, class Positions>
  TILE2CU_FUNCTION static T moved(const T& x, const Positions& from) {
    return detail::gather_along<Axis>(x, detail::stretch<tile<int, S>>(from), axes_of<S>{});
  }

  template <class T>
  TILE2CU_FUNCTION static T flipped(const T& x) {
    return moved(x, length - 1 - positions());
  }

  template <class T, size_t... Axes>
  TILE2CU_FUNCTION static auto first_of(const T& x, std::index_sequence<Axes...> /*axes*/) {
    return tiles::extract<shape_t<reduced_t<T, Axis>>>(x, (0 * static_cast<int>(Axes))...);
  }

  /// An option's value for the tile `T`, with one element for each line.
  template <class T, size_t Index, class Values>
  TILE2CU_FUNCTION static auto value_for(const Values& values) {
    static_assert(member_count_v<Values> == sizeof...(Tiles), "tx::seed and tx::exclusive take a value for each tile");
    using Value = std::remove_cvref_t<decltype(detail::member<Index>(values))>;
    using E = element_t<T>;
    static_assert(shape_broadcastable_to<shape_t<Value>, shape_t<reduced_t<T, Axis>>>,
                  "a value of tx::seed or tx::exclusive is a scalar, or a tile with length 1 along the axis");
    static_assert(converts_as_operand<judged_t<Value, E, T>, E>,
                  "a value of tx::seed or tx::exclusive would be narrowed: give it its tile's element type");
    return detail::stretch<reduced_t<T, Axis>>(detail::operand_as<E>(detail::member<Index>(values)));
  }

  /// `function(seed, x)` for tiles with one element in each line.
  template <class Function, class Seed>
  TILE2CU_FUNCTION static auto after(const Function& function, const Seed& seed, const reduced_t<Tiles, Axis>&... x) {
    return detail::combined<false, Axis>(function, tiles::cat<Axis>(value_for<Tiles, I>(seed), x)...);
  }

  template <class Function, class Seed>
  TILE2CU_FUNCTION static auto reduce(const Function& function, [[maybe_unused]] const Seed& seed, const Tiles&... x) {
    const auto totals = detail::combined<false, Axis>(function, x...);
    if constexpr (given<Seed>) {
      return after(function, seed, detail::member<I>(totals)...);
    } else {
      return totals;
    }
  }

  template <class Function, class Seed, class Starts>
  TILE2CU_FUNCTION static R inclusive(const Function& function, [[maybe_unused]] const Seed& seed,
                                      [[maybe_unused]] const Starts& starts, const Tiles&... x) {
    if constexpr (given<Seed>) {
      const auto firsts = after(function, seed, first_of(x, axes_of<S>{})...);
      auto is_seeded = detail::stretch<Flags>(positions() == 0);
      if constexpr (given<Starts>) is_seeded = is_seeded && !starts;
      return inclusive(function, no_option{}, starts, tiles::select(is_seeded, detail::member<I>(firsts), x)...);
    } else if constexpr (given<Starts>) {
      const segmented_function<Function, element_t<Tiles>...> segmented{{function}};
      const auto scanned = detail::combined<true, Axis>(segmented, starts, x...);
      return {detail::member<I + 1>(scanned)...};
    } else {
      return detail::combined<true, Axis>(function, x...);
    }
  }

  /// Moves the results of an inclusive scan on by one.
  template <class T, size_t Index, class Seed, class Empty, class Starts>
  TILE2CU_FUNCTION static T delayed(const T& scanned, [[maybe_unused]] const Seed& seed, const Empty& empty,
                                    [[maybe_unused]] const Starts& starts) {
    const auto nothing = value_for<T, Index>(empty);
    auto first = nothing;
    if constexpr (given<Seed>) first = value_for<T, Index>(seed);
    const T before = tiles::select(positions() == 0, first, moved(scanned, tiles::max(positions() - 1, 0)));
    if constexpr (given<Starts>) {
      return tiles::select(starts, nothing, before);
    } else {
      return before;
    }
  }

  template <bool Reverse, class Function, class Seed, class Empty, class Starts>
  TILE2CU_FUNCTION static R scan(const Function& function, const Seed& seed, [[maybe_unused]] const Empty& empty,
                                 const Starts& starts, const Tiles&... x) {
    if constexpr (Reverse) {
      Starts turned = starts;
      if constexpr (given<Starts>) turned = flipped(starts);
      const R scanned = scan<false>(function, seed, empty, turned, flipped(x)...);
      return {flipped(detail::member<I>(scanned))...};
    } else if constexpr (given<Empty>) {
      const R scanned = inclusive(function, seed, starts, x...);
      return {delayed<Tiles, I>(detail::member<I>(scanned), seed, empty, starts)...};
    } else {
      return inclusive(function, seed, starts, x...);
    }
  }
};

template <bool Scan, auto Axis, bool Reverse, size_t... I, class Function, class... Arguments>
TILE2CU_FUNCTION auto combine_arguments(std::index_sequence<I...> /*tiles*/, const Function& function,
                                        const Arguments&... arguments) {
  using First = decltype(detail::nth<0>(arguments...));
  constexpr bool leads_with_tiles = sizeof...(I) > 0 && (tile_like<decltype(detail::nth<I>(arguments...))> && ...);
  static_assert(leads_with_tiles, "after the function come the tiles, and then any options, such as tx::seed");
  if constexpr (leads_with_tiles) {
    using S = shape_t<First>;
    constexpr bool shapes_agree = (same_lengths<S, shape_t<decltype(detail::nth<I>(arguments...))>> && ...);
    static_assert(shapes_agree, "the tiles need one shape: use ct::broadcast");
    static_assert(check_axis<Axis, S>::done);
    if constexpr (shapes_agree && axis_of<Axis, S>) {
      using C = combination<Axis, std::index_sequence<I...>, decltype(detail::nth<I>(arguments...))...>;
      const auto seed = detail::find_option<option_kind::seed>(arguments...);
      const auto empty = detail::find_option<option_kind::exclusive>(arguments...);
      const auto flags = detail::find_option<option_kind::segments>(arguments...);
      constexpr bool has_segments = (is_of_kind_v<Arguments, option_kind::segments> || ...);
      if constexpr (!Scan) {
        static_assert(!has_segments && !(is_of_kind_v<Arguments, option_kind::exclusive> || ...),
                      "a reduction takes no option but tx::seed: a segment's total is the last element of its scan");
        return C::reduce(function, seed, detail::nth<I>(arguments...)...);
      } else if constexpr (has_segments) {
        return C::template scan<Reverse>(function, seed, empty, tiles::broadcast<S>(flags.first),
                                         detail::nth<I>(arguments...)...);
      } else {
        return C::template scan<Reverse>(function, seed, empty, flags, detail::nth<I>(arguments...)...);
      }
    } else {
      return bundle_t<decltype(detail::nth<I>(arguments...))...>{};
    }
  }
}

template <class... Arguments>
using tiles_among = std::make_index_sequence<(0 + ... + (is_option_v<Arguments> ? 0 : 1))>;

}  // namespace cuda::tiles::detail

namespace tile2cu {

using language::pair;
using language::tuple;

/// Where a scan starts.
/// \code auto rest = tx::scan<1, tx::direction::reverse>([](float a, float b) { return a + b; }, x); \endcode
enum class direction : std::uint8_t { forward, reverse };

/// What comes before the first element: a value for each tile.
/// \code auto from_ten = tx::scan<1>([](int a, int b) { return a + b; }, i, tx::seed(10)); \endcode
template <language::operand... Values>
TILE2CU_FUNCTION auto seed(Values... values) {
  return language::option<language::option_kind::seed, Values...>{tuple<Values...>(values...)};
}

/// Each result of the scan leaves out its own element. One that has nothing before it gets these values.
/// \code auto offsets = tx::scan<1>([](int a, int b) { return a + b; }, i, tx::exclusive(0)); \endcode
template <language::operand... Values>
TILE2CU_FUNCTION auto exclusive(Values... values) {
  return language::option<language::option_kind::exclusive, Values...>{tuple<Values...>(values...)};
}

/// The scan starts anew at each element where `starts` is true.
/// \code auto within = tx::scan<1>([](int a, int b) { return a + b; }, i, tx::segments(mask)); \endcode
template <ct::bool_tile_convertible Starts>
TILE2CU_FUNCTION auto segments(Starts starts) {
  using Flags = ct::tile_with_element_t<Starts, bool>;
  return language::option<language::option_kind::segments, Flags>{tuple<Flags>(language::cast<bool>(starts))};
}

// `function` is associative, and takes the earlier scalars first. The arguments are tiles, and then any options.

/// Combines the elements along an axis by an associative function. With several tiles, that takes an earlier scalar of
/// each, then a later one of each, and returns a `tx::pair` or a `tx::tuple`.
/// \code
/// auto [best, where] = tx::reduce<1>(
///     [](float a, int at, float b, int bt) { return b > a ? tx::pair{b, bt} : tx::pair{a, at}; }, x, i);
/// \endcode
template <ct::integral auto Axis, class Function, class First, class... Rest>
TILE2CU_FUNCTION auto reduce(Function function, First first, Rest... rest) {
  return language::combine_arguments<false, Axis, false>(language::tiles_among<First, Rest...>{}, function, first,
                                                         rest...);
}

/// As `reduce`, but gives the result up to each element.
/// \code auto peaks = tx::scan<1>([](float a, float b) { return a > b ? a : b; }, x); \endcode
template <ct::integral auto Axis, direction Direction = direction::forward, class Function, class First, class... Rest>
TILE2CU_FUNCTION auto scan(Function function, First first, Rest... rest) {
  return language::combine_arguments<true, Axis, Direction == direction::reverse>(
      language::tiles_among<First, Rest...>{}, function, first, rest...);
}

}  // namespace tile2cu
