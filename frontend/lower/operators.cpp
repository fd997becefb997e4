// C++'s built-in operators and casts. The AST already holds the promotions.
#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {
namespace {

using ir::Math;
using ir::Scalar;

Math math_of(clang::BinaryOperatorKind operation) {
  switch (operation) {
    case clang::BO_Add:
      return Math::Add;
    case clang::BO_Sub:
      return Math::Sub;
    case clang::BO_Mul:
      return Math::Mul;
    case clang::BO_Div:
      return Math::Div;
    case clang::BO_Rem:
      return Math::Remainder;
    case clang::BO_Shl:
      return Math::ShiftLeft;
    case clang::BO_Shr:
      return Math::ShiftRight;
    case clang::BO_And:
      return Math::And;
    case clang::BO_Or:
      return Math::Or;
    case clang::BO_Xor:
      return Math::Xor;
    case clang::BO_LT:
      return Math::Less;
    case clang::BO_LE:
      return Math::LessEqual;
    case clang::BO_GT:
      return Math::Greater;
    case clang::BO_GE:
      return Math::GreaterEqual;
    case clang::BO_EQ:
      return Math::Equal;
    case clang::BO_NE:
      return Math::NotEqual;
    default:
      refuse("tile code cannot use pointers to members; pass a lambda instead");
  }
}

}  // namespace

Datum Interpreter::evaluate_cast(const clang::CastExpr& cast, const Datum* into) {
  const Expr* operand = cast.getSubExpr();
  const QualType type = cast.getType();
  switch (cast.getCastKind()) {
    case clang::CK_LValueToRValue:
      if (types_.layout(type).is_value) return read(operand);
      return produce(type, into, [&](const Datum& place) { copy(place, evaluate(operand), type, operand->getType()); });
    case clang::CK_NoOp:
      if (cast.isPRValue() && type->isPointerType()) {
        return reinterpret(builder_, evaluate(operand), types_.value_type(type));
      }
      return evaluate(operand, into);
    case clang::CK_ConstructorConversion:
    case clang::CK_UserDefinedConversion:
      return evaluate(operand, into);
    case clang::CK_ToVoid:
      // Such casts silence warnings, also about what tile code could not use.
      if (!llvm::isa<clang::DeclRefExpr>(operand->IgnoreParens())) evaluate(operand);
      return {};
    case clang::CK_ArrayToPointerDecay:
      return reinterpret(builder_, evaluate(operand), types_.value_type(type));
    case clang::CK_NullToPointer:
      evaluate(operand);
      return builder_.zero(types_.value_type(type));
    case clang::CK_PointerToBoolean:
      return is_not_null(evaluate(operand));
    case clang::CK_IntegralCast:
    case clang::CK_IntegralToBoolean:
    case clang::CK_IntegralToFloating:
    case clang::CK_FloatingToIntegral:
    case clang::CK_FloatingToBoolean:
    case clang::CK_FloatingCast:
    case clang::CK_IntegralToPointer:
    case clang::CK_PointerToIntegral: {
      const ir::Element to = types_.value_type(type).element;
      return builder_.convert(value(operand), to);
    }
    case clang::CK_BitCast:
      if (!type->isPointerType()) break;
      return cast_pointer(evaluate(operand), original_pointee(*operand), type->getPointeeType());
    case clang::CK_LValueBitCast:
      return cast_pointer(evaluate(operand), operand->getType(), type);
    case clang::CK_LValueToRValueBitCast:
      return produce(type, into,
                     [&](const Datum& place) { copy_bytes(place, type, evaluate(operand), operand->getType()); });
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase:
    case clang::CK_BaseToDerived:
      return cast_in_hierarchy(cast);
    case clang::CK_Dynamic:
      refuse("tile code cannot use run-time type information; use templates instead");
    default:
      break;
  }
  // Most of the rest involve a type that is refused with better advice.
  types_.layout(type);
  types_.layout(operand->getType());
  refuse("this kind of conversion (", cast.getCastKindName(), ") is not supported in tile code");
}

Datum Interpreter::cast_pointer(const Datum& pointer, QualType from, QualType to) {
  const bool changes_type = !to->isVoidType() && (from.isNull() || !context_.hasSameUnqualifiedType(from, to));
  if (pointer.is_local() && !pointer.counts_bytes() && changes_type && !to->isIncompleteType() &&
      !locals_.can_view_as(pointer, types_.layout(to).cells, types_.bytes(to))) {
    return locals_.as_bytes(pointer);
  }
  return reinterpret(builder_, pointer, {types_.pointer_to(to)});
}

