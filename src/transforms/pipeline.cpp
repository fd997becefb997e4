#include "transforms/pipeline.h"

#include <algorithm>
#include <array>

#include "ir/activity.h"
#include "ir/clone.h"
#include "ir/printer.h"
#include "ir/text.h"
#include "ir/verifier.h"
#include "transforms/passes.h"
#include "transforms/support/budget.h"

namespace tile2cu::transforms {
namespace {

struct Pass {
  const char* name;
  void (*run)(Kernel&, const Attempt&);
};

constexpr auto kPasses = std::to_array<Pass>({
    {"simplify", simplify},
    {"unrolling", unroll_tile_arrays},
    {"induction", close_inductions},
    {"accesses", recover_accesses},
    {"parts", split_into_parts},
    {"resimplify", simplify},
    {"masks", drop_masks},
    {"channels", merge_channels},
    {"plan", plan_warps},
    {"balance", balance_blocks},
    {"scaling", scale_after_maxima},
    {"product-loops", lighten_product_loops},
    {"windows", prepare_windows},
    {"layouts", assign_layouts},
    {"tma-stores", store_through_tma},
    {"staging", stage_tiles},
    {"persistence", make_persistent},
    {"residents", keep_resident},
    {"async-loads", load_asynchronously},
    {"multistage", pipeline_copies},
    {"specialization", specialize_warps},
    {"lag", lag_products},
    {"overlap", overlap_products},
    {"turns", take_turns},
    {"pairing", pair_blocks},
    {"allocation", allocate_shared},
    {"synchronization", synchronize},
    {"shortfalls", note_shortfalls},
});

std::unique_ptr<Kernel> run_passes(const Kernel& source, const Attempt& attempt, const Options& options,
                                   std::string& dump) {
  auto kernel = clone(source);
  dump.clear();
  for (const Pass& pass : kPasses) {
    Activity activity(pass.name, source.signature.display_name, source.signature.location);
    try {
      pass.run(*kernel, attempt);
      if (options.dump_after == pass.name || options.dump_after == "all") {
        dump +=
            cat("// after ", pass.name, attempt.may_assume ? "" : ", without assumptions", "\n", to_string(*kernel));
      }
      verify(*kernel);
    } catch (const std::exception&) {
      if (options.dump) *options.dump << dump;
      activity.rethrow();
    }
  }
  return kernel;
}

int deepest_pipeline(const Schedule& schedule) {
  int stages = 1;
  for (const Buffer& buffer : schedule.buffers)
    stages = std::max(stages, buffer.is_operand && !buffer.is_resident ? buffer.stages : 1);
  return stages;
}

/// The first of ever smaller plans that fits.
std::unique_ptr<Kernel> fit(const Kernel& source, bool may_assume, const Options& options) {
  Attempt attempt{may_assume};
  std::string dump;
  while (true) {
    auto kernel = run_passes(source, attempt, options, dump);
    const int stages = deepest_pipeline(kernel->schedule);
    const int64_t limit =
        stages > 2 && !kernel->hint("stages") ? shared_budget(*kernel) : kernel->target().shared_bytes;
    if (attempt.use_workspace || kernel->schedule.shared_bytes <= limit) {
      if (options.dump) *options.dump << dump;
      return kernel;
    }
    if (stages <= 2 && attempt.may_persist && kernel->schedule.persistent && !kernel->hint("persistent")) {
      attempt.may_persist = false;
    } else if (stages > 1) {
      attempt.max_stages = stages - 1;
    } else {
      attempt.max_stages = 1;
      attempt.use_workspace = kernel->schedule.rings.empty();
      attempt.may_use_rings = false;
    }
  }
}

}  // namespace

std::vector<std::unique_ptr<Kernel>> schedule(const Kernel& kernel, const Options& options) {
  std::vector<std::unique_ptr<Kernel>> variants;
  variants.push_back(fit(kernel, true, options));
  if (variants.front()->schedule.is_conditional()) {
    variants.push_back(fit(kernel, false, options));
    // Hints and fast paths are about the fast variant.
    variants.back()->schedule.warnings.clear();
    variants.back()->schedule.missed_paths.clear();
  }
  return variants;
}

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const Pass& pass : kPasses) names.emplace_back(pass.name);
  return names;
}

}  // namespace tile2cu::transforms
