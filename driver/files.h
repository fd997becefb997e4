// Reading, and writing so that a file is either complete or as it was. Errors are `Failure`s.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <filesystem>
#include <set>
#include <string>

namespace tile2cu::driver {

std::string read_file(const std::string& path);

/// An empty path stands for standard output.
void write_file(const std::string& path, llvm::StringRef contents, bool is_executable = false);

/// Refuses a path that names one of `inputs`, a folder, or a file in a folder that does not exist.
void check_output(const std::string& path, const std::set<std::string>& inputs);

std::string make_rule(const std::string& target, const std::set<std::string>& dependencies);

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tile2cu::driver
