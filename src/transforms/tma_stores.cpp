// A store whose tile has to pass through shared memory anyway, as the result of a product does, leaves from there by
// TMA. A wide tile goes one slab at a time through two small buffers, which leaves the room to the pipeline.
#include <llvm/ADT/STLExtras.h>

#include "ir/effects.h"
#include "transforms/passes.h"
#include "transforms/support/buffers.h"
#include "transforms/support/dead_code.h"
#include "transforms/support/tensor_maps.h"
#include "transforms/support/vectors.h"

namespace tile2cu::transforms {
namespace {

/// Nothing waits for a TMA store to land, and ordinary writes are not ordered with it. Earlier reads are over by the
/// barrier before it.
bool may_land_late(const Kernel& kernel, Op& store) {
  return llvm::none_of(conflicts_in(kernel, kernel.body, store), [&](Op* other) {
    return may_precede(store, *other) || (other != &store && (writes_global(*other) || is_ordering(*other)));
  });
}

void convert(Kernel& kernel, Op& store, Value* tile, Assumptions& facts) {
  const int axis = contiguous_axis(store);
  Buffer buffer = buffer_for(*tile, axis);
  buffer.name = array_name(store) + "_tile";
  buffer.swizzle = widest_swizzle(tile->shape()[axis], tile->element());
  const int64_t slab = buffer.slab_columns(), slabs = tile->shape()[axis] / slab;
  const auto part_layout = slabs > 2 && slabs % 2 == 0 ? tile->layout.truncated(axis, slab) : std::nullopt;
  if (part_layout) {
    buffer.type.shape[axis] = slab;
    buffer.stages = 2;
    buffer.is_part = true;
  }
  if (!suits_tma(kernel, store, buffer, facts)) return;

  Builder builder(&store);
  Access access = access_of(store);
  AccessAttributes attributes = store.as<AccessAttributes>();
  attributes.shape = buffer.type.shape;
  attributes.transfer = {axis};
  Value* stage = nullptr;
  if (part_layout) {
    Value* zero = builder.integer(Scalar::I32, 0);
    Op* loop = builder.counted_loop(zero, builder.integer(Scalar::I32, slabs), builder.integer(Scalar::I32, 1));
    loop->as<LoopHints>().unroll = 0;
    builder = Builder(Builder(loop->region(), store.location).yield());
    Value* part = loop->region().argument(0);
    part->name = "part";
    stage = builder.math(Math::Remainder, part, 2);
    Values offsets(tile->type.rank(), zero);
    offsets[axis] = builder.math(Math::Mul, part, slab);
    tile = builder.window(tile, buffer.type.shape, offsets, Shape(tile->type.rank(), 1));
    tile->storage = Storage::Registers;
    tile->layout = *part_layout;
    Value*& origin =
        llvm::find_if(access.dimensions, [&](const Dimension& dimension) { return dimension.axis == axis; })->origin;
    origin = origin ? builder.math(Math::Add,
                                   {builder.convert(origin, Scalar::I64), builder.convert(offsets[axis], Scalar::I64)})
                    : offsets[axis];
  }
  access.data = nullptr;
  access.shared = add_buffer(kernel, builder, buffer, stage);
  Buffer& staged = buffer_of(access.shared);
  builder.create(OpKind::StoreWait, {}, {}, Pending{buffer.stages - 1, {&staged}});
  write_shared(kernel, builder, access.shared, tile);
  attach_tensor_map(kernel, *builder.access(OpKind::TmaStore, access, attributes), staged, facts);
  store.erase();
}

}  // namespace

void store_through_tma(Kernel& kernel, const Attempt& attempt) {
  const bool has_products = llvm::any_of(collect(kernel.body, OpKind::Mma),
                                         [](const Op* op) { return op->as<Product>().unit != MmaUnit::Scalar; });
  if (!attempt.may_assume || !has_products) return;
  Assumptions facts(kernel, attempt);
  for (Op* store : collect(kernel.body, OpKind::Store)) {
    const Op* relayout = defined_by(access_of(*store).data, OpKind::Relayout);
    if (relayout && relayout->operand(0)->storage == Storage::Registers &&
        relayout->result()->shape() == store->as<AccessAttributes>().shape && contiguous_axis(*store) >= 0 &&
        may_land_late(kernel, *store)) {
      convert(kernel, *store, relayout->operand(0), facts);
    }
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
