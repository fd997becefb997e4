// The state in which one function's code is written: the variable of each value, and expressions for the rest.
#pragma once

#include "codegen/constants.h"
#include "codegen/index.h"
#include "codegen/inlining.h"
#include "codegen/naming.h"
#include "codegen/writer.h"
#include "ir/access.h"
#include "ir/analysis/scalars.h"

namespace tile2cu::codegen {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// A thread's share of a tile: an array, or a plain variable if it is one element.
struct Variable {
  Expr name;
  int64_t size = 1;

  Expr operator[](const Index& index) const { return size == 1 ? name : Expr(cat(name, "[", index.print(), "]")); }
  Expr address(const Index& index) const { return size > 1 && index.is_zero() ? name : unary("&", (*this)[index]); }
};

/// A number, and how to write it.
struct Count {
  Count(int64_t plain) : value(plain), text(number(plain)) {}  // NOLINT(google-explicit-constructor)
  Count(int64_t plain, Expr spelled) : value(plain), text(std::move(spelled)) {}

  int64_t value;
  Expr text;
};

/// The members of a kernel's shared struct, its tensor maps and its positions in queues, by their names in the output.
struct Resources {
  struct QueueNames {
    std::string full, empty, position;
    /// Another than `position` if one role both fills and reads the queue.
    std::string read_position;
  };
  llvm::DenseMap<const Buffer*, std::string> buffers;
  llvm::DenseMap<const Queue*, QueueNames> queues;
  llvm::DenseMap<const TensorMap*, std::string> maps;
  struct ProductNames {
    std::string barriers, groups;
  };
  /// By `teams_awaiting_products`.
  llvm::DenseMap<const Op*, ProductNames> products;
  std::string tensor_memory;
  /// By `array_of`.
  std::map<std::pair<unsigned, unsigned>, std::string> arrays;
  /// The structs that the kernel takes whole, by their position in the source.
  std::map<int, Symbol::Parameter> structs;
  /// The kernel's template parameter.
  std::string all_aligned;
  /// The place of the tile block along the grid's x.
  std::string block_x = "blockIdx.x";
};

/// The threads that run the code which is being written. They count from 0.
struct Team {
  int warps = 0;
  /// The hardware barrier that joins them; 0 is the block's.
  int barrier = 0;
  bool single_thread = false;
  /// Each thread has scalars of its own, and takes its own way, as in the function of a reduction.
  bool diverges = false;
};

class Frame {
 public:
  Frame(const Kernel& scheduled, Inlining choice, const Constants& named, Writer& writer)
      : kernel(scheduled), constants(named), out(writer), inlining(std::move(choice)), team{scheduled.schedule.warps} {}

  const Kernel& kernel;
  const Constants& constants;
  Writer& out;
  const Inlining inlining;
  Team team;
  ScalarAnalysis facts;
  Resources resources;
  /// For a scalar's variable: the ways that lead from its initialiser back through those of others.
  llvm::DenseMap<const Value*, int64_t> initializer_paths;
  /// The operation whose code is being written, if any.
  const Op* present = nullptr;
  /// Sizes and carried values whose variables are declared and set ahead of their definitions.
  llvm::DenseMap<const Value*, Variable> initialized;

  // Variables.
  void bind(const Value* value, Variable variable) { variables_[value] = std::move(variable); }
  Variable variable(const Value* value) const { return variables_.at(value); }
  /// A peeled iteration leaves the plain names to its loop.
  std::string in_this_iteration(llvm::StringRef wish, const Value* value = nullptr) const;
  /// Declares an uninitialised variable.
  Variable declare(Element type, llvm::StringRef wish, int64_t size, const Value* value = nullptr);
  Variable declare(const Value* value, llvm::StringRef fallback = "");
  /// Declares a variable with a list of its few elements.
  void declare_listed(const Value* value, llvm::function_ref<Expr(const Index&)> element);
  /// Has `declare` give `value` a variable that exists already.
  void reserve(const Value* value, Variable variable) { reserved_[value] = std::move(variable); }
  /// Writes `source` to `target`, which has `layout`.
  void assign(const Variable& target, const Layout& layout, const Value* source);
  /// A variable that holds `value` in exactly that layout, under a name like `wish` if it has to be made.
  Variable in_registers(const Value* value, const Layout& layout, llvm::StringRef wish);
  /// Gives `result` a variable that starts as `source`, in place of one that `op` reads last if there is one.
  Variable initialize(const Value* result, const Value* source, const Op& op);
  /// The variable among `reads` that `op` may turn into `result`.
  const Value* reusable(llvm::ArrayRef<Inlining::Read> reads, const Value* result, const Op& op) const;

