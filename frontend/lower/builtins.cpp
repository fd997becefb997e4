// Library functions that are mapped to IR rather than inlined.
#include <llvm/Support/Path.h>

#include <cmath>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"
#include "frontend/lower/scalar_functions.h"

namespace tile2cu::frontend {
namespace {

using clang::QualType;
using ir::Math;
using llvm::is_contained;
using llvm::StringRef;

bool is_number(QualType type) { return type->isArithmeticType() || small_float(type); }

/// At global scope, in `std` or in `cuda::std`.
bool is_standard(const clang::FunctionDecl& function) {
  const clang::DeclContext* scope = function.getDeclContext()->getRedeclContext();
  while (scope->isInlineNamespace()) scope = scope->getParent()->getRedeclContext();
  const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope);
  return (scope->isTranslationUnit() || (space && space->getName() == "std")) &&
         (function.getBuiltinID() != 0 || !is_user_code(function));
}

}  // namespace

std::optional<Datum> Interpreter::call_builtin(const clang::CallExpr& expression, const clang::FunctionDecl& function) {
  if (!is_standard(function)) return std::nullopt;
  if (!function.getIdentifier()) return call_small_float_operator(expression, function);
  StringRef name = function.getName();
  name.consume_front("__builtin_");

  if (name == "printf") return call_printf(expression);
  if (name == "memcpy" || name == "memmove") return call_memcpy(expression, name == "memmove");
  if (name == "memset") return call_memset(expression);
  if (name == "nan" || name == "nanf") return builder_.real(types_.value_type(expression.getType()).element, NAN);
  if (is_contained({"__assert_fail", "__assertfail"}, name)) {
    fail_assertion(expression);
    return Datum();
  }
  if (is_contained({"trap", "__trap", "abort", "terminate"}, name)) {
    builder_.create(ir::OpKind::Trap, {}, {}, ir::Text{"the kernel stopped itself"});
    return Datum();
  }
  if (is_contained({"unreachable", "assume", "__assume"}, name)) return Datum();
  if (name == "constant_p") return builder_.integer(ir::Scalar::I32, 0);
  if (name == "is_constant_evaluated") return false_;
  // Clang gives the standard library's casts no body.
  const bool is_cast = expression.getNumArgs() == 1 && expression.isGLValue() &&
                       is_contained({"move", "forward", "forward_like", "as_const", "move_if_noexcept"}, name);
  if (is_cast || is_contained({"expect", "launder"}, name)) return evaluate(expression.getArg(0));
  if (is_contained({"addressof", "__addressof", "assume_aligned"}, name)) {
    return reinterpret(builder_, evaluate(expression.getArg(0)), types_.value_type(expression.getType()));
  }
  if (expression.isGLValue() && is_contained({"max", "min", "clamp"}, name))
    return call_max_or_min(expression, function);
  return call_scalar_function(expression, name);
}

std::optional<Datum> Interpreter::call_scalar_function(const clang::CallExpr& expression, StringRef name) {
  const QualType type = expression.getType();
  const auto is_numeric = [](const Expr* argument) { return is_number(argument->getType()); };
  if (!expression.isPRValue() || !is_number(type) || !llvm::all_of(expression.arguments(), is_numeric)) {
    return std::nullopt;
  }
  // On integers, `__hadd` is an average.
  const ScalarFunction function =
      find_scalar_function(name == "__hadd" && !small_float(type) ? "" : name, expression.getNumArgs());
  if (!function) return std::nullopt;
  refuse_if_strict(cat("calling '", name, "', which is not '__tile__',"));
  ir::Values arguments;
  for (const Expr* argument : expression.arguments()) arguments.push_back(value(argument));
  return function(builder_, arguments, types_.value_type(type).element);
}

