// Runs one function of an integer as tile code and as host code, and compares the results.
#pragma once

#include <cuda_tile.h>

#include "pitfalls/expect.h"

#define BOTH __host__ __tile__

/// Defines a function of `x`, which the compiler sees only at run time.
#define CASE(name)                         \
  struct name {                            \
    static constexpr char kName[] = #name; \
    BOTH static long long compute(int x);  \
  };                                       \
  BOTH inline long long name::compute(int x)

template <class Case>
__tile_global__ void compute_in_blocks(long long* out) {
  const int block = cuda::tiles::bid().x;
  out[block] = Case::compute(block);
}

template <class... Cases>
void same_as_host() {
  constexpr int kInputs = 13;
  const auto compare = []<class Case>(Case) {
    expect::Buffer<long long> out(kInputs);
    compute_in_blocks<Case><<<kInputs, 1>>>(out.data());
    expect::equal(Case::kName, out, kInputs, [](int, int x) { return static_cast<double>(Case::compute(x)); });
  };
  (compare(Cases{}), ...);
}
