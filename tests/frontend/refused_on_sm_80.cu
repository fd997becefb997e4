// flags: --arch sm_80
#include <cuda_fp8.h>
#include <cuda_tile.h>

__tile_global__ void widen(const __nv_fp8_e4m3* in, float* out) {
  *out = static_cast<float>(*in);  // error: is not available on sm_80
}

[[tile2cu::cluster(2)]] __tile_global__ void paired() {}  // error: clusters need sm_90 or later
