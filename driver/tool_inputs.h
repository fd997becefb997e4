// What nvcc, the host's compiler and the linker read, for the cache.
#pragma once

#include <filesystem>

#include "driver/options.h"

namespace tile2cu::driver {

/// The variables that they, tile2cu and their usual wrappers read, each as `NAME=VALUE`.
std::vector<std::string> variables_of_tools();

/// Notes the tools themselves, and the files and libraries that the options name.
void note_tools(const Options& options);

/// Has the compilers that run during its life report their headers to `scratch`, and notes them at its end.
class HeaderReports {
 public:
  explicit HeaderReports(const std::filesystem::path& scratch);
  ~HeaderReports();
  HeaderReports(const HeaderReports&) = delete;
  HeaderReports& operator=(const HeaderReports&) = delete;

 private:
  std::filesystem::path scratch_;
  std::map<std::string, std::optional<std::string>> earlier_;
};

}  // namespace tile2cu::driver
