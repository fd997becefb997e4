// Which target's kernels serve an image: one of nvcc's compilations of the output, which need not be for a target.
// The preprocessor and the launcher must agree on that.
#pragma once

#include "codegen/expression.h"
#include "codegen/instance.h"

namespace tile2cu::codegen {

using Targets = llvm::SmallVector<const ir::Target*>;

/// In the order in which the launcher tries them.
Targets targets_of(const Instance& instance);
/// Whether the target's kernels suit `image`, a `LoadedImage`. The launcher takes the first target that does.
Expr suits(const ir::Target& target, const std::string& image);
/// A condition for the preprocessor, which holds in every image in which the launcher can take the target.
std::string compiled_if(const ir::Target& target, const Targets& all);

}  // namespace tile2cu::codegen
