// Kernels that order one tile, and their checks against the host, bit for bit.
#pragma once

#include <tile2cu/tile.h>

#include <cstring>
#include <functional>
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

/// An element type as the checks see it. They are no templates, which keeps them quick to compile.
struct Format {
  int bytes;
  /// The bits that an element can have, and those of the top and of the bottom of the numbers.
  uint64_t mask, infinity, least;
  long double (*number)(uint64_t bits);

  bool is_below(uint64_t a, uint64_t b) const {
    return number(a) < number(b) || (std::isnan(number(b)) && !std::isnan(number(a)));
  }
};

template <class E>
Format format_of() {
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(E) - 1);
  Format format{sizeof(E), std::is_same_v<E, bool> ? 1 : 2 * kSign - 1, kSign - 2, std::is_signed_v<E> ? kSign : 0,
                [](uint64_t bits) {
                  E value;
                  std::memcpy(static_cast<void*>(&value), &bits, sizeof(E));
                  return static_cast<long double>(static_cast<std::conditional_t<std::is_class_v<E>, float, E>>(value));
                }};
  if constexpr (!std::is_integral_v<E>) {
    const E infinity(INFINITY);
    format.infinity = 0;
    std::memcpy(&format.infinity, static_cast<const void*>(&infinity), sizeof(E));
    // Conversion to fp8 saturates, but one of them has an infinity.
    if (std::isinf(format.number(format.infinity + 1))) ++format.infinity;
    format.least = kSign | format.infinity;
  }
  return format;
}

using Bits = std::vector<uint64_t>;
using Lengths = std::vector<int>;

enum class Input : uint8_t { any_bits, edges, numbers_at_edges, least };

/// The edges are both zeros, both infinities, NaNs of either sign, and the ends of the integers. They tie often.
inline Bits elements(const Format& format, const Lengths& shape, Input input) {
  const uint64_t sign = uint64_t{1} << (8 * format.bytes - 1);
  const uint64_t edges[] = {0, 1, format.infinity - 1, format.infinity, format.infinity + 1, sign - 1};
  Bits made(std::accumulate(shape.begin(), shape.end(), 1, std::multiplies{}));
  for (uint64_t& bits : made) {
    const uint64_t random = check::generator()();
    const uint64_t edge = edges[random / 2 % (input == Input::numbers_at_edges ? 4 : 6)] | random % 2 * sign;
    bits = (input == Input::any_bits ? random : input == Input::least ? format.least : edge) & format.mask;
  }
  return made;
}

inline std::vector<uint8_t> packed(const Format& format, const Bits& bits) {
  std::vector<uint8_t> bytes(bits.size() * format.bytes);
  for (size_t i = 0; i < bits.size(); ++i) std::memcpy(&bytes[i * format.bytes], &bits[i], format.bytes);
  return bytes;
}

inline Bits unpacked(const Format& format, const std::vector<uint8_t>& bytes) {
  Bits bits(bytes.size() / format.bytes);
  for (size_t i = 0; i < bits.size(); ++i) std::memcpy(&bits[i], &bytes[i * format.bytes], format.bytes);
  return bits;
}

/// For each element of the result, the row-major position from which it comes.
struct Expected {
  std::vector<int> sources;
  int length, step;
};

inline Expected expected(const Format& format, const Bits& in, const Lengths& shape, int axis, tx::order order,
                         int count) {
  const int length = shape[axis], step = std::accumulate(shape.begin() + axis + 1, shape.end(), 1, std::multiplies{});
  std::vector<int> sources(in.size() / length * count), line(length);
  for (int i = 0; i < int(in.size()) / length; ++i) {
    for (int k = 0; k < length; ++k) line[k] = (i / step * length + k) * step + i % step;
    std::sort(line.begin(), line.end(), [&](int a, int b) {
      const bool is_below = format.is_below(in[a], in[b]);
      return is_below == format.is_below(in[b], in[a]) ? a < b : is_below == (order == kUp);
    });
    for (int k = 0; k < count; ++k) sources[(i / step * count + k) * step + i % step] = line[k];
  }
  return {sources, length, step};
}

