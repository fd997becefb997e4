// From tile IR to schedule IR.
#pragma once

#include <llvm/Support/raw_ostream.h>

#include <memory>
#include <string>
#include <vector>

#include "ir/kernel.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

struct Pass {
  const char* name;
  void (*run)(Kernel&, const Plan&);
  /// The kernel is right without it, only slower.
  bool is_optional = false;
};

/// In the order in which they run.
llvm::ArrayRef<Pass> passes();
/// Null for an unknown name.
const Pass* find_pass(llvm::StringRef name);

struct Options {
  /// The pass after which the IR is printed to `dump`, or "all".
  std::string dump_after;
  llvm::raw_ostream* dump = nullptr;
  /// Optional passes that are left out, or "all".
  std::vector<std::string> skipped;
};

/// Runs the passes on a copy of `source`. `dump` takes the IR that the options ask for.
std::unique_ptr<Kernel> run_passes(const Kernel& source, const Plan& plan, const Options& options, std::string& dump);

/// The variants of a kernel, fastest first. The last one serves every launch.
/// Throws `ir::InputError` if the kernel exceeds a limit.
std::vector<std::unique_ptr<ir::Kernel>> schedule(const ir::Kernel& kernel, const Options& options);

}  // namespace tile2cu::transforms
