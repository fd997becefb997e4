// Counters that wrap around or fall, ranges that count down, and numbers that must keep their sign and width.
#include <tile2cu/tile.h>

#include "same_as_host.h"

namespace tx = tile2cu;
using expect::Buffer;

/// Depends on the values and on their order.
BOTH inline long long noted(long long notes, long long value) { return (notes * 31 + value % 1009 + 1009) % 1000003; }

// The launcher sees these bounds and steps, and chooses a variant by them.
template <class Counter, class Bound, class Step>
BOTH long long walk(Counter first, Bound bound, Step step) {
  long long notes = 0;
  Counter i = first;
  using Common = std::common_type_t<Counter, Bound>;
  // NOLINTNEXTLINE(*-narrowing-conversions): the wrapping is under test
  for (; static_cast<Common>(i) < static_cast<Common>(bound); i += step) notes = noted(notes, i % 1009);
  return noted(notes, static_cast<long long>(i % 1009));
}

template <class I>
BOTH long long walk_range(I first, I end, I step) {
  long long notes = 0;
  for (const I i : ct::irange(first, end, step)) notes = noted(notes, i);
  for (const I i : ct::irange(first, end, step)) {
    if (i % 5 == 2) break;
    notes = noted(notes, i);
  }
  return noted(notes, ct::irange(first, end, step).size());
}

template <class Counter, class Bound, class Step>
__tile_global__ void walk_once(long long* out, Counter first, Bound bound, Step step) {
  *out = walk(first, bound, step);
}

template <class I>
__tile_global__ void walk_range_once(long long* out, I first, I end, I step) {
  *out = walk_range(first, end, step);
}

template <class Counter, class Bound, class Step>
void check_walk(const char* name, Counter first, Bound bound, Step step) {
  Buffer<long long> out(1);
  walk_once<<<1, 1>>>(out.data(), first, bound, step);
  expect::equal(name, out, {static_cast<double>(walk(first, bound, step))});
}

template <class I>
void check_range(const char* name, I first, I end, I step, std::initializer_list<long long> values) {
  long long notes = 0;
  for (const long long value : values) notes = noted(notes, value);
  for (const long long value : values) {
    if (value % 5 == 2) break;
    notes = noted(notes, value);
  }
  Buffer<long long> out(1);
  walk_range_once<<<1, 1>>>(out.data(), first, end, step);
  expect::equal(name, out, {static_cast<double>(noted(notes, std::ssize(values)))});
}

// Here it does not.
CASE(falls_by_wrapping) { return walk(static_cast<size_t>(x), size_t{20}, static_cast<size_t>(x % 2 == 0 ? 3 : -2)); }
CASE(laps) { return walk(static_cast<unsigned>(x), 0xF0000000U + x, 0x70000001U); }
CASE(wide_laps) { return walk(static_cast<uint64_t>(x), (uint64_t{15} << 60) + x, (uint64_t{7} << 60) + 1); }
CASE(narrow_laps) { return walk(static_cast<uint8_t>(x), 250, 101); }
CASE(range_either_way) { return walk_range(x, 6, x % 3 == 0 ? 2 : -1 - x % 2); }

CASE(range_from_the_end) {
  long long notes = 0;
  for (const int i : ct::irange(x - 1, -1, -1)) notes = noted(notes, i);
  for (const int i : ct::irange(9, 0, -4)) notes = noted(notes, i);
  return notes;
}

CASE(unrolled) {
  long long notes = x;
  int j = 0;
#pragma unroll
  for (j = 9; j > 0; j -= 2) notes = noted(notes, j);
#pragma unroll
  for (unsigned k = 3; k < 4; --k) notes = noted(notes, k);
#pragma unroll
  for (int k = 1, n = 5; k < 40; k *= 3, --n) notes = noted(notes, k + n);
#pragma unroll
  for (uint8_t k = 250; k != 4; k += 2) notes = noted(notes, k);
#pragma unroll
  for (int k = 8; k > 0; --k) {
    if (k == x) break;
    notes = noted(notes, k);
  }
#pragma unroll 2
  while (x > 0) notes = noted(notes, x--);
  return noted(notes, j);
}

using Line = ct::tile<int, ct::shape<32>>;

