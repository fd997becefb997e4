// Gives the sums of products in tensor memory their columns, where the issuer has not taken them. A sum stays there
// from one product to the next; threads store and load it at the ends of that chain. A first operand goes from
// registers to columns of its own. Tiles that are never live together share columns.
//
//   %s = mma %p, %v, %o                  tensor_store %o_tile, %o
//   %r = mma_wait %s             ->      tensor_store %p_tile, %p
//                                        mma %p_tile, %v, %o_tile; mma_wait
//                                        %r = tensor_load %o_tile
#include "ir/tensor_memory.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <map>

#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "ir/tokens.h"
#include "transforms/cost/budget.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/sum_chains.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// A buffer, from its first operation to its last in one block; without those, for the whole kernel.
struct Tenancy {
  Buffer* buffer;
  Op *first = nullptr, *last = nullptr;
  Layout layout;
  Op *store = nullptr, *scales_of = nullptr;

  bool ends_before(const Tenancy& other) const {
    for (Op* own = last; own; own = own->parent()) {
      if (const Op* theirs = other.first->ancestor_in(own->block())) return own->is_before(*theirs);
    }
    return false;
  }

  bool meets(const Tenancy& other) const {
    return !first || !other.first || role_of(*first) != role_of(*other.first) ||
           (!ends_before(other) && !other.ends_before(*this));
  }

  int64_t end() const { return buffer->column + tensor_columns(*buffer); }
  bool shares_columns(const Tenancy& other) const {
    return buffer->column < other.end() && other.buffer->column < end();
  }
};

class TensorPlacer {
 public:
  explicit TensorPlacer(Kernel& kernel) : kernel_(kernel) {
    for (Buffer& buffer : kernel.schedule.buffers) {
      if (buffer.space == MemorySpace::Tensor) tenancies_.push_back({&buffer});
    }
  }

  void place(const SumChain& chain) {
    if (is_in_flight(chain.end))
      throw InternalError("a sum in tensor memory is read before its wait", chain.end->op()->location);
    const Values present = presence_of_sums(chain);
    Builder builder(chain.start.user);
    Value* tile = add_tile(builder, *chain.end, *chain.mmas.front(), chain.end->op());
    tenancies_.back().layout = chain.end->layout;
    if (!is_zero(chain.initial())) store(builder, tile, chain.initial(), tensor_transfer(*chain.mmas.front()));
    builder = Builder::after(chain.end->op());
    load_end(chain, builder, tile, present.back());
    for (Op* mma : chain.mmas) {
      if (mma->as<MmaAttributes>().from_registers) place_operand(*mma, *chain.end->op());
      if (is_scaled(*mma)) place_scales(*mma);
    }
    update_in_place(chain, tile, present);
  }

  /// Gives the columns that are needed.
  int64_t share_columns() {
    // A product's address must be a multiple of this, as far as other compilers' kernels show.
    constexpr int64_t kAlignment = 16;
    std::multimap<std::pair<bool, int64_t>, Tenancy, std::greater<>> by_size;
    for (const Tenancy& each : tenancies_) by_size.emplace(std::pair(!each.first, tensor_columns(*each.buffer)), each);
    llvm::copy(llvm::make_second_range(by_size), tenancies_.begin());
    int64_t columns = 0;
    for (auto next = tenancies_.begin(); next != tenancies_.end(); ++next) {
      const auto is_in_the_way = [&](const Tenancy& other) {
        return other.meets(*next) && other.shares_columns(*next);
      };
      while (std::any_of(tenancies_.begin(), next, is_in_the_way)) next->buffer->column += kAlignment;
      columns = std::max(columns, next->end());
    }
    for (const Tenancy& own : tenancies_) {
      const auto has_other_warps = [&](const Tenancy& other) {
        return own.shares_columns(other) && (own.buffer->column != other.buffer->column || own.layout != other.layout);
      };
      if (own.store) own.store->as<TensorTransfer>().follows_barrier = llvm::any_of(tenancies_, has_other_warps);
    }
    return columns;
  }

 private:
  Value* add_tile(Builder& builder, const Value& like, const Op& mma, Op* last) {
    Buffer& buffer = kernel_.schedule.buffers.emplace_back(Buffer{.name = buffer_name(&like),
                                                                  .type = like.type,
                                                                  .order = {0, 1},
                                                                  .space = MemorySpace::Tensor,
                                                                  .location = mma.location});
    Value* tile = tensor_tile(builder, buffer);
    Op* own_last = last->ancestor_in(tile->block());
    tenancies_.push_back({&buffer, tile->op(), own_last ? own_last : tile->block()->yield()});
    return tile;
  }

