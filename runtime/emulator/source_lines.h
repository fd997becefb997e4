#pragma once

#include <string>

#include "report.h"

namespace tile2cu::emulator {

// "file:line" of the innermost frame that belongs to the program, not to tile2cu's headers or the system's.
// Asks addr2line or llvm-symbolizer; without them or without debug information, gives "module+offset".
std::string source_line(const Trace& trace);

}  // namespace tile2cu::emulator
