// Primitives that state a rule. The translator refuses a program that is sure to break it, the emulator and the
// reference report one that does, and the GPU checks nothing unless it is told to `stop`.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "tile2cu/language/scalars.h"

#if defined(TILE2CU_ON_CPU) && !defined(__TILE2CU_PARSING__)
#define TILE2CU_CHECKS_RULES
#include "tile2cu/emulator/checks.h"
#endif

namespace cuda::tiles::detail {

// These two are not constexpr, so that a constant expression cannot break a rule.
TILE2CU_FUNCTION inline void rule_is_broken([[maybe_unused]] const char* rule) {
#ifdef TILE2CU_CHECKS_RULES
  ::tile2cu::emulator::report_broken_rule(rule);
#endif
}
TILE2CU_FUNCTION inline void constant_breaks_rule(const char* /*rule*/) {}

/// `rule` is a string literal.
TILE2CU_PRIMITIVE(require_that) constexpr void require_that(bool holds, const char* rule) {
  if (!holds) detail::rule_is_broken(rule);
}

/// Nothing is checked at run time.
TILE2CU_PRIMITIVE(require_of_constant) constexpr void require_of_constant(bool holds, const char* rule) {
  if (!holds) detail::constant_breaks_rule(rule);
}

/// Ends the kernel or the host program, wherever it runs. `rule` is a string literal.
[[noreturn]] TILE2CU_PRIMITIVE(stop) inline void stop([[maybe_unused]] const char* rule) {
#if TILE2CU_SCALAR_PTX
  __trap();
  __builtin_unreachable();
#elif defined(__TILE2CU_PARSING__)
  __builtin_trap();
#else
  detail::rule_is_broken(rule);
  std::fprintf(stderr, "tile2cu: error: %s\n", rule);
  std::abort();
#endif
}

/// `x` as an `E`, which must hold it; of a mask, `E` may hold the complement instead. The translator takes only a
/// constant.
template <class E, bool IsMask, class T>
TILE2CU_PRIMITIVE(fit)
constexpr E fit(T x) {
  const auto bits = static_cast<unsigned long long>(x);
  const bool is_negative = std::is_signed_v<T> && static_cast<long long>(x) < 0;
  detail::require_that((is_negative ? ~bits : bits) <= static_cast<unsigned long long>(highest_v<E>) &&
                           (!is_negative || std::is_signed_v<E> || IsMask),
                       "this number does not fit the tile's element type");
  return static_cast<E>(x);
}

/// The translator warns at the program's line. `message` is a string literal.
TILE2CU_PRIMITIVE(warn) inline void warn(const char* /*message*/) {}

}  // namespace cuda::tiles::detail
