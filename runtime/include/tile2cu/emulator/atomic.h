// The atomics of device/ptx, for the CPU. Each lets other threads and blocks run first.
#pragma once

#include <tile2cu/emulator/calls.h>

namespace tile2cu::emulator {

template <class T>
TILE2CU_WRAPPER uint64_t to_bits(T value) {
  return runtime::detail::reinterpret<runtime::detail::Bits<sizeof(T)>>(value);
}

template <class T>
TILE2CU_WRAPPER T from_bits(uint64_t bits) {
  return runtime::detail::reinterpret<T>(static_cast<runtime::detail::Bits<sizeof(T)>>(bits));
}

template <runtime::detail::Update U, class T>
uint64_t update_bits(uint64_t old, uint64_t value, uint64_t /*unused*/) {
  return to_bits(runtime::detail::updated<U>(from_bits<T>(old), from_bits<T>(value)));
}

inline uint64_t replace_bits(uint64_t /*old*/, uint64_t value, uint64_t /*unused*/) { return value; }

inline uint64_t replace_equal_bits(uint64_t old, uint64_t expected, uint64_t desired) {
  return old == expected ? desired : old;
}

}  // namespace tile2cu::emulator

namespace tile2cu::runtime {

namespace detail {

template <Update U, Order O, Scope S, class T>
TILE2CU_WRAPPER T atomic_update(T* pointer, T value) {
  using namespace emulator;
  const Atomic operation{sizeof(T), O, S, true, update_bits<U, T>, U == Update::add && std::is_same_v<T, float>};
  return from_bits<T>(emulator::atomic(pointer, operation, to_bits(value), 0));
}

template <int N, Scope S, class T>
TILE2CU_WRAPPER void add_vector(T* to, const T* values) {
  emulator::check_vector_atomic(to, N * sizeof(T));
  for (int i = 0; i < N; ++i) atomic_update<Update::add, Order::relaxed, S>(to + i, values[i]);
}

}  // namespace detail

template <Order O, Scope S, class T>
TILE2CU_WRAPPER T atomic_load(const T* pointer) {
  return emulator::from_bits<T>(emulator::atomic(pointer, {sizeof(T), O, S, true, nullptr}, 0, 0));
}

template <Order O, Scope S, class T>
TILE2CU_WRAPPER void atomic_store(T* pointer, std::type_identity_t<T> value) {
  emulator::atomic(pointer, {sizeof(T), O, S, false, emulator::replace_bits}, emulator::to_bits(value), 0);
}

template <Order O, Scope S, class T>
TILE2CU_WRAPPER T atomic_compare_exchange(T* pointer, std::type_identity_t<T> expected,
                                          std::type_identity_t<T> desired) {
  using namespace emulator;
  return from_bits<T>(
      emulator::atomic(pointer, {sizeof(T), O, S, true, replace_equal_bits}, to_bits(expected), to_bits(desired)));
}

}  // namespace tile2cu::runtime
