// What the device headers and generated kernels use of the standard library, for NVRTC on 64-bit Linux.
#pragma once

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;

#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-INT32_MAX - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX 9223372036854775807L
#define UINT64_MAX 18446744073709551615UL
#define INFINITY __builtin_bit_cast(float, 0x7f800000U)
#define NAN __builtin_bit_cast(float, 0x7fc00000U)

#define __builtin_memcpy memcpy
#define __builtin_memset memset

namespace std {

using ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atan2, ::atanh, ::cbrt, ::ceil, ::copysign, ::cos, ::cosh, ::erf;
using ::erfc, ::exp, ::exp2, ::expm1, ::fabs, ::fdim, ::floor, ::fma, ::fmod, ::hypot, ::isfinite, ::isinf, ::isnan;
using ::ldexp, ::lgamma, ::log, ::log10, ::log1p, ::log2, ::logb, ::nextafter, ::pow, ::remainder, ::rint, ::signbit;
using ::sin, ::sinh, ::sqrt, ::tan, ::tanh, ::tgamma, ::trunc;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t;

template <class T>
struct type_identity {
  using type = T;
};
template <class T>
using type_identity_t = typename type_identity<T>::type;

template <bool Condition, class Then, class Else>
struct conditional : type_identity<Then> {};
template <class Then, class Else>
struct conditional<false, Then, Else> : type_identity<Else> {};
template <bool Condition, class Then, class Else>
using conditional_t = typename conditional<Condition, Then, Else>::type;

template <bool Condition>
struct enable_if {};
template <>
struct enable_if<true> : type_identity<void> {};
template <bool Condition>
using enable_if_t = typename enable_if<Condition>::type;

template <class T>
T&& declval();

template <class T>
struct remove_cvref : type_identity<T> {};
template <class T>
struct remove_cvref<T&> : remove_cvref<T> {};
template <class T>
struct remove_cvref<T&&> : remove_cvref<T> {};
template <class T>
struct remove_cvref<const T> : type_identity<T> {};
template <class T>
struct remove_cvref<volatile T> : type_identity<T> {};
template <class T>
struct remove_cvref<const volatile T> : type_identity<T> {};
template <class T>
using remove_cvref_t = typename remove_cvref<T>::type;

template <class T>
struct remove_pointer : type_identity<T> {};
template <class T>
struct remove_pointer<T*> : type_identity<T> {};
template <class T>
struct remove_pointer<T* const> : type_identity<T> {};
template <class T>
using remove_pointer_t = typename remove_pointer<T>::type;

template <class First, class Second>
inline constexpr bool is_same_v = false;
template <class T>
inline constexpr bool is_same_v<T, T> = true;

template <class T, class... Choices>
inline constexpr bool is_one_of_v = (is_same_v<const volatile T, const volatile Choices> || ...);

template <class T>
inline constexpr bool is_floating_point_v = is_one_of_v<T, float, double>;
template <class T>
inline constexpr bool is_integral_v = is_one_of_v<T, bool, char, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t,
                                                  int64_t, uint64_t, long long, unsigned long long>;
template <class T>
inline constexpr bool is_arithmetic_v = is_integral_v<T> || is_floating_point_v<T>;
template <class T>
inline constexpr bool is_signed_v = false;
template <class T>
  requires is_arithmetic_v<T>
inline constexpr bool is_signed_v<T> = T(-1) < T(0);
template <class T>
inline constexpr bool is_unsigned_v = is_integral_v<T> && !is_signed_v<T>;
template <class T>
inline constexpr bool is_class_v = __is_class(T);
template <class T>
inline constexpr bool is_pointer_v = !is_same_v<T, remove_pointer_t<T>>;
template <class T>
inline constexpr bool is_array_v = false;
template <class T, size_t Size>
inline constexpr bool is_array_v<T[Size]> = true;

template <class T, class Byte, class Half, class Word, class Long>
using of_same_size_t =
    conditional_t<sizeof(T) == 1, Byte, conditional_t<sizeof(T) == 2, Half, conditional_t<sizeof(T) == 4, Word, Long>>>;
template <class T>
using make_signed_t = of_same_size_t<T, int8_t, int16_t, int32_t, int64_t>;
template <class T>
using make_unsigned_t = of_same_size_t<T, uint8_t, uint16_t, uint32_t, uint64_t>;

template <class First, class Second>
using common_type_t = remove_cvref_t<decltype(false ? declval<First>() : declval<Second>())>;

template <class T, T... Values>
struct integer_sequence {};
template <class T, int Count, T... Values>
struct counted : counted<T, Count - 1, Count - 1, Values...> {};
template <class T, T... Values>
struct counted<T, 0, Values...> : type_identity<integer_sequence<T, Values...>> {};
template <class T, int Count>
using make_integer_sequence = typename counted<T, Count>::type;

}  // namespace std
