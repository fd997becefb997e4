#include "frontend/lower/thread_code.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/lower/source.h"

namespace tile2cu::frontend {
namespace {

using clang::Expr;
using clang::FunctionDecl;
using clang::Stmt;
using llvm::dyn_cast;
using llvm::is_contained;
using llvm::isa;
using llvm::StringRef;

StringRef plain_name(const clang::NamedDecl& declaration) {
  return declaration.getIdentifier() ? declaration.getName() : "";
}

/// A function of the toolkit on numbers. Its body may use `asm` and casts of addresses.
bool is_library_math(const FunctionDecl& function) {
  const auto is_pointer = [](const clang::ParmVarDecl* parameter) { return parameter->getType()->isPointerType(); };
  if (llvm::any_of(function.parameters(), is_pointer)) return false;
  if (function.getBuiltinID() != 0 && function.hasAttr<clang::ConstAttr>()) return true;
  const clang::SourceManager& sources = function.getASTContext().getSourceManager();
  const StringRef file =
      llvm::sys::path::filename(sources.getFilename(sources.getExpansionLoc(function.getLocation())));
  return llvm::any_of(std::initializer_list<StringRef>{"math", "libdevice", "fp16", "bf16", "fp8", "fp4"},
                      [&](StringRef word) { return file.contains(word); });
}

bool goes_through_pointer(const Stmt& node) {
  const auto is_this = [](const Expr* pointer) { return isa<clang::CXXThisExpr>(pointer->IgnoreParenImpCasts()); };
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(&node)) {
    return unary->getOpcode() == clang::UO_Deref && !is_this(unary->getSubExpr());
  }
  if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(&node)) {
    return !subscript->getBase()->IgnoreParenImpCasts()->getType()->isArrayType();
  }
  if (const auto* member = dyn_cast<clang::MemberExpr>(&node)) return member->isArrow() && !is_this(member->getBase());
  const auto* binary = dyn_cast<clang::BinaryOperator>(&node);
  return (binary && binary->isPtrMemOp()) ||
         isa<clang::AsmStmt, clang::AtomicExpr, clang::CXXNewExpr, clang::CXXDeleteExpr>(node);
}

/// A reference can only come to memory through a pointer or a variable, so those are all that is looked for.
class Inspector {
 public:
  Inspector(const clang::SourceManager& sources, Threading threading, clang::SourceLocation site)
      : sources_(sources), threading_(threading), where_(site) {}

  ThreadEffects run(const FunctionDecl& function) {
    enter(function);
    return effects_;
  }

 private:
  StringRef construct() const { return threading_ == Threading::map ? "'map'" : "'per_thread'"; }

  void call_unknown_code() {
    effects_.accesses_memory = true;
    effects_.joins_threads |= threading_ == Threading::per_thread;
  }

  void require_real_threads(StringRef name) {
    if (threading_ == Threading::map) {
      refuse_at(where_, "'map' does not say which thread takes an element, so its function cannot call '", name,
                "'; use 'per_thread'");
    }
    effects_.accesses_memory = true;
  }

  /// True if that is all there is to know.
  bool enter_language(const FunctionDecl& function) {
    if (const auto name = annotation_after(function, "tile2cu.construct.")) {
      if (*name != "sync_threads") {
        refuse_at(where_, "the function of ", construct(), " is ordinary CUDA, and cannot use '", *name,
                  "'; do that in the tile code around it, and capture the result");
      }
      require_real_threads(*name);
      effects_.joins_threads = true;
      return true;
    }
    const StringRef primitive = annotation_after(function, "tile2cu.primitive.").value_or("");
    if (primitive.starts_with("block_")) {
      refuse_at(where_, "the function of ", construct(),
                " cannot call 'bid' or 'num_blocks'; call it in the tile code around it, and capture the result");
    }
    if (primitive.ends_with("atomic")) {
      refuse_at(where_, "the function of ", construct(), " cannot use the atomics of tile code; use CUDA's, such as ",
                "'atomicAdd'");
    }
    effects_.accesses_memory |= primitive.ends_with("load") || primitive.ends_with("store");
    return !primitive.empty() && !function.hasBody();
  }

