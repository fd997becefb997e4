// Places barriers and proxy fences. It follows what threads have read and written since the last barrier, in shared
// and in global memory, and puts a barrier before an operation that conflicts with any of it.
//
// Queues between roles are guarded by their mbarriers; here they count only where another buffer reuses their memory.
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "ir/sorting.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"
#include "transforms/sync/remove_redundant.h"

namespace tile2cu::transforms {
namespace {

struct Effect {
  /// An access through a pointer, or an opaque operation.
  const Op* access = nullptr;
  const Buffer* buffer = nullptr;
  bool writes = false;
  /// It happened in an earlier iteration, where the same values meant other addresses.
  bool is_stale = false;

  bool operator==(const Effect&) const = default;
};

using Effects = std::vector<Effect>;

/// Each access is held against all that are pending, so a barrier ends a longer run.
constexpr size_t kMostPending = 512;

void merge(Effects& into, const Effects& more) {
  const size_t known = into.size();
  for (const Effect& effect : more) {
    if (!llvm::is_contained(llvm::ArrayRef(into).take_front(known), effect)) into.push_back(effect);
  }
}

/// Whether each address that both accesses touch belongs to one and the same thread.
bool stay_in_one_thread(const Op& a, const Op& b, int warps) {
  if (is_opaque(a) || is_opaque(b)) return false;
  const auto &first = a.as<AccessAttributes>(), &second = b.as<AccessAttributes>();
  if (first.shape.empty()) return second.shape.empty() && a.is(OpKind::Store) && b.is(OpKind::Store);
  const auto is_plain = [](const Op& op) { return op.is(OpKind::Load) || op.is(OpKind::Store); };
  if (!is_plain(a) || !is_plain(b) || first.shape != second.shape || first.axes != second.axes ||
      !first.transfer.layout.same_threads(second.transfer.layout) ||
      !first.transfer.layout.unused_digits(warps).empty()) {
    return false;
  }
  // One of them is a store, so no two of its active elements have one address.
  const Access x = access_of(a), y = access_of(b);
  return x.base == y.base && x.offsets == y.offsets && x.mask == y.mask &&
         llvm::equal(x.dimensions, y.dimensions, [](const Dimension& p, const Dimension& q) {
           return p.origin == q.origin && p.stride == q.stride && p.first == q.first && p.end == q.end;
         });
}

/// The accesses to an array are followed one by one, and a channel has its mbarriers.
bool is_guarded_otherwise(const Buffer& buffer) {
  return buffer.is_array || (buffer.queue && buffer.queue->is_channel);
}

class Synchronizer {
 public:
  explicit Synchronizer(Kernel& kernel) : kernel_(kernel) {
    walk(kernel.body, [&](Op& op) {
      if (!reads_descriptors(op)) return;
      for (const Value* operand : op.operands()) {
        if (operand && operand->storage == Storage::Shared) read_asynchronously_.insert(&buffer_of(operand));
      }
    });
    for (const Op* copy : collect(kernel.body, OpKind::CopyAsync)) {
      const Buffer& buffer = buffer_of(access_of(*copy).shared);
      if (buffer.queue && read_asynchronously_.contains(&buffer)) fenced_by_readers_.insert(buffer.queue);
    }
  }

  void run(Block& block, Effects& pending) {
    for (Op* op : block.ops()) {
      if (op->is(OpKind::If)) {
        Effects otherwise = pending;
        run(op->region(0), pending);
        run(op->region(1), otherwise);
        merge(pending, otherwise);
      } else if (is_loop(*op)) {
        run_loop(*op, pending);
      } else if (op->is(OpKind::Specialize)) {
        run_roles(*op, pending);
      } else {
        visit(*op, pending);
      }
    }
  }

 private:
  void run_roles(Op& specialize, Effects& pending) {
    if (!pending.empty()) place_barrier(specialize, "the roles see what came before them", pending);
    if (!visited_.insert(&specialize).second) return;
    for (const Op* role : roles_in(specialize)) {
      Effects own;
      if (!role->as<RoleAttributes>().single_thread) run(role->region(), own);
    }
    if (specialize.next() != kernel_.body.yield())
      Builder::after(&specialize).create(OpKind::Barrier, {}, {}, Text{"all roles have ended"});
  }

  /// Whether the next block of the grid that this one walks to meets the same memory.
  bool outlasts_block(const Effect& effect) const {
    if (!effect.access) return true;
    return is_opaque(*effect.access) || may_be_shared(kernel_, effect.access->operand(0));
  }

