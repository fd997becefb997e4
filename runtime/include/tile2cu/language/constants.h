// Compile-time arguments as objects: integers, permutations and modes.
#pragma once

#include "tile2cu/language/scalars.h"

namespace cuda::tiles {
namespace detail {

template <size_t Length>
struct as_length {};

}  // namespace detail

/// An integer that is part of a type, such as an axis or a fixed length. `8_ic` is one.
/// \code
/// using namespace ct::literals;
/// auto lengths = ct::extents{n, ct::integral_constant<8>{}}, same = ct::extents{n, 8_ic};
/// \endcode
template <integral auto Value>
struct integral_constant
#ifndef __clang__
    : detail::as_length<static_cast<size_t>(Value)>  // For a deduction guide of extents.
#endif
{
  using value_type = decltype(Value);
  using type = integral_constant;
  static constexpr value_type value = Value;
  TILE2CU_FUNCTION constexpr operator value_type() const { return Value; }
  TILE2CU_FUNCTION constexpr value_type operator()() const { return Value; }
};

namespace detail {

template <class T>
inline constexpr bool is_constant_v = false;
template <auto Value>
inline constexpr bool is_constant_v<integral_constant<Value>> = true;

template <char... Characters>
consteval unsigned long long parse_integer() {
  const char text[] = {Characters..., 0};
  const int prefix = text[0] == '0' ? text[1] | 0x20 : 0;
  // A leading zero does not mean octal to NVIDIA's compiler.
  const unsigned base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 10;
  unsigned long long value = 0;
  for (const char* next = text + (base == 10 ? 0 : 2); *next != 0; ++next) {
    if (*next != '\'')
      value = value * base + static_cast<unsigned>(*next <= '9' ? *next - '0' : (*next | 0x20) - 'a' + 10);
  }
  return value;
}

template <unsigned long long Value>
using literal_t = integral_constant<static_cast<std::conditional_t<
    (Value <= 0x7fffffff), int, std::conditional_t<(Value >> 63 == 0), long, unsigned long>>>(Value)>;

}  // namespace detail

inline namespace literals {

template <char... Characters>
TILE2CU_FUNCTION constexpr auto operator""_ic() {
  static_assert(((Characters != '.') && ...), "the suffix _ic needs an integer");
  return detail::literal_t<detail::parse_integer<Characters...>()>{};
}

}  // namespace literals

#define TILE2CU_UNARY_OPERATOR(symbol)                                                             \
  template <auto A>                                                                                \
  TILE2CU_FUNCTION constexpr integral_constant<(symbol A)> operator symbol(integral_constant<A>) { \
    return {};                                                                                     \
  }
#define TILE2CU_BINARY_OPERATOR(symbol)                                                              \
  template <auto A, auto B>                                                                          \
  TILE2CU_FUNCTION constexpr integral_constant<(A symbol B)> operator symbol(integral_constant<A>,   \
                                                                             integral_constant<B>) { \
    return {};                                                                                       \
  }

TILE2CU_UNARY_OPERATOR(+)
TILE2CU_UNARY_OPERATOR(-)
TILE2CU_UNARY_OPERATOR(~)
TILE2CU_BINARY_OPERATOR(+)
TILE2CU_BINARY_OPERATOR(-)
TILE2CU_BINARY_OPERATOR(*)
TILE2CU_BINARY_OPERATOR(/)
TILE2CU_BINARY_OPERATOR(%)
TILE2CU_BINARY_OPERATOR(&)
TILE2CU_BINARY_OPERATOR(|)
TILE2CU_BINARY_OPERATOR(^)
TILE2CU_BINARY_OPERATOR(<<)
TILE2CU_BINARY_OPERATOR(>>)

#undef TILE2CU_BINARY_OPERATOR
#undef TILE2CU_UNARY_OPERATOR

/// Axis i of a permuted tile is axis `Axes[i]` of the source.
/// \code auto turned = ct::permute(x, ct::dimension_map<1, 0>{}); \endcode
template <size_t... Axes>
struct dimension_map {
  dimension_map() = default;
  template <auto... Values>
    requires(sizeof...(Values) > 0 && ((static_cast<size_t>(Values) == Axes) && ...))
  TILE2CU_FUNCTION constexpr dimension_map(integral_constant<Values>... /*axes*/) {}

