/* Calls the launchers of kernels.cu from C. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#define EXPECT(condition) ((condition) ? (void)0 : (printf("FAIL line %d: %s\n", __LINE__, #condition), exit(1)))

static void* on_device(const void* values, size_t bytes) {
  void* device = NULL;
  EXPECT(cudaMalloc(&device, bytes) == cudaSuccess);
  EXPECT(cudaMemcpy(device, values, bytes, cudaMemcpyHostToDevice) == cudaSuccess);
  return device;
}

static bool holds(const void* device, const void* expected, size_t bytes) {
  char got[256];
  return cudaMemcpy(got, device, bytes, cudaMemcpyDeviceToHost) == cudaSuccess && memcmp(got, expected, bytes) == 0;
}

int main(void) {
  const dim3 one = {1, 1, 1}, none = {0, 1, 1};
  const float counting[16] = {1, 2, 3, 4, 5, 6, 7, 8};
  const float* x = on_device(counting, sizeof(counting));
  float* y = on_device(counting, sizeof(counting));
  cudaStream_t stream = NULL;
  EXPECT(cudaStreamCreate(&stream) == cudaSuccess);

  const float tripled[] = {3, 6, 9, 4};
  EXPECT(launch_saxpy(one, stream, 2, x, y, 3) == cudaSuccess && holds(y, tripled, sizeof(tripled)));
  EXPECT(launch_saxpy(none, stream, 2, x, y, 3) != cudaSuccess);

  const kernels_scale_and_add_x two = {.data = x, .extents = {2}};
  const float lowered[] = {2, 4, 9, 4};
  EXPECT(launch_scale_and_add(stream, -1, two, y) == cudaSuccess && holds(y, lowered, sizeof(lowered)));
  EXPECT(launch_scale_and_add(stream, 0, two, y) == cudaErrorInvalidValue);

  const kernels_AnyImage transposed = {.data = x, .extents = {2, 3}, .strides = {1, 2}};
  const kernels_Image image = {.data = y, .extents = {2, 3}};
  const float copied[] = {1, 3, 5, 2, 4, 6, 7};
  EXPECT(launch_copy_any(one, stream, transposed, image) == cudaSuccess && holds(y, copied, sizeof(copied)));

  const kernels_Blend how = {
      .is_on = true, .terms = {{0.5F, x}, {2, x + 4}}, .offsets = {101, 1}, .sign = -1, .out = {y, {1, 4}}};
  const float blended[] = {89.5F, 87, 84.5F, 82};
  EXPECT(launch_blend(one, stream, how) == cudaSuccess && holds(y, blended, sizeof(blended)));

  const uint16_t bits[] = {0x3FC0, 0x3FC0};
  EXPECT(launch_fill_bf16(one, stream, (void*)y, 1.5F) == cudaSuccess && holds(y, bits, sizeof(bits)));
  const int sevens[] = {7, 7};
  EXPECT(launch_fill_int_16(one, stream, (int*)y, 7) == cudaSuccess && holds(y + 14, sevens, sizeof(sevens)));
  puts("PASS caller");
  return 0;
}
