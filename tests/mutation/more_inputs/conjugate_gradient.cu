// One block takes several tiles, and the four fields overlap, which solves nothing but must not race.
#define main example_main  // NOLINT(readability-identifier-naming)
#include "../../../examples/conjugate_gradient.cu"
#undef main

int main() {
  constexpr int kHeight = 2 * TH;
  const DeviceArray memory(random_values<float>(2 * kHeight * TW));
  const DeviceArray<double> sums(2 * MOST_BLOCKS);
  const DeviceArray<int> iterations(1);
  const auto from_row = [&](int row) { return Field{memory.data() + row * TW, kHeight, TW}; };
  solve<<<1, 1>>>(from_row(0), from_row(3), from_row(6), from_row(9), sums.data(), 0.99f, iterations.data());
  return example_main();
}
