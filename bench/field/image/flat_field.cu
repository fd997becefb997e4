// Unpacks 12-bit pixels, two in three bytes with the low bits first, and corrects each column's offset and gain.
// try: -DTH=16 -DTW=512
// try: -DTH=8 -DTW=256
// try: -DTH=8 -DTW=1024
// try: -DTH=8 -DTW=256 --hint num_worker_warps_per_cta=2
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

__tile_global__ void flat_field(const uint8_t* __restrict__ packed, const float* __restrict__ dark,
                                const float* __restrict__ gain, uint16_t* __restrict__ out, int height, int width) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto bytes =
      tx::load_at<ct::shape<TH, TW / 2 * 3>>(tx::span<const uint8_t, 2>{packed, height, width / 2 * 3}, y, x / 2 * 3);
  auto triples = ct::reshape<ct::shape<TH, TW / 2, 3>>(ct::element_cast<int>(bytes));
  auto byte = [&](int i) { return ct::extract<ct::shape<TH, TW / 2, 1>>(triples, 0, 0, i); };
  auto pairs = ct::cat<2>(byte(0) | (byte(1) & 15) << 8, byte(1) >> 4 | byte(2) << 4);
  auto raw = ct::element_cast<float>(ct::reshape<ct::shape<TH, TW>>(pairs));
  auto of_columns = [&](const float* p) { return tx::load_at<ct::shape<TW>>(tx::span<const float, 1>{p, width}, x); };
  auto corrected = (raw - of_columns(dark)) * of_columns(gain);
  tx::store_at(tx::span<uint16_t, 2>{out, height, width}, tx::saturate_cast<uint16_t>(corrected), y, x);
}

void run(const uint8_t* packed, const float* dark, const float* gain, uint16_t* out, int height, int width,
         cudaStream_t stream) {
  flat_field<<<dim3((width + TW - 1) / TW, (height + TH - 1) / TH), 1, 0, stream>>>(packed, dark, gain, out, height,
                                                                                    width);
}
