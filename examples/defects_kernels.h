// The kernels of defects.cu, in the order in which they run.
#pragma once

#include <tile2cu/tile.h>

#include <cstdint>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int TH = 32, TW = 128;
constexpr int P = 32;      // the side of a patch that is correlated
constexpr int kReach = 8;  // the largest shift that is tried
constexpr int kShifts = 2 * kReach + 1;
constexpr int kMaxDefects = 1000;
constexpr float kUnitGain = 8192;
constexpr float kGrayLevel = 257;  // 65535 / 255
constexpr auto kRelaxed = ct::memory_order::relaxed;

using Tile = ct::shape<TH, TW>;
using Shifts = ct::shape<kShifts, kShifts>;
using Gray = tx::image<const uint16_t>;
using Sum = unsigned long long;

struct Corner {
  int y, x;
};

// The reference's pixel (y, x) is the sample's (y + down, x + right).
struct Shift {
  float down, right;
};

// Over n pixels: a is the reference, and b the sample at each shift.
struct Sums {
  Sum n, a, aa, b[kShifts * kShifts], bb[kShifts * kShifts], ab[kShifts * kShifts];
};

// Its box includes all four edges.
struct Defect {
  int top, left, bottom, right, pixels;
};

// All zero when a frame starts.
struct Findings {
  Sums sums;
  Shift shift;
  int tile_count, defect_count;
  Defect defects[kMaxDefects];
};

// Flat-field correction

__tile_global__ void sum_pixels(Gray image, Sum* total) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  ct::atomic_add<kRelaxed>(total, Sum(tx::wide_sum(tx::load_at<Tile>(image, y, x))));
}

// The gains that would bring every pixel of the flat frame to `light`.
__tile_global__ void find_gains(Gray flat, Gray dark, float light, tx::image<uint16_t> gain) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto seen = tx::sub_sat(tx::load_at<Tile>(flat, y, x), tx::load_at<Tile>(dark, y, x));
  tx::store_at(gain, tx::saturate_cast<uint16_t>(kUnitGain * light / ct::max(seen, 1)), y, x);
}

__tile_global__ void correct(Gray raw, Gray dark, Gray gain, tx::image<uint16_t> out) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto light = tx::sub_sat(tx::load_at<Tile>(raw, y, x), tx::load_at<Tile>(dark, y, x));
  auto factor = tx::load_at<Tile>(gain, y, x) * (1 / kUnitGain);
  tx::store_at(out, tx::saturate_cast<uint16_t>(light * factor), y, x);
}

// Alignment

// Each block adds a patch to the sums; the patches are `step` apart. Eight bits of each pixel are enough for that.
__tile_global__ void correlate(Gray inner, Gray sample, Corner step, int spare_bits, Sums* sums) {
  using Patch = ct::shape<P, P>;
  int y = ct::bid().y * step.y, x = ct::bid().x * step.x;
  auto coarse = [&](auto pixels) { return ct::element_cast<int>(tx::saturate_cast<uint8_t>(pixels >> spare_bits)); };
  auto a = coarse(tx::load_at<Patch>(inner, y, x));
  auto b = coarse(tx::load_at<ct::shape<P + kShifts, P + kShifts>>(sample, y - 1, x - 1));
  tx::shared<int, Shifts> products;
  for (int dy = 0; dy < kShifts; ++dy) {
    for (int dx = 0; dx < kShifts; ++dx)
      products.data()[dy * kShifts + dx] = ct::sum(a * tx::window<Patch>(b, dy + 1, dx + 1));
  }
  // A patch at the image's edge is smaller. Its sum at every shift is a difference in the integral image.
  int rows = ct::min(int(inner.height()) - y, P), columns = ct::min(int(inner.width()) - x, P);
  auto patch_sums = [&](auto terms) {
    auto integral = ct::partial_sum<0>(ct::partial_sum<1>(terms));
    auto at = [&](int dy, int dx) { return tx::window<Shifts>(integral, dy, dx); };
    return at(rows, columns) - at(0, columns) - at(rows, 0) + at(0, 0);
  };
  auto add = [](auto totals, auto terms) { ct::atomic_add<kRelaxed>(totals, ct::element_cast<Sum>(terms)); };
  auto each = ct::iota<ct::tile<int, Shifts>>();
  add(&sums->n, rows * columns);
  add(&sums->a, ct::sum(a));
  add(&sums->aa, ct::sum(a * a));
  add(sums->b + each, patch_sums(b));
  add(sums->bb + each, patch_sums(b * b));
  add(sums->ab + each, products.load());
}

