// CUDA Tile C++ and tile2cu's additions to it, which are in namespace tile2cu. docs/language.md describes them.
#pragma once

#include "tile2cu/hide_macros.h"

#ifdef TILE2CU_STRICT
#error "--strict allows no extensions: include <cuda_tile.h> instead of <tile2cu/tile.h>"
#endif

#include "cuda_tile.h"
#include "tile2cu/language/extensions/cmath.h"
#include "tile2cu/language/extensions/combining.h"
#include "tile2cu/language/extensions/eviction.h"
#include "tile2cu/language/extensions/grid.h"
#include "tile2cu/language/extensions/image.h"
#include "tile2cu/language/extensions/int4.h"
#include "tile2cu/language/extensions/interleaving.h"
#include "tile2cu/language/extensions/numbers.h"
#include "tile2cu/language/extensions/pixels.h"
#include "tile2cu/language/extensions/print.h"
#include "tile2cu/language/extensions/random.h"
#include "tile2cu/language/extensions/roles.h"
#include "tile2cu/language/extensions/shared.h"
#include "tile2cu/language/extensions/sliding.h"
#include "tile2cu/language/extensions/sorting.h"
#include "tile2cu/language/extensions/span_access.h"
#include "tile2cu/language/extensions/struct_pixels.h"
#include "tile2cu/language/extensions/threads.h"
#include "tile2cu/language/extensions/windows.h"

#include "tile2cu/restore_macros.h"