__tile_global__ void doubling_picks(int* out) {
  Line parts[5];
#pragma unroll
  for (int j = 4; j >= 0; --j) parts[j] = tx::arange<32>(j);
  Line sum = ct::zeros<Line>();
#pragma unroll
  for (int j = 1; j < 5; j *= 2) sum += parts[j];
  ct::store(out + tx::arange<32>(), sum);
}

__tile_global__ void wide_start(long long* out, long long first, unsigned block) {
  ct::store(out + tx::arange<2>(), tx::arange<2>(first));
  ct::store(out + tx::arange<2>(2), tx::arange<2>(block * 16 - 1));
}

__tile_global__ void count_true(int* out) {
  const auto mask = ct::iota<ct::tile<int, ct::shape<16, 32>>>() % 4 != 0;
  out[0] = ct::sum(mask);
  out[1] = ct::reduce_max(ct::sum<1>(mask));
  out[2] = ct::reduce_max(ct::partial_sum<1>(mask));
}

template <class Strides>
__tile__ void copy_rows(const int* first_row, int* out, Strides strides) {
  const ct::tensor_span image{first_row, ct::layout_strided_mapping{ct::extents{4, 8}, strides}};
  for (int row = 0; row < 4; row += 2)
    ct::store(out + row * 8 + ct::iota<ct::tile<int, ct::shape<2, 8>>>(), tx::load_at<ct::shape<2, 8>>(image, row, 0));
}

__tile_global__ void flip(const int* image, int* out, int pitch) {
  copy_rows(image + 24, out, ct::strides{-pitch, 1});
  copy_rows(image + 24, out + 32, ct::strides{-8, 1});
#ifdef TILE2CU_REFERENCE
  copy_rows(image + 24, out + 64, ct::strides{-pitch, 1});
#else
  copy_rows(image + 24, out + 64, ct::extents{-pitch, 1});
#endif
}

void check_numbers() {
  Buffer<int> sums(32), counts(3), flipped(96);
  doubling_picks<<<1, 1>>>(sums.data());
  expect::equal("doubling picks", sums, 32, [](int, int i) { return 3 * i + 7; });
  Buffer<long long> positions(4);
  wide_start<<<1, 1>>>(positions.data(), 1LL << 32, 0);
  expect::equal("wide start", positions, {0x1p32, 0x1p32 + 1, -1, 0});
  count_true<<<1, 1>>>(counts.data());
  expect::equal("true elements", counts, {384, 24, 24});
  const auto pixels = expect::integers(32, 1);
  Buffer<int> image(pixels);
  flip<<<1, 1>>>(image.data(), flipped.data(), 8);
  expect::equal("flipped", flipped, 8, [&](int row, int column) { return pixels[(3 - row % 4) * 8 + column]; });
}

int main() {
  check_walk("size_t rises", size_t{0}, size_t{100}, size_t{7});
  check_walk("size_t falls", size_t{99}, size_t{100}, static_cast<size_t>(-1));
  check_walk("unsigned rises", 3U, 50U, 4U);
  check_walk("unsigned falls", 49U, 50U, static_cast<unsigned>(-4));
  check_walk("unsigned laps", 0U, 0xF0000000U, 0x70000001U);
  check_walk("unsigned below a wider bound", 9U, 10LL, static_cast<unsigned>(-1));
  check_walk("int with an unsigned step", 0, 0x70000000, 0x50000001U);
  check_walk("int below an unsigned bound", 9, size_t{10}, -2);
  check_range("range rises", 3, 10, 2, {3, 5, 7, 9});
  check_range("range falls", 9, -1, -3, {9, 6, 3, 0});
  check_range("range is empty", 0, 5, -1, {});
  check_range("range falls far", INT32_MAX - 1, INT32_MIN, INT32_MIN, {INT32_MAX - 1, -2});
  check_range<long long>("wide range falls", 4, INT64_MIN, INT64_MIN / 2 - 4, {4, INT64_MIN / 2});
  check_range<int8_t>("narrow range falls", 126, -128, -100, {126, 26, -74});
  same_as_host<falls_by_wrapping, laps, wide_laps, narrow_laps, range_either_way, range_from_the_end, unrolled>();
  check_numbers();
  return expect::finish("steps");
}
