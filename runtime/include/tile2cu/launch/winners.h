// Chooses among the winners of a tuning file.
#pragma once

#include <tile2cu/hide_macros.h>

#include <tile2cu/launch/device.h>

#include <initializer_list>

namespace tile2cu::runtime {

struct Winner {
  // As __CUDA_ARCH__; 0 if all winners are for the same one.
  int arch;
  std::initializer_list<double> sizes;
};

namespace detail {

inline int device_arch() {
  static PerDevice known;
  const int device = current_device();
  return static_cast<int>(known.get_or_find(device, [&] {
    return 100 * device_attribute(cudaDevAttrComputeCapabilityMajor, device) +
           10 * device_attribute(cudaDevAttrComputeCapabilityMinor, device);
  }));
}

inline double factor_between(double a, double b) {
  a = a < 1 ? 1 : a;
  b = b < 1 ? 1 : b;
  return a < b ? b / a : a / b;
}

}  // namespace detail

// Among those for the newest architecture that the device has, the position of the one whose sizes differ by the least
// product of factors.
inline int nearest_winner(std::initializer_list<double> sizes, std::initializer_list<Winner> winners) {
  const int device_arch = winners.begin()->arch == 0 ? 0 : detail::device_arch();
  int nearest = 0, newest_arch = -1;
  double least = 0;
  for (const Winner& winner : winners) {
    if (winner.arch > device_arch || winner.arch < newest_arch) continue;
    double distance = 1;
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      distance *= detail::factor_between(sizes.begin()[axis], winner.sizes.begin()[axis]);
    if (winner.arch == newest_arch && distance >= least) continue;
    nearest = static_cast<int>(&winner - winners.begin());
    newest_arch = winner.arch;
    least = distance;
  }
  return nearest;
}

// The tag of a kernel's launcher for another winner than the first.
template <int Position, class Kernel>
struct Tuned {};

}  // namespace tile2cu::runtime

#include <tile2cu/restore_macros.h>
