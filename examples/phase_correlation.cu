// Finds how far each patch of an image has moved against a reference, to a fraction of a pixel, by phase correlation.
// A block transforms both patches, keeps only the phase of their cross spectrum, and finds the peak of its inverse.
#include <tile2cu/fft.h>

#include <numbers>

#include "support.h"

namespace tx = tile2cu;

constexpr int N = 64;
using Patch = ct::shape<N, N>;

// `shifts` has a row for each patch: the way down, and the way to the right.
__tile_global__ void align(tx::image<const float> reference, tx::image<const float> moved, float* __restrict__ shifts) {
  const int y = ct::bid().y * N, x = ct::bid().x * N;
  const auto row = tx::arange<N, 0, 2>();
  const auto column = tx::arange<N, 1, 2>();
  // The Hann window hides the patch's edges, which do not move.
  auto root = tx::sinpi(row * (1.0f / N)) * tx::sinpi(column * (1.0f / N));
  auto spectrum = [&](tx::image<const float> image) {
    auto pixels = tx::load_at<Patch, tx::border::mirror>(image, y, x);
    return tx::fft<0>(tx::fft<1>(tx::make_complex((pixels - ct::sum(pixels) / (N * N)) * root * root, 0.0f)));
  };
  auto cross = spectrum(moved) * tx::conj(spectrum(reference));

  // High frequencies are mostly noise. With a Gaussian weight the peak is a Gaussian too, whose logarithm is a
  // parabola.
  auto frequency = [](auto k) { return ct::element_cast<float>(ct::min(k, N - k)) / N; };
  auto weight = ct::exp(-24.0f * (frequency(row) * frequency(row) + frequency(column) * frequency(column)));
  auto match = tx::inverse_fft<1>(tx::inverse_fft<0>(cross * (weight * ct::rsqrt(tx::norm(cross) + 1e-20f)))).real();

  const int peak = int(ct::max_element<0>(ct::reshape<ct::shape<N * N>>(match)));
  const int peak_y = peak / N, peak_x = peak % N;
  auto near = ct::log(
      tx::gather(match, (tx::arange<3, 0, 2>(peak_y) + (N - 1)) % N, (tx::arange<3, 1, 2>(peak_x) + (N - 1)) % N));
  auto refined = [&](int whole, float before, float after) {
    return float(whole < N / 2 ? whole : whole - N) + 0.5f * (before - after) / (before - 2 * near[1][1] + after);
  };
  float* shift = shifts + 2 * (ct::bid().y * ct::num_blocks().x + ct::bid().x);
  shift[0] = refined(peak_y, near[0][1], near[2][1]);
  shift[1] = refined(peak_x, near[1][0], near[1][2]);
}

int main() {
  // The scene is a sum of waves, so it can be sampled anywhere. Each patch has a shift of its own.
  const int patches = 2, waves = 1500;
  const std::vector<float> expected{3.25f, -5.5f, -0.4f, 7.0f};
  const auto numbers = random_values<float>(3 * waves, std::numbers::pi_v<float>);
  const auto scene = [&](float y, float x) {
    float sum = 0;
    for (int i = 0; i < waves; ++i) sum += std::cos(numbers[3 * i] * y + numbers[3 * i + 1] * x + numbers[3 * i + 2]);
    return sum;
  };
  std::vector<float> reference, moved;
  for (int y = 0; y < N; ++y) {
    for (int x = 0; x < patches * N; ++x) {
      reference.push_back(scene(float(y), float(x)));
      moved.push_back(scene(float(y) - expected[x / N * 2], float(x) - expected[x / N * 2 + 1]));
    }
  }
  DeviceArray<float> device_reference(reference), device_moved(moved), shifts(expected.size());
  const auto image = [&](const DeviceArray<float>& pixels) {
    return tx::image<const float>{pixels.data(), N, patches * N};
  };
  align<<<patches, 1>>>(image(device_reference), image(device_moved), shifts.data());
  return compare("phase_correlation", shifts.read(), expected, 0.05f, 0);
}
