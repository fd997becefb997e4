// Rearrangements of tiles whose lengths do not divide a warp.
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

int main() {
  const auto numbers = expect::integers(800, 1, -99, 99);
  for (const int shift : {0, 1}) {
    const Buffer<int> in(numbers), out(800, shift);
    flatten<<<1>>>(in.data(), out.data());
    expect::equal("flattened", out, numbers);
  }
  return expect::finish("shapes");
}
