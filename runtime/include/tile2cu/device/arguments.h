// What kernels and their launchers both do with arguments.
#pragma once

#include <tile2cu/device/types.h>

namespace tile2cu::runtime {

__host__ __device__ inline bool is_aligned(const volatile void* pointer, size_t bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

// A member of a kernel's struct parameter, private ones included.
template <class T, class Struct>
__host__ __device__ T field(const Struct& object, size_t byte_offset) {
  T value;
  __builtin_memcpy(static_cast<void*>(&value), reinterpret_cast<const char*>(__builtin_addressof(object)) + byte_offset,
                   sizeof(T));
  return value;
}

// An array among a kernel's parameters.
template <class T, int N>
struct Array {
  T values[N];

  TILE2CU_WRAPPER T operator[](size_t position) const { return values[position]; }
};

}  // namespace tile2cu::runtime
