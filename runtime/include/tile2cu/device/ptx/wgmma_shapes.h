// The wgmma instruction for each N. Inline assembly needs every register spelled out, hence the tables.
#pragma once

#include <tile2cu/device/ptx/assembly.h>

// clang-format off

// TILE2CU_Dn(f, x) applies f to the numbers of the n / 2 accumulators after the first.
#define TILE2CU_D8(f, x) f(x, 1) f(x, 2) f(x, 3)
#define TILE2CU_D16(f, x) TILE2CU_D8(f, x) f(x, 4) f(x, 5) f(x, 6) f(x, 7)
#define TILE2CU_D24(f, x) TILE2CU_D16(f, x) f(x, 8) f(x, 9) f(x, 10) f(x, 11)
#define TILE2CU_D32(f, x) TILE2CU_D24(f, x) f(x, 12) f(x, 13) f(x, 14) f(x, 15)
#define TILE2CU_D40(f, x) TILE2CU_D32(f, x) f(x, 16) f(x, 17) f(x, 18) f(x, 19)
#define TILE2CU_D48(f, x) TILE2CU_D40(f, x) f(x, 20) f(x, 21) f(x, 22) f(x, 23)
#define TILE2CU_D56(f, x) TILE2CU_D48(f, x) f(x, 24) f(x, 25) f(x, 26) f(x, 27)
#define TILE2CU_D64(f, x) TILE2CU_D56(f, x) f(x, 28) f(x, 29) f(x, 30) f(x, 31)
#define TILE2CU_D72(f, x) TILE2CU_D64(f, x) f(x, 32) f(x, 33) f(x, 34) f(x, 35)
#define TILE2CU_D80(f, x) TILE2CU_D72(f, x) f(x, 36) f(x, 37) f(x, 38) f(x, 39)
#define TILE2CU_D88(f, x) TILE2CU_D80(f, x) f(x, 40) f(x, 41) f(x, 42) f(x, 43)
#define TILE2CU_D96(f, x) TILE2CU_D88(f, x) f(x, 44) f(x, 45) f(x, 46) f(x, 47)
#define TILE2CU_D104(f, x) TILE2CU_D96(f, x) f(x, 48) f(x, 49) f(x, 50) f(x, 51)
#define TILE2CU_D112(f, x) TILE2CU_D104(f, x) f(x, 52) f(x, 53) f(x, 54) f(x, 55)
#define TILE2CU_D120(f, x) TILE2CU_D112(f, x) f(x, 56) f(x, 57) f(x, 58) f(x, 59)
#define TILE2CU_D128(f, x) TILE2CU_D120(f, x) f(x, 60) f(x, 61) f(x, 62) f(x, 63)
#define TILE2CU_D136(f, x) TILE2CU_D128(f, x) f(x, 64) f(x, 65) f(x, 66) f(x, 67)
#define TILE2CU_D144(f, x) TILE2CU_D136(f, x) f(x, 68) f(x, 69) f(x, 70) f(x, 71)
#define TILE2CU_D152(f, x) TILE2CU_D144(f, x) f(x, 72) f(x, 73) f(x, 74) f(x, 75)
#define TILE2CU_D160(f, x) TILE2CU_D152(f, x) f(x, 76) f(x, 77) f(x, 78) f(x, 79)
#define TILE2CU_D168(f, x) TILE2CU_D160(f, x) f(x, 80) f(x, 81) f(x, 82) f(x, 83)
#define TILE2CU_D176(f, x) TILE2CU_D168(f, x) f(x, 84) f(x, 85) f(x, 86) f(x, 87)
#define TILE2CU_D184(f, x) TILE2CU_D176(f, x) f(x, 88) f(x, 89) f(x, 90) f(x, 91)
#define TILE2CU_D192(f, x) TILE2CU_D184(f, x) f(x, 92) f(x, 93) f(x, 94) f(x, 95)
#define TILE2CU_D200(f, x) TILE2CU_D192(f, x) f(x, 96) f(x, 97) f(x, 98) f(x, 99)
#define TILE2CU_D208(f, x) TILE2CU_D200(f, x) f(x, 100) f(x, 101) f(x, 102) f(x, 103)
#define TILE2CU_D216(f, x) TILE2CU_D208(f, x) f(x, 104) f(x, 105) f(x, 106) f(x, 107)
#define TILE2CU_D224(f, x) TILE2CU_D216(f, x) f(x, 108) f(x, 109) f(x, 110) f(x, 111)
#define TILE2CU_D232(f, x) TILE2CU_D224(f, x) f(x, 112) f(x, 113) f(x, 114) f(x, 115)
#define TILE2CU_D240(f, x) TILE2CU_D232(f, x) f(x, 116) f(x, 117) f(x, 118) f(x, 119)
#define TILE2CU_D248(f, x) TILE2CU_D240(f, x) f(x, 120) f(x, 121) f(x, 122) f(x, 123)
#define TILE2CU_D256(f, x) TILE2CU_D248(f, x) f(x, 124) f(x, 125) f(x, 126) f(x, 127)

#define TILE2CU_NAME(unused, i) ", %" #i
#define TILE2CU_BIND(kind, i) , kind(d[i])

