// Filters of one channel: element types, borders, pitches, run-time offsets and chained stages.
#include "planes.h"

using enum tx::border;

template <tx::border Border, int R, int TH, int TW, class T>
__tile_global__ void weighted(const T* __restrict__ image, const float* __restrict__ weights, float* __restrict__ out,
                              Size size, int down, int right) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 2 * R, TW + 2 * R>, Border>(plane(image, size), y - R + down, x - R + right);
  auto sum = ct::zeros<ct::tile<float, ct::shape<TH, TW>>>();
  for (int dy = 0; dy <= 2 * R; ++dy) {
    for (int dx = 0; dx <= 2 * R; ++dx) {
      sum += weights[dy * (2 * R + 1) + dx] * ct::element_cast<float>(tx::window<ct::shape<TH, TW>>(halo, dy, dx));
    }
  }
  tx::store_at(plane(out, size), sum, y, x);
}

template <class T, tx::border Border, int R, int TH, int TW>
void test_weighted(const char* name, int down, int right) {
  const auto weights = expect::integers((2 * R + 1) * (2 * R + 1), R);
  const expect::Buffer<float> device_weights(weights);
  test_filter<T, float, TH, TW>(
      name,
      [&](dim3 grid, const T* image, float* out, Size size) {
        weighted<Border, R, TH, TW><<<grid, 1>>>(image, device_weights.data(), out, size, down, right);
      },
      [&](const auto& image, int y, int x) {
        return sum_around(R, [&](int dy, int dx) {
          return weights[(dy + R) * (2 * R + 1) + dx + R] * image.at(y + dy + down, x + dx + right, Border);
        });
      });
}

constexpr int TH = 16, TW = 64;
using Tile = ct::shape<TH, TW>;
using Halo = ct::shape<TH + 2, TW + 2>;

template <class In, class Out, class Want>
void test(const char* name, void (*kernel)(const In*, Out*, Size), Want want) {
  test_filter<In, Out, TH, TW>(
      name, [&](dim3 grid, const In* image, Out* out, Size size) { kernel<<<grid, 1>>>(image, out, size); }, want);
}

__tile_global__ void sobel(const uint8_t* __restrict__ image, uint8_t* __restrict__ out, Size size) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = ct::element_cast<int>(tx::load_at<Halo, clamp>(plane(image, size), y - 1, x - 1));
  auto across = tx::window<Tile>(halo, 0, 2) + 2 * tx::window<Tile>(halo, 1, 2) + tx::window<Tile>(halo, 2, 2) -
                tx::window<Tile>(halo, 0, 0) - 2 * tx::window<Tile>(halo, 1, 0) - tx::window<Tile>(halo, 2, 0);
  auto down = tx::window<Tile>(halo, 2, 0) + 2 * tx::window<Tile>(halo, 2, 1) + tx::window<Tile>(halo, 2, 2) -
              tx::window<Tile>(halo, 0, 0) - 2 * tx::window<Tile>(halo, 0, 1) - tx::window<Tile>(halo, 0, 2);
  tx::store_at(plane(out, size), tx::saturate_cast<uint8_t>((ct::abs(across) + ct::abs(down)) / 3), y, x);
}

int sobel_at(const Plane<uint8_t>& image, int y, int x) {
  const auto weigh = [&](int dy, int dx) { return (dy && dx ? 1 : 2) * image.at(y + dy, x + dx, clamp); };
  const int across = sum_around(1, [&](int dy, int dx) { return dx * weigh(dy, dx); });
  const int down = sum_around(1, [&](int dy, int dx) { return dy * weigh(dy, dx); });
  return std::min((std::abs(across) + std::abs(down)) / 3, 255);
}

template <class T>
std::vector<double> sorted_around(const Plane<T>& image, int y, int x, int radius, tx::border border, double fill = 0) {
  const int side = 2 * radius + 1;
  auto values =
      expect::table(side, side, [&](int v, int u) { return image.at(y + v - radius, x + u - radius, border, fill); });
  std::ranges::sort(values);
  return values;
}

__tile_global__ void erode(const uint16_t* __restrict__ image, uint16_t* __restrict__ out, Size size) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at_or<ct::shape<TH + 4, TW + 4>>(plane(image, size), 65535, y - 2, x - 2);
  auto least = tx::window<Tile>(halo, 0, 0);
  for (int tap = 1; tap < 25; ++tap) least = ct::min(least, tx::window<Tile>(halo, tap / 5, tap % 5));
  tx::store_at(plane(out, size), least, y, x);
}

__tile_global__ void dilate(const __half* __restrict__ image, __half* __restrict__ out, Size size) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at_or<Halo>(plane(image, size), -INFINITY, y - 1, x - 1);
  auto rows = tx::window<ct::shape<TH + 2, TW>>(halo, 0, 0);
  for (int dx = 1; dx < 3; ++dx) rows = ct::max(rows, tx::window<ct::shape<TH + 2, TW>>(halo, 0, dx));
  auto most = tx::window<Tile>(rows, 0, 0);
  for (int dy = 1; dy < 3; ++dy) most = ct::max(most, tx::window<Tile>(rows, dy, 0));
  tx::store_at(plane(out, size), most, y, x);
}

