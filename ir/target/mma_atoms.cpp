#include "ir/target/mma_atoms.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace tile2cu::ir {
namespace {

/// `fragment`, repeated first along the columns and then along the rows.
Layout tiled(const MmaAtom& atom, const Layout& fragment, llvm::ArrayRef<int64_t> shape, int64_t row_warps,
             int64_t column_warps) {
  const int64_t registers = fragment.registers(), group = atom.warps();
  const int64_t repeats = llvm::divideCeilSigned(shape[0], fragment.extent(0) * row_warps);
  Layout::Digits rows = fragment.digits(0), columns = fragment.digits(1);
  // Of a tall instruction, each warp reaches two neighbouring fragments. Either it has both, or the next group has one.
  if (atom.instruction_rows(shape[0], row_warps) == atom.m) {
    rows.append({{Owner::Warp, row_warps, 1}, {Owner::Register, repeats, 2 * registers}});
  } else if (row_warps == group) {
    rows.append(
        {{Owner::Register, 2, 2 * registers}, {Owner::Warp, group, 1}, {Owner::Register, repeats / 2, 4 * registers}});
  } else {
    rows.append({{Owner::Warp, 2, group},
                 {Owner::Warp, group, 1},
                 {Owner::Warp, row_warps / group / 2, 2 * group},
                 {Owner::Register, repeats, 2 * registers}});
  }
  columns.push_back({Owner::Register, shape[1] / (fragment.extent(1) * column_warps), registers});
  columns.push_back({Owner::Warp, column_warps, row_warps});
  return Layout({rows, columns});
}

}  // namespace

int row_axis_of(const Layout& layout, const Layout& fragment, int column_axis) {
  const auto starts_like = [&](int axis, int own) {
    const llvm::ArrayRef<Digit> start = fragment.digits(own);
    return llvm::ArrayRef(layout.digits(axis)).take_front(start.size()) == start;
  };
  if (!starts_like(column_axis, 1)) return -1;
  const auto rest = llvm::ArrayRef(layout.digits(column_axis)).drop_front(fragment.digits(1).size());
  if (rest.empty() || rest[0].owner != Owner::Register || rest[0].stride != fragment.registers()) return -1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (starts_like(axis, 0)) return axis;
  }
  return -1;
}

bool MmaAtom::takes(Element a, Element b) const {
  return operands.empty() || (llvm::is_contained(operands, a.scalar) && llvm::is_contained(operands, b.scalar));
}

int64_t MmaAtom::instruction_rows(int64_t rows, int64_t row_warps) const {
  const int64_t groups = row_warps / warps();
  return sums_in_tensor_memory() && rows % (2 * m) == 0 && (groups == 1 || groups % 2 == 0) ? 2 * m : m;
}

Layout MmaAtom::accumulator_layout(llvm::ArrayRef<int64_t> shape, int64_t row_warps, int64_t column_warps) const {
  return tiled(*this, accumulator_fragment, shape, row_warps, column_warps);
}

Layout MmaAtom::first_operand_layout(llvm::ArrayRef<int64_t> shape, int64_t row_warps) const {
  return tiled(*this, operand_fragments[0], shape, row_warps, 1);
}

const MmaAtom& fma_atom() {
  static const MmaAtom kFma{.name = "fma", .instruction = "ordinary arithmetic", .rate = 128};
  return kFma;
}

Layout packed_layout(const Layout& elements, int64_t count) {
  Layout::Digits columns = elements.digits(1);
  columns.front().extent /= count;
  return Layout({elements.digits(0), columns});
}

Layout unpacked_layout(const Layout& words, int64_t count) {
  Layout::Digits columns = words.digits(1);
  columns.insert(columns.begin(), {Owner::Register, count, 0});
  return Layout({words.digits(0), columns});
}

}  // namespace tile2cu::ir
