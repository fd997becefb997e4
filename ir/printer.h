// The textual form of the IR, for `--dump-ir` and for tests.
#pragma once

#include <string>

#include "ir/kernel.h"

namespace tile2cu::ir {

std::string to_string(const Kernel& kernel);

}  // namespace tile2cu::ir
