// The kinds of scalar, which conversions narrow, and the common type of two.
#pragma once

#include "tile2cu/language/config.h"

namespace cuda::tiles {

/// The kinds of element. The restricted floating types, such as fp8, serve only storage and matrix products.
/// \code
/// static_assert(ct::scalar<float*> && ct::pointer_scalar<float*>);
/// static_assert(ct::integral<int> && ct::integral_scalar<bool>);
/// static_assert(ct::basic_floating_point_scalar<__half> && ct::restricted_floating_point_scalar<__nv_tf32>);
/// static_assert(ct::floating_point_scalar<__nv_tf32> && ct::numeric_scalar<__nv_tf32> && ct::arithmetic_scalar<int>);
/// static_assert(ct::scalar_convertible_to<double, float> && !ct::non_narrowing_scalar_convertible_to<double, float>);
/// \endcode
template <class T>
concept integral = std::is_integral_v<T> && sizeof(T) <= 8;
template <class T>
concept integral_scalar = integral<T>;
template <class T>
concept basic_floating_point_scalar = detail::one_of<std::remove_cv_t<T>, float, double, __half, __nv_bfloat16>;
template <class T>
concept restricted_floating_point_scalar = detail::one_of<std::remove_cv_t<T>, __nv_fp8_e4m3, __nv_fp8_e5m2, __nv_tf32,
                                                          __nv_fp4_e2m1, __nv_fp8_e8m0, __nv_fp8_ue5m3>;
template <class T>
concept floating_point_scalar = basic_floating_point_scalar<T> || restricted_floating_point_scalar<T>;
template <class T>
concept arithmetic_scalar = integral<T> || basic_floating_point_scalar<T>;
template <class T>
concept numeric_scalar = integral<T> || floating_point_scalar<T>;
template <class T>
concept pointer_scalar =
    std::is_pointer_v<T> && (numeric_scalar<std::remove_pointer_t<T>> || std::is_void_v<std::remove_pointer_t<T>>);
template <class T>
concept scalar = numeric_scalar<T> || pointer_scalar<T>;

namespace detail {

/// <tile2cu/complex.h> sets this.
template <class T>
inline constexpr bool is_complex_v = false;

/// The types of scales, which have no sign.
template <class T>
concept unsigned_floating = one_of<T, __nv_fp8_e8m0, __nv_fp8_ue5m3>;

/// The bits of an element that `repack` and `element_bitcast` see. In memory it has at least a byte.
template <class E>
inline constexpr size_t width_v = one_of<E, bool>            ? 1
                                  : one_of<E, __nv_fp4_e2m1> ? 4
                                                             : 8 * sizeof(E);

/// Two types with one number are unordered.
template <class T>
inline constexpr int floating_rank_v = one_of<T, double>                  ? 6
                                       : one_of<T, float>                 ? 5
                                       : one_of<T, __nv_tf32>             ? 4
                                       : one_of<T, __half, __nv_bfloat16> ? 3
                                       : one_of<T, __nv_fp4_e2m1>         ? 1
                                       : floating_point_scalar<T>         ? 2
                                                                          : 0;

/// The bits of an integer's magnitude.
template <class T>
inline constexpr int digits_v = one_of<T, bool> ? 1 : 8 * static_cast<int>(sizeof(T)) - (std::is_signed_v<T> ? 1 : 0);

template <class T>
inline constexpr T highest_v = static_cast<T>(~0ULL >> (64 - digits_v<T>));
template <class T>
inline constexpr T lowest_v = static_cast<T>(std::is_signed_v<T> ? ~0ULL << (digits_v<T> % 64) : 0);

/// C++'s conversion rank.
template <class T>
inline constexpr int integer_rank_v =
    one_of<T, bool> ? 0 : 2 * static_cast<int>(sizeof(T)) + (one_of<T, long long, unsigned long long> ? 1 : 0);

/// Breaks ties of rank: a character type loses to an integer type, and char to the other character types.
template <class T>
inline constexpr int integer_priority_v =
    3 * integer_rank_v<T> + (one_of<T, char>                                   ? 0
                             : one_of<T, char8_t, char16_t, char32_t, wchar_t> ? 1
                                                                               : 2);

template <class From, class To>
consteval bool keeps_every_value() {
  if constexpr (std::is_same_v<From, To>) {
    return true;
  } else if constexpr (integral<From> && integral<To>) {
    return digits_v<From> <= digits_v<To> && (std::is_signed_v<To> || !std::is_signed_v<From>);
  } else if constexpr (floating_point_scalar<From> && floating_point_scalar<To>) {
    return floating_rank_v<From> < floating_rank_v<To> && !unsigned_floating<To> &&
           !(unsigned_floating<From> && one_of<To, __half>);
  } else {
    return pointer_scalar<From> && pointer_scalar<To>;
  }
}

template <class T>
struct type_is {
  using type = T;
};

template <class A, class B>
consteval auto common_element() {
  if constexpr (!integral<A> || !integral<B>) {
    return type_is<std::conditional_t<(floating_rank_v<A> < floating_rank_v<B>), B, A>>{};
  } else if constexpr (std::is_signed_v<A> == std::is_signed_v<B>) {
    return type_is<std::conditional_t<(integer_priority_v<A> < integer_priority_v<B>), B, A>>{};
  } else if constexpr (std::is_signed_v<B>) {
    return detail::common_element<B, A>();
  } else if constexpr (integer_rank_v<A> < integer_rank_v<B>) {
    return type_is<B>{};
  } else {
    return type_is<std::conditional_t<(digits_v<B> <= digits_v<A>), A, std::make_unsigned_t<A>>>{};
  }
}

/// Without promotion. Where there is none, as for half and bfloat16, one of the two narrows to the result.
template <class A, class B>
using common_element_t = typename decltype(detail::common_element<A, B>())::type;

}  // namespace detail

template <class From, class To>
concept scalar_convertible_to =
    scalar<From> && scalar<To> &&
    ((numeric_scalar<From> && numeric_scalar<To>) ||
     (pointer_scalar<From> && std::is_convertible_v<From, To> && (pointer_scalar<To> || detail::one_of<To, bool>)));

template <class From, class To>
concept non_narrowing_scalar_convertible_to =
    scalar_convertible_to<From, To> && detail::keeps_every_value<std::remove_cv_t<From>, std::remove_cv_t<To>>();

}  // namespace cuda::tiles
