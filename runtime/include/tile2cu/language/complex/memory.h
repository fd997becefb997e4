// Complex numbers in memory are an array of reals. Its dense axis is twice as long, which keeps vectors and TMA. If it
// has none, the parts get an axis of their own.
#pragma once

#include "tile2cu/language/complex/shaping.h"
#include "tile2cu/language/extensions/struct_pixels.h"
#include "tile2cu/language/views.h"

namespace cuda::tiles {
namespace detail {

template <class C>
concept complex_element = is_complex_v<std::remove_const_t<C>>;

/// As const as `C` is.
template <class C>
using part_t = std::conditional_t<std::is_const_v<C>, const typename C::value_type, typename C::value_type>;

/// The axis of `Span` whose elements are sure to be neighbours, or else its rank.
template <class Span>
consteval size_t dense_axis() {
  if constexpr (requires { Span::mapping_type::static_stride(0); }) {
    for (size_t axis = span_rank_v<Span>; axis-- > 0;) {
      if (Span::mapping_type::static_stride(axis) == 1) return axis;
    }
  }
  return span_rank_v<Span>;
}

/// Complex numbers of shape `S` as reals that alternate along `Axis`. One past the last is a new axis.
template <class S, size_t Axis, class Axes = axes_of<S>>
struct alternating;

template <class S, size_t Axis, size_t... Axes>
struct alternating<S, Axis, std::index_sequence<Axes...>> {
  static constexpr bool adds_axis = Axis == S::rank();
  using each = std::conditional_t<adds_axis, with_last_axis_t<S, 1>, S>;
  using both = typename with_length<each, Axis, 2 * length_v<each, Axis>>::type;

  template <class T>
  TILE2CU_FUNCTION static auto split(const T& reals) {
    const auto parts = ::tile2cu::deinterleave<2, Axis>(reals);
    return tiles::reshape<S>(detail::complex_of(parts[0], parts[1]));
  }

  /// For an array of `C`.
  template <class C, class T>
  TILE2CU_FUNCTION static auto join(const T& values) {
    using Part = tile<typename C::value_type, plain_shape_t<S>>;
    static_assert(check_write<part_t<C>, S, decltype(detail::real_of(values))>::done);
    return ::tile2cu::interleave<Axis>(tiles::reshape<each>(detail::stretch<Part>(detail::real_of(values))),
                                       tiles::reshape<each>(detail::stretch<Part>(detail::imag_of(values))));
  }

  template <class Span>
  TILE2CU_FUNCTION static auto reals_of(const Span& span) {
    auto* data = reinterpret_cast<part_t<typename Span::element_type>*>(detail::base_of(span));
    const auto length = [&](auto axis) { return detail::dimension_of<axis()>(span).extent * (axis() == Axis ? 2 : 1); };
    const auto step = [&](auto axis) { return detail::dimension_of<axis()>(span).stride * (axis() == Axis ? 1 : 2); };
    if constexpr (adds_axis) {
      return tensor_span{data, layout_strided_mapping{
                                   extents<long long, (Axes | dynamic)..., 2>{length(integral_constant<Axes>{})..., 2},
                                   strides<long long, (Axes | dynamic)..., 1>{step(integral_constant<Axes>{})..., 1}}};
    } else {
      return tensor_span{
          data, layout_strided_mapping{extents<long long, (Axes | dynamic)...>{length(integral_constant<Axes>{})...},
                                       strides<long long, (Axes | dynamic)...>{step(integral_constant<Axes>{})...}}};
    }
  }
};

template <class S, class Span, size_t OffsetCount, size_t... Axes>
  requires complex_span<Span>
struct box<S, Span, OffsetCount, std::index_sequence<Axes...>> {
  static_assert(OffsetCount == span_rank_v<Span> && OffsetCount > 0, "give one offset for each axis of the span");
  static_assert(S::rank() <= span_rank_v<Span>, "the tile has more axes than the span: ct::reshape it");

  using full_shape = shape<aligned_length_v<S, OffsetCount, Axes>...>;
  static constexpr size_t dense = detail::dense_axis<Span>();

  template <border... Borders, class Fill, class... Offsets>
  TILE2CU_FUNCTION static auto load(const Span& span, [[maybe_unused]] Fill fill, Offsets... offsets) {
    static_assert(check_borders<Span, Borders...>::done);
    // A border repeats whole numbers.
    constexpr size_t axis = border_on_v<dense, Borders...> == border::zero ? dense : OffsetCount;
    using Reals = alternating<full_shape, axis>;
    const auto loaded = [&] {
      if constexpr (Reals::adds_axis) {
        return ::tile2cu::load_at<typename Reals::both, border_on_v<Axes, Borders...>..., border::zero>(
            Reals::reals_of(span), offsets..., 0);
      } else {
        return ::tile2cu::load_at<typename Reals::both, Borders...>(Reals::reals_of(span), doubled<Axes>(offsets)...);
      }
    }();
    const auto numbers = tiles::reshape<S>(Reals::split(loaded));
    if constexpr (std::is_same_v<Fill, integral_constant<0>>) {
      return numbers;
    } else {
      using E = typename span_element_t<Span>::value_type;
      const auto is_inside = inside(span, offsets...);
      return detail::complex_of(tiles::select(is_inside, numbers.real(), detail::cast<E>(detail::real_of(fill))),
                                tiles::select(is_inside, numbers.imag(), detail::cast<E>(detail::imag_of(fill))));
    }
  }

