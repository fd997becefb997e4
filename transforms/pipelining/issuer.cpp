// Gives a thread of its own the products that need nothing from the consumers: their operands come by TMA, and their
// sums start from zero. The sums reach the consumers through a queue in tensor memory, so the tensor cores go on with
// the next while the consumers finish this one.
//
//   role consumers {                        role issuer { acquire sums; for k { wait; mma; release }; commit sums }
//     for k { wait; mma; release }    ->    role consumers { wait sums; tensor_load; release sums; store }
//     store
//   }
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/clone.h"
#include "ir/tensor_memory.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/sum_chains.h"
#include "transforms/pipelining/lookahead.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

using Queues = llvm::SmallSetVector<const Queue*, 4>;

bool has_loaded_operands(const Op& mma) {
  return uses_tensor_memory(mma) && !is_scaled(mma) &&
         llvm::all_of(mma.operands().take_front(2), [](const Value* operand) {
           const Queue* queue = operand->storage == Storage::Shared ? buffer_of(operand).queue : nullptr;
           return queue && queue->bytes > 0;
         });
}

std::vector<SumChain> chains_to_issue(const Block& consumers) {
  std::vector<SumChain> chains = sum_chains(consumers, has_loaded_operands);
  llvm::erase_if(chains, [](const SumChain& chain) { return !is_zero(chain.initial()); });
  return chains;
}

bool is_step_of(const Op& op, const Queues& queues) {
  const auto* step = std::get_if<QueueRef>(&op.attributes);
  return step && queues.contains(step->queue);
}

/// Whether one thread can follow the program to these products and to the steps of their queues.
bool can_follow(const Kernel& kernel, const Block& consumers, llvm::ArrayRef<SumChain> chains, const Queues& queues) {
  Values inputs;
  walk(consumers, [&](Op& op) {
    const bool is_issued =
        llvm::any_of(chains, [&](const SumChain& chain) { return llvm::is_contained(chain.mmas, &op); });
    if (!is_issued && !is_step_of(op, queues)) return;
    for (const Op* control = op.parent(); control != consumers.parent(); control = control->parent())
      llvm::append_range(inputs, steering_values(*control));
    for (const Value* view : is_issued ? op.operands().take_front(2) : llvm::ArrayRef<Value*>()) {
      for (; is_view(*view->op()); view = view->op()->operand(0))
        llvm::append_range(inputs, view->op()->operands().drop_front());
    }
  });
  return llvm::all_of(Slice(inputs).values(), [&](const Value* value) { return producer_computes(kernel, *value); });
}

/// Whether the consumers have taken the sums of `earlier` before those of `later` are begun.
bool has_ended(const SumChain& earlier, const SumChain& later) {
  for (Op* end = earlier.end->op(); end; end = end->parent()) {
    if (const Op* start = later.start.user->ancestor_in(end->block())) return end->is_before(*start);
  }
  return false;
}

/// Sums of one shape take turns in one queue.
std::vector<Buffer*> add_sum_queues(Kernel& kernel, const Plan& plan, llvm::ArrayRef<SumChain> chains) {
  std::vector<Buffer*> buffers;
  for (const SumChain& chain : chains) {
    const auto is_free = [&](const Buffer* buffer) {
      return buffer->type == chain.end->type && llvm::all_of(llvm::zip(chains, buffers), [&](const auto& earlier) {
               return std::get<1>(earlier) != buffer || has_ended(std::get<0>(earlier), chain);
             });
    };
    const auto found = llvm::find_if(buffers, is_free);
    Buffer* buffer = found != buffers.end()
                         ? *found
                         : &kernel.schedule.buffers.emplace_back(Buffer{.name = buffer_name(chain.end),
                                                                        .type = chain.end->type,
                                                                        .order = {0, 1},
                                                                        .space = MemorySpace::Tensor,
                                                                        .location = chain.mmas.front()->location});
    if (!buffer->queue) {
      buffer->queue = &kernel.schedule.queues.emplace_back(Queue{.name = buffer->name, .holds_sums = true});
    }
    const bool runs_again = !chain.start.user->parent()->is(OpKind::Role) || llvm::is_contained(buffers, buffer);
    if (runs_again && plan.may_double_sums) buffer->stages = buffer->queue->stages = 2;
    buffers.push_back(buffer);
  }
  return buffers;
}

