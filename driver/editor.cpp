#include "driver/editor.h"

#include <llvm/Support/JSON.h>

#include "frontend/installation.h"
#include "ir/base/text.h"

namespace tile2cu::driver {

std::string clangd_config() {
  const frontend::Installation& installed = frontend::installation();
  const auto item = [](const std::string& flag) { return cat("    - ", llvm::json::Value(flag), "\n"); };
  return cat(R"(# From tile2cu --clangd-config, for clangd 22 or later.
If:
  PathMatch: .*\.cuh?
CompileFlags:
  Compiler: clang++
  # What a compilation database has for nvcc, or for the emulator's compiler.
  Remove: [-forward-unknown-to-host-compiler, --generate-code*, -gencode*, -arch*, --expt-*, -Xcompiler*, -rdc*, -ccbin*,
           --options-file, -x, -std=*, -include, -fsanitize=*, -fno-gnu-unique, --param*, -mllvm, -Wno-tsan, -DTILE2CU_*]
  Add:
)",
             join(std::vector<std::string>{"-xcuda", "-std=c++20", "--cuda-device-only", "--cuda-gpu-arch=sm_90a",
                                           "-nocudalib", "--cuda-path=" + installed.cuda_toolkit,
                                           "-isystem" + installed.cuda_toolkit + "/include/cccl",
                                           "-I" + installed.runtime_include, "--include=tile2cu/editor.h",
                                           "-D__TILE2CU_PARSING__", "-Xclang=-target-sdk-version=12.8",
                                           "-Wno-unknown-cuda-version", "-Wno-unknown-attributes"},
                  "", item),
             R"(Diagnostics:
  # Tile code may call a kernel.
  Suppress: [global_call_not_config]
)");
}

}  // namespace tile2cu::driver
