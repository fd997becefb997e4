// Merges a short last axis, such as an image's channels, with the axis before it where the two are dense in memory.
// Rows then move as whole vectors, whatever the size of a pixel. The merged form spreads from the accesses through
// arithmetic, windows and control flow; other operations get the tile back in its own shape.
//
//   %pixels = load shape=[64, 3] (stride=3) (stride=1)        %merged = load shape=[192] (stride=1)
//   %bright = add %pixels, 1                                  %bright = reshape (add %merged, 1)
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"
#include "transforms/layout/vectors.h"
#include "transforms/passes.h"
#include "transforms/tile/member_choices.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kWidestPixelBytes = 32, kMostAssumedChannels = 4;

Shape merged_shape(Shape shape) {
  const int64_t channels = shape.pop_back_val();
  shape.back() *= channels;
  return shape;
}

/// The merged form of `tile`, if that is what it was made from.
Value* merged_source(const Value* tile) {
  const Op* op = defined_by(tile, OpKind::Reshape);
  const bool splits = op && tile->type.rank() >= 2 && tile->shape().back() > 1 &&
                      op->operand(0)->shape() == merged_shape(tile->shape());
  return splits ? op->operand(0) : nullptr;
}

Value* merge(Builder& builder, Value* value, const Shape& whole) {
  if (!value || value->type.is_scalar()) return value;
  Shape shape = value->shape();
  if (shape.back() > 1 || shape.end()[-2] > 1) std::copy(whole.end() - 2, whole.end(), shape.end() - 2);
  return builder.reshape(builder.broadcast(value, shape), merged_shape(shape));
}

class Merger {
 public:
  Merger(Kernel& kernel, const Plan& plan) : facts_(kernel, plan) {}

  bool has_changed = false;

  void run(Block& block) {
    for (Op* op : block.ops()) {
      if (op->is(OpKind::Load) || op->is(OpKind::Store)) {
        merge_access(*op);  // which may erase it
        continue;
      }
      if (op->is(OpKind::Elementwise) && llvm::any_of(op->operands(), [&](const Value* value) {
            return is_merged(value) && value->shape() == op->result()->shape();
          }))
        merge_arithmetic(*op);
      if (op->is(OpKind::Window) && is_merged(op->operand(0))) merge_window(*op);
      for (const auto& region : op->regions()) run(*region);
      for (unsigned i = 0, count = op->result_count(); i < count; ++i) {
        if (op->is(OpKind::If)) merge_branch(*op, i);
        if (op->is(OpKind::For)) merge_carried(*op, i);
      }
    }
  }

 private:
  bool is_merged(const Value* value) const { return merged_.contains(value); }

  void replace(Value* tile, Value* merged, Builder builder) {
    merged->name = tile->name;
    Value* again = builder.reshape(merged, tile->shape());
    if (merged_source(again)) merged_.insert(again);
    tile->replace_uses_with(again);
  }

  /// Whether the tile covers whole pixels that follow one another.
  bool is_dense(const Dimension& pixels, const Dimension& channels, const Shape& shape) {
    const int64_t count = shape.back();
    const auto is_count = [&](Value* value) {
      return integer_of(value) == count ||
             (shape.size() > 2 && count <= kMostAssumedChannels && facts_.require_range(value, count, count));
    };
    return integer_of(channels.stride) == 1 && !channels.origin && !channels.first && is_count(pixels.stride) &&
           (!channels.end || is_count(channels.end));
  }

  void merge_access(Op& op) {
    AccessAttributes attributes = op.as<AccessAttributes>();
    const Shape shape = attributes.shape;
    Access access = access_of(op);
    const int last = static_cast<int>(shape.size()) - 1;
    if (last < 1 || shape[last] == 1 || shape[last - 1] == 1 ||
        shape[last] * access.element().bytes() > kWidestPixelBytes || access.offsets ||
        !access.base->type.is_scalar() || (access.mask && !access.mask->type.is_scalar()))
      return;
    Dimension *pixels = dimension_along(access, last - 1), *channels = dimension_along(access, last);
    if (!pixels || !channels || !is_dense(*pixels, *channels, shape)) return;

    Builder builder(&op);
    for (Value** position : {&pixels->origin, &pixels->extent, &pixels->first, &pixels->end}) {
      if (*position) *position = builder.math(Math::Mul, builder.convert(*position, Scalar::I64), shape[last]);
    }
    pixels->stride = channels->stride;
    pixels->border.cell *= shape[last];
    access.dimensions.erase(channels);
    access.data = merge(builder, access.data, shape);
    attributes.shape = merged_shape(shape);
    const Op* twin = builder.access(op.kind, access, attributes);
    if (op.result_count()) replace(op.result(), twin->result(), builder);
    op.erase();
    facts_.forget();
    has_changed = true;
  }

  void merge_arithmetic(Op& op) {
    Builder builder(&op);
    Values operands;
    for (Value* operand : op.operands()) operands.push_back(merge(builder, operand, op.result()->shape()));
    replace(op.result(), builder.elementwise(op.as<Arithmetic>(), operands, op.result()->element()), builder);
  }

  /// Whole pixels side by side, or one channel of each if they are read from shared memory anyway.
  void merge_window(Op& op) {
    const Shape& shape = op.result()->shape();
    const int64_t channels = op.operand(0)->shape().back();
    Shape steps = op.as<Steps>().steps;
    steps.pop_back();
    if (shape.back() != 1 && (shape.back() != channels || steps.back() != 1)) return;
    if (shape.back() == 1 && stays_in_registers(op)) return;
    if (shape.back() == 1) steps.back() *= channels;
    Builder builder(&op);
    Values offsets(op.operands().drop_front());
    Value* channel = offsets.pop_back_val();
    offsets.back() = builder.math(Math::Add, {builder.math(Math::Mul, offsets.back(), channels), channel});
    replace(op.result(), builder.window(merged_source(op.operand(0)), merged_shape(shape), offsets, steps), builder);
  }

  void merge_branch(Op& op, unsigned index) {
    if (llvm::none_of(op.regions(), [&](const auto& side) { return is_merged(side->yield()->operand(index)); })) return;
    for (const auto& side : op.regions()) {
      Builder builder(side->yield());
      side->yield()->add_operand(merge(builder, side->yield()->operand(index), op.result(index)->shape()));
    }
    replace(op.result(index), op.add_result(op.region().yield()->operands().back()->type), Builder::after(&op));
  }

  void merge_carried(Op& loop, unsigned index) {
    const IterArg iter_arg = carried(loop, index);
    if (!is_merged(iter_arg.next_value())) return;
    Builder builder(&loop);
    Value* argument = add_carried(loop, merge(builder, iter_arg.initial_value(), iter_arg.argument->shape()));
    loop.region().yield()->add_operand(merged_source(iter_arg.next_value()));
    replace(iter_arg.argument, argument, Builder(loop.region().front()));
    replace(iter_arg.result, loop.results().back(), Builder::after(&loop));
  }

  Assumptions facts_;
  llvm::DenseSet<const Value*> merged_;
};

}  // namespace

void collapse_axes(Kernel& kernel, const Plan& plan) {
  // Tensor cores need the channels as an axis of their own.
  if (!collect(kernel.body, OpKind::Mma).empty()) return;
  Merger merger(kernel, plan);
  merger.run(kernel.body);
  if (merger.has_changed) simplify(kernel, plan);
}

}  // namespace tile2cu::transforms
