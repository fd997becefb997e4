// Bilinear resizing of an 8-bit RGB image by any factor, with weights of 11 bits.
// try: -DTH=16 -DTW=64
// try: -DTH=8 -DTW=128
// try: -DTH=4 -DTW=128
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

// The first of the two source pixels of each position, and the weight of the second.
template <class T>
__tile__ auto source(T position, int step, int length) {
  auto fixed = ct::min(ct::max(position * step + step / 2 - 32768, 0), (length - 1) << 16);
  auto first = ct::min(fixed >> 16, length - 2);
  return tx::pair{first, (fixed - (first << 16)) >> 5};
}

__tile_global__ void resize_rgb(const uint8_t* __restrict__ image, int height, int width, uint8_t* __restrict__ out,
                                int out_height, int out_width, int step_y, int step_x) {
  constexpr ct::integral_constant<3> channels;
  const ct::tensor_span input{image, ct::extents{height, width, channels}};
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto [row, down] = source(tx::arange<TH, 0, 3>(y), step_y, height);
  auto [column, right] = source(tx::arange<TW, 1, 3>(x), step_x, width);
  auto pixel = [&](int dy, int dx) {
    return ct::element_cast<int>(tx::load_gather(input, row + dy, column + dx, tx::arange<3, 2, 3>()));
  };
  auto blend = [](auto a, auto b, auto weight) { return a * (2048 - weight) + b * weight; };
  auto sum = blend(blend(pixel(0, 0), pixel(0, 1), right), blend(pixel(1, 0), pixel(1, 1), right), down);
  tx::store_at(ct::tensor_span{out, ct::extents{out_height, out_width, channels}},
               ct::element_cast<uint8_t>((sum + (1 << 21)) >> 22), y, x, 0);
}

void run(const uint8_t* image, int height, int width, uint8_t* out, int out_height, int out_width,
         cudaStream_t stream) {
  resize_rgb<<<dim3((out_width + TW - 1) / TW, (out_height + TH - 1) / TH), 1, 0, stream>>>(
      image, height, width, out, out_height, out_width, (height << 16) / out_height, (width << 16) / out_width);
}
