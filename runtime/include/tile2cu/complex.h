// <tile2cu/tile.h>, and tiles of cuda::std::complex. It is a header of its own because libcu++ is slow to read.
#pragma once

#include "tile2cu/hide_macros.h"

#include <cuda/std/complex>

#include "tile2cu/language/complex/arithmetic.h"
#include "tile2cu/language/complex/memory.h"
#include "tile2cu/language/complex/shaping.h"
#include "tile2cu/tile.h"

#include "tile2cu/restore_macros.h"
