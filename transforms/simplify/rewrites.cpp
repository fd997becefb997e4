// Folds constants, shares equal operations, flattens control flow whose course is known, and removes dead code.
#include <llvm/ADT/STLExtras.h>

#include <bit>
#include <unordered_set>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Pure operations are equal if they give the same value.
struct SameValue {
  size_t operator()(const Op* op) const {
    const auto* number = std::get_if<Constant>(&op->attributes);
    return llvm::hash_combine(op->kind, llvm::hash_combine_range(op->operands()), number ? number->integer : 0,
                              number ? std::bit_cast<uint64_t>(number->real) : 0);
  }
  bool operator()(const Op* a, const Op* b) const {
    // Equal constants with different names read better apart.
    return a->kind == b->kind && a->result()->type == b->result()->type && a->operands() == b->operands() &&
           are_equal(a->attributes, b->attributes) &&
           (!a->is(OpKind::Constant) || a->result()->name == b->result()->name);
  }
};

class Simplifier {
 public:
  bool changed = false;

  void run(Block& block) {
    std::vector<const Op*> added;
    for (Op* op : block.ops()) visit(*op, added);
    for (const Op* op : added) available_.erase(op);
  }

 private:
  void visit(Op& op, std::vector<const Op*>& added) {
    for (const auto& region : op.regions()) run(*region);
    if (op.is(OpKind::If)) return simplify_branch(op);
    if (is_loop(op)) return simplify_loop(op);
    if (!is_pure(op) || op.result()->uses().empty()) return;
    if (Value* simpler = fold(op)) return replace(op.result(), simpler);
    const auto [known, is_new] = available_.insert(&op);
    is_new ? added.push_back(&op) : replace(op.result(), (*known)->result());
  }

  void replace(Value* value, Value* with) {
    if (value->uses().empty() || value == with) return;
    if (with->name.empty() && !constant_of(with)) with->name = value->name;
    value->replace_uses_with(with);
    changed = true;
  }

  /// What the builder makes of `op` now, if that is something else.
  Value* fold(Op& op) {
    Builder builder(&op);
    const Type& type = op.result()->type;
    Value* rebuilt = nullptr;
    switch (op.kind) {
      case OpKind::Elementwise:
        rebuilt = op.is(Math::Select) ? fold_choices(op, builder) : fold_by_range(op, builder);
        if (!rebuilt)
          rebuilt =
              builder.broadcast(builder.elementwise(op.as<Arithmetic>(), op.operands(), type.element), type.shape);
        break;
      case OpKind::Broadcast:
        rebuilt = builder.broadcast(op.operand(0), type.shape);
        break;
      case OpKind::Reshape:
        rebuilt = builder.reshape(op.operand(0), type.shape);
        break;
      case OpKind::Permute:
        rebuilt = builder.permute(op.operand(0), op.as<AxisOrder>().order);
        break;
      case OpKind::Pick: {
        const auto position = integer_of(op.operand(0));
        if (!position) return nullptr;
        return op.operand(1 + std::min<uint64_t>(*position, op.operands().size() - 2));
      }
      case OpKind::Assume:
        return constant_of(op.operand(0)) ? op.operand(0) : nullptr;
      default:
        return nullptr;
    }
    const Op* twin = rebuilt->op();
    const bool is_same =
        twin && twin == op.previous() && rebuilt->uses().empty() && is_pure(*twin) && SameValue()(twin, &op);
    return is_same ? nullptr : rebuilt;
  }

  /// `i == 0 ? a : i == 1 ? b : c`, which is how an array of scalars is indexed, as one `Pick`.
  Value* fold_choices(const Op& head, Builder& builder) {
    const Op* first_test = head.result()->type.is_scalar() ? defined_by(head.operand(0), Math::Equal) : nullptr;
    Value* position = first_test ? first_test->operand(0) : nullptr;
    if (!position || !position->element().is_integer() || head.result()->element().is_pointer()) return nullptr;
    // The tests for positions that cannot occur have been folded already.
    const Range range = facts_.range(position);
    const auto first = static_cast<int64_t>(std::clamp<Wide>(range.low, 0, INT32_MAX));
    Values choices;
    Value* rest = head.result();
    while (const Op* choice = defined_by(rest, Math::Select)) {
      const Op* test = defined_by(choice->operand(0), Math::Equal);
      if (!test || test->operand(0) != position || integer_of(test->operand(1)) != first + std::ssize(choices)) break;
      choices.push_back(choice->operand(1));
      rest = choice->operand(2);
    }
    if (!range.within({first, first + std::ssize(choices) - 1})) choices.push_back(rest);
    if (choices.size() < 3) return nullptr;
    choices.insert(choices.begin(), builder.math(Math::Sub, position, first));
    return builder.create(OpKind::Pick, choices, {rest->type})->result();
  }

