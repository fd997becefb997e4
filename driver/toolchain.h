// Compiles a translated file with nvcc or, for the machines that run on the CPU, with the host compiler.
#pragma once

#include <filesystem>

#include "driver/options.h"

namespace tile2cu::driver {

/// The first that exists, unless `CUDACXX` or `CXX` names another. Throws `Failure` if that one is missing.
std::optional<std::string> find_nvcc();
std::optional<std::string> find_host_compiler();

/// The source flags, C++20 and tile2cu's headers, as nvcc or else as a host compiler takes them.
std::vector<std::string> source_flags_for(const Options& options, bool is_nvcc);

/// The other flags that a build gives its compiler and that macros tell of, without those of `-Xnvcc`.
std::vector<std::string> code_flags(const Options& options);

class Toolchain {
 public:
  /// Throws `Failure` if a tool is missing, so that this is known before any work is done.
  explicit Toolchain(const Options& options);

  /// Works in `folder`, and gives the path of the program or library there.
  std::string compile(llvm::StringRef text, const std::filesystem::path& folder) const;

  /// nvcc with all flags but those for files and libraries.
  std::vector<std::string> nvcc_command() const;

 private:
  void compile_for_gpu(const std::string& source, const std::string& program) const;
  void compile_for_cpu(const std::string& source, const std::string& program) const;
  void run(const std::vector<std::string>& command) const;

  const Options& options_;
  std::string compiler_;
};

}  // namespace tile2cu::driver
