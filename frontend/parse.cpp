#include "frontend/parse.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "frontend/cluster_attribute.h"
#include "frontend/compiler_macros.h"
#include "frontend/diagnostics.h"
#include "frontend/gcc_layout.h"
#include "frontend/hints.h"
#include "frontend/installation.h"
#include "frontend/lookups.h"
#include "frontend/ordinary_errors.h"
#include "frontend/repairs.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

constexpr llvm::StringLiteral kPreludeName = "/<tile2cu prelude>";
constexpr llvm::StringLiteral kPrelude = R"(#pragma clang system_header
#include <tile2cu/nvcc_builtins.h>
#include <tile2cu/restore_macros.h>
#undef __tile__
#undef __tile_global__
#define __tile__ __attribute__((device, annotate("tile2cu.tile")))
#ifdef __TILE2CU_CALLS_KERNELS__
#undef __grid_constant__
#define __grid_constant__
#define __tile_global__ __attribute__((host, device, annotate("tile2cu.kernel")))
#else
#define __tile_global__ __attribute__((global, annotate("tile2cu.kernel")))
#endif
#define __CUDACC_TILE__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 5
#define __CUDACC_VER_BUILD__ 0
)";

class Consumer : public clang::ASTConsumer {
 public:
  Consumer(const clang::SourceManager& sources, const OutputCompiler& compiler)
      : sources_(sources), follows_gcc_(!compiler.is_clang()) {}

  clang::ASTMutationListener* GetASTMutationListener() override { return follows_gcc_ ? &gcc_layout_ : nullptr; }

  /// Saves the time of parsing library code that neither runs on the device nor instantiates the program's templates.
  bool shouldSkipFunctionBody(clang::Decl* decl) override {
    return sources_.isInSystemHeader(decl->getLocation()) && !decl->isTemplated() &&
           !decl->hasAttr<clang::CUDADeviceAttr>();
  }

 private:
  const clang::SourceManager& sources_;
  bool follows_gcc_;
  GccLayout gcc_layout_;
};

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
    return std::make_unique<Consumer>(compiler.getSourceManager(), options_.compiler);
  }

 private:
  const ParseOptions& options_;
  const MakeObserver& make_observer_;
};

std::string prelude(const ParseOptions& options, const ir::Target& target) {
  std::string text = cat(kPrelude, declare_compiler_macros(options.compiler));
  if (options.host_side) return text;
  if (target.is_arch_specific()) text += cat("#define __CUDA_ARCH_SPECIFIC__ ", target.arch, "\n");
  if (target.is_arch_specific() || target.is_family_specific())
    text += cat("#define __CUDA_ARCH_FAMILY_SPECIFIC__ ", target.arch, "\n");
  return text;
}

Printer& printer_of(const clang::ASTUnit& unit) {
  return *static_cast<Printer*>(const_cast<clang::DiagnosticConsumer*>(unit.getDiagnostics().getClient()));
}

std::vector<std::string> clang_command(const ParseOptions& options, const ir::Target& target) {
  const Installation& installed = installation();
  std::vector<std::string> command = {
      "clang++", "-fsyntax-only", "-std=c++20", "-nocudalib", "-ferror-limit=0",
      "-resource-dir=" + installed.clang_resources, "--cuda-path=" + installed.cuda_toolkit,
      "--cuda-gpu-arch=" + target.name.rtrim('f').str(), options.host_side ? "--cuda-host-only" : "--cuda-device-only",
      "-D__TILE2CU_PARSING__",
      // Clang does not know this toolkit's version, and would assume the launch protocol of an old one.
      "-Xclang", "-target-sdk-version=12.8",
      // Clang's texture instructions take a third of the time of a small file, and only nvcc has to know them.
      "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__", R"(-D__nv_tex_surf_handler(...)=__asm__ volatile("" ::: "memory"))",
      // Searched before the program's own folders, which may hold another cuda_tile.h.
      "-I" + installed.runtime_include, "--system-header-prefix=tile2cu/", "--system-header-prefix=cuda_tile.h",
      "--system-header-prefix=cuda_tf32.h", "-isystem", installed.cuda_toolkit + "/include/cccl",
      // Warnings are left to the compiler of the output, but for mistakes that would vanish with a kernel's body.
      "-Wno-everything", "-Wreturn-type", "-Wdivision-by-zero", "-Warray-bounds", "-Wshift-count-overflow"};
  if (!options.warns) command.emplace_back("-Wno-everything");
  if (options.kernel_calls == KernelCalls::accept) command.emplace_back("-D__TILE2CU_CALLS_KERNELS__");
  llvm::append_range(command, options.flags);
  if (!options.compiler.include_folder.empty()) command.push_back("-idirafter" + options.compiler.include_folder);
  llvm::append_range(command, std::vector<std::string>{"-x", "cuda", "--", options.file});
  return command;
}

}  // namespace

