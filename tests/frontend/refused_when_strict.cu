// flags: --strict
#include <cuda_tile.h>

#include <cmath>
#include <cstdio>
#include <utility>

__device__ int device_only(int x) { return x + 1; }
constexpr int square(int x) { return x * x; }

struct Sizes {
  int rows, columns;
};

__tile_global__ void struct_parameter(Sizes sizes) {}  // error: a kernel parameter of class type

__tile_global__ void device_function(int* out) {
  *out = device_only(*out);  // error: calling 'device_only', which is not '__tile__'
}

__tile_global__ void constexpr_function(int* out) {
  *out = square(*out);  // error: calling 'square'
}

__tile_global__ void libm(float* out) {
  *out = expf(*out);  // error: calling 'expf'
}

__tile_global__ void more_of_libm(float* out) {
  *out = cbrtf(*out);  // error: calling 'cbrtf'
}

__constant__ int limit;
__tile_global__ void constant_variable(int* out) {
  *out = limit;  // error: using 'limit', which is not '__tile__'
}

struct Flags {
  int low : 3;
};
__tile_global__ void bit_field(Flags* flags) {
  flags->low = 1;  // error: a bit-field is an extension
}

__tile_global__ void return_in_loop(int* out) {
  for (int i = 0; i < 4; ++i) {
    if (out[i]) return;
  }
}

__tile_global__ void allowed(float* out) {
  constexpr int kSize = square(4);
  Sizes sizes{kSize, 2};
  const auto area = [](Sizes of) { return of.rows * of.columns; };
  out[area(std::move(sizes))] = cuda::tiles::exp(-INFINITY);
  printf("%d\n", kSize);
}

[[tile2cu::cluster(2)]] __tile_global__ void paired() {}  // error: 'tile2cu::cluster' is an extension

__tile_global__ void counts_down(int* out) {
  for (int i : cuda::tiles::irange(3, 0, -1)) out[i] = 0;  // error: an 'irange' that counts down is an extension
}
