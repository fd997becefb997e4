#include <clang/Basic/Version.h>
#include <llvm/Support/raw_ostream.h>

#include <cstdlib>

#include "driver/build.h"
#include "driver/editor.h"
#include "driver/explain.h"
#include "driver/failure.h"
#include "driver/files.h"
#include "driver/gpu.h"
#include "driver/options.h"
#include "driver/process.h"
#include "driver/run_pass.h"
#include "driver/selftest/selftest.h"
#include "driver/translate.h"
#include "driver/tune/tune.h"
#include "frontend/installation.h"

namespace tile2cu::driver {
namespace {

namespace fs = std::filesystem;

bool are_one_file(const std::string& first, const std::string& second) {
  std::error_code error;
  return !first.empty() && !second.empty() &&
         fs::weakly_canonical(fs::absolute(first), error) == fs::weakly_canonical(fs::absolute(second), error);
}

void check_files(const Options& options) {
  std::error_code error;
  if (!fs::is_regular_file(options.input, error)) {
    throw Failure(ExitStatus::bad_input,
                  "cannot read '" + options.input + "': " + (error ? error.message() : "it is not a regular file"));
  }
  check_output(options.output, {options.input});
  check_output(options.dependency_file, {options.input});
  check_output(options.header, {options.input});
  if (are_one_file(options.output, options.dependency_file)) {
    throw Failure(ExitStatus::wrong_call, "-o and -MF name the same file");
  }
  if (are_one_file(options.header, options.output) || are_one_file(options.header, options.dependency_file)) {
    throw Failure(ExitStatus::wrong_call, "--header names the same file as -o or -MF");
  }

  const frontend::Installation& installed = frontend::installation();
  if (!fs::exists(installed.cuda_toolkit + "/include/cuda_runtime.h", error)) {
    throw Failure(ExitStatus::bad_input,
                  "cannot find the CUDA toolkit's headers in '" + installed.cuda_toolkit +
                      "'; install CUDA Toolkit 13 or tile2cu[cuda], or set CUDA_HOME to its folder");
  }
  for (const std::string& folder : {installed.runtime_include, installed.clang_resources}) {
    if (!fs::exists(folder, error))
      throw Failure(ExitStatus::bad_input, "cannot find '" + folder + "'; reinstall tile2cu");
  }
}

void choose_machine_and_targets(Options& options) {
  if (options.command == Command::run && options.machine.value_or(Machine::gpu) == Machine::gpu) {
    const ir::Target* gpu = find_gpu();
    if (!gpu && options.machine) {
      throw Failure(ExitStatus::bad_input, "found no GPU of compute capability 8.0 or more; use --on emulator");
    }
    if (!options.machine) {
      print_diagnostic("note", nullptr, gpu ? "running on the GPU" : "found no GPU; running on the emulator");
    }
    options.machine = gpu ? Machine::gpu : Machine::emulator;
    if (gpu && options.targets.empty()) options.targets = {gpu};
  }
  if (options.command == Command::tune && options.tune.prepared_folder.empty()) {
    const ir::Target* gpu = find_gpu();
    if (!gpu) throw Failure(ExitStatus::bad_input, "found no GPU to measure on; use --prepare DIR for another machine");
    if (options.targets.empty()) options.targets = {gpu};
  }
  if (!options.machine) options.machine = Machine::gpu;
  if (options.targets.empty()) options.targets = {ir::find_target("sm_90a")};
  const auto unproven = llvm::find_if(options.targets, [](const ir::Target* target) { return target->is_unproven; });
  if (unproven != options.targets.end() && options.machine == Machine::gpu) {
    print_diagnostic("note", nullptr,
                     (*unproven)->name.str() +
                         " takes instructions that only the emulator has checked, and no card; without the suffix it "
                         "keeps those that an H100 has run");
  }
}

/// The dependency file goes first: a new one beside an old output does no harm.
void write_outputs(const Options& options, const std::set<std::string>& dependencies, llvm::StringRef contents,
                   llvm::StringRef header) {
  for (const std::string& path : {options.output, options.dependency_file, options.header})
    check_output(path, dependencies);
  if (!options.dependency_file.empty()) write_file(options.dependency_file, make_rule(options.output, dependencies));
  write_file(options.output, contents, /*is_executable=*/options.command == Command::build);
  if (!options.header.empty() && !header.empty()) write_file(options.header, header);
}

int build_or_run(const Options& options) {
  const TemporaryFolder folder;
  const Built built = build(options, folder.path());
  if (options.command == Command::load) {
    write_file("", built.cached_path + "\n");
    return 0;
  }
  if (options.command == Command::build) {
    write_outputs(options, built.dependencies, read_file(built.path), built.header);
    return 0;
  }
  const std::string program = folder.path() / "program";
  write_file(program, read_file(built.path), /*is_executable=*/true);
  if (options.seed) setenv("TILE2CU_SEED", std::to_string(*options.seed).c_str(), /*overwrite=*/1);
  std::vector<std::string> command = {program};
  llvm::append_range(command, options.program_arguments);
  return run_process(command);
}

/// For the commands that only print something.
std::optional<std::string> answer_to(Command command) {
  const frontend::Installation& installed = frontend::installation();
  switch (command) {
    case Command::help:
      return usage().str();
    case Command::version:
      return "tile2cu " TILE2CU_VERSION " (Clang " CLANG_VERSION_STRING ")\n";
    case Command::include_dir:
      return installed.runtime_include + "\n";
    case Command::examples_dir:
      return installed.selftest_sources + "/examples\n";
    case Command::cmake_dir:
      if (fs::exists(installed.cmake_package)) return installed.cmake_package + "\n";
      throw Failure(ExitStatus::bad_input, "this tile2cu is not installed, so it has no CMake package");
    case Command::clangd_config:
      return clangd_config();
    default:
      return std::nullopt;
  }
}

int execute(Options options) {
  if (const auto answer = answer_to(options.command)) {
    write_file("", *answer);
    return 0;
  }
  if (options.command == Command::selftest) return selftest(options);
  check_files(options);
  if (!options.passes_to_run.empty()) {
    write_file(options.output, run_on_ir(options.input, options.passes_to_run));
    return 0;
  }
  choose_machine_and_targets(options);
  if (options.command == Command::tune) return tune(options);
  if (options.command != Command::translate && options.command != Command::explain) return build_or_run(options);
  complete_options(options);
  if (options.command == Command::explain) return explain(options);
  const Translation translation = translate(options);
  write_outputs(options, translation.dependencies, translation.text, translation.header);
  return 0;
}

}  // namespace
}  // namespace tile2cu::driver

int main(int argc, char** argv) {
  using namespace tile2cu::driver;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  return run_guarded([&] { return execute(parse_options(arguments)); });
}
