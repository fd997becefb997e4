// The meaning of shared arrays, clusters, roles and channels. Only the reference has blocks to run them in; a
// translated program keeps its tile helpers, but never calls them.
#pragma once

#include <new>

#include "tile2cu/language/reference/elements.h"

#ifdef TILE2CU_REFERENCE
#include "tile2cu/emulator/reference_calls.h"
#endif

namespace cuda::tiles::detail {

#ifdef TILE2CU_REFERENCE

namespace reference {

namespace emulator = ::tile2cu::emulator;

struct source_line {
  int number;
};

inline source_line this_line(int number = __builtin_LINE()) { return {number}; }

}  // namespace reference

template <class E, class S>
E* shared_array(int line) {
  static char type;
  return static_cast<E*>(reference::emulator::begin_shared_array(&type, line, size_v<S> * sizeof(E)));
}

template <class R, class E, class Ranks>
R peer(E* elements, const Ranks& ranks) {
  R result;
  for (size_t i = 0; i < reference::count_v<Ranks>; ++i) {
    reference::at(result, i) = static_cast<E*>(reference::emulator::peer_array(elements, reference::at(ranks, i)));
  }
  return result;
}

template <class>
int block_rank() {
  return reference::emulator::cluster_rank();
}

template <class>
void join_cluster() {
  reference::emulator::sync_cluster();
}

template <class>
void join_grid() {
  reference::emulator::sync_grid();
}

template <int Depth, int Readers>
unsigned open_channel() {
  return reference::emulator::open_channel();
}

template <int Depth, int Readers, class T>
void push(unsigned channel, const T& item) {
  reference::emulator::push({channel, Depth, Readers, sizeof(T)}, &item);
}

template <int Depth, int Readers, class T>
T pop(unsigned channel) {
  alignas(T) unsigned char bytes[sizeof(T)];
  reference::emulator::pop({channel, Depth, Readers, sizeof(T)}, bytes);
  return *std::launder(reinterpret_cast<const T*>(bytes));
}

template <int... Warps, class... Functions>
void run_roles(const role<Warps, Functions>&... roles) {
  const reference::emulator::Task tasks[] = {{&roles.function, [](const void* function, int /*number*/) {
                                                detail::run_role<Warps>(*static_cast<const Functions*>(function));
                                              }}...};
  reference::emulator::run_roles(tasks, sizeof...(Functions));
}

#else

namespace reference {

[[noreturn]] TILE2CU_FUNCTION inline void fail_outside_kernel() {
  reference::fail("shared arrays, clusters, roles and per_thread work only in tile kernels");
}

}  // namespace reference

template <class E, class S>
TILE2CU_FUNCTION E* shared_array(int /*line*/) {
  reference::fail_outside_kernel();
}

template <class R, class E, class Ranks>
TILE2CU_FUNCTION R peer(E* /*elements*/, const Ranks& /*ranks*/) {
  reference::fail_outside_kernel();
}

template <class>
TILE2CU_FUNCTION int block_rank() {
  reference::fail_outside_kernel();
}

template <class>
TILE2CU_FUNCTION void join_cluster() {
  reference::fail_outside_kernel();
}

template <class>
TILE2CU_FUNCTION void join_grid() {
  reference::fail_outside_kernel();
}

template <int Depth, int Readers>
TILE2CU_FUNCTION unsigned open_channel() {
  reference::fail_outside_kernel();
}

template <int Depth, int Readers, class T>
TILE2CU_FUNCTION void push(unsigned /*channel*/, const T& /*item*/) {
  reference::fail_outside_kernel();
}

template <int Depth, int Readers, class T>
TILE2CU_FUNCTION T pop(unsigned /*channel*/) {
  reference::fail_outside_kernel();
}

template <int... Warps, class... Functions>
TILE2CU_FUNCTION void run_roles(const role<Warps, Functions>&... /*roles*/) {
  reference::fail_outside_kernel();
}

#endif

}  // namespace cuda::tiles::detail
