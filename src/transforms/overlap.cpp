// Keeps the tensor cores busy across iterations. In a loop that does nothing with its sums but add products of ring
// stages to them, an iteration waits only for the products of the one before, and releases that one's stages.
// Where it reads no ring, it waits for nothing.
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// The waits between the argument and the yield of a carried value, if it passes through nothing but wgmma and loops of
/// wgmma.
std::vector<Op*> accumulation(const Carried& faces) {
  std::vector<Op*> waits;
  const Value* sum = faces.argument;
  while (sum->uses().size() == 1 && sum->uses()[0].user->block() == faces.argument->block()) {
    const Use use = sum->uses()[0];
    if (use.user == faces.next.user && use.index == faces.next.index) return waits;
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

/// The rings whose stages the products in `body` read; none if an operand does not last until the end of the next
/// iteration.
std::optional<std::vector<const Ring*>> rings_read(const Block& body) {
  std::vector<const Ring*> rings;
  for (const Op* product : collect(body, OpKind::Mma)) {
    if (product->as<Product>().unit != MmaUnit::Warpgroup) continue;
    if (product->as<Product>().from_registers || !product->as<Product>().forms[0].group_rows) return std::nullopt;
    for (const Value* operand : product->operands().take_front(2)) {
      if (outlives_loop(operand, body)) continue;
      const Ring* ring = buffer_of(operand).ring;
      if (!ring || ring->stages < 2 || ring->read_by_threads) return std::nullopt;
      rings.push_back(ring);
    }
  }
  return rings;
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
  const std::vector<Op*> all_waits = collect(body, OpKind::MmaWait);
  size_t awaited = 0;
  for (const Op* wait : all_waits) awaited += wait->result_count() + !wait->result_count();
  const auto rings = rings_read(body);
  if (waits.empty() || waits.size() != awaited || !rings) return;
  // The wait of a lagging release counts this iteration's groups, which inner loops would hide.
  if (!rings->empty() && llvm::any_of(waits, [](const Op* wait) { return !wait->previous()->is(OpKind::Mma); })) return;

  Builder at_end(body.yield()), before(&loop), after = Builder::after(&loop);
  at_end.location = after.location = nullptr;
  if (!rings->empty()) at_end.create(OpKind::MmaWait, {}, {}, Pending{static_cast<int>(waits.size())});
  for (Op* wait : all_waits) {
    for (Value* result : wait->results()) result->replace_uses_with(wait->operand(result->index()));
    wait->erase();
  }
  Op* drain = after.create(OpKind::MmaWait, {}, {}, Pending{});
  for (Value* sum : sums) {
    sum->replace_uses_with(&drain->add_result(sum->type)->describe_as(*sum));
    drain->add_operand(sum);
  }
  for (Op* release : body.ops()) {
    if (!release->is(OpKind::RingRelease) || !llvm::is_contained(*rings, release->as<RingRef>().ring)) continue;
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
  const std::vector<Op*> loops = collect(kernel.body, OpKind::For);
  for (Op* loop : llvm::reverse(loops)) overlap(*loop);
}

}  // namespace tile2cu::transforms
