// The numbers that the cost model and the planner rest on, each with where it comes from.
#pragma once

#include <cstdint>

namespace tile2cu::transforms {

/// For addresses, counters and the operation at hand: what ptxas takes beside the tiles of matmul and attention.
constexpr int kScalarRegisters = 24;

}  // namespace tile2cu::transforms
