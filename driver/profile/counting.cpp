// Puts a call of a counter beside each access and in each block of arithmetic, and then removes all that those calls do
// not need. What is left follows the kernel's loops, branches and masks, and loads only what they depend on.
#include "driver/profile/counting.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

#include "driver/profile/integer_work.h"
#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/clone.h"
#include "ir/roles.h"
#include "transforms/analysis/dependence.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

constexpr llvm::StringLiteral kCounters = "::tile2cu::runtime::profile::";

/// By the runtime's names of the units.
using Operations = std::map<std::string, int64_t>;

const char* unit_for(Element type) { return type == Scalar::F64 ? "kDouble" : "kFloat"; }

/// Choices, comparisons and conversions are no arithmetic.
int64_t cost_of(const Op& op) {
  const bool is_free = op.is(Math::Select) || op.is(Math::Convert) || op.is(Math::Bitcast);
  const Element type = op.result()->element();
  return is_free || type.is_bool() || type.is_pointer() ? 0 : op.is(Math::Fma) ? 2 : 1;
}

void add_product(const Op& op, Operations& operations) {
  const Type& left = op.operand(0)->type;
  const int bytes = left.element.bytes();
  const bool is_tensor = left.element != Scalar::F32;
  operations[is_tensor ? cat("kProducts", 8 * bytes) : unit_for(left.element)] +=
      2 * op.result()->type.size() * left.shape.back();
}

/// Integer arithmetic counts at a width of `bits`, and not at all if that is 0.
void add_operations(const Op& op, int64_t times, int bits, Operations& operations) {
  if (op.is(OpKind::Mma)) add_product(op, operations);
  constexpr int64_t kSlideOperations = 3;
  if (const int64_t cost = op.is(OpKind::Slide) ? kSlideOperations : op.is(OpKind::Elementwise) ? cost_of(op) : 0) {
    const Type& type = op.result()->type;
    const int64_t amount = cost * type.size() * times;
    if (type.element.is_floating()) {
      operations[unit_for(type.element)] += amount;
    } else if (bits > 0) {
      operations[cat("kIntegers", bits)] += amount;
    }
  }
  if (op.is(OpKind::Reduce) || op.is(OpKind::Scan)) {
    const Type& type = op.operand(0)->type;
    const int64_t combinations = type.size() - type.size() / type.shape[op.as<Reduction>().axis];
    walk(op.region(), [&](Op& inner) { add_operations(inner, combinations, bits, operations); });
  }
}

/// The values that say where an access goes.
Values placing(const Op& op) {
  const Access access = access_of(op);
  Values values{access.base, access.offsets, access.mask};
  for (const Dimension& dimension : access.dimensions)
    values.append({dimension.origin, dimension.stride, dimension.first, dimension.end});
  return values;
}

/// The position that a border gives for an i64 one. An empty dimension has none within its bounds.
Value* folded_position(Builder& builder, const Dimension& dimension, Value* position) {
  using Kind = Border::Kind;
  const auto [kind, cell] = dimension.border;
  const auto math = [&](Math operation, Value* a, Value* b) { return builder.math(operation, {a, b}); };
  Value* cells = builder.math(Math::Div, builder.convert(dimension.extent, Scalar::I64), cell);
  Value *own = builder.math(Math::FloorDiv, position, cell), *other = nullptr;
  if (kind == Kind::Clamp) {
    other = math(Math::Min, builder.math(Math::Max, own, 0), builder.math(Math::Sub, cells, 1));
  } else {
    Value* span = kind == Kind::Mirror ? builder.math(Math::Sub, cells, 1) : cells;
    Value* period = builder.math(Math::Max, builder.math(Math::Mul, span, kind == Kind::Wrap ? 1 : 2), 1);
    other = math(Math::Sub, own, math(Math::Mul, math(Math::FloorDiv, own, period), period));
    Value* turn = builder.math(Math::Sub, period, kind == Kind::Symmetric ? 1 : 0);
    if (kind != Kind::Wrap) other = math(Math::Min, other, math(Math::Sub, turn, other));
  }
  return math(Math::Add, position, builder.math(Math::Mul, math(Math::Sub, other, own), cell));
}

class Instrumenter {
 public:
  explicit Instrumenter(CountingTwin& twin)
      : twin_(twin), kernel_(*twin.kernel), unknown_(kernel_.body, find_unknowable()), integers_(kernel_.body) {}

  void run() {
    instrument(kernel_.body, /*is_known=*/true);
    remove_dead_code(kernel_.body, [&](const Op& op) { return calls_.contains(&op); });
    for (Op* load : collect(kernel_.body, OpKind::Load)) {
      twin_.reads_memory = true;
      if (may_be_overwritten_.contains(load)) count_access(*load, "kWatched");
    }
  }

