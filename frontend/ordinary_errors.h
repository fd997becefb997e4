// Clang refuses some CUDA that nvcc takes. Outside tile code, where the text only passes through, nvcc's word counts.
#pragma once

#include "frontend/diagnostics.h"

namespace clang {
class ASTContext;
}  // namespace clang

namespace tile2cu::frontend {

/// Takes out the errors that only Clang finds, unless tile code may be affected by them. Adds a warning for each error
/// that only nvcc then finds.
void excuse_ordinary_errors(clang::ASTContext& context, const ParseOptions& options, Printer& printer);

}  // namespace tile2cu::frontend
