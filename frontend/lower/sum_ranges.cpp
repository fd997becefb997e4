#include "frontend/lower/sum_ranges.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/scalars.h"
#include "ir/base/text.h"

namespace tile2cu::frontend {
namespace {

constexpr int kNarrowBits = 16;

bool is_integer_sum(const ir::Op& op) {
  if ((!op.is(ir::OpKind::Reduce) && !op.is(ir::OpKind::Scan)) || op.result_count() != 1) return false;
  const ir::Op* add = ir::defined_by(op.region().yield()->operand(0), ir::Math::Add);
  return add && op.result()->element().is_integer() && llvm::all_of(add->operands(), [&](const ir::Value* term) {
           return !term->op() && term->block() == &op.region();
         });
}

/// Whether the types of its sources bound the value. Any `int` may be large, but few are.
bool stems_from_narrow(const ir::Value* value, int depth) {
  if (!value->element().is_integer()) return false;
  const ir::Op* op = value->op();
  if (value->element().bits() <= kNarrowBits || ir::constant_of(value) || ir::defined_by(value, ir::OpKind::Iota))
    return true;
  return op && depth > 0 && (op->is(ir::OpKind::Elementwise) || ir::is_view(*op)) &&
         llvm::all_of(op->operands(), [&](const ir::Value* part) { return stems_from_narrow(part, depth - 1); });
}

class SumChecker {
 public:
  explicit SumChecker(ir::Kernel& kernel) : warnings_(kernel.signature.warnings) {}

  void visit(const ir::Op& op) {
    if (op.is(ir::Math::Add) && op.result()->element().is_bool()) {
      warnings_.push_back({op.location,
                           "a sum of two 'bool' tiles is a 'bool' tile, in which true + true is false; "
                           "write '|', or convert them with ct::element_cast<int>"});
    }
    const std::optional<ir::Range> terms = is_integer_sum(op) ? range_of(op.operand(0)) : std::nullopt;
    if (!terms) return;
    const ir::Element type = op.result()->element();
    const int64_t count = op.operand(0)->shape()[op.as<ir::Reduction>().axis];
    const ir::Range total{std::min(terms->low, terms->low * count), std::max(terms->high, terms->high * count)};
    // The later axes of a sum that is reported need no warning of their own.
    sums_[op.result()] = total.fits(type) ? total : ir::Range{0, 0};
    if (total.fits(type)) return;
    const bool needs_64_bits = !total.fits(ir::Scalar::I32);
    warnings_.push_back(
        {op.location,
         cat("this sum is made in ", type.bits(), " bits, which cannot hold all that its terms may add up ",
             "to; convert them first, with ct::element_cast<", needs_64_bits ? "long long" : "int",
             ">, or use tile2cu::", op.is(ir::OpKind::Scan) ? "wide_partial_sum" : "wide_sum")});
  }

 private:
  /// Empty if nothing but its own wide type bounds it.
  std::optional<ir::Range> range_of(const ir::Value* terms) {
    constexpr int kDepth = 8;
    const ir::Value* source = terms;
    while (source->op() && ir::is_view(*source->op()) && !source->op()->is(ir::OpKind::Assume))
      source = source->op()->operand(0);
    if (const auto sum = sums_.find(source); sum != sums_.end()) return sum->second;
    const ir::Element type = terms->element();
    if (type.bits() <= kNarrowBits) return facts_.range(terms);
    if (type.bits() == 64 || !stems_from_narrow(terms, kDepth) || ir::Range::of(type).within(facts_.range(terms)))
      return std::nullopt;
    return facts_.range(terms);
  }

  std::vector<ir::Diagnostic>& warnings_;
  ir::ScalarAnalysis facts_;
  llvm::DenseMap<const ir::Value*, ir::Range> sums_;
};

}  // namespace

void warn_of_narrow_sums(ir::Kernel& kernel) {
  SumChecker checker(kernel);
  ir::walk(kernel.body, [&](const ir::Op& op) { checker.visit(op); });
}

}  // namespace tile2cu::frontend
