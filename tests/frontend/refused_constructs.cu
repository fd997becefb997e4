// Misuse of shared arrays, clusters, roles and channels gets an error at the user's line.
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using Ints = ct::tile<int, ct::shape<64>>;

__tile_global__ void assigns(int* out) {
  int count = 0;
  tx::specialize(tx::role<1>([&] {
    *out = 1;
    if (out[1]) ++count;  // error: a role cannot assign 'count'
  }));
}

__tile__ void clear(Ints& values) { values = ct::zeros<Ints>(); }  // error: a role cannot assign 'sums'
__tile_global__ void assigns_in_helper() {
  Ints sums = ct::iota<Ints>();
  tx::specialize(tx::role<1>([&] { clear(sums); }));  // note: in the call to 'clear'
}

__tile_global__ void nested() {
  tx::specialize(tx::role<2>([] {
    tx::specialize(tx::role<1>([] {}));  // error: a role cannot call 'specialize'
  }));
}

__tile_global__ void pushes_outside() {
  tx::channel<int, 2> queue;
  queue.push(1);  // error: only a role can push
}

__tile_global__ void pops_outside(int* out) {
  tx::channel<int, 2> queue;
  *out = queue.pop();  // error: only a role can pop
}

__tile_global__ void channel_in_role() {
  tx::specialize(tx::role<1>([] {
    tx::channel<int, 2> queue;  // error: a role cannot declare one
  }));
}

__tile_global__ void two_pushers() {
  tx::channel<int, 2> queue;
  const auto first = [&] { queue.push(1); };
  const auto second = [&] { queue.push(2); };  // error: another role pushes to 'queue' at line 45
  tx::specialize(tx::role<1>(first), tx::role<1>(second), tx::role<1>([&] { queue.pop(); }));
}

__tile_global__ void no_pusher() {
  tx::channel<int, 2> queue;
  tx::specialize(tx::role<1>([&] { queue.pop(); }));  // error: no role of this 'specialize' pushes to 'queue'
}

__tile_global__ void too_many_readers() {
  tx::channel<int, 2> queue;
  const auto read = [&] { queue.pop(); };  // error: declared for 1 reader, but 2 roles pop
  tx::specialize(tx::role<1>([&] { queue.push(1); }), tx::role<1>(read), tx::role<1>(read));
}

__tile_global__ void too_few_readers() {
  tx::channel<int, 2, 2> queue;
  const auto read = [&] { queue.pop(); };  // error: declared for 2 readers, but 1 role pops
  tx::specialize(tx::role<1>([&] { queue.push(1); }), tx::role<1>(read));
}

__tile_global__ void chosen_channel(int which) {
  tx::channel<int, 2> queues[2];
  tx::specialize(tx::role<1>([&] { queues[which].push(1); }));  // error: index an array of channels with a constant
}

[[tile2cu::cluster(2)]] __tile_global__ void syncs_in_role() {
  tx::specialize(tx::role<1>([] { tx::cluster_sync(); }));  // error: so a role cannot call it
}

__tile_global__ void rank_alone(int* out) { *out = tx::cluster_rank(); }  // error: 'cluster_rank' needs a cluster
__tile_global__ void sync_alone() { tx::cluster_sync(); }                 // error: 'cluster_sync' needs a cluster

__tile_global__ void peer_alone() {
  tx::shared<int, ct::shape<4>> array;
  *array.peer(1) = 0;  // error: 'peer' needs a cluster
}

[[tile2cu::cluster(1)]] __tile_global__ void small_cluster() {}  // error: from 2 to 8 blocks

template <int Blocks>
[[tile2cu::cluster(Blocks + 1)]] __tile_global__ void large_cluster() {}  // error: from 2 to 8 blocks
template __tile_global__ void large_cluster<8>();

[[tile2cu::cluster(2)]] __tile_global__ void paired() {}
__tile_global__ void calls_paired() { paired(); }  // error: 'paired' runs in a cluster

__tile_global__ void outgrows_role() {
  tx::specialize(tx::role<1>([] { tx::per_thread<64>([](int) {}); }));  // error: its role has 32
}

__tile_global__ void barrier_in_tile_code() { tx::sync_threads(); }  // error: joins the threads of a 'per_thread'
