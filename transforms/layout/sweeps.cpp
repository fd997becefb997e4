// Keeps chains of windows in registers. Each thread takes a patch of the results and computes the margins that it needs
// itself (overlapped tiling). It goes down the patch row by row, and keeps the last rows of each stage (line buffers).
// Windows then only rename registers. The sweep reads buffers and writes buffers, and all its tiles have their layouts.
//
//   %t: f32[34x128] = mul %halo, %halo              for ... (%row, %above: f32[32x2x4]) {
//   %a: f32[32x128] = window %t, 0, 0                 %in: f32[32x1x4] = patches %halo, %row + 2, 0
//   %b: f32[32x128] = window %t, 2, 0       ->        %rows: f32[32x3x4] = concatenate %above, (mul %in, %in)
//   %sum = add %a, %b                                 %sum = add (window %rows, 0, 0, 0), (window %rows, 0, 2, 0)
//                                                     write_shared (patches %buffer, %row, 0), %sum
//                                                     yield (window %rows, 0, 1, 0)
//                                                   }
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/clone.h"
#include "ir/roles.h"
#include "transforms/layout/sweep_plans.h"
#include "transforms/layout/windows.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// The tiles of a sweep have a first axis for the threads.
Shape for_threads(const Sweep& sweep, Shape lengths) {
  lengths.insert(lengths.begin(), product(sweep.counts));
  return lengths;
}

Value* in_patches(Value* tile, int warps) {
  tile->storage = Storage::Registers;
  tile->layout = layout_of_patches(tile->shape(), warps);
  return tile;
}

/// Tiles that one helper function has made are namesakes.
std::string line_buffer_name(const Sweep& sweep, const Value* tile) {
  const std::string name = buffer_name(tile);
  int number = 1;
  for (const auto* entry = sweep.depths.begin(); entry->first != tile; ++entry)
    number += buffer_name(entry->first) == name;
  return number == 1 ? name : cat(name, "_", number);
}

/// The loads and choices of scalars in a stage's loops, which nvcc would repeat in each row, run once before the sweep.
/// These are their copies for all iterations.
using Tables = llvm::DenseMap<const Op*, llvm::SmallVector<const Op*>>;

bool is_scalar_work(const Op& op) {
  return !op.is(OpKind::Yield) && (!op.result_count() || op.result()->type.is_scalar());
}

std::string coefficient_name(const Value* value) { return value->name.empty() ? "coefficient" : value->name; }

void tabulate(const Op& loop, Cloner& copies, Builder& builder, Tables& tables) {
  const Value* index = loop.region().argument(0);
  for (int64_t trip = 0; trip < *trip_count(loop); ++trip) {
    copies.map(index,
               builder.integer(index->element(), *integer_of(loop.operand(0)) + trip * *integer_of(loop.operand(2))));
    for (const Op* op : loop.region().ops()) {
      if (op->is(OpKind::For)) tabulate(*op, copies, builder, tables);
      if (!is_scalar_work(*op)) continue;
      const Op* copy = copies.clone(*op, builder);
      if (is_pure(*op) && !(op->is(Math::Select) && op->result()->element().is_floating())) continue;
      tables[op].push_back(copy);
      // Without a name it would be written out where it is used.
      for (Value* result : op->is(OpKind::Load) ? Values() : copy->results()) result->name = coefficient_name(result);
    }
  }
}

/// One row of all stages.
class RowWriter {
 public:
  /// It gives the results of row `index - lead`. `above` has the rows that are kept of each of `Sweep::depths`.
  RowWriter(const Sweep& sweep, const Tables& tables, int warps, Builder builder, Value* index, int64_t lead,
            llvm::ArrayRef<Value*> above)
      : sweep_(sweep),
        tables_(tables),
        warps_(warps),
        builder_(std::move(builder)),
        index_(index),
        lead_(lead),
        above_(above) {
    for (const ChainStage& stage : sweep.stages) {
      stage_ = &stage;
      for (const StageInput& input : stage.inputs) {
        if (!rows_.contains(input.tile)) read(input.tile);
      }
      copy(*stage.op, builder_);
      for (Value* result : stage.op->results()) remember(result);
    }
  }

  /// The rows that the next one needs.
  Values kept() {
    Values tiles;
    for (const auto& [tile, depth] : sweep_.depths) {
      Shape shape = recent_.at(tile)->shape();
      shape[1 + sweep_.axis] = depth;
      Values offsets = zeros(shape.size());
      offsets[1 + sweep_.axis] = builder_.integer(Scalar::I32, 1);
      tiles.push_back(part(builder_, recent_.at(tile), shape, offsets));
    }
    return tiles;
  }

