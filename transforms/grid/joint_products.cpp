// Lets two resident blocks share each of the issuer's products. Each has its own rows, and loads only half of the
// second operand; the first block's issuer multiplies for both.
//
// That needs two blocks of the grid with the same second operand. The pair walks neighbours along an axis on which it
// does not depend, or else compares. Neighbours that differ take a round each, in which the other block only lends a
// hand.
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <numeric>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/clone.h"
#include "ir/roles.h"
#include "ir/tensor_memory.h"
#include "transforms/analysis/dependence.h"
#include "transforms/cost/budget.h"
#include "transforms/memory/buffers.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// The buffers of the second operands, each with the axis that makes the product's columns.
using Halves = llvm::MapVector<Buffer*, int>;

bool can_halve(const Buffer& buffer, int axis) {
  const int64_t half = buffer.type.shape[axis] / 2;
  return axis == buffer.column_axis() ? half % buffer.slab_columns() == 0 : buffer.rows() == 2 * half;
}

/// Empty if the products cannot be shared.
Halves operands_to_halve(const Kernel& kernel, const Op& issuer) {
  constexpr int64_t kRows = 128, kFewestColumns = 32;
  Halves halves;
  for (const Op* mma : collect(kernel.body, OpKind::Mma)) {
    if (!uses_tensor_memory(*mma)) continue;
    const Shape shape = instruction_shape(*mma);
    if (role_of(*mma) != &issuer || shape[0] != kRows || shape[1] != mma->result()->shape()[1] ||
        shape[1] % kFewestColumns != 0)
      return {};
    const AxisSource source = trace_axes(mma->operand(1));
    Buffer& buffer = buffer_of(mma->operand(1));
    if (!defined_by(source.tile, OpKind::Slot) || !can_halve(buffer, source.axes[1]) ||
        halves.try_emplace(&buffer, source.axes[1]).first->second != source.axes[1])
      return {};
  }
  const auto is_needed_whole = [&](const Op* mma) { return halves.contains(&buffer_of(mma->operand(0))); };
  return llvm::any_of(collect(issuer.region(), OpKind::Mma), is_needed_whole) ? Halves() : halves;
}

llvm::SetVector<Queue*> queues_in(const Block& scope) {
  llvm::SetVector<Queue*> queues;
  walk(scope, [&](Op& op) {
    if (const auto* step = std::get_if<QueueRef>(&op.attributes)) queues.insert(step->queue);
  });
  return queues;
}

/// The values of an iteration over the grid on which both blocks must agree. Each follows from the block's number
/// alone.
Values common_values(const Op& grid, const Halves& halves) {
  Values inputs;
  walk(grid.region(), [&](Op& op) {
    if (!op.regions().empty()) llvm::append_range(inputs, steering_values(op));
    if (is_view(op) && op.result()->storage == Storage::Shared) llvm::append_range(inputs, op.operands().drop_front());
    if (op.is(OpKind::TmaLoad) && halves.contains(&buffer_of(access_of(op).shared)))
      llvm::copy_if(op.operands(), std::back_inserter(inputs),
                    [&](const Value* value) { return value != access_of(op).shared; });
  });
  llvm::DenseSet<const Value*> known{grid.region().argument(0)};
  for (const Op* op : grid.region().ops()) {
    const auto is_known = [&](const Value* value) { return known.contains(value) || value->block() != &grid.region(); };
    if (is_pure(*op) && llvm::all_of(op->operands(), is_known)) known.insert(op->result());
  }
  const Dependence variation(grid.region(), grid.region().argument(0));
  const Slice slice(inputs, &grid.region(), [&](const Value* value) { return known.contains(value); });
  Values common;
  llvm::copy_if(slice.values(), std::back_inserter(common),
                [&](const Value* value) { return known.contains(value) && variation.contains(value); });
  return common;
}

