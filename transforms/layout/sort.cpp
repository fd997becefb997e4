#include "transforms/layout/sort.h"

#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/sorting.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"

namespace tile2cu::transforms {
namespace {

using Axes = llvm::SmallVector<Layout::Digits, 3>;

int64_t power_above(int64_t count) { return static_cast<int64_t>(llvm::bit_ceil<uint64_t>(count)); }
int64_t power_below(int64_t count) { return static_cast<int64_t>(llvm::bit_floor<uint64_t>(count)); }

/// As few as leave no thread idle, since steps within a thread are the cheapest; more if the keys crowd the registers.
int64_t threads_for_line(const Op& sort, int warps) {
  const Type& type = sort.operand(0)->type;
  const int64_t length = type.shape[sort.as<Ordering>().axis], threads = int64_t{warps} * kWarpSize;
  const int64_t most_keys = gives_positions(sort) || type.element.bytes() == 8 ? 32 : 64;
  const int64_t wanted =
      std::max(power_below(threads / (type.size() / length)), power_above(llvm::divideCeilSigned(length, most_keys)));
  return std::min({wanted, power_below(threads), power_above(length) / 2});
}

/// Merges end in runs of the odd factor of a thread's keys, which are sorted anew. So that factor stays small.
int64_t keys_for_whole_line(int64_t length, int64_t threads) {
  const int64_t keys = llvm::divideCeilSigned(length, threads);
  return threads == 1 ? keys : static_cast<int64_t>(llvm::alignTo(keys, std::max<int64_t>(power_above(keys) / 8, 1)));
}

/// More keys in each thread make a longer network, and fewer rounds of it.
int64_t keys_for_selection(int64_t length, int64_t threads, int64_t kept) {
  const int64_t steps = llvm::Log2_64(kept) + 1;
  int64_t best = 0, least = INT64_MAX;
  for (int64_t keys = std::max<int64_t>(2 * kept / threads, 1);; keys *= 2) {
    const SelectionRounds narrowing = selection_rounds_of(length, keys * threads, kept);
    const int64_t held = std::min(keys, kept), halvings = llvm::Log2_64(threads * held / kept);
    const int64_t cost = narrowing.rounds * (keys * (steps * (steps - 1) / 2 + 2) + held * steps * halvings);
    if (cost < least) std::tie(least, best) = std::pair(cost, keys);
    if (narrowing.rounds == 1) return best;
  }
}

Layout::Digits thread_digits(int64_t threads) {
  return {{Owner::Lane, std::min<int64_t>(threads, kWarpSize), 1},
          {Owner::Warp, std::max<int64_t>(threads / kWarpSize, 1), 1}};
}

/// Spreads the lines over the groups of `threads`. Their registers come after two digits of the sorted axis.
Axes line_digits(const Shape& shape, int sorted_axis, int64_t threads, int warps) {
  Axes axes(shape.size());
  int64_t lane_stride = thread_digits(threads)[0].extent, warp_stride = thread_digits(threads)[1].extent;
  for (int axis = static_cast<int>(shape.size()) - 1, order = 3; axis >= 0; --axis, ++order) {
    if (axis == sorted_axis) continue;
    const int64_t lanes = std::min(kWarpSize / lane_stride, power_above(shape[axis]));
    const int64_t left = llvm::divideCeilSigned(shape[axis], lanes), own_warps = std::min(warps / warp_stride, left);
    axes[axis] = {{Owner::Lane, lanes, lane_stride},
                  {Owner::Warp, own_warps, warp_stride},
                  {Owner::Register, llvm::divideCeilSigned(left, own_warps), order}};
    lane_stride *= lanes;
    warp_stride *= own_warps;
  }
  return axes;
}

bool narrows(const Op& sort) {
  const auto& ordering = sort.as<Ordering>();
  return ordering.layout.extent(ordering.axis) < sort.operand(0)->shape()[ordering.axis];
}

/// A warp counts a stretch of neighbours, in their order. Lanes end with neighbouring results.
SortLayouts radix_layouts(const Type& type, int axis, int warps) {
  const Digit lanes{Owner::Lane, kWarpSize, 1}, all_warps{Owner::Warp, warps, 1};
  const Digit keys{Owner::Register, llvm::divideCeilSigned(type.size(), int64_t{warps} * kWarpSize), 1};
  Axes before(type.rank()), after(type.rank());
  before[axis] = {lanes, keys, all_warps};
  after[axis] = {lanes, all_warps, keys};
  return {Layout(before), Layout(after)};
}

/// One bit of a mask stands for each.
constexpr int64_t kMostOffered = 64;

}  // namespace

Layout merge_layout(const Type& type, int axis, int warps) {
  constexpr int64_t kLanesOfLine = 8;
  const int64_t length = type.shape[axis], all = int64_t{warps} * kWarpSize;
  const bool is_last = axis == type.rank() - 1;
  const int64_t wanted = std::max({power_below(all / (type.size() / length)), is_last ? kLanesOfLine : 1,
                                   power_above(llvm::divideCeilSigned(length, kMostOffered))});
  const int64_t threads = std::min({wanted, power_below(all), power_above(length)});
  const int64_t held = llvm::divideCeilSigned(length, threads);
  const int64_t vector = is_last ? std::gcd(std::gcd(held, length), kVectorBytes / type.element.bytes()) : 1;
  Axes axes = line_digits(type.shape, axis, threads, warps);
  axes[axis] = {{Owner::Register, vector, 1}};
  axes[axis].append(thread_digits(threads));
  axes[axis].push_back({Owner::Register, held / vector, 2});
  return Layout(axes);
}

bool can_merge(const Layout& layout, int axis, int64_t kept) {
  constexpr int64_t kMostHeld = 16;
  const int64_t lanes = lanes_of_line(layout, axis).extent;
  return layout.extent(axis, Owner::Warp) == 1 && layout.extent(axis, Owner::Lane) == lanes &&
         layout.extent(axis, Owner::Register) <= kMostOffered && kept <= kMostHeld * lanes;
}

SortLayouts sort_layouts(const Op& sort, int warps) {
  const Type& type = sort.operand(0)->type;
  const int axis = sort.as<Ordering>().axis;
  if (sort.as<Ordering>().key_bits) return radix_layouts(type, axis, warps);
  const int64_t length = type.shape[axis], threads = threads_for_line(sort, warps);
  int64_t kept = power_above(sort.result()->shape()[axis]);
  const int64_t keys = kept < length ? keys_for_selection(length, threads, kept) : keys_for_whole_line(length, threads);
  if (kept >= length) kept = keys * threads;

  const bool is_loaded_in_vectors = !gives_positions(sort) && axis == type.rank() - 1;
  const int64_t vector =
      is_loaded_in_vectors ? std::gcd(std::gcd(keys, length), kVectorBytes / type.element.bytes()) : 1;
  Axes before = line_digits(type.shape, axis, threads, warps), after = before;
  before[axis] = {{Owner::Register, vector, 1}};
  before[axis].append(thread_digits(threads));
  before[axis].push_back({Owner::Register, keys / vector, 2});
  const int64_t held = std::min(keys, kept);
  after[axis] = {{Owner::Register, held, 1}};
  after[axis].append(thread_digits(kept / held));
  return {Layout(before), Layout(after)};
}

bool has_long_runs(const Layout& results, const Op& sort) {
  const int bytes = std::max(sort.result()->element().bytes(), sort.results().back()->element().bytes());
  return results.run_length(sort.as<Ordering>().axis) * bytes > kVectorBytes;
}

Buffer sorted_buffer(const Kernel& kernel, const Op& sort, int written_axis) {
  const Value& tile = *sort.operand(0);
  const auto& ordering = sort.as<Ordering>();
  Buffer buffer = buffer_for(tile, ordering.axis);
  if (!narrows(sort)) {
    const Layout& written = tile.storage == Storage::Registers ? tile.layout : ordering.layout;
    buffer = conflict_free_buffer(kernel, tile, written, ordering.layout);
  } else if (written_axis != ordering.axis) {
    buffer.padding = kVectorBytes / tile.element().bytes();
  }
  buffer.is_operand = true;
  return buffer;
}

bool can_sort_in_place(const Op& sort, const Value* shared) {
  const Buffer& buffer = buffer_of(shared);
  return !narrows(sort) ||
         (shared->op()->is(OpKind::Slot) && !buffer.swizzle && buffer.column_axis() == sort.as<Ordering>().axis);
}

}  // namespace tile2cu::transforms
