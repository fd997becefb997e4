// Integers of 4 bits, which are packed in wider ones as `repack` would: the least significant first.
#pragma once

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/operators.h"
#include "tile2cu/language/parts.h"

namespace cuda::tiles::detail {

template <class E>
concept word_of_nibbles = integral<E> && !one_of<E, bool>;

/// A signed number is read with 8 added, as an unsigned one, so that both kinds come from one shift and one mask.
template <class E, auto Axis, bool Signed, class T>
TILE2CU_FUNCTION auto unpack_nibbles(const T& words) {
  using S = shape_t<T>;
  using From = element_t<T>;
  static_assert(check_axis<Axis, S>::done);
  static_assert(word_of_nibbles<From>, "4-bit integers are unpacked from integers: use ct::element_bitcast");
  if constexpr (!axis_of<Axis, S> || !word_of_nibbles<From>) {
    return words;
  } else if constexpr (sizeof(From) == 8) {
    return detail::unpack_nibbles<E, Axis, Signed>(tiles::repack<int, Axis>(words));
  } else {
    constexpr size_t count = 2 * sizeof(From), length = length_v<S, Axis>;
    const auto biased = detail::cast<int>(words) ^ (Signed ? ~0x77777777 : 0);
    const auto fields =
        (detail::split_axis<Axis, length, 1>(biased) >> (detail::line<int, count, Axis + 1, S::rank() + 1>() * 4)) & 15;
    return detail::cast<E>(tiles::reshape<typename with_length<S, Axis, length * count>::type>(fields) -
                           (Signed ? 8 : 0));
  }
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// The bits along `Axis` as numbers from -8 to 7, in two's complement, converted to `E`.
/// \code
/// auto weights = tx::unpack_int4<__half, 1>(i);  // 4 x 64
/// \endcode
template <ct::numeric_scalar E, ct::integral auto Axis, ct::tile_like T>
TILE2CU_FUNCTION auto unpack_int4(T words) {
  return language::unpack_nibbles<std::remove_cv_t<E>, Axis, true>(words);
}

/// The bits along `Axis` as numbers from 0 to 15, converted to `E`.
/// \code
/// auto codes = tx::unpack_uint4<int, 1>(i);  // 4 x 64
/// \endcode
template <ct::numeric_scalar E, ct::integral auto Axis, ct::tile_like T>
TILE2CU_FUNCTION auto unpack_uint4(T words) {
  return language::unpack_nibbles<std::remove_cv_t<E>, Axis, false>(words);
}

/// The inverse of both: the low 4 bits of each integer, packed along `Axis` into elements of `Word`.
/// \code
/// auto words = tx::pack_int4<int, 1>(i);  // 4 x 1
/// \endcode
template <ct::numeric_scalar Word, ct::integral auto Axis, ct::tile_like T>
TILE2CU_FUNCTION auto pack_int4(T numbers) {
  using S = ct::tile_shape_t<T>;
  constexpr bool are_integers = ct::integral_tile<T> && language::word_of_nibbles<std::remove_cv_t<Word>>;
  static_assert(language::check_axis<Axis, S>::done);
  static_assert(are_integers, "pack_int4 packs integers into integers: round with tile2cu::saturate_cast first");
  if constexpr (!language::axis_of<Axis, S> || !are_integers) {
    return numbers;
  } else if constexpr (constexpr size_t count = 2 * sizeof(Word), length = language::length_v<S, Axis>;
                       length % count != 0) {
    static_assert(!are_integers,
                  "the numbers along the axis of pack_int4 must fill whole elements: make that axis longer");
    return numbers;
  } else {
    using Wide = std::conditional_t<sizeof(Word) == 8, unsigned long long, unsigned>;
    return language::join_fields<std::remove_cv_t<Word>, Axis, 4>(language::cast<Wide>(numbers) & Wide{15});
  }
}

}  // namespace tile2cu
