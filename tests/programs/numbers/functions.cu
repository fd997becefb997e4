// The functions of <cmath>, random numbers, subscripts, maps with several results, and atomic extrema of floats.
// nvcc compiles this cleanly.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <numbers>

#include "check.h"
#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

constexpr int kCount = 16;
const std::vector<double> kArguments{-7.75, -2.5, -1,  -0.375, -0.0, 0,        0x1p-14,   0.25,
                                     0.5,   1,    1.5, 2,      6.25, INFINITY, -INFINITY, NAN};

// Each row has a function of the tiles `x` and `y`, and the same of doubles.
#define FUNCTIONS(X)                                                            \
  X(tx::asin(x), std::asin(x))                                                  \
  X(tx::acos(x), std::acos(x))                                                  \
  X(tx::atan(x), std::atan(x))                                                  \
  X(tx::asinh(x), std::asinh(x))                                                \
  X(tx::acosh(x), std::acosh(x))                                                \
  X(tx::atanh(x), std::atanh(x))                                                \
  X(tx::sinpi(x), std::sin(std::numbers::pi* x))                                \
  X(tx::cospi(x), std::cos(std::numbers::pi* x))                                \
  X(tx::cbrt(x), std::cbrt(x))                                                  \
  X(tx::expm1(-x* x), std::expm1(-x* x))                                        \
  X(tx::log1p(x), std::log1p(x))                                                \
  X(tx::log10(x), std::log10(x))                                                \
  X(tx::logb(x), std::logb(x))                                                  \
  X(tx::lgamma(x), std::lgamma(x))                                              \
  X(tx::tgamma(y), std::tgamma(y))                                              \
  X(tx::erfc(x), std::erfc(x))                                                  \
  X(tx::trunc(x), std::trunc(x))                                                \
  X(tx::nearbyint(x), std::nearbyint(x))                                        \
  X(tx::hypot(x, y), std::hypot(x, y))                                          \
  X(tx::fdim(x, y), std::fdim(x, y))                                            \
  X(tx::fmod(x, y), std::fmod(x, y))                                            \
  X(tx::ieee_remainder(x, y), std::remainder(x, y))                             \
  X(tx::copysign(y, -x* x), std::isnan(x) ? NAN : -y)                           \
  X(tx::ldexp(x, 3), x * 8)                                                     \
  X(tx::isfinite(x), std::isfinite(x))                                          \
  X(tx::isnormal(x), std::isnormal(x))                                          \
  X(tx::signbit(x) && !ct::isnan(x), std::signbit(x))                           \
  X(tx::frexp(x).first, std::isnormal(x) ? x / std::exp2(std::logb(x) + 1) : x) \
  X(tx::frexp(x).second, std::isnormal(x) ? std::logb(x) + 1 : 0)               \
  X(tx::modf(x).first, std::isinf(x) ? 0 : x - std::trunc(x))                   \
  X(tx::sigmoid(x), 1 / (1 + std::exp(-x)))                                     \
  X(tx::sigmoid(x, ct::round_approximate_t{}), 1 / (1 + std::exp(-x)))          \
  X(ct::sin(y, ct::round_approximate_t{}), std::sin(y))                         \
  X(ct::log2(y, ct::round_approximate_t{}), std::log2(y))

template <class E>
__tile_global__ void apply(const E* numbers, double* out) {
  const auto at = tx::arange<kCount>();
  const auto x = ct::load(numbers + at);
  const auto y = ct::element_cast<E>(ct::element_cast<float>(at + 2) * 0.125F);
#define STORE(tiles, doubles)                           \
  ct::store(out + at, ct::element_cast<double>(tiles)); \
  out += kCount;
  FUNCTIONS(STORE)
#undef STORE
}

template <class E>
void test_functions(const char* type, double tolerance) {
  std::vector<double> wanted;
  std::vector<std::string> names;
#define COMPUTE(tiles, doubles)                                           \
  names.emplace_back(#tiles);                                             \
  for (int i = 0; i < kCount; ++i) {                                      \
    [[maybe_unused]] const double x = kArguments[i], y = (i + 2) * 0.125; \
    wanted.push_back(static_cast<double>(doubles));                       \
  }
  FUNCTIONS(COMPUTE)
#undef COMPUTE
  const Buffer<E> numbers(kArguments);
  const Buffer<double> out(static_cast<int>(wanted.size()));
  apply<E><<<1, 1>>>(numbers.data(), out.data());
  const std::vector<double> got = out.read(type);
  for (size_t i = 0; i < got.size(); ++i) {
    // The sign of a NaN is anyone's guess.
    const bool takes_any = std::isnan(wanted[i]) && names[i / kCount].starts_with("tx::copysign");
    const bool is_near =
        std::abs(got[i] - wanted[i]) <= tolerance * (1 + std::abs(wanted[i])) && std::isfinite(wanted[i]);
    expect::that(expect::label("%s of the %s %g is %g, not %g", names[i / kCount].c_str(), type, kArguments[i % kCount],
                               got[i], wanted[i]),
                 takes_any || is_near || got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i])));
  }
}

__tile_global__ void next_floats(float* out) {
  const auto at = tx::arange<2>();
  ct::store(out + at, tx::nextafter(1.0F, ct::element_cast<float>(at * 2)));
}

constexpr uint64_t kSeed = 0x123456789abcdefULL;

