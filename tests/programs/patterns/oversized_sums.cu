// Sums of 256 KiB, as large as the whole register file. They are computed in parts where that changes nothing.
#include <cuda_fp16.h>
#include <cuda_tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;
constexpr int kM = 300, kN = 264, kK = 40;

template <int Rows, int Columns, class T>
__tile__ auto tiles_of(T* data, int rows, int columns) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{rows, columns}}, ct::shape<Rows, Columns>{}};
}

template <int Rows, int Columns>
__tile__ auto product(const __half* a, const __half* b, int i, int j) {
  auto acc = ct::zeros<ct::tile<float, ct::shape<Rows, Columns>>>();
  for (int step : ct::irange(0, (kK + 31) / 32)) {
    acc = ct::mma(tiles_of<Rows, 32>(a, kM, kK).load_masked(i, step),
                  tiles_of<32, Columns>(b, kK, kN).load_masked(step, j), acc);
  }
  return acc;
}

// One iota numbers both the rows and the columns, and the result leaves through pointers.
__tile_global__ void lower_triangle(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c) {
  const int i = ct::bid().x, j = ct::bid().y;
  auto acc = product<256, 256>(a, b, i, j);
  const auto numbers = ct::iota<ct::tile<int, ct::shape<256>>>();
  const auto row = ct::reshape<ct::shape<256, 1>>(numbers) + i * 256;
  const auto column = ct::reshape<ct::shape<1, 256>>(numbers) + j * 256;
  if (i == j) acc = ct::select(column <= row, acc, ct::zeros<decltype(acc)>());
  ct::store_masked(c + row * kN + column, acc, (row < kM) & (column < kN));
}

// The rows are mixed, so only the columns can be cut.
__tile_global__ void column_sums(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ sums) {
  const int j = ct::bid().x;
  tiles_of<1, 256>(sums, 1, kN).store_masked(ct::sum<0>(product<256, 256>(a, b, 0, j)), 0, j);
}

// The result overwrites `b`, which a second part would read again.
__tile_global__ void in_place(const __half* a, __half* b) {
  tiles_of<512, 128>(b, kM, kN).store_masked(ct::element_cast<__half>(product<512, 128>(a, b, 0, 0)), 0, 0);
}

// A batch of one, in a loop over tiles. The count must go up once for each tile, not for each part.
template <bool Counts>
__tile_global__ void batched(const __half* __restrict__ a, const __half* __restrict__ b, __half* __restrict__ c,
                             int* __restrict__ count) {
  ct::partition_view as{ct::tensor_span{a, ct::extents{1, kM, kK}}, ct::shape<1, 256, 32>{}};
  ct::partition_view bs{ct::tensor_span{b, ct::extents{1, kK, kN}}, ct::shape<1, 32, 256>{}};
  ct::partition_view cs{ct::tensor_span{c, ct::extents{1, kM, kN}}, ct::shape<1, 256, 256>{}};
  for (int tile : ct::irange(int(ct::bid().x), 4, int(ct::num_blocks().x))) {
    auto acc = ct::zeros<ct::tile<float, ct::shape<1, 256, 256>>>();
    for (int step : ct::irange(0, 2))
      acc = ct::mma(as.load_masked(0, tile / 2, step), bs.load_masked(0, step, tile % 2), acc);
    if constexpr (Counts) ct::atomic_add(count, 1, ct::memory_order_relaxed_t{}, ct::thread_scope_device_t{});
    cs.store_masked(ct::element_cast<__half>(acc), 0, tile / 2, tile % 2);
  }
}

int main() {
  const auto a = expect::integers(kM * kK, 1), b = expect::integers(kM * kN, 2);
  const auto want = [&](int row, int column) {
    return expect::sum(0, kK, [&](int k) { return a[row * kK + k] * b[k * kN + column]; });
  };
  Buffer<__half> da(a), db(b);

  Buffer<float> triangle(kM * kN);
  lower_triangle<<<dim3(2, 2)>>>(da.data(), db.data(), triangle.data());
  expect::equal("triangle", triangle, kN, [&](int r, int c) { return r / 256 == c / 256 && c > r ? 0 : want(r, c); });

  Buffer<float> sums(kN);
  column_sums<<<2>>>(da.data(), db.data(), sums.data());
  expect::equal("sums", sums, kN, [&](int, int c) { return expect::sum(0, 256, [&](int r) { return want(r, c); }); });

  Buffer<__half> plain(kM * kN), counted(kM * kN);
  Buffer<int> count(std::vector<double>{0});
  batched<false><<<3>>>(da.data(), db.data(), plain.data(), nullptr);
  batched<true><<<3>>>(da.data(), db.data(), counted.data(), count.data());
  expect::equal("batched", plain, kN, want);
  expect::equal("counted", counted, kN, want);
  expect::equal("count", count, {4});

  in_place<<<1>>>(da.data(), db.data());
  expect::equal("in place", db, kN, [&](int r, int c) { return c < 128 ? want(r, c) : b[r * kN + c]; });
  return expect::finish("oversized_sums");
}
