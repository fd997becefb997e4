// Unrolls the short loops that index an array of tiles. Each element of the array then is a value of its own, in place
// of a choice among all of them.
#include <llvm/ADT/STLExtras.h>

#include "ir/clone.h"
#include "transforms/passes.h"
#include "transforms/support/variation.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kMostOperations = 4096;

bool chooses_tiles(const Op& loop) {
  const Variation variation(loop.region(), {loop.region().argument(0)});
  const auto is_choice = [&](const Op* op) {
    const Op* test = op->is(Math::Select) ? defined_by(op->operand(0), Math::Equal) : nullptr;
    return test && test->result()->type.is_scalar() && !op->result()->type.is_scalar() &&
           variation.contains(test->operand(0)) && integer_of(test->operand(1));
  };
  return llvm::count_if(collect(loop.region(), OpKind::Elementwise), is_choice) >=
         std::min<int64_t>(*trip_count(loop), 2);
}

void unroll(Op& loop) {
  const Block& body = loop.region();
  Builder builder(&loop);
  Values values(loop.operands().drop_front(kLoopBounds));
  for (int64_t trip = 0, trips = *trip_count(loop); trip < trips; ++trip) {
    Cloner cloner;
    cloner.map(body.argument(0), builder.integer(body.argument(0)->element(),
                                                 *integer_of(loop.operand(0)) + trip * *integer_of(loop.operand(2))));
    for (const auto [index, value] : llvm::enumerate(values)) cloner.map(body.argument(index + 1), value);
    for (const Op* op = body.front(); op != body.yield(); op = op->next()) cloner.clone(*op, builder);
    llvm::transform(body.yield()->operands(), values.begin(), [&](Value* value) { return cloner[value]; });
  }
  for (Value* result : loop.results()) result->replace_uses_with(values[result->index()]);
  loop.erase();
}

}  // namespace

void unroll_tile_arrays(Kernel& kernel, const Attempt& attempt) {
  bool has_changed = false;
  const std::vector<Op*> loops = collect(kernel.body, OpKind::For);
  for (Op* loop : llvm::reverse(loops)) {
    if (!trip_count(*loop)) continue;
    int64_t size = 0;
    walk(loop->region(), [&](Op& /*op*/) { ++size; });
    if (size * *trip_count(*loop) > kMostOperations || !chooses_tiles(*loop)) continue;
    unroll(*loop);
    has_changed = true;
  }
  if (has_changed) simplify(kernel, attempt);
}

}  // namespace tile2cu::transforms
