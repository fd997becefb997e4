// Complex tiles against std::complex: each way to reach memory, arithmetic, and products.
#include <cuda_fp16.h>
#include <tile2cu/complex.h>

#include <complex>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using Complex = cuda::std::complex<float>;
using Host = std::complex<double>;

template <size_t... Lengths>
using Tile = ct::tile<Complex, ct::shape<Lengths...>>;

/// Numbers with small whole parts.
template <class Part = float>
class Numbers {
 public:
  Numbers(int count, unsigned seed) : parts_(expect::integers(2 * count, seed)), buffer_(parts_) {}

  auto* data() const { return reinterpret_cast<cuda::std::complex<Part>*>(buffer_.data()); }
  Host operator[](int i) const { return {parts_[2 * i], parts_[2 * i + 1]}; }

  void expect_to_be(const char* what, int columns, double tolerance, auto wanted) const {
    expect::within(what, buffer_, 2 * columns, tolerance, [&](int row, int part) {
      const Host number = wanted(row, part / 2);
      return part % 2 == 0 ? number.real() : number.imag();
    });
  }

 private:
  std::vector<double> parts_;
  expect::Buffer<Part> buffer_;
};

constexpr int kLength = 24, kFormulas = 11;

__tile_global__ void formulas(const Complex* in, Complex* out, Complex factor) {
  const auto at = tx::arange<kLength>();
  const auto a = ct::load(in + at), b = ct::load_masked(in + at + 30 - 6, at < 20, Complex(1, 2));
  const auto x = ct::element_cast<float>(at);
  auto places = out + at;
  const auto put = [&](auto values) {
    ct::store(places, values);
    places += kLength;
  };
  put(a * b - factor * tx::conj(a) + 2);
  put((a * 1e30F) / ((b + 0.5F) * 1e30F));
  put(x / factor - 1 / (0.25F - b));
  put(tx::make_complex(ct::abs(a * 1e30F) * 1e-30F, tx::norm(b)));
  put(ct::exp(-a) + tx::polar(2, tx::arg(b)));
  put(ct::select(a == tx::conj(a) || b != b, factor, x));
  put(ct::reshape<ct::shape<kLength>>(ct::transpose(ct::reshape(a, ct::shape<4, 6>{}))));
  put(ct::cat<0>(tx::window<ct::shape<16>>(a, 3), ct::extract<ct::shape<8>>(b, 1)));
  put(ct::partial_sum<0>(a) + ct::sum(a) + Complex(ct::sum<0>(b)));
  const auto part = ct::broadcast<ct::shape<2, 4>>(ct::extract<ct::shape<1>>(b, 2)) + ct::ones<Tile<4>>();
  put(ct::insert(tx::gather(a, 23 - at), ct::reshape<ct::shape<8>>(ct::permute(part, ct::dimension_map<1, 0>{})), 1));
  auto z = ct::full<Tile<kLength>>(factor);
  z *= a;
  z -= x;
  put(ct::element_cast<Complex>(ct::element_cast<cuda::std::complex<double>>(z) / 4.0));
}

void test_formulas() {
  const Numbers<> in(2 * kLength, 1), out(kFormulas * kLength, 2);
  const Host factor(2, -3);
  formulas<<<1, 1>>>(in.data(), out.data(), Complex(2, -3));
  const auto padded = [&](int i) { return i < 20 ? in[kLength + i] : Host(1, 2); };
  out.expect_to_be("formulas", kLength, 1e-5, [&](int formula, int i) {
    const Host a = in[i], b = padded(i), x = i;
    Host sums;
    for (int j = 0; j < kLength; ++j) sums += in[j] * (j <= i ? 2.0 : 1.0) + padded(j);
    const Host results[] = {a * b - factor * conj(a) + 2.0,
                            a / (b + 0.5),
                            x / factor - 1.0 / (0.25 - b),
                            {abs(a), norm(b)},
                            exp(-a) + std::polar(2.0, arg(b)),
                            a.imag() == 0 ? factor : x,
                            in[i % 4 * 6 + i / 4],
                            i < 16 ? in[i + 3] : padded(i - 8),
                            sums,
                            i / 8 == 1 ? padded(2) + 1.0 : in[23 - i],
                            (factor * a - x) / 4.0};
    return results[formula];
  });
}

constexpr int kRows = 5, kColumns = 7;

