// The kinds of operation, and what each holds besides its operands.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "ir/math.h"
#include "ir/schedule_attributes.h"

namespace tile2cu::ir {

// Each row has the name in the text of the IR, and the type of the attributes.
#define TILE2CU_TILE_OPS(X)                                                                                        \
  /* A scalar. */                                                                                                  \
  X(Constant, "constant", Constant)                                                                                \
  /* The block's place in the logical grid, and the grid's size: u32. */                                           \
  X(BlockId, "block_id", Axis)                                                                                     \
  X(BlockCount, "block_count", Axis)                                                                               \
  /* The address of a variable in global or constant memory. */                                                    \
  X(Global, "global", Symbol)                                                                                      \
  /* 0, 1, 2, ... as a tile of rank 1. */                                                                          \
  X(Iota, "iota", NoAttributes)                                                                                    \
  /* Operands are scalars, or have the result's rank and stretch to its shape. */                                  \
  X(Elementwise, "elementwise", Arithmetic)                                                                        \
  /* (an integer, scalars...) The scalar at that position, counted from 0; the last one for any other. */          \
  X(Pick, "pick", NoAttributes)                                                                                    \
  /* (value) -> the same value. */                                                                                 \
  X(Assume, "assume", Promise)                                                                                     \
  /* (a scalar, or a tile of the result's rank) */                                                                 \
  X(Broadcast, "broadcast", NoAttributes)                                                                          \
  /* (tile) The same row-major sequence. */                                                                        \
  X(Reshape, "reshape", NoAttributes)                                                                              \
  /* (tile) */                                                                                                     \
  X(Permute, "permute", AxisOrder)                                                                                 \
  /* (first, second) */                                                                                            \
  X(Concatenate, "concatenate", Axis)                                                                              \
  /* (tile, an i32 offset for each axis) Element i is tile[offset + i * step]. */                                  \
  X(Window, "window", Steps)                                                                                       \
  /* (tile, i32 positions for each axis: scalars, or tiles that stretch to the result) */                          \
  X(Gather, "gather", NoAttributes)                                                                                \
  /* (n tiles of one shape) -> n tiles. The region takes n earlier and n later scalars and yields */               \
  /* n. A reduction keeps its axis with length 1; a scan is inclusive. */                                          \
  X(Reduce, "reduce", Reduction)                                                                                   \
  X(Scan, "scan", Reduction)                                                                                       \
  /* (one or two tiles that stretch to its shape) -> the sum of a term of their elements over some axes, */        \
  /* which keep length 1. Once shared out, each thread sums its own, and the last of those axes counts them. */    \
  X(Sum, "sum", Summation)                                                                                         \
  /* (tile) -> the sum, minimum or maximum of each `width` neighbours along an axis, which gets shorter. */        \
  /* With a `run`: (windows of the result's shape, at each multiple of it below width - 1, and at that). */        \
  X(Slide, "slide", Sliding)                                                                                       \
  /* (tile) -> it sorted along an axis; with i32 positions too: stably, or just its top. */                        \
  /* The schedule adds the shared tiles through which warps compare their keys. */                                 \
  X(Sort, "sort", Ordering)                                                                                        \
  /* (two tiles, one of which descends along an axis) -> the largest of both in order, as many as that one has, */ \
  /* and their i32 positions in the concatenation. */                                                              \
  X(Merge, "merge", Merging)                                                                                       \
  /* (a, b, accumulator) of rank 2, or of rank 3 with equal batches first. */                                      \
  X(Mma, "mma", MmaAttributes)                                                                                     \
  /* The operands are those of `Access`. An atomic gives the old values, unless it stores. */                      \
  X(Load, "load", AccessAttributes)                                                                                \
  X(Store, "store", AccessAttributes)                                                                              \
  X(Atomic, "atomic", AccessAttributes)                                                                            \
  /* -> a pointer to an uninitialised array of the block's own, named as the array is. */                          \
  X(SharedArray, "shared_array", ArrayAttributes)                                                                  \
  /* (captured scalars, then scalars or tiles that stretch to its shape) -> any number of results of that */       \
  /* shape. Calls the routine once for each element. */                                                            \
  X(Map, "map", Routine)                                                                                           \
  /* (captured scalars) Each of its threads calls the routine, with its i32 number last. */                        \
  X(PerThread, "per_thread", Routine)                                                                              \
  /* One region of `Role`s, which start together; it ends when all have. Roles do not nest. */                     \
  X(Specialize, "specialize", NoAttributes)                                                                        \
  /* One region, which runs on warps of its own, side by side with the other roles. */                             \
  X(Role, "role", RoleAttributes)                                                                                  \
  /* -> a u32 that stands for the channel, is named as it is, and goes only to these two: */                       \
  X(Channel, "channel", ChannelAttributes)                                                                         \
  /* (channel, the scalars and tiles of one item) In a role. */                                                    \
  X(Push, "push", NoAttributes)                                                                                    \
  /* (channel) -> the scalars and tiles of one item. In a role. */                                                 \
  X(Pop, "pop", NoAttributes)                                                                                      \
  /* The block's place in its cluster: i32. */                                                                     \
  X(ClusterRank, "cluster_rank", NoAttributes)                                                                     \
  /* Joins all threads of the cluster. Outside roles. The text is the reason, or empty. */                         \
  X(ClusterSync, "cluster_sync", Text)                                                                             \
  /* The same for all threads of the grid. */                                                                      \
  X(GridSync, "grid_sync", NoAttributes)                                                                           \
  /* The text is a format for printf. (scalars, promoted as C's variadic arguments are) Once for each block. */    \
  X(Print, "print", Text)                                                                                          \
  /* The text is a message. Prints it and stops the kernel with an error. */                                       \
  X(Trap, "trap", Text)                                                                                            \
  /* (scalars; the first may be a tile) Only for the CPU: calls the function for each element. */                  \
  X(Check, "check", CheckAttributes)                                                                               \
  /* (condition) Two regions without arguments, which yield the results. */                                        \
  X(If, "if", NoAttributes)                                                                                        \
  /* (first, end, step, initial values...) The region takes the index and the carried values, and */               \
  /* yields the next carried values. The step is positive; the index stays below end and never overflows. */       \
  X(For, "for", LoopHints)                                                                                         \
  /* (initial values...) The region takes the carried values and yields the next ones, then whether to */          \
  /* run again. It runs at least once. */                                                                          \
  X(Loop, "loop", LoopHints)                                                                                       \
  X(Yield, "yield", NoAttributes)

enum class OpKind : uint8_t {
#define TILE2CU_ENUMERATOR(enumerator, name, Struct) enumerator,
  TILE2CU_TILE_OPS(TILE2CU_ENUMERATOR) TILE2CU_SCHEDULE_OPS(TILE2CU_ENUMERATOR)
#undef TILE2CU_ENUMERATOR
};

llvm::StringRef name_of(OpKind kind);

/// The operands of a `For` that come before its initial values.
constexpr unsigned kLoopBounds = 3;

using NoAttributes = std::monostate;

struct Axis {
  int axis;
};

/// Axis i of the result is axis `order[i]` of the operand.
struct AxisOrder {
  llvm::SmallVector<int, 4> order;
};

struct Steps {
  Shape steps;
};

struct Symbol {
  /// The expression that names the variable at the end of the translation unit.
  std::string spelling;
  /// What has to stand at global scope before the kernel for that; may be empty.
  std::string definition;
  /// No kernel writes it.
  bool is_read_only = false;
  bool is_volatile = false;
  /// Only plain loads can read it.
  bool is_in_constant_bank = false;
  /// In place of a variable: a struct that the kernel takes whole, by its position in the source.
  struct Parameter {
    int source_index;
    std::string type, name;
  };
  std::optional<Parameter> parameter;
};

struct Text {
  std::string text;
};

/// A function of `emulator/checks.h`, and the text that it takes last, if any.
struct CheckAttributes {
  std::string function, text;
};

/// What the program promises of a value. For a pointer, `divisor` counts bytes. The bounds are inclusive.
struct Promise {
  int64_t divisor = 1;
  std::optional<int64_t> lowest, highest;
  /// Only within the front end: the pointer may have no more alignment than that, whatever it points to.
  bool is_misaligned = false;
};

struct Reduction {
  int axis;
  /// The operands may be combined in any order, not just in any grouping.
  bool commutative = false;
  /// The layout in which the operands are combined.
  Layout layout;
  /// Of a step: the shape of the tiles, and unless it is the first, its warp digit's place in `reduction_order`.
  Shape shape;
  std::optional<int> resumes_at;
};

/// Of the elements a and b, as whole numbers: a, a * b, |a - b| or (a - b)^2. Only an `Element` may be wider than 16
/// bits.
enum class Term : uint8_t { Element, Product, Distance, SquaredDistance };

struct Summation {
  Term term = Term::Element;
  /// Rising.
  llvm::SmallVector<int, 4> axes;
  /// Of the terms, and which thread has which.
  Shape shape;
  Layout layout;
};

struct Sliding {
  int axis;
  int64_t width;
  Math math;
  /// Unless 0, a thread computes this many neighbouring results together.
  int64_t run = 0;
};

struct Ordering {
  int axis;
  bool descending = false;
  /// The layout in which the operands are sorted.
  Layout layout;
  /// Unless 0, the keys lie within so many bits above `lowest_key`, and are ranked by counting them.
  int key_bits = 0;
  int64_t lowest_key = 0;
};

struct Merging {
  int axis;
  /// The operand that is in order.
  int sorted = 0;
  /// Of the other operand.
  Layout layout;
};

struct ArrayAttributes {
  Type type;
  /// Where it lies, once the schedule says.
  Buffer* buffer = nullptr;
};

/// Ordinary CUDA of the user's, which the output keeps as it was written.
struct Routine {
  /// Names it at the end of the translation unit. It takes and gives the C++ types that IR types are spelled as.
  std::string callee;
  /// What has to stand at global scope before the kernel for that; may be empty.
  std::string definition;
  /// How many of the first operands a lambda has captured.
  unsigned captures = 0;
  /// If not, its result depends on its arguments alone, and it has no effect.
  bool accesses_memory = true;
  /// It may call `sync_threads`.
  bool joins_threads = false;
  /// Of a `PerThread`: a multiple of 32.
  int threads = 0;
  /// Of a `Map`: the elements, and which thread calls it for which.
  Shape shape;
  Layout layout;
  /// Of a `Map` without a result that accesses memory in a loop: operands, if it does nothing where all of them are 0.
  llvm::SmallVector<int, 4> guards;
};

struct ChannelAttributes {
  int depth = 1, readers = 1;
};

struct LoopHints {
  std::optional<int> stages;
  /// From `#pragma unroll`: 0 for all the way.
  std::optional<int> unroll;
  /// The iterations of the program's loop that each of its own makes.
  int steps = 1;
  /// Its iterations are blocks of the logical grid, which are not ordered with one another.
  bool walks_grid = false;
  /// Its iterations are bands of the same tiles, so no two of them store to one address.
  bool walks_parts = false;
  /// It polls what other blocks publish, and gives them time for that before it starts.
  bool pauses = false;
  /// Until the pass `steps`, a `For` may break its rules in two ways. The program's counter has this type, and goes on
  /// if it wraps around; or the step may be negative, and the index then falls towards the end.
  std::optional<Element> wraps_in;
  bool may_descend = false;
};

/// These three are in the order of the language header's enumerations.
enum class AtomicKind : uint8_t { Load, Store, Add, Sub, And, Or, Xor, Max, Min, Exchange, CompareExchange };
enum class MemoryOrder : uint8_t { Relaxed, Acquire, Release, AcquireRelease };
enum class MemoryScope : uint8_t { Block, Device, System };

/// How soon L2 gives up what an access has touched. From `Normal` on, in the order of the language's `evict`.
enum class Eviction : uint8_t { Unspecified, Normal, First, Last };

/// As the runtime spells them.
llvm::StringRef name_of(Eviction eviction);
llvm::StringRef name_of(Rounding rounding);
llvm::StringRef name_of(AtomicKind kind);
llvm::StringRef name_of(MemoryOrder order);
llvm::StringRef name_of(MemoryScope scope);

/// What a load gives beyond the ends of a dimension.
struct Border {
  /// In the order of the language's `border`. All but the first repeat the array's own elements.
  enum class Kind : uint8_t { Zero, Clamp, Mirror, Wrap, Symmetric };
  Kind kind = Kind::Zero;
  /// It repeats cells of this many elements, such as the channels of a pixel.
  int64_t cell = 1;
};

/// As the runtime spells it.
llvm::StringRef name_of(Border::Kind kind);

struct AccessAttributes {
  /// The shape of the tile that moves.
  Shape shape;
  /// For each dimension of the array, the axis of the tile that runs along it, or -1 if none does.
  llvm::SmallVector<int, 4> axes;
  bool allow_tma = true;
  AtomicKind atomic = AtomicKind::Load;
  MemoryOrder order = MemoryOrder::Relaxed;
  MemoryScope scope = MemoryScope::System;
  /// An atomic that stands for a volatile access.
  bool is_volatile = false;
  Transfer transfer;
  /// For each dimension.
  llvm::SmallVector<Border, 0> borders;
  Eviction eviction = Eviction::Unspecified;
};

using Attributes =
    std::variant<NoAttributes, Constant, Axis, AxisOrder, Steps, Symbol, Text, Promise, Arithmetic, Reduction,
                 Summation, Sliding, Ordering, Merging, ArrayAttributes, Routine, ChannelAttributes, LoopHints,
                 AccessAttributes, CheckAttributes, TILE2CU_SCHEDULE_ATTRIBUTES>;

/// Of the type that operations of this kind have.
const Attributes& default_attributes(OpKind kind);
bool are_equal(const Attributes& a, const Attributes& b);

}  // namespace tile2cu::ir
