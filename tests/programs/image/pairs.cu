// Arithmetic on 8- and 16-bit pixels that the compiler does on two at once, with neighbours at opposite ends of the
// range, so that a carry between them would show.
// nvcc compiles this cleanly
#include <tile2cu/tile.h>

#include <algorithm>
#include <limits>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

// In terms of the pixels p and q, the same as ints a and b, and the scalar t.
#define FORMULAS(X)                                                      \
  X(MIN(p, q))                                                           \
  X(AS(E, MAX(p, q) - MIN(p, q)))                                        \
  X(ABS(a - b))                                                          \
  X(CLAMP(a + b))                                                        \
  X(CLAMP(a - b))                                                        \
  X(CLAMP((3 * (a >> 4) - 5 * (b >> 4) + 8) >> 2))                       \
  X(MAX(MIN((a >> 2) - (b >> 3), 77), -20))                              \
  X(MIN(MAX((a >> 1) + (b >> 5), 10), 30000))                            \
  X(MAX(100 - (a >> 3), -(b >> 3)))                                      \
  X(ABS(2 * (a >> 2) - (b >> 2) - 7) + ABS(b >> 3))                      \
  X(AS(uint8_t, AS(uint8_t, p) + AS(uint8_t, q)))                        \
  X(AS(int8_t, (a >> 2) + (b >> 2)) >> 1)                                \
  X(MIN(AS(uint16_t, AS(uint16_t, p) - AS(uint16_t, q)), uint16_t{999})) \
  X(MAX(AS(int16_t, AS(uint16_t, p) + AS(uint16_t, q)), int16_t{-999}))  \
  X(MAX(AS(E, ~p), q))                                                   \
  X((AS(int, AS(uint8_t, p)) << 4 | AS(int, AS(uint8_t, q)) / 16) ^ 85)  \
  X(SELECT(p < q, p, MIN(q, E{50})))                                     \
  X(SELECT(a >= b || a == 1, MAX(p, q), E{0}))                           \
  X(SELECT(!(a <= t) && b != a, MIN(p, q), q))                           \
  X(SELECT(t >= b, MAX(p, q), E{9}))                                     \
  X(SELECT(t > 0, MAX(p, q), MIN(p, q)))                                 \
  X(AS(int, MIN(p, q) > E{3}) + AS(int, MAX(p, q) != E{0}))

constexpr int N = 1024;

template <class E, class Out>
__tile_global__ void formulas(const E* first, const E* second, int t, Out* out) {
  const auto p = ct::load(first + tx::arange<N>()), q = ct::load(second + tx::arange<N>());
  const auto a = ct::element_cast<int>(p), b = ct::element_cast<int>(q);
  int row = 0;
#define MIN ct::min
#define MAX ct::max
#define ABS ct::abs
#define SELECT ct::select
#define CLAMP tx::saturate_cast<E>
#define AS(T, x) ct::element_cast<T>(x)
#define STORE(formula) ct::store(out + tx::arange<N>(row++ * N), ct::element_cast<Out>(formula));
  FORMULAS(STORE)
#undef MIN
#undef MAX
#undef ABS
#undef SELECT
#undef CLAMP
#undef AS
}

template <class E>
std::vector<int> expected(E p, E q, int t) {
  const int a = p, b = q;
#define MIN std::min<int>
#define MAX std::max<int>
#define ABS std::abs
#define SELECT(condition, x, y) ((condition) ? (x) : (y))
#define CLAMP(x) std::clamp<int>(x, std::numeric_limits<E>::min(), std::numeric_limits<E>::max())
#define AS(T, x) static_cast<T>(x)
#define LIST(formula) static_cast<int>(formula),
  return {FORMULAS(LIST)};
}

// Three in four are at or near an end of the range.
template <class E>
std::vector<double> pixels(int count, unsigned seed) {
  const int low = std::numeric_limits<E>::min(), high = std::numeric_limits<E>::max();
  std::vector<double> values = expect::integers(count, seed, low, high);
  const std::vector<double> kinds = expect::integers(count, seed + 100, 0, 7);
  const int special[] = {low, high, low + 1, high - 1, 0, 1};
  for (int i = 0; i < count; ++i) values[i] = kinds[i] < 6 ? special[int(kinds[i])] : values[i];
  return values;
}

