// Decides which tiles live in shared memory, and in what layout. All get there from registers at first; a later pass
// turns the loads among them into asynchronous copies.
//
// Afterwards no `Relayout` or `Concatenate` is left, products read shared tiles, and each wgmma is awaited at once.
#include <llvm/ADT/STLExtras.h>

#include <map>
#include <numeric>

#include "ir/clone.h"
#include "transforms/passes.h"
#include "transforms/support/buffers.h"
#include "transforms/support/dead_code.h"
#include "transforms/support/vectors.h"

namespace tile2cu::transforms {
namespace {

/// The name of the nearest tile that `tile` is made from.
std::string name_for(const Value* tile) {
  for (const Op* op = tile->op(); tile->name.empty() && op; op = tile->op()) {
    if (is_access(*op)) return array_name(*op) + "_tile";
    const auto* source = llvm::find_if(op->operands(), [](const Value* value) { return !value->type.is_scalar(); });
    if (source == op->operands().end()) break;
    tile = *source;
  }
  return tile->name.empty() ? "tile" : tile->name;
}

/// The axis along which `tile` is cheapest to write.
int natural_axis(const Value* tile) {
  if (const Op* load = defined_by(tile, OpKind::Load); load && contiguous_axis(*load) >= 0)
    return contiguous_axis(*load);
  int axis = tile->type.rank() - 1;
  for (int other = 0; tile->storage == Storage::Registers && other < tile->type.rank(); ++other) {
    if (tile->layout.run_length(other) > 1) axis = other;
  }
  return axis;
}

class Stager {
 public:
  explicit Stager(Kernel& kernel) : kernel_(kernel) {}

  void visit(Op& op) {
    if (op.is(OpKind::Mma)) {
      stage_product(op);
    } else if (op.is(OpKind::Relayout)) {
      stage_relayout(op);
    } else if (op.is(OpKind::Concatenate)) {
      stage_concatenation(op);
    } else if (op.is(OpKind::Reduce) || op.is(OpKind::Scan)) {
      add_exchange(op);
    } else if ((is_view(op) && op.result()->storage == Storage::Shared) ||
               (op.is(OpKind::Gather) && op.operand(0)->storage == Storage::Registers)) {
      op.set_operand(0, in_shared(op.operand(0), buffer_for(*op.operand(0), op.operand(0)->type.rank() - 1), op));
    }
  }

 private:
  /// A copy of `tile` that `user` can read, written once outside the loops that do not change it.
  Value* in_shared(Value* tile, Buffer buffer, Op& user) {
    for (Value* copy : copies_[tile]) {
      const Buffer& earlier = buffer_of(copy);
      if (earlier.order == buffer.order && earlier.swizzle == buffer.swizzle && earlier.padding == buffer.padding)
        return copy;
    }
    const bool is_loaded = buffer.is_operand && defined_by(tile, OpKind::Load);
    Builder builder = is_loaded ? Builder::after(tile->op()) : Builder(user.ancestor_in(tile->block()));
    buffer.name = name_for(tile);
    Value* copy = add_buffer(kernel_, builder, buffer);
    write_shared(kernel_, builder, copy, tile);
    return copies_[tile].emplace_back(copy);
  }

  /// `view` with `shared` in place of the tile at the bottom of its chain.
  static Value* replay(Value* view, const Value* bottom, Value* shared, Builder& builder) {
    if (view == bottom) return shared;
    const Op& op = *view->op();
    Value* result =
        builder.create(op.kind, {replay(op.operand(0), bottom, shared, builder)}, {view->type}, op.attributes)
            ->result();
    result->storage = Storage::Shared;
    return result;
  }

