// Everything that generated code calls: instruction wrappers, small helpers and launch support.
// nvcc gets the wrappers as PTX; with TILE2CU_ON_CPU they call the emulator.
#pragma once

#include <tile2cu/hide_macros.h>

#include <cuda_runtime.h>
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
#include <tile2cu/launch/configuration.h>
#include <tile2cu/launch/kernel.h>
#include <tile2cu/launch/tensor_map.h>
#include <tile2cu/launch/workspace.h>
#include <tile2cu/scalar.h>

#include <cstdio>

// In a translated file a tile kernel is a host function, and its helpers are device functions that nothing calls.
#if defined(__CUDACC__) && !defined(__TILE2CU_PARSING__)
#undef __tile__
#undef __tile_global__
#define __tile__ __device__ __attribute__((unused))
#define __tile_global__
#endif

#include <tile2cu/restore_macros.h>