Value* next_stage(Builder& builder, OpKind step, Queue* queue) {
  Value* stage = builder.create(step, {}, {Type{Scalar::I32}}, QueueRef{queue})->result();
  stage->name = "stage";
  return stage;
}

/// Behind the releases that follow the chain.
Builder after_end(const SumChain& chain) {
  Op* place = chain.end->op()->next();
  while (place->is(OpKind::QueueRelease)) place = place->next();
  Builder builder(place);
  builder.location = chain.end->op()->location;
  return builder;
}

void build_issuer(Block& region, llvm::ArrayRef<Buffer*> buffers, Queues queues) {
  const std::vector<SumChain> chains = chains_to_issue(region);
  for (const auto [chain, buffer] : llvm::zip(chains, buffers)) {
    const Values present = presence_of_sums(chain);
    Builder builder(chain.start.user);
    Value* stage = next_stage(builder, OpKind::QueueAcquire, buffer->queue);
    after_end(chain).create(OpKind::QueueCommit, {stage}, {}, QueueRef{buffer->queue});
    update_in_place(chain, tensor_tile(builder, *buffer, buffer->stages > 1 ? stage : nullptr), present);
    queues.insert(buffer->queue);
  }
  remove_dead_code(region, [&](const Op& op) { return op.is(OpKind::Mma) ? has_effect(op) : is_step_of(op, queues); });
  // The consumers wait for the last sums. A later release must have arrived before the block leaves.
  const Op* last = nullptr;
  walk(region, [&](Op& op) { last = std::holds_alternative<QueueRef>(op.attributes) ? &op : last; });
  if (last->is(OpKind::QueueCommit)) return;
  Builder at_end(region.yield());
  at_end.location = nullptr;
  at_end.create(OpKind::MmaWait, {}, {}, Pending{});
}

void take_sums_from_issuer(Block& consumers, llvm::ArrayRef<SumChain> chains, llvm::ArrayRef<Buffer*> buffers,
                           Queues queues) {
  llvm::DenseSet<const Op*> waits;
  for (const auto [chain, buffer] : llvm::zip(chains, buffers)) {
    Value* present = presence_of_sums(chain).back();
    Builder builder = after_end(chain);
    Value* stage = next_stage(builder, OpKind::QueueWait, buffer->queue);
    load_end(chain, builder, tensor_tile(builder, *buffer, buffer->stages > 1 ? stage : nullptr), present);
    builder.create(OpKind::QueueRelease, {stage}, {}, QueueRef{buffer->queue});
    for (const Value* sum : chain.awaited) waits.insert(sum->op());
  }
  remove_dead_code(consumers, [&](const Op& op) { return has_effect(op) && !waits.contains(&op); });
  for (const Op* slot : collect(consumers, OpKind::Slot)) queues.remove(slot->as<BufferRef>().buffer->queue);
  remove_dead_code(consumers, [&](const Op& op) { return has_effect(op) && !is_step_of(op, queues); });
}

}  // namespace

void split_off_issuer(Kernel& kernel, const Plan& plan) {
  Schedule& schedule = kernel.schedule;
  if (!schedule.producer_warps) return;
  const std::vector<Op*> roles = collect(kernel.body, OpKind::Role);
  Block& consumers = roles.back()->region();
  const std::vector<SumChain> chains = chains_to_issue(consumers);
  Queues queues;
  for (const SumChain& chain : chains) {
    for (const Op* mma : chain.mmas)
      queues.insert_range(std::array{buffer_of(mma->operand(0)).queue, buffer_of(mma->operand(1)).queue});
  }
  if (chains.empty() || !can_follow(kernel, consumers, chains, queues)) return;
  const std::vector<Buffer*> buffers = add_sum_queues(kernel, plan, chains);

  // It is the producer's neighbour, in the same warpgroup if that gives its registers away.
  auto& producer = roles.front()->as<RoleAttributes>();
  producer.warps = 1;
  schedule.producer_warps = std::max(schedule.producer_warps, 2);
  Builder builder(roles.back());
  Block& issuer = builder
                      .create(OpKind::Role, {}, {},
                              RoleAttributes{.name = "issuer",
                                             .first_warp = producer.first_warp + 1,
                                             .warps = 1,
                                             .single_thread = true,
                                             .registers = producer.registers,
                                             .is_issuer = true})
                      ->add_region();
  Cloner().clone(consumers, issuer);
  build_issuer(issuer, buffers, queues);
  take_sums_from_issuer(consumers, chains, buffers, queues);
}

}  // namespace tile2cu::transforms
