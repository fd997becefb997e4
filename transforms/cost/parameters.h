// The numbers that the cost model and the planner rest on, each with where it comes from. Rates and latencies are an
// H100's, in cycles of one multiprocessor; other GPUs are near enough to rank plans.
#pragma once

#include <cstdint>

namespace tile2cu::transforms {

// Rates.

/// Each scheduler issues one instruction of a warp in a cycle. These many cycles of the multiprocessor go by for an
/// instruction of the integer pipe (also minima, comparisons and selections), of the fp64 pipe, and of the
/// special-function unit.
constexpr double kIssueCycles = 0.25, kIntegerCycles = 0.5, kDoubleCycles = 0.5, kSpecialCycles = 2;
/// A warp on its own waits for the results of its last instructions, and issues this much slower: harris, which has
/// two warps for each scheduler. The multiply-adds of a product are independent (sgemm), and so is most
/// arithmetic on its many sums (attention), and on the columns of a sweep.
constexpr double kIssueInterval = 4, kProductIssueInterval = 1.25, kAccumulatorIssueInterval = 1.75;
/// Longer code begins to miss the instruction cache, and at twice the length each instruction takes this much more:
/// cholesky_solve on one warp.
constexpr double kCachedInstructions = 6000, kFetchCycles = 0.7;
/// Of shared memory and L1, in a cycle.
constexpr int64_t kWavefrontBytes = 128;
constexpr int64_t kSectorBytes = 32;
constexpr int64_t kMultiprocessors = 132;
/// One multiprocessor's share at 1.98 GHz. Memory: the measured copy. L2: matmul with tiles of 128 x 128.
constexpr double kMemoryBytesPerCycle = 11.7, kCacheBytesPerCycle = 52;
/// Busy tensor cores make the card lower its clock: cuBLAS's best is this share of the rate in the target's table.
constexpr double kTensorDuty = 0.8;
/// An atomic takes L2 this much longer than a store: scatter_add.
constexpr double kAtomicCost = 4;
/// To work out the coordinates of a copy by TMA, and to start it.
constexpr double kTmaInstructions = 12;
/// Blocks start no faster than this: segmented_sum, whose blocks are tiny.
constexpr double kLaunchCycles = 110;
/// Units that are about as busy as the busiest get in its way. This is the order of the norm that adds them up.
constexpr double kContention = 4;

// Latencies.

/// Of a load from memory that is busy, from L2, and from L1 or shared memory.
constexpr double kMemoryLatency = 800, kCacheLatency = 350, kSharedLatency = 30;
constexpr double kShuffleLatency = 30, kMmaLatency = 60;
/// With the wait for the slowest warp: ncc_search on four warps.
constexpr double kBarrierLatency = 120;
/// For each spilled register: a few at a time come back from L2. dgemm takes three times as long if it spills.
constexpr double kSpillLatency = kCacheLatency / 4;
/// From the end of a block to the first instruction of the next one in its place.
constexpr double kLaunchLatency = 600;

// What the compiler cannot know.

/// The iterations of a loop whose length is a parameter; of one that ends on data, as a row of a sparse matrix does.
constexpr int64_t kAssumedTrips = 16, kAssumedRaggedTrips = 2;
/// Of a call of the program's own CUDA.
constexpr double kRoutineInstructions = 32;
/// With which a warp starts: its numbers, the parameters, the first addresses. demosaic on eight warps.
constexpr double kPrologueInstructions = 48;
/// The wavefronts of a gather from shared memory: the fullest bank among 32 random words.
constexpr double kScatteredWavefronts = 3.5;
/// The share of a gather's sectors that L1 does not have: spmv.
constexpr double kGatherMisses = 0.4;
/// A kernel whose blocks loop for long may have as few blocks for each multiprocessor as this (layer_norm_backward,
/// w4a16_matmul, mla_decode). Such a launch has this weight in the geometric mean that ranks plans.
constexpr int kFewBlocks = 2;
constexpr double kFewBlocksWeight = 0.3;

// Registers.

/// For addresses, counters and the operation at hand: what ptxas takes beside the tiles of matmul and attention.
constexpr int kScalarRegisters = 24;
/// Where it has room, ptxas takes this many for each of a tile's, to load ahead: the median over 18 field workloads.
constexpr double kRegisterInflation = 1.15;
/// ptxas saves about this many before it spills in earnest.
constexpr int kRegisterSlack = 12;
/// What accumulators need beside them for operands and the epilogue: attention spills with less.
constexpr int kOperandRegisters = 32;
/// The registers of a partial sum of 64 columns. A narrower wgmma waits for its operands.
constexpr int kNarrowestPartialSum = 32;
/// What a thread keeps that only starts copies.
constexpr int kProducerRegisters = 40;
/// And one that also holds the positions of a gather's rows: with 128 rows, ptxas spills below this.
constexpr int kCopyingRegisters = 72;

// Pipelines.

/// The bytes of a tile that is loaded ahead on its way to registers.
constexpr int64_t kSmallestPrefetch = 2 * 1024, kLargestPrefetch = 32 * 1024;
/// A smaller tile counts with its copies if each thread has more registers of it than this: selective_scan.
constexpr int64_t kMostDirectRegisters = 4;

// The first guess at the warps, from which the search starts.

/// One for each scheduler. The benchmark's rows of images and of vectors are all within 2% of their best with it.
constexpr int kUsualWarps = 4;
/// Of the largest tile, in each thread: one vector of floats, and what softmax over 5000 columns holds.
constexpr int64_t kFewestElements = 4, kMostElements = 40;
/// For accumulators and scalars. mma.sync: matmul_4096_sm_80 is fastest with 128 sums. Ordinary arithmetic: sgemm, 64.
constexpr int kMmaSyncRegisters = 160, kFmaRegisters = 64 + kScalarRegisters;
/// A product with less than this share of the work of the largest has no say. mla_decode's smaller one has an eighth.
constexpr double kMinorProduct = 1.0 / 12;

// The search.

/// A plan replaces the first guess only if it takes at most this share of its cycles: the model's error between
/// neighbouring plans is about a tenth.
constexpr double kClearGain = 0.92;
/// The same where the model errs most: for fewer warps than usual, on which ptxas may take far more registers than
/// estimated (depthwise7, resize_rgb), and for other warps beside tensor cores (attention).
constexpr double kRiskyGain = 0.82;
/// The same among the other plans.
constexpr double kFurtherGain = 0.97;
/// The plans for which the passes run, and the operations that they may see in all.
constexpr int kMostPlans = 6;
constexpr int64_t kMostPlannedOperations = 8000;

// Layouts.

/// A proposed layout is taken if it saves this share of what it touches: less is within the error of the estimates
/// (erosion). The first for an axis mostly gives up some coalescing, whose worth they know least well (rmsnorm).
constexpr double kLayoutGain = 1.0 / 16, kAxisLayoutGain = 1.0 / 8;
/// A shifted window in another layout than its own takes more instructions to pick its bytes apart: erosion.
constexpr double kUnsuitedWindow = 1.5;
/// The rows of a halo are padded if that leaves this share of its bank cycles. It takes memory.
constexpr double kPaddingGain = 0.6;
/// A block of more warps has few others beside it to fill its waits at a barrier: kmeans_update.
constexpr double kWarpsOfSmallBlock = 8;
/// How often the neighbours of a gather or a scatter are neighbours in memory: radix_sort's always, spmv's seldom.
constexpr double kSortedPositions = 0.25;

// Windows.

/// Instructions in an unrolled loop. At 16 bytes each, more would not stay in the nearest cache.
constexpr int64_t kMostUnrolledInstructions = 2048;
/// A sweep must come to this share of the issue slots without it. Float filters, which wait for memory, stay above.
constexpr double kSweepGain = 0.85;
/// For the rows that a sweep keeps, and for some rows of its widest stage. Three warps then fit each scheduler.
constexpr double kMostSweepRegisters = 160, kRowsAtHand = 2;
/// For the address and the guard of a row that a sweep stores itself. With fewer to spare, harris spills.
constexpr double kStoredRowInstructions = 6, kStoredRowRegisters = 16;
/// For each warp, the buffers of a sweep, so that as many fit; for each thread, a tile outside the sweeps.
constexpr int64_t kMostSweptBytes = 16 * 1024, kMostHeldBytes = 256;

// Remarks.

/// A kernel is far from its limit if it takes this many times the cycles of its memory traffic, of its products and of
/// its instructions.
constexpr double kFarFromLimit = 1.5;
/// Hints get a remark if they make it take this many times as long.
constexpr double kCostlyHints = 1.25;

/// What ptxas needs to spare if it is to keep MMAs in flight: attention with 160 keys has it, with 176 not.
constexpr int kMmaHeadroom = 10;
/// Of a loop's loads that go to registers an iteration ahead: the scales of a block-scaled product, or a page table.
constexpr int kMostPrefetchedRegisters = 16;
/// With fewer, a stage that an MMA holds into the next iteration leaves cp.async only one iteration ahead.
constexpr int kFewestStagesToHold = 4;
/// A memory-bound loop needs a fourth stage of this size to cover the latency: sums of columns.
constexpr int64_t kSmallStage = 8 * 1024;
/// The multiply-adds of a lone MMA, 64 x 64 x 64, from which loading the next block beside it pays.
constexpr int64_t kSmallestPersistentMma = int64_t{1} << 18;
/// A shorter loop is over before its pipeline has filled.
constexpr int64_t kFewestStreamedIterations = 4;

}  // namespace tile2cu::transforms
