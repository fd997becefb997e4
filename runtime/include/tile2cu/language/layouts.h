// Layouts: the stride of each axis of an array.
#pragma once

#include "tile2cu/language/extents.h"

namespace cuda::tiles {

/// A mapping takes a span's indices to an offset. `right` is row-major and `left` column-major; a `padded` one rounds
/// the length of the contiguous axis up.
/// \code
/// ct::extents lengths{3, 10};
/// ct::tensor_span by_rows{data, lengths, ct::layout_right{}};
/// ct::tensor_span by_columns{data, lengths, ct::layout_left{}};
/// ct::layout_right_mapping rows{lengths};
/// ct::layout_left_mapping columns{lengths};
/// ct::layout_right_padded_mapping wide_rows{lengths, 8};  // of ct::layout_right_padded<>
/// ct::layout_left_padded_mapping tall_columns{lengths, 8};  // of ct::layout_left_padded<>
/// ct::layout_strided_mapping any{lengths, ct::strides{20, 2}};  // of ct::layout_strided
/// static_assert(ct::layout_mapping<decltype(rows)>);
/// using FixedStrides = ct::layout_mapping_static_stride<decltype(rows)>;
/// bool same = ct::layout_mapping_equal(rows, wide_rows);
/// \endcode
template <class M>
concept layout_mapping = requires(const M& mapping) {
  typename M::extents_type;
  mapping.extents();
  mapping.stride(0);
};

namespace detail {

/// Programs also give strides as `extents`, which are unsigned. The translator gives a negative one its sign back.
template <class T>
TILE2CU_PRIMITIVE(stride)
constexpr T stride_as_written(T stride) {
  return stride;
}

/// In 64 bits, whatever the index type: a product of lengths must not wrap.
TILE2CU_CALLS_TILE_CODE
template <size_t Axis, class M>
TILE2CU_FUNCTION constexpr long long stride_on(const M& mapping) {
  if constexpr (requires { mapping.template wide_stride<Axis>(); }) {
    return mapping.template wide_stride<Axis>();
  } else {
    return static_cast<long long>(mapping.stride(Axis));
  }
}

template <size_t Axis = 0, class M>
TILE2CU_FUNCTION constexpr long long stride_at([[maybe_unused]] const M& mapping, [[maybe_unused]] size_t axis) {
  if constexpr (Axis == M::extents_type::rank()) {
    return 0;
  } else {
    return axis == Axis ? detail::stride_on<Axis>(mapping) : detail::stride_at<Axis + 1>(mapping, axis);
  }
}

template <class M, size_t... Axes>
TILE2CU_FUNCTION constexpr auto strides_of([[maybe_unused]] const M& mapping, std::index_sequence<Axes...> /*axes*/) {
  return strides<long long, (Axes | dynamic)...>{detail::stride_on<Axes>(mapping)...};
}

/// Axes packed one after another, from the last if `Right` and else from the first. The innermost length is rounded
/// up to a multiple of `Padding`.
template <class X, bool Right, size_t Padding>
class packed_mapping {
 public:
  using extents_type = X;
  using index_type = typename X::index_type;
  using rank_type = size_t;

  packed_mapping() = default;
  TILE2CU_FUNCTION constexpr packed_mapping(const X& lengths, const tiles::extents<index_type, Padding>& padding)
      : extents_(lengths), padding_(padding) {}

  TILE2CU_FUNCTION static constexpr bool is_always_strided() { return true; }
  TILE2CU_FUNCTION constexpr const X& extents() const { return extents_; }
  TILE2CU_FUNCTION constexpr index_type stride(size_t axis) const {
    return static_cast<index_type>(detail::stride_at(*this, axis));
  }

  TILE2CU_FUNCTION static constexpr size_t static_stride(size_t axis) {
    if (axis == innermost) return 1;
    const size_t inner = Right ? axis + 1 : axis - 1;
    const size_t length = X::static_extent(inner);
    const size_t multiple = inner == innermost ? Padding : 1;
    if (length == dynamic || multiple == dynamic || static_stride(inner) == dynamic) return dynamic;
    return static_stride(inner) * ((length + multiple - 1) / multiple * multiple);
  }

  template <size_t Axis>
  TILE2CU_FUNCTION constexpr long long wide_stride() const {
    constexpr size_t inner = Right ? Axis + 1 : Axis - 1;
    if constexpr (Axis == innermost) {
      return 1;
    } else if constexpr (inner != innermost) {
      return wide_stride<inner>() * detail::value_on<inner>(extents_);
    } else if constexpr (Padding == 1) {
      return detail::value_on<inner>(extents_);
    } else {
      const long long given = detail::value_on<0>(padding_);
      const long long multiple = given > 0 ? given : 1;
      return (detail::value_on<inner>(extents_) + multiple - 1) / multiple * multiple;
    }
  }

 private:
  static constexpr size_t innermost = Right ? X::rank() - 1 : 0;