// A buffer takes this result for its poison.
template <class T>
double or_poison(T value) {
  return value == static_cast<T>(0xA5A5A5A5) ? expect::untouched : value;
}

template <class E, class Out>
void test_formulas(const char* name) {
  const auto first = pixels<E>(N, 1), second = pixels<E>(N, 2);
  const expect::Buffer<E> p(first), q(second);
  for (const int t : {-70000, 1, 70000}) {
    const expect::Buffer<Out> out(int(expected<E>(0, 0, t).size()) * N);
    formulas<<<1, 1>>>(p.data(), q.data(), t, out.data());
    expect::equal(expect::label("%s, t = %d", name, t), out, N,
                  [&](int row, int i) { return or_poison(Out(expected(E(first[i]), E(second[i]), t)[row])); });
  }
}

constexpr int H = 16, W = 128;

// Loops, a branch, windows at odd offsets and with steps, a row that is stretched, and parts that are joined.
template <class E>
__tile_global__ void windows(const E* image, int rounds, uint8_t* out) {
  const auto halo = tx::load_at<ct::shape<H + 2, W + 4>>(tx::span<const E, 2>{image, H + 2, W + 16}, 0, 0);
  const auto at = [&](int dy, int dx) { return ct::element_cast<int>(tx::window<ct::shape<H, W>>(halo, dy, dx)) >> 4; };
  auto sum = -at(0, 0), least = at(1, 1);
  for (int dy = 0; dy < 3; ++dy) {
    for (int dx = 0; dx < 3; ++dx) sum += at(dy, dx);
  }
  for (int i = 0; i < rounds; ++i) least = ct::min(ct::max(least, at(2, 3)), sum >> 1);
  if (rounds > 2)
    least = ct::max(least, at(0, 1)) - ct::element_cast<int>(tx::window<ct::shape<1, W>>(halo, 1, 0)) / 64;
  const tx::span<uint8_t, 2> result{out, 2 * H, W};
  tx::store_at(result, ct::element_cast<uint8_t>(least), 0, 0);

  const auto every_other = [&](int dx) {
    return ct::reshape<ct::shape<H, W / 2, 1>>(tx::window<ct::shape<H, W / 2>, ct::shape<1, 2>>(halo, 1, dx));
  };
  const auto cells = ct::cat<2>(ct::max(every_other(1), every_other(3)), ct::min(every_other(0), every_other(2)));
  tx::store_at(result, ct::element_cast<uint8_t>(ct::reshape<ct::shape<H, W>>(cells)), H, 0);
}

template <class E>
void test_windows(const char* name) {
  const auto values = pixels<E>((H + 2) * (W + 16), 3);
  const expect::Buffer<E> image(values);
  const auto pixel = [&](int y, int x) { return int(values[y * (W + 16) + x]); };
  for (const int rounds : {0, 3}) {
    const expect::Buffer<uint8_t> out(2 * H * W);
    windows<<<1, 1>>>(image.data(), rounds, out.data());
    expect::equal(expect::label("%s, %d rounds", name, rounds), out, W, [&](int y, int x) {
      if (y >= H) {
        return or_poison<uint8_t>(x % 2 ? std::min(pixel(y - H + 1, x - 1), pixel(y - H + 1, x + 1))
                                        : std::max(pixel(y - H + 1, x + 1), pixel(y - H + 1, x + 3)));
      }
      const auto at = [&](int dy, int dx) { return pixel(y + dy, x + dx) >> 4; };
      const int sum = int(expect::sum(1, 9, [&](int k) { return at(k / 3, k % 3); }));
      int least = at(1, 1);
      for (int i = 0; i < rounds; ++i) least = std::min(std::max(least, at(2, 3)), sum >> 1);
      return or_poison<uint8_t>(rounds > 2 ? std::max(least, at(0, 1)) - pixel(1, x) / 64 : least);
    });
  }
}

