// Kernels for the tests of tuning, of PyTorch's functions and of JAX.
#include <tile2cu/tile.h>

namespace tx = tile2cu;

#ifndef TILE
#define TILE 128
#endif
static_assert(TILE != 48, "not this one");

template <class T>
__tile__ auto piece(T* data, int n) {
  return tx::load_at<ct::shape<TILE>>(tx::span<T, 1>{data, n}, ct::bid().x * TILE);
}

__tile__ void put(float* data, int n, ct::tile<float, ct::shape<TILE>> values) {
  tx::store_at(tx::span<float, 1>{data, n}, values, ct::bid().x * TILE);
}

// It is wrong for one size of tile.
__tile_global__ void saxpy(float a, const float* x, float* y, int n) {
  put(y, n, a * piece(x, n) + piece(y, n) + (TILE == 32 ? 1.0f : 0.0f));
}

__tile_global__ void scaled_product(const float* x, const float* y, float factor, float* out, int n) {
  put(out, n, factor * piece(x, n) * piece(y, n));
}

__tile_global__ void scaled_product_backward(const float* x, const float* y, float factor, const float* grad_out,
                                             float* grad_x, float* grad_y, int n) {
  put(grad_x, n, factor * piece(grad_out, n) * piece(y, n));
  put(grad_y, n, factor * piece(grad_out, n) * piece(x, n));
}

struct Terms {
  const float* items[4];
};

__tile_global__ void add_all(Terms terms, int count, float* out, int n) {
  auto sum = ct::zeros<ct::tile<float, ct::shape<TILE>>>();
  for (int term = 0; term < count; ++term) sum += piece(terms.items[term], n);
  put(out, n, sum);
}

__tile_global__ void transpose(tx::span<const int, 2> in, tx::span<int, 2> out) {
  tx::store_at(out, ct::transpose(tx::load_at<ct::shape<16, 16>>(in, 0, 0)), 0, 0);
}