  void run_loop(Op& loop, Effects& pending) {
    const bool walks_grid = loop.is(OpKind::For) && loop.as<LoopHints>().walks_grid;
    if (const auto reason = first_read_hazard(loop.region(), pending); reason && !reason->empty())
      place_barrier(loop, *reason, pending);
    // A loop that is met again needs one round only, which keeps the cost of a nest from doubling with each level.
    Effects at_end = pending;
    if (!left_over_.contains(&loop)) {
      run(loop.region(), at_end);
      Effects& left = left_over_[&loop];
      for (Effect effect : at_end) {
        effect.is_stale = effect.access && loop.region().contains(effect.access->block());
        if ((!walks_grid || outlasts_block(effect)) && (effect.is_stale || !effect.access)) left.push_back(effect);
      }
    }
    at_end = pending;
    merge(at_end, left_over_.at(&loop));
    run(loop.region(), at_end);
    const bool may_skip = loop.is(OpKind::For) && !trip_count(loop);
    if (!may_skip) pending.clear();
    merge(pending, at_end);
  }

  static void place_barrier(Op& before, const std::string& reason, Effects& pending) {
    Builder(&before).create(OpKind::Barrier, {}, {}, Text{reason});
    pending.clear();
  }

  /// Why a loop's reads must wait for what came before it, which takes one barrier ahead of the loop. Empty if the loop
  /// will have a barrier of its own by then; none if the block has neither.
  std::optional<std::string> first_read_hazard(const Block& block, const Effects& pending) const {
    for (const Op* op : block.ops()) {
      if (llvm::is_contained({OpKind::Barrier, OpKind::CopyWait, OpKind::ClusterSync}, op->kind)) return "";
      for (const Effect& next : effects_of(*op)) {
        if (next.writes) return "";
        for (const Effect& earlier : pending) {
          if (std::string reason = hazard(earlier, next); !reason.empty()) return reason;
        }
      }
      if (auto reason = is_loop(*op) ? first_read_hazard(op->region(), pending) : std::nullopt) return reason;
    }
    return std::nullopt;
  }

  /// Why `next` must wait for `earlier`; empty if it need not.
  std::string hazard(const Effect& earlier, const Effect& next) const {
    if (next.buffer) {
      if (!earlier.buffer || !earlier.buffer->overlaps(*next.buffer)) return {};
      if (is_guarded_otherwise(*earlier.buffer) || is_guarded_otherwise(*next.buffer))
        return earlier.buffer == next.buffer ? "" : earlier.buffer->name + " is needed no more";
      if (!earlier.writes && !next.writes) return {};
      return cat(earlier.buffer->name, earlier.writes ? " is whole" : " has been read");
    }
    if (!earlier.access || !conflict(kernel_, *earlier.access, *next.access) ||
        (!earlier.is_stale && stay_in_one_thread(*earlier.access, *next.access, warps_at(kernel_, *next.access)))) {
      return {};
    }
    if (is_opaque(*earlier.access)) return "the calls of ordinary CUDA have returned";
    return cat("the ", writes_global(*earlier.access) ? "writes to " : "reads of ", array_name(*earlier.access),
               " are done");
  }

  static Effects effects_of(const Op& op) {
    Effects effects;
    // Each thread waits for a TMA load before anything that conflicts with it.
    if (op.is(OpKind::TmaLoad)) return effects;
    if (is_access(op) || is_opaque(op)) effects.push_back({&op});
    if (const Op* array = is_access(op) ? shared_array_of(op.operand(0)) : nullptr)
      effects.push_back({nullptr, array->as<ArrayAttributes>().buffer});
    if (is_access(op) && op.as<AccessAttributes>().transfer.is_refill) return effects;
    const bool writes = op.is(OpKind::WriteShared) || is_access(op);
    for (const Value* operand : is_view(op) ? llvm::ArrayRef<Value*>() : op.operands()) {
      if (operand && operand->storage == Storage::Shared) effects.push_back({nullptr, &buffer_of(operand), writes});
    }
    for (const Buffer* buffer : exchange_of(op)) effects.push_back({nullptr, buffer, true});
    // Any thread may run the function of a reduction or a scan, before the exchange and after it.
    if (op.is(OpKind::Reduce) || op.is(OpKind::Scan))
      walk(op.region(), [&](Op& inner) { merge(effects, effects_of(inner)); });
    return effects;
  }

