// Grids so small that two and four blocks share each tile.
#define main example_main  // NOLINT(readability-identifier-naming)
#include "../../../examples/matmul.cu"
#undef main

int main() {
  constexpr int kSide = 8, kTerms = 16 * TK;
  const DeviceArray<bf16> a(random_values<bf16>(kSide * kTerms)), c(kSide * kSide);
  for (const int blocks : {1, 2}) matmul<<<blocks, 1>>>(a.data(), a.data(), c.data(), kSide, kSide, kTerms);
  return example_main();
}