  void store(Builder& builder, Value* tile, Value* registers, const TensorTransfer& transfer) {
    tenancies_.back().layout = transfer.layout;
    tenancies_.back().store = builder.create(OpKind::TensorStore, {tile, registers}, {}, transfer);
  }

  /// One that the product's loop does not change is stored once. The product is awaited before it runs again.
  void place_operand(Op& mma, Op& last_wait) {
    Value* words = mma.operand(0);
    const Op* loop = enclosing_loop(mma);
    const bool is_constant =
        loop && words->op() && !loop->region().contains(words->block()) && role_of(*words->op()) == role_of(mma);
    Builder builder = is_constant ? Builder::after(words->op()) : Builder(&mma);
    Value* tile = add_tile(builder, *words, mma, &last_wait);
    store(builder, tile, words, {words->layout, mma.as<MmaAttributes>().row_warps});
    mma.set_operand(0, tile);
  }

  /// Each group that may be in flight has a stage, and each lane a copy.
  void place_scales(Op& mma) {
    constexpr int64_t kLanes = 128;
    const Type type{Scalar::U32, {kLanes, scale_columns(*mma.operand(3)) + scale_columns(*mma.operand(4))}};
    const auto is_free = [&](const Tenancy& other) {
      return other.scales_of && role_of(*other.scales_of) == role_of(mma) && other.buffer->type == type;
    };
    auto own = llvm::find_if(tenancies_, is_free);
    if (own == tenancies_.end()) {
      Buffer& buffer = kernel_.schedule.buffers.emplace_back(Buffer{.name = "scale",
                                                                    .type = type,
                                                                    .order = {0, 1},
                                                                    .space = MemorySpace::Tensor,
                                                                    .stages = kProductGroups,
                                                                    .location = mma.location});
      own = tenancies_.insert(own, {.buffer = &buffer, .scales_of = &mma});
    }
    Builder builder(&mma);
    mma.add_operand(tensor_tile(builder, *own->buffer));
  }

  Kernel& kernel_;
  std::vector<Tenancy> tenancies_;
};

/// A product that one thread issues for its team has a barrier of its own.
void drop_barrier_before(const Op& mma) {
  Op* op = mma.previous();
  while (op && is_pure(*op) && (op->result()->type.is_scalar() || op->result()->storage >= Storage::Shared))
    op = op->previous();
  if (op && op->is(OpKind::Barrier)) op->erase();
}

/// A block that waited for the columns of another would be of no use, and could hold up one that waits for it.
void limit_residency(Kernel& kernel) {
  Schedule& schedule = kernel.schedule;
  if (!schedule.persistent && !blocks_communicate(kernel)) return;
  constexpr int64_t kKibibyte = 1024;
  const int blocks = static_cast<int>(kTensorColumns / schedule.tensor_columns);
  const int64_t least = (shared_budget(kernel, {.blocks = blocks + 1}) / kKibibyte + 2) * kKibibyte;
  schedule.spare_bytes =
      static_cast<int64_t>(llvm::alignTo(std::max<int64_t>(least - schedule.shared_bytes, 0), kKibibyte));
  schedule.shared_bytes += schedule.spare_bytes;
}

}  // namespace

void place_in_tensor_memory(Kernel& kernel, const Plan& /*plan*/) {
  if (llvm::none_of(collect(kernel.body, OpKind::Mma), [](const Op* op) { return uses_tensor_memory(*op); })) return;
  TensorPlacer placer(kernel);
  for (const SumChain& chain :
       sum_chains(kernel.body, [](const Op& op) { return uses_tensor_memory(op) && is_asynchronous_mma(op); })) {
    placer.place(chain);
    for (const Op* mma : chain.mmas) {
      if (!is_scaled(*mma)) drop_barrier_before(*mma);
    }
  }
  constexpr uint64_t kFewestColumns = 32;
  kernel.schedule.tensor_columns =
      static_cast<int64_t>(std::max(llvm::PowerOf2Ceil(placer.share_columns()), kFewestColumns));
  if (kernel.schedule.tensor_columns <= kTensorColumns) limit_residency(kernel);
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
