// Kernels that order one tile, and their checks against std::stable_sort, bit for bit.
#pragma once

#include <tile2cu/tile.h>

#include <cstring>
#include <numeric>

#include "check.h"

namespace tx = tile2cu;

constexpr auto kUp = tx::order::ascending, kDown = tx::order::descending;

template <class S, class T>
__tile__ auto whole(T* array) {
  return ct::assume_aligned<16>(array) + ct::iota<ct::tile<int, S>>();
}

template <class E, class S, int Axis, tx::order Order, int Warps>
[[cutile::hint(0, num_worker_warps_per_cta = Warps)]]
__tile_global__ void sort_tile(const E* in, E* out) {
  ct::store(whole<S>(out), tx::sort<Axis, Order>(ct::load(whole<S>(in))));
}

template <class E, class S, int Axis, tx::order Order, int Warps>
[[cutile::hint(0, num_worker_warps_per_cta = Warps)]]
__tile_global__ void sort_pairs(const E* keys_in, const int* values_in, E* keys_out, int* values_out) {
  auto [keys, values] = tx::sort_by_key<Axis, Order>(ct::load(whole<S>(keys_in)), ct::load(whole<S>(values_in)));
  ct::store(whole<S>(keys_out), keys);
  ct::store(whole<S>(values_out), values);
}

template <class E, class S, int Axis, int Count, int Warps>
[[cutile::hint(0, num_worker_warps_per_cta = Warps)]]
__tile_global__ void select_top(const E* in, E* values_out, int* positions_out) {
  auto [values, positions] = tx::top_k<Count, Axis>(ct::load(whole<S>(in)));
  using Top = ct::tile_shape_t<decltype(values)>;
  ct::store(whole<Top>(values_out), values);
  ct::store(whole<Top>(positions_out), positions);
}

template <class E>
uint64_t bits_of(E value) {
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const void*>(&value), sizeof(E));
  return bits;
}

template <class E>
E from_bits(uint64_t bits) {
  E value;
  std::memcpy(static_cast<void*>(&value), &bits, sizeof(E));
  return value;
}

template <class E>
bool is_below(E a, E b) {
  if constexpr (std::is_integral_v<E>) {
    return a < b;
  } else {
    const double x = check::to_double(a), y = check::to_double(b);
    return x < y || (std::isnan(y) && !std::isnan(x));
  }
}

/// A vector of bool has no bytes to point at.
template <class E>
using Stored = std::conditional_t<std::is_same_v<E, bool>, uint8_t, E>;

enum class Input : uint8_t { any_bits, edges, numbers_at_edges, least };

/// The edges are both zeros, both infinities, NaNs of either sign, and the ends of the integers. They tie often.
template <class E>
std::vector<E> elements(size_t count, Input input) {
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(E) - 1);
  uint64_t infinity = kSign - 2;
  if constexpr (!std::is_integral_v<E>) infinity = bits_of(E(INFINITY));
  // Conversion to fp8 saturates, but one of them has an infinity.
  if (std::isinf(check::to_double(from_bits<Stored<E>>(infinity + 1)))) ++infinity;
  const size_t choices = input == Input::numbers_at_edges ? 4 : 6;
  const uint64_t edges[] = {0, 1, infinity - 1, infinity, infinity + 1, kSign - 1};
  const uint64_t least = !std::is_integral_v<E> ? kSign | infinity : std::is_signed_v<E> ? kSign : 0;
  std::vector<E> made;
  while (made.size() < count) {
    const uint64_t random = check::generator()(), edge = edges[random / 2 % choices] | random % 2 * kSign;
    const uint64_t bits = input == Input::any_bits ? random : input == Input::least ? least : edge;
    made.push_back(from_bits<E>(std::is_same_v<E, bool> ? bits % 2 : bits));
  }
  return made;
}

/// For each element of the result, the row-major position from which it comes.
struct Expected {
  std::vector<int> sources;
  int length, step;
};

template <class E>
Expected expected(const std::vector<E>& in, const std::vector<int>& shape, int axis, tx::order order, int count) {
  const int length = shape[axis], step = std::accumulate(shape.begin() + axis + 1, shape.end(), 1, std::multiplies{});
  std::vector<int> sources(in.size() / length * count), line(length);
  for (int i = 0; i < int(in.size()) / length; ++i) {
    for (int k = 0; k < length; ++k) line[k] = (i / step * length + k) * step + i % step;
    std::stable_sort(line.begin(), line.end(), [&](int a, int b) {
      return order == kUp ? is_below<E>(in[a], in[b]) : is_below<E>(in[b], in[a]);
    });
    for (int k = 0; k < count; ++k) sources[(i / step * count + k) * step + i % step] = line[k];
  }
  return {sources, length, step};
}

