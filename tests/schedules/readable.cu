// The names that the output takes from the program, or derives.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

// All are equal, so that a length's value cannot tell its name.
constexpr int TM = 128, TN = 128, TK = 128, R = 2;

template <int Rows, int Columns>
__tile__ auto load_tile(const __half* data, int rows, int columns, int i, int j) {
  ct::partition_view tiles{ct::tensor_span{data, ct::extents{rows, columns}}, ct::shape<Rows, Columns>{}};
  return tiles.load_masked(i, j);
}

// has: SharedTile<f16, TM, TK, 128> a_tile[kStages] | SharedTile<f16, TK, TN, 128> b_tile[kStages] | step * TK
// has: a_tile and b_tile in 3 TMA stages | KiB of shared memory | Ring<kStages> | < TK; | warp >= kConsumerWarps
// has: sizeof(shared.a_tile[0]) | sizeof(shared.b_tile[0]) | column_of(r) <= row_of(r) | [own_row(r)]
// lacks: __restrict__ k
__tile_global__ void lengths(const __half* __restrict__ a, const __half* __restrict__ k, const float* __restrict__ gain,
                             float* __restrict__ c, int m, int n, int depth) {
  int i = ct::bid().x, j = ct::bid().y;
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  [[cutile::hint(0, stages = 3)]]
  for (int step = 0; step < depth / TK; ++step) {
    auto a_tile = load_tile<TM, TK>(a, m, depth, i, step);
    auto b_tile = load_tile<TK, TN>(k, depth, n, step, j);
    acc = ct::mma(a_tile, b_tile, acc);
  }
  auto lower = ct::select(tx::arange<TN, 1, 2>() <= tx::arange<TM, 0, 2>(), acc, 0.0f);
  tx::store_at(ct::tensor_span{c, ct::extents{m, n}}, lower * ct::load(gain + tx::arange<TM, 0, 2>()), i * TM, j * TN);
}

// has: const float doubled = | const float moved = doubled + 1.0f; | out_values[r] = clamp(moved * doubled, 0.0f, top);
// lacks: doubled[ | moved[
__tile_global__ void chain(const float* __restrict__ in, float* __restrict__ out, float top) {
  auto doubled = ct::load(in + tx::arange<1024>()) * 2.0f;
  auto moved = doubled + 1.0f;
  auto out_values = ct::min(ct::max(moved * doubled, 0.0f), top);
  ct::store(out + tx::arange<1024>(), out_values);
}

// A value that is read from another register must be whole first.
// has: float doubled[
__tile_global__ void broken_chain(const float* __restrict__ in, float* __restrict__ out) {
  auto doubled = ct::load(in + ct::iota<ct::tile<int, ct::shape<64, 64>>>()) * 2.0f;
  auto symmetric = doubled + ct::transpose(doubled);
  ct::store(out + ct::iota<ct::tile<int, ct::shape<64, 64>>>(), symmetric);
}

// has: SharedTile<float, TM / 8 + R, | halo_at_0_0 | halo_at_2_1 | out_y | out_x
// lacks: window | _2[
__tile_global__ void planes(const float* __restrict__ in, float* __restrict__ out, int count, int height, int width) {
  int image = ct::bid().z, y = ct::bid().y * (TM / 8), x = ct::bid().x * TN;
  ct::extents size{count, height, width};
  auto halo = tx::load_at<ct::shape<TM / 8 + R, TN + R>>(ct::tensor_span{in, size}, image, y, x);
  auto at = [&](int dy, int dx) { return tx::window<ct::shape<TM / 8, TN>>(halo, dy, dx); };
  tx::store_at(ct::tensor_span{out, size}, at(0, 0) - at(2, 1), image, y, x);
}

// has: groups > 0 && tile >= *sizes; | int group = 0; | current_tile - sizes[group];
// lacks: else | group_2
__tile_global__ void search(const int* __restrict__ sizes, int* __restrict__ out, int groups) {
  int group = 0, tile = ct::bid().x;
  while (group < groups && tile >= sizes[group]) {
    tile -= sizes[group];
    ++group;
  }
  out[ct::bid().x] = group * 1000 + tile;
}
