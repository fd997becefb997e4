// Transfers between registers and shared memory.
#include <llvm/ADT/STLExtras.h>

#include "codegen/ops/pairs.h"
#include "codegen/statements.h"
#include "ir/analysis/slices.h"

namespace tile2cu::codegen {
namespace {

void write_matrices(Frame& frame, const Op& op, const Variable& registers) {
  const auto& transfer = op.as<SharedTransfer>();
  const Index lane = frame.thread() % kWarpSize;
  const CopyAtom& atom = *frame.kernel.target().copy_atom(MemorySpace::Registers, MemorySpace::Shared);
  const int row_axis = row_axis_of(transfer.layout, atom.fragment, transfer.axis);
  frame.repeat("r", registers.size, 8, [&](const Index& r) {
    Coordinates at = frame.coordinates(transfer.layout, r);
    at[row_axis] = at[row_axis].without_lanes() + lane % 16;
    at[transfer.axis] = at[transfer.axis].without_lanes() + lane / 16 * 8;
    const Expr row = frame.place(op.operand(0), at).call("at");
    frame.out.line(op.is(OpKind::ReadShared) ? call("load_values<4>", {registers.address(r), row})
                                             : call("store_matrices<4>", {row, registers.address(r)}),
                   ";");
  });
}

/// Where an element of the tile lies in the shared one, and whether it does, if only a part is written.
std::pair<Coordinates, Expr> part_at(Frame& frame, const Op& op, Coordinates at) {
  Expr is_in_part;
  for (size_t axis = 0; 2 + axis < op.operands().size(); ++axis) {
    const int64_t length = op.operand(0)->shape()[axis];
    if (length == op.operand(1)->shape()[axis]) continue;
    const Index wanted = frame.index(op.operand(2 + axis)) / length;
    is_in_part = both(is_in_part, binary((at[axis] / length).print(), "==", wanted.print()));
    at[axis] = at[axis] % length;
  }
  return {at, is_in_part};
}

/// Whether only instructions that take whole words get the narrow elements that `read` gives, or it gives words to
/// lanes that lie along rows. Those would meet in the same banks if they read less than a vector.
bool keeps_words(const Op& read) {
  constexpr int64_t kMostLanesInRow = 2;
  const auto& transfer = read.as<SharedTransfer>();
  const int bytes = read.result()->element().bytes();
  if (defined_by(read.operand(0), OpKind::Patches)) return false;
  if (transfer.shifted_step != 1 || bytes > 4 || transfer.vector * bytes < 4) return false;
  if (bytes == 4)
    return transfer.layout.extent(transfer.axis, Owner::Lane) <= kMostLanesInRow &&
           transfer.layout.run_length(transfer.axis) > transfer.vector;
  return llvm::all_of(read.result()->uses(), [&](const Use& use) {
    return use.user->is(OpKind::Sum) && (bytes == 1 || use.user->as<Summation>().term != Term::Distance);
  });
}

/// The column at which a view starts in its buffer: by the offsets that are constants once unrolled, or by the others.
Index column_shift(Frame& frame, const Value* view, bool by_constants) {
  Coordinates at(view->type.rank());
  for (; !defined_by(view, OpKind::Slot); view = view->op()->operand(0)) {
    const Op& op = *view->op();
    if (!op.is(OpKind::Window) && !op.is(OpKind::Patches)) {
      at = frame.through(op, at);
      continue;
    }
    if (op.is(OpKind::Patches)) at.erase(at.begin());
    for (const auto [axis, offset] : llvm::enumerate(op.operands().drop_front())) {
      if (op.is(OpKind::Window)) at[axis] = at[axis] * op.as<Steps>().steps[axis];
      if (is_constant_once_unrolled(offset) == by_constants) at[axis] = frame.index(offset) + at[axis];
    }
  }
  return at[buffer_of(view).column_axis()];
}

/// The address at `aligned`, and what run-time offsets add to it.
Expr displaced_address(Frame& frame, const Value* view, const Frame::Place& aligned) {
  const Index distance = column_shift(frame, view, false);
  return distance.is_zero() ? aligned.call("at") : call("displaced", {aligned.call("at"), distance.print()});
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
    registers = in_words(frame, op.operand(1), transfer.layout, name_for(op.operand(1)));
  }
  if (transfer.matrices) return write_matrices(frame, op, registers);

  Writer& out = frame.out;
  out.guarded(reads ? Expr() : frame.is_owner(transfer.layout), [&] {
    frame.repeat("r", transfer.layout.registers(), transfer.vector, [&](const Index& r) {
      const Coordinates at = frame.coordinates(transfer.layout, r);
      const auto [within, is_in_part] = part_at(frame, op, at);
      const Frame::Place place = frame.place(shared, within);
      const Shape& shape = (reads ? shared : op.operand(1))->shape();
      const Expr address = place.call("at"),
                 inside =
                     transfer.reads_padding ? Expr() : both(is_in_part, Frame::is_inside(transfer.layout, shape, at));
      const std::string width = cat("<", transfer.vector, ">");
      if (const int64_t step = transfer.shifted_step) {
        const Index shift = column_shift(frame, shared, true);
        const Op* patches = defined_by(shared, OpKind::Patches);
        const Index origin = patches ? patch_origin(*patches, at[0])[transfer.axis - 1] : Index();
        const Frame::Place aligned{place.tile, place.row, (origin + at[transfer.axis]) * step};
        const bool pairs = is_paired(op.result());
        const char* function = has_high_bytes(op.result()) ? "load_shifted_high_pairs<"
                               : pairs                     ? "load_shifted_pairs<"
                               : keeps_words(op)           ? "load_shifted_words<"
                                                           : "load_shifted<";
        return out.line(
            call(cat(function, transfer.vector, step > 1 ? cat(", ", step) : "", ">"),
                 {registers.address(pairs ? r / 2 : r), displaced_address(frame, shared, aligned), shift.print()}),
            ";");
      }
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

}  // namespace tile2cu::codegen
