#include "transforms/layout/sweep_rows.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/clone.h"
#include "transforms/layout/windows.h"
#include "transforms/memory/buffers.h"

namespace tile2cu::transforms {
namespace {

bool is_scalar_work(const Op& op) {
  return !op.is(OpKind::Yield) && (!op.result_count() || op.result()->type.is_scalar());
}

std::string coefficient_name(const Value* value) { return value->name.empty() ? "coefficient" : value->name; }

void tabulate_loop(const Op& loop, Cloner& copies, Builder& builder, Tables& tables) {
  const Value* index = loop.region().argument(0);
  for (int64_t trip = 0; trip < *trip_count(loop); ++trip) {
    copies.map(index,
               builder.integer(index->element(), *integer_of(loop.operand(0)) + trip * *integer_of(loop.operand(2))));
    for (const Op* op : loop.region().ops()) {
      if (op->is(OpKind::For)) tabulate_loop(*op, copies, builder, tables);
      if (!is_scalar_work(*op)) continue;
      const Op* copy = copies.clone(*op, builder);
      if (is_pure(*op) && !(op->is(Math::Select) && op->result()->element().is_floating())) continue;
      tables[op].push_back(copy);
      // Without a name it would be written out where it is used.
      for (Value* result : op->is(OpKind::Load) ? Values() : copy->results()) result->name = coefficient_name(result);
    }
  }
}

class RowWriter {
 public:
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

  Values outputs() const {
    return llvm::map_to_vector<4>(sweep_.outputs, [&](const Value* tile) { return rows_.at(tile); });
  }

 private:
  Values zeros(size_t count) { return Values(count, builder_.integer(Scalar::I32, 0)); }
  Type row_type(const Value* tile) const { return {tile->element(), for_threads(sweep_, sweep_.row(tile->shape()))}; }

  Value* part(Builder& builder, Value* tile, const Shape& shape, llvm::ArrayRef<Value*> offsets) const {
    if (shape == tile->shape()) return tile;
    return in_patches(builder.window(tile, shape, offsets, Shape(shape.size(), 1)), warps_);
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
    Value* own = patches_of(sweep_, builder_, stored, row, vectors);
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

}  // namespace

Shape for_threads(const Sweep& sweep, Shape lengths) {
  lengths.insert(lengths.begin(), product(sweep.counts));
  return lengths;
}

Value* in_patches(Value* tile, int warps) {
  tile->storage = Storage::Registers;
  tile->layout = layout_of_patches(tile->shape(), warps);
  return tile;
}

std::string line_buffer_name(const Sweep& sweep, const Value* tile) {
  const std::string name = buffer_name(tile);
  int number = 1;
  for (const auto* entry = sweep.depths.begin(); entry->first != tile; ++entry)
    number += buffer_name(entry->first) == name;
  return number == 1 ? name : cat(name, "_", number);
}

Value* patches_of(const Sweep& sweep, Builder& builder, Value* tile, Value* row, const Shape& lengths) {
  PatchGrid grid{sweep.counts, sweep.patch};
  Values operands{tile};
  for (const auto [axis, length] : llvm::enumerate(tile->shape())) {
    if (length == 1) grid.steps[axis] = 0;
    operands.push_back(static_cast<int>(axis) == sweep.axis && length > 1 ? row : builder.integer(Scalar::I32, 0));
  }
  return builder.create(OpKind::Patches, operands, {{tile->element(), for_threads(sweep, lengths)}}, grid)->result();
}

Tables tabulate(const Sweep& sweep, Builder& builder) {
  Tables tables;
  for (const ChainStage& stage : sweep.stages) {
    Cloner copies;
    if (stage.op->is(OpKind::For)) tabulate_loop(*stage.op, copies, builder, tables);
  }
  return tables;
}

SweptRow sweep_row(const Sweep& sweep, const Tables& tables, int warps, const Builder& builder, Value* index,
                   int64_t lead, llvm::ArrayRef<Value*> above) {
  RowWriter writer(sweep, tables, warps, builder, index, lead, above);
  return {writer.outputs(), writer.kept()};
}

}  // namespace tile2cu::transforms
