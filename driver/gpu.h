// Looks for a GPU, on machines without NVIDIA's driver too.
#pragma once

#include "ir/target/target.h"

namespace tile2cu::driver {

/// The best target whose code runs on the first GPU. Null if there is no GPU, or one that is too old.
const ir::Target* find_gpu();

}  // namespace tile2cu::driver
