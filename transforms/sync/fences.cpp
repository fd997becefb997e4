#include "transforms/sync/fences.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "ir/roles.h"

namespace tile2cu::transforms {
namespace {

/// Follows all paths from a fence, to learn whether another does its work before anything relies on it. A fence counts
/// for other threads only after the next barrier.
class Replacement {
 public:
  Replacement(const Op& fence, Paths& paths) : fence_(fence), paths_(paths) {}

  bool comes_in_time(const Block& team) const {
    Progress progress = Progress::None;
    for (const Op* op = &fence_; is_open(progress); op = op->parent()) {
      progress = follow(op->next(), progress);
      if (op->block() == &team) break;
      if (is_loop(*op->parent())) progress = std::min(progress, follow(op->block()->front(), progress));
    }
    return progress != Progress::TooLate;
  }

 private:
  enum class Progress : uint8_t { TooLate, None, Fenced, Joined };

  static bool is_open(Progress progress) { return progress == Progress::None || progress == Progress::Fenced; }

  /// That of the worst path to the end of the block. A loop's first iteration is its worst.
  Progress follow(const Op* op, Progress progress) const {
    for (; op && is_open(progress); op = op->next()) {
      if (op->is(OpKind::If)) {
        progress = std::min(follow(op->region(0).front(), progress), follow(op->region(1).front(), progress));
      } else if (is_loop(*op)) {
        const Progress inside = follow(op->region().front(), progress);
        progress = op->is(OpKind::For) && !trip_count(*op) ? std::min(progress, inside) : inside;
      } else {
        progress = pass(*op, progress);
      }
    }
    return progress;
  }

  Progress pass(const Op& op, Progress progress) const {
    if (op.is(OpKind::ProxyFence)) return &op == &fence_ ? progress : Progress::Fenced;
    const Effects& effects = paths_.effects(op);
    if (effects.signals ||
        llvm::any_of(effects.started, [](const Effect& effect) { return uses_async_proxy(effect.agent); }))
      return Progress::TooLate;
    return progress == Progress::Fenced && effects.joins == Scope::Team ? Progress::Joined : progress;
  }

  const Op& fence_;
  Paths& paths_;
};

}  // namespace

void place_fences(const Kernel& kernel, llvm::ArrayRef<Block*> teams) {
  Paths paths(kernel);
  llvm::DenseSet<const Buffer*> read_by_proxy;
  walk(kernel.body, [&](Op& op) {
    for (const Effect& effect : paths.effects(op).started) {
      if (effect.buffer && !effect.writes && uses_async_proxy(effect.agent)) read_by_proxy.insert(effect.buffer);
    }
  });
  const auto needs_fence = [&](const Effect& effect) {
    return effect.writes && !uses_async_proxy(effect.agent) && read_by_proxy.contains(effect.buffer);
  };
  for (const Block* team : teams) {
    std::vector<Op*> ops;
    walk(*team, [&](Op& op) {
      if (role_of(op) == role_of(*team)) ops.push_back(&op);
    });
    for (Op* op : ops) {
      const Effects& effects = paths.effects(*op);
      if (effects.frees_for_tma) Builder(op).create(OpKind::ProxyFence);
      if (llvm::any_of(effects.finished, needs_fence) || llvm::any_of(effects.received, needs_fence))
        Builder::after(op).create(OpKind::ProxyFence);
    }
  }
  for (const Block* team : teams) {
    for (Op* fence : collect_own(*team, OpKind::ProxyFence)) {
      if (Replacement(*fence, paths).comes_in_time(*team)) fence->erase();
    }
  }
}

}  // namespace tile2cu::transforms
