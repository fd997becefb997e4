// Real threads inside tile code: their barrier, warp intrinsics, and their order with the statements around them.
// nvcc compiles this cleanly.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

constexpr int kLength = 192;
using Shape = ct::shape<kLength>;
using Ints = ct::tile<int, Shape>;

template <int Threads>
__device__ int block_sum(int value, int thread, int* scratch) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
  if (thread % 32 == 0) scratch[thread / 32] = value;
  tx::sync_threads();
  int total = 0;
  for (int warp = 0; warp < Threads / 32; ++warp) total += scratch[warp];
  tx::sync_threads();
  return total;
}

// The barrier is reached through a function, in a loop of the tile code.
template <int Threads>
__tile_global__ void sums(const int* in, int* out, int rounds) {
  tx::shared<int, ct::shape<Threads / 32>> scratch;
  tx::shared<int, Shape> values;
  values.store(ct::load(in + ct::iota<Ints>()) + int(ct::bid().x));
  for (int round = 0; round < rounds; ++round) {
    tx::per_thread<Threads>([&](int thread) {
      int own = 0;
      for (int i = thread; i < kLength; i += Threads) own += values.data()[i];
      const int total = block_sum<Threads>(own, thread, scratch.data());
      if (thread == Threads - 1) values.data()[round] = total % 100;
    });
    values.store(values.load() + 1);
  }
  ct::store(out + int(ct::bid().x) * kLength + ct::iota<Ints>(), values.load());
}

__device__ int g_lanes[64];

__device__ void note_lane(int thread) { g_lanes[thread] = __shfl_xor_sync(~0u, thread, 1); }

// Global memory is ordered too, and calls with different numbers of threads follow one another.
__tile_global__ void neighbours(int* data, bool rotate) {
  const auto i = ct::iota<Ints>();
  ct::store(data + i, i * i);
  tx::per_thread<64>(note_lane);
  if (rotate) {
    tx::per_thread<kLength>([data](auto thread) {
      const int next = data[(thread + 1) % kLength];
      tx::sync_threads();
      data[thread] = next;
    });
  }
  tx::per_thread<32>([data](unsigned lane) {
    if (lane >= 16) return;
    data[lane] += g_lanes[63 - lane] + __popc(__ballot_sync(0xffff, lane % 2));
  });
  ct::store(data + kLength + i, ct::load(data + (kLength - 1 - i)));
}

// Each role joins only its own threads.
__tile_global__ void in_roles(int* out) {
  tx::shared<int, ct::shape<4>> scratch[2];
  tx::channel<int, 1> totals;
  const auto first = [&] {
    tx::shared<int, ct::shape<1>> total;
    tx::per_thread<64>([result = total.data(), room = scratch[0].data()](int thread) {
      const int sum = block_sum<64>(thread, thread, room);
      if (thread == 33) *result = sum;
    });
    totals.push(*total.data());
  };
  const auto second = [&] {
    tx::per_thread<96>([out, base = totals.pop(), room = scratch[1].data()](int thread) {
      out[thread] = base + block_sum<96>(1, thread, room) * thread;
    });
  };
  tx::specialize(tx::role<2>(first), tx::role<4>(second));
}

// The lanes of a warp come to different calls: first of the whole block, then of a part of it.
template <int Threads>
__tile__ void pass_on(int* data) {
  tx::per_thread<Threads>([data](int thread) {
    if (thread < 40) {
      data[thread] = thread;
      tx::sync_threads();
    } else {
      tx::sync_threads();
      data[thread] = data[thread % 40] + 100;
    }
  });
}

__tile_global__ void in_branches(int* data) {
  pass_on<96>(data);
  pass_on<64>(data + 96);
}

template <int Threads>
void test_sums() {
  const int blocks = 2, rounds = 3;
  const auto start = expect::integers(kLength, Threads, 0, 9);
  const Buffer<int> in(start), out(blocks * kLength);
  sums<Threads><<<blocks, 1>>>(in.data(), out.data(), rounds);
  expect::equal(expect::label("sums on %d threads", Threads), out, kLength, [&](int block, int i) {
    std::vector<double> values = start;
    for (double& value : values) value += block;
    for (int round = 0; round < rounds; ++round) {
      values[round] = int(expect::sum(0, kLength, [&](int k) { return values[k]; })) % 100;
      for (double& value : values) value += 1;
    }
    return values[i];
  });
}

int main() {
  test_sums<32>();
  test_sums<160>();
  test_sums<1024>();

  const Buffer<int> data(2 * kLength);
  neighbours<<<1, 1>>>(data.data(), true);
  expect::equal("neighbours", data, kLength, [](int row, int column) {
    const int i = row == 0 ? column : kLength - 1 - column, next = (i + 1) % kLength;
    return next * next + (i < 16 ? ((63 - i) ^ 1) + 8 : 0);
  });

  const Buffer<int> joined(96);
  in_roles<<<1, 1>>>(joined.data());
  expect::equal("in roles", joined, 96, [](int, int thread) { return 63 * 32 + 96 * thread; });

  const Buffer<int> passed(160);
  in_branches<<<1, 1>>>(passed.data());
  expect::equal("in branches", passed, 96, [](int, int thread) { return thread < 40 ? thread : thread % 40 + 100; });
  return expect::finish("per_thread");
}
