#include <climits>

#include "support.h"

namespace {

TEST(Arithmetic, BroadcastsFromTheLastAxis) {
  EXPECT_EQ(values(counting<2, 1>() * 10 + counting<3>()), (Ints{0, 1, 2, 10, 11, 12}));
  EXPECT_EQ(values(counting<2, 1, 2>() * 10 - counting<2, 1>()), (Ints{0, 10, -1, 9, 20, 30, 19, 29}));
  EXPECT_EQ(values(7 % (counting<3>() + 2_ic)), (Ints{1, 1, 3}));
}

TEST(Arithmetic, RoundsHalvesAfterEachOperation) {
  const auto big = ct::full<Tile<__half, 1>>(2048);
  EXPECT_EQ(float(big + 1 + 1), 2048.0F);
  EXPECT_EQ(float(ct::add(big, 1, ct::round_toward_positive_t{})), 2050.0F);
}

TEST(Arithmetic, FusesOnlyInFma) {
  const auto x = ct::full<Tile<float, 1>>(1 + 0x1p-13F);
  EXPECT_EQ(float(ct::fma(x, x, -1.0F)), 0x1p-12F + 0x1p-26F);
  EXPECT_EQ(float(x * x - 1), 0x1p-12F);
}

TEST(Arithmetic, ComparesInTheCommonType) {
  EXPECT_EQ(values(counting<3>() < 0.5), (Bools{true, false, false}));
  const auto x = make<float, 2>({NAN, 1});
  EXPECT_EQ(values(x != x), (Bools{true, false}));
  EXPECT_EQ(values(!(x >= 0) || counting<2>() > 5), (Bools{true, false}));
}

TEST(Arithmetic, WorksOnBits) {
  EXPECT_EQ(values(make<int, 2>({-8, 8}) >> 2), (Ints{-2, 2}));
  EXPECT_EQ(values(make<uint8_t, 1>({0x81}) << 1), std::vector<uint8_t>{2});
  EXPECT_EQ(values(~make<bool, 2>({true, false})), (Bools{false, true}));
  EXPECT_EQ(values(((counting<4>() & 1) | 4) ^ 6), (Ints{2, 3, 2, 3}));
  EXPECT_EQ(ct::element_bitcast<unsigned>(-2.0F), 0xc0000000U);
}

TEST(Arithmetic, DoesNotTrapOnPaddedDivisors) {
  const auto quotients = make<int, 3>({6, 1, INT_MIN}) / make<int, 3>({3, 0, -1});
  EXPECT_EQ(values(quotients)[0], 2);
}

TEST(Arithmetic, AssignsAndSelectsWithBroadcasting) {
  auto x = counting<2, 2>();
  x += counting<2>();
  x <<= 1;
  EXPECT_EQ(values(ct::select(counting<2, 1>() == 1, x, -1)), (Ints{-1, -1, 4, 8}));
}

TEST(Math, CallsTheRightFunction) {
  const std::pair<double, double> cases[] = {{ct::exp(1.0), 2.718281828459045},
                                             {ct::exp2(0.5), 1.4142135623730951},
                                             {ct::log(10.0), 2.302585092994046},
                                             {ct::log2(8.0), 3},
                                             {ct::sqrt(6.25), 2.5},
                                             {ct::rsqrt(16.0), 0.25},
                                             {ct::sin(1.0), 0.8414709848078965},
                                             {ct::cos(1.0), 0.5403023058681398},
                                             {ct::tan(1.0), 1.5574077246549023},
                                             {ct::sinh(1.0), 1.1752011936438014},
                                             {ct::cosh(1.0), 1.5430806348152437},
                                             {ct::tanh(1.0), 0.7615941559557649},
                                             {tx::erf(1.0), 0.8427007929497149},
                                             {ct::floor(-1.5), -2},
                                             {ct::ceil(-1.5), -1},
                                             {ct::pow(2.0, 10), 1024},
                                             {ct::atan2(1.0, -1.0), 2.356194490192345},
                                             {ct::abs(-3.0), 3}};
  for (const auto& [got, want] : cases) EXPECT_DOUBLE_EQ(got, want);
  EXPECT_NEAR(ct::exp(1.0F, ct::round_approximate_t{}), 2.7182818F, 1e-6);
  EXPECT_EQ(values(ct::isinf(make<float, 2>({-INFINITY, NAN}))), (Bools{true, false}));
}

TEST(Shaping, Permutes) {
  EXPECT_EQ(values(ct::transpose(counting<2, 3>())), (Ints{0, 3, 1, 4, 2, 5}));
  const Tile<int, 2, 2, 3> moved = ct::permute(counting<2, 3, 2>(), ct::dimension_map{2_ic, 0_ic, 1_ic});
  EXPECT_EQ(values(moved), (Ints{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}));
}

TEST(Shaping, JoinsAndExtracts) {
  EXPECT_EQ(values(ct::cat<1>(counting<2, 2>(), counting<2, 1>() + 8)), (Ints{0, 1, 8, 2, 3, 9}));
  EXPECT_EQ(values(ct::cat(counting<1, 2>(), counting<2, 2>(), 0_ic)), (Ints{0, 1, 0, 1, 2, 3}));
  EXPECT_EQ(values(ct::extract(counting<4, 4>(), ct::shape<2, 2>{}, 1, 1U)), (Ints{10, 11, 14, 15}));
  EXPECT_EQ(values(ct::broadcast<ct::shape<2, 2>>(ct::reshape<ct::shape<2, 1>>(counting<2>()))), (Ints{0, 0, 1, 1}));
}

TEST(Reductions, KeepTheirAxis) {
  const auto x = counting<2, 3, 2>();
  EXPECT_EQ(values(ct::sum<1>(x)), (Ints{6, 9, 24, 27}));
  EXPECT_EQ(values(ct::prod(x, 2_ic)), (Ints{0, 6, 20, 42, 72, 110}));
  EXPECT_EQ(values(ct::reduce_min<0>(-x)), (Ints{-6, -7, -8, -9, -10, -11}));
  EXPECT_EQ(values(ct::reduce_bitxor<0>(counting<7>())), Ints{7});
  EXPECT_EQ(values(ct::all_of<1>(counting<2, 2>())), (Bools{false, true}));
  EXPECT_EQ(values(ct::any_of<1>(counting<2, 2>() > 2)), (Bools{false, true}));
  EXPECT_EQ(ct::sum(x), 66);
  EXPECT_EQ(ct::reduce_max(x), 11);
}

TEST(Reductions, SkipNanUnlessAskedNotTo) {
  const auto x = make<float, 3, 4>({NAN, 2, 7, 7, NAN, NAN, NAN, NAN, NAN, -INFINITY, NAN, -INFINITY});
  const auto largest = values(ct::reduce_max<1>(x));
  EXPECT_EQ(largest[0], 7);
  EXPECT_TRUE(std::isnan(largest[1]));
  EXPECT_TRUE(std::isnan(values(ct::reduce_max(x, 1_ic, ct::propagate_nan_t{}))[0]));
  EXPECT_EQ(values(ct::max_element<1>(x)), (std::vector<unsigned>{2, 0, 1}));
  EXPECT_EQ(values(ct::min_element<1>(x)), (std::vector<unsigned>{1, 0, 1}));
}

TEST(Scans, AreInclusive) {
  EXPECT_EQ(values(ct::partial_sum<0>(counting<3, 2>())), (Ints{0, 1, 2, 4, 6, 9}));
  EXPECT_EQ(values(ct::partial_prod<1>(counting<2, 3>() + 1)), (Ints{1, 2, 6, 4, 20, 120}));
}

TEST(Matrix, AddsTheProduct) {
  const auto a = ct::element_cast<__half>(counting<2, 2>());
  const auto b = ct::element_cast<__half>(counting<2, 5>());
  EXPECT_EQ(values(ct::mma(a, b, ct::ones<Tile<float, 2, 5>>())), (Floats{6, 7, 8, 9, 10, 16, 21, 26, 31, 36}));
}

TEST(Matrix, BroadcastsABatchAndMixesSigns) {
  const auto a = make<int8_t, 1, 1, 2>({-1, 2});
  const auto b = make<uint8_t, 2, 2, 1>({255, 1, 3, 200});
  EXPECT_EQ(values(ct::matmul(a, b)), (Ints{-253, 397}));
}

TEST(Range, NeverStepsPastItsEnd) {
  const auto listed = [](auto range) { return Ints(range.begin(), range.end()); };
  EXPECT_EQ(listed(ct::irange(-3, 4, 3)), (Ints{-3, 0, 3}));
  EXPECT_EQ(listed(ct::irange(5, 2)), Ints{});
  EXPECT_EQ(listed(ct::irange(INT_MAX - 3, INT_MAX, 2)), (Ints{INT_MAX - 3, INT_MAX - 1}));
  EXPECT_EQ(listed(ct::irange(INT_MIN, INT_MAX, INT_MAX)), (Ints{INT_MIN, -1, INT_MAX - 1}));
  EXPECT_EQ(ct::irange(-3, 4, 3).size(), 3);
}

}  // namespace
