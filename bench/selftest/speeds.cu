// The speeds in the report of `tile2cu selftest`. Each kernel's result is checked too.
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <tile2cu/tile.h>

#include "../../examples/support.h"

namespace tx = tile2cu;

// The emulator only shows that the program works.
#ifdef TILE2CU_ON_CPU
constexpr int kSide = 256, kLaunches = 1;
#else
constexpr int kSide = 4096, kLaunches = 20;
#endif
constexpr int TM = 128, TN = 256, kCopyTile = 4096;

template <class T>
__tile_global__ void multiply(const T* __restrict__ a, const T* __restrict__ b, __nv_bfloat16* __restrict__ c,
                              int side) {
  constexpr int kDepth = 128 / sizeof(T);
  const int row = ct::bid().x * TM, column = ct::bid().y * TN;
  auto sum = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int k : ct::irange(0, side, kDepth)) {
    auto left = tx::load_at<ct::shape<TM, kDepth>>(tx::span<const T, 2>{a, side, side}, row, k);
    auto right = tx::load_at<ct::shape<TN, kDepth>>(tx::span<const T, 2>{b, side, side}, column, k);
    sum = ct::mma(left, ct::transpose(right), sum);
  }
  tx::store_at(tx::span<__nv_bfloat16, 2>{c, side, side}, ct::element_cast<__nv_bfloat16>(sum), row, column);
}

__tile_global__ void copy(const float* __restrict__ from, float* __restrict__ to) {
  const auto index = tx::arange<kCopyTile>(int(ct::bid().x) * kCopyTile);
  ct::store(to + index, ct::load(from + index));
}

// The mean over back-to-back launches, after one to warm up.
template <class Launch>
double seconds_of(Launch launch) {
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  launch();
  check(cudaEventRecord(start));
  for (int i = 0; i < kLaunches; ++i) launch();
  check(cudaEventRecord(end));
  check(cudaEventSynchronize(end));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, end));
  return milliseconds / 1e3 / kLaunches;
}

template <class T>
int time_product(const char* name) {
  const auto a = random_values<T>(kSide * kSide), b = random_values<T>(kSide * kSide);
  const DeviceArray<T> left(a), right(b);
  const DeviceArray<__nv_bfloat16> c(kSide * kSide);
  const double seconds =
      seconds_of([&] { multiply<T><<<dim3(kSide / TM, kSide / TN), 1>>>(left.data(), right.data(), c.data(), kSide); });
  std::printf("speed: %s, %d cubed: %.0f TFLOP/s\n", name, kSide, 2e-12 * kSide * kSide * kSide / seconds);

  // One element of each row, in ever other columns.
  const auto all = c.read();
  std::vector<float> got(kSide), expected(kSide);
  for (int i = 0; i < kSide; ++i) {
    const int j = i * 37 % kSide;
    got[i] = float(all[i * kSide + j]);
    for (int k = 0; k < kSide; ++k) expected[i] += float(a[i * kSide + k]) * float(b[j * kSide + k]);
  }
  return compare(name, got, expected, 0.05F, 8e-3F);
}

int time_copy() {
  const auto values = random_values<float>(4 * kSide * kSide);
  const DeviceArray<float> from(values), to(values.size());
  const double seconds = seconds_of([&] { copy<<<values.size() / kCopyTile, 1>>>(from.data(), to.data()); });
  std::printf("speed: copy of %zu MiB, read and written: %.0f GB/s\n", values.size() * sizeof(float) >> 20,
              2e-9 * values.size() * sizeof(float) / seconds);
  return compare("copy", to.read(), values, 0, 0);
}

int main() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  std::printf("speed: on %s\n", device.name);
  const int failures = time_product<__nv_bfloat16>("bf16 product") + time_product<__nv_fp8_e4m3>("fp8 product");
  return failures + time_copy() > 0 ? 1 : 0;
}
