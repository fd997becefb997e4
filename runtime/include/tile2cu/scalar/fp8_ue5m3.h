// `__nv_fp8_ue5m3`, for toolkits whose cuda_fp8.h does not have it yet.
#pragma once

#if !defined(CUDART_VERSION) && __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>
#endif

#if defined(CUDART_VERSION) && CUDART_VERSION < 13040

#include "tile2cu/scalar/convert.h"

struct __nv_fp8_ue5m3 {
  __nv_fp8_ue5m3() = default;

  template <class From>
    requires(std::is_arithmetic_v<From> || tile2cu::runtime::scalar::kIsOneOf<From, __half, __nv_bfloat16>)
  TILE2CU_HOST_DEVICE explicit __nv_fp8_ue5m3(From value)
      : __nv_fp8_ue5m3(tile2cu::runtime::convert<__nv_fp8_ue5m3>(value)) {}

  template <class To>
    requires(std::is_arithmetic_v<To> || tile2cu::runtime::scalar::kIsOneOf<To, __half, __nv_bfloat16>)
  TILE2CU_HOST_DEVICE explicit operator To() const {
    return tile2cu::runtime::convert<To>(*this);
  }

  unsigned char __x;
};

#endif
