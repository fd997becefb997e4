// The summed-area table of an 8-bit image, modulo 2^32. `sums` is scratch: a row for each band of 16 rows.
// try: -DTW=512
// try: -DTW=256
// try: -DTW=1024
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

constexpr int TH = 16;
using Pixels = tx::span<const uint8_t, 2>;
using Sums = tx::span<unsigned, 2>;

__tile_global__ void sum_bands(Pixels image, Sums sums) {
  const int band = ct::bid().y, x = ct::bid().x * 1024;
  tx::store_at(sums, ct::sum<0>(ct::element_cast<unsigned>(tx::load_at<ct::shape<TH, 1024>>(image, band * TH, x))),
               band, x);
}

__tile_global__ void scan_bands(Sums sums, int bands) {
  const int x = ct::bid().x * 32;
  auto carry = ct::zeros<ct::tile<unsigned, ct::shape<1, 32>>>();
  for (int band = 0; band < bands; band += 256) {
    auto part = tx::load_at<ct::shape<256, 32>>(sums, band, x);
    tx::store_at(sums, carry + ct::partial_sum<0>(part) - part, band, x);
    carry += ct::sum<0>(part);
  }
}

__tile_global__ void integrate(const uint8_t* __restrict__ image, const unsigned* __restrict__ sums,
                               unsigned* __restrict__ out, int height, int width) {
  const int band = ct::bid().x;
  auto carry = ct::zeros<ct::tile<unsigned, ct::shape<TH, 1>>>();
  for (int x = 0; x < width; x += TW) {
    auto pixels =
        ct::element_cast<unsigned>(tx::load_at<ct::shape<TH, TW>>(Pixels{image, height, width}, band * TH, x));
    auto above =
        tx::load_at<ct::shape<1, TW>>(tx::span<const unsigned, 2>{sums, (height + TH - 1) / TH, width}, band, x);
    auto table = carry + ct::partial_sum<1>(above + ct::partial_sum<0>(pixels));
    tx::store_at(Sums{out, height, width}, table, band * TH, x);
    carry = tx::window<ct::shape<TH, 1>>(table, 0, TW - 1);
  }
}

void run(const uint8_t* image, unsigned* sums, unsigned* out, int height, int width, cudaStream_t stream) {
  const int bands = (height + TH - 1) / TH;
  sum_bands<<<dim3((width + 1023) / 1024, bands), 1, 0, stream>>>({image, height, width}, {sums, bands, width});
  scan_bands<<<(width + 31) / 32, 1, 0, stream>>>({sums, bands, width}, bands);
  integrate<<<bands, 1, 0, stream>>>(image, sums, out, height, width);
}
