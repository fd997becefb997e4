// The front end as the driver sees it: a source file in, its kernels and its rewritten text out.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "frontend/exports/exports.h"
#include "frontend/instance_name.h"
#include "frontend/lower/lower.h"
#include "frontend/parse_options.h"
#include "frontend/rewrite/options.h"
#include "frontend/winners.h"

namespace tile2cu::frontend {

struct ProgramOptions {
  ParseOptions parsing;
  LowerOptions lowering;
  RewriteOptions rewriting;
  std::vector<const ir::Target*> targets;
  ExportOptions exporting;
  std::vector<TunedFunction> tuned;
};

struct KernelInstance {
  /// Its identifier is unique in the program.
  InstanceName name;
  /// One for each target.
  std::vector<std::unique_ptr<ir::Kernel>> kernels;
};

struct Program {
  /// The output up to the generated kernels.
  std::string text;
  std::vector<KernelInstance> instances;
  /// The macros that are defined at its end, those of system headers too.
  std::set<std::string> macros;
  /// The program's own functions at global scope.
  std::set<std::string> functions;
  /// Every file that was read.
  std::set<std::string> dependencies;
  /// Those of one kernel's code are in its signature.
  std::vector<ir::Diagnostic> warnings;
  /// Declares the launchers of what is exported.
  std::string header;
  /// The host functions that choose among winners.
  std::set<std::string> functions_with_winners;
  /// All that were defined at any time.
  std::set<std::string> macros_ever_defined;
};

/// Empty after errors, which have been printed.
std::optional<Program> read_program(const ProgramOptions& options);

/// The same with only the exported kernels, and as its text their launchers of `export_kernels_alone`. That is empty if
/// the exports need more of the program.
std::optional<Program> read_kernels_alone(const ProgramOptions& options);

}  // namespace tile2cu::frontend
