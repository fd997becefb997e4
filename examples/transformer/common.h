// What the transformer's kernels share. WIDTH and HEAD, the lengths of a token's vector and of a head's, are macros.
#pragma once

#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;
using Input = const bf16* __restrict__;
using Output = bf16* __restrict__;

#ifndef WIDTH
#define WIDTH 1024
#endif
#ifndef HEAD
#define HEAD 128
#endif

constexpr int blocks(int length, int tile) { return (length + tile - 1) / tile; }

template <int Rows, int Columns>
using Floats = ct::tile<float, ct::shape<Rows, Columns>>;

template <class T>
__tile__ tx::span<T, 2> matrix(T* data, int rows, int columns) {
  return {data, rows, columns};
}

template <class Tile>
__tile__ auto widened(Tile tile) {
  return ct::element_cast<float>(tile);
}

template <class Tile>
__tile__ auto rounded(Tile tile) {
  return ct::element_cast<bf16>(tile);
}
