// The weights of a softmax keep their subnormal values, and their zeros under a mask.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

#include "check.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kLength = 256;

__tile_global__ void weights(const float* __restrict__ scores, __nv_bfloat16* __restrict__ narrow,
                             float* __restrict__ total, float* __restrict__ natural) {
  const auto at = tx::arange<kLength>();
  const auto x = ct::load(scores + at);
  const auto powers = ct::exp2(x - ct::reduce_max(x));
  ct::store(narrow + at, ct::element_cast<__nv_bfloat16>(powers));
  *total = ct::sum(powers);
  ct::store(natural + at, ct::exp(x, ct::round_approximate_t{}));
}

int main() {
  std::vector<float> values{-INFINITY};
  for (int i = 1; i < kLength; ++i) values.push_back(20 - 0.625F * static_cast<float>(i - 1));
  const check::Buffer<float> scores(values), total(1), natural(kLength);
  const check::Buffer<__nv_bfloat16> narrow(kLength);
  weights<<<1, 1>>>(scores.data(), narrow.data(), total.data(), natural.data());
  std::vector<double> powers, exponentials;
  double sum = 0;
  for (const double x : values) {
    sum += powers.emplace_back(std::exp2(x - 20));
    exponentials.push_back(std::exp(x));
  }
  check::close("weights", narrow.read(), powers, 0x1.01p-134, 0x1p-8);
  check::close("their sum", total.read(), {sum}, 0, 1e-6);
  check::close("approximate exponentials", natural.read(), exponentials, 0x1p-149, 1e-5);
  return check::pass("small_weights");
}
