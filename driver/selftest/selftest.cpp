#include "driver/selftest/selftest.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/raw_ostream.h>

#include "driver/failure.h"
#include "driver/files.h"
#include "driver/gpu.h"
#include "driver/output_compiler.h"
#include "driver/process.h"
#include "driver/toolchain.h"
#include "driver/translate.h"
#include "frontend/installation.h"
#include "ir/base/text.h"

namespace tile2cu::driver {
namespace {

namespace fs = std::filesystem;

constexpr llvm::StringLiteral kSelftestScript =
#include "embedded/selftest.sh.inc"
    ;

/// cmake/install.cmake installs these, with their headers.
constexpr std::array kInstructionTests{"tests/device/wrappers.cu", "tests/device/blackwell.cu"};
constexpr std::array kTilePrograms{"examples/softmax.cu",     "examples/stencil.cu",     "examples/matmul.cu",
                                   "examples/attention.cu",   "examples/convolution.cu", "examples/scaled_matmul.cu",
                                   "bench/selftest/speeds.cu"};

/// The one that suits the GPU, and beside it the one whose instructions only a card can confirm.
std::vector<const ir::Target*> targets_to_test(const Options& options) {
  if (!options.targets.empty()) return options.targets;
  const ir::Target* gpu = find_gpu();
  if (!gpu) throw Failure(ExitStatus::wrong_call, "found no GPU; with --prepare, name the other machine's by --arch");
  const ir::Target* family = ir::find_target(cat(gpu->name, "f"));
  return family && family->is_unproven ? std::vector{gpu, family} : std::vector{gpu};
}

void copy_sources(const fs::path& from, const fs::path& to, llvm::ArrayRef<llvm::StringRef> extensions) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
    if (!llvm::is_contained(extensions, entry.path().extension().string())) continue;
    const fs::path copy = to / entry.path().lexically_relative(from);
    fs::create_directories(copy.parent_path());
    fs::copy_file(entry.path(), copy);
  }
}

void fill_selftest_folder(Options options, const fs::path& folder) {
  const std::vector<const ir::Target*> targets = targets_to_test(options);
  const fs::path sources = frontend::installation().selftest_sources;
  copy_sources(frontend::installation().runtime_include, folder / "include", {".h"});
  for (const char* part : {"tests/device", "examples", "bench/selftest"})
    copy_sources(sources / part, folder / part, {".h", ".cuh"});
  for (const char* file : llvm::concat<const char* const>(kInstructionTests, kTilePrograms)) {
    fs::create_directories((folder / file).parent_path());
    fs::copy_file(sources / file, folder / file);
  }
  options.command = Command::translate;
  options.machine = Machine::gpu;
  std::string list;
  for (const ir::Target* target : targets) {
    // The first needs TMA and clusters, and the second Blackwell's own instructions.
    if (target->has_tma()) list += cat(target->name, " ", kInstructionTests[0], "\n");
    if (target->is_unproven) list += cat(target->name, " ", kInstructionTests[1], "\n");
    for (const char* program : kTilePrograms) {
      Options own = options;
      own.targets = {target};
      // Beside its source, the output finds the same headers on any machine.
      const fs::path translated = fs::path(program).replace_extension(cat(target->name, ".cu"));
      own.input = folder / program;
      own.output = folder / translated;
      follow_output_compiler(own);
      write_file(own.output, translate(own).text);
      list += cat(target->name, " ", translated.string(), "\n");
    }
  }
  write_file(folder / "programs.txt", list);
  write_file(folder / "selftest.sh", kSelftestScript, /*is_executable=*/true);
}

int prepare_and_run(const Options& options) {
  if (const fs::path kept = options.tune.prepared_folder; !kept.empty()) {
    if (fs::exists(kept) && !(fs::is_directory(kept) && fs::is_empty(kept)))
      throw Failure(ExitStatus::bad_input, cat("'", kept.string(), "' is not empty; give --prepare a new folder"));
    fill_selftest_folder(options, kept);
    llvm::errs() << "on a machine with the GPU and nvcc, run: bash " << (kept / "selftest.sh").string() << "\n";
    return 0;
  }
  if (!find_gpu()) throw Failure(ExitStatus::bad_input, "found no GPU to test; use --prepare DIR for another machine");
  const auto nvcc = find_nvcc();
  if (!nvcc) throw Failure(ExitStatus::bad_input, "cannot find nvcc; install CUDA Toolkit 13, or set CUDACXX");
  const TemporaryFolder folder;
  fill_selftest_folder(options, folder.path());
  return run_process({"/usr/bin/env", "NVCC=" + *nvcc, "bash", folder.path() / "selftest.sh"});
}

}  // namespace

int selftest(const Options& options) {
  try {
    return prepare_and_run(options);
  } catch (const fs::filesystem_error& error) {
    throw Failure(ExitStatus::bad_input, cat("cannot use '", error.path1().string(), "': ", error.code().message()));
  }
}

}  // namespace tile2cu::driver
