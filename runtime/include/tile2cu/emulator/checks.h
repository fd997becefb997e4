// Checks of the language's rules and of a program's promises, for the emulator and the reference.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

namespace tile2cu::emulator {

// These report a fault at the caller's line. They return only if checks are turned off.
void report_broken_rule(const char* rule);
void report_overhang(long long first, long long length, long long extent);
void report_false_bound(long long value, long long bound, bool is_lower);
void report_false_divisor(long long remainder, long long divisor, bool is_pointer);

}  // namespace tile2cu::emulator

namespace tile2cu::runtime {

inline void check_that(bool holds, const char* rule) {
  if (!holds) emulator::report_broken_rule(rule);
}

// Of an access without a mask, which covers `length` positions of an axis.
inline void check_inside(long long first, long long length, long long extent) {
  if (first < 0 || extent < length || first > extent - length) emulator::report_overhang(first, length, extent);
}

template <class T>
void check_at_least(T value, long long bound) {
  if (std::cmp_less(+value, bound)) emulator::report_false_bound(static_cast<long long>(value), bound, true);
}

template <class T>
void check_at_most(T value, long long bound) {
  if (std::cmp_greater(+value, bound)) emulator::report_false_bound(static_cast<long long>(value), bound, false);
}

// Of a pointer, in bytes.
template <class T>
void check_divisible(T value, long long divisor) {
  long long remainder = 0;
  if constexpr (std::is_pointer_v<T>) {
    remainder = static_cast<long long>(reinterpret_cast<std::uintptr_t>(value) % static_cast<std::uintptr_t>(divisor));
  } else {
    using Wide = std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>;
    remainder = static_cast<long long>(static_cast<Wide>(value) % static_cast<Wide>(divisor));
  }
  if (remainder != 0) emulator::report_false_divisor(remainder, divisor, std::is_pointer_v<T>);
}

}  // namespace tile2cu::runtime
