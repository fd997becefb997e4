// The state of a running kernel, from its threads up to the grid.
#pragma once

#include <tile2cu/emulator/calls.h>

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "clock.h"
#include "fiber.h"
#include "global_shadow.h"
#include "mbarrier.h"
#include "registers.h"
#include "report.h"
#include "settings.h"
#include "shared_arrays.h"
#include "shared_memory.h"
#include "tensor_cores.h"
#include "tensor_memory.h"

namespace tile2cu::emulator {

struct Block;
struct Cluster;
struct Grid;
struct Team;
struct Warp;

// A thread's cp.async copies or TMA stores: committed in groups, which complete in order.
template <class Copy>
struct CopyGroups {
  struct Group {
    uint32_t operation = 0;  // in Grid::completions; 0 while the group is empty
    Site site = 0;
    std::vector<Copy> copies;  // those that have not been done yet
  };

  Group open;
  std::vector<Group> committed;
};

struct SmallCopy {
  void* to;
  const void* from;
  int bytes;
  int source_bytes;
};

struct Thread {
  Grid* grid = nullptr;
  Cluster* cluster = nullptr;
  Block* block = nullptr;
  Warp* warp = nullptr;
  Team* team = nullptr;    // that it belongs to
  Team* forked = nullptr;  // that it waits for
  uint3 index{};
  uint32_t number = 0;  // in the block
  uint32_t actor = 0;   // in the cluster
  Fiber fiber;
  Site site = 0;  // of the call or access in progress
  bool exited = false;
  const char* waits_for = nullptr;
  const MbarrierState* awaited = nullptr;
  Site unread_push = 0;      // whose item it waits to see popped, at the end of its role
  void* operands = nullptr;  // of the collective instruction in progress

  uint32_t time = 1;
  ClockRef clock;
  std::vector<uint32_t> proxy_fences;  // the time just after each
  ClockRef clock_at_proxy_fence;
  std::vector<MbarrierState*> unfenced_barriers;

  // A relaxed atomic releases what preceded the last memory fence, and the next fence acquires what it has seen.
  ClockRef clock_at_fence;
  uint32_t time_at_fence = 0;
  ClockRef seen_by_atomics;
  std::array<const volatile void*, 4> recent_atomics{};  // their addresses, to recognise polling

  CopyGroups<SmallCopy> copies;
  CopyGroups<BoxCopy> stores;
  // The operation that the writes of TMA stores belong to until tma_store_finish; 0 if there are none.
  uint32_t store_writes = 0;
  Registers registers;
  uint32_t products_committed = 0;  // groups of wgmma
  uint32_t products_done = 0;
  uint32_t last_product_group = 0;
  Site last_product_site = 0;

  std::unique_ptr<TensorQueue> tensor_queue;
  ClockRef clock_at_tensor_fence;
  std::vector<std::pair<uint32_t*, uint32_t>> loaded_words;  // from tensor memory, and due at the next wait

  int lane() const { return static_cast<int>(number % kWarpSize); }
  Stamp now() const;
  bool knows(Stamp stamp) const;
  // Passes on what the thread knows and has done so far.
  void release(Arrivals& arrivals);

  void suspend_until_woken(const char* reason);
  void wake();
  // Lets the other threads, and other warps first, run.
  void yield();
};

// Does a warp-wide instruction for `lanes`, whose operands are in Thread::operands.
using WarpInstruction = void (*)(Warp& warp, uint32_t lanes);

struct Warp {
  struct Meeting {
    WarpInstruction instruction;
    uint32_t mask;
    uint32_t arrived;
  };

  Thread* lanes = nullptr;
  uint32_t live = 0;
  uint32_t ready = 0;
  bool is_queued = false;
  bool has_yielded = false;
  std::vector<Meeting> meetings;
  uint32_t asking_for_mask = 0;
  // The last group of products that it has waited for.
  uint32_t announced_group = 0;
  Announcement products_done;
  // The first of its lanes that waits at the block's barrier, if any, and where.
  const Thread* at_barrier = nullptr;
  source_location barrier_place;
  WarpTransfers tensor;
};

// A wgmma that has been started.
struct Product {
  WgmmaForm form;
  bool accumulate;
  uint32_t group;
  void* accumulators[kWarpgroupSize];
  std::vector<uint32_t> a_registers;
  uint64_t a;
  uint64_t b;
};

struct Warpgroup {
  Thread* threads = nullptr;
  int arrived = 0;
  void (*instruction)(Warpgroup&) = nullptr;
  int registers = 0;

  // Each warp's tensor core is an actor; this is the first.
  uint32_t actor = 0;
  std::deque<Product> products;  // not computed yet
};

struct Barrier {
  struct Wait {
    bool is_open = false;
    bool is_asleep = false;
    int votes = 0;
  };

