// Decides which tiles live in shared memory, and in what layout. All get there from registers at first; a later pass
// turns the loads among them into asynchronous copies.
//
// Afterwards no `ConvertLayout` is left, products read shared tiles, and each wgmma is awaited at once.
//
//   %moved {l32, w4 r8} = convert_layout %x   ->   %shared = slot buffer=@x
//                                                  write_shared %shared, %x
//                                                  %moved {l32, w4 r8} = read_shared %shared
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "ir/mma_groups.h"
#include "ir/roles.h"
#include "ir/sorting.h"
#include "transforms/analysis/views.h"
#include "transforms/layout/inference.h"
#include "transforms/layout/sort.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/matrix_operands.h"
#include "transforms/memory/tensor_maps.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// The axis along which `tile` is cheapest to write.
int natural_axis(const Value* tile) {
  if (const Op* load = defined_by(tile, OpKind::Load); load && contiguous_axis(*load) >= 0)
    return contiguous_axis(*load);
  if (const Op* pop = defined_by(tile, OpKind::Pop)) {
    for (const Use& use : pop->operand(0)->uses()) {
      const Value* pushed = use.user->is(OpKind::Push) ? use.user->operand(1 + tile->index()) : nullptr;
      if (pushed && defined_by(pushed, OpKind::Load)) return natural_axis(pushed);
    }
  }
  int axis = tile->type.rank() - 1;
  for (int other = 0; tile->storage == Storage::Registers && other < tile->type.rank(); ++other) {
    if (tile->layout.run_length(other) > 1) axis = other;
  }
  return axis;
}

class Stager {
 public:
  Stager(Kernel& kernel, const Plan& plan) : kernel_(kernel), facts_(kernel, plan), space_(plan.buffer_space()) {}

  void visit(Op& op) {
    if (op.is(OpKind::ConvertLayout)) {
      stage_relayout(op);
    } else if (op.is(OpKind::Concatenate) && op.result()->storage == Storage::Shared) {
      stage_concatenation(op);
    } else if (op.is(OpKind::Sort)) {
      stage_sort(op);
    } else if (((is_view(op) && op.result()->storage == Storage::Shared) || op.is(OpKind::Gather)) &&
               (op.operand(0)->storage == Storage::Registers ||
                (is_view(op) && op.operand(0)->storage != Storage::Shared))) {
      stage_source(op);
    }
  }

  /// The operands are written before `first`, which is the first product of its group.
  void stage_product(Op& op, Op& first) {
    auto& product = op.as<MmaAttributes>();
    if (!product.from_registers) stage_operand(op, 0, first);
    // The way to tensor memory leads through registers.
    if (!product.forms[0].group_rows && product.atom->sums_in_tensor_memory()) {
      read_first_operand(op);
      product.from_registers = true;
      product.forms[0] = {};
    }
    if (product.from_registers) pack_operand(op);
    stage_operand(op, 1, first);
    for (unsigned index = 3; index < op.operands().size(); ++index) stage_scales(op, index);
    if (!is_asynchronous_mma(op)) return;
    Op* wait = Builder::after(&op).create(OpKind::MmaWait, {nullptr}, {op.result()->type}, Pending{});
    op.result()->replace_uses_with(&wait->result()->describe_as(*op.result()));
    wait->set_operand(0, op.result());
  }

 private:
  /// A copy of `tile` that `user` can read, written once outside the loops that do not change it.
  Value* in_shared(Value* tile, Buffer buffer, Op& user) {
    for (const Op* write : copies_[tile]) {
      const Buffer& earlier = buffer_of(write->operand(0));
      const bool is_there = write->is_before(*user.ancestor_in(write->block()));
      if (is_there && earlier.order == buffer.order && earlier.swizzle == buffer.swizzle &&
          earlier.padding == buffer.padding)
        return write->operand(0);
    }
    Op* unrounded = buffer.is_operand ? rounded_load(kernel_, tile) : nullptr;
    if (unrounded && unrounded->next() != tile->op()) tile->op()->move_before(unrounded->next());
    const bool is_loaded = unrounded || (buffer.is_operand && defined_by(tile, OpKind::Load));
    Builder builder = is_loaded ? Builder::after(tile->op()) : Builder(user.ancestor_in(tile->block()));
    buffer.name = buffer_name(tile);
    buffer.space = space_;
    Value* copy = add_buffer(kernel_, builder, buffer);
    copies_[tile].push_back(write_shared(kernel_, builder, copy, tile));
    return copy;
  }

