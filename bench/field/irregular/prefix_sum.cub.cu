#include <cub/device/device_scan.cuh>

extern "C" int peer(void* scratch, size_t* bytes, const int* in, int* out, int n) {
  return cub::DeviceScan::InclusiveSum(scratch, *bytes, in, out, n);
}
