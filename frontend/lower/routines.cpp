// `map` and `per_thread`. A lambda becomes a function whose first parameters are its captures, and a lambda that it
// captures becomes a functor. Where the types of the IR are not the program's, an adapter calls it.
#include <clang/AST/DeclTemplate.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include "frontend/lower/call_guards.h"
#include "frontend/lower/interpreter.h"
#include "frontend/lower/lambda_scope.h"
#include "frontend/lower/lambda_text.h"
#include "frontend/lower/thread_code.h"
#include "frontend/rewrite/source_file.h"
#include "frontend/spelling.h"

namespace tile2cu::frontend {
namespace {

using clang::QualType;
using llvm::StringRef;

/// Stands for the routine's name until all its text is known.
constexpr StringRef kName = "\x01";

/// Whether it is the type that `cpp_type` spells for its values.
bool is_ir_type(QualType type) {
  using Builtin = clang::BuiltinType;
  if (type->isPointerType()) type = type->getPointeeType();
  const auto* builtin = type->getAs<Builtin>();
  if (!builtin || type.isVolatileQualified()) return small_float(type) && !type.isVolatileQualified();
  return llvm::is_contained(
      {Builtin::Void, Builtin::Bool, Builtin::SChar, Builtin::UChar, Builtin::Short, Builtin::UShort, Builtin::Int,
       Builtin::UInt, Builtin::Long, Builtin::ULong, Builtin::Float, Builtin::Double},
      builtin->getKind());
}

std::string converted(StringRef value, StringRef to, ir::Element element) {
  // The IR does not say at which level a pointer to pointers is const.
  if (element.indirections > 1) return cat("(", to, ")", value);
  return cat(element.is_pointer() ? "reinterpret_cast<" : "static_cast<", to, ">(", value, ")");
}

std::string ascii_name(std::string name) {
  std::erase_if(name, [](char character) { return !llvm::isASCII(character); });
  return name;
}

const clang::CXXRecordDecl* closure_of(QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record && record->isLambda() ? record : nullptr;
}

/// A function's parameter cannot be declared again in its outermost block, but a lambda's capture can.
bool redeclares_capture(const clang::CXXRecordDecl& closure) {
  return llvm::any_of(closure.getLambdaCallOperator()->decls(), [&](const clang::Decl* local) {
    const auto* named = llvm::dyn_cast<clang::NamedDecl>(local);
    return named && llvm::any_of(closure.captures(), [&](const clang::LambdaCapture& capture) {
             return capture.getCapturedVar() != named &&
                    capture.getCapturedVar()->getDeclName() == named->getDeclName();
           });
  });
}

/// The function of `map` and `per_thread` is called with rvalues. Whether lvalues would make a difference.
bool tells_rvalues_apart(const clang::FunctionDecl& function) {
  const auto is_rvalue = [](const clang::ParmVarDecl* parameter) {
    return parameter->getType()->isRValueReferenceType();
  };
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
  return llvm::any_of(function.parameters(), is_rvalue) ||
         (method && !method->getParent()->lookup(method->getDeclName()).isSingleResult());
}

/// Adds the element types of a tile-like, or of those in a pair or a tuple.
void add_elements(QualType type, llvm::SmallVectorImpl<QualType>& elements) {
  const auto* instance = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (!instance) return elements.push_back(type);
  if (is_tile(type)) return elements.push_back(instance->getTemplateArgs()[0].getAsType());
  for (const clang::FieldDecl* field : instance->fields()) add_elements(field->getType(), elements);
}

}  // namespace

class Interpreter::RoutineCall {
 public:
  RoutineCall(Interpreter& interpreter, const clang::CallExpr& call, const clang::FunctionDecl& primitive)
      : in_(interpreter), call_(call), primitive_(primitive), passed_(*call.getArg(0)) {}

  /// `results` are the types of the scalars that the function returns.
  ir::Op* create(Threading threading, llvm::ArrayRef<QualType> results) {
    try {
      return build(threading, results);
    } catch (const PlacedRefusal& refusal) {
      in_.here_ = refusal.where;
      throw;
    }
  }

 private:
  /// The declarations that receive a lambda's captures, and what is passed to them.
  struct Captures {
    std::vector<std::string> declarations, arguments;
  };