  void write(const Kernel& kernel, llvm::ArrayRef<Value*> buffers) {
    Builder builder = builder_;
    if (lead_ > 0) {
      Op* branch = builder_.branch(builder_.math(Math::GreaterEqual, index_, lead_));
      Builder(branch->region(1), builder_.location).yield();
      builder = Builder(Builder(branch->region(0), builder_.location).yield());
    }
    for (const auto [tile, buffer] : llvm::zip(sweep_.outputs, buffers)) {
      Value* row = lead_ > 0 ? builder.math(Math::Sub, index_, lead_) : index_;
      Value* place = patches(builder, buffer, row, sweep_.row(sweep_.shape));
      place->storage = Storage::Shared;
      write_shared(kernel, builder, place, rows_.at(tile));
    }
  }

 private:
  Values zeros(size_t count) { return Values(count, builder_.integer(Scalar::I32, 0)); }
  Type row_type(const Value* tile) const { return {tile->element(), for_threads(sweep_, sweep_.row(tile->shape()))}; }

  Value* part(Builder& builder, Value* tile, const Shape& shape, llvm::ArrayRef<Value*> offsets) const {
    if (shape == tile->shape()) return tile;
    return in_patches(builder.window(tile, shape, offsets, Shape(shape.size(), 1)), warps_);
  }

  Value* patches(Builder& builder, Value* tile, Value* row, const Shape& lengths) const {
    PatchGrid grid{sweep_.counts, sweep_.patch};
    Values operands{tile};
    for (const auto [axis, length] : llvm::enumerate(tile->shape())) {
      if (length == 1) grid.steps[axis] = 0;
      operands.push_back(static_cast<int>(axis) == sweep_.axis && length > 1 ? row : builder.integer(Scalar::I32, 0));
    }
    return builder.create(OpKind::Patches, operands, {{tile->element(), for_threads(sweep_, lengths)}}, grid)->result();
  }

  void read(Value* tile) {
    Value* stored = stored_form(tile);
    if (stored->name.empty()) stored->name = tile->name.empty() ? buffer_name(stored) : tile->name;
    builder_.location = tile->op() ? tile->op()->location : stage_->op->location;
    const int64_t ahead = sweep_.axis < 0 ? 0 : sweep_.margin(tile->shape(), sweep_.axis) - lead_;
    Value* row = ahead < 0 ? builder_.math(Math::Sub, index_, -ahead) : builder_.math(Math::Add, index_, ahead);
    // Nothing depends on what a tile with a narrower margin gives in the first rows.
    if (ahead < 0) row = builder_.math(Math::Max, row, 0);
    Shape vectors = sweep_.row(tile->shape());
    if (vectors.back() > 1)
      vectors.back() = static_cast<int64_t>(llvm::alignTo(vectors.back(), sweep_.vector(stored->element())));
    Value* own = patches(builder_, stored, row, vectors);
    own->name = stored->name + "_row";
    own = part(builder_, own, row_type(tile).shape, zeros(own->type.rank()));
    if (stored != tile) {
      own = builder_.create(OpKind::Elementwise, {own}, {row_type(tile)}, tile->op()->attributes)->result();
      in_patches(own, warps_)->name = tile->name;
    }
    rows_[tile] = own;
    remember(tile);
  }

  void remember(Value* tile) {
    const auto* entry = sweep_.depths.find(tile);
    if (entry == sweep_.depths.end()) return;
    Value* recent = builder_.concatenate(above_[entry - sweep_.depths.begin()], rows_.at(tile), 1 + sweep_.axis);
    recent->name = line_buffer_name(sweep_, tile) + "_rows";
    recent_[tile] = in_patches(recent, warps_);
  }

  Value* row_of(Value* operand, Builder& builder) {
    if (!operand || operand->type.is_scalar()) return scalars_[operand];
    Value* source = source_of(operand, *stage_->op, stage_->shape);
    const Type type = row_type(operand);
    if (source == operand) return rows_.at(source);
    if (defined_by(operand, OpKind::Broadcast)) {
      if (source->type.is_scalar()) return builder.broadcast(scalars_[source], type.shape);
      return in_patches(builder.create(OpKind::Broadcast, {rows_.at(source)}, {type})->result(), warps_);
    }
    Values offsets(type.rank(), builder.integer(Scalar::I32, 0));
    for (const Value* view = operand; view != source; view = view->op()->operand(0)) {
      for (int axis = 1; axis < type.rank(); ++axis)
        offsets[axis] = builder.math(Math::Add, {offsets[axis], scalars_[view->op()->operand(axis)]});
    }
    const int axis = sweep_.axis;
    const int64_t reach = axis < 0 ? 0 : source->shape()[axis] - operand->shape()[axis];
    if (reach == 0) return part(builder, rows_.at(source), type.shape, offsets);
    offsets[1 + axis] = builder.math(Math::Add, offsets[1 + axis], sweep_.depths.lookup(source) - reach);
    return part(builder, recent_.at(source), type.shape, offsets);
  }

