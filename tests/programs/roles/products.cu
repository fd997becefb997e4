// Products whose operands come through channels. They are read where they lie, which must never cause a deadlock.
#include "../products/matrices.h"

using In = const __half* __restrict__;
template <int... Lengths>
using Halves = ct::tile<__half, ct::shape<Lengths...>>;

constexpr int T = 64;

// With one place, the second operand can only come once the first has been taken.
__tile_global__ void one_channel(In a, In b, float* __restrict__ c, Size size) {
  const int steps = ct::ceildiv(size.k, T);
  tx::channel<Halves<T, T>, 1> operands;
  auto load = [&] {
    for (int step = 0; step < steps; ++step) {
      operands.push(load_tile<T, T>(a, size.m, size.k, 0, step));
      operands.push(load_tile<T, T>(b, size.k, size.n, step, 0));
    }
  };
  auto multiply = [&] {
    auto acc = zero_sums<T, T>();
    for (int step = 0; step < steps; ++step) {
      auto left = operands.pop();
      acc = ct::mma(left, operands.pop(), acc);
    }
    tiles_of<T, T>(c, size.m, size.n).store_masked(acc, 0, 0);
  };
  tx::specialize(tx::role<1>(load), tx::role<4>(multiply));
}

// The first operands run two ahead of the second ones, which fills their channel.
__tile_global__ void skewed(In a, In b, float* __restrict__ c, Size size) {
  const int steps = ct::ceildiv(size.k, T);
  tx::channel<Halves<T, T>, 2> lefts, rights;
  auto load = [&] {
    for (int step = -2; step < steps; ++step) {
      if (step + 2 < steps) lefts.push(load_tile<T, T>(a, size.m, size.k, 0, step + 2));
      if (step >= 0) rights.push(load_tile<T, T>(b, size.k, size.n, step, 0));
    }
  };
  auto multiply = [&] {
    auto acc = zero_sums<T, T>();
    for (int step = 0; step < steps; ++step) {
      auto left = lefts.pop();
      acc = ct::mma(left, rights.pop(), acc);
    }
    tiles_of<T, T>(c, size.m, size.n).store_masked(acc, 0, 0);
  };
  tx::specialize(tx::role<1>(load), tx::role<4>(multiply));
}

// A role in the middle converts one operand, which two others read, each for rows of its own.
__tile_global__ void converted(In a, const int8_t* __restrict__ b, float* __restrict__ c, Size size) {
  const int steps = ct::ceildiv(size.k, T);
  tx::channel<ct::tile<int8_t, ct::shape<T, T>>, 2> narrow;
  tx::channel<Halves<T, T>, 2, 2> wide;
  auto load = [&] {
    for (int step = 0; step < steps; ++step) narrow.push(load_tile<T, T>(b, size.k, size.n, step, 0));
  };
  auto convert = [&] {
    for (int step = 0; step < steps; ++step) wide.push(ct::element_cast<__half>(narrow.pop()));
  };
  auto multiply = [&](int band) {
    auto acc = zero_sums<T, T>();
    for (int step = 0; step < steps; ++step)
      acc = ct::mma(load_tile<T, T>(a, size.m, size.k, band, step), wide.pop(), acc);
    tiles_of<T, T>(c, size.m, size.n).store_masked(acc, band, 0);
  };
  tx::specialize(tx::role<1>(load), tx::role<2>(convert), tx::role<4>([&] { multiply(0); }),
                 tx::role<4>([&] { multiply(1); }));
}

// c = (a * b) * b^T, as attention chains its products. Views of loads are pushed, and the first operand is held long.
__tile_global__ void chained(In a, In b, float* __restrict__ c, Size size) {
  const int steps = ct::ceildiv(size.n, T), bands = ct::ceildiv(size.m, T);
  tx::channel<Halves<T, T>, 1> queries;
  tx::channel<Halves<T, T>, 2> keys, values;
  auto load = [&] {
    ct::partition_view planes{ct::tensor_span{a, ct::extents{1, size.m, size.k}}, ct::shape<1, T, T>{}};
    for (int band = 0; band < bands; ++band) {
      queries.push(ct::reshape<ct::shape<T, T>>(planes.load_masked(0, band, 0)));
      for (int step = 0; step < steps; ++step) {
        keys.push(load_tile<T, T>(b, size.k, size.n, 0, step));
        values.push(ct::transpose(load_tile<T, T>(b, size.k, size.n, 0, step)));
      }
    }
  };
  auto multiply = [&] {
    for (int band = 0; band < bands; ++band) {
      auto query = queries.pop();
      auto acc = zero_sums<T, T>();
      for (int step = 0; step < steps; ++step) {
        auto scores = ct::mma(query, keys.pop(), zero_sums<T, T>());
        acc = ct::mma(ct::element_cast<__half>(scores), values.pop(), acc);
      }
      tiles_of<T, T>(c, size.m, size.k).store_masked(acc, band, 0);
    }
  };
  tx::specialize(tx::role<1>(load), tx::role<4>(multiply));
}