  template <class... Offsets>
  TILE2CU_FUNCTION static auto inside(const Span& span, Offsets... offsets) {
    return tiles::reshape<S>(detail::inside(span, span_axes<Span>{},
                                            detail::positions_from<full_shape, Axes>(detail::origin_at(offsets))...));
  }

  template <atomic_kind Kind, class T, class... Offsets>
  TILE2CU_FUNCTION static auto write(const Span& span, const T& given, Offsets... offsets) {
    using Reals = alternating<full_shape, dense>;
    using Box = box<typename Reals::both, decltype(Reals::reals_of(span)), Reals::both::rank()>;
    const auto values = Reals::template join<typename Span::element_type>(given);
    if constexpr (Reals::adds_axis) {
      Box::template write<Kind>(Reals::reals_of(span), values, offsets..., 0);
    } else {
      Box::template write<Kind>(Reals::reals_of(span), values, doubled<Axes>(offsets)...);
    }
  }

 private:
  template <size_t Axis, class Offset>
  TILE2CU_FUNCTION static long long doubled(Offset offset) {
    return detail::origin_at(offset) * (Axis == dense ? 2 : 1);
  }
};

/// The tiles of `Placement`, twice as far apart along `Dense`.
template <class Placement, size_t Dense>
struct doubled_placement {
  static constexpr bool is_box = true;

  template <size_t Axis, class Index>
  TILE2CU_FUNCTION static auto origin(Index index) {
    return Placement::template origin<Axis>(index) * (Axis == Dense ? 2 : 1);
  }
};

#define TILE2CU_VIEW_READ(name)                                                  \
  template <auto... Modes, class... Arguments>                                   \
  TILE2CU_FUNCTION view_tile_type name(Arguments... arguments) const {           \
    if constexpr (reals::adds_axis) {                                            \
      return reals::split(real_view().template name<Modes...>(arguments..., 0)); \
    } else {                                                                     \
      return reals::split(real_view().template name<Modes...>(arguments...));    \
    }                                                                            \
  }
#define TILE2CU_VIEW_WRITE(name)                                                                        \
  template <auto... Modes, any_operand Values, class... Arguments>                                      \
  TILE2CU_FUNCTION void name(Values values, Arguments... arguments) const {                             \
    if constexpr (reals::adds_axis) {                                                                   \
      real_view().template name<Modes...>(reals::template join<element_type>(values), arguments..., 0); \
    } else {                                                                                            \
      real_view().template name<Modes...>(reals::template join<element_type>(values), arguments...);    \
    }                                                                                                   \
  }

template <complex_span Span, class S, class Placement, size_t... Axes>
class view<Span, S, Placement, std::index_sequence<Axes...>> {
  static_assert(span_rank_v<Span> == S::rank(),
                "a view's tile shape must have the rank of its span: add axes of length 1");

  static constexpr size_t dense = Placement::is_box ? detail::dense_axis<Span>() : S::rank();
  using reals = alternating<plain_shape_t<S>, dense>;

  TILE2CU_FUNCTION auto real_view() const {
    using Places = std::conditional_t<reals::adds_axis, Placement, doubled_placement<Placement, dense>>;
    return view<decltype(reals::reals_of(span_)), typename reals::both, Places>(reals::reals_of(span_));
  }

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

  TILE2CU_VIEW_READ(load)
  TILE2CU_VIEW_READ(load_masked)
  TILE2CU_VIEW_WRITE(store)
  TILE2CU_VIEW_WRITE(store_masked)
  TILE2CU_VIEW_WRITE(atomic_add)
  TILE2CU_VIEW_WRITE(atomic_add_masked)

