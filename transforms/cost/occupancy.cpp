#include "transforms/cost/occupancy.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <array>

#include "ir/tensor_memory.h"

namespace tile2cu::transforms {

Occupancy occupancy_of(const Kernel& kernel, int64_t registers, int64_t static_bytes, int64_t barriers) {
  constexpr int64_t kReservedBytes = 1024, kSharedUnit = 128;
  const Schedule& schedule = kernel.schedule;
  const Multiprocessor& most = kernel.target().multiprocessor;
  const Limits& file = kernel.target().limits;
  const int64_t lane_registers = file.registers / file.schedulers / kWarpSize;
  const int64_t warps = schedule.threads() / kWarpSize;
  const int64_t bytes =
      (schedule.space() == MemorySpace::Global ? 0 : schedule.shared_bytes) + static_bytes + kReservedBytes;
  const auto rounded = [](int64_t amount, int64_t unit) { return llvm::divideCeilSigned(amount, unit) * unit; };
  const auto limits = std::to_array<std::pair<int64_t, llvm::StringRef>>({
      {most.warps / warps, "warps"},
      {most.blocks * schedule.packed, "blocks"},
      {(kernel.shared_capacity() + kReservedBytes) / rounded(bytes, kSharedUnit), kSharedMemoryLimit},
      {lane_registers / rounded(std::max<int64_t>(registers, 1), file.register_unit) * file.schedulers / warps,
       kRegisterLimit},
      {most.barriers && barriers ? most.barriers / barriers : INT64_MAX, "barriers"},
      {schedule.tensor_columns ? kTensorColumns / schedule.tensor_columns : INT64_MAX, "tensor memory"},
  });
  Occupancy occupancy{std::max<int64_t>(llvm::min_element(limits, llvm::less_first())->first, 1)};
  for (const auto& [limit, cause] : limits) {
    if (limit <= occupancy.blocks) occupancy.limits.push_back(cause);
  }
  return occupancy;
}

}  // namespace tile2cu::transforms
