// Everything that generated code calls: instruction wrappers, small helpers and launch support.
// nvcc gets the wrappers as PTX; with TILE2CU_ON_CPU they call the emulator.
#pragma once

#include <tile2cu/hide_macros.h>

#include <cuda_runtime.h>
#include <tile2cu/device.h>
#include <tile2cu/launch/configuration.h>
#include <tile2cu/launch/image.h>
#include <tile2cu/launch/kernel.h>
#include <tile2cu/launch/tensor_map.h>
#include <tile2cu/launch/workspace.h>
#include <tile2cu/version.h>

#include <cstdio>

// In a translated file a tile kernel is a host function, and its helpers are device functions that nothing calls.
#if defined(__CUDACC__) && !defined(__TILE2CU_PARSING__)
#undef __tile__
#undef __tile_global__
#define __tile__ __device__ __attribute__((unused))
#define __tile_global__
#endif

#include <tile2cu/restore_macros.h>
