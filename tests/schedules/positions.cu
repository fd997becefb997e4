// Vectors at odd columns and at borders, and words for gathered pixels.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

using Tile = ct::shape<16, 128>;

// has: load_from_row<16, Border::zero, Row::whole, 3> | store_cut<16>
__tile_global__ void odd_columns(tx::span<const uint8_t, 2> in, tx::span<uint8_t, 2> out) {
  const int y = ct::bid().y * 16, x = ct::bid().x * 128;
  tx::store_at(out, tx::load_at<Tile>(in, y, x + 3), y, x + 1);
}

// has: load<16> | load_first<16> | load_realigned<16> | store<16>
__tile_global__ void region(tx::image<const uint8_t> in, tx::image<uint8_t> out) {
  const int y = ct::bid().y * 16, x = ct::bid().x * 128;
  tx::store_at(out, tx::load_at<Tile>(in, y, x), y, x);
}

// has: load_from_row<4, Border::wrap, Row::whole, 3> | folded<Border::clamp>(y - 1
// lacks: remainder( | is_interior
__tile_global__ void cylinder(tx::span<const float, 2> in, tx::span<float, 2> out) {
  const int y = ct::bid().y * 16, x = ct::bid().x * 128;
  tx::store_at(out, tx::load_at<Tile, tx::border::clamp, tx::border::wrap>(in, y - 1, x - 1), y, x);
}

// has: load_shifted<4>(& | displaced(shared.halo.at(
__tile_global__ void moved_halo(tx::span<const uint16_t, 2> in, tx::span<float, 2> out, const int* right) {
  const int y = ct::bid().y * 16, x = ct::bid().x * 128;
  auto halo = ct::element_cast<float>(tx::load_at<ct::shape<16, 129>>(in, y, x + *right));
  tx::store_at(out, tx::window<Tile>(halo, 0, 0) - tx::window<Tile>(halo, 0, 1), y, x);
}

// has: in_word_2[r] = | funnel_shift( | byte_of(
// lacks: in_word_3 | in_word_0_2 | uint8_t(0)
__tile_global__ void stretched(tx::image<const uint8_t, 3> in, tx::image<float, 3> out, float scale) {
  const int y = ct::bid().y * 8, x = ct::bid().x * 64;
  auto source = ct::element_cast<int>(ct::element_cast<float>(tx::arange<64, 1, 3>(x)) * scale);
  auto left = ct::min(ct::max(source, 0), int(in.width()) - 2);
  const auto pixel = [&](auto column) {
    return ct::element_cast<float>(tx::load_gather(in, tx::arange<8, 0, 3>(y), column, tx::arange<3, 2, 3>()));
  };
  tx::store_at(out, pixel(left) + pixel(left + 1), y, x, 0);
}

// has: if (is_interior) shared.halo_full.wait(0);
__tile_global__ void compared(tx::span<const float, 2> in, tx::span<const float, 2> good, tx::span<float, 2> out) {
  const int y = ct::bid().y * 16, x = ct::bid().x * 128;
  auto halo = tx::load_at<ct::shape<16, 130>, tx::border::clamp>(in, y, x - 1);
  auto wanted = tx::load_at<Tile>(good, y, x);
  tx::store_at(out, tx::window<Tile>(halo, 0, 0) + tx::window<Tile>(halo, 0, 2) - wanted, y, x);
}
