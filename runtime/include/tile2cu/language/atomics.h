// Atomic accesses through pointers. Each element is atomic by itself.
#pragma once

#include "tile2cu/language/pointers.h"

namespace cuda::tiles {
namespace detail {

template <atomic_kind Kind, memory_order Order, class E>
struct check_atomic {
  static constexpr bool moves = Kind == atomic_kind::load || Kind == atomic_kind::store;
  static constexpr bool adds = Kind == atomic_kind::add || Kind == atomic_kind::sub;
  static constexpr bool exchanges = Kind == atomic_kind::exchange || Kind == atomic_kind::compare_exchange;
  static constexpr bool word = integral<E> && sizeof(E) >= 4;
  static_assert(!adds || word || basic_floating_point_scalar<E>,
                "atomic addition needs 32- or 64-bit integers, half, bfloat16, float or double");
  static_assert(!exchanges || word || one_of<E, float, double>,
                "atomic exchange needs 32- or 64-bit integers, float or double");
  static constexpr bool compares = Kind == atomic_kind::max || Kind == atomic_kind::min;
  static_assert(!compares || word || (basic_floating_point_scalar<E> && extended_v<E>),
                "atomic min and max need 32- or 64-bit integers or, without --strict, half, bfloat16, float or double");
  static_assert(moves || adds || exchanges || compares || word, "atomic and, or and xor need 32- or 64-bit integers");
  static_assert(Kind != atomic_kind::load || read_memory_order<Order>, "an atomic load is relaxed or acquire");
  static_assert(Kind != atomic_kind::store || write_memory_order<Order>, "an atomic store is relaxed or release");
  static constexpr bool done = true;
};

template <atomic_kind Kind, memory_order Order, thread_scope Scope, class Pointers, class Values, class Mask>
TILE2CU_FUNCTION auto update(const Pointers& pointers, const Values& values, const Mask& mask) {
  using E = loaded_element_t<Pointers>;
  static_assert(check_atomic<Kind, Order, E>::done);
  using R = std::conditional_t<Kind == atomic_kind::store, void, loaded_t<Pointers>>;
  return detail::atomic<R, Kind, Order, Scope>(pointers, detail::values_for<Pointers>(values), detail::cast<E>(0),
                                               detail::mask_for<Pointers>(mask));
}

}  // namespace detail

#define TILE2CU_ATOMIC(name, kind)                                                                                    \
  template <memory_order Order, thread_scope Scope = default_thread_scope(), tile_like Pointers,                      \
            detail::operand Values>                                                                                   \
  TILE2CU_FUNCTION auto name(Pointers pointers, Values values, memory_order_constant<Order> = {},                     \
                             thread_scope_constant<Scope> = {}) {                                                     \
    return detail::update<detail::atomic_kind::kind, Order, Scope>(pointers, values, true);                           \
  }                                                                                                                   \
  template <memory_order Order, thread_scope Scope = default_thread_scope(), tile_like Pointers,                      \
            detail::operand Values, detail::operand Mask>                                                             \
  TILE2CU_FUNCTION auto name##_masked(Pointers pointers, Values values, Mask mask, memory_order_constant<Order> = {}, \
                                      thread_scope_constant<Scope> = {}) {                                            \
    return detail::update<detail::atomic_kind::kind, Order, Scope>(pointers, values, mask);                           \
  }

/// Atomic updates through a tile of pointers. Each gives the old values, but for the store. The `_masked` forms skip
/// the elements whose mask is false.
/// \code
/// constexpr auto relaxed = ct::memory_order::relaxed;
/// ct::atomic_store<relaxed>(counts + i, j), ct::atomic_store_masked<relaxed>(counts + i, j, mask);
/// ct::atomic_add<relaxed>(counts + i, 1), ct::atomic_add_masked<relaxed>(counts + i, 1, mask);
/// ct::atomic_sub<relaxed>(counts + i, 1), ct::atomic_sub_masked<relaxed>(counts + i, 1, mask);
/// ct::atomic_and<relaxed>(counts + i, j), ct::atomic_and_masked<relaxed>(counts + i, j, mask);
/// ct::atomic_or<relaxed>(counts + i, j), ct::atomic_or_masked<relaxed>(counts + i, j, mask);
/// ct::atomic_xor<relaxed>(counts + i, j), ct::atomic_xor_masked<relaxed>(counts + i, j, mask);
/// ct::atomic_max<relaxed>(counts + i, j), ct::atomic_max_masked<relaxed>(counts + i, j, mask);
/// ct::atomic_min<relaxed>(counts + i, j), ct::atomic_min_masked<relaxed>(counts + i, j, mask);
/// ct::atomic_xchg<relaxed>(counts + i, j), ct::atomic_xchg_masked<relaxed>(counts + i, j, mask);
/// \endcode
TILE2CU_ATOMIC(atomic_store, store)
TILE2CU_ATOMIC(atomic_add, add)
TILE2CU_ATOMIC(atomic_sub, sub)
TILE2CU_ATOMIC(atomic_and, bit_and)
TILE2CU_ATOMIC(atomic_or, bit_or)
TILE2CU_ATOMIC(atomic_xor, bit_xor)
TILE2CU_ATOMIC(atomic_max, max)
TILE2CU_ATOMIC(atomic_min, min)
TILE2CU_ATOMIC(atomic_xchg, exchange)

