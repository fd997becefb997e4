// Keeps the tensor cores busy across iterations. In a loop that does nothing with its sums but add products of ring
// stages to them, an iteration waits only for the products of the one before, and releases that one's stages.
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// The waits between the argument and the yield of a carried value, if it passes through nothing but wgmma.
std::vector<Op*> accumulation(const Carried& faces) {
  std::vector<Op*> waits;
  const Value* sum = faces.argument;
  while (sum->uses().size() == 1 && sum->uses()[0].user->block() == faces.argument->block()) {
    const Use use = sum->uses()[0];
    if (use.user == faces.next.user && use.index == faces.next.index) return waits;
    if (!use.user->is(OpKind::Mma) || use.index != 2 || !use.user->next()->is(OpKind::MmaWait) ||
        use.user->result()->layout != sum->layout)
      break;
    sum = waits.emplace_back(use.user->next())->result();
  }
  return {};
}

/// Whether an operand stays as it is until the end of the next iteration.
bool outlives_iteration(const Value* operand, const Block& body) {
  if (operand->storage != Storage::Shared) return false;
  const Buffer& buffer = buffer_of(operand);
  return slot_of(operand)->block() != &body || (buffer.ring && buffer.stages > 1 && !buffer.ring->read_by_threads);
}

void release_if_any(Builder& builder, Value* stage, const RingRef& ring) {
  Op* guard = builder.branch(builder.math(Math::GreaterEqual, stage, 0));
  Builder inside(guard->region(0), builder.location);
  inside.create(OpKind::RingRelease, {stage}, {}, ring);
  inside.yield();
  Builder(guard->region(1), nullptr).yield();
}

void overlap(Op& loop) {
  Block& body = loop.region();
  std::vector<Op*> waits;
  Values sums;
  for (Value* result : loop.results()) {
    const std::vector<Op*> found = accumulation(*carried(result));
    llvm::append_range(waits, found);
    if (!found.empty()) sums.push_back(result);
  }
  if (waits.empty() || waits.size() != collect(body, OpKind::MmaWait).size()) return;
  std::vector<const Ring*> rings;
  for (const Op* wait : waits) {
    for (const Value* operand : wait->previous()->operands().take_front(2)) {
      if (!outlives_iteration(operand, body)) return;
      if (slot_of(operand)->block() == &body) rings.push_back(buffer_of(operand).ring);
    }
  }

  Builder at_end(body.yield()), before(&loop), after = Builder::after(&loop);
  at_end.location = after.location = nullptr;
  at_end.create(OpKind::MmaWait, {}, {}, Pending{static_cast<int>(waits.size())});
  for (Op* wait : waits) {
    wait->result()->replace_uses_with(wait->operand(0));
    wait->erase();
  }
  Op* drain = after.create(OpKind::MmaWait, {}, {}, Pending{});
  for (Value* sum : sums) {
    sum->replace_uses_with(&drain->add_result(sum->type)->describe_as(*sum));
    drain->add_operand(sum);
  }
  for (Op* release : body.ops()) {
    if (!release->is(OpKind::RingRelease) || !llvm::is_contained(rings, release->as<RingRef>().ring)) continue;
    Value* previous = add_carried(loop, before.integer(Scalar::I32, -1));
    previous->name = "previous_stage";
    body.yield()->add_operand(release->operand(0));
    release_if_any(at_end, previous, release->as<RingRef>());
    release_if_any(after, loop.results().back(), release->as<RingRef>());
    release->erase();
  }
}

}  // namespace

void overlap_products(Kernel& kernel, const Attempt& /*attempt*/) {
  for (Op* loop : collect(kernel.body, OpKind::For)) overlap(*loop);
}

}  // namespace tile2cu::transforms
