// Launches whose host times are compared: a plain CUDA kernel, a small tile kernel, and one that needs three tensor
// maps.
#include <cuda_bf16.h>
#include <cuda_tile.h>

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;

__global__ void empty(const bf16* /*a*/, const bf16* /*b*/, bf16* /*c*/, int /*side*/) {}

__tile_global__ void add(const float* x, const float* y, float* out, int n) {
  auto at = ct::iota<ct::tile<int, ct::shape<128>>>();
  ct::store_masked(out + at, ct::load_masked(x + at, at < n) + ct::load_masked(y + at, at < n), at < n);
}

__tile_global__ void product(const bf16* __restrict__ a, const bf16* __restrict__ b, bf16* __restrict__ c, int side) {
  auto tiles = [&](auto* data) {
    return ct::partition_view{ct::tensor_span{data, ct::extents{side, side}}, ct::shape<64, 64>{}};
  };
  auto acc = ct::zeros<ct::tile<float, ct::shape<64, 64>>>();
  for (int step : ct::irange(0, side / 64)) {
    acc = ct::mma(tiles(a).load(ct::bid().x, step), tiles(b).load(step, ct::bid().y), acc);
  }
  tiles(c).store(ct::element_cast<bf16>(acc), ct::bid().x, ct::bid().y);
}

extern "C" void launch_plain(const bf16* a, bf16* c) { empty<<<1, 128>>>(a, a, c, 64); }
extern "C" void launch_tile(const bf16* a, bf16* c) { product<<<1, 1>>>(a, a, c, 64); }
