// Lets buffers that are never live together share memory, and settles the block's size in bytes and its occupancy.
// An area is a union, and each of its overlays a struct of buffers.
//
//   buffer @a; buffer @b   ->   buffer @a area=0; buffer @b area=0 overlay=1; schedule shared_bytes=...
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <map>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "ir/tensor_memory.h"
#include "ir/tokens.h"
#include "transforms/cost/budget.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// Sharing costs barriers, which small buffers are not worth, unless there are many.
constexpr int64_t kWorthSharing = 2048, kMostApart = 31;

struct Lifetime {
  int64_t first = INT64_MAX, last = -1;

  bool overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};

class Lifetimes {
 public:
  explicit Lifetimes(const Kernel& kernel) {
    number(kernel.body);
    walk(kernel.body, [&](Op& op) {
      if (op.is(OpKind::Role) && op.parent()) roles_.push_back(&op);
      if (op.is(OpKind::SharedArray) && escapes(op.result()))
        buffers_[op.as<ArrayAttributes>().buffer] = {0, INT64_MAX};
      if (const Op* array = is_access(op) ? shared_array_of(op.operand(0)) : nullptr)
        add_use(*array->as<ArrayAttributes>().buffer, op, array->block());
      for (const Value* operand : op.operands()) {
        if (operand && operand->storage == Storage::Shared) add_use(buffer_of(operand), op, slot_of(operand)->block());
      }
      // What is asynchronous has its buffers until its wait.
      for (const Effect& effect : is_wait(op) ? effects_of(op).finished : Effects().finished) {
        if (effect.buffer) buffers_[effect.buffer].last = std::max(of(*effect.buffer).last, ops_[&op].last);
      }
    });
  }

  Lifetime of(const Buffer& buffer) const { return buffers_.lookup(&buffer); }

  /// Roles run side by side, in whichever order they are written.
  bool are_live_together(const Buffer& a, const Buffer& b) const {
    const auto meets_b = [&](const Op* own) {
      return of(a).overlaps(ops_.at(own)) && llvm::any_of(roles_, [&](const Op* other) {
               return other != own && other->block() == own->block() && of(b).overlaps(ops_.at(other));
             });
    };
    return of(a).overlaps(of(b)) || llvm::any_of(roles_, meets_b);
  }

 private:
  void number(const Block& block) {
    for (const Op* op : block.ops()) {
      const int64_t first = next_++;
      for (const auto& region : op->regions()) number(*region);
      ops_[op] = {first, next_++};
    }
  }

  void add_use(const Buffer& buffer, Op& user, const Block* definition) {
    // What is written before a loop and read in it must last through the loop. So must a queue, in all loops around it.
    const bool is_in_flight = buffer.queue || buffer.is_resident || buffer.stages > 1 || user.is(OpKind::TmaStore);
    Op* span = user.ancestor_in(definition);
    for (Op* outer = span; is_in_flight && outer; outer = outer->parent()) {
      if (is_loop(*outer)) span = outer;
    }
    Lifetime& life = buffers_[&buffer];
    life.first = std::min(life.first, buffer.queue || buffer.is_resident ? 0 : ops_[span].first);
    const bool is_issuers = role_of(user) && role_of(user)->as<RoleAttributes>().is_issuer;
    life.last = std::max(life.last, user.is(OpKind::TmaStore) || is_issuers ? INT64_MAX : ops_[span].last);
  }

  int64_t next_ = 0;
  std::vector<const Op*> roles_;
  llvm::DenseMap<const Op*, Lifetime> ops_;
  llvm::DenseMap<const Buffer*, Lifetime> buffers_;
};

struct Area {
  std::vector<std::vector<Buffer*>> overlays;

  int64_t alignment() const {
    int64_t widest = 1;
    for (const auto& overlay : overlays) {
      for (const Buffer* buffer : overlay) widest = std::max(widest, buffer->alignment());
    }
    return widest;
  }

  int64_t bytes() const {
    uint64_t most = 0;
    for (const auto& overlay : overlays) {
      uint64_t end = 0;
      for (const Buffer* buffer : overlay) end = llvm::alignTo(end, buffer->alignment()) + buffer->bytes();
      most = std::max(most, end);
    }
    return static_cast<int64_t>(llvm::alignTo(most, alignment()));
  }
};

/// The buffers that may join an overlay are those that are live with nothing in the area's other overlays.
bool place(Buffer& buffer, Area& area, const Lifetimes& lifetimes) {
  std::optional<size_t> home;
  for (const auto [index, overlay] : llvm::enumerate(area.overlays)) {
    if (llvm::none_of(overlay, [&](const Buffer* other) { return lifetimes.are_live_together(*other, buffer); }))
      continue;
    if (home) return false;
    home = index;
  }
  if (!home) area.overlays.emplace_back();
  area.overlays[home.value_or(area.overlays.size() - 1)].push_back(&buffer);
  return true;
}

