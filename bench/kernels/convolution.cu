// A 3 x 3 convolution of an [H, W, C] image with as many [3, 3, C] filters, in fp16; pixels outside it are zero.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

// A block makes TH x TW pixels of TN filters, from TC channels at a time.
template <int TH, int TW, int TC, int TN>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, stages = STAGES, num_cta_in_cga = CLUSTER)]]
__tile_global__ void convolution(const __half* __restrict__ image, const __half* __restrict__ filters,
                                 __half* __restrict__ out) {
  constexpr ct::shape<SIDE, SIDE, CHANNELS> kSize;
  ct::partition_view taps{ct::tensor_span{filters, ct::shape<CHANNELS, 9 * CHANNELS>{}}, ct::shape<TN, TC>{}};
  int y = ct::bid().y * TH, x = ct::bid().x * TW, bank = TN < CHANNELS ? ct::bid().z : 0;

  auto acc = ct::zeros<ct::tile<float, ct::shape<TH * TW, TN>>>();
  for (int slice = 0; slice < CHANNELS / TC; ++slice) {
    auto halo = tx::load_at<ct::shape<TH + 2, TW + 2, TC>>(ct::tensor_span{image, kSize}, y - 1, x - 1, slice * TC);
    for (int tap = 0; tap < 9; ++tap) {
      auto pixels = ct::reshape<ct::shape<TH * TW, TC>>(tx::window<ct::shape<TH, TW, TC>>(halo, tap / 3, tap % 3, 0));
      acc = ct::mma(pixels, ct::transpose(taps.load(bank, tap * (CHANNELS / TC) + slice)), acc);
    }
  }
  auto result = ct::reshape<ct::shape<TH, TW, TN>>(ct::element_cast<__half>(acc));
  tx::store_at(ct::tensor_span{out, kSize}, result, y, x, bank * TN);
}

extern "C" int run(const __half* image, const __half* filters, __half* out, cudaStream_t stream) {
  constexpr int kSlice = CHANNELS < 64 ? CHANNELS : 64;
  const dim3 grid((SIDE + TILE_W - 1) / TILE_W, (SIDE + TILE_H - 1) / TILE_H, CHANNELS / TILE_N);
  convolution<TILE_H, TILE_W, kSlice, TILE_N><<<grid, 1, 0, stream>>>(image, filters, out);
  return cudaGetLastError();
}
