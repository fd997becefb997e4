// The objects behind the runtime's handles.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "api.h"

// NOLINTNEXTLINE(readability-identifier-naming): the toolkit's handle points to it
struct CUgraph_st {
  // In the order of capture, which respects every dependency. Each step owns what it needs.
  std::vector<std::function<void()>> work;
  bool has_memory_nodes = false;
  std::weak_ptr<void> latest_instance;

  // Of its capture.
  unsigned long long capture_id = 0;
  cudaStream_t origin = nullptr;
  std::optional<std::thread::id> restricted_thread;
  bool is_spoilt = false;
};

namespace tile2cu::emulator {

template <class T>
std::set<T*>& handles() {
  static auto* const live = new std::set<T*>;  // never destroyed: static destructors use the runtime
  return *live;
}

template <class T>
cudaError_t create(T** handle, T object) {
  if (handle == nullptr) return record(cudaErrorInvalidValue);
  const auto lock = lock_runtime();
  *handle = *handles<T>().insert(new T(std::move(object))).first;
  return cudaSuccess;
}

// Calls `function` with the object behind a handle, if there is one.
template <class T, class Function>
cudaError_t with(T* handle, Function function) {
  const auto lock = lock_runtime();
  return record(handles<T>().contains(handle) ? function(*handle) : cudaErrorInvalidResourceHandle);
}

template <class T>
cudaError_t destroy(T* handle) {
  return with(handle, [](T& object) {
    handles<T>().erase(&object);
    delete &object;
    return cudaSuccess;
  });
}

}  // namespace tile2cu::emulator
