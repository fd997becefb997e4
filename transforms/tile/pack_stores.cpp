// Packs what a compaction keeps in shared memory, and writes it from there. Stored from their own threads, the kept
// elements would take an instruction for every element, each with a few lanes in use.
//
//   %rank = scan add (convert %keep)                 store base=(offset %packed, %rank - 1) mask=%keep data=%x
//   store base=f(%rank) mask=%keep data=%x     ->    for i < (reduce add (convert %keep)) {
//                                                      store base=f(i + 1) data=(load base=(offset %packed, i))
//                                                    }
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/alias.h"
#include "ir/analysis/signs.h"
#include "ir/analysis/slices.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/passes.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// A shorter tile has too few elements in each thread to pay for the barrier.
constexpr int64_t kShortestPacked = 1024;
constexpr int64_t kMostPackedBytes = 64 * 1024;
/// The packed elements leave in up to this many pieces, so that few cost little.
constexpr int64_t kPieces = 16, kShortestPiece = 256;

/// The mask whose true elements `op` counts, if it is the running sum of one along a tile's only long axis.
Value* counted_by(const Op* op) {
  const Op* step = op && op->is(OpKind::Scan) ? sole_step_of(*op) : nullptr;
  if (!step || !step->is(Math::Add)) return nullptr;
  const Value* ones = op->operand(0);
  const Op* source = ones->op();
  if (!source || !ones->element().is_integer() || ones->element().bytes() < 4 ||
      ones->shape()[op->as<Reduction>().axis] != ones->type.size())
    return nullptr;
  const bool counts = source->is(Math::Convert) ||
                      (source->is(Math::Select) && integer_of(source->operand(1)) == 1 && is_zero(source->operand(2)));
  return counts && source->operand(0)->type == Type{Scalar::Bool, ones->shape()} ? source->operand(0) : nullptr;
}

bool is_with_number(const Op* op, Math math, int64_t number) {
  return op && op->is(math) && integer_of(op->operand(1)) == number;
}

/// The tile that `value` moves up by one place, with zero in the first, as an exclusive scan does; else null.
Value* shifted_by(const Value* value) {
  const Op* choice = defined_by(value, Math::Select);
  const Op* gather = choice && is_zero(choice->operand(1)) ? defined_by(choice->operand(2), OpKind::Gather) : nullptr;
  if (!gather || value->type.rank() != 1 || gather->operand(0)->type != value->type) return nullptr;
  const Op *is_first = choice->operand(0)->op(), *clamp = gather->operand(1)->op();
  if (!is_with_number(is_first, Math::Equal, 0) || !is_with_number(clamp, Math::Max, 0)) return nullptr;
  const Op* step = clamp->operand(0)->op();
  const bool shifts = is_with_number(step, Math::Sub, 1) && step->operand(0) == is_first->operand(0) &&
                      defined_by(step->operand(0), OpKind::Iota) && step->operand(0)->shape() == value->shape();
  return shifts ? gather->operand(0) : nullptr;
}

/// Computes tiles again for the kept elements alone, from the number of those before each.
class KeptElements {
 public:
  KeptElements(Value* keep, Value* before, Builder& builder) : keep_(keep), before_(before), builder_(builder) {
    for (Value* term : conjuncts_of(keep)) known_[term] = builder.boolean(true);
  }

  /// Null if `tile` follows from more than that number and scalars.
  Value* of(Value* tile) {
    if (const auto found = known_.find(tile); found != known_.end()) return found->second;
    Value* kept = tile->type.is_scalar() ? tile : compute(*tile);
    return known_[tile] = kept;
  }

 private:
  Value* compute(const Value& tile) {
    const Op* op = tile.op();
    if (counted_by(op) == keep_) return builder_.convert(builder_.math(Math::Add, before_, 1), tile.element());
    if (const Value* source = shifted_by(&tile); source && counted_by(source->op()) == keep_)
      return builder_.convert(before_, tile.element());
    if (!op || !(op->is(OpKind::Elementwise) || op->is(OpKind::Broadcast))) return nullptr;
    Values operands;
    for (Value* operand : op->operands()) {
      if (!operands.emplace_back(of(operand))) return nullptr;
    }
    return op->is(OpKind::Broadcast) ? operands[0]
                                     : builder_.elementwise(op->as<Arithmetic>(), operands, tile.element());
  }

