// The paths that shared arrays, channels and scans must take.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

using In = const __half* __restrict__;
template <int... Lengths>
using Halves = ct::tile<__half, ct::shape<Lengths...>>;
template <int... Lengths>
using Floats = ct::tile<float, ct::shape<Lengths...>>;
constexpr auto relaxed = ct::memory_order::relaxed;

template <int Rows, int Columns, class T>
__tile__ auto tiles(T* data, int side) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{side, side}}, ct::shape<Rows, Columns>{}};
}

// has: 32 copies in bins_by_lane | Scope::block>(bins_by_lane | 16-byte accesses
__tile_global__ void histogram(const uint8_t* __restrict__ pixels, int* __restrict__ counts, int n) {
  tx::shared<int, ct::shape<256>> bins;
  bins.store(0);
  for (int first : ct::irange(0, n, 4096))
    ct::atomic_add<relaxed>(bins.data() + ct::element_cast<int>(ct::load(pixels + tx::arange<4096>(first))), 1);
  ct::store(counts + tx::arange<256>(), bins.load());
}

// has: are whole | _by_warp[side]
// lacks: is whole | have been read
__tile_global__ void many_sums(const float* __restrict__ x, const float* __restrict__ y, float* __restrict__ out,
                               int n) {
  const auto pattern = ct::load(y + tx::arange<4096>());
  const auto pixels = ct::load(x + tx::arange<4096>());
  for (int level : ct::irange(0, n)) {
    const auto window = ct::min(pixels, float(level));
    const float mean = ct::sum(window) / 4096.0f, energy = ct::sum(window * window);
    out[level] = float(ct::sum(window * pattern)) * ct::rsqrt(energy - mean * mean);
  }
}

// has: warp_sum | if (lane == 0) atomic_add
__tile_global__ void one_address(const int* __restrict__ values, int* __restrict__ total) {
  ct::atomic_add<relaxed>(ct::broadcast<ct::shape<1024>>(total), ct::load(values + tx::arange<1024>()));
}

// has: one thread is enough | 4 TMA stages | grow_registers<232> | wgmma<256 | wgmma_wait<1> | TMA stores
// lacks: copy_async
__tile_global__ void written_out(In a, In b, __half* __restrict__ c, int side) {
  tx::channel<Halves<128, 64>, 4> lefts;
  tx::channel<Halves<64, 256>, 4> rights;
  auto load = [&] {
    for (int tile = 0; tile < side / 256; ++tile) {
      for (int step = 0; step < side / 64; ++step) {
        lefts.push(tiles<128, 64>(a, side).load(ct::bid().x, step));
        rights.push(ct::transpose(tiles<256, 64>(b, side).load(tile, step)));
      }
    }
  };
  auto multiply = [&] {
    for (int tile = 0; tile < side / 256; ++tile) {
      auto acc = ct::zeros<Floats<128, 256>>();
      for (int step = 0; step < side / 64; ++step) acc = ct::mma(lefts.pop(), rights.pop(), acc);
      tiles<128, 256>(c, side).store(ct::element_cast<__half>(acc), ct::bid().x, tile);
    }
  };
  tx::specialize(tx::role<1>(load), tx::role<8>(multiply));
}

// has: 4 TMA stages | wgmma_wait<1> | TMA stores
__tile_global__ void two_halves(In a, In b, __half* __restrict__ c, int side) {
  tx::channel<Halves<64, 64>, 4> upper, lower;
  tx::channel<Halves<64, 256>, 4, 2> rights;
  auto load = [&] {
    for (int step = 0; step < side / 64; ++step) {
      upper.push(tiles<64, 64>(a, side).load(0, step));
      lower.push(tiles<64, 64>(a, side).load(1, step));
      rights.push(tiles<64, 256>(b, side).load(step, 0));
    }
  };
  auto multiply = [&](auto& lefts, int half) {
    auto acc = ct::zeros<Floats<64, 256>>();
    for (int step = 0; step < side / 64; ++step) acc = ct::mma(lefts.pop(), rights.pop(), acc);
    tiles<64, 256>(c, side).store(ct::element_cast<__half>(acc), half, 0);
  };
  tx::specialize(tx::role<1>(load), tx::role<4>([&] { multiply(upper, 0); }), tx::role<4>([&] { multiply(lower, 1); }));
}

