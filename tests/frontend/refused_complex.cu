// Misuse of complex tiles.
#include <tile2cu/complex.h>

namespace tx = tile2cu;
using Complex = cuda::std::complex<float>;
using Square = ct::shape<8, 8>;

__tile_global__ void misuse(tx::span<const Complex, 2> in, tx::span<Complex, 2> out) {
  auto z = tx::load_at<Square>(in, 0, 0);
  const auto wide = ct::element_cast<cuda::std::complex<double>>(z);
  z * 0.5;                               // error: would be narrowed
  z += wide;                             // error: must keep the shape and the element type
  ct::element_cast<float>(z);            // error: take its real() or ct::abs
  ct::mma(z, z, z.real());               // error: needs a complex accumulator
  tx::make_complex(tx::arange<8>(), 1);  // error: must be floating
  tx::make_complex(z.real(), 1.0);       // error: a part would be narrowed
  tx::store_at(out, wide, 0, 0);         // error: stored values would be narrowed
  tx::store_at(in, z, 0, 0);             // error: cannot store to const
  tx::load_at<Square>(in, 0);            // error: one offset for each axis
}
