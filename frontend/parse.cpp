#include "frontend/parse.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "frontend/cluster_attribute.h"
#include "frontend/compiler_macros.h"
#include "frontend/diagnostics.h"
#include "frontend/hints.h"
#include "frontend/invocation.h"
#include "frontend/lookups.h"
#include "frontend/ordinary_errors.h"
#include "frontend/precompiled.h"
#include "frontend/repairs.h"

namespace tile2cu::frontend {
namespace {

constexpr llvm::StringLiteral kMacrosName = "/<macros of the compiler>";

class ParseAction : public clang::ASTFrontendAction {
 public:
  ParseAction(const ParseOptions& options, const MakeObserver& make_observer)
      : options_(options), make_observer_(make_observer) {}

 protected:
  /// Clang reports a main file that it cannot read, such as one in UTF-16, and would then crash on it.
  bool BeginSourceFileAction(clang::CompilerInstance& compiler) override {
    const clang::SourceManager& sources = compiler.getSourceManager();
    return sources.getBufferOrNone(sources.getMainFileID()) && ASTFrontendAction::BeginSourceFileAction(compiler);
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler, llvm::StringRef) override {
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    note_lookups_of(compiler);
    accept_hints(preprocessor);
    accept_cluster_attribute(preprocessor);
    repair_sources(preprocessor, options_.compiler.macros.contains("__NVCC__"));
    imitate_compiler(preprocessor, options_.compiler);
    if (options_.warns) warn_of_overridden_macros(preprocessor);
    if (make_observer_) preprocessor.addPPCallbacks(make_observer_(preprocessor));
    return make_consumer(compiler.getSourceManager(), options_.compiler);
  }

 private:
  const ParseOptions& options_;
  const MakeObserver& make_observer_;
};

Printer& printer_of(const clang::ASTUnit& unit) {
  return *static_cast<Printer*>(const_cast<clang::DiagnosticConsumer*>(unit.getDiagnostics().getClient()));
}

}  // namespace

std::unique_ptr<clang::ASTUnit> parse(const ParseOptions& options, const ir::Target& target,
                                      const MakeObserver& make_observer) {
  const auto diagnostic_options = std::make_shared<clang::DiagnosticOptions>();
  diagnostic_options->ShowColors = options.has_colors;
  diagnostic_options->ShowPresumedLoc = true;
  diagnostic_options->Warnings = {"no-unknown-cuda-version"};
  auto* printer = new Printer(*diagnostic_options, options.kernel_calls);
  const auto diagnostics =
      clang::CompilerInstance::createDiagnostics(*llvm::vfs::getRealFileSystem(), *diagnostic_options, printer);

  const std::shared_ptr<clang::CompilerInvocation> invocation = make_invocation(options, target, *diagnostics);
  if (!invocation) {
    printer->release();
    return nullptr;
  }
  const auto own_includes =
      invocation->getPreprocessorOpts().Includes.insert(end_of_prelude(*invocation), kMacrosName.str());
  add_file_in_memory(*invocation, kMacrosName,
                     "#pragma clang system_header\n" + declare_compiler_macros(options.compiler));
  for (const auto& [name, text] : options.contents) add_file_in_memory(*invocation, name, text);
  const bool is_main_file_first = own_includes + 1 == invocation->getPreprocessorOpts().Includes.end();
  use_precompiled_headers(*invocation, options, target, is_main_file_first);

  ParseAction action(options, make_observer);
  std::unique_ptr<clang::ASTUnit> unit(clang::ASTUnit::LoadFromCompilerInvocationAction(
      invocation, std::make_shared<clang::PCHContainerOperations>(), diagnostic_options, diagnostics, &action));
  if (unit) {
    // All else is the library's, and would have to be read from the precompiled headers.
    clang::ASTContext& context = unit->getASTContext();
    const auto declarations = context.getTranslationUnitDecl()->noload_decls();
    context.setTraversalScope({declarations.begin(), declarations.end()});
    printer->BeginSourceFile(unit->getLangOpts(), &unit->getPreprocessor());
    excuse_ordinary_errors(context, options, *printer);
  }
  printer->release();
  if (!unit || has_errors(*unit)) return nullptr;
  diagnostics->Reset(/*soft=*/true);
  return unit;
}

bool has_errors(const clang::ASTUnit& unit) { return unit.getDiagnostics().getClient()->getNumErrors() > 0; }

bool skipped_kernel_calls(const clang::ASTUnit& unit) { return printer_of(unit).saw_expected_error(); }

}  // namespace tile2cu::frontend
