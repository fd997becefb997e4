// Tile code on warps of its own, and the queues between such roles.
#pragma once

#include "tile2cu/language/extensions/constructs.h"

namespace tile2cu {

/// One role pushes, and each of `Readers` roles pops every item.
/// \code
/// tx::channel<Floats, 2> ready;
/// tx::specialize(tx::role<1>([&] { ready.push(ct::load(pointers)); }),
///                tx::role<4>([&] { ct::store(pointers + 32, ready.pop()); }));
/// \endcode
template <class T, int Depth, int Readers = 1>
class channel {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T> && std::is_same_v<T, std::remove_cv_t<T>>,
                "a channel carries a tile, a scalar or a struct of them, without const or volatile");
  static_assert(Depth >= 1, "a channel's depth must be at least 1");
  static_assert(Readers >= 1, "a channel needs at least one reader");

 public:
  using value_type = T;

  TILE2CU_FUNCTION channel() : handle_(language::open_channel<Depth, Readers>()) {}
  channel(const channel&) = delete;
  channel& operator=(const channel&) = delete;

  /// Waits while the channel is full.
  TILE2CU_FUNCTION void push(const T& item) { language::push<Depth, Readers>(handle_, item); }
  /// Waits while it is empty.
  TILE2CU_FUNCTION T pop() { return language::pop<Depth, Readers, T>(handle_); }

 private:
  unsigned handle_;
};

/// Tile code that `specialize` runs on `Warps` warps of its own.
/// \code tx::specialize(tx::role<1>([&] { data[0] = 1; }), tx::role<4>([&] { ct::store(counts + i, j); })); \endcode
template <int Warps, class Function>
TILE2CU_FUNCTION auto role(Function function) {
  static_assert(Warps >= 1, "a role needs at least one warp");
  static_assert(std::is_class_v<Function>, "a role is a lambda or a functor: wrap a function in a lambda");
  return language::role<Warps, Function>{function};
}

/// Runs the roles side by side, and returns when all have ended.
/// \code tx::specialize(tx::role<1>([&] { data[0] = 1; }), tx::role<1>([&] { counts[0] = 2; })); \endcode
template <int... Warps, class... Functions>
TILE2CU_FUNCTION auto specialize(const language::role<Warps, Functions>&... roles) {
  static_assert(sizeof...(Warps) > 0, "specialize needs at least one role");
  static_assert((0 + ... + Warps) <= language::max_block_warps,
                "these roles ask for more warps than a block has: give them at most 32 in all");
  language::run_roles(roles...);
}

}  // namespace tile2cu
