// How wide an access can be, and the layout that suits it. Any alignment that the parameters could have is taken for
// granted, in every variant, and nothing is assumed: later passes have it checked, by the launcher or by a branch.
#pragma once

#include <numeric>

#include "ir/access.h"
#include "transforms/remarks.h"

namespace tile2cu::transforms {

constexpr int64_t kVectorBytes = 16;

/// The axis along which neighbours of the tile are neighbours in memory, or -1.
int contiguous_axis(const Op& access);
/// The axes of the tile by falling distance in memory, as far as that is known.
llvm::SmallVector<int, 4> memory_order(const Op& access);
/// What makes each row of the tile along `contiguous_axis` start on a multiple of `elements`, or would if its origin
/// were rounded.
llvm::SmallVector<Multiple> alignment_needs(const Op& access, int64_t elements, bool is_rounded = false);
bool may_be_aligned(const Op& access, int64_t elements, Assumptions& facts, bool is_rounded = false);
struct VectorLimit {
  int64_t width = 1;
  /// What rules out the next wider vector, unless it is the hardware or the caller.
  std::optional<Obstacle> obstacle;
};
/// The widest vector, of at most `most` elements, that an access could have.
VectorLimit vector_limit(const Op& access, int64_t most, Assumptions& facts);
/// The vectors that a load or a store keeps where its rows start too oddly for `vector_limit`.
struct Realignment {
  /// Narrower vectors than the least gain nothing.
  int64_t least = 1, most = 1;
  /// As `Transfer::is_rounded`; else they are cut.
  bool is_rounded = false;

  /// For a thread with that many neighbours; 1 if it gets none.
  int64_t width(int64_t run) const { return std::gcd(run, most) >= least ? std::gcd(run, most) : 1; }
};
Realignment realignment_of(const Op& access, Assumptions& facts);
/// Whether what lies beside the tile of a load, up to the ends of its rows, is the array's and at rest.
bool may_read_margins(const Kernel& kernel, const Op& load);
/// The widest vector that leaves no thread without work.
int64_t fair_share(int64_t size, int warps);

/// The layout in which warps access whole sectors with the widest instructions.
Layout coalesced_layout(const Op& access, int warps, Assumptions& facts);
/// Fills in the `Transfer` of an access that runs in `layout`.
void set_transfer(Op& access, const Layout& layout, Assumptions& facts);

/// The layout of a tile that nothing constrains.
Layout default_layout(const Type& type, int warps);

/// Whether it is an atomic that can update several neighbours in one instruction.
bool is_vector_atomic(const Kernel& kernel, const Op& op);

/// Of an operand of an access, which may be null.
bool varies_along(const Value* value, int axis);

}  // namespace tile2cu::transforms
