// CUDA's barriers, warp intrinsics, atomics and cache hints on the CPU. It includes the other intrinsics.
#pragma once

#include <device_launch_parameters.h>
#include <tile2cu/device/atomic.h>
#include <tile2cu/emulator/halves.h>
#include <tile2cu/emulator/integers.h>
#include <tile2cu/emulator/packed.h>
#include <tile2cu/emulator/rounded.h>
#include <tile2cu/emulator/spaces.h>
#include <time.h>

namespace tile2cu::emulator {

template <class T>
TILE2CU_WRAPPER auto shuffle_value(unsigned mask, T value, Shuffle mode, int argument, int width) {
  using Promoted = std::conditional_t<std::is_integral_v<T> && sizeof(T) < sizeof(int), int, T>;
  return from_bits<Promoted>(shuffle(mask, to_bits<Promoted>(value), mode, argument, width));
}

// The lanes of `mask` whose value is `wanted`.
TILE2CU_WRAPPER unsigned lanes_with(unsigned mask, uint64_t value, uint64_t wanted) {
  uint64_t values[32];
  const uint32_t lanes = exchange(mask, value, values);
  unsigned found = 0;
  for (int lane = 0; lane < 32; ++lane) {
    if ((lanes >> lane & 1) != 0 && values[lane] == wanted) found |= 1U << lane;
  }
  return found;
}

template <runtime::detail::Update U, class T>
TILE2CU_WRAPPER T reduce_lanes(unsigned mask, T value) {
  uint64_t values[32];
  uint32_t lanes = exchange(mask, to_bits(value), values);
  T result = from_bits<T>(values[__builtin_ctz(lanes)]);
  while ((lanes &= lanes - 1) != 0)
    result = runtime::detail::updated<U>(result, from_bits<T>(values[__builtin_ctz(lanes)]));
  return result;
}

inline uint64_t increment_bits(uint64_t old, uint64_t limit, uint64_t /*unused*/) { return old >= limit ? 0 : old + 1; }
inline uint64_t decrement_bits(uint64_t old, uint64_t limit, uint64_t /*unused*/) {
  return old == 0 || old > limit ? limit : old - 1;
}

// Such as __half2 and float4. Each element is an atomic of its own.
template <class T>
concept Vector = requires(T vector) { vector.y; };

template <Scope S, class T>
TILE2CU_WRAPPER T add_to_elements(T* pointer, T value) {
  value.x = runtime::atomic_add<Order::relaxed, S>(&pointer->x, value.x);
  value.y = runtime::atomic_add<Order::relaxed, S>(&pointer->y, value.y);
  if constexpr (requires { value.w; }) {
    value.z = runtime::atomic_add<Order::relaxed, S>(&pointer->z, value.z);
    value.w = runtime::atomic_add<Order::relaxed, S>(&pointer->w, value.w);
  }
  return value;
}

}  // namespace tile2cu::emulator

TILE2CU_WRAPPER void __syncthreads(std::source_location place = std::source_location::current()) {
  tile2cu::emulator::sync_block(false, place);
}
TILE2CU_WRAPPER int __syncthreads_count(int vote, std::source_location place = std::source_location::current()) {
  return tile2cu::emulator::sync_block(vote != 0, place);
}
TILE2CU_WRAPPER int __syncthreads_or(int vote, std::source_location place = std::source_location::current()) {
  return __syncthreads_count(vote, place) != 0 ? 1 : 0;
}
TILE2CU_WRAPPER int __syncthreads_and(int vote, std::source_location place = std::source_location::current()) {
  return __syncthreads_count(vote == 0 ? 1 : 0, place) == 0 ? 1 : 0;
}
TILE2CU_WRAPPER void __syncwarp(unsigned mask = ~0U) { tile2cu::emulator::sync_warp(mask); }
TILE2CU_WRAPPER void __threadfence() { tile2cu::emulator::fence(); }
TILE2CU_WRAPPER void __threadfence_block() { tile2cu::emulator::fence(); }
TILE2CU_WRAPPER void __threadfence_system() { tile2cu::emulator::fence(); }
TILE2CU_WRAPPER void __nanosleep(unsigned /*nanoseconds*/) { tile2cu::emulator::yield(); }
TILE2CU_WRAPPER void __trap() { tile2cu::emulator::trap(); }
TILE2CU_WRAPPER void __brkpt() { tile2cu::emulator::trap(); }
TILE2CU_WRAPPER void __prof_trigger(int /*counter*/) {}
TILE2CU_WRAPPER long long clock64() { return clock(); }
#if !__has_builtin(__builtin_assume)
TILE2CU_WRAPPER void __builtin_assume(bool /*condition*/) {}
#endif

