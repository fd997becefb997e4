// Addresses that are plain boxes, however they are spelled. tests/programs/patterns/indices.cu checks the results.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

using Halves = const __half* __restrict__;
using In = const float* __restrict__;
using Out = float* __restrict__;
using Square = ct::shape<64, 64>;
using Sums = ct::tile<float, Square>;

// has: TMA stages | wgmma
// lacks: place
__tile_global__ void square_iota(Halves a, Halves b, Out c, int m) {
  const auto place = ct::iota<ct::tile<long long, Square>>();
  const auto down = place / 64, across = place % 64;
  const auto rows = ct::bid().x * 64LL + down;
  auto sums = ct::zeros<Sums>();
  for (long long k = 0; k < 128; k += 64)
    sums =
        ct::mma(ct::load_masked(a + rows * 128 + k + across, rows < m), ct::load(b + (k + down) * 64 + across), sums);
  ct::store_masked(c + rows * 64 + across, sums, rows < m);
}

// has: TMA stages | wgmma
// lacks: copy_async
__tile_global__ void flat_operands(Halves a, Halves b, Out c, int depth) {
  const auto i = tx::arange<4096>();
  const int first = ct::bid().x * 64;
  auto sums = ct::zeros<Sums>();
  for (int k = 0; k < depth; k += 64) {
    const auto left = ct::load(a + (first + (i >> 6)) * depth + k + (i & 63));
    const auto right = ct::load(b + k * 64 + ((i >> 6) << 6 | (i & 63)));
    sums = ct::mma(ct::reshape<Square>(left), ct::reshape<Square>(right), sums);
  }
  ct::store(c + first * 64 + i, ct::reshape<ct::shape<4096>>(sums));
}

// The rows of the first operand are the pixels of an image that is 8 wide.
// has: tma_load(shared.image_tile
__tile_global__ void pixels_as_rows(Halves image, Halves filters, Out out, int pitch) {
  const auto pixel = tx::arange<64, 0, 2>(ct::bid().x * 64), channel = tx::arange<64, 0, 2>();
  const auto across = tx::arange<64, 1, 2>();
  auto sums = ct::zeros<Sums>();
  for (int tap = 0; tap < 2; ++tap) {
    sums = ct::mma(ct::load(image + (pixel / 8 + tap) * pitch + pixel % 8 * 64 + across),
                   ct::load(filters + (tap * 64 + channel) * 64 + across), sums);
  }
  ct::store(out + pixel * 64 + across, sums);
}

// The pointers advance and the mask shrinks, as in Triton's tutorial.
// has: tma_load(shared.a_tile | tma_load(shared.b_tile
__tile_global__ void advancing_pointers(Halves a, Halves b, Out c, int depth, int a_pitch, int b_pitch) {
  const auto down = tx::arange<64, 0, 2>();
  const auto across = tx::arange<64, 1, 2>();
  auto left = a + (down + int(ct::bid().x * 64)) * a_pitch + across;
  auto right = b + down * b_pitch + across;
  auto sums = ct::zeros<Sums>();
  for (int k = 0; k < depth; k += 64) {
    sums = ct::mma(ct::load_masked(left, across < depth - k), ct::load_masked(right, k + down < depth), sums);
    left = left + 64;
    right = right + 64 * b_pitch;
  }
  ct::store(c + ct::bid().x * 4096 + down * 64 + across, sums);
}

// has: tma_load(shared.a_tile | tma_load(shared.b_tile
__tile_global__ void counting_down(Halves a, Halves b, Out c, int depth) {
  const auto down = tx::arange<64, 0, 2>();
  const auto across = tx::arange<64, 1, 2>();
  auto sums = ct::zeros<Sums>();
  a += ct::bid().x * 8192LL;
  for (int left = depth; left > 0; left -= 64, a += 64, b += 4096) {
    sums = ct::mma(ct::load_masked(a + down * 128 + across, across < left),
                   ct::load_masked(b + down * 64 + across, down < left), sums);
  }
  ct::store(c + ct::bid().x * 4096 + down * 64 + across, sums);
}

