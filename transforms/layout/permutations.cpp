#include "transforms/layout/permutations.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/cost/conversions.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/flow.h"

namespace tile2cu::transforms {
namespace {

bool is_coordinate(Value* positions, int axis, int64_t length) {
  if (length == 1) return true;
  const Value* line = without_broadcast(positions);
  if (line->type.size() != length || line->shape()[axis] != length) return false;
  while (defined_by(line, OpKind::Reshape)) line = line->op()->operand(0);
  return defined_by(line, OpKind::Iota) != nullptr;
}

/// Whether it follows from coordinates and constants alone.
bool is_fixed(const Value* value, int depth = 8) {
  const Op* op = value->op();
  return op && depth > 0 &&
         (op->is(OpKind::Iota) || op->is(OpKind::Constant) || op->is(OpKind::Elementwise) || is_view(*op)) &&
         llvm::all_of(op->operands(), [&](const Value* operand) { return is_fixed(operand, depth - 1); });
}

}  // namespace

std::optional<int> permuted_axis(const Op& op) {
  constexpr int64_t kLongestAxis = 128;
  if (!op.is(OpKind::Gather) || !needs_layout(op.operand(0)) || op.operand(0)->shape() != op.result()->shape())
    return std::nullopt;
  std::optional<int> found;
  for (const auto [axis, length] : llvm::enumerate(op.result()->shape())) {
    if (is_coordinate(op.operand(1 + axis), static_cast<int>(axis), length)) continue;
    if (found || length > kLongestAxis) return std::nullopt;
    found = static_cast<int>(axis);
  }
  return found;
}

Work gather_work(const Layout& layout) {
  return Work{.instructions = 2, .shared_cycles = kScatteredWavefronts} * static_cast<double>(layout.registers());
}

Work permutation_work(const Value& positions, int axis, const Layout& layout) {
  const auto choices = static_cast<double>(layout.extent(axis, Owner::Register));
  const Work each = layout.extent(axis, Owner::Lane) > 1
                        ? Work{.instructions = 2 * choices + 1, .shared_cycles = choices}
                    : is_fixed(&positions) ? Work{}
                                           : Work{.instructions = choices + 1};
  return each * static_cast<double>(layout.registers());
}

std::optional<Work> permutation_work(const Kernel& kernel, const Op& gather, const Layout& layout) {
  const auto axis = permuted_axis(gather);
  if (!axis || layout.extent(*axis, Owner::Warp) > 1) return std::nullopt;
  const Work work = permutation_work(*gather.operand(1 + *axis), *axis, layout);
  const Work trip = gather_work(layout) + staging_work(kernel, *gather.operand(0), layout);
  return work.issue_slots() <= trip.issue_slots() ? std::optional(work) : std::nullopt;
}

}  // namespace tile2cu::transforms
