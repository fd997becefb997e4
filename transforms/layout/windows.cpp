#include "transforms/layout/windows.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "transforms/cost/conversions.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/flow.h"
#include "transforms/layout/vectors.h"

namespace tile2cu::transforms {
namespace {

int last_long_axis(const Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis > 0 && shape[axis] == 1) --axis;
  return axis;
}

/// Makes each thread's rows adjacent, and repeats the layout along `axis`: in further `warps`, then in each thread.
Layout with_patches(const Layout& blocked, int axis, int64_t repeats, const Digit& warps = {Owner::Warp, 1, 1}) {
  llvm::SmallVector<Layout::Digits, 3> axes;
  for (int other = 0; other < blocked.rank(); ++other) {
    Layout::Digits& digits = axes.emplace_back(blocked.digits(other));
    if (other == axis) {
      digits.append({warps, {Owner::Register, repeats, blocked.registers()}});
    } else if (!digits.empty() && digits.back().owner == Owner::Register) {
      std::ranges::rotate(digits, digits.end() - 1);
    }
  }
  return Layout(axes);
}

llvm::SmallVector<int, 4> order_ending_in(int axis, const Shape& shape) {
  auto order = llvm::to_vector<4>(llvm::seq<int>(static_cast<int>(shape.size())));
  order.erase(order.begin() + axis);
  order.push_back(axis);
  return order;
}

/// How far windows like this one move along each axis, where their offsets are constants.
Shape reach_of(const Op& window) {
  Shape reach;
  for (const auto [axis, length] : llvm::enumerate(window.result()->shape()))
    reach.push_back(is_constant_once_unrolled(window.operand(1 + axis)) ? window.operand(0)->shape()[axis] - length
                                                                        : 0);
  return reach;
}

/// Where windows move along two axes but not along `axis`, as over pixels with many channels, a thread that has fewer
/// of those has more neighbours, which share more reads.
Layout with_fewer_channels(const Op& window, const Layout& usual, int axis, int warps) {
  const Shape &shape = window.result()->shape(), reach = reach_of(window);
  const auto moving = llvm::filter_to_vector(llvm::seq(usual.rank()), [&](int other) { return reach[other] > 0; });
  if (moving.size() != 2 || reach[axis] > 0 || product(window.as<Steps>().steps) != 1) return usual;
  const int64_t bytes = window.result()->element().bytes();
  const auto cost = [&](const Layout& layout) {
    // Each narrow element is also taken out of its word.
    const double each = view_work(window, layout).issue_slots() / static_cast<double>(layout.registers()) + (bytes < 4);
    return each * static_cast<double>(reads_of_windows(layout, reach));
  };
  Layout best = usual;
  double least = cost(usual) * (1 - kLayoutGain);
  for (int64_t run = usual.run_length(axis); run * bytes >= 4 && shape[axis] % run == 0; run /= 2) {
    for (int64_t rows = 1; rows * run <= usual.registers(); ++rows) {
      for (int64_t columns = 1; shape[moving[0]] % rows == 0 && rows * columns * run <= usual.registers(); ++columns) {
        if (shape[moving[1]] % columns != 0) continue;
        Shape patches = shape;
        patches[moving[0]] /= rows;
        patches[moving[1]] /= columns;
        const Layout blocked = blocked_layout(patches, order_ending_in(axis, shape), run, warps);
        if (blocked.registers() != run) continue;
        auto axes = llvm::map_to_vector(llvm::seq(usual.rank()), [&](int each) { return blocked.digits(each); });
        axes[moving[1]].insert(axes[moving[1]].begin(), {Owner::Register, columns, run + 1});
        axes[moving[0]].insert(axes[moving[0]].begin(), {Owner::Register, rows, run + 2});
        if (const Layout layout(axes); cost(layout) < least) least = cost(best = layout);
      }
    }
  }
  return best;
}

}  // namespace

