// Loads and stores through pointers and tiles of pointers.
#pragma once

#include "tile2cu/language/operands.h"

namespace cuda::tiles {
namespace detail {

template <class Pointers>
using pointee_t = std::remove_pointer_t<element_t<Pointers>>;

}  // namespace detail

/// Whether a tile of pointers can be read or written, and what a load gives.
/// \code
/// static_assert(ct::loadable_tile<decltype(pointers)> && ct::storeable_tile<decltype(pointers)>);
/// ct::tile_load_t<decltype(pointers)> values = ct::load(pointers);
/// \endcode
template <class T>
concept loadable_tile = pointer_tile<T> && !std::is_void_v<std::remove_pointer_t<tile_element_t<T>>> &&
                        !std::is_volatile_v<std::remove_pointer_t<tile_element_t<T>>>;
template <class T>
concept storeable_tile = loadable_tile<T> && !std::is_const_v<std::remove_pointer_t<tile_element_t<T>>>;

template <loadable_tile T>
using tile_load_t = tile_with_element_t<T, std::remove_cv_t<std::remove_pointer_t<tile_element_t<T>>>>;

namespace detail {

template <class Pointers>
using loaded_element_t = std::conditional_t<loadable_tile<Pointers>, std::remove_cv_t<pointee_t<Pointers>>, int>;
template <class Pointers>
using loaded_t = with_element_t<Pointers, loaded_element_t<Pointers>>;

template <class Pointers, class Mask>
TILE2CU_FUNCTION auto mask_for(const Mask& mask) {
  static_assert(loadable_tile<Pointers>, "a memory access needs pointers to a numeric type that is not volatile");
  static_assert(
      shape_broadcastable_to<shape_t<Mask>, shape_t<Pointers>>,
      "the mask does not broadcast to the shape of the pointers: ct::reshape it, or ct::broadcast the pointers");
  return detail::cast<bool>(mask);
}

/// Memory takes what an operator would, and in the base language only what does not narrow.
template <class Values, class E>
concept storable_as = non_narrowing_scalar_convertible_to<element_t<Values>, E> || must_fit<Values, E> ||
                      (extended_v<Values> && converts_as_operand<element_t<Values>, E>);

/// Checks a write of `Values` to a tile of shape `S` whose elements are `Target`s.
template <class Target, class S, class Values>
struct check_write {
  static_assert(!std::is_const_v<Target>, "cannot store to const elements: remove const from the pointer or span");
  static_assert(storable_as<Values, std::remove_cv_t<Target>>,
                "the stored values would be narrowed: convert them to the array's element type with ct::element_cast");
  static constexpr bool fits = shape_broadcastable_to<shape_t<Values>, S>;
  static_assert(fits, "the stored values do not have the shape of their destination: ct::reshape them");
  static_assert(!fits || extended_v<> || same_lengths<shape_t<Values>, S>,
                "with --strict the stored values need the full shape: use ct::full or ct::broadcast");
  static constexpr bool done = true;
};

template <class Pointers, class Values>
TILE2CU_FUNCTION auto values_for(const Values& values) {
  using E = loaded_element_t<Pointers>;
  using Target = std::conditional_t<std::is_const_v<pointee_t<Pointers>>, const E, E>;
  static_assert(check_write<Target, shape_t<Pointers>, Values>::done);
  return detail::operand_as<E>(values);
}

}  // namespace detail

/// Reads through a tile of pointers. Where the mask is false, nothing is read, and the element is the padding or zero.
/// \code auto all = ct::load(pointers), some = ct::load_masked(pointers, i < n, -1.0f); \endcode
template <tile_like Pointers, detail::operand Mask, detail::operand Pad>
TILE2CU_FUNCTION auto load_masked(Pointers pointers, Mask mask, Pad pad) {
  using E = detail::loaded_element_t<Pointers>;
  static_assert(
      numeric_scalar<detail::element_t<Pad>> && shape_broadcastable_to<detail::shape_t<Pad>, detail::shape_t<Pointers>>,
      "the padding must be a number, or a tile that broadcasts to the shape of the pointers");
  static_assert(detail::extended_v<E> || non_narrowing_scalar_convertible_to<detail::element_t<Pad>, E>,
                "with --strict the padding must not be narrowed: give it the element's type");
  return detail::load<detail::loaded_t<Pointers>>(pointers, detail::mask_for<Pointers>(mask), detail::cast<E>(pad));
}

template <tile_like Pointers, detail::operand Mask>
TILE2CU_FUNCTION auto load_masked(Pointers pointers, Mask mask) {
  return tiles::load_masked(pointers, mask, detail::cast<detail::loaded_element_t<Pointers>>(0));
}

template <tile_like Pointers>
TILE2CU_FUNCTION auto load(Pointers pointers) {
  return tiles::load_masked(pointers, true);
}

/// Writes through a tile of pointers, all of them or where the mask is true.
/// \code ct::store(pointers, x), ct::store_masked(pointers, y, i < n); \endcode
template <tile_like Pointers, detail::operand Values, detail::operand Mask>
TILE2CU_FUNCTION void store_masked(Pointers pointers, Values values, Mask mask) {
  detail::store(pointers, detail::values_for<Pointers>(values), detail::mask_for<Pointers>(mask));
}

template <tile_like Pointers, detail::operand Values>
TILE2CU_FUNCTION void store(Pointers pointers, Values values) {
  detail::store(pointers, detail::values_for<Pointers>(values), detail::mask_for<Pointers>(true));
}

}  // namespace cuda::tiles
