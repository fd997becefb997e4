#include "frontend/invocation.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Lex/PreprocessorOptions.h>

#include "frontend/gcc_layout.h"
#include "frontend/installation.h"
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

std::string prelude(const ParseOptions& options, const ir::Target& target) {
  std::string text = kPrelude.str();
  if (options.host_side) return text;
  if (target.is_arch_specific()) text += cat("#define __CUDA_ARCH_SPECIFIC__ ", target.arch, "\n");
  if (target.is_arch_specific() || target.is_family_specific())
    text += cat("#define __CUDA_ARCH_FAMILY_SPECIFIC__ ", target.arch, "\n");
  return text;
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
  command.push_back("-idirafter" + installed.runtime_include + "/tile2cu/fallback");
  llvm::append_range(command, std::vector<std::string>{"-x", "cuda", "--", options.file});
  return command;
}

}  // namespace

std::shared_ptr<clang::CompilerInvocation> make_invocation(const ParseOptions& options, const ir::Target& target,
                                                           clang::DiagnosticsEngine& diagnostics) {
  const std::vector<std::string> command = clang_command(options, target);
  std::vector<const char*> arguments;
  arguments.reserve(command.size());
  for (const std::string& argument : command) arguments.push_back(argument.c_str());
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(arguments, {.Diags = &diagnostics});
  if (!invocation || diagnostics.hasErrorOccurred()) return nullptr;

  invocation->getFrontendOpts().SkipFunctionBodies = true;
  std::vector<std::string>& includes = invocation->getPreprocessorOpts().Includes;
  // Clang reads more of the toolkit than nvcc does, and some of it does not survive -DN.
  includes.insert(includes.begin(), "tile2cu/hide_macros.h");
  const auto wrapper = llvm::find(includes, "__clang_cuda_runtime_wrapper.h");
  includes.insert(wrapper + (wrapper != includes.end()), kPreludeName.str());
  add_file_in_memory(*invocation, kPreludeName, prelude(options, target));
  return invocation;
}

std::vector<std::string>::iterator end_of_prelude(clang::CompilerInvocation& invocation) {
  return llvm::find(invocation.getPreprocessorOpts().Includes, kPreludeName) + 1;
}

void add_file_in_memory(clang::CompilerInvocation& invocation, llvm::StringRef name, llvm::StringRef text) {
  invocation.getPreprocessorOpts().addRemappedFile(name, llvm::MemoryBuffer::getMemBufferCopy(text, name).release());
}

std::unique_ptr<clang::ASTConsumer> make_consumer(const clang::SourceManager& sources, const OutputCompiler& compiler) {
  return std::make_unique<Consumer>(sources, compiler);
}

}  // namespace tile2cu::frontend
