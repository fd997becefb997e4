// The Cooley-Tukey algorithm in Stockham's order, for any length, in the language itself. A step cuts its axis into a
// few parts, which become tiles of their own. So a thread has the same element of each, and their butterflies need no
// exchange and have constant factors.
#pragma once

#include "tile2cu/complex.h"

namespace cuda::tiles::detail {

inline constexpr size_t largest_radix = 16, largest_prime_factor = 61;

consteval size_t least_factor(size_t length) {
  for (size_t factor = 2; factor * factor <= length; ++factor) {
    if (length % factor == 0) return factor;
  }
  return length;
}

/// The parts of the next step: about as many in each of as few steps as may be.
consteval size_t radix_of(size_t length) {
  size_t steps = 1;
  for (size_t reach = largest_radix; reach < length; reach *= largest_radix) ++steps;
  size_t found = detail::least_factor(length);
  for (size_t radix = 2; radix <= largest_radix; ++radix) {
    if (length % radix != 0) continue;
    found = radix;
    size_t reach = 1;
    for (size_t step = 0; step < steps; ++step) reach *= radix;
    if (reach >= length) break;
  }
  return found;
}

/// `sin(2 pi k / n)`, by Taylor's series within a quarter of a turn.
consteval double sine_of_turn(size_t k, size_t n) {
  constexpr double pi = 0x1.921fb54442d18p1;
  const size_t halves = 2 * k % n;
  const double angle = pi * static_cast<double>(2 * halves > n ? n - halves : halves) / static_cast<double>(n);
  double sum = 1;
  for (int i = 24; i > 0; i -= 2) sum = 1 - sum * angle * angle / (i * (i + 1));
  return (2 * k / n % 2 == 0 ? angle : -angle) * sum;
}

/// `z * exp(-2 pi i K / N)`.
template <size_t K, size_t N, class E, class S>
TILE2CU_FUNCTION tile<complex<E>, S> rotated(const tile<complex<E>, S>& z) {
  if constexpr (K % N == 0) {
    return z;
  } else if constexpr (4 * (K % N) == N) {
    return {z.imag(), -z.real()};
  } else {
    constexpr auto cosine = static_cast<E>(detail::sine_of_turn(4 * K + N, 4 * N));
    constexpr auto sine = static_cast<E>(detail::sine_of_turn(K, N));
    return {z.real() * cosine + z.imag() * sine, z.imag() * cosine - z.real() * sine};
  }
}

template <class Z, size_t N>
using parts = ::tile2cu::tile_array<Z, N>;

/// Output `K` of a transform of length `N`, from the transforms of its interleaved inputs.
template <size_t K, size_t N, class Z, size_t Length, size_t... P>
TILE2CU_FUNCTION Z butterfly(const parts<parts<Z, Length>, sizeof...(P)>& shorter, std::index_sequence<P...> /*all*/) {
  if constexpr (sizeof...(P) == 2 && K >= Length) {
    return shorter[0][K - Length] - detail::rotated<K - Length, N>(shorter[1][K - Length]);
  } else {
    return (... + detail::rotated<P * K, N>(shorter[P][K % Length]));
  }
}

/// The transform of the inputs `First`, `First + Step` and so on, one for each `K`.
template <size_t First, size_t Step, class Z, size_t All, size_t... K, size_t... P>
TILE2CU_FUNCTION parts<Z, sizeof...(K)> codelet(const parts<Z, All>& inputs, std::index_sequence<K...> /*outputs*/,
                                                [[maybe_unused]] std::index_sequence<P...> interleaved) {
  constexpr size_t length = sizeof...(K) / sizeof...(P);
  if constexpr (sizeof...(K) == 1) {
    return {{inputs[First]}};
  } else {
    const parts<parts<Z, length>, sizeof...(P)> shorter{{detail::codelet<First + P * Step, Step * sizeof...(P)>(
        inputs, std::make_index_sequence<length>{}, std::make_index_sequence<detail::least_factor(length)>{})...}};
    return {{detail::butterfly<K, sizeof...(K)>(shorter, interleaved)...}};
  }
}

/// `exp(-2 pi i K q / N)` for each position `q` along the second of four axes. Only powers of two take a sine.
template <class E, size_t K, size_t N, size_t Length>
TILE2CU_FUNCTION auto twiddles() {
  constexpr size_t lowest = K & (0 - K);
  if constexpr (K == lowest) {
    const auto angle = detail::cast<E>(detail::line<int, Length, 1, 4>()) * static_cast<E>(2.0 * K / N);
    return detail::complex_of(::tile2cu::cospi(angle), -::tile2cu::sinpi(angle));
  } else {
    return detail::twiddles<E, K - lowest, N, Length>() * detail::twiddles<E, lowest, N, Length>();
  }
}

/// `Count` outputs of a step from `First` on, each with its twiddle factors, along the third of four axes.
template <size_t First, size_t Count, class E, size_t A, size_t Length, size_t B, size_t Radix>
TILE2CU_FUNCTION auto joined_outputs(const parts<tile<complex<E>, shape<A, Length, 1, B>>, Radix>& outputs) {
  if constexpr (Count > 1) {
    return tiles::cat<2>(detail::joined_outputs<First, Count / 2>(outputs),
                         detail::joined_outputs<First + Count / 2, Count - Count / 2>(outputs));
  } else if constexpr (First == 0 || Length == 1) {
    return outputs[First];
  } else {
    return outputs[First] * detail::twiddles<E, First, Length * Radix, Length>();
  }
}

/// Transforms the middle axis, in a step with a part for each `P` and those that follow.
template <class E, size_t A, size_t N, size_t B, size_t... P>
TILE2CU_FUNCTION auto transformed(const tile<complex<E>, shape<A, N, B>>& z, std::index_sequence<P...> all) {
  constexpr size_t radix = sizeof...(P), length = N / radix;
  using Part = shape<A, length, 1, B>;
  static_assert(radix <= largest_prime_factor, "fft takes no length with a prime factor above 61: pad the tile");
  if constexpr (radix > largest_prime_factor) {
    return z;
  } else {
    const auto lines = tiles::reshape<shape<A, N, 1, B>>(z);
    const parts<tile<complex<E>, Part>, radix> inputs{{tiles::extract<Part>(lines, 0, P, 0, 0)...}};
    const auto outputs = detail::codelet<0, 1>(inputs, all, std::make_index_sequence<detail::least_factor(radix)>{});
    const auto rest = tiles::reshape<shape<A, length, radix * B>>(detail::joined_outputs<0, radix>(outputs));
    if constexpr (length == 1) {
      return rest;
    } else {
      return detail::transformed(rest, std::make_index_sequence<detail::radix_of(length)>{});
    }
  }
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// Element k along `Axis` is the sum of `z[n] * exp(-2 pi i k n / N)`.
/// \code auto spectra = tx::fft<1>(z); \endcode
template <ct::integral auto Axis, language::complex_tile T>
TILE2CU_FUNCTION T fft(T z) {
  using S = typename T::shape_type;
  constexpr bool is_wide = language::one_of<ct::tile_element_t<typename T::part_type>, float, double>;
  static_assert(is_wide, "fft needs complex float or double elements: convert with ct::element_cast");
  static_assert(language::check_axis<Axis, S>::done);
  if constexpr (is_wide && language::axis_of<Axis, S>) {
    constexpr size_t length = language::length_v<S, Axis>, after = language::size_v<S, Axis + 1>;
    using Lines = ct::shape<language::size_v<S> / length / after, length, after>;
    return ct::reshape<S>(
        language::transformed(ct::reshape<Lines>(z), std::make_index_sequence<language::radix_of(length)>{}));
  } else {
    return z;
  }
}

/// The inverse, with its factor of `1 / N`.
/// \code auto signals = tx::inverse_fft<1>(z); \endcode
template <ct::integral auto Axis, language::complex_tile T>
TILE2CU_FUNCTION T inverse_fft(T z) {
  using E = ct::tile_element_t<typename T::part_type>;
  // With its parts swapped, a number turns the other way.
  const T swapped = tile2cu::fft<Axis>(T(z.imag(), z.real()));
  const auto scale = static_cast<E>(1.0 / language::length_v<typename T::shape_type, Axis>);
  return {swapped.imag() * scale, swapped.real() * scale};
}

}  // namespace tile2cu