bool is_shifted_window(const Op& op) {
  if (!op.is(OpKind::Window) || op.result()->storage == Storage::Registers) return false;
  ScalarAnalysis facts;
  for (const auto [axis, length] : llvm::enumerate(op.result()->shape())) {
    const Value* offset = op.operand(1 + axis);
    if (length == op.operand(0)->shape()[axis]) continue;
    if (op.operand(0)->shape()[axis] % length != 0 || (length > 1 && op.as<Steps>().steps[axis] != 1) ||
        integer_of(offset).value_or(facts.divisor(offset)) % length != 0)
      return true;
  }
  return false;
}

bool is_staged_alone(const Op& op) {
  constexpr size_t kMostUses = 8;
  constexpr int64_t kSmallShare = 4;
  const Value* tile = op.operand(0);
  // What is loaded or popped reaches a buffer without passing through registers.
  if (!op.is(OpKind::Window) || tile->uses().size() > kMostUses || !loads_of(trace_axes(op.operand(0)).tile).empty() ||
      defined_by(tile, OpKind::Pop))
    return false;
  int64_t parts = 0;
  for (const Use& use : tile->uses()) {
    if (reads_from_shared(use) || (use.user->is(OpKind::Window) && use.user->block() != tile->block())) return false;
    if (use.user->is(OpKind::Window)) parts += use.user->result()->type.size();
  }
  return parts * kSmallShare <= tile->type.size();
}

bool is_halo(const Value* tile) {
  return !tile->uses().empty() && llvm::all_of(tile->uses(), [](const Use& use) {
    const Op& user = *use.user;
    if (user.is(OpKind::Yield)) return user.parent()->is(OpKind::If) && is_halo(user.parent()->result(use.index));
    return reads_halo(user) || ((is_view(user) || user.is(Math::Convert)) && is_halo(user.result()));
  });
}

llvm::SmallVector<Op*, 2> loads_of(const Value* tile) {
  if (Op* load = defined_by(tile, OpKind::Load)) return {load};
  const Op* branch = defined_by(tile, OpKind::If);
  if (!branch) return {};
  llvm::SmallVector<Op*, 2> loads;
  for (const auto& side : branch->regions()) {
    const Value* given = side->yield()->operand(tile->index());
    if (const Op* relayout = defined_by(given, OpKind::ConvertLayout)) given = relayout->operand(0);
    Op* load = defined_by(given, OpKind::Load);
    if (!load || load->block() != side.get()) return {};
    loads.push_back(load);
  }
  return loads;
}

int halo_axis(const Value* tile) {
  const auto loads = loads_of(tile);
  const int contiguous = loads.empty() ? -1 : contiguous_axis(*loads.front());
  return contiguous >= 0 ? contiguous : last_long_axis(tile->shape());
}

int64_t longest_run(Element element, const Shape& shape, int axis, int warps) {
  // Longer runs of narrow elements would leave a thread few rows.
  constexpr int64_t kLongestRun = 8;
  return std::min({kVectorBytes / element.bytes(), kLongestRun, fair_share(product(shape), warps),
                   static_cast<int64_t>(llvm::bit_ceil<uint64_t>(shape[axis]))});
}

Layout window_layout(const Op& window, int warps) {
  const Shape& shape = window.result()->shape();
  const AxisSource source = trace_axes(window.operand(0));
  int axis = static_cast<int>(llvm::find(source.axes, halo_axis(source.tile)) - source.axes.begin());
  if (axis == static_cast<int>(shape.size()) || shape[axis] == 1) axis = last_long_axis(shape);

  // Single elements lie side by side in a warp's lanes, where they meet no bank conflict.
  Value* offset = window.operand(1 + axis);
  int64_t run = longest_run(window.result()->element(), shape, axis, warps);
  const int64_t step = window.as<Steps>().steps[axis];
  if (!is_constant_once_unrolled(offset)) run = std::min(run, step == 1 ? ScalarAnalysis().divisor(offset) : 1);
  if (step > kLongestStep) run = 1;
  return with_fewer_channels(window, patch_layout(shape, axis, run, warps), axis, warps);
}

