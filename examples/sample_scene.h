// A made-up colour photograph of five regions. Two have the same mean colour, and differ only in their texture.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "image_files.h"

namespace scene {

constexpr int kHeight = 96, kWidth = 144;

enum Region : uint8_t { kSky, kSun, kMeadow, kField, kBarn, kRegions };

inline Region region_at(int y, int x) {
  const auto row = float(y), column = float(x);
  if (std::hypot(row - 20, column - 100) < 14) return kSun;
  if (y < 58 && std::abs(x - 34) < std::min(y - 14, 18)) return kBarn;
  if (row < 48 + 4 * std::sin(column / 15)) return kSky;
  return x + y > 135 ? kField : kMeadow;
}

inline Image photograph() {
  constexpr std::array<std::array<float, 3>, kRegions> kColours{
      {{120, 170, 235}, {250, 220, 70}, {80, 140, 60}, {80, 140, 60}, {170, 45, 40}}};
  std::mt19937 generator;
  std::normal_distribution<float> noise(0, 6);
  Image image{.height = kHeight, .width = kWidth, .channels = 3};
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      const Region region = region_at(y, x);
      const float furrow = region != kField ? 0.0f : y % 2 == 0 ? 30.0f : -30.0f;
      for (const float colour : kColours.at(region))
        image.pixels.push_back(uint8_t(std::clamp(colour + furrow + noise(generator), 0.0f, 255.0f)));
    }
  }
  return image;
}

}  // namespace scene
