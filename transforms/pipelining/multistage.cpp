// Gives each cp.async its wait. In a counted loop, copies whose addresses follow from the index run some iterations
// ahead, through a queue of buffers. The others are awaited just before their tile is needed, by such a loop's own wait
// if that comes in time.
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "transforms/cost/budget.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/copies.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

std::optional<Obstacle> obstacle_to_running_ahead(const Kernel& kernel, const Op& copy, const Op& loop) {
  if (!loop.is(OpKind::For))
    return Obstacle{"the number of iterations is not known when the loop starts", "write it as a loop over ct::irange"};
  if (&loop != copy.parent() || access_of(copy).shared->block() != copy.block())
    return Obstacle{"the load stands in a branch", "load in every iteration, under a mask if need be"};
  if (can_run_ahead(kernel, copy, loop)) return std::nullopt;
  if (const auto others = conflicts_in(kernel, loop.region(), copy); !others.empty())
    return interference(copy, *others.front());
  return Obstacle{"its address or its mask depends on what the loop computes or writes",
                  "compute them from the loop's index"};
}

Pending pending(int groups, llvm::ArrayRef<Op*> copies) {
  Pending wait{groups};
  for (const Op* copy : copies) wait.buffers.push_back(&buffer_of(access_of(*copy).shared));
  return wait;
}

class Pipeline {
 public:
  Pipeline(Op& loop, llvm::ArrayRef<Op*> copies, int stages) : loop_(loop), copies_(copies), stages_(stages) {}

  /// Gives the loop ahead of this one, which starts the first copies.
  Op* build() {
    Block& body = loop_.region();
    Builder builder(&loop_);
    Value* zero = builder.integer(Scalar::I32, 0);
    Op* prologue =
        builder.counted_loop(zero, builder.integer(Scalar::I32, stages_ - 1), builder.integer(Scalar::I32, 1));
    prologue->as<LoopHints>().unroll = 0;
    Value* early = prologue->region().argument(0);
    early->name = "stage";
    Builder inside(Builder(prologue->region(), loop_.location).yield());
    issue(inside, loop_.operand(0), early, early);

    Value* stage = add_carried(loop_, zero);
    stage->name = "stage";
    builder = Builder(body.front());
    builder.location = copies_.front()->location;
    builder.create(OpKind::CopyWait, {}, {}, pending(stages_ - 2, copies_));
    // Behind the start of a wgmma, the copies cost the tensor cores nothing.
    const std::vector<Op*> waits = collect(body, OpKind::MmaWait);
    if (!waits.empty() && waits.front()->parent() == &loop_) builder = Builder(waits.front());
    Value* refilled = builder.math(Math::Remainder, builder.math(Math::Add, stage, stages_ - 1), stages_);
    refilled->name = "refill";
    issue(builder, body.argument(0), builder.integer(Scalar::I32, stages_ - 1), refilled);
    builder = Builder(body.yield());
    builder.location = nullptr;
    body.yield()->add_operand(builder.math(Math::Remainder, builder.math(Math::Add, stage, 1), stages_));

    for (Op* copy : copies_) {
      Op* tile = slot_of(access_of(*copy).shared);
      tile->add_operand(stage);
      tile->as<BufferRef>().buffer->stages = stages_;
      copy->erase();
    }
    return prologue;
  }

 private:
  /// Starts the copies of the iteration `distance` after `index`, if there is one. The group is closed either way.
  void issue(Builder& builder, Value* index, Value* distance, Value* stage) {
    const Element type = index->element();
    ScalarAnalysis facts;
    const Range reach{facts.range(loop_.operand(0)).low,
                      facts.range(loop_.operand(1)).high + stages_ * facts.range(loop_.operand(2)).high};
    const Element wide = (reach.fits(type) && type.bits() >= 32) || type.bits() == 64 ? type : Scalar::I64;
    Value* ahead = builder.math(
        Math::Add, {builder.convert(index, wide), builder.math(Math::Mul, {builder.convert(distance, wide),
                                                                           builder.convert(loop_.operand(2), wide)})});
    Op* guard = builder.branch(builder.math(Math::Less, {ahead, builder.convert(loop_.operand(1), wide)}));
    Builder(guard->region(1), nullptr).yield();
    Builder inside(guard->region(0), builder.location);
    Cloner cloner;
    Value* later = inside.convert(ahead, type);
    if (later != index && later != distance && later->op()) later->name = "next_" + loop_.region().argument(0)->name;
    cloner.map(loop_.region().argument(0), later);
    for (const Op* copy : copies_) {
      Value* tile = access_of(*copy).shared;
      cloner.map(tile, slot(inside, buffer_of(tile), stage));
      for (Value* operand : copy->operands()) cloner.clone_with_operands(operand, loop_.region(), inside);
      cloner.clone(*copy, inside);
    }
    inside.yield();
    builder.create(OpKind::CopyCommit);
  }

