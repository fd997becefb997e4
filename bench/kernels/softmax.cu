// The softmax of each bf16 row. A row is one tile of FRONT columns, or that and another of BACK.
#include <cuda_bf16.h>
#include <cuda_tile.h>

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;

template <int TM, int TN, class T>
__tile__ auto tiles_of(T* matrix) {
  return ct::partition_view{ct::tensor_span{ct::assume_aligned<16>(matrix), ct::shape<ROWS, COLUMNS>{}},
                            ct::shape<TM, TN>{}};
}

template <int TM, int TN>
__tile__ auto load_logits(const bf16* x, int i, int j) {
  return ct::element_cast<float>(tiles_of<TM, TN>(x).template load_masked<ct::view_padding::negative_inf>(i, j));
}

template <class Logits, class Peak>
__tile__ Logits exp_below(Logits logits, Peak peak) {
  constexpr float kLog2E = 1.442695041f;
  return ct::exp2(logits * kLog2E - peak * kLog2E, ct::round_subnormals_to_zero_t{});
}

template <int TM, int Front, int Back>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void softmax(const bf16* __restrict__ x, bf16* __restrict__ out) {
  int i = ct::bid().x;
  auto front = load_logits<TM, Front>(x, i, 0);
  if constexpr (Back == 0) {
    front = exp_below(front, ct::reduce_max<1>(front));
    auto scale = 1.0f / ct::sum<1>(front);
    tiles_of<TM, Front>(out).store_masked(ct::element_cast<bf16>(front * scale), i, 0);
  } else {
    auto back = load_logits<TM, Back>(x, i, Front / Back);
    auto peak = ct::max(ct::reduce_max<1>(front), ct::reduce_max<1>(back));
    front = exp_below(front, peak);
    back = exp_below(back, peak);
    auto scale = 1.0f / (ct::sum<1>(front) + ct::sum<1>(back));
    tiles_of<TM, Front>(out).store_masked(ct::element_cast<bf16>(front * scale), i, 0);
    tiles_of<TM, Back>(out).store_masked(ct::element_cast<bf16>(back * scale), i, Front / Back);
  }
}

extern "C" int run(const bf16* x, bf16* out, cudaStream_t stream) {
  static_assert(ROWS % TILE_ROWS == 0 && FRONT + BACK >= COLUMNS);
  softmax<TILE_ROWS, FRONT, BACK><<<ROWS / TILE_ROWS, 1, 0, stream>>>(x, out);
  return cudaGetLastError();
}
