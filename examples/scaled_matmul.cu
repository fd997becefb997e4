// c[m, n] = a[m, k] * b[n, k]^T in the microscaling format MXFP8: each block of 32 elements along k is e4m3, with a
// power of two as its scale. One kernel quantises a matrix, and the other multiplies two.
#include <cuda_fp8.h>
#include <tile2cu/tile.h>

#include <algorithm>

#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using fp8 = __nv_fp8_e4m3;
using Scale = __nv_fp8_e8m0;

constexpr int TM = 128, TN = 128, TK = 64, kBlock = 32;
constexpr float kLargest = 448;

// The matrix is a list of blocks, so its rows must have whole ones.
__tile_global__ void quantise(const float* __restrict__ in, fp8* __restrict__ out, Scale* __restrict__ scales,
                              int blocks) {
  const int first = ct::bid().x * TM;
  auto x = tx::load_at<ct::shape<TM, kBlock>>(tx::span<const float, 2>{in, blocks, kBlock}, first, 0);
  // The cast rounds up, so no element saturates.
  auto scale = ct::element_cast<Scale>(ct::reduce_max<1>(ct::abs(x)) / kLargest);
  tx::store_at(tx::span<fp8, 2>{out, blocks, kBlock}, ct::element_cast<fp8>(x / ct::element_cast<float>(scale)), first,
               0);
  tx::store_at(tx::span<Scale, 2>{scales, blocks, 1}, scale, first, 0);
}

__tile_global__ void scaled_matmul(const fp8* __restrict__ a, const Scale* __restrict__ a_scales,
                                   const fp8* __restrict__ b, const Scale* __restrict__ b_scales, float* __restrict__ c,
                                   int m, int n, int k) {
  const int row = ct::bid().x * TM, column = ct::bid().y * TN;
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int p : ct::irange(0, k, TK)) {
    auto a_tile = tx::load_at<ct::shape<TM, TK>>(tx::span<const fp8, 2>{a, m, k}, row, p);
    auto b_tile = tx::load_at<ct::shape<TN, TK>>(tx::span<const fp8, 2>{b, n, k}, column, p);
    auto a_scale =
        tx::load_at<ct::shape<TM, TK / kBlock>>(tx::span<const Scale, 2>{a_scales, m, k / kBlock}, row, p / kBlock);
    auto b_scale =
        tx::load_at<ct::shape<TN, TK / kBlock>>(tx::span<const Scale, 2>{b_scales, n, k / kBlock}, column, p / kBlock);
    acc = ct::scaled_mma(a_tile, a_scale, ct::transpose(b_tile), ct::transpose(b_scale), acc);
  }
  tx::store_at(tx::span<float, 2>{c, m, n}, acc, row, column);
}

struct Quantised {
  // Leaves in `values` what the format makes of them.
  explicit Quantised(std::vector<float>& values) : elements(values.size()), scales(values.size() / kBlock) {
    const DeviceArray<float> in(values);
    const int blocks = int(values.size()) / kBlock;
    quantise<<<(blocks + TM - 1) / TM, 1>>>(in.data(), elements.data(), scales.data(), blocks);
    check(cudaDeviceSynchronize());
    for (auto block = values.begin(); block != values.end(); block += kBlock) {
      const auto [least, most] = std::minmax_element(block, block + kBlock);
      const auto scale = float(Scale(std::max(-*least, *most) / kLargest));
      std::for_each(block, block + kBlock, [&](float& x) { x = float(fp8(x / scale)) * scale; });
    }
  }

  DeviceArray<fp8> elements;
  DeviceArray<Scale> scales;
};

int main() {
  const int m = 72, n = 136, k = 288;
  auto a = random_values<float>(m * k), b = random_values<float>(n * k);
  // The blocks differ far more in size than fp8 alone could hold.
  for (int i = 0; i < m * k; ++i) a[i] = std::ldexp(a[i], 8 * (i % k / kBlock));
  for (int i = 0; i < n * k; ++i) b[i] = std::ldexp(b[i], -8 * (i % k / kBlock));
  const Quantised left(a), right(b);
  DeviceArray<float> c(m * n);
  const dim3 grid((m + TM - 1) / TM, (n + TN - 1) / TN);
  scaled_matmul<<<grid, 1>>>(left.elements.data(), left.scales.data(), right.elements.data(), right.scales.data(),
                             c.data(), m, n, k);

  std::vector<float> expected(m * n);
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      for (int p = 0; p < k; ++p) expected[i * n + j] += a[i * k + p] * b[j * k + p];
    }
  }
  return compare("scaled_matmul", c.read(), expected, 1e-3f, 0);
}
