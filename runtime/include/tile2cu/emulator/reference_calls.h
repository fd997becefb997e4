// What the reference needs of the emulator library beyond calls.h. There a block is one fiber, which can fork.
#pragma once

#include <tile2cu/emulator/calls.h>

namespace tile2cu::emulator {

// Poisoned memory. The blocks of a cluster match their arrays by type, line and order.
void* begin_shared_array(const void* type, int line, size_t bytes);
void end_shared_array(const void* elements);
void* peer_array(const void* elements, int rank);

struct Task {
  const void* function;
  void (*run)(const void* function, int number);
};

// These two return when all that they started has ended.
void run_roles(const Task* roles, int count);
void run_threads(const Task& task, int threads);
void join_threads();

struct Channel {
  unsigned handle;
  int depth;
  int readers;
  size_t item_bytes;
};

unsigned open_channel();
void push(const Channel& channel, const void* item);
void pop(const Channel& channel, void* item);

}  // namespace tile2cu::emulator