std::optional<Datum> Interpreter::call_small_float_operator(const clang::CallExpr& expression,
                                                            const clang::FunctionDecl& function) {
  const clang::OverloadedOperatorKind spelled = function.getOverloadedOperator();
  if (spelled == clang::OO_None || function.param_empty()) return std::nullopt;
  const QualType type = function.getParamDecl(0)->getType().getNonReferenceType();
  if (!small_float(type)) return std::nullopt;

  const Expr* first = expression.getArg(0);
  if (spelled == clang::OO_PlusPlus || spelled == clang::OO_MinusMinus) {
    return increment(evaluate(first), first->getType(), spelled == clang::OO_PlusPlus ? 1 : -1, expression.isGLValue());
  }
  if (expression.getNumArgs() == 1) {
    return spelled == clang::OO_Minus ? builder_.math(Math::Negate, {value(first)}) : value(first);
  }
  const clang::BinaryOperatorKind operation = clang::BinaryOperator::getOverloadedOpcode(spelled);
  if (!clang::BinaryOperator::isCompoundAssignmentOp(operation)) {
    const Datum left = read(first);
    return apply(operation, left, type, read(expression.getArg(1)), type);
  }
  const Datum right = read(expression.getArg(1));
  Datum place = evaluate(first);
  const Datum old = load(place, first->getType());
  store(place, first->getType(),
        apply(clang::BinaryOperator::getOpForCompoundAssignment(operation), old, type, right, type));
  return place;
}

ir::Value* Interpreter::to_small_float(const Expr* source, QualType type) {
  const ir::Type& wanted = types_.value_type(type);
  const ObjectLayout& layout = types_.layout(source->getType());
  if (layout.is_value) return builder_.convert(value(source), wanted.element);
  // `__half_raw` and its kin.
  return value_of(builder_, reinterpret(builder_, load_cell(evaluate(source), layout, 0), wanted), wanted);
}

Datum Interpreter::call_small_float_method(const clang::CXXMethodDecl& method, const Expr* object, Operands arguments,
                                           const Datum* into) {
  const QualType type = types_.type_of(*method.getParent()), result = method.getReturnType();
  // It says whether the object is volatile.
  const QualType seen = method.isVolatile() ? type.withVolatile() : type;
  if (method.getOverloadedOperator() == clang::OO_Equal) {
    ir::Value* content = to_small_float(arguments[0], type);
    Datum self = evaluate(object);
    store(self, seen, content);
    return self;
  }
  ir::Value* number = object->getType()->isPointerType() ? load(evaluate(object), seen).value : value(object);
  if (llvm::isa<clang::CXXDestructorDecl>(method)) return {};
  if (!llvm::isa<clang::CXXConversionDecl>(method)) {
    refuse(types_.spell(type), " is a built-in type in tile code and has no member functions");
  }
  const ObjectLayout& layout = types_.layout(result);
  if (layout.is_value) return builder_.convert(number, types_.value_type(result).element);
  return produce(result, into, [&](const Datum& place) { store_cell(place, layout, 0, number); });
}

/// `std::max(p[i], 0.0f)` returns a reference to global memory or to a local. A copy stands in for the former.
Datum Interpreter::call_max_or_min(const clang::CallExpr& expression, const clang::FunctionDecl& function) {
  if (function.isInStdNamespace())
    refuse_if_strict(cat("calling 'std::", function.getName(), "', which is not '__tile__',"));
  Pointers places = evaluate_arguments({expression.getArgs(), expression.getNumArgs()});
  const bool has_local = llvm::any_of(places, std::mem_fn(&Datum::is_local));
  for (Datum& place : places) {
    if (!has_local || place.is_local()) continue;
    const Datum original = std::exchange(place, allocate(expression.getType()));
    copy(place, original, expression.getType());
  }
  return invoke(function, {}, places, nullptr);
}

void Interpreter::fail_assertion(const clang::CallExpr& expression) {
  const auto* condition = llvm::dyn_cast<clang::StringLiteral>(expression.getArg(0)->IgnoreParenCasts());
  const ir::Statement& where = *builder_.location;
  builder_.create(ir::OpKind::Trap, {}, {},
                  ir::Text{cat(llvm::sys::path::filename(where.file), ":", where.line, ": assertion failed",
                               condition ? cat(": ", condition->getBytes()) : "")});
}

}  // namespace tile2cu::frontend
