#include "ir/layout.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/base/text.h"

namespace tile2cu::ir {
namespace {

using Axes = llvm::SmallVector<Layout::Digits, 0>;

void merge_neighbours(Layout::Digits& digits, bool ignore_register_order) {
  Layout::Digits merged;
  for (Digit digit : digits) {
    const bool unordered = ignore_register_order && digit.owner == Owner::Register;
    if (unordered) digit.stride = 0;
    if (!merged.empty() && merged.back().owner == digit.owner &&
        merged.back().stride * merged.back().extent == digit.stride) {
      merged.back().extent *= digit.extent;
    } else {
      merged.push_back(digit);
    }
  }
  digits = merged;
}

/// How many of `available` threads to spread `length` positions over: a divisor of `available`, and one of `length` too
/// unless that leaves most threads idle.
int64_t share(int64_t length, int64_t available, bool is_last_chance) {
  const int64_t exact = std::gcd(length, available);
  if (exact == available || (exact == length && length > 1)) return exact;
  int64_t best = exact;
  for (int64_t count = exact + 1; count <= available; ++count) {
    if (available % count != 0) continue;
    const int64_t padded = static_cast<int64_t>(llvm::alignTo(length, count));
    const bool pays = is_last_chance ? padded / count < llvm::divideCeilSigned(length, best) : 3 * padded <= 4 * length;
    if (pays) best = count;
  }
  return best;
}

}  // namespace

Layout::Layout(llvm::ArrayRef<Digits> axes) : axes_(axes) {
  llvm::SmallVector<Digit*> in_registers;
  for (Digits& digits : axes_) {
    llvm::erase_if(digits, [](const Digit& digit) { return digit.extent == 1; });
    for (Digit& digit : digits) {
      if (digit.owner == Owner::Register) in_registers.push_back(&digit);
    }
  }
  llvm::sort(in_registers, [](const Digit* a, const Digit* b) { return a->stride < b->stride; });
  int64_t stride = 1;
  for (Digit* digit : in_registers) digit->stride = std::exchange(stride, stride * digit->extent);
  for (Digits& digits : axes_) merge_neighbours(digits, false);
}

int64_t Layout::registers() const {
  int64_t count = 1;
  for (int axis = 0; axis < rank(); ++axis) count *= extent(axis, Owner::Register);
  return count;
}

int64_t Layout::extent(int axis) const {
  int64_t count = 1;
  for (const Digit& digit : axes_[axis]) count *= digit.extent;
  return count;
}

int64_t Layout::extent(int axis, Owner owner) const {
  int64_t count = 1;
  for (const Digit& digit : axes_[axis]) count *= digit.owner == owner ? digit.extent : 1;
  return count;
}

int64_t Layout::run_length(int axis) const {
  if (axes_[axis].empty()) return 1;
  const Digit& lowest = axes_[axis].front();
  return lowest.owner == Owner::Register && lowest.stride == 1 ? lowest.extent : 1;
}

Layout::Digits Layout::unused_digits(int warps) const {
  Digits unused;
  for (const auto& [owner, count] : {std::pair{Owner::Lane, kWarpSize}, {Owner::Warp, warps}}) {
    Digits used;
    for (const Digits& digits : axes_) {
      llvm::copy_if(digits, std::back_inserter(used), [&](const Digit& digit) { return digit.owner == owner; });
    }
    llvm::sort(used, [](const Digit& a, const Digit& b) { return a.stride < b.stride; });
    used.push_back({owner, 1, count});
    int64_t covered = 1;
    for (const Digit& digit : used) {
      if (digit.stride > covered) unused.push_back({owner, llvm::divideCeilSigned(digit.stride, covered), covered});
      covered = digit.stride * digit.extent;
    }
  }
  return unused;
}

Shape Layout::coordinates(int64_t thread, int64_t reg) const {
  Shape result;
  for (const Digits& digits : axes_) {
    int64_t coordinate = 0;
    for (const Digit& digit : llvm::reverse(digits)) {
      const int64_t index = digit.owner == Owner::Register ? reg
                            : digit.owner == Owner::Half   ? 0
                            : digit.owner == Owner::Lane   ? thread % kWarpSize
                                                           : thread / kWarpSize;
      coordinate = coordinate * digit.extent + index / digit.stride % digit.extent;
    }
    result.push_back(coordinate);
  }
  return result;
}

bool Layout::same_threads(const Layout& other) const {
  Axes mine = axes_, theirs = other.axes_;
  for (Digits& digits : llvm::concat<Digits>(mine, theirs)) merge_neighbours(digits, true);
  return mine == theirs;
}

Layout Layout::without_digits(int axis) const {
  Axes axes = axes_;
  axes[axis].clear();
  return Layout(axes);
}

Layout Layout::sliced(llvm::ArrayRef<int64_t> shape) const {
  Axes axes = axes_;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) axes[axis].clear();
  }
  return Layout(axes);
}

