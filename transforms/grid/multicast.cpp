// Pairs resident blocks in clusters. Each producer also works out where its partner's tiles lie, and where the two are
// the same it loads one half for both. A stage is then free only when the consumers of both have released it.
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/base/text.h"
#include "ir/clone.h"
#include "ir/tensor_memory.h"
#include "transforms/analysis/dependence.h"
#include "transforms/cost/budget.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

constexpr const char* kClusterHint = "num_cta_in_cga";

/// The last block of an odd grid is its own partner.
Value* partner_in(Op& grid) {
  Builder builder(grid.region().front());
  builder.location = nullptr;
  Value* partner = builder.math(
      Math::Min, {builder.math(Math::Xor, grid.region().argument(0), 1), builder.math(Math::Sub, grid.operand(1), 1)});
  partner->name = "partner";
  return partner;
}

/// The level of the map whose halves are whole periods of the swizzle; 0 if there is none.
size_t level_to_halve(const Op& load) {
  const auto& attributes = load.as<AccessAttributes>();
  const Shape& box = attributes.transfer.map->box;
  size_t level = box.size() - 1;
  while (level > 0 && box[level] == 1) --level;
  const int64_t length = level ? attributes.shape[attributes.axes[attributes.transfer.map_order[level]]] : 1;
  const Buffer& buffer = buffer_of(access_of(load).shared);
  return length % 2 == 0 && buffer.swizzle && buffer.rows() % 16 == 0 ? level : 0;
}

class PartnerValues {
 public:
  PartnerValues(Op& grid, const Dependence& variation)
      : variation_(variation), block_(grid.region().argument(0)), partner_(partner_in(grid)) {
    cloner_.map(block_, partner_);
  }

  /// Whether the partner loads the same tile; null if that cannot be worked out.
  Value* loads_the_same(Op& load) {
    // Outside the loops that it does not depend on.
    Op* place = load.ancestor_in(block_->block());
    for (const Dimension& dimension : access_of(load).dimensions) {
      if (variation_.contains(dimension.origin) && place->block()->contains(dimension.origin->block()))
        place = load.ancestor_in(dimension.origin->block());
    }
    Builder builder(place);
    Value* same = builder.math(Math::NotEqual, {partner_, block_});
    for (const Dimension& dimension : access_of(load).dimensions) {
      if (!variation_.contains(dimension.origin)) continue;
      Value* theirs = of(dimension.origin);
      if (!theirs) return nullptr;
      same = builder.math(Math::And, {same, builder.math(Math::Equal, {theirs, dimension.origin})});
    }
    same->name = "shares_" + buffer_of(access_of(load).shared).name;
    return same;
  }

 private:
  Value* of(Value* value) {
    if (!variation_.contains(value) || cloner_[value] != value) return cloner_[value];
    Op* op = value->op();
    if (!op || !is_pure(*op) || !llvm::all_of(op->operands(), [&](Value* operand) { return of(operand); }))
      return nullptr;
    Builder builder = Builder::after(op);
    Value* theirs = cloner_.clone(*op, builder)->result();
    if (!value->name.empty()) theirs->name = "partner_" + value->name;
    return theirs;
  }

  const Dependence& variation_;
  Value *block_, *partner_;
  Cloner cloner_;
};

bool runs_in_step(const Op& load, const Op& grid, const Dependence& variation) {
  for (const Op* control = load.parent(); control != &grid; control = control->parent()) {
    if (variation.steers(*control)) return false;
  }
  return true;
}

/// TMA takes twice as long over a row that straddles two cache lines, which a product of two large tiles cannot afford.
bool may_starve(const Kernel& kernel) {
  constexpr int64_t kLineBytes = 128, kLargeStage = 32 * 1024;
  ScalarAnalysis facts;
  return llvm::any_of(collect(kernel.body, OpKind::TmaLoad), [&](const Op* load) {
    const Access access = access_of(*load);
    const Queue& queue = *buffer_of(access.shared).queue;
    const Values& strides = load->as<AccessAttributes>().transfer.map->strides;
    return enclosing_loop(*load) && !is_read_by_threads(kernel, queue) && queue.bytes >= kLargeStage &&
           queue.bytes > buffer_of(access.shared).tile_bytes() && !strides.empty() &&
           facts.divisor(strides.front()) * access.element().bytes() < kLineBytes;
  });
}

bool pair_loads(Op& grid) {
  // What the consumers hand to the producer is this block's own, too.
  Values own{grid.region().argument(0)};
  for (const Op* read : collect(grid.region(), OpKind::ReadShared)) own.push_back(read->result());
  const Dependence variation(grid.region(), own);
  const std::vector<Op*> loads = collect(grid.region(), OpKind::TmaLoad);
  if (!llvm::all_of(loads, [&](const Op* load) { return runs_in_step(*load, grid, variation); })) return false;
  PartnerValues partner(grid, variation);
  bool has_any = false;
  for (Op* load : loads) {
    const size_t level = enclosing_loop(*load) ? level_to_halve(*load) : 0;
    Access access = access_of(*load);
    access.mask = level ? partner.loads_the_same(*load) : nullptr;
    if (!access.mask) continue;
    set_access(*load, access);
    auto& attributes = load->as<AccessAttributes>();
    attributes.transfer.halved_axis = attributes.axes[attributes.transfer.map_order[level]];
    int64_t& length = attributes.transfer.map->box[level];
    length = std::min(length, attributes.shape[attributes.transfer.halved_axis] / 2);
    buffer_of(access.shared).queue->is_paired = has_any = true;
  }
  return has_any;
}

void release_in_both(Op& grid) {
  Value* partner = partner_in(grid);
  Value* rank = Builder::after(partner->op()).math(Math::Remainder, partner, 2);
  rank->name = "partner_rank";
  for (Op* release : collect(grid.region(), OpKind::QueueRelease)) {
    if (release->as<QueueRef>().queue->is_paired) release->add_operand(rank);
  }
}

}  // namespace

void multicast_loads(Kernel& kernel, const Plan& plan) {
  const auto hint = plan.pinned.cluster;
  if (has_joint_products(kernel.schedule) || !plan.may_assume || !kernel.target().has_tma() ||
      (hint ? *hint == 1 : !may_starve(kernel)))
    return;
  if (!kernel.target().has_multicast()) {
    if (hint)
      reject_hint(kernel, kClusterHint,
                  cat("pairs need TMA's multicast, which is slow on sm_120 and so left out for ", kernel.target().name,
                      "; translate for sm_90a or sm_100f"));
    return;
  }
  const std::vector<Op*> roles = collect(kernel.body, OpKind::Role);
  if (hint.value_or(2) != 2 || !has_single_producer(kernel) || !kernel.schedule.persistent ||
      !pair_loads(grid_loop(roles.front()->region()))) {
    if (hint)
      reject_hint(kernel, kClusterHint,
                  *hint != 2
                      ? "blocks are paired at most"
                      : "pairs need a persistent kernel with only TMA loads, in loops that are as long in all blocks");
  } else {
    kernel.schedule.cluster = 2;
    for (const Op* reader : llvm::drop_begin(roles)) release_in_both(grid_loop(reader->region()));
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
