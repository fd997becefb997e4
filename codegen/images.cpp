#include "codegen/images.h"

#include <llvm/ADT/STLExtras.h>

#include <tuple>

#include "ir/base/text.h"

namespace tile2cu::codegen {
namespace {

Expr suits_image(const ir::Target& target, const Expr& arch, const Expr& is_sm_90a) {
  if (target.has_own_instructions) return is_sm_90a;
  const Expr first = binary(arch, target.is_arch_specific() ? "==" : ">=", number(target.arch));
  const int next_family = (target.arch / 100 + 1) * 100;
  return target.is_family_specific() ? both(first, binary(arch, "<", number(next_family))) : first;
}

}  // namespace

Targets targets_of(const Instance& instance) {
  Targets targets;
  for (const auto& variant : instance.variants) {
    if (!llvm::is_contained(targets, &variant->target())) targets.push_back(&variant->target());
  }
  // No suffix but Hopper's changes the instructions, so otherwise the target that runs on the most GPUs comes first.
  const auto rank = [](const ir::Target* target) {
    return std::tuple(target->arch, target->has_own_instructions, target->is_portable(), target->is_family_specific());
  };
  llvm::sort(targets, [&](const ir::Target* a, const ir::Target* b) { return rank(a) > rank(b); });
  return targets;
}

Expr suits(const ir::Target& target, const std::string& image) {
  return suits_image(target, image + ".arch", image + ".is_sm_90a");
}

std::string compiled_if(const ir::Target& target, const Targets& all) {
  const Expr arch = "__CUDA_ARCH__", is_sm_90a = "defined(__CUDA_ARCH_FEAT_SM90_ALL)";
  Expr condition = suits_image(target, arch, is_sm_90a);
  for (const ir::Target* later : llvm::reverse(all)) {
    if (later == &target || !target.runs_on(later->arch) ||
        (later->arch == target.arch && !later->has_own_instructions))
      continue;
    condition = both(condition, later->has_own_instructions
                                    ? unary("!", is_sm_90a)
                                    : binary(arch, later->is_portable() ? "<" : "!=", number(later->arch)));
    if (later->is_portable()) break;
  }
  return cat("!defined(__CUDA_ARCH__) || ", condition.at(Precedence::Comparison)).text;
}

}  // namespace tile2cu::codegen
