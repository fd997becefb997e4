// What the function of a reduction or a scan cannot hold.
#include <tile2cu/tile.h>

#include <cstdio>

namespace tx = tile2cu;

__tile_global__ void tile_of_an_argument(const int* rows, int* best) {
  const auto weight = [=](int row) { return ct::sum(ct::load(rows + row * 8 + tx::arange<8>())); };
  const auto heavier = [=](int a, int b) { return weight(b) > weight(a) ? b : a; };
  *best = int(tx::reduce<0>(heavier, tx::arange<128>()));  // error: works on scalars, but line 9 has a tile
}

__tile_global__ void stores(int* out) {
  const auto add = [=](int a, int b) { return out[1] = a + b; };
  ct::store(out + tx::arange<64>(), tx::scan<0>(add, tx::arange<64>()));  // error: cannot have side effects
}

__tile_global__ void counts(int* out) {
  int calls = 0;
  const auto add = [&](int a, int b) { return ++calls, a + b; };
  out[0] = int(tx::reduce<0>(add, tx::arange<64>()));  // error: cannot have side effects
  out[1] = calls;
}

__tile_global__ void prints(int* out) {
  const auto add = [](int a, int b) { return printf("%d\n", a), a + b; };
  *out = int(tx::reduce<0>(add, tx::arange<64>()));  // error: cannot have side effects
}
