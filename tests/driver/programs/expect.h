// Not inlined, since it needs no edit: its include must still resolve from the output.
#pragma once

#include <cstdio>

inline int failures = 0;

inline void expect(const char* what, long long found, long long wanted) {
  if (found != wanted) printf("%s: found %lld, wanted %lld\n", what, found, wanted);
  failures += found != wanted;
}

// Checks that the launch worked, and what it left in `*cell`.
inline void expect_cell(const char* what, const int* cell, int wanted) {
  int found = -1;
  expect(what, cudaGetLastError(), cudaSuccess);
  expect(what, cudaMemcpy(&found, cell, sizeof(found), cudaMemcpyDeviceToHost), cudaSuccess);
  expect(what, found, wanted);
}

inline int* new_cell() {
  int* cell = nullptr;
  expect("allocation", cudaMalloc(&cell, sizeof(int)), cudaSuccess);
  return cell;
}

inline int finish() {
  if (failures == 0) puts("passed");
  return failures == 0 ? 0 : 1;
}
