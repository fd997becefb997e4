// The hints that lead to the plans next to the chosen one, for a tuner that has been given nothing to try.
#pragma once

#include "transforms/pipeline.h"

namespace tile2cu::transforms {

/// Each lists hints as `KEY=VALUE`, and leaves those of the kernel alone. The plans that the model ranks best come
/// first.
std::vector<std::vector<std::string>> alternatives_of(const Kernel& kernel, const Ranking& ranking);

}  // namespace tile2cu::transforms
