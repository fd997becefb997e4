// Operands that are unpacked, converted, padded, rounded or shared on their way to a product.
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <cuda_tf32.h>

#include <cmath>
#include <numeric>

#include "plain_product.h"

using enum Order;
using bf16 = __nv_bfloat16;

constexpr int kDepth = 64;

// Each word holds 8 numbers of 4 bits, which are stored with an offset of 8 or in two's complement.
template <class T, int TM, bool IsSigned>
__tile_global__ void four_bits(const T* __restrict__ a, const int* __restrict__ words, float* __restrict__ c,
                               Size size) {
  const int j = ct::bid().y;
  auto acc = zero_sums<TM, 64>();
  for (int step : ct::irange(0, size.k / kDepth)) {
    auto packed =
        ct::reshape<ct::shape<64, kDepth / 8, 1>>(load_tile<64, kDepth / 8>(words, size.n, size.k / 8, j, step));
    auto bits = ct::reshape<ct::shape<64, kDepth>>(packed >> 4 * tx::arange<8, 2, 3>() & 15);
    auto weights = ct::element_cast<T>((IsSigned ? bits ^ 8 : bits) - 8) * T(0.5F);
    acc = ct::mma(load_tile<TM, kDepth>(a, size.m, size.k, 0, step), ct::transpose(weights), acc);
  }
  tiles_of<TM, 64>(c, size.m, size.n).store_masked(acc, 0, j);
}

template <class T, int TM, bool IsSigned>
void test_four_bits(const char* name) {
  const Size size{TM - 3, 72, 4 * kDepth};
  const Matrix<T> a(size.m, size.k, 1);
  const auto word = [](int i) { return static_cast<unsigned>(i + 1) * 2654435761U; };
  std::vector<double> words(size.n * size.k / 8);
  for (int i = 0; i < std::ssize(words); ++i) words[i] = static_cast<int>(word(i));
  const expect::Buffer<int> packed(words);
  const expect::Buffer<float> c(size.m * size.n);
  four_bits<T, TM, IsSigned><<<dim3(1, tiles(size.n, 64)), 1>>>(a.data(), packed.data(), c.data(), size);
  const auto b = [&](int p, int j) {
    const int bits = static_cast<int>(word((j * size.k + p) / 8) >> p % 8 * 4 & 15);
    return ((IsSigned ? bits ^ 8 : bits) - 8) * 0.5;
  };
  expect::equal(name, c, size.n, [&](int i, int j) { return dot(a, b, i, j, size.k); });
}

template <class T, Order O, class A, class B>
__tile_global__ void converted(const A* __restrict__ a, const B* __restrict__ b, float* __restrict__ c, Size size) {
  auto acc = zero_sums<64, 64>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, 32))) {
    acc = ct::mma(ct::element_cast<T>(load_tile<64, 32>(a, size.m, size.k, 0, step)),
                  ct::element_cast<T>(load_tile<32, 64, O>(b, size.k, size.n, step, 0)), acc);
  }
  tiles_of<64, 64>(c, size.m, size.n).store_masked(acc, 0, 0);
}

template <class T, class Byte, Order O>
void test_bytes(const char* name, int low, int high) {
  const Size size{60, 48, 80};
  const Matrix<T> a(size.m, size.k, 1);
  const Matrix<Byte> b(size.k, size.n, 2, O, low, high);
  const expect::Buffer<float> c(size.m * size.n);
  converted<T, O><<<1, 1>>>(a.data(), b.data(), c.data(), size);
  expect::equal(name, c, size.n, [&](int i, int j) { return dot(a, b, i, j, size.k); });
}

// Numbers from 2048 on are even in tf32, and the odd ones are ties.
void test_rounding() {
  for (const Size size : {Size{60, 48, 72}, Size{60, 48, 71}}) {
    const Matrix<float> a(size.m, size.k, 1, by_rows, 2048, 2080), b(size.k, size.n, 2, by_columns);
    const expect::Buffer<float> c(size.m * size.n);
    converted<__nv_tf32, by_columns><<<1, 1>>>(a.data(), b.data(), c.data(), size);
    const auto rounded = [&](int i, int p) { return 2 * std::nearbyint(a(i, p) / 2); };
    expect::equal(size.label("tf32"), c, size.n, [&](int i, int j) { return dot(rounded, b, i, j, size.k); });
  }
}

