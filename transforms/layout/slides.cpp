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

#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kWidestPlainSlide = 4;
/// A thread holds a run's results and as many of its elements.
constexpr int64_t kLongestSlidingRun = 64;
/// What the trips through shared memory add for each result, if the tile has to be lengthened.
constexpr double kPaddingOperations = 8;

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

Value* part_along(Builder& builder, Value* tile, int axis, int64_t offset, int64_t length) {
  Shape shape = tile->shape();
  shape[axis] = length;
  Values offsets(shape.size(), builder.integer(Scalar::I32, 0));
  offsets[axis] = builder.integer(Scalar::I32, offset);
  return builder.window(tile, shape, offsets, Shape(shape.size(), 1));
}

Value* split_slide(Op& slide) {
  Sliding sliding = slide.as<Sliding>();
  const int axis = sliding.axis;
  const int64_t length = slide.result()->shape()[axis];
  Builder builder(&slide);
  Value* tile = slide.operand(0);
  if (sliding.width <= kWidestPlainSlide) {
    Value* result = part_along(builder, tile, axis, 0, length);
    for (int64_t offset = 1; offset < sliding.width; ++offset)
      result = builder.math(sliding.math, {result, part_along(builder, tile, axis, offset, length)});
    return result;
  }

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
  const Layout blocked = blocked_layout(runs, order, is_last ? 1 : across, warps);

  auto axes = llvm::map_to_vector(llvm::seq(blocked.rank()), [&](int each) { return blocked.digits(each); });
  // A lone run can be padded to whole words.
  const auto held = static_cast<int64_t>(llvm::alignTo(sliding.run, is_last && runs[axis] == 1 ? kWordBytes : 1));
  axes[axis].insert(axes[axis].begin(), {Owner::Register, held, is_last ? 0 : blocked.registers() + 1});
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
