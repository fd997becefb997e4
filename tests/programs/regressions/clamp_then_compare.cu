// A clamp from 0, compared with its bound or with what it clamps. ptxas 13.0 gets the test wrong if it sees both.
#include <tile2cu/tile.h>

#include <algorithm>
#include <array>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kCount = 64, kForms = 5;

__tile_global__ void compare(const int* __restrict__ in, int* __restrict__ out, int bound) {
  const auto at = tx::arange<kCount>();
  const auto x = ct::load(in + at);
  const auto put = [&](int form, auto clamped, auto holds) {
    ct::store(out + form * kCount + at, ct::element_cast<int>(clamped) + ct::select(holds, 1000, 2000));
  };
  const auto fixed = ct::max(ct::min(x, 8), 0), open = ct::max(ct::min(x, bound), 0),
             turned = ct::min(ct::max(x, 0), 9);
  const auto byte = ct::element_cast<unsigned char>(ct::max(ct::min(x * 20, 255), 0));
  put(0, fixed, fixed == 8);
  put(1, open, open != bound);
  put(2, open, open == x);
  put(3, turned, turned == 9);
  put(4, byte, ct::element_cast<int>(byte) == 255);
}

int main() {
  const expect::Buffer<int> in(expect::table(1, kCount, [](int, int i) { return i - kCount / 2; }));
  for (const int bound : {-3, 0, 7}) {
    const expect::Buffer<int> out(kForms * kCount);
    compare<<<1, 1>>>(in.data(), out.data(), bound);
    expect::equal(expect::label("bound %d", bound), out, kCount, [&](int form, int i) {
      const int x = (i - kCount / 2) * (form == 4 ? 20 : 1), highest = std::array{8, bound, bound, 9, 255}.at(form);
      const int clamped = std::max(std::min(x, highest), 0);
      const bool holds = form == 1 ? clamped != highest : clamped == (form == 2 ? x : highest);
      return clamped + (holds ? 1000 : 2000);
    });
  }
  return expect::finish("clamp_then_compare");
}
