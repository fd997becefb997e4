// Transfers between registers and shared memory, TMA copies, and the steps of a ring.
#include <llvm/ADT/STLExtras.h>

#include "codegen/statements.h"

namespace tile2cu::codegen {
namespace {

void write_matrices(Frame& frame, const Op& op, const Variable& registers) {
  const auto& transfer = op.as<SharedTransfer>();
  const Index lane = frame.thread() % kWarpSize;
  frame.repeat("r", registers.size, 8, [&](const Index& r) {
    Coordinates at = frame.coordinates(transfer.layout, r);
    const int row_axis = matrix_row_axis(transfer.layout, transfer.axis);
    at[row_axis] = at[row_axis].without_lanes() + lane % 16;
    at[transfer.axis] = at[transfer.axis].without_lanes() + lane / 16 * 8;
    frame.out.line(call("store_matrices<4>", {frame.place(op.operand(0), at).call("at"), registers.address(r)}), ";");
  });
}

/// The ring position's stage, which then moves on.
void take_stage(Frame& frame, const Op& op, const std::string& position, const std::string& barriers,
                const char* parity) {
  const Ring& ring = *op.as<RingRef>().ring;
  const Expr stage =
      frame.out.declare(Scalar::I32, ring.name.empty() ? "stage" : ring.name + "_stage", position + ".stage");
  frame.bind(op.result(), {stage});
  frame.out.line("shared.", barriers, "[", stage, "].wait(", position, ".parity", parity, ");");
  frame.out.line(position, ".advance();");
}

}  // namespace

void write_shared_transfer(Frame& frame, const Op& op) {
  const auto& transfer = op.as<SharedTransfer>();
  const Value* shared = op.operand(0);
  const bool reads = op.is(OpKind::ReadShared);
  Variable registers;
  if (reads) {
    registers = frame.declare(op.result());
  } else if (transfer.vector > 1) {
    registers = frame.in_registers(op.operand(1), transfer.layout, name_for(op.operand(1)));
  }
  if (transfer.matrices) return write_matrices(frame, op, registers);

  Writer& out = frame.out;
  out.guarded(reads ? Expr() : frame.is_owner(transfer.layout), [&] {
    frame.repeat("r", transfer.layout.registers(), transfer.vector, [&](const Index& r) {
      const Coordinates at = frame.coordinates(transfer.layout, r);
      const Frame::Place place = frame.place(shared, at);
      const Expr address = place.call("at"), inside = Frame::is_inside(transfer.layout, shared->shape(), at);
      const std::string width = cat("<", transfer.vector, ">");
      if (reads && !inside.empty())
        return out.line(
            call("load_if" + width, {registers.address(r), address, inside, literal(shared->element(), {})}), ";");
      out.guarded(inside, [&] {
        if (transfer.vector > 1) {
          out.line(reads ? call("load" + width, {registers.address(r), address})
                         : call("store" + width, {address, registers.address(r)}),
                   ";");
        } else if (reads) {
          out.line(registers[r], " = ", place.element(), ";");
        } else {
          out.line(place.element(), " = ", frame.element(op.operand(1), at), ";");
        }
      });
    });
  });
}

void write_tma(Frame& frame, const Op& op) {
  const Access access = access_of(op);
  const Transfer& transfer = op.as<AccessAttributes>().transfer;
  const Shape& shape = access.shared->shape();
  const bool stores = op.is(OpKind::TmaStore);
  Coordinates corner(shape.size());

  const auto copy_box = [&] {
    const Expr map = frame.resources.maps.at(transfer.map), start = frame.place(access.shared, corner).call("start");
    llvm::SmallVector<Expr> arguments{map, start};
    if (!stores) {
      const Expr stage = frame.scalar(slot_of(access.shared)->operand(0));
      arguments = {start, map,
                   cat("shared.", frame.resources.rings.at(buffer_of(access.shared).ring).full, "[", stage, "]")};
    }
    for (const int index : transfer.map_order) {
      const Dimension& dimension = access.dimensions[index];
      const Index inside = dimension.axis < 0 ? Index() : corner[dimension.axis];
      arguments.push_back(inside.print_after(!dimension.origin  ? Expr()
                                             : inside.is_zero() ? frame.widened(dimension.origin)
                                                                : frame.scalar(dimension.origin)));
    }
    frame.out.line(call(stores ? "tma_store" : "tma_load", arguments), ";");
  };
  // A tile that is larger than the box takes one copy for each.
  const auto copy_boxes = [&](const auto& self, size_t level) -> void {
    if (level == transfer.map_order.size()) return copy_box();
    const int axis = access.dimensions[transfer.map_order[level]].axis;
    if (axis < 0) return self(self, level + 1);
    frame.repeat(level == 0 ? "column" : "row", shape[axis], transfer.map->box[level], [&](const Index& at) {
      corner[axis] = at;
      self(self, level + 1);
    });
  };
  if (!stores) return copy_boxes(copy_boxes, 0);

  frame.out.guarded("thread == 0", [&] {
    Expr starts_inside;
    for (const Dimension& dimension : access.dimensions) {
      if (dimension.first) starts_inside = both(starts_inside, binary(frame.widened(dimension.origin), ">=", "0"));
    }
    frame.out.guarded(starts_inside, [&] { copy_boxes(copy_boxes, 0); });
    frame.out.line("tma_store_commit();");
  });
}

void write_ring_step(Frame& frame, const Op& op) {
  const Ring& ring = *op.as<RingRef>().ring;
  const Resources::RingNames& names = frame.resources.rings.at(&ring);
  if (op.is(OpKind::RingWait)) return take_stage(frame, op, names.position, names.full, "");
  if (op.is(OpKind::RingAcquire)) {
    take_stage(frame, op, names.position, names.empty, " ^ 1");
    return frame.out.line("shared.", names.full, "[", frame.scalar(op.result()), "].arrive_expecting(", ring.bytes,
                          ");");
  }
  if (ring.read_by_threads) frame.out.line("sync_warp();  // all lanes have read the stage");
  frame.out.line("if (lane == 0) shared.", names.empty, "[", frame.scalar(op.operand(0)), "].arrive();");
}

}  // namespace tile2cu::codegen
