// Ordinary CUDA that nvcc compiles and Clang does not, beside tile kernels.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

struct Counter {
  int count = 0;
};

__global__ void builtins(unsigned* out) {
  const auto [x, y, z] = blockIdx;
  auto thread = threadIdx;
  thread.x += x + y + z;
#pragma nv_diag_suppress 20054
  __shared__ Counter counter;
  *out = thread.x + counter.count;
}

__global__ void __maxnreg__(64) assembly(float* out, unsigned* lane) {
  static constexpr char kMode[] = ".rn";
  asm("mov.u32 %0, %laneid;" : "=r"(*lane));
  asm("add%1.f32 %0, %0, %0;" : "+f"(*out) : "C"(kMode));
}

template <class T>
__tile_global__ void fill(T* out) {
  out[ct::bid().x] = 1234;
}

void start(float* out, unsigned* lane) {
  assembly<<<1, 32>>>(out, lane);
  fill<<<1>>>(lane);
}
