#include "ir/layout.h"

#include <gtest/gtest.h>

#include <map>

#include "ir/target/target.h"

namespace tile2cu::ir {
namespace {

/// How many threads that own their elements hold each position inside `shape`.
std::map<Shape, int> owners(const Layout& layout, const Shape& shape, int warps) {
  std::map<Shape, int> counts;
  for (int thread = 0; thread < warps * kWarpSize; ++thread) {
    bool owns = true;
    for (const Digit& digit : layout.unused_digits(warps)) {
      owns &= (digit.owner == Owner::Lane ? thread % kWarpSize : thread / kWarpSize) / digit.stride % digit.extent == 0;
    }
    for (int reg = 0; owns && reg < layout.registers(); ++reg) {
      const Shape at = layout.coordinates(thread, reg);
      if (at[0] < shape[0] && at[1] < shape[1]) ++counts[at];
    }
  }
  return counts;
}

TEST(Layout, BlockedLayoutGivesEachElementOneOwner) {
  for (const Shape& shape : {Shape{1, 1}, {1, 5000}, {7, 13}, {64, 64}, {3, 176}, {130, 2}, {2, 4}}) {
    for (const int warps : {1, 3, 4, 6}) {
      const auto counts = owners(blocked_layout(shape, {0, 1}, 4, warps), shape, warps);
      EXPECT_EQ(counts.size(), product(shape));
      for (const auto& [at, count] : counts) ASSERT_EQ(count, 1);
    }
  }
}

TEST(Layout, AccumulatorMatchesTheHardware) {
  const Layout layout = find_mma_atom("wgmma.f16")->accumulator_layout({64, 176}, 4, 1);
  for (int thread = 0; thread < kWarpgroupSize; ++thread) {
    for (int i = 0; i < 88; ++i) {
      const Shape want{thread / 32 * 16 + thread % 32 / 4 + 8 * (i / 2 % 2), 8 * (i / 4) + 2 * (thread % 4) + i % 2};
      ASSERT_EQ(layout.coordinates(thread, i), want);
    }
  }
}

TEST(Layout, ReshapeKeepsEachRegisterOnItsElement) {
  const Layout from = blocked_layout({24, 64}, {0, 1}, 4, 4);
  const Layout to = from.reshaped({24, 64}, {3, 512}).value();
  for (int thread = 0; thread < 128; ++thread) {
    for (int reg = 0; reg < from.registers(); ++reg) {
      const Shape before = from.coordinates(thread, reg), after = to.coordinates(thread, reg);
      ASSERT_EQ(before[0] * 64 + before[1], after[0] * 512 + after[1]);
    }
  }
  EXPECT_FALSE(from.reshaped({24, 64}, {512, 3}));
}

}  // namespace
}  // namespace tile2cu::ir
