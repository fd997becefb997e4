// An image for plain sm_90 has no wgmma, and takes the kernels for sm_80.
// options: --arch sm_80,sm_90a -Xnvcc -arch=sm_90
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
  const expect::Buffer<int> out(1);
  report_arch<<<1, 1>>>(out.data());
  expect::equal("from sm_90", out, {800});
  return expect::finish("image_without_wgmma");
}