// Attention without its softmax, for heads of 72 and sequences that lie end to end. `starts` count from `middle`.
__tile_global__ void packed_heads(const __half* __restrict__ middle, const int* __restrict__ starts,
                                  float* __restrict__ out) {
  constexpr int D = 72;
  const int sequence = ct::bid().x, length = starts[sequence + 1] - starts[sequence];
  const tx::span<const __half, 2> rows{middle + starts[sequence] * D, length, D};
  auto queries = tx::load_at<ct::shape<64, D>>(rows, 0, 0);
  auto acc = zero_sums<64, D>();
  for (int first : ct::irange(0, length, 32)) {
    auto keys = tx::load_at<ct::shape<32, D>>(rows, first, 0), values = tx::load_at<ct::shape<32, D>>(rows, first, 0);
    acc = ct::mma(ct::element_cast<__half>(ct::mma(queries, ct::transpose(keys), zero_sums<64, 32>())), values, -acc);
  }
  tx::store_at(tx::span<float, 2>{out + sequence * 64 * D, 64, D}, acc, 0, 0);
}

void test_packed_heads() {
  constexpr int kWidth = 72, kMiddle = 50;
  const std::vector<double> starts{-kMiddle, -10, -10, 87, 92};
  const Matrix<__half> x(kMiddle + 92, kWidth, 1, by_rows, -1, 1);
  const expect::Buffer<int> on_device(starts);
  const expect::Buffer<float> out(4 * 64 * kWidth);
  packed_heads<<<4, 1>>>(x.data() + kMiddle * kWidth, on_device.data(), out.data());
  expect::equal("packed heads", out, kWidth, [&](int row, int d) {
    const int first = kMiddle + static_cast<int>(starts[row / 64]), i = row % 64;
    const int length = static_cast<int>(starts[row / 64 + 1] - starts[row / 64]);
    return expect::sum(0, i < length ? length : 0, [&](int j) {
      const double score = expect::sum(0, kWidth, [&](int p) { return x(first + i, p) * x(first + j, p); });
      return score * x(first + j, d) * (((length - 1) / 32 - j / 32) % 2 == 0 ? 1 : -1);
    });
  });
}

// The real parts are the first half of each array.
__tile_global__ void complex_product(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
                                     int k) {
  auto re = zero_sums<64, 32>(), im = re;
  for (int step : ct::irange(0, k / 8)) {
    auto xr = load_tile<64, 8>(a, 128, k, 0, step), xi = load_tile<64, 8>(a, 128, k, 1, step);
    auto yr = load_tile<8, 32, by_columns>(b, k, 64, step, 0), yi = load_tile<8, 32, by_columns>(b, k, 64, step, 1);
    re = ct::mma(xi, -yi, ct::mma(xr, yr, re));
    im = ct::mma(xi, yr, ct::mma(xr, yi, im));
  }
  tiles_of<64, 32>(c, 128, 32).store(re, 0, 0);
  tiles_of<64, 32>(c, 128, 32).store(im, 1, 0);
}

void test_complex() {
  constexpr int kTerms = 40;
  const Matrix<float> a(128, kTerms, 1), b(kTerms, 64, 2, by_columns);
  const expect::Buffer<float> c(128 * 32);
  complex_product<<<1, 1>>>(a.data(), b.data(), c.data(), kTerms);
  expect::equal("complex", c, 32, [&](int i, int j) {
    return i < 64 ? dot(a, b, i, j, kTerms) - dot(a, b, i + 64, j + 32, kTerms)
                  : dot(a, b, i, j, kTerms) + dot(a, b, i - 64, j + 32, kTerms);
  });
}

// No copy can read constant memory, and none can pad with 1. So these stay with the threads, beside a product.
__constant__ float offsets[32 * 64];