std::optional<Layout> Layout::truncated(int axis, int64_t length) const {
  if (axes_[axis].empty() || axes_[axis].back().owner != Owner::Register) return std::nullopt;
  const int64_t below = extent(axis) / axes_[axis].back().extent;
  if (length % below != 0) return std::nullopt;
  Axes axes = axes_;
  axes[axis].back().extent = length / below;
  return Layout(axes);
}

Layout Layout::permuted(llvm::ArrayRef<int> order) const {
  Axes axes;
  for (const int axis : order) axes.push_back(axes_[axis]);
  return Layout(axes);
}

std::optional<Layout> Layout::reshaped(llvm::ArrayRef<int64_t> from, llvm::ArrayRef<int64_t> to) const {
  Axes axes(to.size());
  if (const auto matched = match_axes(from, to)) {
    for (int axis = 0; axis < rank(); ++axis) {
      if ((*matched)[axis] >= 0) axes[(*matched)[axis]] = axes_[axis];
    }
    return Layout(axes);
  }
  Digits flat;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (extent(axis) != from[axis]) return std::nullopt;
    flat.append(axes_[axis]);
  }
  auto* digit = flat.begin();
  for (int axis = static_cast<int>(to.size()) - 1; axis >= 0; --axis) {
    for (int64_t left = to[axis]; left > 1;) {
      const int64_t taken = std::min(left, digit->extent);
      if (left % taken != 0 || digit->extent % taken != 0) return std::nullopt;
      axes[axis].push_back({digit->owner, taken, digit->stride});
      left /= taken;
      digit->stride *= taken;
      digit->extent /= taken;
      if (digit->extent == 1) ++digit;
    }
  }
  return Layout(axes);
}

Layout blocked_layout(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int> order, int64_t vector, int warps) {
  Axes axes(shape.size());
  if (shape.empty()) return Layout(axes);
  Shape left(shape);
  const auto add = [&](int axis, Owner owner, int64_t extent, int64_t& stride) {
    axes[axis].push_back({owner, extent, stride});
    left[axis] = llvm::divideCeilSigned(left[axis], extent);
    stride *= extent;
  };
  int64_t register_stride = 1;
  add(order.back(), Owner::Register, std::gcd(vector, shape[order.back()]), register_stride);
  for (const auto& [owner, count] : {std::pair{Owner::Lane, kWarpSize}, {Owner::Warp, warps}}) {
    int64_t stride = 1;
    for (const bool is_last_chance : {false, true}) {
      for (const int axis : llvm::reverse(order))
        add(axis, owner, share(left[axis], count / stride, is_last_chance), stride);
    }
  }
  for (const int axis : llvm::reverse(order)) add(axis, Owner::Register, left[axis], register_stride);
  return Layout(axes);
}

std::string to_string(const Layout& layout) {
  std::vector<std::string> axes;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    axes.push_back(join(layout.digits(axis), " ", [](const Digit& digit) {
      const char owner = "rlwh"[static_cast<int>(digit.owner)];
      return cat(owner, digit.extent, digit.stride > 1 ? cat("/", digit.stride) : "");
    }));
  }
  return cat("{", join(axes, ", "), "}");
}

}  // namespace tile2cu::ir
