// Optical inspection: finds where a photograph of a part differs from one of a good part.
//
//   defects REFERENCE.png SAMPLE.png MARKED.png [THRESHOLD]
//
// It aligns the sample with the reference, smooths their difference, counts the pixels where that exceeds THRESHOLD
// gray levels, and writes the aligned sample with those pixels in red. Without arguments it inspects made-up images.
#include <tile2cu/tile.h>

#include <charconv>
#include <filesystem>

#include "image_files.h"
#include "sample_boards.h"
#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int TH = 32, TW = 128;
constexpr int kReach = 8;  // the largest shift that is tried
constexpr int kShifts = 2 * kReach + 1;
constexpr int kDefaultThreshold = 30;

using Gray = tx::span<const uint8_t, 2>;

// The reference's pixel (y, x) is the sample's (y + down, x + right).
struct Shift {
  float down, right;
};

// Sums the squared difference for each whole shift. A margin is left out, so that all shifts compare the same pixels.
__tile_global__ void score_shifts(Gray reference, Gray sample, int height, int width,
                                  unsigned long long* __restrict__ scores) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto good = ct::element_cast<int>(tx::load_at<ct::shape<TH, TW>>(reference, y + kReach, x + kReach));
  auto halo = tx::load_at<ct::shape<TH + 2 * kReach, TW + 2 * kReach>>(sample, y, x);
  auto counts = tx::arange<TH, 0, 2>(y) < height - 2 * kReach && tx::arange<TW, 1, 2>(x) < width - 2 * kReach;
  for (int shift = 0; shift < kShifts * kShifts; ++shift) {
    auto difference = tx::window<ct::shape<TH, TW>>(halo, shift / kShifts, shift % kShifts) - good;
    unsigned long long score = ct::sum(ct::select(counts, difference * difference, 0));
    ct::atomic_add<ct::memory_order::relaxed>(scores + shift, score);
  }
}

// The tile at (y, x) of an image that is moved by a fraction of a pixel, by bilinear interpolation.
template <int H, int W>
__tile__ auto load_shifted(Gray image, int y, int x, Shift shift) {
  float down = ct::floor(shift.down), right = ct::floor(shift.right);
  auto halo = ct::element_cast<float>(
      tx::load_at<ct::shape<H + 1, W + 1>, tx::border::clamp>(image, y + int(down), x + int(right)));
  auto at = [&](int dy, int dx) { return tx::window<ct::shape<H, W>>(halo, dy, dx); };
  auto blend = [](auto a, auto b, float fraction) { return a + (b - a) * fraction; };
  return blend(blend(at(0, 0), at(0, 1), shift.right - right), blend(at(1, 0), at(1, 1), shift.right - right),
               shift.down - down);
}

// A 5 x 5 binomial blur, down the columns and then along the rows.
__tile__ auto smooth(ct::tile<float, ct::shape<TH + 4, TW + 4>> halo) {
  const float weights[] = {1 / 16.0f, 4 / 16.0f, 6 / 16.0f, 4 / 16.0f, 1 / 16.0f};
  auto columns = ct::zeros<ct::tile<float, ct::shape<TH, TW + 4>>>();
  for (int dy = 0; dy < 5; ++dy) columns += weights[dy] * tx::window<ct::shape<TH, TW + 4>>(halo, dy, 0);
  auto blurred = ct::zeros<ct::tile<float, ct::shape<TH, TW>>>();
  for (int dx = 0; dx < 5; ++dx) blurred += weights[dx] * tx::window<ct::shape<TH, TW>>(columns, 0, dx);
  return blurred;
}

