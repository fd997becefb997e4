// The layout of generated code, by Clang's libFormat.
#pragma once

#include <cstddef>
#include <string>

namespace tile2cu::codegen {

constexpr size_t kColumns = 120;

/// `code` has one statement on each line. It is indented, and with `wraps` its long lines are broken.
std::string formatted(const std::string& code, bool wraps);

}  // namespace tile2cu::codegen
