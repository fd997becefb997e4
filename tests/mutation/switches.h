// The run-time switches of a mutated program.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace mutation {

inline int setting(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : std::atoi(text);
}

inline const int kDeletedSite = setting("DELETED_SITE");
inline const bool kSkipsFastVariants = setting("SKIP_FAST_VARIANTS") != 0;

// Sites count from 1. Tells of each the first time that it is reached.
template <int Site>
__attribute__((no_sanitize("thread"), noinline)) bool keeps() {
  static bool is_reached = false;
  if (!is_reached) std::printf("reached site %d\n", Site);
  is_reached = true;
  return Site != kDeletedSite;
}

}  // namespace mutation
