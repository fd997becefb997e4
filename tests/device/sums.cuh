// dp4a, dp2a and vabsdiff4 on runs of elements, and shuffles that many totals share.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "harness.cuh"

namespace test {

/// Spread over all values of the type.
template <class T>
T pixel_at(int i) {
  return static_cast<T>(static_cast<unsigned>(i) * 2654435761U >> 13);
}

// Thread t takes 14 terms from element t on, of which t - 2 count.
template <class A, class B>
__global__ void narrow_sums(const A* a, const B* b, const B* c, int* out) {
  const int thread = static_cast<int>(threadIdx.x);
  A left[14];
  B right[16], other[16];
  for (int i = 0; i < 14; ++i) left[i] = a[thread + i];
  for (int i = 0; i < 16; ++i) other[i] = c[thread + i];
  for (int i = 0; i < 16; ++i) right[i] = b[thread + i];
  int sums[] = {1, 1, 1, 1};
  add_elements<14>(sums[0], left, thread - 2);
  add_products<14>(sums[1], left, right, thread - 2);
  add_distances<14>(sums[2], right, other, thread - 2);
  add_squared_distances<14>(sums[3], right, other, thread - 2);
  for (int i = 0; i < 4; ++i) out[thread * 4 + i] = sums[i];
}

template <class A, class B>
void test_narrow_sums() {
  const Buffer<A> a(48, pixel_at<A>);
  const Buffer<B> b(48, [](int i) { return pixel_at<B>(i + 100); }), c(48, [](int i) { return pixel_at<B>(3 * i); });
  const Buffer<int> out(128);
  start_kernel<narrow_sums<A, B>>({1, 32}, nullptr, a.data(), b.data(), c.data(), out.data());
  out.expect("sums of narrow terms", [](int at) {
    int sum = 1;
    for (int i = at / 4; i < at / 4 + 14 && i < 2 * (at / 4) - 2; ++i) {
      const int x = pixel_at<A>(i), y = pixel_at<B>(i + 100), distance = std::abs(y - pixel_at<B>(3 * i));
      const int terms[] = {x, x * y, distance, distance * distance};
      sum += terms[at % 4];
    }
    return sum;
  });
}

__global__ void many_totals(float* out) {
  float sums[19], maxima[19];
  for (int i = 0; i < 19; ++i) sums[i] = maxima[i] = static_cast<float>(threadIdx.x * (i + 1));
  lanes_sum_of_each<32>(sums);
  lanes_max_of_each<16, 2>(maxima);
  for (int i = 0; i < 19; ++i) {
    out[threadIdx.x * 38 + i] = sums[i];
    out[threadIdx.x * 38 + 19 + i] = maxima[i];
  }
}

inline void test_sums() {
  test_narrow_sums<uint8_t, int8_t>();
  test_narrow_sums<int8_t, uint8_t>();
  test_narrow_sums<uint16_t, int8_t>();
  test_narrow_sums<int16_t, uint8_t>();
  const Buffer<float> out(32 * 38);
  start_kernel<many_totals>({1, 32}, nullptr, out.data());
  out.expect("totals that share shuffles", [](int i) { return (i % 38 < 19 ? 496 : 30 + i / 38 % 2) * (i % 19 + 1); });
}

}  // namespace test