  void define(Value* tile, Value* row) {
    row->name = tile->name;
    rows_[tile] = in_patches(row, warps_);
  }

  /// The iterations of a stage's loops before the present one of `block`.
  Value* iteration_of(const Block& block, Builder& builder) {
    if (&block == stage_->op->block()) return builder.integer(Scalar::I32, 0);
    const Op& loop = *block.parent();
    Value* index = builder.convert(scalars_[block.argument(0)], Scalar::I32);
    index = builder.math(Math::Div, builder.math(Math::Sub, index, *integer_of(loop.operand(0))),
                         *integer_of(loop.operand(2)));
    return builder.math(Math::Add,
                        {builder.math(Math::Mul, iteration_of(*loop.block(), builder), *trip_count(loop)), index});
  }

  void look_up(const Op& op, Builder& builder) {
    for (const Value* result : op.results()) {
      Values operands{iteration_of(*op.block(), builder)};
      for (const Op* copy : tables_.at(&op)) operands.push_back(copy->result(result->index()));
      Value* chosen = builder.create(OpKind::Pick, operands, {result->type})->result();
      chosen->name = coefficient_name(result);
      scalars_.map(result, chosen);
    }
  }

  void copy(const Op& op, Builder& builder) {
    // Their users take windows and broadcasts.
    if (op.is(OpKind::Window) || op.is(OpKind::Broadcast)) return;
    builder.location = op.location;
    if (is_scalar_work(op)) return tables_.contains(&op) ? look_up(op, builder) : void(scalars_.clone(op, builder));
    Values operands;
    for (Value* operand : op.operands()) operands.push_back(row_of(operand, builder));
    Op* twin = builder.create(op.kind, operands, {}, op.attributes);
    for (Value* result : op.results()) define(result, twin->add_result(row_type(result)));
    if (op.is(OpKind::For)) twin->as<LoopHints>().unroll = 0;
    for (const auto& region : op.regions()) {
      Block& body = twin->add_region();
      for (Value* argument : region->arguments()) {
        if (argument->type.is_scalar()) {
          scalars_.map(argument, body.add_argument(argument->type, argument->name));
        } else {
          define(argument, body.add_argument(row_type(argument)));
        }
      }
      Builder inside(body, op.location);
      for (const Op* inner : region->ops()) copy(*inner, inside);
    }
  }

  const Sweep& sweep_;
  const Tables& tables_;
  int warps_;
  Builder builder_;
  Value* index_;
  int64_t lead_;
  llvm::ArrayRef<Value*> above_;
  const ChainStage* stage_ = nullptr;
  Cloner scalars_;
  /// For each tile of the program: its present row, and that after the rows that are kept of it.
  llvm::DenseMap<const Value*, Value*> rows_, recent_;
};

class SweepWriter {
 public:
  SweepWriter(Kernel& kernel, const Plan& plan, const Sweep& sweep)
      : kernel_(kernel),
        sweep_(sweep),
        warps_(warps_at(kernel, *sweep.stages.front().op)),
        builder_(Builder::after(sweep.stages.back().op)) {
    for (const Value* tile : sweep.outputs) {
      Buffer buffer = buffer_for(*tile, tile->type.rank() - 1);
      buffer.type.names = nullptr;
      for (const auto [length, count, patch] : llvm::zip(buffer.type.shape, sweep.counts, sweep.patch))
        length = count * patch;
      const int64_t vector = kVectorBytes / tile->element().bytes();
      buffer.padding = (vector - buffer.columns() % vector) % vector;
      buffer.name = buffer_name(tile);
      buffer.is_operand = true;
      buffer.space = plan.buffer_space();
      buffers_.push_back(add_buffer(kernel, builder_, buffer));
    }
  }

