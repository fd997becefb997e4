// Gives each emulated block its own `__shared__` variables, for the machines that run on the CPU.
#pragma once

#include "frontend/rewrite/source_map.h"
#include "frontend/survey.h"

namespace tile2cu::frontend {

void rewrite_shared_variables(const Survey& survey, const SourceMap& map, std::vector<Expansion>& expansions);

}  // namespace tile2cu::frontend
