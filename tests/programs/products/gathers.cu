// Operands whose rows are chosen by numbers from memory, which a producer loads.
#include <cmath>
#include <utility>

#include "matrices.h"

using expect::Buffer;
using In = const __half* __restrict__;
using Positions = const int* __restrict__;

// The rows of `a` at `order`, of which some lie outside it. They are also where the results go.
template <int TM, int TN, int TK>
__tile_global__ void chosen_rows(In a, In b, Positions order, float* __restrict__ c, int m, int n, int k) {
  const int column = ct::bid().y * TN;
  const auto rows = tx::load_at_or<ct::shape<TM, 1>>(tx::span<const int, 2>{order, m, 1}, -1, ct::bid().x * TM, 0);
  auto sum = zero_sums<TM, TN>();
  for (const int p : ct::irange(0, k, TK)) {
    sum = ct::mma(tx::load_gather(tx::span<const __half, 2>{a, m, k}, rows, tx::arange<TK, 1, 2>(p)),
                  tx::load_at<ct::shape<TK, TN>>(tx::span<const __half, 2>{b, k, n}, p, column), sum);
  }
  const auto columns = tx::arange<TN, 1, 2>(column);
  ct::store_masked(c + rows * n + columns, sum, rows >= 0 && rows < m && columns < n);
}

// The same by pointers, from a flat tile of positions, with blocks that take their tiles from a counter.
__tile_global__ void queued_rows(In a, In b, Positions order, float* __restrict__ c, int* __restrict__ next, int m,
                                 int n, int k) {
  while (true) {
    const int first = ct::atomic_add<ct::memory_order::relaxed, ct::thread_scope::device>(next, 1) * 128;
    if (first >= m) break;
    const auto at = tx::arange<128>(first);
    const auto rows = ct::reshape<ct::shape<128, 1>>(ct::load_masked(order + at, at < m, -1));
    auto sum = zero_sums<128, 64>();
    for (int p = 0; p < k; p += 32) {
      const auto inner = tx::arange<32, 1, 2>(p);
      sum = ct::mma(ct::load_masked(a + rows * k + inner, rows >= 0 && rows < m && inner < k),
                    load_tile<32, 64>(b, k, n, p / 32, 0), sum);
    }
    const auto columns = tx::arange<64, 1, 2>();
    ct::store_masked(c + rows * n + columns, sum, rows >= 0 && rows < m && columns < n);
  }
}

// A loop of TMA alone, and then one in which both operands are gathered along k.
__tile_global__ void two_loops(In a, In b, Positions order, float* __restrict__ c, int m, int n, int k) {
  const int i = ct::bid().x;
  auto sum = zero_sums<128, 64>();
  for (const int step : ct::irange(0, ct::ceildiv(k, 16)))
    sum = ct::mma(load_tile<128, 16, Order::by_columns>(a, m, k, i, step), load_tile<16, 64>(b, k, n, step, 0), sum);
  for (const int p : ct::irange(0, k, 32)) {
    const auto inner = tx::load_at_or<ct::shape<32, 1>>(tx::span<const int, 2>{order, k, 1}, -1, p, 0);
    const auto left = tx::load_gather(tx::span<const __half, 2>{a, k, m}, inner, tx::arange<128, 1, 2>(i * 128));
    sum = ct::mma(ct::transpose(left),
                  tx::load_gather(tx::span<const __half, 2>{b, k, n}, inner, tx::arange<64, 1, 2>()), sum);
  }
  tiles_of<128, 64>(c, m, n).store_masked(sum, i, 0);
}

// The rows from `bounds[0]`, which may be negative, up to `bounds[1]`.
__tile_global__ void packed(In a, In b, Positions bounds, float* __restrict__ c, int m, int n) {
  const int end = bounds[1];
  auto sum = zero_sums<128, 64>();
  for (const int p : ct::irange(bounds[0], end, 32)) {
    sum = ct::mma(ct::transpose(tx::load_at<ct::shape<32, 128>>(tx::span<const __half, 2>{a, end, m}, p, 0)),
                  tx::load_at<ct::shape<32, 64>>(tx::span<const __half, 2>{b, end, n}, p, 0), sum);
  }
  tiles_of<128, 64>(c, m, n).store_masked(sum, 0, 0);
}

