#include "frontend/survey.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/lower/source.h"

namespace tile2cu::frontend {
namespace {

class Surveyor : public clang::DynamicRecursiveASTVisitor {
 public:
  Surveyor(const clang::SourceManager& sources, Survey& found) : sources_(sources), found_(found) {
    ShouldVisitTemplateInstantiations = true;
    // The instantiations of a generic lambda are reached through its class.
    ShouldVisitImplicitCode = true;
  }

  bool TraverseDecl(clang::Decl* decl) override {
    if (!decl || sources_.isInSystemHeader(decl->getLocation())) return true;
    const auto* device = decl->getAttr<clang::CUDADeviceAttr>();
    const llvm::SaveAndRestore scope(in_device_code_, in_device_code_ || (device && !device->isImplicit()));
    return clang::DynamicRecursiveASTVisitor::TraverseDecl(decl);
  }

  bool VisitFunctionDecl(clang::FunctionDecl* function) override {
    note_if_global(*function);
    const bool is_written = !function->isTemplateInstantiation();
    const bool has_body = function->doesThisDeclarationHaveABody();
    if (is_tile_kernel(*function)) {
      if (is_written) found_.kernels.insert(function);
      if (has_body && !function->isTemplated()) found_.instances.insert(function);
    }
    const bool on_device = function->hasAttr<clang::CUDAGlobalAttr>() || function->hasAttr<clang::CUDADeviceAttr>();
    if (is_written && has_body && on_device && !function->hasAttr<clang::CUDAHostAttr>()) {
      found_.device_functions.insert(function);
    }
    return true;
  }

  bool VisitDeclaratorDecl(clang::DeclaratorDecl* declaration) override {
    if (has_annotation(*declaration, "tile2cu.tile")) found_.tile_entities.push_back(declaration);
    if (has_annotation(*declaration, "tile2cu.cluster")) found_.clustered.push_back(declaration);
    return true;
  }

  bool VisitUsingDecl(clang::UsingDecl* declaration) override {
    note_if_global(*declaration);
    return true;
  }

  // What is left of a call that the parser skipped mentions a kernel without taking its address.
  bool TraverseRecoveryExpr(clang::RecoveryExpr*) override { return true; }

  bool VisitVarDecl(clang::VarDecl* variable) override {
    const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(variable->getParentFunctionOrMethod(true));
    if (variable->hasAttr<clang::CUDASharedAttr>() && !(function && function->isTemplateInstantiation())) {
      found_.shared_variables.insert(variable);
    }
    return true;
  }

  bool VisitCUDAKernelCallExpr(clang::CUDAKernelCallExpr* launch) override {
    found_.launches.insert(launch);
    launched_.insert(launch->getCallee()->IgnoreParenImpCasts());
    return true;
  }

  bool VisitCallExpr(clang::CallExpr* call) override {
    const clang::FunctionDecl* callee = call->getDirectCallee();
    if (callee && is_tile_kernel(*callee) && !in_device_code_ && !llvm::isa<clang::CUDAKernelCallExpr>(call)) {
      found_.calls_from_host.insert(call);
    }
    return true;
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr* mention) override {
    if (mention->getDecl()->hasAttr<clang::CUDAGlobalAttr>() && !launched_.contains(mention)) {
      found_.addresses.insert(mention);
    }
    if (mention->hasExplicitTemplateArgs() && llvm::isa<clang::FunctionDecl>(mention->getDecl()))
      found_.specialised.push_back(mention);
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(mention->getDecl());
    if (variable && variable->hasAttr<clang::CUDASharedAttr>() && !variable->isLocalVarDecl()) {
      found_.global_shared_uses.insert(mention);
    }
    return true;
  }

 private:
  void note_if_global(const clang::NamedDecl& function) {
    const clang::DeclContext* scope = function.getDeclContext()->getRedeclContext();
    while (scope->isInlineNamespace()) scope = scope->getParent()->getRedeclContext();
    if (scope->isTranslationUnit() && function.getIdentifier())
      found_.global_functions.emplace_back(function.getName());
  }

  const clang::SourceManager& sources_;
  Survey& found_;
  llvm::DenseSet<const clang::Expr*> launched_;
  bool in_device_code_ = false;
};

}  // namespace

Survey survey(clang::ASTContext& context) {
  Survey found;
  Surveyor(context.getSourceManager(), found).TraverseAST(context);
  return found;
}

bool is_tile_kernel(const clang::Decl& decl) { return has_annotation(decl, "tile2cu.kernel"); }

}  // namespace tile2cu::frontend
