// The meaning of the primitives that touch memory.
#pragma once

#include "tile2cu/language/reference/elements.h"
#include "tile2cu/language/reference/promises.h"

#ifdef TILE2CU_ON_CPU
#include "tile2cu/device/atomic.h"
#endif

namespace cuda::tiles::detail {
namespace reference {

#ifdef TILE2CU_ON_CPU

/// The emulator's atomics order the blocks, and may let another one run.
template <atomic_kind Kind, memory_order Order, thread_scope Scope, class Pointee, class E>
E update(Pointee* pointer, [[maybe_unused]] E value, [[maybe_unused]] E expected) {
  constexpr auto order = static_cast<runtime::Order>(Order);
  constexpr auto scope = static_cast<runtime::Scope>(Scope);
  if constexpr (Kind == atomic_kind::load) return runtime::atomic_load<order, scope>(const_cast<E*>(pointer));
  if constexpr (Kind == atomic_kind::store) runtime::atomic_store<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::add) return runtime::atomic_add<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::sub) return runtime::atomic_sub<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::bit_and) return runtime::atomic_and<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::bit_or) return runtime::atomic_or<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::bit_xor) return runtime::atomic_xor<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::max) return runtime::atomic_max<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::min) return runtime::atomic_min<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::exchange) return runtime::atomic_exchange<order, scope>(pointer, value);
  if constexpr (Kind == atomic_kind::compare_exchange)
    return runtime::atomic_compare_exchange<order, scope>(pointer, expected, value);
  return expected;
}

#else

/// Host code is the only block of its grid, so a plain update is atomic.
template <atomic_kind Kind, memory_order Order, thread_scope Scope, class Pointee, class E>
TILE2CU_FUNCTION E update(Pointee* pointer, [[maybe_unused]] E value, [[maybe_unused]] E expected) {
  if (TILE2CU_SCALAR_PTX) reference::fail("a tile atomic was called from an ordinary CUDA kernel");
  const E old = *pointer;
  if constexpr (Kind == atomic_kind::store || Kind == atomic_kind::exchange) *pointer = value;
  if constexpr (Kind == atomic_kind::add) *pointer = runtime::add(old, value);
  if constexpr (Kind == atomic_kind::sub) *pointer = runtime::sub(old, value);
  if constexpr (Kind == atomic_kind::bit_and) *pointer = old & value;
  if constexpr (Kind == atomic_kind::bit_or) *pointer = old | value;
  if constexpr (Kind == atomic_kind::bit_xor) *pointer = old ^ value;
  if constexpr (Kind == atomic_kind::max) *pointer = runtime::max(old, value);
  if constexpr (Kind == atomic_kind::min) *pointer = runtime::min(old, value);
  if constexpr (Kind == atomic_kind::compare_exchange) {
    using Bits = std::conditional_t<sizeof(E) == 8, std::uint64_t, std::uint32_t>;
    if (runtime::bit_cast<Bits>(old) == runtime::bit_cast<Bits>(expected)) *pointer = value;
  }
  return old;
}

#endif

/// Where an element of a tile lies in an array.
struct place {
  long long offset = 0;
  bool inside = true;

  TILE2CU_SCALAR static long long folded(const dimension& axis, long long position) {
    const long long length = axis.extent;
    if (axis.beyond == border::zero || length <= 0 || (position >= 0 && position < length)) return position;
    if (axis.beyond == border::clamp || length == 1) return position < 0 ? 0 : length - 1;
    const long long turn = 2 * length - (axis.beyond == border::mirror ? 2 : 1);
    const long long period = axis.beyond == border::wrap ? length : turn + (axis.beyond == border::symmetric ? 1 : 0);
    const long long phase = (position % period + period) % period;
    return phase < length ? phase : turn - phase;
  }

