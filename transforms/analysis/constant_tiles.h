// The elements of tiles that are known when the program is translated.
#pragma once

#include <vector>

#include "ir/op.h"

namespace tile2cu::transforms {

using Numbers = std::vector<int64_t>;

/// The elements of a tile of integers, if it has `count` or one of them and they are constants.
std::optional<Numbers> numbers_in(const ir::Value* tile, int64_t count);

}  // namespace tile2cu::transforms
