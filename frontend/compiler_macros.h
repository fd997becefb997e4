// Shows the program the macros of the compiler that will build it, in place of the parser's.
#pragma once

#include <string>

#include "frontend/parse_options.h"

namespace clang {
class Preprocessor;
}  // namespace clang

namespace tile2cu::frontend {

/// The end of the parser's prelude, which holds the compiler's macros under other names.
std::string declare_compiler_macros(const OutputCompiler& compiler);

/// System headers go on seeing Clang, whose builtins they need. `compiler` must outlive the parse.
void imitate_compiler(clang::Preprocessor& preprocessor, const OutputCompiler& compiler);

/// Warns where the program gives a macro of the command line another value.
void warn_of_overridden_macros(clang::Preprocessor& preprocessor);

}  // namespace tile2cu::frontend