  bool enter_library(const FunctionDecl& function) {
    const StringRef name = plain_name(function);
    if (name.starts_with("__syncthreads") || name.starts_with("__barrier_sync")) {
      refuse_at(where_, "the function of ", construct(), " cannot call '", name, "', since the block may have other ",
                "threads; use 'tile2cu::sync_threads()' in 'per_thread'");
    }
    if (name.starts_with("__") && (name.ends_with("_sync") || name == "__syncwarp" || name == "__activemask")) {
      require_real_threads(name);
      return true;
    }
    return is_library_math(function);
  }

  void enter(const FunctionDecl& function) {
    if (function.isTrivial() || !entered_.insert(function.getCanonicalDecl()).second) return;
    // Clang declares a builtin where it is first used, as INFINITY may do in the program.
    const bool is_users = is_user_code(function) && !(function.isImplicit() && function.getBuiltinID() != 0);
    if (!is_users && (is_language_code(function) ? enter_language(function) : enter_library(function))) return;
    if (is_users && !function.hasAttr<clang::CUDADeviceAttr>() && !function.isConstexpr() && !function.isDefaulted()) {
      refuse_at(where_, construct(), " cannot call the host function '", function.getNameAsString(),
                "'; mark it '__device__'");
    }
    const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
    const FunctionDecl* definition = nullptr;
    const Stmt* body = function.getBody(definition);
    if ((method && method->isVirtual()) || (!body && is_users)) call_unknown_code();
    effects_.accesses_memory |= !body;
    if (const auto* constructor = llvm::dyn_cast_or_null<clang::CXXConstructorDecl>(definition)) {
      for (const clang::CXXCtorInitializer* initializer : constructor->inits()) visit(initializer->getInit());
    }
    visit(body);
  }

  void destroy(const clang::CXXRecordDecl* record) {
    if (!record || record->hasTrivialDestructor() || !record->getDestructor()) return;
    enter(*record->getDestructor());
    for (const clang::CXXBaseSpecifier& base : record->bases()) destroy(base.getType()->getAsCXXRecordDecl());
    for (const clang::FieldDecl* field : record->fields()) {
      destroy(field->getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl());
    }
  }

  void use(const clang::ValueDecl& named) {
    if (const auto* function = dyn_cast<FunctionDecl>(&named)) return enter(*function);
    const auto* variable = dyn_cast<clang::VarDecl>(&named);
    if (!variable || !variable->hasGlobalStorage()) return;
    const StringRef name = plain_name(*variable);
    if (!is_user_code(*variable) && is_contained({"threadIdx", "blockIdx", "blockDim", "gridDim"}, name)) {
      refuse_at(where_, "the compiler chooses how a tile kernel is launched, so the function of ", construct(),
                " cannot use '", name, "'; ",
                name == "threadIdx" || name == "blockDim" ? "'per_thread' passes each thread its number"
                                                          : "capture 'bid()' or 'num_blocks()'");
    }
    if (variable->hasAttr<clang::CUDASharedAttr>()) {
      refuse_at(where_, "the function of ", construct(), " cannot use the '__shared__' variable '", name,
                "'; declare a 'tile2cu::shared' in the tile code, and capture its 'data()'");
    }
    if (variable->getType().isConstant(variable->getASTContext())) return;
    effects_.accesses_memory = true;
    if (variable->isStaticLocal()) effects_.static_locals.push_back(variable);
  }

  void note_hints(const Stmt& node) {
    llvm::SmallVector<const clang::Attr*> attributes;
    if (const auto* attributed = dyn_cast<clang::AttributedStmt>(&node)) attributes.assign(attributed->getAttrs());
    if (const auto* statement = dyn_cast<clang::DeclStmt>(&node)) {
      for (const clang::Decl* declaration : statement->decls()) llvm::append_range(attributes, declaration->attrs());
    }
    for (const WrittenHint& hint : written_hints(attributes)) effects_.hints.push_back(hint.key->getExprLoc());
  }

