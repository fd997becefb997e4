// Reads a file's flags from compile_commands.json.
#pragma once

#include <string>
#include <vector>

namespace tile2cu::driver {

/// The flags that decide what `file` means, from nvcc's or Clang's command for it, as `Options::source_flags` has them.
std::vector<std::string> flags_from_database(const std::string& folder, const std::string& file);

}  // namespace tile2cu::driver
