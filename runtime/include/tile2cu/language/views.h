// Views, which load and store a span tile by tile.
#pragma once

#include "tile2cu/language/atomics.h"
#include "tile2cu/language/span.h"

namespace cuda::tiles {
namespace detail {

template <class T>
concept mode_tag = std::is_enum_v<typename T::value_type>;

template <class T, class Mode>
concept tag_of = std::is_same_v<typename T::value_type, Mode>;

template <auto Value>
struct mode_argument {
  using value_type = decltype(Value);
  static constexpr value_type value = Value;
};

/// What a view's member was called with: modes, as template arguments or as leading tags, and then the indices.
template <class... Arguments>
struct view_call {
  static constexpr size_t index_count = (size_t{0} + ... + (mode_tag<Arguments> ? 0 : 1));

  template <class Mode>
  static constexpr size_t count = (size_t{0} + ... + (tag_of<Arguments, Mode> ? 1 : 0));

  template <class Argument, class Mode>
  static consteval Mode take(Mode otherwise) {
    if constexpr (tag_of<Argument, Mode>) {
      return Argument::value;
    } else {
      return otherwise;
    }
  }

  template <class Mode>
  static consteval Mode mode(Mode chosen) {
    ((chosen = take<Arguments>(chosen)), ...);
    return chosen;
  }

  static constexpr view_padding padding = mode(view_padding::zero);
  static constexpr memory_order order = mode(memory_order::relaxed);
  static constexpr thread_scope scope = mode(thread_scope::system);
};

template <class Call, size_t Rank, bool Pads, bool Atomic>
struct check_view_call {
  static constexpr bool counted = Call::index_count == Rank;
  static_assert(counted, "a view takes one index for each axis, after the value and any tags");
  static_assert(Pads || Call::template count<view_padding> == 0, "only a masked load takes a padding");
  static_assert(!Atomic || Call::template count<memory_order> > 0,
                "an atomic access needs a memory order, such as ct::memory_order_relaxed_t{}");
  static_assert(Atomic || Call::template count<memory_order> + Call::template count<thread_scope> == 0,
                "only an atomic access takes a memory order or a scope");
};

/// The index for `Axis` is among the last `Rank` arguments.
template <size_t Axis, size_t Rank, class... Arguments>
TILE2CU_FUNCTION auto index_on(Arguments... arguments) {
  return detail::nth<sizeof...(Arguments) - Rank + Axis>(arguments...);
}

template <class Index>
TILE2CU_FUNCTION auto wide_index(Index value) {
  static_assert(index<Index>, "an index must be an integer, and tags come before the indices");
  static_assert(extended_v<Index> || scalar<Index>, "with --strict an index must be a scalar: cast it to an integer");
  return static_cast<long long>(value);
}

/// Tile i starts at element `i * step`.
template <class Steps>
struct regular_placement {
  static constexpr bool is_box = true;

  template <size_t Axis, class Index>
  TILE2CU_FUNCTION static auto origin(Index index) {
    constexpr auto step = static_cast<long long>(detail::static_value_on<Steps>(Axis));
    return detail::wide_index(index) * step;
  }

  template <class S, size_t Axis, class Index>
  TILE2CU_FUNCTION static auto positions(Index index) {
    return detail::positions_from<S, Axis>(origin<Axis>(index));
  }
};

/// A tile of positions on one axis, and offsets in elements on the others.
template <size_t Sparse>
struct gathered_placement {
  static constexpr bool is_box = false;

