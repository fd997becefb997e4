// The acceptance test's matmul as it is: run-time sizes, and no hints.
#define main unused_main                          // NOLINT(readability-identifier-naming)
#include "../../tests/acceptance/base/matmul.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

#ifndef COLUMNS
#define COLUMNS SIDE
#endif

extern "C" int run(const bf16* a, const bf16* b, const float* bias, bf16* c, cudaStream_t stream) {
  const unsigned blocks = check::tiles(SIDE, TM) * check::tiles(COLUMNS, TN);
  matmul_bias_gelu<ct::layout_left><<<blocks, 1, 0, stream>>>(a, b, bias, c, SIDE, COLUMNS, SIDE, 16);
  return cudaGetLastError();
}
