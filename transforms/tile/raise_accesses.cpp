// Recovers the base, strides and bounds of accesses through tiles of pointers, so that later passes treat them like
// views. What is not linear in the coordinates stays behind as `offsets` and `mask`, at its smallest shape.
//
//   %at = add iota, %first                store base=%out (axis=0 origin=%first stride=1 end=%n)
//   store base=(offset %out, %at) mask=(less %at, %n)
//
// Afterwards a load's padding is a scalar, and an atomic has a rank of at least 1.
#include <llvm/ADT/STLExtras.h>

#include "ir/base/text.h"
#include "transforms/analysis/affine.h"
#include "transforms/analysis/grid_width.h"
#include "transforms/passes.h"
#include "transforms/tile/shared_scalars.h"

namespace tile2cu::transforms {
namespace {

class Recovery {
 public:
  Recovery(Op& op, Assumptions& facts)
      : op_(op), facts_(facts), builder_(&op), analysis_(builder_, facts), access_(access_of(op)) {}

  void run() {
    Value* const pointers = access_.base;
    access_.base = split_pointer(pointers, address_);
    if (access_.mask) {
      find_root();
      split_mask(std::exchange(access_.mask, nullptr));
      cancel_with_base();
    }
    if (const Op* offset = defined_by(pointers, Math::Offset); offset && is_better_whole(*offset)) {
      access_.base = without_broadcast(offset->operand(0));
      access_.offsets = offset->operand(1);
      return set_access(op_, access_);
    }
    for (Value* tile : address_.rest)
      access_.offsets = access_.offsets ? builder_.math(Math::Add, {access_.offsets, tile}) : tile;
    for (const auto& [axis, term] : address_.axes) {
      const Bounds& bounds = bounds_[axis];
      Value* origin = term.origin.is_zero() ? nullptr : analysis_.build(term.origin);
      access_.dimensions.push_back({axis, origin, analysis_.build(term.stride), nullptr, bounds.first, bounds.end});
    }
    access_.base = builder_.math(Math::Offset, {access_.base, analysis_.build(analysis_.cancelled(address_.scalar))});
    set_access(op_, access_);
  }

 private:
  struct Bounds {
    Value *first = nullptr, *end = nullptr;
  };

  /// Gives the pointer that is left when `offset` is taken from `pointers`.
  Value* split_pointer(Value* pointers, Affine& offset) {
    const Op* op = pointers->op();
    if (pointers->type.is_scalar() || !op) return pointers;
    if (op->is(Math::Offset)) {
      Value* base = split_pointer(op->operand(0), offset);
      offset = analysis_.add(offset, analysis_.decompose(op->operand(1), true));
      return base;
    }
    if (op->is(Math::Convert) && op->operand(0)->element().is_pointer() &&
        step_size(op->operand(0)->element()) == step_size(pointers->element())) {
      return builder_.convert(split_pointer(op->operand(0), offset), pointers->element());
    }
    if (op->is(OpKind::Broadcast)) return split_pointer(op->operand(0), offset);
    if (op->is(Math::Select) && op->operand(0)->type.is_scalar()) {
      Affine first, second;
      Value *a = split_pointer(op->operand(1), first), *b = split_pointer(op->operand(2), second);
      const auto either = analysis_.select(op->operand(0), first, second);
      if (!either) return pointers;
      offset = *either;
      return builder_.select(op->operand(0), a, b);
    }
    if (!is_view(*op)) return pointers;
    Affine inner;
    Value* base = split_pointer(op->operand(0), inner);
    const auto moved = base->type.is_scalar() ? analysis_.through_view(inner, *op) : std::nullopt;
    if (!moved) return pointers;
    offset = *moved;
    return base;
  }

  /// Where each element has an offset of its own, strides give no vectors, and only add to the offsets that the mask
  /// needs anyway.
  bool is_better_whole(const Op& offset) const {
    const Shape& shape = offset.result()->shape();
    const auto is_full = [&](Value* tile) { return without_broadcast(tile)->shape() == shape; };
    return bounds_.empty() && !address_.axes.empty() && llvm::any_of(address_.rest, is_full) &&
           without_broadcast(offset.operand(0))->type.is_scalar() && offset.operand(1)->uses().size() > 1;
  }

  /// A scalar pointer may have advanced too.
  void find_root() {
    root_ = access_.base;
    while (root_->type.is_scalar() && defined_by(root_, Math::Offset) && !facts_.is_known_at_launch(root_)) {
      advance_.add(analysis_.decompose(root_->op()->operand(1), true).scalar);
      root_ = root_->op()->operand(0);
    }
  }

  size_t count_terms(const Sum& sum) { return analysis_.expand(sum).terms.size(); }

  void cancel_with_base() {
    const Sum whole = Sum(advance_).add(address_.scalar);
    if (count_terms(whole) + 1 >= count_terms(advance_) + count_terms(address_.scalar)) return;
    access_.base = root_;
    address_.scalar = whole;
  }

