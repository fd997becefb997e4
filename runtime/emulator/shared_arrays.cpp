#include "shared_arrays.h"

#include <tile2cu/emulator/reference_calls.h>

#include <cstring>

#include "device_memory.h"
#include "grid.h"

namespace tile2cu::emulator {
namespace {

const Allocation& allocation_of(const void* memory) {
  return *device_memory().holding(reinterpret_cast<uintptr_t>(memory));
}

}  // namespace

ArrayPool::~ArrayPool() {
  for (const auto& [bytes, arrays] : spare_) {
    for (const void* memory : arrays) device_memory().release(allocation_of(memory));
  }
}

void* ArrayPool::take(size_t bytes) {
  std::vector<void*>& spare = spare_[bytes];
  if (spare.empty()) spare.push_back(device_memory().allocate(bytes, MemoryKind::device));
  void* memory = spare.back();
  spare.pop_back();
  if (memory == nullptr) fail("cannot allocate a shared array");
  starts_.insert(reinterpret_cast<uintptr_t>(memory));
  return std::memset(memory, kPoison, bytes);
}

bool ArrayPool::holds(const volatile void* address) const {
  const Allocation* allocation = device_memory().holding(reinterpret_cast<uintptr_t>(address));
  return allocation != nullptr && starts_.contains(allocation->begin);
}

void ArrayPool::give_back(const void* memory) {
  spare_[allocation_of(memory).bytes].push_back(const_cast<void*>(memory));
}

ClusterArrays::~ClusterArrays() {
  for (const auto& [memory, all] : peers) pool->give_back(memory);
}

// A block may ask for its peer's array before the peer has declared it, so the first to come makes them all.
void* begin_shared_array(const void* type, int line, size_t bytes) {
  const Call call;
  Grid& grid = *call.thread.grid;
  if (grid.shape.cluster == 1) return grid.array_pool.take(bytes);
  ClusterArrays& arrays = call.thread.cluster->arrays;
  arrays.pool = &grid.array_pool;
  const int rank = call.thread.block->rank;
  std::vector<void*>& copies = arrays.copies[{type, line, arrays.declared[{type, line, rank}]++}];
  while (std::ssize(copies) < grid.shape.cluster) {
    arrays.peers[copies.emplace_back(grid.array_pool.take(bytes))] = &copies;
  }
  return copies[rank];
}

void end_shared_array(const void* elements) {
  const Call call;
  if (call.thread.grid->shape.cluster == 1) call.thread.grid->array_pool.give_back(elements);
}

void* peer_array(const void* elements, int rank) {
  const Call call;
  const int blocks = call.thread.grid->shape.cluster;
  if (blocks == 1) fault(call.thread, "peer needs a cluster");
  // The pointer may be masked off, or never used.
  if (rank < 0 || rank >= blocks) return nullptr;
  return call.thread.cluster->arrays.peers.at(elements)->at(rank);
}

bool runs_in_cluster(int size) {
  const Call call;
  Grid& grid = *call.thread.grid;
  if (grid.shape.cluster != size) grid.wanted_cluster = size;
  return grid.wanted_cluster == 0;
}

}  // namespace tile2cu::emulator
