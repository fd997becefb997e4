// Tiles from constants, integer powers, and the masked atomics, statements and hints of CUDA 13.5.
// options: --strict
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using namespace ct::literals;
using expect::Buffer;

template <class E, size_t... Lengths>
using Tile = ct::tile<E, ct::shape<Lengths...>>;

template <class T>
__tile__ void put(double*& out, T values) {
  constexpr int kCount = ct::tile_size_v<T>;
  ct::store(out + ct::iota<Tile<int, kCount>>(), ct::element_cast<double>(ct::reshape<ct::shape<kCount>>(values)));
  out += kCount;
}

consteval auto squares() {
  short numbers[2][16] = {};
  for (int i = 0; i < 32; ++i) numbers[i / 16][i % 16] = short(i * i);
  return ct::tile(numbers);
}

constexpr int kPrimes[] = {2, 3, 5, 7};
constexpr auto kSquares = squares();

struct Filter {
  Tile<float, 2> taps;
  float bias;
};

__tile_global__ void lists(double* out, int row) {
  ct::tile weights({{1.0F, 2.0F}, {-4.0F, 0.5F}});
  static_assert(std::is_same_v<decltype(weights), Tile<float, 2, 2>>);
  constexpr Tile<double, 4> kConverted({1, 2, 3, 4});
  constexpr Filter kFilter{{{0.25F, 0.75F}}, 1};
  put(out, ct::transpose(weights) + ct::tile({{10}, {20}}));
  put(out, kConverted * ct::tile(kPrimes));
  put(out, ct::select(ct::tile({true, false}), kFilter.taps, ct::tile({9.0F, 9.0F})) + kFilter.bias);
  put(out, ct::tile({{{{{1LL << 40}}, {{-1LL}}}}}));
  put(out, ct::extract(kSquares, ct::shape<1, 4>{}, row, 1));
  put(out, ct::sum<1>(ct::element_cast<int>(squares())));
}

__tile__ auto first_four(const float* in) {
  const ct::partition_view view{ct::tensor_span{in, ct::extents{4}}, ct::shape<4>{}};
  [[cutile::hint(0, allow_tma = false)]] const auto numbers = view.load(0);
  [[cutile::hint(0, allow_tma = false)]] return 2.0F * numbers - view.load(0);
}

__tile_global__ void powers(const float* in, double* out, short exponent) {
  const auto x = first_four(in);
  put(out, ct::powi(x, ct::tile({{0}, {-3}})));
  put(out, ct::powi(ct::element_cast<__half>(x), exponent));
  put(out, ct::powi(-2.0, ct::tile({1023, -2147483647 - 1})));
}

template <class E>
__tile__ void add_and_subtract(E* data, int length) {
  const ct::strided_view view{ct::tensor_span{data, ct::extents{length}}, ct::shape<4>{}, ct::strides{2_ic}};
  const auto terms = ct::element_cast<E>(ct::tile({1, 2, 4, 8}));
  view.atomic_add_masked(terms, ct::memory_order_relaxed_t{}, ct::thread_scope_device_t{}, 1);
  view.atomic_sub_masked(terms, ct::memory_order_relaxed_t{}, ct::thread_scope_block_t{}, 2);
}

__tile__ int first_above(const int* data, int limit) {
  for (int i = 0;; ++i) {
    switch (i) {
      case 8:
        return -1;
      default:
        do {
          while (data[i] > limit) return data[i];
        } while (false);
    }
  }
}

[[cutile::hint(0, num_worker_warps_per_cta = 32)]]
__tile_global__ void updates(__nv_bfloat16* halves, long long* words, const int* data) {
  add_and_subtract(halves, 5);
  const ct::partition_view view{ct::tensor_span{words, ct::extents{5}}, ct::shape<2>{}};
  const auto operand = ct::full<Tile<long long, 2>>(first_above(data, 4));
  constexpr ct::memory_order_relaxed_t kOrder;
  constexpr ct::thread_scope_device_t kScope;
  view.atomic_max_masked(operand, kOrder, kScope, 0);
  view.atomic_and_masked(operand, kOrder, kScope, 1);
  view.atomic_or_masked(operand, kOrder, kScope, 2);
  view.atomic_xor_masked(operand - 5LL, kOrder, kScope, 2);
  view.atomic_min_masked(operand, kOrder, kScope, 3);
}

int main() {
  const Buffer<double> listed(18), raised(14);
  lists<<<1, 1>>>(listed.data(), 1);
  expect::equal("lists", listed, {11, 6, 22, 20.5, 2, 6, 15, 28, 1.25, 10, 0x1p40, -1, 400, 441, 484, 529, 1240, 9176});

  const Buffer<float> bases({-2, 0, NAN, 0.5});
  powers<<<1, 1>>>(bases.data(), raised.data(), 5);
  expect::equal("powers", raised, {1, 1, 1, 1, -0.125, INFINITY, NAN, 8, -32, 0, NAN, 0x1p-5, -0x1p1023, 0});

  const Buffer<__nv_bfloat16> halves({10, 10, 10, 10, 10, 10});
  const Buffer<long long> words({1, 9, 3, 12, 8, 99, 99});
  const Buffer<int> data({1, 4, 6, 9});
  updates<<<1, 1>>>(halves.data(), words.data(), data.data());
  expect::equal("sums", halves, {10, 10, 11, 12, 13, 10});
  expect::equal("words", words, {6, 9, 2, 4, 15, 99, 99});
  return expect::finish("constants");
}
