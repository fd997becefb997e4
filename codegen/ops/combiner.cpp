#include "codegen/ops/combiner.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "codegen/statements.h"
#include "ir/analysis/effects.h"

namespace tile2cu::codegen {

bool needs_real_elements(const Op& combination) {
  bool is_total = true;
  walk(combination.region(), [&](Op& op) {
    // An assumption may have removed a check.
    is_total &= op.is(OpKind::Yield) || op.is(OpKind::If) || (is_pure(op) && !may_trap(op) && !op.is(OpKind::Assume));
  });
  return !is_total;
}

void write_combiner(Frame& frame, const Op& combination, const Tuple& targets, const Tuple& earlier,
                    const Tuple& later) {
  const llvm::SaveAndRestore diverging(frame.team.diverges, true);
  const Block& function = combination.region();
  const size_t count = targets.size();
  for (const Value* argument : function.arguments()) {
    const size_t i = argument->index();
    const Expr& value = i < count ? earlier[i] : later[i - count];
    // A shuffle must happen once and in every lane, whatever the function makes of its argument.
    const bool is_used_once = argument->uses().size() == 1 && function.ops().size() == 2 &&
                              !argument->element().is_bool() && !function.front()->is(Math::Select);
    const bool is_cheap = value.text.find('(') == std::string::npos && value.precedence == Precedence::Primary;
    frame.bind(argument, {is_used_once || is_cheap
                              ? value
                              : frame.out.declare(argument->element(), i < count ? "earlier" : "later", value)});
  }
  write_block(frame, function);
  const auto variables = llvm::map_to_vector<2>(targets, [](const Expr& target) { return Variable{target}; });
  write_assignments(frame, variables, function.yield()->operands(), function.yield()->operands());
}

}  // namespace tile2cu::codegen
