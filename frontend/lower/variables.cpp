// Declarations, and what names refer to: local objects, constants and variables in global memory.
#include <clang/AST/DeclTemplate.h>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {
namespace {

using llvm::dyn_cast;

bool is_thread_builtin(const clang::VarDecl& variable) {
  return !is_user_code(variable) && variable.getIdentifier() &&
         llvm::is_contained({"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"}, variable.getName());
}

/// Clang also gives these attributes to every constant.
template <class Attribute>
bool is_written(const clang::VarDecl& variable) {
  return llvm::any_of(variable.specific_attrs<Attribute>(), [](const Attribute* each) { return !each->isImplicit(); });
}

bool is_on_device(const clang::VarDecl& variable) {
  return !variable.hasAttr<clang::CUDASharedAttr>() &&
         (is_written<clang::CUDADeviceAttr>(variable) || is_written<clang::CUDAConstantAttr>(variable));
}

/// The value that the variable always has, if Clang knows it.
const clang::APValue* constant_value(const clang::VarDecl& variable) {
  const clang::ASTContext& context = variable.getASTContext();
  const bool is_fixed = variable.isUsableInConstantExpressions(context) ||
                        (variable.hasGlobalStorage() && variable.getType().isConstant(context));
  const clang::VarDecl* definition = nullptr;
  if (!is_fixed || context.getBaseElementType(variable.getType()).isVolatileQualified() ||
      !variable.getAnyInitializer(definition) || definition->getInit()->isValueDependent())
    return nullptr;
  return definition->evaluateValue();
}

}  // namespace

void Interpreter::declare(const clang::VarDecl& variable) {
  const clang::SourceLocation outer = std::exchange(here_, variable.getLocation());
  const QualType type = variable.getType();
  if (variable.hasAttr<clang::CUDASharedAttr>()) {
    refuse("tile code cannot declare '__shared__' variables; the compiler places tiles in shared memory itself");
  }
  if (variable.hasGlobalStorage()) {
    if (!constant_value(variable)) global_variable(variable);
  } else if (type->isReferenceType()) {
    const Datum place = evaluate(variable.getInit());
    bind(variable, place);
  } else if (is_named_result(variable)) {
    call().variables[&variable] = call().result;
    if (variable.hasInit()) initialize(call().result, type, variable.getInit());
  } else if (!variable.isUsableInConstantExpressions(context_)) {
    const Datum place = make_object(&variable, variable.getName(), type, [&](const Datum& made) {
      call().variables[&variable] = made;
      if (variable.hasInit()) initialize(made, type, variable.getInit());
    });
    bind(variable, place);
    destroy_with_scope(place, type);
  }
  if (const auto* decomposed = dyn_cast<clang::DecompositionDecl>(&variable)) declare_bindings(*decomposed);
  here_ = outer;
}

void Interpreter::declare_bindings(const clang::DecompositionDecl& variable) {
  for (const clang::BindingDecl* binding : variable.flat_bindings()) {
    const clang::VarDecl* holder = binding->getHoldingVar();
    const Datum place = evaluate(holder ? holder->getInit() : binding->getBinding());
    call().variables[binding] = place;
    if (call().is_user_code && !variable.getType()->isLValueReferenceType() && place.is_fixed() && !place.bits &&
        !binding->getType()->isReferenceType()) {
      locals_.name(place.offset, types_.layout(binding->getType()).size(), binding->getName());
    }
  }
}

void Interpreter::bind(const clang::VarDecl& variable, const Datum& place) {
  call().variables[&variable] = place;
  if (!place.is_fixed()) return;
  const QualType type = variable.getType().getNonReferenceType();
  const bool is_reference = variable.getType()->isReferenceType();
  if (is_reference) {
    // It names the temporary that it keeps alive, but not another variable's object.
    const Expr* source = llvm::isa<clang::ParmVarDecl>(variable) ? nullptr : variable.getInit();
    if (const auto* full = llvm::dyn_cast_or_null<clang::FullExpr>(source)) source = full->getSubExpr();
    if (!llvm::isa_and_nonnull<clang::MaterializeTemporaryExpr>(source)) return;
  }
  const int64_t size = types_.layout(type).size();
  // The output quotes the call of such a function, where the names of its parameters mean nothing.
  const bool is_quoted = !call().caller || !is_one_expression(*call().function);
  if (call().is_user_code && !variable.isImplicit() && is_quoted) locals_.name(place.offset, size, variable.getName());
  if (type.isConstQualified() || (!is_reference && constants_.is_only_read(variable, *call().function))) {
    locals_.freeze(place.offset, size);
  }
}

