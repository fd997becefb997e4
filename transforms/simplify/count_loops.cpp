// Turns a `Loop` into a `For` if only a counter ends it, as in a `while` or a `for` with a `break`. Later passes
// then know its iterations ahead of time.
//
//   loop 0 (%step) {                          for 0, (ceildiv %n, 16), 1 (%step) {
//     %runs = less (mul %step, 16), %n          ...
//     if %runs { ... }                        }
//     yield (add %step, 1), %runs
//   }
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "transforms/analysis/conditions.h"
#include "transforms/analysis/polynomials.h"
#include "transforms/simplify/dce.h"
#include "transforms/simplify/licm.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kLongestCountedStep = 1 << 24;

Value* resolved(Value* value, const Fact& fact) {
  while (Value* side = chosen_under(value, fact)) value = side;
  return value;
}

bool does_nothing(const Block& block, const Fact& fact) {
  return llvm::all_of(block.ops(), [&](const Op* op) {
    if (!op->is(OpKind::If)) return is_pure(*op) || op->is(OpKind::Yield);
    const auto truth = implied(op->operand(0), fact);
    return (truth == false || does_nothing(op->region(0), fact)) &&
           (truth == true || does_nothing(op->region(1), fact));
  });
}

/// Whether an iteration in which `fact` holds might as well not run.
bool is_idle(Op& loop, const Fact& fact) {
  return does_nothing(loop.region(), fact) && llvm::all_of(loop.results(), [&](const Value* result) {
           return result->uses().empty() || resolved(carried(result)->next_value(), fact) == carried(result)->argument;
         });
}

/// A test that holds while `index * scale < limit`.
struct ExitTest {
  Fact fact;
  int64_t scale;
  Polynomial limit;
  /// It comes before all the work of an iteration.
  bool is_first;
};

class LoopCounter {
 public:
  LoopCounter(Op& loop, const IterArg& counter)
      : loop_(loop), counter_(counter), runs_again_{loop.region().yield()->operands().back(), true}, builder_(&loop) {}

  bool analyse() {
    const Element type = counter_.argument->element();
    if (!counter_.argument->type.is_scalar() || !type.is_signed_integer() || type.bits() < 32 ||
        !counter_.result->uses().empty())
      return false;
    Polynomial next = polynomials_.of(resolved(counter_.next_value(), runs_again_));
    step_ = next.add(polynomials_.of(counter_.argument), -1).constant().value_or(0);
    falls_ = step_ < 0;
    if (step_ == 0 || step_ < -kLongestCountedStep || step_ > kLongestCountedStep) return false;
    step_ = std::abs(step_);
    first_ = falls_ ? builder_.integer(type, 0) : counter_.initial_value();
    return llvm::all_of(conjuncts_of(runs_again_), [&](const Fact& fact) { return add_test(fact); });
  }

  void rewrite() {
    Values ends;
    for (const ExitTest& test : tests_) ends.push_back(end_for(test));
    const Element own = counter_.argument->element();
    const bool is_near =
        llvm::any_of(ends, [&](const Value* end) { return facts_.range(end).high <= Range::of(own).high; });
    const Element type = is_near ? own : Scalar::I64;
    Value* end = clamped(ends.front(), type);
    for (Value* other : llvm::drop_begin(ends)) end = builder_.math(Math::Min, {end, clamped(other, type)});
    Op* counted =
        builder_.counted_loop(builder_.convert(first_, type), end, builder_.integer(type, step_), loop_.operands());
    counted->attributes = loop_.attributes;
    Block &body = counted->region(), &old = loop_.region();
    Op* yield = Builder(body, loop_.location).yield(old.yield()->operands().drop_back());
    builder_ = Builder(yield);
    Value* index = body.argument(0);
    index->name = falls_ ? "done" : counter_.argument->name;
    if (falls_) index = builder_.math(Math::Sub, {builder_.convert(counter_.initial_value(), type), index});
    if (type != own) index = builder_.convert(builder_.assume(index, {.lowest = INT32_MIN, .highest = INT32_MAX}), own);
    if (falls_) index->name = counter_.argument->name;
    counter_.argument->replace_uses_with(index);
    for (Value* result : loop_.results()) {
      const unsigned i = result->index();
      old.argument(i)->replace_uses_with(&body.argument(i + 1)->describe_as(*old.argument(i)));
      result->replace_uses_with(&counted->result(i)->describe_as(*result));
    }
    for (Op* op : old.ops()) {
      if (op != old.yield()) op->move_before(yield);
    }
    loop_.erase();
    settle(body);
  }

 private:
  /// What is positive exactly where a comparison has the truth of `fact`, given the tests in `passed`.
  std::optional<Polynomial> gap_of(const Fact& fact, llvm::ArrayRef<ExitTest> passed) {
    const Op* op = defined_by(fact.condition, OpKind::Elementwise);
    if (!op || !is_comparison(op->as<Arithmetic>().math) || !op->operand(0)->element().is_signed_integer())
      return std::nullopt;
    const Math math = fact.truth ? op->as<Arithmetic>().math : *opposite(op->as<Arithmetic>().math);
    if (math == Math::Equal || math == Math::NotEqual) return std::nullopt;
    const auto side = [&](unsigned index) {
      Value* value = op->operand(index);
      for (const ExitTest& test : passed) value = resolved(value, test.fact);
      return polynomials_.of(value);
    };
    const unsigned lower = math == Math::Less || math == Math::LessEqual ? 0 : 1;
    const bool is_inclusive = math == Math::LessEqual || math == Math::GreaterEqual;
    return side(1 - lower).add(side(lower), -1).add(Polynomial::of(is_inclusive));
  }

