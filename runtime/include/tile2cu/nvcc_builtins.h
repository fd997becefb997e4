// For the translator's parser and for clangd: what nvcc declares by itself and Clang's CUDA headers lack. Nothing is
// compiled from these, so they need no bodies.
#pragma once
#pragma clang system_header

#include <assert.h>
#include <stdio.h>
#include <time.h>

#include <type_traits>

// A launch may leave out the block size.
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3 = dim3(), size_t, void*);

__device__ float __tanhf(float);

#ifndef __inline_hint__
#define __inline_hint__
#endif
#undef __managed__
#define __managed__ __attribute__((device))
// Cooperative groups offer clusters to another compiler only if it says this.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false

/// Keeps an argument out of deduction, so that it converts as it does for nvcc's overloads.
template <class _Tp>
using __tile2cu_given = std::type_identity_t<_Tp>;

template <class _Tp>
concept __tile2cu_quadword = sizeof(_Tp) == 16 && alignof(_Tp) >= 16 && __is_trivially_copyable(_Tp);

#define TILE2CU_LOAD(name) \
  template <class _Tp>     \
  __device__ _Tp name(const _Tp*);
#define TILE2CU_STORE(name) \
  template <class _Tp>      \
  __device__ void name(_Tp*, __tile2cu_given<_Tp>);
TILE2CU_LOAD(__ldca)
TILE2CU_LOAD(__ldcg)
TILE2CU_LOAD(__ldcs)
TILE2CU_LOAD(__ldcv)
TILE2CU_LOAD(__ldlu)
TILE2CU_STORE(__stcg)
TILE2CU_STORE(__stcs)
TILE2CU_STORE(__stwb)
TILE2CU_STORE(__stwt)
#undef TILE2CU_LOAD
#undef TILE2CU_STORE

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define TILE2CU_QUADWORD_ATOMICS(scope)            \
  template <__tile2cu_quadword _Tp>                \
  __device__ _Tp atomicCAS##scope(_Tp*, _Tp, _Tp); \
  template <__tile2cu_quadword _Tp>                \
  __device__ _Tp atomicExch##scope(_Tp*, _Tp);
TILE2CU_QUADWORD_ATOMICS()
TILE2CU_QUADWORD_ATOMICS(_block)
TILE2CU_QUADWORD_ATOMICS(_system)
#undef TILE2CU_QUADWORD_ATOMICS
#endif

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 1000
#define TILE2CU_PAIR_ARITHMETIC(rounding)               \
  __device__ float2 __fadd2_##rounding(float2, float2); \
  __device__ float2 __fmul2_##rounding(float2, float2); \
  __device__ float2 __ffma2_##rounding(float2, float2, float2);
TILE2CU_PAIR_ARITHMETIC(rn)
TILE2CU_PAIR_ARITHMETIC(rz)
TILE2CU_PAIR_ARITHMETIC(rd)
TILE2CU_PAIR_ARITHMETIC(ru)
#undef TILE2CU_PAIR_ARITHMETIC
#endif

__device__ int __reduce_add_sync(unsigned, int);
__device__ void* __nv_aligned_device_malloc(size_t, size_t);
#undef __prof_trigger
__device__ void __prof_trigger(int);

enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};

#define TILE2CU_ATOMIC(result, name) \
  template <class _Tp>               \
  __device__ result __nv_atomic_##name(_Tp*, __tile2cu_given<_Tp>, int /*order*/, int /*scope*/ = 0);
#define TILE2CU_ATOMIC_UPDATE(name) TILE2CU_ATOMIC(_Tp, fetch_##name) TILE2CU_ATOMIC(void, name)
TILE2CU_ATOMIC_UPDATE(add)
TILE2CU_ATOMIC_UPDATE(sub)
TILE2CU_ATOMIC_UPDATE(and)
TILE2CU_ATOMIC_UPDATE(or)
TILE2CU_ATOMIC_UPDATE(xor)
TILE2CU_ATOMIC_UPDATE(min)
TILE2CU_ATOMIC_UPDATE(max)
TILE2CU_ATOMIC(_Tp, exchange_n)
TILE2CU_ATOMIC(void, store_n)
#undef TILE2CU_ATOMIC_UPDATE
#undef TILE2CU_ATOMIC

template <class _Tp>
__device__ _Tp __nv_atomic_load_n(const _Tp*, int /*order*/, int /*scope*/ = 0);
template <class _Tp>
__device__ void __nv_atomic_load(const _Tp*, _Tp* /*result*/, int /*order*/, int /*scope*/ = 0);
template <class _Tp>
__device__ void __nv_atomic_store(_Tp*, const _Tp* /*value*/, int /*order*/, int /*scope*/ = 0);
template <class _Tp>
__device__ void __nv_atomic_exchange(_Tp*, const _Tp* /*value*/, _Tp* /*result*/, int /*order*/, int /*scope*/ = 0);
template <class _Tp>
__device__ bool __nv_atomic_compare_exchange(_Tp*, _Tp* /*expected*/, const _Tp* /*desired*/, bool /*weak*/,
                                             int /*success*/, int /*failure*/, int /*scope*/ = 0);
template <class _Tp>
__device__ bool __nv_atomic_compare_exchange_n(_Tp*, _Tp* /*expected*/, __tile2cu_given<_Tp> /*desired*/, bool /*weak*/,
                                               int /*success*/, int /*failure*/, int /*scope*/ = 0);
__device__ void __nv_atomic_thread_fence(int /*order*/, int /*scope*/ = 0);
