// The acceptance test's attention as it is: run-time sizes, and no hints.
#define main unused_main                             // NOLINT(readability-identifier-naming)
#include "../../tests/acceptance/base/attention.cu"  // NOLINT(bugprone-suspicious-include)
#undef main

extern "C" int run(const __half* q, const __half* k, const __half* v, __half* out, cudaStream_t stream) {
  attention<CAUSAL><<<dim3(check::tiles(LENGTH, TM), HEADS), 1, 0, stream>>>(q, k, v, out, HEADS, LENGTH);
  return cudaGetLastError();
}
