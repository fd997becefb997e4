#include "grid.h"

#include <algorithm>

#include "sync.h"

namespace tile2cu::emulator {

constinit thread_local Thread* running = nullptr;

namespace {

void require_nothing_in_flight(const Thread& thread) {
  const auto require_read = [&](const CopyGroups<BoxCopy>::Group& group) {
    if (group.operation == 0) return;
    fault_at(
        {address_of(group.site)},
        describe(thread) +
            " exits before this TMA store has read its shared memory; it needs tma_store_commit and tma_store_wait");
  };
  for (const auto& group : thread.stores.committed) require_read(group);
  require_read(thread.stores.open);
  if (thread.last_product_group > thread.products_done) {
    fault_at({address_of(thread.last_product_site)}, describe(thread) + " exits while this wgmma is still in flight");
  }
}

void require_no_later_visitors(const Block& block) {
  for (const auto& [address, barrier] : block.mbarriers) {
    if (!barrier.late.empty())
      fault_at({address_of(barrier.late.front().site)}, "a block exits before this has signalled its mbarrier");
    if (barrier.loads.empty()) continue;
    fault_at({address_of(barrier.loads.front().site)}, "a block exits while this TMA load into it is still in flight");
  }
  const Grid& grid = *block.threads[0].grid;
  const Thread* threads = block.threads.get();
  for (const auto& [actor, visit] : block.visits) {
    const Stamp stamp{visit.cluster, visit.actor, visit.time};
    if (std::any_of(threads, threads + grid.block_threads, [&](const Thread& own) { return own.knows(stamp); }))
      continue;
    fault_at({address_of(visit.site)},
             grid.describe(visit.cluster, actor) + " uses the shared memory of a block that may have exited");
  }
}

void leave_multiprocessor(Grid& grid, const Block& block) {
  require_no_later_visitors(block);
  for (const Barrier& barrier : block.barriers) {
    if (barrier.passed_warps != 0)
      fault_at({address_of(barrier.passed_at)}, "a block exits before any warp has waited for this arrival");
  }
  if (const auto& held = block.tensor.allocations(); !held.empty())
    fault_at({address_of(held.front().site)}, "a block exits without freeing this tensor memory");
  --grid.resident_blocks[block.multiprocessor];
}

void run_thread(void* argument) {
  Thread& thread = *static_cast<Thread*>(argument);
  running = &thread;
  thread.grid->closure.run(thread.grid->closure.object);
  running = nullptr;

  require_nothing_in_flight(thread);
  thread.exited = true;
  thread.warp->live &= ~(1U << thread.lane());
  --thread.cluster->live;
  if (--thread.block->live == 0) leave_multiprocessor(*thread.grid, *thread.block);
  stop_waiting_for(thread);
  leave_grid(thread);
  thread.grid->note_progress();
}

std::unique_ptr<Block> make_block(Grid& grid, Cluster& cluster, int rank) {
  const int count = grid.block_threads;
  const dim3 shape = grid.shape.block;
  auto block = std::make_unique<Block>();
  block->cluster = &cluster;
  block->index = grid.block_index(uint64_t{cluster.number} * grid.shape.cluster + rank);
  block->rank = rank;
  block->live = count;
  auto& loads = grid.resident_blocks;
  block->multiprocessor = static_cast<int>(std::min_element(loads.begin(), loads.end()) - loads.begin());
  // The blocks of a pair are never on the same one.
  if (rank % 2 == 1) block->multiprocessor = cluster.blocks.back()->multiprocessor ^ 1;
  ++loads[block->multiprocessor];
  block->shared.extend(grid.shared_layout);
  block->threads = std::make_unique<Thread[]>(count);
  block->warps.resize((count + kWarpSize - 1) / kWarpSize);
  block->warpgroups.resize(count / kWarpgroupSize);
  for (size_t i = 0; i < block->warps.size(); ++i) block->warps[i].lanes = &block->threads[i * kWarpSize];
  for (size_t i = 0; i < block->warpgroups.size(); ++i) {
    Warpgroup& warpgroup = block->warpgroups[i];
    warpgroup.threads = &block->threads[i * kWarpgroupSize];
    warpgroup.actor = std::exchange(cluster.actors, cluster.actors + kWarpgroupSize / kWarpSize);
    warpgroup.registers = std::min(kRegistersPerBlock / count / 8 * 8, 256);  // as with __launch_bounds__(count, 1)
  }
  for (int number = 0; number < count; ++number) {
    Thread& thread = block->threads[number];
    thread.grid = &grid;
    thread.cluster = &cluster;
    thread.block = block.get();
    thread.warp = &block->warps[number / kWarpSize];
    thread.index = {number % shape.x, number / shape.x % shape.y, number / shape.x / shape.y};
    thread.number = number;
    thread.actor = rank * count + number;
    thread.fiber.create(count == 1 ? Fiber::Size::whole_block : Fiber::Size::thread, run_thread, &thread);
    thread.warp->live |= 1U << thread.lane();
    thread.wake();
  }
  return block;
}

void suspend(Thread& thread) {
  thread.fiber.suspend();
  while (thread.grid->wanted_trace != nullptr) {
    *thread.grid->wanted_trace = trace_here();
    thread.fiber.suspend();
  }
}

}  // namespace

void Thread::release(Arrivals& arrivals) {
  if (!settings.checks()) return;
  arrivals.add(clock);
  arrivals.add(now());
  ++time;
}

void Thread::suspend_until_woken(const char* reason) {
  waits_for = reason;
  suspend(*this);
  waits_for = nullptr;
}

void Thread::wake() {
  warp->ready |= 1U << lane();
  if (warp->is_queued) return;
  warp->is_queued = true;
  grid->ready.push_back(warp);
}

void Thread::yield() {
  warp->has_yielded = true;
  wake();
  suspend(*this);
}

Thread& Cluster::thread(uint32_t actor) const {
  const int count = blocks.front()->threads[0].grid->block_threads;
  return blocks[actor / count]->threads[actor % count];
}

Grid::Grid(const LaunchShape& launch_shape, const Closure& kernel)
    : shape(launch_shape),
      closure(kernel),
      block_threads(static_cast<int>(shape.block.x * shape.block.y * shape.block.z)),
      shared_layout(shape.shared_bytes) {}

uint32_t Grid::start_operation(Stamp completion) {
  completions.push_back(completion);
  return static_cast<uint32_t>(completions.size() - 1);
}

uint3 Grid::block_index(uint64_t linear) const {
  const dim3 size = shape.grid;
  return {static_cast<unsigned>(linear % size.x), static_cast<unsigned>(linear / size.x % size.y),
          static_cast<unsigned>(linear / size.x / size.y)};
}

std::unique_ptr<Cluster> Grid::make_cluster(uint32_t number) {
  auto cluster = std::make_unique<Cluster>();
  cluster->number = number;
  cluster->live = shape.cluster * block_threads;
  cluster->actors = cluster->live;
  for (int rank = 0; rank < shape.cluster; ++rank) cluster->blocks.push_back(make_block(*this, *cluster, rank));
  return cluster;
}

std::string Grid::describe(uint32_t cluster, uint32_t actor) const {
  const uint3 block = block_index(uint64_t{cluster} * shape.cluster + actor / block_threads);
  const std::string name = format("block (%u, %u, %u)", block.x, block.y, block.z);
  return block_threads == 1 ? name : format("thread %u of %s", actor % block_threads, name.c_str());
}

Thread& Call::fail_in_host_code() { fault_at(trace_here(), "a device function is called from host code"); }

void require_arch(const Thread& thread, int arch, const char* what) {
  if (settings.arch < arch) fault(thread, format("%s needs sm_%d", what, arch / 10));
}

std::vector<Block*> blocks_in(const Thread& thread, uint32_t ranks) {
  const auto& cluster = thread.cluster->blocks;
  if (ranks == 0 || ranks >> cluster.size() != 0)
    fault(thread, format("0x%x is not a set of blocks in a cluster of %zu", ranks, cluster.size()));
  std::vector<Block*> blocks;
  for (const auto& block : cluster) {
    if ((ranks >> block->rank & 1) != 0) blocks.push_back(block.get());
  }
  return blocks;
}

void trap() {
  const Call call;
  fault(call.thread, "trap");
}

void yield() {
  const Call call;
  ++call.thread.grid->idle_polls;
  call.thread.yield();
}

}  // namespace tile2cu::emulator
