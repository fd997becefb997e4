#include "driver/lazy_library.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Parallel.h>

#include <future>

#include "cache/cache.h"
#include "codegen/separate.h"
#include "driver/files.h"
#include "driver/process.h"
#include "driver/tool_inputs.h"
#include "driver/toolchain.h"
#include "driver/translate.h"
#include "frontend/installation.h"
#include "ir/base/text.h"
#include "runtime/include/tile2cu/lazy/nvrtc.h"

namespace tile2cu::driver {
namespace {

bool can_do_without_nvcc(const Options& options) {
  const auto is_for_nvcc = [](llvm::StringRef variable) {
    return variable.starts_with("NVCC_") || variable.starts_with("CUDACXX=");
  };
  const frontend::Installation& installed = frontend::installation();
  return options.command == Command::load && options.machine == Machine::gpu && options.targets.size() == 1 &&
         options.nvcc_flags.empty() && options.link_flags.empty() && options.tuned.empty() && options.header.empty() &&
         !options.debug && !options.sanitize && !options.line_directives && options.profile == Profile::none &&
         llvm::none_of(variables_of_tools(), is_for_nvcc) && llvm::sys::fs::exists(installed.nvrtc) &&
         llvm::sys::fs::exists(installed.lazy_library);
}

class LazyLibraryBuilder {
 public:
  LazyLibraryBuilder(const ir::Target& target, std::string compiler, const codegen::SeparateKernels& code,
                     std::filesystem::path folder)
      : target_(target), compiler_(std::move(compiler)), code_(code), folder_(std::move(folder)) {}

  /// Gives the library's path.
  std::optional<std::string> build() const {
    std::vector<std::string> cubins(code_.kernels.size());
    const HeaderReports reports(folder_);
    auto kernels_are_done = std::async(std::launch::async, [&] { return compile_kernels(cubins); });
    const bool is_host_done = compile_host();
    if (!kernels_are_done.get() || !is_host_done) return std::nullopt;
    write_file(folder_ / "cubins.s", assembly_of(cubins));
    const std::string library = folder_ / "library.so";
    const std::filesystem::path toolkit_libraries = std::filesystem::path(installed_.nvrtc).parent_path();
    const int status =
        run_process({compiler_, "-shared", folder_ / "host.o", folder_ / "cubins.s", installed_.lazy_library,
                     toolkit_libraries / "libcudart_static.a", "-pthread", "-ldl", "-lrt", "-o", library});
    return status == 0 ? std::optional(library) : std::nullopt;
  }

 private:
  std::string toolkit_include() const { return std::filesystem::absolute(installed_.cuda_toolkit) / "include"; }

  bool compile_kernels(std::vector<std::string>& cubins) const {
    const std::string headers = toolkit_include();
    std::atomic<bool> is_done = true;
    llvm::parallelFor(0, cubins.size(), [&](size_t index) {
      const codegen::SeparateKernel& kernel = code_.kernels[index];
      if (!kernel.is_first) return;
      cubins[index] = runtime::compile_with_nvrtc(
                          {installed_.nvrtc.c_str(), installed_.runtime_include.c_str(), headers.c_str()},
                          kernel.source.c_str(), kernel.name.c_str(), target_.name.str(), /*uses_cache=*/false)
                          .image;
      if (cubins[index].empty()) is_done = false;
    });
    return is_done;
  }

  std::string assembly_of(llvm::ArrayRef<std::string> cubins) const {
    std::string table, contents;
    for (const auto [index, cubin] : llvm::enumerate(cubins)) {
      table += cubin.empty() ? ".quad 0\n" : cat(".quad cubin_", index, "\n");
      if (cubin.empty()) continue;
      const std::string file = folder_ / cat(index, ".cubin");
      write_file(file, cubin);
      contents += cat(".balign 16\ncubin_", index, ": .incbin ", in_quotes(file), "\n");
    }
    return cat(".section .note.GNU-stack, \"\", %progbits\n.data\n.balign 8\n.globl tile2cu_cubins\n",
               ".hidden tile2cu_cubins\ntile2cu_cubins:\n", table, ".section .rodata\n", contents);
  }

