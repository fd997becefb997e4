// Where both operands of a product are narrow numbers times a scale for each block along k, leaves the scaling to the
// tensor cores, if the target's can. Each of those products of two numbers is exact either way.
//
//   %a = mul (convert %x), (repeat (convert %s))
//   %c = mma atom=tcgen05.bf16 %a, %b, %zero        ->      %c = mma atom=tcgen05.mxfp8 %x, %y, %zero, %s, %t
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "ir/tensor_memory.h"
#include "transforms/analysis/tile_ranges.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

struct ScaledOperand {
  Value *elements, *scales;
  /// Of `elements`. The scales have that order too, under any shape.
  int k_axis;
  int64_t block;
};

/// Through reshapes, the narrow tile that was converted to `wide`; null if there is none.
Value* narrow_source(Value* wide) {
  while (defined_by(wide, OpKind::Reshape)) wide = wide->op()->operand(0);
  const Op* conversion = defined_by(wide, Math::Convert);
  return conversion && conversion->operand(0)->element().bytes() == 1 ? conversion->operand(0) : nullptr;
}

std::optional<ScaledOperand> as_scaled(const Value* operand, int k_axis) {
  if (const Op* turn = defined_by(operand, OpKind::Permute)) return as_scaled(turn->operand(0), 1 - k_axis);
  const Op* product = defined_by(operand, Math::Mul);
  if (!product || operand->element() != Scalar::BF16 || !product->as<Arithmetic>().has_default_modes())
    return std::nullopt;
  for (const int side : {0, 1}) {
    Value* elements = narrow_source(product->operand(side));
    const Op* merge = defined_by(product->operand(1 - side), OpKind::Reshape);
    const Op* repeat = merge ? defined_by(merge->operand(0), OpKind::Broadcast) : nullptr;
    if (!elements || !repeat || elements->shape() != operand->shape() || merge->result()->shape() != operand->shape())
      continue;
    Shape blocks = repeat->result()->shape();
    if (blocks.size() != 3 || blocks[k_axis == 0 ? 2 : 0] != operand->shape()[1 - k_axis]) continue;
    const int64_t block = std::exchange(blocks[k_axis + 1], 1);
    Value* scales = narrow_source(repeat->operand(0));
    if (scales && repeat->operand(0)->shape() == blocks) return ScaledOperand{elements, scales, k_axis, block};
  }
  return std::nullopt;
}

/// The bytes whose halves `ct::repack` has made these numbers of; null if it has not.
Value* bytes_behind(const Value* nibbles) {
  const auto below = [](Value* value) {
    while (defined_by(value, Math::Convert) || defined_by(value, OpKind::Reshape)) value = value->op()->operand(0);
    return value;
  };
  const Op* cast = defined_by(nibbles, Math::Bitcast);
  const Op* mask = cast ? defined_by(below(cast->operand(0)), Math::And) : nullptr;
  const Op* shift =
      mask && integer_of(mask->operand(1)) == 15 ? defined_by(mask->operand(0), Math::ShiftRight) : nullptr;
  const Op* amounts = shift ? defined_by(shift->operand(1), Math::Mul) : nullptr;
  if (!amounts || integer_of(amounts->operand(1)) != 4 || !defined_by(below(amounts->operand(0)), OpKind::Iota) ||
      amounts->result()->shape() != Shape{1, 1, 2} ||
      shift->operand(0)->shape() != Shape{nibbles->shape()[0], nibbles->shape()[1] / 2, 1})
    return nullptr;
  Value* words = shift->operand(0);
  while (defined_by(words, OpKind::Reshape)) words = words->op()->operand(0);
  Value* bytes = defined_by(words, Math::Convert) ? words->op()->operand(0) : words;
  return bytes->element() == Scalar::U8 || bytes->element() == Scalar::I8 ? bytes : nullptr;
}