  X extents_;
  tiles::extents<index_type, Padding> padding_;
};

}  // namespace detail

#define TILE2CU_PACKED_LAYOUTS(side, is_right)                                                                      \
  struct layout_##side;                                                                                             \
  template <extents_like X>                                                                                         \
  struct layout_##side##_mapping : detail::packed_mapping<X, is_right, 1> {                                         \
    using layout_type = layout_##side;                                                                              \
    layout_##side##_mapping() = default;                                                                            \
    TILE2CU_FUNCTION constexpr layout_##side##_mapping(const X& lengths)                                            \
        : detail::packed_mapping<X, is_right, 1>(lengths, {}) {}                                                    \
  };                                                                                                                \
  struct layout_##side {                                                                                            \
    template <class X>                                                                                              \
    using mapping = layout_##side##_mapping<X>;                                                                     \
  };                                                                                                                \
  template <size_t Padding>                                                                                         \
  struct layout_##side##_padded;                                                                                    \
  template <extents_like X, size_t Padding>                                                                         \
  struct layout_##side##_padded_mapping : detail::packed_mapping<X, is_right, Padding> {                            \
    using layout_type = layout_##side##_padded<Padding>;                                                            \
    layout_##side##_padded_mapping() = default;                                                                     \
    TILE2CU_FUNCTION constexpr layout_##side##_padded_mapping(const X& lengths)                                     \
        : detail::packed_mapping<X, is_right, Padding>(lengths, {}) {}                                              \
    template <detail::index Multiple>                                                                               \
    TILE2CU_FUNCTION constexpr layout_##side##_padded_mapping(const X& lengths, Multiple padding)                   \
        : detail::packed_mapping<X, is_right, Padding>(lengths, {padding}) {}                                       \
  };                                                                                                                \
  template <class X, class Multiple>                                                                                \
  layout_##side##_padded_mapping(X, Multiple)->layout_##side##_padded_mapping<X, detail::static_value_v<Multiple>>; \
  template <size_t Padding = dynamic_extent>                                                                        \
  struct layout_##side##_padded {                                                                                   \
    template <class X>                                                                                              \
    using mapping = layout_##side##_padded_mapping<X, Padding>;                                                     \
  }

TILE2CU_PACKED_LAYOUTS(right, true);
TILE2CU_PACKED_LAYOUTS(left, false);

#undef TILE2CU_PACKED_LAYOUTS

template <class Strides>
struct layout_strided;

template <extents_like X, class Strides>
class layout_strided_mapping {
  static_assert(extents_like<Strides> || strides_like<Strides>, "give the strides as ct::strides or ct::extents");
  static_assert(X::rank() == Strides::rank(), "a strided layout needs one stride for each axis");

 public:
  using extents_type = X;
  using index_type = typename X::index_type;
  using rank_type = size_t;
  using layout_type = layout_strided<Strides>;

  layout_strided_mapping() = default;
  TILE2CU_FUNCTION constexpr layout_strided_mapping(const X& lengths, const Strides& steps)
      : extents_(lengths), strides_(steps) {}
  TILE2CU_FUNCTION constexpr explicit layout_strided_mapping(const X& lengths)
    requires(Strides::rank_dynamic() == 0)
      : extents_(lengths), strides_() {}

  TILE2CU_FUNCTION static constexpr bool is_always_strided() { return true; }
  TILE2CU_FUNCTION static constexpr size_t static_stride(size_t axis) { return detail::static_value_on<Strides>(axis); }
  TILE2CU_FUNCTION constexpr const X& extents() const { return extents_; }
  TILE2CU_FUNCTION constexpr index_type stride(size_t axis) const {
    return static_cast<index_type>(detail::stride_at(*this, axis));
  }

  template <size_t Axis>
  TILE2CU_FUNCTION constexpr long long wide_stride() const {
    return detail::stride_as_written(detail::value_on<Axis>(strides_));
  }

 private:
  X extents_;
  Strides strides_;
};

template <class Strides>
struct layout_strided {
  template <class X>
  using mapping = layout_strided_mapping<X, Strides>;
};

template <layout_mapping M>
struct layout_mapping_static_stride {
  TILE2CU_FUNCTION constexpr size_t operator()(size_t axis) const { return M::static_stride(axis); }
};

template <layout_mapping A, layout_mapping B>
TILE2CU_FUNCTION constexpr bool layout_mapping_equal(const A& a, const B& b) {
  return detail::values_equal(a.extents(), b.extents()) &&
         detail::values_equal(detail::strides_of(a, detail::axes_of<typename A::extents_type>{}),
                              detail::strides_of(b, detail::axes_of<typename B::extents_type>{}));
}

template <layout_mapping A, layout_mapping B>
TILE2CU_FUNCTION constexpr bool operator==(const A& a, const B& b) {
  return tiles::layout_mapping_equal(a, b);
}

}  // namespace cuda::tiles
