// Operations that must each round by themselves. Only a GPU fuses, so there these could fail.
// nvcc compiles this cleanly
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;
using Square = ct::shape<64, 64>;

enum class Softmax { shared_product, repeated_product, masked, online };

template <Softmax Form>
__tile_global__ void weights(const __half* __restrict__ q, float* __restrict__ out, float scale, int steps) {
  const auto at = ct::iota<ct::tile<int, Square>>();
  const auto queries = ct::load(q + at);
  const auto raw = ct::mma(queries, ct::transpose(ct::load(q + 64 * 64 + at)), ct::zeros<ct::tile<float, Square>>());
  if constexpr (Form == Softmax::shared_product) {
    const auto scores = raw * scale;
    ct::store(out + at, ct::exp2(scores - ct::reduce_max<1>(scores)));
  } else if constexpr (Form == Softmax::repeated_product) {
    ct::store(out + at, ct::exp(raw * scale - ct::reduce_max<1>(raw) * scale));
  } else if constexpr (Form == Softmax::masked) {
    const auto scores = ct::select(at < 64 * 64 * steps, scale * raw, -INFINITY);
    ct::store(out + at, ct::exp2(-ct::reduce_max<1>(scores) + scores));
  } else {
    auto peak = ct::full<ct::tile<float, ct::shape<64, 1>>>(-INFINITY);
    for (int step = 0; step < steps; ++step) {
      const auto keys = ct::load(q + 64 * 64 + at + step);
      const auto products = ct::mma(queries, ct::transpose(keys), ct::zeros<ct::tile<float, Square>>());
      peak = ct::max(peak, ct::reduce_max<1>(products) * scale);
      ct::store(out + at, ct::exp2(products * scale - peak));
    }
  }
}

template <Softmax Form>
void test_softmax(const char* name) {
  // The scores of a row are equal, and go up to 9 * 2^32, where the rounding error of their scaling is beyond the range
  // of exp. One thread holds small rows and large ones.
  const Buffer<__half> q(
      expect::table(129, 64, [](int row, int) { return std::ldexp(24576, row < 64 ? -(row * 5 % 32) : 0); }));
  for (const float scale : {0.18033688F, 0.17F, 0.3F}) {
    const Buffer<float> out(64 * 64);
    weights<Form><<<1, 1>>>(q.data(), out.data(), scale, 2);
    expect::within(name, out, 64, 1e-6, [](int, int) { return 1; });
  }
}

constexpr int kCount = 128;

/// Each result is x * y - y * x.
template <class T>
__tile_global__ void named_modes(const T* x, const T* y, const T* x_again, T* out) {
  constexpr ct::round_ties_to_even_t nearest{};
  const auto i = tx::arange<kCount>();
  const auto a = ct::load(x + i), b = ct::load(y + i), c = ct::load(x_again + i), d = ct::load(x_again + i + kCount);
  ct::store(out + i, ct::sub(ct::mul(a, b, nearest), ct::mul(b, c, nearest), nearest));
  ct::store(out + kCount + i, ct::sub(d * b, b * ct::load(x + i + kCount), nearest));
}

__tile_global__ void intrinsics(const float* x, const double* y, double* out) {
  out[0] = __fadd_rn(__fmul_rn(x[0], x[1]), -__fmul_rn(x[2], x[3]));
  out[1] = __dsub_rn(__dmul_rn(y[0], y[1]), __dmul_rn(y[2], y[3]));
}

[[cutile::hint(0, fuse_multiply_add = false)]]
__tile_global__ void hinted(const float* x, const float* y, const float* x_again, float* out) {
  const auto i = tx::arange<kCount>();
  const auto b = ct::load(y + i);
  ct::store(out + i, ct::load(x + i) * b - b * ct::load(x_again + i));
  // Rows (x, -x) times the column (y, y).
  const auto rows =
      ct::cat<1>(ct::load(x + tx::arange<kCount, 0, 2>()), -ct::load(x_again + tx::arange<kCount, 0, 2>()));
  const auto sums = ct::matmul(rows, ct::load(y + tx::arange<2, 0, 2>() * 0));
  ct::store(out + kCount + tx::arange<kCount, 0, 2>(), sums);
}

/// The variance of equal numbers must not come out negative.
__tile_global__ void deviation(const float* mean, const float* mean_square, float* out) {
  const auto i = tx::arange<kCount>();
  const auto m = ct::load(mean + i);
  ct::store(out + i, ct::sqrt(ct::load(mean_square + i) - m * m));
}

std::vector<double> fractions(int first) {
  return expect::table(2, kCount, [=](int, int i) { return 1.0 / (first + i); });
}

template <class T>
void test_named_modes(const char* name) {
  const Buffer<T> x(fractions(3)), y(fractions(7)), out(2 * kCount);
  named_modes<<<1, 1>>>(x.data(), y.data(), x.data(), out.data());
  expect::equal(name, out, kCount, [](int, int) { return 0; });
}

void test_cancelling_products() {
  const Buffer<float> x(fractions(3)), y(fractions(7)), out(2 * kCount);
  hinted<<<1, 1>>>(x.data(), y.data(), x.data(), out.data());
  expect::equal("fuse_multiply_add = false", out, kCount, [](int, int) { return 0; });

  const std::vector<double> factors{1.0 / 3, 1.0 / 7, 1.0 / 7, 1.0 / 3};
  const Buffer<float> floats(factors);
  const Buffer<double> doubles(factors), differences(2);
  intrinsics<<<1, 1>>>(floats.data(), doubles.data(), differences.data());
  expect::equal("_rn intrinsics", differences, {0, 0});

  const Buffer<float> squares(expect::table(1, kCount, [](int, int i) {
    const auto mean = static_cast<float>(1.0 / (3 + i));
    return mean * mean;
  }));
  const Buffer<float> deviations(kCount);
  deviation<<<1, 1>>>(x.data(), squares.data(), deviations.data());
  expect::equal("deviation of equal numbers", deviations, kCount, [](int, int) { return 0; });
}

template <class T>
__tile_global__ void multiply_add(const T* in, T* out) {
  ct::store(out, ct::fma(ct::load(in), ct::load(in + 1), ct::load(in + 2)));
}

/// `a * b` is a tie in 16 bits, and `c` too small to show in a float.
template <class T>
void test_single_rounding(const char* name, double a, double b, double c, double want) {
  const Buffer<T> in({a, b, c}), out(1);
  multiply_add<<<1, 1>>>(in.data(), out.data());
  expect::equal(name, out, {want});
}

int main() {
  test_softmax<Softmax::shared_product>("softmax of one product");
  test_softmax<Softmax::repeated_product>("softmax with a scaled maximum");
  test_softmax<Softmax::masked>("masked softmax");
  test_softmax<Softmax::online>("online softmax");
  test_named_modes<float>("named modes in float");
  test_named_modes<double>("named modes in double");
  test_named_modes<__half>("named modes in half");
  test_cancelling_products();
  test_single_rounding<__half>("fma in half", 3, 683, 0x1p-14, 2050);
  test_single_rounding<__nv_bfloat16>("fma in bfloat16", 7, 37, -0x1p-20, 258);
  return expect::finish("fusing");
}
