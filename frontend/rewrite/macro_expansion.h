// Writes out one use of a macro, for code that cannot be edited in the macro's definition.
#pragma once

#include <clang/Basic/SourceLocation.h>

#include "frontend/rewrite/source_file.h"

namespace clang {
class Preprocessor;
}

namespace tile2cu::frontend {

/// Replaces the use that starts at token `name` of `file`, which is at `location`. Unlike the preprocessor it leaves
/// the macros in the result alone, so that `assert` or `__shared__` mean what they do to the output's compiler. Later
/// lines keep their numbers.
std::optional<Edit> expand_once(clang::Preprocessor& preprocessor, clang::SourceLocation location,
                                const SourceFile& file, size_t name);

}  // namespace tile2cu::frontend
