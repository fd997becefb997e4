// The Fourier transform of rows of 1024 complex floats.
// try: -DROWS=2
// try: -DROWS=1 --hint num_worker_warps_per_cta=2
// try: -DROWS=1 --hint num_worker_warps_per_cta=1
#include <tile2cu/fft.h>

namespace tx = tile2cu;
using complex = cuda::std::complex<float>;

constexpr int N = 1024;

__tile_global__ void fft_rows(const complex* __restrict__ in, complex* __restrict__ out, int rows) {
  const int row = ct::bid().x * ROWS;
  auto z = tx::load_at<ct::shape<ROWS, N>>(tx::span<const complex, 2>{in, rows, N}, row, 0);
  tx::store_at(tx::span<complex, 2>{out, rows, N}, tx::fft<1>(z), row, 0);
}

void run(const float* in, float* out, int rows, cudaStream_t stream) {
  fft_rows<<<(rows + ROWS - 1) / ROWS, 1, 0, stream>>>(reinterpret_cast<const complex*>(in),
                                                       reinterpret_cast<complex*>(out), rows);
}
