// Each kind of function and parameter that can be exported, for caller.c and the Python package's tests.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <cstdint>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kTile = 128;
using Lanes = ct::tile<int, ct::shape<kTile>>;

__tile_global__ void saxpy(float a, const float* x, float* y, int n) {
  auto at = int(ct::bid().x) * kTile + ct::iota<Lanes>();
  ct::store_masked(y + at, a * ct::load_masked(x + at, at < n) + ct::load_masked(y + at, at < n), at < n);
}

template <class T, int Length>
__tile_global__ void fill(T* out, T value) {
  ct::store(out + ct::iota<ct::tile<int, ct::shape<Length>>>(), value);
}

// Its parameters have the names of a launcher's own.
__tile_global__ void mark_blocks(int* grid, int stream) {
  const auto block = ct::bid();
  const auto count = ct::num_blocks();
  grid[(block.z * count.y + block.y) * count.x + block.x] = stream;
}

using Plane = ct::extents<int, ct::dynamic_extent, ct::dynamic_extent>;
using Image = ct::tensor_span<float, Plane>;
using AnyImage =
    ct::tensor_span<const float, Plane, ct::layout_strided<ct::strides<long, ct::dynamic_stride, ct::dynamic_stride>>>;
using Columns = ct::tensor_span<const float, ct::extents<short, 3, ct::dynamic_extent>, ct::layout_left>;
using Pitched = ct::tensor_span<const float, Plane, ct::layout_right_padded<>>;

namespace images {

template <class Source>
[[cutile::hint(0, num_worker_warps_per_cta = 2)]]
__tile__ void copy(const Source& source, Image target) {
  const int y = ct::bid().y * 8, x = ct::bid().x * 16;
  tx::store_at(target, tx::load_at<ct::shape<8, 16>>(source, y, x), y, x);
}

}  // namespace images

__tile_global__ void copy_span(tx::span<const float, 2> source, tx::span<float, 2> target) {
  tx::store_at(target, tx::load_at<ct::shape<4, 8>>(source, 0, 0), 0, 0);
}

__tile_global__ void copy_image(tx::image<const float> source, tx::image<float> target) {
  tx::store_at(target, tx::load_at<ct::shape<4, 8>>(source, 0, 0), 0, 0);
}

__tile_global__ void green(tx::image<const float, 3> source, tx::image<float> target) {
  tx::store_at(target, ct::reshape<ct::shape<4, 8>>(tx::load_at<ct::shape<4, 8, 1>>(source, 0, 0, 1)), 0, 0);
}

struct Complex {
  float real, imaginary;
};

__tile_global__ void imaginary_part(const Complex* number, float* out) { *out = number->imaginary; }

enum class Sign : int8_t { minus = -1, plus = 1 };

struct Switch {
  bool is_on;
};

struct Term {
  __half weight;
  const float* values;
};

// Its layout differs from that of the C struct: it has a base, narrow numbers, an empty member and extra alignment.
struct Blend : Switch {
  Term terms[2];
  ct::shape<4> nothing;
  alignas(32) double offsets[2];
  Sign sign;
  Image out;
};

__tile_global__ void blend(Blend how) {
  if (!how.is_on) return;
  auto at = ct::iota<ct::tile<int, ct::shape<1, 4>>>();
  auto sum = float(how.terms[0].weight) * ct::load(how.terms[0].values + at) +
             float(how.terms[1].weight) * ct::load(how.terms[1].values + at);
  tx::store_at(how.out, float(int(how.sign)) * sum + float(how.offsets[0] - how.offsets[1]), 0, 0);
}

struct Taps {
  float at[3];
};

__tile_global__ void scalars(int8_t small, uint64_t large, bool flag, Taps taps, double real, double* out) {
  out[0] = small;
  out[1] = double(large >> 32);
  out[2] = flag ? taps.at[2] : taps.at[0];
  out[3] = real;
}

// A host function, which knows the grid.
int scale_and_add(float a, ct::tensor_span<const float, ct::extents<int, ct::dynamic_extent>> x, cudaStream_t queue,
                  float* y) {
  if (a == 0) return cudaErrorInvalidValue;
  saxpy<<<ct::ceildiv(x.extent(0), kTile), 1, 0, queue>>>(a, x.data_handle(), y, x.extent(0));
  return cudaSuccess;
}

// The launchers that follow the program use this word.
#define target 0
