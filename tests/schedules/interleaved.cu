// Interleaved pixels stay in registers, move as vectors, and leave through their own warp's rows of shared memory.
#include <tile2cu/tile.h>

#include <cstdint>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

using In = const uint8_t* __restrict__;
using Out = uint8_t* __restrict__;
template <int... Channels>
using Pixels = ct::shape<8, 128, Channels...>;

template <int Channels>
__tile__ auto pixels(In in, int h, int w) {
  return tx::load_at<Pixels<Channels>>(tx::span<const uint8_t, 3>{in, h, w, Channels}, ct::bid().y * 8, 0, 0);
}

template <int Channels>
__tile__ void put(Out out, int h, int w, auto tile) {
  tx::store_at(tx::span<uint8_t, 3>{out, h, w, Channels}, ct::reshape<Pixels<Channels>>(tile), ct::bid().y * 8, 0, 0);
}

// has: load_if<8> | store<8>
// lacks: shared. | shuffle
__tile_global__ void channels_by_extract(In in, Out out, int h, int w) {
  const auto [r, g, b] = tx::split_channels(pixels<3>(in, h, w));
  put<1>(out, h, w, ct::max(r, ct::max(g, b)));
}

// has: load_if<8> | store<8>
// lacks: shared. | shuffle
__tile_global__ void channels_by_steps(In in, Out out, int h, int w) {
  const auto row = ct::reshape<ct::shape<8, 384>>(pixels<3>(in, h, w));
  auto most = ct::zeros<ct::tile<uint8_t, Pixels<>>>();
  for (int c = 0; c < 3; ++c) most = ct::max(most, tx::window<Pixels<>, ct::shape<1, 3>>(row, 0, c));
  put<1>(out, h, w, most);
}

// has: load<8> | store<8>
// lacks: shared. | shuffle
__tile_global__ void channels_by_pointers(In in, Out out) {
  const auto i = tx::arange<1024>();
  ct::store(out + i, ct::load(in + 3 * i) ^ ct::load(in + 3 * i + 1) ^ ct::load(in + 3 * i + 2));
}

// has: sync_warp | store<8>(shared. | store<8>(out
// lacks: sync_block
__tile_global__ void from_planes(In in, Out out, int h, int w) {
  const auto planes = tx::load_at<ct::shape<3, 8, 128>>(tx::span<const uint8_t, 3>{in, 3, h, w}, 0, 0, 0);
  put<3>(out, h, w, ct::permute<ct::dimension_map<1, 2, 0>>(planes));
}

// has: sync_warp
// lacks: sync_block
__tile_global__ void without_alpha(In in, Out out, int h, int w) {
  put<3>(out, h, w, tx::window<Pixels<3>>(pixels<4>(in, h, w), 0, 0, 0));
}

// has: sync_warp
// lacks: sync_block | shuffle
__tile_global__ void channels_by_gather(In in, Out out, int h, int w) {
  put<3>(out, h, w,
         tx::gather(pixels<3>(in, h, w), tx::arange<8, 0, 3>(), tx::arange<128, 1, 3>(), 2 - tx::arange<3, 2, 3>()));
}

// has: sync_warp
// lacks: sync_block | shuffle
__tile_global__ void colour_matrix(In in, Out out, int h, int w, const float* __restrict__ matrix) {
  const auto rgb = ct::reshape<Pixels<1, 3>>(ct::element_cast<float>(pixels<3>(in, h, w)));
  put<3>(out, h, w,
         tx::saturate_cast<uint8_t>(ct::sum<3>(rgb * ct::load(matrix + ct::iota<ct::tile<int, ct::shape<3, 3>>>()))));
}

// A halo's rows do not divide among the threads, so its channels are read from shared memory, as bytes.
// has: SharedTile<uint8_t, 10,
__tile_global__ void channels_of_halo(In in, Out out, int h, int w) {
  const auto halo = tx::load_at<ct::shape<10, 130>>(tx::image<const uint8_t, 3>{in, h, w}, ct::bid().y * 8 - 1, -1);
  const auto [r, g, b] = tx::split_channels(ct::element_cast<int>(halo));
  const auto grey = ct::element_cast<uint8_t>((r + 2 * g + b) / 4);
  put<1>(out, h, w, tx::window<Pixels<>>(grey, 0, 0) ^ tx::window<Pixels<>>(grey, 2, 2));
}

// lacks: shared. | shuffle
__tile_global__ void column_at_run_time(float* __restrict__ matrix, int column) {
  const auto places = ct::iota<ct::tile<int, ct::shape<32, 32>>>();
  const auto fresh = ct::element_cast<float>(tx::arange<32, 0, 2>());
  ct::store(matrix + places, ct::insert(ct::load(matrix + places), fresh, 0, column));
}

// has: load_if<4>
// lacks: shared. | shuffle
__tile_global__ void struct_pixels(const float4* __restrict__ in, float* __restrict__ out, int h, int w) {
  const auto [r, g, b, a] = tx::split_channels(tx::load_at<Pixels<>>(tx::span<const float4, 2>{in, h, w}, 0, 0));
  tx::store_at(tx::span<float, 2>{out, h, w}, (r + g + b) * a, 0, 0);
}
