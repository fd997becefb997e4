// Roles, threads and clusters that break a rule. Run with a kernel's name, each is reported at its marked lines, by
// the emulator and by the reference alike.
#include <tile2cu/tile.h>

#include <string_view>

namespace tx = tile2cu;
using Line = ct::tile<int, ct::shape<64>>;

__tile_global__ void crossed(int* data) {
  tx::channel<int, 1> there, back;
  const auto ask = [&] {
    data[0] = back.pop();  // crossed: waits for
    there.push(1);
  };
  const auto answer = [&] {
    data[1] = there.pop();  // crossed: waits for
    back.push(2);
  };
  tx::specialize(tx::role<1>(ask), tx::role<2>(answer));
}

__tile__ void transfer(int* data, int pushes, int pops) {
  tx::channel<Line, 2> lines;
  const auto send = [&] {
    for (int k = 0; k < pushes; ++k) {
      lines.push(ct::iota<Line>() + k);  // full: waits for  // leftover: unbalanced channel
    }
  };
  const auto receive = [&] {
    for (int k = 0; k < pops; ++k) {
      const Line line = lines.pop();  // empty: waits for
      ct::store(data + ct::iota<Line>(), line);
    }
  };
  tx::specialize(tx::role<1>(send), tx::role<2>(receive));
}

__tile_global__ void unequal(int* data, int pushes, int pops) { transfer(data, pushes, pops); }

// The item of one round must not reach the next.
__tile_global__ void carried(int* data, int rounds) {
  tx::channel<int, 4> numbers;
  for (int round = 0; round < rounds; ++round) {
    const auto send = [&] {
      if (round == 0) numbers.push(round);  // carried: unbalanced channel
    };
    const auto receive = [&] {
      if (round == 1) *data = numbers.pop();
    };
    tx::specialize(tx::role<1>(send), tx::role<1>(receive));
  }
}

__tile_global__ void absent(int* data) {
  tx::per_thread<64>([=](int thread) {
    if (thread >= 32) return;
    tx::sync_threads();  // absent: waits for
    data[thread] = thread;
  });
}

[[tile2cu::cluster(2)]] __tile_global__ void stranger(int* data, int rank) {
  tx::shared<int, ct::shape<1>> own;
  own.store(0);
  tx::cluster_sync();
  data[tx::cluster_rank()] = *own.peer(rank);  // stranger: out-of-bounds
}

__tile_global__ void straggler(int* data, unsigned leaving) {
  if (ct::bid().x == leaving) return;
  tx::grid_sync();  // first: not all blocks reach  // last: not all blocks reach
  data[ct::bid().x] = 1;
}

int main(int count, char** words) {
  const std::string_view name = count > 1 ? words[1] : "";
  int* data = nullptr;
  cudaMalloc(reinterpret_cast<void**>(&data), 64 * sizeof(int));
  if (name == "crossed") crossed<<<1, 1>>>(data);
  if (name == "full") unequal<<<1, 1>>>(data, 5, 2);
  if (name == "leftover") unequal<<<1, 1>>>(data, 4, 3);
  if (name == "empty") unequal<<<1, 1>>>(data, 3, 4);
  if (name == "carried") carried<<<1, 1>>>(data, 2);
  if (name == "absent") absent<<<1, 1>>>(data);
  if (name == "stranger") stranger<<<2, 1>>>(data, 2);
  if (name == "first") straggler<<<3, 1>>>(data, 0);
  if (name == "last") straggler<<<3, 1>>>(data, 2);
  return cudaDeviceSynchronize() != cudaSuccess;
}
