// Runs the benchmark's stencil for `tile2cu tune`, and checks a sample of its result.
#define PIXEL float

#include "../kernels/stencil.cu"
#include "support.h"

__global__ void sample(const float* image, Weights weights, const float* out, float* got, float* expected) {
  const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = scrambled(own) % SIDE, column = scrambled(~own) % SIDE;
  const float* weight = weights.at;
  float sum = 0;
  for (int y = row - RADIUS; y <= row + RADIUS; ++y) {
    for (int x = column - RADIUS; x <= column + RADIUS; ++x, ++weight) {
      if (y >= 0 && y < SIDE && x >= 0 && x < SIDE) sum += *weight * image[size_t(y) * SIDE + x];
    }
  }
  got[own] = out[size_t(row) * SIDE + column];
  expected[own] = sum;
}

int main() {
  constexpr size_t kPixels = size_t{SIDE} * SIDE;
  const DeviceArray<float> image(kPixels), out(kPixels);
  randomise(image.data(), kPixels, 1);
  Weights weights;
  for (float& weight : weights.at) weight = random_values<float>(1)[0];
  for (int i = 0; i < kLaunches; ++i) check(cudaError_t(run(image.data(), &weights, out.data(), nullptr)));
  const DeviceArray<float> got(kSamples), expected(kSamples);
  sample<<<kSamples / 32, 32>>>(image.data(), weights, out.data(), got.data(), expected.data());
  return compare("stencil", got.read(), expected.read(), 1e-4f, 1e-4f);
}
