// Kernels whose schedules test_explain.py and the page's checks know.
// </script><img src=x onerror="document.title = 'markup ran'"> <!-- & ü
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int... Lengths>
using Ints = ct::tile<int, ct::shape<Lengths...>>;

template <int Rows, int Columns, class T>
__tile__ auto tiles(T* data, int n) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{n, n}}, ct::shape<Rows, Columns>{}};
}

[[cutile::hint(0, stages = 3, num_cta_in_cga = 1)]]
__tile_global__ void matmul(const __half* __restrict__ a, const __half* __restrict__ b, __half* __restrict__ c, int n) {
  auto acc = ct::zeros<ct::tile<float, ct::shape<64, 64>>>();
  for (int k : ct::irange(0, n / 32)) {
    auto a_tile = tiles<64, 32>(a, n).load(ct::bid().x, k);
    auto b_tile = tiles<32, 64>(b, n).load(k, ct::bid().y);
    acc = ct::mma(a_tile, b_tile, acc);  // the product
  }
  tiles<64, 64>(c, n).store(ct::element_cast<__half>(acc), ct::bid().x, ct::bid().y);
}

__tile_global__ void transpose(const float* __restrict__ in, float* __restrict__ out, int n) {
  auto square = tiles<32, 32>(in, n).load(ct::bid().x, ct::bid().y);
  tiles<32, 32>(out, n).store(ct::transpose(square), ct::bid().y, ct::bid().x);
}

// Neighbouring lanes read 32 words apart.
__tile_global__ void column(const float* __restrict__ in, float* __restrict__ out, int n, int x) {
  auto square = tiles<32, 32>(in, n).load(ct::bid().x, 0);
  ct::store(out + ct::iota<Ints<32, 1>>(), tx::window<ct::shape<32, 1>>(square, 0, x));
}

[[tile2cu::cluster(2)]] __tile_global__ void relay(const int* __restrict__ in, int* __restrict__ out, int steps) {
  tx::channel<Ints<256>, 2> ready;
  tx::shared<int, ct::shape<256>> last;
  const auto places = ct::iota<Ints<256>>();
  const auto reader = [&] {
    for (int step = 0; step < steps; ++step) ready.push(ct::load(in + step * 256 + places));
  };
  const auto keeper = [&] {
    for (int step = 0; step < steps; ++step) ct::store(last.data() + places, ready.pop());
  };
  tx::specialize(tx::role<1>(reader), tx::role<2>(keeper));
  tx::cluster_sync();
  ct::store(out + tx::cluster_rank() * 256 + places, ct::load(last.peer(1 - tx::cluster_rank()) + places));
}