#define TILE2CU_IS_IN(name, space)                                                          \
  TILE2CU_WRAPPER unsigned name(const void* pointer) {                                      \
    return tile2cu::emulator::space_of(pointer) == tile2cu::emulator::Space::space ? 1 : 0; \
  }
TILE2CU_IS_IN(__isGlobal, global)
TILE2CU_IS_IN(__isShared, shared)
TILE2CU_IS_IN(__isLocal, local)
#undef TILE2CU_IS_IN

TILE2CU_WRAPPER unsigned __activemask() { return tile2cu::emulator::active_mask(); }
TILE2CU_WRAPPER unsigned __ballot_sync(unsigned mask, int vote) {
  return tile2cu::emulator::lanes_with(mask, vote != 0 ? 1 : 0, 1);
}
TILE2CU_WRAPPER int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0 ? 1 : 0; }
TILE2CU_WRAPPER int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0 ? 1 : 0) == 0 ? 1 : 0; }

template <class T>
TILE2CU_WRAPPER unsigned __match_any_sync(unsigned mask, T value) {
  const uint64_t bits = tile2cu::emulator::to_bits(value);
  return tile2cu::emulator::lanes_with(mask, bits, bits);
}

template <class T>
TILE2CU_WRAPPER unsigned __match_all_sync(unsigned mask, T value, int* are_equal) {
  const unsigned lanes = __ballot_sync(mask, 1);
  *are_equal = __match_any_sync(mask, value) == lanes ? 1 : 0;
  return *are_equal != 0 ? lanes : 0;
}

TILE2CU_WRAPPER int __uni_sync(unsigned mask, int vote) {
  int are_equal = 0;
  __match_all_sync(mask, vote != 0 ? 1 : 0, &are_equal);
  return are_equal;
}

#define TILE2CU_SHUFFLE(name, mode)                                                                          \
  template <class T>                                                                                         \
  TILE2CU_WRAPPER auto name(unsigned mask, T value, int argument, int width = 32) {                          \
    return tile2cu::emulator::shuffle_value(mask, value, tile2cu::emulator::Shuffle::mode, argument, width); \
  }
TILE2CU_SHUFFLE(__shfl_sync, index)
TILE2CU_SHUFFLE(__shfl_up_sync, up)
TILE2CU_SHUFFLE(__shfl_down_sync, down)
TILE2CU_SHUFFLE(__shfl_xor_sync, butterfly)
#undef TILE2CU_SHUFFLE

#define TILE2CU_REDUCE(name, update)                                                               \
  template <class T>                                                                               \
  TILE2CU_WRAPPER T name(unsigned mask, T value) {                                                 \
    return tile2cu::emulator::reduce_lanes<tile2cu::runtime::detail::Update::update>(mask, value); \
  }
TILE2CU_REDUCE(__reduce_add_sync, add)
TILE2CU_REDUCE(__reduce_min_sync, min)
TILE2CU_REDUCE(__reduce_max_sync, max)
TILE2CU_REDUCE(__reduce_and_sync, bit_and)
TILE2CU_REDUCE(__reduce_or_sync, bit_or)
TILE2CU_REDUCE(__reduce_xor_sync, bit_xor)
#undef TILE2CU_REDUCE

#define TILE2CU_UPDATE(name, function, scope)                                                                    \
  template <class T>                                                                                             \
  TILE2CU_WRAPPER T name(T* pointer, std::type_identity_t<T> value) {                                            \
    return tile2cu::runtime::function<tile2cu::runtime::Order::relaxed, tile2cu::runtime::Scope::scope>(pointer, \
                                                                                                        value);  \
  }
