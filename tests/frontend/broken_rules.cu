// Run with a kernel's name, the emulator and the reference report its marked line. No address leaves the allocation.
#include <tile2cu/tile.h>

#include <string_view>

namespace tx = tile2cu;
using Row = ct::shape<1, 64>;
using Ints = ct::tile<int, Row>;

__tile__ auto rows(int* data, int width) { return ct::tensor_span{data + 256, ct::extents{2, width}}; }

__tile_global__ void store(int* data, int width) {
  ct::partition_view{rows(data, width), Row{}}.store(ct::ones<Ints>(), 0, 1);  // store: 64 positions from 64 on .* 100
}

__tile_global__ void load(int* data, int width) {
  const ct::partition_view tiles{rows(data, width), Row{}};
  for (int row = 0; row < 3; ++row) data[row] = ct::sum(tiles.load(row, 0));  // load: position 2 of an axis of length 2
}

__tile_global__ void before(int* data, int width) {
  const ct::strided_view tiles{rows(data, width), Row{}, ct::shape<1, 8>{}};
  tiles.atomic_add(ct::ones<Ints>(), ct::memory_order_relaxed_t{}, 1, width - 101);  // before: positions from -8 on
}

__tile_global__ void atomic(int* data, int width) {
  const ct::partition_view tiles{rows(data, width), Row{}};
  *data = ct::sum(tiles.atomic_load(ct::memory_order_relaxed_t{}, 0, 1));  // atomic: overhangs its span
}

__tile_global__ void gather(int* data, int width) {
  const ct::gather_scatter_view<decltype(rows(data, width)), ct::shape<4, 64>, 0> tiles{rows(data, width)};
  *data = ct::sum(tiles.load(ct::load(data + tx::arange<4>()) + tx::arange<4>(), 0));  // gather: axis of length 2
}

__tile_global__ void aligned(int* data, int width) {
  *ct::assume_aligned<64>(data + width) = 1;  // aligned: a multiple of 64 bytes, and leaves 16
}

__tile_global__ void divisible(int* data, int width) {
  *data = ct::assume_divisible<8>(width);  // divisible: a multiple of 8, and leaves 4
}

__tile_global__ void below(int* data, int width) {
  *data = ct::assume_bounded_below<0>(-width);  // below: at least 0, and is -100
}

__tile_global__ void above(int* data, int width) {
  *data = ct::sum(ct::assume_bounded<0, 198>(tx::arange<100>(width)));  // above: at most 198, and is 199
}

__tile_global__ void stuck(int* data, int width) {
  for (const int i : ct::irange(0, 8, width - 100)) data[i] = 1;  // stuck: must not be zero
}

__tile_global__ void mixed(int* data, int width) {
  for (const unsigned i : ct::irange(98 - width, ct::num_blocks().x)) data[i] = 1;  // mixed: this irange is unsigned
}

__tile_global__ void narrowed(int* data, int width) {
  *data = int(ct::extents{static_cast<long long>(width) << 32}.extent(0));  // narrowed: too large for its index type
}

__tile_global__ void pitch(int* data, int width) {
  const tx::image<int> image{data, 2, 8, width + 2};  // pitch: must be a multiple of its element's size
  tx::store_at(image, ct::ones<Ints>(), 1, 0);
}

__tile_global__ void region(tx::image<int> image, int width) {
  tx::store_at(image.region(0, 1, 2, width), ct::ones<Ints>(), 1, 0);  // region: must lie inside its image
}

int main(int count, char** words) {
  const std::string_view name = count > 1 ? words[1] : "";
  int* data = nullptr;
  cudaMalloc(reinterpret_cast<void**>(&data), 1024 * sizeof(int));
  cudaMemset(data, 0, 1024 * sizeof(int));
  if (name == "store") store<<<1, 1>>>(data, 100);
  if (name == "load") load<<<1, 1>>>(data, 100);
  if (name == "before") before<<<1, 1>>>(data, 100);
  if (name == "atomic") atomic<<<1, 1>>>(data, 100);
  if (name == "gather") gather<<<1, 1>>>(data, 100);
  if (name == "aligned") aligned<<<1, 1>>>(data, 100);
  if (name == "divisible") divisible<<<1, 1>>>(data, 100);
  if (name == "below") below<<<1, 1>>>(data, 100);
  if (name == "above") above<<<1, 1>>>(data, 100);
  if (name == "stuck") stuck<<<1, 1>>>(data, 100);
  if (name == "mixed") mixed<<<1, 1>>>(data, 100);
  if (name == "narrowed") narrowed<<<1, 1>>>(data, 100);
  if (name == "pitch") pitch<<<1, 1>>>(data, 100);
  if (name == "region") region<<<1, 1>>>({data, 2, 100}, 100);
  if (name == "host") region<<<1, 1>>>({data, 2, 100, 128}, 8);  // host: rows overlap
  return cudaDeviceSynchronize() != cudaSuccess;
}
