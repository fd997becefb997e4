// Loops that do not simply count through an array. Each must still load ahead the arrays that its `// ahead:` line
// names.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
template <class T>
using In = const T* __restrict__;
using Out = float* __restrict__;
using Sums = ct::tile<float, ct::shape<128, 128>>;
using Strip = ct::shape<16, 128>;

__tile__ auto square(auto* data, int n) { return ct::tensor_span{data, ct::extents{n, n}}; }
__tile__ int top() { return ct::bid().y * 128; }
__tile__ int left() { return ct::bid().x * 128; }
__tile__ auto rows(const __half* a, int n, int k) { return tx::load_at<ct::shape<128, 64>>(square(a, n), top(), k); }
__tile__ auto columns(const __half* b, int n, int k) {
  return tx::load_at<ct::shape<64, 128>>(square(b, n), k, left());
}

// ahead: a b
__tile_global__ void run_time_step(In<__half> a, In<__half> b, Out c, int n) {
  auto sums = ct::zeros<Sums>();
  for (int k = ct::bid().z * 64; k < n; k += ct::num_blocks().z * 64)
    sums = ct::mma(rows(a, n, k), columns(b, n, k), sums);
  tx::atomic_add_at(square(c, n), sums, top(), left());
}

// ahead: a b
__tile_global__ void counts_down(In<__half> a, In<__half> b, Out c, int n) {
  auto sums = ct::zeros<Sums>();
  for (int j = (n - 1) / 64; j >= 0; --j) sums = ct::mma(rows(a, n, j * 64), columns(b, n, j * 64), sums);
  tx::store_at(square(c, n), sums, top(), left());
}

// ahead: a b
__tile_global__ void breaks_at_the_diagonal(In<__half> a, In<__half> b, Out c, int n) {
  auto sums = ct::zeros<Sums>();
  for (int k : ct::irange(0, n, 64)) {
    sums = ct::mma(rows(a, n, k), columns(b, n, k), sums);
    if (k > top()) break;
  }
  tx::store_at(square(c, n), sums, top(), left());
}

// ahead: a b
__tile_global__ void follows_a_list(In<__half> a, In<__half> b, In<int> next, Out c, int n) {
  auto sums = ct::zeros<Sums>();
  for (int j = next[0]; j != 0; j = next[j]) sums = ct::mma(rows(a, n, j * 64), columns(b, n, j * 64), sums);
  tx::store_at(square(c, n), sums, top(), left());
}

// ahead: a b
__tile_global__ void looks_up_pages(In<__half> a, In<__half> b, In<int> pages, Out c, int n) {
  auto sums = ct::zeros<Sums>();
  for (int j : ct::irange(0, n / 64)) sums = ct::mma(rows(a, n, j * 64), columns(b, n, pages[j] * 64), sums);
  tx::store_at(square(c, n), sums, top(), left());
}

// ahead: a b
__tile_global__ void gathers_operand(In<__half> a, In<__half> b, In<int> picks, Out c, int n) {
  auto sums = ct::zeros<Sums>();
  for (int k : ct::irange(0, n, 64)) {
    auto picked = ct::load(picks + tx::arange<64, 0, 2>(k));
    sums = ct::mma(rows(a, n, k), ct::load(b + picked * n + tx::arange<128, 1, 2>(left())), sums);
  }
  tx::store_at(square(c, n), sums, top(), left());
}

// ahead: a b scales
__tile_global__ void scales_each_product(In<__half> a, In<__half> b, In<float> scales, Out c, int n) {
  auto sums = ct::zeros<Sums>();
  for (int j : ct::irange(0, n / 64)) {
    auto scale = tx::load_at<ct::shape<1, 128>>(square(scales, n), j, left());
    sums += ct::mma(rows(a, n, j * 64), columns(b, n, j * 64), ct::zeros<Sums>()) * scale;
  }
  tx::store_at(square(c, n), sums, top(), left());
}

// ahead: x
__tile_global__ void gathers_terms(In<float> x, In<int> picks, Out out, int n) {
  auto sums = ct::zeros<ct::tile<float, Strip>>();
  for (int y : ct::irange(0, n, 16)) {
    sums += ct::load(x + ct::load(picks + tx::arange<16, 0, 2>(y)) * n + tx::arange<128, 1, 2>(left()));
  }
  tx::store_at(square(out, n), sums, 0, left());
}

// ahead: x weights
__tile_global__ void weighs_terms(In<float> x, In<float> weights, Out out, int n) {
  auto sums = ct::zeros<ct::tile<float, Strip>>();
  for (int y : ct::irange(0, n, 16)) {
    sums += tx::load_at<Strip>(square(x, n), y, left()) * ct::load(weights + tx::arange<16, 0, 2>(y));
  }
  tx::store_at(square(out, n), sums, 0, left());
}

// ahead: x
__tile_global__ void stores_running_sums(In<float> x, Out out, int n) {
  auto sums = ct::zeros<ct::tile<float, Strip>>();
  int y = 0;
  do {
    sums += tx::load_at<Strip>(square(x, n), y, left());
    tx::store_at(square(out, n), sums, y, left());
  } while ((y += 16) < n);
}
