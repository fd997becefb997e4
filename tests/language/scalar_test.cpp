#include <bit>
#include <climits>
#include <random>

#include "support.h"

namespace {

namespace rt = tile2cu::runtime;
using rt::Rounding;

template <class T>
unsigned bits(T x) {
  return std::bit_cast<
      std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>>>(x);
}

template <class T, class Bits>
void expect_widening_like_the_toolkit() {
  for (unsigned pattern = 0; pattern < 1U << (8 * sizeof(T)); ++pattern) {
    const auto x = std::bit_cast<T>(static_cast<Bits>(pattern));
    const auto want = static_cast<float>(x);
    const auto got = rt::convert<float>(x);
    ASSERT_TRUE(std::isnan(want) ? std::isnan(got) : bits(got) == bits(want)) << pattern;
  }
}

TEST(Convert, WidensEveryNarrowNumberExactly) {
  expect_widening_like_the_toolkit<rt::f16, uint16_t>();
  expect_widening_like_the_toolkit<rt::bf16, uint16_t>();
  expect_widening_like_the_toolkit<rt::e4m3, uint8_t>();
  expect_widening_like_the_toolkit<rt::e5m2, uint8_t>();
  expect_widening_like_the_toolkit<rt::e2m1, uint8_t>();
  expect_widening_like_the_toolkit<rt::e8m0, uint8_t>();
  expect_widening_like_the_toolkit<rt::ue5m3, uint8_t>();
}

TEST(Convert, NarrowsLikeTheToolkit) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 100000; ++i) {
    // Few leading bits make ties likely, and the nudge puts a double just beside one.
    const double tie = std::ldexp(static_cast<double>(random() % 8192) - 4096,
                                  static_cast<int>(random() % (i % 4 == 0 ? 300 : 50)) - (i % 4 == 0 ? 160 : 40));
    const double x = tie * (1 + (static_cast<double>(random() % 3) - 1) * 0x1p-40);
    ASSERT_EQ(bits(rt::convert<rt::f16>(x)), bits(__double2half(x))) << x;
    ASSERT_EQ(bits(rt::convert<rt::bf16>(x)), bits(__double2bfloat16(x))) << x;
    ASSERT_EQ(bits(rt::convert<rt::e4m3>(x)), bits(rt::e4m3(x))) << x;
    ASSERT_EQ(bits(rt::convert<rt::e5m2>(x)), bits(rt::e5m2(x))) << x;
    ASSERT_EQ(bits(rt::convert<rt::e2m1>(x)), bits(rt::e2m1(x))) << x;
    ASSERT_EQ(bits(rt::convert<rt::e8m0>(x)), bits(rt::e8m0(x))) << x;
    ASSERT_EQ(bits(rt::convert<rt::ue5m3>(x)), bits(rt::ue5m3(x))) << x;
    ASSERT_EQ(bits(rt::convert_rounded<rt::e8m0, Rounding::zero>(x)),
              __nv_cvt_double_to_e8m0(x, __NV_SATFINITE, cudaRoundZero))
        << x;
    const auto single = static_cast<float>(x);
    ASSERT_EQ(bits(rt::convert_rounded<rt::f16, Rounding::zero>(single)), bits(__float2half_rz(single))) << x;
    ASSERT_EQ(bits(rt::convert_rounded<rt::bf16, Rounding::zero>(single)), bits(__float2bfloat16_rz(single))) << x;
  }
  for (const float x : {INFINITY, -INFINITY, NAN, -NAN, -0.0F, 0x1p-127F, 0x1.000004p-127F, 0x1.000002p127F}) {
    EXPECT_EQ(bits(rt::convert<rt::e4m3>(x)), bits(rt::e4m3(x))) << x;
    EXPECT_EQ(bits(rt::convert<rt::e2m1>(x)), bits(rt::e2m1(x))) << x;
    EXPECT_EQ(bits(rt::convert<rt::e8m0>(x)), bits(rt::e8m0(x))) << x;
    EXPECT_EQ(bits(rt::convert<rt::ue5m3>(x)), bits(rt::ue5m3(x))) << x;
  }
}

// Older toolkits lack the type, so the tests above may compare it with itself.
TEST(Convert, FollowsTheDefinitionOfUe5m3) {
  const auto value = [](int code) {
    return code < 8 ? std::ldexp(code, -17) : std::ldexp(8 + code % 8, code / 8 - 18);
  };
  for (int code = 0; code < 254; ++code) {
    ASSERT_EQ(rt::convert<double>(std::bit_cast<rt::ue5m3>(static_cast<uint8_t>(code))), value(code));
    const double tie = (value(code) + value(code + 1)) / 2;
    ASSERT_EQ(bits(rt::convert<rt::ue5m3>(tie)), code + code % 2);
    ASSERT_EQ(bits(rt::convert<rt::ue5m3>(-tie * (1 + 0x1p-40))), code + 1);
  }
  EXPECT_EQ(rt::convert<float>(rt::convert<rt::ue5m3>(INFINITY)), 114688);
  EXPECT_EQ(bits(rt::convert<rt::ue5m3>(NAN)), 255);
}

