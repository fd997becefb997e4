#include "transforms/tile/strip_mine.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"

namespace tile2cu::transforms {
namespace {

Shape& shape_of(Op& op) { return is_access(op) ? op.as<AccessAttributes>().shape : op.result()->type.shape; }

bool can_be_cut(const Op& op) {
  return !llvm::is_contained({OpKind::Atomic, OpKind::Push, OpKind::Pop, OpKind::Map, OpKind::Check}, op.kind);
}

/// The axis of an operand that runs along `axis` of `op`: -1 if there is none, nothing if `op` mixes that axis.
std::optional<int> operand_axis(Op& op, unsigned index, int axis) {
  const Value* operand = op.operand(index);
  if (!operand || operand->type.is_scalar()) return -1;
  if (op.is(OpKind::Mma)) return index < 2 && axis == operand->type.rank() - 1 - static_cast<int>(index) ? -1 : axis;
  if (op.is(OpKind::Permute)) return op.as<AxisOrder>().order[axis];
  if (op.is(OpKind::Reshape)) {
    const auto axes = match_axes(shape_of(op), operand->shape());
    return axes ? std::optional((*axes)[axis]) : std::nullopt;
  }
  const auto* combination = std::get_if<Reduction>(&op.attributes);
  const bool is_pointwise = op.is(OpKind::Elementwise) || op.is(OpKind::Broadcast) || op.is(OpKind::Assume) ||
                            op.is(OpKind::Load) || op.is(OpKind::Store) || (combination && combination->axis != axis);
  if (!is_pointwise) return std::nullopt;
  return operand->shape()[axis] > 1 ? axis : -1;
}

/// All that must be cut along with one axis of one tile.
class Cut {
 public:
  Cut(const Kernel& kernel, Value* seed, int axis) : kernel_(kernel) {
    walk(kernel.body, [&](Op& op) {
      const auto is_known = [&](const Value* value) { return value->type.is_scalar() || formulas_.contains(value); };
      if (is_pure(op) && llvm::all_of(op.operands(), is_known)) formulas_.insert(op.result());
    });
    add(seed, axis);
    for (size_t next = 0; is_possible_ && next < tiles_.size(); ++next) {
      const auto [tile, along] = *(tiles_.begin() + static_cast<ptrdiff_t>(next));
      follow_definition(tile, along);
      for (const Use& use : tile->uses()) follow_use(use, along);
    }
    if (is_possible_) find_range();
  }

  bool is_possible() const { return is_possible_; }

  Op* apply(int64_t parts, int64_t length) {
    Builder builder(range_.front());
    const auto number = [&](int64_t value) { return builder.integer(Scalar::I32, value); };
    Op* loop = builder.counted_loop(number(0), number(parts), number(1));
    loop->as<LoopHints>().walks_parts = true;
    Value* part = loop->region().argument(0);
    part->name = "part";
    Op* yield = Builder(loop->region(), nullptr).yield();
    for (Op* op : range_) op->move_before(yield);

    for (const auto& [use, axis] : formula_uses_) cut_formula(use, axis, part, length);
    for (const auto& [tile, axis] : tiles_) tile->type.shape[axis] = length;
    for (const auto& [op, axis] : ops_) {
      if (is_access(*op)) cut_access(*op, axis, part, length);
    }
    return loop;
  }

 private:
  void add(Value* tile, int axis) { is_possible_ &= tiles_.insert({tile, axis}).first->second == axis; }

  void add(const Use& use, int axis) {
    Value* tile = use.user->operand(use.index);
    if (!formulas_.contains(tile)) return add(tile, axis);
    formula_uses_.emplace_back(use, axis);
  }

  void add(Op& op, int axis) {
    const auto [known, is_new] = ops_.insert({&op, axis});
    is_possible_ &= known->second == axis && can_be_cut(op);
    if (!is_new || !is_possible_) return;
    for (unsigned i = 0; i < op.operands().size(); ++i) {
      const auto along = operand_axis(op, i, axis);
      is_possible_ &= along.has_value();
      if (along.value_or(-1) >= 0) add(Use{&op, i}, *along);
    }
    for (Value* result : op.results()) add(result, axis);
  }

  void follow_definition(Value* tile, int axis) {
    if (const auto iter_arg = carried(tile)) {
      add(iter_arg->argument, axis);
      add(iter_arg->result, axis);
      if (tile != iter_arg->result) return;
      add(iter_arg->initial, axis);
      add(iter_arg->next, axis);
    } else if (tile->op()->is(OpKind::If)) {
      for (const auto& region : tile->op()->regions()) add(Use{region->yield(), tile->index()}, axis);
    } else {
      add(*tile->op(), axis);
    }
  }

