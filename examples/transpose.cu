// The transpose of a row-major matrix.
#include <cuda_tile.h>

#include "support.h"

namespace ct = cuda::tiles;

constexpr int TM = 64, TN = 64;

__tile_global__ void transpose(const float* __restrict__ in, float* __restrict__ out, int rows, int columns) {
  ct::partition_view in_tiles{ct::tensor_span{in, ct::extents{rows, columns}}, ct::shape<TM, TN>{}};
  ct::partition_view out_tiles{ct::tensor_span{out, ct::extents{columns, rows}}, ct::shape<TN, TM>{}};
  int i = ct::bid().x, j = ct::bid().y;

  auto values = in_tiles.load_masked(i, j);
  out_tiles.store_masked(ct::transpose(values), j, i);
}

int main() {
  const int rows = 136, columns = 200;
  const auto in = random_values<float>(rows * columns);
  DeviceArray<float> device_in(in), device_out(rows * columns);
  const dim3 grid((rows + TM - 1) / TM, (columns + TN - 1) / TN);
  transpose<<<grid, 1>>>(device_in.data(), device_out.data(), rows, columns);

  std::vector<float> expected(rows * columns);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) expected[j * rows + i] = in[i * columns + j];
  }
  return compare("transpose", device_out.read(), expected, 0, 0);
}
