#include "transforms/tile/member_choices.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/Support/MathExtras.h>

#include "ir/analysis/effects.h"
#include "transforms/analysis/constant_tiles.h"
#include "transforms/layout/cells.h"
#include "transforms/layout/flow.h"
#include "transforms/layout/windows.h"

namespace tile2cu::transforms {
namespace {

/// Where the result's elements along `axis` come from, if that does not depend on the other axes.
std::optional<Numbers> positions_along(const Op& op, size_t axis, bool any_offsets) {
  const int64_t length = op.result()->shape()[axis];
  Value* operand = op.operand(1 + axis);
  if (op.is(OpKind::Gather)) {
    operand = without_broadcast(operand);
    const bool is_own = operand->type.size() == 1 || operand->shape()[axis] == operand->type.size();
    return is_own ? numbers_in(operand, length) : std::nullopt;
  }
  const bool is_cut = length < op.operand(0)->shape()[axis];
  if (is_cut && !any_offsets && !integer_of(operand)) return std::nullopt;
  Numbers positions;
  for (int64_t i = 0; i < length; ++i)
    positions.push_back((is_cut ? integer_of(operand).value_or(0) : 0) + i * op.as<Steps>().steps[axis]);
  return positions;
}

/// With the smallest cells that make the positions, on an axis of length `whole`.
std::optional<MemberChoice> choice_for(const Numbers& positions, int64_t whole, bool may_be_one_cell) {
  for (int64_t size = 1; size <= std::min(kLongestCellAxis, whole); ++size) {
    const int64_t cells = whole / size, count = std::ssize(positions) / cells;
    if (whole % size != 0 || std::ssize(positions) % cells != 0 || count > kLongestCellAxis ||
        (cells == 1 && size > 1 && !may_be_one_cell))
      continue;
    const auto repeats = [&](int64_t i) {
      const int64_t member = positions[i % count];
      return member >= 0 && member < size && positions[i] == i / count * size + member;
    };
    if (llvm::all_of(llvm::seq(std::ssize(positions)), repeats))
      return MemberChoice{size, Shape(positions.begin(), positions.begin() + count)};
  }
  return std::nullopt;
}

/// The part with length 1 at `starts` on the axes where those are not negative.
Value* part_at(Builder& builder, Value* tile, const Shape& starts) {
  Shape shape = tile->shape();
  Values offsets;
  for (const auto [length, start] : llvm::zip(shape, starts)) {
    if (start >= 0) length = 1;
    offsets.push_back(builder.integer(Scalar::I32, std::max<int64_t>(start, 0)));
  }
  return builder.window(tile, shape, offsets, Shape(shape.size(), 1));
}

bool is_factor(const Value* tile) {
  return llvm::any_of(tile->uses(), [](const Use& use) {
    const Op& user = *use.user;
    return user.is(OpKind::Mma) ? use.index < 2 : (is_view(user) || user.is(Math::Convert)) && is_factor(user.result());
  });
}

}  // namespace

std::optional<MemberChoices> member_choices(const Op& op, bool any_offsets) {
  if (!op.is(OpKind::Window) && !op.is(OpKind::Gather)) return std::nullopt;
  const Shape& whole = op.operand(0)->shape();
  if (whole.size() != op.result()->shape().size()) return std::nullopt;
  MemberChoices choices;
  int64_t cells = 1;
  for (const auto [axis, length] : llvm::enumerate(whole)) {
    const auto positions = positions_along(op, axis, any_offsets);
    // A few rows of a tile are more likely a stencil's than a cell's.
    const auto choice = positions ? choice_for(*positions, length, axis + 1 == whole.size()) : std::nullopt;
    if (!choice) return std::nullopt;
    choices.push_back(*choice);
    cells *= length / choice->size;
  }
  // Otherwise layouts pad the cells, as they do a halo's, and a padded tile is reshaped by way of shared memory.
  const bool fill_threads = llvm::isPowerOf2_64(cells) ? cells >= kWarpSize : cells % kWarpgroupSize == 0;
  return fill_threads ? std::optional(choices) : std::nullopt;
}

bool stays_in_registers(const Op& op) {
  constexpr size_t kMostUses = 64;
  const Value* tile = op.operand(0);
  const auto is_in_registers = [](const Op& chooser) {
    return member_choices(chooser) && !is_halo(chooser.result()) && !is_factor(chooser.result());
  };
  if (!is_in_registers(op) || tile->uses().size() > kMostUses || (tile->op() && is_shifted_window(*tile->op())))
    return false;
  return llvm::all_of(tile->uses(),
                      [&](const Use& use) { return !reads_from_shared(use) || is_in_registers(*use.user); });
}

Value* choose_members(Builder& builder, Value* tile, llvm::ArrayRef<MemberChoice> choices) {
  // Each axis that is chosen from becomes one for the cells, unless it is a single one, and one for their members.
  Shape split, starts;
  llvm::SmallVector<std::pair<int, const Shape*>, 3> chosen;
  for (const auto [length, choice] : llvm::zip(tile->shape(), choices)) {
    const bool is_whole = choice.size == 1 && choice.members.size() == 1;
    if (is_whole || length > choice.size) split.push_back(length / choice.size);
    starts.resize(split.size(), -1);
    if (is_whole) continue;
    chosen.emplace_back(split.size(), &choice.members);
    split.push_back(choice.size);
    starts.push_back(llvm::all_equal(choice.members) ? choice.members.front() : -1);
  }
  tile = part_at(builder, builder.reshape(tile, split), starts);
  for (const auto& [axis, members] : chosen) {
    Shape shape = tile->shape(), own(shape.size(), -1);
    shape[axis] = std::ssize(*members);
    Value* joined = starts[axis] >= 0 ? builder.broadcast(tile, shape) : nullptr;
    for (const int64_t member : joined ? Shape() : *members) {
      own[axis] = member;
      Value* next = part_at(builder, tile, own);
      joined = joined ? builder.concatenate(joined, next, axis) : next;
    }
    tile = joined;
  }
  return tile;
}

}  // namespace tile2cu::transforms
