// From tile IR to schedule IR.
#pragma once

#include <llvm/Support/raw_ostream.h>

#include <map>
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

/// A plan that the search has tried, and what came of it.
struct RankedPlan {
  Plan plan;
  int warps, stages;
  int64_t blocks;
  bool is_persistent;
  int cluster;
  int64_t registers;
  bool spills;
  /// For each block, as the model has it.
  double cycles;
  bool is_chosen;
};

struct Ranking {
  /// Cheapest first.
  std::vector<RankedPlan> plans;
  /// Of the plan that would be chosen without the kernel's hints, if it has any that pin a choice.
  std::optional<double> unhinted_cycles;
};
/// For the first variant of each kernel.
using Rankings = std::map<const Kernel*, Ranking>;

struct Options {
  /// The pass after which the IR is printed to `dump`, or "all".
  std::string dump_after;
  llvm::raw_ostream* dump = nullptr;
  /// Optional passes that are left out, or "all".
  std::vector<std::string> skipped;
  /// Unless null, it takes the rankings, for which more plans are tried. The choice stays the same.
  Rankings* rankings = nullptr;
};

/// Runs the passes on a copy of `source`. `dump` takes the IR that the options ask for.
std::unique_ptr<Kernel> run_passes(const Kernel& source, const Plan& plan, const Options& options, std::string& dump);

/// The variants of a kernel, fastest first. The last one serves every launch.
/// Throws `ir::InputError` if the kernel exceeds a limit.
std::vector<std::unique_ptr<ir::Kernel>> schedule(const ir::Kernel& kernel, const Options& options);

}  // namespace tile2cu::transforms
