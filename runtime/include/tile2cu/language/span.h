// A handle to an array in memory, and how tiles of it are addressed.
#pragma once

#include "tile2cu/language/layouts.h"
#include "tile2cu/language/operators.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles {

/// How a span reaches its elements: through a plain pointer.
/// \code
/// static_assert(ct::accessor_policy<ct::default_accessor<float>>);
/// static_assert(ct::enable_contiguous_accessor_policy<ct::default_accessor<float>>);
/// \endcode
template <class E>
struct default_accessor {
  using element_type = E;
  using data_handle_type = E*;
  using reference = E&;
};

/// A program sets this for an accessor of its own that reads an element as a pointer does.
template <class A>
inline constexpr bool enable_contiguous_accessor_policy = false;
template <class E>
inline constexpr bool enable_contiguous_accessor_policy<default_accessor<E>> = true;

template <class A>
concept accessor_policy =
    enable_contiguous_accessor_policy<A> && std::is_same_v<typename A::data_handle_type, typename A::element_type*>;

template <class Span>
concept tensor_span_like = requires(const Span& span) {
  typename Span::element_type;
  typename Span::extents_type;
  span.data_handle();
  span.mapping();
};

template <class Span>
concept storeable_tensor_span = tensor_span_like<Span> && !std::is_const_v<typename Span::element_type>;

/// A pointer with lengths and a layout, which is row-major by default.
/// \code
/// ct::tensor_span rows{data, ct::extents{n, 64}};
/// static_assert(ct::tensor_span_like<decltype(rows)> && ct::storeable_tensor_span<decltype(rows)>);
/// \endcode
template <class E, extents_like X, class Layout = layout_right, accessor_policy Accessor = default_accessor<E>>
class tensor_span {
  static_assert(scalar<E> || detail::is_complex_v<std::remove_const_t<E>>,
                "a span's element must be an integer, a floating type or a pointer to one; tile2cu::span and "
                "tile2cu::image also take a struct of two or more numbers of one type; for complex numbers include "
                "<tile2cu/complex.h>");

 public:
  using element_type = E;
  using value_type = std::remove_cv_t<E>;
  using extents_type = X;
  using index_type = typename X::index_type;
  using rank_type = size_t;
  using layout_type = Layout;
  using mapping_type = typename Layout::template mapping<X>;
  using accessor_type = Accessor;
  using data_handle_type = E*;
  using reference = E&;

  tensor_span() = default;
  TILE2CU_FUNCTION constexpr tensor_span(E* data, const X& lengths, Layout = {}, Accessor = {})
      : data_(data), mapping_(lengths) {}

  /// A template, so that `{data, {}}` means the lengths.
  template <class = void>
  TILE2CU_FUNCTION constexpr tensor_span(E* data, const mapping_type& mapping, Accessor = {})
      : data_(data), mapping_(mapping) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, E>
  TILE2CU_FUNCTION constexpr tensor_span(const tensor_span<Mutable, X, Layout>& other)
      : data_(other.data_handle()), mapping_(other.mapping()) {}

  TILE2CU_FUNCTION static constexpr size_t rank() { return X::rank(); }
  TILE2CU_FUNCTION static constexpr size_t rank_dynamic() { return X::rank_dynamic(); }
  TILE2CU_FUNCTION static constexpr size_t static_extent(size_t axis) { return X::static_extent(axis); }
  TILE2CU_FUNCTION constexpr E* data_handle() const { return data_; }
  TILE2CU_FUNCTION constexpr const mapping_type& mapping() const { return mapping_; }
  TILE2CU_FUNCTION constexpr Accessor accessor() const { return {}; }
  TILE2CU_FUNCTION constexpr X extents() const { return mapping_.extents(); }
  TILE2CU_FUNCTION constexpr index_type extent(size_t axis) const { return mapping_.extents().extent(axis); }
  TILE2CU_FUNCTION constexpr index_type stride(size_t axis) const { return mapping_.stride(axis); }

 private:
  E* data_;
  mapping_type mapping_;
};

