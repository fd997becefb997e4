// c = a * b, or gelu(a * b + bias), with float sums and a bf16 result.
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_tile.h>

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;

constexpr int kTilesDown = (SIZE_M + TILE_M - 1) / TILE_M, kTilesAcross = (SIZE_N + TILE_N - 1) / TILE_N;

template <class Tile>
__tile__ Tile gelu(Tile x) {
  return 0.5f * x * (1.0f + ct::tanh(x * (0.7978845608f + 0.0356774081f * x * x), ct::round_approximate_t{}));
}

template <int TM, int TN, int TK, bool BiasGelu>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, stages = STAGES, persistent = PERSISTENT, num_cta_in_cga = CLUSTER,
               fast_accumulation = FAST_ACCUMULATION)]]
__tile_global__ void matmul(const OPERAND* __restrict__ a, const OPERAND* __restrict__ b, const bf16* __restrict__ bias,
                            bf16* __restrict__ c) {
  ct::partition_view a_tiles{ct::tensor_span{ct::assume_aligned<16>(a), ct::shape<SIZE_M, SIZE_K>{}},
                             ct::shape<TM, TK>{}};
  ct::partition_view b_tiles{ct::tensor_span{ct::assume_aligned<16>(b), ct::shape<SIZE_K, SIZE_N>{}, ct::LAYOUT_B{}},
                             ct::shape<TK, TN>{}};
  ct::partition_view c_tiles{ct::tensor_span{ct::assume_aligned<16>(c), ct::shape<SIZE_M, SIZE_N>{}},
                             ct::shape<TM, TN>{}};

  // Blocks go through groups of rows, or of columns if tiles are tall. L2 then holds their operands, and neighbours
  // share the larger one.
  constexpr bool kIsTall = TM > TN;
  constexpr int kLines = kIsTall ? kTilesAcross : kTilesDown,
                kGroupSize = GROUP * (kIsTall ? kTilesDown : kTilesAcross);
  int block = ct::bid().x, first_line = block / kGroupSize * GROUP, within = block % kGroupSize;
  int lines = kLines % GROUP == 0 ? GROUP : ct::min(GROUP, kLines - first_line);
  int line = first_line + within % lines, along = within / lines;
  int i = kIsTall ? along : line, j = kIsTall ? line : along;

  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int step : ct::irange(0, (SIZE_K + TK - 1) / TK)) {
    acc = ct::mma(a_tiles.load_masked(i, step), b_tiles.load_masked(step, j), acc);
  }
  if constexpr (BiasGelu) {
    ct::partition_view bias_tiles{ct::tensor_span{ct::assume_aligned<16>(bias), ct::shape<SIZE_N>{}}, ct::shape<TN>{}};
    acc = gelu(acc + ct::element_cast<float>(bias_tiles.load_masked(j)));
  }
  c_tiles.store_masked(ct::element_cast<bf16>(acc), i, j);
}

static int multiply(const OPERAND* a, const OPERAND* b, const bf16* bias, bf16* c, cudaStream_t stream) {
  matmul<TILE_M, TILE_N, TILE_K, BIAS_GELU><<<kTilesDown * kTilesAcross, 1, 0, stream>>>(a, b, bias, c);
  return cudaGetLastError();
}

#if BIAS_GELU
extern "C" int run(const OPERAND* a, const OPERAND* b, const bf16* bias, bf16* c, cudaStream_t stream) {
  return multiply(a, b, bias, c, stream);
}
#else
extern "C" int run(const OPERAND* a, const OPERAND* b, bf16* c, cudaStream_t stream) {
  return multiply(a, b, nullptr, c, stream);
}
#endif