  TILE2CU_FUNCTION static constexpr size_t rank() { return sizeof...(Axes); }
  TILE2CU_FUNCTION static constexpr size_t mapping(size_t axis) { return detail::value_at<Axes...>(axis); }
};

template <auto... Values>
dimension_map(integral_constant<Values>...) -> dimension_map<static_cast<size_t>(Values)...>;

// The translator relies on the order of rounding_mode, memory_order and thread_scope.

/// How a result is rounded. A function takes the mode as a template argument, or its tag as a last argument.
/// \code
/// static_assert(ct::default_rounding_mode() == ct::rounding_mode::round_ties_to_even);
/// auto even = ct::add(x, y, ct::rounding_mode_constant<ct::rounding_mode::round_ties_to_even>{});
/// auto down = ct::add(x, y, ct::round_toward_negative_t{}), up = ct::add(x, y, ct::round_toward_positive_t{});
/// auto fast = ct::exp(x, ct::round_approximate_t{}), accurate = ct::exp(x, ct::round_full_t{});
/// auto away = ct::element_cast<__nv_tf32>(x, ct::round_ties_to_away_t{});
/// auto cut = ct::mul(x, y, ct::round_toward_zero_t{}), usual = ct::mul(x, y, ct::round_ties_to_even_t{});
/// \endcode
enum class rounding_mode : std::uint8_t {
  round_ties_to_even,
  round_toward_zero,
  round_toward_negative,
  round_toward_positive,
  round_approximate,
  round_full,
  round_ties_to_away
};
/// Whether the tiniest floats become zero, which is faster.
/// \code
/// static_assert(ct::default_subnormals_rounding_mode() == ct::subnormals_rounding_mode::preserve_subnormals);
/// auto fast = ct::exp2(x, ct::round_subnormals_to_zero_t{}), exact = ct::exp2(x, ct::preserve_subnormals_t{});
/// using Usual = ct::subnormals_rounding_mode_constant<ct::default_subnormals_rounding_mode()>;
/// \endcode
enum class subnormals_rounding_mode : std::uint8_t { preserve_subnormals, round_subnormals_to_zero };
/// Whether a cast to an integer clamps.
/// \code
/// auto bytes = ct::element_cast<uint8_t>(x, ct::saturate_finite_t{});
/// auto plain = ct::element_cast<int>(x, ct::saturate_none_t{});
/// using Clamping = ct::saturation_mode_constant<ct::saturation_mode::saturate_finite>;
/// \endcode
enum class saturation_mode : std::uint8_t { saturate_none, saturate_finite };
/// Whether a NaN wins a maximum or a minimum.
/// \code
/// auto careful = ct::max(x, y, ct::propagate_nan_t{}), usual = ct::max(x, y, ct::suppress_nan_t{});
/// using Usual = ct::nan_propagation_mode_constant<ct::default_nan_propagation_mode()>;
/// static_assert(Usual::value == ct::nan_propagation_mode::suppress_nan);
/// \endcode
enum class nan_propagation_mode : std::uint8_t { suppress_nan, propagate_nan };
/// What a view's masked load gives outside its span.
/// \code
/// ct::partition_view tiles{matrix, Shape{}};
/// auto lowest = tiles.load_masked(ct::view_padding_negative_inf_t{}, 0, 0);
/// auto highest = tiles.load_masked(ct::view_padding_positive_inf_t{}, 0, 0);
/// auto zero = tiles.load_masked(ct::view_padding_zero_t{}, 0, 0);
/// auto minus_zero = tiles.load_masked(ct::view_padding_negative_zero_t{}, 0, 0);
/// auto none = tiles.load_masked(ct::view_padding_nan_t{}, 0, 0);
/// static_assert(ct::view_padding_constant<ct::default_view_padding()>::value == ct::view_padding::zero);
/// \endcode
enum class view_padding : std::uint8_t { zero, negative_zero, positive_inf, negative_inf, nan };
/// What an atomic access orders, as in C++.
/// \code
/// ct::atomic_store(counts, 1, ct::memory_order_release_t{}), ct::atomic_load(counts, ct::memory_order_acquire_t{});
/// ct::atomic_add(counts, 1, ct::memory_order_relaxed_t{}), ct::atomic_add(counts, 1, ct::memory_order_acq_rel_t{});
/// ct::atomic_add(counts, 1, ct::memory_order_constant<ct::memory_order::relaxed>{});
/// static_assert(ct::read_memory_order<ct::memory_order::acquire>);
/// static_assert(ct::write_memory_order<ct::memory_order::release>);
/// \endcode
enum class memory_order : std::uint8_t { relaxed, acquire, release, acq_rel };
/// For whom an access is atomic. The narrowest that suffices is the fastest.
/// \code
/// ct::atomic_add(counts, 1, ct::memory_order_relaxed_t{}, ct::thread_scope_block_t{});
/// ct::atomic_add(counts, 1, ct::memory_order_relaxed_t{}, ct::thread_scope_device_t{});
/// ct::atomic_add(counts, 1, ct::memory_order_relaxed_t{}, ct::thread_scope_system_t{});
/// static_assert(ct::thread_scope_constant<ct::default_thread_scope()>::value == ct::thread_scope::system);
/// \endcode
enum class thread_scope : std::uint8_t { block, device, system };

#define TILE2CU_MODE_CONSTANT(mode)                                      \
  template <mode Value>                                                  \
  struct mode##_constant {                                               \
    using value_type = mode;                                             \
    using type = mode##_constant;                                        \
    static constexpr mode value = Value;                                 \
    TILE2CU_FUNCTION constexpr operator mode() const { return Value; }   \
    TILE2CU_FUNCTION constexpr mode operator()() const { return Value; } \
  }