  ir::Op* build(Threading threading, llvm::ArrayRef<QualType> results) {
    const clang::FunctionDecl& function = called_function();
    const Datum object = passed_.getType()->isRecordType() ? in_.evaluate(&passed_) : Datum();
    const auto operands = Operands(call_.getArgs(), call_.getNumArgs()).drop_front();
    const Pointers places = in_.evaluate_arguments(operands);
    const ThreadEffects effects = inspect_thread_code(function, threading, passed_.getExprLoc());
    for (const clang::SourceLocation hint : effects.hints) {
      warn_at(in_.kernel_, in_.context_, hint,
              "this hint has no effect in the ordinary CUDA of 'map' or 'per_thread'; remove it");
    }

    for (const clang::VarDecl* variable : effects.static_locals) in_.claim_static(*variable, false);

    std::vector<std::string> arguments;
    const std::string callee = name_callee(function, object, arguments);
    routine_.captures = operands_.size();
    const size_t first = arguments.size();
    const auto guards =
        effects.accesses_memory && effects.has_loop ? guards_of(function) : llvm::SmallVector<unsigned, 2>();
    for (const auto [index, operand] : llvm::enumerate(operands)) {
      const clang::NamedDecl* parameter = index < function.getNumParams() ? function.getParamDecl(index) : nullptr;
      arguments.push_back(pass_operand(places[index], operand->getType(), parameter ? *parameter : function));
      if (is_tile(operand->getType()) && operands_.back()->element().is_integer() && llvm::is_contained(guards, index))
        routine_.guards.push_back(static_cast<int>(operands_.size()) - 1);
    }
    if (routine_.guards.size() != guards.size()) routine_.guards.clear();
    if (threading == Threading::per_thread) arguments.push_back(add_parameter(ir::Scalar::I32, "thread"));
    const auto passed = llvm::MutableArrayRef(arguments).drop_front(first);
    if (is_overloaded_) {
      choose_overload(function, passed);
    } else if (tells_rvalues_apart(function)) {
      needs_adapter_ = true;
      for (std::string& argument : passed) argument = cat("::std::move(", argument, ")");
    }
    needs_adapter_ |= !llvm::all_of(results, is_ir_type);
    routine_.callee = needs_adapter_ ? adapt(callee, arguments, results) : callee;
    give_name(function);

    routine_.accesses_memory = effects.accesses_memory || has_reference_to_memory_;
    routine_.joins_threads = effects.joins_threads;
    for (ir::Value*& operand : operands_) {
      if (operand->type.is_scalar()) continue;
      ir::Shape shape(routine_.shape.size() - operand->shape().size(), 1);
      shape.append(operand->shape());
      operand = in_.builder_.reshape(operand, shape);
    }
    const ir::OpKind kind = threading == Threading::map ? ir::OpKind::Map : ir::OpKind::PerThread;
    ir::Op* op = in_.builder_.create(kind, operands_, {}, routine_);
    for (const QualType result : results) op->add_result({in_.types_.value_type(result).element, routine_.shape});
    return op;
  }

  const clang::FunctionDecl& called_function() const {
    const clang::FunctionDecl* function = call_operator_in(primitive_.getBody());
    clang::Expr::EvalResult address;
    if (!function && passed_.EvaluateAsRValue(address, in_.context_) && address.Val.isLValue()) {
      function =
          llvm::dyn_cast_or_null<clang::FunctionDecl>(address.Val.getLValueBase().dyn_cast<const clang::ValueDecl*>());
    }
    if (!function) {
      refuse_at(passed_.getExprLoc(), "the function must be known when the kernel is compiled; pass a lambda, a ",
                "functor or the name of a '__device__' function");
    }
    return *function;
  }

  /// Adds what comes before the operands to `arguments`.
  std::string name_callee(const clang::FunctionDecl& function, const Datum& object,
                          std::vector<std::string>& arguments) {
    const QualType type = passed_.getType();
    if (const clang::CXXRecordDecl* closure = closure_of(type)) return define_function(*closure, object, arguments);
    if (type->isRecordType()) {
      return cat("(", pass_object(object, type, *type->getAsCXXRecordDecl(), passed_.getExprLoc()), ")");
    }
    if (function.getTemplateSpecializationArgs()) {
      needs_adapter_ = true;
      if (const auto address = spell_address(function)) return *address;
      refuse_at(passed_.getExprLoc(), "this function has a local type as a template argument; declare that type at ",
                "namespace scope");
    }
    is_overloaded_ = !is_user_code(function) ||
                     !function.getDeclContext()->getRedeclContext()->lookup(function.getDeclName()).isSingleResult();
    needs_adapter_ = is_overloaded_;
    return "::" + qualified_name(function);
  }

