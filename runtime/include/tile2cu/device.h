// What generated kernels call: instruction wrappers and small helpers.
#pragma once

#include <tile2cu/device/arguments.h>
#include <tile2cu/device/atomic.h>
#include <tile2cu/device/captures.h>
#include <tile2cu/device/counting.h>
#include <tile2cu/device/cut_vectors.h>
#include <tile2cu/device/instructions.h>
#include <tile2cu/device/pairs.h>
#include <tile2cu/device/reductions.h>
#include <tile2cu/device/ring.h>
#include <tile2cu/device/rows.h>
#include <tile2cu/device/selection.h>
#include <tile2cu/device/shared_tile.h>
#include <tile2cu/device/sorting.h>
#include <tile2cu/device/sums.h>
#include <tile2cu/device/tensor_memory.h>
#include <tile2cu/device/vectors.h>
#include <tile2cu/scalar.h>
