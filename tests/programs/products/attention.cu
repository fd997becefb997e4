// Attention with other head sizes, tile sizes and masks. All arrays are [heads, length, D].
#include "matrices.h"

enum class Mask { none, causal, causal_in_two_loops, sliding };

constexpr int kReach = 70;  // how many keys a query sees under the sliding mask

template <int Rows, int D, class T>
__tile__ auto row_tiles(T* data, int heads, int length) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{heads, length, ct::integral_constant<D>{}}},
                            ct::shape<1, Rows, D>{}};
}

// With `ByPointer`, a head is reached by moving the pointer, not through an axis of the span.
template <int Rows, int D, bool ByPointer, class T>
__tile__ auto load_rows(const T* data, int heads, int length, int head, int i) {
  if constexpr (ByPointer) {
    return load_tile<Rows, D>(data + head * length * D, length, D, i, 0);
  } else {
    return ct::reshape<ct::shape<Rows, D>>(row_tiles<Rows, D>(data, heads, length).load_masked(head, i, 0));
  }
}

template <Mask M, int D, int TM, int TN, bool ByPointer, class T>
__tile_global__ void attention(const T* __restrict__ q, const T* __restrict__ k, const T* __restrict__ v,
                               T* __restrict__ out, float* __restrict__ log_totals, int heads, int queries, int keys) {
  int i = ct::bid().x, head = ct::bid().y;
  auto query_tile = load_rows<TM, D, ByPointer>(q, heads, queries, head, i);
  auto row = tx::arange<TM, 0, 2>(i * TM);
  // Finite, since the sliding mask can hide a whole tile from a row.
  auto peak = ct::full<ct::tile<float, ct::shape<TM, 1>>>(-1e30f);
  auto total = zero_sums<TM, 1>();
  auto acc = zero_sums<TM, D>();

  auto visit = [&](int first, int last, auto is_visible) {
    for (int j : ct::irange(first, last)) {
      auto key_tile = load_rows<TN, D, ByPointer>(k, heads, keys, head, j);
      auto scores = ct::mma(query_tile, ct::transpose(key_tile), zero_sums<TM, TN>()) * (1.0f / 32);
      scores = ct::select(is_visible(tx::arange<TN, 1, 2>(j * TN)), scores, -INFINITY);
      auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));
      auto weights = ct::exp2(scores - new_peak);
      auto decay = ct::exp2(peak - new_peak);
      total = total * decay + ct::sum<1>(weights);
      acc = ct::mma(ct::element_cast<T>(weights), load_rows<TN, D, ByPointer>(v, heads, keys, head, j), acc * decay);
      peak = new_peak;
    }
  };
  auto is_earlier = [&](auto column) { return column <= row; };
  int past_diagonal = ct::ceildiv(ct::min(keys, (i + 1) * TM), TN);
  if constexpr (M == Mask::none) {
    visit(0, ct::ceildiv(keys, TN), [&](auto column) { return column < keys; });
  } else if constexpr (M == Mask::causal) {
    visit(0, past_diagonal, is_earlier);
  } else if constexpr (M == Mask::causal_in_two_loops) {
    visit(0, i * TM / TN, [](auto) { return true; });
    visit(i * TM / TN, past_diagonal, is_earlier);
  } else {
    visit(ct::max(i * TM - kReach + 1, 0) / TN, past_diagonal,
          [&](auto column) { return column <= row && row - column < kReach; });
  }
  auto result = ct::reshape<ct::shape<1, TM, D>>(ct::element_cast<T>(acc / total));
  row_tiles<TM, D>(out, heads, queries).store_masked(result, head, i, 0);
  tx::store_at(tx::span<float, 2>{log_totals, heads, queries}, ct::reshape<ct::shape<TM>>(peak + ct::log2(total)), head,
               i * TM);
}

template <class T, Mask M, int D, int TM, int TN, bool ByPointer = false>
void test(const char* name, int heads, int queries, int keys) {
  const Matrix<T> q(heads * queries, D, 1), k(heads * keys, D, 2), v(heads * keys, D, 3);
  const expect::Buffer<T> out(heads * queries * D);
  const expect::Buffer<float> log_totals(heads * queries);
  attention<M, D, TM, TN, ByPointer><<<dim3(tiles(queries, TM), heads), 1>>>(q.data(), k.data(), v.data(), out.data(),
                                                                             log_totals.data(), heads, queries, keys);
  std::vector<double> sums(heads * queries * D), totals(heads * queries);
  for (int row = 0; row < heads * queries; ++row) {
    const int i = row % queries, first = M == Mask::sliding ? std::max(i - kReach + 1, 0) : 0;
    for (int j = first; j < (M == Mask::none ? keys : i + 1); ++j) {
      const int key = row / queries * keys + j;
      const double weight = std::exp2(expect::sum(0, D, [&](int d) { return q(row, d) * k(key, d); }) / 32);
      totals[row] += weight;
      for (int d = 0; d < D; ++d) sums[row * D + d] += weight * v(key, d);
    }
  }
  // The weights and the result are each rounded to `T`, and values reach 3.
  const double tolerance = 2 * 3 * (std::is_same_v<T, __half> ? 0x1p-11 : 0x1p-8);
  const std::string what = expect::label("%s, %d x %d x %d", name, heads, queries, keys);
  expect::within(what, out, D, tolerance, [&](int row, int d) { return sums[row * D + d] / totals[row]; });
  expect::within(what + ", totals", log_totals, 1, 1e-4, [&](int row, int) { return std::log2(totals[row]); });
}

int main() {
  test<__half, Mask::none, 64, 128, 64>("head size 64", 1, 130, 330);
  test<__half, Mask::none, 64, 128, 64>("head size 64", 9, 5, 64);
  test<__half, Mask::none, 128, 16, 64, true>("few queries", 3, 3, 200);
  test<__nv_bfloat16, Mask::causal, 128, 64, 64, true>("causal, by pointer", 2, 140, 140);
  test<__half, Mask::causal, 64, 64, 128>("causal, wide tiles", 3, 150, 150);
  test<__half, Mask::causal_in_two_loops, 64, 128, 64>("causal in two loops", 1, 270, 270);
  test<__half, Mask::sliding, 64, 64, 32>("sliding", 2, 270, 270);
  test<__half, Mask::sliding, 128, 128, 128>("sliding, head size 128", 1, 390, 390);
  return expect::finish("attention");
}
