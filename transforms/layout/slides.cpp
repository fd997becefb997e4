// Cuts each sliding sum, minimum or maximum into runs of neighbouring results, of which a thread computes one as van
// Herk, Gil and Werman do: from what all its windows share, a scan of what enters, and a scan back over what leaves.
// With runs about as long as the windows, that is three or four operations for each result. The elements come as
// shifted windows, one for each run that a window covers. The narrowest slides just combine all their windows.
//
//   %y: f32[64] = slide width=21 math=max %x   ->   %y = slide width=21 math=max run=16
//                                                          (window %x, 0), (window %x, 16), (window %x, 20)
#include "transforms/layout/slides.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <numeric>

#include "ir/builder.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// A thread holds a run's results and as many of its elements.
constexpr int64_t kLongestSlidingRun = 64;
/// What the trips through shared memory add for each result, if the tile has to be lengthened.
constexpr double kPaddingOperations = 8;

/// Up to these widths it is cheaper to combine whole windows, of which an instruction takes two floats or three
/// integers. Windows for a minimum or a maximum may overlap, so those can be windows of the extremes of three.
constexpr int64_t kWidestFloatSlide = 5, kWidestIntegerSlide = 7, kWidestOfTriples = 15;

/// Shorter than the windows, so that all of a run's overlap, and best a divisor of `length` and of whole words.
int64_t choose_run(int64_t width, int64_t length) {
  const auto operations = [&](int64_t run) {
    const double reads = run % 4 == 0 || run == length ? 1 : 2;
    return reads * static_cast<double>(width + run) / static_cast<double>(run) +
           (length % run == 0 ? 0 : kPaddingOperations);
  };
  int64_t best = 1;
  for (int64_t run = 2; run <= std::min({width - 1, length, kLongestSlidingRun}); ++run)
    best = operations(run) < operations(best) ? run : best;
  return best;
}

/// Whether `tile` follows from a load of its shape by conversions and at most `steps` sums or products.
bool is_near_load(const Value* tile, int steps) {
  const Op* op = tile->op();
  if (!op || !op->is(OpKind::Elementwise)) return !loads_of(tile).empty();
  if (op->is(Math::Convert))
    return op->operand(0)->element().bytes() <= tile->element().bytes() && is_near_load(op->operand(0), steps);
  // A product of floats would be fused into the sums of only some windows.
  const bool is_cheap = op->is(Math::Add) || op->is(Math::Sub) || (op->is(Math::Mul) && tile->element().is_integer());
  return steps > 0 && is_cheap && llvm::all_of(op->operands(), [&](const Value* operand) {
           return operand->type.is_scalar() || (operand->shape() == tile->shape() && is_near_load(operand, steps - 1));
         });
}

/// A window of `tile`. What is quickly made from loads, such as their squares, is made from their windows instead.
Value* part_of(Builder& builder, Value* tile, const Shape& shape, Values offsets) {
  const Op* op = tile->op();
  if (op && op->is(OpKind::Window) && product(op->as<Steps>().steps) == 1) {
    for (const auto [offset, outer] : llvm::zip(offsets, op->operands().drop_front()))
      offset = builder.math(Math::Add, {outer, offset});
    return part_of(builder, op->operand(0), shape, offsets);
  }
  if (!op || !op->is(OpKind::Elementwise) || !is_near_load(tile, 1))
    return builder.window(tile, shape, offsets, Shape(shape.size(), 1));
  Values operands;
  for (Value* operand : op->operands()) {
    if (operand->name.empty() && op->is(Math::Convert)) operand->name = tile->name;
    const bool is_repeated = !operands.empty() && operand == op->operand(0);
    operands.push_back(is_repeated                 ? operands.front()
                       : operand->type.is_scalar() ? operand
                                                   : part_of(builder, operand, shape, offsets));
  }
  return builder.elementwise(op->as<Arithmetic>(), operands, tile->element());
}

Value* part_along(Builder& builder, Value* tile, int axis, int64_t offset, int64_t length) {
  Shape shape = tile->shape();
  shape[axis] = length;
  Values offsets(shape.size(), builder.integer(Scalar::I32, 0));
  offsets[axis] = builder.integer(Scalar::I32, offset);
  return part_of(builder, tile, shape, offsets);
}

/// Of the elements that a window reads, before any arithmetic on them.
int64_t bytes_read(const Value* part) {
  while (defined_by(part, OpKind::Elementwise) && part->op()->operand(0)->shape() == part->shape())
    part = part->op()->operand(0);
  return part->element().bytes();
}

/// Combines the windows of `tile` at offsets `step` apart from 0 on, and at `last`.
Value* combine_windows(Builder& builder, const Sliding& sliding, Value* tile, int64_t last, int64_t step) {
  const int64_t length = tile->shape()[sliding.axis] - last;
  Value* result = part_along(builder, tile, sliding.axis, 0, length);
  for (int64_t offset = step; offset < last + step; offset += step)
    result =
        builder.math(sliding.math, {result, part_along(builder, tile, sliding.axis, std::min(offset, last), length)});
  return result;
}

