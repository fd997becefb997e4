// Reductions and scans with the program's own function.
#pragma once

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/reductions.h"

namespace cuda::tiles::detail {

/// Gives the program's function the result type that the primitives expect.
template <class Function>
struct typed_function {
  TILE2CU_CALLS_TILE_CODE
  template <class E>
  TILE2CU_FUNCTION E operator()(E earlier, E later) {
    return static_cast<E>(function(earlier, later));
  }

  TILE2CU_CALLS_TILE_CODE
  template <class A, class B>
  TILE2CU_FUNCTION pair<A, B> operator()(A earlier_first, B earlier_second, A later_first, B later_second) {
    const auto joined = function(earlier_first, earlier_second, later_first, later_second);
    return {static_cast<A>(joined.first), static_cast<B>(joined.second)};
  }

  Function function;
};

template <auto Axis, class T, class U = T>
struct check_combination {
  static_assert(same_lengths<shape_t<T>, shape_t<U>>, "the two tiles need one shape: use ct::broadcast");
  static constexpr bool done = check_axis<Axis, shape_t<T>>::done;
};

}  // namespace cuda::tiles::detail

namespace tile2cu {

using language::pair;

// `function` is associative, and takes the earlier scalars first.

template <ct::integral auto Axis, class Function, ct::tile_like T>
TILE2CU_FUNCTION auto reduce(Function function, T x) {
  static_assert(language::check_combination<Axis, T>::done);
  return language::reduce<language::reduced_t<T, Axis>, static_cast<int>(Axis), false>(
      language::typed_function<Function>{function}, x);
}

template <ct::integral auto Axis, class Function, ct::tile_like T, ct::tile_like U>
TILE2CU_FUNCTION auto reduce(Function function, T x, U y) {
  static_assert(language::check_combination<Axis, T, U>::done);
  using R = pair<language::reduced_t<T, Axis>, language::reduced_t<U, Axis>>;
  return language::reduce<R, static_cast<int>(Axis), false>(language::typed_function<Function>{function}, x, y);
}

template <ct::integral auto Axis, class Function, ct::tile_like T>
TILE2CU_FUNCTION T scan(Function function, T x) {
  static_assert(language::check_combination<Axis, T>::done);
  return language::scan<T, static_cast<int>(Axis), false>(language::typed_function<Function>{function}, x);
}

template <ct::integral auto Axis, class Function, ct::tile_like T, ct::tile_like U>
TILE2CU_FUNCTION pair<T, U> scan(Function function, T x, U y) {
  static_assert(language::check_combination<Axis, T, U>::done);
  return language::scan<pair<T, U>, static_cast<int>(Axis), false>(language::typed_function<Function>{function}, x, y);
}

}  // namespace tile2cu
