#include "transforms/layout/windows.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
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

}  // namespace

bool is_shifted_window(const Op& op) {
  if (!op.is(OpKind::Window)) return false;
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
    return is_shifted_window(user) || ((is_view(user) || user.is(Math::Convert)) && is_halo(user.result()));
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

Layout window_layout(const Op& window, int warps) {
  // Longer runs of narrow elements would leave a thread few rows.
  constexpr int64_t kLongestRun = 8;
  Shape shape = window.result()->shape();
  const AxisSource source = trace_axes(window.operand(0));
  int axis = static_cast<int>(llvm::find(source.axes, halo_axis(source.tile)) - source.axes.begin());
  if (axis == static_cast<int>(shape.size()) || shape[axis] == 1) axis = last_long_axis(shape);

  // Single elements lie side by side in a warp's lanes, where they meet no bank conflict.
  Value* offset = window.operand(1 + axis);
  int64_t run =
      std::min({kVectorBytes / window.result()->element().bytes(), kLongestRun, fair_share(product(shape), warps),
                static_cast<int64_t>(llvm::bit_ceil<uint64_t>(shape[axis]))});
  const int64_t step = window.as<Steps>().steps[axis];
  if (!is_constant_once_unrolled(offset)) run = std::min(run, step == 1 ? ScalarAnalysis().divisor(offset) : 1);
  if (step > kLongestStep) run = 1;
  shape[axis] = static_cast<int64_t>(llvm::alignTo(shape[axis], run));

  auto order = llvm::to_vector<4>(llvm::seq<int>(static_cast<int>(shape.size())));
  order.erase(order.begin() + axis);
  order.push_back(axis);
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

int64_t reads_of_window(const Op& window, const Layout& layout) {
  int64_t reads = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const Layout::Digits& digits = layout.digits(axis);
    const int64_t run = !digits.empty() && digits.front().owner == Owner::Register ? digits.front().extent : 1;
    const int64_t reach = is_constant_once_unrolled(window.operand(1 + axis))
                              ? window.operand(0)->shape()[axis] - window.result()->shape()[axis]
                              : 0;
    reads *= (run + reach) * layout.extent(axis, Owner::Register) / run;
  }
  return reads;
}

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