  void split_mask(Value* mask) {
    mask = without_broadcast(mask);
    if (const Op* both = defined_by(mask, Math::And); both && !mask->type.is_scalar() && conjunctions_left_-- > 0) {
      split_mask(both->operand(0));
      split_mask(both->operand(1));
    } else if (!take_bound(mask)) {
      access_.mask = access_.mask ? builder_.math(Math::And, {access_.mask, mask}) : mask;
    }
  }

  /// The left side of a comparison less the right, on the axes of `mask`.
  std::optional<Affine> difference(Value* mask, Math& comparison) {
    const Op* op = mask->op();
    if (!op || mask->type.is_scalar()) return std::nullopt;
    if (is_view(*op)) {
      const auto inner = difference(op->operand(0), comparison);
      return inner ? analysis_.through_view(*inner, *op) : std::nullopt;
    }
    const bool is_ordering =
        op->is(Math::Less) || op->is(Math::LessEqual) || op->is(Math::Greater) || op->is(Math::GreaterEqual);
    if (!is_ordering || !op->operand(0)->element().is_integer()) return std::nullopt;
    comparison = op->as<Arithmetic>().math;
    Affine left = analysis_.decompose(op->operand(0), false), right = analysis_.decompose(op->operand(1), false);
    if (left.axes.empty()) {
      std::swap(left, right);
      comparison = op->is(Math::Less)        ? Math::Greater
                   : op->is(Math::Greater)   ? Math::Less
                   : op->is(Math::LessEqual) ? Math::GreaterEqual
                                             : Math::LessEqual;
    }
    if (!right.axes.empty() || !right.rest.empty()) return std::nullopt;
    left.scalar.add(right.scalar, -1);
    return left;
  }

  Sum base_from(const Affine::Term& term, const Sum& origin) {
    return Sum(address_.scalar).add(analysis_.multiply(Sum(term.origin).add(origin, -1), term.stride));
  }

  void move_origin(Affine::Term& term, const Sum& origin) {
    address_.scalar = base_from(term, origin);
    term.origin = origin;
  }

  /// Pointers that advance by `done` under the mask `coordinate < n - done` lie at the origin `done` of a fixed array.
  void absorb_advance(Affine::Term& term, const Sum& beside_position) {
    Polynomial varying = analysis_.expand(beside_position);
    llvm::erase_if(varying.terms, [&](const Monomial& part) {
      return llvm::all_of(part.factors, [&](const Value* factor) { return facts_.is_known_at_launch(factor); });
    });
    if (varying.terms.empty()) return;
    const Sum origin = Sum(term.origin).add(analysis_.sum_of(varying));
    if (count_terms(base_from(term, origin).add(advance_)) < count_terms(Sum(address_.scalar).add(advance_)))
      move_origin(term, origin);
  }

  /// Turns `origin + coordinate < limit` and its kin into a bound of the axis.
  bool take_bound(Value* mask) {
    Math comparison{};
    const auto sides = difference(mask, comparison);
    if (!sides || sides->axes.size() != 1 || !sides->rest.empty()) return false;
    const auto& [axis, position] = *sides->axes.begin();
    if (!position.stride.terms.empty() || position.stride.constant != 1) return false;

    Affine::Term& term = address_.axes[axis];
    if (!bounds_.contains(axis)) {
      // Positions are counted as the program counts them in its mask.
      move_origin(term, position.origin);
      absorb_advance(term, sides->scalar);
    }
    Sum limit = analysis_.cancelled(Sum{}.add(sides->scalar, -1).add(term.origin).add(position.origin, -1));
    limit.constant += comparison == Math::LessEqual || comparison == Math::Greater;
    const bool is_end = comparison == Math::Less || comparison == Math::LessEqual;
    Value*& bound = is_end ? bounds_[axis].end : bounds_[axis].first;
    Value* next = analysis_.build(limit);
    bound = bound ? builder_.math(is_end ? Math::Min : Math::Max,
                                  {builder_.convert(bound, Scalar::I64), builder_.convert(next, Scalar::I64)})
                  : next;
    return true;
  }

  Op& op_;
  Assumptions& facts_;
  Builder builder_;
  AffineAnalysis analysis_;
  Access access_;
  Affine address_;
  /// The scalar base is `root_ + advance_`.
  Value* root_ = nullptr;
  Sum advance_;
  std::map<int, Bounds> bounds_;
  int conjunctions_left_ = 32;
};

void make_padding_scalar(Op& load) {
  Access access = access_of(load);
  Value* pad = without_broadcast(access.data);
  const bool varies = pad && !pad->type.is_scalar();
  access.data = varies || !access.is_guarded() ? nullptr : pad;
  set_access(load, access);
  if (!varies || !access.mask) return;
  Op* choice = Builder::after(&load).create(OpKind::Elementwise, {access.mask, nullptr, pad}, {load.result()->type},
                                            Arithmetic{Math::Select});
  load.result()->replace_uses_with(choice->result());
  choice->set_operand(1, load.result());
  choice->result()->name = std::exchange(load.result()->name, "");
}

/// One thread makes the atomic, and the others must learn its result as they do any tile's.
void make_tile(Op& atomic) {
  atomic.as<AccessAttributes>().shape = {1};
  if (atomic.result_count()) give_as_tile(*atomic.result());
}

/// The language makes lengths unsigned. No array that is accessed has a negative one, so for accesses that step can go.
class NaturalLengths {
 public:
  void visit(Op& op) {
    Access access = access_of(op);
    for (Dimension& dimension : access.dimensions) {
      const bool ends_with_array = dimension.end == dimension.extent;
      dimension.extent = promised(dimension.extent);
      dimension.stride = promised(dimension.stride);
      if (ends_with_array) dimension.end = dimension.extent;
    }
    set_access(op, access);
  }

