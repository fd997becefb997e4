// A tile, or a part of it, passes into another layout within each warp.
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

}  // namespace tile2cu::codegen
