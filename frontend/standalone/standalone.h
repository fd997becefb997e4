// --standalone: puts what a translation uses of tile2cu's headers into it.
#pragma once

#include <set>
#include <string>

namespace tile2cu::frontend {

/// `macros` are those that the program defines at any time.
std::string make_standalone(const std::string& translation, const std::set<std::string>& macros);

}  // namespace tile2cu::frontend
