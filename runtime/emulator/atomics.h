#pragma once

#include "grid.h"

namespace tile2cu::emulator {

// Lets others run, then checks the access. The operation itself must follow at once, then `finish_atomic`.
void start_atomic(Thread& thread, const volatile void* address, size_t bytes, Scope scope, bool writing);

// What an atomic has done, for the threads that synchronise through its address.
struct AtomicEffect {
  Order order;
  bool has_read;
  bool has_written;
  bool has_changed;
};
void finish_atomic(Thread& thread, const volatile void* address, AtomicEffect effect);

void memory_fence(Thread& thread);

// As global memory adds floats: subnormal terms and sums count as zero.
void add_float(void* sum, const void* term);

}  // namespace tile2cu::emulator
