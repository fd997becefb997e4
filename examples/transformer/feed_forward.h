// y = gelu(x * up^T) * down^T and its gradients. The activation and its derivative are the ends of products.
#pragma once

#include "common.h"

namespace products {

constexpr int kHidden = 4 * WIDTH, TM = 128, TK = 64;
// A product that goes on to compute with its sums needs registers for more than them.
constexpr int kWide = WIDTH < 256 ? WIDTH : 256, kNarrow = WIDTH < 128 ? WIDTH : 128;

template <int Rows, int Columns, bool IsTransposed>
__tile__ auto operand(const bf16* data, int rows, int columns, int row, int column) {
  if constexpr (IsTransposed) {
    return ct::transpose(tx::load_at<ct::shape<Columns, Rows>>(matrix(data, columns, rows), column, row));
  } else {
    return tx::load_at<ct::shape<Rows, Columns>>(matrix(data, rows, columns), row, column);
  }
}

// The block's tile of a[m, k] * b[k, n], each of which may lie transposed in memory.
template <int TN, bool AIsTransposed, bool BIsTransposed>
__tile__ auto product(const bf16* a, const bf16* b, int m, int n, int k) {
  auto sums = ct::zeros<Floats<TM, TN>>();
  for (int first : ct::irange(0, k, TK)) {
    sums = ct::mma(operand<TM, TK, AIsTransposed>(a, m, k, ct::bid().y * TM, first),
                   operand<TK, TN, BIsTransposed>(b, k, n, first, ct::bid().x * TN), sums);
  }
  return sums;
}

template <int TN>
__tile__ void store(bf16* c, int m, int n, Floats<TM, TN> sums) {
  tx::store_at(matrix(c, m, n), rounded(sums), ct::bid().y * TM, ct::bid().x * TN);
}

template <bool AIsTransposed, bool BIsTransposed>
__tile_global__ void multiply(Input a, Input b, Output c, int m, int n, int k) {
  store<kWide>(c, m, n, product<kWide, AIsTransposed, BIsTransposed>(a, b, m, n, k));
}

constexpr float kLinear = 0.7978845608f, kCubic = 0.044715f * kLinear;

__tile__ auto gate(Floats<TM, kNarrow> x) {
  return 0.5f + 0.5f * ct::tanh(x * (kLinear + kCubic * x * x), ct::round_approximate_t{});
}

// `slopes` takes the derivative of the activation.
__tile_global__ void expand(Input x, Input up, Output hidden, Output slopes, int rows) {
  auto sums = product<kNarrow, false, true>(x, up, rows, kHidden, WIDTH), gates = gate(sums);
  store<kNarrow>(hidden, rows, kHidden, sums * gates);
  store<kNarrow>(slopes, rows, kHidden,
                 gates + 2.0f * sums * gates * (1.0f - gates) * (kLinear + 3.0f * kCubic * sums * sums));
}

__tile_global__ void expand_backward(Input grad_y, Input down, Input slopes, Output grad_sums, int rows) {
  auto sums = product<kNarrow, false, false>(grad_y, down, rows, kHidden, WIDTH);
  auto slope =
      tx::load_at<ct::shape<TM, kNarrow>>(matrix(slopes, rows, kHidden), ct::bid().y * TM, ct::bid().x * kNarrow);
  store<kNarrow>(grad_sums, rows, kHidden, sums * widened(slope));
}

inline dim3 grid(int m, int n, int columns) { return dim3(blocks(n, columns), blocks(m, TM)); }

template <bool AIsTransposed, bool BIsTransposed>
void launch(const bf16* a, const bf16* b, bf16* c, int m, int n, int k, cudaStream_t stream) {
  multiply<AIsTransposed, BIsTransposed><<<grid(m, n, kWide), 1, 0, stream>>>(a, b, c, m, n, k);
}

}  // namespace products

inline void feed_forward(const bf16* x, const bf16* up, const bf16* down, bf16* y, bf16* hidden, bf16* slopes, int rows,
                         cudaStream_t stream) {
  using namespace products;
  expand<<<grid(rows, kHidden, kNarrow), 1, 0, stream>>>(x, up, hidden, slopes, rows);
  launch<false, true>(hidden, down, y, rows, WIDTH, kHidden, stream);
}

inline void feed_forward_backward(const bf16* x, const bf16* up, const bf16* down, const bf16* hidden,
                                  const bf16* slopes, const bf16* grad_y, bf16* grad_sums, bf16* grad_x, bf16* grad_up,
                                  bf16* grad_down, int rows, cudaStream_t stream) {
  using namespace products;
  expand_backward<<<grid(rows, kHidden, kNarrow), 1, 0, stream>>>(grad_y, down, slopes, grad_sums, rows);
  launch<false, false>(grad_sums, up, grad_x, rows, WIDTH, kHidden, stream);
  launch<true, false>(grad_sums, x, grad_up, kHidden, WIDTH, rows, stream);
  launch<true, false>(grad_y, hidden, grad_down, WIDTH, kHidden, rows, stream);
}
