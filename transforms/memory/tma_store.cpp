// A product's result that has to pass through shared memory on its way out leaves from there by TMA. Each warp sends
// its own bands of 16 rows through a buffer of its own, a piece at a time, and waits for no other warp. Rows that
// are not aligned take the same way, but the store then has no tensor map, and the warp's lanes make it.
// Atomic additions of a product to floats go the same way.
//
//   %rows = convert_layout %sum    ->    %rows = slot buffer=c_bands
//   store base=%c data=%rows             tma_store base=%c data=%sum shared=%rows
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/tensor_maps.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// More would take a stage from the pipeline. Roles with products share it.
int64_t most_bytes(const Op& store) {
  constexpr int64_t kForAll = 32 * 1024;
  const Op* role = role_of(store);
  const auto multiplies = [](const Op* each) { return !collect(each->region(), OpKind::Mma).empty(); };
  return kForAll / std::max<int64_t>(role ? llvm::count_if(roles_in(*role->parent()), multiplies) : 1, 1);
}

bool may_overwrite_itself(const Op& store) {
  const Op* loop = enclosing_loop(store);
  return loop && (!loop->is(OpKind::For) || !loop->as<LoopHints>().walks_parts || enclosing_loop(*loop));
}

/// Whether a loop of products passes between one execution of `store` and the next, by when the first has long landed.
/// Atomics cost threads so much more than stores that a single product will do.
bool is_seldom(const Op& store) {
  const auto has_products = [](const Op* loop) { return !collect(loop->region(), OpKind::Mma).empty(); };
  if (store.is(OpKind::Atomic)) return has_products(enclosing_loop(store));
  return llvm::any_of(collect(enclosing_loop(store)->region(), OpKind::For), has_products);
}

/// Nothing but its own next execution waits for a TMA store to land, and ordinary writes are not ordered with it.
/// Earlier reads are over by the barrier before it.
std::optional<Obstacle> obstacle_to_landing_late(const Kernel& kernel, Op& store) {
  for (Op* other : conflicts_in(kernel, kernel.body, store)) {
    if (other == &store && may_overwrite_itself(store) && !is_seldom(store))
      return Obstacle{"the store stands in a loop, and may overwrite itself", "give each iteration a block of its own"};
    const bool is_pending = (writes_global(*other) || is_ordering(*other)) && may_precede(*other, store);
    if (other != &store && (may_precede(store, *other) || is_pending)) return interference(store, *other);
  }
  return std::nullopt;
}

/// The axis that makes the rows, if warps hold the tile as stmatrix takes it; else -1.
int row_axis(const Kernel& kernel, const Layout& layout, int column_axis) {
  return row_axis_of(layout, kernel.target().copy_atom(MemorySpace::Registers, MemorySpace::Shared)->fragment,
                     column_axis);
}

/// The adjacent columns of each warp, if the tile is held in whole bands as an accumulator is; else 0.
int64_t band_columns(const Kernel& kernel, const Value& tile, int axis, int warps) {
  const Layout& layout = tile.layout;
  if (row_axis(kernel, layout, axis) < 0 || !layout.unused_digits(warps).empty()) return 0;
  for (int other = 0; other < layout.rank(); ++other) {
    if (layout.extent(other) != tile.shape()[other]) return 0;
  }
  return 8 * layout.digits(axis)[2].extent;
}

/// A slab of the widest swizzle, or else rows of an odd number of vectors, which are free of bank conflicts as well.
int64_t piece_columns(int64_t columns, int bytes) {
  constexpr int64_t kSlabBytes = 128, kWidestBytes = 272;
  if (columns * bytes % kSlabBytes == 0) return std::min(columns, kSlabBytes / bytes);
  int64_t piece = std::min(columns, kWidestBytes / bytes);
  while (piece > 0 && (columns % piece != 0 || piece % 8 != 0 || piece * bytes % kVectorBytes != 0)) --piece;
  return piece;
}

