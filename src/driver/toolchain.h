// Compiles a translated file with nvcc or, for the machines that run on the CPU, with the host compiler.
#pragma once

#include <filesystem>

#include "driver/options.h"

namespace tile2cu::driver {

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
  std::vector<std::string> source_flags() const;
  void run(const std::vector<std::string>& command, const std::string& output = "") const;

  const Options& options_;
  std::string compiler_;
};

}  // namespace tile2cu::driver
