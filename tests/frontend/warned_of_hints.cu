// Each hint and each `#pragma unroll` takes effect, or gets a warning at its line.
// flags: --arch=sm_90a --hint overridden_from_outside:occupancy=3 --hint given_from_outside:stages=0
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using Line = ct::tile<float, ct::shape<1024>>;

__tile__ Line read(const float* x, int step) { return ct::load(x + tx::arange<1024>(step * 1024)); }
__tile__ void write(float* y, Line values) { ct::store(y + tx::arange<1024>(), values); }

// clang-format off
[[cutile::hint(0, ocupancy = 2)]]  // warning: did you mean 'occupancy'
[[cutile::hint(0, speed = 9)]]  // warning: unknown hint 'speed'; choose from
[[cutile::hint(90, occupancy = 2)]]  // warning: write 900 for sm_90
[[cutile::hint(0, occupancy = 2.0)]]  // warning: takes a whole number
[[cutile::hint(0, stages = 0)]]  // warning: it takes 1 to 32
[[cutile::hint(0, persistent = 2)]]  // warning: it takes true or false
[[cutile::hint(0, allow_tma = false)]]  // warning: put it before a statement
[[cutile::hint(0, num_worker_warps_per_cta = 2)]]  // warning: is overridden by another
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
[[cutile::hints(0, 2)]]  // warning: did you mean 'cutile::hint'
[[tile2cu::hint(0, 2)]]  // warning: did you mean 'cutile::hint'
[[maybe_unused, tile2cu::clusters(2)]]  // warning: did you mean 'tile2cu::cluster'
__tile_global__ void miswritten(float* y) { write(y, read(y, 1)); }

[[cutile::hint(1000, occupancy = 2)]]  // warning: is for sm_100, which is not being built
__tile_global__ void other_architecture(float* y) { write(y, read(y, 1)); }

__tile_global__ void defined_already(float* y) { write(y, read(y, 1)); }
[[cutile::hint(0, occupancy = 2)]]  // warning: follows the kernel's definition
__tile_global__ void defined_already(float* y);

[[cutile::hint(0, occupancy = 2)]]  // warning: is overridden by 3
__tile_global__ void overridden_from_outside(float* y) { write(y, read(y, 1)); }

__tile_global__ void given_from_outside(float* y) { write(y, read(y, 1)); }  // warning: it takes 1 to 32

template <int Warps>
[[cutile::hint(0, num_worker_warps_per_cta = Warps)]]  // warning: 'num_worker_warps_per_cta = 64' is not honoured
__tile_global__ void instances(float* y) { write(y, read(y, 1)); }
template __tile_global__ void instances<4>(float*);
template __tile_global__ void instances<64>(float*);

[[cutile::hint(0, occupancy = 2)]]  // warning: put it before a tile kernel
__tile__ Line total(const float* x, int n) {
  Line sum = ct::zeros<Line>();
  for (int i = 0; i < n; ++i) sum += read(x, i);
  return sum;
}

[[cutile::hint(0, occupancy = 2)]]  // warning: put it before a tile kernel
__global__ void ordinary(float* y) {
  [[cutile::hint(0, stages = 2)]]  // warning: a loop of tile code
  for (int i = 0; i < 8; ++i) y[i] = 0;
}

__tile_global__ void misplaced(const float* __restrict__ x, float* __restrict__ y, int n) {
  [[cutile::hint(0, stages = 3)]]  // warning: put it before a tile kernel or a loop
  write(y, total(x, n));
  [[cutile::hint(0, latency = 8)]]  // warning: only NVIDIA's compiler reads it
  const Line first = read(x, 0);
  [[cutile::hint(0, allow_tma = false)]]  // warning: neither loads nor stores a tile
  const Line twice = first + first;
  write(y + 1024, tx::map([](float value) {
    [[cutile::hint(0, stages = 2)]]  // warning: the ordinary CUDA of 'map'
    for (int i = 0; i < 4; ++i) value *= value;
    return value;
  }, twice));
}

