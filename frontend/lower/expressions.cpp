// The dispatch over expressions, and those that choose or stand for other expressions.
#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {
namespace {

using clang::Stmt;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;

/// The operand of an expression that adds nothing to it, or null.
const clang::Expr* wrapped_by(const clang::Expr& expression) {
  switch (expression.getStmtClass()) {
    case Stmt::ParenExprClass:
      return cast<clang::ParenExpr>(expression).getSubExpr();
    case Stmt::CXXDefaultInitExprClass:
      return cast<clang::CXXDefaultInitExpr>(expression).getExpr();
    case Stmt::CXXRewrittenBinaryOperatorClass:
      return cast<clang::CXXRewrittenBinaryOperator>(expression).getSemanticForm();
    case Stmt::PackIndexingExprClass:
      return cast<clang::PackIndexingExpr>(expression).getSelectedExpr();
    case Stmt::ChooseExprClass:
      return cast<clang::ChooseExpr>(expression).getChosenSubExpr();
    case Stmt::PredefinedExprClass:
      return cast<clang::PredefinedExpr>(expression).getFunctionName();
    case Stmt::InitListExprClass: {
      const auto& list = cast<clang::InitListExpr>(expression);
      const bool is_scalar = !list.getType()->isRecordType() && !list.getType()->isArrayType();
      return list.getNumInits() == 1 && (is_scalar || list.isTransparent() || list.isStringLiteralInit())
                 ? list.getInit(0)
                 : nullptr;
    }
    default:
      return nullptr;
  }
}

[[noreturn]] void refuse_expression(const clang::Expr& expression) {
  switch (expression.getStmtClass()) {
    case Stmt::CXXThrowExprClass:
      refuse("tile code cannot use exceptions; return an error value instead");
    case Stmt::CXXDeleteExprClass:
      refuse("tile code cannot use 'delete'; allocate memory on the host and pass a pointer");
    case Stmt::CXXTypeidExprClass:
    case Stmt::CXXDynamicCastExprClass:
      refuse("tile code cannot use run-time type information; use templates instead");
    case Stmt::CUDAKernelCallExprClass:
      refuse("tile code cannot launch a kernel; launch it from the host");
    default:
      refuse("this kind of expression (", expression.getStmtClassName(), ") is not supported in tile code");
  }
}

}  // namespace

Datum Interpreter::evaluate(const Expr* expression, const Datum* into) {
  if (const auto given = given_values_.find(expression); given != given_values_.end()) return given->second;
  const clang::SourceLocation outer = here_;
  // The position of a cast or an operator's call is found by walking down its operands.
  if (!isa<clang::ImplicitCastExpr, clang::FullExpr, clang::MaterializeTemporaryExpr>(expression)) {
    if (const clang::SourceLocation where = expression->getExprLoc(); where.isValid()) here_ = where;
  }
  ++depth_;
  count_step();
  const Expr* inner = wrapped_by(*expression);
  Datum result = inner ? evaluate(inner, into) : dispatch(*expression, into);
  --depth_;
  here_ = outer;
  return result;
}

