// Each row's values in ascending order.
#include <tile2cu/tile.h>

namespace tx = tile2cu;

template <int TM>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void sort_rows(const float* __restrict__ x, float* __restrict__ out) {
  constexpr ct::shape<ROWS, COLUMNS> kSize;
  int row = ct::bid().x * TM;
  auto rows = tx::load_at<ct::shape<TM, COLUMNS>>(ct::tensor_span{x, kSize}, row, 0);
  tx::store_at(ct::tensor_span{out, kSize}, tx::sort<1>(rows), row, 0);
}

extern "C" int run(const float* x, float* out, cudaStream_t stream) {
  static_assert(ROWS % TILE_ROWS == 0);
  sort_rows<TILE_ROWS><<<ROWS / TILE_ROWS, 1, 0, stream>>>(x, out);
  return cudaGetLastError();
}