// has: load<4>(&in_tile | load<4>(bias_tile | store_first<4>
// lacks: shared.
__tile_global__ void flat_rows(In in, In bias, In scale, Out out, int pitch, int count) {
  const auto i = tx::arange<1024>(ct::bid().x * 1024);
  const auto row = i / 64, column = i - row * 64;
  const auto sum = ct::load_masked(in + row * pitch + column, i < count) + ct::load(bias + column);
  ct::store_masked(out + i, sum * ct::load_masked(scale + row, i < count), i < count);
}

// has: load_if<4>(&table_tile
// lacks: shared.
__tile_global__ void flat_gather(In table, const int* __restrict__ tokens, Out out, int rows) {
  const auto i = tx::arange<1024>(ct::bid().x * 1024);
  const auto inside = i < rows * 32;
  const auto token = ct::load_masked(tokens + i / 32, inside);
  ct::store_masked(out + i, ct::load_masked(table + token * 32 + i % 32, inside), inside);
}

// has: load<4>(&in_tile
__tile_global__ void wide_indices(In in, Out out, size_t count) {
  for (size_t first = ct::bid().x * size_t{1024}; first < count; first += ct::num_blocks().x * size_t{1024}) {
    const auto i = first + ct::iota<ct::tile<size_t, ct::shape<1024>>>();
    ct::store_masked(out + i, ct::load_masked(in + i / 32u * 40u + i % 32u, i < count), i < count);
  }
}

// Three digits, of which the middle one does not divide the tile.
// has: load<4>(&in_tile
// lacks: shared.
__tile_global__ void odd_rows(In in, Out out) {
  const auto i = tx::arange<1024>(ct::bid().x * 1024);
  ct::store(out + i, ct::load(in + i / 48 / 5 * 400 + i / 48 % 5 * 64 + i % 48));
}

// Below zero `/` and `%` round towards it, and `>>` and `&` do not.
// has: / 64
__tile_global__ void signed_digits(int* __restrict__ out, unsigned char steps) {
  const auto place = ct::iota<ct::tile<int, ct::shape<4, 64>>>();
  const auto i = place - steps * 64;
  ct::store(out + place, i / 64 * 1000 + i % 64);
  ct::store(out + 256 + place, (i >> 6) * 1000 + (i & 63));
  ct::store(out + 512 + place, (place + 3) / 64 * 1000 + (place + steps) % 64);
}

// has: store<4>
// lacks: ] = in_tile[r] | the reads of in
__tile_global__ void chosen_pointers(In in, Out first, Out second, Out third) {
  const int which = ct::bid().x;
  const auto i = tx::arange<1024>();
  const auto values = ct::load(in + which * 1024 + i);
  ct::store((which == 0 ? first : which == 1 ? second : third) + i, values);
  ct::store(which == 0 ? second + 1024 + i : which == 1 ? third + 2048 + i : first + (i + 1024), values);
}

// has: load<4> | store<4>
__tile_global__ void swapped_pointers(float* from, float* to, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    ct::store(to + tx::arange<1024>(), ct::load(from + tx::arange<1024>()) + 1);
    float* const other = from;
    from = to;
    to = other;
  }
}

// has: tma_load(shared.left | tma_load(shared.right
__tile_global__ void unit_axes(Halves a, Halves b, Out c, int depth) {
  auto sums = ct::zeros<Sums>();
  for (int k : ct::irange(0, depth, 64)) {
    const auto left = tx::load_at<ct::shape<64, 64, 1>>(tx::span<const __half, 3>{a, 64, depth, 1}, 0, k, 0);
    const auto right = tx::load_at<ct::shape<1, 64, 1, 64>>(tx::span<const __half, 4>{b, 1, depth, 1, 64}, 0, k, 0, 0);
    sums = ct::mma(ct::reshape<Square>(left), ct::reshape<Square>(right), sums);
  }
  tx::store_at(tx::span<float, 2>{c, 64, 64}, sums, 0, 0);
}

// The weight is computed once for each tap, the division once in all, and halving is a multiplication.
// has: * 0.5f
// lacks: / 2.0f | ? 2.0f * | : 3.0f) *
__tile_global__ void scalar_work(In in, Out out, int taps, int length, int parts) {
  auto sum = ct::zeros<ct::tile<float, ct::shape<1024>>>();
  for (int tap = 0; tap < taps; ++tap)
    sum += (tap < length / parts ? 2.0f : 3.0f) * ct::load(in + tap * 1024 + tx::arange<1024>());
  ct::store(out + tx::arange<1024>(), sum / 2);
}
