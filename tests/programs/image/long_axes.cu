// Positions that do not fit 32 bits once a border has folded them. Only the end of each row is in memory.
#include "planes.h"

constexpr int TH = 8, TW = 64, kHeight = 11, kStored = 3 * TW;

template <tx::border Border>
__tile_global__ void right_neighbours(const uint8_t* __restrict__ image, int* __restrict__ out, Size size) {
  using Tile = ct::shape<TH, TW>;
  const int y = ct::bid().y * TH, column = ct::bid().x * TW;
  auto halo = ct::element_cast<int>(
      tx::load_at<ct::shape<TH, TW + 8>, Border>(plane(image, size), y, size.width - kStored + column));
  tx::store_at(plane(out, {size.height, kStored, kStored}),
               tx::window<Tile>(halo, 0, 3) + 256 * tx::window<Tile>(halo, 0, 8), y, column);
}

template <tx::border Border>
void test(const char* name) {
  const Plane<uint8_t> stored({kHeight, kStored, kStored});
  for (const int width : {1 << 28, (1 << 28) + 16, (1 << 30) + 32, INT32_MAX - 15}) {
    const expect::Buffer<int> out(kHeight * kStored);
    right_neighbours<Border><<<dim3(kStored / TW, tiles(kHeight, TH)), 1>>>(stored.data() - (width - kStored),
                                                                            out.data(), {kHeight, width, kStored});
    expect::equal(expect::label("%s, width %d", name, width), out, kStored,
                  [&](int y, int x) { return stored.at(y, x + 3, Border) + 256 * stored.at(y, x + 8, Border); });
  }
}

int main() {
  test<tx::border::clamp>("clamp");
  test<tx::border::mirror>("mirror");
  return expect::finish("long axes");
}
