// Splits a kernel with TMA loads into two roles. The producer follows the program's control flow and issues the loads
// into rings; the consumers wait for a stage just before its first use, and release it after its last.
// Loads that are first needed together share a ring.
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/clone.h"
#include "ir/effects.h"
#include "transforms/passes.h"
#include "transforms/support/budget.h"
#include "transforms/support/buffers.h"
#include "transforms/support/dead_code.h"

namespace tile2cu::transforms {
namespace {

bool is_producers(const Op& op) { return op.is(OpKind::TmaLoad) || op.is(OpKind::RingAcquire); }

void sink_with_views(Op& tile, Op* deadline) {
  if (tile.block() != deadline->block() || !tile.is_before(*deadline)) return;
  tile.move_before(deadline);
  for (const Use& use : tile.result()->uses()) {
    if (is_view(*use.user)) sink_with_views(*use.user, deadline);
  }
}

void build_ring(Kernel& kernel, llvm::ArrayRef<Op*> loads, Op* deadline, int stages) {
  Ring& ring = kernel.schedule.rings.emplace_back(Ring{buffer_of(access_of(*loads.front()).shared).name, stages});
  const auto next_stage = [&](OpKind kind, Op* before) {
    Value* stage = Builder(before).create(kind, {}, {Type{Scalar::I32}}, RingRef{&ring})->result();
    stage->name = "stage";
    return stage;
  };
  Value *filled = next_stage(OpKind::RingAcquire, loads.front()), *read = next_stage(OpKind::RingWait, deadline);
  Op* last_reader = read->op();
  for (Op* load : loads) {
    Access access = access_of(*load);
    Value* tile = access.shared;
    Buffer& buffer = buffer_of(tile);
    buffer.ring = &ring;
    buffer.stages = stages;
    ring.bytes += buffer.type.size() * buffer.type.element.bytes();
    Builder builder(load);
    access.shared = slot(builder, buffer, filled);
    set_access(*load, access);

    tile->op()->add_operand(read);
    sink_with_views(*tile->op(), deadline);
    for (Op* user : users_through_views(tile)) {
      const bool is_asynchronous = user->is(OpKind::Mma) && user->as<Product>().unit == MmaUnit::Warpgroup;
      ring.read_by_threads |= !is_asynchronous;
      Op* done = (is_asynchronous ? user->next() : user)->ancestor_in(load->block());
      if (last_reader->is_before(*done)) last_reader = done;
    }
  }
  Builder::after(last_reader).create(OpKind::RingRelease, {read}, {}, RingRef{&ring});
}

void build_rings(Kernel& kernel, const Attempt& attempt, llvm::ArrayRef<Op*> loads) {
  llvm::MapVector<Op*, std::vector<Op*>> by_deadline;
  llvm::DenseMap<const Op*, int64_t> loop_bytes;
  for (Op* load : loads) {
    by_deadline[deadline_of(kernel, *load)].push_back(load);
    loop_bytes[enclosing_loop(*load)] += buffer_of(access_of(*load).shared).stage_bytes();
  }
  for (const auto& [deadline, group] : by_deadline) {
    // Small stages are better spent on a second block for the multiprocessor than on depth.
    constexpr int64_t kLargeStage = 24 * 1024;
    const Op* loop = enclosing_loop(*deadline);
    const int64_t bytes = loop_bytes[loop];
    build_ring(kernel, group, deadline,
               loop ? pipeline_stages(kernel, attempt, *loop, bytes, bytes >= kLargeStage ? 6 : 4) : 1);
  }
  if (kernel.schedule.rings.size() == 1) kernel.schedule.rings.front().name.clear();
}

/// If the consumers need more registers than an even split gives, the producer is a warpgroup that hands its own over.
std::pair<RoleAttributes, RoleAttributes> plan_roles(const Kernel& kernel) {
  constexpr int kProducerRegisters = 40, kHeadroom = 32, kMostForConsumers = 232;
  const int warps = kernel.schedule.warps;
  RoleAttributes producer{"producer", warps, 1, true}, consumer{"consumers", 0, warps};
  if (kernel.target().has_wgmma && warps % 4 == 0 && warps >= 8 && warps <= 16 &&
      product_registers(kernel, warps) + kHeadroom > register_limit(warps + 1)) {
    const int pool = register_limit(warps + 4) * (warps / 4 + 1);
    producer.warps = 4;
    producer.registers = kProducerRegisters;
    consumer.registers = std::min((pool - kProducerRegisters) / (warps / 4) / 8 * 8, kMostForConsumers);
  }
  return {producer, consumer};
}

}  // namespace

void specialize_warps(Kernel& kernel, const Attempt& attempt) {
  const std::vector<Op*> loads = collect(kernel.body, OpKind::TmaLoad);
  if (loads.empty()) return;
  build_rings(kernel, attempt, loads);

  const auto [producer, consumer] = plan_roles(kernel);
  kernel.schedule.producer_warps = producer.warps;
  const std::vector<Op*> body = kernel.body.ops();
  Builder builder(kernel.body.yield());
  builder.location = nullptr;
  for (const RoleAttributes& role : {producer, consumer}) {
    Block& region = builder.create(OpKind::Role, {}, {}, role)->add_region();
    Builder inside(region, nullptr);
    Cloner cloner;
    for (const Op* op : body) cloner.clone(*op, inside);
    remove_dead_code(region, [&](const Op& op) { return has_effect(op) && is_producers(op) == role.single_thread; });
  }
  for (Op* op : llvm::reverse(llvm::drop_end(body))) op->erase();
}

}  // namespace tile2cu::transforms