/// Equal elements may come in any order, but each line keeps its bits.
template <class E>
void check_sort(const std::vector<int>& shape, int axis, tx::order order, void (*launch)(const E*, E*)) {
  const int size = std::accumulate(shape.begin(), shape.end(), 1, std::multiplies{});
  for (const Input input : {Input::any_bits, Input::edges}) {
    const auto made = elements<E>(size, input);
    const std::vector<Stored<E>> values(made.begin(), made.end());
    const check::Buffer<Stored<E>> in(values), out(size);
    launch(reinterpret_cast<const E*>(in.data()), reinterpret_cast<E*>(out.data()));
    const auto got = out.read();
    const auto [sources, length, step] = expected(values, shape, axis, order, shape[axis]);
    std::vector<std::pair<int, uint64_t>> before, after;
    for (int i = 0; i < size; ++i) {
      const auto want = values[sources[i]];
      if (is_below(got[i], want) || is_below(want, got[i])) check::fail("element %d is out of order", i);
      const int line = i / (length * step) * step + i % step;
      before.emplace_back(line, bits_of(values[i]));
      after.emplace_back(line, bits_of(got[i]));
    }
    std::sort(before.begin(), before.end());
    std::sort(after.begin(), after.end());
    if (before != after) check::fail("the elements have changed their bits");
  }
}

/// The second result is a position along the axis, or else the value that was given: the row-major position.
template <class E>
void check_stable(const std::vector<int>& shape, int axis, tx::order order, int count, bool is_along,
                  void (*launch)(const E*, const int*, E*, int*)) {
  std::vector<int> numbers(std::accumulate(shape.begin(), shape.end(), 1, std::multiplies{}));
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const Input input : {Input::any_bits, Input::edges, Input::numbers_at_edges, Input::least}) {
    const auto made = elements<E>(numbers.size(), input);
    const std::vector<Stored<E>> values(made.begin(), made.end());
    const auto [sources, length, step] = expected(values, shape, axis, order, count);
    const check::Buffer<Stored<E>> in(values), out(sources.size());
    const check::Buffer<int> numbers_in(numbers), numbers_out(sources.size());
    launch(reinterpret_cast<const E*>(in.data()), numbers_in.data(), reinterpret_cast<E*>(out.data()),
           numbers_out.data());
    const auto got = out.read();
    const auto places = numbers_out.read();
    for (size_t i = 0; i < sources.size(); ++i) {
      const int want = is_along ? sources[i] / step % length : sources[i];
      if (places[i] != want) check::fail("element %zu comes from %d, expected %d", i, places[i], want);
      if (bits_of(got[i]) != bits_of(values[sources[i]])) check::fail("element %zu has changed its bits", i);
    }
  }
}

template <class E, int Axis, tx::order Order, int Warps, int... Lengths>
void test_sort() {
  std::printf("%s\n", __PRETTY_FUNCTION__);
  check_sort<E>({Lengths...}, Axis, Order, [](const E* in, E* out) {
    sort_tile<E, ct::shape<Lengths...>, Axis, Order, Warps><<<1, 1>>>(in, out);
  });
}

template <class E, int Axis, tx::order Order, int Warps, int... Lengths>
void test_pairs() {
  std::printf("%s\n", __PRETTY_FUNCTION__);
  const std::vector<int> shape{Lengths...};
  check_stable<E>(shape, Axis, Order, shape[Axis], false, [](const E* in, const int* values, E* out, int* moved) {
    sort_pairs<E, ct::shape<Lengths...>, Axis, Order, Warps><<<1, 1>>>(in, values, out, moved);
  });
}

template <class E, int Axis, int Count, int Warps, int... Lengths>
void test_top() {
  std::printf("%s\n", __PRETTY_FUNCTION__);
  check_stable<E>({Lengths...}, Axis, kDown, Count, true,
                  [](const E* in, const int* /*values*/, E* out, int* positions) {
                    select_top<E, ct::shape<Lengths...>, Axis, Count, Warps><<<1, 1>>>(in, out, positions);
                  });
}
