// Sorts and selections of every element type, with each width of key across lanes and across warps.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_tf32.h>

#include "orders.h"

template <class E, tx::order Order>
void test_type() {
  test_sort<E, 0, Order, 2, 100>();
  test_top<E, 0, 40, 4, 600>();
}

__tile_global__ void follow_sorted_pointers(const int* array, const int* positions, int* out) {
  using S = ct::shape<20>;
  ct::store(whole<S>(out), ct::load(tx::sort<0, kDown>(array + ct::load(whole<S>(positions)))));
}

void test_pointers() {
  const auto array = check::random<int>(50, 0, 1000), positions = check::random<int>(20, 0, 49);
  const check::Buffer<int> out(20);
  follow_sorted_pointers<<<1, 1>>>(array.data(), positions.data(), out.data());
  std::vector<int> order = positions.read();
  std::sort(order.begin(), order.end(), std::greater{});
  std::vector<double> want(order.size());
  std::transform(order.begin(), order.end(), want.begin(), [&](int position) { return array[position]; });
  check::equal("elements at sorted pointers", out.read(), want);
}

int main() {
  test_type<bool, kDown>();
  test_type<int8_t, kUp>();
  test_type<uint16_t, kDown>();
  test_type<int, kUp>();
  test_type<uint64_t, kUp>();
  test_type<double, kDown>();
  test_type<__half, kUp>();
  test_type<__nv_bfloat16, kDown>();
  test_type<__nv_tf32, kUp>();
  test_type<__nv_fp8_e4m3, kUp>();
  test_type<__nv_fp8_e5m2, kDown>();
  test_pairs<int64_t, 0, kUp, 2, 90>();
  test_pairs<__half, 0, kUp, 1, 90>();
  test_pairs<unsigned, 0, kDown, 1, 90>();
  test_pointers();
  return check::pass("sorting element types");
}
