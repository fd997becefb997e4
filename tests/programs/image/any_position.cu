// Tiles at constant and at run-time columns, with each border, in registers and as halos.
#include "exact_images.h"

using enum tx::border;

constexpr int TH = 8, TW = 128, kHeight = 3 * TH, kWidth = 4 * TW, kAtRunTime = 1000;

enum class Form : uint8_t { direct, halo };

template <class T, size_t Channels, int Rows, int Columns>
using Pixels = std::conditional_t<Channels == 1, ct::shape<Rows, Columns>, ct::shape<Rows, Columns, Channels>>;

template <class T, size_t Channels, tx::border Down, tx::border Across, int Shift, Form How>
__tile_global__ void moved(tx::image<const T, Channels> in, tx::image<T, Channels> out, const int* right) {
  using Tile = Pixels<T, Channels, TH, TW>;
  using Read = std::conditional_t<How == Form::direct, Tile, Pixels<T, Channels, TH + 1, TW + 3>>;
  const int y = ct::bid().y * TH, x = ct::bid().x * TW, column = x + (Shift == kAtRunTime ? *right : Shift);
  if constexpr (Channels > 1) {
    tx::store_at(out, tx::load_at<Read, Down, Across, zero>(in, y - 3, column, 0), y, x, 0);
  } else if constexpr (How == Form::direct) {
    tx::store_at(out, tx::load_at<Read, Down, Across>(in, y - 3, column), y, x);
  } else {
    auto halo = tx::load_at<Read, Down, Across>(in, y - 3, column);
    auto plain = tx::load_at<Tile>(in, y, x);
    tx::store_at(out, ct::min(plain, ct::max(tx::window<Tile>(halo, 0, 0), tx::window<Tile>(halo, 1, 3))), y, x);
  }
}

template <class T, tx::border Down, tx::border Across, int Shift, Form How = Form::direct, size_t Channels = 1>
void test_load(const char* name) {
  constexpr int kChannels = Channels;
  int turn = 0;
  for (const Geometry size : kGeometries) {
    const ExactImage<T, Channels> image(size);
    const int shift = Shift == kAtRunTime ? 7 * turn++ - 21 : Shift;
    const expect::Buffer<int> right(std::vector<double>(1, shift));
    const expect::Buffer<T> out(kHeight * kWidth * kChannels);
    moved<T, Channels, Down, Across, Shift, How><<<dim3(kWidth / TW, kHeight / TH), 1>>>(
        image.view(), tx::image<T, Channels>{out.data(), kHeight, kWidth}, right.data());
    expect::equal(
        expect::label("%s, %d x %d", name, size.height, size.pitch), out, kWidth * kChannels, [&](int y, int i) {
          const auto at = [&](int dy, int dx) {
            return image.at(y - 3 + dy, i / kChannels + shift + dx, i % kChannels, Down, Across);
          };
          return How == Form::direct ? at(0, 0) : std::min(image.at(y, i, 0, zero, zero), std::max(at(0, 0), at(1, 3)));
        });
  }
}

template <class T, int Shift>
__tile_global__ void pasted(tx::image<const T> in, tx::image<T> out, const int* right) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  tx::store_at(out, tx::load_at<ct::shape<TH, TW>>(in, y, x), y, x + (Shift == kAtRunTime ? *right : Shift));
}

template <class T, int Shift>
void test_store(const char* name) {
  const ExactImage<T> image(kGeometries[0]);
  for (const int width : {400, 389, 5}) {
    const int shift = Shift == kAtRunTime ? width - 395 : Shift;
    const expect::Buffer<int> right(std::vector<double>(1, shift));
    const expect::Buffer<T> out(kHeight * width);
    pasted<T, Shift>
        <<<dim3(kWidth / TW, kHeight / TH), 1>>>(image.view(), tx::image<T>{out.data(), kHeight, width}, right.data());
    expect::equal(expect::label("%s, width %d", name, width), out, width,
                  [&](int y, int x) { return x < shift ? expect::untouched : image.at(y, x - shift, 0, zero, zero); });
  }
}

int main() {
  test_load<uint8_t, zero, zero, 3>("bytes at an odd column");
  test_load<uint8_t, wrap, clamp, kAtRunTime>("clamped bytes");
  test_load<uint16_t, symmetric, mirror, -1>("mirrored pixels");
  test_load<float, mirror, wrap, -1>("wrapped floats");
  test_load<float, zero, clamp, 0>("clamped floats");
  test_load<uint8_t, clamp, symmetric, -5, Form::direct, 3>("symmetric colours");
  test_load<uint8_t, zero, zero, kAtRunTime, Form::halo>("a moved halo");
  test_load<uint16_t, clamp, symmetric, kAtRunTime, Form::halo>("a moved symmetric halo");
  test_load<float, wrap, mirror, -2, Form::halo>("a mirrored halo");
  test_store<uint8_t, -3>("bytes to an odd column");
  test_store<uint16_t, kAtRunTime>("pixels to any column");
  return expect::finish("any position");
}
