// What the rows of a target's table have in common.
#pragma once

#include <cstdint>

#include "ir/layout.h"

namespace tile2cu::ir {

enum class MemorySpace : uint8_t { Shared, Global, Registers, Tensor };

/// The threads that execute one instruction together. An elected thread acts for whole warpgroups.
enum class Issuer : uint8_t { Thread, Warp, Warpgroup, Elected };

/// When its result is there: on return, after a wait for the issuer's oldest groups, or when an mbarrier says so.
enum class Completion : uint8_t { AtOnce, Group, Mbarrier };

/// A *fragment* is the layout of the matrix that one warp holds for one instruction. If `layout` repeats it along
/// `column_axis`, in consecutive registers, this is the axis that makes its rows; else -1.
int row_axis_of(const Layout& layout, const Layout& fragment, int column_axis);

}  // namespace tile2cu::ir