Value* split_slide(Op& slide) {
  Sliding sliding = slide.as<Sliding>();
  const int axis = sliding.axis;
  const int64_t length = slide.result()->shape()[axis];
  Builder builder(&slide);
  Value* tile = slide.operand(0);
  const bool is_integer = tile->element().is_integer();
  if (sliding.width <= (is_integer ? kWidestIntegerSlide : kWidestFloatSlide))
    return combine_windows(builder, sliding, tile, sliding.width - 1, 1);
  if (is_integer && sliding.math != Math::Add && sliding.width <= kWidestOfTriples)
    return combine_windows(builder, sliding, combine_windows(builder, sliding, tile, 2, 1), sliding.width - 3, 3);

  sliding.run = choose_run(sliding.width, length);
  const auto padded = static_cast<int64_t>(llvm::alignTo(length, sliding.run));
  if (padded > length) {
    Type padding{tile->element(), tile->shape()};
    padding.shape[axis] = padded - length;
    tile = builder.concatenate(tile, builder.zero(padding), axis);
  }
  Values windows;
  for (int64_t offset = 0; offset < sliding.width - 1; offset += sliding.run)
    windows.push_back(part_along(builder, tile, axis, offset, padded));
  windows.push_back(part_along(builder, tile, axis, sliding.width - 1, padded));
  Value* result = builder.create(OpKind::Slide, windows, {windows.front()->type}, sliding)->result();
  return padded > length ? part_along(builder, result, axis, 0, length) : result;
}

}  // namespace

Layout sliding_layout(const Op& slide, int warps) {
  constexpr int64_t kWordBytes = 4, kMostHeld = 64;
  const auto& sliding = slide.as<Sliding>();
  const int axis = sliding.axis;
  Shape runs = slide.result()->shape();
  const bool is_last = product(llvm::ArrayRef(runs).drop_front(axis + 1)) == 1;
  runs[axis] /= sliding.run;

  // Lanes lie along the other axes, where they read without bank conflicts, and each takes a word if there is work
  // enough.
  auto order = llvm::to_vector<4>(llvm::seq<int>(static_cast<int>(runs.size())));
  const auto place = [&](int each) { return std::pair(each != axis && runs[each] > 1, each); };
  llvm::sort(order, [&](int a, int b) { return place(a) < place(b); });
  const int64_t share = std::min(product(runs) / (int64_t{warps} * kWarpSize), kMostHeld / sliding.run);
  const auto across = static_cast<int64_t>(llvm::bit_floor<uint64_t>(std::clamp<int64_t>(share, 1, kWordBytes)));
  // Narrow integers of two rows can share a register.
  const int rows = order.back();
  const bool takes_two_rows = is_last && rows != axis && 2 * product(runs) >= 3 * int64_t{warps} * kWarpSize &&
                              slide.result()->element().is_integer() && bytes_read(slide.operand(0)) <= 2;
  if (takes_two_rows) runs[rows] = llvm::divideCeilSigned(runs[rows], 2);

  // Warps go along the axis first, if the other axes would be padded for them.
  const int64_t run_vector = is_last ? 1 : across;
  Layout blocked = blocked_layout(runs, order, run_vector, warps);
  Digit along{Owner::Warp, std::gcd<int64_t>(runs[axis], warps), 1};
  along.stride = warps / along.extent;
  Shape fewer = runs;
  fewer[axis] /= along.extent;
  const Layout other = blocked_layout(fewer, order, run_vector, static_cast<int>(along.stride));
  if (other.registers() < blocked.registers()) {
    blocked = other;
  } else {
    along.extent = 1;
  }

  auto axes = llvm::map_to_vector(llvm::seq(blocked.rank()), [&](int each) { return blocked.digits(each); });
  if (takes_two_rows) {
    auto* after_threads = llvm::find_if(axes[rows], [](const Digit& digit) { return digit.owner == Owner::Register; });
    for (Layout::Digits& digits : axes) {
      for (Digit& digit : digits) digit.stride *= digit.owner == Owner::Register ? 2 : 1;
    }
    axes[rows].insert(after_threads, {Owner::Register, 2, 1});
  }
  // A lone run can be padded to whole vectors.
  const int64_t vector =
      std::min<int64_t>(kVectorBytes / bytes_read(slide.operand(0)), llvm::bit_ceil<uint64_t>(sliding.run));
  const auto held = static_cast<int64_t>(llvm::alignTo(sliding.run, is_last && runs[axis] == 1 ? vector : 1));
  axes[axis].insert(axes[axis].begin(), {Owner::Register, held, is_last ? 0 : blocked.registers() + 1});
  axes[axis].push_back(along);
  return Layout(axes);
}

void split_slides(Kernel& kernel, const Plan& /*plan*/) {
  const std::vector<Op*> slides = collect(kernel.body, OpKind::Slide);
  for (Op* slide : slides) {
    Value* result = split_slide(*slide);
    if (result->name.empty()) result->name = slide->result()->name;
    slide->result()->replace_uses_with(result);
  }
  if (!slides.empty()) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
