// The command line.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>
#include <vector>

#include "frontend/rewrite/options.h"
#include "ir/target.h"

namespace tile2cu::driver {

using frontend::Machine;

enum class Command : uint8_t { translate, build, run, help, version };

struct Options {
  Command command = Command::translate;
  std::string input;
  /// Empty for standard output.
  std::string output;
  std::optional<Machine> machine;
  /// Empty until the default is chosen.
  std::vector<const ir::Target*> targets;
  /// `-I`, `-D`, `-U` and `-std=`, each as one word.
  std::vector<std::string> source_flags;
  /// `-l` and `-L`, each as one word.
  std::vector<std::string> link_flags;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> program_arguments;
  std::string compilation_database;
  std::string dependency_file;
  std::string dump_ir;
  std::optional<uint64_t> seed;
  bool debug = false, sanitize = false, shared = false, line_directives = false, strict = false;
};

/// Throws `Failure` for a wrong call.
Options parse_options(llvm::ArrayRef<std::string> arguments);

llvm::StringRef usage();

}  // namespace tile2cu::driver
