#include "atomics.h"

#include <tile2cu/emulator/spaces.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "access.h"

namespace tile2cu::emulator {
namespace {

using runtime::detail::acquires;
using runtime::detail::releases;

// What a write with this order passes on.
ClockRef released_by(Thread& thread, Order order) {
  Stamp stamp = thread.now();
  if (releases(order)) {
    ++thread.time;
    return Clock::join(thread.clock, Clock::of({stamp}));
  }
  stamp.time = thread.time_at_fence;
  return stamp.time == 0 ? nullptr : Clock::join(thread.clock_at_fence, Clock::of({stamp}));
}

void synchronise(Thread& thread, uintptr_t address, AtomicEffect effect) {
  auto& released = thread.grid->released_by_atomics;
  const auto found = released.find(address);
  const ClockRef seen = effect.has_read && found != released.end() ? found->second : nullptr;
  ClockRef& known = acquires(effect.order) ? thread.clock : thread.seen_by_atomics;
  known = Clock::join(known, seen);
  if (!effect.has_written) return;
  // An update continues the chain of releases that it has read; a store starts a new one.
  if (ClockRef passed = Clock::join(seen, released_by(thread, effect.order))) {
    released[address] = std::move(passed);
  } else if (found != released.end()) {
    released.erase(found);
  }
}

bool lies_in_shared(const Thread& thread, const volatile void* address) {
  return SharedWindow::is_shared(address) || thread.grid->array_pool.holds(address);
}

// Of a float. The sign stays.
uint64_t flushed_bits(uint64_t bits) {
  constexpr uint64_t kExponent = 0x7F800000, kSign = 0x80000000;
  return (bits & kExponent) == 0 ? bits & kSign : bits;
}

}  // namespace

Space space_of(const volatile void* address) {
  const Call call;
  if (lies_in_shared(call.thread, address)) return Space::shared;
  return call.thread.fiber.holds(address) ? Space::local : Space::global;
}

void start_atomic(Thread& thread, const volatile void* address, size_t bytes, Scope scope, bool writing) {
  using enum AccessKind;
  thread.yield();
  // On shared memory, atomics of any scope reach the cluster.
  const bool only_block = scope == Scope::block && !SharedWindow::is_shared(address);
  const AccessKind wide = writing ? atomic_write : atomic_read;
  const AccessKind narrow = writing ? block_atomic_write : block_atomic_read;
  check_access(thread, address, bytes, only_block ? narrow : wide, bytes);
}

void finish_atomic(Thread& thread, const volatile void* address, AtomicEffect effect) {
  auto& recent = thread.recent_atomics;
  if (std::find(recent.begin(), recent.end(), address) == recent.end()) {
    *std::shift_left(recent.begin(), recent.end(), 1) = address;
  } else {
    ++thread.grid->idle_polls;
  }
  if (effect.has_changed) thread.grid->note_progress();
  if (settings.checks()) synchronise(thread, reinterpret_cast<uintptr_t>(address), effect);
}

void memory_fence(Thread& thread) {
  thread.clock = Clock::join(thread.clock, std::exchange(thread.seen_by_atomics, nullptr));
  thread.clock_at_fence = thread.clock;
  thread.time_at_fence = thread.time++;
}

uint64_t atomic(const volatile void* address, Atomic operation, uint64_t first, uint64_t second) {
  const Call call;
  const bool writing = operation.update != nullptr;
  start_atomic(call.thread, address, operation.bytes, operation.scope, writing);
  void* memory = const_cast<void*>(address);
  uint64_t old = 0;
  std::memcpy(&old, memory, operation.bytes);
  uint64_t updated = old;
  if (writing) {
    updated = operation.adds_floats && !lies_in_shared(call.thread, address)
                  ? flushed_bits(operation.update(flushed_bits(old), flushed_bits(first), second))
                  : operation.update(old, first, second);
    std::memcpy(memory, &updated, operation.bytes);
  }
  finish_atomic(call.thread, address, {operation.order, operation.reads, writing, updated != old});
  return old;
}

void check_vector_atomic(const void* address, size_t bytes) {
  const Call call;
  require_arch(call.thread, 900, "a vector atomic");
  require_global(call.thread, address, bytes, "vector atomic");
}

void add_float(void* sum, const void* term) {
  const auto flushed = [](const void* number) {
    uint32_t bits = 0;
    std::memcpy(&bits, number, sizeof(bits));
    return std::bit_cast<float>(static_cast<uint32_t>(flushed_bits(bits)));
  };
  const float exact = flushed(sum) + flushed(term), result = flushed(&exact);
  std::memcpy(sum, &result, sizeof(result));
}

void fence() {
  const Call call;
  memory_fence(call.thread);
}

}  // namespace tile2cu::emulator