 private:
  /// A twin, since other uses of the same conversion promise nothing.
  Value* promised(Value* length) {
    Op* op = length ? length->op() : nullptr;
    if (!op || !(op->is(Math::Convert) || op->is(Math::Mul))) return length;
    if (Value* twin = twins_.lookup(length)) return twin;
    Builder builder = Builder::after(op);
    Values operands(op->operands());
    if (op->is(Math::Convert) && length->element() == Scalar::U32 && operands[0]->element() == Scalar::I32) {
      operands[0] = builder.assume(operands[0], {.lowest = 0});
    } else {
      for (Value*& operand : operands) operand = promised(operand);
    }
    if (llvm::equal(operands, op->operands())) return twins_[length] = length;
    return twins_[length] = builder.create(op->kind, operands, {length->type}, op->attributes)->result();
  }

  llvm::DenseMap<const Value*, Value*> twins_;
};

/// A view's origin is an index times the tile's length, which reads better by its name.
void name_lengths(Op& op) {
  const Shape& shape = op.as<AccessAttributes>().shape;
  const Type& tile = (op.result_count() ? op.result() : access_of(op).data)->type;
  for (const Dimension& dimension : access_of(op).dimensions) {
    Op* scaled = defined_by(dimension.origin, Math::Mul);
    if (!scaled || dimension.axis < 0 || integer_of(scaled->operand(1)) != shape[dimension.axis] ||
        !scaled->operand(1)->name.empty())
      continue;
    scaled->set_operand(1, Builder(scaled).integer(scaled->result()->element(), shape[dimension.axis]));
    const llvm::StringRef name = tile.shape == shape ? tile.length_name(dimension.axis) : "";
    if (llvm::all_of(name, is_word_character)) scaled->operand(1)->name = name.str();
  }
}

/// An access without a mask must lie inside, but programs written for NVIDIA's compiler count on its being cut off all
/// the same. That costs little where a constant length shows that the last tile overhangs.
void bound_overhang(Op& op) {
  Access access = access_of(op);
  for (Dimension& dimension : access.dimensions) {
    const auto extent = dimension.axis >= 0 && dimension.extent ? integer_of(dimension.extent) : std::nullopt;
    if (!dimension.end && extent && *extent % op.as<AccessAttributes>().shape[dimension.axis] != 0)
      dimension.end = dimension.extent;
  }
  set_access(op, access);
}

/// Of a matrix whose strides are all arguments, the last is mostly 1.
void assume_unit_stride(Op& op, Assumptions& facts) {
  Access access = access_of(op);
  llvm::SmallVector<Dimension*> long_ones;
  for (Dimension& dimension : access.dimensions) {
    if (dimension.axis >= 0 && op.as<AccessAttributes>().shape[dimension.axis] > 1) long_ones.push_back(&dimension);
    if (integer_of(dimension.stride) == 1) return;
  }
  if (long_ones.size() < 2 || !facts.require_range(long_ones.back()->stride, 1, 1)) return;
  long_ones.back()->stride = Builder(&op).integer(Scalar::I64, 1);
  set_access(op, access);
}

}  // namespace

void raise_accesses(Kernel& kernel, const Plan& plan) {
  Assumptions facts(kernel, plan);
  Values unsure;
  NaturalLengths lengths;
  walk(kernel.body, [&](Op& op) {
    if (!is_access(op)) return;
    if (op.is(OpKind::Load)) make_padding_scalar(op);
    const bool is_scalar = op.as<AccessAttributes>().shape.empty();
    if (is_scalar && op.is(OpKind::Atomic)) make_tile(op);
    if (!is_scalar && access_of(op).dimensions.empty()) Recovery(op, facts).run();
    lengths.visit(op);
    bound_overhang(op);
    assume_unit_stride(op, facts);
    name_lengths(op);
    for (const Dimension& dimension : access_of(op).dimensions) {
      if (!dimension.extent && !dimension.first && facts.range(dimension.origin).low < 0)
        unsure.push_back(dimension.origin);
    }
  });
  // TMA cannot start before an array.
  if (kernel.target().has_tma() && !collect(kernel.body, OpKind::Mma).empty()) keep_from_wrapping(kernel, plan, unsure);
}

}  // namespace tile2cu::transforms
