// The lives of temporaries, which end with their full expression, even if they began in one side of `?:`, `&&` or `||`.
#include "frontend/lower/interpreter.h"

namespace tile2cu::frontend {
namespace {

/// Adds the temporaries that only some evaluations of the expression make.
void find_conditional_temporaries(const clang::Stmt* node, bool is_conditional,
                                  llvm::SmallVectorImpl<const clang::Expr*>& found) {
  if (!node || llvm::isa<clang::FullExpr, clang::CompoundStmt, clang::UnaryExprOrTypeTraitExpr>(node)) return;
  if (const auto* argument = llvm::dyn_cast<clang::CXXDefaultArgExpr>(node))
    return find_conditional_temporaries(argument->getExpr(), is_conditional, found);
  const auto* made = llvm::dyn_cast<clang::MaterializeTemporaryExpr>(node);
  if (is_conditional && (made ? !made->getExtendingDecl() : llvm::isa<clang::CXXBindTemporaryExpr>(node)))
    found.push_back(llvm::cast<clang::Expr>(node));
  const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(node);
  const bool chooses = llvm::isa<clang::AbstractConditionalOperator>(node) || (binary && binary->isLogicalOp());
  for (const clang::Stmt* child : node->children()) {
    find_conditional_temporaries(child, is_conditional, found);
    is_conditional |= chooses;
  }
}

}  // namespace

Datum Interpreter::evaluate_full(const clang::FullExpr& expression, const Datum* into) {
  llvm::SmallVector<const Expr*> conditional;
  if (llvm::cast<clang::ExprWithCleanups>(expression).cleanupsHaveSideEffects())
    find_conditional_temporaries(expression.getSubExpr(), false, conditional);
  // A destructor may use the others, so all of them must outlive their branches.
  if (llvm::none_of(conditional, [](const Expr* each) { return each->getType().isDestructedType(); }))
    conditional.clear();
  for (const Expr* each : conditional) {
    const QualType type = each->getType();
    const Datum place = options_.placements.contains(each) ? shared_object("temporary", type) : allocate(type);
    allow_moving(place, type, each);
    prepared_temporaries_[each] = {place, type, locals_.allocate_flag("is_alive", false_)};
  }

  const size_t mark = temporaries_.size();
  Datum result = evaluate(expression.getSubExpr(), into);
  destroy_temporaries(mark);
  for (const Expr* each : conditional) prepared_temporaries_.erase(each);
  return result;
}

Datum Interpreter::make_temporary(const Expr& owner, const Expr& initializer, bool lives_with_scope) {
  const QualType type = owner.getType();
  const auto fill = [&](const Datum& place) { initialize(place, type, &initializer); };
  Temporary made = prepared_temporaries_.lookup(&owner);
  if (made.is_alive) {
    prepared_temporaries_.erase(&owner);
    fill(made.place);
    locals_.write(made.is_alive, true_);
  } else {
    made = {make_object(&owner, "temporary", type, fill), type};
  }
  if (lives_with_scope) {
    destroy_with_scope(made.place, type);
  } else if (type.isDestructedType()) {
    temporaries_.push_back(made);
  }
  return made.place;
}

void Interpreter::destroy_temporaries(size_t mark) {
  while (temporaries_.size() > mark) {
    const Temporary last = std::move(temporaries_.back());
    temporaries_.pop_back();
    branch(last.is_alive ? flag(last.is_alive) : true_, {}, [&](bool is_alive) {
      if (is_alive) destroy(last.place, last.type);
      return Datum();
    });
  }
}

/// Those that were not prepared lose their cells when the arm ends.
void Interpreter::destroy_temporaries_of_arm(size_t mark) {
  for (size_t i = temporaries_.size(); i-- > mark;) {
    if (temporaries_[i].is_alive) continue;
    const Temporary unprepared = temporaries_[i];
    temporaries_.erase(temporaries_.begin() + static_cast<ptrdiff_t>(i));
    destroy(unprepared.place, unprepared.type);
  }
}

}  // namespace tile2cu::frontend
