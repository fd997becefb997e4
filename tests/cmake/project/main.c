#include <fill.h>
#include <stdio.h>

int main(void) {
  const dim3 grid = {1, 1, 1};
  int last = 0;
  void* out = NULL;
  if (cudaMalloc(&out, 128 * sizeof(int)) != cudaSuccess || launch_fill_int_128(grid, NULL, out) != cudaSuccess)
    return 1;
  cudaMemcpy(&last, (int*)out + 127, sizeof(int), cudaMemcpyDeviceToHost);
  printf("%d\n", last);
  return 0;
}
