#include "shared_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "access.h"

namespace tile2cu::emulator {

uint32_t SharedLayout::place(const void* key, size_t bytes, size_t alignment) {
  size_t total = bytes;
  for (const Region& region : regions_) {
    if (region.key == key) return region.offset;
    total += region.bytes;
  }
  if (total > settings.shared_limit() || total - dynamic_bytes() > kDefaultSharedLimit) return 0;
  constexpr size_t kGapBytes = 128;  // catches overruns
  alignment = std::max<size_t>(alignment, 16);
  const auto offset = static_cast<uint32_t>((end() + kGapBytes + alignment - 1) / alignment * alignment);
  regions_.push_back({key, offset, static_cast<uint32_t>(bytes)});
  return offset;
}

SharedWindow::SharedWindow(Block& owner) {
  if (arena == nullptr) {
    void* area =
        mmap(nullptr, kCount * kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED) fail("cannot map shared memory");
    arena = static_cast<char*>(area);
    arena_bytes = kCount * kBytes;
  }
  Block** slot = std::find(std::begin(owners), std::end(owners), nullptr);
  *slot = &owner;
  base_ = arena + (slot - owners) * kBytes;
}

SharedWindow::~SharedWindow() { owners[arena_offset(base_) / kBytes] = nullptr; }

void SharedWindow::extend(const SharedLayout& layout) {
  if (layout.end() == prepared_) return;
  std::memset(base_ + prepared_, kPoison, layout.end() - prepared_);
  prepared_ = layout.end();
  if (settings.checks()) lines_.resize(prepared_ / ShadowLine::kBytes + 1);
}

void* dynamic_shared_bytes() {
  const Call call;
  return call.thread.block->shared.base() + SharedLayout::kDynamicStart;
}

void* static_shared_bytes(const void* key, size_t bytes, size_t alignment) {
  const Call call;
  Grid& grid = *call.thread.grid;
  const uint32_t end = grid.shared_layout.end();
  const uint32_t offset = grid.shared_layout.place(key, bytes, alignment);
  if (offset == 0) fault(call.thread, format("a __shared__ variable of %zu bytes does not fit in the block", bytes));
  if (grid.shared_layout.end() != end) {
    for (const auto& cluster : grid.clusters) {
      for (const auto& block : cluster->blocks) block->shared.extend(grid.shared_layout);
    }
  }
  return call.thread.block->shared.base() + offset;
}

uint32_t shared_address(const void* pointer) {
  const Call call;
  require_own_shared(call.thread, pointer, 1, "the address");
  return SharedWindow::offset_of(pointer);
}

void* in_block(const void* shared, int rank) {
  const Call call;
  Thread& thread = call.thread;
  require_arch(thread, 900, "distributed shared memory");
  require_own_shared(thread, shared, 1, "the address to map to another block");
  const auto& blocks = thread.cluster->blocks;
  if (rank < 0 || static_cast<size_t>(rank) >= blocks.size()) {
    fault(thread, format("there is no block of rank %d in a cluster of %zu", rank, blocks.size()));
  }
  return blocks[rank]->shared.base() + SharedWindow::offset_of(shared);
}

}  // namespace tile2cu::emulator
