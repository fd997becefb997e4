// Ordinary CUDA inside tile code.
#pragma once

#include "tile2cu/language/extensions/constructs.h"
#include "tile2cu/language/tuple.h"

#ifndef __TILE2CU_PARSING__
#include "tile2cu/language/reference/threads.h"
#endif

namespace cuda::tiles::detail {

/// What `map` passes for an operand: a tile's element, or anything else as it is.
template <class T>
struct argument : type_is<T> {};
template <class E, class S>
struct argument<tile<E, S>> : type_is<E> {};
template <class T>
using argument_t = typename argument<T>::type;

/// The tile-like that stands for an operand of `map` when shapes are broadcast.
template <class T>
using spread_t = std::conditional_t<is_tile_v<T>, T, int>;

/// What `map` gives if its function returns an `E`.
template <class E, class... Operands>
struct mapped : type_is<result_t<std::conditional_t<scalar<E>, E, bool>, spread_t<Operands>...>> {
  static constexpr bool is_valid = scalar<E>;
};
template <template <class...> class Bundle, class... E, class... Operands>
  requires(std::is_same_v<Bundle<E...>, tuple<E...>> || std::is_same_v<Bundle<E...>, bundle_t<E...>>)
struct mapped<Bundle<E...>, Operands...> : type_is<Bundle<typename mapped<E, Operands...>::type...>> {
  static constexpr bool is_valid = sizeof...(E) > 1 && (scalar<E> && ...);
};

/// For calls that are only looked at.
template <class T>
TILE2CU_FUNCTION argument_t<T> any_argument(const T& /*operand*/) {
  __builtin_unreachable();
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// Calls `function` once for each element of the broadcast operands. Of several overloads it takes the one that gives
/// the first operand's type.
/// \code auto bits = tx::map([](int word) { return __popc(word); }, i); \endcode
TILE2CU_CALLS_TILE_CODE
template <class First, class... Rest,
          class Function = language::argument_t<First> (*)(language::argument_t<First>, language::argument_t<Rest>...)>
TILE2CU_CONSTRUCT(map)
auto map(Function function, First first, Rest... rest) {
  using E = std::remove_cvref_t<decltype(function(language::any_argument(first), language::any_argument(rest)...))>;
  static_assert(std::is_void_v<E> || language::mapped<E, First, Rest...>::is_valid,
                "the function of map must return a number, a pointer to one, a tx::pair or tx::tuple of those, or "
                "nothing");
  static_assert(language::check_broadcast<language::shape_t<language::spread_t<First>>,
                                          language::shape_t<language::spread_t<Rest>>...>::done);
  using R = typename language::mapped<E, First, Rest...>::type;
#ifdef __TILE2CU_PARSING__
  // The call makes Clang choose and instantiate the function.
  function(language::any_argument(first), language::any_argument(rest)...);
  if constexpr (!std::is_void_v<E>) return R{};
#else
  return language::reference::map<R, E>(function, first, rest...);
#endif
}

/// Calls `function(thread)` on each of `Threads` threads.
/// \code tx::per_thread<64>([=](int thread) { counts[thread] = __shfl_xor_sync(~0U, thread, 1); }); \endcode
TILE2CU_CALLS_TILE_CODE
template <int Threads, class Function = void (*)(int)>
TILE2CU_CONSTRUCT(per_thread)
auto per_thread(Function function) {
  static_assert(Threads > 0 && Threads % language::warp_size == 0,
                "per_thread runs whole warps: its number of threads must be a positive multiple of 32");
  static_assert(Threads <= language::max_block_warps * language::warp_size,
                "per_thread asks for more threads than a block has: use at most 1024");
#ifdef __TILE2CU_PARSING__
  function(0);
#else
  language::reference::run_threads(Threads, function);
#endif
}

/// Joins the threads of a `per_thread`.
/// \code
/// tx::per_thread<64>([=](int thread) {
///   counts[thread] = thread;
///   tx::sync_threads();
///   data[thread] = counts[63 - thread];
/// });
/// \endcode
TILE2CU_CONSTRUCT(sync_threads) inline void sync_threads() {
#ifndef __TILE2CU_PARSING__
  language::reference::sync_threads();
#endif
}

}  // namespace tile2cu