  void visit(const Stmt* node) {
    if (!node) return;
    note_hints(*node);
    const auto* expression = dyn_cast<Expr>(node);
    const clang::SourceLocation own = expression ? expression->getExprLoc() : node->getBeginLoc();
    const bool is_users = own.isValid() && !sources_.isInSystemHeader(sources_.getExpansionLoc(own));
    const llvm::SaveAndRestore position(where_, is_users ? own : where_);

    effects_.accesses_memory |= goes_through_pointer(*node);
    effects_.has_loop |= is_users && isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(node);
    if (expression && expression->isPRValue()) {
      destroy(expression->getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl());
    }
    if (const auto* reference = dyn_cast<clang::DeclRefExpr>(node)) return use(*reference->getDecl());
    if (const auto* opaque = dyn_cast<clang::OpaqueValueExpr>(node)) return visit(opaque->getSourceExpr());
    if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(node)) return visit(argument->getExpr());
    if (const auto* initializer = dyn_cast<clang::CXXDefaultInitExpr>(node)) return visit(initializer->getExpr());
    if (const auto* member = dyn_cast<clang::MemberExpr>(node)) use(*member->getMemberDecl());
    if (const auto* object = dyn_cast<clang::CXXConstructExpr>(node)) enter(*object->getConstructor());
    if (const auto* object = dyn_cast<clang::CXXInheritedCtorInitExpr>(node)) enter(*object->getConstructor());
    if (const auto* list = dyn_cast<clang::InitListExpr>(node)) visit(list->getArrayFiller());
    if (const auto* call = dyn_cast<clang::CallExpr>(node); call && !call->getDirectCallee()) call_unknown_code();
    // A lambda's body is reached through its calls, which are never generic.
    const auto* lambda = dyn_cast<clang::LambdaExpr>(node);
    for (const Stmt* child : node->children()) {
      if (!lambda || child != lambda->getBody()) visit(child);
    }
  }

  const clang::SourceManager& sources_;
  Threading threading_;
  /// The innermost place in the program's own code.
  clang::SourceLocation where_;
  ThreadEffects effects_;
  llvm::DenseSet<const FunctionDecl*> entered_;
};

/// Whether nothing can be changed through the expression's value.
bool only_reads(const Expr& expression) {
  const auto* cast = dyn_cast<clang::CastExpr>(&expression);
  if (cast && is_contained({clang::CK_LValueToRValue, clang::CK_ToVoid}, cast->getCastKind())) return true;
  const clang::QualType type = expression.getType();
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record && is_language_code(*record) && plain_name(*record) == "shared") return true;
  return isa<clang::UnaryExprOrTypeTraitExpr>(expression) || (expression.isGLValue() && type.isConstQualified()) ||
         (cast && type->isPointerType() && type->getPointeeType().isConstQualified());
}

/// Whether the expression stands for its operand's object, or for a part of it.
bool passes_object_on(const Stmt& node) {
  const auto* unary = dyn_cast<clang::UnaryOperator>(&node);
  return (unary && unary->getOpcode() == clang::UO_AddrOf) ||
         isa<clang::ParenExpr, clang::MemberExpr, clang::ArraySubscriptExpr, clang::ImplicitCastExpr,
             clang::ConditionalOperator>(node);
}

void require_only_read(const Stmt* node, const clang::ValueDecl& variable, bool is_read) {
  if (!node) return;
  const auto* expression = dyn_cast<Expr>(node);
  const bool reads = expression && only_reads(*expression);
  if (const auto* reference = dyn_cast<clang::DeclRefExpr>(node)) {
    if (reference->getDecl() != &variable || is_read || reads) return;
    refuse_at(reference->getLocation(), "the variables of tile code are not in memory, so this lambda cannot change '",
              variable.getName(), "'; capture it by value, and return results or write them through a pointer");
  }
  const auto* lambda = dyn_cast<clang::LambdaExpr>(node);
  if (!lambda) {
    for (const Stmt* child : node->children()) {
      require_only_read(child, variable, reads || (is_read && passes_object_on(*node)));
    }
    return;
  }
  for (const auto [capture, initializer] : llvm::zip(lambda->captures(), lambda->capture_inits())) {
    if (lambda->isInitCapture(&capture)) require_only_read(initializer, variable, false);
  }
  frontend::require_only_read(*lambda->getLambdaClass(), variable);
}

}  // namespace

ThreadEffects inspect_thread_code(const FunctionDecl& function, Threading threading, clang::SourceLocation site) {
  return Inspector(function.getASTContext().getSourceManager(), threading, site).run(function);
}

void require_only_read(const clang::CXXRecordDecl& closure, const clang::ValueDecl& variable) {
  const clang::FunctionTemplateDecl* generic = closure.getDependentLambdaCallOperator();
  if (!generic) return require_only_read(closure.getLambdaCallOperator()->getBody(), variable, false);
  for (const FunctionDecl* instance : generic->specializations()) {
    require_only_read(instance->getBody(), variable, false);
  }
}

}  // namespace tile2cu::frontend