/// Equal elements may come in any order, but each line keeps its bits.
inline void check_sort(const Format& format, const Lengths& shape, int axis, tx::order order,
                       void (*launch)(const void*, void*)) {
  for (const Input input : {Input::any_bits, Input::edges}) {
    const Bits values = elements(format, shape, input);
    const check::Buffer<uint8_t> in(packed(format, values)), out(values.size() * format.bytes);
    launch(in.data(), out.data());
    const Bits got = unpacked(format, out.read());
    const auto [sources, length, step] = expected(format, values, shape, axis, order, shape[axis]);
    std::vector<std::pair<int, uint64_t>> before, after;
    for (int i = 0; i < int(values.size()); ++i) {
      const uint64_t want = values[sources[i]];
      if (format.is_below(got[i], want) || format.is_below(want, got[i])) check::fail("element %d is out of order", i);
      const int line = i / (length * step) * step + i % step;
      before.emplace_back(line, values[i]);
      after.emplace_back(line, got[i]);
    }
    std::sort(before.begin(), before.end());
    std::sort(after.begin(), after.end());
    if (before != after) check::fail("the elements have changed their bits");
  }
}

/// The second result is a position along the axis, or else the value that was given: the row-major position.
inline void check_stable(const Format& format, const Lengths& shape, int axis, tx::order order, int count,
                         bool is_along, void (*launch)(const void*, const int*, void*, int*)) {
  for (const Input input : {Input::any_bits, Input::edges, Input::numbers_at_edges, Input::least}) {
    const Bits values = elements(format, shape, input);
    std::vector<int> numbers(values.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto [sources, length, step] = expected(format, values, shape, axis, order, count);
    const check::Buffer<uint8_t> in(packed(format, values)), out(sources.size() * format.bytes);
    const check::Buffer<int> numbers_in(numbers), numbers_out(sources.size());
    launch(in.data(), numbers_in.data(), out.data(), numbers_out.data());
    const Bits got = unpacked(format, out.read());
    const auto places = numbers_out.read();
    for (size_t i = 0; i < sources.size(); ++i) {
      const int want = is_along ? sources[i] / step % length : sources[i];
      if (places[i] != want) check::fail("element %zu comes from %d, expected %d", i, places[i], want);
      if (got[i] != values[sources[i]]) check::fail("element %zu has changed its bits", i);
    }
  }
}

template <class E, int Axis, tx::order Order, int Warps, int... Shape>
void test_sort() {
  std::printf("%s\n", __PRETTY_FUNCTION__);
  check_sort(format_of<E>(), {Shape...}, Axis, Order, [](const void* in, void* out) {
    sort_tile<E, ct::shape<Shape...>, Axis, Order, Warps><<<1, 1>>>(static_cast<const E*>(in), static_cast<E*>(out));
  });
}

template <class E, int Axis, tx::order Order, int Warps, int... Shape>
void test_pairs() {
  std::printf("%s\n", __PRETTY_FUNCTION__);
  const Lengths shape{Shape...};
  check_stable(format_of<E>(), shape, Axis, Order, shape[Axis], false,
               [](const void* in, const int* values, void* out, int* moved) {
                 sort_pairs<E, ct::shape<Shape...>, Axis, Order, Warps>
                     <<<1, 1>>>(static_cast<const E*>(in), values, static_cast<E*>(out), moved);
               });
}

template <class E, int Axis, int Count, int Warps, int... Shape>
void test_top() {
  std::printf("%s\n", __PRETTY_FUNCTION__);
  check_stable(format_of<E>(), {Shape...}, Axis, kDown, Count, true,
               [](const void* in, const int* /*values*/, void* out, int* positions) {
                 select_top<E, ct::shape<Shape...>, Axis, Count, Warps>
                     <<<1, 1>>>(static_cast<const E*>(in), static_cast<E*>(out), positions);
               });
}
