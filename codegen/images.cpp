#include "codegen/images.h"

#include <llvm/ADT/STLExtras.h>

#include <tuple>

#include "ir/base/text.h"

namespace tile2cu::codegen {
namespace {

/// What the launcher, or the preprocessor, can ask about an image.
struct Image {
  Expr arch, is_sm_90a, has_suffix;
};

Expr suits_image(const ir::Target& target, const Image& image) {
  if (target.name == "sm_90a") return image.is_sm_90a;
  const Expr first = binary(image.arch, target.is_arch_specific() ? "==" : ">=", number(target.arch));
  const int next_family = (target.arch / 100 + 1) * 100;
  const Expr range = target.is_family_specific() ? both(first, binary(image.arch, "<", number(next_family))) : first;
  return target.has_own_instructions ? both(image.has_suffix, range) : range;
}

}  // namespace

Targets targets_of(const Instance& instance) {
  Targets targets;
  for (const auto& variant : instance.variants) {
    if (!llvm::is_contained(targets, &variant->target())) targets.push_back(&variant->target());
  }
  // Where a suffix does not change the instructions, the target that runs on the most GPUs comes first.
  const auto rank = [](const ir::Target* target) {
    return std::tuple(target->arch, target->has_own_instructions, target->is_portable(), target->is_family_specific());
  };
  llvm::sort(targets, [&](const ir::Target* a, const ir::Target* b) { return rank(a) > rank(b); });
  return targets;
}

Expr suits(const ir::Target& target, const std::string& image) {
  return suits_image(target, {image + ".arch", image + ".is_sm_90a", image + ".has_suffix"});
}

std::string compiled_if(const ir::Target& target, const Targets& all) {
  const Image image{"__CUDA_ARCH__", "defined(__CUDA_ARCH_FEAT_SM90_ALL)", "defined(__CUDA_ARCH_FAMILY_SPECIFIC__)"};
  Expr condition = suits_image(target, image);
  for (const ir::Target* later : llvm::reverse(all)) {
    if (later == &target || !target.runs_on(later->arch) ||
        (later->arch == target.arch && (!later->has_own_instructions || target.has_own_instructions)))
      continue;
    condition = both(condition, later->has_own_instructions
                                    ? unary("!", suits_image(*later, image))
                                    : binary(image.arch, later->is_portable() ? "<" : "!=", number(later->arch)));
    if (later->is_portable()) break;
  }
  return cat("!defined(__CUDA_ARCH__) || ", condition.at(Precedence::Comparison)).text;
}

}  // namespace tile2cu::codegen
