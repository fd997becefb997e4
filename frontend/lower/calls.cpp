// Calls, all of which are inlined.
#include <clang/AST/ASTLambda.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {
namespace {

using llvm::dyn_cast;
using llvm::isa;

bool is_marked_tile(const clang::FunctionDecl& function) {
  return llvm::any_of(function.redecls(),
                      [](const clang::Decl* each) { return has_annotation(*each, "tile2cu.tile"); });
}

/// Tile code of the base language: what is marked as such, and what takes the execution space of its caller.
bool is_tile_function(const clang::FunctionDecl& function) {
  if (is_marked_tile(function) || function.isImplicit() || function.isDefaulted()) return true;
  if (clang::isLambdaCallOperator(&function) || is_language_code(function)) return true;
  // What is left of the libraries is libcu++, and the members of `std::initializer_list` and its like.
  return !is_user_code(function) && !function.getDeclContext()->getRedeclContext()->isTranslationUnit() &&
         !function.isInStdNamespace();
}

std::string quoted(const clang::FunctionDecl& function) { return cat("'", function.getNameAsString(), "'"); }

}  // namespace

void Interpreter::check_strict_call(const clang::FunctionDecl& function) {
  if (!options_.strict) return;
  if (is_extension_code(function)) refuse_if_strict(cat("'", function.getQualifiedNameAsString(), "'"));
  if (!is_tile_function(function)) refuse_if_strict(cat("calling ", quoted(function), ", which is not '__tile__',"));
}

Datum Interpreter::evaluate_call(const clang::CallExpr& expression, const Datum* into) {
  if (const auto* pseudo = dyn_cast<clang::CXXPseudoDestructorExpr>(expression.getCallee()->IgnoreParens())) {
    evaluate(pseudo->getBase());
    return {};
  }
  const clang::FunctionDecl* function = expression.getDirectCallee();
  if (!function) {
    refuse("tile code cannot call through a pointer to a function or a member; pass a lambda or a functor instead");
  }
  const llvm::SaveAndRestore written(written_call_, call().is_user_code ? &expression : written_call_);
  if (const clang::FunctionDecl* definition = function->getDefinition(); definition && is_user_code(*definition))
    lengths_.note_call(expression, *definition);
  if (const auto name = annotation_after(*function, "tile2cu.primitive.")) {
    return call_primitive(expression, *function, *name, into);
  }
  if (const auto name = annotation_after(*function, "tile2cu.construct.")) {
    return call_construct(expression, *function, *name, into);
  }
  if (const auto folded = fold(expression, into)) return *folded;
  if (const auto mapped = call_builtin(expression, *function)) return *mapped;
  check_strict_call(*function);
  if (const auto called = call_library(expression, *function, into)) return *called;
  check_cluster_of_callee(*function);

  const auto* method = dyn_cast<clang::CXXMethodDecl>(function);
  if (method && method->isImplicitObjectMemberFunction()) return call_method(expression, *method, into);
  Operands arguments(expression.getArgs(), expression.getNumArgs());
  if (const auto* through = dyn_cast<clang::MemberExpr>(expression.getCallee()->IgnoreParenImpCasts())) {
    evaluate(through->getBase());
  } else if (method && method->isStatic() && isa<clang::CXXOperatorCallExpr>(expression)) {
    evaluate(arguments.consume_front());
  }
  const auto* as_operator = dyn_cast<clang::CXXOperatorCallExpr>(&expression);
  if (!as_operator || !as_operator->isAssignmentOp()) return invoke(*function, {}, evaluate_arguments(arguments), into);
  // The right side of an assignment comes first.
  const Datum right = evaluate_arguments(arguments.back()).front();
  return invoke(*function, {}, {evaluate_arguments(arguments.front()).front(), right}, into);
}

Datum Interpreter::call_method(const clang::CallExpr& expression, const clang::CXXMethodDecl& method,
                               const Datum* into) {
  if (method.isVirtual())
    refuse("tile code cannot call virtual functions; choose the function with a template instead");
  Operands arguments(expression.getArgs(), expression.getNumArgs());
  const auto* as_operator = dyn_cast<clang::CXXOperatorCallExpr>(&expression);
  const Expr* object = as_operator ? arguments.consume_front()
                                   : llvm::cast<clang::CXXMemberCallExpr>(expression).getImplicitObjectArgument();
  const QualType type = types_.type_of(*method.getParent());
  if (small_float(type)) return call_small_float_method(method, object, arguments, into);

  const bool copies = (method.isCopyAssignmentOperator() || method.isMoveAssignmentOperator()) &&
                      (method.isTrivial() || is_tile(type) || is_packed_pair(type));
  if (copies && types_.layout(type).is_value) {
    const Datum content = read(arguments[0]);
    Datum self = evaluate(object);
    store(self, type, content);
    return self;
  }
  // The right side of an assignment comes first.
  const bool assigns = as_operator && as_operator->isAssignmentOp();
  Datum self = assigns ? Datum() : evaluate(object);
  const Pointers places = evaluate_arguments(arguments);
  if (assigns) self = evaluate(object);
  if (copies) copy(self, places[0], type);
  if (copies || method.isTrivial()) return self;
  return invoke(method, self, places, into);
}

