// The command line.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>
#include <vector>

#include "frontend/parse_options.h"
#include "frontend/rewrite/options.h"
#include "frontend/winners.h"
#include "ir/target/target.h"

namespace tile2cu::driver {

using frontend::Machine;

enum class Command : uint8_t {
  translate,
  build,
  run,
  load,
  explain,
  tune,
  selftest,
  help,
  version,
  include_dir,
  cmake_dir,
  examples_dir,
  clangd_config
};

/// What a program finds out about its own tile kernels.
enum class Profile : uint8_t { none, time, time_and_work };

struct ExplainOptions {
  bool json = false, skips_ptxas = false;
  std::string html;
};

struct TuneOptions {
  /// The folder to fill for another machine; empty to measure here.
  std::string prepared_folder;
  /// Those whose time counts; all if empty.
  std::vector<std::string> kernels;
  /// What the search is recorded for; empty for every launch.
  std::string function;
  std::map<std::string, int64_t> sizes;
  /// 0 jobs are as many as there are processors.
  unsigned jobs = 0, runs = 3, timeout_seconds = 60;
};

struct Options {
  Command command = Command::translate;
  std::string input;
  /// Empty for standard output.
  std::string output;
  std::optional<Machine> machine;
  /// Empty until the default is chosen.
  std::vector<const ir::Target*> targets;
  /// Those that decide what the source means, as `CompilerFlags::source` has them.
  std::vector<std::string> source_flags;
  /// `-l` and `-L`, each as one word.
  std::vector<std::string> link_flags;
  std::vector<std::string> nvcc_flags;
  /// The source flags that come from those, and from nvcc's environment.
  std::vector<std::string> nvcc_source_flags;
  /// What nvcc is told to use; empty for its default.
  std::string host_compiler;
  frontend::OutputCompiler compiler;
  std::vector<std::string> program_arguments;
  /// The values of `--export`.
  std::vector<std::string> exports;
  bool exports_all = false;
  std::string header;
  std::string compilation_database;
  std::string dependency_file;
  std::string dump_ir;
  std::vector<std::string> passes_to_run, skipped_passes;
  std::optional<uint64_t> seed;
  /// Each as `[KERNEL:]KEY=VALUE`.
  std::vector<std::string> hints;
  std::string tuning_file;
  /// From that, if it has several winners for the targets.
  std::vector<frontend::TunedFunction> tuned;
  Profile profile = Profile::none;
  bool warns_of_missed_paths = false;
  ExplainOptions explain;
  TuneOptions tune;
  bool debug = false, sanitize = false, shared = false, line_directives = false, strict = false, standalone = false;
  bool has_colors = false;
  /// The words of the command line on which what is built depends, but for the machine and the targets.
  std::vector<std::string> words_for_build;
};

/// Throws `Failure` for a wrong call.
Options parse_options(llvm::ArrayRef<std::string> arguments);

llvm::StringRef usage();

}  // namespace tile2cu::driver