Datum Interpreter::evaluate_reference(const clang::ValueDecl& declaration) {
  if (const auto found = call().variables.find(&declaration); found != call().variables.end()) return found->second;
  if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&declaration)) {
    const QualType type = enumerator->getType();
    const auto numbers = constants_.of(clang::APValue(enumerator->getInitVal()), type);
    ir::Value* number = builder_.constant(types_.value_type(type).element, numbers.value_or(Numbers(1)).front());
    name_constant(number, declaration);
    return number;
  }
  if (const auto* object = dyn_cast<clang::TemplateParamObjectDecl>(&declaration)) {
    const QualType type = object->getType();
    if (const auto table = constant_table(object, "argument", object->getValue(), type)) return *table;
    if (const auto numbers = constants_.of(object->getValue(), type)) return constant_object(object, type, *numbers);
  }
  if (const auto* binding = dyn_cast<clang::BindingDecl>(&declaration)) return evaluate(binding->getBinding());
  if (llvm::isa<clang::FunctionDecl>(declaration)) types_.pointer_to(declaration.getType());
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  if (!variable) refuse("tile code cannot use '", declaration.getNameAsString(), "' as a value");
  if (is_thread_builtin(*variable)) {
    refuse("tile code runs once for each block and cannot use '", variable->getName(),
           "'; use 'cuda::tiles::bid()' and 'num_blocks()', and 'iota' to tell elements apart");
  }
  const auto constant = constant_variable(*variable);
  return constant ? *constant : global_variable(*variable);
}

std::optional<Datum> Interpreter::constant_variable(const clang::VarDecl& variable) {
  if (const auto found = constant_objects_.find(&variable); found != constant_objects_.end()) return found->second;
  const QualType type = variable.getType();
  // A table that lies in global memory anyway is better read from there.
  const bool is_in_memory = !variable.isStaticLocal() &&
                            ((has_annotation(variable, "tile2cu.tile") && !type->isScalarType()) ||
                             (is_on_device(variable) && !options_.strict && options_.placements.contains(&variable)));
  const clang::APValue* known = is_in_memory ? nullptr : constant_value(variable);
  if (!known) return std::nullopt;
  if (type->isReferenceType()) return evaluate(variable.getAnyInitializer());
  if (ir::Value* tile = listed_tile(*known, type)) {
    Datum place = temporary(type, tile);
    if (is_user_code(variable) && tile->name.empty()) tile->name = variable.getNameAsString();
    return place;
  }
  if (const auto table = constant_table(&variable, variable.getName(), *known, type)) {
    return constant_objects_[&variable] = *table;
  }

  const auto numbers = constants_.of(*known, type);
  if (!numbers) {
    return make_object(&variable, variable.getName(), type,
                       [&](const Datum& place) { initialize(place, type, variable.getAnyInitializer()); });
  }
  const Datum place = constant_object(&variable, type, *numbers);
  if (!types_.layout(type).is_value) return constant_objects_[&variable] = place;
  // Each mention gets a constant of its own, which is named only if the user wrote it.
  name_constant(locals_.read(place.offset), variable);
  return place;
}

