// The kinds of operation that scheduling adds to tile IR, and their attributes.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "ir/layout.h"
#include "ir/target/copy_atoms.h"
#include "ir/target/mma_atoms.h"

namespace tile2cu::ir {

struct Buffer;
struct Queue;
struct TensorMap;

#define TILE2CU_SCHEDULE_OPS(X)                                                                                    \
  /* (tile) The same tile in another layout. Staging turns it into a trip through shared memory. */                \
  X(ConvertLayout, "convert_layout", NoAttributes)                                                                 \
  /* (tile, an i32 offset for each axis) It, or one of its equal parts, in another layout of the same warps. */    \
  X(Shuffle, "shuffle", NoAttributes)                                                                              \
  /* (tile, i32 positions that stretch to it) Each element comes from that position of its line, within a warp. */ \
  X(Permutation, "permutation", Axis)                                                                              \
  /* (tile, an i32 offset for each axis) -> a window for each thread, along a new first axis. They may overlap, */ \
  /* and what they hold beyond the tile's ends is padding. */                                                      \
  X(Patches, "patches", PatchGrid)                                                                                 \
  /* (the stage, if the buffer has several) -> a shared tile. */                                                   \
  X(Slot, "slot", BufferRef)                                                                                       \
  /* (shared tile) -> the tile in registers. */                                                                    \
  X(ReadShared, "read_shared", SharedTransfer)                                                                     \
  /* (shared tile, tile) With an i32 offset for each axis: only that equal part of the tile. */                    \
  X(WriteShared, "write_shared", SharedTransfer)                                                                   \
  /* (shared tile, tile, i32) Each warp writes that piece of its share to its own rows. */                         \
  X(WritePiece, "write_piece", SharedTransfer)                                                                     \
  /* A reduction or a scan of n tiles, from one warp digit to the next. All steps but the last give each */        \
  /* warp's n totals, and for a scan then n tiles of what comes before each thread's runs. The first takes */      \
  /* the tiles. The others take the totals as shared tiles; for a scan, between the tiles and what came before. */ \
  X(ReduceStep, "reduce_step", Reduction)                                                                          \
  X(ScanStep, "scan_step", Reduction)                                                                              \
  /* (tile, a slice of it along the first axis, i32) -> the tile with that slice there. Each thread has all of */  \
  /* that axis, and the position is a constant once loops are unrolled. */                                         \
  X(SetSlice, "set_slice", NoAttributes)                                                                           \
  /* (tile of 16-bit numbers, held as an accumulator is) -> pairs of neighbours as u32: a first operand of Mma. */ \
  X(Pack, "pack", NoAttributes)                                                                                    \
  /* (tile in registers) -> the same elements, of which nvcc then knows nothing. */                                \
  X(Pin, "pin", NoAttributes)                                                                                      \
  /* (the stage, if the buffer has several) -> a tile in tensor memory. */                                         \
  X(TensorTile, "tensor_tile", BufferRef)                                                                          \
  /* (tile in tensor memory, maybe a bool) -> its sums in registers; zeros if the bool is false. */                \
  X(TensorLoad, "tensor_load", TensorTransfer)                                                                     \
  /* (tile in tensor memory, sums or the words of a Pack) */                                                       \
  X(TensorStore, "tensor_store", TensorTransfer)                                                                   \
  /* Copies from an array to `Access::shared`; all but the first are asynchronous. */                              \
  X(Copy, "copy", AccessAttributes)                                                                                \
  X(CopyAsync, "copy_async", AccessAttributes)                                                                     \
  X(TmaLoad, "tma_load", AccessAttributes)                                                                         \
  /* Each warp stores its part of `Access::data` through its own rows of `Access::shared`; once that is */         \
  /* split, it only sends those rows, which hold `Access::piece`. */                                               \
  X(TmaStore, "tma_store", AccessAttributes)                                                                       \
  /* Closes this thread's group of CopyAsync. */                                                                   \
  X(CopyCommit, "copy_commit", NoAttributes)                                                                       \
  /* (tokens) Waits for CopyAsync. */                                                                              \
  X(CopyWait, "copy_wait", Pending)                                                                                \
  /* Waits for TmaStore. */                                                                                        \
  X(StoreWait, "store_wait", Pending)                                                                              \
  /* (accumulators, tokens) -> the accumulators, ready to be read. Waits for asynchronous Mma. */                  \
  X(MmaWait, "mma_wait", Pending)                                                                                  \
  /* The producer acquires the next stage, which its TmaLoads commit; a consumer waits for the next */             \
  /* stage. Both give the stage. (stage, the partner's rank if paired) A consumer releases it. */                  \
  X(QueueAcquire, "queue_acquire", QueueRef)                                                                       \
  X(QueueWait, "queue_wait", QueueRef)                                                                             \
  X(QueueRelease, "queue_release", QueueRef)                                                                       \
  /* (stage) The producer's threads have written their part of it. */                                              \
  X(QueueCommit, "queue_commit", QueueRef)                                                                         \
  /* The warpgroups of a role issue their products one after another. */                                           \
  X(PingPong, "ping_pong", PingPongStep)                                                                           \
  /* The text is the reason. Joins the threads of a role. */                                                       \
  X(Barrier, "barrier", Text)                                                                                      \
  /* The same for the lanes of each warp. */                                                                       \
  X(WarpBarrier, "warp_barrier", Text)                                                                             \
  /* Orders this thread's accesses to shared memory with those of TMA and wgmma. */                                \
  X(ProxyFence, "proxy_fence", NoAttributes)                                                                       \
  /* -> whether the launcher has found `Schedule::all_aligned` true: a bool that nvcc knows. */                    \
  X(AllAligned, "all_aligned", NoAttributes)                                                                       \
  /* The number of this resident block, of resident blocks, and of blocks in the logical grid: u32. */             \
  X(PersistentBlockId, "persistent_block_id", NoAttributes)                                                        \
  X(PersistentBlockCount, "persistent_block_count", NoAttributes)                                                  \
  X(GridSize, "grid_size", NoAttributes)

/// How an access moves its elements.
struct Transfer {
  /// `vector` neighbours along `axis` move as one; -1 if no axis is contiguous.
  int axis = -1;
  int64_t vector = 1;
  /// Which thread moves which element.
  Layout layout;
  /// Its vectors may start at any element, and are cut at run time.
  bool is_cut = false;
  /// It reads the aligned vectors that its own lie in, and shifts the elements into place. Its rows start on vectors,
  /// and it stays within them; or it is cut as well, and reads up to a vector beyond each end of the tile.
  bool is_rounded = false;
  /// Of a copy: its vectors are dealt out to the threads in turn, whatever the layout.
  bool is_flat = false;
  /// It stands in for the access on the other side of a branch, where an array is not aligned.
  bool is_fallback = false;
  /// Of a CopyAsync: a producer's warpgroup makes it, and the layout counts those warps.
  bool by_producer = false;
  /// Of TMA: the map, and the dimensions of the access in the map's order.
  TensorMap* map = nullptr;
  llvm::SmallVector<int, 4> map_order;
  /// Of a TmaLoad whose lower bound may lie inside the tile, which then comes row by row: the map whose box is one row.
  TensorMap* row_map = nullptr;
  /// Of a TmaLoad whose `Access::mask` says that the partner needs the same tile: each loads half of this axis for
  /// both.
  int halved_axis = -1;
  /// Of an Atomic: each element has this many copies side by side, among which the lane chooses.
  int64_t lane_copies = 1;
};

struct SharedTransfer {
  int axis = -1;
  int64_t vector = 1;
  /// By ldmatrix or stmatrix.
  bool matrices = false;
  Layout layout;
  /// Unless 0, the vectors straddle those of the buffer, by what the offsets of its views add up to, and their
  /// elements lie this far apart.
  int64_t shifted_step = 0;
  /// The buffer has room for the layout's padding, which is read like the rest.
  bool reads_padding = false;
};

/// Between tensor memory and the registers of a product's warps.
struct TensorTransfer {
  Layout layout;
  int64_t row_warps = 1, column_warps = 1;
  /// Other warps may just have used its columns.
  bool follows_barrier = false;
};

/// Patches are numbered row by row through a grid of `counts`, and start `steps` apart.
struct PatchGrid {
  Shape counts, steps;
};

/// How an operand lies in its buffer.
struct MatrixForm {
  /// The buffer's rows run along k.
  bool k_major = true;
  /// The rows from one group of 8 to the next; 0 if they are uneven, so that no wgmma descriptor can follow them.
  int64_t group_rows = 8;
  /// Where threads load their own elements: the neighbours in a row of the buffer that they read at once.
  int64_t vector = 1;
  /// Such a vector may be one member of interleaved ones, as real parts are. The others are read with it.
  int64_t members = 1, member = 0;
};

struct MmaAttributes {
  const MmaAtom* atom = &fma_atom();
  /// How many warps share the rows and the columns, on tensor cores.
  int64_t row_warps = 1, column_warps = 1;
  /// The first operand stays in registers.
  bool from_registers = false;
  std::array<MatrixForm, 2> forms;
  /// Unless 0, tensor cores sum only `kPartialSumTerms` terms, of this many columns at a time, and threads add these
  /// partial sums to the accumulator. Such a product has ended before its wait.
  int64_t partial_columns = 0;
  /// Without tensor cores: each term may be added by an FMA.
  bool may_fuse = true;
  /// And it may be taken from the sum instead.
  bool subtracts = false;
  /// Those of a pair, if they share it. Each then has only its part of the second operand.
  int64_t blocks = 1;
};

enum class PingPongStep : uint8_t { Start, Take, Pass, End };

struct BufferRef {
  Buffer* buffer;
};

struct QueueRef {
  Queue* queue;
};

struct Pending {
  /// The newest groups, which it does not wait for.
  int groups = 0;
  /// Of a StoreWait, which takes no tokens: the buffer that the stores read.
  Buffer* source = nullptr;
  /// The stores must have reached the array, not only have left their buffers.
  bool until_written = false;
};

/// When an operation of a pipelined loop runs.
struct Placement {
  /// By how many iterations it is late; below 0, early.
  int stage = 0;
  /// In the steady state, operations run by rising order, and in the program's order where that is equal.
  int order = 0;
};

constexpr int kNoBarrier = -1;

struct RoleAttributes {
  std::string name;
  int first_warp = 0, warps = 0;
  /// Only its first thread runs the region.
  bool single_thread = false;
  /// Registers for each thread after reallocation; 0 to keep those of the launch.
  int registers = 0;
  /// From the pass `named-barriers`: the hardware barrier that joins its warps, and the first of those by which its
  /// warpgroups take turns.
  int barrier = kNoBarrier, turn_barriers = kNoBarrier;
  /// It issues products for the consumers, and the tensor cores themselves commit and release its stages.
  bool is_issuer = false;
};

#define TILE2CU_SCHEDULE_ATTRIBUTES \
  SharedTransfer, TensorTransfer, PatchGrid, MmaAttributes, BufferRef, QueueRef, Pending, PingPongStep, RoleAttributes

}  // namespace tile2cu::ir
