// Loops around a product that are not the plain one: computed and gathered operands, several products, epilogues.
#include "matrices.h"

using enum Order;
using Half = const __half* __restrict__;

constexpr int TM = 64, TN = 64, TK = 32;
// Nine blocks; more iterations than stages; no iteration; nothing aligned.
constexpr Size kSizes[] = {{136, 144, 64}, {64, 32, 304}, {72, 16, 0}, {67, 35, 45}};

__tile__ auto a_tile(const __half* a, Size size, int step) {
  return load_tile<TM, TK>(a, size.m, size.k, ct::bid().x, step);
}

template <class T>
__tile__ auto b_tile(const T* b, Size size, int step) {
  return load_tile<TK, TN>(b, size.k, size.n, step, ct::bid().y);
}

__tile__ auto steps(Size size) { return ct::irange(0, ct::ceildiv(size.k, TK)); }

template <class T>
__tile__ void store_result(T* c, Size size, auto values) {
  tiles_of<TM, TN>(c, size.m, size.n).store_masked(ct::element_cast<T>(values), ct::bid().x, ct::bid().y);
}

// Each kernel multiplies `a` and `b`, and makes its own use of `extra`, which is no smaller than any of the matrices.
template <class Extra>
struct Inputs {
  Size size;
  Matrix<__half> a{size.m, size.k, 1}, b{size.k, size.n, 2};
  Matrix<Extra> extra{1, (size.m + size.k) * (size.n + size.k), 3};

  double product(int i, int j) const { return dot(a, b, i, j, size.k); }
  double operator[](int i) const { return extra(0, i); }
  double sum(auto term) const { return expect::sum(0, size.k, term); }
};

template <class Extra, class Out>
void test(const char* name, void (*kernel)(Half, Half, const Extra*, Out*, Size), auto want, double tolerance = 0) {
  for (const Size size : kSizes) {
    const Inputs<Extra> in{size};
    const expect::Buffer<Out> c(size.m * size.n);
    kernel<<<dim3(tiles(size.m, TM), tiles(size.n, TN)), 1>>>(in.a.data(), in.b.data(), in.extra.data(), c.data(),
                                                              size);
    expect::within(size.label(name), c, size.n, tolerance, [&](int i, int j) { return want(in, i, j); });
  }
}

__tile_global__ void computed_first(Half a, Half b, Half scales, float* __restrict__ c, Size size) {
  auto acc = zero_sums<TM, TN>();
  for (int step : steps(size)) {
    auto scaled = ct::abs(a_tile(a, size, step)) * load_tile<1, TK>(scales, 1, size.k, 0, step);
    acc = ct::mma(scaled, b_tile(b, size, step), acc);
  }
  store_result(c, size, acc);
}

// Each step has its own scales for the 8-bit weights: a row of `b`.
__tile_global__ void dequantised(Half a, Half b, const int8_t* __restrict__ weights, float* __restrict__ c, Size size) {
  auto acc = zero_sums<TM, TN>();
  for (int step : steps(size)) {
    auto scales = load_tile<1, TN>(b, size.k, size.n, step, ct::bid().y);
    acc = ct::mma(a_tile(a, size, step), (ct::element_cast<__half>(b_tile(weights, size, step)) - 1) * scales, acc);
  }
  store_result(c, size, acc);
}

// Rows that are moved out of `a` read as zero.
__tile_global__ void gathered(Half a, Half b, const int* __restrict__ moves, float* __restrict__ c, Size size) {
  auto rows = tx::arange<TM, 0, 2>(ct::bid().x * TM) + 5 * load_tile<TM, 1>(moves, size.m, 1, ct::bid().x, 0);
  auto acc = zero_sums<TM, TN>();
  for (int step : steps(size)) {
    auto chosen = tx::load_gather(tx::span<const __half, 2>{a, size.m, size.k}, rows, tx::arange<TK, 1, 2>(step * TK));
    acc = ct::mma(chosen, b_tile(b, size, step), acc);
  }
  store_result(c, size, acc);
}

// The loop reads from memory which tile of `b` comes next.
__tile_global__ void paged(Half a, Half b, const int* __restrict__ pages, float* __restrict__ c, Size size) {
  auto acc = zero_sums<TM, TN>();
  for (int step : steps(size)) acc = ct::mma(a_tile(a, size, step), b_tile(b, size, ct::abs(pages[step])), acc);
  store_result(c, size, acc);
}

__tile_global__ void gated(Half a, Half b, Half gates, float* __restrict__ c, Size size) {
  auto up = zero_sums<TM, TN>(), gate = up;
  for (int step : steps(size)) {
    auto x = a_tile(a, size, step);
    up = ct::mma(x, b_tile(b, size, step), up);
    gate = ct::mma(x, b_tile(gates, size, step), gate);
  }
  store_result(c, size, up * ct::max(gate, 0.0f));
}

__tile_global__ void two_loops(Half a, Half b, Half other, float* __restrict__ c, Size size) {
  auto acc = zero_sums<TM, TN>();
  for (int step : steps(size)) acc = ct::mma(a_tile(a, size, step), b_tile(b, size, step), acc);
  acc *= 2.0f;
  for (int step : steps(size)) acc = ct::mma(a_tile(other, size, step), b_tile(b, size, step), acc);
  store_result(c, size, acc);
}

// A loaded tile serves the product and a reduction.
__tile_global__ void with_row_sums(Half a, Half b, Half /*unused*/, float* __restrict__ c, Size size) {
  auto acc = zero_sums<TM, TN>();
  auto sums = zero_sums<TM, 1>();
  for (int step : steps(size)) {
    auto x = a_tile(a, size, step);
    acc = ct::mma(x, b_tile(b, size, step), acc);
    sums += ct::sum<1>(ct::element_cast<float>(x));
  }
  store_result(c, size, acc - sums);
}