Datum Interpreter::global_variable(const clang::VarDecl& variable) {
  const std::string name = cat("'", variable.getName(), "'");
  if (variable.isStaticLocal()) return static_local(variable);
  if (!variable.hasGlobalStorage()) refuse("tile code cannot use the local variable ", name, " of another function");
  if (!is_on_device(variable)) {
    refuse("tile code cannot use the variable ", name, "; make it '__tile__' or 'constexpr', or pass a pointer to it");
  }
  if (!has_annotation(variable, "tile2cu.tile")) refuse_if_strict(cat("using ", name, ", which is not '__tile__',"));
  if (variable.getType()->isReferenceType()) refuse("tile code cannot use the reference ", name, "; name its object");
  clang::PrintingPolicy policy = context_.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  std::string spelling = "::";
  llvm::raw_string_ostream stream(spelling);
  variable.getNameForDiagnostic(stream, policy, /*Qualified=*/true);
  const ir::Type pointer{types_.pointer_to(variable.getType())};
  const bool is_in_constant_bank = is_written<clang::CUDAConstantAttr>(variable);
  const ir::Symbol symbol{.spelling = spelling,
                          .is_read_only = is_in_constant_bank || constant_value(variable) != nullptr,
                          .is_volatile = context_.getBaseElementType(variable.getType()).isVolatileQualified(),
                          .is_in_constant_bank = is_in_constant_bank};
  return builder_.create(ir::OpKind::Global, {}, {pointer}, symbol)->result();
}

Datum Interpreter::string_constant(const clang::StringLiteral& literal) {
  if (const auto found = constant_objects_.find(&literal); found != constant_objects_.end()) return found->second;
  if (options_.placements.contains(&literal)) {
    Bytes bytes(literal.getBytes().begin(), literal.getBytes().end());
    bytes.resize(types_.bytes(literal.getType()));
    return constant_objects_[&literal] = define_table("text", literal.getType(), std::move(bytes));
  }
  const ObjectLayout& layout = types_.layout(literal.getType());
  Numbers codes(layout.size());
  for (unsigned i = 0; i < literal.getLength(); ++i) {
    codes[i].integer = ir::wrap(literal.getCodeUnit(i), layout.cells[i].type.element);
  }
  return constant_objects_[&literal] = constant_object(&literal, literal.getType(), codes);
}

Datum Interpreter::constant_object(const void* owner, QualType type, llvm::ArrayRef<ir::Constant> numbers) {
  const ObjectLayout& layout = types_.layout(type);
  ir::Builder at_start(true_->op());
  ir::Values values;
  for (const auto [cell, number] : llvm::zip_equal(layout.cells, numbers)) {
    values.push_back(
        cell.is_empty() ? nullptr : at_start.broadcast(at_start.constant(cell.type.element, number), cell.type.shape));
  }
  operations_ += layout.size();
  Datum place = locals_.allocate_constant(layout.cells, values);
  locals_.own(place, owner);
  return place;
}

std::optional<Datum> Interpreter::fold(const Expr& expression, const Datum* into) {
  const auto numbers = constants_.of(expression);
  if (!numbers) return std::nullopt;
  const ObjectLayout& layout = types_.layout(expression.getType());
  if (layout.is_value) return builder_.constant(layout.cells.front().type.element, numbers->front());
  return produce(expression.getType(), into, [&](const Datum& place) {
    for (int64_t i = 0; i < layout.size(); ++i) {
      const CellType& cell = layout.cells[i];
      if (!cell.is_empty()) store_cell(place, layout, i, builder_.constant(cell.type.element, (*numbers)[i]));
    }
  });
}

void Interpreter::name_constant(const Datum& datum, const clang::NamedDecl& declaration) {
  if (!call().is_user_code || datum.is_local() || !ir::defined_by(datum.value, ir::OpKind::Constant)) return;
  const ir::Element type = datum.value->element();
  // Members and variable templates have a value for each instantiation, under a name that says little.
  const bool is_generic = llvm::isa<clang::VarTemplateSpecializationDecl>(declaration) ||
                          llvm::isa<clang::ClassTemplateSpecializationDecl>(declaration.getDeclContext());
  if (type.is_bool() || type.is_pointer() || is_generic || !is_user_code(declaration)) return;
  if (datum.value->name.empty()) datum.value->name = declaration.getNameAsString();
}

}  // namespace tile2cu::frontend
