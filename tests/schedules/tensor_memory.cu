// options: --arch sm_100f
#include <cuda_bf16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

template <int Rows, int Columns>
using Sums = ct::tile<float, ct::shape<Rows, Columns>>;

template <int Rows, int Columns, class T>
__tile__ auto part(const T* array, int side, int row, int column) {
  return tx::load_at<ct::shape<Rows, Columns>>(tx::span<const T, 2>{array, side, side}, row, column);
}

template <class Tile>
__tile__ void put(float* array, int side, Tile tile, int row, int column) {
  tx::store_at(tx::span<float, 2>{array, side, side}, tile, row, column);
}

// has: persistent pairs of blocks | with an issuer | tensor_mma<256, 256, bf16, bf16, Major::k, Major::mn>
// has: kAccStages = 2
// lacks: products.open | round
__tile_global__ void rows_along_y(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c,
                                  int n) {
  const int row = ct::bid().y * 128, column = ct::bid().x * 256;
  Sums<128, 256> acc{};
  for (int k = 0; k < n; k += 64) acc = ct::mma(part<128, 64>(a, n, row, k), part<64, 256>(b, n, k, column), acc);
  put(c, n, acc, row, column);
}

// has: tensor_mma<256, 128, bf16> | shares_operand
__tile_global__ void columns_first(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c,
                                   int n) {
  const int row = ct::bid().x % (n / 128) * 128, column = ct::bid().x / (n / 128) * 128;
  Sums<128, 128> acc{};
  for (int k : ct::irange(0, n, 64))
    acc = ct::mma(part<128, 64>(a, n, row, k), ct::transpose(part<128, 64>(b, n, column, k)), acc);
  put(c, n, acc, row, column);
}

// Neighbours never share the second operand.
// has: with an issuer | tensor_mma<128, 128, bf16>
// lacks: a pair shares
__tile_global__ void rows_first(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c, int n) {
  const int row = ct::bid().x / (n / 128) * 128, column = ct::bid().x % (n / 128) * 128;
  Sums<128, 128> acc{};
  for (int k : ct::irange(0, n, 64))
    acc = ct::mma(part<128, 64>(a, n, row, k), ct::transpose(part<128, 64>(b, n, column, k)), acc);
  put(c, n, acc, row, column);
}

// The first product is the issuer's. The second takes its operand from tensor memory, and its sums stay there.
// has: with an issuer | _fragments_columns.store<64>
// lacks: acc_columns.store
__tile_global__ void chained(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c, int n) {
  const auto first = part<128, 64>(a, n, ct::bid().x * 128, 0);
  Sums<128, 64> acc{};
  for (int k = 0; k < n; k += 128) {
    const auto hidden = ct::max(ct::mma(first, part<64, 128>(b, n, 0, k), Sums<128, 128>{}), 0.0F);
    acc = ct::mma(ct::element_cast<bf16>(hidden), part<128, 64>(b, n, k, 0), acc);
  }
  put(c, n, acc, ct::bid().x * 128, 0);
}

// Bytes go from TMA to the tensor cores as they are.
// has: scaled_tensor_mma<128, 128, e2m1, e2m1, e4m3> | TMA stages
// lacks: convert< | 136
__tile_global__ void nvfp4(const uint8_t* __restrict__ a, const uint8_t* __restrict__ scales, float* __restrict__ c,
                           int n) {
  const auto numbers = [&](int row, int k) { return ct::repack<__nv_fp4_e2m1, 1>(part<128, 128>(a, n, row, k / 2)); };
  const auto factors = [&](int row, int k) {
    return ct::element_bitcast<__nv_fp8_e4m3>(part<128, 16>(scales, n, row, k / 16) & 0x7F);
  };
  const int row = ct::bid().x * 128, column = ct::bid().y * 128;
  Sums<128, 128> acc{};
  for (int k : ct::irange(0, n, 256))
    acc = ct::scaled_mma(numbers(row, k), factors(row, k), ct::transpose(numbers(column, k)),
                         ct::transpose(factors(column, k)), acc);
  put(c, n, acc, row, column);
}