/// Two neighbours of a row in each byte, the first in its low half.
Value* packed(Builder& builder, Value* nibbles) {
  const Shape shape{nibbles->shape()[0], nibbles->shape()[1] / 2};
  if (Value* bytes = bytes_behind(nibbles)) return builder.reshape(builder.convert(bytes, Scalar::U8), shape);
  Value* pairs = builder.reshape(builder.bitcast(nibbles, Scalar::U8), {shape[0], shape[1], 2});
  const auto half = [&](int64_t index) {
    Value* zero = builder.integer(Scalar::I32, 0);
    return builder.math(
        Math::And,
        builder.window(pairs, {shape[0], shape[1], 1}, {zero, zero, builder.integer(Scalar::I32, index)}, {1, 1, 1}),
        15);
  };
  Value* low = half(0);
  return builder.reshape(builder.math(Math::Or, {low, builder.math(Math::ShiftLeft, half(1), 4)}), shape);
}

bool has_no_signs(const Kernel& kernel, const Value* scales) {
  while (scales->op() && is_view(*scales->op())) scales = scales->op()->operand(0);
  const Op* cast = defined_by(scales, Math::Bitcast);
  return cast && cast->operand(0)->element().is_integer() &&
         TileRanges(kernel.body).of(cast->operand(0)).within({0, 127});
}

/// The operand and its scales, each with k as its last axis.
std::pair<Value*, Value*> for_tensor_cores(const Kernel& kernel, Builder& builder, const ScaledOperand& operand) {
  Shape blocks = operand.elements->shape();
  blocks[operand.k_axis] /= operand.block;
  Value* source = operand.scales;
  while (defined_by(source, OpKind::Reshape)) source = source->op()->operand(0);
  const auto along_rows = [&](Value* tile) { return operand.k_axis == 1 ? tile : builder.permute(tile, {1, 0}); };
  Value* elements = along_rows(operand.elements);
  Value* scales = along_rows(builder.reshape(source, blocks));
  if (elements->element() == Scalar::E2M1) elements = packed(builder, elements);
  if (scales->element() != Scalar::E4M3 || has_no_signs(kernel, scales)) return {elements, scales};
  // The tensor cores take no negative scale, so its sign goes to the numbers of its block.
  Value* bits = builder.bitcast(scales, Scalar::U8);
  const int64_t rows = bits->shape()[0], count = bits->shape()[1];
  Value* signs =
      builder.reshape(builder.math(Math::Mul, builder.math(Math::ShiftRight, bits, 7), 0x88), {rows, count, 1});
  Value* in_blocks = builder.reshape(elements, {rows, count, operand.block / 2});
  elements = builder.reshape(builder.math(Math::Xor, {in_blocks, signs}), elements->shape());
  return {elements, builder.bitcast(builder.math(Math::And, bits, 0x7F), Scalar::E4M3)};
}

bool suits(const MmaAtom& atom, const Op& mma, const ScaledOperand& a, const ScaledOperand& b) {
  const auto takes = [&](const ScaledOperand& operand) {
    return llvm::is_contained(atom.operands, operand.elements->element().scalar) &&
           operand.scales->element() == atom.scale && operand.block == atom.block;
  };
  const int64_t depth = mma.operand(0)->shape()[1] / (a.elements->element() == Scalar::E2M1 ? 2 : 1);
  if (atom.issuer != atom_of(mma).issuer || !takes(a) || !takes(b) || depth % atom.k != 0) return false;
  if (!atom.sums_in_tensor_memory()) return true;
  // The shapes that other compilers' kernels have shown.
  const Shape shape = instruction_shape(mma);
  return shape[0] == 2 * atom.m && shape[1] == mma.result()->shape()[1] && shape[1] % shape[0] == 0;
}

}  // namespace

void scale_in_tensor_cores(Kernel& kernel, const Plan& /*plan*/) {
  const auto& atoms = kernel.target().scaled_atoms;
  if (atoms.empty()) return;
  for (Op* mma : collect(kernel.body, OpKind::Mma)) {
    if (!is_on_tensor_cores(*mma)) continue;
    const auto a = as_scaled(mma->operand(0), 1), b = as_scaled(mma->operand(1), 0);
    if (!a || !b) continue;
    const auto atom = llvm::find_if(atoms, [&](const MmaAtom* each) { return suits(*each, *mma, *a, *b); });
    if (atom == atoms.end()) continue;
    Builder builder(mma);
    const auto [left, left_scales] = for_tensor_cores(kernel, builder, *a);
    const auto [right, right_scales] = for_tensor_cores(kernel, builder, *b);
    mma->set_operands({left, builder.permute(right, {1, 0}), mma->operand(2), left_scales, right_scales});
    mma->as<MmaAttributes>().atom = *atom;
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
