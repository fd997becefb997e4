#include "transforms/layout/cells.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <numeric>

#include "ir/analysis/alias.h"
#include "ir/roles.h"
#include "transforms/cost/accesses.h"
#include "transforms/cost/conversions.h"
#include "transforms/layout/flow.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"

namespace tile2cu::transforms {
namespace {

/// With longer runs, each lane would have a line of memory to itself.
constexpr int64_t kLongestRunBytes = 64;

llvm::SmallVector<Layout::Digits> digits_of_axes(const Layout& layout) {
  return llvm::map_to_vector(llvm::seq(layout.rank()), [&](int axis) { return layout.digits(axis); });
}

/// The last axis that is too long for a cell, or -1.
int row_axis(const Shape& shape) {
  int row = static_cast<int>(shape.size()) - 1;
  while (row >= 0 && shape[row] <= kLongestCellAxis) --row;
  return row;
}

/// With length 1 on the axes of a cell.
Shape without_cells(Shape shape) {
  // Before the row, a longer axis mostly counts rows, and a cell has two of them or a few planes.
  constexpr int64_t kTallestCell = 3;
  const int row = row_axis(shape);
  for (int axis = 0; row >= 0 && axis < std::ssize(shape); ++axis) {
    if (axis > row || shape[axis] <= kTallestCell) shape[axis] = 1;
  }
  return shape;
}

bool is_pixel_type(Element element) { return element.is_integer() && element.bytes() <= 2; }

/// Each warp keeps its elements. Its lanes take vectors along the last axis of `order`, and then go on to other rows.
/// None if that would leave lanes idle.
std::optional<Layout> coalesced_in_warps(const Layout& layout, llvm::ArrayRef<int> order, int64_t vector) {
  llvm::SmallVector<Layout::Digits> axes(layout.rank());
  int64_t lanes = 1, registers = 1;
  for (const int axis : llvm::reverse(order)) {
    // The positions that lie between two digits of the warp.
    int64_t stretch = 1;
    const auto take = [&](Owner owner, int64_t extent, int64_t& stride) {
      axes[axis].push_back({owner, extent, stride});
      stride *= extent;
      stretch /= extent;
    };
    const auto share_out = [&] {
      if (axis == order.back() && axes[axis].empty()) take(Owner::Register, std::gcd(stretch, vector), registers);
      take(Owner::Lane, std::gcd(stretch, kWarpSize / lanes), lanes);
      take(Owner::Register, stretch, registers);
    };
    for (const Digit& digit : layout.digits(axis)) {
      if (digit.owner != Owner::Warp) {
        stretch *= digit.extent;
        continue;
      }
      share_out();
      axes[axis].push_back(digit);
    }
    share_out();
  }
  return lanes == kWarpSize ? std::optional(Layout(axes)) : std::nullopt;
}

}  // namespace

bool splits_into_cells(const Shape& coarse, const Shape& fine) {
  const auto is_long = [](int64_t length) { return length > 1; };
  const auto row = llvm::find_if(llvm::reverse(coarse), is_long), cell = llvm::find_if(llvm::reverse(fine), is_long);
  return row != coarse.rend() && cell != fine.rend() && *cell <= kLongestCellAxis && *row > kLongestCellAxis &&
         *row % *cell == 0;
}

bool fits_vectors(const Shape& shape) {
  return llvm::isPowerOf2_64(shape.back()) && product(shape) == shape.back() * product(without_cells(shape));
}

llvm::SmallVector<Layout> cell_layouts(const Type& type, int warps, int64_t elements) {
  const Shape& shape = type.shape;
  const int row = row_axis(shape);
  const Shape cells = without_cells(shape);
  if (cells == shape) return {};
  auto order = llvm::to_vector<4>(llvm::seq(static_cast<int>(shape.size())));
  std::rotate(order.begin() + row, order.begin() + row + 1, order.end());

  llvm::SmallVector<Layout> layouts;
  const int64_t width = product(llvm::ArrayRef(shape).drop_front(row + 1));
  // Integers have mostly been widened from bytes.
  const int64_t longest = kLongestRunBytes / (type.element.is_integer() ? 1 : type.element.bytes());
  if (std::lcm(width, elements) > longest) return {};
  for (int64_t run = 1; run <= std::min(fair_share(product(cells), warps), kVectorBytes) && shape[row] % run == 0;
       run *= 2) {
    // The shorter runs so far were no such multiples.
    if (run * width == std::lcm(width, elements)) layouts.clear();
    if (run * width > longest) break;
    const Layout blocked = blocked_layout(cells, order, run, warps);
    auto axes = digits_of_axes(blocked);
    for (const int axis : llvm::seq(blocked.rank())) {
      // The members of a cell's row get the lowest registers, in the order of memory.
      if (cells[axis] != shape[axis])
        axes[axis] = {{Owner::Register, shape[axis], axis > row ? -axis : blocked.registers() + row - axis}};
    }
    layouts.emplace_back(axes);
  }
  return layouts;
}

std::optional<Layout> unpadded_layout(const Op& access, int warps, Assumptions& facts) {
  const int axis = contiguous_axis(access);
  if (axis < 0 || !is_pixel_type(access_of(access).element()) || (access.result_count() && is_halo(access.result())))
    return std::nullopt;
  Shape part = access.as<AccessAttributes>().shape;
  const int64_t length = part[axis], odd = length >> llvm::countr_zero<uint64_t>(length);
  if (odd > kLongestCellAxis || coalesced_layout(access, warps, facts).extent(axis) == length) return std::nullopt;
  part[axis] /= odd;
  const int64_t vector = vector_limit(access, fair_share(product(part), warps), facts).width;
  const Layout blocked = blocked_layout(part, memory_order(access), vector, warps);
  auto axes = digits_of_axes(blocked);
  axes[axis].push_back({Owner::Register, odd, blocked.registers()});
  return Layout(axes);
}

Layout with_longest_run(const Layout& layout, int axis, Element element, bool must_be_short) {
  if (axis < 0) return layout;
  auto axes = digits_of_axes(layout);
  int64_t stride = -std::ssize(axes[axis]);
  for (Digit& digit : axes[axis]) {
    if (digit.owner != Owner::Register) break;
    digit.stride = stride++;
  }
  const Layout ordered(axes);
  return !must_be_short || ordered.run_length(axis) * element.bytes() <= kLongestRunBytes ? ordered : layout;
}

std::optional<RegroupedStore> regrouped_store(const Kernel& kernel, const Op& store, const Layout& layout,
                                              Assumptions& facts) {
  const int axis = store.is(OpKind::Store) ? contiguous_axis(store) : -1;
  if (axis < 0) return std::nullopt;
  const Access access = access_of(store);
  const int64_t run = layout.run_length(axis);
  const bool has_cells =
      !llvm::isPowerOf2_64(run) || (is_pixel_type(access.element()) && run * access.element().bytes() > kVectorBytes);
  const int warps = warps_at(kernel, store);
  if (!has_cells || llvm::count_if(store.operands(), needs_layout) != 1 || !needs_layout(access.data) ||
      access.data->shape() != store.as<AccessAttributes>().shape || may_be_shared(kernel, access.base) ||
      !layout.unused_digits(warps).empty())
    return std::nullopt;

  const AccessPattern pattern(store, facts);
  double least = pattern.work(layout, warps).issue_slots();
  std::optional<RegroupedStore> best;
  for (int64_t vector = kVectorBytes / access.element().bytes(); vector >= 1; vector /= 2) {
    const auto coalesced = coalesced_in_warps(layout, memory_order(store), vector);
    if (!coalesced) continue;
    const Work work = pattern.work(*coalesced, warps) + conversion_work(kernel, *access.data, layout, *coalesced);
    if (work.issue_slots() >= least) continue;
    least = work.issue_slots();
    best = {*coalesced, work};
  }
  return best;
}

}  // namespace tile2cu::transforms
