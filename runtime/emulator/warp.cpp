// Meetings of warps and warpgroups, shuffles and votes.
#include <algorithm>
#include <bit>

#include "sync.h"

namespace tile2cu::emulator {
namespace {

template <class Function>
void for_each_lane(Warp& warp, uint32_t lanes, Function function) {
  for (; lanes != 0; lanes &= lanes - 1) function(warp.lanes[std::countr_zero(lanes)]);
}

void end_meeting(Warp& warp, size_t position, uint32_t running_lanes) {
  const Warp::Meeting meeting = warp.meetings[position];
  warp.meetings.erase(warp.meetings.begin() + static_cast<ptrdiff_t>(position));
  meeting.instruction(warp, meeting.arrived);
  const uint32_t waiting = meeting.arrived & ~running_lanes;
  if (waiting == 0) return;
  warp.ready |= waiting;
  warp.lanes[std::countr_zero(waiting)].wake();
}

bool is_due(const Warp& warp, const Warp::Meeting& meeting) {
  return (meeting.mask & warp.live & ~meeting.arrived) == 0;
}

void order_memory(Warp& warp, uint32_t lanes) {
  Arrivals arrivals;
  for_each_lane(warp, lanes, [&](Thread& lane) { lane.release(arrivals); });
  const ClockRef clock = arrivals.take();
  for_each_lane(warp, lanes, [&](Thread& lane) { lane.clock = clock; });
}

struct ShuffleOperands {
  uint64_t value;
  int source;
  uint64_t result;
};

void do_shuffle(Warp& warp, uint32_t lanes) {
  for_each_lane(warp, lanes, [&](Thread& lane) {
    auto& operands = operands_of<ShuffleOperands>(lane);
    const bool takes_part = (lanes >> operands.source & 1) != 0;
    operands.result = takes_part ? operands_of<ShuffleOperands>(warp.lanes[operands.source]).value : ~uint64_t{0};
  });
}

int source_lane(int lane, Shuffle mode, int argument, int width) {
  const int first = lane / width * width;
  argument &= kWarpSize - 1;
  if (mode == Shuffle::index) return first + argument % width;
  if (mode == Shuffle::up) return lane - argument >= first ? lane - argument : lane;
  const int source = mode == Shuffle::down ? lane + argument : lane ^ argument;
  return source < first + width ? source : lane;
}

struct ExchangeOperands {
  uint64_t value;
  uint64_t* values;
  uint32_t lanes;
};

void do_exchange(Warp& warp, uint32_t lanes) {
  uint64_t values[kWarpSize] = {};
  for_each_lane(warp, lanes, [&](Thread& lane) { values[lane.lane()] = operands_of<ExchangeOperands>(lane).value; });
  for_each_lane(warp, lanes, [&](Thread& lane) {
    auto& operands = operands_of<ExchangeOperands>(lane);
    std::copy_n(values, kWarpSize, operands.values);
    operands.lanes = lanes;
  });
}

}  // namespace

void meet_warp(Thread& thread, uint32_t mask, WarpInstruction instruction, void* operands, const char* reason) {
  Warp& warp = *thread.warp;
  const uint32_t own = 1U << thread.lane();
  if ((mask & own) == 0) fault(thread, format("the mask 0x%x leaves out the lane that uses it", mask));
  thread.operands = operands;
  size_t position = 0;
  while (position < warp.meetings.size() &&
         (warp.meetings[position].mask != mask || warp.meetings[position].instruction != instruction))
    ++position;
  if (position == warp.meetings.size()) warp.meetings.push_back({instruction, mask, 0});
  warp.meetings[position].arrived |= own;
  if (is_due(warp, warp.meetings[position])) {
    end_meeting(warp, position, own);
  } else {
    thread.suspend_until_woken(reason);
  }
}

void meet_whole_warp(Thread& thread, WarpInstruction instruction, void* operands, const char* reason) {
  struct Whole {
    WarpInstruction instruction;
    void* operands;
  } whole{instruction, operands};
  meet_warp(
      thread, ~0U,
      [](Warp& warp, uint32_t lanes) {
        const Thread& first = warp.lanes[std::countr_zero(lanes)];
        const WarpInstruction common = operands_of<Whole>(first).instruction;
        bool agree = lanes == ~0U;
        for_each_lane(warp, lanes, [&](Thread& lane) {
          agree = agree && operands_of<Whole>(lane).instruction == common;
          lane.operands = operands_of<Whole>(lane).operands;
        });
        if (!agree)
          fault_at({address_of(first.site)},
                   "all 32 lanes of the warp of " + describe(first) + " must execute this instruction together");
        common(warp, lanes);
      },
      &whole, reason);
}

void end_due_meetings(Warp& warp) {
  for (size_t position = warp.meetings.size(); position-- > 0;) {
    if (is_due(warp, warp.meetings[position])) end_meeting(warp, position, 0);
  }
}

Warpgroup& warpgroup_of(Thread& thread) {
  require_arch(thread, 900, "a warpgroup instruction");
  const size_t position = thread.number / kWarpgroupSize;
  if (position >= thread.block->warpgroups.size()) fault(thread, "a warpgroup instruction needs four whole warps");
  return thread.block->warpgroups[position];
}

void meet_warpgroup(Thread& thread, void (*instruction)(Warpgroup&), void* operands, const char* reason) {
  Warpgroup& warpgroup = warpgroup_of(thread);
  if (warpgroup.arrived > 0 && warpgroup.instruction != instruction) {
    fault(thread, "the threads of a warpgroup execute different warpgroup instructions");
  }
  warpgroup.instruction = instruction;
  thread.operands = operands;
  if (++warpgroup.arrived < kWarpgroupSize) return thread.suspend_until_woken(reason);
  warpgroup.arrived = 0;
  instruction(warpgroup);
  for (int i = 0; i < kWarpgroupSize; ++i) {
    if (&warpgroup.threads[i] != &thread) warpgroup.threads[i].wake();
  }
}

void sync_warp(uint32_t mask) {
  const Call call;
  meet_warp(call.thread, mask, order_memory, nullptr, "its warp at a warp barrier");
}

uint64_t shuffle(uint32_t mask, uint64_t value, Shuffle mode, int argument, int width) {
  const Call call;
  if (width < 1 || width > kWarpSize || (width & (width - 1)) != 0) {
    fault(call.thread, format("a shuffle's width is a power of two up to 32, not %d", width));
  }
  ShuffleOperands operands{value, source_lane(call.thread.lane(), mode, argument, width), 0};
  meet_warp(call.thread, mask, do_shuffle, &operands, "its warp at a shuffle");
  return operands.result;
}

uint32_t exchange(uint32_t mask, uint64_t value, uint64_t (&values)[32]) {
  const Call call;
  ExchangeOperands operands{value, values, 0};
  meet_warp(call.thread, mask, do_exchange, &operands, "its warp at a vote");
  return operands.lanes;
}

// The lanes that reach the same call while the others have had time to.
uint32_t active_mask() {
  const Call call;
  Thread& thread = call.thread;
  Warp& warp = *thread.warp;
  uint32_t mask = 0;
  thread.operands = &mask;
  warp.asking_for_mask |= 1U << thread.lane();
  for (int turn = 0; turn < 2; ++turn) thread.yield();
  if (mask != 0) return mask;
  for_each_lane(warp, warp.asking_for_mask, [&](Thread& lane) {
    if (lane.site == thread.site) mask |= 1U << lane.lane();
  });
  warp.asking_for_mask &= ~mask;
  for_each_lane(warp, mask, [&](Thread& lane) { operands_of<uint32_t>(lane) = mask; });
  return mask;
}

}  // namespace tile2cu::emulator