  /// Defines the `lazy_kernels` that the launchers start.
  std::string host_source() const {
    const llvm::StringRef arch = target_.name.split('_').second;
    std::string kernels;
    for (const auto [index, kernel] : llvm::enumerate(code_.kernels)) {
      kernels +=
          cat("    LazyKernel({", target_.arch, ", ", llvm::isAlpha(arch.back()) ? "true" : "false", ", ",
              in_quotes(kernel.name), ", ", in_quotes(kernel.source), ", tile2cu_cubins + ", index, ", compile}),\n");
    }
    return cat("extern \"C\" const char* const tile2cu_cubins[];\nnamespace tile2cu::runtime {\nnamespace {\n",
               "const char* compile(const char* source, const char* name, bool as_ptx) {\n  return compile_late({",
               in_quotes(std::filesystem::absolute(installed_.nvrtc).string()), ", ",
               in_quotes(installed_.runtime_include), ", ", in_quotes(toolkit_include()), "}, ", in_quotes(arch),
               ", source, name, as_ptx);\n}\nLazyKernel lazy_kernels[] = {\n", kernels, "};\n}\n}\n", code_.host);
  }

  bool compile_host() const {
    // -O1 takes half as long again, for a launch that the driver's part dominates.
    std::vector<std::string> command = {compiler_,
                                        "-std=c++20",
                                        "-Og",
                                        "-fPIC",
                                        "-fvisibility=hidden",
                                        "-pipe",
                                        "-w",
                                        "-I" + installed_.runtime_include,
                                        "-I" + toolkit_include(),
                                        "-I" + toolkit_include() + "/cccl"};
    const std::string header = folder_ / "host.h", source = folder_ / "host.cpp";
    write_file(header, "#include <tile2cu/lazy/host.h>\n");
    write_file(source, host_source());
    std::vector<std::string> key = variables_of_tools();
    llvm::append_range(key, command);
    const auto precompiled = cache::find_or_make(key, "launchers.pch", [&](const std::string& path) {
      const TemporaryFolder scratch;
      cache::note_input(compiler_);
      const HeaderReports reports(scratch.path());
      std::vector<std::string> precompiling = command;
      llvm::append_values(precompiling, "-x", "c++-header", installed_.runtime_include + "/tile2cu/lazy/host.h", "-o",
                          path);
      cache::note_input(installed_.runtime_include + "/tile2cu/lazy/host.h");
      return run_process(precompiling) == 0 ? std::optional(llvm::json::Object()) : std::nullopt;
    });
    // GCC and Clang both look for this name.
    std::error_code error;
    if (precompiled) std::filesystem::create_symlink(precompiled->held_path, header + ".gch", error);
    llvm::append_values(command, "-include", header, "-c", source, "-o", (folder_ / "host.o").string());
    return run_process(command) == 0;
  }

  const frontend::Installation& installed_ = frontend::installation();
  const ir::Target& target_;
  std::string compiler_;
  const codegen::SeparateKernels& code_;
  std::filesystem::path folder_;
};

}  // namespace

std::optional<Built> build_lazy_library(const Options& options, const std::filesystem::path& folder) {
  const auto compiler = can_do_without_nvcc(options) ? find_host_compiler() : std::nullopt;
  auto translation = compiler ? translate_kernels_alone(options) : std::nullopt;
  if (!compiler || !translation) return std::nullopt;
  // NVRTC does not tell what it reads.
  for (const char* part : {"/tile2cu/device", "/tile2cu/lazy"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(frontend::installation().runtime_include + part))
      cache::note_input(entry.path().string());
  }
  const auto library = LazyLibraryBuilder(*options.targets.front(), *compiler, translation->code, folder).build();
  if (!library) return std::nullopt;
  return Built{.path = *library, .dependencies = std::move(translation->dependencies)};
}

}  // namespace tile2cu::driver
