#include "frontend/tile_code.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

namespace tile2cu::frontend {
namespace {

using clang::Decl;
using clang::SourceLocation;
using clang::SourceRange;
using llvm::dyn_cast;
using llvm::isa;

/// Follows names from declaration to declaration, also through the library's templates, which may call the program.
class TileCodeFinder : public clang::DynamicRecursiveASTVisitor {
 public:
  TileCodeFinder(const clang::SourceManager& sources, TileCode& found) : sources_(sources), found_(found) {
    ShouldVisitImplicitCode = true;
  }

  void reach(const Decl* decl) {
    if (decl && !isa<clang::NamespaceDecl, clang::ParmVarDecl>(decl)) reached_.insert(decl);
  }

  /// Those of tile kernels, and of the host functions that hand theirs on to them.
  void add_arguments(llvm::ArrayRef<const clang::DeclRefExpr*> mentions) {
    std::multimap<const Decl*, const clang::DeclRefExpr*> by_function;
    for (const clang::DeclRefExpr* mention : mentions) {
      const Decl* function = mention->getDecl()->getCanonicalDecl();
      by_function.emplace(function, mention);
      if (is_tile_kernel(*mention->getDecl())) substituted_.insert(function);
    }
    for (size_t next = 0; next < substituted_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows.
      for (const auto& entry : llvm::make_range(by_function.equal_range(substituted_[next]))) {
        found_.arguments.add({entry.second->getLAngleLoc(), entry.second->getRAngleLoc()});
        for (const clang::TemplateArgumentLoc& argument : entry.second->template_arguments())
          TraverseTemplateArgumentLoc(argument);
      }
    }
  }

  void finish(const clang::TranslationUnitDecl& unit) {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (size_t next = 0; next < reached_.size(); ++next) follow(*const_cast<Decl*>(reached_[next]));
    llvm::DenseSet<const clang::DeclContext*> scopes;
    for (const Decl* decl : reached_) {
      if (sources_.isInSystemHeader(decl->getLocation())) continue;
      add_text(*decl);
      scopes.insert(decl->getDeclContext()->getEnclosingNamespaceContext());
    }
    for (const clang::UsingDirectiveDecl* directive : unit.using_directives()) {
      if (scopes.contains(directive->getNominatedNamespace()->getPrimaryContext())) add_text(*directive);
    }
  }

  // A local class is followed where it is used.
  bool TraverseDecl(Decl* decl) override {
    return llvm::isa_and_nonnull<clang::TagDecl>(decl) || clang::DynamicRecursiveASTVisitor::TraverseDecl(decl);
  }

  bool VisitDecl(Decl* decl) override {
    found_.has_errors |= decl->isInvalidDecl();
    return true;
  }

  bool VisitExpr(clang::Expr* expression) override {
    found_.has_errors |= expression->containsErrors();
    if (!expression->getType().isNull()) reach(expression->getType()->getAsTagDecl());
    return true;
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr* mention) override {
    reach(mention->getDecl());
    if (const auto* shadow = dyn_cast<clang::UsingShadowDecl>(mention->getFoundDecl())) reach(shadow->getIntroducer());
    return true;
  }

  bool VisitMemberExpr(clang::MemberExpr* member) override { return reach(member->getMemberDecl()), true; }
  bool VisitCXXConstructExpr(clang::CXXConstructExpr* call) override { return reach(call->getConstructor()), true; }
  bool VisitConceptReference(clang::ConceptReference* name) override { return reach(name->getNamedConcept()), true; }
  bool VisitTagType(clang::TagType* type) override { return reach(type->getDecl()), true; }
  bool VisitTypedefType(clang::TypedefType* type) override { return reach(type->getDecl()), true; }
  bool VisitUsingType(clang::UsingType* type) override { return reach(type->getDecl()->getIntroducer()), true; }

  bool VisitSubstNonTypeTemplateParmExpr(clang::SubstNonTypeTemplateParmExpr* value) override {
    substituted_.insert(value->getAssociatedDecl()->getCanonicalDecl());
    return true;
  }

  bool VisitSubstTemplateTypeParmType(clang::SubstTemplateTypeParmType* type) override {
    substituted_.insert(type->getAssociatedDecl()->getCanonicalDecl());
    return true;
  }

  bool VisitTemplateSpecializationType(clang::TemplateSpecializationType* type) override {
    reach(type->isTypeAlias() ? type->getTemplateName().getAsTemplateDecl() : nullptr);
    reach(type->getAsTagDecl());
    return !type->isTypeAlias() || TraverseType(type->getAliasedType());
  }

  bool TraverseNestedNameSpecifierLoc(clang::NestedNameSpecifierLoc scope) override {
    if (const auto space = scope ? scope.getAsNamespaceAndPrefix() : clang::NamespaceAndPrefixLoc())
      reach(space.Namespace);
    return clang::DynamicRecursiveASTVisitor::TraverseNestedNameSpecifierLoc(scope);
  }

