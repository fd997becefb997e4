// From tile IR to schedule IR.
#pragma once

#include <llvm/Support/raw_ostream.h>

#include <memory>
#include <string>
#include <vector>

#include "ir/kernel.h"

namespace tile2cu::transforms {

struct Options {
  /// The pass after which the IR is printed to `dump`, or "all".
  std::string dump_after;
  llvm::raw_ostream* dump = nullptr;
};

/// The variants of a kernel, fastest first. The last one serves every launch.
/// Throws `ir::InputError` if the kernel exceeds a limit.
std::vector<std::unique_ptr<ir::Kernel>> schedule(const ir::Kernel& kernel, const Options& options);

std::vector<std::string> pass_names();

}  // namespace tile2cu::transforms
