// The picture is painted, one block takes several marked tiles, and arrays that may overlap do.
#define main example_main  // NOLINT(readability-identifier-naming)
#include "../../../examples/defects.cu"
#undef main

#include <numeric>

#include "workspace.h"

void correct_in_place() {
  const Workspace memory;
  const tx::image<uint16_t> frame = memory.tile<uint16_t>();
  find_gains<<<1, 1>>>(frame, frame, 1, frame.flipped());
  correct<<<1, 1>>>(frame, frame, frame, frame.flipped());
}

// The halo of the tile in the middle lies inside the image.
void compare_and_paint() {
  constexpr int kHeight = 2 * TH + 8, kWidth = 2 * TW + 32;
  const DeviceImage<uint16_t> sample(kHeight, kWidth);
  const DeviceImage<uint8_t> mask(kHeight, kWidth);
  const DeviceImage<uint8_t, 3> picture(kHeight, kWidth);
  const DeviceArray findings(std::vector<Findings>(1));
  mark_defects<<<dim3(2, 2), 1>>>(sample.pixels(), sample.pixels(), 1, {mask.pixels(), {}, {}, findings.data()});
  paint<<<dim3(2, 3), 1>>>(sample.pixels(), mask.pixels(), {}, picture.pixels());
}

// The mask of the second tile lies in memory that is written for the first.
void label_in_place() {
  constexpr int kWidth = 2 * TW;
  std::vector<int> roots(TH * kWidth);
  std::iota(roots.begin(), roots.end(), 0);
  const DeviceArray labels(roots), numbers(std::vector(roots.size(), ~7));
  const DeviceArray tiles(std::vector<Corner>{{0, 0}, {0, TW}});
  const DeviceArray findings(std::vector<Findings>{{.tile_count = 2}});
  const auto marks = [&](void* mask, const DeviceArray<int>& parents) {
    return Marks{{static_cast<uint8_t*>(mask), TH, kWidth}, parents.data(), tiles.data(), findings.data()};
  };
  start_runs<<<1, 1>>>(marks(labels.data(), labels));
  join_runs<<<1, 1>>>(marks(labels.data(), labels));
  number_defects<<<1, 1>>>(marks(labels.data(), labels));
  measure_defects<<<1, 1>>>(marks(findings.data()->defects, numbers));
}

int main() {
  correct_in_place();
  compare_and_paint();
  label_in_place();
  return inspect_made_up_boards();
}