  TILE2CU_SCALAR void move(const dimension& axis, size_t coordinate) {
    const long long position = folded(axis, axis.origin + static_cast<long long>(coordinate));
    inside = inside && position >= 0 && position < axis.extent;
    offset = static_cast<long long>(static_cast<size_t>(offset) +
                                    static_cast<size_t>(position) * static_cast<size_t>(axis.stride));
  }
};

template <class S, size_t... Axes, class... Dimensions>
TILE2CU_SCALAR place locate(size_t position, std::index_sequence<Axes...> /*axes*/, const Dimensions&... dimensions) {
  place found;
  (found.move(dimensions, reference::coordinate<S, Axes>(position)), ...);
  return found;
}

}  // namespace reference

template <class R, class Pointers, class Mask, class Pad>
TILE2CU_FUNCTION R load(const Pointers& pointers, const Mask& mask, const Pad& pad) {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    reference::at(result, i) =
        reference::stretched_at<R>(mask, i) ? *reference::at(pointers, i) : reference::stretched_at<R>(pad, i);
  }
  return result;
}

template <class Pointers, class Values, class Mask>
TILE2CU_FUNCTION void store(const Pointers& pointers, const Values& values, const Mask& mask) {
  for (size_t i = 0; i < reference::count_v<Pointers>; ++i) {
    if (reference::stretched_at<Pointers>(mask, i))
      *reference::at(pointers, i) = reference::stretched_at<Pointers>(values, i);
  }
}

template <class R, atomic_kind Kind, memory_order Order, thread_scope Scope, class Pointers, class Values,
          class Expected, class Mask>
TILE2CU_FUNCTION R atomic(const Pointers& pointers, const Values& values, const Expected& expected, const Mask& mask) {
  [[maybe_unused]] with_element_t<Pointers, element_t<Values>> result;
  for (size_t i = 0; i < reference::count_v<Pointers>; ++i) {
    auto old = reference::stretched_at<Pointers>(expected, i);
    if (reference::stretched_at<Pointers>(mask, i)) {
      old = reference::update<Kind, Order, Scope>(reference::at(pointers, i),
                                                  reference::stretched_at<Pointers>(values, i), old);
    }
    reference::at(result, i) = old;
  }
  if constexpr (!std::is_void_v<R>) return result;
}

template <class R, bool Masked, class E, class Pad, class... Dimensions>
TILE2CU_FUNCTION R array_load(E* base, Pad pad, Dimensions... dimensions) {
  reference::require_box_inside<Masked, shape_t<R>>(axes_of<shape_t<R>>{}, dimensions...);
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    const auto place = reference::locate<shape_t<R>>(i, axes_of<shape_t<R>>{}, dimensions...);
    reference::at(result, i) = place.inside || !Masked ? base[place.offset] : pad;
  }
  return result;
}

template <bool Masked, class E, class T, class... Dimensions>
TILE2CU_FUNCTION void array_store(E* base, const T& values, Dimensions... dimensions) {
  reference::require_box_inside<Masked, shape_t<T>>(axes_of<shape_t<T>>{}, dimensions...);
  for (size_t i = 0; i < reference::count_v<T>; ++i) {
    const auto place = reference::locate<shape_t<T>>(i, axes_of<shape_t<T>>{}, dimensions...);
    if (place.inside || !Masked) base[place.offset] = reference::at(values, i);
  }
}

template <bool Masked, atomic_kind Kind, memory_order Order, thread_scope Scope, class E, class T, class... Dimensions>
TILE2CU_FUNCTION void array_atomic(E* base, const T& values, Dimensions... dimensions) {
  reference::require_box_inside<Masked, shape_t<T>>(axes_of<shape_t<T>>{}, dimensions...);
  for (size_t i = 0; i < reference::count_v<T>; ++i) {
    const auto place = reference::locate<shape_t<T>>(i, axes_of<shape_t<T>>{}, dimensions...);
    const E value = reference::at(values, i);
    if (place.inside || !Masked) reference::update<Kind, Order, Scope>(base + place.offset, value, value);
  }
}

}  // namespace cuda::tiles::detail
