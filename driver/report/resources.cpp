#include "driver/report/resources.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include "ir/base/text.h"
#include "transforms/cost/occupancy.h"

namespace tile2cu::report {
namespace {

/// The number in the first match of `pattern`, or 0.
int64_t number_in(llvm::StringRef text, llvm::StringRef pattern) {
  llvm::SmallVector<llvm::StringRef, 2> groups;
  int64_t number = 0;
  return llvm::Regex(pattern).match(text, &groups) && !groups[1].getAsInteger(10, number) ? number : 0;
}

llvm::StringRef section_of(llvm::StringRef log, llvm::StringRef mangled, llvm::StringRef arch) {
  for (const llvm::StringRef section : llvm::split(log, "Compiling entry function")) {
    const llvm::StringRef head = section.split('\n').first;
    if (head.contains(mangled) && head.ends_with(cat("for '", arch, "'"))) return section;
  }
  return {};
}

}  // namespace

json::Value resources_of(const Kernel& kernel, llvm::StringRef space, llvm::StringRef function,
                         llvm::StringRef ptxas_log) {
  const std::string mangled =
      cat(space.size(), space, function.size(), function, kernel.schedule.all_aligned ? "ILb1E" : "E");
  const llvm::StringRef section = section_of(ptxas_log, mangled, kernel.target().name);
  if (section.empty()) return nullptr;
  const int64_t registers = number_in(section, "Used ([0-9]+) registers");
  const int64_t barriers = number_in(section, "used ([0-9]+) barriers");
  const auto tells_of_serialising = [&](llvm::StringRef line) {
    return line.contains(mangled) && line.contains("serialized");
  };
  json::Object resources{{"registers", registers},
                         {"barriers", barriers},
                         {"spill_store_bytes", number_in(section, "([0-9]+) bytes spill stores")},
                         {"spill_load_bytes", number_in(section, "([0-9]+) bytes spill loads")},
                         {"stack_bytes", number_in(section, "([0-9]+) bytes stack frame")},
                         {"serialises_wgmma", llvm::any_of(llvm::split(ptxas_log, '\n'), tells_of_serialising)}};
  const auto [blocks, limits] =
      transforms::occupancy_of(kernel, registers, number_in(section, "([0-9]+) bytes smem"), barriers);
  resources["resident_blocks"] = blocks;
  resources["resident_warps"] = blocks * kernel.schedule.threads() / kWarpSize;
  resources["most_warps"] = kernel.target().multiprocessor.warps;
  resources["limited_by"] = json::Array(limits);
  return resources;
}

}  // namespace tile2cu::report
