// The decisions that hold for a whole kernel.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "ir/op.h"

namespace tile2cu::ir {

/// A tile in shared memory, stored as a matrix: the last axis of `order` makes the columns, and the others the rows.
/// It is laid out as the runtime's `SharedTile`.
struct Buffer {
  std::string name;
  Type type;
  llvm::SmallVector<int, 4> order;
  /// Buffers that exceed shared memory lie in a workspace in global memory.
  MemorySpace space = MemorySpace::Shared;
  /// Unused elements at the end of each row.
  int64_t padding = 0;
  /// Unused rows at the end, for reads that run over.
  int64_t spare_rows = 0;
  /// The width of the hardware swizzle in bytes, or 0.
  int swizzle = 0;
  int stages = 1;
  /// Tensor cores or windows read it, so a load can fill it without passing through registers.
  bool is_operand = false;
  /// It is filled once, for all the blocks that a resident one walks.
  bool is_resident = false;
  /// It holds one piece of a tile at a time.
  bool is_part = false;
  /// Each warp has rows of its own, and touches no others.
  bool is_per_warp = false;
  /// It is a shared array of the program's, which is reached through pointers.
  bool is_array = false;
  /// The queue whose barriers guard it, if any.
  Queue* queue = nullptr;
  Location location;
  /// Buffers of one `area` but different `overlay`s use the same memory at different times.
  int area = -1, overlay = 0;
  /// Where it starts, if it lies in tensor memory.
  int64_t column = 0;

  int column_axis() const { return order.back(); }
  int64_t rows() const { return type.size() / type.shape[column_axis()]; }
  int64_t columns() const { return type.shape[column_axis()] + padding; }
  int64_t alignment() const { return swizzle ? 8 * swizzle : 128; }
  /// The columns that lie together before the next row starts.
  int64_t slab_columns() const { return swizzle ? swizzle / type.element.bytes() : columns(); }
  int64_t tile_bytes() const { return type.bytes(); }
  int64_t stage_bytes() const;
  int64_t bytes() const { return stages * stage_bytes(); }
  int64_t byte_offset(llvm::ArrayRef<int64_t> coordinates) const;
  bool overlaps(const Buffer& other) const {
    return this == &other || (area == other.area && overlay != other.overlay);
  }
};

/// Stages that pass from the producer to the consumers, with a `full` and an `empty` mbarrier for each.
struct Queue {
  /// Prefixes the names of its barriers; empty if the kernel has no other queue.
  std::string name;
  int stages = 1;
  /// What TMA delivers to each stage.
  int64_t bytes = 0;
  /// The lanes of a warp read its buffers each on its own, so all must have done so before a stage is released.
  bool read_by_threads = false;
  /// The partner's producer fills it too, and the partner's consumers release it too.
  bool is_paired = false;
  /// It has one `full` barrier and no producer: the first thread loads its only stage, once.
  bool is_single_use = false;
  /// It carries a channel of the program's.
  bool is_channel = false;
  /// Of a channel: the items that the program lets it hold. Further stages are spare.
  int depth = 0;
  /// The arrivals that fill a stage, and those that free it.
  int commits = 1, releases = 0;
  /// It takes sums in tensor memory from the issuer to the consumers.
  bool holds_sums = false;
  /// Both blocks of a pair fill or free a stage together. Only the first, which has the issuer, waits for that.
  bool is_joint = false;
};

/// An array as TMA sees it. The values belong to `Schedule::host`; lists run from the innermost dimension outward.
struct TensorMap {
  std::string name;
  Value* base = nullptr;
  Values extents;
  /// Of all dimensions but the innermost.
  Values strides;
  Shape box;
  int swizzle = 0;
  /// Unless null, the kernel uses the map only where this holds, and the launcher encodes it only then.
  Value* condition = nullptr;
  /// Loads round the array's floats to tf32.
  bool rounds = false;
};

/// A float between this and its reciprocal is moderate.
constexpr int64_t kModerate = int64_t{1} << 24;

/// What the launcher checks of a value in `Schedule::host` before it chooses this variant; of a float, that it is
/// moderate.
struct Assumption {
  Value* value;
  Promise promise;
  /// Of an alignment: the array whose access gains by it.
  std::string array;
};

/// A fast path that a statement or a kernel does not take.
struct Remark {
  Location location;
  /// What was lost, why, and the edit that would restore it.
  std::string path, reason, remedy;
};

struct Schedule {
  /// Those that compute; a producer's come on top.
  int warps = 0;
  int producer_warps = 0;
  /// How many blocks are meant to share a multiprocessor; 0 leaves it to ptxas.
  int occupancy = 0;
  /// The blocks in a cluster.
  int cluster = 1;
  /// Resident blocks walk the logical grid.
  bool persistent = false;
  /// The most tile blocks that share a CUDA block, each with a warp and shared memory of its own.
  int packed = 1;
  /// The CUDA blocks that share a tile block. The launcher checks that the GPU has a multiprocessor for each.
  int parts = 1;
  int64_t shared_bytes = 0;
  int64_t tensor_columns = 0;
  /// Shared memory that only keeps more blocks from the multiprocessor than its tensor memory holds.
  int64_t spare_bytes = 0;

