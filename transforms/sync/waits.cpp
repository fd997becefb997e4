// Awaits each cp.async that has no wait yet, and then derives from the tokens how many groups each wait may leave
// pending: as many as are sure to have been closed since the newest that it is for.
//
//   %a = copy_async; copy_commit
//   %b = copy_async; copy_commit
//   copy_wait %a                        copy_wait groups=1 %a
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/tokens.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/pipelining/mma_order.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// The wait with which a pipelined loop starts; null for any other operation.
Op* opening_wait(const Op& op) {
  Op* first = is_loop(op) ? op.region().front() : nullptr;
  return first && first->is(OpKind::CopyWait) && carried(first->operand(0)) ? first : nullptr;
}

/// Lets `copy` join the first group of a pipelined loop, if nothing needs it to be complete before that loop's wait.
bool join_pipeline(const Kernel& kernel, Op& copy) {
  const std::vector<Op*> readers = users_through_views(access_of(copy).shared);
  std::vector<Op*> dependents = conflicts_in(kernel, *copy.block(), copy);
  llvm::append_range(dependents, readers);
  Op* loop = deadline_of(kernel, copy);
  while (!opening_wait(*loop)) {
    if (!trip_count(*loop)) return false;
    const Block& body = loop->region();
    loop = body.yield();
    for (Op* dependent : dependents) {
      if (Op* here = dependent->ancestor_in(&body); here && here->is_before(*loop)) loop = here;
    }
  }
  Op& wait = *opening_wait(*loop);
  if (loop->is(OpKind::For) && !trip_count(*loop)) {
    // A loop that does not run waits for nothing, so then the copy must not start.
    const auto is_in_loop = [&](Op* reader) { return reader == &copy || loop->region().contains(reader->block()); };
    if (loop->block() != copy.block() || !llvm::all_of(readers, is_in_loop)) return false;
    Builder builder(carried(wait.operand(0))->initial_value()->op());
    builder.location = copy.location;
    const Op* guard = branch_or(builder, builder.math(Math::Less, {loop->operand(0), loop->operand(1)}), {}, {});
    copy.move_before(Builder(guard->region(0), copy.location).yield());
  }
  wait.add_operand(copy.block()->contains(loop->block()) ? token_of(copy) : carry_out(token_of(copy), *loop->block()));
  return true;
}

void await_copies(Kernel& kernel) {
  llvm::MapVector<Op*, Values> by_deadline;
  for (Op* copy : collect(kernel.body, OpKind::CopyAsync)) {
    // A queue's barrier learns of its copies by itself.
    if (copy->result_count() || buffer_of(access_of(*copy).shared).queue || join_pipeline(kernel, *copy)) continue;
    by_deadline[deadline_of(kernel, *copy)].push_back(token_of(*copy));
  }
  for (const auto& [deadline, tokens] : by_deadline) {
    Builder builder(deadline);
    builder.location = tokens.back()->op()->location;
    builder.create(OpKind::CopyCommit);
    builder.create(OpKind::CopyWait, tokens, {}, Pending{});
  }
}

/// Counts the groups that are closed between a token's operation and a wait, on the path that has the fewest.
class GroupCounter {
 public:
  static constexpr int64_t kNever = INT32_MAX;

  explicit GroupCounter(const Op& wait) : is_for_copies_(wait.is(OpKind::CopyWait)) {}

  bool closes_group(const Op& op) const { return is_for_copies_ ? op.is(OpKind::CopyCommit) : stays_in_flight(op); }

  int64_t since(const Value* token, const Op& place) {
    if (constant_of(token) || !open_.insert(token).second) return kNever;
    int64_t groups = 0;
    for (const Op* op = &place;; op = op->parent()) {
      for (const Op* earlier = op->previous(); earlier && earlier != token->op(); earlier = earlier->previous())
        groups += within(*earlier);
      if (op->block() == token->block()) break;
    }
    groups += before(token);
    open_.erase(token);
    return std::min(groups, kNever);
  }

 private:
  /// Up to the place where `token` is defined.
  int64_t before(const Value* token) {
    if (const auto iter_arg = carried(token)) {
      const Op& loop = *iter_arg->initial.user;
      const bool has_run = token == iter_arg->result && (loop.is(OpKind::Loop) || trip_count(loop));
      return std::min(since(iter_arg->next_value(), *iter_arg->next.user),
                      has_run ? kNever : since(iter_arg->initial_value(), loop));
    }
    const Op& op = *token->op();
    // The first group after a copy is its own.
    if (!op.is(OpKind::If)) return is_for_copies_ ? -1 : 0;
    const auto through = [&](const Op* yield) { return since(yield->operand(token->index()), *yield); };
    return std::min(through(op.region(0).yield()), through(op.region(1).yield()));
  }

  int64_t within(const Op& op) const {
    const auto in_block = [&](const Block& block) {
      int64_t groups = 0;
      for (const Op* inner = block.front(); inner; inner = inner->next()) groups += within(*inner);
      return std::min(groups, kNever);
    };
    if (op.is(OpKind::If)) return std::min(in_block(op.region(0)), in_block(op.region(1)));
    if (!is_loop(op)) return closes_group(op) ? 1 : 0;
    return in_block(op.region()) * std::min(op.is(OpKind::For) ? trip_count(op).value_or(0) : 1, kNever);
  }

  const bool is_for_copies_;
  llvm::DenseSet<const Value*> open_;
};

/// The wait just before, with no group since, if it leaves no more pending.
Op* stricter_wait(const Op& wait, const GroupCounter& counter) {
  for (Op* op = wait.previous(); op && op->regions().empty() && !counter.closes_group(*op); op = op->previous()) {
    if (op->kind == wait.kind) return op->as<Pending>().groups <= wait.as<Pending>().groups ? op : nullptr;
  }
  return nullptr;
}

void count_groups(Op& wait) {
  // More can be in flight, but no instruction says so.
  constexpr int64_t kMostMmaGroups = 7;
  GroupCounter counter(wait);
  int64_t groups = wait.is(OpKind::MmaWait) ? kMostMmaGroups : GroupCounter::kNever;
  for (const Value* token : tokens_of(wait)) groups = std::min(groups, counter.since(token, wait));
  if (groups < 0) throw InternalError("a copy is awaited before its group is closed", wait.location);
  wait.as<Pending>().groups = static_cast<int>(groups);
  if (wait.is(OpKind::MmaWait) && !wait.result_count() && stricter_wait(wait, counter)) wait.erase();
}

}  // namespace

void place_waits(Kernel& kernel, const Plan& /*plan*/) {
  await_copies(kernel);
  for (const OpKind kind : {OpKind::CopyWait, OpKind::MmaWait}) {
    for (Op* wait : collect(kernel.body, kind)) {
      if (!tokens_of(*wait).empty()) count_groups(*wait);
    }
  }
}

void drop_tokens(Kernel& kernel, const Plan& /*plan*/) {
  std::vector<Op*> sources;
  walk(kernel.body, [&](Op& op) {
    if (is_wait(op)) op.set_operands(op.operands().take_front(op.result_count()));
    if (op.regions().empty() && !op.is(OpKind::Constant) && op.result_count() && is_token(op.results().back()))
      sources.push_back(&op);
  });
  if (sources.empty()) return;
  // An MMA has no effect of its own, but the waits have counted it.
  const llvm::DenseSet<const Op*> kept(sources.begin(), sources.end());
  remove_dead_code(kernel.body, [&](const Op& op) { return has_effect(op) || kept.contains(&op); });
  for (Op* op : sources) op->erase_result(op->result_count() - 1);
}

}  // namespace tile2cu::transforms