Datum Interpreter::cast_in_hierarchy(const clang::CastExpr& cast) {
  const auto class_of = [](QualType type) { return type->isPointerType() ? type->getPointeeType() : type; };
  const bool is_downcast = cast.getCastKind() == clang::CK_BaseToDerived;
  const QualType to = class_of(cast.getType());
  const clang::CXXRecordDecl* derived =
      (is_downcast ? to : class_of(cast.getSubExpr()->getType()))->getAsCXXRecordDecl();
  const Datum original = evaluate(cast.getSubExpr());
  Datum pointer = original;
  for (const clang::CXXBaseSpecifier* step : cast.path()) {
    const clang::CXXRecordDecl* next = step->getType()->getAsCXXRecordDecl();
    pointer = base(pointer, *derived, *next, is_downcast ? -1 : 1);
    derived = next;
  }
  const ir::Type type{types_.pointer_to(to)};
  const bool may_be_null = cast.getType()->isPointerType() && cast.getCastKind() != clang::CK_UncheckedDerivedToBase;
  const bool keeps_null = pointer == original || !original.value || !may_be_null;
  pointer = reinterpret(builder_, pointer, type);
  return keeps_null ? pointer : choose(builder_, is_not_null(original), pointer, {}, type);
}

std::pair<ir::Value*, ir::Value*> Interpreter::as_integers(const Datum& left, const Datum& right) {
  if (!left.is_local() && !right.is_local()) {
    return {builder_.convert(left.value, Scalar::I64), builder_.convert(right.value, Scalar::I64)};
  }
  if (left.is_local() && right.is_local() && left.counts_bytes() != right.counts_bytes()) {
    return as_integers(locals_.as_bytes(left), locals_.as_bytes(right));
  }
  if (!left.counts_bytes() || !right.counts_bytes()) require_comparable(left, right);
  const Address origin = left.is_local() ? left.offset : right.offset;
  // Each mention of a scalar constant has a cell of its own.
  if (left.is_local() && right.is_local() && left.targets != right.targets && left.span() == 1 &&
      Locals::is_constant(left.targets.front().begin) && Locals::is_constant(right.targets.front().begin)) {
    throw NotInMemory(left);
  }
  return {index_of(builder_, left, origin), index_of(builder_, right, origin)};
}

ir::Value* Interpreter::is_not_null(const Datum& pointer) {
  const auto [address, null] = as_integers(pointer, builder_.integer(Scalar::I64, 0));
  return builder_.math(Math::NotEqual, {address, null});
}

Datum Interpreter::evaluate_unary(const clang::UnaryOperator& expression) {
  const Expr* operand = expression.getSubExpr();
  if (expression.isIncrementDecrementOp()) {
    return increment(evaluate(operand), operand->getType(), expression.isIncrementOp() ? 1 : -1, expression.isPrefix());
  }
  switch (expression.getOpcode()) {
    case clang::UO_AddrOf: {
      const ir::Type& type = types_.value_type(expression.getType());
      return reinterpret(builder_, evaluate(operand), type);
    }
    case clang::UO_Deref:
    case clang::UO_Plus:
    case clang::UO_Extension:
      return evaluate(operand);
    case clang::UO_Minus:
      return builder_.math(Math::Negate, {value(operand)});
    case clang::UO_Not:
    case clang::UO_LNot:
      return builder_.math(Math::Not, {value(operand)});
    default:
      refuse("the operator '", clang::UnaryOperator::getOpcodeStr(expression.getOpcode()),
             "' is not supported in tile code");
  }
}

Datum Interpreter::increment(const Datum& place, QualType type, int amount, bool gives_place) {
  Datum old = load(place, type);
  if (type->isPointerType()) {
    store(place, type, element(old, type->getPointeeType(), amount));
  } else {
    // A narrow integer is promoted, so it wraps where the IR's own arithmetic would overflow.
    const ir::Element held = old.value->element();
    const ir::Element wide = context_.isPromotableIntegerType(type) && held.bytes() < 4 ? Scalar::I32 : held;
    ir::Value* one = wide.is_floating() ? builder_.real(wide, 1) : builder_.integer(wide, 1);
    ir::Value* sum = builder_.math(amount > 0 ? Math::Add : Math::Sub, {builder_.convert(old.value, wide), one});
    store(place, type, builder_.convert(sum, held));
  }
  return gives_place ? place : old;
}

