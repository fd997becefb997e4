#include "frontend/lower/constants.h"

#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/Sequence.h>

namespace tile2cu::frontend {
namespace {

using clang::APValue;
using clang::QualType;
using llvm::dyn_cast;
using llvm::isa;

bool is_empty_class(QualType type) {
  const clang::CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return record && record->hasDefinition() && record->isEmpty();
}

}  // namespace

/// A quick test that keeps Clang from trying each level of a deep expression in turn.
bool Constants::may_be_constant(const clang::Stmt& node) {
  if (const auto known = plausible_.find(&node); known != plausible_.end()) return known->second;
  const auto decide = [&] {
    if (isa<clang::UnaryExprOrTypeTraitExpr, clang::CXXNoexceptExpr, clang::ConstantExpr>(node)) return true;
    if (isa<clang::CXXThisExpr, clang::LambdaExpr, clang::OpaqueValueExpr>(node)) return false;
    if (const auto* reference = dyn_cast<clang::DeclRefExpr>(&node)) {
      const clang::ValueDecl* named = reference->getDecl();
      if (const auto* function = dyn_cast<clang::FunctionDecl>(named)) {
        return function->isConstexpr() || function->getBuiltinID() != 0;
      }
      const auto* variable = dyn_cast<clang::VarDecl>(named);
      if (!variable) return !isa<clang::BindingDecl>(named);
      return variable->isUsableInConstantExpressions(context_) || is_empty_class(variable->getType());
    }
    return llvm::all_of(node.children(), [&](const clang::Stmt* child) { return !child || may_be_constant(*child); });
  };
  const bool plausible = decide();
  return plausible_[&node] = plausible;
}

std::optional<Numbers> Constants::of(const clang::Expr& expression) {
  const QualType type = expression.getType();
  if (!expression.isPRValue() || type->isVoidType() || !may_be_constant(expression)) return std::nullopt;
  if (const auto known = results_.find(&expression); known != results_.end()) return known->second;
  clang::Expr::EvalResult result;
  const bool is_constant = !types_.layout(type).has_tile && expression.EvaluateAsRValue(result, context_) &&
                           !result.HasSideEffects && !result.HasUndefinedBehavior;
  return results_[&expression] = is_constant ? of(result.Val, type) : std::nullopt;
}

std::optional<Numbers> Constants::of(const APValue& value, QualType type) {
  Numbers cells(types_.layout(type).size());
  return flatten(value, type, cells) ? std::optional(cells) : std::nullopt;
}

bool Constants::flatten(const APValue& value, QualType type, llvm::MutableArrayRef<ir::Constant> cells) {
  const ObjectLayout& layout = types_.layout(type);
  if (!value.hasValue()) return true;
  if (value.isInt()) {
    const auto bits = static_cast<int64_t>(value.getInt().extOrTrunc(64).getZExtValue());
    cells.front().integer = ir::wrap(bits, layout.cells.front().type.element);
    return true;
  }
  if (value.isFloat()) {
    cells.front().real = value.getFloat().convertToDouble();
    return true;
  }
  if (value.isLValue()) return value.isNullPointer();
  if (layout.is_value) return false;

  if (value.isArray()) {
    const QualType each = context_.getAsArrayType(type)->getElementType();
    const int64_t size = types_.layout(each).size();
    return llvm::all_of(llvm::seq(value.getArraySize()), [&](unsigned i) {
      return flatten(i < value.getArrayInitializedElts() ? value.getArrayInitializedElt(i) : value.getArrayFiller(),
                     each, cells.drop_front(i * size));
    });
  }
  const auto part = [&](const clang::Decl* declaration) { return cells.drop_front(layout.parts.lookup(declaration)); };
  if (value.isUnion()) {
    // Cells that the members share have the first member's types.
    const clang::FieldDecl* active = value.getUnionField();
    return !active || (!layout.is_punned && (layout.has_overlap || active->getFieldIndex() == 0) &&
                       flatten(value.getUnionValue(), active->getType(), part(active)));
  }
  if (!value.isStruct()) return false;
  const clang::CXXRecordDecl& record = *type->getAsCXXRecordDecl();
  for (const auto [index, base] : llvm::enumerate(record.bases())) {
    const QualType parent = base.getType();
    if (!flatten(value.getStructBase(index), parent, part(parent->getAsCXXRecordDecl()->getCanonicalDecl())))
      return false;
  }
  return llvm::all_of(record.fields(), [&](const clang::FieldDecl* field) {
    return !field->isBitField() && flatten(value.getStructField(field->getFieldIndex()), field->getType(), part(field));
  });
}

void Constants::find_modified(const clang::Stmt* node) {
  if (!node) return;
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(node);
  if (cast && cast->getCastKind() == clang::CK_LValueToRValue && isa<clang::DeclRefExpr>(cast->getSubExpr())) return;
  if (const auto* reference = dyn_cast<clang::DeclRefExpr>(node)) modified_variables_.insert(reference->getDecl());
  for (const clang::Stmt* child : node->children()) find_modified(child);
}

bool Constants::is_only_read(const clang::VarDecl& variable, const clang::FunctionDecl& function) {
  if (!variable.getType()->isScalarType() || isa<clang::CXXConstructorDecl>(function)) return false;
  if (searched_functions_.insert(&function).second) find_modified(function.getBody());
  return !modified_variables_.contains(&variable);
}

}  // namespace tile2cu::frontend