Datum Interpreter::dispatch(const Expr& expression, const Datum* into) {
  if (const auto* conversion = dyn_cast<clang::CastExpr>(&expression)) return evaluate_cast(*conversion, into);
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expression)) return evaluate_binary(*binary, into);
  const QualType type = expression.getType();
  switch (expression.getStmtClass()) {
    case Stmt::DeclRefExprClass:
      return evaluate_reference(*cast<clang::DeclRefExpr>(expression).getDecl());
    case Stmt::CXXThisExprClass:
      return call().self;
    case Stmt::MemberExprClass:
      return evaluate_member(cast<clang::MemberExpr>(expression));
    case Stmt::ArraySubscriptExprClass: {
      const auto& subscript = cast<clang::ArraySubscriptExpr>(expression);
      if (!subscript.getBase()->getType()->isPointerType()) refuse_expression(expression);
      if (subscript.getLHS() == subscript.getIdx()) {
        ir::Value* index = value(subscript.getIdx());
        return element(evaluate(subscript.getBase()), type, index);
      }
      const Datum pointer = evaluate(subscript.getBase());
      return element(pointer, type, value(subscript.getIdx()));
    }
    case Stmt::UnaryOperatorClass:
      return evaluate_unary(cast<clang::UnaryOperator>(expression));
    case Stmt::ConditionalOperatorClass:
    case Stmt::BinaryConditionalOperatorClass:
      return evaluate_conditional(cast<clang::AbstractConditionalOperator>(expression), into, false);
    case Stmt::CallExprClass:
    case Stmt::CXXMemberCallExprClass:
    case Stmt::CXXOperatorCallExprClass:
    case Stmt::UserDefinedLiteralClass:
      return evaluate_call(cast<clang::CallExpr>(expression), into);
    case Stmt::CXXDefaultArgExprClass:
      return evaluate_default(cast<clang::CXXDefaultArgExpr>(expression), into);
    case Stmt::CXXNewExprClass:
      return evaluate_new(cast<clang::CXXNewExpr>(expression));
    case Stmt::StmtExprClass:
      return evaluate_statements(cast<clang::StmtExpr>(expression), into);
    case Stmt::SubstNonTypeTemplateParmExprClass:
      return evaluate_substitution(cast<clang::SubstNonTypeTemplateParmExpr>(expression), into);
    case Stmt::MaterializeTemporaryExprClass: {
      const auto& made = cast<clang::MaterializeTemporaryExpr>(expression);
      return make_temporary(made, *made.getSubExpr(), made.getExtendingDecl() != nullptr);
    }
    case Stmt::CXXBindTemporaryExprClass: {
      const Expr* inner = cast<clang::CXXBindTemporaryExpr>(expression).getSubExpr();
      return into ? evaluate(inner, into) : make_temporary(expression, *inner, false);
    }
    case Stmt::ExprWithCleanupsClass:
      return evaluate_full(cast<clang::FullExpr>(expression), into);
    case Stmt::ConstantExprClass: {
      const auto& constant = cast<clang::ConstantExpr>(expression);
      if (ir::Value* tile =
              constant.isPRValue() && is_tile(type) ? listed_tile(constant.getAPValueResult(), type) : nullptr)
        return tile;
      const Expr* inner = constant.getSubExpr();
      // A template argument that names a constant keeps that name.
      const auto folded = isa<clang::DeclRefExpr>(inner->IgnoreParenImpCasts()) ? std::nullopt : fold(expression, into);
      return folded ? *folded : evaluate(inner, into);
    }
    case Stmt::StringLiteralClass: {
      const auto& literal = cast<clang::StringLiteral>(expression);
      if (!into) return string_constant(literal);
      initialize_string(*into, type, literal);
      return *into;
    }
    case Stmt::ArrayInitIndexExprClass:
      return builder_.integer(types_.value_type(type).element, array_index_);
    case Stmt::PseudoObjectExprClass:
      // Clang's form of `threadIdx.x`, whose object is refused by name.
      for (const Expr* part : cast<clang::PseudoObjectExpr>(expression).semantics()) {
        if (const auto* object = dyn_cast<clang::OpaqueValueExpr>(part)) evaluate(object->getSourceExpr());
      }
      refuse_expression(expression);
    default:
      return evaluate_construction(expression, into);
  }
}

Datum Interpreter::evaluate_construction(const Expr& expression, const Datum* into) {
  const QualType type = expression.getType();
  if (type->isVoidType() && isa<clang::CXXScalarValueInitExpr, clang::InitListExpr>(expression)) return {};
  if (!isa<clang::CXXConstructExpr, clang::CXXInheritedCtorInitExpr, clang::InitListExpr, clang::CXXParenListInitExpr,
           clang::LambdaExpr, clang::ArrayInitLoopExpr, clang::CXXStdInitializerListExpr, clang::ImplicitValueInitExpr,
           clang::CXXScalarValueInitExpr>(expression)) {
    // Literals, `sizeof`, traits and the like.
    const auto folded = fold(expression, into);
    if (!folded) refuse_expression(expression);
    return *folded;
  }
  return produce(type, into, [&](const Datum& place) {
    if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&expression)) {
      construct(place, *construction);
    } else if (const auto* inherited = dyn_cast<clang::CXXInheritedCtorInitExpr>(&expression)) {
      construct_inherited(place, *inherited);
    } else if (const auto* list = dyn_cast<clang::InitListExpr>(&expression)) {
      initialize_list(place, type, list->inits(), list->getArrayFiller(), list->getInitializedFieldInUnion());
    } else if (const auto* parts = dyn_cast<clang::CXXParenListInitExpr>(&expression)) {
      initialize_list(place, type, parts->getInitExprs(), parts->getArrayFiller(), parts->getInitializedFieldInUnion());
    } else if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&expression)) {
      initialize_closure(place, *lambda);
    } else if (const auto* loop = dyn_cast<clang::ArrayInitLoopExpr>(&expression)) {
      initialize_each(place, *loop);
    } else if (const auto* elements = dyn_cast<clang::CXXStdInitializerListExpr>(&expression)) {
      initialize_std_list(place, *elements);
    } else {
      clear(place, type);
    }
  });
}

Datum Interpreter::read(const Expr* expression) {
  if (!expression->isGLValue()) return evaluate(expression);
  // Choosing between values works even where one place is local and the other is not.
  const Expr* bare = expression->IgnoreParenNoopCasts(context_);
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(bare);
      choice && choice->isGLValue() && context_.hasSameUnqualifiedType(choice->getType(), expression->getType())) {
    return evaluate_conditional(*choice, nullptr, true);
  }
  return load(evaluate(expression), expression->getType());
}

