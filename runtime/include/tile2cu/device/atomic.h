// Atomics on global or shared memory. Each update gives the old value.
#pragma once

#include <tile2cu/device/types.h>

#ifdef TILE2CU_ON_CPU
#include <tile2cu/emulator/atomic.h>
#else
#include <tile2cu/device/ptx/atomic.h>
#endif

namespace tile2cu::runtime {

#define TILE2CU_ATOMIC_UPDATE(name, update)                                     \
  template <Order O, Scope S, class T>                                          \
  TILE2CU_WRAPPER T name(T* pointer, std::type_identity_t<T> value) {           \
    return detail::atomic_update<detail::Update::update, O, S>(pointer, value); \
  }

TILE2CU_ATOMIC_UPDATE(atomic_add, add)
TILE2CU_ATOMIC_UPDATE(atomic_and, bit_and)
TILE2CU_ATOMIC_UPDATE(atomic_or, bit_or)
TILE2CU_ATOMIC_UPDATE(atomic_xor, bit_xor)
TILE2CU_ATOMIC_UPDATE(atomic_max, max)
TILE2CU_ATOMIC_UPDATE(atomic_min, min)
TILE2CU_ATOMIC_UPDATE(atomic_exchange, exchange)

#undef TILE2CU_ATOMIC_UPDATE

template <Order O, Scope S, class T>
TILE2CU_WRAPPER T atomic_sub(T* pointer, std::type_identity_t<T> value) {
  if constexpr (std::is_integral_v<T>) {
    return runtime::atomic_add<O, S>(pointer, static_cast<T>(0 - static_cast<uint64_t>(value)));
  } else if constexpr (std::is_class_v<T>) {
    return runtime::atomic_add<O, S>(pointer, T(-static_cast<float>(value)));
  } else {
    return runtime::atomic_add<O, S>(pointer, -value);
  }
}

// Relaxed additions to N neighbouring floats or halves in global memory, as one instruction of sm_90. The address is a
// multiple of their size. Only the first `count` are made; the count may be negative or above N.
template <int N, Scope S, class T, class Count = int>
TILE2CU_WRAPPER void atomic_add_vector(T* to, const std::type_identity_t<T>* registers, Count count = N) {
  if (count >= Count{N}) return detail::add_vector<N, S>(to, registers);
  TILE2CU_UNROLLED
  for (int i = 0; i < N - 1; ++i) {
    if (static_cast<Count>(i) < count) runtime::atomic_add<Order::relaxed, S>(to + i, registers[i]);
  }
}

// The same at any address, in pairs where the whole vector is not aligned.
template <int N, Scope S, class T, class Count = int>
TILE2CU_WRAPPER void atomic_add_cut(T* to, const std::type_identity_t<T>* registers, Count count = N) {
  const auto position = reinterpret_cast<uintptr_t>(to) / sizeof(T);
  if (count < Count{N} || position % N == 0) return runtime::atomic_add_vector<N, S>(to, registers, count);
  const auto add_pairs_from = [&](int first) {
    TILE2CU_UNROLLED
    for (int i = first; i + 2 <= N; i += 2) detail::add_vector<2, S>(to + i, registers + i);
  };
  if (position % 2 == 0) return add_pairs_from(0);
  runtime::atomic_add<Order::relaxed, S>(to, registers[0]);
  add_pairs_from(1);
  runtime::atomic_add<Order::relaxed, S>(to + N - 1, registers[N - 1]);
}

}  // namespace tile2cu::runtime
