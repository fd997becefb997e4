#include "ir/builder.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include "ir/base/activity.h"
#include "ir/base/text.h"
#include "ir/lengths.h"

namespace tile2cu::ir {
namespace {

Shape common_shape(llvm::ArrayRef<Value*> values, const Location& location) {
  Shape shape;
  for (const Value* value : values) {
    auto wider = broadcast_shape(shape, value->shape());
    if (!wider)
      throw InternalError(cat(to_string(value->type), " does not broadcast with the other operands"), location);
    shape = *wider;
  }
  return shape;
}

}  // namespace

Builder Builder::after(Op* op) {
  Builder builder(op);
  builder.before_ = op->next();
  return builder;
}

Op* Builder::create(OpKind kind, llvm::ArrayRef<Value*> operands, llvm::ArrayRef<Type> results, Attributes attributes) {
  Activity::reach(location);
  Op* op = block_->insert(std::make_unique<Op>(kind, std::move(attributes), location), before_);
  op->set_operands(operands);
  for (const Type& type : results) op->add_result(type);
  inherit_length_names(*op);
  return op;
}

Value* Builder::constant(Element type, Constant value) {
  return create(OpKind::Constant, {}, {Type{type}}, value)->result();
}

Value* Builder::iota(const Type& type) {
  if (type.size() == 1) return zero(type);
  return reshape(create(OpKind::Iota, {}, {Type{type.element, {type.size()}}})->result(), type.shape);
}

Value* Builder::coordinate(llvm::ArrayRef<int64_t> shape, int axis) {
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  return iota({Scalar::I32, line});
}

Value* Builder::with_rank(Value* value, size_t rank) {
  if (!value || value->type.is_scalar()) return value;
  Shape shape(rank - value->shape().size(), 1);
  shape.append(value->shape());
  return reshape(value, shape);
}

Value* Builder::math(Arithmetic arithmetic, llvm::ArrayRef<Value*> operands) {
  const Math operation = arithmetic.math;
  if (is_comparison(operation) || operation == Math::IsNan || operation == Math::IsInf) {
    return elementwise(arithmetic, operands, Scalar::Bool);
  }
  return elementwise(arithmetic, operands, operands[operation == Math::Select ? 1 : 0]->element());
}

Value* Builder::elementwise(Arithmetic arithmetic, llvm::ArrayRef<Value*> operands, Element result) {
  const Shape shape = common_shape(operands, location);
  // Work is done at the smallest shape, and stretched afterwards.
  Values narrow;
  for (Value* operand : operands) {
    const Op* stretch = defined_by(operand, OpKind::Broadcast);
    narrow.push_back(with_rank(stretch ? stretch->operand(0) : operand, shape.size()));
  }
  const Type type{result, common_shape(narrow, location)};
  Value* value = fold(arithmetic, narrow, type);
  return broadcast(value ? value : create(OpKind::Elementwise, narrow, {type}, arithmetic)->result(), shape);
}

Value* Builder::assume(Value* value, Promise promise) {
  return constant_of(value) ? value : create(OpKind::Assume, {value}, {value->type}, promise)->result();
}

Value* Builder::broadcast(Value* value, llvm::ArrayRef<int64_t> shape) {
  if (llvm::equal(value->shape(), shape)) return value;
  if (const Op* inner = defined_by(value, OpKind::Broadcast)) value = inner->operand(0);
  value = with_rank(value, shape.size());
  if (llvm::equal(value->shape(), shape)) return value;
  return create(OpKind::Broadcast, {value}, {Type{value->element(), Shape(shape)}})->result();
}

Value* Builder::reshape(Value* value, llvm::ArrayRef<int64_t> shape) {
  if (llvm::equal(value->shape(), shape)) return value;
  if (const Op* inner = defined_by(value, OpKind::Reshape)) {
    Value* direct = reshape(inner->operand(0), shape);
    if (direct != inner->operand(0)) copy_length_names(direct->type, value->type);
    return direct;
  }
  const Op* stretch = defined_by(value, OpKind::Broadcast);
  if (stretch && stretch->operand(0)->type.is_scalar()) value = stretch->operand(0);
  if (value->type.is_scalar()) return broadcast(value, shape);
  return create(OpKind::Reshape, {value}, {Type{value->element(), Shape(shape)}})->result();
}

Value* Builder::permute(Value* value, llvm::ArrayRef<int> order) {
  Shape shape;
  llvm::SmallVector<int, 4> moved;
  for (const int axis : order) {
    shape.push_back(value->shape()[axis]);
    if (shape.back() != 1) moved.push_back(axis);
  }
  if (llvm::is_sorted(moved) || constant_of(value)) return reshape(value, shape);
  if (const Op* inner = defined_by(value, OpKind::Permute)) {
    llvm::SmallVector<int, 4> both;
    for (const int axis : order) both.push_back(inner->as<AxisOrder>().order[axis]);
    return permute(inner->operand(0), both);
  }
  return create(OpKind::Permute, {value}, {Type{value->element(), shape}}, AxisOrder{llvm::to_vector<4>(order)})
      ->result();
}

Value* Builder::concatenate(Value* first, Value* second, int axis) {
  Type type = first->type;
  type.shape[axis] += second->shape()[axis];
  return create(OpKind::Concatenate, {first, second}, {type}, Axis{axis})->result();
}

Value* Builder::window(Value* tile, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Value*> offsets,
                       llvm::ArrayRef<int64_t> steps) {
  if (llvm::equal(tile->shape(), shape)) return tile;
  Values operands{tile};
  for (Value* offset : offsets) operands.push_back(convert(offset, Scalar::I32));
  return create(OpKind::Window, operands, {Type{tile->element(), Shape(shape)}}, Steps{Shape(steps)})->result();
}

Value* Builder::gather(Value* tile, llvm::ArrayRef<Value*> positions) {
  if (tile->type.is_scalar()) return tile;
  const Shape shape = common_shape(positions, location);
  Values operands{tile};
  for (Value* position : positions) operands.push_back(with_rank(convert(position, Scalar::I32), shape.size()));
  return create(OpKind::Gather, operands, {Type{tile->element(), shape}})->result();
}

Value* Builder::mma(Value* a, Value* b, Value* accumulator) {
  return create(OpKind::Mma, {a, b, accumulator}, {accumulator->type}, MmaAttributes{})->result();
}

Value* Builder::reduce(Value* tile, int axis, Math operation) {
  Op* op = combine(OpKind::Reduce, {tile}, {axis, true});
  Builder inside(op->region(), location);
  inside.yield({inside.math(operation, op->region().arguments())});
  return op->result();
}

Op* Builder::combine(OpKind kind, llvm::ArrayRef<Value*> tiles, Reduction combination) {
  const int axis = combination.axis;
  Op* op = create(kind, tiles, {}, std::move(combination));
  for (const Value* tile : tiles) {
    Value* result = op->add_result(tile->type);
    if (kind == OpKind::Reduce) result->type.shape[axis] = 1;
  }
  Block& region = op->add_region();
  for (int side = 0; side < 2; ++side) {
    for (const Value* tile : tiles) region.add_argument({tile->element()});
  }
  return op;
}

Op* Builder::access(OpKind kind, Access access, AccessAttributes attributes) {
  for (Value** value : {&access.base, &access.offsets, &access.mask, &access.data, &access.expected}) {
    *value = with_rank(*value, attributes.shape.size());
  }
  if (integer_of(access.mask) == 1) access.mask = nullptr;
  const Type type{access.element(), attributes.shape};
  const bool gives = kind == OpKind::Load || (kind == OpKind::Atomic && attributes.atomic != AtomicKind::Store);
  Op* op = create(kind, {}, {}, std::move(attributes));
  if (gives) op->add_result(type);
  set_access(*op, access);
  inherit_length_names(*op);
  return op;
}

Op* Builder::branch(Value* condition, llvm::ArrayRef<Type> results) {
  Op* op = create(OpKind::If, {condition}, results);
  op->add_region();
  op->add_region();
  return op;
}

Op* Builder::counted_loop(Value* first, Value* end, Value* step, llvm::ArrayRef<Value*> initial) {
  Op* op = create(OpKind::For, {first, end, step}, {}, LoopHints{});
  op->add_region().add_argument(first->type);
  for (Value* value : initial) add_carried(*op, value);
  return op;
}

Op* Builder::loop(llvm::ArrayRef<Value*> initial) {
  Op* op = create(OpKind::Loop, {}, {}, LoopHints{});
  op->add_region();
  for (Value* value : initial) add_carried(*op, value);
  return op;
}

Value* add_carried(Op& loop, Value* initial) {
  loop.add_operand(initial);
  loop.add_result(initial->type);
  return loop.region().add_argument(initial->type);
}

void move_out(Block& region) {
  for (Op* op : region.ops()) {
    if (op != region.yield()) op->move_before(region.parent());
  }
}

Value* without_broadcast(Value* value) {
  return defined_by(value, OpKind::Broadcast) ? value->op()->operand(0) : value;
}

void set_next(const Value* argument, Value* next) {
  const Op& loop = *argument->block()->parent();
  Op& yield = *loop.region().yield();
  const size_t conditions = loop.is(OpKind::Loop) ? 1 : 0, position = argument->index() - (1 - conditions);
  if (position + conditions < yield.operands().size()) return yield.set_operand(position, next);
  Values operands(yield.operands());
  operands.insert(operands.begin() + static_cast<ptrdiff_t>(position), next);
  yield.set_operands(operands);
}

bool is_loop(const Op& op) { return op.is(OpKind::For) || op.is(OpKind::Loop); }

std::optional<int64_t> trip_count(const Op& op) {
  if (!op.is(OpKind::For)) return std::nullopt;
  const auto first = integer_of(op.operand(0)), end = integer_of(op.operand(1)), step = integer_of(op.operand(2));
  const auto is_small = [](std::optional<int64_t> bound) { return bound > INT32_MIN && bound <= INT32_MAX; };
  if (!is_small(first) || !is_small(end) || !is_small(step) || *first >= *end || *step <= 0) return std::nullopt;
  return (*end - *first + *step - 1) / *step;
}

IterArg carried(Op& loop, unsigned result_index) {
  const bool counted = loop.is(OpKind::For);
  return {{&loop, result_index + (counted ? kLoopBounds : 0)},
          {loop.region().yield(), result_index},
          loop.region().argument(result_index + counted),
          loop.result(result_index)};
}

std::optional<IterArg> carried(const Value* value) {
  Op* loop = value->op() ? value->op() : value->block()->parent();
  if (!loop || !is_loop(*loop)) return std::nullopt;
  const unsigned skipped = !value->op() && loop->is(OpKind::For);
  if (value->index() < skipped) return std::nullopt;
  return carried(*loop, value->index() - skipped);
}

}  // namespace tile2cu::ir
