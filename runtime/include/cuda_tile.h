// CUDA Tile C++, in namespace cuda::tiles. docs/language.md describes it.
#pragma once

#include "tile2cu/hide_macros.h"

#include "tile2cu/language/arithmetic.h"
#include "tile2cu/language/assumptions.h"
#include "tile2cu/language/atomics.h"
#include "tile2cu/language/conversions.h"
#include "tile2cu/language/grid.h"
#include "tile2cu/language/math.h"
#include "tile2cu/language/matrix.h"
#include "tile2cu/language/operators.h"
#include "tile2cu/language/parts.h"
#include "tile2cu/language/pointers.h"
#include "tile2cu/language/printf.h"
#include "tile2cu/language/range.h"
#include "tile2cu/language/reductions.h"
#include "tile2cu/language/scaled_mma.h"
#include "tile2cu/language/shaping.h"
#include "tile2cu/language/views.h"
#include "tile2cu/scalar/fp8_ue5m3.h"

// The translator gives the primitives their meaning itself, and saves the time of reading these.
#ifndef __TILE2CU_PARSING__
#include "tile2cu/language/reference/combining.h"
#include "tile2cu/language/reference/elementwise.h"
#include "tile2cu/language/reference/memory.h"
#include "tile2cu/language/reference/shaping.h"
#endif

// nvcc does not look into a template that is never used, so programs get away with `ct::` in one without having
// declared the alias. Other compilers need it to exist.
#ifndef TILE2CU_STRICT
namespace tile2cu::customary_names {
namespace ct = ::cuda::tiles;
}  // namespace tile2cu::customary_names
using namespace tile2cu::customary_names;
#endif

#include "tile2cu/restore_macros.h"