  void visit(Op& op, Effects& pending) {
    if (op.is(OpKind::Barrier) || op.is(OpKind::ClusterSync)) return pending.clear();
    const bool is_first_visit = visited_.insert(&op).second;
    if (op.is(OpKind::CopyWait)) return complete_copies(op, pending, is_first_visit);
    // A barrier while a product was under way has not covered its reads.
    if (op.is(OpKind::MmaWait)) {
      for (const Buffer* buffer : op.as<Pending>().buffers) merge(pending, {{nullptr, buffer}});
      if (const Op* product = op.result_count() ? defined_by(op.operand(0), OpKind::Mma) : nullptr)
        merge(pending, effects_of(*product));
      return;
    }

    const Effects effects = effects_of(op);
    std::string reason;
    for (const Effect& next : effects) {
      // A sort has a barrier of its own before each write to its exchange.
      if (op.is(OpKind::Sort) && llvm::is_contained(exchange_of(op), next.buffer)) continue;
      for (const Effect& earlier : pending) reason = reason.empty() ? hazard(earlier, next) : reason;
    }
    if (reason.empty() && !effects.empty() && pending.size() >= kMostPending) reason = "all earlier accesses are done";
    if (!reason.empty()) place_barrier(op, reason, pending);
    // An exchange between warps has a barrier between its writes and its reads.
    const bool exchanges = !exchange_of(op).empty();
    if (exchanges) pending.clear();
    // After its last barrier, a sort reads its operand only for the elements at the positions that it has found.
    const bool is_done_reading =
        exchanges && op.is(OpKind::Sort) && (!gives_positions(op) || op.result(0)->uses().empty());
    for (Effect effect : effects) {
      if (is_done_reading && !effect.writes) continue;
      effect.writes &= !exchanges;
      // Until its wait, nothing else touches what an asynchronous copy does.
      if (!op.is(OpKind::CopyAsync) && !op.is(OpKind::TmaStore)) merge(pending, {effect});
    }
    if (!is_first_visit) return;
    const Value* written = op.is(OpKind::WriteShared) ? op.operand(0)
                           : op.is(OpKind::Copy)      ? access_of(op).shared
                                                      : nullptr;
    if (written && read_asynchronously_.contains(&buffer_of(written))) fence(Builder::after(&op));
    if (op.is(OpKind::QueueWait) && fenced_by_readers_.contains(op.as<QueueRef>().queue)) fence(Builder::after(&op));
    const Queue* released = op.is(OpKind::QueueRelease) ? op.as<QueueRef>().queue : nullptr;
    if (released && released->read_by_threads && released->bytes) fence(Builder(&op));
  }

  /// A wait covers the thread's own copies only, so a barrier always follows.
  void complete_copies(Op& wait, Effects& pending, bool is_first_visit) {
    pending.clear();
    if (!is_first_visit) return;
    const auto& buffers = wait.as<Pending>().buffers;
    Builder builder = Builder::after(&wait);
    if (llvm::any_of(buffers, [&](const Buffer* buffer) { return read_asynchronously_.contains(buffer); }))
      fence(builder);
    llvm::SetVector<llvm::StringRef> names;
    for (const Buffer* buffer : buffers) names.insert(buffer->name);
    builder.create(OpKind::Barrier, {}, {},
                   Text{cat(join(names, " and "), names.size() > 1 ? " are" : " is", " whole",
                            !buffers.front()->is_resident && !buffers.front()->queue && buffers.front()->stages > 1
                                ? ", and the stage before is free"
                                : "")});
  }

  static void fence(Builder builder) { builder.create(OpKind::ProxyFence); }

  Kernel& kernel_;
  llvm::DenseSet<const Buffer*> read_asynchronously_;
  /// Those who fill them with cp.async never learn when it is done.
  llvm::DenseSet<const Queue*> fenced_by_readers_;
  llvm::DenseSet<const Op*> visited_;
  /// What an iteration of each loop may leave pending for the next.
  llvm::DenseMap<const Op*, Effects> left_over_;
};

}  // namespace

void synchronize(Kernel& kernel, const Plan& /*plan*/) {
  const std::vector<Op*> roles = collect(kernel.body, OpKind::Role);
  Block& computing = kernel.schedule.producer_warps ? roles.back()->region() : kernel.body;
  Effects pending;
  Synchronizer(kernel).run(computing, pending);
  drop_repeated_synchronization(computing);

  std::vector<Block*> teams{&kernel.body};
  for (const Op* role : roles) teams.push_back(&role->region());
  for (Block* team : teams) {
    if (collect_own(*team, OpKind::TmaStore).empty()) continue;
    // Shared memory must outlive the stores that read it.
    Builder builder(team->yield());
    builder.location = nullptr;
    builder.create(OpKind::StoreWait, {}, {}, Pending{});
  }
}

}  // namespace tile2cu::transforms