__tile_global__ void mark_defects(Gray reference, Gray sample, int height, int width, Shift shift, float threshold,
                                  uint8_t* __restrict__ marked, int* __restrict__ count) {
  using Halo = ct::shape<TH + 4, TW + 4>;
  using Tile = ct::shape<TH, TW>;
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto aligned = load_shifted<TH + 4, TW + 4>(sample, y - 2, x - 2, shift);
  auto row = ct::element_cast<float>(tx::arange<TH + 4, 0, 2>(y - 2)) + shift.down;
  auto column = ct::element_cast<float>(tx::arange<TW + 4, 1, 2>(x - 2)) + shift.right;
  auto in_both =
      tx::inside<Halo>(reference, y - 2, x - 2) && row >= 0 && row <= height - 1 && column >= 0 && column <= width - 1;

  // Smoothing the difference is the same as smoothing both images, at half the cost.
  auto difference = smooth(ct::select(in_both, aligned - tx::load_at<Halo>(reference, y - 2, x - 2), 0.0f));
  auto is_defect = ct::abs(difference) > threshold && tx::window<Tile>(in_both, 2, 2);
  ct::atomic_add<ct::memory_order::relaxed>(count, ct::sum(ct::element_cast<int>(is_defect)));

  using Pixels = ct::shape<TH, TW, 1>;
  auto gray = ct::reshape<Pixels>(tx::window<Tile>(aligned, 2, 2));
  auto red = ct::element_cast<float>(tx::arange<3>() == 0) * 255;
  auto colors = ct::select(ct::reshape<Pixels>(is_defect), red, gray);
  ct::tensor_span picture{marked, ct::extents{height, width, ct::integral_constant<3>{}}};
  tx::store_at(picture, tx::saturate_cast<uint8_t>(colors), y, x, 0);
}

dim3 tiles_over(int height, int width) { return dim3((width + TW - 1) / TW, (height + TH - 1) / TH); }

// The shift with the least score, refined to a sixteenth of a pixel by a parabola along each axis.
Shift best_shift(const std::vector<unsigned long long>& scores) {
  const auto score = [&](int down, int right) { return double(scores[(down + kReach) * kShifts + right + kReach]); };
  // Among equal scores, as of a blank image, the smallest shift wins.
  const auto rank = [&](int down, int right) { return std::pair(score(down, right), down * down + right * right); };
  int down = 0, right = 0;
  for (int dy = -kReach; dy <= kReach; ++dy) {
    for (int dx = -kReach; dx <= kReach; ++dx) {
      if (rank(dy, dx) < rank(down, right)) down = dy, right = dx;
    }
  }
  if (std::abs(down) == kReach || std::abs(right) == kReach) {
    throw std::runtime_error("cannot align the images: they must be shifted by at most " + std::to_string(kReach - 1) +
                             " pixels");
  }
  const auto vertex = [least = score(down, right)](double before, double after) {
    const double curvature = before - 2 * least + after;
    return least > 0 && curvature > 0 ? float(std::round(8 * (before - after) / curvature) / 16) : 0.0f;
  };
  return {.down = float(down) + vertex(score(down - 1, right), score(down + 1, right)),
          .right = float(right) + vertex(score(down, right - 1), score(down, right + 1))};
}

struct Report {
  Shift shift;
  int count;
  Image marked;
};

Report inspect(const Image& reference, const Image& sample, int threshold) {
  const auto size_of = [](const Image& image) {
    return std::to_string(image.width) + " x " + std::to_string(image.height);
  };
  const int height = reference.height, width = reference.width;
  if (sample.height != height || sample.width != width) {
    throw std::runtime_error("the reference is " + size_of(reference) + " pixels, but the sample " + size_of(sample));
  }
  if (height < kShifts || width < kShifts) {
    throw std::runtime_error("the images are " + size_of(sample) + " pixels; aligning needs at least " +
                             std::to_string(kShifts) + " each way");
  }
  DeviceArray<uint8_t> reference_pixels(reference.pixels), sample_pixels(sample.pixels);
  const Gray good{reference_pixels.data(), height, width}, tested{sample_pixels.data(), height, width};

  DeviceArray scores(std::vector<unsigned long long>(kShifts * kShifts, 0));
  score_shifts<<<tiles_over(height - 2 * kReach, width - 2 * kReach), 1>>>(good, tested, height, width, scores.data());
  const Shift shift = best_shift(scores.read());

  DeviceArray<uint8_t> marked(3 * reference.pixels.size());
  DeviceArray count(std::vector<int>{0});
  mark_defects<<<tiles_over(height, width), 1>>>(good, tested, height, width, shift, float(threshold), marked.data(),
                                                 count.data());
  return {.shift = shift,
          .count = count.read()[0],
          .marked = {.height = height, .width = width, .channels = 3, .pixels = marked.read()}};
}

