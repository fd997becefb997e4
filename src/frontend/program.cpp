#include "frontend/program.h"

#include "frontend/parse.h"
#include "frontend/survey.h"

namespace tile2cu::frontend {

std::optional<std::vector<std::unique_ptr<ir::Kernel>>> read_kernels(const ParseOptions& options,
                                                                     const ir::Target& target,
                                                                     const LowerOptions& lowering) {
  const auto unit = parse(options, target);
  if (!unit) return std::nullopt;
  std::vector<std::unique_ptr<ir::Kernel>> kernels;
  for (const clang::FunctionDecl* instance : survey(unit->getASTContext()).instances) {
    kernels.push_back(lower_kernel(unit->getASTContext(), *instance, target, lowering));
  }
  if (unit->getDiagnostics().hasErrorOccurred()) return std::nullopt;
  return kernels;
}

}  // namespace tile2cu::frontend
