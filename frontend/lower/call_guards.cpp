#include "frontend/lower/call_guards.h"

#include <clang/AST/Expr.h>
#include <clang/AST/Stmt.h>
#include <llvm/ADT/STLExtras.h>

namespace tile2cu::frontend {
namespace {

using GuardList = llvm::SmallVector<unsigned, 2>;

bool is_literal_zero(const clang::Expr* expression) {
  const auto* literal = llvm::dyn_cast<clang::IntegerLiteral>(expression->IgnoreParenImpCasts());
  return literal && literal->getValue().isZero();
}

/// Whether `condition` is `outcome`, and has no effect, while the parameters that it adds to `guards` are zero.
bool is_decided_by_zeros(const clang::Expr* condition, bool outcome, GuardList& guards) {
  condition = condition->IgnoreParenImpCasts();
  if (const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(condition)) {
    const auto* parameter = llvm::dyn_cast<clang::ParmVarDecl>(name->getDecl());
    if (outcome || !parameter || name->refersToEnclosingVariableOrCapture() ||
        !parameter->getType().getNonReferenceType()->isIntegerType())
      return false;
    if (!llvm::is_contained(guards, parameter->getFunctionScopeIndex()))
      guards.push_back(parameter->getFunctionScopeIndex());
    return true;
  }
  if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(condition))
    return unary->getOpcode() == clang::UO_LNot && is_decided_by_zeros(unary->getSubExpr(), !outcome, guards);
  const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(condition);
  if (!binary) return false;
  if (binary->isEqualityOp()) {
    return is_literal_zero(binary->getRHS()) &&
           is_decided_by_zeros(binary->getLHS(), outcome != (binary->getOpcode() == clang::BO_EQ), guards);
  }
  const bool stops_after_first = outcome == (binary->getOpcode() == clang::BO_LOr);
  return binary->isLogicalOp() && is_decided_by_zeros(binary->getLHS(), outcome, guards) &&
         (stops_after_first || is_decided_by_zeros(binary->getRHS(), outcome, guards));
}

bool only_returns(const clang::Stmt* statement) {
  if (const auto* block = llvm::dyn_cast<clang::CompoundStmt>(statement); block && block->size() == 1)
    statement = block->body_front();
  const auto* end = llvm::dyn_cast<clang::ReturnStmt>(statement);
  return end && !end->getRetValue();
}

}  // namespace

GuardList guards_of(const clang::FunctionDecl& function) {
  const auto* body = llvm::dyn_cast_or_null<clang::CompoundStmt>(function.getBody());
  // Making and destroying an argument of the program's own class could have an effect.
  const auto is_scalar = [](const clang::ParmVarDecl* each) {
    return each->getType().getNonReferenceType()->isScalarType();
  };
  if (!body || !function.getReturnType()->isVoidType() || !llvm::all_of(function.parameters(), is_scalar)) return {};
  GuardList guards;
  for (const clang::Stmt* statement : body->body()) {
    const auto* branch = llvm::dyn_cast<clang::IfStmt>(statement);
    if (!branch || !branch->getCond() || branch->getInit() || branch->getConditionVariable() || branch->getElse())
      return {};
    const bool leaves = only_returns(branch->getThen());
    if (!is_decided_by_zeros(branch->getCond(), leaves, guards)) return {};
    if (leaves) break;
  }
  return guards;
}

}  // namespace tile2cu::frontend
