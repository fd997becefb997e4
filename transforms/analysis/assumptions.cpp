#include "transforms/analysis/assumptions.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"

namespace tile2cu::transforms {
namespace {

/// Index arithmetic is shallow; the limit keeps the search cheap on programs where it is not.
constexpr int kArithmeticDepth = 12;

void strengthen(Promise& known, const Promise& more) {
  known.divisor = std::max(known.divisor, more.divisor);
  if (more.lowest) known.lowest = std::max(*more.lowest, known.lowest.value_or(INT64_MIN));
  if (more.highest) known.highest = std::min(*more.highest, known.highest.value_or(INT64_MAX));
}

/// Whether two operations of a launcher give the same value for the same operands.
bool same_operation(const Op& a, const Op& b) {
  if (a.kind != b.kind || a.result()->type != b.result()->type) return false;
  if (a.is(OpKind::Constant)) return integer_of(a.result()) && integer_of(a.result()) == integer_of(b.result());
  return a.is(OpKind::Assume) || (a.is(OpKind::Elementwise) && a.as<Arithmetic>() == b.as<Arithmetic>());
}

/// `value` in the launcher's code, which computes nothing twice. So it grows no faster than the kernel, and equal
/// expressions are found equal at once.
Value* copy_once(Value* value, Block& host, llvm::DenseMap<const Value*, Value*>& copies) {
  if (!value) return nullptr;
  const Op* op = value->op();
  if (!op) return host.argument(value->index());
  if (Value* copy = copies.lookup(value)) return copy;
  Values operands;
  for (Value* operand : op->operands()) operands.push_back(copy_once(operand, host, copies));
  const auto is_same = [&](const Op* other) {
    return same_operation(*op, *other) && llvm::equal(other->operands(), operands);
  };
  std::vector<Op*> candidates;
  if (operands.empty()) {
    candidates = host.ops();
  } else {
    for (const Use& use : operands.front()->uses()) candidates.push_back(use.user);
  }
  if (const auto same = llvm::find_if(candidates, is_same); same != candidates.end())
    return copies[value] = (*same)->result();
  Op* copy = Builder(host, nullptr).create(op->kind, operands, {value->type}, op->attributes);
  copy->location = op->location;
  return copies[value] = &copy->result()->describe_as(*value);
}

/// The `x` of `x + 17 - 1`, if what is added to it is a multiple of `divisor`; else null.
Value* without_added_multiple(Value* sum, int64_t divisor) {
  int64_t added = 0;
  for (const Op* op = sum->op(); op && (op->is(Math::Add) || op->is(Math::Sub)) && integer_of(op->operand(1));
       op = op->operand(0)->op()) {
    added += *integer_of(op->operand(1)) % divisor * (op->is(Math::Add) ? 1 : -1);
    if (added % divisor == 0) return op->operand(0);
  }
  return nullptr;
}

}  // namespace

bool Assumptions::is_known_at_launch(const Value* value) {
  if (!value->type.is_scalar() || value->element().is_floating()) return false;
  const Op* op = value->op();
  if (!op) return value->block() == &kernel_.body;
  if (!op->is(OpKind::Constant) && !op->is(OpKind::Assume) && (!op->is(OpKind::Elementwise) || may_trap(*op)))
    return false;
  if (const auto known = known_at_launch_.find(value); known != known_at_launch_.end()) return known->second;
  const bool known = llvm::all_of(op->operands(), [&](const Value* operand) { return is_known_at_launch(operand); });
  return known_at_launch_[value] = known;
}

Value* Assumptions::on_host(Value* value) {
  llvm::DenseMap<const Value*, Value*> copies;
  return copy_once(value, kernel_.schedule.host, copies);
}

Value* Assumptions::condition_on_host(llvm::ArrayRef<Multiple> tests) {
  Builder host(kernel_.schedule.host, nullptr);
  return condition_for(tests, host, [&](Value* value) { return on_host(value); });
}

void Assumptions::record(Value* value, const Promise& promise, std::string array) {
  strengthen(value->promise, promise);
  forget();
  Value* checked = on_host(value);
  for (Assumption& earlier : kernel_.schedule.assumptions) {
    if (!same_expression(earlier.value, checked)) continue;
    if (earlier.array.empty()) earlier.array = std::move(array);
    return strengthen(earlier.promise, promise);
  }
  kernel_.schedule.assumptions.push_back({checked, promise, std::move(array)});
}

bool Assumptions::require_range(Value* value, int64_t lowest, int64_t highest) {
  const Range known = range(value);
  if (known.within({lowest, highest})) return true;
  if (!allowed_ || known.high < lowest || known.low > highest || !is_known_at_launch(value)) return false;
  const Op* widening = defined_by(value, Math::Convert);
  if (widening && widening->operand(0)->element().is_integer() && range(widening->operand(0)).fits(value->element())) {
    return require_range(widening->operand(0), lowest, highest);
  }
  record(value, {1, known.low < lowest ? std::optional(lowest) : std::nullopt,
                 known.high > highest ? std::optional(highest) : std::nullopt});
  return true;
}

bool Assumptions::require_moderate(Value* value) {
  if (!allowed_ || value->op() || value->block() != &kernel_.body) return false;
  record(value, {});
  return true;
}

bool Assumptions::require_natural(Value* value, int depth) {
  if (range(value).low >= 0) return true;
  if (is_known_at_launch(value)) return require_range(value, 0, INT64_MAX);
  const Op* op = value->op();
  if (const Op* loop = loop_of_index(value)) return require_natural(loop->operand(0), depth + 1);
  const auto is_natural = [&](Value* part) { return depth < kArithmeticDepth && require_natural(part, depth + 1); };
  if (const auto recurrence = recurrence_of(value)) {
    return !recurrence->subtracts && value->element().bits() >= 32 && llvm::all_of(recurrence->starts, is_natural) &&
           llvm::all_of(recurrence->increments, is_natural);
  }
  // Signed arithmetic does not overflow.
  const bool keeps_sign = op && value->element().bits() >= 32 &&
                          (op->is(Math::Add) || op->is(Math::Mul) || op->is(Math::Div) || op->is(Math::Remainder) ||
                           op->is(Math::CeilDiv) || op->is(Math::FloorDiv) || op->is(Math::Min) || is_view(*op) ||
                           (op->is(Math::Convert) && op->operand(0)->element().is_integer() &&
                            range(op->operand(0)).fits(value->element())));
  return keeps_sign && llvm::all_of(op->operands(), is_natural);
}

std::optional<Assumptions::Needs> Assumptions::tests_for(llvm::ArrayRef<Multiple> multiples) {
  Needs needed;
  if (!llvm::all_of(multiples, [&](const Multiple& multiple) { return reduce(multiple, needed, 0); }))
    return std::nullopt;
  Needs tests;
  add_tests(tests, needed);
  return tests;
}

bool Assumptions::can_assume(llvm::ArrayRef<Multiple> multiples) {
  const auto tests = tests_for(multiples);
  return tests && (may_align_ || tests->empty());
}

void Assumptions::assume(llvm::ArrayRef<Multiple> multiples, const Op& access) {
  if (!can_assume(multiples)) throw InternalError("an alignment cannot be assumed", access.location);
  const Needs tests = tests_for(multiples).value();
  for (const Multiple& test : tests) {
    if (divisor(test.value) < test.divisor) record(test.value, {test.divisor}, array_name(access));
  }
}

const Multiple* Assumptions::first_unmet(llvm::ArrayRef<Multiple> multiples) {
  Needs needed;
  const auto* unmet = llvm::find_if(multiples, [&](const Multiple& multiple) { return !reduce(multiple, needed, 0); });
  return unmet == multiples.end() ? nullptr : unmet;
}

bool Assumptions::reduce_product(const Multiple& multiple, Needs& needed, int depth) {
  const size_t size = needed.size();
  for (const auto& [value, other] : {std::pair{multiple.factor, multiple.value}, {multiple.value, multiple.factor}}) {
    if (reduce({value, multiple.divisor / divisor(other)}, needed, depth + 1)) return true;
    needed.truncate(size);
  }
  return false;
}

// Sums are taken apart even where the launcher could check them whole: `p + 1` is aligned only if `p` is not.
bool Assumptions::reduce(const Multiple& multiple, Needs& needed, int depth) {
  Value* value = multiple.value;
  const int64_t wanted = multiple.divisor;
  if (divisor(value) * (multiple.factor ? divisor(multiple.factor) : 1) >= wanted) return true;
  if (depth > kArithmeticDepth) return false;
  if (multiple.factor) return reduce_product(multiple, needed, depth);
  const auto part = [&](Value* other, int64_t unit = 1) { return reduce({other, wanted / unit}, needed, depth + 1); };

  if (const auto recurrence = is_known_at_launch(value) ? std::nullopt : recurrence_of(value)) {
    return llvm::all_of(recurrence->starts, [&](Value* start) { return part(start); }) &&
           llvm::all_of(recurrence->increments, [&](Value* step) { return part(step, step_size(value->element())); });
  }
  const Op* op = value->op();
  if (op) {
    if (op->is(OpKind::Constant)) return false;
    if (moves_elements(*op) || (op->is(Math::Convert) && !op->operand(0)->element().is_floating()))
      return part(op->operand(0));
    if (Value* rest = without_added_multiple(value, wanted)) return part(rest);
    if (op->is(Math::Add) || op->is(Math::Sub) || op->is(Math::Offset))
      return part(op->operand(0)) && part(op->operand(1), step_size(value->element()));
    const bool has_constant = op->is(Math::Mul) && (constant_of(op->operand(0)) || constant_of(op->operand(1)));
    if (op->is(Math::Mul) && (has_constant || !is_known_at_launch(value)))
      return reduce_product({op->operand(0), wanted, op->operand(1)}, needed, depth);
  }
  if (!is_known_at_launch(value)) return false;
  needed.push_back(multiple);
  return true;
}

void add_tests(Assumptions::Needs& tests, llvm::ArrayRef<Multiple> more) {
  for (const Multiple& test : more) {
    auto* same = llvm::find_if(tests, [&](const Multiple& other) { return same_expression(other.value, test.value); });
    if (same == tests.end()) {
      tests.push_back(test);
    } else {
      same->divisor = std::max(same->divisor, test.divisor);
    }
  }
}

Value* condition_for(llvm::ArrayRef<Multiple> tests, Builder& builder, llvm::function_ref<Value*(Value*)> value_for) {
  Value* condition = nullptr;
  for (const Multiple& test : tests) {
    Value* value = value_for(test.value);
    condition = conjunction(
        builder, condition,
        value->element().is_pointer()
            ? builder.elementwise({Math::IsAligned}, {value, builder.integer(Scalar::I32, test.divisor)}, Scalar::Bool)
            : builder.math(Math::Equal, builder.math(Math::Remainder, value, test.divisor), 0));
  }
  return condition;
}

Value* conjunction(Builder& builder, Value* a, Value* b) {
  if (!a || !b) return a ? a : b;
  return builder.math(Math::And, {a, b});
}

bool same_expression(const Value* a, const Value* b) {
  if (a == b) return true;
  if (!a || !b) return false;
  const Op *x = a->op(), *y = b->op();
  if (!x && !y) return !a->block()->parent() && !b->block()->parent() && a->index() == b->index();
  return x && y && same_operation(*x, *y) && llvm::equal(x->operands(), y->operands(), same_expression);
}

}  // namespace tile2cu::transforms
