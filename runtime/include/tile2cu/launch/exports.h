// What the launchers of --export need.
#pragma once

#include <tile2cu/hide_macros.h>

#include <cuda_runtime.h>
#include <tile2cu/launch/library_format.h>

#include <new>

#ifdef TILE2CU_ON_CPU
#include <tile2cu/emulator/embedding.h>
#endif

#define TILE2CU_EXPORT extern "C" __attribute__((visibility("default")))

namespace tile2cu::exports {

// A struct of the program, put together from the members of its counterpart in C.
template <class T>
class Assembled {
 public:
  template <class Member>
  void set(size_t offset, const Member& member) {
    __builtin_memcpy(bytes_ + offset, &member, sizeof(Member));
  }

  const T& get() const { return *std::launder(reinterpret_cast<const T*>(bytes_)); }

 private:
  alignas(T) unsigned char bytes_[sizeof(T)] = {};
};

inline cudaError_t first_error(int returned) {
  const cudaError_t recorded = cudaGetLastError();
  return returned != 0 ? static_cast<cudaError_t>(returned) : recorded;
}

namespace detail {

// Calls `launcher` with `leading`, and then a value of each of the types from the call's bytes.
template <size_t Offset, class Launcher, class... Leading>
cudaError_t unpack(void (* /*types*/)(), const Call& /*call*/, Launcher launcher, const Leading&... leading) {
  return launcher(leading...);
}

template <size_t Offset, class Next, class... Rest, class Launcher, class... Leading>
cudaError_t unpack(void (* /*types*/)(Next, Rest...), const Call& call, Launcher launcher, const Leading&... leading) {
  constexpr size_t kStart = (Offset + alignof(Next) - 1) / alignof(Next) * alignof(Next);
  Next next;
  __builtin_memcpy(&next, call.arguments + kStart, sizeof(Next));
  return detail::unpack<kStart + sizeof(Next)>(static_cast<void (*)(Rest...)>(nullptr), call, launcher, leading...,
                                               next);
}

template <class... Parameters>
cudaError_t launch(cudaError_t (*launcher)(cudaStream_t, Parameters...), const Call& call) {
  return detail::unpack<0>(static_cast<void (*)(Parameters...)>(nullptr), call, launcher,
                           static_cast<cudaStream_t>(call.stream));
}

template <class... Parameters>
cudaError_t launch(cudaError_t (*launcher)(dim3, cudaStream_t, Parameters...), const Call& call) {
  return detail::unpack<0>(static_cast<void (*)(Parameters...)>(nullptr), call, launcher,
                           dim3(call.grid[0], call.grid[1], call.grid[2]), static_cast<cudaStream_t>(call.stream));
}

template <auto Launcher>
static Outcome enter(const Call& call) {
#ifdef TILE2CU_ON_CPU
  return emulator::run_embedded(call, [](const Call& copied) { return detail::launch(Launcher, copied); });
#else
  // Asking for the current device takes a thirtieth of a call.
  static const bool kHasOneDevice = [] {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count == 1;
  }();
  int current = call.device;
  cudaError_t status = call.device < 0 || (call.device == 0 && kHasOneDevice) ? cudaSuccess : cudaGetDevice(&current);
  if (status == cudaSuccess && current != call.device) status = cudaSetDevice(call.device);
  status = status == cudaSuccess ? detail::launch(Launcher, call) : first_error(status);
  if (current != call.device) cudaSetDevice(current);
  return {status == cudaSuccess ? nullptr : cudaGetErrorString(status), false};
#endif
}

// Each library has its own.
__attribute__((visibility("hidden"))) inline const Table* first_table = nullptr;

}  // namespace detail

namespace {

template <auto... Launchers>
class Registration {
 public:
  explicit Registration(const char* description) : table_{kFormatVersion, detail::first_table, description, entries_} {
    detail::first_table = &table_;
  }

 private:
  Entry entries_[sizeof...(Launchers)] = {detail::enter<Launchers>...};
  Table table_;
};

}  // namespace
}  // namespace tile2cu::exports

TILE2CU_EXPORT __attribute__((used)) inline const tile2cu::exports::Table* tile2cu_library() {
  return tile2cu::exports::detail::first_table;
}

#include <tile2cu/restore_macros.h>
