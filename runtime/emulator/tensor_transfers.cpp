// tcgen05.ld and tcgen05.st, their waits, and the fences around barriers.
#include <algorithm>
#include <bit>

#include "access.h"
#include "sync.h"

namespace tile2cu::emulator {
namespace {

constexpr int kMostTransferredRegisters = 128;

struct TransferOperands {
  uint32_t address;
  const TensorTransfer& transfer;
  uint32_t words[kMostTransferredRegisters];
};

// The columns that each half of the warp touches.
int columns_of(const TensorTransfer& transfer) {
  using enum TensorTransfer::Shape;
  const bool is_narrow = transfer.shape == s32x32b || transfer.shape == s16x32bx2;
  return transfer.registers * (is_narrow ? 1 : 2) * (transfer.packs ? 2 : 1);
}

void check_transfer(const Warp& warp, TensorUse::Kind kind) {
  const Thread& first = warp.lanes[0];
  const auto& operands = operands_of<TransferOperands>(first);
  for (int lane = 1; lane < kWarpSize; ++lane) {
    if (operands_of<TransferOperands>(warp.lanes[lane]).address != operands.address)
      fault(warp.lanes[lane], "the lanes of a warp give different addresses in tensor memory");
  }
  const TensorTransfer& transfer = operands.transfer;
  const TensorCell start = cell_at(operands.address);
  const int lanes = transfer.shape == TensorTransfer::Shape::s32x32b ? kWarpSize : TensorMemory::kGroupLanes;
  const int own = static_cast<int>(first.number) / kWarpSize % 4 * kWarpSize;
  if (start.lane % lanes != 0 || start.lane < own || start.lane >= own + kWarpSize) {
    fault(first, format("this warp reaches only lanes %d to %d of tensor memory, in steps of %d, and not lane %d", own,
                        own + kWarpSize - 1, lanes, start.lane));
  }
  const TensorUse use = use_by_warp(first, kind);
  const int columns = columns_of(transfer);
  for (int lane = start.lane; lane < start.lane + lanes; lane += TensorMemory::kGroupLanes) {
    first.block->tensor.use(first, use, lane, start.column, columns);
    if (transfer.second_half != 0)
      first.block->tensor.use(first, use, lane, start.column + transfer.second_half, columns);
  }
}

template <bool Loading>
void move_words(Warp& warp, uint32_t /*lanes*/) {
  check_transfer(warp, Loading ? TensorUse::Kind::load : TensorUse::Kind::store);
  TensorMemory& memory = warp.lanes->block->tensor;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    auto& own = operands_of<TransferOperands>(warp.lanes[lane]);
    const TensorTransfer& transfer = own.transfer;
    const TensorCell start = cell_at(own.address);
    const int first = start.column + (lane >= kWarpSize / 2 ? transfer.second_half : 0);
    for (int number = 0; number < transfer.registers; ++number) {
      const TensorCell cell = tensor_layouts.transferred(transfer.shape, lane, number);
      uint32_t* cells = &memory.at(start.lane + cell.lane, first + cell.column * (transfer.packs ? 2 : 1));
      uint32_t& word = own.words[number];
      if (Loading) {
        word = transfer.packs ? (cells[0] & 0xFFFF) | cells[1] << 16 : cells[0];
      } else if (transfer.packs) {
        cells[0] = word & 0xFFFF;
        cells[1] = word >> 16;
      } else {
        cells[0] = word;
      }
    }
  }
}

void require_transfer(const Thread& thread, const TensorTransfer& transfer) {
  require_tcgen05(thread);
  if (transfer.registers > kMostTransferredRegisters || !std::has_single_bit(static_cast<unsigned>(transfer.registers)))
    fault(thread, format("tensor memory moves a power of two of registers, up to 128, not %d", transfer.registers));
}

template <TensorTransfers WarpTransfers::* Direction>
void end_transfers(Warp& warp, uint32_t /*lanes*/) {
  ++(warp.tensor.*Direction).waits;
  if (!settings.checks()) return;
  std::vector<Stamp> ends;
  for (const TensorTransfers& each : {warp.tensor.loads, warp.tensor.stores}) {
    if (each.actor != 0) ends.push_back({warp.lanes->cluster->number, each.actor, each.waits});
  }
  warp.tensor.waited.reset(Clock::of(ends));
  for (int lane = 0; lane < kWarpSize && !settings.needs_all_fences; ++lane)
    warp.tensor.waited.acquire(warp.lanes[lane].clock);
}

}  // namespace

void tensor_load(uint32_t* registers, uint32_t address, const TensorTransfer& transfer, bool is_at_once) {
  const Call call;
  Thread& thread = call.thread;
  require_transfer(thread, transfer);
  TransferOperands operands{address, transfer, {}};
  meet_whole_warp(thread, move_words<true>, &operands, "its warp at tcgen05.ld");
  for (int i = 0; i < transfer.registers; ++i) {
    registers[i] = is_at_once ? operands.words[i] : ~0U;
    if (!is_at_once) thread.loaded_words.emplace_back(registers + i, operands.words[i]);
  }
}

void tensor_store(uint32_t address, const uint32_t* registers, const TensorTransfer& transfer) {
  const Call call;
  require_transfer(call.thread, transfer);
  TransferOperands operands{address, transfer, {}};
  std::copy_n(registers, transfer.registers, operands.words);
  meet_whole_warp(call.thread, move_words<false>, &operands, "its warp at tcgen05.st");
}

void tensor_wait_loads() {
  const Call call;
  require_tcgen05(call.thread);
  meet_whole_warp(call.thread, end_transfers<&WarpTransfers::loads>, nullptr, "its warp at tcgen05.wait::ld");
  for (const auto& [place, word] : call.thread.loaded_words) *place = word;
  call.thread.loaded_words.clear();
}

void tensor_wait_stores() {
  const Call call;
  require_tcgen05(call.thread);
  meet_whole_warp(call.thread, end_transfers<&WarpTransfers::stores>, nullptr, "its warp at tcgen05.wait::st");
}

void tensor_fence_before_sync() {
  const Call call;
  require_tcgen05(call.thread);
  call.thread.warp->tensor.waited.acquire(call.thread.clock);
}

void tensor_fence_after_sync() {
  const Call call;
  require_tcgen05(call.thread);
  call.thread.clock_at_tensor_fence = call.thread.clock;
}

}  // namespace tile2cu::emulator
