// Turns the program's channels into queues, with a buffer for each tile of an item. A load that is only pushed is
// copied straight to its stage, by TMA where it can be, and a popped tile that staging wants in shared memory is read
// where it lies. A role that has nothing left to do but start copies runs on one thread, and can give its registers
// away.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/roles.h"
#include "ir/tokens.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/copies.h"
#include "transforms/memory/tensor_maps.h"
#include "transforms/passes.h"
#include "transforms/pipelining/holding.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

bool has_same_form(const Buffer& a, const Buffer& b) {
  return a.order == b.order && a.swizzle == b.swizzle && a.padding == b.padding;
}

/// The load that gives a pushed tile, if nothing else needs it and it can wait until the push.
Op* movable_load(const Kernel& kernel, Op& push, unsigned field) {
  const Value* tile = push.operand(1 + field);
  Op* load = defined_by(tile, OpKind::Load);
  if (!load || load->block() != push.block() || tile->uses().size() != 1) return nullptr;
  const auto lies_between = [&](Op* other) {
    const Op* here = other->ancestor_in(push.block());
    return load->is_before(*here) && here->is_before(push);
  };
  return llvm::none_of(conflicts_in(kernel, *push.block(), *load), lies_between) ? load : nullptr;
}

/// What keeps a load from going on after its push.
std::vector<Op*> rivals_of(const Kernel& kernel, Op& load) {
  std::vector<Op*> rivals = conflicts_in(kernel, kernel.body, load);
  // The copy is over when the roles are. What other blocks of a cluster write is among this kernel's writes.
  llvm::erase_if(rivals, [&](Op* other) {
    const bool is_alone = kernel.signature.cluster == 1 && !kernel.signature.joins_grid;
    return joins_blocks(*other) || (!role_of(*other) && !may_precede(*other, load) && is_alone);
  });
  return rivals;
}

/// One tile of a channel's items.
struct Field {
  Buffer form;
  /// Writes of popped tiles to buffers of that form, whose readers can use the stage instead.
  std::vector<Op*> in_place;
  /// For each push, the load that can become a copy; else null.
  std::vector<Op*> loads;
  bool by_tma = false;
  Buffer* buffer = nullptr;
};

class QueueBuilder {
 public:
  QueueBuilder(Kernel& kernel, const Plan& plan, const ChannelUses& channel_uses, llvm::ArrayRef<ChannelUses> all)
      : kernel_(kernel), plan_(plan), channel_uses_(channel_uses), facts_(kernel, plan) {
    const size_t count = channel_uses.pops.empty() ? channel_uses.pushes[0]->operands().size() - 1
                                                   : channel_uses.pops[0]->result_count();
    for (unsigned index = 0; index < count; ++index) fields_.push_back(plan_field(index, all));
    const auto in_step = [&](const Op* pop) { return waits_in_step(channel_uses, *pop, all); };
    is_in_step_ = llvm::all_of(channel_uses.pops, in_step);
  }

  void build() {
    // Letting a product run on into the next iteration holds a second stage.
    const bool is_in_time = is_in_step_ && channel_uses_.depth > 1;
    const bool buys_lag = !is_in_time && pops_once(channel_uses_) && is_multiplied_in_loop() && has_room_for(2);
    queue_ = &kernel_.schedule.queues.emplace_back(Queue{.name = channel_uses_.channel->result()->name,
                                                         .stages = channel_uses_.depth + (buys_lag ? 2 : spare_),
                                                         .is_channel = true,
                                                         .depth = channel_uses_.depth});
    if (queue_->name.empty()) queue_->name = "channel";
    for (auto&& [index, field] : llvm::enumerate(fields_)) {
      field.buffer = &kernel_.schedule.buffers.emplace_back(field.form);
      field.buffer->name = fields_.size() == 1 ? queue_->name : cat(queue_->name, "_", name_of_field(index));
      field.buffer->queue = queue_;
      field.buffer->stages = queue_->stages;
      field.buffer->location = channel_uses_.channel->location;
      if (field.by_tma) queue_->bytes += field.buffer->tile_bytes();
    }
    for (const auto [site, push] : llvm::enumerate(channel_uses_.pushes)) fill(*push, site);
    for (Op* pop : channel_uses_.pops) read(*pop);
  }

 private:
  bool has_room_for(int spare) const { return spare == 0 || channel_uses_.depth + spare <= plan_.max_stages; }