/// Whether it is the block's position along an axis, as `persistent` computes that.
bool is_position_along(const Value& value, int axis) {
  const Op* op = defined_by(&value, Math::Remainder);
  const Op* count = op ? defined_by(op->operand(1), OpKind::BlockCount) : nullptr;
  if (!count || count->as<Axis>().axis != axis) return false;
  const Value* block =
      axis == 1 && defined_by(op->operand(0), Math::Div) ? op->operand(0)->op()->operand(0) : op->operand(0);
  const Op* loop = block->op() ? nullptr : block->block()->parent();
  return loop && loop->is(OpKind::For) && loop->as<LoopHints>().walks_grid;
}

class PairWalk {
 public:
  PairWalk(llvm::ArrayRef<Op*> roles, Values common) : common_(std::move(common)) {
    for (const Op* role : roles) grids_.push_back(&grid_loop(role->region()));
  }

  /// False if neighbours are not likely to agree.
  bool choose_axis() {
    for (const int axis : {0, 1}) {
      const auto is_position = [&](const Value* value) { return is_position_along(*value, axis); };
      bool is_used = false;
      walk(grids_.front()->region(), [&](Op& op) { is_used |= llvm::any_of(op.results(), is_position); });
      if (!is_used || llvm::any_of(Slice(common_).values(), is_position)) continue;
      axis_ = axis;
      common_.clear();
      return true;
    }
    return do_first_blocks_agree();
  }

  void rewrite() const {
    // All roles copy what they compare before any loop changes.
    std::vector<Round> rounds;
    for (Op* grid : grids_) rounds.push_back(add_loops(*grid));
    for (const auto [grid, round] : llvm::zip(grids_, rounds)) {
      Op* place = round.place;
      if (!role_of(*grid)->as<RoleAttributes>().single_thread) place = split_by_ownership(*grid, round);
      const std::vector<Op*> body = grid->region().ops();
      for (Op* op : llvm::drop_end(body)) op->move_before(place);
      grid->region().argument(0)->replace_uses_with(round.block);
      grid->erase();
    }
  }

 private:
  struct Round {
    Value *block, *is_own;
    Op* place;
  };

  Values common_at(Value* block, Builder& builder) const {
    Cloner cloner;
    for (const Op* grid : grids_) cloner.map(grid->region().argument(0), block);
    Values copies;
    for (Value* value : common_)
      copies.push_back(cloner.clone_with_operands(value, role_of(*value->block())->region(), builder));
    return copies;
  }

  /// With large sizes in place of those that only a launch gives.
  bool do_first_blocks_agree() const {
    constexpr int64_t kLargeSize = 4096;
    Block scratch(nullptr);
    Builder builder(scratch, nullptr);
    const auto at = [&](int64_t block, Value* root) {
      llvm::DenseMap<const Value*, Value*> known;
      for (Value* value : Values(Slice(root, nullptr, [](const Value* each) { return !each->op(); }).values())) {
        Value* own = nullptr;
        const Op* op = value->op();
        Values operands;
        for (const Value* operand : op ? op->operands() : llvm::ArrayRef<Value*>())
          operands.push_back(known.lookup(operand));
        if (constant_of(value)) {
          own = builder.constant(value->element(), *constant_of(value));
        } else if (operands.empty()) {
          own = value->element().is_integer()
                    ? builder.integer(value->element(), !op && value->block()->parent() ? block : kLargeSize)
                    : nullptr;
        } else if (!llvm::is_contained(operands, nullptr)) {
          own = op->is(OpKind::Elementwise) ? builder.elementwise(op->as<Arithmetic>(), operands, value->element())
                : op->is(OpKind::Assume)    ? operands[0]
                                            : nullptr;
        }
        known[value] = own;
      }
      return known.lookup(root) ? integer_of(known.lookup(root)) : std::nullopt;
    };
    return llvm::all_of(common_, [&](Value* value) { return at(0, value) && at(0, value) == at(1, value); });
  }

