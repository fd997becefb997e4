// For debuggers and profilers. With an argument, the kernel reads beyond its input.
#include <cuda_tile.h>

namespace ct = cuda::tiles;

using Floats = ct::tile<float, ct::shape<512>>;

__tile__ Floats times(const Floats& tile, float factor) { return tile * factor; }

__tile_global__ void scale(const float* __restrict__ in, float* __restrict__ out, float factor, int shift) {
  auto index = int(ct::bid().x) * 512 + ct::iota<ct::tile<int, ct::shape<512>>>();
  auto values = ct::load(in + shift + index);
  auto scaled = times(values, factor);
  ct::store(out + index, scaled);
}

int main(int argc, char**) {
  float *in = nullptr, *out = nullptr, first = 3;
  cudaMalloc(&in, 1024 * sizeof(float));
  cudaMalloc(&out, 1024 * sizeof(float));
  cudaMemcpy(in, &first, sizeof(first), cudaMemcpyHostToDevice);
  scale<<<2>>>(in, out, 2.5f, argc > 1 ? 1 << 20 : 0);
  return cudaMemcpy(&first, out, sizeof(first), cudaMemcpyDeviceToHost) != cudaSuccess || first != 7.5f;
}
