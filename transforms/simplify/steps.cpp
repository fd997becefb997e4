// Makes every `For` rise to its end without wrapping. That is proved, or left for the launcher to check. Failing both,
// a counter that may wrap around gets a `Loop`, and a range that may fall is walked by the number of the iteration.
//
//   for may_descend %n, 0, -1 (%i) {          for 0, %trips, 1 (%trip) {
//   }                                           %i = sub %n, %trip
//                                             }
#include <llvm/ADT/STLExtras.h>

#include "ir/base/text.h"
#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// With a step up to this, a 64-bit counter that has wrapped would take 2^40 more iterations.
constexpr int64_t kShortStep = int64_t{1} << 24;

/// Adds the numbers that a step is computed from.
void add_factors(Value* step, Values& factors, int depth) {
  const Op* op = defined_by(step, OpKind::Elementwise);
  const bool is_arithmetic =
      op &&
      llvm::is_contained({Math::Convert, Math::Add, Math::Mul, Math::Div, Math::ShiftRight}, op->as<Arithmetic>().math);
  if (!is_arithmetic || depth == 0 || step->element().bits() < 32) return factors.push_back(step);
  for (Value* part : op->operands()) add_factors(part, factors, depth - 1);
}

/// Whether a step is made of the size of the grid and of short lengths. Such a loop is taken not to wrap.
bool require_grid_stride(Value* step, Assumptions& facts) {
  constexpr int kDepth = 8;
  Values factors;
  add_factors(step, factors, kDepth);
  const size_t count = factors.size();
  llvm::erase_if(factors, [](const Value* factor) { return defined_by(factor, OpKind::BlockCount); });
  const auto is_short = [&](const Value* factor) {
    return constant_of(factor) || !facts.is_known_at_launch(factor)
               ? factor->element().is_integer() && facts.range(factor).within({0, kShortStep})
               : factor->element().is_integer();
  };
  return factors.size() < count && llvm::all_of(factors, is_short) &&
         llvm::all_of(factors, [&](Value* factor) { return facts.require_range(factor, 0, kShortStep); });
}

bool never_wraps(const Op& loop, Element counter, Assumptions& facts) {
  Value *end = loop.operand(1), *step = loop.operand(2);
  const Range steps = facts.range(step);
  // With a power of two, a counter that has wrapped meets the same values again, and never ends. A wider unsigned
  // test would end it, as soon as it is negative.
  const Element index = end->element();
  const bool is_stretched = counter.is_signed_integer() && !index.is_signed_integer() && counter.bits() < index.bits();
  if (steps.low == steps.high && steps.low > 0 && llvm::isPowerOf2_64(static_cast<uint64_t>(steps.low)) &&
      !is_stretched)
    return true;
  if ((counter.bits() == 64 && steps.within({0, kShortStep})) || require_grid_stride(step, facts)) return true;
  const Wide highest = Range::of(counter).high;
  const bool is_step_known = steps.within({0, highest / 2}) || (steps.low == steps.high && steps.within({0, highest}));
  const Wide longest = is_step_known ? steps.high : highest / 2, furthest = highest - longest + 1;
  const bool is_end_known = facts.range(end).high <= furthest;
  // Nothing is assumed unless all can be.
  if ((!is_step_known && !facts.is_known_at_launch(step)) || (!is_end_known && !facts.is_known_at_launch(end)))
    return false;
  return (is_end_known || facts.require_range(end, static_cast<int64_t>(Range::of(end->element()).low),
                                              static_cast<int64_t>(std::min<Wide>(furthest, INT64_MAX)))) &&
         (is_step_known || facts.require_range(step, 1, static_cast<int64_t>(longest)));
}

