// The integers of a counted loop.
#pragma once

#include "tile2cu/language/tile.h"

namespace cuda::tiles {

/// `first`, `first + step`, ... below `end`, or above it if the step is negative.
/// \code
/// for (int first : ct::irange(0, n, 64)) x += tx::load_at<Shape>(matrix, 0, first);
/// ct::irange_iterator<int> start = ct::irange(0, n).begin();
/// \endcode
template <integral I>
class TILE2CU_ANNOTATE("range") irange {
  using Distance = std::make_unsigned_t<decltype(+I{})>;

  TILE2CU_FUNCTION static constexpr bool descends([[maybe_unused]] I step) {
    if constexpr (std::is_signed_v<I>) return step < 0;
    return false;
  }

  /// In the direction of `step`.
  TILE2CU_FUNCTION static constexpr Distance distance(I from, I to, I step) {
    const Distance rise = static_cast<Distance>(to) - static_cast<Distance>(from);
    return descends(step) ? Distance{0} - rise : rise;
  }

  template <class Given>
  TILE2CU_FUNCTION static constexpr I checked(Given given) {
    if constexpr (!std::is_signed_v<I> && std::is_signed_v<detail::element_t<Given>>) {
      detail::require_that(
          static_cast<long long>(given) >= 0,
          "this irange is unsigned, as one of its arguments is, and another is negative; cast them all "
          "to a signed type");
    }
    return static_cast<I>(given);
  }

 public:
  class iterator {
   public:
    using value_type = I;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    TILE2CU_FUNCTION constexpr iterator(I value, I end, I step) : value_(value), end_(end), step_(step) {}

    TILE2CU_FUNCTION constexpr I operator*() const { return value_; }
    TILE2CU_FUNCTION constexpr bool operator==(const iterator& other) const { return value_ == other.value_; }
    TILE2CU_FUNCTION constexpr bool operator!=(const iterator& other) const { return value_ != other.value_; }

    /// Stops at the end instead of stepping past it, which could overflow.
    TILE2CU_FUNCTION constexpr iterator& operator++() {
      value_ = distance(value_, end_, step_) > distance(0, step_, step_) ? static_cast<I>(value_ + step_) : end_;
      return *this;
    }

    TILE2CU_FUNCTION constexpr iterator operator++(int) {
      const iterator before = *this;
      ++*this;
      return before;
    }

   private:
    I value_{}, end_{}, step_{};
  };

  template <detail::index First, detail::index End, detail::index Step = int>
  TILE2CU_FUNCTION constexpr irange(First first, End end, Step step = 1)
      : first_(checked(first)), end_(checked(end)), step_(checked(step)) {
    detail::require_that(step_ != 0, "the step of irange must not be zero");
  }

  TILE2CU_FUNCTION constexpr I lower_bound() const { return first_; }
  TILE2CU_FUNCTION constexpr I upper_bound() const { return end_; }
  TILE2CU_FUNCTION constexpr I step() const { return step_; }
  TILE2CU_FUNCTION constexpr bool empty() const { return descends(step_) ? first_ <= end_ : first_ >= end_; }
  TILE2CU_FUNCTION constexpr I size() const {
    return empty() ? I{0} : static_cast<I>((distance(first_, end_, step_) - 1) / distance(0, step_, step_) + 1);
  }

  TILE2CU_FUNCTION constexpr iterator begin() const { return {empty() ? end_ : first_, end_, step_}; }
  TILE2CU_FUNCTION constexpr iterator end() const { return {end_, end_, step_}; }

 private:
  // The translator reads these by position.
  I first_, end_, step_;
};

template <detail::index First, detail::index... Others>
  requires(detail::extended_v<> || (std::is_same_v<First, Others> && ...))
irange(First, Others...) -> irange<std::common_type_t<detail::element_t<First>, detail::element_t<Others>...>>;

template <integral I>
using irange_iterator = typename irange<I>::iterator;

}  // namespace cuda::tiles
