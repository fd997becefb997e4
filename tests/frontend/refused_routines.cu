// What the ordinary CUDA of map and per_thread cannot do gets an error at the user's line.
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using Ints = ct::tile<int, ct::shape<64>>;

__device__ int lane() { return threadIdx.x % 32; }  // error: cannot use 'threadIdx'
__tile_global__ void thread_index(int* out) {
  tx::per_thread<32>([=](int) { out[lane()] = 1; });
}

__tile_global__ void block_barrier() {
  tx::per_thread<64>([](int) { __syncthreads(); });  // error: cannot call '__syncthreads'
}

__tile_global__ void block_index(int* out) {
  tx::per_thread<32>([=](int) { out[blockIdx.x] = 1; });  // error: cannot use 'blockIdx'
}

__tile_global__ void block_id(int* out) {
  tx::per_thread<32>([=](int) { out[ct::bid().x] = 1; });  // error: cannot call 'bid'
}

__tile_global__ void tile_atomic(int* out) {
  tx::per_thread<32>([=](int) { ct::atomic_add<ct::memory_order::relaxed>(out, 1); });  // error: such as 'atomicAdd'
}

__tile_global__ void own_shared() {
  tx::per_thread<32>([](int thread) {
    __shared__ int slots[32];
    slots[thread] = 0;  // error: the '__shared__' variable 'slots'
  });
}

__tile_global__ void tile_construct() {
  tx::per_thread<32>([](int) { tx::map([](int x) { return x; }, 1); });  // error: cannot use 'map'
}

__tile_global__ void shuffle_in_map() {
  tx::map([](int x) { return __shfl_sync(~0u, x, 0); }, ct::iota<Ints>());  // error: use 'per_thread'
}

__tile_global__ void barrier_in_map() {
  tx::map([](int) { tx::sync_threads(); }, ct::iota<Ints>());  // error: use 'per_thread'
}

__tile_global__ void changes_capture(int* out) {
  int sum = 0;
  tx::map([&](int x) { sum += x; }, ct::iota<Ints>());  // error: cannot change 'sum'
  *out = sum;
}

__tile_global__ void lends_capture(int* out) {
  int sums[2] = {};
  tx::per_thread<32>([&](int x) { atomicAdd(&sums[x % 2], x); });  // error: cannot change 'sums'
  *out = sums[0];
}

__tile_global__ void captures_tile() {
  const Ints values = ct::iota<Ints>();
  tx::map([=](int x) { return x + int(ct::sum<0>(values)); }, 1);  // error: cannot capture 'values'
}

__tile_global__ void captures_local_address(int bias) {
  tx::map([pointer = &bias](int x) { return x + *pointer; }, 1);  // error: 'pointer' points to a variable
}

struct Scaler {
  __tile__ int apply(int x) const {
    return tx::map([this](int y) { return y * factor; }, x);  // error: cannot capture 'this'
  }
  int factor;
};
__tile_global__ void captures_this(Scaler scaler) { scaler.apply(1); }

__tile_global__ void local_type() {
  struct Pair {
    int a, b;
  };
  tx::map([](int x) { return Pair{x, x}.b; }, 1);  // error: the type of 'Pair' cannot be named
}

__tile__ int g_total;
__tile_global__ void constant_reference() {
  int& total = g_total;
  tx::map([](int x) { return x + total; }, 1);  // error: 'total' cannot be named
}

#define ADD(amount) [](int x) { return x + amount; }
__tile_global__ void from_macro() { tx::map(ADD(2), 1); }  // error: the definition of a macro

__device__ int halve(long long x) { return int(x / 2); }
__tile_global__ void later_overload() {
  tx::map([](int x) { return halve(x); }, 1);  // error: a later 'halve' could be called
}
__device__ int halve(int x) { return x >> 1; }

__device__ int negate(int x) { return -x; }
__device__ int keep(int x) { return x; }
__tile_global__ void unknown_function(bool flip) {
  tx::map(flip ? negate : keep, 1);  // error: the function must be known
}
