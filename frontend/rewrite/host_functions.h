// Makes each tile kernel a host function of the same signature, which starts the generated code.
#pragma once

#include "frontend/rewrite/options.h"
#include "frontend/rewrite/source_map.h"
#include "frontend/survey.h"

namespace tile2cu::frontend {

/// Reports attributes that a tile kernel cannot have.
void check_kernel_declarations(const Survey& survey, const SourceMap& map);

/// Replaces the bodies, or asks for the expansion of the macros that they come from.
void write_host_functions(const Survey& survey, const SourceMap& map, const RewriteOptions& options,
                          bool called_on_device, std::vector<Expansion>& expansions);

/// Nothing calls the helpers of tile code any more. If they are inline, nvcc does not hold their bodies to the rules of
/// device code, which may not index a `constexpr` table.
void make_helpers_inline(const Survey& survey, const SourceMap& map);

/// For the reference: a launch cannot see a kernel's cluster attribute, so the body starts by telling the emulator.
void announce_clusters(const Survey& survey, const SourceMap& map, std::vector<Expansion>& expansions);

}  // namespace tile2cu::frontend
