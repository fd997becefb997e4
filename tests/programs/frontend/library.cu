// The functions of the C library and of CUDA in tile code: <cmath>, pairs of narrow numbers, and printf of tiles.
// nvcc compiles this cleanly.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <tile2cu/tile.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

constexpr int kFunctions = 24;

template <class T>
__host__ __tile__ void apply_functions(T x, T y, double* out) {
  int exponent = 0, quotient = 0;
  T whole = 0;
  const T fraction = std::frexp(x, &exponent), part = std::modf(3 * x, &whole), rest = std::remquo(y, x, &quotient);
  const double results[kFunctions] = {std::acos(x / 4),     std::asin(x / 4),    std::atan(x),
                                      std::acosh(y),        std::asinh(x),       std::atanh(x / 4),
                                      std::cbrt(x),         std::erfc(x),        std::expm1(x),
                                      std::log1p(y),        std::log10(y),       std::logb(y),
                                      std::tgamma(y),       lgammaf(y),          std::hypot(x, y),
                                      std::fdim(y, x),      std::ldexp(x, 3),    std::scalbn(x, -2),
                                      std::remainder(y, x), 1.0 * std::ilogb(y), 1.0 * (std::nextafter(x, y) > x),
                                      fraction + exponent,  part - 2 * whole,    rest + quotient % 8};
  for (int i = 0; i < kFunctions; ++i) out[i] = results[i];
}

template <class T>
__tile_global__ void functions(T x, T y, double* out) {
  apply_functions(x, y, out);
}

__tile_global__ void classes(float small, float zero, int cube, double* out) {
  out[0] = std::lround(std::cbrt(cube)) + std::lerp(zero, 2.0F, 0.25F);
  out[1] = std::isgreater(small, zero) + 2 * std::islessequal(small, zero) +
           4 * std::islessgreater(small, std::nan("")) + 8 * std::isunordered(small, zero / zero) +
           16 * std::isnormal(small);
  out[2] = (std::fpclassify(small) == FP_SUBNORMAL) + (std::fpclassify(zero) == FP_ZERO) +
           (std::fpclassify(1 / zero) == FP_INFINITE) + (std::fpclassify(cube) == FP_NORMAL);
}

__tile_global__ void combinations(const float* in, float* out) {
  const auto at = tx::arange<50>();
  const auto x = ct::load(in + at);
  ct::store(out + at, tx::scan<0>([](float a, float b) { return hypotf(a, b); }, x));
  const auto add_logarithms = [](float a, float b) { return fmaxf(a, b) + log1pf(expf(-fabsf(a - b))); };
  out[50] = static_cast<float>(tx::reduce<0>(add_logarithms, x));
}

void test_functions() {
  double wanted[kFunctions];
  expect::Buffer<double> out(kFunctions);
  apply_functions(-1.3F, 2.7F, wanted);
  functions<<<1, 1>>>(-1.3F, 2.7F, out.data());
  expect::within("on floats", out, 1, 1e-5, [&](int i, int) { return wanted[i]; });
  apply_functions(0.6, 3.1, wanted);
  functions<<<1, 1>>>(0.6, 3.1, out.data());
  expect::within("on doubles", out, 1, 1e-6, [&](int i, int) { return wanted[i]; });
  expect::Buffer<double> answers(3);
  classes<<<1, 1>>>(1e-40F, 0, 27, answers.data());
  expect::equal("classes", answers, {3.5, 9, 4});

  const std::vector<double> x = expect::integers(50, 1, 0, 3);
  expect::Buffer<float> in(x), combined(51);
  combinations<<<1, 1>>>(in.data(), combined.data());
  expect::within("in combinations", combined, 1, 1e-4, [&](int i, int) {
    return i < 50 ? std::sqrt(expect::sum(
                        0, i + 1, [&](int j) { return x[j] * x[j]; }))
                  : std::log(expect::sum(0, 50, [&](int j) { return std::exp(x[j]); }));
  });
}

struct Scales {
  __half2 factor;
  __nv_bfloat162 offset;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes no references
__tile_global__ void pairs(const __half* in, __half2 step, Scales scales, __half* out, float* more) {
  __half2 sum = __float2half2_rn(0);
  for (int i = 0; i < 3; ++i) sum += reinterpret_cast<const __half2*>(in)[i] * step;
  auto* out_pairs = reinterpret_cast<__half2*>(out);
  out_pairs[0] = sum;
  out_pairs[1] = __hmax2(__lowhigh2highlow(sum), __hmul2(-sum, scales.factor));
  const unsigned bits = reinterpret_cast<unsigned&>(sum) ^ 0x8000;
  out_pairs[2] = reinterpret_cast<const __half2&>(bits);
  const float2 wide = __half22float2(sum);
  const __nv_bfloat162 narrow = __floats2bfloat162_rn(wide.x, wide.y) + scales.offset;
  more[0] = __low2float(narrow), more[1] = static_cast<float>(narrow.y);
  const auto again = static_cast<float2>(__nv_fp8x2_e4m3(wide));
  more[2] = again.x, more[3] = again.y;
  more[4] = static_cast<float>((sum == out_pairs[0]) + 2 * (sum == step) + __brev(bits) % 2);
}

void test_pairs() {
  expect::Buffer<__half> in(std::vector<double>{1, 2, 3, 4, 5, 6}), out(6);
  expect::Buffer<float> more(5);
  pairs<<<1, 1>>>(in.data(), __floats2half2_rn(2, 1), {__floats2half2_rn(-3, 1), __floats2bfloat162_rn(1, 2)},
                  out.data(), more.data());
  expect::equal("halves", out, {18, 12, 54, 18, -18, 12});
  expect::equal("other pairs", more, {19, 14, 18, 12, 1});
}

__tile_global__ void show(const int* in, int width) {
  const auto x = ct::load(in + ct::iota<ct::tile<int, ct::shape<2, 3>>>());
  printf("%s %d: %02d and %.1f%%\n", "small", width, x, ct::element_cast<__half>(ct::sum<1>(x)));
  std::printf("%*d %c %d\n", width, x > 2, 'c', ct::tile<short, ct::shape<>>(static_cast<short>(width)));
  printf("%lld!\n", ct::element_cast<long long>(ct::load(in + ct::iota<ct::tile<int, ct::shape<2, 1, 20>>>())));
}

void test_printf() {
  expect::Buffer<int> in(expect::table(1, 40, [](int, int i) { return i; }));
  std::fflush(stdout);
  std::FILE* file = std::tmpfile();
  const int terminal = dup(STDOUT_FILENO);
  dup2(fileno(file), STDOUT_FILENO);
  show<<<1, 1>>>(in.data(), 2);
  const cudaError_t status = cudaDeviceSynchronize();
  std::fflush(stdout);
  dup2(terminal, STDOUT_FILENO);
  expect::success("printf", status);
  std::string printed(1000, '\0');
  printed.resize(pread(fileno(file), printed.data(), printed.size(), 0));

  std::string wanted =
      "small 2: [[00, 01, 02], [03, 04, 05]] and [[3.0], [12.0]]%\n[[ 0,  0,  0], [ 1,  1,  1]] c 2\n[[[";
  for (int i = 0; i < 40; ++i) wanted += std::to_string(i) + (i == 19 ? "]], [[" : i == 39 ? "]]]!\n" : ", ");
  expect::that("printed " + printed, printed == wanted);
}

int main() {
  test_functions();
  test_pairs();
  test_printf();
  return expect::finish("library");
}
