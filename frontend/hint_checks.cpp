#include "frontend/hint_checks.h"

#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/lower/source.h"
#include "frontend/rewrite/source_file.h"
#include "frontend/survey.h"
#include "ir/base/text.h"
#include "ir/hints.h"

namespace tile2cu::frontend {
namespace {

enum class HintPlace : uint8_t { kernel, loop, statement, elsewhere };

bool may_stand(const ir::HintRule& rule, HintPlace place) {
  return (place == HintPlace::kernel && rule.on_kernel) || (place == HintPlace::loop && rule.on_loop) ||
         (place == HintPlace::statement && rule.on_statement);
}

const char* proper_place(const ir::HintRule& rule) {
  if (rule.on_statement) return "a statement of tile code that loads or stores";
  return rule.on_loop ? "a tile kernel or a loop of tile code" : "a tile kernel";
}

std::string unknown_key(llvm::StringRef key) {
  const auto distance = [&](const ir::HintRule& rule) { return rule.key.edit_distance_insensitive(key); };
  const ir::HintRule& nearest =
      *llvm::min_element(ir::hint_rules(), [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
  if (3 * size_t{distance(nearest)} <= nearest.key.size())
    return cat("unknown hint '", key, "'; did you mean '", nearest.key, "'?");
  return cat("unknown hint '", key, "'; choose from ", join(ir::hint_rules(), ", ", std::mem_fn(&ir::HintRule::key)));
}

/// Also of GPUs that are too old or too new to be a target.
bool is_architecture(int64_t number) {
  constexpr int64_t kOldest = 300, kNewest = 3000;
  return number == 0 || (number >= kOldest && number <= kNewest && number % 10 == 0);
}

bool is_export_namespace(const clang::Decl& declaration) {
  const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(&declaration);
  return space && space->getName() == "tile2cu_exports";
}

/// Finds the tile functions that --export has wrapped in kernels, which take their hints.
class ExportFinder : public clang::DynamicRecursiveASTVisitor {
 public:
  bool VisitDeclRefExpr(clang::DeclRefExpr* mention) override {
    if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(mention->getDecl())) {
      functions.insert(function->getCanonicalDecl());
      if (const auto* pattern = function->getTemplateInstantiationPattern())
        functions.insert(pattern->getCanonicalDecl());
    }
    return true;
  }

  llvm::DenseSet<const clang::Decl*> functions;
};

class HintChecker : public clang::DynamicRecursiveASTVisitor {
 public:
  HintChecker(clang::ASTContext& context, llvm::ArrayRef<const ir::Target*> targets)
      : context_(context), sources_(context.getSourceManager()), targets_(targets) {
    ShouldVisitTemplateInstantiations = true;
    ShouldVisitImplicitCode = true;
  }

  std::vector<ir::Diagnostic> run() {
    for (clang::Decl* declaration : context_.getTranslationUnitDecl()->noload_decls()) {
      if (is_export_namespace(*declaration)) exports_.TraverseDecl(declaration);
    }
    TraverseAST(context_);
    for (const clang::FileID file : files_) check_spellings(file);
    return std::move(warnings_);
  }

  bool TraverseDecl(clang::Decl* declaration) override {
    if (!declaration || sources_.isInSystemHeader(declaration->getLocation()) || is_export_namespace(*declaration))
      return true;
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    const bool is_outermost = function && !function->getParentFunctionOrMethod();
    const llvm::SaveAndRestore scope(may_be_tile_code_, is_outermost ? may_be_inlined(*function) : may_be_tile_code_);
    return clang::DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitDecl(clang::Decl* declaration) override {
    if (!declaration->hasAttrs()) return true;
    const bool is_tile_function = has_annotation(*declaration, "tile2cu.tile");
    if (is_tile_function || is_tile_kernel(*declaration))
      files_.insert(sources_.getFileID(sources_.getExpansionLoc(declaration->getLocation())));
    const bool is_kernel = is_tile_kernel(*declaration) ||
                           (is_tile_function && exports_.functions.contains(declaration->getCanonicalDecl()));
    if (is_kernel) check_order(*declaration);
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
    const bool is_statement = variable && variable->isLocalVarDecl() && may_be_tile_code_;
    check(llvm::SmallVector<const clang::Attr*>(declaration->attrs()), is_kernel      ? HintPlace::kernel
                                                                       : is_statement ? HintPlace::statement
                                                                                      : HintPlace::elsewhere);
    return true;
  }

  bool VisitAttributedStmt(clang::AttributedStmt* statement) override {
    const Attributed whole(*statement);
    if (!checked_.insert(whole.statement).second) return true;
    check(whole.attributes, !may_be_tile_code_ ? HintPlace::elsewhere
                            : whole.is_loop()  ? HintPlace::loop
                                               : HintPlace::statement);
    return true;
  }

 private:
  static bool may_be_inlined(const clang::FunctionDecl& function) {
    return is_tile_kernel(function) || function.hasAttr<clang::CUDADeviceAttr>() || function.isConstexpr();
  }

  void warn(clang::SourceLocation where, const std::string& message) {
    warnings_.push_back({std::make_shared<ir::Statement>(describe(context_, where, "")), message});
  }

  /// A definition inherits the hints of earlier declarations alone.
  void check_order(const clang::Decl& kernel) {
    const clang::FunctionDecl* definition = kernel.getAsFunction() ? kernel.getAsFunction()->getDefinition() : nullptr;
    if (!definition || !sources_.isBeforeInTranslationUnit(definition->getLocation(), kernel.getLocation())) return;
    for (const clang::Attr* attribute : kernel.attrs()) {
      if (!attribute->isInherited() && !written_hints(attribute).empty())
        warn(attribute->getLocation(), "this hint follows the kernel's definition, and has no effect; move it there");
    }
  }

  std::optional<int64_t> number(const clang::Expr* expression) const { return hint_number(context_, *expression); }

  /// The targets for which no hint of their own stands in for this one.
  std::vector<const ir::Target*> targets_of(const WrittenHint& hint, llvm::ArrayRef<WrittenHint> all) const {
    std::vector<const ir::Target*> found;
    llvm::copy_if(targets_, std::back_inserter(found), [&](const ir::Target* target) {
      const auto is_own = [&](const WrittenHint& other) {
        return other.name() == hint.name() && number(other.arch) == target->arch;
      };
      return number(hint.arch) == target->arch || (number(hint.arch) == 0 && llvm::none_of(all, is_own));
    });
    return found;
  }

  /// `all` are the hints of one place.
  void check(llvm::ArrayRef<const clang::Attr*> attributes, HintPlace place) {
    const std::vector<WrittenHint> all = written_hints(attributes);
    // Hints for other GPUs are in order beside one for a target.
    const bool serves_target = llvm::any_of(
        all, [&](const WrittenHint& hint) { return hint.arch->isValueDependent() || !targets_of(hint, all).empty(); });
    for (const auto [index, hint] : llvm::enumerate(all)) {
      const ir::HintRule* rule = ir::find_hint(hint.name());
      const auto arch = number(hint.arch), value = number(hint.value);
      if (!rule) {
        warn(hint.key->getExprLoc(), unknown_key(hint.name()));
      } else if (!may_stand(*rule, place)) {
        warn(hint.key->getExprLoc(),
             cat("the hint '", rule->key, "' has no effect here; put it before ", proper_place(*rule)));
      } else if (hint.arch->isValueDependent() || hint.value->isValueDependent()) {
        continue;
      } else if (!arch || !is_architecture(*arch)) {
        warn(hint.arch->getExprLoc(),
             "a hint's architecture is numbered as __CUDA_ARCH__ is: write 900 for sm_90, or 0 for all");
      } else if (!value) {
        warn(hint.value->getExprLoc(),
             cat("the hint '", rule->key, "' takes ", rule->highest == 1 ? "true or false" : "a whole number"));
      } else if (!serves_target && !rule->substitute.empty()) {
        warn(hint.value->getExprLoc(), ir::not_honoured(rule->key, *value, *ir::objection_to(*rule, *value, {})));
      } else if (!serves_target) {
        warn(hint.arch->getExprLoc(),
             cat("the hint '", rule->key, "' is for sm_", *arch / 10,
                 ", which is not being built; write 0 for all architectures, or add a hint for ",
                 targets_.front()->arch));
      } else {
        check_value(*rule, *value, hint, targets_of(hint, all), llvm::ArrayRef(all).drop_front(index + 1));
      }
    }
  }

  void check_value(const ir::HintRule& rule, int64_t value, const WrittenHint& hint,
                   llvm::ArrayRef<const ir::Target*> targets, llvm::ArrayRef<WrittenHint> later) {
    if (targets.empty()) return;
    const auto overrides = [&](const WrittenHint& other) {
      const auto own = number(other.value);
      return other.name() == hint.name() && number(other.arch) == number(hint.arch) && own && *own != value &&
             !ir::objection_to(rule, *own, {});
    };
    if (const auto objection = ir::objection_to(rule, value, targets)) {
      warn(hint.value->getExprLoc(), ir::not_honoured(rule.key, value, *objection));
    } else if (llvm::any_of(later, overrides)) {
      warn(hint.value->getExprLoc(), cat("the hint '", rule.key, " = ", value,
                                         "' is overridden by another for the same architecture; remove one"));
    }
  }

  /// Clang drops the attributes and pragmas that it does not know, so these are looked for in the text.
  void check_spellings(clang::FileID id) {
    const SourceFile file("", "", sources_.getBufferData(id).str());
    const auto warn_of = [&](size_t token, const std::string& message) {
      warn(sources_.getComposedLoc(id, file.tokens[token].begin), message);
    };
    for (size_t at = 0; at + 2 < file.tokens.size(); ++at) {
      const llvm::StringRef third = file.tokens[at + 2].text;
      if (file.matches(at, {"#", "pragma"}) && third != "unroll" && third != "nounroll" &&
          third.edit_distance_insensitive("unroll") <= 2)
        warn_of(at + 2, cat("unknown pragma '", third, "'; did you mean 'unroll'?"));
      if (!file.matches(at, {"[", "["})) continue;
      const bool has_using = file.matches(at + 2, {"using"}) && file.matches(at + 4, {":"});
      const llvm::StringRef used = has_using ? file.tokens[at + 3].text : "";
      for (size_t item = at + (has_using ? 5 : 2), end = file.closing(at + 1); item < end; ++item) {
        const bool is_qualified = file.matches(item + 1, {"::"}) && item + 2 < end;
        const llvm::StringRef space = is_qualified ? file.tokens[item].text : used;
        const size_t first = std::exchange(item, item + (is_qualified ? 2 : 0));
        if (const char* meant = meant_attribute(space, file.tokens[item].text))
          warn_of(first, cat("unknown attribute; did you mean '", meant, "'?"));
        while (item < end && !file.matches(item, {","}))
          item = file.matches(item, {"("}) ? file.closing(item) : item + 1;
      }
    }
  }

  /// Null if the attribute is right, or is none of ours.
  static const char* meant_attribute(llvm::StringRef space, llvm::StringRef name) {
    if (name == "," || (space == "cutile" && name == "hint") || (space == "tile2cu" && name == "cluster"))
      return nullptr;
    if (name == "hint") return "cutile::hint";
    if (name == "cluster" || space == "tile2cu") return "tile2cu::cluster";
    return space == "cutile" ? "cutile::hint" : nullptr;
  }

  clang::ASTContext& context_;
  const clang::SourceManager& sources_;
  llvm::ArrayRef<const ir::Target*> targets_;
  ExportFinder exports_;
  llvm::DenseSet<const clang::Stmt*> checked_;
  /// Those with tile code.
  llvm::SetVector<clang::FileID> files_;
  std::vector<ir::Diagnostic> warnings_;
  bool may_be_tile_code_ = true;
};

}  // namespace

std::vector<ir::Diagnostic> check_hints(clang::ASTContext& context, llvm::ArrayRef<const ir::Target*> targets) {
  return HintChecker(context, targets).run();
}

}  // namespace tile2cu::frontend