__tile_global__ void idle_stages(const float* __restrict__ x, float* __restrict__ y, int n) {
  Line sum = ct::zeros<Line>();
  [[cutile::hint(0, stages = 5)]]
  for (int i = 0; i < n; ++i) {  // warning: only the innermost loop
    for (int j = 0; j < n; ++j) sum += read(x, i + j);
  }
  [[cutile::hint(0, stages = 3)]]
  while (float(ct::sum(sum)) < 9) sum += read(x, n++);  // warning: 'stages = 3' is not honoured
  [[cutile::hint(0, stages = 2)]]
  for (int i = 0; i < n; ++i) sum *= sum;  // warning: 'stages = 2' is not honoured
  [[cutile::hint(0, stages = 2)]]
  for (int i = 0; i < n; ++i) sum += sum;  // warning: 'stages = 2' is not honoured
  write(y, sum);
}

[[cutile::hint(0, stages = 4)]]  // warning: have hints of their own
__tile_global__ void hidden_stages(const float* __restrict__ x, float* __restrict__ y, int n) {
  Line sum = ct::zeros<Line>();
  [[cutile::hint(0, stages = 2)]]
  for (int i = 0; i < n; ++i) sum += read(x, i);
  write(y, sum);
}

__tile_global__ void not_unrolled(int* y, int n) {
#pragma unroll
  for (int i = 0; i < n; ++i) y[i] = 1;  // warning: the number of iterations is not a constant
#pragma unroll
  for (int i = n; i > 0; i /= 2) y[i] = 2;  // warning: the number of iterations is not a constant
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < i; ++j) y[j] += i;  // warning: the number of iterations is not a constant
  }
#pragma unrol  // warning: did you mean 'unroll'
  for (int i = 0; i < 4; ++i) y[i] = 3;
#pragma clang loop vectorize(enable)  // warning: this pragma has no effect
  for (int i = 0; i < 4; ++i) y[i] = 4;
}

// The rest is in order.

[[using cutile: hint(0, occupancy = 1), hint(900, occupancy = 2), hint(1000, occupancy = 4, num_cta_in_cga = 2)]]
[[cutile::hint(0, fuse_multiply_add = false, persistent = false, dependent_launch = true)]]
__tile_global__ void portable(const float* __restrict__ x, float* __restrict__ y, int n) {
  Line sum = ct::zeros<Line>();
  [[cutile::hint(0, stages = 3, allow_tma = false)]]
  for (int i = 0; i < n; ++i) sum += read(x, i) * sum;
  write(y, sum);
}

// has: for unroll=0.*\n(.*\n)*.*for unroll=0.*\n(.*\n)*.*for unroll=0.*\n(.*\n)*.*for stages=3
// lacks: \bloop\b
__tile_global__ void counted_anyway(const float* __restrict__ x, float* __restrict__ y, int* z) {
#pragma unroll
  for (int j = 31; j > 0; --j) z[j] += z[j - 1];
#pragma unroll
  for (unsigned j = 256; j != 0; j >>= 1) z[j] += 1;
#pragma unroll
  for (short j = 1; j < 32; j *= 2) z[j] += 2;
  Line sum = ct::zeros<Line>();
  [[cutile::hint(0, stages = 3)]]
  for (int j = 15; j >= 0; --j) sum += read(x, j + int(ct::bid().x));
  write(y, sum);
}

// has: for stages=3 unroll=2
__tile_global__ void around_a_pragma(const float* __restrict__ x, float* __restrict__ y, int n) {
  Line sum = ct::zeros<Line>();
  [[cutile::hint(900, stages = 3), cutile::hint(800, stages = 4)]] [[cutile::hint(0, stages = 2)]]
#pragma unroll 2
  for (int i = 0; i < n; ++i) sum += read(x, i);
  write(y, sum);
}

// has: loop unroll=8
// has: for unroll=4
// has: for unroll=3
__tile_global__ void unrolled_by_count(int* y, int n) {
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    if (y[i] == n) break;
    y[i] = 0;
  }
#pragma unroll 4
  for (int i = n; i > 0; --i) y[i] = 1;
#pragma unroll
  for (int i = n * 6; i < (n + 1) * 6; i += 2) y[i] = 2;
#pragma unroll
  for (int i = 7; i >= 0; --i) {
#pragma unroll
    for (int j = i - 1; j >= 0; --j) y[j] -= y[i];
  }
}
// clang-format on