  void choose_overload(const clang::FunctionDecl& function, llvm::MutableArrayRef<std::string> arguments) const {
    for (auto [argument, parameter] : llvm::zip(arguments, function.parameters())) {
      const QualType type = parameter->getType().getNonReferenceType().getUnqualifiedType();
      argument = cat("static_cast<", spell_or_refuse(type, *parameter, passed_.getExprLoc()), ">(", argument, ")");
    }
  }

  std::string add_parameter(ir::Element type, const std::string& wanted) {
    const std::string stem = wanted.empty() ? "operand" : wanted;
    std::string name = stem;
    for (int number = 2; !parameter_names_.insert(name).second; ++number) name = cat(stem, number);
    parameters_.push_back(cat(cpp_type(type), " ", name));
    return name;
  }

  // These give what the adapter passes on.

  std::string pass_value(ir::Value* value, QualType type, const clang::NamedDecl& name, clang::SourceLocation where) {
    operands_.push_back(value);
    std::string parameter = add_parameter(value->element(), name.getIdentifier() ? name.getName().str() : "");
    if (is_ir_type(type)) return parameter;
    needs_adapter_ = true;
    if (type->isNullPtrType()) return "nullptr";
    return converted(parameter, spell_or_refuse(type.getUnqualifiedType(), name, where), value->element());
  }

  std::string pass_operand(const Datum& place, QualType type, const clang::NamedDecl& name) {
    if (!is_tile(type)) return pass_object(place, type, name, call_.getExprLoc());
    ir::Value* tile = in_.load(place, type).value;
    routine_.shape = ir::broadcast_shape(routine_.shape, tile->shape()).value_or(routine_.shape);
    const auto& instance = *llvm::cast<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
    return pass_value(tile, instance.getTemplateArgs()[0].getAsType(), name, call_.getExprLoc());
  }

  std::string pass_object(const Datum& place, QualType type, const clang::NamedDecl& name,
                          clang::SourceLocation where) {
    if (const clang::CXXRecordDecl* closure = closure_of(type)) return define_functor(*closure, place, name).second;
    const ObjectLayout& layout = in_.types_.layout(type);
    if (layout.has_tile) {
      refuse_at(where, "a tile is spread over the threads, so ordinary CUDA cannot capture '", name.getNameAsString(),
                "'; pass it to 'map' as an operand, or store it in a shared array");
    }
    if (layout.has_overlap || llvm::any_of(layout.cells, std::mem_fn(&CellType::is_reference))) {
      refuse_at(where, "'", name.getNameAsString(), "' holds a reference or a union, and cannot be passed to ordinary ",
                "CUDA; capture the scalars and pointers that are needed");
    }
    const auto scalar = [&](int64_t index) {
      const Datum content = in_.load_cell(place, layout, index);
      if (content.is_local()) {
        refuse_at(where, "'", name.getNameAsString(), "' points to a variable or a constant of tile code, which is ",
                  "not in memory; capture the object itself");
      }
      return value_of(in_.builder_, content, layout.cells[index].type);
    };
    if (layout.is_value) return pass_value(scalar(0), type, name, where);

    needs_adapter_ = true;
    std::string offsets;
    std::vector<std::string> parts;
    for (const auto [index, cell] : llvm::enumerate(layout.cells)) {
      if (cell.is_empty()) continue;
      operands_.push_back(scalar(static_cast<int64_t>(index)));
      const std::string stem =
          llvm::isa<clang::ValueDecl>(name) && name.getIdentifier() ? name.getName().str() : "part";
      parts.push_back(add_parameter(cell.type.element, stem + cell.suffix));
      offsets += cat(", ", cell.byte_offset);
    }
    return cat("*::tile2cu::runtime::Rebuilt<", spell_or_refuse(type.getUnqualifiedType(), name, where), offsets, ">(",
               join(parts, ", "), ")");
  }