ir::Value* Interpreter::value(const Expr* expression) {
  const ir::Type& type = types_.value_type(expression->getType());
  return value_of(builder_, read(expression), type);
}

Datum Interpreter::evaluate_member(const clang::MemberExpr& expression) {
  const Datum object = evaluate(expression.getBase());
  const auto* data = dyn_cast<clang::FieldDecl>(expression.getMemberDecl());
  return data ? member(object, *data) : evaluate_reference(*expression.getMemberDecl());
}

Datum Interpreter::evaluate_default(const clang::CXXDefaultArgExpr& argument, const Datum* into) {
  const size_t depth = calls_.size();
  try {
    return evaluate(argument.getExpr(), into);
  } catch (const Refusal&) {
    // The error belongs to the program's call, not to the library's declaration.
    if (!is_user_code(*argument.getParam()))
      (calls_.size() > depth ? calls_[depth].site : here_) = argument.getUsedLocation();
    throw;
  }
}

Datum Interpreter::evaluate_substitution(const clang::SubstNonTypeTemplateParmExpr& expression, const Datum* into) {
  Datum result = evaluate(expression.getReplacement(), into);
  if (expression.isPRValue() && !expression.getPackIndex()) name_constant(result, *expression.getParameter());
  return result;
}

Datum Interpreter::branch(ir::Value* condition, QualType type, llvm::function_ref<Datum(bool)> arm) {
  if (const auto known = ir::integer_of(condition)) return arm(*known != 0);
  const Datum result = type.isNull() ? Datum() : allocate(type);
  ir::Op* choice = builder_.branch(condition);
  const auto run_side = [&](bool taken) {
    return run_arm(choice->region(taken ? 0 : 1), [&] {
      const size_t mark = temporaries_.size(), scope_mark = scope_cleanups_.size();
      const Datum given = arm(taken);
      if (scope_cleanups_.size() > scope_mark)
        refuse("a reference cannot keep a temporary of one side of '?:' alive in tile code; declare an object instead");
      if (!type.isNull()) store(result, type, given);
      destroy_temporaries_of_arm(mark);
    });
  };
  const Arm taken = run_side(true), otherwise = run_side(false);
  locals_.join(*choice, taken, otherwise, Speculation::Cheap);
  if (type.isNull()) return {};
  Datum chosen = load(result, type);
  if (locals_.is_dangling(chosen)) {
    refuse("in tile code a reference cannot refer to a temporary of one side of '?:'; choose between values instead");
  }
  return chosen;
}

Datum Interpreter::evaluate_conditional(const clang::AbstractConditionalOperator& expression, const Datum* into,
                                        bool reads) {
  if (const auto* shorthand = dyn_cast<clang::BinaryConditionalOperator>(&expression)) {
    const Datum common = evaluate(shorthand->getCommon());
    given_values_[shorthand->getOpaqueValue()] = common;
  }
  ir::Value* condition = value(expression.getCond());
  const auto side = [&](bool taken) { return taken ? expression.getTrueExpr() : expression.getFalseExpr(); };
  const auto evaluate_side = [&](bool taken) { return evaluate(side(taken)); };
  const QualType type = expression.getType();
  if (type->isVoidType()) return branch(condition, {}, evaluate_side);
  if (reads) return branch(condition, type, [&](bool taken) { return read(side(taken)); });
  if (expression.isGLValue()) return branch(condition, context_.getLValueReferenceType(type), evaluate_side);
  if (types_.layout(type).is_value) return branch(condition, type, evaluate_side);
  return produce(type, into, [&](const Datum& place) {
    branch(condition, {}, [&](bool taken) { return evaluate(side(taken), &place); });
  });
}

Datum Interpreter::evaluate_statements(const clang::StmtExpr& expression, const Datum* into) {
  const QualType type = expression.getType();
  const clang::CompoundStmt& body = *expression.getSubStmt();
  const auto run = [&](const Datum& place) {
    const size_t mark = scope_cleanups_.size();
    const ir::Block* block = &builder_.block();
    for (const Stmt* statement : body.body()) {
      if (statement == body.body_back() && !type->isVoidType() && isa<Expr>(statement)) {
        initialize(place, type, cast<Expr>(statement));
      } else {
        execute(statement);
      }
      if (ir::integer_of(flag(call().flow.running)) != 1 || &builder_.block() != block) {
        refuse("tile code cannot jump out of a statement expression; use a lambda instead");
      }
    }
    unwind(scope_cleanups_, mark);
  };
  if (!type->isVoidType()) return produce(type, into, run);
  run({});
  return {};
}

}  // namespace tile2cu::frontend
