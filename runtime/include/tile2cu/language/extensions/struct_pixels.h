// Spans and images of structs such as uchar4, and accesses that take all channels of their pixels.
#pragma once

#include "tile2cu/language/extensions/image.h"
#include "tile2cu/language/extensions/interleaving.h"

struct __half2;
struct __nv_bfloat162;

namespace cuda::tiles::detail {

/// Initialises an `E`, and no other number.
template <class E, size_t>
struct exactly {
  template <one_of<E> To>
  operator To() const;  // NOLINT(google-explicit-constructor)
};

/// One more initialiser would fit bit-fields.
template <class P, class E, size_t... Members>
consteval bool has_members(std::index_sequence<Members...> /*members*/) {
  return sizeof...(Members) > 1 && sizeof...(Members) * sizeof(E) == sizeof(P) &&
         requires { P{exactly<E, Members>{}...}; } && !requires { P{exactly<E, Members>{}..., exactly<E, 0>{}}; };
}

/// The one among the candidates that all of `P` is made of; else `void`.
template <class P, class E, class... Others>
consteval auto find_member() {
  if constexpr (requires { P{exactly<E, 0>{}}; }) {
    constexpr bool is_all = detail::has_members<P, E>(std::make_index_sequence<sizeof(P) / sizeof(E)>{});
    return type_is<std::conditional_t<is_all, E, void>>{};
  } else if constexpr (sizeof...(Others) > 0) {
    return detail::find_member<P, Others...>();
  } else {
    return type_is<void>{};
  }
}

template <class P>
struct struct_member : type_is<void> {};
template <class P>
  requires(std::is_class_v<P> && std::is_aggregate_v<P> && std::is_trivially_copyable_v<P> && !scalar<P> &&
           sizeof(P) <= 1024)
struct struct_member<P> : decltype(detail::find_member<P, unsigned char, signed char, char, unsigned short, short,
                                                       unsigned, int, unsigned long, long, unsigned long long,
                                                       long long, float, double, bool, __half, __nv_bfloat16>()) {};
template <>
struct struct_member<__half2> : type_is<__half> {};
template <>
struct struct_member<__nv_bfloat162> : type_is<__nv_bfloat16> {};

template <class P>
concept struct_pixel = !std::is_volatile_v<P> && !std::is_void_v<typename struct_member<std::remove_const_t<P>>::type>;

/// As const as `P` is.
template <class P, class E = typename struct_member<std::remove_const_t<P>>::type>
using member_t = std::conditional_t<std::is_const_v<P>, const E, E>;
template <class P>
inline constexpr size_t members_v = sizeof(P) / sizeof(member_t<P>);

template <size_t Rank, size_t Channels, class Axes = std::make_index_sequence<Rank>>
struct pixel_extents;
template <size_t Rank, size_t Channels, size_t... Axes>
struct pixel_extents<Rank, Channels, std::index_sequence<Axes...>> {
  using type = extents<long long, (Axes | dynamic)..., Channels>;
};

template <class S, class Span, size_t OffsetCount, size_t... Axes>
  requires takes_whole_pixels<Span, OffsetCount>
struct box<S, Span, OffsetCount, std::index_sequence<Axes...>> {
  template <class Shape>
  using with_channels = box<Shape, Span, OffsetCount + 1>;

  template <border... Borders, class Fill, class... Offsets>
  TILE2CU_FUNCTION static auto load(const Span& span, Fill fill, Offsets... offsets) {
    static_assert(sizeof...(Borders) <= 1 || sizeof...(Borders) == OffsetCount,
                  "give one border for all axes of the span, or one for each offset");
    return with_channels<with_last_axis_t<S, Span::pixel_channels>>::template load<border_on_v<Axes, Borders...>...,
                                                                                   border::zero>(span, fill, offsets...,
                                                                                                 0);
  }

  template <class... Offsets>
  TILE2CU_FUNCTION static auto inside(const Span& span, Offsets... offsets) {
    return tiles::reshape<S>(with_channels<with_last_axis_t<S, 1>>::inside(span, offsets..., 0));
  }

