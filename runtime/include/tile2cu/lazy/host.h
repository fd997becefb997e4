// All that the host's part of a library with lazy kernels includes. It is precompiled.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <cuda_tf32.h>
#include <tile2cu/launch/configuration.h>
#include <tile2cu/launch/exports.h>
#include <tile2cu/launch/kernel.h>
#include <tile2cu/launch/tensor_map.h>
#include <tile2cu/lazy/kernel.h>
#include <tile2cu/scalar.h>

namespace tile2cu::runtime {

// In libtile2cu_lazy.a. `paths` are those of NvrtcPaths, and `arch` is such as "90a".
const char* compile_late(const char* const (&paths)[3], const char* arch, const char* source, const char* name,
                         bool as_ptx);

}  // namespace tile2cu::runtime
