// Reads what printer.h writes, so that a pass can be run and tested on its own.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <memory>
#include <vector>

#include "ir/kernel.h"

namespace tile2cu::ir {

/// The location of each operation is its line in `text`. Throws `InputError`.
std::vector<std::unique_ptr<Kernel>> parse_kernels(llvm::StringRef text, const std::string& file);

}  // namespace tile2cu::ir