// The shift with the highest normalised correlation, refined to a sixteenth of a pixel by a parabola along each axis.
__tile_global__ void find_peak(const Sums* sums, Shift* shift) {
  auto each = tx::arange<kShifts * kShifts>();
  auto read = [&](const Sum* totals) { return ct::element_cast<double>(ct::load(totals + each)); };
  auto n = double(sums->n), a = double(sums->a), aa = double(sums->aa);
  auto b = read(sums->b);
  auto spread = (n * aa - a * a) * (n * read(sums->bb) - b * b);
  auto scores = ct::select(spread > 0, (n * read(sums->ab) - a * b) * ct::rsqrt(spread), 0);
  // Among equal scores, as of a blank image, the smallest shift wins.
  auto distance = ct::abs(each / kShifts - kReach) + ct::abs(each % kShifts - kReach);
  int best = int(ct::max_element<0>(scores - 1e-12 * ct::element_cast<double>(distance)));
  double peak = tx::gather(scores, best);
  auto refined = [&](int position, int stride) {
    // At the end of the search, or with a perfect match, there is nothing to refine.
    if (position == 0 || position == kShifts - 1 || peak > 1 - 1e-12) return float(position - kReach);
    double before = tx::gather(scores, best - stride), after = tx::gather(scores, best + stride);
    double curvature = before - 2 * peak + after;
    return float(position - kReach + (curvature < -1e-9 ? tx::round(8 * (before - after) / curvature) / 16 : 0));
  };
  *shift = {.down = refined(best / kShifts, kShifts), .right = refined(best % kShifts, 1)};
}

// Difference and opening

// The tile at (y, x) of an image that is moved by a fraction of a pixel, by bilinear interpolation.
template <int H, int W>
__tile__ auto load_shifted(Gray image, int y, int x, Shift shift) {
  float down = ct::floor(shift.down), right = ct::floor(shift.right);
  auto halo = ct::element_cast<float>(
      tx::load_at<ct::shape<H + 1, W + 1>, tx::border::clamp>(image, y + int(down), x + int(right)));
  auto blend = [](auto a, auto b, float fraction) { return a + (b - a) * fraction; };
  auto rows = blend(tx::window<ct::shape<H + 1, W>>(halo, 0, 0), tx::window<ct::shape<H + 1, W>>(halo, 0, 1),
                    shift.right - right);
  return blend(tx::window<ct::shape<H, W>>(rows, 0, 0), tx::window<ct::shape<H, W>>(rows, 1, 0), shift.down - down);
}

// Erosion and then dilation: it keeps the pixels that are part of a full 3 x 3 square.
__tile__ auto opened(ct::tile<uint8_t, ct::shape<TH + 4, TW + 4>> mask) {
  auto eroded = tx::sliding_min<1, 3>(tx::sliding_min<0, 3>(mask));
  return tx::sliding_max<1, 3>(tx::sliding_max<0, 3>(eroded));
}

// The marked pixels form trees. A label is the index of a pixel's parent, and a root's is its own. Other pixels have
// none.
struct Marks {
  tx::image<uint8_t> mask;
  int* labels;
  // The tiles that have marks, which are few.
  Corner* tiles;
  Findings* findings;

  __tile__ int width() const { return int(mask.width()); }
  __tile__ auto indices(int y, int x) const { return tx::arange<TH, 0, 2>(y) * width() + tx::arange<TW, 1, 2>(x); }
};

// For each marked pixel, the length of its run up to there, within the tile.
__tile__ auto run_lengths(ct::tile<bool, Tile> is_marked) {
  auto column = tx::arange<TW, 1, 2>();
  return column - tx::scan<1>([](int a, int b) { return ct::max(a, b); }, ct::select(is_marked, -1, column));
}

__tile_global__ void mark_defects(Gray reference, Gray sample, float threshold, Marks marks) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto good = tx::load_at<ct::shape<TH + 4, TW + 4>>(reference, y - 2, x - 2);
  Shift shift = marks.findings->shift;
  auto difference = tx::abs_diff(load_shifted<TH + 4, TW + 4>(sample, y - 2, x - 2, shift), good);
  auto overlaps = [](auto position, float moved, long long length) {
    return position >= ct::max(int(ct::ceil(-moved)), 0) && position < int(length) - ct::max(int(ct::ceil(moved)), 0);
  };
  auto in_both = overlaps(tx::arange<TH + 4, 0, 2>(y - 2), shift.down, reference.height()) &&
                 overlaps(tx::arange<TW + 4, 1, 2>(x - 2), shift.right, reference.width());
  auto mask = opened(ct::element_cast<uint8_t>(difference > threshold && in_both));
  tx::store_at(marks.mask, mask, y, x);
  if (ct::reduce_max(mask) != 0) marks.tiles[ct::atomic_add<kRelaxed>(&marks.findings->tile_count, 1)] = {y, x};
}