TEST(Convert, RoundsLargeIntegersOnce) {
  // Just above a tie of bfloat16, by less than float or double can hold.
  EXPECT_EQ(rt::convert<double>(rt::convert<rt::bf16>((257 << 22) + 1)), 258 * 0x1p22);
  EXPECT_EQ(rt::convert<double>(rt::convert<rt::bf16>((257LL << 54) + 1)), 258 * 0x1p54);
  EXPECT_EQ(rt::convert<double>(rt::convert<rt::bf16>(-(257LL << 54) - 1)), -258 * 0x1p54);
  EXPECT_EQ(rt::convert<double>(rt::convert<rt::bf16>(257LL << 54)), 256 * 0x1p54);
  EXPECT_EQ(rt::convert<double>(rt::convert<rt::bf16>(-(259 << 22) + 1)), -258 * 0x1p22);
  EXPECT_EQ(rt::convert<double>(rt::convert<rt::bf16>(~0U)), 0x1p32);
  EXPECT_EQ(bits(rt::convert<rt::f16>(-70000)), 0xfc00U);
}

TEST(Convert, RoundsToTf32) {
  EXPECT_EQ(rt::convert<float>(rt::convert<rt::tf32>(1 + 0x1p-11F)), 1.0F);
  EXPECT_EQ(rt::convert<float>(rt::convert<rt::tf32>(1 + 0x3p-11F)), 1 + 0x1p-9F);
  EXPECT_EQ(static_cast<float>(rt::tf32(1 + 0x3p-12F)), 1 + 0x1p-10F);
  EXPECT_TRUE(rt::isnan(rt::convert<rt::tf32>(std::bit_cast<float>(0x7f800001U))));
}

TEST(Convert, TruncatesToIntegersAndTestsForZero) {
  EXPECT_EQ(rt::convert<int>(-2.9F), -2);
  EXPECT_EQ(rt::convert<uint8_t>(rt::f16(200.5F)), 200);
  EXPECT_TRUE(rt::convert<bool>(0.25F));
  EXPECT_FALSE(rt::convert<bool>(rt::bf16(-0.0F)));
}

TEST(Integers, WrapAtTheirOwnWidth) {
  EXPECT_EQ(rt::add<>(uint8_t{200}, uint8_t{100}), 44);
  EXPECT_EQ(rt::mul<>(uint16_t{65535}, uint16_t{65535}), 1);
  EXPECT_FALSE(rt::add(true, true));
  EXPECT_TRUE(rt::sub(false, true));
}

TEST(Integers, DivideInEveryDirection) {
  for (int a = -9; a <= 9; ++a) {
    for (const int b : {-4, -1, 1, 3}) {
      EXPECT_EQ(rt::floordiv(a, b), std::floor(static_cast<double>(a) / b));
      EXPECT_EQ(rt::ceildiv(a, b), std::ceil(static_cast<double>(a) / b));
    }
  }
  EXPECT_EQ(rt::ceildiv(UINT_MAX, 2U), 1U << 31);
  EXPECT_EQ(rt::remainder(-7, 3), -1);
  EXPECT_EQ(rt::remainder(-7.5F, 2.0F), -1.5F);
}

TEST(Integers, MultiplyHighAsUnsigned) {
  EXPECT_EQ(rt::mulhi(-1, 2), 1);
  EXPECT_EQ(rt::mulhi(~0ULL, ~0ULL), ~0ULL - 1);
  EXPECT_EQ(rt::mulhi(uint8_t{200}, uint8_t{200}), 156);
}

TEST(Floats, RoundInTheGivenDirection) {
  EXPECT_EQ(rt::add<Rounding::up>(1.0F, 0x1p-40F), 1 + 0x1p-23F);
  EXPECT_EQ(rt::sub<Rounding::zero>(1.0, 0x1p-80), 1 - 0x1p-53);
  EXPECT_EQ(rt::div<Rounding::down>(1.0F, 3.0F), 0x1.555554p-2F);
  EXPECT_EQ(rt::sqrt<Rounding::up>(2.0F), 0x1.6a09e8p0F);
  EXPECT_EQ(bits(rt::add<Rounding::up>(rt::f16(2048), rt::f16(0x1p-20F))), bits(rt::f16(2050)));
  EXPECT_EQ(bits(rt::mul<Rounding::zero>(rt::f16(-300), rt::f16(300))), bits(rt::f16(-65504)));
  EXPECT_EQ(rt::add(1.0F, 0x1p-40F), 1.0F);
}

TEST(Floats, FlushSubnormalOperandsAndResults) {
  EXPECT_EQ(bits(rt::mul<Rounding::nearest, true>(-0x1p-100F, 0x1p-30F)), 0x80000000U);
  EXPECT_EQ((rt::mul<Rounding::nearest, true>(0x1p-130F, 0x1p100F)), 0.0F);
  EXPECT_EQ((rt::exp2<Rounding::nearest, true>(-130.0F)), 0.0F);
  EXPECT_EQ(rt::exp2(-130.0F), 0x1p-130F);
}

TEST(Floats, OrderNanAndZeros) {
  EXPECT_EQ(rt::max(NAN, 1.0F), 1.0F);
  EXPECT_EQ(rt::min(1.0F, NAN), 1.0F);
  EXPECT_TRUE(std::isnan(rt::max_propagating_nan(1.0F, NAN)));
  EXPECT_TRUE(std::isnan(rt::min_propagating_nan(NAN, 1.0F)));
  EXPECT_EQ(bits(rt::max(-0.0F, 0.0F)), 0U);
  EXPECT_EQ(bits(rt::min(0.0F, -0.0F)), 0x80000000U);
}

}  // namespace