 private:
  /// The results that depend on what the kernel writes, which its twin does not.
  Values find_unknowable() {
    const bool has_exchanges = blocks_communicate(kernel_) || has_own_roles(kernel_) || kernel_.signature.cluster > 1;
    Values values;
    walk(kernel_.body, [&](Op& op) {
      const bool is_unknowable = op.is(OpKind::Load) ? reads_own_writes(op, has_exchanges) : has_effect(op);
      if (is_unknowable) llvm::append_range(values, op.results());
    });
    return values;
  }

  /// Different pointers that may alias are taken not to, and the counters check that.
  bool reads_own_writes(Op& load, bool has_exchanges) {
    if (may_be_shared(kernel_, load.operand(0))) return true;
    const Value* root = root_of(load.operand(0));
    for (Op* other : conflicts_in(kernel_, kernel_.body, load)) {
      if (!has_exchanges && !may_precede(*other, load)) continue;
      if (is_routine(*other)) return true;
      if (!writes_global(*other)) continue;
      if (root && root == root_of(other->operand(0))) return true;
      may_be_overwritten_.insert(&load);
    }
    return false;
  }

  static bool is_routine(const Op& op) { return op.is(OpKind::Map) || op.is(OpKind::PerThread); }

  void instrument(Block& block, bool is_known) {
    Operations operations;
    for (Op* op : block.ops()) {
      if (op->is(OpKind::If) || is_loop(*op) || op->is(OpKind::Specialize) || op->is(OpKind::Role)) {
        const bool may_stray = (op->is(OpKind::If) || is_loop(*op)) && unknown_.steers(*op);
        for (const auto& region : op->regions()) instrument(*region, is_known && !may_stray);
        continue;
      }
      Operations lost;
      add_operations(*op, 1, op->result_count() > 0 ? integers_.bits_of(op->result()) : 0,
                     is_known ? operations : lost);
      const bool is_global = is_access(*op) && !shared_array_of(op->operand(0));
      if (is_global && is_known && can_place(*op)) {
        count_access(*op, marks_of(*op));
      } else if (is_global || is_routine(*op) || !lost.empty()) {
        twin_.uncounted.push_back(op->location);
      }
    }
    Builder builder(block.yield());
    for (const auto& [unit, amount] : operations)
      call(builder, cat("count_operations<", kCounters, unit, ">"), {builder.integer(Scalar::I64, amount)}, {1});
  }

  bool can_place(const Op& access) const {
    return !may_be_shared(kernel_, access.operand(0)) &&
           llvm::none_of(placing(access), [&](const Value* value) { return value && unknown_.contains(value); });
  }

  static std::string marks_of(const Op& op) {
    if (!writes_global(op)) return "kRead";
    const bool updates = op.is(OpKind::Atomic) && op.as<AccessAttributes>().atomic != AtomicKind::Store;
    return updates ? cat("kRead | ", kCounters, "kWritten") : "kWritten";
  }

  void count_access(Op& op, const std::string& marks) {
    Builder builder(&op);
    const Access access = access_of(op);
    const Shape& shape = op.as<AccessAttributes>().shape;
    const auto wide = [&](Value* value) {
      return value ? builder.convert(value, Scalar::I64) : builder.integer(Scalar::I64, 0);
    };
    Value *offset = wide(access.offsets), *is_accessed = access.mask ? access.mask : builder.boolean(true);
    for (const Dimension& dimension : access.dimensions) {
      Value* position = wide(dimension.origin);
      if (dimension.axis >= 0)
        position = builder.math(Math::Add, {position, wide(builder.coordinate(shape, dimension.axis))});
      if (dimension.folds()) position = folded_position(builder, dimension, position);
      offset = builder.math(Math::Add, {offset, builder.math(Math::Mul, {position, wide(dimension.stride)})});
      for (const auto& [bound, comparison] :
           {std::pair{dimension.first, Math::GreaterEqual}, {dimension.end, Math::Less}}) {
        if (bound)
          is_accessed = builder.math(Math::And, {is_accessed, builder.math(comparison, {position, wide(bound)})});
      }
    }
    call(builder, cat("count_access<", kCounters, marks, ">"),
         {builder.math(Math::Offset, {access.base, offset}), is_accessed}, shape.empty() ? Shape{1} : shape);
  }

  void call(Builder& builder, const std::string& function, llvm::ArrayRef<Value*> arguments, const Shape& shape) {
    calls_.insert(
        builder.create(OpKind::Map, arguments, {}, Routine{.callee = cat(kCounters, function), .shape = shape}));
  }

  CountingTwin& twin_;
  Kernel& kernel_;
  llvm::DenseSet<const Op*> calls_, may_be_overwritten_;
  const Dependence unknown_;
  const IntegerWork integers_;
};

}  // namespace

CountingTwin counting_twin(const Kernel& kernel) {
  CountingTwin twin{clone(kernel)};
  twin.kernel->signature.hints.clear();
  settle_steps(*twin.kernel, {.may_assume = false});
  simplify(*twin.kernel, {});
  Instrumenter(twin).run();
  return twin;
}

}  // namespace tile2cu::transforms
