// Keeps chains of windows in registers. Each thread takes a patch of the results and computes the margins that it needs
// itself (overlapped tiling). It goes down the patch row by row, and keeps the last rows of each stage (line buffers).
// Windows then only rename registers. The sweep reads buffers, and writes buffers or stores its rows itself. All its
// tiles have their layouts.
//
//   %t: f32[34x128] = mul %halo, %halo              for ... (%row, %above: f32[32x2x4]) {
//   %a: f32[32x128] = window %t, 0, 0                 %in: f32[32x1x4] = patches %halo, %row + 2, 0
//   %b: f32[32x128] = window %t, 2, 0       ->        %rows: f32[32x3x4] = concatenate %above, (mul %in, %in)
//   %sum = add %a, %b                                 %sum = add (window %rows, 0, 0, 0), (window %rows, 0, 2, 0)
//                                                     write_shared (patches %buffer, %row, 0), %sum
//                                                     yield (window %rows, 0, 1, 0)
//                                                   }
#include <llvm/ADT/STLExtras.h>

#include "ir/roles.h"
#include "transforms/analysis/assumptions.h"
#include "transforms/layout/sweep_rows.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

class SweepWriter {
 public:
  SweepWriter(Kernel& kernel, const Plan& plan, const Sweep& sweep)
      : kernel_(kernel),
        plan_(plan),
        sweep_(sweep),
        warps_(warps_at(kernel, *sweep.stages.front().op)),
        builder_(Builder::after(sweep.store ? sweep.store : sweep.stages.back().op)) {
    for (const Value* tile : sweep.outputs) {
      if (sweep.is_stored(tile)) {
        buffers_.push_back(nullptr);
        continue;
      }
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

  /// Gives the whole tiles that stand in for the outputs, and null for one that it stores.
  Values write() {
    tables_ = tabulate(sweep_, builder_);
    if (sweep_.axis < 0) {
      Value* row = builder_.integer(Scalar::I32, 0);
      write_row(builder_, sweep_row(sweep_, tables_, warps_, builder_, row, 0, {}).outputs, row);
    } else {
      write_loops();
    }
    builder_.location = sweep_.stages.back().op->location;
    Values tiles;
    for (const auto [tile, buffer] : llvm::zip(sweep_.outputs, buffers_)) {
      if (!buffer) {
        tiles.push_back(nullptr);
        continue;
      }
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
    loop->as<LoopHints>() = {.unroll = unroll, .walks_parts = true};
    const Values arguments = loop->region().arguments();
    arguments.front()->name = "row";
    for (const auto [entry, argument, result] : llvm::zip(sweep_.depths, llvm::drop_begin(arguments), loop->results()))
      in_patches(argument, warps_)->name = in_patches(result, warps_)->name =
          line_buffer_name(sweep_, entry.first) + "_above";
    Builder inside(loop->region(), builder_.location);
    Value* index = arguments.front();
    const SweptRow row =
        sweep_row(sweep_, tables_, warps_, inside, index, lead, llvm::ArrayRef(arguments).drop_front());
    if (lead == 0) {
      write_row(inside, row.outputs, index);
    } else if (rows > 0) {
      Op* branch = inside.branch(inside.math(Math::GreaterEqual, index, lead));
      Builder(branch->region(1), inside.location).yield();
      Builder then(Builder(branch->region(0), inside.location).yield());
      write_row(then, row.outputs, then.math(Math::Sub, index, lead));
    }
    inside.yield(row.kept);
    return loop->results();
  }

  void write_row(Builder builder, llvm::ArrayRef<Value*> outputs, Value* row) {
    builder.location = sweep_.stages.back().op->location;
    for (const auto [tile, buffer] : llvm::zip(outputs, buffers_)) {
      if (!buffer) {
        store_row(builder, tile, row);
        continue;
      }
      Value* place = patches_of(sweep_, builder, buffer, row, sweep_.row(sweep_.shape));
      place->storage = Storage::Shared;
      write_shared(kernel_, builder, place, tile);
    }
  }

  /// The rows that are stored at once lie a patch apart, so a mask takes over from their bounds.
  void store_row(Builder builder, Value* tile, Value* row) {
    builder.location = sweep_.store->location;
    Access access = access_of(*sweep_.store);
    AccessAttributes attributes = sweep_.store->as<AccessAttributes>();
    attributes.shape[0] = sweep_.counts[0];
    access.data = builder.create(OpKind::Reshape, {tile}, {{tile->element(), attributes.shape}})->result();
    access.data->storage = Storage::Registers;
    access.data->layout = layout_of_stored_rows(sweep_, warps_).value();

    const auto wide = [&](Value* value) { return builder.convert(value, Scalar::I64); };
    Dimension& rows = *dimension_along(access, 0);
    const Dimension whole = rows;
    Value* origin = whole.origin ? builder.math(Math::Add, {wide(whole.origin), wide(row)}) : wide(row);
    Value* tops = builder.math(Math::Mul, builder.coordinate(attributes.shape, 0), sweep_.patch[0]);
    Value* positions = builder.math(Math::Add, {origin, wide(tops)});
    for (const auto& [test, bound] : {std::pair{Math::GreaterEqual, whole.first}, {Math::Less, whole.end}}) {
      Value* holds = bound ? builder.math(test, {positions, wide(bound)}) : nullptr;
      if (holds) access.mask = access.mask ? builder.math(Math::And, {access.mask, holds}) : holds;
    }
    rows = {.axis = 0, .stride = builder.math(Math::Mul, wide(whole.stride), sweep_.patch[0])};
    access.dimensions.insert(access.dimensions.begin(), {.origin = origin, .stride = whole.stride});
    Assumptions facts(kernel_, plan_);
    set_transfer(*builder.access(OpKind::Store, access, attributes), access.data->layout, facts);
  }

  Kernel& kernel_;
  const Plan& plan_;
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

/// The stores among the stages follow them, from the first one of an output on.
void sink_stores(const Sweep& sweep) {
  const auto is_output = [&](const Value* value) {
    while (value && defined_by(value, OpKind::Window)) value = value->op()->operand(0);
    return llvm::is_contained(sweep.outputs, value);
  };
  Op* last = sweep.stages.back().op;
  llvm::SmallVector<Op*> stores;
  for (Op* op = sweep.stages.front().op; op != last; op = op->next()) {
    if (op->is(OpKind::Store) && (!stores.empty() || llvm::any_of(op->operands(), is_output))) stores.push_back(op);
  }
  for (Op* store : llvm::reverse(stores)) store->move_before(last->next());
}

void replace(const Sweep& sweep, llvm::ArrayRef<Value*> tiles) {
  if (sweep.store) sweep.store->erase();
  for (const ChainStage& stage : llvm::reverse(sweep.stages)) {
    for (Value* result : stage.op->results()) {
      erase_windows(result);
      const auto* output = llvm::find(sweep.outputs, result);
      if (output != sweep.outputs.end() && !result->uses().empty())
        result->replace_uses_with(tiles[output - sweep.outputs.begin()]);
    }
    stage.op->erase();
  }
  for (const Value* tile : tiles) {
    if (tile) sink_windows(tile);
  }
}

}  // namespace

void sweep_chains(Kernel& kernel, const Plan& plan) {
  const std::vector<Chain> chains = find_chains(kernel);
  std::vector<Sweep> sweeps;
  for (const Chain& chain : chains)
    llvm::append_range(sweeps, plan_sweeps(chain, warps_at(kernel, *chain.front().op)).sweeps);
  for (const Sweep& sweep : sweeps) sink_stores(sweep);
  for (Sweep& sweep : sweeps) {
    // It may have sunk with another sweep's stores.
    if (sweep.store != first_store(sweep)) sweep.store = nullptr;
  }
  // Sweeps name each other's stages as their inputs, so none is erased before all are written.
  std::vector<Values> results;
  for (const Sweep& sweep : sweeps) results.push_back(SweepWriter(kernel, plan, sweep).write());
  for (const auto [sweep, tiles] : llvm::zip(sweeps, results)) replace(sweep, tiles);
  if (!sweeps.empty()) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