  Round add_loops(Op& grid) const {
    Builder builder(&grid);
    const auto math = [&](Math operation, Value* a, Value* b) { return builder.math(operation, {a, b}); };
    const auto named = [](Value* value, const char* name) {
      if (!constant_of(value)) value->name = name;
      return value;
    };
    const auto count = [&](int axis) {
      return builder.create(OpKind::BlockCount, {}, {Type{Scalar::U32}}, Axis{axis})->result();
    };
    Value *one = builder.integer(Scalar::U32, 1), *two = builder.integer(Scalar::U32, 2);
    Value *length = count(axis_), *stride = axis_ == 0 ? one : count(0);
    Value* in_line = named(math(Math::Div, math(Math::Add, length, one), two), "pairs_in_line");
    Value* pairs = named(math(Math::Mul, math(Math::Mul, in_line, count(1 - axis_)), count(2)), "pairs");
    Value* rank = named(math(Math::Remainder, grid.operand(0), two), "rank");
    Value* pair =
        add_loop(builder, math(Math::Div, grid.operand(0), two), pairs, math(Math::Div, grid.operand(2), two), "pair");

    Value* rest = math(Math::Div, pair, stride);
    Value* position = named(math(Math::Mul, math(Math::Remainder, rest, in_line), two), "position");
    Value* line = math(Math::Add, math(Math::Mul, math(Math::Div, rest, in_line), length), position);
    Value* first =
        named(axis_ == 0 ? line : math(Math::Add, math(Math::Mul, line, stride), math(Math::Remainder, pair, stride)),
              "first_block");
    Value* has_second = named(math(Math::Less, math(Math::Add, position, one), length), "has_second");
    Value* second = named(builder.select(has_second, math(Math::Add, first, stride), first), "second_block");
    Value* is_first = math(Math::Equal, rank, builder.integer(Scalar::U32, 0));
    Value* is_own = math(Math::Or, is_first, has_second);
    if (!common_.empty()) {
      Value* agree = builder.boolean(true);
      const Values firsts = common_at(first, builder), seconds = common_at(second, builder);
      for (const auto [a, b] : llvm::zip(firsts, seconds)) agree = math(Math::And, agree, math(Math::Equal, a, b));
      named(agree, "shares_operand");
      Value* round = add_loop(builder, builder.integer(Scalar::U32, 0), builder.select(agree, one, two), one, "round");
      is_first = math(Math::Equal, builder.select(agree, rank, round), builder.integer(Scalar::U32, 0));
      is_own = builder.select(agree, is_own, math(Math::Equal, rank, round));
    }
    return {named(builder.select(is_first, first, second), "block"), named(is_own, "is_own_block"),
            builder.block().yield()};
  }

  /// The builder goes on inside it.
  static Value* add_loop(Builder& builder, Value* first, Value* end, Value* step, const char* name) {
    Op* loop = builder.counted_loop(first, end, step);
    loop->as<LoopHints>().walks_grid = true;
    builder = Builder(Builder(loop->region(), nullptr).yield());
    loop->region().argument(0)->name = name;
    return loop->region().argument(0);
  }

  /// In a round that is not their own, the consumers only keep their queues going.
  static Op* split_by_ownership(const Op& grid, const Round& round) {
    Op* branch = Builder(round.place).branch(round.is_own);
    Builder idle(branch->region(1), nullptr);
    Cloner cloner;
    for (const Op* op : grid.region().ops()) cloner.clone(*op, idle);
    remove_dead_code(branch->region(1), [](const Op& op) { return std::holds_alternative<QueueRef>(op.attributes); });
    walk(branch->region(1), [](Op& op) { op.location = nullptr; });
    return Builder(branch->region(0), nullptr).yield();
  }

  std::vector<Op*> grids_;
  Values common_;
  int axis_ = 0;
};

void halve_views(Value* tile, int axis) {
  std::vector<std::pair<Value*, int>> views;
  for (const Use& use : tile->uses()) {
    if (!is_view(*use.user)) continue;
    const AxisSource own = trace_axes(use.user->result()), source = trace_axes(tile);
    views.emplace_back(use.user->result(), llvm::find(own.axes, source.axes[axis]) - own.axes.begin());
  }
  for (const auto& [view, own_axis] : views) halve_views(view, own_axis);
  tile->type.shape[axis] /= 2;
}

