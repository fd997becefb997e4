// Edits that need only the spelling of the source, and so reach macro definitions and branches not taken.
#pragma once

#include "frontend/rewrite/options.h"
#include "frontend/rewrite/source_file.h"

namespace tile2cu::frontend {

void remove_hints(SourceFile& file, const RewriteOptions& options);

/// Takes from the declarations of tile kernels what a host function cannot have. With `called_on_device` they stay
/// callable from the tile functions that remain in the output.
void remove_kernel_specifiers(SourceFile& file, const RewriteOptions& options, bool called_on_device);

/// Sends calls such as `cudaLaunchKernel` to <tile2cu/launch/by_address.h>.
void redirect_runtime_calls(SourceFile& file);

/// Makes tests of the compiler and its version come out as they did in the parser. Gives the macros that must be
/// defined for that, with their values. Comes after all other edits.
std::map<std::string, std::string> keep_compiler_macros(SourceFile& file, const RewriteOptions& options);

}  // namespace tile2cu::frontend
