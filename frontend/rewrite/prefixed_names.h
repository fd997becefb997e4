// Keeps the program's macros from expanding in the calls that rewriting puts into its text.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <set>
#include <string>

namespace tile2cu::frontend {

/// `text`, in which each part of a name `tile2cu::...` that is one of `macros` is spelled as in
/// <tile2cu/launch/prefixed.h>.
std::string with_prefixed_names(llvm::StringRef text, const std::set<std::string>& macros);

}  // namespace tile2cu::frontend