  /// Sends the loads of `tile` straight to a buffer, with margins that align them. What needs registers reads it back.
  void stage_halo(Value* tile, Buffer buffer, llvm::ArrayRef<Op*> loads) {
    Builder builder(tile->op());
    const int axis = buffer.column_axis();
    // In an array that the kernel writes, the margins may be another block's.
    const auto margin =
        is_array_written(kernel_, *loads.front()) ? std::nullopt : margin_for(*loads.front(), builder, facts_);
    if (margin) {
      buffer.type.shape[axis] = margin->length;
      buffer.padding = 0;
    }
    buffer.name = buffer_name(tile);
    buffer.space = space_;
    Value* whole = add_buffer(kernel_, builder, buffer);
    Values offsets(tile->type.rank(), builder.integer(Scalar::I32, 0));
    if (margin) offsets[axis] = margin->shift;
    Value* halo = builder.window(whole, tile->shape(), offsets, Shape(tile->type.rank(), 1));
    halo->storage = Storage::Shared;

    builder = Builder::after(tile->op());
    Value* again = read_shared(builder, halo, tile->layout);
    again->name = tile->name;
    if (Op& load = *tile->op(); is_read_back(load)) {
      // Its layout was chosen for the buffer's readers.
      tile->layout = coalesced_layout(load, warps_at(kernel_, load), facts_);
      set_transfer(load, tile->layout, facts_);
    }
    tile->replace_uses_with(again);
    for (Op* load : loads) {
      const bool is_wide = margin && load == loads.front();
      if (is_wide) load = widened(*load, *margin, warps_at(kernel_, *load), facts_);
      builder = Builder::after(load);
      write_shared(kernel_, builder, is_wide ? whole : halo, load->result());
    }
  }

  /// The threads that hold the part write it as soon as they can, so that one barrier serves several parts.
  void stage_part(Op& window) {
    Op* after = nullptr;
    for (const Value* operand : window.operands()) {
      Op* op = operand->block() == window.block() ? operand->op() : nullptr;
      if (op && (!after || after->is_before(*op))) after = op;
    }
    Builder builder(after ? after->next() : window.block()->front());
    builder.location = window.location;
    Buffer buffer = source_buffer(*window.result(), false);
    buffer.name = window.result()->name.empty() ? buffer_name(window.operand(0)) + "_part" : window.result()->name;
    buffer.is_operand = false;
    buffer.space = space_;
    Values operands{add_buffer(kernel_, builder, buffer)};
    llvm::append_range(operands, window.operands());
    builder.create(OpKind::WriteShared, operands, {}, plain_transfer(buffer, window.operand(0)->layout));
    window.result()->replace_uses_with(operands.front());
  }

  /// Puts the tile that a view or a gather reads into shared memory, in rows of whole vectors.
  void stage_source(Op& op) {
    Value* tile = trace_axes(op.operand(0)).tile;
    Value* shared = nullptr;
    const Op* read = defined_by(tile, OpKind::ReadShared);
    // Patches run over the ends of rows.
    if (read && (!op.is(OpKind::Patches) || has_plain_rows(read->operand(0)))) {
      shared = read->operand(0);
    } else if (op.operand(0)->storage == Storage::Registers && is_staged_alone(op)) {
      return stage_part(op);
    } else {
      const Buffer buffer = source_buffer(*tile, reads_halo(op));
      const auto loads = loads_of(tile);
      if (!loads.empty() && !copies_.contains(tile)) {
        stage_halo(tile, buffer, loads);
        facts_.forget();
        return stage_source(op);
      }
      shared = in_shared(tile, buffer, op);
    }
    Builder builder(&op);
    op.set_operand(0, replay(op.operand(0), tile, shared, builder));
  }

