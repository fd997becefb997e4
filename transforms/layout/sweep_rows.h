// One row of all stages of a sweep.
#pragma once

#include <string>

#include "ir/builder.h"
#include "transforms/layout/sweep_plans.h"

namespace tile2cu::transforms {

/// The tiles of a sweep have a first axis for the threads.
Shape for_threads(const Sweep& sweep, Shape lengths);
/// Gives such a tile its layout.
Value* in_patches(Value* tile, int warps);
/// Each thread's part of a whole tile: `lengths` from that row of its patch.
Value* patches_of(const Sweep& sweep, Builder& builder, Value* tile, Value* row, const Shape& lengths);
/// It tells apart the namesakes that one helper function makes.
std::string line_buffer_name(const Sweep& sweep, const Value* tile);

/// The loads and choices of scalars in a stage's loops, which nvcc would repeat in each row, run once before the sweep.
/// These are their copies for all iterations.
using Tables = llvm::DenseMap<const Op*, llvm::SmallVector<const Op*>>;
Tables tabulate(const Sweep& sweep, Builder& builder);

struct SweptRow {
  Values outputs;
  /// For each of `Sweep::depths`, the rows that the next one needs.
  Values kept;
};
/// Computes row `index - lead` of the outputs. `above` is what the row before has kept.
SweptRow sweep_row(const Sweep& sweep, const Tables& tables, int warps, const Builder& builder, Value* index,
                   int64_t lead, llvm::ArrayRef<Value*> above);

}  // namespace tile2cu::transforms