#define TILE2CU_COUNT(name, function, scope)                                                              \
  TILE2CU_WRAPPER unsigned name(unsigned* pointer, unsigned limit) {                                      \
    using namespace tile2cu::emulator;                                                                    \
    return static_cast<unsigned>(                                                                         \
        tile2cu::emulator::atomic(pointer, {4, Order::relaxed, Scope::scope, true, function}, limit, 0)); \
  }
#define TILE2CU_ATOMICS(suffix, scope)                                                                                 \
  TILE2CU_UPDATE(atomicAdd##suffix, atomic_add, scope)                                                                 \
  template <tile2cu::emulator::Vector T>                                                                               \
  TILE2CU_WRAPPER T atomicAdd##suffix(T* pointer, std::type_identity_t<T> value) {                                     \
    return tile2cu::emulator::add_to_elements<tile2cu::runtime::Scope::scope>(pointer, value);                         \
  }                                                                                                                    \
  TILE2CU_UPDATE(atomicSub##suffix, atomic_sub, scope)                                                                 \
  TILE2CU_UPDATE(atomicAnd##suffix, atomic_and, scope)                                                                 \
  TILE2CU_UPDATE(atomicOr##suffix, atomic_or, scope)                                                                   \
  TILE2CU_UPDATE(atomicXor##suffix, atomic_xor, scope)                                                                 \
  TILE2CU_UPDATE(atomicMax##suffix, atomic_max, scope)                                                                 \
  TILE2CU_UPDATE(atomicMin##suffix, atomic_min, scope)                                                                 \
  TILE2CU_UPDATE(atomicExch##suffix, atomic_exchange, scope)                                                           \
  TILE2CU_COUNT(atomicInc##suffix, increment_bits, scope)                                                              \
  TILE2CU_COUNT(atomicDec##suffix, decrement_bits, scope)                                                              \
  template <class T>                                                                                                   \
  TILE2CU_WRAPPER T atomicCAS##suffix(T* pointer, std::type_identity_t<T> expected, std::type_identity_t<T> desired) { \
    return tile2cu::runtime::atomic_compare_exchange<tile2cu::runtime::Order::relaxed,                                 \
                                                     tile2cu::runtime::Scope::scope>(pointer, expected, desired);      \
  }
TILE2CU_ATOMICS(, device)
TILE2CU_ATOMICS(_block, block)
TILE2CU_ATOMICS(_system, system)
#undef TILE2CU_ATOMICS
#undef TILE2CU_COUNT
#undef TILE2CU_UPDATE

// Cache hints change nothing here.
#define TILE2CU_HINTED_LOAD(name)            \
  template <class T>                         \
  TILE2CU_WRAPPER T name(const T* pointer) { \
    return *pointer;                         \
  }
#define TILE2CU_HINTED_STORE(name)                                       \
  template <class T>                                                     \
  TILE2CU_WRAPPER void name(T* pointer, std::type_identity_t<T> value) { \
    *pointer = value;                                                    \
  }
TILE2CU_HINTED_LOAD(__ldg)
TILE2CU_HINTED_LOAD(__ldca)
TILE2CU_HINTED_LOAD(__ldcg)
TILE2CU_HINTED_LOAD(__ldcs)
TILE2CU_HINTED_LOAD(__ldlu)
TILE2CU_HINTED_STORE(__stwb)
TILE2CU_HINTED_STORE(__stwt)
TILE2CU_HINTED_STORE(__stcg)
TILE2CU_HINTED_STORE(__stcs)
#undef TILE2CU_HINTED_STORE
#undef TILE2CU_HINTED_LOAD

// It fetches anew each time, so programs poll with it.
template <class T>
TILE2CU_WRAPPER T __ldcv(const T* pointer) {
  if constexpr (std::is_arithmetic_v<T>) {
    return tile2cu::runtime::atomic_load<tile2cu::runtime::Order::relaxed, tile2cu::runtime::Scope::system>(pointer);
  } else {
    return *pointer;
  }
}
