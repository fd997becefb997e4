// Code for sm_80 also runs on GPUs with 99 KiB of shared memory, which tests/launch has the emulator play.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;
using expect::Buffer;

constexpr int kM = 128, kN = 256, kK = 64, kSide = 176;

// Its fast variant takes as many stages as fit.
__tile_global__ void matmul(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c, int k) {
  const ct::partition_view a_tiles{ct::tensor_span{a, ct::extents{kM, k}}, ct::shape<kM, kK>{}};
  const ct::partition_view b_tiles{ct::tensor_span{b, ct::extents{kN, k}}, ct::shape<kN, kK>{}};
  auto sum = ct::zeros<ct::tile<float, ct::shape<kM, kN>>>();
  for (const int step : ct::irange(0, k / kK))
    sum = ct::mma(a_tiles.load(0, step), ct::transpose(b_tiles.load(0, step)), sum);
  ct::store(c + ct::iota<ct::tile<int, ct::shape<kM, kN>>>(), sum);
}

// Every variant needs 121 KiB, or the workspace.
__tile_global__ void transpose(const float* in, float* out) {
  const auto at = ct::iota<ct::tile<int, ct::shape<kSide * kSide>>>();
  ct::store(out + at, tx::gather(ct::load(in + at), at % kSide * kSide + at / kSide));
}

// The program's own array cannot shrink.
__tile_global__ void large_array(int* out) {
  tx::shared<int, ct::shape<30000>> numbers;
  numbers.data()[29999] = 7;
  *out = numbers.data()[29999];
}

void test_variants(int shift) {
  const auto a = expect::integers(kM * kK, 1), b = expect::integers(kN * kK, 2);
  const Buffer<bf16> on_a(a, shift), on_b(b, shift);
  const Buffer<float> c(kM * kN, shift);
  matmul<<<1, 1>>>(on_a.data(), on_b.data(), c.data(), kK);
  expect::equal("matmul", c, kN,
                [&](int i, int j) { return expect::sum(0, kK, [&](int k) { return a[i * kK + k] * b[j * kK + k]; }); });

  const auto values = expect::integers(kSide * kSide, 3, 0, 999);
  const Buffer<float> in(values, shift), out(kSide * kSide, shift);
  transpose<<<1, 1>>>(in.data(), out.data());
  expect::equal("transpose", out, kSide, [&](int i, int j) { return values[j * kSide + i]; });
}

int main() {
  test_variants(0);
  test_variants(1);

  int bytes = 0;
  expect::success("device", cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  const bool fits = bytes >= 120000;
  const Buffer<int> out(1);
  large_array<<<1, 1>>>(out.data());
  expect::that("a launch fails just if its array does not fit", (cudaGetLastError() == cudaSuccess) == fits);
  expect::equal("large array", out, {fits ? 7 : expect::untouched});
  return expect::finish("small_gpus");
}
