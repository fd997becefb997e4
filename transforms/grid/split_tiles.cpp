// Shares the tile of a long product among two or four blocks, for a grid that would leave most of the GPU idle. Rows
// and columns are cut, never K, so each sum keeps its order and its bits. The launcher widens the grid along x.
//
//   %x = block_id                            %part = remainder block_id, 2
//   %c: f32[128x128] = for { mma }     ->    %x = div block_id, 2
//                                            %c: f32[128x64] = for { mma }
#include "transforms/grid/split_tiles.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"
#include "transforms/hints.h"
#include "transforms/tile/strip_mine.h"

namespace tile2cu::transforms {
namespace {

/// A shorter loop takes little longer than its launch.
constexpr int64_t kFewestIterations = 16;
/// A warpgroup's rows, and as many columns as still hide the loads of those.
constexpr std::array<int64_t, 2> kShortestParts{64, 32};

bool require_long(const Op& loop, Assumptions& facts) {
  if (!loop.is(OpKind::For)) return false;
  const auto first = integer_of(loop.operand(0)), step = integer_of(loop.operand(2));
  return first == 0 && step > 0 && step < INT32_MAX &&
         facts.require_range(loop.operand(1), (kFewestIterations - 1) * *step + 1, INT64_MAX);
}

/// The parts along each axis. Square ones load the least.
std::optional<std::array<int64_t, 2>> cuts_for(const Shape& shape, int parts) {
  std::array<int64_t, 2> cuts{1, 1};
  const auto length = [&](int axis) { return shape[axis] / cuts.at(axis); };
  const auto can_halve = [&](int axis) { return length(axis) % (2 * kShortestParts.at(axis)) == 0; };
  for (; parts > 1; parts /= 2) {
    const int axis = can_halve(0) && (length(0) > length(1) || !can_halve(1)) ? 0 : 1;
    if (!can_halve(axis)) return std::nullopt;
    cuts.at(axis) *= 2;
  }
  return cuts;
}

/// Whether the parts can run side by side: they do nothing but store, each its own elements, which nothing reads.
bool are_independent(const Kernel& kernel, const Op& parts) {
  bool independent = true;
  walk(kernel.body, [&](Op& op) {
    if (!has_effect(op) || op.is(OpKind::Check)) return;
    independent &= parts.region().contains(op.block()) &&
                   llvm::all_of(conflicts_in(kernel, kernel.body, op), [&](const Op* other) { return other == &op; });
  });
  return independent;
}

void keep_one_iteration(Op& loop, Value* index) {
  loop.region().argument(0)->replace_uses_with(index);
  move_out(loop.region());
  loop.erase();
}

/// Gives the block's part, and leaves the program its own grid.
Value* widen_grid(Kernel& kernel, int parts) {
  for (const OpKind kind : {OpKind::BlockId, OpKind::BlockCount}) {
    for (Op* op : collect(kernel.body, kind)) {
      if (op->as<Axis>().axis != 0) continue;
      Builder builder(op);
      Value* wide = builder.create(kind, {}, {Type{Scalar::U32}}, Axis{0})->result();
      op->result()->replace_uses_with(&builder.math(Math::Div, wide, parts)->describe_as(*op->result()));
      op->erase();
    }
  }
  Builder builder(kernel.body.front());
  builder.location = nullptr;
  Value* id = builder.create(OpKind::BlockId, {}, {Type{Scalar::U32}}, Axis{0})->result();
  Value* part = builder.convert(builder.math(Math::Remainder, id, parts), Scalar::I32);
  part->name = "part";
  return part;
}

}  // namespace

bool may_split_tiles(const Kernel& source) {
  // Hints are about the program's own tile.
  if (source.signature.cluster > 1 ||
      llvm::any_of(kPlanHints, [&](llvm::StringRef key) { return source.hint(key.str()).has_value(); }))
    return false;
  bool has_product = false, is_plain = true;
  walk(source.body, [&](Op& op) {
    has_product |=
        op.is(OpKind::Mma) && enclosing_loop(op) && op.result()->type.rank() == 2 && cuts_for(op.result()->shape(), 2);
    // Other warps would add the terms of a reduction in another order.
    is_plain &= !is_combination(op) && !op.is(OpKind::SharedArray) && !op.is(OpKind::Specialize) &&
                (!has_effect(op) || op.is(OpKind::Store) || op.is(OpKind::Check));
  });
  return has_product && is_plain;
}

void split_tiles(Kernel& kernel, const Plan& plan) {
  if (plan.parts == 1) return;
  const std::vector<Op*> products = collect(kernel.body, OpKind::Mma);
  const auto product = llvm::find_if(products, [](const Op* op) { return enclosing_loop(*op); });
  if (product == products.end() || (*product)->result()->type.rank() != 2) return;
  Value* sums = (*product)->result();
  const auto cuts = cuts_for(sums->shape(), plan.parts);
  Assumptions facts(kernel, plan);
  if (!cuts || !require_long(*enclosing_loop(**product), facts)) return;

  Value* part = widen_grid(kernel, plan.parts);
  for (const int axis : {0, 1}) {
    if (cuts->at(axis) == 1) continue;
    Op* loop = cut_into_parts(kernel, sums, axis, cuts->at(axis));
    if (!loop || !are_independent(kernel, *loop)) return;
    Builder builder(loop);
    keep_one_iteration(*loop, cuts->at(axis) == plan.parts
                                  ? part
                                  : builder.math(axis == 0 ? Math::Div : Math::Remainder, part, cuts->at(1)));
  }
  kernel.schedule.parts = plan.parts;
}

}  // namespace tile2cu::transforms
