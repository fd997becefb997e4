// Two made-up photographs of a circuit board: a good one, and one that is shifted and has flaws.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "image_files.h"

namespace boards {

constexpr int kHeight = 104, kWidth = 250;
constexpr float kShiftDown = -2.7f, kShiftRight = 4.4f;
constexpr float kBare = 50, kCopper = 190;

struct Flaw {
  float y, x, radius, brightness;

  float distance(float to_y, float to_x) const { return std::hypot(to_y - y, to_x - x); }
};

// A broken track, spilt copper, a filled hole and a speck.
constexpr std::array kFlaws{Flaw{25, 100, 4, kBare}, Flaw{50, 200, 4, kCopper}, Flaw{75, 75, 3, kCopper},
                            Flaw{96, 45, 2, 255}};

// How much of a pixel a shape covers, given the pixel's distance outside it.
inline float coverage(float distance) { return std::clamp(0.5f - distance / 2, 0.0f, 1.0f); }

// Pads with holes on a grid of 50 pixels, joined by tracks along every row and every third column.
inline float brightness(float y, float x) {
  const float dy = std::remainder(y - 25, 50.0f), dx = std::remainder(x - 25, 50.0f), from_pad = std::hypot(dy, dx);
  const float from_track = std::min(std::abs(dy), std::abs(std::remainder(x - 25, 150.0f)));
  const float copper = coverage(std::min(from_pad - 12, from_track - 3)) - coverage(from_pad - 4);
  return std::lerp(kBare, kCopper, copper);
}

inline Image photograph(bool is_flawed, int height = kHeight, int width = kWidth) {
  std::mt19937 generator(is_flawed);
  std::normal_distribution<float> noise(0, 6);
  Image image{.height = height, .width = width};
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      const float y = float(row) - (is_flawed ? kShiftDown : 0), x = float(column) - (is_flawed ? kShiftRight : 0);
      float value = brightness(y, x);
      for (const Flaw& flaw : kFlaws) {
        if (is_flawed) value = std::lerp(value, flaw.brightness, coverage(flaw.distance(y, x) - flaw.radius));
      }
      image.pixels.push_back(uint8_t(std::clamp(value + noise(generator), 0.0f, 255.0f)));
    }
  }
  return image;
}

}  // namespace boards
