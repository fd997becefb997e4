// Atomics. Updates use CUDA's relaxed intrinsics, for which nvcc infers the address space, between fences.
#pragma once

#include <tile2cu/device/ptx/assembly.h>

namespace tile2cu::runtime {

namespace detail {

template <bool Needed, Scope S>
TILE2CU_WRAPPER void fence_if() {
  using Suffix = Pasted<Text(suffix(S))>;
  if constexpr (Needed) asm volatile("fence.acq_rel%0;" ::"C"(Suffix::text) : "memory");
}

template <Order O, Scope S, size_t Bytes>
using AccessSuffix =
    Pasted<Text(suffix(O), suffix(S), Bytes == 1 ? ".u8" : (Bytes == 2 ? ".u16" : (Bytes == 4 ? ".u32" : ".u64")))>;

#define TILE2CU_SCOPED(function, ...)        \
  if constexpr (S == Scope::block) {         \
    return function##_block(__VA_ARGS__);    \
  } else if constexpr (S == Scope::device) { \
    return function(__VA_ARGS__);            \
  } else {                                   \
    return function##_system(__VA_ARGS__);   \
  }

template <Update U, Scope S, class T>
TILE2CU_WRAPPER T native_update(T* pointer, T value) {
  if constexpr (U == Update::add) {
    TILE2CU_SCOPED(atomicAdd, pointer, value)
  } else if constexpr (U == Update::bit_and) {
    TILE2CU_SCOPED(atomicAnd, pointer, value)
  } else if constexpr (U == Update::bit_or) {
    TILE2CU_SCOPED(atomicOr, pointer, value)
  } else if constexpr (U == Update::bit_xor) {
    TILE2CU_SCOPED(atomicXor, pointer, value)
  } else if constexpr (U == Update::max) {
    TILE2CU_SCOPED(atomicMax, pointer, value)
  } else if constexpr (U == Update::min) {
    TILE2CU_SCOPED(atomicMin, pointer, value)
  } else {
    TILE2CU_SCOPED(atomicExch, pointer, value)
  }
}

template <Scope S, class Word>
TILE2CU_WRAPPER Word native_compare_exchange(Word* pointer, Word expected, Word desired) {
  TILE2CU_SCOPED(atomicCAS, pointer, expected, desired)
}

#undef TILE2CU_SCOPED

// The integer types for which the intrinsics are declared.
template <class T>
using UnsignedWord = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
template <class T>
using SignedWord = std::conditional_t<sizeof(T) == 8, long long, int>;

// For what the hardware lacks: compare and swap on the word that holds the element.
template <Scope S, class T, class Function>
TILE2CU_WRAPPER T update_by_retrying(T* pointer, Function function) {
  using Word = UnsignedWord<T>;
  using Element = Bits<sizeof(T)>;
  const unsigned byte = reinterpret_cast<uintptr_t>(pointer) % sizeof(Word);
  Word* word = reinterpret_cast<Word*>(reinterpret_cast<char*>(pointer) - byte);
  const Word others = ~(Word{static_cast<Element>(-1)} << 8 * byte);
  for (Word seen = *static_cast<volatile Word*>(word);;) {
    const T old = reinterpret<T>(static_cast<Element>(seen >> 8 * byte));
    const Word wanted = (seen & others) | Word{reinterpret<Element>(function(old))} << 8 * byte;
    const Word found = native_compare_exchange<S>(word, seen, wanted);
    if (found == seen) return old;
    seen = found;
  }
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
template <class T>
constexpr bool kHas16BitAdd = std::is_same_v<T, __half>;
#else
template <class T>
constexpr bool kHas16BitAdd = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;
#endif

// Floats without a sign are ordered as their bits are as signed integers, and those with one the other way round as
// unsigned ones. Only a NaN, which must lose, takes the slow way.
template <Update U, Scope S, class T>
TILE2CU_WRAPPER T floating_extremum(T* pointer, T value) {
  using Signed = SignedWord<T>;
  using Unsigned = UnsignedWord<T>;
  constexpr Update kOpposite = U == Update::max ? Update::min : Update::max;
  const auto bits = reinterpret<Signed>(value);
  if (value == value) {
    const auto old = bits >= 0 ? native_update<U, S>(reinterpret_cast<Signed*>(pointer), bits)
                               : static_cast<Signed>(native_update<kOpposite, S>(reinterpret_cast<Unsigned*>(pointer),
                                                                                 static_cast<Unsigned>(bits)));
    const T found = reinterpret<T>(old);
    if (found == found || (old < 0) == (U == Update::max)) return found;
  }
  return update_by_retrying<S>(pointer, [value](T old) { return updated<U>(old, value); });
}

template <Update U, Scope S, class T>
TILE2CU_WRAPPER T relaxed_update(T* pointer, T value) {
  if constexpr (sizeof(T) >= 4 && (std::is_integral_v<T> || U == Update::exchange)) {
    constexpr bool kSigned = std::is_signed_v<T> && (U == Update::max || U == Update::min);
    using Word = std::conditional_t<kSigned, SignedWord<T>, UnsignedWord<T>>;
    return reinterpret<T>(native_update<U, S>(reinterpret_cast<Word*>(pointer), reinterpret<Word>(value)));
  } else if constexpr (U == Update::add && std::is_floating_point_v<T>) {
    return native_update<U, S>(pointer, value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return floating_extremum<U, S>(pointer, value);
  } else if constexpr (U == Update::add && kHas16BitAdd<T>) {
    using Suffix = Pasted<Text(suffix(S), ".add.noftz", suffix(operand_of<T>()))>;
    uint16_t old;
    asm volatile("atom.relaxed%1 %0, [%2], %3;"
                 : "=h"(old)
                 : "C"(Suffix::text), "l"(pointer), "h"(reinterpret<uint16_t>(value))
                 : "memory");
    return reinterpret<T>(old);
  } else {
    return update_by_retrying<S>(pointer, [value](T old) { return updated<U>(old, value); });
  }
}

template <Update U, Order O, Scope S, class T>
TILE2CU_WRAPPER T atomic_update(T* pointer, T value) {
  fence_if<releases(O), S>();
  const T old = relaxed_update<U, S>(pointer, value);
  fence_if<acquires(O), S>();
  return old;
}

template <int N, Scope S, class T>
TILE2CU_WRAPPER void add_vector(T* to, const T* values) {
  constexpr int kWords = N * sizeof(T) / 4;
  constexpr bool kIsFloat = std::is_same_v<T, float>;
  using Suffix =
      Pasted<Text(suffix(S), ".global.add", kIsFloat ? "" : ".noftz", kWords == 1 ? "" : (kWords == 2 ? ".v2" : ".v4"),
                  kIsFloat ? ".f32" : (std::is_same_v<T, __half> ? ".f16x2" : ".bf16x2"))>;
  uint32_t w[kWords];
  __builtin_memcpy(w, static_cast<const void*>(values), sizeof(w));
  if constexpr (kWords == 1) {
    TILE2CU_PTX_SM90("red.relaxed%0 [%1], %2;" ::"C"(Suffix::text), "l"(to), "r"(w[0]) : "memory");
  } else if constexpr (kWords == 2) {
    TILE2CU_PTX_SM90("red.relaxed%0 [%1], {%2, %3};" ::"C"(Suffix::text), "l"(to), "r"(w[0]), "r"(w[1]) : "memory");
  } else {
    TILE2CU_PTX_SM90("red.relaxed%0 [%1], {%2, %3, %4, %5};" ::"C"(Suffix::text), "l"(to), "r"(w[0]), "r"(w[1]),
                     "r"(w[2]), "r"(w[3]) : "memory");
  }
}

}  // namespace detail

template <Order O, Scope S, class T>
TILE2CU_WRAPPER T atomic_load(const T* pointer) {
  using Suffix = detail::AccessSuffix<detail::acquires(O) ? Order::acquire : Order::relaxed, S, sizeof(T)>;
  detail::UnsignedWord<T> bits;
  if constexpr (sizeof(T) == 8) {
    asm volatile("ld%1 %0, [%2];" : "=l"(bits) : "C"(Suffix::text), "l"(pointer) : "memory");
  } else {
    asm volatile("ld%1 %0, [%2];" : "=r"(bits) : "C"(Suffix::text), "l"(pointer) : "memory");
  }
  return detail::reinterpret<T>(static_cast<detail::Bits<sizeof(T)>>(bits));
}

template <Order O, Scope S, class T>
TILE2CU_WRAPPER void atomic_store(T* pointer, std::type_identity_t<T> value) {
  using Suffix = detail::AccessSuffix<detail::releases(O) ? Order::release : Order::relaxed, S, sizeof(T)>;
  const detail::UnsignedWord<T> bits = detail::reinterpret<detail::Bits<sizeof(T)>>(value);
  if constexpr (sizeof(T) == 8) {
    asm volatile("st%0 [%1], %2;" ::"C"(Suffix::text), "l"(pointer), "l"(bits) : "memory");
  } else {
    asm volatile("st%0 [%1], %2;" ::"C"(Suffix::text), "l"(pointer), "r"(bits) : "memory");
  }
}

// Compares bits, so a NaN can match and -0 differs from +0.
template <Order O, Scope S, class T>
TILE2CU_WRAPPER T atomic_compare_exchange(T* pointer, std::type_identity_t<T> expected,
                                          std::type_identity_t<T> desired) {
  using detail::reinterpret;
  detail::fence_if<detail::releases(O), S>();
  T old;
  if constexpr (sizeof(T) >= 4) {
    using Word = detail::UnsignedWord<T>;
    old = reinterpret<T>(detail::native_compare_exchange<S>(reinterpret_cast<Word*>(pointer),
                                                            reinterpret<Word>(expected), reinterpret<Word>(desired)));
  } else {
    using Element = detail::Bits<sizeof(T)>;
    old = detail::update_by_retrying<S>(pointer, [=](T found) {
      return reinterpret<Element>(found) == reinterpret<Element>(expected) ? desired : found;
    });
  }
  detail::fence_if<detail::acquires(O), S>();
  return old;
}

}  // namespace tile2cu::runtime
