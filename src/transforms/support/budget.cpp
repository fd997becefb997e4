#include "transforms/support/budget.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "ir/text.h"
#include "transforms/support/obstacles.h"

namespace tile2cu::transforms {
namespace {

void warn(Kernel& kernel, const Location& location, const std::string& message) {
  auto& warnings = kernel.schedule.warnings;
  if (llvm::none_of(warnings, [&](const Diagnostic& earlier) { return earlier.message == message; })) {
    warnings.push_back({location ? location : kernel.signature.location, message});
  }
}

}  // namespace

int64_t shared_budget(const Kernel& kernel) {
  constexpr int64_t kReservedForEachBlock = 1024;
  const int64_t blocks = std::clamp<int64_t>(kernel.hint("occupancy").value_or(1), 1, 32);
  return (kernel.target().shared_bytes + kReservedForEachBlock) / blocks - kReservedForEachBlock;
}

int register_limit(int warps) {
  // Each of the four schedulers has a quarter of the file, and hands it out 8 registers at a time.
  return std::min(kRegisterFile / kWarpgroupSize / ((warps + 3) / 4) / 8 * 8, 255);
}

int product_registers(const Kernel& kernel, int warps) {
  constexpr int kForAddresses = 24;
  llvm::DenseMap<const Block*, int64_t> words;
  int64_t most = 0;
  for (const Op* product : collect(kernel.body, OpKind::Mma)) {
    const Value* start = product->operand(2);
    if (defined_by(start, OpKind::MmaWait) || defined_by(start, OpKind::Mma)) continue;
    most = std::max(most, words[product->block()] += start->type.size() * start->element().bytes() / 4);
  }
  return static_cast<int>(most / warps / kWarpSize) + kForAddresses;
}

int pipeline_stages(Kernel& kernel, const Attempt& attempt, const Op& loop, int64_t stage_bytes, int deepest) {
  std::optional<int64_t> hint = kernel.hint("stages");
  Location location = hint ? kernel.signature.hints.at("stages").location : nullptr;
  if (loop.is(OpKind::For) && loop.as<LoopHints>().stages) {
    hint = loop.as<LoopHints>().stages;
    location = loop.location;
  }
  const int64_t wanted = hint.value_or(std::clamp<int64_t>(shared_budget(kernel) / stage_bytes, 2, deepest));
  const int stages = static_cast<int>(std::clamp<int64_t>(wanted, 1, attempt.max_stages));
  if (hint && stages != *hint) {
    warn(kernel, location,
         cat("the hint 'stages = ", *hint, "' is not honoured: ",
             *hint < 1 ? "a loop has at least one stage"
                       : cat("shared memory has room for ", stages, " of ", stage_bytes, " bytes")));
  }
  if (stages == 1) {
    miss(kernel, loop.location, kPipelining,
         wanted > 1 ? lack_of_shared_memory()
                    : Obstacle{cat("the hint stages = ", wanted, " turns it off"), "remove it"});
  }
  return stages;
}

void reject_hint(Kernel& kernel, const std::string& key, const std::string& reason) {
  const Hint& hint = kernel.signature.hints.at(key);
  warn(kernel, hint.location, cat("the hint '", key, " = ", hint.value, "' is not honoured: ", reason));
}

}  // namespace tile2cu::transforms
