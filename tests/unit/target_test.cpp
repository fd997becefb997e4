// The table of instructions agrees with itself.
#include "ir/target/target.h"

#include <gtest/gtest.h>

#include <set>

namespace tile2cu::ir {
namespace {

void expect_each_element_once(const Layout& fragment, int64_t rows, int64_t columns) {
  std::set<Shape> seen;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int64_t r = 0; r < fragment.registers(); ++r) EXPECT_TRUE(seen.insert(fragment.coordinates(lane, r)).second);
  }
  EXPECT_EQ(std::ssize(seen), rows * columns);
  EXPECT_EQ(*seen.rbegin(), (Shape{rows - 1, columns - 1}));
}

TEST(Target, FragmentsCoverTheShapesOfTheirAtoms) {
  for (const MmaAtom* atom : find_target("sm_90a")->mma_atoms) {
    SCOPED_TRACE(atom->name.str());
    EXPECT_EQ(find_mma_atom(atom->name), atom);
    if (!atom->uses_tensor_cores()) continue;
    expect_each_element_once(atom->accumulator_fragment, atom->warp_rows(), 8);
    expect_each_element_once(atom->operand_fragments[0], atom->warp_rows(), atom->k);
    if (atom->reads_descriptors()) continue;
    expect_each_element_once(atom->operand_fragments[1], atom->k, atom->n);
    // The order of k is free, but both operands must have the same.
    EXPECT_EQ(atom->operand_fragments[0].without_digits(0),
              atom->operand_fragments[1].permuted({1, 0}).without_digits(0));
  }
}

TEST(Target, EachGenerationHasItsInstructions) {
  for (const Target& target : targets()) {
    SCOPED_TRACE(target.name.str());
    EXPECT_EQ(target.mma_atoms.back(), &fma_atom());
    EXPECT_EQ(target.multiplies(Scalar::E4M3), target.arch >= 890);
    EXPECT_EQ(target.has_tma(), target.arch >= 900);
    EXPECT_EQ(target.has_multicast(), target.arch >= 900 && target.arch < 1200 && !target.is_portable());
    const bool has_tensor_memory = target.arch / 100 == 10 && !target.is_portable();
    EXPECT_EQ(target.mma_atoms.front()->sums_in_tensor_memory(), has_tensor_memory);
    EXPECT_EQ(target.mma_atoms.front()->is_asynchronous(), target.name == "sm_90a" || has_tensor_memory);
    EXPECT_EQ(target.is_unproven, has_tensor_memory || (target.arch >= 1200 && !target.is_portable()));
  }
}

}  // namespace
}  // namespace tile2cu::ir
