#include "scheduler.h"

#include <pthread.h>

#include <algorithm>
#include <bit>

#include "crash.h"
#include "teams.h"

// The program sees these as constants, which they are for each fiber.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;
int warpSize = tile2cu::emulator::kWarpSize;
}
// NOLINTEND(readability-identifier-naming)

namespace tile2cu::emulator {
namespace {

// Threads that keep polling memory which nothing changes for this long are taken to be stuck.
constexpr uint64_t kStuckSwitches = 10'000'000;
constexpr uint64_t kStuckPolls = 5'000;
// Loads that complete late must still complete while other threads poll.
constexpr uint64_t kSwitchesPerDelivery = 100'000;
// What a real GPU holds at least, for programs that count on it.
constexpr int kRealBlocks = 108;
constexpr int kMaxFibers = 16384;

void find_host_stack(Grid& grid) {
  static thread_local void* stack = nullptr;
  static thread_local size_t bytes = 0;
  if (pthread_attr_t attributes; stack == nullptr && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &stack, &bytes);
    pthread_attr_destroy(&attributes);
  }
  grid.host_stack = reinterpret_cast<uintptr_t>(stack);
  grid.host_stack_bytes = bytes;
}

class Scheduler {
 public:
  explicit Scheduler(Grid& grid)
      : grid_(grid),
        total_(grid.total_clusters()),
        capacity_(settings.resident_clusters(grid.block_threads, grid.shape.shared_bytes, grid.shape.cluster)) {}

  void run() {
    for (admit(); !grid_.clusters.empty();) {
      // Only on the reference, which learns of a grid barrier when a block comes to it.
      if (grid_.started < total_ && !grid_.barrier.waiters.empty()) {
        capacity_ = total_;
        admit();
      }
      if (grid_.ready.empty()) {
        if (!deliver_awaited_loads(grid_)) report_deadlock("no thread can go on");
        continue;
      }
      Warp& warp = take_warp();
      run_warp(warp);
      retire_if_done(*warp.lanes->cluster);
      if (switches_ >= kSwitchesPerDelivery) look_for_progress();
    }
  }

 private:
  void admit() {
    while (grid_.started < total_ && grid_.clusters.size() < capacity_ && grid_.wanted_cluster == 0) {
      grid_.clusters.push_back(grid_.make_cluster(static_cast<uint32_t>(grid_.started++)));
    }
  }

  void retire_if_done(const Cluster& cluster) {
    if (cluster.live > 0) return;
    std::erase_if(grid_.clusters, [done = &cluster](const auto& other) { return other.get() == done; });
    admit();
  }

  // Seed 0 takes warps and lanes in order.
  Warp& take_warp() {
    if (settings.seed != 0) std::swap(grid_.ready.front(), grid_.ready[random_below(grid_.ready.size())]);
    Warp& warp = *grid_.ready.front();
    grid_.ready.pop_front();
    return warp;
  }

  // A warp runs as far ahead of the others as it can, or with a seed, for a while.
  void run_warp(Warp& warp) {
    warp.has_yielded = false;
    do {
      const int first = settings.seed == 0 ? 0 : static_cast<int>(random_below(kWarpSize));
      for (uint32_t lanes = std::rotr(std::exchange(warp.ready, 0), first); lanes != 0; lanes &= lanes - 1) {
        resume(warp.lanes[(std::countr_zero(lanes) + first) % kWarpSize]);
      }
    } while (warp.ready != 0 && !warp.has_yielded && switches_ < kSwitchesPerDelivery &&
             (settings.seed == 0 || random_below(16) != 0));
    warp.is_queued = warp.ready != 0;
    if (warp.is_queued) grid_.ready.push_back(&warp);
  }

  void resume(Thread& thread) {
    threadIdx = thread.index;
    blockIdx = thread.block->index;
    ++switches_;
    ++grid_.idle_switches;
    CrashReporter::blame(&thread);
    thread.fiber.resume();
    CrashReporter::blame(nullptr);
  }

  void look_for_progress() {
    switches_ = 0;
    deliver_awaited_loads(grid_);
    if (grid_.idle_switches < kStuckSwitches || grid_.idle_polls < kStuckPolls) return;
    const size_t most = std::min(kRealBlocks, kMaxFibers / grid_.block_threads) / grid_.shape.cluster;
    if (grid_.started == total_ || capacity_ >= most)
      report_deadlock("threads keep polling memory that nothing changes");
    capacity_ = most;
    admit();
    grid_.note_progress();
  }

  Trace trace_of(Thread& thread) {
    Trace trace;
    grid_.wanted_trace = &trace;
    thread.fiber.resume();
    return trace;
  }

  static std::string what_it_waits_for(const Thread& thread) {
    if (thread.waits_for == nullptr) return "polls here";
    std::string text = std::string("waits for ") + thread.waits_for;
    if (const MbarrierState* barrier = thread.awaited) {
      text += format(", which lacks %d of %d arrivals and %lld bytes", barrier->pending, barrier->arrivals,
                     static_cast<long long>(barrier->pending_bytes));
    }
    return text;
  }

  struct Stop {
    Thread* first;
    int threads;
  };

  static void add_stop(Thread& thread, std::vector<Stop>& stops) {
    if (thread.exited) return;
    if (const Team* team = thread.forked) {
      for (int i = 0; i < team->size; ++i) add_stop(team->members[i], stops);
      return;
    }
    // Roles call the library from the language's headers, so their sites say nothing.
    const bool is_role = thread.team != nullptr && thread.team->kind == Team::Kind::roles;
    const auto same = std::find_if(stops.begin(), stops.end(), [&](const Stop& stop) {
      return !is_role && stop.first->site == thread.site && stop.first->awaited == thread.awaited;
    });
    ++(same != stops.end() ? *same : stops.emplace_back(Stop{&thread, 0})).threads;
  }

  // Lists the lines at which the threads of the oldest cluster stand.
  [[noreturn]] void report_deadlock(const char* reason) {
    std::vector<Stop> stops;
    for (const auto& block : grid_.clusters.front()->blocks) {
      for (int i = 0; i < grid_.block_threads; ++i) add_stop(block->threads[i], stops);
    }
    // Readers that are stuck themselves are the cause of what they leave unread.
    const auto has_ended = [](const Stop& stop) { return stop.first->unread_push != 0; };
    const auto is_at_channel = [&](const Stop& stop) { return stop.first->awaited != nullptr && !has_ended(stop); };
    const auto pusher = std::find_if(stops.begin(), stops.end(), has_ended);
    if (pusher != stops.end() && std::none_of(stops.begin(), stops.end(), is_at_channel)) {
      fault_at({address_of(pusher->first->unread_push)},
               "unbalanced channel: no role pops an item that was pushed here, by " + describe(*pusher->first));
    }
    std::erase_if(stops, has_ended);
    std::vector<Note> notes;
    for (const auto& [thread, count] : stops) {
      const std::string others = count > 1 ? format(" (and %d more)", count - 1) : "";
      notes.push_back({trace_of(*thread), describe(*thread) + others + " " + what_it_waits_for(*thread)});
    }
    fault_at(notes.front().where, std::string("deadlock: ") + reason, notes);
  }

  Grid& grid_;
  uint64_t total_;
  size_t capacity_;
  uint64_t switches_ = 0;
};

}  // namespace

int run_grid(const LaunchShape& shape, const Closure& closure) {
  const CrashReporter reporter;
  Grid grid(shape, closure);
  find_host_stack(grid);
  gridDim = shape.grid;
  blockDim = shape.block;
  Scheduler(grid).run();
  return grid.wanted_cluster;
}

}  // namespace tile2cu::emulator
