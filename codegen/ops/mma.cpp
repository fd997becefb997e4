// Matrix products, and the waits for those that are asynchronous. Each kind of atom has a file of its own.
#include "codegen/ops/mma.h"

#include "codegen/ops/pairs.h"
#include "codegen/statements.h"
#include "ir/roles.h"

namespace tile2cu::codegen {

void write_pack(Frame& frame, const Op& op) {
  const Value* tile = op.operand(0);
  const Layout held = unpacked_layout(op.result()->layout, tile->shape()[1] / op.result()->shape()[1]);
  const auto words = pairs_in_order(frame, tile, held);
  const Variable values = words ? *words : in_words(frame, tile, held, name_for(tile));
  const Variable pairs = frame.declare(op.result());
  frame.out.line("pack<", words ? pairs.size : values.size, ">(", pairs.name, ", ", values.name, ");");
}

void write_ping_pong(Frame& frame, const Op& op) {
  const int groups = frame.team.warps * kWarpSize / kWarpgroupSize;
  const int first = role_of(op)->as<RoleAttributes>().turn_barriers;
  // Each turn joins the warpgroup that ends and the one that starts.
  switch (op.as<PingPongStep>()) {
    case PingPongStep::Start:
      return frame.out.line("if (warp / 4 == ", groups - 1, ") arrive_threads(", first,
                            ", 256);  // the first warpgroup has the first turn");
    case PingPongStep::Take:
      return frame.out.line("sync_threads(", first,
                            " + warp / 4, 256);  // it is this warpgroup's turn at the tensor cores");
    case PingPongStep::Pass:
      return frame.out.line("arrive_threads(", first, " + (warp / 4 + 1) % ", groups,
                            ", 256);  // it is the next one's turn");
    case PingPongStep::End:
      return frame.out.line("if (warp / 4 == 0) sync_threads(", first, ", 256);  // the turn that is left over");
  }
}

void write_mma(Frame& frame, const Op& op) {
  switch (atom_of(op).issuer) {
    case Issuer::Thread:
      return write_thread_mma(frame, op);
    case Issuer::Warp:
      return write_warp_mma(frame, op);
    case Issuer::Warpgroup:
      return write_warpgroup_mma(frame, op);
    case Issuer::Elected:
      return write_elected_mma(frame, op);
  }
}

void write_mma_wait(Frame& frame, const Op& op) {
  if (op.result_count() == 0 && frame.resources.products.contains(role_of(op))) return write_product_wait(frame, op);
  if (op.result_count() == 1 && defined_by(op.operand(0), OpKind::Mma) && !is_in_flight(op.operand(0)))
    return frame.bind(op.result(), frame.variable(op.operand(0)));
  const int groups = op.as<Pending>().groups;
  frame.out.line("wgmma_wait<", groups, ">();",
                 op.result_count() == 0 ? "  // the iteration before has read its stage" : "");
  for (const Value* result : op.results()) {
    frame.bind(result, frame.variable(op.operand(result->index())));
    frame.out.line("pin(", frame.variable(result).name, ");");
  }
}

}  // namespace tile2cu::codegen
