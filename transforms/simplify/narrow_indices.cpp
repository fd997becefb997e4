// Computes in 32 bits what the language's views and borders compute in 64, wherever the values are known to fit. That
// halves the instructions for a position, and spares the output its casts.
//
//   %wide: i64 = convert %y                    %narrow: i32 = min %y, 4095
//   %row: i64 = min %wide, 4095                %row: i64 = convert %narrow
//
// It also assumes that the axes of images are moderately long: if that helps at all where the variant has checks
// anyway, and otherwise if it saves work for each element.
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"
#include "transforms/analysis/grid_width.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Leaves room for a few channels, and for the period of a mirrored border.
constexpr int64_t kLongestAxis = int64_t{1} << 28;

bool is_wide_arithmetic(const Op& op) {
  if (!op.is(OpKind::Elementwise) || op.operands().back()->element() != Scalar::I64) return false;
  const Math math = op.as<Arithmetic>().math;
  return is_comparison(math) || llvm::is_contained({Math::Add, Math::Sub, Math::Mul, Math::Div, Math::Remainder,
                                                    Math::Min, Math::Max, Math::Abs, Math::Negate, Math::Select},
                                                   math);
}

bool fits_32_bits(const Op& op, ScalarAnalysis& facts) {
  const bool divides = op.is(Math::Div) || op.is(Math::Remainder);
  return (!divides || facts.range(op.operand(1)).low >= 0) && facts.range(op.result()).fits(Scalar::I32) &&
         llvm::all_of(op.operands(), [&](const Value* operand) { return facts.range(operand).fits(Scalar::I32); });
}

/// The dimensions of the accesses that threads make to arrays with several.
std::vector<Dimension> image_dimensions(const Kernel& kernel) {
  std::vector<Dimension> dimensions;
  walk(kernel.body, [&](Op& op) {
    if (!is_access(op) || op.is(OpKind::TmaStore)) return;
    if (const Access access = access_of(op); access.dimensions.size() > 1)
      llvm::append_range(dimensions, access.dimensions);
  });
  return dimensions;
}

int64_t count_narrow(const Kernel& kernel) {
  ScalarAnalysis facts;
  int64_t count = 0;
  walk(kernel.body, [&](Op& op) { count += is_wide_arithmetic(op) && fits_32_bits(op, facts); });
  return count;
}

/// The parameters that give the lengths.
Values lengths_of(llvm::ArrayRef<Dimension> dimensions, Assumptions& facts) {
  llvm::SetVector<Value*> lengths;
  for (const Dimension& dimension : dimensions) {
    Value* length = dimension.extent;
    while (defined_by(length, Math::Convert) || defined_by(length, Math::Mul) || defined_by(length, OpKind::Assume)) {
      const auto operands = length->op()->operands();
      const bool is_scaled = operands.size() == 1 || integer_of(operands[0]) > 0 || integer_of(operands[1]) > 0;
      length = is_scaled ? operands[constant_of(operands[0]) ? operands.size() - 1 : 0] : nullptr;
    }
    if (length && !length->op() && facts.is_known_at_launch(length)) lengths.insert(length);
  }
  return {lengths.begin(), lengths.end()};
}

void limit(Promise& promise, int64_t highest) {
  promise.lowest = std::max<int64_t>(promise.lowest.value_or(0), 0);
  promise.highest = std::min(promise.highest.value_or(highest), highest);
}

bool is_near(const Dimension& dimension, ScalarAnalysis& facts) {
  return facts.range(dimension.origin).within({-4 * kLongestAxis, 4 * kLongestAxis});
}

/// Arithmetic on tiles, and the bounds of accesses of many vectors.
int64_t count_narrow_in_tiles(const Kernel& kernel) {
  constexpr int64_t kManyVectors = 16;
  ScalarAnalysis facts;
  int64_t count = 0;
  walk(kernel.body, [&](Op& op) {
    count += is_wide_arithmetic(op) && !op.result()->type.is_scalar() && fits_32_bits(op, facts);
    const Transfer* transfer = is_access(op) ? &op.as<AccessAttributes>().transfer : nullptr;
    if (!transfer || transfer->is_fallback || transfer->layout.registers() / transfer->vector < kManyVectors) return;
    for (const Dimension& dimension : access_of(op).dimensions) count += dimension.end && is_near(dimension, facts);
  });
  return count;
}

bool limits_help_tiles(const Kernel& kernel, llvm::ArrayRef<Value*> lengths) {
  constexpr int64_t kNarrowGrid = int64_t{1} << 16;
  const int64_t before = count_narrow_in_tiles(kernel);
  llvm::SmallVector<std::pair<Value*, Promise>> known;
  const auto try_limit = [&](Value* value, int64_t highest) {
    known.emplace_back(value, value->promise);
    limit(value->promise, highest);
  };
  for (Value* length : lengths) try_limit(length, kLongestAxis);
  for (const Op* id : collect(kernel.body, OpKind::BlockId)) try_limit(id->result(), kNarrowGrid - 1);
  const bool helps = count_narrow_in_tiles(kernel) > before;
  for (const auto& [value, promise] : known) value->promise = promise;
  return helps;
}