  // Expressions. They may write declarations to the present scope first.
  Expr scalar(const Value* value) { return element(value, {}); }
  /// `at` may be the coordinates of a larger tile that `value` stretches to.
  Expr element(const Value* value, const Coordinates& at);
  /// As if `op` were inlined.
  Expr evaluate(const Op& op, const Coordinates& at);
  /// Like `element`, without the casts that integer promotion beside an i64 makes anyway.
  Expr widened(const Value* value, const Coordinates& at = {});
  Index index(const Value* value, const Coordinates& at = {});
  /// The coordinates in the operand of a view.
  Coordinates through(const Op& view, const Coordinates& at);

  // Shared memory.
  struct Place {
    Expr tile;
    Index row, column;

    /// Printing an index may declare a lambda, and only braces fix the order of that.
    Expr position() const { return list({row.print(), column.print()}); }
    Expr element() const { return cat(tile, "(", position(), ")"); }
    Expr call(llvm::StringRef member) const { return cat(tile, cat(".", member, "("), position(), ")"); }
  };
  Place place(const Value* shared, const Coordinates& at);
  Expr member(const Buffer& buffer) const { return "shared." + resources.buffers.at(&buffer); }

  // Threads and loops.
  Index thread() const { return Index::thread(int64_t{team.warps} * kWarpSize); }
  Index digit_value(const Digit& digit, const Index& reg) const;
  /// Long ones are printed as calls, like `row_of(r)`.
  Coordinates coordinates(const Layout& layout, const Index& reg) const;
  /// Which of the threads that hold copies acts for them; empty if there are no copies.
  Expr is_owner(const Layout& layout) const;
  /// Which registers are no padding; empty if there is none.
  static Expr is_inside(const Layout& layout, llvm::ArrayRef<int64_t> shape, const Coordinates& at);
  Count length(const Value* tile, int axis) const {
    return {tile->shape()[axis], constants.length(kernel, tile->type, axis)};
  }
  /// For a loop that indexes no registers, or that is too short for nvcc to keep.
  static constexpr int kWithoutPragma = -1;
  /// A loop from `first` to below `count`, unrolled wholly or `at_a_time`; no loop if it has one iteration.
  void repeat(llvm::StringRef wish, const Count& count, int64_t step, llvm::function_ref<void(const Index&)> body,
              int64_t first = 0, int at_a_time = 0);
  void barrier(llvm::StringRef reason);

 private:
  Index coordinate(const Layout& layout, int axis, const Index& reg) const;
  /// A lambda of one `int`, which is declared before the present operation.
  Expr index_function(llvm::StringRef wish, llvm::StringRef parameter, const Index& body) const;
  /// The element of a value that has a variable.
  Expr register_of(const Value* value, const Coordinates& at) const;
  Expr pick(const Op& op);
  Expr elementwise(const Op& op, const Coordinates& at);
  Expr infix(const Op& op, llvm::StringRef operation, const Coordinates& at);
  Expr conversion(const Op& op, const Coordinates& at);

  llvm::DenseMap<const Value*, Variable> variables_, reserved_;
  const llvm::DenseSet<const Op*> peeled_ = peeled_ops(kernel.body);
};

/// The register that holds the element at `at`, in the thread that holds it.
Index register_at(const Layout& layout, const Coordinates& at);
/// Where one of some `Patches` starts, before their offsets. A thread beyond the last reads one of the first again.
Coordinates patch_origin(const Op& patches, Index patch);
/// The first parameter and their number, if a `Pick` chooses among neighbours in one struct.
std::optional<std::pair<unsigned, unsigned>> array_of(const Kernel& kernel, const Op& pick);

}  // namespace tile2cu::codegen
