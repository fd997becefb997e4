// Generated kernels have macros, sizes and offsets built in, as tile2cu found them. These checks stop a compilation in
// which the rest of the program would see others.
#pragma once
// So a failure is reported at the line of the check.
#pragma GCC system_header

// It is named after the program's macros are defined, hence the prefix.
constexpr bool tile2cu_are_same_but_for_spaces(const char* first, const char* second) {
  for (;; ++first, ++second) {
    while (*first == ' ') ++first;
    while (*second == ' ') ++second;
    if (*first != *second || *first == '\0') return *first == *second;
  }
}

#define TILE2CU_GUARD_TEXT(...) #__VA_ARGS__
#define TILE2CU_GUARD(condition, ...)                                   \
  static_assert(condition, "tile code was translated with " __VA_ARGS__ \
                           "; give tile2cu the flags and the compiler that are used here")

/// The arguments are the macro and its value.
#define TILE2CU_EXPECT_MACRO(name, ...)                                                                     \
  TILE2CU_GUARD(tile2cu_are_same_but_for_spaces(TILE2CU_GUARD_TEXT(name), TILE2CU_GUARD_TEXT(__VA_ARGS__)), \
                #name "=" #__VA_ARGS__)

#define TILE2CU_GUARD_LAYOUT(condition, ...)                                                                          \
  static_assert(condition, "tile code was translated with " __VA_ARGS__                                               \
                           ", but this compiler lays it out otherwise; give tile2cu the flags and the compiler that " \
                           "are used here, or make it a plain struct without bases")

/// In these two the type comes last, since it may hold commas.
#define TILE2CU_EXPECT_SIZE(bytes, ...) \
  TILE2CU_GUARD_LAYOUT(sizeof(__VA_ARGS__) == bytes, #bytes " bytes in " #__VA_ARGS__)

#ifdef __NVCC__
#define TILE2CU_GUARD_NVCC_PRAGMA(text) _Pragma(text)
#else
#define TILE2CU_GUARD_NVCC_PRAGMA(text)
#endif

// Compilers warn of offsetof for a class with members in more than one base, and yet compute it.
// clang-format off
#define TILE2CU_EXPECT_OFFSET(bytes, member, ...)                                                                      \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"")                              \
  TILE2CU_GUARD_NVCC_PRAGMA("nv_diagnostic push") TILE2CU_GUARD_NVCC_PRAGMA("nv_diag_suppress 1427")                   \
  TILE2CU_GUARD_LAYOUT((__builtin_offsetof(__VA_ARGS__, member) == bytes),                                             \
                       #member " at byte " #bytes " of " #__VA_ARGS__);                                                \
  TILE2CU_GUARD_NVCC_PRAGMA("nv_diagnostic pop") _Pragma("GCC diagnostic pop") static_assert(true)
// clang-format on