void limit_extents(Kernel& kernel, llvm::ArrayRef<Value*> lengths, Assumptions& facts) {
  for (Value* length : lengths) {
    const int64_t before = count_narrow(kernel);
    const Promise known = length->promise;
    limit(length->promise, kLongestAxis);
    const bool helps = count_narrow(kernel) > before;
    length->promise = known;
    if (helps) facts.require_range(length, 0, kLongestAxis);
  }
}

class Narrower {
 public:
  void visit(Op& op) {
    if (!is_wide_arithmetic(op) || !fits_32_bits(op, facts_)) return;
    const auto is_ready = [&](const Value* operand) {
      return has_twin(operand) || (operand->type.is_scalar() && !op.result()->type.is_scalar());
    };
    if (!llvm::all_of(op.operands(), is_ready)) return;
    Values operands;
    for (Value* operand : op.operands()) operands.push_back(twin_of(operand, op));
    if (op.result()->element().is_bool()) return op.set_operands(operands);
    Value* narrow = copy(op, op.kind, operands, Scalar::I32, op.attributes);
    Value* wide = copy(op, OpKind::Elementwise, {narrow}, Scalar::I64, Arithmetic{Math::Convert});
    wide->name.clear();
    op.result()->replace_uses_with(wide);
  }

 private:
  static bool is_widened(const Value* value) {
    const Op* conversion = defined_by(value, Math::Convert);
    return conversion && conversion->operand(0)->element().is_integer() &&
           conversion->operand(0)->element().bits() <= 32;
  }

  static bool moves_elements(const Op* op) {
    return op && (op->is(OpKind::Reshape) || op->is(OpKind::Broadcast) || op->is(OpKind::Permute)) &&
           op->result()->storage == Storage::Rematerialized;
  }

  /// Whether the value can be had in 32 bits without cutting down 64.
  static bool has_twin(const Value* value) {
    return value->element().is_bool() || defined_by(value, OpKind::Constant) || defined_by(value, OpKind::Iota) ||
           is_widened(value) || (moves_elements(value->op()) && has_twin(value->op()->operand(0)));
  }

  Value* twin_of(Value* value, Op& user) {
    if (value->element().is_bool()) return value;
    if (defined_by(value, OpKind::Constant) || !has_twin(value)) return Builder(&user).convert(value, Scalar::I32);
    Op& op = *value->op();
    if (is_widened(value) && op.operand(0)->element() == Scalar::I32) return op.operand(0);
    if (const Op* inner = is_widened(value) ? defined_by(op.operand(0), Math::Convert) : nullptr;
        inner && inner->operand(0)->element() == Scalar::I32 && op.operand(0)->element() == Scalar::U32)
      return inner->operand(0);
    if (Value* known = twins_.lookup(value)) return known;
    Values operands(op.operands());
    if (moves_elements(&op)) operands = {twin_of(op.operand(0), op)};
    return twins_[value] = copy(op, op.kind, operands, Scalar::I32, op.attributes);
  }

  /// An operation before `op`, whose result is held as that of `op` is.
  static Value* copy(Op& op, OpKind kind, llvm::ArrayRef<Value*> operands, Element element, Attributes attributes) {
    const Type type{element, op.result()->shape()};
    return &Builder(&op).create(kind, operands, {type}, std::move(attributes))->result()->describe_as(*op.result());
  }

  ScalarAnalysis facts_;
  llvm::DenseMap<const Value*, Value*> twins_;
};

}  // namespace

void narrow_indices(Kernel& kernel, const Plan& plan) {
  // Beside tensor cores the gain is small, and the general variant is slow.
  const bool uses_tensor_cores =
      llvm::any_of(collect(kernel.body, OpKind::Mma), [](const Op* op) { return is_on_tensor_cores(*op); });
  Assumptions assumptions(kernel, plan);
  const std::vector<Dimension> dimensions = image_dimensions(kernel);
  const Values lengths = lengths_of(dimensions, assumptions);
  const auto folding = llvm::filter_to_vector(dimensions, [](const Dimension& dimension) { return dimension.folds(); });
  if (!uses_tensor_cores && !dimensions.empty() &&
      (kernel.schedule.is_conditional() || !folding.empty() || limits_help_tiles(kernel, lengths))) {
    limit_grid_width(kernel, plan, [&](ScalarAnalysis& facts) {
      return llvm::count_if(dimensions, [&](const Dimension& dimension) { return is_near(dimension, facts); });
    });
    for (Value* length : lengths_of(folding, assumptions)) assumptions.require_range(length, 1, kLongestAxis);
    limit_extents(kernel, lengths, assumptions);
  }
  Narrower narrower;
  walk(kernel.body, [&](Op& op) { narrower.visit(op); });
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