  std::deque<Buffer> buffers;
  /// The buffers in the order in which they lie in memory.
  std::vector<Buffer*> members;
  std::deque<Queue> queues;
  std::deque<TensorMap> maps;
  std::vector<Assumption> assumptions;
  /// The launcher also checks that the grid has no more blocks along x.
  std::optional<int64_t> widest_grid;
  /// And that the device gives a block this much shared memory.
  std::optional<int64_t> device_bytes;
  /// Unless null, the kernel is a template on this value of `host`, which says that all its tests of alignment hold.
  /// nvcc then compiles the usual case without the code and the registers of the others.
  Value* all_aligned = nullptr;
  /// Scalar code for the launcher. Its arguments are the parameters.
  Block host{nullptr};
  /// Hints that could not be honoured.
  std::vector<Diagnostic> warnings;
  /// One of them says that a pipeline is less deep than its hint.
  bool has_cut_stages = false;
  std::vector<Remark> remarks;

  int threads() const { return (warps + producer_warps) * kWarpSize; }
  /// Where its `members` lie.
  MemorySpace space() const { return members.empty() ? MemorySpace::Shared : members.front()->space; }
  /// Whether some launches cannot use this variant.
  bool is_conditional() const {
    return !assumptions.empty() || !maps.empty() || widest_grid || parts > 1 ||
           (persistent && space() == MemorySpace::Shared);
  }
};

inline const MmaAtom& atom_of(const Op& mma) { return *mma.as<MmaAttributes>().atom; }
inline bool is_on_tensor_cores(const Op& op) { return op.is(OpKind::Mma) && atom_of(op).uses_tensor_cores(); }
/// Its operands 3 and 4 are the scales of the first two, each with a row for each row or column of the sums.
inline bool is_scaled(const Op& mma) { return atom_of(mma).block > 0; }
/// An MMA that completes later, and until then reads its operands and writes its sums. Not one that has been
/// given its place in tensor memory, whose sums are no value any more.
inline bool is_asynchronous_mma(const Op& op) {
  return op.is(OpKind::Mma) && atom_of(op).is_asynchronous() && op.operand(2)->storage != Storage::Tensor;
}
/// An MMA that reads shared memory itself, through the asynchronous proxy.
inline bool reads_descriptors(const Op& op) { return op.is(OpKind::Mma) && atom_of(op).reads_descriptors(); }

/// Whether `op` gives its first operand's elements at other coordinates.
bool is_view(const Op& op);
/// Whether each element of its result is one of its first operand's: a view, or a change of layout.
inline bool moves_elements(const Op& op) {
  return is_view(op) || op.is(OpKind::ConvertLayout) || op.is(OpKind::Shuffle);
}
/// The `Slot` that a shared tile is a view of.
Op* slot_of(const Value* shared);
Buffer& buffer_of(const Value* shared);

/// The axis of a tile that a chain of permutations and of reshapes around axes of length 1 starts from.
struct AxisSource {
  Value* tile;
  /// For each axis of the chain's result; -1 for those of length 1.
  llvm::SmallVector<int, 4> axes;
};
AxisSource trace_axes(Value* value);

/// The registers of each lane that one piece takes, on its way through a warp's rows of `buffer`.
inline int64_t piece_registers(const Buffer& buffer) { return kWarpTileRows * buffer.columns() / kWarpSize; }

/// A `Reduce` or a `Scan`, or a step of one.
inline bool is_combination(const Op& op) { return std::holds_alternative<Reduction>(op.attributes); }
inline bool is_scan(const Op& op) { return op.is(OpKind::Scan) || op.is(OpKind::ScanStep); }

/// The shared tiles in which a step finds the totals of the step before; none for any other operation.
llvm::ArrayRef<Value*> shared_totals_of(const Op& op);

/// A digit of the axis that a `Reduce` or a `Scan` runs along, and what it counts for in the coordinate.
struct WeightedDigit {
  Digit digit;
  int64_t weight;
};
/// The digits in the order in which they are combined.
llvm::SmallVector<WeightedDigit, 4> reduction_order(const Op& op);
/// The lane digits that tell totals apart when the digit at `position` of that order is next: those of other axes, and
/// those still to come.
Layout::Digits lanes_with_own_totals(const Op& op, size_t position);

}  // namespace tile2cu::ir