  bool is_multiplied_in_loop() const {
    return llvm::any_of(fields_, [&](const Field& field) {
      return llvm::any_of(field.in_place, [&](const Op* write) {
        return write->parent()->is(OpKind::For) &&
               llvm::any_of(users_through_views(write->operand(0)), [&](const Op* user) {
                 return is_asynchronous_mma(*user) && user->block() == write->block();
               });
      });
    });
  }

  std::string name_of_field(size_t index) const {
    for (const Op* pop : channel_uses_.pops) {
      if (!pop->result(index)->name.empty()) return pop->result(index)->name;
    }
    return cat(index);
  }

  Field plan_field(unsigned index, llvm::ArrayRef<ChannelUses> all) {
    Field field;
    for (Op* push : channel_uses_.pushes) field.loads.push_back(movable_load(kernel_, *push, index));
    for (Op* pop : channel_uses_.pops) {
      for (const Use& use : pop->result(index)->uses()) consider(field, *pop, *use.user, all);
    }
    if (field.in_place.empty()) field.form = own_form(field, index);
    // TMA and threads take turns at no buffer, which would need fences of its own.
    field.by_tma = plan_.may_assume && kernel_.target().has_tma() && !field.loads.empty() &&
                   llvm::all_of(field.loads, [&](Op* load) { return load && takes_tma(*load, field.form); });
    return field;
  }

  bool takes_tma(Op& load, const Buffer& form) {
    const std::vector<Op*> rivals = rivals_of(kernel_, load);
    const auto obstacle = rivals.empty() ? tma_obstacle(kernel_, load, form, facts_) : interference(load, *rivals[0]);
    if (obstacle) remark(kernel_, load, kTmaLoads, *obstacle);
    return !obstacle;
  }

  void consider(Field& field, Op& pop, Op& write, llvm::ArrayRef<ChannelUses> all) {
    if (!write.is(OpKind::WriteShared) || write.block() != pop.block() || !defined_by(write.operand(0), OpKind::Slot))
      return;
    const Buffer& wanted = buffer_of(write.operand(0));
    if (!wanted.is_operand || (!field.in_place.empty() && !has_same_form(field.form, wanted))) return;
    const auto spare = spare_stages(channel_uses_, pop, *last_reader(write.operand(0), pop), all);
    if (!spare || !has_room_for(*spare)) return;
    spare_ = std::max(spare_, *spare);
    field.form = wanted;
    field.in_place.push_back(&write);
  }

  Buffer own_form(const Field& field, unsigned index) const {
    const Value& tile = channel_uses_.pops.empty() ? *channel_uses_.pushes[0]->operand(1 + index)
                                                   : *channel_uses_.pops[0]->result(index);
    if (const Op* load = field.loads.empty() ? nullptr : field.loads[0]; load && contiguous_axis(*load) >= 0) {
      Buffer form = buffer_for(tile, contiguous_axis(*load));
      if (form.rows() % 8 == 0) form.swizzle = widest_swizzle(form.columns(), tile.element());
      return form;
    }
    const Value* pushed = channel_uses_.pushes.empty() ? &tile : channel_uses_.pushes[0]->operand(1 + index);
    if (pushed->storage != Storage::Registers || tile.storage != Storage::Registers)
      return buffer_for(tile, tile.type.rank() - 1);
    return conflict_free_buffer(kernel_, tile, pushed->layout, tile.layout);
  }

  Value* next_stage(Builder& builder, OpKind kind) const {
    return builder.create(kind, {}, {Type{Scalar::I32}}, QueueRef{queue_})->result();
  }

  void fill(Op& push, size_t site) {
    Builder builder(&push);
    Value* stage = next_stage(builder, OpKind::QueueAcquire);
    std::vector<Op*> writes;
    for (const auto [field, tile] : llvm::zip(fields_, push.operands().drop_front()))
      writes.push_back(write_shared(kernel_, builder, slot(builder, *field.buffer, stage), tile));
    builder.create(OpKind::QueueCommit, {stage}, {}, QueueRef{queue_});
    push.erase();
    for (const auto [field, write] : llvm::zip(fields_, writes)) {
      if (!field.loads[site]) continue;
      const StagedLoad staged{field.loads[site], write};
      const auto kind = field.by_tma ? OpKind::TmaLoad : copy_by_threads(kernel_, staged);
      if (kind) make_copy(kernel_, staged, *kind, facts_);
      facts_.forget();
    }
  }

