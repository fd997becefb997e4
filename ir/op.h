// Values, operations and blocks: typed SSA with structured control flow.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/ADT/ilist.h>
#include <llvm/ADT/ilist_node.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/attributes.h"
#include "ir/base/diagnostics.h"
#include "ir/layout.h"
#include "ir/type.h"

namespace tile2cu::ir {

class Block;
class Op;

/// Where a tile lives. Scalars are the same in every thread, and stay `Undecided`.
enum class Storage : uint8_t {
  Undecided,
  /// Nowhere: a function of its coordinates and of scalars, evaluated at each use.
  Rematerialized,
  Registers,
  Shared,
  /// In tensor memory; see ir/tensor_memory.h.
  Tensor,
};

struct Use {
  Op* user;
  unsigned index;
};

class Value {
 public:
  Value(Type value_type, Op* op, Block* block) : type(std::move(value_type)), op_(op), block_(block) {}

  Type type;
  /// The variable that first held it in the user's program, or a name that a pass derived; may be empty.
  std::string name;
  Storage storage = Storage::Undecided;
  /// With `Storage::Registers`.
  Layout layout;
  /// What the launcher has checked, or a pass has proved.
  Promise promise;

  Element element() const { return type.element; }
  const Shape& shape() const { return type.shape; }
  /// The operation that gives this result; null for the argument of a block.
  Op* op() const { return op_; }
  /// The block in which it is defined.
  Block* block() const;
  /// Its position among the results or arguments.
  unsigned index() const;
  /// In no particular order.
  llvm::ArrayRef<Use> uses() const { return uses_; }
  void replace_uses_with(Value* other);
  /// Takes all but the type and the uses from `other`.
  Value& describe_as(const Value& other);

 private:
  friend class Op;
  Op* op_;
  Block* block_;
  llvm::SmallVector<Use, 2> uses_;
};

using Values = llvm::SmallVector<Value*, 4>;

class Op : public llvm::ilist_node<Op> {
 public:
  Op(OpKind op_kind, Attributes op_attributes, Location where);
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;
  ~Op();

  OpKind kind;
  Attributes attributes;
  Location location;
  /// Only between the passes `schedule` and `expand`.
  std::optional<Placement> placement;

  bool is(OpKind other) const { return kind == other; }
  bool is(Math math) const { return kind == OpKind::Elementwise && as<Arithmetic>().math == math; }
  template <class T>
  T& as() {
    return std::get<T>(attributes);
  }
  template <class T>
  const T& as() const {
    return std::get<T>(attributes);
  }

  /// The operands of an access may be null.
  llvm::ArrayRef<Value*> operands() const { return operands_; }
  Value* operand(unsigned index) const { return operands_[index]; }
  void set_operand(unsigned index, Value* value);
  void add_operand(Value* value);
  void set_operands(llvm::ArrayRef<Value*> values);
  void erase_operand(unsigned index);

  Values results() const;
  unsigned result_count() const { return results_.size(); }
  Value* result(unsigned index = 0) const { return results_[index].get(); }
  Value* add_result(Type type);
  /// The result must have no uses.
  void erase_result(unsigned index);

  llvm::ArrayRef<std::unique_ptr<Block>> regions() const { return regions_; }
  Block& region(unsigned index = 0) const { return *regions_[index]; }
  Block& add_region();

  Block* block() const { return block_; }
  /// The operation whose region holds this one; null at the top of a kernel.
  Op* parent() const;
  Op* next() const;
  Op* previous() const;
  /// This operation or the enclosing one that stands directly in `block`; null if there is none.
  Op* ancestor_in(const Block* block);
  /// Whether it stands earlier than `other` in their common block.
  bool is_before(const Op& other) const;
  void move_before(Op* other);
  /// Deletes the operation, whose results must have no uses.
  void erase();

 private:
  friend class Block;
  Block* block_ = nullptr;
  mutable uint64_t order_ = 0;
  Values operands_;
  /// Where each operand stands in its value's list of uses.
  llvm::SmallVector<unsigned, 4> use_positions_;
  llvm::SmallVector<std::unique_ptr<Value>, 1> results_;
  llvm::SmallVector<std::unique_ptr<Block>, 0> regions_;
};

/// A sequence of operations that ends in a `Yield`.
class Block {
 public:
  explicit Block(Op* parent) : parent_(parent) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  Op* parent() const { return parent_; }
  /// Whether `other` is this block or lies inside it.
  bool contains(const Block* other) const;

  Values arguments() const;
  unsigned argument_count() const { return arguments_.size(); }
  Value* argument(unsigned index) const { return arguments_[index].get(); }
  Value* add_argument(Type type, std::string name = {});
  /// The argument must have no uses.
  void erase_argument(unsigned index);

  bool empty() const { return ops_.empty(); }
  Op* front() const { return ops_.empty() ? nullptr : &ops_.front(); }
  Op* yield() const { return &ops_.back(); }
  /// A copy of the list, so that the block can be edited while it is walked.
  std::vector<Op*> ops() const;
  /// At the end if `before` is null.
  Op* insert(std::unique_ptr<Op> op, Op* before);

 private:
  friend class Op;
  void renumber() const;

  Op* parent_;
  llvm::SmallVector<std::unique_ptr<Value>, 2> arguments_;
  mutable llvm::simple_ilist<Op> ops_;
};

/// Visits each operation before those in its regions. `visit` may insert operations, but not erase any.
void walk(const Block& block, llvm::function_ref<void(Op&)> visit);
/// The operations of one kind, in the order of `walk`.
std::vector<Op*> collect(const Block& block, OpKind kind);

/// The operation that gives `value`, if it is of that kind.
Op* defined_by(const Value* value, OpKind kind);
Op* defined_by(const Value* value, Math math);
/// The number in every element of `value`, if it is a constant.
std::optional<Constant> constant_of(const Value* value);
std::optional<int64_t> integer_of(const Value* value);
/// Whether all its bits are 0.
bool is_zero(const Value* value);

}  // namespace tile2cu::ir
