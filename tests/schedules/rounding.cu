// What the rules of rounding allow, and what the hints add.
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using Square = ct::shape<64, 64>;
using Sums = ct::tile<float, Square>;
using In = const float* __restrict__;

template <class T>
__tile__ auto part(const T* a, int n, int step) {
  return tx::load_at<ct::shape<64, 128>>(tx::span<const T, 2>{a, 64, n}, 0, 128 * step);
}

template <class T>
__tile__ void gram(const T* a, float* c, int n) {
  auto sum = ct::zeros<Sums>();
  for (int step : ct::irange(0, n / 128)) sum = ct::mma(part(a, n, step), ct::transpose(part(a, n, step)), sum);
  ct::store(c + ct::iota<ct::tile<int, Square>>(), sum);
}

// has: wgmma<64, e4m3>(partial | TMA stages
__tile_global__ void fp8(const __nv_fp8_e4m3* __restrict__ a, float* c, int n) { gram(a, c, n); }

// has: wgmma_wait<1>
// lacks: partial
[[cutile::hint(0, fast_accumulation = true)]]
__tile_global__ void fast_fp8(const __nv_fp8_e4m3* __restrict__ a, float* c, int n) {
  gram(a, c, n);
}

// lacks: unfused
__tile_global__ void filter(In x, float* out, float a, float b) {
  const auto i = tx::arange<256>();
  const auto across = a * ct::load(x + i) - b * ct::load(x + i + 1), down = a * ct::load(x + i + 2) - b;
  ct::store(out + i, ct::sqrt(across * across + down * down));
}

// has: mul<Rounding::unfused>(
__tile_global__ void softmax(In x, float* out, float scale) {
  const auto scores = ct::load(x + tx::arange<256>()) * scale;
  ct::store(out + tx::arange<256>(), ct::exp(scores - ct::reduce_max<0>(scores)));
}

// has: add<Rounding::unfused>(mul<Rounding::unfused>(
__tile_global__ void intrinsics(float* out, float a, float b, float c) { *out = __fadd_rn(__fmul_rn(a, b), c); }

// has: add<Rounding::unfused>(mul<Rounding::unfused>(
[[cutile::hint(0, fuse_multiply_add = false)]]
__tile_global__ void never_fused(float* out, float a, float b, float c) {
  *out = a * b + c;
}

template <class F>
__tile__ void add_rows(const __half* a, float* out, int n, F term) {
  auto total = ct::zeros<ct::tile<float, ct::shape<64, 1>>>();
  for (int step : ct::irange(0, n / 128))
    total += ct::sum<1>(term(ct::mma(part(a, n, 0), ct::transpose(part(a, n, step)), ct::zeros<Sums>())));
  ct::store(out + tx::arange<64, 0, 2>(), total);
}

// has: total_by_lane
__tile_global__ void squares(const __half* __restrict__ a, float* out, int n) {
  add_rows(a, out, n, [](Sums x) { return x * x; });
}

// lacks: total_by_lane
__tile_global__ void mixed_signs(const __half* __restrict__ a, float* out, int n) {
  add_rows(a, out, n, [](Sums x) { return x; });
}

// has: total_by_lane
[[cutile::hint(0, regroup_sums = true)]]
__tile_global__ void regrouped(const __half* __restrict__ a, float* out, int n) {
  add_rows(a, out, n, [](Sums x) { return x; });
}
