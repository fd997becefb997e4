// out[m, n] = x[m, k] * w[n, k]^T with weights of 4 bits, for the few rows of a decoding step. One kernel quantises the
// weights: a group of 128 along k shares a scale, and a word holds 8 of them. The other multiplies in bf16.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

#include <algorithm>

#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int TM = 16, TN = 64, kGroup = 128, kPerWord = 8;

// k is a multiple of the group. The scales are [k / 128, n].
__tile_global__ void quantise(const float* __restrict__ w, int* __restrict__ words, bf16* __restrict__ scales, int n,
                              int k) {
  const int column = ct::bid().x * TN, group = ct::bid().y;
  auto weights = tx::load_at<ct::shape<TN, kGroup>>(tx::span<const float, 2>{w, n, k}, column, group * kGroup);
  auto scale = ct::element_cast<bf16>(ct::reduce_max<1>(ct::abs(weights)) / 7);
  // A group of zeros gives NaN here, which the cast turns into 0.
  auto numbers = tx::saturate_cast<int>(weights / scale);
  tx::store_at(tx::span<int, 2>{words, n, k / kPerWord}, tx::pack_int4<int, 1>(numbers), column,
               group * (kGroup / kPerWord));
  tx::store_at(tx::span<bf16, 2>{scales, k / kGroup, n}, ct::transpose(scale), group, column);
}

// Tensor cores want many rows, so the weights are the left operand and the result is made transposed.
__tile_global__ void int4_matmul(const bf16* __restrict__ x, const int* __restrict__ words,
                                 const bf16* __restrict__ scales, bf16* __restrict__ out, int m, int n, int k) {
  const int column = ct::bid().x * TN, row = ct::bid().y * TM;
  auto acc = ct::zeros<ct::tile<float, ct::shape<TN, TM>>>();
  for (int p : ct::irange(0, k, kGroup)) {
    auto packed = tx::load_at<ct::shape<TN, kGroup / kPerWord>>(tx::span<const int, 2>{words, n, k / kPerWord}, column,
                                                                p / kPerWord);
    auto scale = tx::load_at<ct::shape<1, TN>>(tx::span<const bf16, 2>{scales, k / kGroup, n}, p / kGroup, column);
    auto inputs = tx::load_at<ct::shape<TM, kGroup>>(tx::span<const bf16, 2>{x, m, k}, row, p);
    auto weights = tx::unpack_int4<bf16, 1>(packed) * ct::transpose(scale);
    acc = ct::mma(weights, ct::transpose(inputs), acc);
  }
  tx::store_at(tx::span<bf16, 2>{out, m, n}, ct::element_cast<bf16>(ct::transpose(acc)), row, column);
}

int main() {
  const int m = 19, n = 136, k = 512;
  const auto x = random_values<bf16>(m * k);
  auto w = random_values<float>(n * k);
  std::fill_n(w.begin(), kGroup, 0.0f);
  DeviceArray<float> device_w(w);
  DeviceArray<int> words(n * k / kPerWord);
  DeviceArray<bf16> device_x(x), scales(k / kGroup * n), out(m * n);
  const int columns = (n + TN - 1) / TN;
  quantise<<<dim3(columns, k / kGroup), 1>>>(device_w.data(), words.data(), scales.data(), n, k);
  int4_matmul<<<dim3(columns, (m + TM - 1) / TM), 1>>>(device_x.data(), words.data(), scales.data(), out.data(), m, n,
                                                       k);

  for (auto group = w.begin(); group != w.end(); group += kGroup) {
    const auto [least, most] = std::minmax_element(group, group + kGroup);
    const float scale = bf16(std::max(-*least, *most) / 7);
    std::for_each(group, group + kGroup,
                  [&](float& weight) { weight = scale == 0 ? 0 : float(bf16(std::rint(weight / scale) * scale)); });
  }
  std::vector<float> expected(m * n);
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      for (int p = 0; p < k; ++p) expected[i * n + j] += float(x[i * k + p]) * w[j * k + p];
    }
  }
  return compare("int4_matmul", out.read(), expected, 1e-3f, 4e-3f);
}
