#include "frontend/lower/lambda_scope.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/MapVector.h>

#include <map>

#include "frontend/lower/lambda_lookup.h"
#include "frontend/lower/source.h"
#include "frontend/lower/thread_code.h"
#include "frontend/spelling.h"

namespace tile2cu::frontend {
namespace {

using clang::NamedDecl;
using clang::Stmt;
using llvm::dyn_cast;
using llvm::isa;

using Declarations = llvm::SmallVector<const clang::Decl*>;

/// Finds the lambda, and adds the declarations that are in scope there, innermost first.
bool find_visible(const Stmt* node, const clang::DeclContext* closure, Declarations& visible) {
  if (!node) return false;
  if (const auto* lambda = dyn_cast<clang::LambdaExpr>(node); lambda && lambda->getLambdaClass() == closure)
    return true;
  Declarations earlier;
  if (const auto* statement = dyn_cast<clang::DeclStmt>(node)) {
    const clang::Decl& lambda = *llvm::cast<clang::Decl>(closure);
    llvm::copy_if(statement->decls(), std::back_inserter(earlier), [&](const clang::Decl* declaration) {
      return lambda.getASTContext().getSourceManager().isBeforeInTranslationUnit(declaration->getEndLoc(),
                                                                                 lambda.getLocation());
    });
  }
  for (const Stmt* child : node->children()) {
    if (find_visible(child, closure, visible)) {
      visible.append(earlier.rbegin(), earlier.rend());
      return true;
    }
    if (const auto* statement = llvm::dyn_cast_or_null<clang::DeclStmt>(child)) {
      llvm::append_range(earlier, statement->decls());
    }
  }
  return false;
}

class ScopeReader {
 public:
  ScopeReader(const clang::CXXRecordDecl& closure, const llvm::StringSet<>& names)
      : closure_(closure), context_(closure.getASTContext()), names_(names), lookup_(closure) {}

  LambdaScope read() {
    for (const clang::LambdaCapture& capture : closure_.captures()) {
      if (capture.capturesVariable()) captured_.insert(capture.getCapturedVar());
    }
    for (const clang::ParmVarDecl* own : closure_.getLambdaCallOperator()->parameters()) hidden_.insert(own->getName());
    note_uses(closure_.getLambdaCallOperator()->getBody());
    note_instances(closure_);

    std::vector<const clang::NamespaceDecl*> spaces;
    for (const clang::DeclContext* inner = &closure_; inner->getParent(); inner = inner->getLookupParent()) {
      const clang::DeclContext* scope = inner->getLookupParent();
      if (const auto* function = dyn_cast<clang::FunctionDecl>(scope)) read_function(*function, inner);
      if (const auto* record = dyn_cast<clang::CXXRecordDecl>(scope); record && !record->isLambda())
        read_class(*record);
      if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope)) spaces.push_back(space);
    }
    keep_namespace_names();
    scope_.qualifier = "::";
    for (const clang::NamespaceDecl* space : llvm::reverse(spaces)) {
      const std::string name = space->getName().str();
      scope_.opening += cat(space->isInline() ? "inline " : "", "namespace ", name, name.empty() ? "{\n" : " {\n");
      scope_.closing = cat("}  // namespace", name.empty() ? "" : " ", name, "\n", scope_.closing);
      if (!name.empty()) scope_.qualifier += name + "::";
    }
    return std::move(scope_);
  }

 private:
  void note_uses(const Stmt* node) {
    if (!node) return;
    const auto* reference = dyn_cast<clang::DeclRefExpr>(node);
    if (reference && !reference->hasQualifier()) uses_.insert({reference->getDecl(), reference->getLocation()});
    if (const auto* expression = dyn_cast<clang::Expr>(node)) expressions_.push_back(expression);
    if (const auto* lambda = dyn_cast<clang::LambdaExpr>(node)) note_instances(*lambda->getLambdaClass());
    for (const Stmt* child : node->children()) note_uses(child);
  }

  /// Only they know what the calls of a generic lambda go to.
  void note_instances(const clang::CXXRecordDecl& closure) {
    if (const clang::FunctionTemplateDecl* generic = closure.getDependentLambdaCallOperator()) {
      for (const clang::FunctionDecl* instance : generic->specializations()) note_uses(instance->getBody());
    }
  }

  /// Of the names that no function or class around the lambda declares.
  void keep_namespace_names() {
    std::map<std::string, clang::DeclarationName> names;
    for (const llvm::StringRef name : names_.keys()) names.emplace(name, &closure_.getASTContext().Idents.get(name));
    // The text does not show operators, nor names that a macro pastes together.
    for (const NamedDecl* used : uses_.keys()) {
      if (used->getDeclContext()->getRedeclContext()->isFileContext())
        names.emplace(used->getNameAsString(), used->getDeclName());
    }
    for (const auto& [spelling, name] : names) {
      if (hidden_.contains(spelling)) continue;
      scope_.declarations += lookup_.restore(name);
      scope_.needs_namespace |= lookup_.is_in_unnamed_namespace(name);
    }
    for (const clang::Expr* expression : expressions_) lookup_.require_same_choice(*expression);
    scope_.needs_namespace |= !scope_.declarations.empty();
  }

