// The COUNT largest of each row, and their columns.
#include <tile2cu/tile.h>

namespace tx = tile2cu;

template <int TM>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void top_of_rows(const float* __restrict__ x, float* __restrict__ values, int* __restrict__ indices) {
  int row = ct::bid().x * TM;
  auto rows = tx::load_at<ct::shape<TM, COLUMNS>>(ct::tensor_span{x, ct::shape<ROWS, COLUMNS>{}}, row, 0);
  auto [top, columns] = tx::top_k<COUNT, 1>(rows);
  tx::store_at(ct::tensor_span{values, ct::shape<ROWS, COUNT>{}}, top, row, 0);
  tx::store_at(ct::tensor_span{indices, ct::shape<ROWS, COUNT>{}}, columns, row, 0);
}

extern "C" int run(const float* x, float* values, int* indices, cudaStream_t stream) {
  static_assert(ROWS % TILE_ROWS == 0);
  top_of_rows<TILE_ROWS><<<ROWS / TILE_ROWS, 1, 0, stream>>>(x, values, indices);
  return cudaGetLastError();
}
