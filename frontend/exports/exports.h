// --export: gives functions of the program launchers that C, C++ and Python can call.
//
// The launchers are ordinary host code. They are appended to the source, and translated with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tile2cu::frontend {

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
std::optional<Exported> export_functions(const ProgramOptions& options);

}  // namespace tile2cu::frontend
