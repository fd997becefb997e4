// TMA copies, and the steps of a queue.
#include <llvm/ADT/STLExtras.h>

#include "codegen/ops/sites.h"
#include "codegen/statements.h"
#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "ir/tensor_memory.h"

namespace tile2cu::codegen {
namespace {

/// Whether nothing can have used the stage for sums that `op` acquires.
bool is_only_acquire(const Kernel& kernel, const Op& op) {
  const Queue* queue = op.as<QueueRef>().queue;
  if (!queue->holds_sums || !op.is(OpKind::QueueAcquire) || enclosing_loop(op) || kernel.schedule.persistent)
    return false;
  const auto is_of_queue = [&](const Op* other) { return other->as<QueueRef>().queue == queue; };
  return llvm::count_if(collect(kernel.body, OpKind::QueueAcquire), is_of_queue) == 1;
}

/// The queue position's stage, which then moves on.
void take_stage(Frame& frame, const Op& op, const std::string& position, const std::string& barriers,
                const char* parity) {
  const Queue& queue = *op.as<QueueRef>().queue;
  const Expr stage = frame.out.declare(
      Scalar::I32, frame.in_this_iteration(queue.name.empty() ? "stage" : queue.name + "_stage"), position + ".stage");
  frame.bind(op.result(), {stage});
  if (is_only_acquire(frame.kernel, op)) return;
  const bool waits = op.is(OpKind::QueueWait) || has_empty_barriers(queue);
  // Nothing would wait for a thread that has no part in a stage, so it could miss a whole round of the barrier.
  const bool is_first_alone =
      op.is(OpKind::QueueAcquire) && !frame.team.single_thread && queue.bytes && queue.commits == 1;
  if (waits) {
    frame.out.guarded(is_first_alone ? "thread == 0" : "", [&] {
      frame.out.line("shared.", barriers, "[", stage, "].wait(", position, ".parity", parity, ");");
    });
  }
  frame.out.line(position, ".advance();", waits ? "" : "  // a wait above has shown this stage to be free too");
  if (queue.holds_sums && !is_released_unread(op)) frame.out.line("tensor_fence_after();");
}

/// What TMA delivers to one stage, by the sizes of its buffers if it fills them.
Expr expected_bytes(const Frame& frame, const Queue& queue) {
  Expr sum;
  int64_t bytes = 0;
  for (const Buffer* buffer : frame.kernel.schedule.members) {
    if (buffer->queue != &queue) continue;
    Expr size = call("sizeof", {cat(frame.member(*buffer), buffer->stages > 1 ? "[0]" : "")});
    if (buffer->tile_bytes() != buffer->stage_bytes()) {
      size = call("sizeof", {type_name(buffer->type.element)});
      for (int axis = 0; axis < buffer->type.rank(); ++axis) {
        if (buffer->type.shape[axis] > 1)
          size = binary(size, "*", frame.constants.length(frame.kernel, buffer->type, axis));
      }
    }
    sum = plus(sum, size);
    bytes += buffer->tile_bytes();
  }
  return bytes == queue.bytes ? sum : number(queue.bytes);
}

/// The map's coordinates of the box that starts at `corner` of the tile.
void add_coordinates(Frame& frame, const Op& op, const Coordinates& corner, llvm::SmallVector<Expr>& arguments) {
  const Access access = access_of(op);
  for (const int index : op.as<AccessAttributes>().transfer.map_order) {
    const Dimension& dimension = access.dimensions[index];
    const Index inside = dimension.axis < 0 ? Index() : corner[dimension.axis];
    arguments.push_back(inside.print_after(!dimension.origin  ? Expr()
                                           : inside.is_zero() ? frame.widened(dimension.origin)
                                                              : frame.scalar(dimension.origin)));
  }
}

/// A tile that is larger than the box takes one copy for each.
void for_each_box(Frame& frame, const Op& op, const TensorMap& map, const Shape& shape, size_t level,
                  Coordinates corner, llvm::function_ref<void(const Coordinates&)> copy) {
  const auto& attributes = op.as<AccessAttributes>();
  const Transfer& transfer = attributes.transfer;
  if (level == transfer.map_order.size()) return copy(corner);
  const int axis = attributes.axes[transfer.map_order[level]];
  if (axis < 0) return for_each_box(frame, op, map, shape, level + 1, corner, copy);
  const Value* tile = access_of(op).shared;
  const Count length = tile->shape() == shape ? frame.length(tile, axis) : shape[axis];
  frame.repeat(
      level == 0 ? "column|box_column" : "row|box_row", length, map.box[level],
      [&](const Index& at) {
        Coordinates moved = corner;
        moved[axis] = corner[axis] + at;
        for_each_box(frame, op, map, shape, level + 1, moved, copy);
      },
      0, &map == transfer.row_map ? 1 : Frame::kWithoutPragma);
}

}  // namespace

void write_tma_load(Frame& frame, const Op& op) {
  const Value* shared = access_of(op).shared;
  const Queue& queue = *buffer_of(shared).queue;
  Expr full = "shared." + frame.resources.queues.at(&queue).full;
  if (!queue.is_single_use) full += cat("[", frame.scalar(slot_of(shared)->operand(0)), "]");
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  const std::string eviction = eviction_of(op);
  const std::string alone = queue.is_joint     ? "tma_load_for_pair"
                            : eviction.empty() ? "tma_load"
                                               : cat("tma_load<", eviction, ">");
  const Access access = access_of(op);
  const auto* bounded = llvm::find_if(access.dimensions, has_inner_bound);
  const auto load_by = [&](const TensorMap& map, bool is_for_both) {
    Shape shape = shared->shape();
    Coordinates start(shape.size());
    if (is_for_both)
      start[transfer.halved_axis] = Index::counter("cluster_rank()", 2) * (shape[transfer.halved_axis] /= 2);
    for_each_box(frame, op, map, shape, 0, start, [&](const Coordinates& corner) {
      llvm::SmallVector<Expr> arguments{frame.place(shared, corner).call("start"), frame.resources.maps.at(&map), full};
      if (is_for_both) arguments.emplace_back("0b11");
      const size_t first = arguments.size();
      add_coordinates(frame, op, corner, arguments);
      for (const auto [index, row] : llvm::zip(transfer.map_order, llvm::drop_begin(arguments, first))) {
        if (&map == transfer.row_map && &access.dimensions[index] == bounded)
          row = conditional(binary(row, "<", frame.scalar(bounded->first)), "-1", row);
      }
      frame.out.line(call(is_for_both ? "tma_multicast" : alone, arguments), ";");
    });
  };
  const auto load = [&](bool is_for_both) {
    if (!transfer.row_map) return load_by(*transfer.map, is_for_both);
    frame.out.if_else(
        binary(frame.scalar(bounded->first), "<=", frame.scalar(bounded->origin)),
        [&] { load_by(*transfer.map, is_for_both); },
        [&] {
          frame.out.line("// The tile starts before the array.");
          load_by(*transfer.row_map, is_for_both);
        });
  };
  if (const Value* is_shared = access.mask)
    return frame.out.if_else(frame.scalar(is_shared), [&] { load(true); }, [&] { load(false); });
  frame.out.guarded(frame.team.single_thread ? "" : "thread == 0", [&] {
    if (queue.is_single_use && !frame.kernel.schedule.producer_warps)
      frame.out.line(full, ".arrive_expecting(", expected_bytes(frame, queue), ");");
    load(false);
  });
}

void write_piece(Frame& frame, const Op& op) {
  const Value *rows = op.operand(0), *tile = op.operand(1);
  const Buffer& buffer = buffer_of(rows);
  const Variable registers = frame.in_registers(tile, op.as<SharedTransfer>().layout, name_for(tile));
  const Index first = frame.index(op.operand(2)) * piece_registers(buffer);
  const Index lane = frame.thread() % kWarpSize, band = frame.thread() / kWarpSize * kWarpTileRows;
  const bool by_matrices = buffer.type.element.bytes() == 2, in_fours = buffer.columns() % 16 == 0;
  const int64_t at_once = !by_matrices ? 2 : in_fours ? 8 : 4;
  frame.repeat("e", piece_registers(buffer), at_once, [&](const Index& e) {
    const Coordinates at = by_matrices ? Coordinates{band + lane % 16, e * 2 + (in_fours ? lane / 16 * 8 : 0)}
                                       : Coordinates{band + e / 2 % 2 * 8 + lane / 4, e / 4 * 8 + lane % 4 * 2};
    const char* instruction = !by_matrices ? "store<2>" : in_fours ? "store_matrices<4>" : "store_matrices<2>";
    frame.out.line(call(instruction, {frame.place(rows, at).call("at"), registers.address(first + e)}), ";");
  });
}

void write_tma_store(Frame& frame, const Op& op) {
  const Access access = access_of(op);
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  Writer& out = frame.out;
  out.guarded("lane == 0", [&] {
    const Index first = frame.index(access.piece) * piece_registers(buffer_of(access.shared));
    Coordinates corner = frame.coordinates(transfer.layout, first);
    for (Index& coordinate : corner) coordinate = coordinate.without_lanes();
    llvm::SmallVector<Expr> arguments{
        frame.resources.maps.at(transfer.map),
        frame.place(access.shared, {frame.thread() / kWarpSize * kWarpTileRows, 0}).call("start")};
    add_coordinates(frame, op, corner, arguments);
    Expr starts_inside;
    for (const auto [index, coordinate] : llvm::zip(transfer.map_order, llvm::drop_begin(arguments, 2))) {
      if (access.dimensions[index].first) starts_inside = both(starts_inside, binary(coordinate, ">=", "0"));
    }
    const bool adds = op.as<AccessAttributes>().atomic == AtomicKind::Add;
    out.guarded(starts_inside, [&] { out.line(call(adds ? "tma_add" : "tma_store", arguments), ";"); });
    out.line("tma_store_commit();");
  });
}

void write_queue_step(Frame& frame, const Op& op) {
  const Queue& queue = *op.as<QueueRef>().queue;
  const Resources::QueueNames& names = frame.resources.queues.at(&queue);
  const char* own_guard = frame.team.single_thread ? "" : "thread == 0";
  if (queue.is_single_use) {
    if (op.is(OpKind::QueueWait)) return frame.out.line("shared.", names.full, ".wait(0);");
    return frame.out.guarded(own_guard, [&] {
      frame.out.line("shared.", names.full, ".arrive_expecting(", expected_bytes(frame, queue), ");");
    });
  }
  if (op.is(OpKind::QueueWait)) return take_stage(frame, op, names.read_position, names.full, "");
  if (op.is(OpKind::QueueAcquire)) {
    take_stage(frame, op, names.position, names.empty, " ^ 1");
    if (queue.bytes == 0) return;
    return frame.out.guarded(queue.is_joint ? "cluster_rank() == 0" : own_guard, [&] {
      const Expr bytes = expected_bytes(frame, queue);
      frame.out.line("shared.", names.full, "[", frame.scalar(op.result()), "].arrive_expecting(",
                     queue.is_joint ? binary("2", "*", bytes) : bytes, ");");
    });
  }
  const bool commits = op.is(OpKind::QueueCommit);
  const Expr barrier = cat("shared.", commits ? names.full : names.empty, "[", frame.scalar(op.operand(0)), "]");
  if (queue.holds_sums || role_of(op)->as<RoleAttributes>().is_issuer) return write_tensor_signal(frame, op, barrier);
  if (commits && !fillers_of(op, OpKind::CopyAsync).empty()) frame.out.line(barrier, ".await_copies();");
  if (commits || (queue.is_channel && queue.read_by_threads)) return frame.out.line(barrier, ".arrive();");
  if (queue.read_by_threads) frame.out.line("sync_warp();  // all lanes have read the stage");
  frame.out.guarded("lane == 0", [&] {
    frame.out.line(barrier, ".arrive();");
    if (queue.is_paired) frame.out.line(barrier, ".arrive_in_block(", frame.scalar(op.operand(1)), ");");
  });
}

}  // namespace tile2cu::codegen
