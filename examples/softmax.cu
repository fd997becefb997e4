// The softmax of each row of a matrix, for rows of up to kMaxColumns.
#include <cuda_tile.h>

#include "support.h"

namespace ct = cuda::tiles;

constexpr int kMaxColumns = 2048;

__tile_global__ void softmax(const float* __restrict__ x, float* __restrict__ y, int rows, int columns) {
  ct::partition_view x_rows{ct::tensor_span{x, ct::extents{rows, columns}}, ct::shape<1, kMaxColumns>{}};
  ct::partition_view y_rows{ct::tensor_span{y, ct::extents{rows, columns}}, ct::shape<1, kMaxColumns>{}};
  int row = ct::bid().x;

  auto logits = x_rows.load_masked<ct::view_padding::negative_inf>(row, 0);
  auto peak = ct::reduce_max<1>(logits);
  auto weights = ct::exp(logits - peak);
  auto scale = 1.0f / ct::sum<1>(weights);
  y_rows.store_masked(weights * scale, row, 0);
}

int main() {
  const int rows = 24, columns = 2000;
  const auto x = random_values<float>(rows * columns, 8);
  DeviceArray<float> device_x(x), device_y(rows * columns);
  softmax<<<rows, 1>>>(device_x.data(), device_y.data(), rows, columns);

  std::vector<float> expected(rows * columns);
  for (int i = 0; i < rows; ++i) {
    double total = 0;
    for (int j = 0; j < columns; ++j) total += std::exp(x[i * columns + j]);
    for (int j = 0; j < columns; ++j) expected[i * columns + j] = std::exp(x[i * columns + j]) / total;
  }
  return compare("softmax", device_y.read(), expected, 0, 1e-5f);
}
