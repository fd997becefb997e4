// Checks one access to memory: that it is in bounds, aligned, and ordered with the accesses it conflicts with.
#pragma once

#include "grid.h"
#include "races.h"

namespace tile2cu::emulator {

// Bounds are always checked, races only in an instrumented program. `address` may be in any kind of memory.
void check_range(RaceCheck& check, const volatile void* address, size_t bytes);

// An access that the thread itself makes.
void check_access(Thread& thread, const volatile void* address, size_t bytes, AccessKind kind, size_t alignment);

inline void touch_registers(Thread& thread, const volatile void* address, size_t bytes, bool writing) {
  if (!thread.fiber.holds(address)) {
    check_access(thread, address, bytes, writing ? AccessKind::write : AccessKind::read, 1);
  } else if (thread.registers.are_watched()) {
    thread.registers.touch(thread, address, bytes, writing);
  }
}

void require_alignment(const Thread& thread, const volatile void* address, size_t alignment, const char* what);
void require_own_shared(const Thread& thread, const void* address, size_t alignment, const char* what);
void require_global(const Thread& thread, const void* address, size_t alignment, const char* what);

}  // namespace tile2cu::emulator
