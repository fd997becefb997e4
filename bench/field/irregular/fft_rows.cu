// The Fourier transform of rows of 1024 complex floats, as 32 x 32. `roots` holds exp(-2 pi i k / 1024).
// try: -DN=32
// try: -DN=32 --hint num_worker_warps_per_cta=1
// try: -DN=32 --hint num_worker_warps_per_cta=2
#include <tile2cu/tile.h>

namespace tx = tile2cu;

template <class T>
struct Complex {
  T re, im;
};

template <class T, class Index>
__tile__ Complex<T> turn(T re, T im, const float* roots, Index k) {
  auto c = ct::load(roots + 2 * k), s = ct::load(roots + 2 * k + 1);
  return {re * c - im * s, re * s + im * c};
}

// Transforms the columns. So far each has been split into B transforms of length N / B.
template <int B = 1, class T>
__tile__ Complex<T> columns(Complex<T> z, const float* roots) {
  if constexpr (B == N) {
    return z;
  } else {
    constexpr int H = N / B / 2;
    auto half = [](T t, int i) {
      return ct::extract<ct::shape<B, H, N>>(ct::reshape<ct::shape<B, 2 * H, N>>(t), 0, i, 0);
    };
    auto odd =
        turn(half(z.re, 0) - half(z.re, 1), half(z.im, 0) - half(z.im, 1), roots, tx::arange<H, 1, 3>() * (B * N));
    auto join = [&](T t, auto second) {
      return ct::reshape<ct::shape<N, N>>(ct::cat<0>(half(t, 0) + half(t, 1), second));
    };
    return columns<2 * B>(Complex<T>{join(z.re, odd.re), join(z.im, odd.im)}, roots);
  }
}

__tile_global__ void fft_rows(const float* __restrict__ in, const float* __restrict__ roots, float* __restrict__ out,
                              int rows) {
  using Square = ct::tile<float, ct::shape<N, N>>;
  using Part = ct::shape<N, N, 1>;
  const int row = ct::bid().x;
  auto pairs = ct::reshape<ct::shape<N, N, 2>>(
      tx::load_at<ct::shape<2 * N * N>>(tx::span<const float, 2>{in, rows, 2 * N * N}, row, 0));
  auto part = [&](int i) { return ct::reshape<ct::shape<N, N>>(ct::extract<Part>(pairs, 0, 0, i)); };
  auto z = columns(Complex<Square>{part(0), part(1)}, roots);
  z = turn(z.re, z.im, roots, tx::arange<N, 0, 2>() * tx::arange<N, 1, 2>());
  z = columns(Complex<Square>{ct::transpose(z.re), ct::transpose(z.im)}, roots);
  auto result = ct::reshape<ct::shape<2 * N * N>>(ct::cat<2>(ct::reshape<Part>(z.re), ct::reshape<Part>(z.im)));
  tx::store_at(tx::span<float, 2>{out, rows, 2 * N * N}, result, row, 0);
}

void run(const float* in, const float* roots, float* out, int rows, cudaStream_t stream) {
  fft_rows<<<rows, 1, 0, stream>>>(in, roots, out, rows);
}