  bool VisitUnaryExprOrTypeTraitExpr(clang::UnaryExprOrTypeTraitExpr* size) override {
    return measure(size->getTypeOfArgument());
  }

  bool VisitOffsetOfExpr(clang::OffsetOfExpr* offset) override {
    return measure(offset->getTypeSourceInfo()->getType());
  }

  bool VisitCastExpr(clang::CastExpr* cast) override {
    const bool reinterprets = llvm::is_contained(
        {clang::CK_BitCast, clang::CK_LValueBitCast, clang::CK_LValueToRValueBitCast, clang::CK_IntegralToPointer},
        cast->getCastKind());
    return !reinterprets || (measure(cast->getType()) && measure(cast->getSubExpr()->getType()));
  }

  bool VisitLambdaExpr(clang::LambdaExpr* lambda) override {
    for (const clang::FieldDecl* capture : lambda->getLambdaClass()->fields()) measure(capture->getType());
    reach(lambda->getCallOperator());
    return true;
  }

 private:
  bool measure(clang::QualType type) {
    found_.measured_types.push_back(type);
    return true;
  }

  void follow(Decl& decl) {
    found_.has_errors |= decl.isInvalidDecl();
    const bool is_library = sources_.isInSystemHeader(decl.getLocation());
    if (auto* function = dyn_cast<clang::FunctionDecl>(&decl)) {
      if (is_library && !function->isTemplateInstantiation() && !function->isDefaulted()) return;
      reach(function->getDefinition());
      reach(function->getTemplateInstantiationPattern() ? function->getPrimaryTemplate() : nullptr);
      reach(dyn_cast<clang::CXXRecordDecl>(function->getParent()));
      clang::DynamicRecursiveASTVisitor::TraverseDecl(function);
    } else if (auto* record = dyn_cast<clang::CXXRecordDecl>(&decl)) {
      follow_class(*record);
    } else if (auto* variable = dyn_cast<clang::VarDecl>(&decl)) {
      follow_variable(*variable);
    } else if (isa<clang::EnumConstantDecl, clang::FieldDecl>(decl)) {
      reach(llvm::cast<Decl>(decl.getDeclContext()));
    } else if (auto* pattern = dyn_cast<clang::RedeclarableTemplateDecl>(&decl);
               pattern && !isa<clang::TypeAliasTemplateDecl>(pattern)) {
      for (clang::NamedDecl* parameter : *pattern->getTemplateParameters()) TraverseDecl(parameter);
    } else if (!is_library || isa<clang::TypedefNameDecl>(decl)) {
      clang::DynamicRecursiveASTVisitor::TraverseDecl(&decl);
    }
  }

  void follow_variable(clang::VarDecl& variable) {
    if (variable.hasGlobalStorage() && !variable.isConstexpr()) measure(variable.getType());
    // The others are variables of a function that is followed whole, or only their type matters.
    if (!variable.hasGlobalStorage() && !variable.getType().isConstQualified()) {
      TraverseType(variable.getType());
      return;
    }
    reach(variable.getDefinition());
    reach(dyn_cast<clang::CXXRecordDecl>(variable.getDeclContext()));
    clang::DynamicRecursiveASTVisitor::TraverseDecl(&variable);
    if (variable.getInit() && isa<clang::VarTemplateSpecializationDecl>(variable)) TraverseStmt(variable.getInit());
  }

  void follow_class(clang::CXXRecordDecl& record) {
    reach(record.getDefinition());
    if (const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&record)) {
      reach(instance->getSpecializedTemplate());
      TraverseTemplateArguments(instance->getTemplateArgs().asArray());
    }
    if (!record.isThisDeclarationADefinition()) return;
    for (const clang::CXXBaseSpecifier& base : record.bases()) TraverseTypeLoc(base.getTypeSourceInfo()->getTypeLoc());
    for (clang::FieldDecl* field : record.fields()) TraverseDecl(field);
    for (clang::Attr* attribute : record.attrs()) TraverseAttr(attribute);
    reach(record.getDestructor());
  }

  /// With attributes and the head of a template.
  SourceRange extent_of(const Decl& decl) const {
    const Decl* pattern = decl.getDescribedTemplate();
    SourceRange range = sources_.getExpansionRange((pattern ? pattern : &decl)->getSourceRange()).getAsRange();
    for (const clang::Attr* attribute : decl.attrs()) {
      const SourceLocation place = sources_.getExpansionLoc(attribute->getLocation());
      if (!attribute->isInherited() && place.isValid() && place < range.getBegin() &&
          sources_.isWrittenInSameFile(place, range.getBegin()))
        range.setBegin(place);
    }
    return range;
  }

