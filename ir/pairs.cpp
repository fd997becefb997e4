#include "ir/pairs.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "ir/schedule.h"

namespace tile2cu::ir {
namespace {

llvm::SmallVector<Layout::Digits, 0> all_digits(const Layout& layout) {
  llvm::SmallVector<Layout::Digits, 0> axes;
  for (int axis = 0; axis < layout.rank(); ++axis) axes.push_back(layout.digits(axis));
  return axes;
}

/// The elements that each instruction gives; 0 if they are computed one by one.
int64_t made_together(const Value* value, int depth) {
  constexpr int kDeepest = 4;
  if (depth > kDeepest || value->storage != Storage::Registers) return 0;
  if (const auto iter_arg = carried(value)) return made_together(iter_arg->next_value(), depth + 1);
  const Op* op = value->op();
  if (!op) return 0;
  if (op->is(OpKind::Load)) return op->as<AccessAttributes>().transfer.vector;
  if (op->is(OpKind::ReadShared)) return op->as<SharedTransfer>().shifted_step ? 0 : op->as<SharedTransfer>().vector;
  if (saturation_of(*op)) return value->layout.registers();
  if (op->is(Math::Convert) || op->is(Math::Bitcast)) {
    const Element from = op->operand(0)->element(), to = value->element();
    const bool keeps_bits = from.is_integer() && to.is_integer() && !to.is_bool() && from.bytes() == to.bytes();
    return keeps_bits && !is_paired(op->operand(0)) ? made_together(op->operand(0), depth + 1) : 0;
  }
  // The first side of a branch is the fast one.
  return op->is(OpKind::If) ? made_together(op->region(0).yield()->operand(value->index()), depth + 1) : 0;
}

}  // namespace

std::optional<PairStep> pair_step(const Layout& layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    int64_t distance = 1;
    for (const Digit& digit : layout.digits(axis)) {
      if (digit.owner == Owner::Half) return PairStep{axis, distance};
      distance *= digit.extent;
    }
  }
  return std::nullopt;
}

bool is_paired(const Value* value) { return value->storage == Storage::Registers && pair_step(value->layout); }

std::optional<Layout> paired(const Layout& layout, int axis) {
  auto axes = all_digits(layout);
  auto* lowest = llvm::find_if(axes[axis], [](const Digit& digit) { return digit.owner == Owner::Register; });
  if (lowest == axes[axis].end()) return std::nullopt;
  // The top digit may count into padding.
  constexpr int64_t kFewestToPad = 5;
  if (lowest->extent % 2 != 0 && (lowest != &axes[axis].back() || lowest->extent < kFewestToPad)) return std::nullopt;
  lowest->extent = (lowest->extent + 1) / 2;
  axes[axis].insert(lowest, {Owner::Half, 2, 1});
  return Layout(axes);
}

std::optional<Layout> spread(const Layout& layout) {
  auto axes = all_digits(layout);
  Layout::Digits& digits = axes[pair_step(layout)->axis];
  if (digits.size() < 2 || digits[0].owner != Owner::Half || digits[1].owner != Owner::Register ||
      digits[1].stride != 1)
    return std::nullopt;
  if (digits[1].extent % 2 != 0 && digits.size() > 2) return std::nullopt;
  digits[1].extent = (digits[1].extent + 1) / 2;
  digits.insert(digits.begin(), {Owner::Register, 2, 0});
  return Layout(axes);
}

bool has_high_bytes(const Value* value) { return value->element() == Scalar::U8 && is_paired(value); }

Layout unpaired(const Layout& layout) {
  auto axes = all_digits(layout);
  for (Layout::Digits& digits : axes) {
    // The half goes below all registers, or right above the digit before it.
    int64_t place = 0;
    for (Digit& digit : digits) {
      if (digit.owner == Owner::Register) place = (digit.stride *= 2) + 1;
      if (digit.owner == Owner::Half) digit = {Owner::Register, 2, place};
    }
  }
  return Layout(axes);
}

bool is_half_float(Element type) { return type == Scalar::F16 || type == Scalar::BF16; }

bool widens_to_half(const Op& op) {
  return op.is(Math::Convert) && is_half_float(op.result()->element()) &&
         op.operand(0)->storage == Storage::Registers &&
         llvm::is_contained<std::initializer_list<Element>>({Scalar::E2M1, Scalar::E4M3, Scalar::E5M2},
                                                            op.operand(0)->element());
}

bool lies_in_words(const Value* value) {
  const Element type = value->element();
  return (type.is_integer() || is_half_float(type)) && type.bytes() <= 2 && !is_paired(value) &&
         made_together(value, 0) * type.bytes() >= 4 && value->layout.registers() * type.bytes() % 4 == 0;
}

bool retypes_words(const Op& op) {
  return (op.is(Math::Convert) || op.is(Math::Bitcast)) && op.operand(0)->element().bytes() <= 2 &&
         lies_in_words(op.result());
}

std::optional<Saturation> saturation_of(const Op& op) {
  if (!op.is(Math::Convert) || op.operand(0)->element() != Scalar::I32) return std::nullopt;
  const Value& result = *op.result();
  const Element type = result.element();
  if (!type.is_integer() || type.is_bool() || type.bytes() > 2 || result.storage != Storage::Registers ||
      result.layout.registers() * type.bytes() % 4 != 0)
    return std::nullopt;
  Saturation found{op.operand(0)};
  // Steps back over an operation with this constant.
  const auto passes = [&](Math math, std::optional<double> constant) {
    const Op* step = defined_by(found.source, math);
    if (!step || found.source->layout != result.layout || step->as<Arithmetic>().flush_subnormals) return false;
    const Rounding rounding = step->as<Arithmetic>().rounding;
    const auto own = constant_of(step->operands().back());
    if (rounding != Rounding::Nearest && rounding != Rounding::Unfused) return false;
    if (constant && (!own || (found.source->element().is_floating() ? own->real : own->integer) != *constant))
      return false;
    found.steps.push_back(std::exchange(found.source, step->operand(0)));
    return true;
  };
  const auto low = static_cast<double>(Range::of(type).low), high = static_cast<double>(Range::of(type).high);
  // The language rounds a float by adding 1.5 * 2^23, which leaves the integer in the low bits.
  const bool is_float = passes(Math::Bitcast, std::nullopt);
  if (is_float && (found.source->element() != Scalar::F32 || type.bytes() != 1 || !passes(Math::Add, 0x1.8p23)))
    return std::nullopt;
  if (passes(Math::Min, high) ? !passes(Math::Max, low)
                              : is_float || !passes(Math::Max, low) || !passes(Math::Min, high))
    return std::nullopt;
  // The instruction takes NaN for 0, and `max` for the lowest number.
  const Op* choice = defined_by(found.source, Math::Select);
  const Op* test = choice ? defined_by(choice->operand(0), Math::IsNan) : nullptr;
  const bool is_number = test && test->operand(0) == choice->operand(2) && is_zero(choice->operand(1));
  if ((is_float && low != 0 && !is_number) || found.source->shape() != result.shape()) return std::nullopt;
  return found;
}

}  // namespace tile2cu::ir
