// Keeps the tensor cores busy across iterations. In a loop that does nothing with its sums but add products to them, an
// iteration waits only for the products of the one before, and releases that one's stages. Operands that threads write
// alternate between two buffers. Where no operand changes, it waits for nothing.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/builder.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// The waits between the argument and the yield of a carried value, if it passes through nothing but wgmma and loops of
/// wgmma.
std::vector<Op*> accumulation(const IterArg& iter_arg) {
  std::vector<Op*> waits;
  const Value* sum = iter_arg.argument;
  while (sum->uses().size() == 1 && sum->uses()[0].user->block() == iter_arg.argument->block()) {
    const Use use = sum->uses()[0];
    if (use.user == iter_arg.next.user && use.index == iter_arg.next.index) return waits;
    const Value* added = use.user->is(OpKind::For)                     ? use.user->result(use.index - kLoopBounds)
                         : use.user->is(OpKind::Mma) && use.index == 2 ? use.user->result()
                                                                       : nullptr;
    if (!added || added->layout != sum->layout || added->uses().size() != 1) break;
    const Use awaited = added->uses()[0];
    if (!awaited.user->is(OpKind::MmaWait)) break;
    if (!llvm::is_contained(waits, awaited.user)) waits.push_back(awaited.user);
    sum = awaited.user->result(awaited.index);
  }
  return {};
}

bool outlives_loop(const Value* shared, const Block& body) {
  return buffer_of(shared).is_resident || !body.contains(slot_of(shared)->block());
}

/// The operands that change with each iteration.
struct Operands {
  std::vector<const Queue*> queues;
  /// The slots that threads fill, which need a second stage.
  llvm::SetVector<Op*> filled;
  /// Of all operands, changing or not.
  llvm::SmallVector<Buffer*, 2> buffers;

  bool empty() const { return queues.empty() && filled.empty(); }
};

/// None if an operand of the products in `body` cannot last until the end of the next iteration.
std::optional<Operands> changing_operands(const Block& body, const Plan& plan) {
  Operands operands;
  const auto is_asynchronous = [](const Op* user) { return user->is(OpKind::CopyAsync); };
  for (const Op* product : collect(body, OpKind::Mma)) {
    if (!is_asynchronous_mma(*product)) continue;
    const auto& form = product->as<MmaAttributes>();
    if (form.from_registers || !form.forms[0].group_rows || form.partial_columns) return std::nullopt;
    for (const Value* operand : product->operands().take_front(2)) {
      operands.buffers.push_back(&buffer_of(operand));
      if (outlives_loop(operand, body)) continue;
      const Buffer& buffer = buffer_of(operand);
      Op* tile = slot_of(operand);
      if (buffer.queue && buffer.stages > 1 && buffer.queue->may_hold_two && !buffer.queue->read_by_threads) {
        operands.queues.push_back(buffer.queue);
      } else if (!buffer.queue && buffer.stages == 1 && plan.max_stages > 1 && tile->block() == &body &&
                 llvm::none_of(users_through_views(tile->result()), is_asynchronous)) {
        operands.filled.insert(tile);
      } else {
        return std::nullopt;
      }
    }
  }
  return operands;
}

void alternate(Op& loop, llvm::ArrayRef<Op*> slots) {
  Value* side = add_carried(loop, Builder(&loop).integer(Scalar::I32, 0));
  side->name = "side";
  Builder at_end(loop.region().yield());
  at_end.location = nullptr;
  loop.region().yield()->add_operand(at_end.math(Math::Xor, side, 1));
  for (Op* tile : slots) {
    tile->add_operand(side);
    tile->as<BufferRef>().buffer->stages = 2;
  }
}

void release_if_any(Builder& builder, Value* stage, const QueueRef& queue) {
  Op* guard = builder.branch(builder.math(Math::GreaterEqual, stage, 0));
  Builder inside(guard->region(0), builder.location);
  inside.create(OpKind::QueueRelease, {stage}, {}, queue);
  inside.yield();
  Builder(guard->region(1), nullptr).yield();
}

void overlap(Op& loop, const Plan& plan) {
  Block& body = loop.region();
  std::vector<Op*> waits;
  Values sums;
  for (Value* result : loop.results()) {
    const std::vector<Op*> found = accumulation(*carried(result));
    llvm::append_range(waits, found);
    if (!found.empty()) sums.push_back(result);
  }
  const std::vector<Op*> all_waits = collect(body, OpKind::MmaWait);
  size_t awaited = 0;
  for (const Op* wait : all_waits) awaited += wait->result_count() + !wait->result_count();
  if (waits.empty() || waits.size() != awaited) return;
  const auto operands = changing_operands(body, plan);
  if (!operands) return;
  // The wait of a lagging release counts this iteration's groups, which inner loops would hide.
  if (!operands->empty() && llvm::any_of(waits, [](const Op* wait) { return !wait->previous()->is(OpKind::Mma); }))
    return;

  if (!operands->filled.empty()) alternate(loop, operands->filled.getArrayRef());
  Builder at_end(body.yield()), before(&loop), after = Builder::after(&loop);
  at_end.location = after.location = nullptr;
  if (!operands->empty())
    at_end.create(OpKind::MmaWait, {}, {}, Pending{static_cast<int>(waits.size()), operands->buffers});
  for (Op* wait : all_waits) {
    for (Value* result : wait->results()) result->replace_uses_with(wait->operand(result->index()));
    wait->erase();
  }
  Op* drain = after.create(OpKind::MmaWait, {}, {}, Pending{0, operands->buffers});
  for (Value* sum : sums) {
    sum->replace_uses_with(&drain->add_result(sum->type)->describe_as(*sum));
    drain->add_operand(sum);
  }
  for (Op* release : body.ops()) {
    if (!release->is(OpKind::QueueRelease) || !llvm::is_contained(operands->queues, release->as<QueueRef>().queue))
      continue;
    Value* previous = add_carried(loop, before.integer(Scalar::I32, -1));
    previous->name = "previous_stage";
    body.yield()->add_operand(release->operand(0));
    release_if_any(at_end, previous, release->as<QueueRef>());
    release_if_any(after, loop.results().back(), release->as<QueueRef>());
    release->erase();
  }
}

}  // namespace

void overlap_products(Kernel& kernel, const Plan& plan) {
  if (kernel.hint("stages") == 1) return;
  const std::vector<Op*> loops = collect(kernel.body, OpKind::For);
  for (Op* loop : llvm::reverse(loops)) overlap(*loop, plan);
}

}  // namespace tile2cu::transforms
