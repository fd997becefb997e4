// Force-included when a host compiler builds a CUDA file: stands in for what nvcc provides by itself.
#pragma once

#include <tile2cu/hide_macros.h>

#ifndef TILE2CU_ON_CPU
#define TILE2CU_ON_CPU
#endif
#ifndef TILE2CU_EMULATED_ARCH
#define TILE2CU_EMULATED_ARCH 900
#endif
#ifndef TILE2CU_SEED
#define TILE2CU_SEED 0
#endif

// The toolkit makes __global__, __device__, __tile__ and their kin empty for a host compiler.
#include <assert.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tile2cu/device/atomic.h>
#include <tile2cu/emulator/checks.h>
#include <tile2cu/emulator/intrinsics.h>
#include <tile2cu/emulator/launcher.h>
#include <tile2cu/emulator/math.h>
#include <tile2cu/emulator/symbols.h>

#undef __cluster_dims__
#undef __launch_bounds__
#undef __maxnreg__
#undef __noinline__
#define __cluster_dims__(...)
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __noinline__

// The emulator runs the generated kernels, so nothing calls the tile helpers.
#undef __tile__
#define __tile__ __attribute__((unused))

// As an ordinary local variable it would silently be private to each thread.
#undef __shared__
#define __shared__ _Pragma("GCC error \"this __shared__ declaration was not rewritten for the CPU\"")

namespace tile2cu::emulator {
[[maybe_unused]] static const bool kIsSetUp = set_up(TILE2CU_EMULATED_ARCH, TILE2CU_SEED);
}  // namespace tile2cu::emulator

#include <tile2cu/restore_macros.h>