  int expected = 0;  // 0 for all the threads that have not exited
  int arrived = 0;
  int votes = 0;
  // The warps that have arrived without waiting, and where the last one did.
  uint32_t passed_warps = 0;
  Site passed_at = 0;
  Arrivals arrivals;
  std::vector<std::pair<Thread*, Wait*>> waiters;
};

struct Block {
  Block() : shared(*this) {}

  Cluster* cluster = nullptr;
  uint3 index{};
  int rank = 0;
  int live = 0;
  std::unique_ptr<Thread[]> threads;
  std::vector<Warp> warps;
  std::vector<Warpgroup> warpgroups;
  SharedWindow shared;
  Barrier barriers[16];
  std::unordered_map<uint32_t, MbarrierState> mbarriers;  // by shared address
  std::unordered_map<uint32_t, Access> visits;            // the last access by each thread of other blocks
  int spare_registers = 0;
  std::vector<Thread*> register_waiters;
  unsigned channels = 0;  // that the reference has declared

  int multiprocessor = 0;
  TensorMemory tensor;
  int tensor_permit = kTensorColumns;                   // the most columns that it may still allocate at once
  std::vector<TensorMemory::Allocation> tensor_grants;  // that the other block of its pair has made for both
  std::vector<std::unique_ptr<LateWork>> answers;       // of try_cancel
  bool has_seen_refusal = false;
};

// Without clusters, each block is one.
struct Cluster {
  uint32_t number = 0;
  uint32_t actors = 0;
  int live = 0;
  std::vector<std::unique_ptr<Block>> blocks;
  Barrier barrier;
  ClusterArrays arrays;

  Thread& thread(uint32_t actor) const;
};

struct GridBarrier {
  std::vector<Thread*> waiters;
  Trace first_place;
  std::unordered_map<uint32_t, Arrivals> arrivals;  // by cluster
  std::string first_exited;                         // of all the grid's threads; empty while none has
};

struct Grid {
  Grid(const LaunchShape& launch_shape, const Closure& kernel);

  LaunchShape shape;
  Closure closure;
  int block_threads;
  SharedLayout shared_layout;
  ArrayPool array_pool;
  int wanted_cluster = 0;                          // if the kernel turns out to need another size than the launch has
  std::vector<std::unique_ptr<Cluster>> clusters;  // those in flight
  std::deque<Warp*> ready;
  GridBarrier barrier;
  uint64_t started = 0;  // clusters, with those that were cancelled

  std::array<int, kMultiprocessors> resident_blocks{};
  std::array<uint32_t, kMultiprocessors> tensor_units{};  // a bit for each 32 columns that are allocated
  std::vector<Thread*> tensor_waiters;
  int tensor_blocks = 0;  // the kernel's cta_group, once it is known

  // Reads of the launching thread's stack are allowed: a launch may capture variables by reference.
  uintptr_t host_stack = 0;
  size_t host_stack_bytes = 0;
  GlobalShadow global_shadow;
  std::unordered_map<uintptr_t, ClockRef> released_by_atomics;

  // For each asynchronous operation, the moment from which it is known to be complete. The first never is.
  std::vector<Stamp> completions{{0, 0, kNever}};

  // Since a thread last exited or an atomic last changed memory.
  uint64_t idle_switches = 0;
  uint64_t idle_polls = 0;
  // While a deadlock is being reported: where a resumed thread leaves its trace.
  Trace* wanted_trace = nullptr;

  uint32_t start_operation(Stamp completion = {0, 0, kNever});
  void note_progress() { idle_switches = idle_polls = 0; }
  uint64_t total_clusters() const { return uint64_t{shape.grid.x} * shape.grid.y * shape.grid.z / shape.cluster; }
  uint3 block_index(uint64_t linear) const;
  std::unique_ptr<Cluster> make_cluster(uint32_t number);
  std::string describe(uint32_t cluster, uint32_t actor) const;
};

// The thread whose own code is running; null in host code and inside the library.
extern constinit thread_local Thread* running;

// Spans each call into the library. The linker may give the library the program's instrumented copies of standard
// templates, whose accesses must not be taken for the thread's.
class Call {
 public:
  [[gnu::always_inline]] Call() : Call(running, __builtin_return_address(0)) {}

  Call(Thread* caller, const void* return_address) : thread(caller != nullptr ? *caller : fail_in_host_code()) {
    running = nullptr;
    thread.site = site_of(return_address);
  }

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { running = &thread; }

  Thread& thread;  // NOLINT(misc-non-private-member-variables-in-classes)

 private:
  [[noreturn]] static Thread& fail_in_host_code();
};

void require_arch(const Thread& thread, int arch, const char* what);

// The blocks of the thread's cluster that have a bit in `ranks`.
std::vector<Block*> blocks_in(const Thread& thread, uint32_t ranks);

inline Stamp Thread::now() const { return {cluster->number, actor, time}; }

inline bool Thread::knows(Stamp stamp) const {
  return stamp.actor == actor && stamp.cluster == cluster->number ? stamp.time <= time : covers(clock, stamp);
}

}  // namespace tile2cu::emulator
