// Unrolls the short loops that index an array of tiles. Each element of the array then is a value of its own, in place
// of a choice among all of them. Other loops are left to nvcc, with a warning if it cannot do what their pragma asks.
//
//   for 0, 2, 1 (%i) {                                 store data=%a
//     store data=(select (equal %i, 0), %a, ...)       store data=%b
//   }
#include "transforms/simplify/unroll.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "transforms/analysis/dependence.h"
#include "transforms/analysis/polynomials.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kMostOperations = 4096;

bool chooses_tiles(Op& loop) {
  Values counters{loop.region().argument(0)};
  for (unsigned i = 0; loop.as<LoopHints>().unroll && i < loop.result_count(); ++i) {
    const IterArg iter_arg = carried(loop, i);
    if (iter_arg.argument->type.is_scalar() && constant_of(iter_arg.initial_value()))
      counters.push_back(iter_arg.argument);
  }
  const Dependence variation(loop.region(), counters);
  const auto is_choice = [&](const Op* op) {
    const Op* test = op->is(Math::Select) ? defined_by(op->operand(0), Math::Equal) : nullptr;
    return test && test->result()->type.is_scalar() && !op->result()->type.is_scalar() &&
           variation.contains(test->operand(0)) && integer_of(test->operand(1));
  };
  return llvm::count_if(collect(loop.region(), OpKind::Elementwise), is_choice) >=
         std::min<int64_t>(*trip_count(loop), 2);
}

/// Of a `For` whose bounds lie a constant apart, as `first` and `first + 8` do.
std::optional<int64_t> trips_between(const Op& loop) {
  const auto step = loop.is(OpKind::For) ? integer_of(loop.operand(2)) : std::nullopt;
  if (step.value_or(0) <= 0) return std::nullopt;
  ScalarAnalysis facts;
  Polynomials polynomials(facts, /*ignores_wrapping=*/true);
  const auto distance = polynomials.of(loop.operand(1)).add(polynomials.of(loop.operand(0)), -1).constant();
  return distance ? std::optional(llvm::divideCeilSigned(*distance, *step)) : std::nullopt;
}

void check_pragma(Kernel& kernel, Op& loop) {
  std::optional<int>& count = loop.as<LoopHints>().unroll;
  if (count != 0 || is_constant_once_unrolled(steering_values(loop))) return;
  if (const auto trips = trips_between(loop)) {
    // A longer step is written so that it cannot overflow, which hides the count from nvcc.
    if (integer_of(loop.operand(2)) != 1) count = static_cast<int>(std::clamp<int64_t>(*trips, 1, kMostOperations));
    return;
  }
  kernel.schedule.warnings.push_back(
      {loop.location,
       "'#pragma unroll' is not honoured: the number of iterations is not a constant; give a count, as in '#pragma "
       "unroll 4', or remove it"});
}

}  // namespace

void unroll_wholly(Op& loop) {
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

void unroll_loops(Kernel& kernel, const Plan& plan, llvm::function_ref<bool(Op& loop)> wanted) {
  bool has_changed = false;
  const std::vector<Op*> loops = collect(kernel.body, OpKind::For);
  for (Op* loop : llvm::reverse(loops)) {
    const int asked = loop->as<LoopHints>().unroll.value_or(0);
    if (!trip_count(*loop) || (asked > 0 && asked < *trip_count(*loop))) continue;
    int64_t size = 0;
    walk(loop->region(), [&](Op& /*op*/) { ++size; });
    if (size * *trip_count(*loop) > kMostOperations || !wanted(*loop)) continue;
    unroll_wholly(*loop);
    has_changed = true;
  }
  if (has_changed) simplify(kernel, plan);
}

void unroll_tile_arrays(Kernel& kernel, const Plan& plan) {
  unroll_loops(kernel, plan, chooses_tiles);
  walk(kernel.body, [&](Op& op) {
    if (is_loop(op)) check_pragma(kernel, op);
  });
}

}  // namespace tile2cu::transforms