#undef TILE2CU_ATOMIC

/// Reads each element atomically.
/// \code
/// auto flags = ct::atomic_load<ct::memory_order::acquire>(counts + i);
/// auto some = ct::atomic_load_masked<ct::memory_order::relaxed>(counts + i, mask);
/// \endcode
template <memory_order Order, thread_scope Scope = default_thread_scope(), tile_like Pointers, detail::operand Mask>
TILE2CU_FUNCTION auto atomic_load_masked(Pointers pointers, Mask mask, memory_order_constant<Order> = {},
                                         thread_scope_constant<Scope> = {}) {
  using E = detail::loaded_element_t<Pointers>;
  static_assert(detail::check_atomic<detail::atomic_kind::load, Order, E>::done);
  const E zero = detail::cast<E>(0);
  return detail::atomic<detail::loaded_t<Pointers>, detail::atomic_kind::load, Order, Scope>(
      pointers, zero, zero, detail::mask_for<Pointers>(mask));
}

template <memory_order Order, thread_scope Scope = default_thread_scope(), tile_like Pointers, detail::operand Mask,
          detail::operand Pad>
TILE2CU_FUNCTION auto atomic_load_masked(Pointers pointers, Mask mask, Pad pad, memory_order_constant<Order> = {},
                                         thread_scope_constant<Scope> = {}) {
  using E = detail::loaded_element_t<Pointers>;
  return detail::apply<detail::operation::select, E>(
      detail::cast<bool>(mask), tiles::atomic_load_masked<Order, Scope>(pointers, mask), detail::cast<E>(pad));
}

template <memory_order Order, thread_scope Scope = default_thread_scope(), tile_like Pointers>
TILE2CU_FUNCTION auto atomic_load(Pointers pointers, memory_order_constant<Order> = {},
                                  thread_scope_constant<Scope> = {}) {
  return tiles::atomic_load_masked<Order, Scope>(pointers, true);
}

/// Stores `desired` where the element equals `expected`, and gives the old values.
/// \code
/// auto old = ct::atomic_compare_exchange<ct::memory_order::acq_rel>(counts + i, 0, j);
/// auto some = ct::atomic_compare_exchange_masked<ct::memory_order::relaxed>(counts + i, 0, j, mask);
/// \endcode
template <memory_order Order, thread_scope Scope = default_thread_scope(), tile_like Pointers, detail::operand Expected,
          detail::operand Desired, detail::operand Mask>
TILE2CU_FUNCTION auto atomic_compare_exchange_masked(Pointers pointers, Expected expected, Desired desired, Mask mask,
                                                     memory_order_constant<Order> = {},
                                                     thread_scope_constant<Scope> = {}) {
  constexpr auto kind = detail::atomic_kind::compare_exchange;
  static_assert(detail::check_atomic<kind, Order, detail::loaded_element_t<Pointers>>::done);
  return detail::atomic<detail::loaded_t<Pointers>, kind, Order, Scope>(pointers, detail::values_for<Pointers>(desired),
                                                                        detail::values_for<Pointers>(expected),
                                                                        detail::mask_for<Pointers>(mask));
}

template <memory_order Order, thread_scope Scope = default_thread_scope(), tile_like Pointers, detail::operand Expected,
          detail::operand Desired>
TILE2CU_FUNCTION auto atomic_compare_exchange(Pointers pointers, Expected expected, Desired desired,
                                              memory_order_constant<Order> = {}, thread_scope_constant<Scope> = {}) {
  return tiles::atomic_compare_exchange_masked<Order, Scope>(pointers, expected, desired, true);
}

}  // namespace cuda::tiles
