// Turns a tile program into the part of the output that comes before the generated kernels.
#pragma once

#include <llvm/ADT/SetVector.h>

#include "frontend/guards/guards.h"
#include "frontend/kernel_names.h"
#include "frontend/rewrite/launches.h"
#include "frontend/rewrite/options.h"
#include "frontend/rewrite/source_map.h"

namespace tile2cu::frontend {

/// Gathers edits from one or more parses of the same text, and outlives their ASTs.
class Rewriter {
 public:
  explicit Rewriter(const RewriteOptions& options) : options_(options), launches_(options) {}

  /// For the next parse.
  SourceMap new_map() { return SourceMap(main_file_); }
  /// `calls_kernels`: tile code calls a kernel as a function. Errors go to the parse's diagnostics.
  void add(const Survey& survey, const SourceMap& map, bool calls_kernels);

  /// Whether the program's files mention `__CUDA_ARCH__` or a macro of its kind.
  bool tests_architecture() const;
  /// Whether `__CUDA_ARCH__` is tested elsewhere than in the bodies of device functions.
  bool host_depends_on_architecture() const;

  /// Some edits cannot be made within a macro. Gives the new text of each file in which such macros are then written
  /// out, to be parsed again by a new rewriter. Nothing if this one can finish.
  std::map<std::string, std::string> expand_macros();
  /// `definitions` are the macros of the command line; the text repeats those that it depends on. `macros` are all
  /// that were ever defined.
  std::string finish(std::map<std::string, std::string> definitions, const Guards& guards,
                     const std::set<std::string>& macros);
  const SourceFile& main_file() const { return *main_file_; }

 private:
  bool mentions(llvm::StringRef name) const;
  std::string registrations(const std::set<std::string>& macros) const;
  std::string ascii_spellings() const;
  void note_device_name(const clang::NamedDecl& entity);
  void note_addresses(const Survey& survey, const SourceMap& map);
  void note_device_code(const Survey& survey, const SourceMap& map);

  RewriteOptions options_;
  std::unique_ptr<SourceFile> main_file_;
  Launches launches_;
  std::vector<Expansion> expansions_;
  /// The uses of `__CUDA_ARCH__` in the bodies of device functions.
  std::set<Position> device_architecture_tests_;
  /// Calls that tell <tile2cu/launch/by_address.h> of the kernels whose address is taken.
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> registrations_;
  /// Of what becomes a device function or variable.
  std::set<std::string> non_ascii_names_;
  bool calls_kernels_ = false;
};

}  // namespace tile2cu::frontend
