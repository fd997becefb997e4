// What follows a product along its rows: maxima of scaled sums, and divisions that must stay exact.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <cmath>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;

constexpr int kSide = 64, kDepth = 16;
using Square = ct::tile<float, ct::shape<kSide, kSide>>;

template <int Rows, int Columns, class T>
__tile__ auto whole(T* data) {
  return ct::partition_view{ct::tensor_span{data, ct::shape<Rows, Columns>{}}, ct::shape<Rows, Columns>{}};
}

__tile__ Square product(const __half* a, const __half* b) {
  return ct::mma(whole<kSide, kDepth>(a).load(0, 0), whole<kDepth, kSide>(b).load(0, 0), ct::zeros<Square>());
}

__tile_global__ void scaled_maxima(const __half* a, const __half* b, float* out, float scale) {
  auto is_visible = ct::iota<ct::tile<int, ct::shape<1, kSide>>>() <= ct::iota<ct::tile<int, ct::shape<kSide, 1>>>();
  whole<kSide, 1>(out).store(ct::reduce_max<1>(ct::select(is_visible, product(a, b) * scale, -INFINITY)), 0, 0);
}

[[cutile::hint(0, dependent_launch = true)]]
__tile_global__ void quotients(const __half* a, const __half* b, const float* divisors, float* out, float scale) {
  whole<kSide, kSide>(out).store(product(a, b) * scale / whole<kSide, 1>(divisors).load(0, 0), 0, 0);
}

int main() {
  const auto a = expect::integers(kSide * kDepth, 1), b = expect::integers(kDepth * kSide, 2);
  Buffer<__half> da(a), db(b);
  const auto sum = [&](int row, int column) {
    return static_cast<float>(
        expect::sum(0, kDepth, [&](int k) { return a[row * kDepth + k] * b[k * kSide + column]; }));
  };

  for (const float scale : {0.3f, -0.3f, 0.0f, 1e30f}) {
    Buffer<float> out(kSide);
    scaled_maxima<<<1>>>(da.data(), db.data(), out.data(), scale);
    expect::equal(expect::label("maxima at %g", scale), out, 1, [&](int row, int /*column*/) {
      float largest = -INFINITY;
      for (int column = 0; column <= row; ++column) largest = std::fmax(largest, sum(row, column) * scale);
      return largest;
    });
  }

  // Some of the divisors and scales are too large or small for the quick way.
  std::vector<double> divisors;
  for (int row = 0; row < kSide; ++row) {
    divisors.push_back(std::ldexp(row % 2 ? 1.9999999f : -1 - 0.0137f * static_cast<float>(row),
                                  row < 32 ? row - 16 : 79 - row * 5 % 16 * 10));
  }
  Buffer<float> device_divisors(divisors);
  for (const float scale : {0.7f, -3.3f, 1e-30f, 1e12f}) {
    Buffer<float> out(kSide * kSide);
    quotients<<<1>>>(da.data(), db.data(), device_divisors.data(), out.data(), scale);
    expect::equal(expect::label("quotients at %g", scale), out, kSide,
                  [&](int row, int column) { return sum(row, column) * scale / static_cast<float>(divisors[row]); });
  }
  return expect::finish("rows");
}
