// TMA: copies of a box between a tensor in global memory and shared memory. Coordinates run from the innermost
// dimension outward, and the innermost is a multiple of 16 bytes.
#pragma once

#include <tile2cu/device/ptx/sync.h>

namespace tile2cu::runtime {

namespace detail {

// Each instruction is given five coordinates, and its text names as many as the tensor has.
#define TILE2CU_COORDINATES "r"(c[0]), "r"(c[1]), "r"(c[2]), "r"(c[3]), "r"(c[4])
#define TILE2CU_FOR_RANK(instruction)          \
  static_assert(Rank >= 1 && Rank <= 5);       \
  if constexpr (Rank == 1) {                   \
    instruction("1d", "{%0}");                 \
  } else if constexpr (Rank == 2) {            \
    instruction("2d", "{%0, %1}");             \
  } else if constexpr (Rank == 3) {            \
    instruction("3d", "{%0, %1, %2}");         \
  } else if constexpr (Rank == 4) {            \
    instruction("4d", "{%0, %1, %2, %3}");     \
  } else {                                     \
    instruction("5d", "{%0, %1, %2, %3, %4}"); \
  }

// sm_120 reaches a cluster's memory only through a slow routine of the driver, also from the PTX of earlier targets.
#define TILE2CU_LOAD(rank, list)                                         \
  TILE2CU_PTX_SM90("cp.async.bulk.tensor." rank                          \
                   ".shared::cta.global.mbarrier::complete_tx::bytes"    \
                   " [%5], [%6, " list "], [%7];" ::TILE2CU_COORDINATES, \
                   "r"(shared_address(to)), "l"(&map), "r"(shared_address(&full)) : "memory")
#define TILE2CU_EVICTING_LOAD(rank, list)                                            \
  TILE2CU_PTX_SM90("cp.async.bulk.tensor." rank                                      \
                   ".shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint" \
                   " [%5], [%6, " list "], [%7], %8;" ::TILE2CU_COORDINATES,         \
                   "r"(shared_address(to)), "l"(&map), "r"(shared_address(&full)), "l"(cache_policy<E>()) : "memory")
#define TILE2CU_MULTICAST(rank, list)                                                           \
  TILE2CU_PTX_SM90("cp.async.bulk.tensor." rank                                                 \
                   ".shared::cluster.global.mbarrier::complete_tx::bytes"                       \
                   ".multicast::cluster [%5], [%6, " list "], [%7], %8;" ::TILE2CU_COORDINATES, \
                   "r"(shared_address(to)), "l"(&map), "r"(shared_address(&full)), "h"(blocks) : "memory")
#define TILE2CU_PAIR_LOAD(rank, list)                                                                          \
  TILE2CU_PTX_SM100F("{ .reg .b32 first; mapa.shared::cluster.u32 first, %7, 0;\n  cp.async.bulk.tensor." rank \
                     ".cta_group::2.shared::cluster.global.mbarrier::complete_tx::bytes [%5], [%6, " list      \
                     "], [first]; }" ::TILE2CU_COORDINATES,                                                    \
                     "r"(shared_address(to)), "l"(&map), "r"(shared_address(&full)) : "memory")
#define TILE2CU_STORE(rank, list)                                                           \
  TILE2CU_PTX_SM90("cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group [%5, " list \
                   "], [%6];" ::TILE2CU_COORDINATES,                                        \
                   "l"(&map), "r"(shared_address(from)) : "memory")
#define TILE2CU_ADD(rank, list)                                                                        \
  TILE2CU_PTX_SM90("cp.reduce.async.bulk.tensor." rank ".global.shared::cta.add.bulk_group [%5, " list \
                   "], [%6];" ::TILE2CU_COORDINATES,                                                   \
                   "l"(&map), "r"(shared_address(from)) : "memory")

template <int Rank, Evict E>
TILE2CU_WRAPPER void load_box(void* to, const TensorMap& map, Mbarrier& full, const int (&c)[5]) {
  if constexpr (E == Evict::normal) {
    TILE2CU_FOR_RANK(TILE2CU_LOAD)
  } else {
    TILE2CU_FOR_RANK(TILE2CU_EVICTING_LOAD)
  }
}

template <int Rank>
TILE2CU_WRAPPER void multicast_box(void* to, const TensorMap& map, Mbarrier& full, uint16_t blocks, const int (&c)[5]) {
  TILE2CU_FOR_RANK(TILE2CU_MULTICAST)
}

template <int Rank>
TILE2CU_WRAPPER void load_box_for_pair(void* to, const TensorMap& map, Mbarrier& full, const int (&c)[5]) {
  TILE2CU_FOR_RANK(TILE2CU_PAIR_LOAD)
}

template <int Rank>
TILE2CU_WRAPPER void store_box(const TensorMap& map, const void* from, const int (&c)[5]) {
  TILE2CU_FOR_RANK(TILE2CU_STORE)
}

template <int Rank>
TILE2CU_WRAPPER void add_box(const TensorMap& map, const void* from, const int (&c)[5]) {
  TILE2CU_FOR_RANK(TILE2CU_ADD)
}

#undef TILE2CU_ADD
#undef TILE2CU_STORE
#undef TILE2CU_PAIR_LOAD
#undef TILE2CU_MULTICAST
#undef TILE2CU_EVICTING_LOAD
#undef TILE2CU_LOAD
#undef TILE2CU_FOR_RANK
#undef TILE2CU_COORDINATES

}  // namespace detail

TILE2CU_WRAPPER void prefetch_tensor_map(const TensorMap& map) {
  TILE2CU_PTX_SM90("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// What lies outside the tensor arrives as zeros, and `full` is credited the whole box.
template <Evict E = Evict::normal, class... I>
TILE2CU_WRAPPER void tma_load(void* to, const TensorMap& map, Mbarrier& full, I... coordinates) {
  detail::load_box<sizeof...(I), E>(to, map, full, {detail::coordinate(coordinates)...});
}

// The same, into each block of the cluster whose bit is set in `blocks`.
template <class... I>
TILE2CU_WRAPPER void tma_multicast(void* to, const TensorMap& map, Mbarrier& full, uint16_t blocks, I... coordinates) {
  detail::multicast_box<sizeof...(I)>(to, map, full, blocks, {detail::coordinate(coordinates)...});
}

// Into this block, for a product that a pair shares. The first block's `full` is credited.
template <class... I>
TILE2CU_WRAPPER void tma_load_for_pair(void* to, const TensorMap& map, Mbarrier& full, I... coordinates) {
  detail::load_box_for_pair<sizeof...(I)>(to, map, full, {detail::coordinate(coordinates)...});
}

// No coordinate may be negative. Overhang is dropped, but along a row only from the next multiple of 16 bytes on.
template <class... I>
TILE2CU_WRAPPER void tma_store(const TensorMap& map, const void* from, I... coordinates) {
  detail::store_box<sizeof...(I)>(map, from, {detail::coordinate(coordinates)...});
}

// A store that adds to a tensor of floats, as relaxed atomics of the device's scope do.
template <class... I>
TILE2CU_WRAPPER void tma_add(const TensorMap& map, const void* from, I... coordinates) {
  detail::add_box<sizeof...(I)>(map, from, {detail::coordinate(coordinates)...});
}

TILE2CU_WRAPPER void tma_store_commit() { TILE2CU_PTX_SM90("cp.async.bulk.commit_group;" :: : "memory"); }

// Returns when all but the thread's `Pending` newest groups of stores have read their shared memory.
template <int Pending>
TILE2CU_WRAPPER void tma_store_wait() {
  TILE2CU_PTX_SM90("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

// Returns when all of the thread's stores have been written.
TILE2CU_WRAPPER void tma_store_finish() { TILE2CU_PTX_SM90("cp.async.bulk.wait_group 0;" :: : "memory"); }

}  // namespace tile2cu::runtime
