// The kernels of train.py: attention, the feed-forward layer, normalisation, the loss and the optimiser.
#include "attention.h"
#include "feed_forward.h"

// ---- Adds an update to the residual stream, and normalises the sum by its root mean square. A block takes 4 rows.

constexpr int kRows = 4;

__tile__ auto load_rows(const bf16* data, int rows, int first) {
  return widened(tx::load_at<ct::shape<kRows, WIDTH>>(matrix(data, rows, WIDTH), first, 0));
}

__tile__ auto load_gain(const float* gain) { return tx::load_at<ct::shape<1, WIDTH>>(matrix(gain, 1, WIDTH), 0, 0); }

__tile__ auto inverse_rms(Floats<kRows, WIDTH> x) { return ct::rsqrt(ct::sum<1>(x * x) * (1.0f / WIDTH) + 1e-5f); }

__tile_global__ void add_and_norm(Input x, Input update, const float* __restrict__ gain, Output total, Output normed,
                                  int rows) {
  const int first = ct::bid().x * kRows;
  auto sum = rounded(load_rows(x, rows, first) + load_rows(update, rows, first));
  tx::store_at(matrix(total, rows, WIDTH), sum, first, 0);
  tx::store_at(matrix(normed, rows, WIDTH), rounded(widened(sum) * inverse_rms(widened(sum)) * load_gain(gain)), first,
               0);
}

// Each block walks its share of the rows, and adds its part to the gradient of the gain.
__tile_global__ void add_and_norm_backward(Input total, const float* __restrict__ gain, Input grad_total,
                                           Input grad_normed, Output grad_x, float* __restrict__ grad_gain, int rows) {
  auto gains = load_gain(gain);
  auto gain_sum = ct::zeros<Floats<1, WIDTH>>();
  for (int first : ct::irange(int(ct::bid().x) * kRows, rows, int(ct::num_blocks().x) * kRows)) {
    auto x = load_rows(total, rows, first), given = load_rows(grad_normed, rows, first);
    auto inverse = inverse_rms(x);
    auto unit = x * inverse, scaled = given * gains;
    auto own = (scaled - unit * ct::sum<1>(unit * scaled) * (1.0f / WIDTH)) * inverse;
    tx::store_at(matrix(grad_x, rows, WIDTH), rounded(own + load_rows(grad_total, rows, first)), first, 0);
    gain_sum += ct::sum<0>(given * unit);
  }
  tx::atomic_add_at(matrix(grad_gain, 1, WIDTH), gain_sum, 0, 0);
}

// ---- Cross-entropy. A block takes a row.

constexpr int kPiece = 4096;

__tile__ auto load_logits(const bf16* logits, int classes, int first) {
  const auto all = matrix(logits, ct::num_blocks().x, classes);
  return widened(tx::load_at_or<ct::shape<1, kPiece>>(all, bf16(-INFINITY), ct::bid().x, first));
}

__tile_global__ void cross_entropy(Input logits, const long* __restrict__ targets, float* __restrict__ losses,
                                   float* __restrict__ log_totals, int classes) {
  const int row = ct::bid().x;
  float peak = -INFINITY, total = 0;
  for (int first : ct::irange(0, classes, kPiece)) {
    auto piece = load_logits(logits, classes, first);
    const float new_peak = ct::max(peak, ct::reduce_max(piece));
    total = total * ct::exp(peak - new_peak) + ct::sum(ct::exp(piece - new_peak, ct::round_approximate_t{}));
    peak = new_peak;
  }
  const float log_total = peak + ct::log(total);
  log_totals[row] = log_total;
  losses[row] = log_total - float(logits[long(row) * classes + targets[row]]);
}

// A block takes a piece, along y, of a row.
__tile_global__ void cross_entropy_backward(Input logits, const long* __restrict__ targets,
                                            const float* __restrict__ log_totals, const float* __restrict__ grad_losses,
                                            Output grad_logits, int classes) {
  const int row = ct::bid().x, first = ct::bid().y * kPiece;
  auto p = ct::exp(load_logits(logits, classes, first) - log_totals[row], ct::round_approximate_t{});
  p = ct::select(tx::arange<kPiece, 1, 2>(first) == int(targets[row]), p - 1.0f, p);
  tx::store_at(matrix(grad_logits, ct::num_blocks().x, classes), rounded(p * grad_losses[row]), row, first);
}

// ---- AdamW, on several tensors in a launch. The blocks along x share the tensor that y names.

template <class T>
struct List {
  T items[16];
};

__tile_global__ void adamw(List<float*> weights, List<const float*> gradients, List<float*> means, List<float*> squares,
                           List<int> sizes, float rate, float decay, int step) {
  constexpr int kTile = 2048;
  constexpr float kBeta1 = 0.9f, kBeta2 = 0.999f;
  const int tensor = ct::bid().y, size = sizes.items[tensor];
  const float correction1 = 1 - ct::pow(kBeta1, float(step)), correction2 = 1 - ct::pow(kBeta2, float(step));
  for (int first : ct::irange(int(ct::bid().x) * kTile, size, int(ct::num_blocks().x) * kTile)) {
    auto load = [&](const float* data) {
      return tx::load_at<ct::shape<kTile>>(tx::span<const float, 1>{data, size}, first);
    };
    auto store = [&](float* data, auto tile) { tx::store_at(tx::span<float, 1>{data, size}, tile, first); };
    auto gradient = load(gradients.items[tensor]), weight = load(weights.items[tensor]);
    auto mean = kBeta1 * load(means.items[tensor]) + (1 - kBeta1) * gradient;
    auto square = kBeta2 * load(squares.items[tensor]) + (1 - kBeta2) * gradient * gradient;
    store(means.items[tensor], mean);
    store(squares.items[tensor], square);
    store(weights.items[tensor],
          weight * (1 - rate * decay) - rate / correction1 * mean / (ct::sqrt(square / correction2) + 1e-8f));
  }
}
