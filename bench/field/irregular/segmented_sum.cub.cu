#include <cub/device/device_segmented_reduce.cuh>

extern "C" int peer(void* scratch, size_t* bytes, const float* x, const int* offsets, float* sums, int segments) {
  return cub::DeviceSegmentedReduce::Sum(scratch, *bytes, x, sums, segments, offsets, offsets + 1);
}
