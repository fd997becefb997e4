#include <cuda_tile.h>
#include <settings.h>

namespace ct = cuda::tiles;

template <class T, int Length>
__tile_global__ void fill(T* out) {
  using Values = ct::tile<T, ct::shape<Length>>;
  ct::store(out + ct::iota<Values>(), ct::full<Values>(FILL_VALUE + kOffset + TUNED));
}
