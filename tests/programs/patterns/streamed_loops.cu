// Light loops, whose loads run ahead: for any number of iterations, and never past a store that they must follow.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using expect::Buffer;
constexpr int TH = 8, TW = 128;
using Band = ct::shape<TH, TW>;
using Floats = ct::tile<float, Band>;

template <class T>
__tile__ auto matrix(T* data, int rows, int columns) {
  return ct::tensor_span{data, ct::extents{rows, columns}};
}

__tile_global__ void column_dots(const float* __restrict__ a, const int16_t* __restrict__ b, float* __restrict__ out,
                                 int rows, int columns) {
  const int x = ct::bid().x * TW;
  auto sum = ct::zeros<Floats>();
  for (int y : ct::irange(0, rows, TH)) {
    sum += tx::load_at<Band>(matrix(a, rows, columns), y, x) *
           ct::element_cast<float>(tx::load_at<Band>(matrix(b, rows, columns), y, x));
  }
  tx::store_at(matrix(out, 1, columns), ct::sum<0>(sum), 0, x);
}

__tile_global__ void column_minima(const float* __restrict__ a, float* __restrict__ out, int rows, int columns) {
  const int x = ct::bid().x * TW;
  auto least = ct::full<Floats>(1000.0f);
  for (int y : ct::irange(0, rows, TH))
    least = ct::min(least, tx::load_at_or<Band>(matrix(a, rows, columns), 1000.0f, y, x));
  tx::store_at(matrix(out, 1, columns), ct::reduce_min<0>(least), 0, x);
}

// Each iteration reads what the one before has stored.
__tile_global__ void running_bands(float* data, int rows, int columns) {
  const int x = ct::bid().x * TW;
  const auto all = matrix(data, rows, columns);
  for (int y : ct::irange(TH, rows, TH))
    tx::store_at(all, tx::load_at<Band>(all, y - TH, x) + tx::load_at<Band>(all, y, x), y, x);
}

// The second loop takes over the first one's buffers.
__tile_global__ void centred(const float* __restrict__ a, float* __restrict__ out, int rows, int columns) {
  const int x = ct::bid().x * TW;
  auto sum = ct::zeros<Floats>();
  for (int y : ct::irange(0, rows, TH)) sum += tx::load_at<Band>(matrix(a, rows, columns), y, x);
  const auto total = ct::sum<0>(sum);
  for (int y : ct::irange(0, rows, TH))
    tx::store_at(matrix(out, rows, columns), tx::load_at<Band>(matrix(a, rows, columns), y, x) - total, y, x);
}

void test(int rows, int columns) {
  const auto a = expect::integers(rows * columns, 1, 1, 9), b = expect::integers(rows * columns, 2);
  const Buffer<float> device_a(a), dots(columns), minima(columns), bands(a), differences(rows * columns);
  const Buffer<int16_t> device_b(b);
  const unsigned grid = (columns + TW - 1) / TW;
  const auto label = [&](const char* name) { return expect::label("%s, %d x %d", name, rows, columns); };
  const auto at = [&](int y, int x) { return a[y * columns + x]; };

  column_dots<<<grid, 1>>>(device_a.data(), device_b.data(), dots.data(), rows, columns);
  expect::equal(label("dots"), dots, columns, [&](int /*row*/, int x) {
    return expect::sum(0, rows, [&](int y) { return at(y, x) * b[y * columns + x]; });
  });

  column_minima<<<grid, 1>>>(device_a.data(), minima.data(), rows, columns);
  expect::equal(label("minima"), minima, columns, [&](int /*row*/, int x) {
    double least = 1000;
    for (int y = 0; y < rows; ++y) least = std::min(least, at(y, x));
    return least;
  });

  running_bands<<<grid, 1>>>(bands.data(), rows, columns);
  expect::equal(label("running bands"), bands, columns, [&](int y, int x) {
    return expect::sum(0, y / TH + 1, [&](int band) { return at(band * TH + y % TH, x); });
  });

  centred<<<grid, 1>>>(device_a.data(), differences.data(), rows, columns);
  expect::equal(label("centred"), differences, columns,
                [&](int y, int x) { return at(y, x) - expect::sum(0, rows, [&](int row) { return at(row, x); }); });
}

int main() {
  for (const int rows : {1, 16, 23, 32, 75}) test(rows, 200);
  test(43, 131);
  return expect::finish("streamed loops");
}
