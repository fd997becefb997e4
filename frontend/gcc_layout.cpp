#include "frontend/gcc_layout.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>

namespace tile2cu::frontend {

void GccLayout::CompletedTagDefinition(const clang::TagDecl* tag) {
  auto* record = llvm::dyn_cast<clang::CXXRecordDecl>(const_cast<clang::TagDecl*>(tag));
  if (!record || record->isDependentContext() || !record->isPOD() || !record->hasUserDeclaredConstructor()) return;

  // Clang keeps the property private, and clears it for good when it sees a constructor that is not defaulted.
  clang::ASTContext& context = record->getASTContext();
  const clang::SourceLocation where = record->getLocation();
  const clang::DeclarationNameInfo name(
      context.DeclarationNames.getCXXConstructorName(context.getCanonicalTagType(record)), where);
  auto* constructor = clang::CXXConstructorDecl::Create(
      context, record, where, name, context.getFunctionType(context.VoidTy, {context.IntTy}, {}), nullptr, {},
      /*UsesFPIntrin=*/false, /*isInline=*/false, /*isImplicitlyDeclared=*/false,
      clang::ConstexprSpecKind::Unspecified);
  constructor->setParams({clang::ParmVarDecl::Create(context, constructor, where, where, nullptr, context.IntTy,
                                                     nullptr, clang::SC_None, nullptr)});
  constructor->setAccess(clang::AS_private);
  record->addDecl(constructor);
  record->removeDecl(constructor);
}

}  // namespace tile2cu::frontend