  static void read_first_operand(Op& op) {
    const auto& product = op.as<MmaAttributes>();
    const Value* shared = op.operand(0);
    Builder builder(&op);
    Value* tile =
        read_shared(builder, op.operand(0), product.atom->first_operand_layout(shared->shape(), product.row_warps));
    if (product.forms[0].k_major && shared->element().bytes() == 2)
      tile->op()->as<SharedTransfer>() = {.axis = 1, .vector = 2, .matrices = true, .layout = tile->layout};
    op.set_operand(0, tile);
  }

  static void pack_operand(Op& op) {
    Value* tile = op.operand(0);
    const Shape& shape = tile->shape();
    const Type type{Scalar::U32, {shape[0], shape[1] * tile->element().bytes() / 4}};
    Value* pairs = Builder(op.ancestor_in(tile->block())).create(OpKind::Pack, {tile}, {type})->result();
    pairs->name = buffer_name(tile) + "_fragments";
    pairs->storage = Storage::Registers;
    pairs->layout = packed_layout(atom_of(op).first_operand_layout(shape, op.as<MmaAttributes>().row_warps),
                                  shape[1] / type.shape[1]);
    op.set_operand(0, pairs);
  }

  /// Tries the operand where it lies in the tile at the bottom of its views, then a copy of its own.
  void stage_operand(Op& op, unsigned index, Op& first) {
    auto& product = op.as<MmaAttributes>();
    Value* operand = op.operand(index);
    const AxisSource own = trace_axes(operand);
    Value* bottom = product.atom->path == OperandPath::Loads ? own.tile : bottom_of(operand);
    std::optional<OperandPlan> plan;
    if (Value* interleaved = interleaved_source(op, index)) {
      bottom = interleaved;
      plan = plan_for_member(op, index);
    } else if (product.atom->path == OperandPath::Loads) {
      plan = plan_for_loads(kernel_, op, index, natural_axis(bottom));
    }
    if (!plan) plan = plan_operand(op, index, bottom, natural_axis(bottom));
    if (!plan) plan = plan_operand(op, index, bottom = own.tile, natural_axis(own.tile));
    if (!plan) plan = plan_operand(op, index, own.tile, own.axes[1 - index]);
    if (!plan) throw InternalError("an operand of a product has no place in shared memory", op.location);
    plan->buffer.is_operand = true;
    product.forms.at(index) = plan->form;
    const bool is_ready = !bottom->op() || bottom->block() != op.block() || bottom->op()->is_before(first);
    Value* shared = in_shared(bottom, plan->buffer, is_ready ? first : op);
    Builder builder(&op);
    op.set_operand(index, replay(operand, bottom, shared, builder));
  }

  /// Threads read the scales of a row as one word.
  void stage_scales(Op& op, unsigned index) {
    Value* scales = op.operand(index);
    const AxisSource source = trace_axes(scales);
    Buffer buffer = buffer_for(*source.tile, source.axes[1] < 0 ? source.tile->type.rank() - 1 : source.axes[1]);
    buffer.is_operand = true;
    Builder builder(&op);
    op.set_operand(index, replay(scales, source.tile, in_shared(source.tile, buffer, op), builder));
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
    buffer.name = buffer_name(op.result());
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

  void stage_sort(Op& op) {
    Value* tile = op.operand(0);
    if (!gives_positions(op)) return;
    const Op* read = defined_by(tile, OpKind::ReadShared);
    op.set_operand(0, read && can_sort_in_place(op, read->operand(0))
                          ? read->operand(0)
                          : in_shared(tile, sorted_buffer(kernel_, op, natural_axis(tile)), op));
  }

  Kernel& kernel_;
  Assumptions facts_;
  MemorySpace space_;
  /// The operations that write each tile to a buffer.
  llvm::DenseMap<const Value*, llvm::SmallVector<Op*, 1>> copies_;
};

}  // namespace

void promote_to_shared(Kernel& kernel, const Plan& plan) {
  // Products go first: they read through views that are then needed no more.
  Stager for_products(kernel, plan);
  const std::vector<Op*> products = collect(kernel.body, OpKind::Mma);
  const auto firsts = llvm::map_to_vector(products, [](Op* product) { return mma_group_of(*product).front(); });
  for (const auto [product, first] : llvm::zip(products, firsts)) for_products.stage_product(*product, *first);
  remove_dead_code(kernel.body);
  Stager stager(kernel, plan);
  walk(kernel.body, [&](Op& op) { stager.visit(op); });
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
