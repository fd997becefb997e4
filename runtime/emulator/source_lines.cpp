#include "source_lines.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <string_view>

namespace tile2cu::emulator {
namespace {

std::string output_of(std::vector<std::string> command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return "";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::vector<char*> arguments(command.size() + 1);
  std::transform(command.begin(), command.end(), arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  const bool started = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  char buffer[4096];
  for (ssize_t count = 0; (count = read(ends[0], buffer, sizeof(buffer))) > 0;) output.append(buffer, count);
  close(ends[0]);
  if (started) waitpid(child, nullptr, 0);
  return output;
}

struct Place {
  std::string module;
  std::string offset;
};

Place place_of(const void* return_address) {
  const char* call = static_cast<const char*>(return_address) - 1;
  Dl_info info;
  link_map* map = nullptr;
  if (dladdr1(call, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return {};
  return {map->l_name[0] != '\0' ? map->l_name : format("/proc/%d/exe", getpid()),
          format("0x%" PRIxPTR, reinterpret_cast<uintptr_t>(call) - map->l_addr)};
}

// One "file:line" for each frame, inlined ones included. Only frames in the first one's module can be the program's.
std::vector<std::string> lines_of(const Trace& trace, std::vector<std::string> command) {
  const std::string module = place_of(reinterpret_cast<const char*>(&source_line) + 1).module;
  command.insert(command.end(), {"-i", "-e", module});
  const size_t fixed = command.size();
  for (const void* frame : trace) {
    if (const Place place = place_of(frame); place.module == module) command.push_back(place.offset);
  }
  if (command.size() == fixed) return {};
  const std::string output = output_of(command);
  std::vector<std::string> lines;
  for (size_t start = 0, end = 0; (end = output.find('\n', start)) != std::string::npos; start = end + 1) {
    const std::string line = output.substr(start, std::min(end, output.find(" (discriminator", start)) - start);
    if (!line.empty() && !line.starts_with("??") && !line.ends_with(":?") && !line.ends_with(":0"))
      lines.push_back(line);
  }
  return lines;
}

bool is_library(std::string_view line) {
  constexpr std::string_view kMarks[] = {"include/tile2cu/", "include/cuda_", "runtime/emulator/",
                                         "/usr/include/",    "/include/c++/", "/boost/"};
  return std::any_of(std::begin(kMarks), std::end(kMarks),
                     [&](std::string_view mark) { return line.find(mark) != std::string_view::npos; });
}

}  // namespace

std::string source_line(const Trace& trace) {
  if (trace.empty()) return "tile2cu emulator";
  const std::vector<std::string> tools[] = {{"addr2line"},
                                            {"llvm-symbolizer", "--output-style=GNU", "--functions=none"}};
  std::string in_library;
  for (const std::vector<std::string>& tool : tools) {
    const std::vector<std::string> lines = lines_of(trace, tool);
    if (const auto own = std::find_if_not(lines.begin(), lines.end(), is_library); own != lines.end()) return *own;
    if (!lines.empty()) in_library = lines.back();
  }
  if (!in_library.empty()) return in_library;
  const Place place = place_of(trace.front());
  return place.module + "+" + place.offset;
}

}  // namespace tile2cu::emulator