template <class E>
__tile_global__ void draw(E* uniform, E* normal, E* single) {
  const auto counter = tx::arange<40>(-3);
  const auto at = ct::iota<ct::tile<int, ct::shape<40, 4>>>();
  ct::store(uniform + at, tx::random_uniform4<E>(kSeed, counter));
  ct::store(normal + at, tx::random_normal4<E>(kSeed, counter));
  ct::store(single + 2 * tx::arange<40>(), tx::random_uniform<E>(kSeed, counter));
  ct::store(single + 2 * tx::arange<40>() + 1, tx::random_normal<E>(kSeed, counter));
}

template <class E>
void test_random(double tolerance) {
  const auto uniform = [](int row, int i) {
    if (sizeof(E) == 4) return (check::philox(kSeed, row - 3)[i] >> 8) * 0x1p-24;
    const auto words = check::philox(kSeed, row - 3, i / 2);
    return static_cast<double>(uint64_t{words[i % 2 * 2]} << 21 | words[i % 2 * 2 + 1] >> 11) * 0x1p-53;
  };
  const auto normal = [&](int row, int i) {
    const double angle = 2 * std::numbers::pi * uniform(row, i | 1);
    return std::sqrt(-2 * std::log(1 - uniform(row, i & 2))) * (i % 2 ? std::sin(angle) : std::cos(angle));
  };
  const Buffer<E> uniforms(160), normals(160), singles(80);
  draw<E><<<1, 1>>>(uniforms.data(), normals.data(), singles.data());
  expect::equal("random_uniform4", uniforms, 4, uniform);
  expect::within("random_normal4", normals, 4, tolerance, normal);
  expect::within("single numbers", singles, 2, tolerance,
                 [&](int row, int i) { return i ? normal(row, 0) : uniform(row, 0); });
}

__tile_global__ void subscripts(const int* x, int* out, int j) {
  const auto matrix = ct::load(x + ct::iota<ct::tile<int, ct::shape<6, 40>>>());
  const auto at = tx::arange<40>();
  ct::store(out + at, matrix[j] + matrix[2][j + 30]);
  ct::store(out + 40 + at, matrix[1][39 - at]);
}

void test_subscripts() {
  const auto x = expect::integers(240, 1, 0, 999);
  const Buffer<int> numbers(x), out(80);
  subscripts<<<1, 1>>>(numbers.data(), out.data(), 4);
  expect::equal("subscripts", out, 40, [&](int row, int i) { return row ? x[79 - i] : x[160 + i] + x[114]; });
}

__tile_global__ void several_results(long long* out, int* calls, int divisor) {
  const auto at = tx::arange<50>();
  const auto [quotient, rest] = tx::map([=](int n) { return tx::pair{n / divisor, n % divisor}; }, at);
  const auto count = [=](int n) {
    atomicAdd(calls, 1);
    return tx::tuple{1LL << n, n % 2 == 0, out + n};
  };
  const auto [power, is_even, place] = tx::map(count, at);
  const auto [sum, product] = tx::map([](int a, int b) { return tx::pair{a + b, a * b}; }, divisor, 5);
  ct::store(place, ct::select(is_even, power, ct::element_cast<long long>(quotient * sum + rest * product)));
}

void test_several_results() {
  const Buffer<long long> out(50);
  const Buffer<int> calls(std::vector<double>{0});
  several_results<<<1, 1>>>(out.data(), calls.data(), 7);
  expect::equal("results", out, 50, [](int, int n) {
    const int sum = n / 7 * 12 + n % 7 * 35;
    return n % 2 ? sum : std::exp2(n);
  });
  expect::equal("calls", calls, {50});
}

/// Each argument meets each other one in a cell of its own, and all of them in the last.
template <class E>
__tile_global__ void extrema(const E* numbers, E* highest, E* lowest) {
  constexpr auto kRelaxed = ct::memory_order::relaxed;
  const auto cells = ct::iota<ct::tile<int, ct::shape<kCount, kCount>>>();
  const auto values = ct::load(numbers + tx::arange<kCount, 1, 2>());
  ct::atomic_max<kRelaxed>(highest + cells, values);
  ct::atomic_min<kRelaxed>(lowest + cells, values);
  const auto finite = tx::isfinite(values);
  ct::atomic_max_masked<kRelaxed>(highest + kCount * kCount + 0 * cells, values, finite);
  ct::atomic_min_masked<kRelaxed>(lowest + kCount * kCount + 0 * cells, values, finite);
}

template <class E>
void test_extrema() {
  auto before = expect::table(kCount, kCount, [](int row, int) { return kArguments[row]; });
  before.push_back(NAN);
  const Buffer<E> numbers(kArguments), highest(before), lowest(before);
  extrema<E><<<3, 1>>>(numbers.data(), highest.data(), lowest.data());
  expect::equal("atomic_max", highest, kCount,
                [](int a, int b) { return a < kCount ? std::fmax(kArguments[a], kArguments[b]) : 6.25; });
  expect::equal("atomic_min", lowest, kCount,
                [](int a, int b) { return a < kCount ? std::fmin(kArguments[a], kArguments[b]) : -7.75; });
  expect::that("+0 is above -0", !std::signbit(highest.read("zeros")[4 * kCount + 5]) &&
                                     std::signbit(lowest.read("zeros")[5 * kCount + 4]));
}

int main() {
  test_functions<float>("float", 2e-6);
  test_functions<double>("double", 1e-14);
  test_functions<__half>("half", 1e-3);
  const Buffer<float> neighbours(2);
  next_floats<<<1, 1>>>(neighbours.data());
  expect::equal("nextafter", neighbours, {1 - 0x1p-24, 1 + 0x1p-23});
  test_random<float>(1e-5);
  test_random<double>(1e-13);
  test_subscripts();
  test_several_results();
  test_extrema<float>();
  test_extrema<double>();
  test_extrema<__half>();
  return expect::finish("functions");
}
