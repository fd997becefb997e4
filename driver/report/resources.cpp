#include "driver/report/resources.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Regex.h>

#include <array>

#include "ir/base/text.h"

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

void add_occupancy(const Kernel& kernel, int64_t registers, int64_t static_bytes, int64_t barriers,
                   json::Object& resources) {
  constexpr int64_t kReservedBytes = 1024, kSharedUnit = 128;
  const Schedule& schedule = kernel.schedule;
  const Multiprocessor& most = kernel.target().multiprocessor;
  const Limits& limit_of = kernel.target().limits;
  const int64_t lane_registers = limit_of.registers / limit_of.schedulers / kWarpSize;
  const int64_t warps = schedule.threads() / kWarpSize;
  const int64_t bytes =
      (schedule.space() == MemorySpace::Global ? 0 : schedule.shared_bytes) + static_bytes + kReservedBytes;
  const auto rounded = [](int64_t amount, int64_t unit) { return llvm::divideCeilSigned(amount, unit) * unit; };
  const auto limits = std::to_array<std::pair<int64_t, const char*>>({
      {most.warps / warps, "warps"},
      {most.blocks, "blocks"},
      {(kernel.shared_capacity() + kReservedBytes) / rounded(bytes, kSharedUnit), "shared memory"},
      {lane_registers / rounded(std::max<int64_t>(registers, 1), limit_of.register_unit) * limit_of.schedulers / warps,
       "registers"},
      {most.barriers && barriers ? most.barriers / barriers : INT64_MAX, "barriers"},
  });
  const int64_t blocks = llvm::min_element(limits, llvm::less_first())->first;
  json::Array causes;
  for (const auto& [limit, cause] : limits) {
    if (limit == blocks) causes.push_back(cause);
  }
  resources["resident_blocks"] = blocks;
  resources["resident_warps"] = blocks * warps;
  resources["most_warps"] = most.warps;
  resources["limited_by"] = std::move(causes);
}

}  // namespace

json::Value resources_of(const Kernel& kernel, llvm::StringRef space, llvm::StringRef function,
                         llvm::StringRef ptxas_log) {
  const std::string mangled = cat(space.size(), space, function.size(), function, "E");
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
  add_occupancy(kernel, registers, number_in(section, "([0-9]+) bytes smem"), barriers, resources);
  return resources;
}

}  // namespace tile2cu::report
