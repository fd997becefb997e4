// Products whose sums take each way through tensor memory, on a target that has it.
#include "plain_product.h"

using enum Order;
using bf16 = __nv_bfloat16;

// Neighbours share their columns, but for those at the ends of a group of rows.
__tile_global__ void grouped(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c, Size size,
                             int group) {
  const int block = ct::bid().x, in_group = group * ct::ceildiv(size.n, 64), first = block / in_group * group;
  const int rows = ct::min(group, ct::ceildiv(size.m, 128) - first);
  const int i = first + block % in_group % rows, j = block % in_group / rows;
  auto acc = zero_sums<128, 64>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, 64)))
    acc = ct::mma(load_tile<128, 64>(a, size.m, size.k, i, step),
                  load_tile<64, 64, by_columns>(b, size.k, size.n, step, j), acc);
  // A block that ran twice would add twice.
  const auto out = tiles_of<128, 64>(c, size.m, size.n);
  out.store_masked(out.load_masked(i, j) + acc, i, j);
}

// Its rows run along y, and either of its loops may be empty.
__tile_global__ void nested(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c, Size size,
                            int outer, int inner) {
  const int i = ct::bid().y, j = ct::bid().x;
  auto acc = zero_sums<128, 128>();
  for (int part : ct::irange(0, outer)) {
    for (int step : ct::irange(part * inner, (part + 1) * inner))
      acc =
          ct::mma(load_tile<128, 32>(a, size.m, size.k, i, step), load_tile<32, 128>(b, size.k, size.n, step, j), acc);
  }
  tiles_of<128, 128>(c, size.m, size.n).store_masked(acc, i, j);
}

// Three bands of rows, from sums that are no zeros.
__tile_global__ void continued(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c,
                               Size size) {
  const auto out = tiles_of<192, 48>(c, size.m, size.n);
  auto acc = out.load_masked(0, ct::bid().x) + 1.0F;
  for (int step : ct::irange(0, ct::ceildiv(size.k, 32)))
    acc = ct::mma(load_tile<192, 32>(a, size.m, size.k, 0, step),
                  load_tile<32, 48>(b, size.k, size.n, step, ct::bid().x), acc);
  out.store_masked(acc, 0, ct::bid().x);
}

// Threads read the sums between the two products of a step.
__tile_global__ void observed(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c,
                              float* __restrict__ seen, Size size) {
  auto acc = zero_sums<128, 32>();
  for (int step : ct::irange(0, size.k / 64)) {
    acc = ct::mma(load_tile<128, 32>(a, size.m, size.k, 0, 2 * step), load_tile<32, 32>(b, size.k, size.n, 2 * step, 0),
                  acc);
    const auto halfway = acc;
    acc = ct::mma(load_tile<128, 32>(a, size.m, size.k, 0, 2 * step + 1),
                  load_tile<32, 32>(b, size.k, size.n, 2 * step + 1, 0), acc);
    tiles_of<128, 32>(seen, 128 * (size.k / 64), 32).store(halfway, step, 0);
  }
  tiles_of<128, 32>(c, 128, 32).store(acc, 0, 0);
}

int main() {
  const Size size{5 * 128 - 9, 168, 192};
  const Matrix<bf16> a(size.m, size.k, 1), turned(size.k, size.n, 2, by_columns), b(size.k, size.n, 3);
  const auto zeros = expect::table(size.m, size.n, [](int, int) { return 0; });
  for (const int group : {1, 3, 4}) {
    const expect::Buffer<float> c(zeros);
    grouped<<<5 * 3, 1>>>(a.data(), turned.data(), c.data(), size, group);
    expect::equal("grouped", c, size.n, [&](int i, int j) { return dot(a, turned, i, j, size.k); });
  }
  for (const auto& [outer, inner] : {std::pair{2, 3}, {0, 3}, {2, 0}}) {
    const expect::Buffer<float> c(size.m * size.n);
    nested<<<dim3(2, 5), 1>>>(a.data(), b.data(), c.data(), size, outer, inner);
    expect::equal("nested", c, size.n,
                  [&, terms = 32 * outer * inner](int i, int j) { return dot(a, b, i, j, terms); });
  }
  const expect::Buffer<float> c(zeros);
  continued<<<4, 1>>>(a.data(), b.data(), c.data(), size);
  expect::equal("continued", c, size.n, [&](int i, int j) { return i < 192 ? 1 + dot(a, b, i, j, size.k) : 0; });
  const expect::Buffer<float> last(128 * 32), seen(3 * 128 * 32);
  observed<<<1, 1>>>(a.data(), b.data(), last.data(), seen.data(), size);
  expect::equal("observed", last, 32, [&](int i, int j) { return dot(a, b, i, j, size.k); });
  expect::equal("seen", seen, 32, [&](int i, int j) { return dot(a, b, i % 128, j, i / 128 * 64 + 32); });
  return expect::finish("tensor_memory");
}