Report inspect_files(const std::string& reference_path, const std::string& sample_path, const std::string& marked_path,
                     int threshold) {
  const Image reference = read_png(reference_path, 1), sample = read_png(sample_path, 1);
  for (const std::string& input : {reference_path, sample_path}) {
    std::error_code absent;
    if (std::filesystem::equivalent(input, marked_path, absent))
      throw std::runtime_error("will not overwrite " + input);
  }
  Report report = inspect(reference, sample, threshold);
  write_png(marked_path, report.marked);
  std::printf("shift: %g down, %g right\ndefective pixels: %d\nwrote %s\n", report.shift.down, report.shift.right,
              report.count, marked_path.c_str());
  return report;
}

// Whether the report has the boards' shift, a mark on each flaw in the picture, and none elsewhere.
bool finds_the_flaws(const Report& report) {
  const int height = report.marked.height, width = report.marked.width;
  const auto is_red = [&](int y, int x) {
    const uint8_t* pixel = &report.marked.pixels[3 * (y * width + x)];
    return pixel[0] != pixel[1];
  };
  int marks = 0;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const auto is_near = [&](const boards::Flaw& flaw) {
        return flaw.distance(float(y), float(x)) < flaw.radius + 3;
      };
      if (is_red(y, x) && std::ranges::none_of(boards::kFlaws, is_near)) return false;
      marks += is_red(y, x);
    }
  }
  const auto is_missed = [&](const boards::Flaw& flaw) {
    return int(flaw.y) < height && int(flaw.x) < width && !is_red(int(flaw.y), int(flaw.x));
  };
  return marks == report.count &&
         std::hypot(report.shift.down - boards::kShiftDown, report.shift.right - boards::kShiftRight) < 0.15f &&
         std::ranges::none_of(boards::kFlaws, is_missed);
}

// Rows of a multiple of 16 bytes take the kernels' fast variants, and the whole boards take the general ones.
Report inspect_corner() {
  const int height = 48, width = 144;
  return inspect(boards::photograph(false, height, width), boards::photograph(true, height, width), kDefaultThreshold);
}

int inspect_made_up_boards() {
  const std::string folder = make_temporary_folder("defects");
  const std::string reference = folder + "/reference.png", sample = folder + "/sample.png";
  write_png(reference, boards::photograph(false));
  write_png(sample, boards::photograph(true));
  std::printf("made %s and %s\n", reference.c_str(), sample.c_str());
  const bool passed = finds_the_flaws(inspect_corner()) &&
                      finds_the_flaws(inspect_files(reference, sample, folder + "/marked.png", kDefaultThreshold));
  std::printf("%s defects\n", passed ? "PASS" : "FAIL");
  return passed ? 0 : 1;
}

// -1 unless the text is a number from 0 to 255.
int parse_threshold(std::string_view text) {
  uint8_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? value : -1;
}

int main(int argc, char** argv) {
  const int threshold = argc == 5 ? parse_threshold(argv[4]) : kDefaultThreshold;
  if ((argc != 1 && argc != 4 && argc != 5) || threshold < 0) {
    std::fprintf(stderr,
                 "usage: defects [REFERENCE.png SAMPLE.png MARKED.png [THRESHOLD]]\n"
                 "THRESHOLD is from 0 to 255, by default %d.\n",
                 kDefaultThreshold);
    return 2;
  }
  try {
    if (argc == 1) return inspect_made_up_boards();
    inspect_files(argv[1], argv[2], argv[3], threshold);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "defects: error: %s\n", error.what());
    return 1;
  }
}
