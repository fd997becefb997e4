#include <climits>

#include "support.h"

namespace {

using tx::border;

TEST(LoadAt, RepeatsTheBorderAtAnyDistance) {
  const int data[] = {1, 2, 3};
  const tx::span<const int, 1> span{data, 3};
  using S = ct::shape<13>;
  EXPECT_EQ(values(tx::load_at<S>(span, 0U - 5)), (Ints{0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0, 0}));
  EXPECT_EQ(values(tx::load_at<S, border::clamp>(span, -5)), (Ints{1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3}));
  EXPECT_EQ(values(tx::load_at<S, border::mirror>(span, -5)), (Ints{2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2}));
  EXPECT_EQ(values(tx::load_at<S, border::symmetric>(span, -5)), (Ints{2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2}));
  EXPECT_EQ(values(tx::load_at<S, border::wrap>(span, -5)), (Ints{2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2}));
  EXPECT_EQ(values(tx::load_at<S, border::mirror>(tx::span<const int, 1>{data, 1}, -5)), Ints(13, 1));
  EXPECT_EQ(values(tx::load_at<S, border::wrap>(tx::span<const int, 1>{data, 0}, -5)), Ints(13, 0));
}

TEST(LoadAt, AddsLeadingAxes) {
  int data[] = {1, 2, 3, 4, 5, 6};
  const tx::span<int, 2> span{data, 2, 3};
  EXPECT_EQ(values(tx::load_at_or<ct::shape<3>>(span, -1, 1, 1)), (Ints{5, 6, -1}));
  EXPECT_EQ(values(tx::load_at<ct::shape<2>, border::clamp>(span, 4, 1)), (Ints{5, 6}));
  EXPECT_EQ(values(tx::inside<ct::shape<2, 2>>(span, -1, 2)), (Bools{false, false, true, false}));
}

TEST(StoreAt, SkipsWhatFallsOutside) {
  Ints data(6, 0);
  const tx::span<int, 2> span{data.data(), 2, 3};
  tx::store_at(span, counting<2, 2>() + 1, -1, -1);
  tx::atomic_add_at(span, counting<4>() + 10, 0, 0);
  tx::store_at(span, 7, 1, 2);
  EXPECT_EQ(data, (Ints{14, 11, 12, 0, 0, 7}));
}

TEST(LoadGather, BroadcastsItsPositions) {
  const int data[] = {1, 2, 3, 4, 5, 6};
  const tx::span<const int, 2> span{data, 2, 3};
  EXPECT_EQ(values(tx::load_gather(span, tx::arange<2, 0, 2>(1), make<int, 2>({2, 0}))), (Ints{6, 4, 0, 0}));
  EXPECT_EQ(values(tx::load_gather<border::wrap>(span, -1, tx::arange<2>(2))), (Ints{6, 4}));
  EXPECT_EQ(values(tx::load_gather<border::symmetric, border::zero>(span, -2, tx::arange<2>(2))), (Ints{6, 0}));
  EXPECT_EQ(tx::load_gather(span, 1, 1), 5);
}

TEST(Window, TakesAnyPart) {
  const auto x = counting<3, 5>();
  EXPECT_EQ(values(tx::window<ct::shape<2, 2>>(x, 1, 3)), (Ints{8, 9, 13, 14}));
  EXPECT_EQ(values(tx::window<ct::shape<2, 2>, ct::shape<2, 3>>(x, 0, 1)), (Ints{1, 4, 11, 14}));
  EXPECT_EQ(values(tx::with_window(counting<3, 3>(), -counting<2, 1>() - 1, 1, 1)),
            (Ints{0, 1, 2, 3, -1, 5, 6, -2, 8}));
  EXPECT_EQ(values(tx::gather(x, make<int, 2, 1>({2, 0}), make<short, 2>({4, 1}))), (Ints{14, 11, 4, 1}));
  EXPECT_EQ(tx::gather(x, 1, 2), 7);
}

TEST(Image, HasRegionsAndMirrors) {
  const int data[] = {1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9};
  const tx::image<const int> image{data, 3, 3, 16U};
  using S = ct::shape<2, 3>;
  EXPECT_EQ(values(tx::load_at<S>(image.region(1, 1, 2, 2).flipped(), 0, 0)), (Ints{8, 9, 0, 5, 6, 0}));
  EXPECT_EQ(values(tx::load_at<S>(tx::image<const int>{data + 8, 3, 3, 0U - 16}, 1, 0)), (Ints{4, 5, 6, 1, 2, 3}));
  EXPECT_EQ(image.flipped().pitch(), -16);
  EXPECT_EQ(image.region(3, 3, 0, 0).flipped().height(), 0);
}

TEST(ImageDeathTest, ChecksItsPitchAndItsRegions) {
  using Image = tx::image<uint16_t>;
  uint16_t data[16] = {};
  EXPECT_DEATH(Image(data, 2, 4, 9), "multiple of its element's size");
  EXPECT_DEATH(Image(data, 2, 4, 4), "rows overlap");
  EXPECT_DEATH(Image(data + 8, 2, 4, -6), "rows overlap");
  EXPECT_DEATH(Image(data, 2, 4, 16).region(0, 1, 2, 4), "inside its image");
  EXPECT_DEATH(Image(data, 2, 4, 16).region(-1, 0, 1, 1), "inside its image");
}

TEST(WindowDeathTest, MustLieInside) {
  EXPECT_DEATH(tx::window<ct::shape<2>>(counting<4>(), 3), "reaches outside its tile");
}

TEST(Combining, KeepsTheOrder) {
  const auto last = [](int /*earlier*/, int later) { return later; };
  EXPECT_EQ(values(tx::reduce<0>(last, counting<3, 2>())), (Ints{4, 5}));
  EXPECT_EQ(values(tx::scan<1>([](int earlier, int /*later*/) { return earlier; }, counting<2, 2>())),
            (Ints{0, 0, 2, 2}));

  // A number and its power of ten: joining writes one after the other.
  const auto append = [](int a, long a_scale, int b, long b_scale) {
    return tx::pair{a * b_scale + b, a_scale * b_scale};
  };
  const auto tens = ct::full<Tile<long, 5>>(10);
  const auto [number, scale] = tx::reduce<0>(append, counting<5>() + 1, tens);
  EXPECT_EQ(int(number), 12345);
  EXPECT_EQ(long(scale), 100000);
  EXPECT_EQ(values(tx::scan<0>(append, counting<5>() + 1, tens).first), (Ints{1, 12, 123, 1234, 12345}));
}

TEST(SaturateCast, RoundsAndClamps) {
  const auto x = make<float, 6>({-3e9F, -0.6F, 2.5F, 254.6F, 3e9F, NAN});
  EXPECT_EQ(values(tx::saturate_cast<uint8_t>(x)), (std::vector<uint8_t>{0, 0, 2, 255, 255, 0}));
  EXPECT_EQ(values(tx::saturate_cast<int>(x)), (Ints{INT_MIN, -1, 2, 255, INT_MAX, 0}));
  EXPECT_EQ(tx::saturate_cast<int8_t>(-200), -128);
  EXPECT_EQ(tx::saturate_cast<int>(UINT_MAX), INT_MAX);
  EXPECT_EQ(tx::saturate_cast<uint64_t>(-1), 0U);
  EXPECT_EQ(tx::saturate_cast<uint64_t>(1e30), ULLONG_MAX);
  EXPECT_EQ(float(tx::saturate_cast<__half>(-1e9F)), -65504.0F);
  EXPECT_EQ(float(tx::saturate_cast<__half>(100000)), 65504.0F);
}

TEST(Tf32x3, IsNearlyAsAccurateAsFloat) {
  const auto a = make<float, 1, 2>({1.0F / 3, 0.7F});
  const auto b = make<float, 2, 1>({0.9F, 1.0F / 7});
  EXPECT_NEAR(float(tx::mma_tf32x3(a, b, ct::ones<Tile<float, 1, 1>>())), 1.4, 5e-7);
  EXPECT_GT(std::abs(float(ct::matmul(ct::element_cast<__nv_tf32>(a), ct::element_cast<__nv_tf32>(b))) - 0.4), 1e-5);
}

TEST(Random, IsPhilox) {
  // The known answer that Random123 publishes for a key and a counter of zeros.
  const std::vector<uint32_t> words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
  const auto counter = ct::zeros<Tile<int, 1>>();
  const Tile<uint32_t, 1, 4> all = tx::random_bits4(0, counter);
  EXPECT_EQ(values(all), words);
  EXPECT_EQ(tx::random_bits(0, 0), words[0]);
  const double u0 = 0x6627e8 * 0x1p-24;
  const double u1 = 0xe169c5 * 0x1p-24;
  EXPECT_EQ(float(tx::random_uniform(0, counter)), u0);
  EXPECT_NEAR(float(tx::random_normal(0, counter)), std::sqrt(-2 * std::log(1 - u0)) * std::cos(2 * M_PI * u1), 1e-6);
  EXPECT_EQ(tx::random_bits(7, -1), tx::random_bits(7, ~0ULL));
  EXPECT_NE(tx::random_bits(7, -1), tx::random_bits(7, ~0U));
}

TEST(Print, GivesEachRowALine) {
  testing::internal::CaptureStdout();
  tx::print("x", counting<2, 2>() - 1);
  tx::print("half", __half(0.5F));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "x:\n -1 0\n 1 2\nhalf: 0.5\n");
}

}  // namespace