  void add_text(const Decl& decl) {
    if (const auto* named = dyn_cast<clang::NamedDecl>(&decl);
        named && named->getIdentifier() &&
        isa<clang::FunctionDecl, clang::TemplateDecl, clang::VarTemplateSpecializationDecl>(decl))
      found_.overloadable.insert(named->getName());
    if (decl.isImplicit() || isa<clang::FieldDecl>(decl)) return;
    if (const auto* pattern = dyn_cast<clang::ClassTemplateDecl>(&decl))
      return add_range(pattern->getTemplateParameters()->getSourceRange());
    if (const auto* record = dyn_cast<clang::CXXRecordDecl>(&decl)) return add_class(*record);
    if (const auto* variable = dyn_cast<clang::VarDecl>(&decl); variable && variable->getTemplateInstantiationPattern())
      add_range(extent_of(*variable->getTemplateInstantiationPattern()));
    for (const Decl* each : decl.redecls()) add_range(extent_of(*each));
  }

  /// Methods count by themselves, if they are called.
  void add_class(const clang::CXXRecordDecl& record) {
    const clang::CXXRecordDecl* written = record.getTemplateInstantiationPattern();
    if (!written) written = &record;
    SourceRange rest = extent_of(*written);
    for (const Decl* member : written->decls()) {
      if (!member->getAsFunction() || member->isImplicit()) continue;
      const SourceRange method = extent_of(*member);
      if (!(rest.getBegin() < method.getBegin() && method.getEnd() < rest.getEnd())) continue;
      add_range({rest.getBegin(), method.getBegin().getLocWithOffset(-1)});
      rest.setBegin(method.getEnd().getLocWithOffset(1));
    }
    add_range(rest);
  }

  void add_range(SourceRange range) {
    if (range.isInvalid()) return;
    found_.declarations.add(range);
    SourceLocation place = sources_.getExpansionLoc(range.getBegin());
    while ((place = sources_.getIncludeLoc(sources_.getFileID(place))).isValid())
      found_.inclusions.add(place = sources_.getExpansionLoc(place));
  }

  const clang::SourceManager& sources_;
  TileCode& found_;
  llvm::SetVector<const Decl*> reached_;
  /// The instances whose template arguments matter.
  llvm::SetVector<const Decl*> substituted_;
};

}  // namespace

void TextRanges::add(SourceRange range) {
  const clang::CharSourceRange written = sources_.getExpansionRange(range);
  SourceLocation first = written.getBegin(), last = written.getEnd();
  if (last < first || !sources_.isWrittenInSameFile(first, last)) last = first;
  for (auto next = ranges_.upper_bound(last); next != ranges_.begin() && first <= std::prev(next)->second;) {
    first = std::min(first, std::prev(next)->first);
    last = std::max(last, std::prev(next)->second);
    ranges_.erase(std::prev(next));
  }
  ranges_[first] = last;
}

bool TextRanges::overlaps(SourceRange range) const {
  const auto next = ranges_.upper_bound(sources_.getExpansionLoc(range.getEnd()));
  return next != ranges_.begin() && sources_.getExpansionLoc(range.getBegin()) <= std::prev(next)->second;
}

std::vector<llvm::StringRef> TextRanges::texts() const {
  std::vector<llvm::StringRef> texts;
  for (const auto& [first, last] : ranges_)
    texts.emplace_back(sources_.getCharacterData(first), last.getRawEncoding() - first.getRawEncoding());
  return texts;
}

TileCode find_tile_code(clang::ASTContext& context, const Survey& survey, bool with_unused) {
  TileCode found(context.getSourceManager());
  TileCodeFinder finder(context.getSourceManager(), found);
  for (const clang::FunctionDecl* instance : survey.instances) {
    finder.reach(instance);
    for (const clang::ParmVarDecl* parameter : instance->parameters())
      found.parameter_types.push_back(parameter->getType());
  }
  if (with_unused) {
    for (const Decl* kernel : survey.kernels) finder.reach(kernel);
    for (const Decl* entity : survey.tile_entities) finder.reach(entity);
  }
  finder.add_arguments(survey.specialised);
  for (const clang::CUDAKernelCallExpr* launch : survey.launches) {
    const clang::Expr* callee = launch->getCallee()->IgnoreParenImpCasts();
    // Which instance such a launch needs is not known.
    if (const auto* overloads = dyn_cast<clang::UnresolvedLookupExpr>(callee); overloads && launch->containsErrors()) {
      found.has_errors |= llvm::any_of(overloads->decls(), [](const clang::NamedDecl* each) {
        return isa<clang::FunctionTemplateDecl>(each) && is_tile_kernel(*each->getAsFunction());
      });
    }
  }
  finder.finish(*context.getTranslationUnitDecl());
  return found;
}

}  // namespace tile2cu::frontend
