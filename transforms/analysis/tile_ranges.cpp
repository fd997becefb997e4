#include "transforms/analysis/tile_ranges.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/builder.h"
#include "ir/schedule.h"

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

bool is_integer_tile(const Value* value) { return !value->type.is_scalar() && value->element().is_integer(); }

}  // namespace

Range TileRanges::of(const Value* value) {
  return value->type.is_scalar() ? scalars_.range(value) : overall_.lookup_or(value, Range::of(value->element()));
}

Range TileRanges::unwrapped(const Op& op) {
  return unwrapped_range(op, [&](const Value* operand) { return of(operand); });
}

Range TileRanges::latest(const Value* value) {
  if (const auto found = latest_.find(value); found != latest_.end()) return found->second;
  return value->type.is_scalar() ? scalars_.range(value) : Range::of(value->element());
}

std::optional<int64_t> TileRanges::present_number(const Op& op) {
  llvm::SmallVector<Constant, 3> numbers;
  for (const Value* operand : op.is(OpKind::Pick) ? op.operands().take_front() : op.operands()) {
    if (!operand->element().is_integer()) return std::nullopt;
    const Range range = latest(operand);
    if (range.low != range.high || !range.fits(Scalar::I64)) return std::nullopt;
    numbers.push_back({static_cast<int64_t>(range.low)});
  }
  if (op.is(OpKind::Pick)) {
    const int64_t position = numbers[0].integer, count = std::ssize(op.operands()) - 1;
    return integer_of(op.operand(position >= 0 && position < count ? 1 + position : count));
  }
  const auto number = evaluate(op.as<Arithmetic>(), numbers, op.operand(0)->element(), op.result()->element());
  return number ? std::optional(number->integer) : std::nullopt;
}

void TileRanges::follow_scalar(const Op& op) {
  const auto number = present_number(op);
  if (number && Range{*number, *number}.fits(op.result()->element())) {
    latest_[op.result()] = {*number, *number};
  } else {
    latest_.erase(op.result());
  }
}

void TileRanges::record(const Value* value, const Range& range) {
  const Range promised = latest_[value] = range.narrowed(value->promise);
  Range& all = overall_.try_emplace(value, promised).first->second;
  all = all.hull(promised);
}

Range TileRanges::derive(const Value* value) {
  const Op& op = *value->op();
  const Range any = Range::of(value->element());
  switch (op.kind) {
    case OpKind::Iota:
      return scalars_.range(value);
    case OpKind::Assume:
      return latest(op.operand(0)).narrowed(op.as<Promise>());
    case OpKind::Concatenate: {
      Range all = latest(op.operand(0));
      for (const Value* part : op.operands()) all = all.hull(latest(part));
      return all;
    }
    case OpKind::Slide: {
      Range all = latest(op.operand(0));
      for (const Value* window : op.operands()) all = all.hull(latest(window));
      const int64_t terms = op.as<Sliding>().math == Math::Add ? op.as<Sliding>().width : 1;
      const Range exact{all.low * terms, all.high * terms};
      return exact.within(any) ? exact : any;
    }
    case OpKind::If:
      return latest(op.region(0).yield()->operand(value->index()))
          .hull(latest(op.region(1).yield()->operand(value->index())));
    case OpKind::Elementwise: {
      const Range exact = unwrapped_range(op, [&](const Value* operand) { return latest(operand); });
      return exact.within(any) ? exact : any;
    }
    default:
      return is_view(op) || op.is(OpKind::Shuffle) || op.is(OpKind::Gather) ? latest(op.operand(0)) : any;
  }
}

void TileRanges::visit_loop(Op& loop) {
  constexpr int64_t kMostTrips = 512, kMostWeights = 81, kRoundsToSettle = 3;
  llvm::SmallVector<IterArg> tiles;
  for (unsigned i = 0; i < loop.result_count(); ++i) {
    if (is_integer_tile(loop.result(i))) tiles.push_back(carried(loop, i));
  }
  auto state = llvm::map_to_vector(tiles, [&](const IterArg& tile) { return latest(tile.initial_value()); });
  const auto trips = trip_count(loop);
  const bool is_counted = trips && *trips <= kMostTrips;
  const Value* index = is_counted && !tiles.empty() ? loop.region().argument(0) : nullptr;
  if (index && (index->element() != Scalar::I32 || loop.as<LoopHints>().wraps_in || loop.as<LoopHints>().may_descend))
    index = nullptr;
  for (int64_t trip = 0; !is_counted || trip < *trips; ++trip) {
    const bool is_spent = budget_ < 0;
    // Each trip may have its own weight.
    const bool knows_index = index && !is_spent && *trips <= kMostWeights;
    if (knows_index) {
      const int64_t number = *integer_of(loop.operand(0)) + trip * *integer_of(loop.operand(2));
      latest_[index] = {number, number};
    } else if (index) {
      latest_.erase(index);
    }
    for (const auto [tile, range] : llvm::zip(tiles, state)) {
      if (is_spent) range = Range::of(tile.argument->element());
      record(tile.argument, range);
    }
    visit(loop.region());
    bool has_grown = false;
    for (const auto [tile, range] : llvm::zip(tiles, state)) {
      const Range next = range.hull(latest(tile.next_value()));
      if (next == range) continue;
      has_grown = true;
      range = is_counted || trip < kRoundsToSettle ? next : Range::of(tile.argument->element());
    }
    if (!has_grown && !knows_index) break;
  }
  for (const auto [tile, range] : llvm::zip(tiles, state)) record(tile.result, range);
}

void TileRanges::visit(const Block& block) {
  for (Op* op = block.front(); op; op = op == block.yield() ? nullptr : op->next()) {
    --budget_;
    if (is_loop(*op)) {
      visit_loop(*op);
      continue;
    }
    for (const auto& region : op->regions()) visit(*region);
    if ((op->is(OpKind::Elementwise) || op->is(OpKind::Pick)) && op->result()->type.is_scalar() &&
        op->result()->element().is_integer())
      follow_scalar(*op);
    for (const Value* result : op->results()) {
      if (is_integer_tile(result)) record(result, derive(result));
    }
  }
}

}  // namespace tile2cu::transforms
