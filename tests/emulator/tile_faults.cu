// Tile programs that break a rule. Run with a kernel's name, each is reported at its marked line.
#include <cuda_tile.h>

#include <string_view>

namespace ct = cuda::tiles;
using Line = ct::tile<int, ct::shape<1024>>;

__tile_global__ void race(int* data) {
  const auto offsets = ct::iota<Line>();
  ct::store(data + offsets, offsets + int(ct::bid().x));  // race: data race on global memory
}

__tile_global__ void overrun(int* data, int length) {
  ct::partition_view tiles{ct::tensor_span{data, ct::extents{length}}, ct::shape<1024>{}};
  const auto values = tiles.load(ct::bid().x);  // overrun: out-of-bounds read
  tiles.store_masked(values + 1, ct::bid().x);
}

__tile_global__ void misaligned(int* data) {
  int* odd = reinterpret_cast<int*>(reinterpret_cast<char*>(data) + 2);
  if (ct::bid().x == 0) {
    ct::store(odd + ct::iota<Line>(), ct::ones<Line>());  // misaligned: misaligned write
  }
}

__tile_global__ void deadlock(int* data) {
  int flag = 0;
  while (flag != 7) {
    flag = ct::atomic_load<ct::memory_order::acquire>(data);  // deadlock: deadlock
  }
}

int main(int count, char** words) {
  const std::string_view name = count > 1 ? words[1] : "";
  int* data = nullptr;
  cudaMalloc(reinterpret_cast<void**>(&data), 1500 * sizeof(int));
  if (name == "race") race<<<2, 1>>>(data);
  if (name == "overrun") overrun<<<2, 1>>>(data, 2048);
  if (name == "misaligned") misaligned<<<2, 1>>>(data);
  if (name == "deadlock") deadlock<<<2, 1>>>(data);
  return cudaDeviceSynchronize() != cudaSuccess;
}
