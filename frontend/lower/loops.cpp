#include "frontend/lower/loops.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "frontend/lower/refusal.h"
#include "frontend/lower/tidy.h"
#include "frontend/lower/trips.h"

namespace tile2cu::frontend {
namespace {

using ir::Math;
using ir::Op;
using ir::OpKind;
using ir::Value;

/// A narrower counter may wrap around and go on.
constexpr int kCounterBits = 32;

bool writes_memory(const ir::Block& block) {
  bool writes = false;
  ir::walk(block, [&](const Op& op) { writes = writes || may_change_memory(op); });
  return writes;
}

bool is_read_only(const ir::Kernel& kernel, const Value* pointer) {
  while (ir::defined_by(pointer, Math::Offset) || ir::defined_by(pointer, Math::Convert) ||
         ir::defined_by(pointer, OpKind::Assume)) {
    pointer = pointer->op()->operand(0);
  }
  return !pointer->op() && pointer->block() == &kernel.body && pointer->element().is_const &&
         kernel.signature.parameters[pointer->index()].is_restrict;
}

/// Collects the operations inside a draft that compute a value which is the same in every iteration.
class Invariants {
 public:
  explicit Invariants(const LoopDraft& draft) : draft_(draft) {}

  bool add(const Value* value) {
    if (!value || !draft_.op->region().contains(value->block())) return true;
    Op* op = value->op();
    if (!op || !can_hoist(*op)) return false;
    if (ops_.contains(op)) return true;
    if (!llvm::all_of(op->operands(), [&](const Value* operand) { return add(operand); })) return false;
    ops_.insert(op);
    return true;
  }

  void hoist() const {
    for (Op* op : ops_) op->move_before(draft_.op);
  }

 private:
  bool can_hoist(const Op& op) const {
    // The condition runs at least once, but the rest of the body may not.
    if (op.block() != &draft_.probe->region()) return is_cheap_and_safe(op);
    if (!op.is(OpKind::Load)) return op.regions().empty() && !is_observable(op);
    return is_read_only(*draft_.kernel, ir::access_of(op).base) || !writes_memory(draft_.op->region());
  }

