// Pads a product to the shape of the tensor cores' instruction. K is filled with zeros, which a load gives by its
// bounds. Further rows or columns may hold anything, and a loop that carries the sums carries them too.
//
//   %a: f16[64x72] = load (axis=1 end=%n)            %a: f16[64x80] = load (axis=1 end=min(%n, 72))
//   %c: f32[64x4] = mma %a, %b, %zero        ->      %wide: f32[64x8] = mma %a, %padded_b, %zero
//                                                    %c: f32[64x4] = window %wide, 0, 0
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/layout/operand_layouts.h"
#include "transforms/layout/select_mma.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/tensor_maps.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

Shape with_length(Shape shape, int axis, int64_t length) {
  shape[axis] = length;
  return shape;
}

Value* leading_part(Builder builder, Value* tile, const Shape& shape) {
  if (tile->shape() == shape) return tile;
  return builder.window(tile, shape, Values(shape.size(), builder.integer(Scalar::I32, 0)), Shape(shape.size(), 1));
}

/// The same load, of zeros beyond its present length; null if its operands vary along `axis`.
Value* longer_load(Op& load, int axis, int64_t length) {
  Access access = access_of(load);
  Dimension* dimension = dimension_along(access, axis);
  if (!dimension || !pads_with_zero(access) ||
      llvm::any_of(load.operands(), [&](Value* operand) { return varies_along(without_broadcast(operand), axis); }))
    return nullptr;
  Builder builder(&load);
  AccessAttributes attributes = load.as<AccessAttributes>();
  Value* end = builder.integer(Scalar::I64, std::exchange(attributes.shape[axis], length));
  if (dimension->origin) end = builder.math(Math::Add, {builder.convert(dimension->origin, Scalar::I64), end});
  dimension->end = dimension->end ? builder.math(Math::Min, {builder.convert(dimension->end, Scalar::I64), end}) : end;
  access.data = nullptr;
  for (Value** operand : {&access.base, &access.offsets, &access.mask}) *operand = without_broadcast(*operand);
  Value* tile = builder.access(OpKind::Load, access, attributes)->result();
  tile->name = load.result()->name;
  return tile;
}

/// Makes tiles longer along one axis, as near to their sources as that is free.
class Padder {
 public:
  /// With `needs_zeros` false, the new elements may be any.
  Value* pad(Value* tile, int axis, int64_t length, bool needs_zeros) {
    if (tile->shape()[axis] == length) return tile;
    const Key key{tile, axis, length, needs_zeros};
    if (Value* known = padded_.lookup(key)) return known;
    Value* longer = from_source(tile, axis, length, needs_zeros);
    if (!longer) {
      Builder builder = place_after(tile);
      const Shape rest = with_length(tile->shape(), axis, length - tile->shape()[axis]);
      longer = builder.concatenate(tile, builder.zero({tile->element(), rest}), axis);
    }
    if (longer->name.empty()) longer->name = tile->name;
    return padded_[key] = longer;
  }

  /// What else reads a carried value takes its part of the padded one, so that the loop carries only that.
  void finish() const {
    for (const auto& [old, longer] : cut_arguments_)
      old->replace_uses_with(leading_part(Builder(old->block()->front()), longer, old->shape()));
  }

 private:
  using Key = std::tuple<const Value*, int, int64_t, int>;

  static Builder place_after(const Value* tile) {
    return tile->op() ? Builder::after(tile->op()) : Builder(tile->block()->front());
  }

  Value* from_source(Value* tile, int axis, int64_t length, bool needs_zeros) {
    const Shape shape = with_length(tile->shape(), axis, length);
    Builder builder = place_after(tile);
    if (is_zero(tile)) return builder.zero({tile->element(), shape});
    if (Value* narrow = without_broadcast(tile); !needs_zeros && !varies_along(narrow, axis))
      return builder.broadcast(narrow, shape);
    Op* op = tile->op();
    if (!op) return needs_zeros ? nullptr : carry_padded(tile, axis, length);
    if (op->is(OpKind::Load)) return tile->uses().size() == 1 ? longer_load(*op, axis, length) : nullptr;
    if (op->is(OpKind::Permute)) {
      const auto& order = op->as<AxisOrder>().order;
      return builder.permute(pad(op->operand(0), order[axis], length, needs_zeros), order);
    }
    if (op->is(OpKind::Reshape)) {
      const auto axes = match_axes(tile->shape(), op->operand(0)->shape());
      if (!axes || (*axes)[axis] < 0) return nullptr;
      return builder.reshape(pad(op->operand(0), (*axes)[axis], length, needs_zeros), shape);
    }
    if (op->is(OpKind::Window)) {
      const bool is_leading = llvm::all_of(op->operands().drop_front(), is_zero) &&
                              llvm::all_of(op->as<Steps>().steps, [](int64_t step) { return step == 1; });
      const bool is_there = !needs_zeros && is_leading && op->operand(0)->shape()[axis] == length;
      return is_there ? leading_part(builder, op->operand(0), shape) : nullptr;
    }
    // Arithmetic on floats is defined for any operands, and a conversion keeps a zero.
    const bool passes = needs_zeros ? op->is(Math::Convert) && !op->operand(0)->element().is_microscaling()
                                    : op->is(OpKind::Elementwise) && tile->element().is_floating();
    if (!passes || tile->uses().size() != 1) return nullptr;
    Values operands(op->operands());
    for (Value*& operand : operands) {
      if (needs_zeros || varies_along(operand, axis)) operand = pad(operand, axis, length, needs_zeros);
    }
    return builder.broadcast(builder.elementwise(op->as<Arithmetic>(), operands, tile->element()), shape);
  }

