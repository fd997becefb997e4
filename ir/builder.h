// Creates operations. It folds constants and trivial cases, so a call may return a value that exists already.
#pragma once

#include "ir/access.h"
#include "ir/op.h"

namespace tile2cu::ir {

class Builder {
 public:
  /// Appends to `block`.
  Builder(Block& block, Location where) : location(std::move(where)), block_(&block) {}
  /// Inserts before `op`, with its location.
  explicit Builder(Op* op) : location(op->location), block_(op->block()), before_(op) {}
  static Builder after(Op* op);

  /// Given to each new operation.
  Location location;
  Block& block() const { return *block_; }

  /// Without folding.
  Op* create(OpKind kind, llvm::ArrayRef<Value*> operands = {}, llvm::ArrayRef<Type> results = {},
             Attributes attributes = {});

  Value* constant(Element type, Constant value);
  Value* integer(Element type, int64_t value) { return constant(type, {wrap(value, type)}); }
  Value* real(Element type, double value) { return constant(type, {0, round_to(value, type)}); }
  Value* boolean(bool value) { return integer(Scalar::Bool, value); }
  Value* zero(const Type& type) { return broadcast(constant(type.element, {}), type.shape); }
  /// 0, 1, 2, ... in row-major order.
  Value* iota(const Type& type);
  /// The i32 coordinate along `axis`, with length 1 on the other axes of `shape`.
  Value* coordinate(llvm::ArrayRef<int64_t> shape, int axis);

  /// Broadcasts the operands together. Not for conversions and `Bitcast`.
  Value* math(Arithmetic arithmetic, llvm::ArrayRef<Value*> operands);
  Value* math(Math operation, llvm::ArrayRef<Value*> operands) { return math(Arithmetic{operation}, operands); }
  /// `value` with a constant of its own type.
  Value* math(Math operation, Value* value, int64_t number) {
    return math(operation, {value, integer(value->element(), number)});
  }
  Value* select(Value* condition, Value* a, Value* b) { return math(Math::Select, {condition, a, b}); }
  /// By value; between pointers, or between a pointer and an integer, by address.
  Value* convert(Value* value, Element to) { return elementwise({Math::Convert}, {value}, to); }
  Value* bitcast(Value* value, Element to) { return elementwise({Math::Bitcast}, {value}, to); }
  Value* elementwise(Arithmetic arithmetic, llvm::ArrayRef<Value*> operands, Element result);
  Value* assume(Value* value, Promise promise);

  /// `value` may have fewer axes than `shape`.
  Value* broadcast(Value* value, llvm::ArrayRef<int64_t> shape);
  Value* reshape(Value* value, llvm::ArrayRef<int64_t> shape);
  Value* permute(Value* value, llvm::ArrayRef<int> order);
  Value* concatenate(Value* first, Value* second, int axis);
  /// The offsets and positions are integers of any type.
  Value* window(Value* tile, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Value*> offsets,
                llvm::ArrayRef<int64_t> steps);
  Value* gather(Value* tile, llvm::ArrayRef<Value*> positions);
  Value* mma(Value* a, Value* b, Value* accumulator);
  /// A `Reduce` or a `Scan`, whose region has its arguments and is yet to be filled.
  Op* combine(OpKind kind, llvm::ArrayRef<Value*> tiles, Reduction combination);
  /// Combines the elements along `axis` by one operation, in any order.
  Value* reduce(Value* tile, int axis, Math operation);

  /// A `Load`, a `Store` or an `Atomic` of `attributes.shape`. The values of `access` may have fewer axes.
  Op* access(OpKind kind, Access access, AccessAttributes attributes);

  /// These have regions with their arguments, yet to be filled. More results and carried values can be added later.
  Op* branch(Value* condition, llvm::ArrayRef<Type> results = {});
  Op* counted_loop(Value* first, Value* end, Value* step, llvm::ArrayRef<Value*> initial = {});
  Op* loop(llvm::ArrayRef<Value*> initial = {});
  Op* yield(llvm::ArrayRef<Value*> values = {}) { return create(OpKind::Yield, values); }

  /// What an `Elementwise` of these operands comes to, if that is simpler than the operation itself; else null.
  Value* fold(Arithmetic arithmetic, llvm::ArrayRef<Value*> operands, const Type& result);

 private:
  /// A scalar or null as it is; a tile with leading axes of length 1 added.
  Value* with_rank(Value* value, size_t rank);
  Value* fold_integers(Math operation, Value* a, Value* b);
  Value* fold_select(Value* condition, Value* a, Value* b);
  Value* fold_convert(Value* value, Element to);

  Block* block_;
  Op* before_ = nullptr;
};

/// Adds a carried value to a `For` or a `Loop`, and returns its argument. The caller extends the `Yield`.
Value* add_carried(Op& loop, Value* initial);

/// Sets what a loop hands to the next iteration for a carried value, the newest if it has none yet.
void set_next(const Value* argument, Value* next);

/// Moves the operations of `region`, but for its `Yield`, ahead of the operation that holds it.
void move_out(Block& region);

/// The four faces of one value that a `For` or a `Loop` carries.
struct IterArg {
  Use initial, next;
  Value* argument;
  Value* result;

  Value* initial_value() const { return initial.user->operand(initial.index); }
  Value* next_value() const { return next.user->operand(next.index); }
};

/// What a `Broadcast` stretches; any other value, or null, as it is.
Value* without_broadcast(Value* value);

bool is_loop(const Op& op);
/// Of a `For` with constant bounds that runs at least once.
std::optional<int64_t> trip_count(const Op& op);
IterArg carried(Op& loop, unsigned result_index);
/// If `value` is a carried argument or a result of a loop.
std::optional<IterArg> carried(const Value* value);

}  // namespace tile2cu::ir
