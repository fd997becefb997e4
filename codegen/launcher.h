// The host function that checks each variant's assumptions and starts the first kernel that may run.
#pragma once

#include "codegen/kernel.h"

namespace tile2cu::codegen {

/// `names` are those of the variants, which are in namespace `space`.
void write_launcher(Writer& out, const Instance& instance, llvm::MutableArrayRef<VariantNames> names,
                    const Constants& constants, const std::string& space);

}  // namespace tile2cu::codegen
