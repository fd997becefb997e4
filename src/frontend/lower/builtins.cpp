// Library functions that are mapped to IR rather than inlined.
#include <llvm/Support/Path.h>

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

/// The type that a pointer had before it became `void*`.
QualType original_pointee(const clang::Expr* pointer) {
  while (const auto* cast = llvm::dyn_cast<clang::CastExpr>(pointer->IgnoreParens())) {
    if (!cast->getType()->isVoidPointerType()) break;
    pointer = cast->getSubExpr();
  }
  return pointer->getType()->getPointeeType();
}

}  // namespace

std::optional<Datum> Interpreter::call_builtin(const clang::CallExpr& expression, const clang::FunctionDecl& function) {
  if (!is_standard(function)) return std::nullopt;
  if (!function.getIdentifier()) return call_small_float_operator(expression, function);
  StringRef name = function.getName();
  name.consume_front("__builtin_");

  if (name == "printf") return call_printf(expression);
  if (name == "memcpy" || name == "memmove") return call_memcpy(expression);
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
    return increment(evaluate(first), type, spelled == clang::OO_PlusPlus ? 1 : -1, expression.isGLValue());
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
  store(place, type,
        apply(clang::BinaryOperator::getOpForCompoundAssignment(operation), load(place, type), type, right, type));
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
  if (method.getOverloadedOperator() == clang::OO_Equal) {
    ir::Value* content = to_small_float(arguments[0], type);
    Datum self = evaluate(object);
    store(self, type, content);
    return self;
  }
  ir::Value* number = object->getType()->isPointerType() ? load(evaluate(object), type).value : value(object);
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

Datum Interpreter::call_memcpy(const clang::CallExpr& expression) {
  const Datum to = evaluate(expression.getArg(0)), from = evaluate(expression.getArg(1));
  const int64_t bytes = ir::integer_of(value(expression.getArg(2))).value_or(0);
  const auto whole = [&](const Expr* pointer) {
    const QualType type = original_pointee(pointer);
    if (bytes <= 0 || type.isNull() || type->isIncompleteType() || bytes % types_.bytes(type) != 0) {
      refuse("in tile code 'memcpy' copies a constant number of whole objects; use tile loads and stores for more");
    }
    const llvm::APInt count(64, bytes / types_.bytes(type));
    return count == 1 ? type : context_.getConstantArrayType(type, count, nullptr, clang::ArraySizeModifier::Normal, 0);
  };
  copy_bytes(to, whole(expression.getArg(0)), from, whole(expression.getArg(1)));
  return to;
}

std::string Interpreter::read_string(const Expr* expression) {
  const Datum pointer = expression->getType()->isPointerType() ? evaluate(expression) : Datum();
  std::string text;
  for (Address address = pointer.offset; !pointer.value && pointer.reaches(address); ++address) {
    const Datum character = locals_.read(address);
    const auto code = character.is_unset() ? 0 : ir::integer_of(character.value);
    if (!code) break;
    if (*code == 0) return text;
    text += static_cast<char>(*code);
  }
  refuse("in tile code the format of 'printf' and its '%s' arguments must be string literals");
}

Datum Interpreter::call_printf(const clang::CallExpr& expression) {
  Operands arguments(expression.getArgs(), expression.getNumArgs());
  const std::string written = read_string(arguments.consume_front());
  const auto next_argument = [&] {
    if (arguments.empty()) refuse("the format of 'printf' asks for more arguments than it is given");
    return arguments.consume_front();
  };
  std::string format;
  ir::Values values;
  const auto pass_argument = [&] {
    const Expr* argument = next_argument();
    if (!argument->getType()->isScalarType()) {
      refuse("'printf' takes built-in scalars, not ", types_.spell(argument->getType()), "; cast the value first");
    }
    values.push_back(value(argument));
  };

  for (StringRef rest = written; !rest.empty();) {
    const size_t length = rest.front() == '%' ? rest.find_first_not_of("-+ #0123456789.*hlLjzt", 1) : 0;
    if (length == StringRef::npos) refuse("the format of 'printf' ends in the middle of a conversion");
    const StringRef piece = rest.take_front(length + 1);
    rest = rest.drop_front(piece.size());
    if (length == 0 || piece.back() != 's') {
      format += piece;
      for (size_t i = piece.count('*') + 1; length > 0 && piece.back() != '%' && i > 0; --i) pass_argument();
      continue;
    }
    const auto [padding, precision] = piece.drop_front().drop_back().split('.');
    int width = 0;
    size_t limit = StringRef::npos;
    if ((!padding.empty() && padding.getAsInteger(10, width)) ||
        (piece.contains('.') && precision.getAsInteger(10, limit))) {
      refuse("in tile code '%s' takes only a constant width and precision");
    }
    std::string text = read_string(next_argument()).substr(0, limit);
    text.insert(width < 0 ? text.size() : 0, std::max<int64_t>(std::abs(width) - std::ssize(text), 0), ' ');
    for (const char character : text) format.append(character == '%' ? 2 : 1, character);
  }
  for (const Expr* unused : arguments) evaluate(unused);
  builder_.create(ir::OpKind::Print, values, {}, ir::Text{format});
  return builder_.integer(ir::Scalar::I32, expression.getNumArgs() - 1);
}

void Interpreter::fail_assertion(const clang::CallExpr& expression) {
  const auto* condition = llvm::dyn_cast<clang::StringLiteral>(expression.getArg(0)->IgnoreParenCasts());
  const ir::Statement& where = *builder_.location;
  builder_.create(ir::OpKind::Trap, {}, {},
                  ir::Text{cat(llvm::sys::path::filename(where.file), ":", where.line, ": assertion failed",
                               condition ? cat(": ", condition->getBytes()) : "")});
}

}  // namespace tile2cu::frontend