  template <class S, size_t Axis, class Index>
  TILE2CU_FUNCTION static auto positions(const Index& index) {
    if constexpr (Axis == Sparse) {
      static_assert(integral_tile<Index> && same_lengths<shape_t<Index>, shape<length_v<S, Axis>>>,
                    "the gathered axis takes an integer tile of rank 1, as long as the view's tile is on that axis");
      return tiles::reshape<typename line_shape<length_v<S, Axis>, Axis, S::rank()>::type>(
          detail::cast<long long>(index));
    } else {
      return detail::positions_from<S, Axis>(detail::wide_index(index));
    }
  }
};

#define TILE2CU_VIEW_READ(name, kind, masked)                                                  \
  template <auto... Modes, class... Arguments>                                                 \
  TILE2CU_FUNCTION view_tile_type name(Arguments... arguments) const {                         \
    return read<kind, masked, view_call<mode_argument<Modes>..., Arguments...>>(arguments...); \
  }
#define TILE2CU_VIEW_WRITE(name, atomic, kind, masked)                                                                \
  template <auto... Modes, operand Values, class... Arguments>                                                        \
  TILE2CU_FUNCTION void name(Values values, Arguments... arguments) const {                                           \
    write<atomic, atomic_kind::kind, masked, view_call<mode_argument<Modes>..., Arguments...>>(values, arguments...); \
  }
#define TILE2CU_VIEW_ATOMIC(name, kind)       \
  TILE2CU_VIEW_WRITE(name, true, kind, false) \
  TILE2CU_VIEW_WRITE(name##_masked, true, kind, true)

template <class Span, class S, class Placement, class Axes = axes_of<S>>
class view;

template <class Span, class S, class Placement, size_t... Axes>
class view<Span, S, Placement, std::index_sequence<Axes...>> {
  static constexpr size_t rank = S::rank();
  static_assert(span_rank_v<Span> == rank, "a view's tile shape must have the rank of its span: add axes of length 1");

 public:
  using span_type = Span;
  using element_type = typename Span::element_type;
  using value_type = span_element_t<Span>;
  using index_type = typename Span::extents_type::index_type;
  using view_shape_type = S;
  using view_tile_type = tile<value_type, plain_shape_t<S>>;

  view() = default;
  TILE2CU_FUNCTION constexpr explicit view(const Span& span) : span_(span) {}

  TILE2CU_FUNCTION constexpr const Span& span() const { return span_; }

  TILE2CU_VIEW_READ(load, false, false)
  TILE2CU_VIEW_READ(load_masked, false, true)
  TILE2CU_VIEW_READ(atomic_load, true, false)
  TILE2CU_VIEW_READ(atomic_load_masked, true, true)
  TILE2CU_VIEW_WRITE(store, false, store, false)
  TILE2CU_VIEW_WRITE(store_masked, false, store, true)
  TILE2CU_VIEW_ATOMIC(atomic_store, store)
  TILE2CU_VIEW_ATOMIC(atomic_add, add)
  TILE2CU_VIEW_ATOMIC(atomic_sub, sub)
  TILE2CU_VIEW_ATOMIC(atomic_and, bit_and)
  TILE2CU_VIEW_ATOMIC(atomic_or, bit_or)
  TILE2CU_VIEW_ATOMIC(atomic_xor, bit_xor)
  TILE2CU_VIEW_ATOMIC(atomic_max, max)
  TILE2CU_VIEW_ATOMIC(atomic_min, min)

 private:
  template <size_t Axis, class... Arguments>
  TILE2CU_FUNCTION auto side(Arguments... arguments) const {
    return detail::dimension_of<Axis>(span_,
                                      Placement::template origin<Axis>(detail::index_on<Axis, rank>(arguments...)));
  }

  template <size_t Axis, class... Arguments>
  TILE2CU_FUNCTION static auto positions(Arguments... arguments) {
    return Placement::template positions<S, Axis>(detail::index_on<Axis, rank>(arguments...));
  }

  template <class... Arguments>
  TILE2CU_FUNCTION auto pointers([[maybe_unused]] Arguments... arguments) const {
    return detail::stretch<tile<element_type*, plain_shape_t<S>>>(
        detail::addresses(span_, axes_of<S>{}, positions<Axes>(arguments...)...));
  }

  template <bool Masked, class... Arguments>
  TILE2CU_FUNCTION auto mask([[maybe_unused]] Arguments... arguments) const {
    if constexpr (Masked) {
      return detail::inside(span_, axes_of<S>{}, positions<Axes>(arguments...)...);
    } else {
      (detail::require_inside(positions<Axes>(arguments...), detail::dimension_of<Axes>(span_).extent), ...);
      return true;
    }
  }

  template <bool Atomic, bool Masked, class Call, class... Arguments>
  TILE2CU_FUNCTION view_tile_type read([[maybe_unused]] Arguments... arguments) const {
    const value_type pad = detail::padding_value<value_type, Call::padding, Masked>();
    if constexpr (!check_view_call<Call, rank, Masked, Atomic>::counted) {
      return {};
    } else if constexpr (Atomic) {
      return tiles::atomic_load_masked<Call::order, Call::scope>(pointers(arguments...), mask<Masked>(arguments...),
                                                                 pad);
    } else if constexpr (Placement::is_box && rank > 0) {
      return detail::array_load<view_tile_type, Masked>(detail::base_of(span_), pad, side<Axes>(arguments...)...);
    } else {
      return tiles::load_masked(pointers(arguments...), mask<Masked>(arguments...), pad);
    }
  }

  template <bool Atomic, atomic_kind Kind, bool Masked, class Call, class Values, class... Arguments>
  TILE2CU_FUNCTION void write(const Values& given, [[maybe_unused]] Arguments... arguments) const {
    static_assert(check_write<element_type, S, Values>::done && check_atomic<Kind, Call::order, value_type>::done);
    if constexpr (check_view_call<Call, rank, false, Atomic>::counted && !std::is_const_v<element_type>) {
      static_assert(extended_v<Call> || Kind == atomic_kind::store ||
                        (Call::order == memory_order::relaxed && Call::scope != thread_scope::system),
                    "with --strict a view's atomic update is relaxed, and names block or device scope");
      const auto values = detail::stretch<view_tile_type>(detail::operand_as<value_type>(given));
      if constexpr (Atomic && Placement::is_box && rank > 0 && Kind != atomic_kind::store) {
        detail::array_atomic<Masked, Kind, Call::order, Call::scope>(detail::base_of(span_), values,
                                                                     side<Axes>(arguments...)...);
      } else if constexpr (Atomic) {
        detail::update<Kind, Call::order, Call::scope>(pointers(arguments...), values, mask<Masked>(arguments...));
      } else if constexpr (Placement::is_box && rank > 0) {
        detail::array_store<Masked>(detail::base_of(span_), values, side<Axes>(arguments...)...);
      } else {
        tiles::store_masked(pointers(arguments...), values, mask<Masked>(arguments...));
      }
    }
  }

  Span span_;
};

#undef TILE2CU_VIEW_ATOMIC
#undef TILE2CU_VIEW_WRITE
#undef TILE2CU_VIEW_READ

}  // namespace detail

/// A grid of adjacent tiles.
/// \code
/// ct::partition_view tiles{matrix, Shape{}};
/// tiles.store_masked(2.0f * tiles.load_masked(ct::bid().y, ct::bid().x), ct::bid().y, ct::bid().x);
/// \endcode
template <tensor_span_like Span, shape_like S>
struct partition_view : detail::view<Span, S, detail::regular_placement<S>> {
  partition_view() = default;
  TILE2CU_FUNCTION constexpr partition_view(const Span& span, S = {})
      : detail::view<Span, S, detail::regular_placement<S>>(span) {}
};

/// Tiles at constant steps, which may overlap or leave gaps.
/// \code
/// ct::strided_view overlapping{matrix, Shape{}, ct::shape<2, 4>{}};
/// auto tile = overlapping.load_masked(1, 1);
/// \endcode
template <tensor_span_like Span, shape_like S, class Steps>
struct strided_view : detail::view<Span, S, detail::regular_placement<Steps>> {
  static_assert(Steps::rank() == S::rank() && Steps::rank_dynamic() == 0,
                "a strided view needs a constant step for each axis");

  strided_view() = default;
  TILE2CU_FUNCTION constexpr strided_view(const Span& span, S = {}, Steps = {})
      : detail::view<Span, S, detail::regular_placement<Steps>>(span) {}
};

/// Tiles whose slices along `Axis` lie anywhere.
/// \code
/// ct::gather_scatter_view rows{matrix, Shape{}, ct::integral_constant<0>{}};
/// auto chosen = rows.load_masked(3 * tx::arange<4>(), 0);
/// \endcode
template <tensor_span_like Span, shape_like S, size_t Axis>
struct gather_scatter_view : detail::view<Span, S, detail::gathered_placement<Axis>> {
  static_assert(detail::axis_of<Axis, S>, "the gathered axis must be below the view's rank");

  gather_scatter_view() = default;
  template <class Constant = int>
  TILE2CU_FUNCTION constexpr gather_scatter_view(const Span& span, S = {}, Constant = {})
      : detail::view<Span, S, detail::gathered_placement<Axis>>(span) {}
};

template <class Span, class S, auto Axis>
gather_scatter_view(Span, S, integral_constant<Axis>) -> gather_scatter_view<Span, S, static_cast<size_t>(Axis)>;

}  // namespace cuda::tiles