Datum Interpreter::apply(clang::BinaryOperatorKind operation, const Datum& left, QualType left_type, const Datum& right,
                         QualType right_type) {
  const Math math = math_of(operation);
  const bool left_points = types_.value_type(left_type).element.is_pointer();
  const bool right_points = types_.value_type(right_type).element.is_pointer();
  if (!left_points && !right_points) return builder_.math(math, {left.value, right.value});
  if (!left_points) return element(right, right_type->getPointeeType(), left.value);
  const QualType pointee = left_type->getPointeeType();
  if (!right_points) {
    if (math == Math::Add) return element(left, pointee, right.value);
    return element(left, pointee, builder_.math(Math::Negate, {builder_.convert(right.value, Scalar::I64)}));
  }
  const auto [first, second] = as_integers(left, right);
  ir::Value* result = builder_.math(math, {first, second});
  if (math != Math::Sub) return result;
  const int64_t size = step_of(right.counts_bytes() ? right : left, pointee);
  return builder_.convert(builder_.math(Math::Div, result, size), Scalar::I64);
}

Datum Interpreter::evaluate_binary(const clang::BinaryOperator& expression, const Datum* into) {
  if (expression.isAssignmentOp()) return evaluate_assignment(expression);
  if (expression.isPtrMemOp()) math_of(expression.getOpcode());
  const Expr* left = expression.getLHS();
  const Expr* right = expression.getRHS();
  const Datum first = evaluate(left);
  if (expression.isCommaOp()) return evaluate(right, into);
  if (expression.isLogicalOp()) {
    const bool decisive = expression.getOpcode() == clang::BO_LOr;
    return branch(first.value, context_.BoolTy,
                  [&](bool holds) { return holds == decisive ? truth(decisive) : value(right); });
  }
  const Datum second = evaluate(right);
  const auto apply_here = [&](clang::BinaryOperatorKind operation) {
    return apply(operation, first, left->getType(), second, right->getType());
  };
  if (expression.getOpcode() != clang::BO_Cmp) return apply_here(expression.getOpcode());

  // The result of `<=>` is a class around one integer.
  return produce(expression.getType(), into, [&](const Datum& place) {
    const clang::ComparisonCategoryInfo& category = context_.CompCategories.getInfoForType(expression.getType());
    const ObjectLayout& layout = types_.layout(expression.getType());
    const auto code = [&](const clang::ComparisonCategoryInfo::ValueInfo* outcome) {
      return builder_.integer(layout.cells.front().type.element, outcome->getIntValue().getExtValue());
    };
    ir::Value* result = code(category.isPartial() ? category.getUnordered() : category.getGreater());
    result = builder_.select(apply_here(clang::BO_GT).value, code(category.getGreater()), result);
    result = builder_.select(apply_here(clang::BO_LT).value, code(category.getLess()), result);
    store_cell(place, layout, 0,
               builder_.select(apply_here(clang::BO_EQ).value, code(category.getEqualOrEquiv()), result));
  });
}

Datum Interpreter::evaluate_assignment(const clang::BinaryOperator& expression) {
  const QualType type = expression.getLHS()->getType(), right_type = expression.getRHS()->getType();
  const ir::Element held = types_.value_type(type).element;
  Datum result = evaluate(expression.getRHS());
  Datum place = evaluate(expression.getLHS());
  if (const auto* compound = llvm::dyn_cast<clang::CompoundAssignOperator>(&expression)) {
    const auto operation = clang::BinaryOperator::getOpForCompoundAssignment(compound->getOpcode());
    const Datum old = load(place, type);
    if (held.is_pointer()) {
      result = apply(operation, old, type, result, right_type);
    } else {
      const ir::Element common = types_.value_type(compound->getComputationResultType()).element;
      ir::Value* operand = compound->isShiftAssignOp() ? result.value : builder_.convert(result.value, common);
      result =
          builder_.convert(builder_.math(math_of(operation), {builder_.convert(old.value, common), operand}), held);
    }
  }
  store(place, type, result);
  return place;
}

}  // namespace tile2cu::frontend
