#include "frontend/lower/tidy.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"

namespace tile2cu::frontend {
namespace {

using ir::Math;
using ir::Op;
using ir::OpKind;

bool is_empty(const ir::Block& block) { return block.front() == block.yield(); }

void drop_operands(Op& op, unsigned first, const llvm::BitVector& dropped) {
  ir::Values kept;
  for (unsigned i = 0; i < op.operands().size(); ++i) {
    if (i < first || i - first >= dropped.size() || !dropped[i - first]) kept.push_back(op.operand(i));
  }
  op.set_operands(kept);
}

void drop_unused_results(Op& op) {
  const bool is_loop = ir::is_loop(op);
  const unsigned first_argument = op.is(OpKind::For) ? 1 : 0;
  llvm::BitVector unused(op.result_count());
  for (unsigned i = 0; i < op.result_count(); ++i) {
    unused[i] = op.result(i)->uses().empty() && (!is_loop || op.region().argument(first_argument + i)->uses().empty());
  }
  for (const auto& region : op.regions()) drop_operands(*region->yield(), 0, unused);
  if (is_loop) drop_operands(op, op.is(OpKind::For) ? ir::kLoopBounds : 0, unused);
  for (unsigned i = unused.size(); i-- > 0;) {
    if (!unused[i]) continue;
    op.erase_result(i);
    if (is_loop) op.region().erase_argument(first_argument + i);
  }
}

/// Moves the work of an `If` from its second region to its empty first one.
void invert(Op& branch) {
  Op* first_yield = branch.region(0).yield();
  Op* second_yield = branch.region(1).yield();
  for (Op* op : branch.region(1).ops()) {
    if (op != second_yield) op->move_before(first_yield);
  }
  const ir::Values first_values(first_yield->operands());
  first_yield->set_operands(second_yield->operands());
  second_yield->set_operands(first_values);
  branch.set_operand(0, ir::Builder(&branch).math(Math::Not, {branch.operand(0)}));
}

bool is_needed(const Op& op) {
  if (is_observable(op) || op.is(OpKind::Yield) || op.is(OpKind::Loop) || op.is(OpKind::Check)) return true;
  if (llvm::any_of(op.results(), [](const ir::Value* result) { return !result->uses().empty(); })) return true;
  return (op.is(OpKind::If) || op.is(OpKind::For)) &&
         !llvm::all_of(op.regions(), [](const auto& region) { return is_empty(*region); });
}

bool is_cheap_and_safe_math(const Op& op) {
  switch (op.as<ir::Arithmetic>().math) {
    case Math::Div:
    case Math::Remainder:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return ir::integer_of(op.operand(1)).value_or(0) > 0;
    default:
      return op.result()->type.is_scalar() && !ir::is_library_function(op.as<ir::Arithmetic>().math);
  }
}

}  // namespace

bool is_observable(const Op& op) {
  return may_change_memory(op) || op.is(OpKind::Print) || op.is(OpKind::Trap) || op.is(OpKind::Role);
}

bool may_change_memory(const Op& op) {
  if (op.is(OpKind::Map)) return op.as<ir::Routine>().accesses_memory;
  return llvm::is_contained({OpKind::Store, OpKind::Atomic, OpKind::PerThread, OpKind::Specialize, OpKind::Push,
                             OpKind::Pop, OpKind::ClusterSync, OpKind::GridSync},
                            op.kind);
}

bool is_cheap_and_safe(const Op& op) {
  if (op.is(OpKind::Elementwise)) return is_cheap_and_safe_math(op);
  return op.is(OpKind::Constant) || op.is(OpKind::BlockId) || op.is(OpKind::BlockCount) || op.is(OpKind::Global);
}

void tidy(ir::Block& block) {
  // Backwards, so that one pass sees every use go before it comes to the definition.
  const std::vector<Op*> ops = block.ops();
  for (Op* op : llvm::reverse(ops)) {
    if (op->is(OpKind::If) || ir::is_loop(*op)) drop_unused_results(*op);
    for (const auto& region : op->regions()) tidy(*region);
    if (!is_needed(*op)) {
      op->erase();
    } else if (op->is(OpKind::If) && is_empty(op->region(0)) && !is_empty(op->region(1))) {
      invert(*op);
    }
  }
}

}  // namespace tile2cu::frontend
