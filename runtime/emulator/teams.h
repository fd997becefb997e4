// On the reference a block is one fiber. It forks a team for the roles of a specialize or the threads of a per_thread.
#pragma once

#include <tile2cu/emulator/reference_calls.h>

#include <map>

#include "grid.h"

namespace tile2cu::emulator {

// A channel, while the roles that use it run.
struct Queue {
  struct Item {
    std::vector<char> bytes;
    Trace pushed_at;
    int readers_left;
  };

  std::deque<Item> items;
  uint64_t removed = 0;
  std::map<const Thread*, uint64_t> popped;  // by each reader
  std::vector<Thread*> waiters;
};

struct Team {
  enum class Kind { roles, threads };

  Kind kind;
  Thread* parent;
  const Task* tasks;  // one for each role, or one for all threads
  int size;
  int live = size;
  std::unique_ptr<Thread[]> members = std::make_unique<Thread[]>(size);
  std::vector<Warp> warps{};
  std::vector<Thread*> at_barrier{};
  std::map<unsigned, Queue> queues{};  // by handle

  int position_of(const Thread& member) const { return static_cast<int>(&member - members.get()); }
};

}  // namespace tile2cu::emulator
