// Tools for writing PTX: instruction names built from template arguments, and guards for newer instructions.
#pragma once

#include <tile2cu/device/types.h>

#include <utility>

// One file may be compiled for several architectures. The launcher never starts a variant on a GPU that lacks its
// instructions, but the variant must still compile for it.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define TILE2CU_PTX_SM90(...) asm volatile(__VA_ARGS__)
#else
#define TILE2CU_PTX_SM90(...) __trap()
#endif

#if !defined(__CUDA_ARCH__) || defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define TILE2CU_PTX_SM90A(...) asm volatile(__VA_ARGS__)
#else
#define TILE2CU_PTX_SM90A(...) __trap()
#endif

#if !defined(__CUDA_ARCH__) || (defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && __CUDA_ARCH__ / 100 == 10)
#define TILE2CU_PTX_SM100F(...) asm volatile(__VA_ARGS__)
#else
#define TILE2CU_PTX_SM100F(...) __trap()
#endif

#if !defined(__CUDA_ARCH__) || (defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && __CUDA_ARCH__ / 100 == 12)
#define TILE2CU_PTX_SM120F(...) asm volatile(__VA_ARGS__)
#else
#define TILE2CU_PTX_SM120F(...) __trap()
#endif

// For what each target with a suffix has.
#if !defined(__CUDA_ARCH__) || defined(__CUDA_ARCH_FEAT_SM90_ALL) || defined(__CUDA_ARCH_FAMILY_SPECIFIC__)
#define TILE2CU_PTX_SUFFIXED(...) asm volatile(__VA_ARGS__)
#else
#define TILE2CU_PTX_SUFFIXED(...) __trap()
#endif

namespace tile2cu::runtime::detail {

struct Text {
  char characters[64] = {};
  int size = 0;

  template <class... Parts>
  __host__ __device__ constexpr explicit Text(Parts... parts) {
    (append(parts), ...);
  }

  __host__ __device__ constexpr void append(const char* part) {
    while (*part != '\0') characters[size++] = *part++;
  }
};

// A Text as the static array that nvcc's "C" constraint pastes into an instruction.
template <Text T, class = std::make_integer_sequence<int, T.size>>
struct Pasted;

template <Text T, int... I>
struct Pasted<T, std::integer_sequence<int, I...>> {
  static constexpr char text[] = {T.characters[I]..., '\0'};
};

__host__ __device__ constexpr const char* suffix(Operand type) {
  constexpr const char* kNames[] = {".f16", ".bf16", ".tf32", ".e4m3", ".e5m2", ".s8", ".u8"};
  return kNames[static_cast<int>(type)];
}

__host__ __device__ constexpr const char* suffix(Order order) {
  constexpr const char* kNames[] = {".relaxed", ".acquire", ".release", ".acq_rel"};
  return kNames[static_cast<int>(order)];
}

__host__ __device__ constexpr const char* suffix(Scope scope) {
  constexpr const char* kNames[] = {".cta", ".gpu", ".sys"};
  return kNames[static_cast<int>(scope)];
}

__host__ __device__ constexpr const char* k_suffix(Operand type) {
  if (bytes_of(type) == 4) return "k8";
  return bytes_of(type) == 2 ? "k16" : "k32";
}

__host__ __device__ constexpr const char* accumulator_suffix(Operand type) {
  return is_integer(type) ? ".s32" : ".f32";
}

// The operand of `.L2::cache_hint`.
template <Evict E>
TILE2CU_WRAPPER uint64_t cache_policy() {
  using Priority = Pasted<Text(E == Evict::first ? "first" : "last")>;
  uint64_t policy;
  asm("createpolicy.fractional.L2::evict_%1.b64 %0, 1.0;" : "=l"(policy) : "C"(Priority::text));
  return policy;
}

TILE2CU_WRAPPER uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

}  // namespace tile2cu::runtime::detail
