#include "ir/sorting.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

namespace tile2cu::ir {

SelectionRounds selection_rounds_of(int64_t length, int64_t places, int64_t kept) {
  const auto first_length = static_cast<int64_t>(llvm::bit_ceil<uint64_t>(llvm::divideCeilSigned(length, places)));
  SelectionRounds narrowing{first_length, places / kept, 1};
  for (int64_t left = first_length; left > 1; left /= narrowing.parts) ++narrowing.rounds;
  return narrowing;
}

llvm::SmallVector<Element, 2> key_parts(const Op& sort) {
  const Type& type = sort.operand(0)->type;
  const int bytes = type.element.bytes();
  if (!gives_positions(sort)) return {bytes == 8 ? Scalar::U64 : Scalar::U32};
  if (bytes == 8) return {Scalar::U64, Scalar::U32};
  // Padding has positions too, which stay below four times the length.
  constexpr int64_t kShortPositions = 1 << 16;
  return {bytes <= 2 && 4 * type.shape[sort.as<Ordering>().axis] <= kShortPositions ? Scalar::U32 : Scalar::U64};
}

Digit lanes_of_line(const Layout& layout, int axis) {
  const auto* found = llvm::find_if(layout.digits(axis), [](const Digit& digit) { return digit.owner == Owner::Lane; });
  return found == layout.digits(axis).end() ? Digit{Owner::Lane, 1, 1} : *found;
}

Layout list_layout(const Op& merge) {
  const auto& [axis, sorted, layout] = merge.as<Merging>();
  llvm::SmallVector<Layout::Digits, 3> axes;
  for (int each = 0; each < layout.rank(); ++each) axes.push_back(layout.digits(each));
  const Digit lanes = lanes_of_line(layout, axis);
  axes[axis] = {{Owner::Register, llvm::divideCeilSigned(merge.result()->shape()[axis], lanes.extent), 0}, lanes};
  return Layout(axes);
}

}  // namespace tile2cu::ir
