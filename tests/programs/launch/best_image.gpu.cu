// Hopper takes the kernels for sm_90a if the program has that image.
// options: --arch sm_80,sm_90a,sm_120 -Xnvcc -gencode=arch=compute_80,code=[sm_80,compute_80]
// options: -Xnvcc -gencode=arch=compute_90a,code=sm_90a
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
  int major = 0;
  expect::success("device", cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  const expect::Buffer<int> out(1);
  report_arch<<<1, 1>>>(out.data());
  expect::equal("the target", out, {major == 9 ? 900.0 : 800.0});
  return expect::finish("best_image");
}
