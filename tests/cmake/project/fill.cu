#include <cuda_tile.h>
#include <settings.h>

namespace ct = cuda::tiles;
using Values = ct::tile<int, ct::shape<128>>;

__tile_global__ void fill(int* out) { ct::store(out + ct::iota<Values>(), ct::full<Values>(FILL_VALUE + kOffset)); }

int main() { fill<<<1, 1>>>(nullptr); }
