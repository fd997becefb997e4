#include "transforms/cost/conversions.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "ir/analysis/slices.h"
#include "ir/roles.h"
#include "ir/shuffles.h"
#include "transforms/cost/bank_conflicts.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"
#include "transforms/memory/buffers.h"

namespace tile2cu::transforms {
namespace {

constexpr Work kWarpBarriers{.barriers = 0.5};

/// One before the buffer is read, and mostly one before it is written again. Those of a lone warp cost little.
Work barriers_around(const Kernel& kernel, const Value& tile) {
  return warps_in(kernel, *tile.block()) > 1 ? Work{.barriers = 2} : kWarpBarriers;
}

Work work_of(const ShuffleRoutes& routes, Element element, const Layout& to) {
  const Work shuffle{.instructions = 1, .shared_cycles = 1}, select{.instructions = 1};
  const auto choices = static_cast<double>(routes.choices());
  const double words = static_cast<double>(to.registers()) * (element.bytes() > 4 ? 2 : 1);
  return (shuffle * (routes.crosses_lanes() ? choices : 0) + select * (choices - 1)) * words;
}

/// Where lanes lie along the rows of a buffer for windows, the pass `pad-rows` spreads them over the banks.
Work work_with_best_rows(Buffer buffer, const SharedTransfer& transfer, const Value* whole = nullptr,
                         const Value* view = nullptr) {
  constexpr int64_t kMostLanesInRow = 2;
  const Work plain = shared_work(buffer, transfer, whole, view);
  if (transfer.axis < 0 || transfer.axis >= transfer.layout.rank() ||
      transfer.layout.extent(transfer.axis, Owner::Lane) > kMostLanesInRow)
    return plain;
  buffer.padding += kVectorBytes / buffer.type.element.bytes();
  const Work padded = shared_work(buffer, transfer, whole, view);
  return padded.shared_cycles <= kPaddingGain * plain.shared_cycles ? padded : plain;
}

}  // namespace

Work trip_work(const Kernel& kernel, const Value& tile, const Layout& from, const Layout& to) {
  const Buffer buffer = conflict_free_buffer(kernel, tile, from, to);
  return shared_work(buffer, write_transfer(kernel, buffer, from, warps_in(kernel, *tile.block()))) +
         shared_work(buffer, plain_transfer(buffer, to)) +
         (stays_in_warps(from, to, warps_in(kernel, *tile.block())) ? kWarpBarriers : barriers_around(kernel, tile));
}

std::optional<Work> shuffle_work(const Value& tile, const Layout& from, const Layout& to, const Op* window) {
  if (window && is_shifted_window(*window)) return std::nullopt;
  const auto routes = shuffle_routes(from, tile.shape(), to, window ? window->result()->shape() : tile.shape());
  if (!routes) return std::nullopt;
  for (const Route& route : routes->routes) {
    // Registers cannot be indexed at run time.
    if (!route.target && route.source.owner == Owner::Register && window &&
        !is_constant_once_unrolled(window->operand(1 + route.axis)))
      return std::nullopt;
  }
  return work_of(*routes, tile.element(), to);
}

Work shuffle_work(const Op& shuffle) {
  return work_of(shuffle_routes(shuffle), shuffle.result()->element(), shuffle.result()->layout);
}

Work conversion_work(const Kernel& kernel, const Value& tile, const Layout& from, const Layout& to) {
  if (from.same_threads(to)) return {};
  const Work trip = trip_work(kernel, tile, from, to);
  const auto shuffles = shuffle_work(tile, from, to);
  return shuffles && shuffles->issue_slots() <= trip.issue_slots() ? *shuffles : trip;
}

Work staging_work(const Kernel& kernel, const Value& tile, const Layout& from) {
  const Buffer buffer = source_buffer(tile, true);
  return work_with_best_rows(buffer, plain_transfer(buffer, from)) + barriers_around(kernel, tile);
}

Work read_back_work(const Value& tile, const Layout& to) {
  const Buffer buffer = source_buffer(tile, true);
  return work_with_best_rows(buffer, plain_transfer(buffer, to));
}

Work view_work(const Op& view, const Layout& to) {
  const AxisSource source = trace_axes(view.operand(0));
  const Buffer buffer = source_buffer(*source.tile, is_shifted_window(view));
  auto axis = static_cast<int>(llvm::find(source.axes, buffer.column_axis()) - source.axes.begin());
  int64_t vector = kVectorBytes / buffer.type.element.bytes();
  if (!view.is(OpKind::Window)) {
    vector = axis == view.operand(0)->type.rank() - 1 ? std::gcd(vector, buffer.columns()) : 1;
    axis = to.rank() - 1;
  } else if (axis == to.rank() || view.as<Steps>().steps[axis] > kLongestStep) {
    vector = 1;
  } else if (Value* offset = view.operand(1 + axis); !is_constant_once_unrolled(offset)) {
    vector = std::min(vector, ScalarAnalysis().divisor(offset));
  }
  if (vector > 1) vector = std::gcd(vector, to.run_length(axis));
  const SharedTransfer transfer{axis, vector, false, to};
  return is_shifted_window(view) ? work_with_best_rows(buffer, transfer, source.tile, view.result())
                                 : shared_work(buffer, transfer, source.tile, view.result());
}

Work view_trip_work(const Kernel& kernel, const Op& view, const Layout& from, const Layout& to) {
  constexpr size_t kMostCounted = 16;
  const Value& tile = *view.operand(0);
  if (is_staged_alone(view)) {
    const Buffer buffer = source_buffer(*view.result(), false);
    return part_work(buffer, plain_transfer(buffer, from), tile.shape(), view.operands().drop_front()) +
           shared_work(buffer, plain_transfer(buffer, to)) + barriers_around(kernel, tile);
  }
  const auto windows =
      llvm::count_if(tile.uses().take_front(kMostCounted), [](const Use& use) { return use.user->is(OpKind::Window); });
  return staging_work(kernel, tile, from) * (1 / std::max<double>(windows, 1)) + view_work(view, to);
}

}  // namespace tile2cu::transforms
