// Branches that give scalars, in the forms that a programmer would have written.
#include <llvm/ADT/STLExtras.h>

#include "codegen/statements.h"
#include "ir/builder.h"

namespace tile2cu::codegen {
namespace {

bool is_one_expression(const Frame& frame, const Block& side) {
  return llvm::all_of(llvm::drop_end(side.ops()), [&](const Op* op) { return frame.inlining.is_inlined(*op); });
}

/// `const bool c = a && b;`
bool write_short_circuit(Frame& frame, const Op& branch) {
  if (branch.result_count() != 1 || !branch.result()->element().is_bool() ||
      !is_one_expression(frame, branch.region(0)) || !is_one_expression(frame, branch.region(1)))
    return false;
  const Value *taken = branch.region(0).yield()->operand(0), *otherwise = branch.region(1).yield()->operand(0);
  const bool is_and = integer_of(otherwise) == 0;
  if (!is_and && integer_of(taken) != 1) return false;
  const Expr first = frame.scalar(branch.operand(0));
  const Expr value = binary(first, is_and ? "&&" : "||", frame.scalar(is_and ? taken : otherwise));
  frame.bind(branch.result(), {frame.out.declare(Scalar::Bool, wish_for(branch.result()), value)});
  return true;
}

/// The results start as what the empty `else` gives. A loop that starts from the same values works in their variables.
bool write_without_else(Frame& frame, const Op& branch) {
  const Block& taken = branch.region(0);
  const Op& otherwise = *branch.region(1).front();
  if (!otherwise.is(OpKind::Yield)) return false;
  llvm::SmallVector<Variable> variables;
  for (const auto [result, given, initial] :
       llvm::zip(branch.results(), taken.yield()->operands(), otherwise.operands())) {
    frame.declare_listed(result, [&](const Index& /*r*/) { return frame.scalar(initial); });
    variables.push_back(frame.variable(result));
    const auto iter_arg = given->op() && given->block() == &taken ? carried(given) : std::nullopt;
    if (iter_arg && iter_arg->initial_value() == initial) frame.initialized[iter_arg->argument] = variables.back();
  }
  frame.out.guarded(frame.scalar(branch.operand(0)), [&] {
    write_block(frame, taken);
    write_assignments(frame, variables, branch.results(), taken.yield()->operands());
  });
  return true;
}

}  // namespace

bool write_short_branch(Frame& frame, const Op& branch) {
  const auto is_scalar = [](const Value* result) { return result->type.is_scalar(); };
  if (branch.result_count() == 0 || !llvm::all_of(branch.results(), is_scalar)) return false;
  return write_short_circuit(frame, branch) || write_without_else(frame, branch);
}

}  // namespace tile2cu::codegen
