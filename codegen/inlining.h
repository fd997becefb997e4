// Which values get a variable, and which are written out where they are used.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "ir/kernel.h"

namespace tile2cu::codegen {

/// Whether `op` is an exact division in which each thread divides many floats by one number.
bool shares_divisor(const ir::Op& op);

/// Whether `op` multiplies many floats of each thread by a few that are chosen from 1 and another number.
bool may_multiply_by_one(const ir::Op& op);

class Inlining {
 public:
  explicit Inlining(const ir::Block& body);
  /// For the scalar code of a launcher, which has variables only where expressions would grow long.
  static Inlining for_launcher(const ir::Block& body);

  bool is_inlined(const ir::Value* value) const { return sizes_.contains(value); }
  bool is_inlined(const ir::Op& op) const { return op.result_count() == 1 && is_inlined(op.result()); }
  /// Whether an element of an inlined value gets a constant where it is needed.
  bool is_named_at_use(const ir::Value* value) const;

  struct Read {
    const ir::Value* variable;
    /// Each element of the reader needs only the same element of the variable.
    bool is_pointwise;
  };
  /// The values with variables that the expression for `value` reads.
  llvm::SmallVector<Read> reads(const ir::Value* value) const;
  /// The same for the operation that defines it, whether or not it is inlined.
  llvm::SmallVector<Read> operand_reads(const ir::Op& op) const;

  /// In the block that defines it.
  const ir::Op* last_reader(const ir::Value* variable) const { return last_reads_.lookup(variable).op; }
  /// Whether `op` may write its result over `variable`: nothing else in it or after it reads that.
  bool dies_at(const ir::Value* variable, const ir::Op& op) const;

 private:
  Inlining() = default;
  bool should_inline(const ir::Op& op, int size) const;
  void add_reads(const ir::Value* value, bool is_pointwise, llvm::SmallVector<Read>& found) const;

  struct LastRead {
    const ir::Op* op = nullptr;
    /// How many operands, of it or of operations inside it, read the variable.
    int count = 0;
  };
  /// The operations in the expression of each inlined value.
  llvm::DenseMap<const ir::Value*, int> sizes_;
  llvm::DenseMap<const ir::Value*, LastRead> last_reads_;
};

}  // namespace tile2cu::codegen
