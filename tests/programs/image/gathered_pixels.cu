// Gathers of neighbouring narrow pixels, which read words, spelled in several ways and at positions beyond the image.
#include "exact_images.h"

using enum tx::border;

constexpr int TH = 4, TW = 32, kHeight = 8, kWidth = 64;

/// Wanders from before the image to beyond it, and at times far away.
template <class T>
__tile__ auto wandering(T position, int length) {
  return position * position * 7 % (length + 24) - 12 +
         ct::select(position % 19 == 3, position * 0 + (1 << 30), position * 0);
}

int wandering_on_host(int position, int length) {
  return position * position * 7 % (length + 24) - 12 + (position % 19 == 3 ? 1 << 30 : 0);
}

enum class Form : uint8_t { zero_border, clamp_border, own_clamps, each_channel, any_channels };

/// The sum of `Count` neighbours in a row, with a weight for each.
template <class T, size_t Channels, int Count, Form How>
__tile_global__ void neighbours(tx::image<const T, Channels> in, tx::image<int, Channels> out, int channels) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW, height = in.height(), width = in.width();
  constexpr int kRank = Channels == 1 ? 2 : 3;
  auto row = wandering(tx::arange<TH, 0, kRank>(y), 0) + 9;
  auto column = wandering(tx::arange<TW, 1, kRank>(x) + tx::arange<TH, 0, kRank>(y), width);
  if constexpr (How == Form::own_clamps) {
    row = ct::min(ct::max(row, 0), height - 1);
    column = ct::min(ct::max(column, 0), width - 1);
  }
  const auto pixel = [&](int dx) {
    constexpr tx::border kBorder = How == Form::clamp_border ? clamp : zero;
    const auto own = How == Form::own_clamps && dx > 0 ? ct::min(column + dx, width - 1) : column + dx;
    if constexpr (Channels == 1) {
      return ct::element_cast<int>(tx::load_gather<kBorder>(in, row, own));
    } else if constexpr (How == Form::each_channel) {
      const auto channel = [&](int c) { return ct::element_cast<int>(tx::load_gather(in, row, own, c)); };
      return ct::cat<2>(ct::cat<2>(channel(0), channel(1)), channel(2));
    } else if constexpr (How == Form::any_channels) {
      const ct::strides strides{in.pitch(), channels, ct::integral_constant<1>{}};
      const ct::tensor_span span{in.row(0), ct::layout_strided_mapping{ct::extents{height, width, channels}, strides}};
      return ct::element_cast<int>(tx::load_gather<clamp>(span, row, own, tx::arange<Channels, 2, 3>()));
    } else {
      return ct::element_cast<int>(tx::load_gather<kBorder>(in, row, own, tx::arange<Channels, 2, 3>()));
    }
  };
  auto sum = pixel(0);
  if constexpr (Count > 1) sum += 256 * pixel(1);
  if constexpr (Count > 2) sum += 1000 * pixel(-1) + 65536 * pixel(2);
  if constexpr (Channels == 1) {
    tx::store_at(out, sum, y, x);
  } else {
    tx::store_at(out, sum, y, x, 0);
  }
}

template <class T, size_t Channels, int Count, Form How>
void test(const char* name) {
  constexpr int kChannels = Channels, kSteps[] = {0, 1, -1, 2}, kWeights[] = {1, 256, 1000, 65536};
  constexpr tx::border kBorder = How == Form::zero_border || How == Form::each_channel ? zero : clamp;
  for (const Geometry size : {Geometry{5, 44, 44}, {5, 20, -24}, {5, 43, 44}, {3, 4, 4}, {2, 8, 8, 1}, {0, 4, 4}}) {
    const ExactImage<T, Channels> image(size);
    const expect::Buffer<int> out(kHeight * kWidth * kChannels);
    neighbours<T, Channels, Count, How><<<dim3(kWidth / TW, kHeight / TH), 1>>>(
        image.view(), tx::image<int, Channels>{out.data(), kHeight, kWidth}, kChannels);
    expect::equal(expect::label("%s, width %d", name, size.width), out, kWidth * kChannels, [&](int y, int i) {
      int column = wandering_on_host(i / kChannels + y, size.width);
      if (How == Form::own_clamps) column = std::clamp(column, 0, size.width - 1);
      return expect::sum(0, Count, [&](int k) {
        return kWeights[k] * image.at(wandering_on_host(y, 0) + 9, column + kSteps[k], i % kChannels, kBorder, kBorder);
      });
    });
  }
}

int main() {
  test<uint8_t, 3, 2, Form::zero_border>("two colours");
  test<uint8_t, 3, 4, Form::clamp_border>("four clamped colours");
  test<uint8_t, 3, 2, Form::own_clamps>("colours at clamped positions");
  test<uint8_t, 3, 2, Form::any_channels>("a number of channels that only the launcher knows");
  test<uint8_t, 3, 2, Form::each_channel>("channel by channel");
  test<uint8_t, 1, 4, Form::zero_border>("four grey pixels");
  test<uint16_t, 1, 4, Form::clamp_border>("four clamped deep pixels");
  test<uint16_t, 3, 1, Form::zero_border>("a deep colour");
  return expect::finish("gathered pixels");
}
