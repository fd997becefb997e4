// Kernels whose work test_profile.py knows. They check their own results, which counting must not change.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "../../examples/support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int Length>
using Ints = ct::tile<int, ct::shape<Length>>;

__tile_global__ void add(const float* a, const float* b, float* c, int n) {
  const auto index = int(ct::bid().x) * 256 + ct::iota<Ints<256>>();
  ct::store_masked(c + index, ct::load_masked(a + index, index < n) + ct::load_masked(b + index, index < n), index < n);
}

// The trip counts are in memory, which as far as the compiler knows the loop overwrites.
__tile_global__ void ragged(const int* lengths, const float* values, float* sums) {
  for (int step = 0; step < lengths[ct::bid().x]; ++step) {
    sums[ct::bid().x] = float(ct::sum<0>(ct::load(values + step * 64 + ct::iota<Ints<64>>())));
  }
}

// The mask is in the array that is changed.
__tile_global__ void clear_odd(int* values) {
  const auto places = values + int(ct::bid().x) * 128 + ct::iota<Ints<128>>();
  ct::store_masked(places, ct::zeros<Ints<128>>(), ct::load(places) % 2 == 1);
}

__tile_global__ void gather(const int* __restrict__ order, const double* __restrict__ table, double* total) {
  const auto picked = ct::load(table + ct::load(order + ct::iota<Ints<128>>()));
  ct::atomic_add(total, double(ct::sum<0>(picked)), ct::memory_order_relaxed_t{});
}

__tile_global__ void matmul(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c, int m,
                            int n, int k) {
  const ct::partition_view left{ct::tensor_span{a, ct::extents{m, k}}, ct::shape<64, 32>{}};
  const ct::partition_view right{ct::tensor_span{b, ct::extents{k, n}}, ct::shape<32, 32>{}};
  auto acc = ct::zeros<ct::tile<float, ct::shape<64, 32>>>();
  for (int step : ct::irange(0, ct::ceildiv(k, 32)))
    acc = ct::mma(left.load_masked(ct::bid().x, step), right.load_masked(step, ct::bid().y), acc);
  ct::partition_view{ct::tensor_span{c, ct::extents{m, n}}, ct::shape<64, 32>{}}.store_masked(acc, ct::bid().x,
                                                                                              ct::bid().y);
}

// Where it stores depends on an atomic.
__tile_global__ void ticket(int* __restrict__ next, int* __restrict__ out) {
  const int own = ct::atomic_add(next, 1, ct::memory_order_relaxed_t{});
  out[own] = own;  // not counted
}

__tile_global__ void relay(const int* __restrict__ in, int* __restrict__ out, int steps) {
  tx::channel<Ints<64>, 2> ready;
  tx::specialize(tx::role<1>([&] {
                   for (int step = 0; step < steps; ++step) ready.push(ct::load(in + step * 64 + ct::iota<Ints<64>>()));
                 }),
                 tx::role<2>([&] {
                   tx::shared<int, ct::shape<64>> last;
                   for (int step = 0; step < steps; ++step) ct::store(last.data() + ct::iota<Ints<64>>(), ready.pop());
                   ct::store(out + ct::iota<Ints<64>>(), ct::load(last.data() + ct::iota<Ints<64>>()));
                 }));
}

// Launched with one array as both.
__tile_global__ void shorten(const int* length, int* out) {
  for (int i = 0; i < *length; ++i) out[i] = 1;
}

// One element of each of more pages than the first table of the counters holds.
__tile_global__ void sparse(char* bytes) {
  ct::store(bytes + (int(ct::bid().x) * 128 + ct::iota<Ints<128>>()) * 32768, char(1));
}

// Widened pixels count as pixels, also in a sum that a loop carries. Addresses and masks do not count.
__tile_global__ void integers(const uint8_t* bytes, const uint16_t* words, const int* numbers, int* __restrict__ out,
                              int steps) {
  const auto index = ct::iota<Ints<64>>();
  auto sums = ct::zeros<Ints<64>>();
  for (int step = 0; step < steps; ++step) {
    const auto pixels = ct::element_cast<int>(ct::load(bytes + step * 64 + index));
    sums += pixels * pixels;
  }
  out[0] = ct::sum(sums);
  const auto wide = ct::element_cast<int>(ct::load(words + index));
  ct::store(out + 8 + index, (ct::min(wide, 9) + sums) ^ ct::load(numbers + (63 - index)));
}

std::vector<int> counting(int size, int modulus) {
  std::vector<int> values(size);
  for (int i = 0; i < size; ++i) values[i] = i % modulus;
  return values;
}

int main() {
  const DeviceArray<float> ones(std::vector<float>(1024, 1)), floats(100 * 72);
  for (const int n : {1000, 1000, 300}) add<<<(n + 255) / 256>>>(ones.data(), ones.data(), floats.data(), n);
  add<<<1>>>(ones.data() + 1, ones.data() + 1, floats.data(), 8);
  bool is_right = floats.read()[999] == 2;

  DeviceArray<int> lengths(std::vector<int>{3, 0, 7}), values(counting(256, 256)), order(counting(128, 10)),
      next(std::vector<int>{0});
  ragged<<<3>>>(lengths.data(), ones.data(), floats.data());
  // The same arguments, and other work.
  for (int i = 0; i < 2; ++i) clear_odd<<<2>>>(values.data());
  const DeviceArray<double> table(std::vector<double>(10, 1)), total(std::vector<double>{0});
  gather<<<2>>>(order.data(), table.data(), total.data());
  is_right &= total.read()[0] == 256;

  const DeviceArray<__half> a(std::vector<__half>(100 * 80, 1)), b(std::vector<__half>(80 * 72, 1));
  matmul<<<dim3(2, 3)>>>(a.data(), b.data(), floats.data(), 100, 72, 80);
  is_right &= floats.read().back() == 80;

  ticket<<<5>>>(next.data(), order.data());
  relay<<<1>>>(values.data(), order.data(), 3);
  is_right &= next.read()[0] == 5 && order.read()[2] == 130;
  shorten<<<1>>>(lengths.data(), lengths.data());
  const DeviceArray<char> bytes(size_t{1280} * 32768);
  sparse<<<10>>>(bytes.data());
  const DeviceArray<uint8_t> pixels(std::vector<uint8_t>(3 * 64, 2));
  const DeviceArray<uint16_t> words(std::vector<uint16_t>(64, 300));
  integers<<<1>>>(pixels.data(), words.data(), values.data(), order.data(), 3);
  is_right &= order.read()[0] == 3 * 64 * 4;

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  ticket<<<1, 1, 0, stream>>>(next.data(), order.data());
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGetLastError());
  return is_right ? 0 : 1;
}