Interpreter::Pointers Interpreter::evaluate_arguments(Operands arguments) {
  Pointers places;
  for (const Expr* argument : arguments) {
    const Datum given = evaluate(argument);
    const bool needs_place = argument->isPRValue() && types_.layout(argument->getType()).is_value;
    places.push_back(needs_place ? temporary(argument->getType(), given) : given);
  }
  return places;
}

const clang::FunctionDecl& Interpreter::definition_to_inline(const clang::FunctionDecl& function) {
  if (function.isVariadic()) {
    refuse("tile code cannot call ", quoted(function), ", which takes C's '...'; use a parameter pack instead");
  }
  const bool runs_on_device = function.hasAttr<clang::CUDADeviceAttr>() || function.hasAttr<clang::CUDAGlobalAttr>() ||
                              function.isConstexpr() || function.isImplicit() || function.isDefaulted();
  if (!runs_on_device) refuse("tile code cannot call the host function ", quoted(function), "; mark it '__tile__'");
  const clang::FunctionDecl* definition = nullptr;
  if (!function.getBody(definition)) {
    if (is_user_code(function)) {
      refuse(quoted(function), " has no definition in this file; tile code is compiled as a whole, so define it here");
    }
    const auto outermost = llvm::find_if(llvm::reverse(calls_), std::mem_fn(&Call::is_user_code)).base();
    refuse("tile code cannot call ", quoted(outermost == calls_.end() ? function : *outermost->function),
           "; use the operations of 'cuda::tiles'");
  }
  if (llvm::any_of(calls_, [&](const Call& active) { return active.function == definition; })) {
    refuse("tile functions cannot be recursive, and ", quoted(function), " calls itself here; use a loop instead");
  }
  if (std::cmp_greater_equal(calls_.size(), kMaxInliningDepth)) {
    refuse("calls exceed the limit of ", kMaxInliningDepth, " levels of inlining; use a loop instead");
  }
  return *definition;
}

Datum Interpreter::invoke(const clang::FunctionDecl& function, const Datum& self, llvm::ArrayRef<Datum> arguments,
                          const Datum* into) {
  const clang::FunctionDecl& definition = definition_to_inline(function);
  const QualType type = definition.getReturnType();
  const auto run_body = [&](const Datum& result) {
    const Address mark = locals_.top();
    // An implicit member has no text of its own.
    const bool is_users = is_user_code(definition) && !definition.isImplicit() && !definition.isDefaulted();
    calls_.push_back({.function = &definition,
                      .site = here_,
                      .is_user_code = is_users,
                      .caller = is_users && !calls_.empty() && call().is_user_code ? builder_.location : nullptr,
                      .self = self,
                      .result = result,
                      .flow = {locals_.allocate_flag("running", true_)}});
    for (const auto [parameter, place] : llvm::zip_equal(definition.parameters(), arguments)) {
      bind(*parameter, place_parameter(*parameter, place));
    }
    // An object is not const in its destructor.
    if (isa<clang::CXXDestructorDecl>(definition)) {
      locals_.thaw(self,
                   types_.layout(types_.type_of(*llvm::cast<clang::CXXMethodDecl>(definition).getParent())).size());
    }
    const auto* method = dyn_cast<clang::CXXMethodDecl>(&definition);
    if (clang::isLambdaCallOperator(&definition) && !method->isStatic()) {
      if (method->isExplicitObjectMemberFunction()) call().self = arguments.front();
      bind_captures(*method->getParent());
    }
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&definition)) initialize_members(*constructor);
    execute(definition.getBody());
    if (isa<clang::CXXDestructorDecl>(definition)) destroy_members(*method->getParent());
    calls_.pop_back();
    locals_.release(mark);
  };
  if (type->isVoidType()) {
    run_body({});
    return {};
  }
  Datum returned = produce(type, into, [&](const Datum& result) {
    // Whatever writes the result also ends every loop of the function.
    if (types_.layout(type).is_value) locals_.freeze(result.offset, 1);
    run_body(result);
  });
  if (locals_.is_dangling(returned)) {
    refuse(quoted(function), " returns the address of a local variable or a temporary; return the value instead");
  }
  return returned;
}

void Interpreter::bind_captures(const clang::CXXRecordDecl& closure) {
  const Datum object = std::exchange(call().self, {});
  for (const auto [capture, holder] : llvm::zip(closure.captures(), closure.fields())) {
    const Datum place = member(object, *holder);
    if (capture.capturesVariable()) {
      call().variables[capture.getCapturedVar()] = place;
    } else {
      call().self = holder->getType()->isPointerType() ? load(place, holder->getType()) : place;
    }
  }
}

}  // namespace tile2cu::frontend