template <class T>
__tile_global__ void spread(const T* __restrict__ image, float* __restrict__ out, Size size) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<Halo>(plane(image, size), y - 1, x - 1);
  auto least = tx::window<Tile>(halo, 0, 0), most = least;
  for (int tap = 1; tap < 9; ++tap) {
    least = ct::min(least, tx::window<Tile>(halo, tap / 3, tap % 3));
    most = ct::max(most, tx::window<Tile>(halo, tap / 3, tap % 3));
  }
  tx::store_at(plane(out, size), ct::element_cast<float>(most) - ct::element_cast<float>(least), y, x);
}

// Each column of three is sorted once, and serves three pixels.
__tile_global__ void median(const uint8_t* __restrict__ image, uint8_t* __restrict__ out, Size size) {
  using Rows = ct::shape<TH, TW + 2>;
  auto least = [](auto a, auto b, auto c) { return ct::min(ct::min(a, b), c); };
  auto most = [](auto a, auto b, auto c) { return ct::max(ct::max(a, b), c); };
  auto middle = [](auto a, auto b, auto c) { return ct::max(ct::min(a, b), ct::min(ct::max(a, b), c)); };
  auto across = [](auto f, auto t) {
    return f(tx::window<Tile>(t, 0, 0), tx::window<Tile>(t, 0, 1), tx::window<Tile>(t, 0, 2));
  };
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<Halo, mirror>(plane(image, size), y - 1, x - 1);
  auto a = tx::window<Rows>(halo, 0, 0), b = tx::window<Rows>(halo, 1, 0), c = tx::window<Rows>(halo, 2, 0);
  auto result = middle(across(most, least(a, b, c)), across(middle, middle(a, b, c)), across(least, most(a, b, c)));
  tx::store_at(plane(out, size), result, y, x);
}

template <int H, int W>
__tile__ auto laplacian(auto halo) {
  auto at = [&](int dy, int dx) { return tx::window<ct::shape<H, W>>(halo, 1 + dy, 1 + dx); };
  return at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4.0f * at(0, 0);
}

// As two kernels would compute it: the first stage's result is zero outside the image.
__tile_global__ void laplacian_twice(const float* __restrict__ image, float* __restrict__ out, Size size) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 4, TW + 4>>(plane(image, size), y - 2, x - 2);
  auto once = ct::select(tx::inside<Halo>(plane(image, size), y - 1, x - 1), laplacian<TH + 2, TW + 2>(halo), 0.0f);
  tx::store_at(plane(out, size), laplacian<TH, TW>(once), y, x);
}

double laplacian_of(int y, int x, auto f) {
  return f(y - 1, x) + f(y + 1, x) + f(y, x - 1) + f(y, x + 1) - 4 * f(y, x);
}

// The loop's length, and so each window's place, is known only at run time.
__tile_global__ void diagonal_sum(const float* __restrict__ image, float* __restrict__ out, Size size) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 7, TW + 7>, wrap>(plane(image, size), y, x);
  auto sum = ct::zeros<ct::tile<float, Tile>>();
  for (int d : ct::irange(0, size.height % 8)) sum += tx::window<Tile>(halo, d, 7 - d);
  tx::store_at(plane(out, size), sum, y, x);
}

int main() {
  test_weighted<float, zero, 3, 16, 128>("f32, zero", 0, 0);
  test_weighted<float, mirror, 1, 7, 50>("f32, mirror, shifted", -3, 5);
  test_weighted<__half, clamp, 2, 16, 64>("f16, clamp, shifted", 1, -7);
  test_weighted<uint16_t, zero, 1, 16, 64>("u16, zero, shifted", 20, -67);
  test_weighted<uint8_t, wrap, 2, 8, 128>("u8, wrap, shifted", -60, 301);

  test("sobel", sobel, sobel_at);
  test("erode", erode, [](auto& image, int y, int x) { return sorted_around(image, y, x, 2, zero, 65535).front(); });
  test("dilate", dilate, [](auto& image, int y, int x) { return sorted_around(image, y, x, 1, clamp).back(); });
  const auto spread_at = [](auto& image, int y, int x) {
    const auto values = sorted_around(image, y, x, 1, zero);
    return values.back() - values.front();
  };
  test("spread of signed bytes", spread<int8_t>, spread_at);
  test("spread of signed shorts", spread<int16_t>, spread_at);
  test("median", median, [](auto& image, int y, int x) { return sorted_around(image, y, x, 1, mirror)[4]; });
  test("laplacian twice", laplacian_twice, [](auto& image, int y, int x) {
    return laplacian_of(y, x, [&](int v, int u) {
      return image.contains(v, u) ? laplacian_of(v, u, [&](int t, int s) { return image.at(t, s); }) : 0;
    });
  });
  test("diagonal sum", diagonal_sum, [](auto& image, int y, int x) {
    return expect::sum(0, image.size().height % 8, [&](int d) { return image.at(y + d, x + 7 - d, wrap); });
  });
  return expect::finish("filters");
}