/// A long-lived buffer does best in an area of its own, and those that live together in one overlay. With `may_grow`
/// buffers join wherever they can; without, only where there is room.
std::vector<Area> arrange(llvm::ArrayRef<Buffer*> buffers, const Lifetimes& lifetimes, bool may_grow) {
  std::vector<Area> areas;
  for (Buffer* buffer : buffers) {
    const auto takes = [&](Area& area) {
      Area joined = area;
      const bool fits = place(*buffer, joined, lifetimes) && (may_grow || joined.bytes() == area.bytes());
      if (fits) area = std::move(joined);
      return fits;
    };
    if (llvm::none_of(areas, takes)) areas.push_back({{{buffer}}});
  }
  return areas;
}

int64_t total_bytes(llvm::ArrayRef<Area> areas) {
  uint64_t end = 0;
  for (const Area& area : areas) end = llvm::alignTo(end, area.alignment()) + area.bytes();
  return static_cast<int64_t>(end);
}

/// Whether threads copy through registers in a block that has its multiprocessor to itself. Unless ptxas is told, it
/// saves registers for a second block, and so waits for each load before the next.
bool copies_alone(const Kernel& kernel) {
  const Schedule& schedule = kernel.schedule;
  if (schedule.space() == MemorySpace::Global || collect(kernel.body, OpKind::Copy).empty()) return false;
  return schedule.shared_bytes > shared_budget(kernel, {.blocks = 2}) || !accumulators_fit(kernel, 2);
}

void settle_occupancy(Kernel& kernel, const Plan& plan) {
  Schedule& schedule = kernel.schedule;
  const int warps = schedule.warps + schedule.producer_warps;
  const bool reallocates = llvm::any_of(collect(kernel.body, OpKind::Role),
                                        [](const Op* role) { return role->as<RoleAttributes>().registers; });
  schedule.occupancy = reallocates || (!plan.pinned.blocks && copies_alone(kernel));
  const int64_t wanted = plan.pinned.blocks.value_or(schedule.occupancy);
  constexpr int kMostBlocks = 16;
  const int most_warps = kernel.target().multiprocessor.warps;
  if (wanted == schedule.occupancy) return;
  if (wanted < 1 || wanted > kMostBlocks || wanted * warps > most_warps) {
    reject_hint(kernel, "occupancy", cat("a multiprocessor does not hold that many blocks of ", warps, " warps"));
  } else if (wanted > 1 && (reallocates || !accumulators_fit(kernel, static_cast<int>(wanted)))) {
    reject_hint(kernel, "occupancy", "the accumulators need too many registers");
  } else if (schedule.shared_bytes > shared_budget(kernel, plan) && schedule.space() == MemorySpace::Shared) {
    reject_hint(kernel, "occupancy", cat("each block needs ", schedule.shared_bytes, " bytes of shared memory"));
  } else {
    schedule.occupancy = static_cast<int>(wanted);
  }
}

}  // namespace

void allocate_shared(Kernel& kernel, const Plan& plan) {
  Schedule& schedule = kernel.schedule;
  const Lifetimes lifetimes(kernel);
  std::multimap<int64_t, Buffer*> by_start;
  for (Buffer& buffer : schedule.buffers) {
    if (lifetimes.of(buffer).last >= 0) by_start.emplace(lifetimes.of(buffer).first, &buffer);
  }

  std::multimap<int64_t, Buffer*, std::greater<>> by_size, apart;
  const auto is_small = [](const Buffer* buffer) { return buffer->bytes() < kWorthSharing; };
  const bool are_few = llvm::count_if(llvm::make_second_range(by_start), is_small) <= kMostApart;
  for (Buffer* buffer : llvm::make_second_range(by_start)) {
    if (are_few && is_small(buffer)) {
      apart.emplace(buffer->alignment(), buffer);
    } else {
      by_size.emplace(buffer->bytes(), buffer);
    }
  }
  const auto largest_first = llvm::to_vector(llvm::make_second_range(by_size));
  std::vector<Area> areas = std::min(arrange(largest_first, lifetimes, true), arrange(largest_first, lifetimes, false),
                                     [](const auto& a, const auto& b) { return total_bytes(a) < total_bytes(b); });
  for (const auto& [alignment, buffer] : apart) areas.push_back({{{buffer}}});

  uint64_t end = 0, alignment = 8;
  for (const auto [index, area] : llvm::enumerate(areas)) {
    end = llvm::alignTo(end, area.alignment()) + area.bytes();
    alignment = std::max<uint64_t>(alignment, area.alignment());
    for (const auto [overlay, buffers] : llvm::enumerate(area.overlays)) {
      for (Buffer* buffer : buffers) {
        buffer->space = plan.buffer_space();
        buffer->area = static_cast<int>(index);
        buffer->overlay = static_cast<int>(overlay);
        schedule.members.push_back(buffer);
      }
    }
  }
  for (const Queue& queue : schedule.queues)
    end += (has_empty_barriers(queue) ? 2 : 1) * sizeof(uint64_t) * queue.stages;
  // As in the runtime's ProductBarriers and TensorMemory.
  if (llvm::any_of(collect(kernel.body, OpKind::Mma), [](const Op* op) { return uses_tensor_memory(*op); }))
    end += (kProductGroups * teams_awaiting_products(kernel).size() + 1) * sizeof(uint64_t);
  schedule.shared_bytes = static_cast<int64_t>(llvm::alignTo(end, alignment));
  settle_occupancy(kernel, plan);
}

}  // namespace tile2cu::transforms
