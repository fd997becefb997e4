// C entry points to CUB's device-wide algorithms. As in CUB itself, a null
// `scratch` only asks for `scratch_bytes`.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_select.cuh>

namespace {
struct Above {
  float threshold;
  __device__ bool operator()(float value) const { return value > threshold; }
};
}  // namespace

extern "C" int histogram(void* scratch, size_t* scratch_bytes, const unsigned char* values, int* counts, int n) {
  return cub::DeviceHistogram::HistogramEven(scratch, *scratch_bytes, values, counts, 257, 0, 256, n);
}

extern "C" int keep_above(void* scratch, size_t* scratch_bytes, const float* values, float* kept, int* count, int n,
                          float threshold) {
  return cub::DeviceSelect::If(scratch, *scratch_bytes, values, kept, count, n, Above{threshold});
}
