// Loads and stores of a span at any offset, and what lies beyond its borders.
#pragma once

#include "tile2cu/language/arithmetic.h"
#include "tile2cu/language/atomics.h"
#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/span.h"

namespace cuda::tiles::detail {

/// An unsigned 32-bit offset is the result of a subtraction that went below zero.
template <class Offset>
TILE2CU_FUNCTION auto signed_offset(const Offset& offset) {
  static_assert(integral<element_t<Offset>>, "offsets and positions must be integers");
  return detail::cast<long long>(
      detail::cast<std::conditional_t<sizeof(element_t<Offset>) <= 4, int, long long>>(offset));
}

template <class Offset>
TILE2CU_FUNCTION auto origin_at(const Offset& offset) {
  return static_cast<long long>(detail::signed_offset(offset));
}

/// The border of one axis, where the program names none, one for all axes, or one for each.
template <size_t Axis, border... Borders>
inline constexpr border border_on_v = [] {
  constexpr border kAll[] = {Borders..., border::zero};
  return kAll[Axis < sizeof...(Borders) ? Axis : 0];
}();

template <class Span, border... Borders>
struct check_borders {
  static_assert(sizeof...(Borders) <= 1 || sizeof...(Borders) == span_rank_v<Span>,
                "give one border for all axes of the span, or one for each");
  static constexpr bool done = true;
};

template <border Border, class Position>
TILE2CU_FUNCTION auto folded(const Position& position, long long extent) {
  const long long last = tiles::max(extent - 1, 0LL);
  if constexpr (Border == border::zero) {
    return position;
  } else if constexpr (Border == border::clamp) {
    return tiles::min(tiles::max(position, 0LL), last);
  } else if constexpr (Border == border::mirror) {
    const long long period = tiles::max(2 * last, 1LL);
    const Position phase = tiles::abs(position) % period;
    return tiles::min(phase, period - phase);
  } else if constexpr (Border == border::symmetric) {
    const Position phase = tiles::max(position, -1LL - position) % (2 * last + 2);
    return tiles::min(phase, 2 * last + 1 - phase);
  } else {
    const Position phase = position % (last + 1);
    return tiles::select(phase < 0LL, phase + (last + 1), phase);
  }
}

/// An empty axis has nothing to repeat.
template <border Border, class Position>
TILE2CU_FUNCTION auto has_element(const Position& position, long long extent) {
  if constexpr (Border == border::zero) {
    return detail::within(position, extent);
  } else {
    return extent > 0;
  }
}

template <border... Borders, class Span, size_t... Axes, class... Positions>
TILE2CU_FUNCTION auto load_positions(const Span& span, std::index_sequence<Axes...> axes,
                                     const Positions&... positions) {
  static_assert(check_borders<Span, Borders...>::done);
  return tiles::load_masked(
      detail::addresses(
          span, axes,
          detail::folded<border_on_v<Axes, Borders...>>(positions, detail::dimension_of<Axes>(span).extent)...),
      (detail::has_element<border_on_v<Axes, Borders...>>(positions, detail::dimension_of<Axes>(span).extent) && ...));
}

/// An access that gives no position on the axis of the channels; see struct_pixels.h.
template <class Span, size_t Positions>
concept takes_whole_pixels = Span::pixel_channels > 1 && Positions + 1 == span_rank_v<Span>;

/// The accesses of a tile of shape `S` at an offset. Its missing leading axes have length 1.
template <class S, class Span, size_t OffsetCount, class Axes = std::make_index_sequence<OffsetCount>>
struct box;

template <class S, class Span, size_t OffsetCount, size_t... Axes>
struct box<S, Span, OffsetCount, std::index_sequence<Axes...>> {
  static_assert(OffsetCount == span_rank_v<Span> && OffsetCount > 0, "give one offset for each axis of the span");
  static_assert(S::rank() <= span_rank_v<Span>, "the tile has more axes than the span: ct::reshape it");

  using E = span_element_t<Span>;
  using full_shape = shape<aligned_length_v<S, OffsetCount, Axes>...>;
  using full_tile = tile<E, full_shape>;

  template <border... Borders, class Fill, class... Offsets>
  TILE2CU_FUNCTION static auto load(const Span& span, Fill fill, Offsets... offsets) {
    static_assert(check_borders<Span, Borders...>::done);
    return tiles::reshape<S>(detail::array_load<full_tile, true>(
        detail::base_of(span), detail::cast<E>(fill),
        detail::dimension_of<Axes>(span, detail::origin_at(offsets), border_on_v<Axes, Borders...>)...));
  }

  template <class... Offsets>
  TILE2CU_FUNCTION static auto inside(const Span& span, Offsets... offsets) {
    return tiles::reshape<S>(detail::inside(span, span_axes<Span>{},
                                            detail::positions_from<full_shape, Axes>(detail::origin_at(offsets))...));
  }

