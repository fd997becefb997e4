// Runs the benchmark's matrix product for `tile2cu tune`, and checks a sample of its result.
#define OPERAND __nv_bfloat16
#define LAYOUT_B layout_left
#define BIAS_GELU false

#include "../kernels/matmul.cu"
#include "support.h"

__global__ void sample(const bf16* a, const bf16* b, const bf16* c, float* got, float* expected) {
  const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t row = scrambled(own) % SIZE_M, column = scrambled(~own) % SIZE_N;
  float sum = 0;
  for (int k = 0; k < SIZE_K; ++k) sum += float(a[row * SIZE_K + k]) * float(b[column * SIZE_K + k]);
  got[own] = c[row * SIZE_N + column];
  expected[own] = sum;
}

int main() {
  constexpr size_t kLeft = size_t{SIZE_M} * SIZE_K, kRight = size_t{SIZE_K} * SIZE_N;
  const DeviceArray<bf16> a(kLeft), b(kRight), c(size_t{SIZE_M} * SIZE_N);
  randomise(a.data(), kLeft, 1);
  randomise(b.data(), kRight, 2);
  for (int i = 0; i < kLaunches; ++i) check(cudaError_t(run(a.data(), b.data(), c.data(), nullptr)));
  const DeviceArray<float> got(kSamples), expected(kSamples);
  sample<<<kSamples / 32, 32>>>(a.data(), b.data(), c.data(), got.data(), expected.data());
  return compare("matmul", got.read(), expected.read(), 1e-2f, 4e-3f);
}
