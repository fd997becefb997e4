#include "transforms/hints.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/hints.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// A buffer that is loaded ahead, and the innermost loop that reads it, if any.
struct Pipelined {
  const Op* loop;
  int stages;

  bool has_own_hint() const { return loop && loop->as<LoopHints>().stages; }
};

class HintAudit {
 public:
  explicit HintAudit(Kernel& kernel) : kernel_(kernel), schedule_(kernel.schedule), pinned_(pins_of(kernel)) {
    for (const Op* slot : collect(kernel.body, OpKind::Slot)) {
      const Buffer& buffer = *slot->as<BufferRef>().buffer;
      const bool is_channel = buffer.queue && buffer.queue->is_channel;
      if (buffer.stages > 1 && buffer.is_operand && !buffer.is_resident && !is_channel)
        pipelines_.push_back({enclosing_loop(*slot), buffer.stages});
      if (buffer.is_resident && enclosing_loop(*slot)) resident_loops_.push_back(enclosing_loop(*slot)->location);
    }
  }

  void check_kernel() {
    const auto follows_kernel = [&](const Pipelined& pipeline) {
      return !pipeline.has_own_hint() && pipeline.stages == pinned_.stages;
    };
    if (pinned_.stages > 1 && llvm::none_of(pipelines_, follows_kernel)) {
      reject("stages", llvm::any_of(pipelines_, std::mem_fn(&Pipelined::has_own_hint))
                           ? "the loops that load ahead have hints of their own"
                           : "no loop loads ahead; a channel has the depth that its type gives");
    }
    if (pinned_.persistent == 0 && schedule_.persistent)
      reject("persistent", "the tiles outgrow shared memory, and only resident blocks have a workspace");
    if (pinned_.warps.value_or(schedule_.warps) != schedule_.warps)
      reject("num_worker_warps_per_cta", "roles hand registers over only between whole groups of 4 warps");
    if (pinned_.cluster == 1 && schedule_.cluster > 1)
      reject("num_cta_in_cga", "the kernel's cluster attribute says otherwise");
  }

  /// `loop` is as the program wrote it.
  void check_loop(const Op& loop) {
    const std::optional<int> stages = loop.as<LoopHints>().stages;
    if (!stages) return;
    const auto is_own = [&](const Pipelined& pipeline) {
      return pipeline.loop && pipeline.loop->location == loop.location;
    };
    const auto is_inner = [&](const Pipelined& pipeline) {
      const Op* outer = pipeline.has_own_hint() ? nullptr : pipeline.loop;
      while (outer && outer->location != loop.location) outer = enclosing_loop(*outer);
      return outer != nullptr;
    };
    const auto own = llvm::make_filter_range(pipelines_, is_own);
    if (llvm::any_of(own, [&](const Pipelined& pipeline) { return pipeline.stages == *stages; })) return;
    if (llvm::any_of(pipelines_, is_inner)) {
      warn(loop.location, "stages", *stages,
           "only the innermost loop around a load sets its depth; move the hint there");
    } else if (!own.empty()) {
      warn(loop.location, "stages", *stages,
           cat("its buffers have ", own.begin()->stages, " stages, which another loop decides"));
    } else if (*stages > 1 && llvm::is_contained(resident_loops_, loop.location)) {
      warn(loop.location, "stages", *stages, "every block reads the same tiles, so they are loaded only once");
    } else if (*stages > 1) {
      warn(loop.location, "stages", *stages,
           "no load of this loop runs ahead; -Wmissed-fast-path says what is lacking");
    }
  }

 private:
  void reject(const std::string& key, llvm::StringRef reason) {
    const Hint& hint = kernel_.signature.hints.at(key);
    warn(hint.location, key, hint.value, reason);
  }

  void warn(const Location& location, llvm::StringRef key, int64_t value, llvm::StringRef reason) {
    const auto is_same = [&](const Diagnostic& earlier) {
      return earlier.location == location && earlier.message.starts_with(not_honoured(key, value, ""));
    };
    if (llvm::none_of(schedule_.warnings, is_same))
      schedule_.warnings.push_back({location, not_honoured(key, value, reason)});
  }

  const Kernel& kernel_;
  Schedule& schedule_;
  const Pins pinned_;
  std::vector<Pipelined> pipelines_;
  std::vector<Location> resident_loops_;
};

}  // namespace

Pins pins_of(const Kernel& kernel) {
  return std::apply([&](auto... keys) { return Pins{kernel.hint(keys.str())...}; }, kPlanHints);
}

void report_idle_hints(const Kernel& source, Kernel& scheduled) {
  HintAudit audit(scheduled);
  audit.check_kernel();
  walk(source.body, [&](const Op& op) {
    if (is_loop(op)) audit.check_loop(op);
  });
}

}  // namespace tile2cu::transforms
