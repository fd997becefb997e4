// table[indices[i], :] += rows[i, :], from zero: the gradient of an embedding, or the assembly of element vectors.
// try: -DROWS=8 -DWIDTH=256
// try: -DROWS=16 -DWIDTH=128
// try: -DROWS=4 -DWIDTH=256 --hint num_worker_warps_per_cta=8
#include <tile2cu/tile.h>

namespace tx = tile2cu;

__tile_global__ void scatter_add(const float* __restrict__ rows, const int* __restrict__ indices,
                                 float* __restrict__ table, int n, int width) {
  using Piece = ct::shape<ROWS, WIDTH>;
  const tx::span<const float, 2> source{rows, n, width};
  const int row = ct::bid().x * ROWS, column = ct::bid().y * WIDTH;
  auto targets = tx::load_at<ct::shape<ROWS, 1>>(tx::span<const int, 2>{indices, n, 1}, row, 0);
  ct::atomic_add_masked<ct::memory_order::relaxed, ct::thread_scope::device>(
      table + targets * width + tx::arange<WIDTH, 1, 2>(column), tx::load_at<Piece>(source, row, column),
      tx::inside<Piece>(source, row, column));
}

void run(const float* rows, const int* indices, float* table, int n, int width, int entries, cudaStream_t stream) {
  cudaMemsetAsync(table, 0, sizeof(float) * entries * width, stream);
  scatter_add<<<dim3((n + ROWS - 1) / ROWS, (width + WIDTH - 1) / WIDTH), 1, 0, stream>>>(rows, indices, table, n,
                                                                                          width);
}