std::optional<Obstacle> convert(Kernel& kernel, Op& store, Value* tile, Assumptions& facts) {
  if (contiguous_axis(store) < 0) return scattering(store);
  if (auto obstacle = obstacle_to_landing_late(kernel, store)) return obstacle;
  const int axis = contiguous_axis(store), warps = warps_at(kernel, store);
  const int64_t piece = piece_columns(band_columns(kernel, *tile, axis, warps), tile->element().bytes());
  if (piece == 0) {
    return Obstacle{"the warps do not hold the tile in whole bands of 16 rows that run along memory",
                    "give the product a multiple of 64 rows, and store it untransposed"};
  }
  Buffer buffer{array_name(store) + "_bands", {tile->element(), {warps * kWarpTileRows, piece}}, {0, 1}};
  const int swizzle = widest_swizzle(piece, tile->element());
  buffer.swizzle = swizzle == piece * tile->element().bytes() ? swizzle : 0;
  buffer.is_part = buffer.is_per_warp = true;
  const int64_t pieces = tile->layout.registers() / piece_registers(buffer);
  for (int stages = 2; stages * buffer.stage_bytes() <= most_bytes(store); ++stages) {
    if (pieces % stages == 0) buffer.stages = stages;
  }

  Buffer box = buffer_for(*tile, axis);
  box.swizzle = buffer.swizzle;
  llvm::fill(box.type.shape, 1);
  box.type.shape[axis] = piece;
  box.type.shape[row_axis(kernel, tile->layout, axis)] = kWarpTileRows;
  if (auto obstacle = obstacle_to_aligned_tma(kernel, store, box, facts)) return obstacle;
  const std::optional<Obstacle> misalignment = tma_obstacle(kernel, store, box, facts);
  if (misalignment) remark(kernel, store, kTmaStores, *misalignment);

  Builder builder(&store);
  Access access = access_of(store);
  AccessAttributes attributes = store.as<AccessAttributes>();
  attributes.transfer = {.axis = axis, .layout = tile->layout};
  access.data = tile;
  access.shared = add_buffer(kernel, builder, buffer);
  if (!misalignment && may_overwrite_itself(store))
    builder.create(OpKind::StoreWait, {}, {}, Pending{.source = &buffer_of(access.shared), .until_written = true});
  Op* sent = builder.access(OpKind::TmaStore, access, attributes);
  if (!misalignment) attach_tensor_map(kernel, *sent, box, facts);
  store.erase();
  return std::nullopt;
}

bool is_held_as_sum(const Kernel& kernel, const Value& tile) {
  return llvm::any_of(llvm::seq(tile.type.rank()), [&](int axis) { return row_axis(kernel, tile.layout, axis) >= 0; });
}

/// The tile, if `atomic` adds one that is held as a product's sums in a way that TMA could; else null.
Value* added_product(const Kernel& kernel, const Op& atomic) {
  const auto& attributes = atomic.as<AccessAttributes>();
  if (!is_vector_atomic(kernel, atomic) || atomic.result()->element() != Scalar::F32 ||
      attributes.scope == MemoryScope::System)
    return nullptr;
  Value* tile = access_of(atomic).data;
  if (const Op* relayout = defined_by(tile, OpKind::ConvertLayout)) tile = relayout->operand(0);
  const bool is_at_hand = tile->storage == Storage::Registers && role_of(*tile->block()) == role_of(atomic);
  return is_at_hand && tile->shape() == attributes.shape && is_held_as_sum(kernel, *tile) ? tile : nullptr;
}

}  // namespace

void store_through_tma(Kernel& kernel, const Plan& plan) {
  if (!kernel.target().has_tma() || !plan.may_assume || plan.use_workspace) return;
  Assumptions facts(kernel, plan);
  for (Op* atomic : collect(kernel.body, OpKind::Atomic)) {
    if (Value* sum = added_product(kernel, *atomic)) convert(kernel, *atomic, sum, facts);
  }
  for (Op* store : collect(kernel.body, OpKind::Store)) {
    const Op* relayout = defined_by(access_of(*store).data, OpKind::ConvertLayout);
    if (relayout && relayout->operand(0)->storage == Storage::Registers &&
        role_of(*relayout->operand(0)->block()) == role_of(*store) &&
        relayout->result()->shape() == store->as<AccessAttributes>().shape) {
      const auto obstacle = convert(kernel, *store, relayout->operand(0), facts);
      if (obstacle && is_held_as_sum(kernel, *relayout->operand(0))) remark(kernel, *store, kTmaStores, *obstacle);
    }
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
