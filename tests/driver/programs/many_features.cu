// Reaches most of what generated code can call. test_names.py fills in the places that are marked.
#include <cuda_fp16.h>
#include <cuda_tile.h>

#include "expect.h"

// DECLARATIONS

template <int kSide>
__tile_global__ void featured(const __half* input, float* output, __half* halves, int* total, int side) {
  using Square = ct::shape<kSide, kSide>;
  int chain = side;
  // VARIABLES
  const ct::partition_view inputs{ct::tensor_span{input, ct::extents{side, side}}, Square{}};
  const ct::partition_view outputs{ct::tensor_span{output, ct::extents{side, side}}, Square{}};
  const ct::partition_view narrow{ct::tensor_span{halves, ct::extents{side, side}}, Square{}};
  auto squared = ct::zeros<ct::tile<float, Square>>();
  for (const int along : ct::irange(0, ct::ceildiv(side, kSide))) {
    squared = ct::mma(inputs.load_masked(0, along), inputs.load_masked(along, 0), squared);
  }
  outputs.store_masked(ct::partial_sum<1>(squared) + ct::reduce_max<0>(squared), 0, 0);
  const auto ones = inputs.load_masked(0, 0);
  narrow.store_masked(ct::max(ones + ones, ct::exp(ones - ones)), 0, 0);
  ct::atomic_add<ct::memory_order::relaxed>(total, chain);
}

__global__ void ordinary(int* total) {
  __shared__ int one;
  extern __shared__ int two[];
  one = 1;
  two[0] = 2;
  *total += one + two[0];
}

int main() {
  constexpr int kCount = 64 * 64;
  __half *input = nullptr, *halves = nullptr;
  float* output = nullptr;
  int* total = new_cell();
  cudaMallocManaged(&input, kCount * sizeof(__half));
  cudaMallocManaged(&halves, kCount * sizeof(__half));
  cudaMallocManaged(&output, kCount * sizeof(float));
  for (int at = 0; at < kCount; ++at) input[at] = 1.0F;
  cudaMemset(total, 0, sizeof(int));
  featured<64><<<1>>>(input, output, halves, total, 64);
  const auto by_pointer = &featured<64>;
  by_pointer<<<1>>>(input, output, halves, total, 64);
  ordinary<<<1, 1, sizeof(int)>>>(total);
  expect_cell("chain", total, 2 * (64 + LINKS) + 3);
  for (int at = 0; at < kCount; ++at) {
    expect("product", static_cast<int>(output[at]), (at % 64 + 2) * 64);
    expect("half", static_cast<int>(halves[at]), 2);
  }
  return finish();
}