  template <atomic_kind Kind, class T, class... Offsets>
  TILE2CU_FUNCTION static auto write(const Span& span, const T& given, Offsets... offsets) {
    static_assert(check_write<typename Span::element_type, S, T>::done &&
                  check_atomic<Kind, memory_order::relaxed, E>::done);
    const auto values = detail::reshape<full_tile>(detail::operand_as<E>(given));
    if constexpr (Kind == atomic_kind::store) {
      detail::array_store<true>(detail::base_of(span), values,
                                detail::dimension_of<Axes>(span, detail::origin_at(offsets))...);
    } else {
      detail::array_atomic<true, Kind, memory_order::relaxed, thread_scope::device>(
          detail::base_of(span), values, detail::dimension_of<Axes>(span, detail::origin_at(offsets))...);
    }
  }
};

template <size_t Rank, class Axes = std::make_index_sequence<Rank>>
struct dynamic_extents;
template <size_t Rank, size_t... Axes>
struct dynamic_extents<Rank, std::index_sequence<Axes...>> {
  using type = extents<long long, (Axes | dynamic)...>;
};

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// A dense row-major span with run-time lengths, which are `long long`.
/// \code tx::span<const float, 3> volume{data, 10, n, 64}; \endcode
template <class E, size_t Rank>
struct span : ct::tensor_span<E, typename language::dynamic_extents<Rank>::type> {
  using extents_type = typename language::dynamic_extents<Rank>::type;

  span() = default;

  template <language::index... Lengths>
    requires(sizeof...(Lengths) == Rank)
  TILE2CU_FUNCTION constexpr span(E* data, Lengths... lengths)
      : ct::tensor_span<E, extents_type>(data, extents_type{lengths...}) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, E>
  TILE2CU_FUNCTION constexpr span(const span<Mutable, Rank>& other)
      : ct::tensor_span<E, extents_type>(other.data_handle(), other.mapping()) {}
};

/// The tile whose first element is `span[offsets...]`, with `fill` outside the span.
/// \code auto scores = tx::load_at_or<Shape>(matrix, -INFINITY, 0, n); \endcode
template <ct::shape_like S, ct::tensor_span_like Span, ct::scalar Fill, language::index... Offsets>
TILE2CU_FUNCTION auto load_at_or(Span span, Fill fill, Offsets... offsets) {
  return language::box<S, Span, sizeof...(Offsets)>::load(span, fill, offsets...);
}

/// With zeros outside the span, or with one border for all its axes, or with one for each.
/// \code auto halo = tx::load_at<ct::shape<6, 10>, tx::border::clamp>(matrix, -1, -1); \endcode
template <ct::shape_like S, border... Borders, ct::tensor_span_like Span, language::index... Offsets>
TILE2CU_FUNCTION auto load_at(Span span, Offsets... offsets) {
  return language::box<S, Span, sizeof...(Offsets)>::template load<Borders...>(span, ct::integral_constant<0>{},
                                                                               offsets...);
}

/// Stores the elements that fall inside the span.
/// \code tx::store_at(matrix, x, 4 * ct::bid().x, -1); \endcode
template <ct::tensor_span_like Span, ct::tile_like T, language::index... Offsets>
TILE2CU_FUNCTION void store_at(Span span, T values, Offsets... offsets) {
  language::box<ct::tile_shape_t<T>, Span, sizeof...(Offsets)>::template write<language::atomic_kind::store>(
      span, values, offsets...);
}

/// Adds the elements that fall inside the span: relaxed, at device scope.
/// \code tx::atomic_add_at(matrix, x, 0, 8); \endcode
template <ct::tensor_span_like Span, ct::tile_like T, language::index... Offsets>
TILE2CU_FUNCTION void atomic_add_at(Span span, T values, Offsets... offsets) {
  language::box<ct::tile_shape_t<T>, Span, sizeof...(Offsets)>::template write<language::atomic_kind::add>(span, values,
                                                                                                           offsets...);
}

/// Which elements of the tile at `offsets` fall inside the span.
/// \code auto is_real = tx::inside<Shape>(matrix, 98, 0); \endcode
template <ct::shape_like S, ct::tensor_span_like Span, language::index... Offsets>
TILE2CU_FUNCTION auto inside(Span span, Offsets... offsets) {
  return language::box<S, Span, sizeof...(Offsets)>::inside(span, offsets...);
}

/// The elements of `span` at `positions`, which broadcast together.
/// \code auto warped = tx::load_gather<tx::border::clamp>(matrix, i, j); \endcode
template <border... Borders, ct::tensor_span_like Span, language::operand... Positions>
  requires(!language::takes_whole_pixels<Span, sizeof...(Positions)> && !language::complex_span<Span>)
TILE2CU_FUNCTION auto load_gather(Span span, Positions... positions) {
  static_assert(sizeof...(Positions) == language::span_rank_v<Span>,
                "load_gather needs one integer tile or scalar for each axis of the span");
  return language::load_positions<Borders...>(span, std::index_sequence_for<Positions...>{},
                                              language::signed_offset(positions)...);
}

}  // namespace tile2cu
