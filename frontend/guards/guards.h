// Checks in the output that its compiler reads the program as the translation did.
#pragma once

#include <clang/Basic/SourceLocation.h>
#include <llvm/ADT/MapVector.h>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace tile2cu::frontend {

/// What in the program a check is about.
struct GuardPlace {
  GuardPlace(clang::SourceLocation location, const clang::SourceManager& sources);

  std::string file;
  unsigned line = 0;
};

/// The text of checks, each once and in the order that they came.
using GuardList = llvm::MapVector<std::string, GuardPlace, std::map<std::string, unsigned>,
                                  std::vector<std::pair<std::string, GuardPlace>>>;

/// Gathered from all parses. The macros are those of <tile2cu/guards.h>.
struct Guards {
  /// The macros of the command line that tile code depends on, each with the check of its value if there can be one.
  std::map<std::string, std::string> given_macros;
  /// For macros that the program goes on to change.
  GuardList before_program;
  GuardList after_program;
  GuardList layouts;
  /// The files in which a test of the CUDA compiler decides something about tile code.
  std::set<std::string> files_testing_cuda;
};

}  // namespace tile2cu::frontend
