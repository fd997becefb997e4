// Shared arrays of each kind of element, reached in each way that a pointer allows.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <algorithm>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

constexpr int kUpdates = 200, kSlots = 12;
constexpr auto kRelaxed = ct::memory_order::relaxed;
using Updates = ct::tile<int, ct::shape<kUpdates>>;
using Slots = ct::tile<int, ct::shape<kSlots>>;

// Update i brings i % 7 + 1 to slot i % kSlots.
template <class E>
__tile_global__ void atomics(E* out) {
  const auto i = ct::iota<Updates>(), at = i % kSlots;
  const auto values = ct::element_cast<E>(i % 7 + 1);
  tx::shared<E, ct::shape<kSlots>> slots;
  int row = 0;
  const auto finish = [&] {
    ct::store(out + row++ * kSlots + ct::iota<Slots>(), slots.load());
    slots.store(E(5));
  };
  slots.store(E(5));
  ct::atomic_add<kRelaxed>(slots.data() + at, values);
  finish();
  ct::atomic_sub_masked<kRelaxed>(slots.data() + at, values, i < 4);
  finish();
  if constexpr (sizeof(E) >= 4) {
    const auto own = slots.data() + ct::iota<Slots>();
    const auto old = ct::atomic_xchg<kRelaxed>(own, ct::element_cast<E>(ct::iota<Slots>()));
    ct::atomic_compare_exchange<kRelaxed>(own, old, old + old);
    ct::atomic_store<kRelaxed>(slots.data(), ct::atomic_load<kRelaxed>(slots.data() + 5));
    finish();
  }
  if constexpr (std::is_integral_v<E>) {
    ct::atomic_max<kRelaxed>(slots.data() + at, values);
    finish();
    ct::atomic_min<kRelaxed>(slots.data() + at, values);
    finish();
    ct::atomic_or_masked<kRelaxed>(slots.data() + at, values, i < kSlots);
    finish();
    ct::atomic_and_masked<kRelaxed>(slots.data() + at, values, i < kSlots);
    finish();
    ct::atomic_xor<kRelaxed>(slots.data() + at, values);
    finish();
  }
}

template <class E>
void test_atomics(const char* type) {
  const int rows = std::is_integral_v<E> ? 8 : sizeof(E) >= 4 ? 3 : 2;
  const Buffer<E> out(rows * kSlots);
  atomics<<<1, 1>>>(out.data());
  expect::equal(expect::label("atomics on %s", type), out, kSlots, [](int row, int slot) {
    int sum = 5, mixed = 5;
    for (int i = slot; i < kUpdates; i += kSlots) {
      sum += i % 7 + 1;
      mixed ^= i % 7 + 1;
    }
    const int first = slot % 7 + 1;
    const int want[] = {
        sum, slot < 4 ? 5 - first : 5, slot % 5 == 0 && slot < 10 ? 10 : slot, 7, 1, 5 | first, 5 & first, mixed};
    return want[row];
  });
}

// Each update learns its own place in its slot's list, so the places of a slot are all different.
__tile_global__ void tickets(int* out) {
  tx::shared<int, ct::shape<kSlots>> counts;
  tx::shared<uint8_t, ct::shape<kSlots, 20>> taken;
  counts.store(0);
  taken.store(0);
  const auto slot = ct::iota<Updates>() % kSlots;
  const auto place = ct::atomic_add<kRelaxed>(counts.data() + slot, 1);
  ct::store(taken.data() + slot * 20 + place, uint8_t{1});
  const int last = ct::atomic_add<kRelaxed>(counts.data() + 11, 100);
  ct::store(out + ct::iota<ct::tile<int, ct::shape<kSlots, 20>>>(), ct::element_cast<int>(taken.load()) * last);
}

constexpr int kRows = 12, kColumns = 40;
using Plane = ct::tile<float, ct::shape<kRows, kColumns>>;

template <class E, class S>
__tile__ auto span_of(tx::shared<E, S>& array) {
  return ct::tensor_span{array.data(), S{}};
}

__tile_global__ void spans(float* out, int dy) {
  const auto i = ct::iota<ct::tile<int, Plane::shape_type>>();
  tx::shared<float, Plane::shape_type> plane;
  plane.store(ct::element_cast<float>(i));
  ct::store(out + i, tx::load_at<Plane::shape_type, tx::border::clamp>(span_of(plane), dy, -1));
  ct::partition_view quarters{span_of(plane), ct::shape<6, 20>{}};
  quarters.store(quarters.load(1, 1), 0, 0);
  tx::store_at(span_of(plane), ct::full<ct::tile<float, ct::shape<4, 4>>>(-1), kRows - 2, kColumns - 2);
  tx::atomic_add_at(span_of(plane), ct::full<ct::tile<float, ct::shape<2, 3>>>(1000), -1, 20);
  ct::store(out + kRows * kColumns + i, plane.load());
  ct::store(out + 2 * kRows * kColumns + i,
            tx::with_window(ct::zeros<Plane>(), tx::window<ct::shape<2, 2>>(plane.load(), 6, 20), 0, 0));
}

