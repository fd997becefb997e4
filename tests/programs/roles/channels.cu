// Roles, and channels of each kind of item between them.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

constexpr int kLength = 72;
using Shape = ct::shape<kLength>;
using Ints = ct::tile<int, Shape>;
using Floats = ct::tile<float, Shape>;

// Three roles in a line. Each reads tiles and scalars from outside, and code runs before and after.
template <int Depth>
__tile_global__ void stages(const int* in, int* out, int rows) {
  const auto i = ct::iota<Ints>();
  const auto bias = ct::load(in + (kLength - 1 - i));
  const int scale = int(ct::reduce_max<0>(bias));
  tx::shared<int, Shape> total;
  tx::channel<Ints, Depth> loaded, scaled;
  const auto load = [&] {
    for (int row = 0; row < rows; ++row) loaded.push(ct::load(in + row * kLength + i));
  };
  const auto transform = [&] {
    for (int row = 0; row < rows; ++row) scaled.push(ct::partial_sum<0>(loaded.pop()) * scale + bias);
  };
  const auto add = [&] {
    auto sum = bias;
    for (int row = 0; row < rows; ++row) sum += scaled.pop();
    total.store(sum);
  };
  tx::specialize(tx::role<1>(load), tx::role<3>(transform), tx::role<2>(add));
  ct::store(out + i, ct::load(total.data() + (kLength - 1 - i)) - bias);
}

template <int Depth>
void test_stages(int rows) {
  const auto values = expect::integers(7 * kLength, Depth);
  const Buffer<int> in(values), out(kLength);
  stages<Depth><<<1, 1>>>(in.data(), out.data(), rows);
  expect::equal(expect::label("stages of depth %d, %d rows", Depth, rows), out, kLength, [&](int, int i) {
    const auto partial = [&](int row) {
      return expect::sum(0, kLength - i, [&](int k) { return values[row * kLength + k]; });
    };
    return 3 * expect::sum(0, rows, partial) + (rows + 1) * values[i] - values[kLength - 1 - i];
  });
}

struct Job {
  Floats values;
  float* destination;
  bool is_last;
  ct::tile<uint8_t, ct::shape<3>> tags;
};

// A struct goes to two readers, and tells them when to stop.
__tile_global__ void two_readers(float* out, int jobs) {
  const auto i = ct::iota<Ints>();
  tx::channel<Job, 2, 2> queue;
  const auto reader = [&](int which) {
    return [&, which] {
      for (bool more = true; more;) {
        const Job job = queue.pop();
        const auto tag = float(ct::sum<0>(ct::element_cast<int>(job.tags)));
        ct::store(job.destination + which * kLength + i, job.values * float(which + 1) + tag);
        more = !job.is_last;
      }
    };
  };
  tx::specialize(tx::role<2>(reader(0)), tx::role<1>([&] {
                   for (int job = 0; job < jobs; ++job) {
                     queue.push({ct::element_cast<float>(i + job), out + 2 * job * kLength, job == jobs - 1,
                                 ct::full<ct::tile<uint8_t, ct::shape<3>>>(uint8_t(job))});
                   }
                 }),
                 tx::role<4>(reader(1)));
}

struct Token {};

struct Handshake {
  tx::channel<int, 1> filled;
  tx::channel<Token, 1> emptied;
};

// What comes before a push happens before what follows the pop, in shared and in global memory.
__tile_global__ void hand_over(int* out, int* scratch, int steps) {
  const auto i = ct::iota<Ints>();
  tx::shared<int, Shape> buffer;
  Handshake shake;
  const auto write = [&] {
    for (int step = 0; step < steps; ++step) {
      buffer.store(i + step);
      ct::store(scratch + i, 100 * i * step);
      shake.filled.push(step);
      shake.emptied.pop();
    }
    shake.filled.push(-1);
  };
  const auto read = [&] {
    for (int step = shake.filled.pop(); step >= 0; step = shake.filled.pop()) {
      const auto back = kLength - 1 - i;
      ct::store(out + step * kLength + i, ct::load(buffer.data() + back) + ct::load(scratch + back));
      shake.emptied.push({});
    }
  };
  tx::specialize(tx::role<2>(write), tx::role<3>(read));
}

template <class Channel>
__tile__ void push_multiples(Channel& channel, const Ints& values, int count) {
  for (int k = 1; k <= count; ++k) channel.push(values * k);
}

// Roles in a loop, with a tile that the loop carries, and then other roles on the same channels.
__tile_global__ void repeated(int* out, int rounds) {
  const auto i = ct::iota<Ints>();
  tx::shared<int, Shape> result;
  tx::channel<Ints, 2> lanes[2];
  auto values = i;
  for (int round = 0; round < rounds; ++round) {
    tx::specialize(tx::role<1>([&] { push_multiples(lanes[0], values, 3); }), tx::role<2>([&] {
                     // Items are held past the depth of their channel.
                     const auto first = lanes[0].pop(), second = lanes[0].pop(), third = lanes[0].pop();
                     result.store(third + first - second);
                   }));
    values = result.load() + round;
  }
  const auto sender = [&](int lane) { return [&, lane] { push_multiples(lanes[lane], values + lane, rounds); }; };
  tx::specialize(tx::role<1>([&] {
                   auto sum = ct::zeros<Ints>();
                   for (int k = 0; k < rounds; ++k) sum += lanes[1].pop() - lanes[0].pop();
                   ct::store(out + i, sum + values);
                 }),
                 tx::role<2>(sender(0)), tx::role<1>(sender(1)));
}