// has: 16-byte accesses
// lacks: needed no more | is whole
__tile_global__ void turned_in_array(const float* __restrict__ x, float* __restrict__ y, int side) {
  tx::shared<float, ct::shape<64, 65>> padded;
  auto row = tx::arange<64, 0, 2>();
  auto column = tx::arange<64, 1, 2>();
  ct::store(padded.data() + row * 65 + column, tiles<64, 64>(x, side).load(0, 0));
  tiles<64, 64>(y, side).store(ct::load(padded.data() + column * 65 + row), 0, 0);
}

// has: one thread is enough | tma_load(shared.lines
__tile_global__ void long_lines(const float* __restrict__ x, float* __restrict__ sums, int n) {
  ct::partition_view line_tiles{ct::tensor_span{x, ct::extents{n}}, ct::shape<2048>{}};
  tx::channel<Floats<2048>, 3> lines;
  auto load = [&] {
    for (int line = 0; line < n / 2048; ++line) lines.push(line_tiles.load_masked(line));
  };
  auto add = [&] {
    for (int line = 0; line < n / 2048; ++line) sums[line] = ct::sum(lines.pop());
  };
  tx::specialize(tx::role<1>(load), tx::role<4>(add));
}

// has: TMA stages | wgmma<64, tf32> | _fragments[
// lacks: _side]
__tile_global__ void nearest(const float* __restrict__ points, const float* __restrict__ centres,
                             unsigned* __restrict__ labels, int side) {
  auto resting = ct::transpose(tiles<64, 32>(centres, side).load(0, 0));
  for (int band = 0; band < side / 64; ++band) {
    auto scores = tx::mma_tf32x3(tiles<64, 32>(points, side).load(band, 0), resting, ct::zeros<Floats<64, 64>>());
    ct::store(labels + tx::arange<64, 0, 2>(64 * band), ct::min_element<1>(scores));
  }
}

// has: 3 TMA stages | tma_load(shared.x_tile
__tile_global__ void hinted_loop(const float* __restrict__ x, float* __restrict__ sums, int n) {
  ct::partition_view line_tiles{ct::tensor_span{x, ct::extents{n}}, ct::shape<4096>{}};
  [[cutile::hint(0, stages = 3)]]
  for (int line = 0; line < n / 4096; ++line)
    sums[line] = ct::sum(line_tiles.load_masked(line));
}

// has: 4 cp.async stages | copy_async<16>
// lacks: producer
__tile_global__ void light_loop(const float* __restrict__ x, float* __restrict__ sums, int side) {
  auto sum = ct::zeros<Floats<8, 128>>();
  for (int band : ct::irange(0, side / 8)) sum += tiles<8, 128>(x, side).load(band, ct::bid().x);
  tiles<1, 128>(sums, side).store(ct::sum<0>(sum), 0, ct::bid().x);
}

// has: no shared memory
__tile_global__ void short_loop(const float* __restrict__ x, float* __restrict__ sums, int side) {
  auto sum = ct::zeros<Floats<8, 128>>();
  for (int band : ct::irange(0, 3)) sum += tiles<8, 128>(x, side).load(band, ct::bid().x);
  tiles<8, 128>(sums, side).store(sum, 0, ct::bid().x);
}

// has: divide_moderate
__tile_global__ void quantized(const float* __restrict__ x, int8_t* __restrict__ out, int side) {
  const auto values = tiles<2, 1024>(x, side).load(ct::bid().x, 0);
  const auto step = ct::reduce_max<1>(ct::abs(values)) / 127.0f;
  tiles<2, 1024>(out, side).store(tx::saturate_cast<int8_t>(values / step), ct::bid().x, 0);
}

// has: i < 16 | quad_sum(
// lacks: copy_async
__tile_global__ void all_pairs(const float* __restrict__ x, float* __restrict__ out, int side) {
  const auto own = tiles<128, 1>(x, side).load(ct::bid().x, 0);
  auto sum = ct::zeros<Floats<128, 1>>();
  for (int j : ct::irange(0, side / 64)) sum += ct::sum<1>(ct::abs(own - tiles<1, 64>(x, side).load(0, j)));
  tiles<128, 1>(out, side).store(sum, ct::bid().x, 0);
}

// has: atomic_add_vector<4, Scope::
__tile_global__ void scattered_rows(const float* __restrict__ rows, const int* __restrict__ places,
                                    float* __restrict__ sums) {
  const auto row = tx::arange<8, 0, 2>();
  const auto column = tx::arange<128, 1, 2>();
  ct::atomic_add<relaxed>(sums + ct::load(places + row) * 128 + column, ct::load(rows + row * 128 + column));
}