struct Entry {
  short key;
  double weight;
};

struct Workspace {
  __tile__ void clear() { marks.store(false); }

  tx::shared<Entry, ct::shape<2, 3>> entries;
  tx::shared<bool, ct::shape<kSlots>> marks;
};

__tile__ int scratch_sum(int scale) {
  tx::shared<int, ct::shape<kSlots>> scratch;
  scratch.store(ct::iota<Slots>() * scale);
  return scratch.data()[3] + scratch.data()[kSlots - 1];
}

// Structs as elements, arrays as members, and two arrays that swap their parts on each step.
__tile_global__ void objects(double* out, int steps) {
  Workspace space;
  space.clear();
  for (int k = 0; k < 6; ++k) space.entries.data()[k] = {short(2 * k), 0.5 * k};
  for (int k = 0; k < steps; ++k) space.marks.data()[space.entries.data()[k].key] = true;

  const auto i = ct::iota<Slots>();
  tx::shared<double, ct::shape<kSlots>> buffers[2];
  buffers[0].store(ct::element_cast<double>(space.marks.load()) * space.entries.data()[5].weight);
  for (int step = 0; step < steps; ++step) {
    const double* from = buffers[step % 2].data();
    buffers[1 - step % 2].store(ct::load(from + (i + kSlots - 1) % kSlots) + double(scratch_sum(step)));
  }
  ct::store(out + i, buffers[steps % 2].load());
}

// Operands of a product, and an array too large for static shared memory.
__tile_global__ void product(const __half* a, float* out) {
  using Square = ct::shape<64, 64>;
  const auto i = ct::iota<ct::tile<int, Square>>();
  tx::shared<__half, Square> operand;
  tx::shared<float, ct::shape<4, 64, 64>> results;
  operand.store(ct::load(a + i));
  for (int k = 0; k < 4; ++k) {
    ct::store(results.data() + k * 4096 + i,
              ct::mma(operand.load(), ct::transpose(operand.load()), ct::zeros<ct::tile<float, Square>>()));
    operand.data()[k] = __half(0.0f);
  }
  ct::store(out + i, ct::load(results.data() + 3 * 4096 + i) - ct::load(results.data() + i));
}

int main() {
  test_atomics<int>("int");
  test_atomics<unsigned>("unsigned");
  test_atomics<long long>("long long");
  test_atomics<unsigned long long>("unsigned long long");
  test_atomics<float>("float");
  test_atomics<double>("double");
  test_atomics<__half>("half");

  const Buffer<int> taken(kSlots * 20);
  tickets<<<1, 1>>>(taken.data());
  expect::equal("tickets", taken, 20, [](int slot, int place) { return place < (slot < 8 ? 17 : 16) ? 16 : 0; });

  const Buffer<float> planes(3 * kRows * kColumns);
  spans<<<1, 1>>>(planes.data(), 2);
  expect::equal("spans", planes, kColumns, [](int row, int x) {
    const int y = row % kRows;
    if (row < kRows) return std::min(y + 2, kRows - 1) * kColumns + std::max(x - 1, 0);
    if (row >= 2 * kRows) return y < 2 && x < 2 ? (y + 6) * kColumns + x + 20 : 0;
    if (y >= kRows - 2 && x >= kColumns - 2) return -1;
    if (y < 6 && x < 20) return (y + 6) * kColumns + x + 20;
    return y * kColumns + x + (y == 0 && x < 23 ? 1000 : 0);
  });

  const Buffer<double> rotated(kSlots);
  objects<<<1, 1>>>(rotated.data(), 3);
  expect::equal("objects", rotated, kSlots, [](int, int i) { return 42 + (i == 3 || i == 5 || i == 7 ? 2.5 : 0); });

  const auto a = expect::integers(64 * 64, 1);
  const Buffer<__half> operand(a);
  const Buffer<float> difference(64 * 64);
  product<<<1, 1>>>(operand.data(), difference.data());
  expect::equal("product", difference, 64, [&](int row, int column) {
    return row > 0 && column > 0 ? 0 : -expect::sum(0, 3, [&](int k) { return a[row * 64 + k] * a[column * 64 + k]; });
  });
  return expect::finish("shared arrays");
}