  void read_function(const clang::FunctionDecl& function, const clang::DeclContext* inner) {
    Declarations visible;
    find_visible(function.getBody(), inner, visible);
    for (const clang::Decl* declaration : visible) redeclare(*declaration);
    const clang::FunctionDecl* pattern = function.getTemplateInstantiationPattern();
    for (const clang::ParmVarDecl* parameter : (pattern ? *pattern : function).parameters()) {
      if (parameter->isParameterPack() && is_wanted(*parameter)) refuse_name(*parameter);
    }
    for (const clang::ParmVarDecl* parameter : function.parameters()) redeclare(*parameter);
    const clang::FunctionTemplateDecl* generic = pattern ? pattern->getDescribedFunctionTemplate() : nullptr;
    if (generic && function.getTemplateSpecializationArgs()) {
      read_arguments(*generic->getTemplateParameters(), *function.getTemplateSpecializationArgs());
    }
    // A member that is defined outside its class names the class's parameters anew.
    for (unsigned i = 0; pattern && i < pattern->getNumTemplateParameterLists(); ++i) {
      if (!pattern->getTemplateParameterList(i)->empty())
        renamed_parameters_.push_back(pattern->getTemplateParameterList(i));
    }
  }

  /// Names are not looked up in those bases of `written` that depend on its template parameters.
  void read_members(const clang::CXXRecordDecl& record, const clang::CXXRecordDecl& written) {
    for (const clang::Decl* member : record.decls()) redeclare(*member);
    for (const clang::CXXBaseSpecifier& base : written.bases()) {
      if (base.getType()->isDependentType()) continue;
      const clang::CXXRecordDecl& inherited = *base.getType()->getAsCXXRecordDecl();
      read_members(inherited, inherited);
    }
  }

