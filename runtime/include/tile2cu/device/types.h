// The vocabulary that both implementations of the instruction wrappers share.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

// Their headers take seconds to compile, so only the programs that use these types include them.
struct __half;
struct __nv_bfloat16;
struct __nv_fp4_e2m1;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
struct __nv_tf32;

#define TILE2CU_WRAPPER __device__ __forceinline__

#ifdef TILE2CU_ON_CPU
#define TILE2CU_UNROLLED
#else
#define TILE2CU_UNROLLED _Pragma("unroll")
#endif

namespace tile2cu::runtime {

enum class Order { relaxed, acquire, release, acq_rel };
enum class Scope { block, device, system };

// How soon L2 gives up what an access has touched.
enum class Evict { normal, first, last };

// Which index of a wgmma operand is contiguous in shared memory.
enum class Major { k, mn };

// A CUtensorMap. The GPU needs the alignment; host compilers complain about it in a parameter.
#ifdef TILE2CU_ON_CPU
struct TensorMap {
#else
struct alignas(64) TensorMap {
#endif
  uint64_t opaque[16];
};

namespace detail {

template <size_t Bytes>
using Bits =
    std::conditional_t<Bytes == 1, uint8_t,
                       std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

template <class To, class From>
TILE2CU_WRAPPER To reinterpret(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

__host__ __device__ constexpr bool acquires(Order order) { return order == Order::acquire || order == Order::acq_rel; }
__host__ __device__ constexpr bool releases(Order order) { return order == Order::release || order == Order::acq_rel; }

enum class PairMath { add, sub, mul, min, max, fma, negate, abs };
enum class Update { add, bit_and, bit_or, bit_xor, max, min, exchange };

// What an atomic update leaves in memory.
template <Update U, class T>
TILE2CU_WRAPPER T updated(T old, T value) {
  if constexpr (U == Update::exchange) {
    return value;
  } else if constexpr (std::is_class_v<T>) {
    return T(updated<U>(static_cast<float>(old), static_cast<float>(value)));
  } else if constexpr (U == Update::add && std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(old) + static_cast<uint64_t>(value));
  } else if constexpr (U == Update::add) {
    return old + value;
  } else if constexpr (U == Update::bit_and) {
    return static_cast<T>(old & value);
  } else if constexpr (U == Update::bit_or) {
    return static_cast<T>(old | value);
  } else if constexpr (U == Update::bit_xor) {
    return static_cast<T>(old ^ value);
  } else if constexpr (std::is_integral_v<T>) {
    return (old < value) == (U == Update::max) ? value : old;
  } else {
    // A NaN loses, and -0 is below +0.
    if (value != value || old != old) return value != value ? old : value;
    const bool is_below = old == value ? reinterpret<Bits<sizeof(T)>>(old) != 0 : old < value;
    return is_below == (U == Update::max) ? value : old;
  }
}

// The element types of the tensor cores.
enum class Operand { f16, bf16, tf32, e4m3, e5m2, s8, u8 };

template <class T>
__host__ __device__ constexpr Operand operand_of() {
  if constexpr (std::is_same_v<T, __half>) {
    return Operand::f16;
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return Operand::bf16;
  } else if constexpr (std::is_same_v<T, __nv_tf32>) {
    return Operand::tf32;
  } else if constexpr (std::is_same_v<T, __nv_fp8_e4m3>) {
    return Operand::e4m3;
  } else if constexpr (std::is_same_v<T, __nv_fp8_e5m2>) {
    return Operand::e5m2;
  } else {
    static_assert(std::is_integral_v<T> && sizeof(T) == 1, "the tensor cores do not multiply this type");
    return std::is_signed_v<T> ? Operand::s8 : Operand::u8;
  }
}

__host__ __device__ constexpr bool is_integer(Operand type) { return type == Operand::s8 || type == Operand::u8; }

__host__ __device__ constexpr int bytes_of(Operand type) {
  if (type == Operand::tf32) return 4;
  return type == Operand::f16 || type == Operand::bf16 ? 2 : 1;
}

// Every tensor-core instruction sums over this many bytes of k.
constexpr int kProductBytes = 32;

// The types of one tensor-core instruction, checked.
template <class A, class B, class Acc>
struct Product {
  static constexpr Operand a = operand_of<A>();
  static constexpr Operand b = operand_of<B>();
  static_assert(a == b || (bytes_of(a) == 1 && bytes_of(b) == 1 && is_integer(a) == is_integer(b)),
                "only 8-bit operands of one kind can be mixed");
  static_assert(std::is_same_v<Acc, std::conditional_t<is_integer(a), int, float>>,
                "integers accumulate in int, the other types in float");
};

// The same for one with a scale for each block of k: mxfp8, mxfp4 or nvfp4.
template <class A, class B, class Scale>
struct ScaledProduct {
  static constexpr bool kIsFp4 = std::is_same_v<A, __nv_fp4_e2m1>, kHasPowers = std::is_same_v<Scale, __nv_fp8_e8m0>;
  static_assert(kIsFp4 == std::is_same_v<B, __nv_fp4_e2m1> && (kIsFp4 || kHasPowers));
  // Of each row, in one instruction.
  static constexpr int kScales = !kIsFp4 ? 1 : kHasPowers ? 2 : 4;
  static constexpr Operand a = std::is_same_v<A, __nv_fp8_e5m2> ? Operand::e5m2 : Operand::e4m3;
  static constexpr Operand b = std::is_same_v<B, __nv_fp8_e5m2> ? Operand::e5m2 : Operand::e4m3;
};

template <int N, class A, class B, class Acc, Major MajorA, Major MajorB>
struct WarpgroupProduct : Product<A, B, Acc> {
  static_assert(N >= 8 && N <= 256 && N % 8 == 0, "wgmma's N is a multiple of 8 up to 256");
  static_assert(!std::is_same_v<Acc, int> || N <= 32 || N % 16 == 0, "for integers, N above 32 is a multiple of 16");
  static_assert(bytes_of(operand_of<A>()) == 2 || (MajorA == Major::k && MajorB == Major::k),
                "only 16-bit operands can be MN-major");
};

// Leaves room to add a box's length without overflow, and keeps an inner coordinate aligned.
constexpr int kMaxCoordinate = 0x7FFF0000;

// A TMA coordinate. One that does not fit must stay outside the tensor, not wrap into it.
template <class I>
TILE2CU_WRAPPER int coordinate(I value) {
  static_assert(std::is_integral_v<I>);
  if constexpr (sizeof(I) < sizeof(int) || std::is_same_v<I, int>) {
    return value;
  } else if constexpr (std::is_unsigned_v<I>) {
    return value > I{kMaxCoordinate} ? kMaxCoordinate : static_cast<int>(value);
  } else {
    if (value < -kMaxCoordinate) return -kMaxCoordinate;
    return value > kMaxCoordinate ? kMaxCoordinate : static_cast<int>(value);
  }
}

enum class Shuffle { index, up, down, butterfly };

}  // namespace detail
}  // namespace tile2cu::runtime