// Loads of a view, over its edge, that only some steps push; and a role that ends early.
__tile_global__ void filtered(tx::span<const float, 2> in, float* out, unsigned wanted) {
  using Block = ct::tile<float, ct::shape<8, 32>>;
  const ct::partition_view blocks{in, Block::shape_type{}};
  tx::channel<Block, 3> ready;
  if (ct::bid().x == 1) return;
  tx::specialize(tx::role<1>([&] {
                   for (int k = 0; k < 6; ++k) {
                     if (wanted >> k & 1) ready.push(blocks.load_masked(k, 1));
                   }
                 }),
                 tx::role<4>([&] {
                   if (wanted == 0) return;
                   auto sum = ct::zeros<Block>();
                   for (int k = 0; k < __popc(wanted); ++k) sum = 2.0f * sum + ready.pop();
                   ct::store(out + ct::iota<ct::tile<int, Block::shape_type>>(), sum);
                 }));
}

void test_filtered(int columns, unsigned wanted) {
  const int rows = 45;
  const auto values = expect::integers(rows * columns, 4);
  const Buffer<float> in(values), out(8 * 32);
  filtered<<<2, 1>>>(tx::span<float, 2>{in.data(), rows, columns}, out.data(), wanted);
  expect::equal(expect::label("filtered by %u, %d columns", wanted, columns), out, 32, [&](int y, int x) {
    double sum = 0;
    for (int k = 0; k < 6; ++k) {
      if (wanted >> k & 1)
        sum = 2 * sum + (8 * k + y < rows && 32 + x < columns ? values[(8 * k + y) * columns + 32 + x] : 0);
    }
    return wanted ? sum : expect::untouched;
  });
}

// A product reads its operands in the channel, but must not keep the pusher waiting: here the second operand needs the
// first one's place, and the next pair waits for an answer.
__tile_global__ void answered(const __half* __restrict__ in, float* __restrict__ out, int steps) {
  using Square = ct::shape<64, 64>;
  const ct::partition_view squares{ct::tensor_span{in, ct::extents{64 * steps, 64}}, Square{}};
  tx::channel<ct::tile<__half, Square>, 1> operands;
  tx::channel<int, 1> next;
  const auto load = [&] {
    for (int step = 0, row = 0; step < steps; ++step, row = next.pop()) {
      operands.push(squares.load(step, 0));
      operands.push(squares.load(row, 0));
    }
  };
  const auto multiply = [&] {
    auto sum = ct::zeros<ct::tile<float, Square>>();
    for (int step = 0; step < steps; ++step) {
      const auto left = operands.pop();
      sum = ct::mma(left, operands.pop(), sum);
      next.push(steps - 1 - step);
    }
    ct::store(out + ct::iota<ct::tile<int, Square>>(), sum);
  };
  tx::specialize(tx::role<1>(load), tx::role<4>(multiply));
}

void test_answered() {
  const int steps = 3;
  const auto values = expect::integers(steps * 4096, 5);
  const Buffer<__half> in(values);
  const Buffer<float> out(4096);
  answered<<<1, 1>>>(in.data(), out.data(), steps);
  expect::equal("answered", out, 64, [&](int y, int x) {
    return expect::sum(0, steps * 64, [&](int k) {
      const int step = k / 64, row = (steps - step) % steps;
      return values[step * 4096 + y * 64 + k % 64] * values[row * 4096 + k % 64 * 64 + x];
    });
  });
}

int main() {
  test_answered();
  test_stages<1>(7);
  test_stages<3>(7);
  test_stages<3>(0);

  const Buffer<float> done(2 * 5 * kLength);
  two_readers<<<1, 1>>>(done.data(), 5);
  expect::equal("two readers", done, kLength, [](int row, int i) {
    const int job = row / 2;
    return (i + job) * (row % 2 + 1) + 3 * job;
  });

  const Buffer<int> handed(4 * kLength), scratch(kLength);
  hand_over<<<1, 1>>>(handed.data(), scratch.data(), 4);
  expect::equal("hand over", handed, kLength,
                [](int step, int i) { return (kLength - 1 - i) * (1 + 100 * step) + step; });

  const Buffer<int> last(kLength);
  repeated<<<1, 1>>>(last.data(), 3);
  expect::equal("repeated", last, kLength, [](int, int i) { return 8 * i + 4 + 6; });

  test_filtered(56, 0b111011);
  test_filtered(51, 0b101110);
  test_filtered(56, 0);
  return expect::finish("channels");
}
