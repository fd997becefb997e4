// Images whose rows lie a pitch apart, and regions of them.
#pragma once

#include "tile2cu/language/extensions/span_access.h"

namespace cuda::tiles::detail {

/// Rows, columns, and channels unless there is only one.
template <class E, size_t Channels>
using image_span = std::conditional_t<
    Channels == 1, tensor_span<E, extents<long long, dynamic, dynamic>, layout_strided<strides<long long, dynamic, 1>>>,
    tensor_span<E, extents<long long, dynamic, dynamic, Channels>,
                layout_strided<strides<long long, dynamic, Channels, 1>>>>;

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// A span of `height` x `width` pixels, with a third axis if they have several channels. It owns no memory.
/// \code
/// tx::image<const float> frame{data, 480, 640, 4096};
/// auto corner = tx::load_at<Shape>(frame.region(10, 20, 100, 100), 0, 0);
/// \endcode
template <class E, size_t Channels = 1>
class image : public language::image_span<E, Channels> {
  static_assert(Channels > 0, "an image has at least one channel");

  using base = language::image_span<E, Channels>;
  static constexpr long long element_bytes = sizeof(E), pixel_elements = Channels;

 public:
  static constexpr size_t pixel_channels = Channels;

  image() = default;

  /// `pitch` is the bytes from a row to the next, as `cudaMallocPitch` gives it. It may be negative.
  template <language::index Height, language::index Width, language::index Pitch>
  TILE2CU_FUNCTION constexpr image(E* first_row, Height height, Width width, Pitch pitch)
      : image(in_elements{}, first_row, static_cast<long long>(height), static_cast<long long>(width),
              image::as_signed(pitch) / element_bytes) {
    const long long bytes = image::as_signed(pitch), row = this->width() * pixel_elements * element_bytes;
    if (bytes % element_bytes != 0)
      language::stop("an image's pitch in bytes must be a multiple of its element's size");
    if (this->height() > 1 && bytes < row && -bytes < row) {
      language::stop("an image's rows overlap: give its height, its width in pixels, and then its pitch in bytes");
    }
  }

  /// Without gaps between the rows.
  template <language::index Height, language::index Width>
  TILE2CU_FUNCTION constexpr image(E* first_row, Height height, Width width)
      : image(in_elements{}, first_row, static_cast<long long>(height), static_cast<long long>(width),
              static_cast<long long>(width) * pixel_elements) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, E>
  TILE2CU_FUNCTION constexpr image(const image<Mutable, Channels>& other)
      : base(other.data_handle(), other.mapping()) {}

  template <class Other>
    requires(Channels == 1 && (std::is_same_v<Other, E> || std::is_same_v<const Other, E>))
  TILE2CU_FUNCTION constexpr image(const span<Other, 2>& dense)
      : image(dense.data_handle(), dense.extent(0), dense.extent(1)) {}

  TILE2CU_FUNCTION constexpr long long height() const { return language::value_on<0>(this->mapping().extents()); }
  TILE2CU_FUNCTION constexpr long long width() const { return language::value_on<1>(this->mapping().extents()); }
  /// In bytes.
  TILE2CU_FUNCTION constexpr long long pitch() const { return row_stride() * element_bytes; }
  TILE2CU_FUNCTION constexpr E* row(long long y) const { return this->data_handle() + y * row_stride(); }

  /// The `rows` x `columns` pixels from (y, x) on, which must lie inside. Its borders are its own.
  TILE2CU_FUNCTION constexpr image region(long long y, long long x, long long rows, long long columns) const {
    if (y < 0 || x < 0 || rows < 0 || columns < 0 || rows > height() - y || columns > width() - x) {
      language::stop("a region must lie inside its image");
    }
    return {in_elements{}, row(y) + x * pixel_elements, rows, columns, row_stride()};
  }

  /// The same pixels, from the last row to the first.
  TILE2CU_FUNCTION constexpr image flipped() const {
    return {in_elements{}, row(height() > 0 ? height() - 1 : 0), height(), width(), -row_stride()};
  }

 private:
  struct in_elements {};

  TILE2CU_FUNCTION constexpr image(in_elements /*tag*/, E* first_row, long long height, long long width,
                                   long long stride)
      : base(first_row, typename base::mapping_type{{height, width}, {stride}}) {}

  TILE2CU_FUNCTION constexpr long long row_stride() const { return language::stride_on<0>(this->mapping()); }

  /// An unsigned pitch that was negated gets its sign back.
  template <class Pitch>
  TILE2CU_FUNCTION static constexpr long long as_signed(Pitch pitch) {
    return static_cast<std::conditional_t<std::is_same_v<Pitch, unsigned>, int, long long>>(pitch);
  }
};

}  // namespace tile2cu