/// Replaces the `For` by a `Loop` that carries the index, and adds to it as the program does.
void let_wrap(Op& counted, Element counter) {
  Value *first = counted.operand(0), *end = counted.operand(1), *step = counted.operand(2);
  const Values initial(counted.operands().drop_front(kLoopBounds));
  Builder builder(&counted);
  Op* guard = builder.branch(builder.math(Math::Less, {first, end}));
  Builder(guard->region(1), counted.location).yield(initial);
  builder = Builder(guard->region(0), counted.location);
  Op* loop = builder.loop(initial);
  loop->attributes = counted.attributes;
  builder.yield(loop->results());
  for (Value* result : counted.results()) {
    loop->result(result->index())->describe_as(*result);
    result->replace_uses_with(&guard->add_result(result->type)->describe_as(*result));
  }

  Value* index = add_carried(*loop, first);
  for (Value* argument : counted.region().arguments()) {
    Value* twin = argument->index() == 0 ? index : loop->region().argument(argument->index() - 1);
    argument->replace_uses_with(&twin->describe_as(*argument));
  }
  Op* yield = Builder(loop->region(), counted.location).yield(counted.region().yield()->operands());
  for (Op* op : counted.region().ops()) {
    if (!op->is(OpKind::Yield)) op->move_before(yield);
  }
  builder = Builder(yield);
  const Element modular = counter.bits() == 64 ? Scalar::U64 : Scalar::U32;
  const Values terms{builder.convert(index, modular), builder.convert(step, modular)};
  const Routine adding{.callee = cat("wrapping_sum<", counter.bits() == 64 ? "uint64_t" : "unsigned", ">"),
                       .accesses_memory = false};
  Value* sum = builder.create(OpKind::Map, terms, {Type{modular}}, adding)->result();
  sum->name = "next";
  Value* next = builder.convert(builder.convert(sum, counter), index->element());
  yield->add_operand(next);
  yield->add_operand(builder.math(Math::Less, {next, end}));
  counted.erase();
}

/// `a + 1` reads better than `a - -1`.
Value* minus(Builder& builder, Value* a, Value* b) {
  const int64_t number = integer_of(b).value_or(0);
  return number < 0 && number > INT32_MIN ? builder.math(Math::Add, a, -number) : builder.math(Math::Sub, {a, b});
}

/// Makes the loop count its iterations, and the old index a function of that.
void count_iterations(Op& loop, ScalarAnalysis& facts) {
  Value* index = loop.region().argument(0);
  const Element type = index->element();
  const Range from = facts.range(loop.operand(0)), to = facts.range(loop.operand(1));
  const bool is_near = type.bits() <= 32 && std::max(from.high - to.low, to.high - from.low) <= INT32_MAX &&
                       facts.range(loop.operand(2)).low > INT32_MIN;
  const Element unit = is_near ? Scalar::I32 : type.bits() <= 32 ? Scalar::I64 : Scalar::U64;
  Builder builder(&loop);
  Value *zero = builder.integer(unit, 0), *falls = builder.math(Math::Less, loop.operand(2), 0);
  Value *first = builder.convert(loop.operand(0), unit), *step = builder.convert(loop.operand(2), unit);
  const auto forwards = [&](Value* a, Value* b) {
    return builder.select(falls, minus(builder, a, b), minus(builder, b, a));
  };
  const auto ends = loop.operands().take_front(2);
  Value* runs = builder.select(falls, builder.math(Math::Greater, ends), builder.math(Math::Less, ends));
  Value* trips = builder.select(runs,
                                builder.math(Math::CeilDiv, {forwards(first, builder.convert(ends[1], unit)),
                                                             builder.math(Math::Max, forwards(zero, step), 1)}),
                                zero);
  if (trips->name.empty() && !constant_of(trips)) trips->name = "trips";
  loop.set_operand(0, zero);
  loop.set_operand(1, trips);
  loop.set_operand(2, builder.integer(unit, 1));

  const llvm::SmallVector<Use> uses(index->uses());
  index->type = {unit};
  builder = Builder(loop.region().front());
  builder.location = loop.location;
  const bool is_falling = integer_of(falls) == 1;
  Value* way = builder.math(Math::Mul, {index, is_falling ? minus(builder, zero, step) : step});
  Value* present = builder.convert(builder.math(is_falling ? Math::Sub : Math::Add, {first, way}), type);
  if (present != index) present->name = std::exchange(index->name, "trip");
  for (const Use& use : uses) use.user->set_operand(use.index, present);
}

}  // namespace

void settle_steps(Kernel& kernel, const Plan& plan) {
  Assumptions facts(kernel, plan);
  // Outer loops first: what is known of an index holds only once its loop is settled.
  for (Op* loop : collect(kernel.body, OpKind::For)) {
    auto& hints = loop->as<LoopHints>();
    const std::optional<Element> counter = std::exchange(hints.wraps_in, std::nullopt);
    Value* step = loop->operand(2);
    if (counter && !never_wraps(*loop, *counter, facts)) {
      let_wrap(*loop, *counter);
      facts.forget();
    } else if (std::exchange(hints.may_descend, false) && facts.range(step).low < 0 &&
               !require_grid_stride(step, facts) &&
               !facts.require_range(step, 1, static_cast<int64_t>(Range::of(step->element()).high))) {
      count_iterations(*loop, facts);
      facts.forget();
    }
  }
}

}  // namespace tile2cu::transforms
