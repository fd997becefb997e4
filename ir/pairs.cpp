#include "ir/pairs.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "ir/schedule.h"

namespace tile2cu::ir {
namespace {

llvm::SmallVector<Layout::Digits, 0> all_digits(const Layout& layout) {
  llvm::SmallVector<Layout::Digits, 0> axes;
  for (int axis = 0; axis < layout.rank(); ++axis) axes.push_back(layout.digits(axis));
  return axes;
}

/// The elements that each instruction of a load gives; 0 if `value` does not come straight from loads.
int64_t loaded_together(const Value* value, int depth) {
  constexpr int kDeepest = 4;
  if (depth > kDeepest || value->storage != Storage::Registers) return 0;
  if (const auto iter_arg = carried(value)) return loaded_together(iter_arg->next_value(), depth + 1);
  const Op* op = value->op();
  if (!op) return 0;
  if (op->is(OpKind::Load)) return op->as<AccessAttributes>().transfer.vector;
  if (op->is(OpKind::ReadShared)) return op->as<SharedTransfer>().shifted_step ? 0 : op->as<SharedTransfer>().vector;
  // The first side of a branch is the fast one.
  return op->is(OpKind::If) ? loaded_together(op->region(0).yield()->operand(value->index()), depth + 1) : 0;
}

}  // namespace

std::optional<PairStep> pair_step(const Layout& layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    int64_t distance = 1;
    for (const Digit& digit : layout.digits(axis)) {
      if (digit.owner == Owner::Half) return PairStep{axis, distance};
      distance *= digit.extent;
    }
  }
  return std::nullopt;
}

bool is_paired(const Value* value) { return value->storage == Storage::Registers && pair_step(value->layout); }

std::optional<Layout> paired(const Layout& layout, int axis) {
  auto axes = all_digits(layout);
  auto* lowest = llvm::find_if(axes[axis], [](const Digit& digit) { return digit.owner == Owner::Register; });
  if (lowest == axes[axis].end()) return std::nullopt;
  // The top digit may count into padding.
  constexpr int64_t kFewestToPad = 5;
  if (lowest->extent % 2 != 0 && (lowest != &axes[axis].back() || lowest->extent < kFewestToPad)) return std::nullopt;
  lowest->extent = (lowest->extent + 1) / 2;
  axes[axis].insert(lowest, {Owner::Half, 2, 1});
  return Layout(axes);
}

Layout unpaired(const Layout& layout) {
  auto axes = all_digits(layout);
  for (Layout::Digits& digits : axes) {
    for (Digit& digit : digits) digit = digit.owner == Owner::Half ? Digit{Owner::Register, 2, 0} : digit;
  }
  return Layout(axes);
}

bool lies_in_words(const Value* value) {
  const Element type = value->element();
  return type.is_integer() && type.bytes() <= 2 && !is_paired(value) && loaded_together(value, 0) * type.bytes() >= 4 &&
         value->layout.registers() * type.bytes() % 4 == 0;
}

}  // namespace tile2cu::ir
