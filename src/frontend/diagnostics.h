// Prints what Clang finds wrong with a program.
#pragma once

#include <memory>

#include "frontend/parse_options.h"

namespace clang {
class DiagnosticConsumer;
class DiagnosticOptions;
}  // namespace clang

namespace tile2cu::frontend {

/// It keeps quiet about the error that `calls` expects, and about all after the first twenty. A misuse that a
/// library's `static_assert` catches is reported at the program's own line.
std::unique_ptr<clang::DiagnosticConsumer> make_printer(clang::DiagnosticOptions& options, KernelCalls calls);

}  // namespace tile2cu::frontend
