// What an operation asks of a multiprocessor.
#pragma once

namespace tile2cu::transforms {

/// Of one warp, on average.
struct Work {
  double instructions = 0;
  /// Cycles of shared memory, which shuffles take too.
  double shared_cycles = 0;
  /// Sectors of 32 bytes that L1 looks up, and that pass between it and L2.
  double l1_sectors = 0, l2_sectors = 0;
  double barriers = 0;

  Work operator+(const Work& other) const {
    return {instructions + other.instructions, shared_cycles + other.shared_cycles, l1_sectors + other.l1_sectors,
            l2_sectors + other.l2_sectors, barriers + other.barriers};
  }
  Work& operator+=(const Work& other) { return *this = *this + other; }
  Work operator*(double times) const {
    return {instructions * times, shared_cycles * times, l1_sectors * times, l2_sectors * times, barriers * times};
  }

  /// All of it in one figure, to compare ways of doing the same thing. In a cycle, a multiprocessor issues four
  /// instructions, looks up four sectors, and moves a good one to or from L2. A barrier stalls its warps for some 30.
  double issue_slots() const { return instructions + 4 * shared_cycles + l1_sectors + 3 * l2_sectors + 32 * barriers; }
};

}  // namespace tile2cu::transforms
