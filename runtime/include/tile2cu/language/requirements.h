// Primitives that state a rule. The translator refuses a program that is sure to break it, the emulator and the
// reference report one that does, and the GPU checks nothing.
#pragma once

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

/// The translator warns at the program's line. `message` is a string literal.
TILE2CU_PRIMITIVE(warn) inline void warn(const char* /*message*/) {}

}  // namespace cuda::tiles::detail
