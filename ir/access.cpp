#include "ir/access.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

namespace tile2cu::ir {
namespace {

// The order of the operands.
constexpr std::array kAccessFields{&Access::base,     &Access::offsets, &Access::mask, &Access::data,
                                   &Access::expected, &Access::shared,  &Access::piece};
constexpr std::array kDimensionFields{&Dimension::origin, &Dimension::stride, &Dimension::extent, &Dimension::first,
                                      &Dimension::end};

}  // namespace

bool Access::is_guarded() const {
  return mask || llvm::any_of(dimensions, [](const Dimension& dimension) { return dimension.first || dimension.end; });
}

bool Access::has_border() const {
  return llvm::any_of(dimensions, [](const Dimension& dimension) { return dimension.folds(); });
}

bool is_access(const Op& op) { return std::holds_alternative<AccessAttributes>(op.attributes); }

Access access_of(const Op& op) {
  Access access;
  unsigned next = 0;
  for (const auto field : kAccessFields) access.*field = op.operand(next++);
  const auto& attributes = op.as<AccessAttributes>();
  for (const auto [axis, border] : llvm::zip_equal(attributes.axes, attributes.borders)) {
    Dimension& dimension = access.dimensions.emplace_back(Dimension{.axis = axis, .border = border});
    for (const auto field : kDimensionFields) dimension.*field = op.operand(next++);
  }
  return access;
}

void set_access(Op& op, const Access& access) {
  Values operands;
  auto& attributes = op.as<AccessAttributes>();
  attributes.axes.clear();
  attributes.borders.clear();
  for (const auto field : kAccessFields) operands.push_back(access.*field);
  for (const Dimension& dimension : access.dimensions) {
    attributes.axes.push_back(dimension.axis);
    attributes.borders.push_back(dimension.folds() ? dimension.border : Border());
    for (const auto field : kDimensionFields) operands.push_back(dimension.*field);
  }
  op.set_operands(operands);
}

Dimension* dimension_along(Access& access, int axis) {
  auto* found = llvm::find_if(access.dimensions, [&](const Dimension& dimension) { return dimension.axis == axis; });
  return found == access.dimensions.end() ? nullptr : found;
}

bool has_held_operand(const Op& op) {
  return llvm::any_of(op.operands(), [](const Value* value) { return value && value->storage == Storage::Registers; });
}

}  // namespace tile2cu::ir
