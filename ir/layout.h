// Which thread holds which element of a tile, and in which register.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <cstdint>
#include <optional>
#include <string>

#include "ir/type.h"

namespace tile2cu::ir {

constexpr int kWarpSize = 32;
constexpr int kWarpgroupSize = 128;

/// `Half` is one of the two 16-bit halves of a register. Only the last pass makes such digits; see ir/pairs.h.
enum class Owner : uint8_t { Register, Lane, Warp, Half };

/// One mixed-radix digit of a coordinate. Its value is `index / stride % extent`, where `index` is the number of the
/// register, the lane or the warp.
struct Digit {
  Owner owner;
  int64_t extent, stride;

  bool operator==(const Digit&) const = default;
};

/// For each axis, the digits of the coordinate, least significant first. A row of 1024 elements, held by 4 warps as
/// vectors of 4, is {register 4, lane 32, warp 4, register 2}.
///
/// Threads that differ only in digits that no axis uses hold copies. The digits of an axis may count beyond its length;
/// those positions are padding, whose registers hold anything and never reach memory.
class Layout {
 public:
  using Digits = llvm::SmallVector<Digit, 4>;

  Layout() = default;
  /// Drops digits of extent 1, numbers the registers densely in the order given, and merges adjacent digits.
  explicit Layout(llvm::ArrayRef<Digits> axes);
  /// Every thread holds the whole tile, which has one element.
  static Layout replicated(int rank) { return Layout(llvm::SmallVector<Digits, 3>(rank)); }

  bool operator==(const Layout&) const = default;

  int rank() const { return static_cast<int>(axes_.size()); }
  const Digits& digits(int axis) const { return axes_[axis]; }
  int64_t registers() const;
  /// The product of the digits of `axis`, or of those with one owner.
  int64_t extent(int axis) const;
  int64_t extent(int axis, Owner owner) const;
  /// How many neighbours along `axis` one thread holds.
  int64_t run_length(int axis) const;
  /// The lane and warp digits that no axis uses, in a role of `warps` warps.
  Digits unused_digits(int warps) const;
  Shape coordinates(int64_t thread, int64_t reg) const;

  /// Whether each thread holds the same elements in both, in whichever registers.
  bool same_threads(const Layout& other) const;

  Layout without_digits(int axis) const;
  /// The layout in which an operand of `shape` meets this one by broadcasting.
  Layout sliced(llvm::ArrayRef<int64_t> shape) const;
  /// The layout of a part of `length` positions along `axis`, if each thread holds its share of every such part.
  std::optional<Layout> truncated(int axis, int64_t length) const;
  /// Axis i of the result is axis `order[i]`.
  Layout permuted(llvm::ArrayRef<int> order) const;
  /// The layout of the same registers under another shape, if the digits divide that way.
  std::optional<Layout> reshaped(llvm::ArrayRef<int64_t> from, llvm::ArrayRef<int64_t> to) const;

 private:
  /// On the heap, because every value and many operations have a layout, and most are scalars.
  llvm::SmallVector<Digits, 0> axes_;
};

/// Spreads a tile over `warps` warps, with up to `vector` neighbours along `order.back()` in each thread and lanes
/// running along the last axes of `order` first.
Layout blocked_layout(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int> order, int64_t vector, int warps);

std::string to_string(const Layout& layout);

}  // namespace tile2cu::ir
