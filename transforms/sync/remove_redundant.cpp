#include "transforms/sync/remove_redundant.h"

#include <llvm/ADT/STLExtras.h>

#include <utility>

#include "ir/analysis/effects.h"
#include "ir/builder.h"

namespace tile2cu::transforms {
namespace {

bool relies_on_barrier(const Op& op) {
  const auto is_shared = [](const Value* value) { return value && value->storage == Storage::Shared; };
  return (!is_pure(op) && !op.is(OpKind::Yield) && !op.is(OpKind::Check)) ||
         (!is_view(op) && llvm::any_of(op.operands(), is_shared));
}

/// It uses the async proxy, or lets another role do so.
bool relies_on_fence(const Op& op) {
  return reads_descriptors(op) || op.is(OpKind::TmaLoad) || op.is(OpKind::Specialize) || op.is(OpKind::TmaStore) ||
         op.is(OpKind::QueueRelease) || op.is(OpKind::QueueCommit);
}

/// Follows all paths from `original`, and counts the `steps` that the worst of them has taken.
struct Substitute {
  static constexpr int kTooLate = -1;

  const Op& original;
  llvm::ArrayRef<OpKind> steps;
  bool (*relies_on_it)(const Op&);

  bool comes_in_time(const Block& team) const {
    int taken = 0;
    for (const Op* op = &original; is_open(taken); op = op->parent()) {
      taken = follow(op->next(), taken);
      if (op->block() == &team) break;
      if (is_loop(*op->parent())) taken = std::min(taken, follow(op->block()->front(), taken));
    }
    return taken != kTooLate;
  }

  bool is_open(int taken) const { return taken != kTooLate && std::cmp_less(taken, steps.size()); }

  /// To the end of the block. A loop's first iteration is its worst.
  int follow(const Op* op, int taken) const {
    for (; op && is_open(taken); op = op->next()) {
      if (op->is(OpKind::If)) {
        taken = std::min(follow(op->region(0).front(), taken), follow(op->region(1).front(), taken));
      } else if (is_loop(*op)) {
        const int inside = follow(op->region().front(), taken);
        taken = op->is(OpKind::For) && !trip_count(*op) ? std::min(taken, inside) : inside;
      } else if (op->is(steps[taken])) {
        taken += op != &original;
      } else if (relies_on_it(*op)) {
        return kTooLate;
      }
    }
    return taken;
  }
};

void drop_repeated(Block& team, llvm::ArrayRef<OpKind> steps, bool (*relies_on_it)(const Op&)) {
  for (Op* op : collect(team, steps.front())) {
    if (Substitute{*op, steps, relies_on_it}.comes_in_time(team)) op->erase();
  }
}

}  // namespace

void drop_repeated_synchronization(Block& team) {
  drop_repeated(team, {OpKind::Barrier}, relies_on_barrier);
  // A fence counts for other threads only after the next barrier.
  drop_repeated(team, {OpKind::ProxyFence, OpKind::Barrier}, relies_on_fence);
}

}  // namespace tile2cu::transforms
