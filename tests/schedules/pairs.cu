// Narrow elements share registers and instructions.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

template <int... Lengths>
using Shape = ct::shape<Lengths...>;
using Tile = Shape<32, 128>;
template <class T>
using Image = tx::span<T, 2>;

template <int Margin, class T>
__tile__ auto halo_of(Image<const T> image) {
  return tx::load_at<Shape<32 + Margin, 128 + Margin>>(image, ct::bid().y * 32, ct::bid().x * 128);
}

template <class T, class Result>
__tile__ void put(Image<T> out, Result result) {
  tx::store_at(out, result, ct::bid().y * 32, ct::bid().x * 128);
}

// has: load_shifted_pairs< | max_signed_pairs(min_signed_pairs( | gather_words<
// lacks: element_at
__tile_global__ void sharpen(Image<const uint8_t> image, Image<uint8_t> out) {
  const auto halo = ct::element_cast<int>(halo_of<2>(image));
  const auto at = [&](int dy, int dx) { return tx::window<Tile>(halo, dy, dx); };
  put(out, tx::saturate_cast<uint8_t>(5 * at(1, 1) - at(0, 1) - at(2, 1) - at(1, 0) - at(1, 2)));
}

// The sum's range comes from the loops' trips.
// has: unsigned sum[ | top_bit_mask(
// lacks: element_at
__tile_global__ void threshold(Image<const uint8_t> image, Image<uint8_t> out) {
  const auto halo = ct::element_cast<int>(halo_of<4>(image));
  auto sum = ct::zeros<ct::tile<int, Tile>>();
  for (int dy = 0; dy < 5; ++dy) {
    for (int dx = 0; dx < 5; ++dx) sum += tx::window<Tile>(halo, dy, dx);
  }
  put(out, ct::element_cast<uint8_t>(ct::select(25 * tx::window<Tile>(halo, 2, 2) > sum + 100, 255, 0)));
}

// The weights add up to 256, so the sum just fits.
// has: shift_pair_right(
// lacks: element_at
__tile_global__ void blur(Image<const uint8_t> image, Image<uint8_t> out) {
  constexpr int kWeights[] = {1, 4, 6, 4, 1};
  const auto halo = ct::element_cast<int>(halo_of<4>(image));
  auto sum = ct::zeros<ct::tile<int, Tile>>();
  for (int tap = 0; tap < 25; ++tap)
    sum += kWeights[tap / 5] * kWeights[tap % 5] * tx::window<Tile>(halo, tap / 5, tap % 5);
  put(out, ct::element_cast<uint8_t>((sum + 128) >> 8));
}

// has: load_shifted_high_pairs< | max_pairs(max_pairs(
__tile_global__ void dilate(Image<const uint8_t> image, Image<uint8_t> out) {
  const auto halo = halo_of<4>(image);
  auto most = tx::window<Tile>(halo, 0, 0);
  for (int tap = 1; tap < 5; ++tap) most = ct::max(most, tx::window<Tile>(halo, tap, tap));
  put(out, most);
}

// has: SharedTile<uint16_t | load_shifted_pairs< | max_pairs(
// lacks: element_at | SharedTile<int
__tile_global__ void twelve_bits(Image<const uint16_t> image, Image<uint16_t> out) {
  const auto halo = ct::assume_bounded<0, 4095>(ct::element_cast<int>(halo_of<2>(image)));
  const auto at = [&](int dy, int dx) { return tx::window<Tile>(halo, dy, dx); };
  put(out, ct::element_cast<uint16_t>(ct::abs(4 * at(1, 1) - at(0, 1) - at(2, 1) - at(1, 0) - at(1, 2))));
}

// The int results need 17 bits.
// has: max_pairs( | min_pairs(
// lacks: int(a[ | element_at
__tile_global__ void changes(Image<const uint16_t> first, Image<const uint16_t> second, Image<uint16_t> out) {
  const auto a = halo_of<0>(first), b = halo_of<0>(second);
  put(out, tx::add_sat(tx::abs_diff(a, b), tx::sub_sat(a, b)));
}

// Nothing is gained where each element is needed alone at once.
// has: element_at( | saturate_words<
// lacks: twice(
__tile_global__ void gain(Image<const uint8_t> image, Image<uint8_t> out, float factor) {
  put(out, tx::saturate_cast<uint8_t>(ct::element_cast<float>(halo_of<0>(image)) * factor));
}

// has: pack_flags<
__tile_global__ void marks(Image<const float> image, Image<uint8_t> out, float limit) {
  put(out, ct::element_cast<uint8_t>(halo_of<0>(image) > limit));
}

// has: max_pairs<f16>(add_pairs<f16>(mul_pairs<f16>(
__tile_global__ void rectify(Image<const __half> image, Image<__half> out, __half scale, __half bias) {
  put(out, ct::max(halo_of<0>(image) * scale + bias, __half(0.0f)));
}

// has: if (cannot_cancel) | * range + | mul<Rounding::unfused>(difference
__tile_global__ void weights(Image<const float> image, Image<float> out, float range, float space) {
  const auto halo = halo_of<4>(image);
  auto total = ct::zeros<ct::tile<float, Tile>>();
  for (int dx = -2; dx <= 2; ++dx) {
    const auto difference = tx::window<Tile>(halo, 0, dx + 2) - tx::window<Tile>(halo, 2, 2);
    total += ct::exp2(difference * difference * range + space * (dx * dx));
  }
  put(out, total);
}