template <class E, extents_like X>
tensor_span(E*, X) -> tensor_span<E, X>;
template <class E, extents_like X, class Layout>
tensor_span(E*, X, Layout) -> tensor_span<E, X, Layout>;
template <class E, extents_like X, class Layout, accessor_policy Accessor>
tensor_span(E*, X, Layout, Accessor) -> tensor_span<E, X, Layout, Accessor>;
template <class E, layout_mapping M>
tensor_span(E*, M) -> tensor_span<E, typename M::extents_type, typename M::layout_type>;
template <class E, layout_mapping M, accessor_policy Accessor>
tensor_span(E*, M, Accessor) -> tensor_span<E, typename M::extents_type, typename M::layout_type, Accessor>;

namespace detail {

template <class Span>
using span_element_t = std::remove_cv_t<typename Span::element_type>;
template <class Span>
concept complex_span = is_complex_v<span_element_t<Span>>;
template <class Span>
inline constexpr size_t span_rank_v = Span::extents_type::rank();
template <class Span>
using span_axes = std::make_index_sequence<span_rank_v<Span>>;

TILE2CU_CALLS_TILE_CODE
template <class Span>
TILE2CU_FUNCTION typename Span::element_type* base_of(const Span& span) {
  return span.data_handle();
}

TILE2CU_CALLS_TILE_CODE
template <size_t Axis, class Span>
TILE2CU_FUNCTION dimension dimension_of(const Span& span, long long origin = 0, border beyond = border::zero) {
  return {origin, detail::stride_on<Axis>(span.mapping()), detail::value_on<Axis>(span.mapping().extents()), beyond};
}

/// The positions that a tile of shape `S` covers on one axis.
template <class S, size_t Axis>
TILE2CU_FUNCTION auto positions_from(long long origin) {
  return origin + detail::cast<long long>(detail::line<int, length_v<S, Axis>, Axis, S::rank()>());
}

/// `positions` are 64-bit, one tile-like for each axis.
template <class Span, size_t... Axes, class... Positions>
TILE2CU_FUNCTION auto addresses(const Span& span, std::index_sequence<Axes...> /*axes*/,
                                const Positions&... positions) {
  return (detail::base_of(span) + ... + (positions * detail::dimension_of<Axes>(span).stride));
}

template <class Position>
TILE2CU_FUNCTION auto within(const Position& position, long long extent) {
  return detail::apply<operation::bit_and, bool>(position >= 0LL, position < extent);
}

template <class Span, size_t... Axes, class... Positions>
TILE2CU_FUNCTION auto inside([[maybe_unused]] const Span& span, std::index_sequence<Axes...> /*axes*/,
                             const Positions&... positions) {
  return (detail::within(positions, detail::dimension_of<Axes>(span).extent) && ...);
}

template <class E, view_padding Padding, bool Masked>
TILE2CU_FUNCTION auto padding_value() {
  constexpr bool infinite = Padding == view_padding::positive_inf || Padding == view_padding::negative_inf;
  static_assert(Padding == view_padding::zero || floating_point_scalar<E>,
                "only floating elements can be padded with anything but zero");
  static_assert(!infinite || !(one_of<E, __nv_fp8_e4m3> || unsigned_floating<E>),
                "this element type has no infinity: pad with zero or NaN");
  static_assert(Padding != view_padding::negative_zero || !unsigned_floating<E>,
                "this element type has no sign: pad with zero or NaN");
  static_assert(Padding == view_padding::zero || !one_of<E, __nv_fp4_e2m1>,
                "__nv_fp4_e2m1 can only be padded with zero");
  static_assert(extended_v<E> || !Masked || Padding != view_padding::zero || !one_of<E, __nv_fp8_e8m0>,
                "with --strict __nv_fp8_e8m0, which has no zero, must be padded with NaN");
  if constexpr (Padding == view_padding::zero) {
    return detail::cast<E>(0);
  } else if constexpr (infinite && one_of<E, __nv_fp8_e5m2>) {
    // A conversion to fp8 would saturate.
    return detail::bitcast<E>(static_cast<unsigned char>(Padding == view_padding::positive_inf ? 0x7c : 0xfc));
  } else if constexpr (infinite) {
    return detail::cast<E>(Padding == view_padding::positive_inf ? __builtin_huge_valf() : -__builtin_huge_valf());
  } else {
    return detail::cast<E>(Padding == view_padding::nan ? __builtin_nanf("") : -0.0F);
  }
}

}  // namespace detail
}  // namespace cuda::tiles