  template <atomic_kind Kind, class T, class... Offsets>
  TILE2CU_FUNCTION static auto write(const Span& span, const T& given, Offsets... offsets) {
    static_assert(aligned_length_v<S, OffsetCount + 1, OffsetCount> == Span::pixel_channels,
                  "the tile's last axis must have the pixel's channels: use tile2cu::merge_channels, or give an "
                  "offset for the channels too");
    with_channels<S>::template write<Kind>(span, given, offsets..., 0);
  }
};

template <class T>
TILE2CU_FUNCTION auto for_each_channel(const T& position) {
  if constexpr (is_tile_v<T>) {
    return tiles::reshape<with_last_axis_t<shape_t<T>, 1>>(position);
  } else {
    return position;
  }
}

template <size_t Channels, border... Borders, class Span, size_t... Axes, class... Positions>
TILE2CU_FUNCTION auto gather_pixels(const Span& span, std::index_sequence<Axes...> /*axes*/,
                                    const Positions&... positions) {
  static_assert(sizeof...(Borders) <= 1 || sizeof...(Borders) == sizeof...(Axes),
                "give one border for all axes of the span, or one for each position");
  return ::tile2cu::load_gather<border_on_v<Axes, Borders...>..., border::zero>(
      span, detail::for_each_channel(positions)..., detail::line<int, Channels, 0, 1>());
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// The members of the structs, along one more axis.
template <language::struct_pixel P, size_t Rank>
struct span<P, Rank>
    : ct::tensor_span<language::member_t<P>, typename language::pixel_extents<Rank, language::members_v<P>>::type> {
  static constexpr size_t pixel_channels = language::members_v<P>;
  using extents_type = typename language::pixel_extents<Rank, pixel_channels>::type;

  span() = default;

  template <language::index... Lengths>
    requires(sizeof...(Lengths) == Rank)
  TILE2CU_FUNCTION span(P* data, Lengths... lengths)
      : base(reinterpret_cast<language::member_t<P>*>(data), extents_type{lengths...}) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, P>
  TILE2CU_FUNCTION span(const span<Mutable, Rank>& other) : base(other.data_handle(), other.mapping()) {}

 private:
  using base = ct::tensor_span<language::member_t<P>, extents_type>;
};

/// The members are its channels, so its pitch need only suit them.
template <language::struct_pixel P>
class image<P, 1> : public image<language::member_t<P>, language::members_v<P>> {
  using base = image<language::member_t<P>, language::members_v<P>>;

 public:
  image() = default;

  /// The height, the width, and unless the rows have no gaps, the pitch in bytes.
  template <language::index... Numbers>
    requires(sizeof...(Numbers) == 2 || sizeof...(Numbers) == 3)
  TILE2CU_FUNCTION image(P* first_row, Numbers... numbers)
      : base(reinterpret_cast<language::member_t<P>*>(first_row), numbers...) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, P>
  TILE2CU_FUNCTION image(const image<Mutable, 1>& other)
      : base(static_cast<const image<language::member_t<Mutable>, language::members_v<P>>&>(other)) {}

  template <class Other>
    requires(std::is_same_v<Other, P> || std::is_same_v<const Other, P>)
  TILE2CU_FUNCTION image(const span<Other, 2>& dense) : base(dense.data_handle(), dense.extent(0), dense.extent(1)) {}

  TILE2CU_FUNCTION P* row(long long y) const { return reinterpret_cast<P*>(base::row(y)); }
  TILE2CU_FUNCTION image region(long long y, long long x, long long rows, long long columns) const {
    return image(base::region(y, x, rows, columns));
  }
  TILE2CU_FUNCTION image flipped() const { return image(base::flipped()); }

 private:
  TILE2CU_FUNCTION explicit image(const base& members) : base(members) {}
};

/// The pixels at `positions`, which broadcast together, with their channels along a new last axis.
template <border... Borders, ct::tensor_span_like Span, language::operand... Positions>
  requires language::takes_whole_pixels<Span, sizeof...(Positions)>
TILE2CU_FUNCTION auto load_gather(Span span, Positions... positions) {
  return language::gather_pixels<Span::pixel_channels, Borders...>(span, std::index_sequence_for<Positions...>{},
                                                                   positions...);
}

}  // namespace tile2cu
