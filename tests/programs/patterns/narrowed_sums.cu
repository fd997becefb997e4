// The sums of a pipelined product, rounded to 16 bits in a statement of its own.
// nvcc compiles this cleanly: ptxas serialises wgmma if it takes the rounding to come before the wait.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;

template <int Rows, int Columns, class T>
__tile__ auto tiles_of(T* data, int rows, int columns) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{rows, columns}}, ct::shape<Rows, Columns>{}};
}

template <class T>
__tile_global__ void multiply(const T* __restrict__ a, const T* __restrict__ b, T* __restrict__ c, int m, int n,
                              int k) {
  const int block = ct::bid().x, down = (m + 127) / 128, i = block % down, j = block / down;
  auto acc = ct::zeros<ct::tile<float, ct::shape<128, 128>>>();
  for (int step : ct::irange(0, (k + 31) / 32)) {
    acc =
        ct::mma(tiles_of<128, 32>(a, m, k).load_masked(i, step), tiles_of<32, 128>(b, k, n).load_masked(step, j), acc);
  }
  auto rounded = ct::element_cast<T>(acc);
  tiles_of<128, 128>(c, m, n).store_masked(rounded, i, j);
}

template <class T>
void check(const char* name) {
  const int m = 130, n = 136, k = 72;
  const auto a = expect::integers(m * k, 1, -20, 20), b = expect::integers(k * n, 2, -20, 20);
  Buffer<T> da(a), db(b), c(m * n);
  multiply<<<4>>>(da.data(), db.data(), c.data(), m, n, k);
  expect::equal(name, c, n, [&](int row, int column) {
    return float(T(float(expect::sum(0, k, [&](int i) { return a[row * k + i] * b[i * n + column]; }))));
  });
}

int main() {
  check<__half>("f16");
  check<__nv_bfloat16>("bf16");
  return expect::finish("narrowed_sums");
}
