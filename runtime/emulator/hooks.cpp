// What -fsanitize=thread calls before each access. These stand in for the sanitizer's runtime.
#include <cstring>

#include "access.h"
#include "atomics.h"

namespace tile2cu::emulator {
namespace {

[[gnu::noinline]] void check_in_kernel(const void* address, size_t bytes, bool writing, size_t alignment,
                                       const void* caller) {
  if (!settings.checks_wanted) return;
  const Call call(running, caller);
  check_access(call.thread, address, bytes, writing ? AccessKind::write : AccessKind::read, alignment);
}

[[gnu::always_inline]] inline void on_access(const void* address, size_t bytes, bool writing, size_t alignment) {
  const Thread* thread = running;
  if (thread == nullptr || (thread->fiber.holds(address) && !thread->registers.are_watched())) return;
  check_in_kernel(address, bytes, writing, alignment, __builtin_return_address(0));
}

// Kernels use volatile accesses as relaxed atomics. Whether a store changes anything is not known before it.
[[gnu::always_inline]] inline void on_volatile(const void* address, size_t bytes, bool writing) {
  if (running == nullptr || running->fiber.holds(address)) return;
  const Call call;
  start_atomic(call.thread, address, bytes, Scope::system, writing);
  finish_atomic(call.thread, address, {Order::relaxed, !writing, writing, writing});
}

Order order_of(int memory_order) {
  if (memory_order == __ATOMIC_RELAXED) return Order::relaxed;
  if (memory_order == __ATOMIC_RELEASE) return Order::release;
  return memory_order < __ATOMIC_RELEASE ? Order::acquire : Order::acq_rel;
}

// Host code has atomics too, and those must be real.
template <class T, class Operation>
[[gnu::always_inline]] inline T on_atomic(const volatile T* address, int order, bool reading, bool writing,
                                          Operation operation) {
  if (running == nullptr) return operation();
  const Call call;
  start_atomic(call.thread, address, sizeof(T), Scope::system, writing);
  const T old = *address;
  const T result = operation();
  finish_atomic(call.thread, address, {order_of(order), reading, writing, *address != old});
  return result;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, bugprone-macro-parentheses)
extern "C" {

void __tsan_init() { settings.instrumented = true; }
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void* /*address*/) {}
void __tsan_vptr_update(void* /*address*/, void* /*value*/) {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}

// The compilers call an access aligned from 8 bytes on.
#define TILE2CU_ACCESS_HOOKS(name, bytes, writing)                                                        \
  void __tsan_##name##bytes(void* address) { on_access(address, bytes, writing, bytes < 8 ? bytes : 8); } \
  void __tsan_unaligned_##name##bytes(void* address) { on_access(address, bytes, writing, 1); }           \
  void __tsan_volatile_##name##bytes(void* address) { on_volatile(address, bytes, writing); }             \
  void __tsan_unaligned_volatile_##name##bytes(void* address) { on_volatile(address, bytes, writing); }
#define TILE2CU_SIZED_HOOKS(bytes) TILE2CU_ACCESS_HOOKS(read, bytes, false) TILE2CU_ACCESS_HOOKS(write, bytes, true)

TILE2CU_SIZED_HOOKS(1)
TILE2CU_SIZED_HOOKS(2)
TILE2CU_SIZED_HOOKS(4)
TILE2CU_SIZED_HOOKS(8)
TILE2CU_SIZED_HOOKS(16)

void __tsan_read_range(void* address, size_t bytes) { on_access(address, bytes, false, 1); }
void __tsan_write_range(void* address, size_t bytes) { on_access(address, bytes, true, 1); }

void* __tsan_memset(void* to, int value, size_t bytes) {
  on_access(to, bytes, true, 1);
  return std::memset(to, value, bytes);
}

void* __tsan_memmove(void* to, const void* from, size_t bytes) {
  on_access(from, bytes, false, 1);
  on_access(to, bytes, true, 1);
  return std::memmove(to, from, bytes);
}

[[gnu::alias("__tsan_memmove")]] void* __tsan_memcpy(void* to, const void* from, size_t bytes);

#define TILE2CU_UPDATE_HOOK(T, bits, name, builtin)                                                          \
  T __tsan_atomic##bits##_##name(volatile T* address, T value, int order) {                                  \
    return on_atomic(address, order, true, true, [&] { return builtin(address, value, __ATOMIC_SEQ_CST); }); \
  }
#define TILE2CU_ATOMIC_HOOKS(T, bits)                                                                              \
  T __tsan_atomic##bits##_load(const volatile T* address, int order) {                                             \
    return on_atomic(address, order, true, false, [&] { return __atomic_load_n(address, __ATOMIC_SEQ_CST); });     \
  }                                                                                                                \
  void __tsan_atomic##bits##_store(volatile T* address, T value, int order) {                                      \
    on_atomic(address, order, false, true, [&] { return __atomic_exchange_n(address, value, __ATOMIC_SEQ_CST); }); \
  }                                                                                                                \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* address, T expected, T desired, int order, int) {       \
    return on_atomic(address, order, true, true,                                                                   \
                     [&] { return __sync_val_compare_and_swap(address, expected, desired); });                     \
  }                                                                                                                \
  int __tsan_atomic##bits##_compare_exchange_strong(volatile T* address, T* expected, T desired, int order, int) { \
    const T found = __tsan_atomic##bits##_compare_exchange_val(address, *expected, desired, order, order);         \
    return std::exchange(*expected, found) == found;                                                               \
  }                                                                                                                \
  int __tsan_atomic##bits##_compare_exchange_weak(volatile T* address, T* expected, T desired, int order, int) {   \
    return __tsan_atomic##bits##_compare_exchange_strong(address, expected, desired, order, order);                \
  }                                                                                                                \
  TILE2CU_UPDATE_HOOK(T, bits, exchange, __atomic_exchange_n)                                                      \
  TILE2CU_UPDATE_HOOK(T, bits, fetch_add, __atomic_fetch_add)                                                      \
  TILE2CU_UPDATE_HOOK(T, bits, fetch_sub, __atomic_fetch_sub)                                                      \
  TILE2CU_UPDATE_HOOK(T, bits, fetch_and, __atomic_fetch_and)                                                      \
  TILE2CU_UPDATE_HOOK(T, bits, fetch_or, __atomic_fetch_or)                                                        \
  TILE2CU_UPDATE_HOOK(T, bits, fetch_xor, __atomic_fetch_xor)

TILE2CU_ATOMIC_HOOKS(uint8_t, 8)
TILE2CU_ATOMIC_HOOKS(uint16_t, 16)
TILE2CU_ATOMIC_HOOKS(uint32_t, 32)
TILE2CU_ATOMIC_HOOKS(uint64_t, 64)

void __tsan_atomic_signal_fence(int /*order*/) {}

void __tsan_atomic_thread_fence(int /*order*/) {
  if (running != nullptr) fence();
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace tile2cu::emulator
