// What is written for exported functions.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "frontend/exports/model.h"
#include "frontend/program.h"

namespace tile2cu::frontend::exports {

/// `prefix` is an identifier that stands for the file.
std::string write_header(llvm::ArrayRef<Function> functions, const std::string& file, const std::string& prefix);

/// Tile C++, for the end of the file. `macros` are the program's own.
std::string write_launchers(llvm::ArrayRef<Function> functions, const std::string& description,
                            const std::set<std::string>& macros);

/// Plain C++, for kernels whose launchers have these tags and take `Bytes`.
std::string write_launchers_alone(llvm::ArrayRef<Function> functions, llvm::ArrayRef<std::string> tags,
                                  const std::string& description);

/// The JSON of docs/exports.md, which the Python package reads from a library.
std::string write_description(llvm::ArrayRef<Function> functions, const ProgramOptions& options);

}  // namespace tile2cu::frontend::exports
