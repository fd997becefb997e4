// Generated code in parts that are compiled apart: the launchers for a host compiler, and each kernel for NVRTC.
#pragma once

#include "codegen/instance.h"

namespace tile2cu::codegen {

struct SeparateKernel {
  /// As `source` would spell it at its end.
  std::string name, source;
  /// The launcher tries it before all others.
  bool is_first;
};

struct SeparateKernels {
  /// It starts each kernel through the element of `lazy_kernels` at its position.
  std::string host;
  std::vector<SeparateKernel> kernels;
};

/// The instances have one target, and name nothing of the program's.
SeparateKernels print_separately(llvm::ArrayRef<Instance> instances, const PrintOptions& options);

}  // namespace tile2cu::codegen