// The same for rows of both operands, in pairs of blocks that load a common tile once.
[[cutile::hint(0, stages = 3), cutile::hint(900, num_cta_in_cga = 2, persistent = true),
  cutile::hint(1000, num_cta_in_cga = 2, persistent = true)]]
__tile_global__ void packed_pairs(In a, Positions bounds, float* __restrict__ c, int side, int k) {
  const tx::span<const __half, 2> rows{a, bounds[1], k};
  const int i = ct::bid().x, j = ct::bid().y;
  auto sum = zero_sums<128, 128>();
  for (const int p : ct::irange(0, k, 64)) {
    sum = ct::mma(tx::load_at<ct::shape<128, 64>>(rows, bounds[0] + 128 * i, p),
                  ct::transpose(tx::load_at<ct::shape<128, 64>>(rows, bounds[0] + 128 * j, p)), sum);
  }
  tiles_of<128, 128>(c, side, side).store_masked(sum, i, j);
}

constexpr int kHead = 128, kPage = 16;

// Attention without a softmax, over keys and values in pages.
__tile_global__ void paged(In queries, In keys, In values, Positions pages, float* __restrict__ out, int m,
                           int length) {
  const auto q = load_tile<128, kHead>(queries, m, kHead, ct::bid().x, 0);
  auto sum = zero_sums<128, kHead>();
  for (const int first : ct::irange(0, length, 64)) {
    const auto token = tx::arange<64, 0, 2>(first);
    const auto slot = ct::load_masked(pages + token / kPage, token < length) * kPage + token % kPage;
    const auto at = slot * kHead + tx::arange<kHead, 1, 2>();
    const auto scores = ct::mma(q, ct::transpose(ct::load_masked(keys + at, token < length)), zero_sums<128, 64>());
    sum = ct::mma(ct::element_cast<__half>(ct::max(scores, 0.0f)), ct::load_masked(values + at, token < length), sum);
  }
  tiles_of<128, kHead>(out, m, kHead).store_masked(sum, ct::bid().x, 0);
}

/// A permutation of `count` numbers, which is no multiple of 7.
std::vector<double> shuffled(int count) {
  std::vector<double> order(count);
  for (int i = 0; i < count; ++i) order[i] = (i * 7 + 3) % count;
  return order;
}

void check_rows(const char* name, Size size, int shift, const auto& launch) {
  const auto [m, n, k] = size;
  const auto numbers = expect::integers(m * k + shift, 1, -3, 3);
  const Buffer<__half> a(numbers);
  const Matrix<__half> b(k, n, 2);
  auto order = shuffled(m);
  const int left_out[] = {int(std::exchange(order[1], -5)), int(std::exchange(order[m - 2], m))};
  const Buffer<int> device_order(order);
  Buffer<float> c(std::vector<double>(m * n, 0.5));
  launch(a.data() + shift, b.data(), device_order.data(), c.data(), m, n, k);
  const auto left = [&](int i, int p) { return numbers[shift + i * size.k + p]; };
  expect::equal(size.label(name), c, n,
                [&](int i, int j) { return i == left_out[0] || i == left_out[1] ? 0.5 : dot(left, b, i, j, size.k); });
}

template <int TM, int TN, int TK>
void check_chosen_rows(Size size, int shift = 0) {
  check_rows("chosen rows", size, shift, [&](auto... arguments) {
    chosen_rows<TM, TN, TK><<<dim3(tiles(size.m, TM), tiles(size.n, TN))>>>(arguments...);
  });
}

