// Made-up photographs of a circuit board, from a camera with noise, dark corners and an offset for each column.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "image_files.h"

namespace boards {

// In gray levels of 0 to 255.
constexpr float kBare = 50, kCopper = 190, kNoise = 10;
// The pattern repeats after so many pixels.
constexpr int kCellHeight = 50, kCellWidth = 150;

struct Flaw {
  float y, x, radius, brightness;
};

struct Board {
  float down = 0, right = 0;
  // From top to bottom.
  std::vector<Flaw> flaws;
};

// The first has a broken track, spilt copper, a filled hole and a speck.
inline std::vector<Board> samples() {
  return {{-2.7f, 4.4f, {{25, 100, 4, kBare}, {50, 200, 4, kCopper}, {75, 75, 3, kCopper}, {96, 45, 2, 255}}},
          {1.5f, -0.25f, {}},
          {6.1f, -5.8f, {{63, 128, 5, 255}}}};
}

// How much of a pixel a shape covers, given the pixel's distance outside it.
inline float coverage(float distance) { return std::clamp(0.5f - distance / 2, 0.0f, 1.0f); }

// Pads with holes on a grid of 50 pixels, joined by tracks along every row and every third column.
inline float brightness(float y, float x) {
  const float dy = std::remainder(y - 25, 50.0f), dx = std::remainder(x - 25, 50.0f), from_pad = std::hypot(dy, dx);
  const float from_track = std::min(std::abs(dy), std::abs(std::remainder(x - 25, 150.0f)));
  const float copper = coverage(std::min(from_pad - 12, from_track - 3)) - coverage(from_pad - 4);
  return std::lerp(kBare, kCopper, copper);
}

// What the camera makes of the gray levels `light(row, column)`.
template <class Light>
Image16 expose(int height, int width, Light light) {
  Image16 image{.height = height, .width = width, .pixels = std::vector<uint16_t>(size_t(height) * width)};
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      const float y = 2 * float(row) / float(height) - 1, x = 2 * float(column) / float(width) - 1;
      const float offset = float(4000 + column * 37 % 11 * 900), gain = 190 * (1 - 0.2f * (y * y + x * x));
      image.pixels[size_t(row) * width + column] = uint16_t(offset + gain * light(row, column));
    }
  }
  return image;
}

// With no light for a dark frame, and with even light for a flat one.
inline Image16 blank(int height, int width, float level) {
  return expose(height, width, [&](int, int) { return level; });
}

inline Image16 photograph(int height, int width, const Board& board) {
  std::vector<float> cell;
  for (int row = 0; row < kCellHeight; ++row) {
    for (int column = 0; column < kCellWidth; ++column)
      cell.push_back(brightness(float(row) - board.down, float(column) - board.right));
  }
  static std::minstd_rand generator;
  return expose(height, width, [&](int row, int column) {
    float level = cell[row % kCellHeight * kCellWidth + column % kCellWidth];
    for (const Flaw& flaw : board.flaws) {
      const float dy = float(row) - board.down - flaw.y, dx = float(column) - board.right - flaw.x;
      if (std::abs(dy) < flaw.radius + 1)
        level = std::lerp(level, flaw.brightness, coverage(std::hypot(dy, dx) - flaw.radius));
    }
    return level + kNoise * (float(generator() % 2001) / 1000 - 1);
  });
}

}  // namespace boards
