// In a loop whose second product takes its first operand from the result of the first, the second runs one iteration
// late. The arithmetic between the two then overlaps it.
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "transforms/cost/budget.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

using OpSet = llvm::SmallDenseSet<const Op*, 16>;

struct Chain {
  Op *leader, *follower;
  /// The carried value that the follower adds to.
  unsigned sum;
  /// The follower, with its second operand, its wait and its release.
  OpSet delayed;
  /// What prepares the follower's registers, which cannot start while it runs.
  OpSet preparation;
};

/// Adds what makes the follower's second operand; false if that needs anything but a queue and constants.
bool add_sources(const Value* value, const Block& body, OpSet& ops) {
  if (value->block() != &body) return true;
  const Op* op = value->op();
  if (!op || !(is_view(*op) || op->is(OpKind::Slot) || op->is(OpKind::Constant) || op->is(OpKind::QueueWait)))
    return false;
  ops.insert(op);
  if (op->is(OpKind::QueueWait)) {
    // The slot and the release.
    if (value->uses().size() != 2) return false;
    for (const Use& use : value->uses()) ops.insert(use.user);
  }
  return llvm::all_of(op->operands(), [&](const Value* operand) { return add_sources(operand, body, ops); });
}

std::optional<Chain> find_chain(Op& loop) {
  const Block& body = loop.region();
  const std::vector<Op*> products = collect(body, OpKind::Mma);
  const auto is_awaited = [&](const Op* op) { return op->parent() == &loop && op->next()->is(OpKind::MmaWait); };
  if (products.size() != 2 || !llvm::all_of(products, is_awaited) || integer_of(loop.operand(2)) != 1)
    return std::nullopt;
  bool is_quiet = true;
  walk(body, [&](Op& op) {
    const bool is_queue_step = op.is(OpKind::QueueWait) || op.is(OpKind::QueueRelease);
    is_quiet &= is_queue_step ? op.as<QueueRef>().queue->may_wait_late
                              : !has_effect(op) || op.is(OpKind::MmaWait) || op.is(OpKind::Check);
  });
  if (!is_quiet) return std::nullopt;
  Chain chain{products[0], products[1]};
  const Op *pack = defined_by(chain.follower->operand(0), OpKind::Pack), *wait = chain.follower->next();
  Value* right = chain.follower->operand(1);
  const Buffer& buffer = buffer_of(right);
  if (!pack || pack->parent() != &loop || pack->result()->uses().size() != 1 || !buffer.queue || buffer.stages < 2 ||
      slot_of(right)->parent() != &loop || users_through_views(slot_of(right)->result()).size() != 1 ||
      wait->result()->uses().size() != 1 || wait->result()->uses()[0].user != body.yield() ||
      !add_sources(right, body, chain.delayed))
    return std::nullopt;
  chain.sum = wait->result()->uses()[0].index;
  chain.delayed.insert(chain.follower);
  chain.delayed.insert(wait);

  const Value* sum = carried(loop, chain.sum).argument;
  for (; sum != chain.follower->operand(2); sum = sum->uses()[0].user->result()) {
    const Op* user = sum->uses().size() == 1 ? sum->uses()[0].user : nullptr;
    if (!user || !user->is(OpKind::Elementwise) || user->parent() != &loop) return std::nullopt;
    chain.preparation.insert(user);
  }
  if (sum->uses().size() != 1 || sum->layout != wait->result()->layout) return std::nullopt;
  chain.preparation.insert(pack);
  const Op* narrowing = defined_by(pack->operand(0), Math::Convert);
  if (narrowing && narrowing->parent() == &loop && narrowing->result()->uses().size() == 1)
    chain.preparation.insert(narrowing);

  return chain;
}

class Rotation {
 public:
  Rotation(Op& loop, Chain chain) : loop_(loop), body_(loop.region()), chain_(std::move(chain)) {}

