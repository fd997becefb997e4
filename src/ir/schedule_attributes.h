// The kinds of operation that scheduling adds to tile IR, and their attributes.
#pragma once

#include <cstdint>
#include <string>

#include "ir/layout.h"

namespace tile2cu::ir {

struct Buffer;
struct Ring;
struct TensorMap;

#define TILE2CU_SCHEDULE_OPS(X)                                                                                 \
  /* (tile) The same tile in another layout. Staging turns it into a trip through shared memory. */             \
  X(Relayout, "relayout")                                                                                       \
  /* BufferRef. (the stage, if the buffer has several) -> a shared tile. */                                     \
  X(Slot, "slot")                                                                                               \
  /* SharedTransfer. (shared tile) -> the tile in registers. */                                                 \
  X(ReadShared, "read_shared")                                                                                  \
  /* SharedTransfer. (shared tile, tile) */                                                                     \
  X(WriteShared, "write_shared")                                                                                \
  /* AccessAttributes. Asynchronous copies between an array and `Access::shared`. */                            \
  X(CopyAsync, "copy_async")                                                                                    \
  X(TmaLoad, "tma_load")                                                                                        \
  X(TmaStore, "tma_store")                                                                                      \
  /* Closes this thread's group of CopyAsync. */                                                                \
  X(CopyCommit, "copy_commit")                                                                                  \
  /* Pending. Waits for all but the newest groups of CopyAsync, of TmaStore, or of asynchronous Mma. */         \
  X(CopyWait, "copy_wait")                                                                                      \
  X(StoreWait, "store_wait")                                                                                    \
  /* (accumulators) -> the same, ready to be read. */                                                           \
  X(MmaWait, "mma_wait")                                                                                        \
  /* RingRef. The producer acquires the next stage, which its TmaLoads commit; a consumer waits for the next */ \
  /* stage. Both give the stage. (stage) A consumer releases it. */                                             \
  X(RingAcquire, "ring_acquire")                                                                                \
  X(RingWait, "ring_wait")                                                                                      \
  X(RingRelease, "ring_release")                                                                                \
  /* Text, the reason. Joins the threads of a role. */                                                          \
  X(Barrier, "barrier")                                                                                         \
  /* Orders this thread's accesses to shared memory with those of TMA and wgmma. */                             \
  X(ProxyFence, "proxy_fence")                                                                                  \
  /* RoleAttributes. One region, which runs on warps of its own, side by side with the other roles. */          \
  X(Role, "role")                                                                                               \
  /* The number of this resident block, of resident blocks, and of blocks in the logical grid: u32. */          \
  X(ResidentId, "resident_id")                                                                                  \
  X(ResidentCount, "resident_count")                                                                            \
  X(GridSize, "grid_size")

/// How an access moves its elements.
struct Transfer {
  /// `vector` neighbours along `axis` move as one; -1 if no axis is contiguous.
  int axis = -1;
  int64_t vector = 1;
  /// Which thread moves which element.
  Layout layout;
  /// Of TMA: the map, and the dimensions of the access in the map's order.
  TensorMap* map = nullptr;
  llvm::SmallVector<int, 4> map_order;
};

struct SharedTransfer {
  int axis = -1;
  int64_t vector = 1;
  /// By ldmatrix or stmatrix.
  bool matrices = false;
  Layout layout;
};

enum class MmaUnit : uint8_t { Scalar, Warp, Warpgroup };

struct Product {
  MmaUnit unit = MmaUnit::Scalar;
  /// How many warps share the rows and the columns, on tensor cores.
  int64_t row_warps = 1, column_warps = 1;
  /// The first operand stays in registers.
  bool from_registers = false;
};

struct BufferRef {
  Buffer* buffer;
};

struct RingRef {
  Ring* ring;
};

struct Pending {
  int groups = 0;
  /// The buffers whose copies it completes.
  llvm::SmallVector<Buffer*, 2> buffers;
};

struct RoleAttributes {
  std::string name;
  int first_warp = 0, warps = 0;
  /// Only its first thread runs the region.
  bool single_thread = false;
  /// Registers for each thread after reallocation; 0 to keep those of the launch.
  int registers = 0;
};

#define TILE2CU_SCHEDULE_ATTRIBUTES SharedTransfer, Product, BufferRef, RingRef, Pending, RoleAttributes

}  // namespace tile2cu::ir