  const Value* keep_;
  Value* before_;
  Builder& builder_;
  llvm::DenseMap<const Value*, Value*> known_;
};

/// The running count of a mask that gives `store` its addresses, if it stores no elements but those.
Op* ranking_of(const Op& store) {
  const Access access = access_of(store);
  if (!access.mask || access.offsets || !access.dimensions.empty()) return nullptr;
  const Slice slice(access.base, nullptr, [](const Value* value) {
    return value->type.is_scalar() || !(defined_by(value, OpKind::Elementwise) || defined_by(value, OpKind::Gather));
  });
  const Values demands = conjuncts_of(access.mask);
  for (const Value* value : slice.values()) {
    Value* keep = counted_by(value->op());
    if (keep && keep->shape() == store.as<AccessAttributes>().shape &&
        llvm::all_of(conjuncts_of(keep), [&](Value* term) { return llvm::is_contained(demands, term); }))
      return value->op();
  }
  return nullptr;
}

/// False if the addresses or the mask depend on more than the count.
bool pack(Op& store, const Op& ranking) {
  const Access access = access_of(store);
  const int axis = ranking.as<Reduction>().axis;
  Value* keep = counted_by(&ranking);
  const int64_t length = keep->type.size();
  AccessAttributes piece = store.as<AccessAttributes>();
  piece.shape[axis] = std::max(length / kPieces, kShortestPiece);

  Builder builder(&store);
  Value* packed = builder
                      .create(OpKind::SharedArray, {}, {Type{access.base->element()}},
                              ArrayAttributes{{access.element(), {length}}})
                      ->result();
  packed->name = "packed";
  Value* sum = builder.reduce(ranking.operand(0), axis, Math::Add);
  Value* count = builder.convert(builder.reshape(sum, {}), Scalar::I32);
  Op* loop =
      builder.counted_loop(builder.integer(Scalar::I32, 0), count, builder.integer(Scalar::I32, piece.shape[axis]));
  loop->as<LoopHints>() = {.unroll = 1, .walks_parts = true};
  loop->region().argument(0)->name = "written";

  Builder inside(Builder(loop->region(), store.location).yield());
  Value* before = inside.math(Math::Add, {loop->region().argument(0), inside.coordinate(piece.shape, axis)});
  KeptElements kept(keep, before, inside);
  Value *addresses = kept.of(access.base), *allowed = kept.of(access.mask);
  if (!addresses || !allowed) return false;
  Value* exists = inside.math(Math::Less, {before, count});
  const Access from{.base = inside.math(Math::Offset, {packed, before}), .mask = exists};
  Value* data = inside.access(OpKind::Load, from, {.shape = piece.shape})->result();
  inside.access(OpKind::Store, {.base = addresses, .mask = inside.math(Math::And, {exists, allowed}), .data = data},
                piece);

  builder = Builder(sum->op());
  Value* place = builder.math(Math::Sub, builder.convert(ranking.result(), Scalar::I32), 1);
  builder.access(OpKind::Store,
                 {.base = builder.math(Math::Offset, {packed, place}), .mask = keep, .data = access.data},
                 {.shape = keep->shape()});
  store.erase();
  return true;
}

}  // namespace

void pack_stores(Kernel& kernel, const Plan& plan) {
  if (plan.max_stages == 1 || has_own_roles(kernel) || collect(kernel.body, OpKind::Scan).empty()) return;
  int64_t room = std::min(kMostPackedBytes, shared_budget(kernel, plan) - kBarrierBytes);
  for (const Op* array : collect(kernel.body, OpKind::SharedArray)) room -= array->as<ArrayAttributes>().type.bytes();
  for (Op* store : collect(kernel.body, OpKind::Store)) {
    const Op* ranking = ranking_of(*store);
    if (!ranking || may_be_shared(kernel, store->operand(0))) continue;
    const int64_t length = ranking->result()->type.size(), bytes = length * access_of(*store).element().bytes();
    if (length >= kShortestPacked && bytes <= room && pack(*store, *ranking)) room -= bytes;
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
