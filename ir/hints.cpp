#include "ir/hints.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

#include "ir/base/text.h"

namespace tile2cu::ir {
namespace {

constexpr int kHopper = 900;

constexpr auto kHintRules = std::to_array<HintRule>({
    {.key = "num_worker_warps_per_cta", .on_kernel = true, .lowest = 1, .highest = 32},
    {.key = "stages", .on_kernel = true, .on_loop = true, .lowest = 1, .highest = 32},
    {.key = "warp_specialize", .on_kernel = true, .oldest_arch = kHopper},
    {.key = "persistent", .on_kernel = true},
    {.key = "num_cta_in_cga", .on_kernel = true, .lowest = 1, .highest = 16, .oldest_arch = kHopper},
    {.key = "occupancy", .on_kernel = true, .lowest = 1, .highest = 32},
    {.key = "dependent_launch", .on_kernel = true, .oldest_arch = kHopper},
    {.key = "fast_accumulation", .on_kernel = true},
    {.key = "fuse_multiply_add", .on_kernel = true},
    {.key = "regroup_sums", .on_kernel = true},
    {.key = "allow_tma", .on_loop = true, .on_statement = true},
    {.key = "eviction", .on_loop = true, .on_statement = true, .lowest = 1, .highest = 3},
    {.key = "latency",
     .on_loop = true,
     .on_statement = true,
     .lowest = 1,
     .highest = 10,
     .substitute = "to load further ahead, give the loop or the kernel the hint 'stages'"},
});

}  // namespace

llvm::ArrayRef<HintRule> hint_rules() { return kHintRules; }

const HintRule* find_hint(llvm::StringRef key) {
  const auto found = llvm::find_if(kHintRules, [&](const HintRule& rule) { return rule.key == key; });
  return found == kHintRules.end() ? nullptr : &*found;
}

std::optional<std::string> objection_to(const HintRule& rule, int64_t value, llvm::ArrayRef<const Target*> targets) {
  if (value < rule.lowest || value > rule.highest)
    return rule.highest == 1 ? "it takes true or false" : cat("it takes ", rule.lowest, " to ", rule.highest);
  if (!rule.substitute.empty()) return cat("only NVIDIA's compiler reads it; ", rule.substitute);
  const auto is_too_old = [&](const Target* target) { return target->arch < rule.oldest_arch; };
  if (value == rule.lowest || targets.empty() || !llvm::all_of(targets, is_too_old)) return std::nullopt;
  return cat("it needs sm_", rule.oldest_arch / 10, " or later, and applies only to ",
             join(targets, " and ", [](const Target* target) { return target->name; }));
}

std::string not_honoured(llvm::StringRef key, int64_t value, llvm::StringRef reason) {
  return cat("the hint '", key, " = ", value, "' is not honoured: ", reason);
}

}  // namespace tile2cu::ir
