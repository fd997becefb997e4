// Tiles of odd shapes.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;

template <size_t... Lengths>
__tile__ auto offsets() {
  return ct::iota<ct::tile<int, ct::shape<Lengths...>>>();
}

// Thread 32 holds column 7 of row 1, which is not its lane's column.
__tile_global__ void flatten(const int* in, int* out) {
  ct::store(out + offsets<800>(), ct::reshape<ct::shape<800>>(ct::load(in + offsets<32, 25>())));
}

// The last two axes of the load merge into one, and a reduction needs them apart again.
__tile_global__ void sum_planes(const int* in, int* out, int planes, int rows, int channels) {
  const ct::partition_view tiles{ct::tensor_span{in, ct::extents{planes, rows, channels}}, ct::shape<16, 6, 4>{}};
  ct::store(out + offsets<1, 6, 4>(), ct::sum<0>(tiles.load_masked(0, 0, 0)));
}

int main() {
  const auto numbers = expect::integers(800, 1, -99, 99);
  for (const int shift : {0, 1}) {
    const Buffer<int> in(numbers), out(800, shift);
    flatten<<<1>>>(in.data(), out.data());
    expect::equal("flattened", out, numbers);
  }

  const Buffer<int> in(numbers), sums(24);
  sum_planes<<<1>>>(in.data(), sums.data(), 13, 6, 4);
  expect::equal("sums of planes", sums, 24,
                [&](int, int i) { return expect::sum(0, 13, [&](int plane) { return numbers[plane * 24 + i]; }); });
  return expect::finish("shapes");
}
