// Conversions that pack several results into a word, and f16 and bf16 two at a time.
// nvcc compiles this cleanly
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <algorithm>
#include <limits>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

constexpr int N = 2048;

template <class From, class To>
__tile_global__ void saturate(const From* in, To* out) {
  ct::store(out + tx::arange<N>(), tx::saturate_cast<To>(ct::load(in + tx::arange<N>())));
}

template <class From, class To>
void test_saturation(const char* name) {
  const double low = std::numeric_limits<To>::min(), high = std::numeric_limits<To>::max();
  std::vector<double> values{low - 1, low, low + 1, high - 1, high, high + 1, -2e9, 2e9, 0, 7, 1 << 24};
  if (std::is_floating_point_v<From>)
    values.insert(values.end(), {0.5, 1.5, -0.5, -2.5, high + 0.5, high - 0.5, NAN, INFINITY, -INFINITY, 1e30});
  const auto value = [&](int, int i) { return values[i % values.size()]; };
  const expect::Buffer<From> in(expect::table(1, N, value));
  const expect::Buffer<To> out(N);
  saturate<<<1, 1>>>(in.data(), out.data());
  expect::equal(name, out, N, [&](int, int i) {
    return std::isnan(value(0, i)) ? 0 : std::clamp(std::nearbyint(value(0, i)), low, high);
  });
}

__tile_global__ void flags(const uint8_t* pixels, const bool* known, float gain, uint8_t* out) {
  const auto i = tx::arange<N>();
  ct::store(out + i, ct::element_cast<uint8_t>(ct::element_cast<float>(ct::load(pixels + i)) * gain > 50.0f));
  ct::store(out + N + i, ct::element_cast<uint8_t>(ct::load(known + i)));
}

void test_flags() {
  const auto values = expect::integers(N, 1, 0, 255), truths = expect::integers(N, 2, 0, 1);
  const expect::Buffer<uint8_t> pixels(values), known(truths), out(2 * N);
  flags<<<1, 1>>>(pixels.data(), reinterpret_cast<const bool*>(known.data()), 0.5f, out.data());
  expect::equal("flags", out, N, [&](int row, int i) { return row == 0 ? values[i] > 100 : truths[i]; });
}

template <class T>
__tile_global__ void halves(const T* first, const T* second, T scale, int rounds, T* out, float* wide) {
  const auto i = tx::arange<N>();
  const auto a = ct::load(first + i), b = ct::load(second + i);
  auto x = ct::fma(ct::abs(a), scale, -b);
  for (int round = 0; round < rounds; ++round) x = ct::min(ct::max(x - a * b, a), b + scale);
  ct::store(out + i, x);
  ct::store(wide + i, ct::element_cast<float>(x));
}

template <class T>
void test_halves(const char* name) {
  auto first = expect::integers(N, 3, -7, 7);
  const auto second = expect::integers(N, 4, -7, 7);
  first[5] = first[10] = NAN;
  const expect::Buffer<T> a(first), b(second), out(N);
  const expect::Buffer<float> wide(N);
  halves<<<1, 1>>>(a.data(), b.data(), T(3.0f), 2, out.data(), wide.data());
  const auto wanted = [&](int, int i) {
    double x = 3 * std::abs(first[i]) - second[i];
    for (int round = 0; round < 2; ++round) x = std::fmin(std::fmax(x - first[i] * second[i], first[i]), second[i] + 3);
    return x;
  };
  expect::equal(name, out, N, wanted);
  expect::equal(name, wide, N, wanted);
}

int main() {
  test_saturation<float, uint8_t>("float to u8");
  test_saturation<float, int8_t>("float to i8");
  test_saturation<int, uint8_t>("int to u8");
  test_saturation<int, int8_t>("int to i8");
  test_saturation<int, uint16_t>("int to u16");
  test_saturation<int, int16_t>("int to i16");
  test_flags();
  test_halves<__half>("f16");
  test_halves<__nv_bfloat16>("bf16");
  return expect::finish("packing");
}
