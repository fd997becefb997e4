// Sorts among other operations: in warp roles, on tiles from channels and products, and in pipelined loops.
#include <cuda_fp16.h>

#include "orders.h"

constexpr int kItems = 5, kLength = 400, kCount = 6;
using Line = ct::shape<kLength>;
using Top = ct::shape<kCount>;

// The roles start at odd warps, and two of them exchange keys across warps at the same time.
__tile_global__ void order_in_roles(const int* __restrict__ in, int* __restrict__ sorted, int* __restrict__ positions) {
  tx::channel<ct::tile<int, Line>, 2, 2> lines;
  tx::specialize(tx::role<1>([&] {
                   for (int i = 0; i < kItems; ++i) lines.push(ct::load(whole<Line>(in + i * kLength)));
                 }),
                 tx::role<2>([&] {
                   for (int i = 0; i < kItems; ++i)
                     ct::store(whole<Line>(sorted + i * kLength), tx::sort<0>(lines.pop()));
                 }),
                 tx::role<5>([&] {
                   for (int i = 0; i < kItems; ++i)
                     ct::store(positions + i * kCount + ct::iota<ct::tile<int, Top>>(),
                               tx::top_k<kCount, 0>(lines.pop()).second);
                 }));
}

// The loads run ahead of the loop, straight into the buffers from which the selection reads.
template <int Length>
__tile_global__ void select_in_loop(const int* __restrict__ in, int* __restrict__ positions, int items) {
  for (int i = 0; i < items; ++i) {
    auto line = tx::load_at<ct::shape<1, Length>>(ct::tensor_span{in, ct::extents{items, Length}}, i, 0);
    tx::store_at(ct::tensor_span{positions, ct::extents{items, kCount}}, tx::top_k<kCount, 1>(line).second, i, 0);
  }
}

constexpr int kSide = 64, kDepth = 16;

__tile_global__ void select_in_product(const __half* a, const __half* b, int* positions) {
  auto scores = ct::mma(ct::load(whole<ct::shape<kSide, kDepth>>(a)), ct::load(whole<ct::shape<kDepth, kSide>>(b)),
                        ct::zeros<ct::tile<float, ct::shape<kSide, kSide>>>());
  ct::store(whole<ct::shape<kSide, kCount>>(positions), tx::top_k<kCount, 1>(scores).second);
}

std::vector<int> sources_in_rows(const std::vector<int>& values, int length, tx::order order, int count) {
  const Lengths shape{int(values.size()) / length, length};
  return expected(format_of<int>(), Bits(values.begin(), values.end()), shape, 1, order, count).sources;
}

std::vector<double> top_positions(const std::vector<int>& values, int length) {
  std::vector<double> positions;
  for (const int source : sources_in_rows(values, length, kDown, kCount)) positions.push_back(source % length);
  return positions;
}

void test_roles() {
  const auto in = check::random<int>(kItems * kLength, -50, 50);
  const check::Buffer<int> sorted(kItems * kLength), positions(kItems * kCount);
  order_in_roles<<<1, 1>>>(in.data(), sorted.data(), positions.data());
  std::vector<double> want;
  for (const int source : sources_in_rows(in.read(), kLength, kUp, kLength)) want.push_back(in[source]);
  check::equal("sorted in a role", sorted.read(), want);
  check::equal("selected in a role", positions.read(), top_positions(in.read(), kLength));
}

template <int Length>
void test_loop() {
  const auto in = check::random<int>(kItems * Length, -50, 50);
  const check::Buffer<int> positions(kItems * kCount);
  select_in_loop<Length><<<1, 1>>>(in.data(), positions.data(), kItems);
  check::equal("selected in a loop", positions.read(), top_positions(in.read(), Length));
}

void test_product() {
  const auto a = check::random_values<int>(kSide * kDepth, -3, 3), b = check::random_values<int>(kDepth * kSide, -3, 3);
  std::vector<int> scores(kSide * kSide);
  for (int i = 0; i < kSide * kSide; ++i) {
    for (int k = 0; k < kDepth; ++k) scores[i] += a[i / kSide * kDepth + k] * b[k * kSide + i % kSide];
  }
  const check::Buffer<__half> left(std::vector<__half>(a.begin(), a.end())),
      right(std::vector<__half>(b.begin(), b.end()));
  const check::Buffer<int> positions(kSide * kCount);
  select_in_product<<<1, 1>>>(left.data(), right.data(), positions.data());
  check::equal("selected in a product", positions.read(), top_positions(scores, kSide));
}

int main() {
  test_roles();
  test_loop<256>();
  test_loop<2000>();
  test_product();
  return check::pass("sorting dataflow");
}