// Labelling, by union-find

// Few tiles have marks, and a thread follows its pixels' labels one after another, so it gets few pixels.
constexpr int kLabellingWarps = 16;

template <class Visit>
__tile__ void for_marked_tiles(const Marks& marks, Visit visit) {
  for (int i : ct::irange(int(ct::bid().x), marks.findings->tile_count, int(ct::num_blocks().x))) {
    auto [y, x] = marks.tiles[i];
    visit(y, x, tx::load_at<Tile>(marks.mask, y, x) != 0);
  }
}

// Each pixel points at the start of its run.
__tile_global__ void start_runs(Marks marks) {
  for_marked_tiles(marks, [&](int y, int x, auto is_marked) {
    auto index = marks.indices(y, x);
    ct::store_masked(marks.labels + index, index + 1 - run_lengths(is_marked), is_marked);
  });
}

// Other threads shorten the path meanwhile.
__device__ inline int root(const volatile int* labels, int pixel) {
  for (int parent = labels[pixel]; parent != pixel; parent = labels[pixel]) pixel = parent;
  return pixel;
}

__device__ inline void unite(int* labels, int a, int b) {
  while ((a = root(labels, a)) != (b = root(labels, b))) {
    const int later = max(a, b);
    b = min(a, b);
    a = atomicMin(labels + later, b);
  }
}

// Joins each run with those above it, once for each, and with its other part in the tile to the left.
[[cutile::hint(0, num_worker_warps_per_cta = kLabellingWarps)]]
__tile_global__ void join_runs(Marks marks) {
  for_marked_tiles(marks, [&](int y, int x, auto is_marked) {
    auto at = [&](int dy, int dx) { return tx::load_at<Tile>(marks.mask, y + dy, x + dx) != 0; };
    auto join = [labels = marks.labels, width = marks.width()](int pixel, bool up, bool left) {
      if (up) unite(labels, pixel, pixel - width);
      if (left) unite(labels, pixel, pixel - 1);
    };
    tx::map(join, marks.indices(y, x), is_marked && at(-1, 0) && !(at(0, -1) && at(-1, -1)),
            is_marked && at(0, -1) && tx::arange<TW, 1, 2>() == 0);
  });
}

// Each root takes a place in the list. Its label becomes the complement of that number, and so negative.
[[cutile::hint(0, num_worker_warps_per_cta = kLabellingWarps)]]
__tile_global__ void number_defects(Marks marks) {
  for_marked_tiles(marks, [&](int y, int x, auto is_marked) {
    auto number = [labels = marks.labels, findings = marks.findings](int pixel, bool is_marked) {
      if (!is_marked || labels[pixel] != pixel) return;
      const int place = atomicAdd(&findings->defect_count, 1);
      labels[pixel] = ~place;
      if (place < kMaxDefects) findings->defects[place] = {.top = INT32_MAX, .left = INT32_MAX};
    };
    tx::map(number, marks.indices(y, x), is_marked);
  });
}

// The last pixel of each run adds the run to its defect.
[[cutile::hint(0, num_worker_warps_per_cta = kLabellingWarps)]]
__tile_global__ void measure_defects(Marks marks) {
  for_marked_tiles(marks, [&](int y, int x, auto is_marked) {
    auto add_run = [labels = marks.labels, width = marks.width(), findings = marks.findings](int pixel, int length) {
      if (length == 0) return;
      int label = pixel;
      while (label >= 0) label = labels[label];
      if (~label >= kMaxDefects) return;
      Defect& defect = findings->defects[~label];
      atomicMin(&defect.top, pixel / width);
      atomicMax(&defect.bottom, pixel / width);
      atomicMin(&defect.left, pixel % width + 1 - length);
      atomicMax(&defect.right, pixel % width);
      atomicAdd(&defect.pixels, length);
    };
    auto ends_run = tx::load_at<Tile>(marks.mask, y, x + 1) == 0 || tx::arange<TW, 1, 2>() == TW - 1;
    tx::map(add_run, marks.indices(y, x), ct::select(ends_run, run_lengths(is_marked), 0));
  });
}

// The aligned sample in 8 bits, with the defects in red.
__tile_global__ void paint(Gray sample, tx::image<const uint8_t> mask, Shift shift, tx::image<uint8_t, 3> picture) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto gray = tx::saturate_cast<uint8_t>(load_shifted<TH, TW>(sample, y, x, shift) / kGrayLevel);
  auto is_marked = tx::load_at<Tile>(mask, y, x) != 0;
  auto others = ct::select(is_marked, 0, gray);
  tx::store_at(picture, tx::merge_channels(ct::select(is_marked, 255, gray), others, others), y, x);
}
