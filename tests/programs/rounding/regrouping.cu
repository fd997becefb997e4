// Sums that the passes would like to regroup, with terms for which the order matters.
#include "../products/matrices.h"

using expect::Buffer;

/// Each row of each product is all ones. Its terms are 1 + offset and -offset, in different lanes.
__tile_global__ void row_totals(const __half* __restrict__ a, float* __restrict__ out, int steps, float offset,
                                float decay) {
  const auto column = tx::arange<64, 1, 2>();
  const auto first = load_tile<64, 64>(a, 64, 64, 0, 0);
  auto total = ct::ones<ct::tile<float, ct::shape<64, 1>>>(), positive = total;
  for (int step : ct::irange(0, steps)) {
    const auto product = ct::mma(first, load_tile<64, 64>(a, 64 * steps, 64, step, 0), zero_sums<64, 64>());
    const auto terms =
        ct::select(column == 0, product + offset, ct::select(column == 2, product * 0.0F - offset, 0.0F));
    total = total * decay + ct::sum<1>(terms);
    positive = decay * positive + ct::sum<1>(ct::select(column == 0, ct::abs(product), 0.0F));
  }
  ct::store(out + tx::arange<64, 0, 2>(), total);
  ct::store(out + 64 + tx::arange<64, 0, 2>(), positive);
}

void test_row_totals() {
  constexpr int kSteps = 8;
  const Buffer<__half> a(std::vector<double>(kSteps * 64 * 64, 0.125));
  const Buffer<float> out(2 * 64);
  row_totals<<<1, 1>>>(a.data(), out.data(), kSteps, 0x1p23F, 1);
  expect::equal("terms that cancel", out, 64, [](int, int) { return 1 + kSteps; });
  row_totals<<<1, 1>>>(a.data(), out.data(), kSteps, 0, INFINITY);
  expect::equal("an infinite factor", out, 64, [](int, int) { return INFINITY; });
}

/// Each step adds `large` to the even bins, from one lane, and then takes it away, from another.
__tile_global__ void balances(float* out, int steps, float large) {
  tx::shared<float, ct::shape<16>> cells;
  float* const bins = cells.data();
  const auto i = tx::arange<128>();
  cells.store(0.0F);
  for (int step = 0; step < steps; ++step) {
    ct::atomic_add(bins + i % 8 * 2, ct::select(i < 8, large, 0.0F), ct::memory_order_relaxed_t{});
    ct::atomic_add(bins + i % 8 * 2, ct::select(i >= 8 && i < 16, -large, 0.0F), ct::memory_order_relaxed_t{});
  }
  ct::store(out + tx::arange<16>(), cells.load());
}

void test_balances() {
  const Buffer<float> out(16);
  balances<<<1, 1>>>(out.data(), 8, 3e38F);
  expect::equal("updates that cancel in turn", out, 16, [](int, int) { return 0; });
}

/// The sum stays within its type, but the product of the count and the step does not.
__tile_global__ void constant_phases(int* out, int steps) {
  auto phase = tx::arange<32>(-2000000000);
  for (int i = 0; i < steps; ++i) {
    ct::store(out + i * 32 + tx::arange<32>(), ct::select(phase > 500000000, 1, 0));
    phase += 1000000000;
  }
}

template <class T>
__tile_global__ void given_phases(int* out, T start, T step, int steps) {
  auto phase = ct::iota<ct::tile<T, ct::shape<32>>>() + start;
  for (int i : ct::irange(0, steps)) {
    ct::store(out + i * 32 + tx::arange<32>(), ct::select(step > 0 ? phase > step / 2 : phase < step / 2, 1, 0));
    phase += step;
  }
}

void test_running_sums() {
  const Buffer<int> out(4 * 4 * 32);
  constant_phases<<<1, 1>>>(out.data(), 4);
  given_phases<<<1, 1>>>(out.data() + 128, -2000000000, 1000000000, 4);
  given_phases<<<1, 1>>>(out.data() + 256, 2000000000, -1000000000, 4);
  given_phases<<<1, 1>>>(out.data() + 384, -8000000000000000000LL, 4000000000000000000LL, 4);
  expect::equal("running sums that cross zero", out, 32, [](int i, int) { return i % 4 == 3; });
}

int main() {
  test_row_totals();
  test_balances();
  test_running_sums();
  return expect::finish("regrouping");
}