// has: TMA additions | tma_add(
__tile_global__ void split_product(In a, In b, float* __restrict__ c, int side) {
  const auto part = ct::mma(tiles<64, 64>(a, side).load_masked(0, ct::bid().x),
                            tiles<64, 64>(b, side).load_masked(ct::bid().x, 0), ct::zeros<Floats<64, 64>>());
  tx::atomic_add_at(tx::span<float, 2>{c, side, side}, part, 0, 0);
}

// lacks: cp.async
__tile_global__ void ragged_sum(const float* __restrict__ x, const int* __restrict__ offsets,
                                float* __restrict__ sums) {
  const int end = offsets[ct::bid().x + 1];
  float sum = 0;
  for (int first : ct::irange(offsets[ct::bid().x], end, 512))
    sum += ct::sum(tx::load_at<ct::shape<512>>(tx::span<const float, 1>{x, end}, first));
  sums[ct::bid().x] = sum;
}

// The rows' positions are loaded by other threads than those that need them.
// has: 4 warps | atomic_add_vector<4
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void scattered_rows(const float* __restrict__ rows, const int* __restrict__ indices,
                                    float* __restrict__ table, int width) {
  auto targets = ct::load(indices + tx::arange<16, 0, 2>(ct::bid().x * 16));
  ct::atomic_add<ct::memory_order::relaxed, ct::thread_scope::device>(
      table + targets * width + tx::arange<128, 1, 2>(),
      ct::load(rows + ct::iota<ct::tile<int, ct::shape<16, 128>>>()));
}

// has: 8 warps
__tile_global__ void indirect_gather(const int* __restrict__ columns, const float* __restrict__ x,
                                     float* __restrict__ y) {
  const auto own = tx::arange<2048>(ct::bid().x * 2048);
  ct::store(y + own, ct::load(x + ct::load(columns + own)));
}

// has: pin(values)
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void kept_by_mask(const float* __restrict__ in, float* __restrict__ out, float limit) {
  auto values = ct::load(in + tx::arange<4096>());
  auto is_kept = values > limit;
  ct::store_masked(out + ct::partial_sum<0>(ct::element_cast<int>(is_kept)), values, is_kept);
}

// has: pin(keys)
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void partitioned(const int* __restrict__ in, int* __restrict__ out) {
  auto keys = tx::load_at<ct::shape<4096>>(tx::span<const int, 1>{in, 4096}, 0);
  auto low = ct::partial_sum<0>(ct::select(keys < 0, 1, 0));
  ct::store(out + ct::select(keys < 0, low - 1, 4095 - tx::arange<4096>() + low), keys);
}

// has: packed[running | index] = packed_tile
// lacks: flags_by_warp_2 | )[running
__tile_global__ void compaction(const float* __restrict__ values, float* __restrict__ kept, tx::scan_state<int> state) {
  const int tile = state.next_tile();
  auto x = ct::load(values + tx::arange<4096>(tile * 4096));
  auto flags = ct::element_cast<int>(x > 0.0f);
  const int before = tx::look_back([](int a, int b) { return a + b; }, 0, int(ct::sum(flags)), state, tile);
  ct::store_masked(kept + before + (ct::partial_sum<0>(flags) - 1), x, x > 0.0f);
}

// has: pause_before_polling();
__tile_global__ void running_sum(const int* __restrict__ in, int* __restrict__ out, tx::scan_state<int> state) {
  const int tile = state.next_tile();
  auto at = tx::arange<4096>(tile * 4096);
  ct::store(out + at, tx::device_partial_sum(ct::load(in + at), state, tile));
}

// A barrier must not be slowed down.
// lacks: pause_before_polling
__tile_global__ void meeting(int* flags) {
  ct::atomic_store<relaxed>(flags + ct::bid().x, 1);
  while (bool(ct::any_of<0>(ct::atomic_load<relaxed>(flags + tx::arange<32>()) == 0))) {
  }
}

// has: load_if<4, Evict::last> | store<4, Evict::first>
// lacks: the writes to out are done
__tile_global__ void normalise(const float* __restrict__ in, float* __restrict__ out, int rows, int n) {
  const tx::span<const float, 2> all{in, rows, n};
  float total = 0;
  for (int first : ct::irange(0, n, 16384)) total += ct::sum(tx::load_at<ct::shape<1, 16384>>(all, ct::bid().x, first));
  for (int first : ct::irange(0, n, 16384)) {
    tx::store_at(tx::span<float, 2>{out, rows, n}, tx::load_at<ct::shape<1, 16384>>(all, ct::bid().x, first) * total,
                 ct::bid().x, first);
  }
}
