// <tile2cu/tile.h>, and direct solvers for small dense systems.
#pragma once

#include "tile2cu/hide_macros.h"

#include "tile2cu/library/solvers.h"
#include "tile2cu/tile.h"

#include "tile2cu/restore_macros.h"