// The numbers are those of the operands that follow the accumulators.
#define TILE2CU_SHAPE_OF(Acc, kind, n, name, options, keep, b0, a0, a1, a2, a3)                                      \
  template <>                                                                                                        \
  struct WgmmaShape<n, Acc> {                                                                                        \
    template <class Name, class Options>                                                                             \
    static TILE2CU_WRAPPER void issue(Acc* d, uint64_t a, uint64_t b, int accumulate) {                              \
      TILE2CU_PTX_SM90A("{ .reg .pred keep; setp.ne.b32 keep, %" #keep ", 0;\n"                                      \
                        "  wgmma.mma_async.sync.aligned.m64n" #n "%" #name " {%0" TILE2CU_D##n(TILE2CU_NAME, )       \
                        "}, %" #a0 ", %" #b0 ", keep%" #options "; }"                                                \
                        : kind(d[0]) TILE2CU_D##n(TILE2CU_BIND, kind)                                                \
                        : "C"(Name::text), "C"(Options::text), "r"(accumulate), "l"(b), "l"(a));                     \
    }                                                                                                                \
    template <class Name, class Options>                                                                             \
    static TILE2CU_WRAPPER void issue(Acc* d, const uint32_t* a, uint64_t b, int accumulate) {                       \
      TILE2CU_PTX_SM90A("{ .reg .pred keep; setp.ne.b32 keep, %" #keep ", 0;\n"                                      \
                        "  wgmma.mma_async.sync.aligned.m64n" #n "%" #name " {%0" TILE2CU_D##n(TILE2CU_NAME, )       \
                        "}, {%" #a0 ", %" #a1 ", %" #a2 ", %" #a3 "}, %" #b0 ", keep%" #options "; }"                \
                        : kind(d[0]) TILE2CU_D##n(TILE2CU_BIND, kind)                                                \
                        : "C"(Name::text), "C"(Options::text), "r"(accumulate), "l"(b),                              \
                          "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));                                               \
    }                                                                                                                \
  };

#define TILE2CU_FLOAT(...) TILE2CU_SHAPE_OF(float, "+f", __VA_ARGS__)
#define TILE2CU_FLOAT_AND_INT(...) TILE2CU_FLOAT(__VA_ARGS__) TILE2CU_SHAPE_OF(int, "+r", __VA_ARGS__)

namespace tile2cu::runtime::detail {

template <int N, class Acc>
struct WgmmaShape;

TILE2CU_FLOAT_AND_INT(8, 4, 5, 6, 7, 8, 9, 10, 11)
TILE2CU_FLOAT_AND_INT(16, 8, 9, 10, 11, 12, 13, 14, 15)
TILE2CU_FLOAT_AND_INT(24, 12, 13, 14, 15, 16, 17, 18, 19)
TILE2CU_FLOAT_AND_INT(32, 16, 17, 18, 19, 20, 21, 22, 23)
TILE2CU_FLOAT(40, 20, 21, 22, 23, 24, 25, 26, 27)
TILE2CU_FLOAT_AND_INT(48, 24, 25, 26, 27, 28, 29, 30, 31)
TILE2CU_FLOAT(56, 28, 29, 30, 31, 32, 33, 34, 35)
TILE2CU_FLOAT_AND_INT(64, 32, 33, 34, 35, 36, 37, 38, 39)
TILE2CU_FLOAT(72, 36, 37, 38, 39, 40, 41, 42, 43)
TILE2CU_FLOAT_AND_INT(80, 40, 41, 42, 43, 44, 45, 46, 47)
TILE2CU_FLOAT(88, 44, 45, 46, 47, 48, 49, 50, 51)
TILE2CU_FLOAT_AND_INT(96, 48, 49, 50, 51, 52, 53, 54, 55)
TILE2CU_FLOAT(104, 52, 53, 54, 55, 56, 57, 58, 59)
TILE2CU_FLOAT_AND_INT(112, 56, 57, 58, 59, 60, 61, 62, 63)
TILE2CU_FLOAT(120, 60, 61, 62, 63, 64, 65, 66, 67)
TILE2CU_FLOAT_AND_INT(128, 64, 65, 66, 67, 68, 69, 70, 71)
TILE2CU_FLOAT(136, 68, 69, 70, 71, 72, 73, 74, 75)
TILE2CU_FLOAT_AND_INT(144, 72, 73, 74, 75, 76, 77, 78, 79)
TILE2CU_FLOAT(152, 76, 77, 78, 79, 80, 81, 82, 83)
TILE2CU_FLOAT_AND_INT(160, 80, 81, 82, 83, 84, 85, 86, 87)
TILE2CU_FLOAT(168, 84, 85, 86, 87, 88, 89, 90, 91)
TILE2CU_FLOAT_AND_INT(176, 88, 89, 90, 91, 92, 93, 94, 95)
TILE2CU_FLOAT(184, 92, 93, 94, 95, 96, 97, 98, 99)
TILE2CU_FLOAT_AND_INT(192, 96, 97, 98, 99, 100, 101, 102, 103)
TILE2CU_FLOAT(200, 100, 101, 102, 103, 104, 105, 106, 107)
TILE2CU_FLOAT_AND_INT(208, 104, 105, 106, 107, 108, 109, 110, 111)
TILE2CU_FLOAT(216, 108, 109, 110, 111, 112, 113, 114, 115)
TILE2CU_FLOAT_AND_INT(224, 112, 113, 114, 115, 116, 117, 118, 119)
TILE2CU_FLOAT(232, 116, 117, 118, 119, 120, 121, 122, 123)
TILE2CU_FLOAT_AND_INT(240, 120, 121, 122, 123, 124, 125, 126, 127)
TILE2CU_FLOAT(248, 124, 125, 126, 127, 128, 129, 130, 131)
TILE2CU_FLOAT_AND_INT(256, 128, 129, 130, 131, 132, 133, 134, 135)

}  // namespace tile2cu::runtime::detail

#undef TILE2CU_FLOAT_AND_INT
#undef TILE2CU_FLOAT
#undef TILE2CU_SHAPE_OF
#undef TILE2CU_BIND
#undef TILE2CU_NAME

// clang-format on
