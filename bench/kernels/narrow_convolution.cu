// The convolution of convolution.cu for 8 or 16 channels, which are too few for the tensor cores. Neighbouring pixels
// are taken together as cells of 32 values, and a filter becomes a banded matrix from a cell to a cell.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int C = CHANNELS, kCell = 32, kCells = SIDE * C / kCell;

// The weights of 16 values, from `first` on in a row of three cells, for the middle cell's outputs.
__tile__ auto band(const __half* filters, int dy, int first) {
  auto source = tx::arange<16, 0, 2>(first);
  auto target = tx::arange<kCell, 1, 2>(kCell);
  auto dx = source / C - target / C + 1;
  return ct::load_masked(filters + (((target % C * 3 + dy) * 3 + dx) * C + source % C), dx >= 0 && dx < 3);
}

template <int TH, int TW>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, stages = STAGES)]]
__tile_global__ void convolution(const __half* __restrict__ image, const __half* __restrict__ filters,
                                 __half* __restrict__ out) {
  constexpr ct::shape<SIDE, kCells, kCell> kSize;
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 2, TW + 2, kCell>>(ct::tensor_span{image, kSize}, y - 1, x - 1, 0);
  auto acc = ct::zeros<ct::tile<float, ct::shape<TH * TW, kCell>>>();
  for (int dy = 0; dy < 3; ++dy) {
    // Only the nearer half of each neighbour reaches the middle cell.
    for (int first = 16; first < 80; first += 16) {
      auto values = tx::window<ct::shape<TH, TW, 16>>(halo, dy, first / kCell, first % kCell);
      acc = ct::mma(ct::reshape<ct::shape<TH * TW, 16>>(values), band(filters, dy, first), acc);
    }
  }
  auto result = ct::reshape<ct::shape<TH, TW, kCell>>(ct::element_cast<__half>(acc));
  tx::store_at(ct::tensor_span{out, kSize}, result, y, x, 0);
}

extern "C" int run(const __half* image, const __half* filters, __half* out, cudaStream_t stream) {
  const dim3 grid((kCells + TILE_W - 1) / TILE_W, (SIDE + TILE_H - 1) / TILE_H);
  convolution<TILE_H, TILE_W><<<grid, 1, 0, stream>>>(image, filters, out);
  return cudaGetLastError();
}
