// --export: gives functions of the program launchers that C, C++ and Python can call.
//
// The launchers are ordinary host code. They are appended to the source, and translated with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontend/parse_options.h"

namespace clang {
class ASTContext;
}  // namespace clang

namespace tile2cu::frontend {

struct KernelInstance;
struct ProgramOptions;

struct ExportOptions {
  /// Each is `[NAME=]FUNCTION`.
  std::vector<std::string> functions;
  /// Also every tile kernel that is not a template.
  bool all = false;

  bool any() const { return all || !functions.empty(); }
};

struct Exported {
  /// The main file, followed by the launchers.
  std::string source;
  /// Declares them in C.
  std::string header;
};

/// Parses the program to find the functions. Empty after errors, which have been printed.
std::optional<Exported> export_functions(const ProgramOptions& options, ParseOptions parsing);

/// Appends what has the parser look up the functions. Gives the text before that, or nothing after an error.
std::optional<std::string> add_export_probe(ParseOptions& parsing, const ExportOptions& exporting);

/// After a parse with the probe: launchers that need nothing of the program, and follow the generated ones. Leaves only
/// the exported instances, with parameters that are plain bytes. Nothing unless all exports are tile kernels.
std::optional<std::string> export_kernels_alone(clang::ASTContext& context, const ProgramOptions& options,
                                                std::vector<KernelInstance>& instances);

}  // namespace tile2cu::frontend
