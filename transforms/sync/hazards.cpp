#include "transforms/sync/hazards.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/Support/SaveAndRestore.h>

#include "ir/analysis/slices.h"
#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "ir/shuffles.h"

namespace tile2cu::transforms {
namespace {

/// The values that say which addresses an access touches.
Values addressing_of(const Op& op) {
  const Access access = access_of(op);
  Values values{access.base, access.offsets, access.mask};
  for (const Dimension& dimension : access.dimensions)
    values.append({dimension.origin, dimension.stride, dimension.first, dimension.end});
  return values;
}

/// Of threads that hold copies, the first writes for all.
bool is_written_by_first_thread(const Op& access) {
  const auto& attributes = access.as<AccessAttributes>();
  const Layout& layout = attributes.transfer.layout;
  return writes_global(access) && !is_ordering(access) && layout.rank() == static_cast<int>(attributes.shape.size()) &&
         llvm::all_of(llvm::seq(layout.rank()),
                      [&](int axis) { return layout.extent(axis) == layout.extent(axis, Owner::Register); });
}

/// Whether each address that both accesses touch belongs to one and the same thread.
bool stay_in_one_thread(const Kernel& kernel, const Op& a, const Op& b, bool is_stale) {
  if (!is_access(a) || !is_access(b) || is_in_combiner(a) || is_in_combiner(b)) return false;
  const auto &first = a.as<AccessAttributes>(), &second = b.as<AccessAttributes>();
  if (is_written_by_first_thread(a) && is_written_by_first_thread(b)) return true;
  const auto is_plain = [](const Op& op) {
    return (op.is(OpKind::Load) && !access_of(op).has_border()) || op.is(OpKind::Store);
  };
  // One of them is a store, so no two of its active elements have one address.
  return !is_stale && is_plain(a) && is_plain(b) && first.shape == second.shape && first.axes == second.axes &&
         first.transfer.layout.same_threads(second.transfer.layout) &&
         first.transfer.layout.unused_digits(warps_at(kernel, a)).empty() && addressing_of(a) == addressing_of(b);
}

/// Whether no two iterations of `loop` store to one address: each takes its own stretch of one row.
bool moves_along_row(const Op& store, const Op& loop) {
  const auto step = loop.is(OpKind::For) ? integer_of(loop.operand(2)) : std::nullopt;
  if (!step || !store.is(OpKind::Store)) return false;
  const Access access = access_of(store);
  const Shape& shape = store.as<AccessAttributes>().shape;
  const auto is_fixed = [&](Value* value) {
    const Sources sources = Slice(value, &loop.region()).sources();
    return sources.loops.empty() && !sources.memory && !sources.control;
  };
  const auto is_index = [&](const Value* value) {
    const Op* widening = value && value->element() == Scalar::I64 ? defined_by(value, Math::Convert) : nullptr;
    return (widening ? widening->operand(0) : value) == loop.region().argument(0);
  };
  int moving = 0;
  for (const Dimension& each : access.dimensions) {
    const int64_t length = each.axis < 0 ? 1 : shape[each.axis];
    const bool moves = is_index(each.origin) && length <= *step && integer_of(each.stride).value_or(0) != 0;
    if (!moves && (length > 1 || !is_fixed(each.origin) || !is_fixed(each.stride))) return false;
    moving += moves;
  }
  return moving == 1 && !access.offsets && access.base->type.is_scalar() && is_fixed(access.base);
}

/// The accesses to a shared array are followed one by one, and mbarriers order those to a channel and TMA's writes.
bool is_guarded_otherwise(const Effect& effect) {
  const Buffer& buffer = *effect.buffer;
  return buffer.is_array ||
         (buffer.queue && (buffer.queue->is_channel || (effect.agent == Agent::Tma && effect.writes)));
}

bool have_other_stages(const Effect& a, const Effect& b) {
  return a.stage && b.stage && a.stage->base == b.stage->base && a.stage->offset != b.stage->offset;
}

/// Whether each element of their buffer belongs to one and the same thread in both.
bool have_same_owners(const Kernel& kernel, const Effect& a, const Effect& b) {
  return a.layout && b.layout && a.layout->same_threads(*b.layout) &&
         a.layout->unused_digits(warps_at(kernel, *a.op)).empty();
}

/// Whether each element belongs to one and the same of several warps.
bool have_same_warps(const Kernel& kernel, const Effect& a, const Effect& b) {
  const auto moves_registers = [](const Effect& effect) { return effect.layout && !is_access(*effect.op); };
  const int warps = warps_at(kernel, *a.op);
  return moves_registers(a) && moves_registers(b) && role_of(*a.op) == role_of(*b.op) && warps > 1 &&
         stays_in_warps(*a.layout, *b.layout, warps);
}

/// What `stage`, which varies in a loop, is in the terms of the next iteration, or forward in those of the one before.
std::optional<Stage> across_iteration(const Stage& stage, int64_t stages, const Op& loop, Direction direction) {
  const auto iter_arg = stage.base->op() || stage.base->block() != &loop.region() ? std::nullopt : carried(stage.base);
  const Stage next = iter_arg ? stage_of(iter_arg->next_value(), stages) : Stage();
  if (next.base != stage.base) return std::nullopt;
  return Stage{stage.base, llvm::mod(stage.offset + (direction == Direction::Forward ? 1 : -1) * next.offset, stages)};
}

/// "a", "a and b", "a, b and c".
std::string enumeration(llvm::ArrayRef<std::string> names) {
  constexpr size_t kMostNamed = 6;
  if (names.size() > kMostNamed)
    return cat(join(names.take_front(kMostNamed - 1), ", "), " and ", names.size() - (kMostNamed - 1), " more");
  return names.size() == 1 ? names[0] : cat(join(names.drop_back(), ", "), " and ", names.back());
}

/// The side that `branch` takes in the first iteration of `loop`, if it compares the index with a number.
const Block* first_side(const Op& branch, const Op& loop) {
  const Op* test = branch.is(OpKind::If) ? defined_by(branch.operand(0), OpKind::Elementwise) : nullptr;
  if (!test || !loop.is(OpKind::For) || !is_comparison(test->as<Arithmetic>().math)) return nullptr;
  llvm::SmallVector<Constant, 2> operands;
  for (const Value* operand : test->operands()) {
    const auto constant = constant_of(operand == loop.region().argument(0) ? loop.operand(0) : operand);
    if (!constant) return nullptr;
    operands.push_back(*constant);
  }
  const auto holds = evaluate(test->as<Arithmetic>(), operands, test->operand(0)->element(), Scalar::Bool);
  return holds ? &branch.region(holds->integer ? 0 : 1) : nullptr;
}

const Op* neighbour(const Op& op, Direction direction) {
  return direction == Direction::Forward ? op.next() : op.previous();
}

}  // namespace

void merge(Sightings& into, llvm::ArrayRef<Sighting> more) {
  const size_t known = into.size();
  for (const Sighting& sighting : more) {
    if (!llvm::is_contained(llvm::ArrayRef(into).take_front(known), sighting)) into.push_back(sighting);
  }
}

Hazards::Hazards(const Kernel& kernel, llvm::ArrayRef<Sighting> earlier, llvm::ArrayRef<Sighting> later) {
  // Once a barrier is known to be needed, more pairs only lengthen its comment.
  constexpr size_t kMostPairs = 4096;
  size_t pairs = 0;
  for (const Sighting& next : later) {
    for (const Sighting& before : earlier) {
      if (++pairs > kMostPairs && scope_ == Scope::Team) return;
      const Effect::Place place = before.effect.place;
      if (place == Effect::Place::Everything) {
        add(Kind::Other, "all roles have ended");
      } else if (next.effect.place == Effect::Place::Everything) {
        add(Kind::Other, "the roles see what came before them");
      } else if (place == next.effect.place && place == Effect::Place::Buffer) {
        add_on_buffers(kernel, before, next);
      } else if (place == next.effect.place && place == Effect::Place::Array) {
        add_on_arrays(kernel, before, next);
      }
    }
  }
}

void Hazards::add_on_buffers(const Kernel& kernel, const Sighting& earlier, const Sighting& later) {
  const Effect &first = earlier.effect, &second = later.effect;
  const Buffer& buffer = *first.buffer;
  const bool is_guarded = is_guarded_otherwise(first) || is_guarded_otherwise(second);
  const bool writes = first.writes || second.writes;
  if (&buffer != second.buffer) {
    if (buffer.overlaps(*second.buffer) && (writes || is_guarded)) add(Kind::Overlaid, buffer.name);
    return;
  }
  // Whenever it runs, a write of patches gives each element to the same thread.
  if (first.op == second.op && first.op->is(OpKind::WriteShared) && defined_by(first.op->operand(0), OpKind::Patches))
    return;
  if (!writes || is_guarded || have_other_stages(first, second) || have_same_owners(kernel, first, second)) return;
  const bool is_per_warp = buffer.is_per_warp || have_same_warps(kernel, first, second);
  if (is_per_warp && (earlier.is_behind_warp_barrier || later.is_behind_warp_barrier)) return;
  add(first.writes        ? Kind::Written
      : buffer.stages > 1 ? Kind::StageRead
                          : Kind::Read,
      buffer.name, is_per_warp ? Scope::Warp : Scope::Team);
}

void Hazards::add_on_arrays(const Kernel& kernel, const Sighting& earlier, const Sighting& later) {
  const Op &first = *earlier.effect.op, &second = *later.effect.op;
  const bool stores_parts =
      &first == &second && !first.is(OpKind::Atomic) && (earlier.is_of_other_part || later.is_of_other_part);
  if (stores_parts || !conflict(kernel, first, second) ||
      stay_in_one_thread(kernel, first, second, earlier.is_stale || later.is_stale))
    return;
  if (is_opaque(first)) return add(Kind::Other, "the calls of ordinary CUDA have returned");
  add(earlier.effect.writes ? Kind::ArrayWritten : Kind::ArrayRead, array_name(first));
}

void Hazards::add(Kind kind, const std::string& subject, Scope scope) {
  scope_ = std::max(scope_, scope);
  subjects_[kind].insert(subject);
}

std::string Hazards::description() const {
  return join(subjects_, "; ", [&](const auto& entry) -> std::string {
    const std::vector<std::string> subjects(entry.second.begin(), entry.second.end());
    const bool are_rows = scope_ == Scope::Warp, is_plural = subjects.size() > 1 || are_rows;
    const std::string names = cat(are_rows ? "the warp's rows of " : "", enumeration(subjects));
    const char* verb = is_plural ? " are " : " is ";
    switch (entry.first) {
      case Kind::Written:
        return cat(names, verb, "whole");
      case Kind::StageRead:
        if (!are_rows && subjects_.contains(Kind::Written) && subjects_.at(Kind::Written) == entry.second)
          return is_plural ? "their old stages are free" : "its old stage is free";
        if (!are_rows) return cat("the old stage", is_plural ? "s" : "", " of ", names, verb, "free");
        [[fallthrough]];
      case Kind::Read:
        return cat(names, is_plural ? " have" : " has", " been read");
      case Kind::Overlaid:
        return cat(names, verb, "needed no more");
      case Kind::ArrayWritten:
        return cat("the writes to ", names, " are done");
      case Kind::ArrayRead:
        return cat("the reads of ", names, " are done");
      default:
        return join(subjects, "; ");
    }
  });
}

const Effects& Paths::effects(const Op& op) {
  auto& known = effects_[&op];
  if (!known) known = std::make_unique<Effects>(effects_of(op));
  return *known;
}

bool Paths::cross(const Op& op, Direction direction, Sightings& found) {
  if (op.is(OpKind::If)) {
    if (const Block* side = entered_ ? first_side(op, *entered_) : nullptr) return follow(*side, direction, found);
    const bool first = follow(op.region(0), direction, found), second = follow(op.region(1), direction, found);
    return first || second;
  }
  if (is_loop(op)) {
    // Nothing outside the loop shares a value that varies in it, so one iteration stands for all.
    const bool gets_through = !(direction == Direction::Forward && stops_in_first_iteration(op, found)) &&
                              follow(op.region(), direction, found);
    return gets_through || (op.is(OpKind::For) && !trip_count(op));
  }
  if (&op == ignored_) return true;
  const Effects& own = effects(op);
  for (const Effect& effect : direction == Direction::Forward ? own.started : own.finished) found.push_back({effect});
  return own.joins != Scope::Team;
}

bool Paths::stops_in_first_iteration(const Op& loop, Sightings& found) {
  if (entered_ || llvm::none_of(loop.region().ops(), [&](const Op* op) { return first_side(*op, loop); })) return false;
  const llvm::SaveAndRestore entering(entered_, &loop);
  Sightings in_first;
  if (follow(loop.region(), Direction::Forward, in_first)) return false;
  llvm::append_range(found, in_first);
  return true;
}

bool Paths::follow(const Op* first, Direction direction, Sightings& found) {
  bool is_behind_warp_barrier = false;
  for (const Op* op = first; op; op = neighbour(*op, direction)) {
    const size_t known = found.size();
    const bool gets_through = cross(*op, direction, found);
    for (Sighting& sighting : llvm::drop_begin(found, known)) sighting.is_behind_warp_barrier |= is_behind_warp_barrier;
    if (!gets_through) return false;
    is_behind_warp_barrier |= effects(*op).joins == Scope::Warp;
  }
  return true;
}

bool Paths::follow(const Block& block, Direction direction, Sightings& found) {
  return follow(direction == Direction::Forward ? block.front() : block.yield(), direction, found);
}

Sightings Paths::around(const Op& barrier, Direction direction) {
  const llvm::SaveAndRestore ignoring(ignored_, &barrier);
  Sightings found;
  for (const Op* op = &barrier; follow(neighbour(*op, direction), direction, found);) {
    op = op->parent();
    if (!op || op->is(OpKind::Role)) break;
    if (is_loop(*op)) merge(found, in_other_iterations(*op, direction));
  }
  return found;
}

Sightings Paths::in_other_iterations(const Op& loop, Direction direction) {
  Sightings sightings;
  const bool sees_only_one = !follow(loop.region(), direction, sightings);
  const LoopHints& hints = loop.as<LoopHints>();
  const auto varies = [&](const Value* value) {
    return value && !constant_of(value) && loop.region().contains(value->block());
  };
  Sightings seen;
  for (Sighting sighting : sightings) {
    Effect& effect = sighting.effect;
    if (effect.stage && varies(effect.stage->base)) {
      effect.stage =
          sees_only_one ? across_iteration(*effect.stage, effect.buffer->stages, loop, direction) : std::nullopt;
    }
    if (effect.place == Effect::Place::Array && is_access(*effect.op)) {
      // The blocks of the logical grid are not ordered with one another.
      if (hints.walks_grid && !may_be_shared(kernel_, effect.op->operand(0))) continue;
      sighting.is_stale |= llvm::any_of(addressing_of(*effect.op), varies);
      sighting.is_of_other_part = hints.walks_parts || moves_along_row(*effect.op, loop);
    }
    // The calls for one tile have no order.
    if (effect.op->is(OpKind::Map)) sighting.is_of_other_part = hints.walks_parts;
    seen.push_back(sighting);
  }
  return seen;
}

}  // namespace tile2cu::transforms
