#include "driver/output_compiler.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include <set>

#include "driver/compilation_database.h"
#include "driver/failure.h"
#include "driver/files.h"
#include "driver/process.h"
#include "driver/toolchain.h"
#include "ir/base/text.h"

namespace tile2cu::driver {
namespace {

using Macros = std::map<std::string, std::string>;

std::string variable(llvm::StringRef name) { return llvm::sys::Process::GetEnv(name).value_or(""); }

/// All that nvcc gets besides the source flags, when tile2cu runs it or as far as tile2cu is told.
CompilerFlags own_nvcc_flags(const Options& options) {
  const bool runs_nvcc = options.machine == Machine::gpu;
  std::vector<std::string> words = split_words(runs_nvcc ? variable("NVCC_PREPEND_FLAGS") : "");
  if (runs_nvcc && options.command != Command::translate) llvm::append_range(words, code_flags(options));
  llvm::append_range(words, options.nvcc_flags);
  llvm::append_range(words, split_words(runs_nvcc ? variable("NVCC_APPEND_FLAGS") : ""));
  return read_nvcc_flags(words, "");
}

void complete_source_flags(Options& options, const CompilerFlags& recorded, const CompilerFlags& own) {
  std::vector<std::string>& flags = options.source_flags;
  if (options.strict) flags.emplace_back("-DTILE2CU_STRICT");
  flags.insert(flags.begin(), recorded.source.begin(), recorded.source.end());
  for (const auto* more : {&own.source, &recorded.system_folders, &own.system_folders})
    llvm::append_range(flags, *more);
  // The output needs C++20, so the program is never compiled as less.
  std::erase_if(flags, [](llvm::StringRef flag) {
    const llvm::StringRef year = flag.split("++").second;
    return flag.starts_with("-std=") && llvm::is_contained({"98", "03", "0x", "11", "1y", "14", "1z", "17"}, year);
  });
}

void warn_of_unused_flags(const Options& options, const CompilerFlags& recorded, const CompilerFlags& own) {
  const bool is_gpu = options.machine == Machine::gpu;
  const auto warn = [](const std::string& message) { print_diagnostic("warning", nullptr, message); };
  if (!is_gpu && !(own.code.empty() && own.others.empty())) {
    warn(cat("on the CPU -Xnvcc gives only macros and include folders, so these are not used: ",
             join(llvm::concat<const std::string>(own.code, own.others), " ")));
  }
  if (is_gpu && options.seed) warn("--seed is for the emulator and the reference; the GPU orders its threads itself");
  if (!is_gpu || options.command == Command::translate) return;
  std::vector<std::string> unused;
  llvm::copy_if(recorded.code, std::back_inserter(unused), [&](llvm::StringRef flag) {
    // A build chooses these by itself.
    const bool is_chosen = flag.starts_with("-O") || flag.starts_with_insensitive("-fpi") ||
                           flag.starts_with("-fsanitize") || flag.ends_with("relaxed-constexpr");
    return !is_chosen && !llvm::is_contained(own.code, flag);
  });
  if (!unused.empty())
    warn(cat("-p gives this command only macros and include folders; add with -Xnvcc what it needs of: ",
             join(unused, " ")));
}

/// What it prints; nothing if it cannot be run. The guards in the output then stop it if it sees the program otherwise.
std::optional<std::string> ask(const std::string& compiler, std::vector<std::string> command) {
  const bool is_folder = llvm::StringRef(compiler).contains('/') && llvm::sys::fs::is_directory(compiler);
  const auto path = llvm::sys::findProgramByName(is_folder ? compiler + "/gcc" : compiler);
  if (!path || !llvm::sys::fs::can_execute(*path)) return std::nullopt;
  const TemporaryFolder folder;
  const std::string answer = folder.path() / "answer";
  command.insert(command.begin(), *path);
  if (run_process(command, answer, /*takes_errors=*/true) != 0) return std::nullopt;
  return read_file(answer);
}

std::optional<Macros> ask_for_macros(const std::string& compiler, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"-std=c++20", "-x", "c++", "-dM", "-E", "/dev/null"});
  const std::optional<std::string> text = ask(compiler, flags);
  if (!text) return std::nullopt;
  Macros macros;
  for (llvm::StringRef line : llvm::split(*text, '\n')) {
    if (!line.consume_front("#define ")) continue;
    const auto [name, value] = line.split(' ');
    if (!name.contains('(')) macros[name.str()] = value;
  }
  return macros;
}