// Only extremes of bytes, along both axes, of widths that fill no whole words.
__tile_global__ void opening(const uint8_t* image, uint8_t ceiling, uint8_t* out, int* wide) {
  const auto halo =
      tx::load_at<ct::shape<4 * H + 2, W + 9>>(tx::span<const uint8_t, 2>{image, 4 * H + 2, W + 16}, 0, 0);
  using Rows = ct::shape<4 * H + 2, W + 3>;
  using Tile = ct::shape<4 * H, W>;
  auto least = ct::min(tx::window<Rows>(halo, 0, 0), ceiling);
  for (int dx = 1; dx < 7; ++dx) least = ct::min(least, tx::window<Rows>(halo, 0, dx));
  auto most = ct::full<ct::tile<uint8_t, Tile>>(3);
  for (int tap = 0; tap < 3; ++tap) most = ct::max(most, tx::window<Tile>(least, tap, 3 - tap));
  tx::store_at(tx::span<uint8_t, 2>{out, 4 * H, W}, most, 0, 0);
  tx::store_at(tx::span<int, 2>{wide, 4 * H, W}, ct::element_cast<int>(most), 0, 0);
}

void test_opening() {
  const auto values = expect::integers((4 * H + 2) * (W + 16), 4, 0, 255);
  const expect::Buffer<uint8_t> image(values), out(4 * H * W);
  const expect::Buffer<int> wide(4 * H * W);
  opening<<<1, 1>>>(image.data(), 130, out.data(), wide.data());
  const auto wanted = [&](int y, int x) {
    double most = 3;
    for (int tap = 0; tap < 3; ++tap) {
      const auto first = values.begin() + (y + tap) * (W + 16) + x + 3 - tap;
      most = std::max(most, std::min(130.0, *std::min_element(first, first + 7)));
    }
    return most;
  };
  expect::equal("opening", out, W, wanted);
  expect::equal("opening as int", wide, W, wanted);
}

// With a first weight of 0, weights that add up to 257 fill a half, and one more overflows it.
template <int Last>
__tile_global__ void weighted(const uint8_t* rows, int* out) {
  constexpr int kWeights[] = {0, 100, 150, Last};
  auto sum = ct::zeros<ct::tile<int, ct::shape<N>>>();
  for (int i = 0; i < 4; ++i) sum += kWeights[i] * ct::element_cast<int>(ct::load(rows + tx::arange<N>(i * N)));
  ct::store(out + tx::arange<N>(), sum);
}

template <int Last>
void test_weighted() {
  const auto values = pixels<uint8_t>(4 * N, 5);
  const expect::Buffer<uint8_t> rows(values);
  const expect::Buffer<int> out(N);
  weighted<Last><<<1, 1>>>(rows.data(), out.data());
  expect::equal("weighted", out, N,
                [&](int, int i) { return 100 * values[N + i] + 150 * values[2 * N + i] + Last * values[3 * N + i]; });
}

// Only the promise lets these be paired.
__tile_global__ void twelve_bits(const uint16_t* line, uint16_t* out) {
  const auto halo = ct::element_cast<int>(ct::assume_bounded<0, 4095>(ct::load(line + tx::arange<N + 8>())));
  const auto at = [&](int dx) { return tx::window<ct::shape<N>>(halo, dx); };
  ct::store(out + tx::arange<N>(), ct::element_cast<uint16_t>(ct::abs(8 * at(1) - 4 * at(0) - 4 * at(2))));
}

void test_twelve_bits() {
  const auto values = expect::integers(N + 8, 6, 0, 4095);
  const expect::Buffer<uint16_t> line(values), out(N);
  twelve_bits<<<1, 1>>>(line.data(), out.data());
  expect::equal("twelve bits", out, N,
                [&](int, int i) { return std::abs(8 * values[i + 1] - 4 * values[i] - 4 * values[i + 2]); });
}

int main() {
  test_twelve_bits();
  test_weighted<7>();
  test_weighted<8>();
  test_opening();
  test_formulas<uint8_t, uint8_t>("u8");
  test_formulas<int8_t, int16_t>("i8");
  test_formulas<uint16_t, uint16_t>("u16");
  test_formulas<int16_t, int16_t>("i16");
  test_formulas<uint8_t, int>("u8 to int");
  test_windows<uint8_t>("windows of u8");
  test_windows<uint16_t>("windows of u16");
  return expect::finish("pairs");
}