// The first row of blocks has no iteration, the second has one, and so on.
__tile_global__ void triangular(Half a, Half b, Half /*unused*/, float* __restrict__ c, Size size) {
  auto acc = zero_sums<TM, TN>();
  for (int step : ct::irange(0, int(ct::bid().x))) acc = ct::mma(a_tile(a, size, step), b_tile(b, size, step), acc);
  store_result(c, size, acc);
}

__tile_global__ void carried_pointers(Half a, Half b, Half /*unused*/, float* __restrict__ c, Size size) {
  auto rows = tx::arange<TM, 0, 2>(ct::bid().x * TM);
  auto columns = tx::arange<TN, 1, 2>(ct::bid().y * TN);
  auto a_pointers = a + (rows * size.k + tx::arange<TK, 1, 2>());
  auto b_pointers = b + (tx::arange<TK, 0, 2>() * size.n + columns);
  auto acc = zero_sums<TM, TN>();
  for (int left = size.k; left > 0; left -= TK) {
    acc = ct::mma(ct::load_masked(a_pointers, rows < size.m && tx::arange<TK, 1, 2>() < left),
                  ct::load_masked(b_pointers, tx::arange<TK, 0, 2>() < left && columns < size.n), acc);
    a_pointers = a_pointers + TK;
    b_pointers = b_pointers + TK * size.n;
  }
  ct::store_masked(c + (rows * size.n + columns), acc, rows < size.m && columns < size.n);
}

__tile__ auto whole_product(const __half* a, const __half* b, Size size, auto acc) {
  for (int step : steps(size)) acc = ct::mma(a_tile(a, size, step), b_tile(b, size, step), acc);
  return acc;
}

__tile_global__ void bias_and_gelu(Half a, Half b, const float* __restrict__ bias, __half* __restrict__ c, Size size) {
  auto x = whole_product(a, b, size, zero_sums<TM, TN>()) / 64.0f + load_tile<1, TN>(bias, 1, size.n, 0, ct::bid().y);
  store_result(c, size, 0.5f * x * (1.0f + tx::erf(x * 0.70710678f)));
}

// One matrix is both the accumulator's start and a factor of the epilogue.
__tile_global__ void residual(Half a, Half b, Half skip, __half* __restrict__ c, Size size) {
  auto start = ct::element_cast<float>(load_tile<TM, TN>(skip, size.m, size.n, ct::bid().x, ct::bid().y));
  store_result(c, size, whole_product(a, b, size, start) * start);
}

__tile_global__ void less_row_peak(Half a, Half b, Half /*unused*/, int* __restrict__ c, Size size) {
  auto acc = whole_product(a, b, size, zero_sums<TM, TN>());
  store_result(c, size, acc - ct::reduce_max<1>(ct::abs(acc)));
}

int main() {
  test("computed first operand", computed_first,
       [](auto& in, int i, int j) { return in.sum([&](int p) { return std::abs(in.a(i, p)) * in[p] * in.b(p, j); }); });
  test("dequantised", dequantised, [](auto& in, int i, int j) {
    return in.sum([&](int p) { return in.a(i, p) * (in[p * in.size.n + j] - 1) * in.b(p / TK, j); });
  });
  test("gathered", gathered, [](auto& in, int i, int j) {
    const int row = i + 5 * in[i];
    return row < 0 || row >= in.size.m ? 0 : in.product(row, j);
  });
  test("paged", paged, [](auto& in, int i, int j) {
    return in.sum([&](int p) {
      const int row = std::abs(in[p / TK]) * TK + p % TK;
      return row < in.size.k ? in.a(i, p) * in.b(row, j) : 0;
    });
  });
  test("gated", gated, [](auto& in, int i, int j) {
    return in.product(i, j) * std::max(in.sum([&](int p) { return in.a(i, p) * in[p * in.size.n + j]; }), 0.0);
  });
  test("two loops", two_loops, [](auto& in, int i, int j) {
    return in.sum([&](int p) { return (2 * in.a(i, p) + in[i * in.size.k + p]) * in.b(p, j); });
  });
  test("with row sums", with_row_sums,
       [](auto& in, int i, int j) { return in.sum([&](int p) { return in.a(i, p) * (in.b(p, j) - 1); }); });
  test("triangular", triangular,
       [](auto& in, int i, int j) { return dot(in.a, in.b, i, j, std::min(i / TM * TK, in.size.k)); });
  test("carried pointers", carried_pointers, [](auto& in, int i, int j) { return in.product(i, j); });

  const auto gelu = [](auto& in, int i, int j) {
    const double x = in.product(i, j) / 64 + in[j];
    return 0.5 * x * (1 + std::erf(x / std::sqrt(2)));
  };
  test("bias and GELU", bias_and_gelu, gelu, 0x1.1p-9);  // half a step of a half below 8
  test("residual", residual,
       [](auto& in, int i, int j) { return (in.product(i, j) + in[i * in.size.n + j]) * in[i * in.size.n + j]; });
  test("less the row's peak", less_row_peak, [peak = 0.0](auto& in, int i, int j) mutable {
    if (j % TN == 0) {
      peak = 0;
      for (int u = j; u < std::min(j + TN, in.size.n); ++u) peak = std::max(peak, std::abs(in.product(i, u)));
    }
    return in.product(i, j) - peak;
  });
  return expect::finish("dataflow");
}
