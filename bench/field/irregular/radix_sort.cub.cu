#include <cub/device/device_radix_sort.cuh>

extern "C" int peer(void* scratch, size_t* bytes, const int* in, int* out, int n) {
  return cub::DeviceRadixSort::SortKeys(scratch, *bytes, in, out, n);
}
