#include "ir/op.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace tile2cu::ir {
namespace {

Values pointers_to(llvm::ArrayRef<std::unique_ptr<Value>> values) {
  Values pointers;
  for (const auto& value : values) pointers.push_back(value.get());
  return pointers;
}

void erase_unused(llvm::SmallVectorImpl<std::unique_ptr<Value>>& values, unsigned index) {
  if (!values[index]->uses().empty()) throw InternalError("a value that is still used was erased");
  values.erase(values.begin() + index);
}

void collect_into(std::vector<Op*>& found, const Block& block, OpKind kind) {
  for (Op* op = block.front(); op; op = op->next()) {
    if (op->is(kind)) found.push_back(op);
    for (const auto& region : op->regions()) collect_into(found, *region, kind);
  }
}

// Leaves room to insert between neighbours without renumbering.
constexpr uint64_t kOrderGap = uint64_t{1} << 32;

}  // namespace

Block* Value::block() const { return op_ ? op_->block() : block_; }

unsigned Value::index() const {
  unsigned position = 0;
  while ((op_ ? op_->result(position) : block_->argument(position)) != this) ++position;
  return position;
}

void Value::replace_uses_with(Value* other) {
  if (other == this) return;
  while (!uses_.empty()) uses_.back().user->set_operand(uses_.back().index, other);
}

Value& Value::describe_as(const Value& other) {
  name = other.name;
  storage = other.storage;
  layout = other.layout;
  promise = other.promise;
  return *this;
}

Op::Op(OpKind op_kind, Attributes op_attributes, Location where)
    : kind(op_kind), attributes(std::move(op_attributes)), location(std::move(where)) {}

Op::~Op() {
  regions_.clear();
  set_operands({});
}

void Op::set_operand(unsigned index, Value* value) {
  if (Value* old = operands_[index]) {
    const Use moved = old->uses_.back();
    old->uses_[use_positions_[index]] = moved;
    moved.user->use_positions_[moved.index] = use_positions_[index];
    old->uses_.pop_back();
  }
  operands_[index] = value;
  if (!value) return;
  use_positions_[index] = value->uses_.size();
  value->uses_.push_back({this, index});
}

void Op::add_operand(Value* value) {
  operands_.push_back(nullptr);
  use_positions_.push_back(0);
  set_operand(operands_.size() - 1, value);
}

void Op::set_operands(llvm::ArrayRef<Value*> values) {
  const Values kept(values);  // `values` may be a part of the present operands
  for (unsigned i = 0; i < operands_.size(); ++i) set_operand(i, nullptr);
  operands_.clear();
  use_positions_.clear();
  for (Value* value : kept) add_operand(value);
}

void Op::erase_operand(unsigned index) {
  Values rest = operands_;
  rest.erase(rest.begin() + index);
  set_operands(rest);
}

Values Op::results() const { return pointers_to(results_); }

Value* Op::add_result(Type type) {
  return results_.emplace_back(std::make_unique<Value>(std::move(type), this, nullptr)).get();
}

void Op::erase_result(unsigned index) { erase_unused(results_, index); }

Block& Op::add_region() { return *regions_.emplace_back(std::make_unique<Block>(this)); }

Op* Op::parent() const { return block_->parent(); }

Op* Op::next() const {
  const auto following = std::next(const_cast<Op*>(this)->getIterator());
  return following == block_->ops_.end() ? nullptr : &*following;
}

Op* Op::previous() const {
  return this == block_->front() ? nullptr : &*std::prev(const_cast<Op*>(this)->getIterator());
}

Op* Op::ancestor_in(const Block* block) {
  Op* op = this;
  while (op && op->block_ != block) op = op->parent();
  return op;
}

bool Op::is_before(const Op& other) const { return order_ < other.order_; }

void Op::move_before(Op* other) {
  if (other == this) return;
  block_->ops_.remove(*this);
  other->block_->insert(std::unique_ptr<Op>(this), other);
}

void Op::erase() {
  for (const auto& value : results_) {
    if (!value->uses().empty()) throw InternalError("an operation that is still used was erased", location);
  }
  block_->ops_.remove(*this);
  delete this;
}

Block::~Block() {
  // A block may be dropped half built, so the uses of each value are cut before it goes.
  for (const auto& value : arguments_) value->replace_uses_with(nullptr);
  while (!ops_.empty()) {
    for (Value* value : ops_.back().results()) value->replace_uses_with(nullptr);
    ops_.back().erase();
  }
}

bool Block::contains(const Block* other) const {
  while (other && other != this) other = other->parent_ ? other->parent_->block() : nullptr;
  return other == this;
}

Values Block::arguments() const { return pointers_to(arguments_); }

Value* Block::add_argument(Type type, std::string name) {
  Value* value = arguments_.emplace_back(std::make_unique<Value>(std::move(type), nullptr, this)).get();
  value->name = std::move(name);
  return value;
}

void Block::erase_argument(unsigned index) { erase_unused(arguments_, index); }

std::vector<Op*> Block::ops() const {
  std::vector<Op*> list;
  for (Op& op : ops_) list.push_back(&op);
  return list;
}

Op* Block::insert(std::unique_ptr<Op> op, Op* before) {
  Op* inserted = op.release();
  inserted->block_ = this;
  ops_.insert(before ? before->getIterator() : ops_.end(), *inserted);
  const uint64_t low = inserted->previous() ? inserted->previous()->order_ : 0;
  const uint64_t room = before ? before->order_ - low : 2 * kOrderGap;
  // Builders insert runs of operations before one place, so most of the room is left on that side.
  inserted->order_ = low + (before ? std::max<uint64_t>(room >> 10, 1) : kOrderGap);
  if (room < 2) renumber();
  return inserted;
}

void Block::renumber() const {
  uint64_t order = 0;
  for (const Op& op : ops_) op.order_ = order += kOrderGap;
}

void walk(const Block& block, llvm::function_ref<void(Op&)> visit) {
  for (Op* op : block.ops()) {
    visit(*op);
    for (const auto& region : op->regions()) walk(*region, visit);
  }
}

std::vector<Op*> collect(const Block& block, OpKind kind) {
  std::vector<Op*> found;
  collect_into(found, block, kind);
  return found;
}

Op* defined_by(const Value* value, OpKind kind) {
  return value && value->op() && value->op()->is(kind) ? value->op() : nullptr;
}

Op* defined_by(const Value* value, Math math) {
  return value && value->op() && value->op()->is(math) ? value->op() : nullptr;
}

std::optional<Constant> constant_of(const Value* value) {
  while (defined_by(value, OpKind::Broadcast) || defined_by(value, OpKind::Reshape)) value = value->op()->operand(0);
  const Op* op = defined_by(value, OpKind::Constant);
  return op ? std::optional(op->as<Constant>()) : std::nullopt;
}

bool is_zero(const Value* value) {
  const auto constant = constant_of(value);
  return constant && constant->integer == 0 && constant->real == 0 && !std::signbit(constant->real);
}

std::optional<int64_t> integer_of(const Value* value) {
  const auto constant = constant_of(value);
  return constant && value->element().is_integer() ? std::optional(constant->integer) : std::nullopt;
}

}  // namespace tile2cu::ir