  /// Gives the whole tiles that stand in for the outputs.
  Values write() {
    for (const ChainStage& stage : sweep_.stages) {
      Cloner copies;
      if (stage.op->is(OpKind::For)) tabulate(*stage.op, copies, builder_, tables_);
    }
    if (sweep_.axis < 0) {
      RowWriter(sweep_, tables_, warps_, builder_, builder_.integer(Scalar::I32, 0), 0, {}).write(kernel_, buffers_);
    } else {
      write_loops();
    }
    builder_.location = sweep_.stages.back().op->location;
    Values tiles;
    for (const auto [tile, buffer] : llvm::zip(sweep_.outputs, buffers_)) {
      const int rank = tile->type.rank();
      Value* own =
          builder_.window(buffer, tile->shape(), Values(rank, builder_.integer(Scalar::I32, 0)), Shape(rank, 1));
      own->storage = Storage::Shared;
      tiles.push_back(builder_.create(OpKind::ConvertLayout, {own}, {tile->type})->result());
      tiles.back()->name = tile->name;
    }
    return tiles;
  }

 private:
  void write_loops() {
    builder_.location = nullptr;
    Values above;
    for (const auto& [tile, depth] : sweep_.depths) {
      Shape lengths = sweep_.row(tile->shape());
      lengths[sweep_.axis] = depth;
      above.push_back(builder_.zero({tile->element(), for_threads(sweep_, lengths)}));
    }
    const int64_t lead = sweep_.lead(), rows = sweep_.patch[sweep_.axis];
    if (sweep_.unroll == 0) return void(write_loop(lead, rows, 0, above));
    // The first rows are unrolled, so that nvcc drops the stages that have nothing to work on yet.
    if (lead > 0) above = write_loop(lead, 0, 0, above);
    write_loop(0, rows, sweep_.unroll, above);
  }

  /// Over `lead` rows that only fill the line buffers, and `rows` that give results.
  Values write_loop(int64_t lead, int64_t rows, int unroll, llvm::ArrayRef<Value*> above) {
    const auto number = [&](int64_t value) { return builder_.integer(Scalar::I32, value); };
    builder_.location = sweep_.stages.front().op->location;
    Value *first = number(0), *end = number(lead + rows);
    Op* loop = builder_.counted_loop(first, end, number(1), above);
    loop->as<LoopHints>().unroll = unroll;
    const Values arguments = loop->region().arguments();
    arguments.front()->name = "row";
    for (const auto [entry, argument, result] : llvm::zip(sweep_.depths, llvm::drop_begin(arguments), loop->results()))
      in_patches(argument, warps_)->name = in_patches(result, warps_)->name =
          line_buffer_name(sweep_, entry.first) + "_above";
    Builder inside(loop->region(), builder_.location);
    RowWriter row(sweep_, tables_, warps_, inside, arguments.front(), lead, llvm::ArrayRef(arguments).drop_front());
    if (rows > 0) row.write(kernel_, buffers_);
    inside.yield(row.kept());
    return loop->results();
  }

  Kernel& kernel_;
  const Sweep& sweep_;
  int warps_;
  Builder builder_;
  Values buffers_;
  Tables tables_;
};

/// Erases the windows of `tile` that nothing uses.
void erase_windows(const Value* tile) {
  for (const Use& use : llvm::to_vector(tile->uses())) {
    if (!use.user->is(OpKind::Window)) continue;
    erase_windows(use.user->result());
    if (use.user->result()->uses().empty()) use.user->erase();
  }
}

/// The windows of a tile that is now made later follow it.
void sink_windows(const Value* tile) {
  for (const Use& use : tile->uses()) {
    if (use.user->block() != tile->block() || !use.user->is_before(*tile->op())) continue;
    use.user->move_before(tile->op()->next());
    sink_windows(use.user->result());
  }
}

void replace(const Sweep& sweep, llvm::ArrayRef<Value*> tiles) {
  for (const ChainStage& stage : llvm::reverse(sweep.stages)) {
    for (Value* result : stage.op->results()) {
      erase_windows(result);
      const auto* output = llvm::find(sweep.outputs, result);
      if (output != sweep.outputs.end()) result->replace_uses_with(tiles[output - sweep.outputs.begin()]);
    }
    stage.op->erase();
  }
  for (const Value* tile : tiles) sink_windows(tile);
}

}  // namespace

void sweep_chains(Kernel& kernel, const Plan& plan) {
  const std::vector<Chain> chains = find_chains(kernel);
  std::vector<Sweep> sweeps;
  for (const Chain& chain : chains)
    llvm::append_range(sweeps, plan_sweeps(chain, warps_at(kernel, *chain.front().op)).sweeps);
  // Sweeps name each other's stages as their inputs, so none is erased before all are written.
  std::vector<Values> results;
  for (const Sweep& sweep : sweeps) results.push_back(SweepWriter(kernel, plan, sweep).write());
  for (const auto [sweep, tiles] : llvm::zip(sweeps, results)) replace(sweep, tiles);
  if (!sweeps.empty()) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
