// Long sums of positive products, which tensor cores would round down at every step.
#include <cuda_fp8.h>

#include "../products/matrices.h"

using fp8 = __nv_fp8_e4m3;
using expect::Buffer;

enum class Form { chained, two_steps, start_in_memory };

/// The first `M` rows of `a` times its first `N`, all `k` long.
template <int M, int N, int TK, Form F>
__tile_global__ void gram(const void* __restrict__ data, float* __restrict__ c, int k) {
#if __CUDA_ARCH__ >= 900
  const auto* a = static_cast<const fp8*>(data);
  const auto add_step = [&](int step, auto sum) {
    return ct::mma(load_tile<M, TK>(a, M, k, 0, step), load_tile<TK, N, Order::by_columns>(a, k, N, step, 0), sum);
  };
  const auto result = tiles_of<M, N>(c, M, N);
  const int steps = ct::ceildiv(k, TK);
  auto sum = zero_sums<M, N>();
  if constexpr (F == Form::chained) {
    for (int step : ct::irange(0, steps)) sum = add_step(step, sum);
  } else if constexpr (F == Form::two_steps) {
    for (int step = 0; step < steps; step += 2) sum = add_step(step + 1, add_step(step, sum));
  } else {
    result.store(sum, 0, 0);
    for (int step = 0; step < steps; ++step) result.store(add_step(step, result.load(0, 0)), 0, 0);
    return;
  }
  result.store(sum, 0, 0);
#endif
}

__tile_global__ void ask_for_fp8(int* answer) { *answer = __CUDA_ARCH__ >= 900; }

/// The products are multiples of 2^-6 up to 1, so a float sum is exact, and so is one of 128 terms in 14 bits.
template <int M, int N, int TK, Form F = Form::chained>
void test_fp8(const char* name, int k) {
  const auto entry = [](int row, int p) { return (row % 3 + p % 7) / 8.0; };
  const Buffer<fp8> a(expect::table(std::max(M, N), k, entry));
  const Buffer<float> c(M * N);
  gram<M, N, TK, F><<<1, 1>>>(a.data(), c.data(), k);
  const auto sums =
      expect::table(3, 3, [&](int i, int j) { return dot(entry, [&](int p, int r) { return entry(r, p); }, i, j, k); });
  expect::equal(name, c, N, [&](int i, int j) { return sums[i % 3 * 3 + j % 3]; });
}

constexpr int kSide = 64, kDepth = 2048;

template <int TK, bool Split>
__tile_global__ void float_gram(const float* __restrict__ a, float* __restrict__ c) {
  auto sum = zero_sums<kSide, kSide>();
  for (int step : ct::irange(0, ct::ceildiv(kDepth, TK))) {
    const auto rows = load_tile<kSide, TK>(a, kSide, kDepth, 0, step);
    sum = Split ? tx::mma_tf32x3(rows, ct::transpose(rows), sum) : ct::mma(rows, ct::transpose(rows), sum);
  }
  tiles_of<kSide, kSide>(c, kSide, kSide).store(sum, 0, 0);
}

void test_tf32x3() {
  const Matrix<float> a(kSide, kDepth, 1, Order::by_rows, 0, 1 << 20);
  const auto exact = expect::table(
      kSide, kSide, [&](int i, int j) { return dot(a, [&](int p, int r) { return a(r, p); }, i, j, kDepth); });
  const Buffer<float> c(kSide * kSide);
  const auto mean_error = [&] {
    const auto got = c.read("product");
    return expect::sum(0, kSide * kSide, [&](int i) { return std::fabs(got[i] / exact[i] - 1); }) / (kSide * kSide);
  };
  float_gram<16, false><<<1, 1>>>(a.data(), c.data());
  const double plain = mean_error();
  float_gram<32, true><<<1, 1>>>(a.data(), c.data());
  const double short_steps = mean_error();
  float_gram<80, true><<<1, 1>>>(a.data(), c.data());
  const double long_steps = mean_error();
  expect::that(expect::label("mma_tf32x3 is off by %.1e and %.1e, float by %.1e", short_steps, long_steps, plain),
               std::max(short_steps, long_steps) <= 2 * plain);
}

int main() {
  test_tf32x3();
  const Buffer<int> answer(1);
  ask_for_fp8<<<1, 1>>>(answer.data());
  if (answer.read("ask for fp8")[0] != 0) {
    test_fp8<64, 64, 128>("fp8", 2048);
    test_fp8<128, 256, 128>("fp8, in parts of the columns", 512);
    test_fp8<64, 24, 32>("fp8, short steps", 2000);
    test_fp8<64, 32, 608>("fp8, long steps", 1216);
    test_fp8<8, 64, 64, Form::two_steps>("fp8, swapped, two steps at a time", 2048);
    test_fp8<16, 16, 64>("fp8, mma.sync", 2048);
    test_fp8<64, 16, 128, Form::start_in_memory>("fp8, sum in memory", 1024);
  }
  return expect::finish("long_sums");
}
