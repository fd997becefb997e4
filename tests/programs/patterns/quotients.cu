// Divisions that share a divisor are rounded as single ones are, bit for bit.
#include <tile2cu/tile.h>

#include <limits>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;
constexpr int kRows = 32, kColumns = 128, kBlocks = 8, kSize = kBlocks * kRows * kColumns;

template <int Rows, int Columns, class T>
__tile__ auto tiles(T* data) {
  return ct::partition_view{ct::tensor_span{data, ct::shape<kBlocks * Rows, Columns>{}}, ct::shape<Rows, Columns>{}};
}

template <int Rows, int Columns>
__tile_global__ void divide(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ out) {
  const int i = ct::bid().x;
  tiles<kRows, kColumns>(out).store(tiles<kRows, kColumns>(a).load(i, 0) / tiles<Rows, Columns>(b).load(i, 0), i, 0);
}

__tile_global__ void divide_by_constant(const float* __restrict__ a, float* __restrict__ out) {
  tiles<kRows, kColumns>(out).store(tiles<kRows, kColumns>(a).load(ct::bid().x, 0) / 255.0f, ct::bid().x, 0);
}

/// Any significands. Zeros are frequent, and the second half also has the numbers at the ends of the range.
std::vector<double> numbers(int count, unsigned seed) {
  using Limits = std::numeric_limits<float>;
  const float extremes[] = {
      Limits::infinity(), Limits::quiet_NaN(), Limits::max(), Limits::denorm_min(), 3e-39f, 1e-19f, 1e19f};
  const auto significands = expect::integers(count, seed, 1 << 23, (1 << 24) - 1),
             kinds = expect::integers(count, seed + 1, 0, 99);
  return expect::table(1, count, [&](int /*row*/, int i) {
    const int kind = int(kinds[i]);
    const double size = kind >= 90                   ? 0
                        : kind < 7 && i >= count / 2 ? extremes[kind]
                                                     : std::ldexp(significands[i], kind - 68);
    return int(significands[i]) % 3 ? size : -size;
  });
}

void check(const char* name, const Buffer<float>& out, auto quotient) {
  expect::equal(name, out, kSize, [&](int /*row*/, int i) { return quotient(i); });
  const std::vector<double> got = out.read(name);
  bool has_signs = true;
  for (int i = 0; i < kSize; ++i) has_signs &= got[i] != 0 || std::signbit(got[i]) == std::signbit(quotient(i));
  expect::that(expect::label("%s: the signs of zeros", name), has_signs);
}

template <int Rows, int Columns>
void test(const char* name) {
  const auto a = numbers(kSize, 1), b = numbers(kBlocks * Rows * Columns, 3);
  const Buffer<float> device_a(a), device_b(b), out(kSize);
  divide<Rows, Columns><<<kBlocks, 1>>>(device_a.data(), device_b.data(), out.data());
  check(name, out, [&](int i) {
    return float(a[i]) / float(b[(i / (kRows * kColumns) * Rows + i / kColumns % Rows) * Columns + i % Columns]);
  });
}

int main() {
  test<kRows, 1>("by rows");
  test<1, kColumns>("by columns");
  test<1, 1>("by one number");

  const auto a = numbers(kSize, 5);
  const Buffer<float> device_a(a), out(kSize);
  divide_by_constant<<<kBlocks, 1>>>(device_a.data(), out.data());
  check("by a constant", out, [&](int i) { return float(a[i]) / 255.0f; });
  return expect::finish("quotients");
}