// The channel leaves no room to turn the result, and the loader's registers go to the sums. Each round stores over the
// one before, 16 rows further down.
__tile_global__ void crowded(In a, In b, __half* __restrict__ c, Size size, int rounds) {
  const int steps = ct::ceildiv(size.k, T);
  tx::channel<tx::pair<Halves<128, T>, Halves<T, 256>>, 3> operands;
  auto load = [&] {
    for (int step = 0; step < rounds * steps; ++step) {
      operands.push({load_tile<128, T>(a, size.m, size.k, 0, step % steps),
                     load_tile<T, 256>(b, size.k, size.n, step % steps, 0)});
    }
  };
  auto multiply = [&] {
    for (int round = 0; round < rounds; ++round) {
      auto acc = zero_sums<128, 256>();
      for (int step = 0; step < steps; ++step) {
        auto [left, right] = operands.pop();
        acc = ct::mma(left, right, acc);
      }
      tx::store_at(tx::span<__half, 2>{c, size.m, size.n}, ct::element_cast<__half>(acc), 16 * round, 0);
    }
  };
  tx::specialize(tx::role<1>(load), tx::role<8>(multiply));
}

// The rows of `a` are picked by number, which TMA cannot do.
__tile_global__ void gathered(In a, In b, float* __restrict__ c, Size size) {
  const int steps = ct::ceildiv(size.k, T);
  tx::channel<tx::pair<Halves<T, T>, Halves<T, T>>, 3> operands;
  auto load = [&] {
    auto rows = tx::arange<T, 0, 2>() % size.m;
    for (int step = 0; step < steps; ++step) {
      auto columns = tx::arange<T, 1, 2>(step * T);
      operands.push({ct::load_masked(a + rows * size.k + columns, columns < size.k),
                     load_tile<T, T>(b, size.k, size.n, step, 0)});
    }
  };
  auto multiply = [&] {
    auto acc = zero_sums<T, T>();
    for (int step = 0; step < steps; ++step) {
      auto [left, right] = operands.pop();
      acc = ct::mma(left, right, acc);
    }
    tiles_of<T, T>(c, size.m, size.n).store_masked(acc, 0, 0);
  };
  tx::specialize(tx::role<2>(load), tx::role<4>(multiply));
}

template <class B = __half>
void test(const char* name, Size size, auto launch) {
  const Matrix<__half> a(size.m, size.k, 1);
  const Matrix<B> b(size.k, size.n, 2);
  const expect::Buffer<float> c(size.m * size.n);
  launch(a.data(), b.data(), c.data(), size);
  expect::equal(size.label(name), c, size.n, [&](int i, int j) { return dot(a, b, i, j, size.k); });
}

void test_chained(Size size) {
  const Matrix<__half> a(size.m, size.k, 3), b(size.k, size.n, 4);
  const expect::Buffer<float> c(size.m * size.k);
  chained<<<1, 1>>>(a.data(), b.data(), c.data(), size);
  const auto scores = expect::table(size.m, size.n, [&](int i, int j) { return dot(a, b, i, j, size.k); });
  expect::equal(size.label("chained"), c, size.k, [&](int i, int j) {
    return expect::sum(0, size.n, [&](int p) { return scores[i * size.n + p] * b(j, p); });
  });
}

void test_crowded(Size size) {
  const Matrix<__half> a(size.m, size.k, 5), b(size.k, size.n, 6);
  const expect::Buffer<__half> c(size.m * size.n);
  crowded<<<1, 1>>>(a.data(), b.data(), c.data(), size, 2);
  expect::equal(size.label("crowded"), c, size.n,
                [&](int i, int j) { return dot(a, b, i < 16 ? i : i - 16, j, size.k); });
}

int main() {
  for (const int odd : {0, 3}) {
    const Size size{60, 56 + odd, 392 + odd};
    test("one channel", size, [](auto... all) { one_channel<<<1, 1>>>(all...); });
    test("skewed", size, [](auto... all) { skewed<<<1, 1>>>(all...); });
    test("gathered", size, [](auto... all) { gathered<<<1, 1>>>(all...); });
    test<int8_t>("converted", {100, 48 + odd, 328 + odd}, [](auto... all) { converted<<<1, 1>>>(all...); });
    test_chained({150, 200 + odd, 56 + odd});
    test_crowded({40, 72 + odd, 136 + odd});
  }
  return expect::finish("roles/products");
}