  void read(Op& pop) {
    Builder builder(&pop);
    Value* stage = next_stage(builder, OpKind::QueueWait);
    Op* last = stage->op();
    for (auto&& [field, tile] : llvm::zip(fields_, pop.results())) {
      Value* shared = slot(builder, *field.buffer, stage);
      for (Op*& write : field.in_place) {
        if (!write || write->operand(1) != tile) continue;
        Value* copy = write->operand(0);
        std::exchange(write, nullptr)->erase();
        copy->replace_uses_with(shared);
      }
      if (!tile->uses().empty())
        tile->replace_uses_with(&read_shared(builder, shared, tile->layout)->describe_as(*tile));
      last = last_reader(shared, *last);
    }
    Builder::after(last).create(OpKind::QueueRelease, {stage}, {}, QueueRef{queue_});
    pop.erase();
  }

  Kernel& kernel_;
  const Plan& plan_;
  const ChannelUses& channel_uses_;
  Assumptions facts_;
  std::vector<Field> fields_;
  int spare_ = 0;
  bool is_in_step_ = false;
  Queue* queue_ = nullptr;
};

/// cp.async tells the stage's barrier by itself when it is done. A role waits for it only if memory order asks for
/// that, or if it has other copies to wait for.
void await_copies(Kernel& kernel, const Op& role) {
  const std::vector<Op*> copies = collect(role.region(), OpKind::CopyAsync);
  bool must_wait =
      llvm::any_of(staged_loads(kernel), [&](const StagedLoad& own) { return role_of(*own.load) == &role; });
  for (Op* copy : copies) {
    const std::vector<Op*> rivals = rivals_of(kernel, *copy);
    if (!rivals.empty()) remark(kernel, *copy, kPipelining, interference(*copy, *rivals[0]));
    must_wait |= !rivals.empty();
  }
  for (Op* commit : collect(role.region(), OpKind::QueueCommit)) {
    const std::vector<Op*> fillers = fillers_of(*commit, OpKind::CopyAsync);
    if (!must_wait || fillers.empty()) continue;
    Builder builder(commit);
    builder.create(OpKind::CopyCommit);
    builder.create(OpKind::CopyWait, llvm::map_to_vector(fillers, [](Op* copy) { return token_of(*copy); }), {},
                   Pending{});
  }
}

bool needs_one_thread(const Op& role) {
  bool is_scalar = !collect(role.region(), OpKind::TmaLoad).empty();
  walk(role.region(), [&](Op& op) {
    if (op.is(OpKind::TmaLoad) || op.is(OpKind::Slot)) return;
    const auto is_small = [](const Value* value) { return !value || value->type.size() == 1; };
    is_scalar &= llvm::all_of(op.operands(), is_small) && llvm::all_of(op.results(), is_small) &&
                 (!is_access(op) || product(op.as<AccessAttributes>().shape) == 1) &&
                 (!op.is(OpKind::Map) || product(op.as<Routine>().shape) == 1) && !op.is(OpKind::PerThread) &&
                 !op.is(OpKind::Mma);
  });
  return is_scalar;
}

void hand_over_registers(const Kernel& kernel, const Op& specialize) {
  const int heavy = warps_short_of_registers(kernel, specialize);
  const auto is_heavy = [&](const Op* role) { return role->as<RoleAttributes>().first_warp < heavy; };
  const std::vector<Op*> roles = roles_in(specialize);
  if (heavy == 0 || kernel.schedule.warps % 4 != 0 || is_heavy(roles.back()) ||
      !llvm::all_of(roles, [&](const Op* role) { return is_heavy(role) || role->as<RoleAttributes>().single_thread; }))
    return;
  for (Op* role : roles) {
    role->as<RoleAttributes>().registers =
        is_heavy(role) ? registers_after_handover(heavy, kernel.schedule.warps) : kProducerRegisters;
  }
}

}  // namespace

void lower_queues(Kernel& kernel, const Plan& plan) {
  const std::vector<Op*> groups = collect(kernel.body, OpKind::Specialize);
  if (groups.empty()) return;
  std::vector<ChannelUses> channels = channels_of(kernel);
  if (flows_one_way(kernel, channels)) {
    for (ChannelUses& channel_uses : channels) channel_uses.depth = std::min(channel_uses.depth, plan.max_depth);
  }
  std::deque<QueueBuilder> builders;
  for (const ChannelUses& channel_uses : channels) builders.emplace_back(kernel, plan, channel_uses, channels);
  for (QueueBuilder& builder : builders) builder.build();
  remove_dead_code(kernel.body);
  for (const Op* specialize : groups) {
    for (Op* role : roles_in(*specialize)) {
      await_copies(kernel, *role);
      role->as<RoleAttributes>().single_thread = needs_one_thread(*role);
    }
    hand_over_registers(kernel, *specialize);
  }
}

}  // namespace tile2cu::transforms