  void follow_use(const Use& use, int axis) {
    Op& user = *use.user;
    if (user.is(OpKind::Yield)) return add(user.parent()->result(use.index), axis);
    if (is_loop(user)) return add(user.result(use.index - (user.is(OpKind::For) ? kLoopBounds : 0)), axis);
    for (int own = 0; can_be_cut(user) && own < static_cast<int>(shape_of(user).size()); ++own) {
      if (operand_axis(user, use.index, own) == axis) return add(user, own);
    }
    is_possible_ = false;
  }

  /// From the first operation that is cut to the end of the block that holds them all.
  void find_range() {
    std::vector<Op*> members(ops_.keys().begin(), ops_.keys().end());
    for (const Value* tile : tiles_.keys()) members.push_back(tile->op() ? tile->op() : tile->block()->parent());
    Block* scope = members.front()->block();
    for (const Op* op : members) {
      while (!scope->contains(op->block())) scope = scope->parent()->block();
    }
    Op* first = scope->yield();
    for (Op* op : members) first = op->ancestor_in(scope)->is_before(*first) ? op->ancestor_in(scope) : first;
    for (Op* op = first; op != scope->yield(); op = op->next()) range_.push_back(op);

    const auto is_inside = [&](Op* op) {
      const Op* outer = op ? op->ancestor_in(scope) : nullptr;
      return outer && !outer->is_before(*first);
    };
    is_possible_ &= llvm::none_of(scope->yield()->operands(), [&](const Value* out) { return is_inside(out->op()); });
    // Each part runs all of the range, so its only effects may be stores of that part which nothing else there meets.
    walk(*scope, [&](Op& op) {
      if (!has_effect(op) || op.is(OpKind::Check) || !is_inside(&op)) return;
      const auto meets = [&](Op* other) { return other != &op && is_inside(other); };
      is_possible_ &= ops_.contains(&op) && !is_inside(enclosing_loop(op)) &&
                      llvm::none_of(conflicts_in(kernel_, *scope, op), meets);
    });
  }

  static void cut_formula(const Use& use, int axis, Value* part, int64_t length) {
    Builder builder(use.user);
    Value* whole = use.user->operand(use.index);
    Shape shape = whole->shape();
    shape[axis] = length;
    Op* stretch = defined_by(whole, OpKind::Broadcast);
    if (stretch && operand_axis(*stretch, 0, axis) == -1)
      return use.user->set_operand(use.index, builder.broadcast(stretch->operand(0), shape));
    Values offsets(shape.size(), builder.integer(Scalar::I32, 0));
    offsets[axis] = builder.math(Math::Mul, part, length);
    use.user->set_operand(use.index, builder.window(whole, shape, offsets, Shape(shape.size(), 1)));
  }

  static void cut_access(Op& op, int axis, Value* part, int64_t length) {
    Builder builder(&op);
    const int64_t whole = std::exchange(shape_of(op)[axis], length);
    const auto wide = [&](Value* value) { return builder.convert(value, Scalar::I64); };
    Access access = access_of(op);
    for (Dimension& dimension : access.dimensions) {
      if (dimension.axis != axis) continue;
      // A view's origin stays a multiple of the tile's length, which later passes look for.
      const Op* scaled = dimension.origin ? defined_by(dimension.origin, Math::Mul) : nullptr;
      if (scaled && scaled->result()->element() == Scalar::I64 && integer_of(scaled->operand(1)) == whole) {
        Value* first = builder.math(Math::Mul, scaled->operand(0), whole / length);
        dimension.origin = builder.math(Math::Mul, builder.math(Math::Add, {first, wide(part)}), length);
      } else {
        Value* offset = builder.math(Math::Mul, wide(part), length);
        dimension.origin = dimension.origin ? builder.math(Math::Add, {wide(dimension.origin), offset}) : offset;
      }
    }
    set_access(op, access);
  }

  const Kernel& kernel_;
  bool is_possible_ = true;
  /// Functions of coordinates and scalars. They stay whole, because one may serve as both rows and columns.
  llvm::DenseSet<const Value*> formulas_;
  std::vector<std::pair<Use, int>> formula_uses_;
  llvm::MapVector<Value*, int> tiles_;
  llvm::MapVector<Op*, int> ops_;
  std::vector<Op*> range_;
};

}  // namespace

Op* cut_into_parts(const Kernel& kernel, Value* tile, int axis, int64_t parts) {
  Cut cut(kernel, tile, axis);
  return cut.is_possible() ? cut.apply(parts, tile->shape()[axis] / parts) : nullptr;
}

}  // namespace tile2cu::transforms
