// The position in an array that stands in for one beyond its borders.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tile2cu/scalar/arithmetic.h"

namespace tile2cu::runtime {

/// In the order of the language's `border`.
enum class Border : std::uint8_t { zero, clamp, mirror, wrap, symmetric };

/// Walks along an axis of `length` elements, from any position on, and takes one remainder for the whole walk.
/// The border repeats cells of `Cell` elements, such as pixels, and keeps the order within each.
template <Border B, int Cell, class Int>
class BorderWalk {
 public:
  TILE2CU_SCALAR BorderWalk(Int position, Int length)
      : cells_(length / Cell), cell_(runtime::floordiv(position, Int{Cell})), within_(position - cell_ * Cell) {
    if constexpr (B != Border::clamp) {
      const Unsigned rest = runtime::remainder(static_cast<Unsigned>(cell_ < 0 ? ~cell_ : cell_), period());
      cell_ = static_cast<Int>(cell_ < 0 ? period() - 1 - rest : rest);
    }
  }

  TILE2CU_SCALAR Int position() const {
    if constexpr (B == Border::clamp) return runtime::max(runtime::min(cell_, cells_ - 1), Int{0}) * Cell + within_;
    const auto phase = static_cast<Unsigned>(cell_);
    const Unsigned back = period() - phase - (B == Border::symmetric ? 1 : 0);
    return static_cast<Int>(B == Border::wrap ? phase : runtime::min(phase, back)) * Cell + within_;
  }

  TILE2CU_SCALAR void advance() {
    within_ = within_ + 1 < Cell ? within_ + 1 : 0;
    const Unsigned next = static_cast<Unsigned>(cell_) + (within_ == 0 ? 1 : 0);
    cell_ = B != Border::clamp && next == period() ? 0 : static_cast<Int>(next);
  }

 private:
  using Unsigned = std::make_unsigned_t<Int>;

  TILE2CU_SCALAR Unsigned period() const {
    const auto cells = static_cast<Unsigned>(cells_);
    return B == Border::wrap ? cells : B == Border::symmetric ? 2 * cells : cells > 1 ? 2 * cells - 2 : 1;
  }

  Int cells_, cell_, within_;
};

/// Anything, if the axis is empty.
template <Border B, int Cell = 1, class Position, class Length>
TILE2CU_SCALAR auto folded(Position position, Length length) {
  return BorderWalk<B, Cell, std::common_type_t<Position, Length>>(position, length).position();
}

}  // namespace tile2cu::runtime