  Value* carry_padded(Value* argument, int axis, int64_t length) {
    const auto old = carried(argument);
    if (!old) return nullptr;
    Op& loop = *argument->block()->parent();
    Value* longer = padded_[{argument, axis, length, false}] =
        add_carried(loop, pad(old->initial_value(), axis, length, false));
    set_next(longer, longer);
    set_next(longer, pad(old->next_value(), axis, length, false));
    old->result->replace_uses_with(leading_part(Builder::after(&loop), carried(longer)->result, argument->shape()));
    cut_arguments_.emplace_back(argument, longer);
    return longer;
  }

  llvm::DenseMap<Key, Value*> padded_;
  std::vector<std::pair<Value*, Value*>> cut_arguments_;
};

/// M, N and K.
using Lengths = std::array<int64_t, 3>;

/// Tensor cores gain only where most of a step of K is real, and a narrow side meets a wide one.
Lengths padded_lengths(const Kernel& kernel, const Op& product) {
  constexpr int64_t kWideSide = 64, kSwizzleBytes = 32;
  const int rank = product.result()->type.rank();
  const Value *a = product.operand(0), *b = product.operand(1);
  const Lengths own{a->shape()[rank - 2], b->shape().back(), a->shape().back()};
  const MmaAtom* atom = nullptr;
  for (const MmaAtom* each : kernel.target().mma_atoms) {
    if (each->uses_tensor_cores() && each->takes(a->element(), b->element())) atom = each;
  }
  if (!atom || 2 * own[2] <= atom->k) return own;
  auto [m, n, k] = own;
  k = static_cast<int64_t>(llvm::alignTo(k, atom->k));
  if (m == 1 && n >= kWideSide) m = atom->n;
  if (2 * n >= atom->n || m >= kWideSide) n = static_cast<int64_t>(llvm::alignTo(n, atom->n));
  // A copy can deliver the rows of an operand only if they fill the narrowest swizzle.
  if (atom->can_transpose && atom->path != OperandPath::Loads && n > atom->n && !is_computed(b) &&
      is_loaded_along(b, rank - 1))
    n = static_cast<int64_t>(llvm::alignTo(n, kSwizzleBytes / b->element().bytes()));
  return suits_tensor_cores(kernel, product, m, n, k) ? Lengths{m, n, k} : own;
}

}  // namespace

void pad_mma(Kernel& kernel, const Plan& /*plan*/) {
  // The results come first, since they may lead to the operands of other products, and to their own.
  std::vector<std::pair<Op*, Lengths>> products;
  for (Op* product : collect(kernel.body, OpKind::Mma)) {
    const auto [m, n, k] = padded_lengths(kernel, *product);
    Value* sum = product->result();
    const Shape own = sum->shape();
    const int rank = sum->type.rank();
    if (m == own[rank - 2] && n == own.back() && k == product->operand(0)->shape().back()) continue;
    products.push_back({product, {m, n, k}});
    const llvm::SmallVector<Use> uses(sum->uses());
    sum->type.shape = with_length(with_length(own, rank - 2, m), rank - 1, n);
    Value* part = leading_part(Builder::after(product), sum, own);
    part->name = sum->name;
    for (const Use& use : uses) use.user->set_operand(use.index, part);
  }
  Padder padder;
  for (const auto& [product, lengths] : products) {
    const auto [m, n, k] = lengths;
    const int columns = product->result()->type.rank() - 1, rows = columns - 1;
    const auto pad = [&](unsigned index, int axis, int64_t length, bool needs_zeros) {
      product->set_operand(index, padder.pad(product->operand(index), axis, length, needs_zeros));
    };
    pad(0, columns, k, true);
    pad(0, rows, m, false);
    pad(1, rows, k, true);
    pad(1, columns, n, false);
    pad(2, rows, m, false);
    pad(2, columns, n, false);
  }
  padder.finish();
  if (!products.empty()) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
