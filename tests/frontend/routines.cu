// What the IR says about ordinary CUDA, shared arrays and channels.
// flags: --on reference
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using Ints = ct::tile<int, ct::shape<64>>;

__device__ int g_table[4];
__device__ int looked_up(int x) { return g_table[x % 4]; }
__device__ int elsewhere(int x);

struct Counter {
  __device__ ~Counter() { ++g_table[0]; }
};

// has: map .* accesses_memory=false
__tile_global__ void only_locals(int* out) {
  *out = tx::map(
      [](int x) {
        float parts[2] = {sinf(float(x)), __half2float(__float2half(1.5f) * __half(x))};
        return __popc(x) + int(std::max(parts[x % 2], 0.0f));
      },
      *out);
}

// lacks: accesses_memory=false
// has: (?s)(map .*){5}
__tile_global__ void reach_memory(int* out, int2* pairs) {
  int2& pair = *pairs;
  tx::map([](int x) { return looked_up(x); }, 1);
  tx::map([=](int x) { return pairs->x + x; }, 1);
  tx::map([&](int x) { return pair.y + x; }, 1);
  tx::map([](int) { Counter counter; }, 1);
  tx::map(elsewhere, 1);
}

// has: callee="::taken_routine2" .* accesses_memory=false
__device__ int taken_routine_call;
__tile_global__ void taken(int* out) {
  *out = tx::map([](int x) { return x + 1; }, *out);
}

struct Stage {
  tx::shared<short, ct::shape<2, 3>> bins;
  tx::shared<int2, ct::shape<5>> pairs;
  tx::channel<int, 3> full[2];
};

// has: %stage_bins: i16\* = shared_array type=i16\[2x3\]
// has: %stage_pairs: u8\* = shared_array type=u8\[40\]
// has: %stage_full_1: u32 = channel depth=3\n
// has: role name="send" warps=2
__tile_global__ void names() {
  Stage stage;
  const auto send = [&] { stage.full[1].push(*stage.bins.data()); };
  tx::specialize(tx::role<2>(send), tx::role<1>([&] { stage.pairs.data()->x = stage.full[1].pop(); }));
}
