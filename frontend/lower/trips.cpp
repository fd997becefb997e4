#include "frontend/lower/trips.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

namespace tile2cu::frontend {
namespace {

using Known = std::optional<ir::Constant>;

/// The scalars of one iteration.
class Iteration {
 public:
  explicit Iteration(const ir::Block& body) : body_(body) {}

  void set(const ir::Value* value, const Known& number) { known_[value] = number; }

  Known get(const ir::Value* value) {
    if (!value->type.is_scalar()) return std::nullopt;
    if (const Known number = ir::constant_of(value)) return number;
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    const Known number = value->op() && body_.contains(value->block()) ? compute(*value) : std::nullopt;
    return known_[value] = number;
  }

 private:
  Known compute(const ir::Value& value) {
    const ir::Op& op = *value.op();
    if (op.is(ir::OpKind::If) || op.is(ir::Math::Select)) {
      const Known condition = get(op.operand(0));
      if (!condition) return std::nullopt;
      const unsigned side = condition->integer != 0 ? 0 : 1;
      return get(op.is(ir::OpKind::If) ? op.region(side).yield()->operand(value.index()) : op.operand(1 + side));
    }
    if (!op.is(ir::OpKind::Elementwise)) return std::nullopt;
    llvm::SmallVector<ir::Constant, 3> operands;
    for (const ir::Value* operand : op.operands()) {
      const Known number = get(operand);
      if (number && number->integer == 0 && op.is(ir::Math::And)) return number;
      if (number) operands.push_back(*number);
    }
    if (operands.size() < op.operands().size()) return std::nullopt;
    return ir::evaluate(op.as<ir::Arithmetic>(), operands, op.operand(0)->element(), value.element());
  }

  const ir::Block& body_;
  llvm::DenseMap<const ir::Value*, Known> known_;
};

}  // namespace

std::optional<Trips> follow_trips(const LoopDraft& draft, int64_t most) {
  Trips trips{.is_exact = ir::integer_of(draft.entered) == 1 && ir::integer_of(draft.stopped) == 0};
  trips.values.resize(draft.carried.size());
  std::vector<Known> state;
  state.reserve(draft.carried.size());
  for (const CarriedValue& variable : draft.carried)
    state.push_back(variable.initial->type.is_scalar() ? ir::constant_of(variable.initial) : std::nullopt);

  while (++trips.count < most) {
    Iteration iteration(draft.op->region());
    iteration.set(draft.stopped, ir::Constant{});
    for (auto [variable, number, values] : llvm::zip_equal(draft.carried, state, trips.values)) {
      if (!variable.argument) continue;
      iteration.set(variable.argument, number);
      if (number && variable.argument->element().is_integer()) values.push_back(number->integer);
    }
    const Known again = iteration.get(draft.again);
    if (again && again->integer == 0) return trips;
    trips.is_exact &= again.has_value();
    for (auto [variable, number] : llvm::zip_equal(draft.carried, state)) number = iteration.get(variable.next);
    if (llvm::none_of(state, std::mem_fn(&Known::has_value))) return std::nullopt;
  }
  return trips.is_exact ? std::optional(trips) : std::nullopt;
}

}  // namespace tile2cu::frontend
