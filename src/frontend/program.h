// The front end as the driver sees it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "frontend/lower/lower.h"
#include "frontend/parse_options.h"

namespace tile2cu::frontend {

/// Empty after errors, which have been printed.
std::optional<std::vector<std::unique_ptr<ir::Kernel>>> read_kernels(const ParseOptions& options,
                                                                     const ir::Target& target,
                                                                     const LowerOptions& lowering);

}  // namespace tile2cu::frontend
