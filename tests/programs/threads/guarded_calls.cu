// Functions of `map` that loop over memory for some elements only. Those are compacted, unless the function may do
// something for the others too.
// nvcc compiles this cleanly.
#include <tile2cu/tile.h>

#include <cstdint>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

constexpr int kRows = 12, kColumns = 100, kSize = kRows * kColumns;

enum class Form : uint8_t { two_guards, early_return, inverted, with_else, either };

__device__ void add_slowly(int* to, int count) {
  for (int i = 0; i < count; ++i) atomicAdd(to, 1);
}

template <Form Kind>
__tile_global__ void visit(const uint8_t* __restrict__ flags, int* visits, int rounds) {
  const auto rows = tx::arange<kRows, 0, 2>();
  const auto index = rows * kColumns + tx::arange<kColumns, 1, 2>();
  for (int round = 0; round < rounds; ++round) {
    const auto tile = ct::load(flags + round * kSize + index);
    const auto call = [&](auto function) { tx::map(function, index, tile, rows % 3 == round, rows + 1); };
    if constexpr (Kind == Form::two_guards) {
      call([=](int at, uint8_t flag, bool is_third, int row) {
        if (flag != 0) add_slowly(visits + at, row);
        if (is_third && at % 7 == 0) add_slowly(visits + at, 2);
      });
    } else if constexpr (Kind == Form::early_return) {
      call([=](int at, uint8_t flag, bool /*is_third*/, int row) {
        if (!flag || row == 2) return;
        add_slowly(visits + at, flag);
      });
    } else if constexpr (Kind == Form::inverted) {
      call([=](int at, uint8_t flag, bool /*is_third*/, int row) {
        if (flag == 0) add_slowly(visits + at, row);
      });
    } else if constexpr (Kind == Form::with_else) {
      call([=](int at, uint8_t flag, bool /*is_third*/, int row) {
        if (flag) {
          add_slowly(visits + at, row);
        } else {
          add_slowly(visits + at, 1);
        }
      });
    } else {
      call([=](int at, uint8_t flag, bool /*is_third*/, int row) {
        if (flag || at % 5 == 0) add_slowly(visits + at, row);
      });
    }
  }
}

template <Form Kind, class F>
void test_form(const char* what, F visits_of) {
  // No element in the first round, a few in the second, and all in the third.
  auto flags = expect::integers(3 * kSize, 1, -15, 3);
  for (int i = 0; i < 3 * kSize; ++i) flags[i] = i < kSize ? 0 : i < 2 * kSize ? std::fmax(flags[i], 0) : 2;
  const expect::Buffer<uint8_t> on_device(flags);
  const expect::Buffer<int> visits(std::vector<double>(kSize, 0));
  visit<Kind><<<1, 1>>>(on_device.data(), visits.data(), 3);
  expect::equal(what, visits, kColumns, [&](int y, int x) {
    const int at = y * kColumns + x;
    return expect::sum(0, 3,
                       [&](int round) { return visits_of(at, int(flags[round * kSize + at]), y % 3 == round, y + 1); });
  });
}

int main() {
  using enum Form;
  test_form<two_guards>("two guards", [](int at, int flag, bool is_third, int row) {
    return (flag ? row : 0) + (is_third && at % 7 == 0 ? 2 : 0);
  });
  test_form<early_return>("an early return", [](int, int flag, bool, int row) { return row == 2 ? 0 : flag; });
  test_form<inverted>("an inverted test", [](int, int flag, bool, int row) { return flag ? 0 : row; });
  test_form<with_else>("an else", [](int, int flag, bool, int row) { return flag ? row : 1; });
  test_form<either>("a test with ||", [](int at, int flag, bool, int row) { return flag || at % 5 == 0 ? row : 0; });
  return expect::finish("guarded_calls");
}