 private:
  Span span_;
};

#undef TILE2CU_VIEW_WRITE
#undef TILE2CU_VIEW_READ

template <complex_element C, class S>
inline constexpr bool is_tile_v<tile<C*, S>> = false;
template <complex_element C, class S>
struct traits<tile<C*, S>> {};

template <class S>
using side_by_side = alternating<S, S::rank()>;

template <class Offsets>
TILE2CU_FUNCTION auto in_parts(const Offsets& offsets) {
  static_assert(integral<element_t<Offsets>>,
                "a pointer moves by an integer: convert the offsets with ct::element_cast");
  return detail::cast<long long>(offsets) * 2LL;
}

template <class C, class E, class S>
TILE2CU_FUNCTION tile<C*, S> to_complex_pointers(const tile<E*, S>& real_parts) {
  return {real_parts};
}

template <class C, class S>
TILE2CU_FUNCTION auto to_both_parts(const tile<C*, S>& pointers) {
  return detail::for_each_channel(pointers.real_parts) + detail::line<int, 2, 0, 1>();
}

}  // namespace detail

template <detail::complex_element C, class S>
struct tile<C*, S> final {
  using element_type = C*;
  using shape_type = S;
  using rank_type = size_t;

  tile<detail::part_t<C>*, S> real_parts;
};

template <detail::complex_element C, class Offset, class S>
TILE2CU_FUNCTION tile<C*, S> operator+(C* pointer, const tile<Offset, S>& offsets) {
  return {reinterpret_cast<detail::part_t<C>*>(pointer) + detail::in_parts(offsets)};
}

template <detail::complex_element C, class S, detail::operand Offsets>
TILE2CU_FUNCTION auto operator+(const tile<C*, S>& pointers, Offsets offsets) {
  return detail::to_complex_pointers<C>(pointers.real_parts + detail::in_parts(offsets));
}

template <detail::complex_element C, class S, detail::operand Offsets>
TILE2CU_FUNCTION auto operator-(const tile<C*, S>& pointers, Offsets offsets) {
  return detail::to_complex_pointers<C>(pointers.real_parts - detail::in_parts(offsets));
}

template <detail::complex_element C, class S, detail::operand Offsets>
TILE2CU_FUNCTION tile<C*, S>& operator+=(tile<C*, S>& pointers, Offsets offsets) {
  pointers.real_parts += detail::in_parts(offsets);
  return pointers;
}

template <detail::complex_element C, class S, detail::operand Mask>
TILE2CU_FUNCTION auto load_masked(tile<C*, S> pointers, Mask mask) {
  return detail::side_by_side<S>::split(
      tiles::load_masked(detail::to_both_parts(pointers), detail::for_each_channel(mask)));
}

template <detail::complex_element C, class S, detail::operand Mask, detail::any_operand Pad>
TILE2CU_FUNCTION auto load_masked(tile<C*, S> pointers, Mask mask, Pad pad) {
  return detail::side_by_side<S>::split(
      tiles::load_masked(detail::to_both_parts(pointers), detail::for_each_channel(mask),
                         detail::side_by_side<S>::template join<std::remove_const_t<C>>(pad)));
}

template <detail::complex_element C, class S>
TILE2CU_FUNCTION auto load(tile<C*, S> pointers) {
  return tiles::load_masked(pointers, true);
}

template <detail::complex_element C, class S, detail::any_operand Values, detail::operand Mask>
TILE2CU_FUNCTION auto store_masked(tile<C*, S> pointers, Values values, Mask mask) {
  tiles::store_masked(detail::to_both_parts(pointers), detail::side_by_side<S>::template join<C>(values),
                      detail::for_each_channel(mask));
}

template <detail::complex_element C, class S, detail::any_operand Values>
TILE2CU_FUNCTION auto store(tile<C*, S> pointers, Values values) {
  tiles::store_masked(pointers, values, true);
}

}  // namespace cuda::tiles

namespace tile2cu {

template <ct::shape_like S, language::complex_span Span, class E, language::index... Offsets>
TILE2CU_FUNCTION auto load_at_or(Span span, language::complex<E> fill, Offsets... offsets) {
  return language::box<S, Span, sizeof...(Offsets)>::load(span, fill, offsets...);
}

template <language::complex_span Span, language::complex_tile T, language::index... Offsets>
TILE2CU_FUNCTION void store_at(Span span, T values, Offsets... offsets) {
  language::box<typename T::shape_type, Span, sizeof...(Offsets)>::template write<language::atomic_kind::store>(
      span, values, offsets...);
}

/// Each part is added by itself.
template <language::complex_span Span, language::complex_tile T, language::index... Offsets>
TILE2CU_FUNCTION void atomic_add_at(Span span, T values, Offsets... offsets) {
  language::box<typename T::shape_type, Span, sizeof...(Offsets)>::template write<language::atomic_kind::add>(
      span, values, offsets...);
}

template <border... Borders, language::complex_span Span, language::operand... Positions>
TILE2CU_FUNCTION auto load_gather(Span span, Positions... positions) {
  using Lengths = typename language::line_shape<1, 0, language::span_rank_v<Span>>::type;
  using S = typename language::joint_shape<language::shape_t<Positions>...>::type;
  return language::side_by_side<S>::split(language::gather_pixels<2, Borders...>(
      language::side_by_side<Lengths>::reals_of(span), std::index_sequence_for<Positions...>{}, positions...));
}

}  // namespace tile2cu
