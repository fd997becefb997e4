// Each row's cross-entropy and its gradient with respect to the logits, in two passes over the row.
// try: -DWIDTH=32768
// try: -DWIDTH=32768 --hint num_worker_warps_per_cta=16
// try: -DWIDTH=8192
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

__tile_global__ void cross_entropy(const bf16* __restrict__ x, const long* __restrict__ targets,
                                   float* __restrict__ losses, bf16* __restrict__ dx, int rows, int n) {
  using Piece = ct::shape<1, WIDTH>;
  const tx::span<const bf16, 2> logits{x, rows, n};
  const int row = ct::bid().x, target = int(targets[row]);
  float peak = -INFINITY, total = 0;
  for (int first : ct::irange(0, n, WIDTH)) {
    auto piece = ct::element_cast<float>(tx::load_at_or<Piece>(logits, bf16(-INFINITY), row, first));
    const float new_peak = ct::max(peak, ct::reduce_max(piece));
    total = total * ct::exp(peak - new_peak) + ct::sum(ct::exp(piece - new_peak, ct::round_approximate_t{}));
    peak = new_peak;
  }
  const float log_total = peak + ct::log(total);
  losses[row] = log_total - float(x[long(row) * n + target]);
  for (int first : ct::irange(0, n, WIDTH)) {
    auto p =
        ct::exp(ct::element_cast<float>(tx::load_at<Piece>(logits, row, first)) - log_total, ct::round_approximate_t{});
    p = ct::select(tx::arange<WIDTH, 1, 2>(first) == target, p - 1.0f, p);
    tx::store_at(tx::span<bf16, 2>{dx, rows, n}, ct::element_cast<bf16>(p), row, first);
  }
}

void run(const bf16* x, const long* targets, float* losses, bf16* dx, int rows, int n, cudaStream_t stream) {
  cross_entropy<<<rows, 1, 0, stream>>>(x, targets, losses, dx, rows, n);
}
