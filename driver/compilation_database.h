// Reads a file's flags from compile_commands.json.
#pragma once

#include <string>

#include "driver/compiler_flags.h"

namespace tile2cu::driver {

/// From the command that compiles `output`, or else `file`, or else a translation of it by `tile2cu_sources`.
CompilerFlags flags_from_database(const std::string& folder, const std::string& file, const std::string& output);

}  // namespace tile2cu::driver