  Value* fold_by_range(const Op& op, Builder& builder) {
    const Type& type = op.result()->type;
    Value* a = op.operand(0);
    if (!a->element().is_integer()) return nullptr;
    if (const Op* inner = op.is(Math::Convert) ? defined_by(a, Math::Convert) : nullptr) {
      Value* source = inner->operand(0);
      const bool is_exact =
          source->element().is_integer() && !a->element().is_bool() && facts_.range(source).fits(a->element());
      return is_exact && a->name.empty() ? builder.convert(source, type.element) : nullptr;
    }
    if (!is_comparison(op.as<Arithmetic>().math)) return nullptr;
    const Range x = facts_.range(a), y = facts_.range(op.operand(1));
    const bool below = op.is(Math::Less) || op.is(Math::LessEqual),
               above = op.is(Math::Greater) || op.is(Math::GreaterEqual);
    std::optional<bool> truth;
    if (x.high < y.low) truth = below || op.is(Math::NotEqual);
    if (x.low > y.high) truth = above || op.is(Math::NotEqual);
    if (x.high <= y.low && (op.is(Math::LessEqual) || op.is(Math::Greater))) truth = below;
    if (x.low >= y.high && (op.is(Math::GreaterEqual) || op.is(Math::Less))) truth = above;
    return truth ? builder.broadcast(builder.boolean(*truth), type.shape) : nullptr;
  }

  /// Moves the operations of `region` before `op`, whose results become what it yields. Dead code removal takes `op`.
  void inline_region(Op& op, Block& region) {
    for (Op* inner : region.ops()) {
      if (inner != region.yield()) inner->move_before(&op);
    }
    for (Value* result : op.results()) replace(result, region.yield()->operand(result->index()));
    discard(op);
  }

  void discard(Op& op) {
    op.erase();
    facts_.forget();
    changed = true;
  }

  void simplify_branch(Op& op) {
    if (const auto known = integer_of(op.operand(0))) return inline_region(op, op.region(*known ? 0 : 1));
    for (Value* result : op.results()) {
      if (result->uses().empty()) continue;
      Value *a = op.region(0).yield()->operand(result->index()), *b = op.region(1).yield()->operand(result->index());
      for (Value* value : {a, b}) {
        if (defined_by(value, OpKind::Constant) && value->op()->parent() == &op) value->op()->move_before(&op);
      }
      const bool are_outside = a->block()->parent() != &op && b->block()->parent() != &op;
      if (a == b || (are_outside && result->type.is_scalar()))
        replace(result, Builder(&op).select(op.operand(0), a, b));
    }
  }

  void simplify_loop(Op& op) {
    for (unsigned i = 0; i < op.result_count(); ++i) {
      const IterArg iter_arg = carried(op, i);
      if (iter_arg.next_value() != iter_arg.argument && iter_arg.next_value() != iter_arg.initial_value()) continue;
      replace(iter_arg.argument, iter_arg.initial_value());
      replace(iter_arg.result, iter_arg.initial_value());
    }
    bool runs_once = op.is(OpKind::Loop) && integer_of(op.region().yield()->operands().back()) == 0;
    if (op.is(OpKind::For)) {
      const Range first = facts_.range(op.operand(0)), end = facts_.range(op.operand(1));
      if (first.low >= end.high) {
        for (Value* result : op.results()) replace(result, carried(result)->initial_value());
        return discard(op);
      }
      runs_once = first.high < end.low && first.low + facts_.range(op.operand(2)).low >= end.high;
      if (runs_once) replace(op.region().argument(0), op.operand(0));
    }
    if (!runs_once) return;
    for (unsigned i = 0; i < op.result_count(); ++i) replace(carried(op, i).argument, carried(op, i).initial_value());
    inline_region(op, op.region());
  }

  std::unordered_set<const Op*, SameValue, SameValue> available_;
  ScalarAnalysis facts_;
};

}  // namespace

void simplify(Kernel& kernel, const Plan& /*plan*/) {
  constexpr int kMostRounds = 8;
  for (int round = 0; round < kMostRounds; ++round) {
    Simplifier simplifier;
    simplifier.run(kernel.body);
    remove_dead_code(kernel.body);
    if (!simplifier.changed) break;
  }
}

}  // namespace tile2cu::transforms