// `in` is read by columns. The tile reaches past both arrays.
__tile_global__ void accesses(const Complex* in, tx::span<Complex, 2> out) {
  using Shape = ct::shape<8, 8>;
  const ct::tensor_span source{in, ct::extents{kRows, kColumns}, ct::layout_left{}};
  const auto shifted =
      tx::load_at<Shape, tx::border::clamp>(source, -1, 1) + tx::load_at_or<Shape>(source, Complex(9, 8), 1, 0);
  tx::store_at(out, shifted, 0, 0);
  tx::atomic_add_at(out, tx::load_gather(source, tx::arange<8, 0, 2>(), 6 - tx::arange<8, 1, 2>()), 0, 0);
  // Its strides are known only at run time.
  const ct::tensor_span any{out.data_handle(), ct::layout_strided_mapping{out.extents(), ct::strides{kColumns, 1}}};
  tx::atomic_add_at(any, ct::element_cast<float>(tx::inside<Shape>(any, 0, 0)), 0, 0);
  const ct::strided_view halves{any, ct::shape<8, 2>{}, ct::strides<int, 8, 4>{}};
  halves.store_masked(halves.load_masked(0, 1) * Complex(0, 1), 0, 1);
  ct::gather_scatter_view{out, ct::shape<2, 8>{}, ct::integral_constant<0>{}}.atomic_add_masked(
      Complex(3, 4), ct::memory_order_relaxed_t{}, ct::tile({4, 9}), 0);
}

void test_accesses() {
  const Numbers<> in(kRows * kColumns, 1), out(kRows * kColumns, 2);
  accesses<<<1, 1>>>(in.data(), {out.data(), kRows, kColumns});
  const auto at = [&](int i, int j) { return in[j * kRows + i]; };
  out.expect_to_be("accesses", kColumns, 0, [&](int i, int j) {
    const Host shifted = at(std::max(i - 1, 0), std::min(j + 1, 6)) + (i + 1 < kRows ? at(i + 1, j) : Host(9, 8));
    return (shifted + at(i, 6 - j) + 1.0) * (j / 2 == 2 ? Host(0, 1) : 1) + (i == 4 ? Host(3, 4) : 0);
  });
}

// c += a * b^H.
template <class Part>
__tile_global__ void product(const cuda::std::complex<Part>* __restrict__ a,
                             const cuda::std::complex<Part>* __restrict__ b, Complex* __restrict__ c, int m, int n,
                             int k) {
  const ct::partition_view left{ct::tensor_span{a, ct::extents{m, k}}, ct::shape<64, 16>{}};
  const ct::partition_view right{ct::tensor_span{b, ct::extents{n, k}}, ct::shape<16, 16>{}};
  const ct::partition_view result{ct::tensor_span{c, ct::extents{m, n}}, ct::shape<64, 16>{}};
  auto acc = result.load_masked(0, ct::bid().x);
  for (int step : ct::irange(0, ct::ceildiv(k, 16)))
    acc = ct::mma(left.load_masked(0, step), tx::conj(ct::transpose(right.load_masked(ct::bid().x, step))), acc);
  result.store_masked(acc, 0, ct::bid().x);
}

__tile_global__ void with_reals(const Complex* in, Complex* out) {
  const auto matrix = tx::load_at<ct::shape<4, 4>>(tx::span<const Complex, 2>{in, 4, 4}, 0, 0);
  const auto narrow = [](auto z) { return ct::element_cast<cuda::std::complex<__nv_tf32>>(z); };
  const auto vector = ct::matmul(matrix, ct::tile({1.0F, 2.0F, 3.0F, 4.0F}));
  ct::store(out + tx::arange<4>(), ct::mma(vector.real(), matrix, ct::matmul(narrow(vector), narrow(matrix))));
}

template <class Part>
void test_product(int m, int n, int k) {
  const Numbers<Part> a(m * k, 1), b(n * k, 2);
  const Numbers<> c(m * n, 3);
  product<Part><<<(n + 15) / 16, 1>>>(a.data(), b.data(), c.data(), m, n, k);
  c.expect_to_be("product", n, 0, [&](int i, int j) {
    Host sum = c[i * n + j];
    for (int p = 0; p < k; ++p) sum += a[i * k + p] * conj(b[j * k + p]);
    return sum;
  });
}

void test_reals() {
  const Numbers<> in(16, 1), out(4, 2);
  with_reals<<<1, 1>>>(in.data(), out.data());
  out.expect_to_be("products with reals", 4, 0, [&](int, int j) {
    Host sum;
    for (int i = 0; i < 16; ++i) sum += (in[i] + in[i].real()) * (i % 4 + 1.0) * in[i / 4 * 4 + j];
    return sum;
  });
}

int main() {
  test_formulas();
  test_accesses();
  test_product<float>(37, 21, 40);
  test_product<__half>(50, 24, 40);
  test_reals();
  return expect::finish("complex");
}
