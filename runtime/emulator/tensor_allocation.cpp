// tcgen05.alloc and its kin. The blocks on one multiprocessor share its columns.
#include <bit>
#include <cstring>

#include "access.h"
#include "sync.h"

namespace tile2cu::emulator {
namespace {

constexpr int kColumnUnit = 32;

uint32_t units_of(int first, int columns) { return ((1U << columns / kColumnUnit) - 1) << first / kColumnUnit; }
uint32_t& taken_units(const Thread& thread, const Block& block) {
  return thread.grid->tensor_units[block.multiprocessor];
}

struct ColumnRequest {
  uint64_t place;
  int columns;

  bool operator==(const ColumnRequest&) const = default;
};

void require_same_columns(Warp& warp, uint32_t /*lanes*/) {
  for (int lane = 1; lane < kWarpSize; ++lane) {
    if (operands_of<ColumnRequest>(warp.lanes[lane]) != operands_of<ColumnRequest>(warp.lanes[0]))
      fault(warp.lanes[lane], "the lanes of a warp disagree about an allocation of tensor memory");
  }
}

// Its first lane acts for the warp, between two meetings.
template <class Action>
void act_as_warp(Thread& thread, ColumnRequest request, Action action) {
  meet_whole_warp(thread, require_same_columns, &request, "its warp, to allocate or free tensor memory");
  if (thread.lane() == 0) action();
  meet_whole_warp(thread, require_same_columns, &request, "its warp, to allocate or free tensor memory");
}

// The highest free columns, so that a kernel which counts on column 0 fails. A pair gets the same in both blocks.
int take_columns(Thread& thread, int columns, Block& partner) {
  Block& own = *thread.block;
  while (own.tensor_grants.empty()) {
    for (int first = kTensorColumns - columns; first >= 0; first -= columns) {
      const uint32_t units = units_of(first, columns);
      if (((taken_units(thread, own) | taken_units(thread, partner)) & units) != 0) continue;
      taken_units(thread, own) |= units;
      taken_units(thread, partner) |= units;
      if (&partner != &own) partner.tensor_grants.push_back({first, columns, thread.site});
      return first;
    }
    thread.grid->tensor_waiters.push_back(&thread);
    thread.suspend_until_woken("columns of tensor memory that other blocks hold");
  }
  const TensorMemory::Allocation grant = own.tensor_grants.front();
  own.tensor_grants.erase(own.tensor_grants.begin());
  if (grant.columns != columns) fault(thread, "the blocks of a pair allocate different amounts of tensor memory");
  return grant.first;
}

}  // namespace

void tensor_allocate(void* shared_address, int columns, int blocks) {
  const Call call;
  Thread& thread = call.thread;
  Block& block = *thread.block;
  require_tcgen05(thread, blocks);
  act_as_warp(thread, {reinterpret_cast<uintptr_t>(shared_address), columns}, [&] {
    if (columns < kColumnUnit || columns > kTensorColumns || !std::has_single_bit(static_cast<unsigned>(columns)))
      fault(thread, format("tensor memory comes in powers of two from 32 to 512 columns, not %d", columns));
    if (block.tensor_permit == 0) fault(thread, "tensor memory is allocated after the permit was relinquished");
    if (columns > block.tensor_permit) fault(thread, "an allocation of tensor memory is larger than an earlier one");
    block.tensor_permit = columns;
    const int first = take_columns(thread, columns, *thread.cluster->blocks[block.rank ^ (blocks - 1)]);
    block.tensor.add({first, columns, thread.site});
    require_own_shared(thread, shared_address, sizeof(first), "place for the address of tensor memory");
    check_access(thread, shared_address, sizeof(first), AccessKind::write, sizeof(first));
    std::memcpy(shared_address, &first, sizeof(first));
  });
}

void tensor_relinquish(int blocks) {
  const Call call;
  require_tcgen05(call.thread, blocks);
  act_as_warp(call.thread, {}, [&] { call.thread.block->tensor_permit = 0; });
}

void tensor_free(uint32_t address, int columns, int blocks) {
  const Call call;
  Thread& thread = call.thread;
  Block& block = *thread.block;
  require_tcgen05(thread, blocks);
  act_as_warp(thread, {address, columns}, [&] {
    const TensorCell start = cell_at(address);
    const TensorUse use = use_by_warp(thread, TensorUse::Kind::release);
    for (int lane = start.lane; lane < kTensorLanes; lane += TensorMemory::kGroupLanes)
      block.tensor.use(thread, use, lane, start.column, columns);
    if (start.lane != 0 || !block.tensor.remove(start.column, columns))
      fault(thread, format("%d columns of tensor memory at 0x%x are not one allocation", columns, address));
    taken_units(thread, block) &= ~units_of(start.column, columns);
    for (Thread* waiter : std::exchange(thread.grid->tensor_waiters, {})) waiter->wake();
  });
}

}  // namespace tile2cu::emulator
