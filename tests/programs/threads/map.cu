// The forms that the function of a map can take, and what it can capture.
// nvcc compiles this cleanly.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

constexpr int kLength = 96;
using Ints = ct::tile<int, ct::shape<kLength>>;

template <class T>
__tile__ void put(float* out, int row, T values) {
  ct::store(out + row * kLength + ct::iota<Ints>(), ct::element_cast<float>(values));
}

__host__ __device__ int collatz(int start) {
  int steps = 0;
  for (int n = start + 1; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

__device__ int twice(int x) { return 2 * x; }
__device__ float twice(float x) { return 2 * x + 0.5f; }

template <class T>
__device__ T square(T x) {
  return x * x;
}

template <int Divisor>
__device__ long long rest(long long x) {
  return x % Divisor;
}

struct Affine {
  __device__ static int negate(int x) { return -x; }
  __device__ float operator()(int x) const { return scale * float(x) + float(shift); }

  float scale;
  short shift;
};

constexpr auto kHalve = [](int x) { return x / 2; };

__tile_global__ void functions(float* out, Affine affine) {
  const auto i = ct::iota<Ints>();
  put(out, 0, tx::map(collatz, i));
  put(out, 1, tx::map(twice, i) + tx::map(twice, ct::element_cast<float>(i)));
  put(out, 2, tx::map(square, i));
  put(out, 3, tx::map(&rest<7>, i));
  put(out, 4, tx::map(affine, i));
  put(out, 5, tx::map(Affine::negate, i));
  put(out, 6, tx::map(floorf, ct::element_cast<float>(i) * 0.25f));
  put(out, 7, tx::map(kHalve, i));
  put(out, 8, i + tx::map(collatz, 26));
}

enum class Mode : uint8_t { add, subtract };

struct Point {
  int x, y;
};

__tile_global__ void captures(float* out, Point* points, tx::span<const int, 2> table, Mode mode, char letter) {
  const auto i = ct::iota<Ints>();
  int bias = 3;
  const float weights[3] = {1, 10, float(bias)};
  put(out, 0, tx::map([=](int x) { return mode == Mode::add ? x + bias : x - bias; }, i));
  bias += 4;
  put(out, 1, tx::map([&](int x) { return weights[x % 3] * float(bias); }, i));
  put(out, 2, tx::map([last = points + 3, letter](int x) { return last[-(x % 4)].y + letter; }, i));
  put(out, 3, tx::map([table](int x) { return table.data_handle()[x % 2 * table.extent(1) + x % 5]; }, i));
  put(out, 4, tx::map([bias](int x) mutable { return bias += x; }, i));

  const auto shifted = [&](int x) { return x + bias; };
  const auto scaled = [=]<class T>(T x) -> T { return T(shifted(int(x))) * T(2); };
  put(out, 5, tx::map([=](int x) { return float(scaled(x)) + scaled(0.0f); }, i));

  Point& first = points[0];
  put(out, 6, tx::map([&](int x) { return x * first.x; }, i));
  const auto [x0, y0] = points[1];
  put(out, 7,
      tx::map([x0, y0](int x, Point origin, Mode way) { return x * x0 + y0 + origin.y + int(way); }, i, first, mode));
  put(out, 8,
      tx::map(
          [=](int x) {
            const int sum = x + bias;
            const int bias = 2;
            return sum * bias;
          },
          i));
}

namespace geometry {
inline namespace v1 {
namespace {

namespace units {
__device__ int metres(int x) { return 100 * x; }
}  // namespace units

#define STRIDE (kStep + 1)

template <class T, int Count, Mode How>
__tile_global__ void scopes(float* out) {
  using Wide = std::conditional_t<std::is_integral_v<T>, long long, double>;
  using units::metres;
  namespace lengths = units;
  enum : uint8_t { kStep = 2 };
  constexpr int kTable[] = {Count, 2 * Count};
  constexpr int kHalf = Count / 2;
  const auto i = ct::element_cast<T>(ct::iota<Ints>());
  const auto sum = [=](T x) {
    Wide parts[kHalf];
    for (int k = 0; k < kHalf; ++k) parts[k] = Wide(x) * k * STRIDE;
    if constexpr (std::is_integral_v<T>) {
      return parts[kHalf - 1] + (x << 1);
    } else {
      return parts[kHalf - 1] + x;
    }
  };
  put(out, 0, tx::map(sum, i));
  put(out, 1, tx::map([=](auto x) { return kTable[int(x) % 2] + metres(1) + lengths::metres(int(How)); }, i));
  put(out, 2, tx::map([](int x) { return x + int(sizeof(i) / sizeof(T)); }, ct::iota<Ints>()));
}

#undef STRIDE

}  // namespace
}  // namespace v1
}  // namespace geometry

#define STRIDE 1000

template <int Factor>
struct Scaler {
  static constexpr int kOffset = 5;
  __tile__ static Ints apply(Ints x) {
    return tx::map([](int value) { return value * Factor + kOffset; }, x);
  }
};

template <class Function>
__tile__ Ints apply_twice(Function function, Ints x) {
  return tx::map([function](int value) { return function(function(value)); }, x);
}

// Elements are visited once each, whatever the layout repeats, and in order with the accesses around them.
__tile_global__ void effects(float* out, int* counts) {
  const auto i = ct::iota<Ints>();
  const auto rows = ct::iota<ct::tile<int, ct::shape<3, 1>>>();
  ct::store(counts + i, 1);
  tx::map([=](int row, int column) { atomicAdd(counts + column, row + 1); }, rows, i);
  tx::map([=](int at) { atomicAdd(counts + at, STRIDE); }, ct::iota<ct::tile<int, ct::shape<5>>>());
  tx::map([=](int at) { atomicAdd(counts + at, 50); }, 7);
  put(out, 0, ct::load(counts + (kLength - 1 - i)));

  tx::shared<__half, ct::shape<kLength>> halves;
  halves.store(ct::element_cast<__half>(i));
  put(out, 1, tx::map([&](int at) { return halves.data()[kLength - 1 - at]; }, i));
  const auto places = tx::map([](__half* first, int at) { return first + at / 2; }, halves.data(), i);
  put(out, 2, ct::load(places));
  put(out, 3, Scaler<2>::apply(i) + Scaler<3>::apply(i) + apply_twice([step = *counts](int x) { return x + step; }, i));
  put(out, 4, ct::select(tx::map([](int x) { return x % 3 == 0; }, i), i, 0));
}

template <class T, int Count, Mode How>
void test_scopes() {
  const Buffer<float> out(3 * kLength);
  geometry::scopes<T, Count, How><<<1, 1>>>(out.data());
  expect::equal("scopes", out, kLength, [](int row, int x) {
    const int want[] = {x * (Count / 2 - 1) * 3 + (std::is_integral_v<T> ? 2 * x : x),
                        (x % 2 + 1) * Count + 100 + 100 * int(How), x + kLength};
    return want[row];
  });
}

int main() {
  const Buffer<float> called(9 * kLength);
  functions<<<1, 1>>>(called.data(), Affine{0.5f, -4});
  expect::equal("functions", called, kLength, [](int row, int x) {
    const int want[] = {2 * collatz(x), 8 * x + 1, 2 * x * x, 2 * (x % 7),  x - 8,
                        -2 * x,         x / 4 * 2, x / 2 * 2, 2 * (x + 111)};
    return want[row] / 2.0;
  });

  const Buffer<float> captured(9 * kLength);
  const Buffer<int> points({2, 3, 4, 5, 6, 7, 8, 9}), table({0, 1, 2, 3, 4, 10, 11, 12, 13, 14});
  captures<<<1, 1>>>(captured.data(), reinterpret_cast<Point*>(points.data()), tx::span<int, 2>{table.data(), 2, 5},
                     Mode::subtract, 'A');
  expect::equal("captures", captured, kLength, [](int row, int x) {
    const int weights[] = {1, 10, 3};
    const int want[] = {x - 3, weights[x % 3] * 7, 9 - x % 4 * 2 + 65, x % 2 * 10 + x % 5, x + 7, 2 * (x + 7) + 14,
                        2 * x, 4 * x + 9,          2 * (x + 7)};
    return want[row];
  });

  test_scopes<int, 6, Mode::add>();
  test_scopes<float, 8, Mode::subtract>();

  const Buffer<float> seen(5 * kLength);
  const Buffer<int> counts(kLength);
  effects<<<1, 1>>>(seen.data(), counts.data());
  expect::equal("effects", seen, kLength, [](int row, int x) {
    const int mirrored = kLength - 1 - x;
    const int want[] = {7 + (mirrored < 5 ? 1000 : 0) + (mirrored == 7 ? 50 : 0), mirrored, x / 2,
                        6 * x + 10 + 2 * 1007, x % 3 ? 0 : x};
    return want[row];
  });
  return expect::finish("map");
}
