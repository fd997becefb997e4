// Places barriers and proxy fences, from the effects that operations declare (`effects_of`) and nothing else.
//
// A barrier goes before each operation that conflicts with what threads have finished since the last one, and ahead of
// a loop if the cause lies ahead of it. Then each is held against all paths through it: it goes away if no hazard needs
// it, and else names them. Queues are guarded by their mbarriers, and count only where other buffers reuse their
// memory.
//
//   write_shared %tile, %x               write_shared %tile, %x
//   for ... {                     ->     proxy_fence
//     %sum = mma %tile, ...              barrier text="tile is whole"
//   }                                    for ... { %sum = mma %tile, ... }
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringSet.h>

#include <map>

#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/passes.h"
#include "transforms/sync/fences.h"
#include "transforms/sync/hazards.h"

namespace tile2cu::transforms {
namespace {

class BarrierPlacer {
 public:
  explicit BarrierPlacer(const Kernel& kernel) : kernel_(kernel), paths_(kernel) {}

  void run(const Block& team) {
    prepare(team);
    Sightings pending;
    place(team, pending);
    prune(team);
  }

 private:
  /// Each effect is held against all that are pending, so a barrier ends a longer run.
  static constexpr size_t kMostPending = 512;

  /// Gives each loop, the innermost first, the barriers that its own iterations need.
  void prepare(const Block& block) {
    for (Op* op : block.ops()) {
      // Readers of a copy may stand in many branches. One barrier behind its wait serves them all.
      const auto is_copied = [](const Effect& effect) { return effect.agent == Agent::AsyncCopy; };
      if (llvm::any_of(paths_.effects(*op).finished, is_copied)) add_barrier(Builder::after(op));
      if (!op->is(OpKind::If) && !is_loop(*op)) continue;
      for (const auto& region : op->regions()) prepare(*region);
      if (!is_loop(*op)) continue;
      Sightings pending;
      place(op->region(), pending);
      pending = paths_.in_other_iterations(*op, Direction::Backward);
      place(op->region(), pending);
    }
  }

  void place(const Block& block, Sightings& pending) {
    for (Op* op : block.ops()) {
      if (op->is(OpKind::If)) {
        Sightings otherwise = pending;
        place(op->region(0), pending);
        place(op->region(1), otherwise);
        merge(pending, otherwise);
        continue;
      }
      Sightings started;
      paths_.cross(*op, Direction::Forward, started);
      if (!started.empty()) separate(pending, *op, started);
      pass(*op, pending);
    }
  }

  void separate(Sightings& pending, Op& op, const Sightings& started) {
    const Hazards hazards(kernel_, pending, started);
    if (hazards.scope() == Scope::Team) return pass(add_barrier(Builder(&op)), pending);
    if (pending.size() >= kMostPending)
      return pass(*Builder(&op).create(OpKind::Barrier, {}, {}, Text{"all earlier accesses are done"}), pending);
    if (hazards.scope() == Scope::Warp)
      pass(*Builder(&op).create(OpKind::WarpBarrier, {}, {}, Text{hazards.description()}), pending);
  }

  void pass(const Op& op, Sightings& pending) {
    Sightings finished;
    if (!paths_.cross(op, Direction::Backward, finished)) pending.clear();
    if (paths_.effects(op).joins == Scope::Warp) {
      for (Sighting& sighting : pending) sighting.is_behind_warp_barrier = true;
    }
    merge(pending, finished);
  }

  Op& add_barrier(Builder builder) {
    Op* barrier = builder.create(OpKind::Barrier, {}, {}, Text{});
    tentative_.insert(barrier);
    return *barrier;
  }

  static int loop_depth(const Op* op) { return op ? is_loop(*op) + loop_depth(op->parent()) : 0; }

  Hazards hazards_at(const Op& barrier) {
    return {kernel_, paths_.around(barrier, Direction::Backward), paths_.around(barrier, Direction::Forward)};
  }

  /// Where either of two barriers would do, the one that runs more often goes, or else the earlier.
  void prune(const Block& team) {
    std::multimap<int, Op*, std::greater<>> barriers;
    for (Op* barrier : collect(team, OpKind::Barrier)) {
      if (tentative_.contains(barrier)) barriers.emplace(loop_depth(barrier), barrier);
    }
    std::vector<Op*> needed;
    for (Op* barrier : llvm::make_second_range(barriers))
      hazards_at(*barrier).scope() == Scope::None ? barrier->erase() : needed.push_back(barrier);
    // Those that stay have taken over the hazards of the others.
    for (Op* barrier : needed) barrier->as<Text>().text = hazards_at(*barrier).description();
  }

  const Kernel& kernel_;
  Paths paths_;
  llvm::DenseSet<const Op*> tentative_;
};

/// Comments must call the buffers what the output does, which numbers those of one name.
void number_namesakes(const Schedule& schedule) {
  llvm::StringSet<> taken;
  for (Buffer* buffer : schedule.members) {
    const std::string wish = buffer->name;
    for (int number = 2; !taken.insert(buffer->name).second; ++number) buffer->name = cat(wish, "_", number);
  }
}

}  // namespace

void synchronize(Kernel& kernel, const Plan& /*plan*/) {
  number_namesakes(kernel.schedule);
  std::vector<Block*> teams{&kernel.body};
  for (const Op* role : collect(kernel.body, OpKind::Role)) {
    if (!role->as<RoleAttributes>().single_thread) teams.push_back(&role->region());
  }
  for (const Block* team : teams) BarrierPlacer(kernel).run(*team);
  place_fences(kernel, teams);
}

}  // namespace tile2cu::transforms
