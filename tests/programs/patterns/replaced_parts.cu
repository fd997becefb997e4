// `insert` at constant and run-time positions, `repack` between widths, and interleaving along any axis.
#include <tile2cu/tile.h>

#include <cstdint>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <class Shape, class E>
__tile__ auto take(const E* in) {
  return ct::load(in + ct::iota<ct::tile<int, Shape>>());
}

template <class E, class Shape>
__tile__ void put(E* out, ct::tile<E, Shape> tile) {
  ct::store(out + ct::iota<ct::tile<int, Shape>>(), tile);
}

constexpr int kRows = 12, kColumns = 64;

template <int Rows, int Columns>
__tile_global__ void replace(const int* in, const short* part, int* out, int row, long column) {
  const auto once = ct::insert(take<ct::shape<kRows, kColumns>>(in), take<ct::shape<Rows, Columns>>(part), row, column);
  put(out, ct::insert(once, ct::full<ct::tile<int, ct::shape<1, 2>>>(ct::insert(1, 7)), 0, ct::integral_constant<3>{}));
}

template <int Rows, int Columns>
void test_insert(int row, int column) {
  const auto whole = expect::integers(kRows * kColumns, 1, -99, 99),
             part = expect::integers(Rows * Columns, 2, 100, 999);
  const expect::Buffer<int> in(whole), out(whole.size());
  const expect::Buffer<short> fresh(part);
  replace<Rows, Columns><<<1>>>(in.data(), fresh.data(), out.data(), row, column);
  expect::equal(expect::label("insert of %d x %d", Rows, Columns), out, kColumns, [&](int y, int x) {
    if (y == 0 && x / 2 == 3) return 7.0;
    return y / Rows == row && x / Columns == column ? part[y % Rows * Columns + x % Columns] : whole[y * kColumns + x];
  });
}

template <int Axis, class From, class To>
__tile_global__ void convert(const From* in, To* out) {
  put(out, ct::repack<To, Axis>(take<ct::shape<8, 32>>(in)));
}

template <class E>
constexpr int kBits = std::is_same_v<E, bool> ? 1 : 8 * sizeof(E);

template <class E>
using Stored = std::conditional_t<std::is_same_v<E, bool>, uint8_t, E>;

// Both types are integers of at most 32 bits.
template <int Axis, class From, class To>
void test_repack(int lowest, int highest) {
  const auto values = expect::integers(8 * 32, 3, lowest, highest);
  const expect::Buffer<Stored<From>> in(values);
  const expect::Buffer<Stored<To>> out(8 * 32 * kBits<From> / kBits<To>);
  convert<Axis><<<1>>>(reinterpret_cast<const From*>(in.data()), reinterpret_cast<To*>(out.data()));
  const int columns = Axis == 0 ? 32 : 32 * kBits<From> / kBits<To>;
  expect::equal(expect::label("%d to %d bits along %d", kBits<From>, kBits<To>, Axis), out, columns, [&](int y, int x) {
    uint32_t bits = 0;
    for (int bit = 0; bit < kBits<To>; ++bit) {
      const int place = (Axis == 0 ? y : x) * kBits<To> + bit, source = place / kBits<From>;
      const auto value = static_cast<int>(values[Axis == 0 ? source * 32 + x : y * 32 + source]);
      bits |= (static_cast<uint32_t>(value) >> place % kBits<From> & 1) << bit;
    }
    return bits == 0xA5A5A5A5 >> (32 - kBits<To>) && kBits<To> > 1 ? expect::untouched : static_cast<To>(bits);
  });
}

// The halves of a double are its low word and its high one.
__tile_global__ void negate(const double* in, double* out) {
  const auto [low, high] =
      tx::deinterleave<2, 0>(ct::repack<unsigned>(take<ct::shape<256>>(in), ct::integral_constant<0>{}));
  put(out, ct::repack<double, 0>(tx::interleave<0>(low, high ^ 0x80000000U)));
}

// The rows of three fields change places, and the middle one becomes zero.
__tile_global__ void swap_fields(const int* in, int* out) {
  const auto fields = tx::deinterleave<3, 0>(take<ct::shape<kRows, kColumns>>(in));
  put(out, tx::interleave<0>(fields[2], 0, fields[0]));
}

int main() {
  test_insert<1, 64>(5, 0);
  test_insert<12, 1>(0, 63);
  test_insert<4, 16>(2, 1);
  test_insert<12, 64>(0, 0);
  test_repack<1, int, uint8_t>(-1'000'000'000, 1'000'000'000);
  test_repack<0, int, short>(-1'000'000'000, 1'000'000'000);
  test_repack<0, signed char, int>(-128, 127);
  test_repack<1, uint8_t, bool>(0, 255);
  test_repack<1, bool, uint16_t>(0, 1);
  test_repack<1, short, uint16_t>(-30'000, 30'000);

  const auto values = expect::integers(kRows * kColumns, 4, -99, 99);
  const expect::Buffer<double> doubles(values), negated(256);
  negate<<<1>>>(doubles.data(), negated.data());
  expect::equal("negated", negated, 1, [&](int i, int) { return -values[i]; });
  const expect::Buffer<int> in(values), out(values.size());
  swap_fields<<<1>>>(in.data(), out.data());
  expect::equal("fields", out, kColumns,
                [&](int y, int x) { return y % 3 == 1 ? 0 : values[(y + 2 - 2 * (y % 3)) * kColumns + x]; });
  return expect::finish("replaced_parts");
}