/// Those of its version and of the architecture are the parser's business.
Macros macros_of_nvcc(const Options& options) {
  std::set<int> architectures;
  for (const ir::Target* target : options.targets) architectures.insert(target->arch);
  return {{"__NVCC__", "1"},
          {"__NVCC_DIAG_PRAGMA_SUPPORT__", "1"},
          {"__CUDACC_DEVICE_ATOMIC_BUILTINS__", "1"},
          {"__CUDA_API_VER_MAJOR__", "13"},
          {"__CUDA_ARCH_LIST__", join(architectures, ",")}};
}

Macros macros_of_emulator(const Options& options) {
  Macros macros = {{"TILE2CU_ON_CPU", "1"}, {"TILE2CU_EMULATED_ARCH", cat(options.targets.front()->arch)}};
  if (options.machine == Machine::reference) macros["TILE2CU_REFERENCE"] = "1";
  return macros;
}

}  // namespace

void follow_output_compiler(Options& options) {
  const bool is_gpu = options.machine == Machine::gpu, only_translates = options.command == Command::translate;
  const CompilerFlags own = own_nvcc_flags(options);
  CompilerFlags recorded;
  if (!options.compilation_database.empty())
    recorded = flags_from_database(options.compilation_database, options.input, only_translates ? options.output : "");
  complete_source_flags(options, recorded, own);
  options.nvcc_source_flags = own.source;
  warn_of_unused_flags(options, recorded, own);
  // The recorded command tells of the compiler only if it is the one that will compile the output.
  if (!only_translates || is_gpu == (recorded.kind == CompilerFlags::Kind::host)) recorded = {};
  if (recorded.kind == CompilerFlags::Kind::clang_cuda) {
    options.compiler.macros["__clang__"] = "1";
    return;
  }

  std::string compiler = recorded.host_compiler;
  std::vector<std::string> flags = recorded.host;
  if (is_gpu) {
    if (!own.host_compiler.empty()) compiler = own.host_compiler;
    if (compiler.empty()) compiler = variable("NVCC_CCBIN");
    options.host_compiler = compiler;
    if (compiler.empty()) compiler = "gcc";
    llvm::append_range(flags, own.host);
  } else if (compiler.empty()) {
    compiler = only_translates && !variable("CXX").empty() ? variable("CXX") : find_host_compiler().value_or("c++");
    if (!only_translates) flags = code_flags(options);
  }
  llvm::copy_if(options.source_flags, std::back_inserter(flags),
                [](llvm::StringRef flag) { return flag.starts_with("-std=") || flag.starts_with("-f"); });

  const std::optional<Macros> asked = ask_for_macros(compiler, flags);
  Macros macros = is_gpu ? macros_of_nvcc(options) : macros_of_emulator(options);
  if (asked) macros.insert(asked->begin(), asked->end());
  if (is_gpu) {
    for (const Macros& more : {recorded.nvcc_macros, own.nvcc_macros}) macros.insert(more.begin(), more.end());
  }
  for (const llvm::StringRef flag : options.source_flags) {
    if (flag.starts_with("-U")) macros.erase(flag.drop_front(2).str());
  }
  options.compiler = {std::move(macros), asked.has_value()};
  if (asked && !options.compiler.is_clang())
    options.compiler.include_folder = llvm::StringRef(ask(compiler, {"-print-file-name=include"}).value_or("")).trim();
}

}  // namespace tile2cu::driver
