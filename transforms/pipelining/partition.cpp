// Splits a kernel into two roles, which both follow the program's control flow. The producer issues the TMA loads and
// the cp.async that are marked as its, and the consumers do the rest. A scalar that the producer needs but cannot
// compute, such as a tile's number from an atomic counter, comes to it through a queue.
//
//   for k {                         role producer { for k { acquire; tma_load } }
//     tma_load; mma                 role consumers { for k { wait; mma; release } }
//   }
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/cost/registers.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/pipelining/lookahead.h"
#include "transforms/pipelining/producer_copies.h"
#include "transforms/pipelining/queues.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Where an MMA runs an iteration late, all sums of its loop and its register operand are live at once.
int64_t registers_for_late_mmas(const Kernel& kernel, const Plan& plan) {
  if (!kernel.target().reallocates_registers || plan.pinned.blocks.value_or(plan.blocks) > 1) return 0;
  int64_t most = 0;
  for (const Op* loop : loops_inside_out(kernel.body)) {
    int64_t sums = 0, operands = 0;
    for (const Op* mma : collect(loop->region(), OpKind::Mma)) {
      if (!is_asynchronous_mma(*mma) || enclosing_loop(*mma) != loop) continue;
      const bool is_late = mma->as<MmaAttributes>().from_registers;
      // One that starts from zero is added to a carried sum afterwards.
      const int copies = defined_by(mma->operand(2), OpKind::MmaWait) ? 0 : is_late && is_zero(mma->operand(2)) ? 2 : 1;
      sums += copies * registers_of(*mma->result());
      operands += registers_of(*mma->operand(0));
    }
    if (operands > 0) most = std::max(most, sums + operands + kScalarRegisters + 2 * kMmaHeadroom);
  }
  return most;
}

/// If the consumers need more registers than an even split gives, the producer is a warpgroup that hands its own over.
/// One that copies keeps more, as far as the consumers can spare them.
std::pair<RoleAttributes, RoleAttributes> plan_roles(const Kernel& kernel, const Plan& plan, bool copies) {
  const int warps = kernel.schedule.warps;
  RoleAttributes producer{"producer", warps, copies ? kCopyingWarps : 1, !copies}, consumer{"consumers", 0, warps};
  const int64_t late = registers_for_late_mmas(kernel, plan);
  if (warps % 4 != 0 || warps < 8 || warps > 16 ||
      (!is_short_of_registers(kernel, kernel.body, warps, warps + producer.warps) && late <= register_limit(warps + 1)))
    return {producer, consumer};
  producer.warps = 4;
  const int64_t needed = std::max<int64_t>(late, accumulator_registers(kernel, kernel.body, warps) + kOperandRegisters);
  producer.registers = copies ? kCopyingRegisters : kProducerRegisters;
  while (producer.registers > kProducerRegisters &&
         registers_after_handover(warps, warps + 4, producer.registers) < needed)
    producer.registers -= Limits().register_unit;
  consumer.registers = registers_after_handover(warps, warps + 4, producer.registers);
  return {producer, consumer};
}

Buffer& add_scalar_queue(Kernel& kernel, const Value& scalar) {
  constexpr int kDepth = 2;
  const std::string name = (scalar.name.empty() ? "scalar" : scalar.name) + "_for_producer";
  Buffer& buffer =
      kernel.schedule.buffers.emplace_back(Buffer{.name = name, .type = {scalar.element(), {1}}, .order = {0}});
  buffer.location = scalar.op()->location;
  buffer.stages = kDepth;
  buffer.queue =
      &kernel.schedule.queues.emplace_back(Queue{.name = name, .stages = kDepth, .is_channel = true, .depth = kDepth});
  return buffer;
}

/// Gives the operations on the queue.
std::array<Op*, 3> send(const Kernel& kernel, Value* scalar, Buffer& buffer) {
  Builder builder = Builder::after(scalar->op());
  Op* acquire = builder.create(OpKind::QueueAcquire, {}, {Type{Scalar::I32}}, QueueRef{buffer.queue});
  Value* tile = builder.create(OpKind::Broadcast, {scalar}, {buffer.type})->result();
  tile->storage = Storage::Rematerialized;
  Op* write = write_shared(kernel, builder, slot(builder, buffer, acquire->result()), tile);
  return {acquire, write, builder.create(OpKind::QueueCommit, {acquire->result()}, {}, QueueRef{buffer.queue})};
}

std::array<Op*, 3> receive(Value* scalar, Buffer& buffer) {
  Builder builder = Builder::after(scalar->op());
  Op* wait = builder.create(OpKind::QueueWait, {}, {Type{Scalar::I32}}, QueueRef{buffer.queue});
  Value* tile = read_shared(builder, slot(builder, buffer, wait->result()), Layout::replicated(1));
  scalar->replace_uses_with(&builder.reshape(tile, {})->describe_as(*scalar));
  return {wait, tile->op(), builder.create(OpKind::QueueRelease, {wait->result()}, {}, QueueRef{buffer.queue})};
}

}  // namespace

void partition_roles(Kernel& kernel, const Plan& plan) {
  std::vector<Op*> loads;
  walk(kernel.body, [&](Op& op) {
    if (is_producers_load(op)) loads.push_back(&op);
  });
  if (loads.empty() || !kernel.schedule.queues.empty()) return;
  const bool copies = llvm::any_of(loads, [](const Op* load) { return load->is(OpKind::CopyAsync); });
  const auto [forwarded, obstacle] = producer_needs(kernel, loads, copies ? Producer::Warpgroup : Producer::Thread);
  if (obstacle) throw InternalError("a producer cannot make a load: " + obstacle->reason, loads.front()->location);
  build_queues(kernel, plan, loads);
  std::vector<Buffer*> mailboxes;
  for (const Value* scalar : forwarded) mailboxes.push_back(&add_scalar_queue(kernel, *scalar));
  const auto [producer, consumer] = plan_roles(kernel, plan, copies);
  kernel.schedule.producer_warps = producer.warps;

  const std::vector<Op*> body = kernel.body.ops();
  Builder builder(kernel.body.yield());
  builder.location = nullptr;
  for (const RoleAttributes& role : {producer, consumer}) {
    Block& region = builder.create(OpKind::Role, {}, {}, role)->add_region();
    Builder inside(region, nullptr);
    Cloner cloner;
    for (const Op* op : body) cloner.clone(*op, inside);
    const bool produces = is_producer(kernel, role);
    llvm::DenseSet<const Op*> messages;
    for (const auto [scalar, buffer] : llvm::zip(forwarded, mailboxes))
      messages.insert_range(produces ? receive(cloner[scalar], *buffer) : send(kernel, cloner[scalar], *buffer));
    remove_dead_code(region, [&](const Op& op) {
      const bool is_producers = is_producers_load(op) || op.is(OpKind::QueueAcquire) || op.is(OpKind::QueueCommit);
      return messages.contains(&op) || (has_effect(op) && is_producers == produces);
    });
  }
  for (Op* op : llvm::reverse(llvm::drop_end(body))) op->erase();
}

}  // namespace tile2cu::transforms