  void build() {
    Builder builder(&loop_);
    Op* guard = builder.branch(builder.math(Math::Less, {loop_.operand(0), loop_.operand(1)}));
    const auto initial = loop_.operands().drop_front(kLoopBounds);
    Builder(guard->region(1), nullptr).yield(initial);
    builder = Builder(guard->region(0), loop_.location);

    Cloner first;
    first.map(body_.argument(0), loop_.operand(0));
    for (const auto [index, value] : llvm::enumerate(initial)) first.map(body_.argument(index + 1), value);
    copy(first, builder, [&](const Op& op) { return is_prompt(op) || chain_.preparation.contains(&op); });

    Op* steady = builder.counted_loop(builder.math(Math::Add, loop_.operand(0), 1), loop_.operand(1), loop_.operand(2),
                                      handed_on(first));
    steady->attributes = loop_.attributes;
    fill(*steady);

    Values results = steady->results();
    Cloner last = for_follower(results);
    copy(last, builder, [&](const Op& op) { return chain_.delayed.contains(&op); });
    results.pop_back();
    results[chain_.sum] = last[chain_.follower->next()->result()];
    builder.yield(results);
    for (Value* result : loop_.results())
      result->replace_uses_with(&guard->add_result(result->type)->describe_as(*result));
    loop_.erase();
  }

 private:
  bool is_prompt(const Op& op) const {
    return op.is(OpKind::Constant) || (!chain_.delayed.contains(&op) && !chain_.preparation.contains(&op));
  }

  void copy(Cloner& cloner, Builder& builder, llvm::function_ref<bool(const Op&)> is_wanted) const {
    for (const Op* op = body_.front(); op != body_.yield(); op = op->next()) {
      if (is_wanted(*op)) cloner.clone(*op, builder);
    }
  }

  /// What an iteration yields, but with the follower's operands in place of its result.
  Values handed_on(const Cloner& cloner) const {
    Values values(body_.yield()->operands());
    values[chain_.sum] = chain_.follower->operand(2);
    values.push_back(chain_.follower->operand(0));
    for (Value*& value : values) value = cloner[value];
    return values;
  }

  Cloner for_follower(llvm::ArrayRef<Value*> handed) const {
    Cloner cloner;
    cloner.map(chain_.follower->operand(2), handed[chain_.sum]);
    cloner.map(chain_.follower->operand(0), handed.back());
    return cloner;
  }

  void fill(Op& steady) const {
    Block& body = steady.region();
    Cloner now;
    for (const Value* argument : body_.arguments())
      now.map(argument, &body.argument(argument->index())->describe_as(*argument));
    body.arguments().back()->describe_as(*chain_.follower->operand(0));
    for (Value* result : steady.results()) result->describe_as(*body.argument(result->index() + 1));
    Cloner earlier = for_follower(llvm::ArrayRef(body.arguments()).drop_front());
    const Op &leader = *chain_.leader, &follower = *chain_.follower;

    Builder builder(body, loop_.location);
    copy(now, builder, [&](const Op& op) { return is_prompt(op) && op.is_before(leader); });
    now.clone(leader, builder);
    copy(earlier, builder, [&](const Op& op) { return chain_.delayed.contains(&op) && !follower.is_before(op); });
    now.clone(*leader.next(), builder)->as<Pending>().groups = 1;
    copy(now, builder, [&](const Op& op) { return is_prompt(op) && leader.next()->is_before(op); });
    copy(earlier, builder, [&](const Op& op) { return chain_.delayed.contains(&op) && follower.is_before(op); });
    now.map(body_.argument(chain_.sum + 1), earlier[follower.next()->result()]);
    copy(now, builder, [&](const Op& op) { return chain_.preparation.contains(&op); });
    builder.yield(handed_on(now));
  }

  Op& loop_;
  const Block& body_;
  const Chain chain_;
};

}  // namespace

void lag_products(Kernel& kernel, const Plan& /*plan*/) {
  for (const Op* role : collect(kernel.body, OpKind::Role)) {
    // ptxas serialises the products if it runs short of registers.
    constexpr int kHeadroom = 16;
    const auto& attributes = role->as<RoleAttributes>();
    const int spare =
        (attributes.registers ? attributes.registers : register_limit(kernel.schedule.threads() / kWarpSize)) -
        accumulator_registers(kernel, role->region(), attributes.warps);
    for (Op* loop : collect(role->region(), OpKind::For)) {
      const auto chain = find_chain(*loop);
      if (chain && chain->follower->operand(0)->layout.registers() + kHeadroom <= spare)
        Rotation(*loop, *chain).build();
    }
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