  const LoopDraft& draft_;
  llvm::SmallSetVector<Op*, 8> ops_;
};

Value* before_widening(Value* value) {
  const Op* cast = ir::defined_by(value, Math::Convert);
  const bool widens = cast && value->element().is_integer() && cast->operand(0)->element().is_integer() &&
                      cast->operand(0)->element().bits() <= value->element().bits();
  return widens ? cast->operand(0) : value;
}

/// What each iteration adds to the variable, or null.
Value* step_of(const CarriedValue& variable) {
  const Value* sum = variable.next;
  if (const Op* cast = ir::defined_by(sum, Math::Convert)) sum = cast->operand(0);
  const Op* add = ir::defined_by(sum, Math::Add);
  if (!add) return nullptr;
  for (unsigned side = 0; side < 2; ++side) {
    if (before_widening(add->operand(side)) == variable.argument) return add->operand(1 - side);
  }
  return nullptr;
}

/// Whether the program adds the step modulo a power of two. Otherwise an overflow is undefined.
bool is_modular(const CarriedValue& variable) {
  return !variable.next->element().is_signed_integer() || ir::defined_by(variable.next, Math::Convert);
}

/// Whether counting up meets the bound of a `!=`. A signed counter that missed it would overflow.
bool meets_bound(const Value* first, const Value* bound, const Value* step) {
  if (first->type != bound->type || !first->element().is_signed_integer()) return false;
  const auto from = ir::integer_of(first), to = ir::integer_of(bound), by = ir::integer_of(step);
  return by == 1 || (from && to && by && *from <= *to && *from % *by == *to % *by);
}

/// The body reads `current` for the variable. It stays carried, for the programs that read it after the loop.
void take_over(LoopDraft& draft, CarriedValue& variable, Value* current) {
  Value* argument = std::exchange(variable.argument, nullptr);
  argument->replace_uses_with(current);
  for (CarriedValue& carried : draft.carried) {
    if (carried.next == argument) carried.next = current;
  }
}

/// Finds the counter in `variable < bound` and its kin, and takes the variable's uses over.
std::optional<Counter> find_counter(LoopDraft& draft) {
  const Op* test = ir::defined_by(draft.condition, OpKind::Elementwise);
  if (!test || test->block() != &draft.probe->region()) return std::nullopt;
  bool effects = false;
  ir::walk(draft.probe->region(), [&](const Op& op) { effects = effects || is_observable(op); });
  const bool mirrored = test->is(Math::Greater) || test->is(Math::GreaterEqual);
  const bool inclusive = test->is(Math::LessEqual) || test->is(Math::GreaterEqual);
  if (effects || !(mirrored || inclusive || test->is(Math::Less) || test->is(Math::NotEqual))) return std::nullopt;

  const Value* tested = before_widening(test->operand(mirrored ? 1 : 0));
  Value* bound = test->operand(mirrored ? 0 : 1);
  const auto variable = llvm::find_if(draft.carried, [&](const CarriedValue& each) { return each.argument == tested; });
  const ir::Element type = tested->element(), index_type = bound->element();
  if (variable == draft.carried.end() || !type.is_integer() || type.bits() < kCounterBits) return std::nullopt;

  Value* step = step_of(*variable);
  Invariants invariants(draft);
  if (!step || !invariants.add(bound) || !invariants.add(step)) return std::nullopt;
  const auto known_step = ir::integer_of(step);
  if (known_step && ir::wrap(*known_step, type.bits() == kCounterBits ? ir::Scalar::I32 : ir::Scalar::I64) <= 0) {
    return std::nullopt;
  }
  if (test->is(Math::NotEqual) && (is_modular(*variable) || !meets_bound(variable->initial, bound, step)))
    return std::nullopt;
  // A counter that falls below zero fails an unsigned test too.
  if (is_modular(*variable) || (!known_step && !index_type.is_signed_integer())) draft.hints.wraps_in = type;

  invariants.hoist();
  ir::Builder before(draft.op);
  const Counter counter{before.convert(variable->initial, index_type),
                        inclusive ? before.math(Math::Add, bound, 1) : bound,
                        before.convert(before.convert(step, type), index_type),
                        draft.op->region().add_argument(bound->type, variable->name)};
  Value* current = ir::Builder(draft.probe).convert(counter.index, type);
  if (current != counter.index && !variable->name.empty()) {
    current->name = variable->name;
    counter.index->name += "_index";
  }
  take_over(draft, *variable, current);
  return counter;
}

/// Makes the index of a range that is left early an ordinary carried value.
void carry_index(LoopDraft& draft) {
  const auto& [first, end, step, index] = draft.range;
  ir::Builder inside(draft.op->region(), draft.op->location);
  const ir::Element distance = index->element().bits() > kCounterBits ? ir::Scalar::U64 : ir::Scalar::U32;
  const auto unsigned_of = [&](Value* value) { return inside.convert(value, distance); };
  Value* next = nullptr;
  Value* more = nullptr;
  ir::Builder before(draft.op);
  Value* falls = draft.hints.may_descend ? before.math(Math::Less, step, 0) : before.boolean(false);
  if (ir::integer_of(step) == 1) {
    next = inside.math(Math::Add, {index, step});
    more = inside.math(Math::Less, {next, end});
  } else {
    // A step past the end may overflow.
    next = inside.convert(inside.math(Math::Add, {unsigned_of(index), unsigned_of(step)}), index->element());
    const auto forwards = [&](Value* amount) {
      return inside.select(falls, inside.math(Math::Sub, {inside.zero(amount->type), amount}), amount);
    };
    more = inside.math(Math::Less, {forwards(unsigned_of(step)),
                                    forwards(inside.math(Math::Sub, {unsigned_of(end), unsigned_of(index)}))});
  }
  draft.again = inside.math(Math::And, {draft.again, more});
  draft.entered = before.select(falls, before.math(Math::Greater, {first, end}), before.math(Math::Less, {first, end}));
  draft.hints.may_descend = false;
  draft.carried.push_back({first, index, next, index->name});
}

/// Makes `variable` a function of `trip`, if its `values` differ by a constant.
void derive_from_trip(LoopDraft& draft, CarriedValue& variable, llvm::ArrayRef<int64_t> values, Value* trip) {
  const auto is_small = [](int64_t value) { return value > INT32_MIN / 2 && value < INT32_MAX / 2; };
  if (values.size() < 2 || !llvm::all_of(values, is_small)) return;
  const int64_t step = values[1] - values[0];
  for (size_t i = 1; i < values.size(); ++i) {
    if (values[i] - values[i - 1] != step) return;
  }
  ir::Builder builder(draft.op->region().front());
  builder.location = draft.op->location;
  Value* position = builder.math(step < 0 ? Math::Sub : Math::Add, {builder.integer(ir::Scalar::I32, values[0]),
                                                                    builder.math(Math::Mul, trip, std::abs(step))});
  Value* current = builder.convert(position, variable.argument->element());
  if (current->op() && !ir::constant_of(current)) current->name = variable.name;
  take_over(draft, variable, current);
}

/// A loop with a pragma or a hint is counted, whatever its steps are, if constants alone decide its course.
std::optional<Counter> count_trips(LoopDraft& draft) {
  std::optional<int>& unroll = draft.hints.unroll;
  if (!draft.hints.stages && unroll.value_or(1) == 1) return std::nullopt;
  const std::optional<Trips> trips = follow_trips(draft, kMaxUnrolledCopies + 1);
  if (!trips || trips->count == 1) return std::nullopt;
  if (!trips->is_exact || trips->count > kMaxUnrolledCopies) {
    // nvcc unrolls a loop that may be left early only by a given count. One past the limit is refused later.
    if (unroll == 0) unroll = static_cast<int>(trips->count);
    return std::nullopt;
  }
  ir::Builder before(draft.op);
  const auto number = [&](int64_t value) { return before.integer(ir::Scalar::I32, value); };
  Value* trip = draft.op->region().add_argument({ir::Scalar::I32}, "trip");
  for (auto [variable, values] : llvm::zip_equal(draft.carried, trips->values)) {
    if (std::ssize(values) == trips->count) derive_from_trip(draft, variable, values, trip);
  }
  return Counter{number(0), number(trips->count), number(1), trip};
}

ir::Values column(const LoopDraft& draft, Value* CarriedValue::* field) {
  return llvm::map_to_vector<4>(draft.carried, [&](const CarriedValue& carried) { return carried.*field; });
}

/// Moves the body to the end of `block`, where `arguments` stand for the carried values.
Op* move_body(const LoopDraft& draft, ir::Block& block, llvm::ArrayRef<Value*> arguments, bool yield_again) {
  Op* yield = ir::Builder(block, draft.op->location).yield(column(draft, &CarriedValue::next));
  if (yield_again) yield->add_operand(draft.again);
  for (Op* op : draft.op->region().ops()) op->move_before(yield);
  for (const auto [carried, argument] : llvm::zip_equal(draft.carried, arguments)) {
    if (carried.argument) carried.argument->replace_uses_with(argument);
  }
  return yield;
}

ir::Values fill(const LoopDraft& draft, Op& loop) {
  loop.attributes = draft.hints;
  const ir::Values all = loop.region().arguments();
  const auto arguments = llvm::ArrayRef(all).take_back(draft.carried.size());
  move_body(draft, loop.region(), arguments, loop.is(OpKind::Loop));
  for (size_t i = 0; i < arguments.size(); ++i) arguments[i]->name = loop.result(i)->name = draft.carried[i].name;
  return loop.results();
}

ir::Values build_for(const LoopDraft& draft, const Counter& counter) {
  ir::Builder builder(*draft.op->block(), draft.op->location);
  Op* loop = builder.counted_loop(counter.first, counter.end, counter.step, column(draft, &CarriedValue::initial));
  const ir::Values results = fill(draft, *loop);
  loop->region().argument(0)->name = counter.index->name;
  counter.index->replace_uses_with(loop->region().argument(0));
  return results;
}

ir::Values build_loop(const LoopDraft& draft, ir::Block& block) {
  const ir::Values initial = column(draft, &CarriedValue::initial);
  if (ir::integer_of(draft.again) != 0) return fill(draft, *ir::Builder(block, draft.op->location).loop(initial));
  // As in `do { ... } while (0)`.
  Op* yield = move_body(draft, block, initial, false);
  const ir::Values results(yield->operands());
  yield->erase();
  return results;
}

ir::Values build_guarded_loop(const LoopDraft& draft) {
  if (ir::integer_of(draft.entered) == 1) return build_loop(draft, *draft.op->block());
  Op* guard = ir::Builder(*draft.op->block(), draft.op->location).branch(draft.entered);
  const ir::Values results = build_loop(draft, guard->region(0));
  ir::Builder(guard->region(0), guard->location).yield(results);
  ir::Builder(guard->region(1), guard->location).yield(column(draft, &CarriedValue::initial));
  for (const CarriedValue& carried : draft.carried) guard->add_result(carried.initial->type)->name = carried.name;
  return guard->results();
}

}  // namespace

ir::Values finish_loop(LoopDraft& draft) {
  std::optional<Counter> counter;
  if (!draft.range.index) {
    counter = find_counter(draft);
  } else if (ir::integer_of(draft.again) == 1) {
    counter = draft.range;
  } else {
    carry_index(draft);
  }
  if (draft.probe) draft.probe->erase();
  if (!counter) counter = count_trips(draft);
  const ir::Values results = counter ? build_for(draft, *counter) : build_guarded_loop(draft);
  draft.op->erase();
  return results;
}

}  // namespace tile2cu::frontend
