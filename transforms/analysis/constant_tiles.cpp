#include "transforms/analysis/constant_tiles.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

namespace tile2cu::transforms {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

std::optional<Numbers> evaluate_tile(const Value* tile, int64_t count, int& operations_left) {
  if (const auto number = integer_of(tile)) return Numbers(count, *number);
  const Op* op = tile->op();
  if (!op || !tile->element().is_integer() || tile->type.size() != count || --operations_left < 0) return std::nullopt;
  if (op->is(OpKind::Iota)) {
    const auto all = llvm::seq(count);
    return Numbers(all.begin(), all.end());
  }
  if (op->is(OpKind::Reshape)) return evaluate_tile(op->operand(0), count, operations_left);
  if (!op->is(OpKind::Elementwise)) return std::nullopt;
  std::vector<llvm::SmallVector<Constant, 3>> operands(count);
  for (const Value* operand : op->operands()) {
    const auto numbers = evaluate_tile(operand, count, operations_left);
    if (!numbers) return std::nullopt;
    for (const auto [list, number] : llvm::zip(operands, *numbers)) list.push_back({number});
  }
  Numbers results;
  for (const auto& list : operands) {
    const auto result = op->is(Math::Select)
                            ? list[list[0].integer ? 1 : 2]
                            : evaluate(op->as<Arithmetic>(), list, op->operand(0)->element(), tile->element());
    if (!result) return std::nullopt;
    results.push_back(result->integer);
  }
  return results;
}

}  // namespace

std::optional<Numbers> numbers_in(const Value* tile, int64_t count) {
  int operations_left = 16;
  return evaluate_tile(tile, count, operations_left);
}

}  // namespace tile2cu::transforms