  void stage_operand(Op& op, unsigned index) {
    const Product& product = op.as<Product>();
    Value* operand = op.operand(index);
    const AxisSource source = trace_axes(operand);
    const int natural = natural_axis(source.tile);
    Buffer buffer = buffer_for(*source.tile, natural);
    if (product.unit != MmaUnit::Scalar) {
      const int k_axis = source.axes[1 - index], other_axis = source.axes[index];
      // Only 16-bit operands can be transposed on the way, and a warpgroup must start at a whole slab.
      const int64_t part =
          operand->shape()[index] / (index == 1 && product.unit == MmaUnit::Warpgroup ? product.column_warps : 1);
      const bool transposed = natural == other_axis && operand->element().bytes() == 2 && part % 16 == 0;
      buffer = buffer_for(*source.tile, transposed ? other_axis : k_axis);
      buffer.swizzle = widest_swizzle(transposed ? part : operand->shape()[1 - index], operand->element());
    }
    buffer.is_operand = true;
    Builder builder(&op);
    op.set_operand(index, replay(operand, source.tile, in_shared(source.tile, buffer, op), builder));
  }

  void stage_product(Op& op) {
    if (!op.as<Product>().from_registers) stage_operand(op, 0);
    stage_operand(op, 1);
    if (op.as<Product>().unit != MmaUnit::Warpgroup) return;
    Op* wait = Builder::after(&op).create(OpKind::MmaWait, {nullptr}, {op.result()->type}, Pending{});
    op.result()->replace_uses_with(&wait->result()->describe_as(*op.result()));
    wait->set_operand(0, op.result());
  }

  void stage_relayout(Op& op) {
    Value* tile = op.operand(0);
    const Layout& layout = op.result()->layout;
    if (tile->storage != Storage::Shared)
      tile = in_shared(tile, conflict_free_buffer(kernel_, *tile, tile->layout, layout), op);
    Builder builder(&op);
    Value* moved = read_shared(builder, tile, layout);
    moved->name = op.result()->name;
    op.result()->replace_uses_with(moved);
  }

  void stage_concatenation(Op& op) {
    Builder builder(&op);
    const int rank = op.result()->type.rank(), axis = op.as<Axis>().axis;
    Buffer buffer = buffer_for(*op.result(), rank - 1);
    buffer.name = name_for(op.result());
    Value* whole = add_buffer(kernel_, builder, buffer);
    Values offsets(rank, builder.integer(Scalar::I32, 0));
    for (Value* tile : op.operands()) {
      Value* part = builder.window(whole, tile->shape(), offsets, Shape(rank, 1));
      part->storage = Storage::Shared;
      write_shared(kernel_, builder, part, tile);
      offsets[axis] = builder.integer(Scalar::I32, tile->shape()[axis]);
    }
    op.result()->replace_uses_with(whole);
  }

  /// A row for each register that crosses warps, and a column for each thread that holds something of its own.
  void add_exchange(Op& op) {
    auto& combination = op.as<Combination>();
    const Layout& layout = combination.layout;
    const Layout rest = layout.without_digits(combination.axis);
    int64_t rows = 0, lanes = 1, registers = layout.registers();
    for (int axis = 0; axis < rest.rank(); ++axis) lanes *= rest.extent(axis, Owner::Lane);
    for (const auto& [digit, weight] : combination_order(op)) {
      if (digit.owner == Owner::Register) registers /= digit.extent;
      if (digit.owner == Owner::Warp) rows += registers;
      if (digit.owner == Owner::Lane && rows > 0) lanes *= digit.extent;
    }
    if (rows == 0) return;
    for (const Value* result : op.results()) {
      Buffer buffer{(result->name.empty() ? name_for(result) : result->name) + "_by_warp",
                    {result->element(), {rows, kernel_.schedule.warps * lanes}},
                    {0, 1}};
      buffer.location = op.location;
      combination.exchange.push_back(&kernel_.schedule.buffers.emplace_back(buffer));
    }
  }

  Kernel& kernel_;
  llvm::DenseMap<const Value*, Values> copies_;
};

}  // namespace

void stage_tiles(Kernel& kernel, const Attempt& /*attempt*/) {
  Stager stager(kernel);
  walk(kernel.body, [&](Op& op) { stager.visit(op); });
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
