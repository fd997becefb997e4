// The variant follows the image that the driver loaded. Here that is the PTX for sm_80, on any GPU.
// options: --arch sm_80,sm_90a
#include <cuda_tile.h>

#include "pitfalls/expect.h"

__tile_global__ void report_arch(int* out) {
#if __CUDA_ARCH__ == 800
  *out = 800;
#else
  *out = 900;
#endif
}

int main() {
  setenv("CUDA_FORCE_PTX_JIT", "1", 1);
  const expect::Buffer<int> out(1);
  report_arch<<<1, 1>>>(out.data());
  expect::equal("from PTX", out, {800});
  return expect::finish("missing_image");
}
