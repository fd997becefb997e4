// The meaning of `printf` with tiles: it hands each conversion, once for each element, to the C library.
#pragma once

#include "tile2cu/language/reference/elements.h"

namespace cuda::tiles::detail::reference {

class Printer {
 public:
  TILE2CU_FUNCTION explicit Printer(const char* format) : rest_(format) {}

  /// Prints up to the next conversion.
  TILE2CU_FUNCTION void print_text() {
    for (; *rest_ != '\0' && (*rest_ != '%' || rest_[1] == '%'); rest_ += *rest_ == '%' ? 2 : 1) printf("%c", *rest_);
  }

  template <class T>
  TILE2CU_FUNCTION void print(const T& argument) {
    if (length_ == 0 && !read_conversion()) return;
    if constexpr (std::is_integral_v<T>) {
      if (given_stars_ < stars_) {
        star_values_[given_stars_++] = static_cast<int>(argument);
        return;
      }
    }
    if constexpr (is_tile_v<T>) {
      print_part<0>(argument, 0);
    } else {
      print_element(argument);
    }
    length_ = stars_ = given_stars_ = 0;
  }

 private:
  static constexpr int kLongest = 32;

  TILE2CU_FUNCTION static bool is_modifier(char character) {
    const char* modifier = "-+ #0123456789.*hlLjzt";
    while (*modifier != '\0' && *modifier != character) ++modifier;
    return *modifier != '\0';
  }

  TILE2CU_FUNCTION bool read_conversion() {
    print_text();
    for (bool goes_on = true; goes_on && *rest_ != '\0' && length_ + 1 < kLongest; ++rest_) {
      goes_on = length_ == 0 || is_modifier(*rest_);
      if (*rest_ == '*' && stars_ < 2) ++stars_;
      conversion_[length_++] = *rest_;
    }
    conversion_[length_] = '\0';
    return length_ > 0;
  }

  /// `part` counts the parts that the axes before `Axis` cut the tile into.
  template <size_t Axis, class T>
  TILE2CU_FUNCTION void print_part(const T& tile, size_t part) const {
    if constexpr (Axis == shape_t<T>::rank()) {
      print_element(reference::at(tile, part));
    } else {
      printf("[");
      for (size_t i = 0; i < length_v<shape_t<T>, Axis>; ++i) {
        if (i > 0) printf(", ");
        print_part<Axis + 1>(tile, part * length_v<shape_t<T>, Axis> + i);
      }
      printf("]");
    }
  }

  template <class E>
  TILE2CU_FUNCTION void print_element(E value) const {
    if constexpr (floating_point_scalar<E> && !std::is_same_v<E, double>) {
      print_element(runtime::convert<double>(value));
    } else if (stars_ == 0) {
      printf(conversion_, value);
    } else if (stars_ == 1) {
      printf(conversion_, star_values_[0], value);
    } else {
      printf(conversion_, star_values_[0], star_values_[1], value);
    }
  }

  const char* rest_;
  char conversion_[kLongest] = {};
  int length_ = 0;
  /// The width and the precision, where arguments give them.
  int stars_ = 0, given_stars_ = 0, star_values_[2] = {};
};

}  // namespace cuda::tiles::detail::reference