  void pass_capture(const clang::LambdaCapture& capture, const clang::FieldDecl& holder, const Datum& object,
                    Captures& captures) {
    const clang::ValueDecl& variable = *capture.getCapturedVar();
    const auto& closure = *llvm::cast<clang::CXXRecordDecl>(holder.getParent());
    const clang::SourceLocation where = capture.getLocation();
    const Datum place = in_.member(object, holder);
    const bool by_reference = holder.getType()->isReferenceType();
    QualType type = holder.getType().getNonReferenceType();
    if (!by_reference && closure.getLambdaCallOperator()->isConst()) type.addConst();
    if (by_reference && place.is_local()) require_only_read(closure, variable);

    std::string declaration, argument;
    if (const clang::CXXRecordDecl* inner = closure_of(type)) {
      std::tie(declaration, argument) = define_functor(*inner, place, variable);
      if (type.isConstQualified()) declaration = "const " + declaration;
    } else if (!place.is_local()) {
      needs_adapter_ = has_reference_to_memory_ = true;
      argument = "*" + pass_value(place.value, in_.context_.getPointerType(type), variable, where);
      declaration = spell_or_refuse(type, variable, where) + "&";
    } else {
      argument = pass_object(place, type, variable, where);
      declaration = spell_or_refuse(type, variable, where) + (in_.types_.layout(type).is_value ? "" : "&");
    }
    captures.declarations.push_back(cat(declaration, " ", variable.getName()));
    captures.arguments.push_back(argument);
  }

  /// `write` gives the definition of `name` from the lambda's parts. Gives the qualified name.
  std::string define(const clang::CXXRecordDecl& closure, const Datum& object, const std::string& name,
                     Captures& captures, llvm::function_ref<std::string(const LambdaText&, StringRef)> write) {
    for (const clang::LambdaCapture& capture : closure.captures()) {
      if (capture.capturesVariable()) continue;
      refuse_at(capture.getLocation(), "ordinary CUDA cannot capture 'this'; capture the members that it needs, as in ",
                "[size = size]");
    }
    LambdaText text = read_lambda(closure, in_.options_);
    const LambdaScope scope = read_scope(closure, text.names);
    for (const auto [capture, holder] : llvm::zip(closure.captures(), closure.fields())) {
      const clang::ValueDecl& variable = *capture.getCapturedVar();
      if (variable.isInitCapture() || !scope.declared.contains(variable.getName())) {
        pass_capture(capture, *holder, object, captures);
      }
    }
    const auto result = closure.isGenericLambda()
                            ? std::nullopt
                            : spell(closure.getLambdaCallOperator()->getReturnType(), in_.context_);
    if (result) text.result.clear();

    std::string code =
        cat("namespace {\n", scope.declarations, scope.declarations.empty() ? "" : "\n", text.macros_before,
            write(text, result.value_or("auto")), text.macros_after, "}  // namespace\n");
    const std::string own_scope = scope.needs_namespace ? name + "_scope" : "";
    if (scope.needs_namespace) code = cat("namespace ", own_scope, " {\n", code, "}  // namespace ", own_scope, "\n");
    const ir::Statement origin = describe(in_.context_, closure.getLocation(), "");
    routine_.definition += cat("// The lambda at ", llvm::sys::path::filename(origin.file), ":", origin.line, "\n",
                               scope.opening, code, scope.closing, "\n");
    return cat(scope.qualifier, own_scope, own_scope.empty() ? "" : "::", name);
  }

  std::string define_function(const clang::CXXRecordDecl& closure, const Datum& object,
                              std::vector<std::string>& arguments) {
    needs_adapter_ |= closure.isGenericLambda();
    Captures captures;
    std::string name = define(closure, object, kName.str(), captures, [&](const LambdaText& text, StringRef result) {
      std::vector<std::string> parameters = captures.declarations;
      if (!text.parameters.empty()) parameters.push_back(text.parameters);
      return cat(text.template_head, "__device__ __forceinline__ ", result, " ", kName, "(", join(parameters, ", "),
                 ")", text.result, " ", redeclares_capture(closure) ? cat("{\n", text.body, "\n}") : text.body, "\n");
    });
    arguments = captures.arguments;
    return name;
  }

  /// Gives its type, and an expression that makes it.
  std::pair<std::string, std::string> define_functor(const clang::CXXRecordDecl& closure, const Datum& object,
                                                     const clang::NamedDecl& variable) {
    needs_adapter_ = true;
    const std::string name = cat(kName, "_capture", ++functors_, "_", ascii_name(variable.getNameAsString()));
    Captures captures;
    const std::string type = define(closure, object, name, captures, [&](const LambdaText& text, StringRef result) {
      return cat("struct ", name, " {\n",
                 join(captures.declarations, "", [](StringRef member) { return cat("  ", member, ";\n"); }),
                 text.template_head, "  __device__ __forceinline__ ", result, " operator()(", text.parameters, ")",
                 closure.getLambdaCallOperator()->isConst() ? " const" : "", text.result, " ", text.body, "\n};\n");
    });
    return {type, cat(type, "{", join(captures.arguments, ", "), "}")};
  }

