// A tile, or a part of it, passes into another layout within each warp.
#include "codegen/ops/lines.h"
#include "codegen/statements.h"
#include "ir/shuffles.h"

namespace tile2cu::codegen {

void write_shuffle(Frame& frame, const Op& op) {
  const ShuffleRoutes all = shuffle_routes(op);
  const Value* tile = op.operand(0);
  const Variable source = frame.in_registers(tile, tile->layout, name_for(tile));
  const Variable result = frame.declare(op.result(), name_for(tile) + "_moved");
  frame.repeat("r", result.size, 1, [&](const Index& r) {
    Index lane, known, wanted;
    int64_t choices = 1;
    for (const Route& route : all.routes) {
      const Index value = route.target ? frame.digit_value(*route.target, r)
                                       : frame.index(op.operand(1 + route.axis)) / route.weight % route.source.extent;
      if (route.is_choice()) {
        wanted = wanted + value * std::exchange(choices, choices * route.source.extent);
      } else if (route.source.owner != Owner::Warp) {
        Index& sum = route.source.owner == Owner::Lane ? lane : known;
        sum = sum + value * route.source.stride;
      }
    }
    const auto fetch = [&](Index choice) {
      Index reg = known;
      for (const Route& route : all.routes) {
        if (!route.is_choice()) continue;
        reg = reg + choice % route.source.extent * route.source.stride;
        choice = choice / route.source.extent;
      }
      return all.crosses_lanes() ? call("shuffle", {source[reg], lane.print()}) : source[reg];
    };
    frame.out.line(result[r], " = ", fetch(0), ";");
    frame.repeat(
        "choice", choices, 1,
        [&](const Index& choice) {
          // All lanes take part in a shuffle, and a read under the condition would index registers at run time.
          const Expr offered = frame.out.declare(tile->element(), "offered", fetch(choice));
          frame.out.line(result[r], " = ",
                         conditional(binary(wanted.print(), "==", choice.print()), offered, result[r]), ";");
        },
        1);
  });
}

void write_permutation(Frame& frame, const Op& op) {
  const int axis = op.as<Axis>().axis;
  const Layout& layout = op.result()->layout;
  const int64_t choices = layout.extent(axis, Owner::Register);
  const Variable result = frame.declare(op.result());
  frame.repeat("r", result.size, 1, [&](const Index& r) {
    const Coordinates at = frame.coordinates(layout, r);
    // Padding may hold any position.
    Index position = Index::opaque(frame.out.declare(Scalar::U32, "position", frame.element(op.operand(1), at)));
    Index lane, choice;
    int64_t other_lanes = kWarpSize - 1, weight = 1;
    for (const Digit& digit : layout.digits(axis)) {
      const Index value = position % digit.extent;
      position = position / digit.extent;
      if (digit.owner == Owner::Register) {
        choice = choice + value * std::exchange(weight, weight * digit.extent);
      } else {
        lane = lane + value * digit.stride;
        other_lanes -= (digit.extent - 1) * digit.stride;
      }
    }
    const auto offer = [&](const Index& i) {
      const Expr own = frame.element(op.operand(0), moved_to(at, axis, position_in_line(frame, layout, axis, i)));
      if (other_lanes == kWarpSize - 1) return own;
      return call("shuffle",
                  {own, other_lanes ? plus(binary("lane", "&", number(other_lanes)), lane.print()) : lane.print()});
    };
    if (choices == 1) return frame.out.line(result[r], " = ", offer(0), ";");
    const Array offered(frame, type_name(op.result()->element()), "offered", choices);
    frame.repeat("i", choices, 1, [&](const Index& i) { frame.out.line(offered[i], " = ", offer(i), ";"); });
    frame.out.line(result[r], " = ", call(cat("element_at<", choices, ">"), {offered.name(), choice.print()}), ";");
  });
}

}  // namespace tile2cu::codegen