TILE2CU_MODE_CONSTANT(rounding_mode);
TILE2CU_MODE_CONSTANT(subnormals_rounding_mode);
TILE2CU_MODE_CONSTANT(saturation_mode);
TILE2CU_MODE_CONSTANT(nan_propagation_mode);
TILE2CU_MODE_CONSTANT(view_padding);
TILE2CU_MODE_CONSTANT(memory_order);
TILE2CU_MODE_CONSTANT(thread_scope);

#undef TILE2CU_MODE_CONSTANT

using round_ties_to_even_t = rounding_mode_constant<rounding_mode::round_ties_to_even>;
using round_toward_zero_t = rounding_mode_constant<rounding_mode::round_toward_zero>;
using round_toward_negative_t = rounding_mode_constant<rounding_mode::round_toward_negative>;
using round_toward_positive_t = rounding_mode_constant<rounding_mode::round_toward_positive>;
using round_approximate_t = rounding_mode_constant<rounding_mode::round_approximate>;
using round_full_t = rounding_mode_constant<rounding_mode::round_full>;
using round_ties_to_away_t = rounding_mode_constant<rounding_mode::round_ties_to_away>;
using saturate_none_t = saturation_mode_constant<saturation_mode::saturate_none>;
using saturate_finite_t = saturation_mode_constant<saturation_mode::saturate_finite>;
using preserve_subnormals_t = subnormals_rounding_mode_constant<subnormals_rounding_mode::preserve_subnormals>;
using round_subnormals_to_zero_t =
    subnormals_rounding_mode_constant<subnormals_rounding_mode::round_subnormals_to_zero>;
using suppress_nan_t = nan_propagation_mode_constant<nan_propagation_mode::suppress_nan>;
using propagate_nan_t = nan_propagation_mode_constant<nan_propagation_mode::propagate_nan>;
using view_padding_zero_t = view_padding_constant<view_padding::zero>;
using view_padding_negative_zero_t = view_padding_constant<view_padding::negative_zero>;
using view_padding_positive_inf_t = view_padding_constant<view_padding::positive_inf>;
using view_padding_negative_inf_t = view_padding_constant<view_padding::negative_inf>;
using view_padding_nan_t = view_padding_constant<view_padding::nan>;
using memory_order_relaxed_t = memory_order_constant<memory_order::relaxed>;
using memory_order_acquire_t = memory_order_constant<memory_order::acquire>;
using memory_order_release_t = memory_order_constant<memory_order::release>;
using memory_order_acq_rel_t = memory_order_constant<memory_order::acq_rel>;
using thread_scope_block_t = thread_scope_constant<thread_scope::block>;
using thread_scope_device_t = thread_scope_constant<thread_scope::device>;
using thread_scope_system_t = thread_scope_constant<thread_scope::system>;

TILE2CU_FUNCTION constexpr rounding_mode default_rounding_mode() { return rounding_mode::round_ties_to_even; }
TILE2CU_FUNCTION constexpr subnormals_rounding_mode default_subnormals_rounding_mode() {
  return subnormals_rounding_mode::preserve_subnormals;
}
TILE2CU_FUNCTION constexpr nan_propagation_mode default_nan_propagation_mode() {
  return nan_propagation_mode::suppress_nan;
}
TILE2CU_FUNCTION constexpr view_padding default_view_padding() { return view_padding::zero; }
TILE2CU_FUNCTION constexpr thread_scope default_thread_scope() { return thread_scope::system; }

template <memory_order Order>
concept read_memory_order = Order == memory_order::relaxed || Order == memory_order::acquire;
template <memory_order Order>
concept write_memory_order = Order == memory_order::relaxed || Order == memory_order::release;

}  // namespace cuda::tiles
