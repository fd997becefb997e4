// Compile-time arguments as objects: integers, permutations and modes.
#pragma once

#include "tile2cu/language/scalars.h"

namespace cuda::tiles {
namespace detail {

template <size_t Length>
struct as_length {};

}  // namespace detail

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
enum class rounding_mode : std::uint8_t {
  round_ties_to_even,
  round_toward_zero,
  round_toward_negative,
  round_toward_positive,
  round_approximate,
  round_full,
  round_ties_to_away
};
enum class subnormals_rounding_mode : std::uint8_t { preserve_subnormals, round_subnormals_to_zero };
enum class saturation_mode : std::uint8_t { saturate_none, saturate_finite };
enum class nan_propagation_mode : std::uint8_t { suppress_nan, propagate_nan };
enum class view_padding : std::uint8_t { zero, negative_zero, positive_inf, negative_inf, nan };
enum class memory_order : std::uint8_t { relaxed, acquire, release, acq_rel };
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