  Op& loop_;
  llvm::ArrayRef<Op*> copies_;
  int stages_;
};

/// Of each pipelined loop, the one ahead of it.
using Prologues = llvm::DenseMap<const Op*, Op*>;

/// Lets `copy` join the first group of a pipelined loop, if nothing needs it to be complete before that loop's wait.
bool join_pipeline(const Kernel& kernel, Op& copy, const Prologues& prologues) {
  const std::vector<Op*> readers = users_through_views(access_of(copy).shared);
  std::vector<Op*> dependents = conflicts_in(kernel, *copy.block(), copy);
  llvm::append_range(dependents, readers);
  Op* loop = deadline_of(kernel, copy);
  while (!prologues.contains(loop)) {
    if (!trip_count(*loop)) return false;
    const Block& body = loop->region();
    loop = body.yield();
    for (Op* dependent : dependents) {
      if (Op* here = dependent->ancestor_in(&body); here && here->is_before(*loop)) loop = here;
    }
  }
  if (!trip_count(*loop)) {
    // A loop that does not run waits for nothing, so then the copy must not start.
    const auto is_in_loop = [&](Op* reader) { return reader == &copy || loop->region().contains(reader->block()); };
    Op* prologue = prologues.lookup(loop);
    if (loop->block() != copy.block() || !llvm::all_of(readers, is_in_loop)) return false;
    Builder builder(prologue);
    builder.location = copy.location;
    Op* guard = builder.branch(builder.math(Math::Less, {loop->operand(0), loop->operand(1)}));
    Builder(guard->region(1), nullptr).yield();
    copy.move_before(Builder(guard->region(0), copy.location).yield());
  }
  collect(loop->region(), OpKind::CopyWait)
      .front()
      ->as<Pending>()
      .buffers.push_back(&buffer_of(access_of(copy).shared));
  return true;
}

}  // namespace

void pipeline_copies(Kernel& kernel, const Plan& plan) {
  llvm::MapVector<Op*, std::vector<Op*>> by_loop;
  for (Op* copy : collect(kernel.body, OpKind::CopyAsync)) {
    const Buffer& buffer = buffer_of(access_of(*copy).shared);
    if (buffer.is_resident || buffer.queue) continue;
    Op* loop = enclosing_loop(*copy);
    const auto obstacle = loop ? obstacle_to_running_ahead(kernel, *copy, *loop) : std::nullopt;
    if (obstacle) remark(kernel, *copy, kPipelining, *obstacle);
    by_loop[obstacle ? nullptr : loop].push_back(copy);
  }

  std::vector<Op*> in_place;
  Prologues prologues;
  for (const auto& [loop, copies] : by_loop) {
    int64_t bytes = 0;
    for (const Op* copy : copies) bytes += buffer_of(access_of(*copy).shared).stage_bytes();
    const bool is_light =
        llvm::all_of(copies, [](const Op* copy) { return buffer_of(access_of(*copy).shared).is_streamed; });
    constexpr int64_t kSmallStage = 8 * 1024;
    const int stages = loop ? pipeline_stages(kernel, plan, *loop, bytes, is_light && bytes <= kSmallStage ? 4 : 3) : 1;
    if (stages > 1) {
      prologues[loop] = Pipeline(*loop, copies, stages).build();
    } else {
      llvm::append_range(in_place, copies);
    }
  }

  llvm::MapVector<Op*, std::vector<Op*>> by_deadline;
  for (Op* copy : in_place) {
    if (!join_pipeline(kernel, *copy, prologues)) by_deadline[deadline_of(kernel, *copy)].push_back(copy);
  }
  for (const auto& [deadline, copies] : by_deadline) {
    Builder builder(deadline);
    builder.location = copies.back()->location;
    builder.create(OpKind::CopyCommit);
    builder.create(OpKind::CopyWait, {}, {}, pending(0, copies));
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
