#include "frontend/installation.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include <filesystem>

namespace tile2cu::frontend {
namespace {

namespace fs = std::filesystem;

/// The first candidate that holds `witness`, or else the last one, for error messages to name.
std::string choose(llvm::ArrayRef<fs::path> candidates, const fs::path& witness = {}) {
  for (const fs::path& candidate : candidates) {
    std::error_code error;
    if (fs::exists(witness.empty() ? candidate : candidate / witness, error)) return fs::canonical(candidate, error);
  }
  return candidates.back();
}

std::string find_toolkit(const fs::path& prefix) {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto value = llvm::sys::Process::GetEnv(variable); value && !value->empty()) return *value;
  }
  // Beside the Python package lie NVIDIA's wheels, of which other packages install some.
  std::error_code error;
  if (const fs::path wheels = prefix.parent_path() / "nvidia/cu13"; fs::exists(wheels / "bin/nvcc", error))
    return wheels;
  std::vector<fs::path> candidates = {TILE2CU_CUDA_TOOLKIT_DIR};
  if (const auto nvcc = llvm::sys::findProgramByName("nvcc"))
    candidates.push_back(fs::path(*nvcc).parent_path() / "..");
  candidates.emplace_back("/usr/local/cuda");
  return choose(candidates, "include/cuda_runtime.h");
}

}  // namespace

const Installation& installation() {
  static const Installation kFound = [] {
    const fs::path prefix = fs::path(llvm::sys::fs::getMainExecutable(nullptr, nullptr)).parent_path().parent_path();
    const fs::path toolkit = find_toolkit(prefix);
    return Installation{
        .runtime_include =
            choose({prefix / "lib/tile2cu/include", TILE2CU_SOURCE_DIR "/runtime/include"}, "tile2cu/runtime.h"),
        .emulator_library = choose({prefix / "lib/libtile2cu_emulator.a", prefix / "runtime/libtile2cu_emulator.a"}),
        .lazy_library = choose({prefix / "lib/libtile2cu_lazy.a"}),
        .clang_resources = choose({prefix / "lib/tile2cu/clang", TILE2CU_CLANG_RESOURCE_DIR}, "include/stddef.h"),
        .cmake_package = prefix / "lib/cmake/tile2cu",
        .selftest_sources = choose({prefix / "lib/tile2cu/selftest", TILE2CU_SOURCE_DIR}, "bench/selftest"),
        .cuda_toolkit = toolkit,
        .nvrtc = choose({toolkit / "lib64/libnvrtc.so.13", toolkit / "lib/libnvrtc.so.13"})};
  }();
  return kFound;
}

}  // namespace tile2cu::frontend