void load_half(Op& load, int axis) {
  Builder builder(&load);
  auto& attributes = load.as<AccessAttributes>();
  const int64_t half = attributes.shape[axis] /= 2;
  Access access = access_of(load);
  for (const auto [level, index] : llvm::enumerate(attributes.transfer.map_order)) {
    Dimension& dimension = access.dimensions[index];
    if (dimension.axis != axis) continue;
    const Element type = dimension.origin ? dimension.origin->element() : Scalar::I32;
    Value* rank =
        builder.math(Math::Remainder, builder.create(OpKind::PersistentBlockId, {}, {Type{Scalar::U32}})->result(), 2);
    Value* offset = builder.math(Math::Mul, builder.convert(rank, type), half);
    dimension.origin = dimension.origin ? builder.math(Math::Add, {dimension.origin, offset}) : offset;
    int64_t& length = attributes.transfer.map->box[level];
    length = std::gcd(length, half);
  }
  set_access(load, access);
}

/// The memory that the halves leave goes to more stages.
void deepen(Kernel& kernel, const Plan& plan, Queue& queue, int64_t bytes_before) {
  constexpr int64_t kMostStages = 8;
  const auto is_hinted = [](const Op* loop) { return loop->as<LoopHints>().stages.has_value(); };
  if (plan.pinned.stages || llvm::any_of(collect(kernel.body, OpKind::For), is_hinted) || queue.stages == 1) return;
  queue.stages =
      static_cast<int>(std::min<int64_t>({queue.stages * bytes_before / queue.bytes, kMostStages, plan.max_stages}));
  for (Buffer& buffer : kernel.schedule.buffers) {
    if (buffer.queue == &queue) buffer.stages = queue.stages;
  }
}

void halve_operands(Kernel& kernel, const Plan& plan, const Halves& halves) {
  walk(kernel.body, [&](Op& op) {
    if (op.is(OpKind::TmaLoad) && halves.contains(&buffer_of(access_of(op).shared)))
      load_half(op, halves.lookup(&buffer_of(access_of(op).shared)));
    if (op.is(OpKind::Slot) && halves.contains(op.as<BufferRef>().buffer))
      halve_views(op.result(), halves.lookup(op.as<BufferRef>().buffer));
    if (uses_tensor_memory(op)) op.as<MmaAttributes>().blocks = 2;
  });
  for (const auto& [buffer, axis] : halves) {
    buffer->type.shape[axis] /= 2;
    deepen(kernel, plan, *buffer->queue,
           std::exchange(buffer->queue->bytes, buffer->queue->bytes - buffer->tile_bytes()));
  }
}

}  // namespace

void join_products(Kernel& kernel, const Plan& plan) {
  const std::vector<Op*> roles = collect(kernel.body, OpKind::Role);
  if (!kernel.schedule.persistent || roles.size() != 3 || !roles[1]->as<RoleAttributes>().is_issuer ||
      plan.pinned.cluster.value_or(2) != 2)
    return;
  const Halves halves = operands_to_halve(kernel, *roles[1]);
  const auto queues = queues_in(roles[1]->region());
  // Only the first block hears of their stages, and no hand-over to the producer can follow the rounds.
  const auto is_own = [&](Queue* queue) { return queue->is_channel || (queues.contains(queue) && !queue->holds_sums); };
  if (halves.empty() || llvm::any_of(queues_in(roles[2]->region()), is_own) ||
      !collect(roles[1]->region(), OpKind::MmaWait).empty())
    return;
  Values common = common_values(grid_loop(roles[0]->region()), halves);
  llvm::append_range(common, common_values(grid_loop(roles[1]->region()), halves));
  PairWalk pairs(roles, common);
  if (!pairs.choose_axis()) return;
  pairs.rewrite();
  halve_operands(kernel, plan, halves);
  for (Queue* queue : queues) queue->is_joint = true;
  kernel.schedule.cluster = 2;
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
