#include "transforms/analysis/guards.h"

#include <llvm/ADT/STLExtras.h>

namespace tile2cu::transforms {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// `base + offset`, without wrapping.
struct Shifted {
  const Value* base = nullptr;
  Wide offset = 0;
};

class Guards {
 public:
  Guards(const Value* a, int64_t distance, const Value* b, ScalarAnalysis& facts)
      : facts_(facts), low_(peeled(a, true)), high_(peeled(b, true)) {
    low_.offset += distance;
  }

  bool follows_from(const Value* condition, bool truth, int depth = 0) {
    constexpr int kDeepest = 8;
    const Op* op = defined_by(condition, OpKind::Elementwise);
    if (!op || depth > kDeepest) return false;
    if (op->is(Math::Not)) return follows_from(op->operand(0), !truth, depth + 1);
    if (op->is(truth ? Math::And : Math::Or))
      return llvm::any_of(op->operands(), [&](const Value* part) { return follows_from(part, truth, depth + 1); });
    const bool is_below = op->is(Math::Less) || op->is(Math::LessEqual);
    if ((!is_below && !op->is(Math::Greater) && !op->is(Math::GreaterEqual)) || !op->operand(0)->element().is_integer())
      return false;
    const bool is_strict = (op->is(Math::Less) || op->is(Math::Greater)) == truth;
    const Shifted low = peeled(op->operand(is_below == truth ? 0 : 1), false),
                  high = peeled(op->operand(is_below == truth ? 1 : 0), false);
    return low.base == low_.base && high.base == high_.base &&
           high.offset - low.offset - (is_strict ? 1 : 0) <= high_.offset - low_.offset;
  }

 private:
  /// What the operands of the question promise also holds of the same values in a condition.
  Shifted peeled(const Value* value, bool is_asked) {
    Wide offset = 0;
    while (const Op* op = value ? value->op() : nullptr) {
      if (op->is(OpKind::Constant)) return {nullptr, offset + facts_.range(value).low};
      if (op->is(OpKind::Assume)) {
        if (is_asked && facts_.range(value).low >= 0) naturals_.push_back(op->operand(0));
      } else if (op->is(Math::Convert)) {
        if (!keeps_value(*op)) break;
      } else if ((op->is(Math::Add) || op->is(Math::Sub)) && defined_by(op->operand(1), OpKind::Constant) &&
                 facts_.never_wraps(*op)) {
        offset += facts_.range(op->operand(1)).low * (op->is(Math::Add) ? 1 : -1);
      } else {
        break;
      }
      value = op->operand(0);
    }
    return {value, offset};
  }

  bool keeps_value(const Op& conversion) {
    const Value* source = conversion.operand(0);
    if (!source->element().is_integer()) return false;
    Range range = facts_.range(source);
    if (llvm::is_contained(naturals_, source)) range.low = std::max<Wide>(range.low, 0);
    return range.fits(conversion.result()->element());
  }

  ScalarAnalysis& facts_;
  llvm::SmallVector<const Value*, 2> naturals_;
  Shifted low_, high_;
};

}  // namespace

bool is_at_most(const Value* a, int64_t distance, const Value* b, const Op& op, ScalarAnalysis& facts) {
  if (facts.range(a).high + distance <= facts.range(b).low) return true;
  Guards guards(a, distance, b, facts);
  for (const Op* inner = &op; const Op* outer = inner->parent(); inner = outer) {
    if (outer->is(OpKind::If) && guards.follows_from(outer->operand(0), inner->block() == &outer->region(0)))
      return true;
  }
  return false;
}

}  // namespace tile2cu::transforms
