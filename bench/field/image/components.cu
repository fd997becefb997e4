// Labels the 4-connected parts of a mask by union-find. A label is the index of its part's first pixel; the background
// is -1.
// try: -DTH=8 -DTW=128
// try: -DTH=4 -DTW=128
// try: -DTH=16 -DTW=128
// try: -DTH=32 -DTW=128
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

using Tile = ct::shape<TH, TW>;
using Mask = tx::span<const uint8_t, 2>;

__device__ int root(const volatile int* labels, int at) {
  for (int parent = labels[at]; parent != at; parent = labels[at]) at = parent;
  return at;
}

__device__ void unite(int* labels, int a, int b) {
  while ((a = root(labels, a)) != (b = root(labels, b))) {
    const int high = max(a, b);
    b = min(a, b);
    a = atomicMin(labels + high, b);
  }
}

// Each pixel points at the start of its run within the tile.
__tile_global__ void start_runs(Mask mask, tx::span<int, 2> labels, int width) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto is_set = tx::load_at<Tile>(mask, y, x) != uint8_t{0};
  auto start =
      tx::scan<1>([](int a, int b) { return ct::max(a, b); }, ct::select(is_set, x, tx::arange<TW, 1, 2>(x + 1)));
  tx::store_at(labels, ct::select(is_set, tx::arange<TH, 0, 2>(y) * width + start, -1), y, x);
}

__tile_global__ void join_runs(Mask mask, int* labels, int width) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 1, TW + 1>>(mask, y - 1, x - 1) != uint8_t{0};
  auto at = [&](int dy, int dx) { return tx::window<Tile>(halo, 1 + dy, 1 + dx); };
  tx::map(
      [=](int index, bool up, bool left) {
        if (up) unite(labels, index, index - width);
        if (left) unite(labels, index, index - 1);
      },
      tx::arange<TH, 0, 2>(y) * width + tx::arange<TW, 1, 2>(x), at(0, 0) && at(-1, 0) && !(at(0, -1) && at(-1, -1)),
      at(0, 0) && at(0, -1) && tx::arange<TW, 1, 2>() == 0);
}

__tile_global__ void flatten(Mask mask, int* labels, int width) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  tx::map(
      [=](int index, uint8_t is_set) {
        if (is_set) static_cast<volatile int*>(labels)[index] = root(labels, index);
      },
      tx::arange<TH, 0, 2>(y) * width + tx::arange<TW, 1, 2>(x), tx::load_at<Tile>(mask, y, x));
}

void run(const uint8_t* mask, int* labels, int height, int width, cudaStream_t stream) {
  const dim3 grid((width + TW - 1) / TW, (height + TH - 1) / TH);
  start_runs<<<grid, 1, 0, stream>>>({mask, height, width}, {labels, height, width}, width);
  join_runs<<<grid, 1, 0, stream>>>({mask, height, width}, labels, width);
  flatten<<<grid, 1, 0, stream>>>({mask, height, width}, labels, width);
}
