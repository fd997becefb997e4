// The overloads for variables and kernels that the toolkit declares only for nvcc.
#pragma once

#include <cuda_runtime.h>

namespace tile2cu::emulator {

template <class T>
const void* symbol_address(const T& symbol) {
  return &const_cast<const char&>(reinterpret_cast<const volatile char&>(symbol));
}

// Here the variable's size is known.
template <class T>
const void* symbol_address(const T& symbol, size_t bytes, size_t offset) {
  return offset <= sizeof(T) && bytes <= sizeof(T) - offset ? symbol_address(symbol) : nullptr;
}

}  // namespace tile2cu::emulator

template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = nullptr) {
  return cudaMemcpyToSymbolAsync(tile2cu::emulator::symbol_address(symbol, bytes, offset), from, bytes, offset, kind,
                                 stream);
}

template <class T>
cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol(tile2cu::emulator::symbol_address(symbol, bytes, offset), from, bytes, offset, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = nullptr) {
  return cudaMemcpyFromSymbolAsync(to, tile2cu::emulator::symbol_address(symbol, bytes, offset), bytes, offset, kind,
                                   stream);
}

template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(to, tile2cu::emulator::symbol_address(symbol, bytes, offset), bytes, offset, kind);
}

template <class T>
cudaError_t cudaGetSymbolAddress(void** address, const T& symbol) {
  return cudaGetSymbolAddress(address, tile2cu::emulator::symbol_address(symbol));
}

template <class T>
cudaError_t cudaGetSymbolSize(size_t* bytes, const T& /*symbol*/) {
  *bytes = sizeof(T);
  return cudaSuccess;
}

template <class... Parameters>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (*kernel)(Parameters...)) {
  return cudaFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel));
}

template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

template <class... Parameters>
cudaError_t cudaFuncSetCacheConfig(void (*kernel)(Parameters...), cudaFuncCache preference) {
  return cudaFuncSetCacheConfig(reinterpret_cast<const void*>(kernel), preference);
}