void check_two_loops(Size size) {
  const auto [m, n, k] = size;
  const Matrix<__half> a(m, k, 1, Order::by_columns), b(k, n, 2);
  const Buffer<int> order(shuffled(k));
  Buffer<float> c(m * n);
  two_loops<<<tiles(m, 128)>>>(a.data(), b.data(), order.data(), c.data(), m, n, k);
  expect::equal(size.label("two loops"), c, n, [&](int i, int j) { return 2 * dot(a, b, i, j, size.k); });
}

void check_packed(Size size, int first) {
  const auto [m, n, k] = size;
  const Matrix<__half> a(m, k, 1, Order::by_columns), b(k, n, 2);
  const Buffer<int> bounds(std::vector<double>{double(first), double(k)});
  Buffer<float> c(m * n);
  packed<<<1>>>(a.data(), b.data(), bounds.data(), c.data(), m, n);
  expect::equal(size.label("packed"), c, n, [&](int i, int j) {
    return expect::sum(std::max(first, 0), size.k, [&](int p) { return a(i, p) * b(p, j); });
  });
}

void check_packed_pairs(int first, int end) {
  constexpr int kSide = 200, kTerms = 72;
  const Matrix<__half> a(end, kTerms, 1);
  const Buffer<int> bounds(std::vector<double>{double(first), double(end)});
  Buffer<float> c(kSide * kSide);
  packed_pairs<<<dim3(2, 2)>>>(a.data(), bounds.data(), c.data(), kSide, kTerms);
  const auto at = [&](int row, int p) { return first + row >= 0 && first + row < end ? a(first + row, p) : 0; };
  expect::equal(expect::label("pairs, rows %d to %d", first, end), c, kSide,
                [&](int i, int j) { return expect::sum(0, kTerms, [&](int p) { return at(i, p) * at(j, p); }); });
}

void check_paged(int m, int length) {
  const int page_count = tiles(length, kPage);
  const Matrix<__half> q(m, kHead, 1, Order::by_rows, -1, 1), keys(page_count * kPage, kHead, 2),
      values(page_count * kPage, kHead, 3);
  const auto pages = shuffled(page_count);
  const Buffer<int> device_pages(pages);
  Buffer<float> out(m * kHead);
  paged<<<tiles(m, 128)>>>(q.data(), keys.data(), values.data(), device_pages.data(), out.data(), m, length);
  const auto slot = [&](int token) { return int(pages[token / kPage]) * kPage + token % kPage; };
  std::vector<double> scores;
  for (int i = 0; i < m * length; ++i)
    scores.push_back(
        std::fmax(dot(q, [&](int d, int t) { return keys(slot(t), d); }, i / length, i % length, kHead), 0));
  expect::equal(expect::label("paged, %d keys", length), out, kHead, [&](int i, int d) {
    return expect::sum(0, length, [&](int t) { return scores[i * length + t] * values(slot(t), d); });
  });
}

int main() {
  // More tiles than the emulator holds blocks, and more steps than stages.
  check_chosen_rows<128, 64, 32>({600, 72, 168});
  check_chosen_rows<128, 64, 32>({130, 64, 72}, 1);
  check_chosen_rows<128, 64, 32>({130, 64, 0});
  check_chosen_rows<128, 256, 64>({130, 136, 72});
  check_rows("queued rows", {400, 56, 168}, 0, [](In a, In b, Positions order, float* c, int m, int n, int k) {
    Buffer<int> next(std::vector<double>{0});
    queued_rows<<<2>>>(a, b, order, c, next.data(), m, n, k);
  });
  check_two_loops({136, 56, 200});
  check_packed({120, 56, 250}, 13);
  check_packed({120, 56, 20}, -5);
  check_packed({117, 53, 70}, -40);
  check_packed({120, 56, 70}, -40);
  check_packed_pairs(-21, 150);
  check_packed_pairs(-141, 35);
  check_paged(130, 300);
  check_paged(8, 20);
  return expect::finish("gathers");
}
