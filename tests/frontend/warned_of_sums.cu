// Integer sums whose type may be too small, and promises that are false or unused.
#include <tile2cu/tile.h>

namespace tx = tile2cu;

template <size_t... Lengths, class E>
__tile__ auto read(const E* data) {
  return ct::load(data + ct::iota<ct::tile<int, ct::shape<Lengths...>>>());
}

__tile_global__ void too_narrow(const uint8_t* bytes, const short* samples, const uint16_t* words, int* out) {
  out[0] = ct::sum(read<4096>(bytes));                                   // warning: made in 8 bits
  out[1] = int(ct::sum<0>(read<2>(samples)));                            // warning: made in 16 bits
  out[2] = ct::reduce_max(ct::partial_sum<0>(read<8>(bytes)));           // warning: element_cast<int>
  out[3] = ct::sum(ct::element_cast<uint8_t>(read<16, 16>(bytes) > 9));  // warning: made in 8 bits
  out[4] = ct::sum(ct::element_cast<int>(read<256, 256>(words)));        // warning: element_cast<long long>
  out[5] = ct::sum((read<8>(bytes) > 1) + (read<8>(bytes) > 2));         // warning: true + true is false
}

__tile_global__ void wide_enough(const uint8_t* bytes, const int* numbers, int* out) {
  out[0] = ct::sum(ct::element_cast<int>(read<64, 64>(bytes)));
  out[1] = ct::sum(ct::element_cast<uint8_t>(read<15, 17>(bytes) > 9));
  out[2] = ct::sum(read<8>(bytes) & uint8_t{15});
  out[3] = ct::sum(read<4096>(numbers)) + ct::sum(read<4096>(numbers) / 2) + ct::sum(ct::abs(read<64>(numbers)));
  out[4] = ct::sum(read<4096>(bytes) > 9) + ct::reduce_max(read<4096>(bytes)) + ct::sum(read<1>(bytes));
}

__tile_global__ void promises(int* out) {
  out[0] = ct::assume_divisible<8>(12);                              // warning: this promise is false
  out[1] = ct::sum(ct::assume_blocked<ct::shape<4>>(read<8>(out)));  // warning: assume_blocked has no effect
  out[2] = ct::assume_bounded<0, 12>(12);
}
