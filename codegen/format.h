// The layout of generated code, by Clang's libFormat.
#pragma once

#include <string>

namespace tile2cu::codegen {

/// `code` has one statement on each line. It is indented, and with `wraps` its long lines are broken.
std::string formatted(const std::string& code, bool wraps);

}  // namespace tile2cu::codegen
