// c = a * b with the schedule written out: one warp loads, the others multiply, and each block walks many tiles.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

#include "multiprocessors.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

template <int TM, int TN, int TK>
__tile_global__ void roles_matmul(const bf16* __restrict__ a, const bf16* __restrict__ b, bf16* __restrict__ c) {
  using Square = ct::shape<SIDE, SIDE>;
  ct::partition_view a_tiles{ct::tensor_span{ct::assume_aligned<16>(a), Square{}}, ct::shape<TM, TK>{}};
  ct::partition_view b_tiles{ct::tensor_span{ct::assume_aligned<16>(b), Square{}, ct::layout_left{}},
                             ct::shape<TK, TN>{}};
  ct::partition_view c_tiles{ct::tensor_span{ct::assume_aligned<16>(c), Square{}}, ct::shape<TM, TN>{}};
  auto my_tiles = ct::irange(int(ct::bid().x), SIDE / TM * (SIDE / TN), int(ct::num_blocks().x));
  // Blocks go through groups of rows, so that L2 holds their operands.
  auto row = [](int tile) { return tile / (GROUP * SIDE / TN) * GROUP + tile % GROUP; };
  auto column = [](int tile) { return tile / GROUP % (SIDE / TN); };

  using Operands = tx::pair<ct::tile<bf16, ct::shape<TM, TK>>, ct::tile<bf16, ct::shape<TK, TN>>>;
  tx::channel<Operands, STAGES> ready;
  auto load = [&] {
    for (int tile : my_tiles) {
      for (int step = 0; step < SIDE / TK; ++step)
        ready.push({a_tiles.load(row(tile), step), b_tiles.load(step, column(tile))});
    }
  };
  auto multiply = [&] {
    for (int tile : my_tiles) {
      auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
      for (int step = 0; step < SIDE / TK; ++step) {
        auto [left, right] = ready.pop();
        acc = ct::mma(left, right, acc);
      }
      c_tiles.store(ct::element_cast<bf16>(acc), row(tile), column(tile));
    }
  };
  tx::specialize(tx::role<1>(load), tx::role<WARPS>(multiply));
}

extern "C" int run(const bf16* a, const bf16* b, bf16* c, cudaStream_t stream) {
  static_assert(SIDE % (GROUP * TILE_M) == 0 && SIDE % TILE_N == 0 && SIDE % TILE_K == 0);
  roles_matmul<TILE_M, TILE_N, TILE_K><<<multiprocessors(), 1, 0, stream>>>(a, b, c);
  return cudaGetLastError();
}