__tile_global__ void without_copies(const __nv_tf32* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
                                    int k) {
  auto acc = zero_sums<64, 32>();
  for (int first : ct::irange(0, k, 32)) {
    auto right = tx::load_at_or<ct::shape<32, 32>>(tx::span<const float, 2>{b, 32, k}, 1.0F, 0, first);
    acc = ct::mma(load_tile<64, 32>(a, 64, 96, 0, first / 32), ct::transpose(ct::element_cast<__nv_tf32>(right)), acc);
    acc += ct::load(offsets + ct::iota<ct::tile<int, ct::shape<64, 32>>>() + first / 96);
  }
  tiles_of<64, 32>(c, 64, 32).store(acc, 0, 0);
}

void test_without_copies() {
  constexpr int kTerms = 72;
  const Matrix<__nv_tf32> a(64, 96, 1);
  const Matrix<float> b(kTerms, 32, 2, by_columns);
  std::vector<float> numbers(32 * 64);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  cudaMemcpyToSymbol(offsets, numbers.data(), sizeof(offsets));
  const expect::Buffer<float> c(64 * 32);
  without_copies<<<1, 1>>>(a.data(), b.data(), c.data(), kTerms);
  const auto padded = [&](int p, int j) { return p < kTerms ? b(p, j) : 1; };
  expect::equal("without copies", c, 32, [&](int i, int j) { return dot(a, padded, i, j, 96) + 3 * (i * 32 + j); });
}

// The first operand stays in registers, and has another type than the second.
template <class A, class B, class Sum>
__tile_global__ void mixed_bytes(const Sum* __restrict__ a, const B* __restrict__ b, Sum* __restrict__ c, Size size) {
  auto acc = ct::zeros<ct::tile<Sum, ct::shape<64, 64>>>();
  for (int step : ct::irange(0, size.k / kDepth)) {
    auto left = ct::element_cast<A>(ct::abs(load_tile<64, kDepth>(a, size.m, size.k, 0, step)) * 48);
    acc = ct::mma(left, ct::transpose(load_tile<64, kDepth>(b, size.n, size.k, 0, step)), acc);
  }
  tiles_of<64, 64>(c, size.m, size.n).store_masked(acc, 0, 0);
}

template <class A, class B, class Sum>
void test_mixed_bytes(const char* name) {
  const Size size{64, 64, 2 * kDepth};
  const Matrix<Sum> a(size.m, size.k, 1);
  const Matrix<B> b(size.k, size.n, 2, by_columns);
  const expect::Buffer<Sum> c(size.m * size.n);
  mixed_bytes<A, B><<<1, 1>>>(a.data(), b.data(), c.data(), size);
  const auto left = [&](int i, int p) { return std::abs(a(i, p)) * 48; };
  expect::equal(name, c, size.n, [&](int i, int j) { return dot(left, b, i, j, size.k); });
}

int main() {
  test_mixed_bytes<uint8_t, int8_t, int>("computed unsigned bytes by signed ones");
  test_mixed_bytes<__nv_fp8_e4m3, __nv_fp8_e5m2, float>("computed e4m3 by e5m2");
  test_four_bits<bf16, 16, false>("4 bits with an offset");
  test_four_bits<__half, 128, true>("4 signed bits");
  test_bytes<bf16, int8_t, by_columns>("signed bytes to bfloat16", -128, 127);
  test_bytes<bf16, uint8_t, by_rows>("unsigned bytes to bfloat16", 0, 255);
  test_bytes<__half, int8_t, by_rows>("signed bytes to half", -128, 127);
  test_bytes<__half, __nv_fp8_e5m2, by_columns>("e5m2 to half", -8, 8);
  test_bytes<bf16, __nv_fp8_e4m3, by_columns>("e4m3 to bfloat16", -16, 16);
  test_bytes<bf16, __nv_fp4_e2m1, by_columns>("e2m1 to bfloat16", -4, 4);
  test_rounding();
  test_packed_heads();
  test_complex();
  test_without_copies();
  test_product<Tiling{64, 12, 24, by_rows, by_rows}, __half>("12 columns, steps of 24", {{70, 24, 80}, {7, 13, 31}});
  test_product<Tiling{64, 128, 128, by_rows, by_rows}, int8_t, int8_t, int>("bytes by rows", {{70, 144, 272}});
  return expect::finish("operands");
}