  bool add_test(const Fact& fact) {
    const bool is_first = is_idle(loop_, {fact.condition, !fact.truth});
    // Where another test fails, a late one does not matter.
    const auto gap = gap_of(fact, llvm::ArrayRef(tests_).take_front(is_first ? 0 : tests_.size()));
    if (!gap) return false;
    Polynomial limit = *gap;
    const auto* own =
        llvm::find_if(limit.terms, [&](const Monomial& term) { return term.factors == Values{counter_.argument}; });
    int64_t scale = own == limit.terms.end() ? 0 : -own->coefficient;
    limit.add(polynomials_.of(counter_.argument), scale);
    if (falls_) {
      scale = -scale;
      limit.add(polynomials_.of(counter_.initial_value()), scale);
    }
    // A later test decides on the next iteration.
    if (!is_first) limit.add(Polynomial::of(scale), step_);
    if (scale <= 0 || !is_computable(limit)) return false;
    tests_.push_back({fact, scale, limit, is_first});
    return true;
  }

  /// Before the loop, and without overflow.
  bool is_computable(const Polynomial& limit) {
    constexpr Wide kLargest = Wide{1} << 62;
    Wide reach = 0;
    for (const auto& [factors, coefficient] : limit.terms) {
      Wide size = coefficient < 0 ? -Wide{coefficient} : Wide{coefficient};
      for (Value* factor : factors) {
        if (!hoist_if_invariant(factor, loop_)) return false;
        size = std::min(size, kLargest) * std::max(-facts_.range(factor).low, facts_.range(factor).high);
      }
      reach += std::min(size, kLargest);
    }
    const auto& terms = limit.terms;
    const bool is_variable = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
    return reach < kLargest || (is_variable && terms[0].factors[0]->element() == Scalar::I64);
  }

  Value* clamped(Value* value, Element type) {
    if (value->element().bits() > type.bits())
      value = builder_.math(Math::Min, builder_.math(Math::Max, value, INT32_MIN), INT32_MAX);
    return builder_.convert(value, type);
  }

  Value* end_for(const ExitTest& test) {
    Value* limit = build(test.limit, builder_);
    if (limit->element() != Scalar::I32) limit = builder_.convert(limit, Scalar::I64);
    if (!Range{test.scale, test.scale}.fits(limit->element())) limit = builder_.convert(limit, Scalar::I64);
    Value* end = builder_.math(Math::CeilDiv, limit, test.scale);
    if (test.is_first || is_known_to_start(test)) return end;
    Value* once = builder_.math(Math::Add, builder_.convert(first_, Scalar::I64), 1);
    return builder_.math(Math::Max, {builder_.convert(end, Scalar::I64), once});
  }

  /// The front end puts the first test of a `while` into a branch around the loop.
  bool is_known_to_start(const ExitTest& test) {
    const Op* guard = loop_.parent();
    const bool is_guarded = guard && guard->is(OpKind::If) && loop_.block() == &guard->region(0);
    const Op* op = is_guarded ? defined_by(guard->operand(0), OpKind::Elementwise) : nullptr;
    const auto gap = op ? gap_of({op->result(), true}, {}) : std::nullopt;
    if (!gap) return false;
    Polynomial room = test.limit;
    room.add(polynomials_.of(first_), -test.scale);
    return room.add(*gap, -1).constant() >= 0;
  }

  /// Replaces the conditions that the first tests decide, in all iterations that are left.
  void settle(const Block& body) {
    llvm::SmallVector<Fact> settled;
    for (Op* op : body.ops()) {
      if (!op->is(OpKind::Elementwise) || !op->result()->element().is_bool()) continue;
      for (const ExitTest& test : tests_) {
        if (const auto truth = test.is_first ? implied(op->result(), test.fact) : std::nullopt)
          settled.push_back({op->result(), *truth});
      }
    }
    for (const auto& [condition, truth] : settled)
      condition->replace_uses_with(Builder(condition->op()).boolean(truth));
  }

  Op& loop_;
  IterArg counter_;
  Fact runs_again_;
  Builder builder_;
  ScalarAnalysis facts_;
  Polynomials polynomials_{facts_};
  /// The index is the counter itself, or how far that has fallen.
  bool falls_ = false;
  Value* first_ = nullptr;
  int64_t step_ = 0;
  std::vector<ExitTest> tests_;
};

}  // namespace

void count_loops(Kernel& kernel, const Plan& plan) {
  const std::vector<Op*> loops = collect(kernel.body, OpKind::Loop);
  for (Op* loop : llvm::reverse(loops)) {
    // nvcc unrolls up to a constant bound only as long as it sees the exits.
    if (loop->as<LoopHints>().unroll == 0) continue;
    for (unsigned i = 0; i < loop->result_count(); ++i) {
      LoopCounter counter(*loop, carried(*loop, i));
      if (!counter.analyse()) continue;
      counter.rewrite();
      break;
    }
  }
  if (collect(kernel.body, OpKind::Loop).size() < loops.size()) simplify(kernel, plan);
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
