// Gathers of pixels from rows whose length the program states, by a mask or by a clamp.
#pragma once

#include "transforms/analysis/assumptions.h"

namespace tile2cu::transforms {

/// `anchor + step`. If there is a scalar `high` it is at most that, and with `is_raised` first at least 0.
struct Column {
  Value* anchor = nullptr;
  int64_t step = 0;
  Value* high = nullptr;
  bool is_raised = false;

  bool differs_in_step_from(const Column& other) const {
    return anchor == other.anchor && same_expression(high, other.high) && is_raised == other.is_raised;
  }
};

/// A tile of positions as another plus a constant.
Column without_steps(Value* position, ScalarAnalysis& facts);

/// Its elements lie at `base + the sum of rows + column * channels + first_channel + their coordinate on the axis`.
struct PixelGather {
  Op* load;
  Value* base = nullptr;
  /// Products of a tile of positions and a scalar stride.
  Values rows;
  Column column;
  /// The ways to write it, of which its neighbours may share one.
  llvm::SmallVector<Column, 3> spellings;
  int64_t channels = 1, first_channel = 0, channel_count = 1;
  /// Their positions, and a scalar that these are clamped to; both may be null.
  Value *channel = nullptr, *last_channel = nullptr;
  /// -1 if it takes one channel.
  int axis = -1;
  /// Scalars that must equal `channels`.
  Values channel_lengths;
  /// A row has `length + extra` pixels, or more.
  Value* length = nullptr;
  int64_t extra = 0;
  /// The parts of the mask that keep the column inside the row, and the others.
  Values column_tests, other_tests;
};

/// Of a load of 8- or 16-bit integers through a tile of pointers.
std::optional<PixelGather> as_pixel_gather(Op& load, Assumptions& facts);
/// Whether two gathers differ only in their columns and in their channels.
bool share_rows(const PixelGather& a, const PixelGather& b);
/// Whether a test of a position against a bound follows from how the position was clamped, given what the launcher is
/// then left to check.
bool require_true(Value* test, Assumptions& facts);

}  // namespace tile2cu::transforms
