// The misuse of those constructs that their headers catch.
#include <tile2cu/tile.h>

namespace tx = tile2cu;

__tile_global__ void misuse(int* out) {
  tx::specialize(tx::role<1>([] {}), tx::role<32>([] {}));  // error: more warps than a block has
  tx::role<0>([] {});                                       // error: at least one warp
  tx::per_thread<48>([](int) {});                           // error: a positive multiple of 32
  tx::per_thread<2048>([](int) {});                         // error: more threads than a block has
  tx::channel<int, 0> shallow;                              // error: depth must be at least 1
  tx::map([](int x) { return int2{x, x}; }, 1);             // error: must return a number
  tx::arange<4>(0.5f);                                      // error: the start of arange must be an integer
  tx::sliding_max<0, 9>(tx::arange<8>());                   // error: load a halo of Width - 1 more
  tx::unpack_int4<int, 0>(ct::tile({1.0f}));                // error: unpacked from integers
  tx::pack_int4<int, 0>(tx::arange<4>());                   // error: must fill whole elements
  tx::pack_int4<char, 0>(ct::tile({1.0f, 2.0f}));           // error: packs integers into integers
  ct::matmul(ct::tile({{1.0f, 2.0f}}), ct::tile({1.0f}));   // error: MxK, K and M
  tx::shared<int2, ct::shape<4>> pairs;
  pairs.load();  // error: need an array of numbers
  tx::shared<int, ct::shape<4>> numbers;
  numbers.store(ct::zeros<ct::tile<int, ct::shape<8>>>());  // error: do not have the shape
  numbers.peer(0.5f);                                       // error: a rank is an integer
}
