// The primitives of shared arrays, clusters, roles and channels. Their meaning is in reference/constructs.h.
#pragma once

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/operands.h"

/// A primitive whose arguments the translator reads in a way of its own.
#define TILE2CU_CONSTRUCT(name) TILE2CU_ANNOTATE("construct." #name) TILE2CU_HOST_DEVICE

namespace cuda::tiles::detail {

inline constexpr int warp_size = 32, max_block_warps = 32;

/// `line` tells the declarations of one type apart.
template <class E, class S>
TILE2CU_CONSTRUCT(shared_array)
E* shared_array(int line);

template <class R, class E, class Ranks>
TILE2CU_CONSTRUCT(peer)
R peer(E* elements, const Ranks& ranks);

template <class = void>
TILE2CU_CONSTRUCT(cluster_rank)
int block_rank();

template <class = void>
TILE2CU_CONSTRUCT(cluster_sync)
void join_cluster();

template <class = void>
TILE2CU_CONSTRUCT(grid_sync)
void join_grid();

template <int Depth, int Readers>
TILE2CU_CONSTRUCT(channel)
unsigned open_channel();

template <int Depth, int Readers, class T>
TILE2CU_CONSTRUCT(push)
void push(unsigned channel, const T& item);

template <int Depth, int Readers, class T>
TILE2CU_CONSTRUCT(pop)
T pop(unsigned channel);

/// The translator runs this body on warps of its own.
TILE2CU_CALLS_TILE_CODE
template <int Warps, class Function>
TILE2CU_CONSTRUCT(role)
void run_role(const Function& function) {
  Function own = function;
  own();
}

template <int Warps, class Function>
struct role {
  Function function;
};

template <int... Warps, class... Functions>
TILE2CU_CONSTRUCT(specialize)
void run_roles(const role<Warps, Functions>&... roles);

#ifdef __TILE2CU_PARSING__
template <int... Warps, class... Functions>
TILE2CU_FUNCTION void run_roles(const role<Warps, Functions>&... roles) {
  (detail::run_role<Warps>(roles.function), ...);
}
#endif

}  // namespace cuda::tiles::detail

#ifndef __TILE2CU_PARSING__
#include "tile2cu/language/reference/constructs.h"
#endif
