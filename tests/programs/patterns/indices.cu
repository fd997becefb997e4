// Rows and columns from flattened indices, pointers that are chosen, and scalar work that leaves its loop.
#include "../../schedules/indices.cu"

#include "pitfalls/expect.h"

using expect::Buffer;

void check_products(int shift) {
  const auto a = expect::integers(128 * 128, 1), b = expect::integers(128 * 64, 2);
  const Buffer<__half> left(a, shift), right(b);
  const auto product = [&](int row, int column) {
    return expect::sum(0, 128, [&](int k) { return a[row * 128 + k] * b[k * 64 + column]; });
  };
  const Buffer<float> square(100 * 64), flat(128 * 64), pixels(64 * 64), unit(64 * 64);
  square_iota<<<2, 1>>>(left.data(), right.data(), square.data(), 100);
  expect::equal("square_iota", square, 64, product);
  flat_operands<<<2, 1>>>(left.data(), right.data(), flat.data(), 128);
  expect::equal("flat_operands", flat, 64, product);
  const auto shorter = [&](int row, int column) {
    return expect::sum(0, 100, [&](int k) { return a[row * 128 + k] * b[k * 64 + column]; });
  };
  const Buffer<float> advanced(128 * 64), counted(128 * 64);
  advancing_pointers<<<2, 1>>>(left.data(), right.data(), advanced.data(), 100, 128, 64);
  expect::equal("advancing_pointers", advanced, 64, shorter);
  counting_down<<<2, 1>>>(left.data(), right.data(), counted.data(), 100);
  expect::equal("counting_down", counted, 64, shorter);
  unit_axes<<<1, 1>>>(left.data(), right.data(), unit.data(), 128);
  expect::equal("unit_axes", unit, 64, product);
  pixels_as_rows<<<1, 1>>>(left.data(), right.data(), pixels.data(), 640);
  expect::equal("pixels_as_rows", pixels, 64, [&](int pixel, int column) {
    return expect::sum(
        0, 128, [&](int k) { return a[(pixel / 8 + k / 64) * 640 + pixel % 8 * 64 + k % 64] * b[k * 64 + column]; });
  });
}

void check_flat(int shift) {
  const auto x = expect::integers(4096, 3, -99, 99), t = expect::integers(41, 4, 0, 127);
  const Buffer<float> in(x, shift), rows(1500), gathered(41 * 32), odd(2048);
  const Buffer<int> tokens(t);
  flat_rows<<<2, 1>>>(in.data(), in.data() + 64, in.data() + 128, rows.data(), 72 + shift, 1500);
  expect::equal("flat_rows", rows, 64,
                [&](int row, int column) { return (x[row * (72 + shift) + column] + x[64 + column]) * x[128 + row]; });
  flat_gather<<<2, 1>>>(in.data(), tokens.data(), gathered.data(), 41);
  expect::equal("flat_gather", gathered, 32, [&](int row, int column) { return x[int(t[row]) * 32 + column]; });
  const Buffer<float> wide(2500);
  wide_indices<<<2, 1>>>(in.data(), wide.data(), 2500);
  expect::equal("wide_indices", wide, 32, [&](int row, int column) { return x[row * 40 + column]; });
  odd_rows<<<2, 1>>>(in.data(), odd.data());
  expect::equal("odd_rows", odd, 48, [&](int row, int column) { return x[row / 5 * 400 + row % 5 * 64 + column]; });

  const Buffer<int> digits(768);
  signed_digits<<<1, 1>>>(digits.data(), 2);
  expect::equal("signed_digits", digits, 256, [](int part, int place) {
    const int i = place - 128;
    return part == 0   ? i / 64 * 1000 + i % 64
           : part == 1 ? (i >> 6) * 1000 + (i & 63)
                       : (place + 3) / 64 * 1000 + (place + 2) % 64;
  });
}

void check_scalars(int shift) {
  const auto x = expect::integers(3072, 5);
  const Buffer<float> in(x), first(2048), second(2048, shift), third(3072);
  chosen_pointers<<<3, 1>>>(in.data(), first.data(), second.data(), third.data());
  expect::equal("first", first, 1024, [&](int part, int i) { return x[part * 2048 + i]; });
  expect::equal("second", second, 1024, [&](int part, int i) { return x[(1 - part) * 1024 + i]; });
  expect::equal("third", third, 1024,
                [&](int part, int i) { return part == 1 ? expect::untouched : x[(part ? 1024 : 2048) + i]; });

  const Buffer<float> from(expect::integers(1024, 5)), to(1024, shift), sum(1024);
  swapped_pointers<<<1, 1>>>(from.data(), to.data(), 3);
  expect::equal("swapped_pointers", to, 1024, [&](int, int i) { return x[i] + 3; });
  scalar_work<<<1, 1>>>(in.data(), sum.data(), 3, 5, 2);
  expect::equal("scalar_work", sum, 1024, [&](int, int i) { return x[i] + x[1024 + i] + 1.5 * x[2048 + i]; });
  // A loop that does not run divides by nothing.
  scalar_work<<<1, 1>>>(in.data(), sum.data(), 0, 5, 0);
  expect::equal("no taps", sum, 1024, [](int, int) { return 0; });
}

int main() {
  for (const int shift : {0, 1}) {
    check_products(shift);
    check_flat(shift);
    check_scalars(shift);
  }
  return expect::finish("indices");
}
