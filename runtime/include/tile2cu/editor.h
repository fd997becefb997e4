// For clangd, which `tile2cu --clangd-config` has include this first: what the translator defines by itself.
#pragma once
#pragma clang system_header

#undef __tile__
#undef __tile_global__
#define __tile__ __attribute__((device))
#define __tile_global__ __attribute__((global))
#define __CUDACC_TILE__ 1

#include <tile2cu/nvcc_builtins.h>