  void read_class(const clang::CXXRecordDecl& record) {
    if (is_wanted(record)) declare_type(record, context_.getCanonicalTagType(&record));
    const clang::CXXRecordDecl* written = record.getTemplateInstantiationPattern();
    read_members(record, written ? *written : record);
    const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&record);
    const clang::CXXRecordDecl* pattern = instance ? instance->getTemplateInstantiationPattern() : nullptr;
    if (const auto* parameters = pattern ? pattern->getDescribedTemplateParams() : nullptr) {
      if (!renamed_parameters_.empty()) parameters = renamed_parameters_.pop_back_val();
      read_arguments(*parameters, instance->getTemplateInstantiationArgs());
    }
  }

  void read_arguments(const clang::TemplateParameterList& parameters, const clang::TemplateArgumentList& arguments) {
    for (const auto [parameter, argument] : llvm::zip(parameters, arguments.asArray())) {
      if (!is_wanted(*parameter)) continue;
      if (argument.getKind() == clang::TemplateArgument::Type) {
        declare_type(*parameter, argument.getAsType());
        continue;
      }
      const auto value =
          argument.getKind() == clang::TemplateArgument::Template ? std::nullopt : spell(argument, context_);
      if (!value) refuse_name(*parameter);
      const bool is_object = argument.getNonTypeTemplateArgumentType()->isRecordType();
      declare(*parameter, cat(is_object ? "__device__ " : "", "constexpr auto ", parameter->getName(), " = ", *value));
    }
  }

  /// True once for each name that the lambda mentions, which is for its innermost declaration.
  bool is_wanted(const NamedDecl& declaration) {
    return declaration.getIdentifier() && names_.contains(declaration.getName()) &&
           hidden_.insert(declaration.getName()).second;
  }

  [[noreturn]] void refuse_name(const NamedDecl& declaration) const {
    refuse_at(uses_.contains(&declaration) ? uses_.lookup(&declaration) : closure_.getLocation(),
              "this lambda is copied to the end of the file, where '", declaration.getName(),
              "' cannot be named; declare it at namespace scope, or pass its value in a capture");
  }

  void declare(const NamedDecl& declaration, llvm::StringRef text) {
    scope_.declarations += cat(text, ";\n");
    scope_.declared.insert(declaration.getName());
  }

  void declare_type(const NamedDecl& name, clang::QualType type) {
    declare(name, cat("using ", name.getName(), " = ", spell_or_refuse(type, name, closure_.getLocation())));
  }

  void redeclare(const clang::Decl& declaration) {
    if (const auto* directive = dyn_cast<clang::UsingDirectiveDecl>(&declaration)) {
      scope_.declarations += cat("using namespace ::", qualified_name(*directive->getNominatedNamespace()), ";\n");
      lookup_.nominate(*directive->getNominatedNamespace());
    } else if (const auto* used = dyn_cast<clang::BaseUsingDecl>(&declaration)) {
      redeclare_using(*used);
    } else if (const auto* named = dyn_cast<NamedDecl>(&declaration); named && is_wanted(*named)) {
      redeclare_named(*named);
    }
    if (const auto* whole = dyn_cast<clang::DecompositionDecl>(&declaration)) {
      for (const clang::BindingDecl* part : whole->bindings()) redeclare(*part);
    }
    if (const auto* enumeration = dyn_cast<clang::EnumDecl>(&declaration); enumeration && !enumeration->isScoped()) {
      for (const clang::EnumConstantDecl* enumerator : enumeration->enumerators()) redeclare(*enumerator);
    }
  }

  void redeclare_using(const clang::BaseUsingDecl& used) {
    const auto* single = dyn_cast<clang::UsingDecl>(&used);
    if (single && !used.getDeclContext()->isRecord() && used.shadow_size() > 0 && is_wanted(used)) {
      const NamedDecl* home = single->getQualifier().getKind() == clang::NestedNameSpecifier::Kind::Namespace
                                  ? single->getQualifier().getAsNamespaceAndPrefix().Namespace->getNamespace()
                                  : nullptr;
      const NamedDecl& target = *(*used.shadow_begin())->getTargetDecl();
      declare(used, cat("using ::", home ? cat(qualified_name(*home), "::", used.getName()) : qualified_name(target)));
    }
    if (single) return;
    for (const clang::UsingShadowDecl* enumerator : used.shadows()) redeclare(*enumerator->getTargetDecl());
  }

  void redeclare_named(const NamedDecl& named) {
    if (const auto* alias = dyn_cast<clang::NamespaceAliasDecl>(&named)) {
      declare(named, cat("namespace ", named.getName(), " = ::", qualified_name(*alias->getNamespace())));
    } else if (const auto* type = dyn_cast<clang::TypedefNameDecl>(&named)) {
      declare_type(named, type->getUnderlyingType());
    } else if (const auto* tag = dyn_cast<clang::TagDecl>(&named)) {
      declare_type(named, context_.getCanonicalTagType(tag));
    } else if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&named)) {
      const auto& enumeration = *llvm::cast<clang::EnumDecl>(named.getDeclContext());
      const clang::APValue value(enumerator->getInitVal());
      auto text = spell_value(value, enumerator->getType(), context_);
      if (!text) text = spell_value(value, enumeration.getPromotionType(), context_);
      if (!text) refuse_name(named);
      declare(named, cat("constexpr auto ", named.getName(), " = ", *text));
    } else if (const auto* variable = dyn_cast<clang::VarDecl>(&named)) {
      redeclare_variable(*variable);
    } else if (uses_.contains(&named) && !captured_.contains(&named)) {
      refuse_name(named);
    }
  }

  void redeclare_variable(const clang::VarDecl& variable) {
    const clang::QualType type = variable.getType().getNonReferenceType();
    const auto type_name = spell(type.getUnqualifiedType(), context_);
    const bool is_constant = !variable.getType()->isReferenceType() && variable.hasInit() &&
                             variable.isUsableInConstantExpressions(context_) && variable.evaluateValue();
    const auto value = is_constant ? spell_value(*variable.evaluateValue(), type, context_) : std::nullopt;
    const bool is_captured = captured_.contains(&variable);
    if (value && type_name) {
      // Device code can take the address only of what lies on the device.
      const bool has_address = is_captured || variable.hasGlobalStorage() || !type->isScalarType();
      declare(variable, cat(has_address ? "[[maybe_unused]] __device__ " : "[[maybe_unused]] ", "constexpr ",
                            *type_name, " ", variable.getName(), " = ", *value));
    } else if (is_captured) {
      return;
    } else if (uses_.contains(&variable) &&
               (variable.hasGlobalStorage() || variable.isUsableInConstantExpressions(context_))) {
      refuse_name(variable);
    } else if (type_name && (names_.contains("decltype") || names_.contains("sizeof"))) {
      scope_.declarations += cat("[[maybe_unused]] extern ", type.isConstQualified() ? "const " : "", *type_name, " ",
                                 variable.getName(), ";\n");
    }
  }

  const clang::CXXRecordDecl& closure_;
  const clang::ASTContext& context_;
  const llvm::StringSet<>& names_;
  llvm::StringSet<> hidden_;
  llvm::DenseSet<const NamedDecl*> captured_;
  /// What the body names without a qualifier.
  llvm::MapVector<const NamedDecl*, clang::SourceLocation> uses_;
  std::vector<const clang::Expr*> expressions_;
  llvm::SmallVector<const clang::TemplateParameterList*> renamed_parameters_;
  LambdaLookup lookup_;
  LambdaScope scope_;
};

}  // namespace

LambdaScope read_scope(const clang::CXXRecordDecl& closure, const llvm::StringSet<>& names) {
  return ScopeReader(closure, names).read();
}

std::string spell_or_refuse(clang::QualType type, const NamedDecl& user, clang::SourceLocation where) {
  if (const auto name = spell(type, user.getASTContext())) return *name;
  refuse_at(where, "ordinary CUDA is copied to the end of the file, where the type of '", user.getNameAsString(),
            "' cannot be named; declare that type at namespace scope");
}

}  // namespace tile2cu::frontend
