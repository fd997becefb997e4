#include "frontend/lower/lambda_lookup.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

#include "frontend/lower/source.h"
#include "frontend/lower/thread_code.h"
#include "frontend/spelling.h"

namespace tile2cu::frontend {
namespace {

using clang::DeclContext;
using clang::NamedDecl;
using clang::QualType;
using llvm::dyn_cast;

const clang::Decl* entity_of(const NamedDecl* declaration) {
  return declaration->getUnderlyingDecl()->getCanonicalDecl();
}

/// Whether `whole` names every entity that `part` does.
bool covers(llvm::ArrayRef<const NamedDecl*> whole, llvm::ArrayRef<const NamedDecl*> part) {
  return llvm::all_of(part, [&](const NamedDecl* one) {
    return llvm::is_contained(llvm::map_range(whole, entity_of), entity_of(one));
  });
}

bool is_overloadable(const NamedDecl* declaration) { return declaration->getUnderlyingDecl()->getAsFunction(); }

/// The nearest namespace around the declaration that a qualifier can name.
const DeclContext* home_of(const NamedDecl& declaration) {
  const DeclContext* home = declaration.getDeclContext()->getEnclosingNamespaceContext();
  while (home->isInlineNamespace() ||
         (home->isNamespace() && llvm::cast<clang::NamespaceDecl>(home)->isAnonymousNamespace()))
    home = home->getParent()->getEnclosingNamespaceContext();
  return home;
}

/// Null unless the qualifier names a namespace.
const DeclContext* namespace_of(const clang::DeclRefExpr& reference) {
  using Kind = clang::NestedNameSpecifier::Kind;
  const clang::NestedNameSpecifier qualifier = reference.getQualifier();
  if (qualifier.getKind() == Kind::Global) return reference.getDecl()->getTranslationUnitDecl();
  return qualifier.getKind() == Kind::Namespace ? qualifier.getAsNamespaceAndPrefix().Namespace->getNamespace()
                                                : nullptr;
}

/// Where argument-dependent lookup searches.
void add_associated(QualType type, llvm::SmallSetVector<const DeclContext*, 4>& spaces) {
  while (type->isPointerType() || type->isArrayType()) type = QualType(type->getPointeeOrArrayElementType(), 0);
  const clang::TagDecl* tag = type->getAsTagDecl();
  if (!tag) return;
  spaces.insert(tag->getEnclosingNamespaceContext());
  if (const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(tag)) {
    for (const clang::TemplateArgument& argument : flatten(instance->getTemplateArgs().asArray())) {
      const auto* inner =
          argument.getKind() == clang::TemplateArgument::Type ? argument.getAsType()->getAsTagDecl() : nullptr;
      if (inner) spaces.insert(inner->getEnclosingNamespaceContext());
    }
  }
  const auto* record = dyn_cast<clang::CXXRecordDecl>(tag);
  if (!record || !record->hasDefinition()) return;
  for (const clang::CXXBaseSpecifier& base : record->bases()) add_associated(base.getType(), spaces);
}

/// Whether an argument of that type may need no conversion.
bool may_match(const clang::ASTContext& context, QualType parameter, QualType argument) {
  parameter = parameter.getNonReferenceType();
  if (!parameter->isDependentType()) return context.hasSameUnqualifiedType(parameter, argument);
  const auto* pattern = parameter.getCanonicalType()->getAs<clang::TemplateSpecializationType>();
  const clang::TemplateDecl* wanted = pattern ? pattern->getTemplateName().getAsTemplateDecl() : nullptr;
  if (!llvm::isa_and_nonnull<clang::ClassTemplateDecl>(wanted)) return true;
  const auto* instance = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(argument->getAsTagDecl());
  return instance && instance->getSpecializedTemplate()->getCanonicalDecl() == wanted->getCanonicalDecl();
}

/// Whether overload resolution might prefer `rival`, or find it as good. It must be no worse for any argument.
bool might_win(const clang::FunctionDecl& rival, const clang::FunctionDecl* callee,
               llvm::ArrayRef<const clang::Expr*> arguments) {
  const clang::ASTContext& context = rival.getASTContext();
  const bool takes_any =
      rival.isVariadic() || llvm::any_of(rival.parameters(), std::mem_fn(&clang::Decl::isParameterPack));
  if (rival.getMinRequiredArguments() > arguments.size() || (arguments.size() > rival.getNumParams() && !takes_any))
    return false;
  bool is_perfect = callee && !callee->isTemplateInstantiation(), ties = false;
  for (const auto [index, parameter, argument] :
       llvm::enumerate(rival.parameters().take_front(arguments.size()), arguments.take_front(rival.getNumParams()))) {
    const QualType given = argument->getType();
    const QualType taken =
        callee && index < callee->getNumParams() ? callee->getParamDecl(index)->getType() : QualType();
    const bool is_exact =
        callee ? !taken.isNull() && may_match(context, taken, given) : given->getAsTagDecl() != nullptr;
    if (is_exact && !may_match(context, parameter->getType(), given)) return false;
    is_perfect = is_perfect && is_exact &&
                 (!taken->isReferenceType() || (context.hasSameType(taken.getNonReferenceType(), given) &&
                                                taken->isLValueReferenceType() == argument->isLValue()));
    ties |= is_perfect && !rival.isTemplated() && taken->isReferenceType() != parameter->getType()->isReferenceType();
  }
  return !is_perfect || ties;
}

[[noreturn]] void refuse_later(clang::SourceLocation where, clang::DeclarationName name, llvm::StringRef verb) {
  refuse_at(where, "this lambda is copied to the end of the file, where a later '", name.getAsString(), "' could be ",
            verb, " instead; declare that one before the lambda, or rename it");
}

}  // namespace

LambdaLookup::LambdaLookup(const clang::CXXRecordDecl& closure) : closure_(closure), context_(closure.getASTContext()) {
  for (const DeclContext* scope = closure.getParent(); scope; scope = scope->getParent()) {
    if (scope->isFileContext()) scopes_.push_back(scope->getPrimaryContext());
  }
}

bool LambdaLookup::is_later(const clang::Decl& declaration) const {
  const clang::SourceLocation first = declaration.getCanonicalDecl()->getLocation();
  return first.isValid() && context_.getSourceManager().isBeforeInTranslationUnit(closure_.getLocation(), first);
}

void LambdaLookup::add_members(const DeclContext& space, clang::DeclarationName name, bool at_end, Found& found) const {
  constexpr unsigned kNamed = clang::Decl::IDNS_Ordinary | clang::Decl::IDNS_Tag | clang::Decl::IDNS_Namespace |
                              clang::Decl::IDNS_NonMemberOperator;
  for (const NamedDecl* member : space.lookup(name)) {
    if (member->isInIdentifierNamespace(kNamed) && (at_end || !is_later(*member))) found.insert(member);
  }
}

void LambdaLookup::add_nominated(const DeclContext& space, bool at_end, Namespaces& spaces) const {
  for (const clang::UsingDirectiveDecl* directive : space.using_directives()) {
    const DeclContext* other = directive->getNominatedNamespace()->getPrimaryContext();
    if ((at_end || !is_later(*directive)) && spaces.insert(other)) add_nominated(*other, at_end, spaces);
  }
}

LambdaLookup::Found LambdaLookup::unqualified(clang::DeclarationName name, bool at_end) const {
  Namespaces nominated;
  for (const DeclContext* space : nominated_) {
    if (nominated.insert(space->getPrimaryContext())) add_nominated(*space, at_end, nominated);
  }
  Found found;
  for (const DeclContext* scope : scopes_) {
    add_nominated(*scope, at_end, nominated);
    add_members(*scope, name, at_end, found);
    // A using-directive shows its names in the nearest namespace that holds both it and them.
    for (const DeclContext* space : nominated) {
      if (scope->Encloses(space)) add_members(*space, name, at_end, found);
    }
    if (!found.empty()) break;
  }
  return found;
}

LambdaLookup::Found LambdaLookup::qualified(const DeclContext& space, clang::DeclarationName name) const {
  Found found;
  Namespaces searched;
  searched.insert(space.getPrimaryContext());
  for (size_t next = 0; next < searched.size(); ++next) {
    const DeclContext& inner = *searched[next];
    const size_t earlier = found.size();
    add_members(inner, name, /*at_end=*/true, found);
    if (found.size() > earlier) continue;
    for (const clang::UsingDirectiveDecl* directive : inner.using_directives())
      searched.insert(directive->getNominatedNamespace()->getPrimaryContext());
  }
  return found;
}

bool LambdaLookup::is_in_unnamed_namespace(clang::DeclarationName name) const {
  const auto* space = dyn_cast<clang::NamespaceDecl>(scopes_.front());
  const clang::NamespaceDecl* unnamed =
      space ? space->getAnonymousNamespace() : context_.getTranslationUnitDecl()->getAnonymousNamespace();
  if (!unnamed) return false;
  const Found inside = qualified(*unnamed, name);
  return !inside.empty() && !(covers(inside.getArrayRef(), unqualified(name, /*at_end=*/true).getArrayRef()));
}

std::string LambdaLookup::restore(clang::DeclarationName name) const {
  const Found meant = unqualified(name, /*at_end=*/false), last = unqualified(name, /*at_end=*/true);
  if (meant.empty() ||
      (covers(meant.getArrayRef(), last.getArrayRef()) && covers(last.getArrayRef(), meant.getArrayRef())))
    return "";
  Namespaces homes;
  for (const NamedDecl* declaration : meant) homes.insert(home_of(*declaration));
  const bool is_namespace = llvm::isa<clang::NamespaceDecl>(meant.front()->getUnderlyingDecl());
  Found reached;
  std::string text;
  for (const DeclContext* home : homes) {
    reached.insert_range(qualified(*home, name));
    const auto* space = dyn_cast<clang::NamespaceDecl>(home);
    text += cat(is_namespace ? cat("namespace ", name.getAsString(), " = ::") : "using ::",
                space ? qualified_name(*space) + "::" : "", name.getAsString(), ";\n");
    if (is_namespace) break;
  }
  // Later overloads come along; `require_same_choice` sees to those.
  const bool has_others = !covers(meant.getArrayRef(), reached.getArrayRef());
  if (!covers(reached.getArrayRef(), meant.getArrayRef()) || (has_others && !llvm::all_of(reached, is_overloadable)))
    refuse_later(closure_.getLocation(), name, "meant");
  return text;
}

void LambdaLookup::require_no_rival(clang::DeclarationName name, const DeclContext* qualifier,
                                    const clang::FunctionDecl* callee, llvm::ArrayRef<const clang::Expr*> arguments,
                                    clang::SourceLocation where) const {
  llvm::SmallVector<const clang::Expr*> written;
  for (const clang::Expr* argument : arguments) {
    if (!argument->isDefaultArgument()) written.push_back(argument->IgnoreUnlessSpelledInSource());
  }
  const auto is_plain = [](const clang::Expr* operand) { return !operand->getType()->getAsTagDecl(); };
  if (!callee && llvm::all_of(written, is_plain)) return;
  Namespaces spaces;
  Found rivals;
  if (qualifier) {
    spaces.insert(qualifier);
  } else {
    const Found meant = unqualified(name, /*at_end=*/false);
    if (meant.empty()) rivals = unqualified(name, /*at_end=*/true);
    for (const NamedDecl* declaration : meant) spaces.insert(home_of(*declaration));
    if (callee) spaces.insert(callee->getEnclosingNamespaceContext());
    Namespaces associated;
    for (const clang::Expr* argument : written) add_associated(argument->getType(), associated);
    for (const DeclContext* space : associated) add_members(*space, name, /*at_end=*/true, rivals);
  }
  for (const DeclContext* space : spaces) rivals.insert_range(qualified(*space, name));
  const clang::Decl* own = !callee                        ? nullptr
                           : callee->getPrimaryTemplate() ? entity_of(callee->getPrimaryTemplate())
                                                          : entity_of(callee);
  for (const NamedDecl* rival : rivals) {
    const clang::FunctionDecl* function = rival->getUnderlyingDecl()->getAsFunction();
    if (function && entity_of(rival) != own && is_user_code(*rival) && is_later(*rival) &&
        might_win(*function, callee, written))
      refuse_later(where, name, "called");
  }
}

void LambdaLookup::require_same_choice(const clang::Expr& expression) const {
  if (expression.isTypeDependent()) return;
  const clang::SourceLocation where = expression.getExprLoc();
  const auto check_operator = [&](clang::OverloadedOperatorKind kind, llvm::ArrayRef<const clang::Expr*> operands) {
    if (kind != clang::OO_None)
      require_no_rival(closure_.getASTContext().DeclarationNames.getCXXOperatorName(kind), nullptr, nullptr, operands,
                       where);
  };
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expression)) {
    check_operator(clang::BinaryOperator::getOverloadedOperator(binary->getOpcode()),
                   {binary->getLHS(), binary->getRHS()});
  } else if (const auto* unary = dyn_cast<clang::UnaryOperator>(&expression)) {
    check_operator(clang::UnaryOperator::getOverloadedOperator(unary->getOpcode()), {unary->getSubExpr()});
  } else if (const auto* call = dyn_cast<clang::CallExpr>(&expression)) {
    const clang::FunctionDecl* callee = call->getDirectCallee();
    const auto* name = dyn_cast<clang::DeclRefExpr>(call->getCallee()->IgnoreParenImpCasts());
    // A template's call that has found a later function was looked up at the end already.
    if (!callee || !name || llvm::isa<clang::CXXMethodDecl>(callee) || is_later(*callee)) return;
    require_no_rival(callee->getDeclName(), namespace_of(*name), callee, {call->getArgs(), call->getNumArgs()}, where);
  } else if (const auto* reference = dyn_cast<clang::DeclRefExpr>(&expression)) {
    const DeclContext* space = namespace_of(*reference);
    const NamedDecl* meant = reference->getFoundDecl();
    if (space && !covers(qualified(*space, meant->getDeclName()).getArrayRef(), meant) &&
        llvm::any_of(qualified(*space, meant->getDeclName()), [&](const NamedDecl* other) { return is_later(*other); }))
      refuse_later(where, meant->getDeclName(), "meant");
  }
}

}  // namespace tile2cu::frontend
