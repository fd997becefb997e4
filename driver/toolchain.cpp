#include "driver/toolchain.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include "driver/failure.h"
#include "driver/files.h"
#include "driver/process.h"
#include "frontend/installation.h"

namespace tile2cu::driver {
namespace {

using Words = std::vector<std::string>;

void add(Words& command, const Words& words) { llvm::append_range(command, words); }

/// The program that `variable` names, or else the first of `names` that exists.
std::optional<std::string> find_program(llvm::StringRef variable, Words names) {
  const auto chosen = llvm::sys::Process::GetEnv(variable);
  const bool is_chosen = chosen && !chosen->empty();
  if (is_chosen) names = {*chosen};
  for (const std::string& name : names) {
    const auto path = llvm::sys::findProgramByName(name);
    if (path && llvm::sys::fs::can_execute(*path)) return *path;
  }
  if (!is_chosen) return std::nullopt;
  throw Failure(ExitStatus::bad_input, "cannot find '" + *chosen + "', which " + variable.str() + " names");
}

/// nvcc reads a list at commas, takes one level of backslashes off, and puts what is left in a shell's double quotes.
std::string escape_for_nvcc(llvm::StringRef macro) {
  std::string escaped;
  for (const char character : macro) {
    if (llvm::StringRef("\\$`").contains(character)) escaped += "\\\\";
    if (llvm::StringRef("\\,\"").contains(character)) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

/// Code for an `a` architecture runs on that one alone. The others also get PTX, for later GPUs.
std::string code_flag(const ir::Target& target) {
  const std::string real = target.name.str(), ptx = "compute_" + target.name.split('_').second.str();
  return "arch=" + ptx + ",code=" + (target.is_arch_specific() ? real : "[" + real + "," + ptx + "]");
}

/// The emulator supplies the hooks of the thread sanitizer, to see every access.
Words access_hook_flags(bool is_clang) {
  if (is_clang) {
    return {"-mllvm", "-tsan-distinguish-volatile", "-fno-sanitize-thread-func-entry-exit"};
  }
  return {"--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0", "-Wno-tsan"};
}

/// The address sanitizer cannot be combined with the emulator's hooks.
Words sanitizer_flags(const Options& options) {
  if (!options.sanitize) return {};
  return {options.machine == Machine::reference ? "-fsanitize=address,undefined" : "-fsanitize=undefined",
          "-fno-sanitize-recover=all"};
}

}  // namespace

std::optional<std::string> find_nvcc() {
  return find_program("CUDACXX", {frontend::installation().cuda_toolkit + "/bin/nvcc", "nvcc"});
}

std::optional<std::string> find_host_compiler() { return find_program("CXX", {"c++", "g++", "clang++"}); }

Words source_flags_for(const Options& options, bool is_nvcc) {
  Words flags = {"-std=c++20", "-I" + frontend::installation().runtime_include};
  for (llvm::StringRef flag : options.source_flags) {
    if (flag.starts_with("-std=")) {
      flags.front() = flag;
    } else if (flag.consume_front("--include=")) {
      add(flags, {"-include", flag.str()});
    } else if (is_nvcc && flag.starts_with("-D")) {
      flags.push_back(escape_for_nvcc(flag));
    } else if (is_nvcc && !flag.starts_with("-I") && !flag.starts_with("-U")) {
      add(flags, {"-Xcompiler", "'" + flag.str() + "'"});
    } else {
      flags.push_back(flag.str());
    }
  }
  // It has only this one.
  if (is_nvcc) flags.front() = "-std=c++20";
  return flags;
}

Words code_flags(const Options& options) {
  if (options.machine == Machine::gpu) {
    Words flags = {"-O3", "--expt-relaxed-constexpr"};
    if (options.sanitize) add(flags, {"-Xcompiler", "-fsanitize=undefined"});
    if (options.shared) add(flags, {"-Xcompiler", "-fPIC"});
    return flags;
  }
  Words flags = sanitizer_flags(options);
  flags.emplace_back(options.debug ? "-O0" : "-O1");
  if (options.machine == Machine::emulator) flags.emplace_back("-fsanitize=thread");
  if (options.shared) flags.emplace_back("-fPIC");
  return flags;
}

Toolchain::Toolchain(const Options& options) : options_(options) {
  if (options.machine == Machine::gpu) {
    compiler_ = find_nvcc().value_or("");
    if (!compiler_.empty()) return;
    throw Failure(ExitStatus::bad_input,
                  "cannot find nvcc in '" + frontend::installation().cuda_toolkit +
                      "/bin' or on PATH; install CUDA Toolkit 13, set CUDACXX, or use --on emulator");
  }
  compiler_ = find_host_compiler().value_or("");
  if (compiler_.empty())
    throw Failure(ExitStatus::bad_input, "cannot find a C++ compiler on PATH; install g++ or clang++, or set CXX");
  const std::string& library = frontend::installation().emulator_library;
  if (!llvm::sys::fs::exists(library)) {
    throw Failure(ExitStatus::bad_input, "cannot find '" + library + "'; build the target tile2cu_emulator");
  }
}

std::string Toolchain::compile(llvm::StringRef text, const std::filesystem::path& folder) const {
  // nvcc hands its file names to a shell, so the user's are kept away from it.
  const std::string source = folder / "translated.cu", program = folder / "program";
  write_file(source, text);
  if (options_.machine == Machine::gpu) {
    compile_for_gpu(source, program);
  } else {
    compile_for_cpu(source, program);
  }
  return program;
}

Words Toolchain::nvcc_command() const {
  Words command = {compiler_};
  add(command, code_flags(options_));
  // nvcc gets these files from its own flags, and would read them twice.
  Options once = options_;
  std::erase_if(once.source_flags, [&](const std::string& flag) {
    return flag.starts_with("--include=") && llvm::is_contained(options_.nvcc_source_flags, flag);
  });
  add(command, source_flags_for(once, /*is_nvcc=*/true));
  for (const ir::Target* target : options_.targets) add(command, {"-gencode", code_flag(*target)});
  if (options_.debug) command.emplace_back("-g");
  if (options_.debug || options_.line_directives) command.emplace_back("-lineinfo");
  if (options_.shared) command.emplace_back("-shared");
  add(command, options_.nvcc_flags);
  return command;
}

void Toolchain::compile_for_gpu(const std::string& source, const std::string& program) const {
  Words command = nvcc_command();
  add(command, {source, "-o", program});
  add(command, options_.link_flags);
  // NVIDIA's wheels lack the folder in which their nvcc looks.
  const std::filesystem::path toolkit = std::filesystem::path(compiler_).parent_path().parent_path();
  if (!exists(toolkit / "lib64") && exists(toolkit / "lib/libcudart_static.a")) add(command, {"-L", toolkit / "lib"});
  run(command);
}

void Toolchain::compile_for_cpu(const std::string& source, const std::string& program) const {
  const frontend::Installation& installed = frontend::installation();
  const bool is_reference = options_.machine == Machine::reference;
  const std::string object = program + ".o";
  const bool is_clang = options_.compiler.is_clang();
  Words compile = {compiler_, "-x", "c++", "-fno-strict-aliasing", "-ffp-contract=off", "-Wno-unknown-pragmas"};
  // With version 5, addr2line can take a header's line for one of the main file.
  compile.emplace_back("-gdwarf-4");
  compile.emplace_back(options_.debug ? "-g" : "-g1");
  add(compile, code_flags(options_));
  add(compile, source_flags_for(options_, /*is_nvcc=*/false));
  add(compile, {"-isystem", installed.cuda_toolkit + "/include", "-isystem", installed.cuda_toolkit + "/include/cccl"});
  add(compile, {"-DTILE2CU_ON_CPU", "-DTILE2CU_EMULATED_ARCH=" + std::to_string(options_.targets.front()->arch),
                "-include", "tile2cu/emulator/prelude.h"});
  add(compile, is_reference ? Words{"-DTILE2CU_REFERENCE"} : access_hook_flags(is_clang));
  if (is_clang) compile.emplace_back("-Wno-pass-failed");
  if (options_.seed) compile.push_back("-DTILE2CU_SEED=" + std::to_string(*options_.seed) + "ULL");
  if (options_.shared && !is_clang) compile.emplace_back("-fno-gnu-unique");
  add(compile, {"-c", source, "-o", object});
  run(compile);

  // A step of its own, which leaves out the thread sanitizer's runtime.
  Words link = {compiler_, object, "-o", program};
  add(link, options_.link_flags);
  // A library offers the whole runtime to its callers, and keeps to it in a process that has loaded another.
  if (options_.shared) add(link, {"-shared", "-Wl,-Bsymbolic", "-Wl,--whole-archive"});
  add(link, {installed.emulator_library, "-Wl,--no-whole-archive", "-pthread", "-ldl"});
  add(link, sanitizer_flags(options_));
  run(link);
}

void Toolchain::run(const Words& command) const {
  if (run_process(command) == 0) return;
  const std::string name = std::filesystem::path(compiler_).filename();
  throw Failure(ExitStatus::bad_input, name + " could not build the translation of '" + options_.input + "'");
}

}  // namespace tile2cu::driver