  std::string adapt(StringRef callee, llvm::ArrayRef<std::string> arguments, llvm::ArrayRef<QualType> results) {
    const std::string call = cat(callee, "(", join(arguments, ", "), ")");
    std::vector<std::string> types, names, values;
    for (const QualType result : results) {
      const ir::Element element = in_.types_.value_type(result).element;
      types.push_back(cpp_type(element));
      names.push_back(results.size() == 1 ? call : cat("tile2cu_result", names.size()));
      values.push_back(is_ir_type(result) ? names.back() : converted(names.back(), types.back(), element));
    }
    std::string type = "void", body = call;
    if (results.size() == 1) {
      type = types[0];
      body = "return " + values[0];
    } else if (!results.empty()) {
      type = cat("::tile2cu::tuple<", join(types, ", "), ">");
      body = cat("const auto [", join(names, ", "), "] = ", call, "; return {", join(values, ", "), "}");
    }
    const ir::Statement& origin = *in_.builder_.location;
    routine_.definition +=
        cat("namespace {\n__device__ __forceinline__ ", type, " ", kName, "_call(", join(parameters_, ", "), ") {\n",
            in_.options_.line_directives ? line_directive(origin.line, origin.file) : "", "  ", body,
            ";\n}\n}  // namespace\n\n");
    return cat("::", kName, "_call");
  }

  /// All names of the definition start with one that is given to no other text, and that starts none of the program's.
  void give_name(const clang::FunctionDecl& function) {
    if (routine_.definition.empty()) return;
    const clang::CXXRecordDecl* closure = closure_of(passed_.getType());
    std::string stem = closure ? variable_name(*closure) : function.getIdentifier() ? function.getName().str() : "";
    stem = StringRef(ascii_name(stem)).trim('_').str();
    stem = cat(stem.empty() || llvm::isDigit(stem[0]) ? in_.kernel_.signature.name : stem, "_routine");
    const auto is_free = [&](const std::string& name) {
      const auto starts = [&](const auto& word) {
        return word.getKey() == name || word.getKey().starts_with(name + "_");
      };
      return llvm::none_of(in_.context_.Idents,
                           [&](const auto& word) { return word.getKey().starts_with(name) && starts(word); }) &&
             in_.options_.routine_names->try_emplace(name, routine_.definition).first->second == routine_.definition;
    };
    std::string name = stem;
    for (int number = 2; !is_free(name); ++number) name = cat(stem, number);
    routine_.definition = join(llvm::split(routine_.definition, kName), name);
    routine_.callee = join(llvm::split(routine_.callee, kName), name);
  }

  Interpreter& in_;
  const clang::CallExpr& call_;
  const clang::FunctionDecl& primitive_;
  const Expr& passed_;
  ir::Routine routine_;
  ir::Values operands_;
  /// Of the adapter: one for each operand.
  std::vector<std::string> parameters_;
  llvm::StringSet<> parameter_names_;
  int functors_ = 0;
  bool needs_adapter_ = false, is_overloaded_ = false, has_reference_to_memory_ = false;
};

Datum Interpreter::map(const clang::CallExpr& expression, const clang::FunctionDecl& primitive, const Datum* into) {
  const QualType type = expression.getType();
  llvm::SmallVector<QualType> results;
  if (!type->isVoidType()) add_elements(type, results);
  const ir::Op* op = RoutineCall(*this, expression, primitive).create(Threading::map, results);
  if (results.size() < 2) return results.empty() ? nullptr : op->result();
  return produce(type, into, [&](const Datum& place) {
    for (ir::Value* result : op->results()) store_cell(place, types_.layout(type), result->index(), result);
  });
}

void Interpreter::per_thread(const clang::CallExpr& expression, const clang::FunctionDecl& primitive) {
  const auto threads = static_cast<int>(integer_arguments(primitive.getTemplateSpecializationArgs()->asArray())[0]);
  const int available = role_ ? role_->as<ir::RoleAttributes>().warps * ir::kWarpSize : threads;
  if (threads > available) {
    refuse("'per_thread' asks for ", threads, " threads, but its role has ", available, "; give the role more warps");
  }
  ir::Op* op = RoutineCall(*this, expression, primitive).create(Threading::per_thread, {});
  op->as<ir::Routine>().threads = threads;
}

}  // namespace tile2cu::frontend
