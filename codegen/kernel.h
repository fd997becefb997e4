// One variant of a kernel as a CUDA kernel, with its shared struct.
#pragma once

#include "codegen/constants.h"

namespace tile2cu::codegen {

struct VariantNames {
  std::string function, shared_struct;
  /// One parameter of the body, or as many as make an array.
  struct Argument {
    unsigned first, count;
  };
  /// What the kernel takes; `write_kernel` fills them in.
  llvm::SmallVector<Argument> arguments;
  /// After them, these parameters of the source as they are.
  llvm::SmallVector<int> structs;
  /// The writers of the kernel and of the launcher add their parts.
  Description description;
};

/// Its parameters are the tensor maps, the logical grid if it is persistent, the workspace and its locks if it has
/// one, and the parameters of the body that it uses. Where the preprocessor finds `guard` false, it only traps.
void write_kernel(Writer& out, const ir::Kernel& kernel, VariantNames& names, const Constants& constants,
                  const std::string& guard);

}  // namespace tile2cu::codegen