std::unique_ptr<clang::ASTUnit> parse(const ParseOptions& options, const ir::Target& target,
                                      const MakeObserver& make_observer) {
  const auto diagnostic_options = std::make_shared<clang::DiagnosticOptions>();
  diagnostic_options->ShowColors = llvm::sys::Process::StandardErrHasColors();
  diagnostic_options->ShowPresumedLoc = true;
  diagnostic_options->Warnings = {"no-unknown-cuda-version"};
  auto* printer = new Printer(*diagnostic_options, options.kernel_calls);
  const auto diagnostics =
      clang::CompilerInstance::createDiagnostics(*llvm::vfs::getRealFileSystem(), *diagnostic_options, printer);

  const std::vector<std::string> command = clang_command(options, target);
  std::vector<const char*> arguments;
  arguments.reserve(command.size());
  for (const std::string& argument : command) arguments.push_back(argument.c_str());
  const std::shared_ptr<clang::CompilerInvocation> invocation =
      clang::createInvocation(arguments, {.Diags = diagnostics});
  if (!invocation || diagnostics->hasErrorOccurred()) {
    printer->release();
    return nullptr;
  }

  invocation->getFrontendOpts().SkipFunctionBodies = true;
  clang::PreprocessorOptions& preprocessing = invocation->getPreprocessorOpts();
  // Clang reads more of the toolkit than nvcc does, and some of it does not survive -DN.
  preprocessing.Includes.insert(preprocessing.Includes.begin(), "tile2cu/hide_macros.h");
  const auto wrapper = llvm::find(preprocessing.Includes, "__clang_cuda_runtime_wrapper.h");
  preprocessing.Includes.insert(wrapper + (wrapper != preprocessing.Includes.end()), kPreludeName.str());
  preprocessing.addRemappedFile(kPreludeName,
                                llvm::MemoryBuffer::getMemBufferCopy(prelude(options, target), kPreludeName).release());
  for (const auto& [name, text] : options.contents) {
    preprocessing.addRemappedFile(name, llvm::MemoryBuffer::getMemBufferCopy(text, name).release());
  }

  ParseAction action(options, make_observer);
  std::unique_ptr<clang::ASTUnit> unit(clang::ASTUnit::LoadFromCompilerInvocationAction(
      invocation, std::make_shared<clang::PCHContainerOperations>(), diagnostic_options, diagnostics, &action));
  if (unit) {
    printer->BeginSourceFile(unit->getLangOpts(), &unit->getPreprocessor());
    excuse_ordinary_errors(unit->getASTContext(), options, *printer);
  }
  printer->release();
  if (!unit || has_errors(*unit)) return nullptr;
  diagnostics->Reset(/*soft=*/true);
  return unit;
}

bool has_errors(const clang::ASTUnit& unit) { return unit.getDiagnostics().getClient()->getNumErrors() > 0; }

bool skipped_kernel_calls(const clang::ASTUnit& unit) { return printer_of(unit).saw_expected_error(); }

}  // namespace tile2cu::frontend