Layout patch_layout(Shape shape, int axis, int64_t run, int warps) {
  shape[axis] = static_cast<int64_t>(llvm::alignTo(shape[axis], run));
  const auto order = order_ending_in(axis, shape);
  Layout best = with_patches(blocked_layout(shape, order, run, warps), axis, 1);
  // An odd factor of the warps may be one of the row's too.
  for (const int across : {warps >> llvm::countr_zero<unsigned>(warps), 1}) {
    // Fewer lanes along a row may pad it less. Eight of them still read without bank conflicts.
    for (const int64_t lanes : {32, 16, 8}) {
      Shape narrow = shape;
      narrow[axis] = std::min(shape[axis], run * lanes);
      const Layout blocked = blocked_layout(narrow, order, run, warps / across);
      const Layout layout =
          with_patches(blocked, axis, llvm::divideCeilSigned(shape[axis], across * blocked.extent(axis)),
                       {Owner::Warp, across, warps / across});
      if (layout.registers() < best.registers()) best = layout;
    }
  }
  return best;
}

Layout layout_of_patches(const Shape& shape, int warps) {
  llvm::SmallVector<Layout::Digits, 4> axes{{{Owner::Lane, kWarpSize, 1}, {Owner::Warp, warps, 1}}};
  for (size_t axis = 1; axis < shape.size(); ++axis)
    axes.push_back({{Owner::Register, shape[axis], product(llvm::ArrayRef(shape).drop_front(axis + 1))}});
  return Layout(axes);
}

int64_t reads_of_windows(const Layout& layout, const Shape& reach) {
  int64_t reads = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const Layout::Digits& digits = layout.digits(axis);
    const int64_t run = !digits.empty() && digits.front().owner == Owner::Register ? digits.front().extent : 1;
    reads *= (run + reach[axis]) * layout.extent(axis, Owner::Register) / run;
  }
  return reads;
}

int64_t reads_of_window(const Op& window, const Layout& layout) { return reads_of_windows(layout, reach_of(window)); }

std::optional<Margin> margin_for(Op& load, Builder& builder, Assumptions& facts) {
  Access access = access_of(load);
  const int axis = contiguous_axis(load);
  if (axis < 0 || access.mask || access.offsets || !access.base->type.is_scalar()) return std::nullopt;
  const int64_t vector = kVectorBytes / access.element().bytes(), length = load.as<AccessAttributes>().shape[axis];
  const Dimension& dimension = *dimension_along(access, axis);
  const auto known = facts.residue(dimension.origin, vector);
  if ((known == 0 && length % vector == 0) || !(dimension.end || dimension.extent) ||
      (!known && &builder.block() != load.block()) || !may_be_aligned(load, vector, facts, true))
    return std::nullopt;
  Value* shift = known ? builder.integer(Scalar::I32, *known)
                       : builder.math(Math::And, builder.convert(dimension.origin, Scalar::I32), vector - 1);
  if (!known) shift->name = "margin";
  return Margin{shift, static_cast<int64_t>(llvm::alignTo(known.value_or(vector - 1) + length, vector))};
}

Op* widened(Op& load, const Margin& margin, int warps, Assumptions& facts) {
  Builder builder = Builder::after(&load);
  Access access = access_of(load);
  AccessAttributes attributes = load.as<AccessAttributes>();
  const int axis = contiguous_axis(load);
  attributes.shape[axis] = margin.length;
  Dimension& dimension = *dimension_along(access, axis);
  if (!dimension.end) dimension.end = dimension.extent;
  if (dimension.origin && integer_of(margin.shift) != 0) {
    dimension.origin = builder.math(
        Math::Sub, {builder.convert(dimension.origin, Scalar::I64), builder.convert(margin.shift, Scalar::I64)});
    dimension.origin->promise.divisor = kVectorBytes / access.element().bytes();
  }
  Op* wide = builder.access(OpKind::Load, access, attributes);
  wide->result()->storage = Storage::Registers;
  wide->result()->layout = coalesced_layout(*wide, warps, facts);
  set_transfer(*wide, wide->result()->layout, facts);
  return wide;
}

}  // namespace tile2cu::transforms
