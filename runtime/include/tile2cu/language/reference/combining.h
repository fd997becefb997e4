// The meaning of the primitives that combine elements: reductions, scans and matrix products.
#pragma once

#include "tile2cu/language/reference/elements.h"
#include "tile2cu/language/reference/elementwise.h"
#include "tile2cu/language/tuple.h"

namespace cuda::tiles::detail {
namespace reference {

/// The elements of all tiles at one position.
template <class... Tiles>
TILE2CU_SCALAR bundle_t<element_t<Tiles>...> item(size_t position, const Tiles&... tiles) {
  return {reference::at(tiles, position)...};
}

template <size_t Index = 0, class R, class Item>
TILE2CU_FUNCTION void put(R& result, size_t position, const Item& value) {
  reference::at(detail::member<Index>(result), position) = detail::member<Index>(value);
  if constexpr (Index + 1 < member_count_v<Item>) reference::put<Index + 1>(result, position, value);
}

TILE2CU_CALLS_TILE_CODE
template <class Function, class Item, size_t... I>
TILE2CU_FUNCTION Item join(Function& function, const Item& earlier, const Item& later,
                           std::index_sequence<I...> /*all*/) {
  return function(detail::member<I>(earlier)..., detail::member<I>(later)...);
}

template <class Function, class Item>
TILE2CU_FUNCTION Item join(Function& function, const Item& earlier, const Item& later) {
  return reference::join(function, earlier, later, std::make_index_sequence<member_count_v<Item>>{});
}

/// Joins by halves, which keeps the order and the error of a long floating sum small.
template <class Item, class Function, class... Tiles>
TILE2CU_FUNCTION Item join_run(Function& function, size_t first, size_t step, size_t count, const Tiles&... tiles) {
  if (count == 1) return reference::item(first, tiles...);
  const size_t half = count / 2;
  return reference::join(function, reference::join_run<Item>(function, first, step, half, tiles...),
                         reference::join_run<Item>(function, first + half * step, step, count - half, tiles...));
}

template <class T, class...>
struct first_shape {
  using type = shape_t<T>;
};

/// Integers are summed as unsigned, so that they wrap as the hardware's do. It reads only tf32's own bits.
template <class Sum, class E>
TILE2CU_SCALAR Sum factor(E x) {
  if constexpr (one_of<E, __nv_tf32>) {
    return runtime::bit_cast<float>(runtime::bit_cast<std::uint32_t>(x) & 0xffffe000U);
  } else {
    return runtime::convert<Sum>(x);
  }
}

/// `sums += left * right`, four columns at a time because the reference is built without vectorisation.
template <class Sum>
TILE2CU_FUNCTION void add_row_product(Sum* sums, const Sum* left, const Sum* right, size_t depth, size_t columns) {
  size_t column = 0;
  for (; column + 4 <= columns; column += 4) {
    Sum four[] = {sums[column], sums[column + 1], sums[column + 2], sums[column + 3]};
    for (size_t k = 0; k < depth; ++k) {
      const Sum* row = right + k * columns + column;
      four[0] += left[k] * row[0];
      four[1] += left[k] * row[1];
      four[2] += left[k] * row[2];
      four[3] += left[k] * row[3];
    }
    sums[column] = four[0];
    sums[column + 1] = four[1];
    sums[column + 2] = four[2];
    sums[column + 3] = four[3];
  }
  for (; column < columns; ++column) {
    for (size_t k = 0; k < depth; ++k) sums[column] += left[k] * right[k * columns + column];
  }
}

}  // namespace reference

template <class R, int Axis, bool Commutative, class Function, class... Tiles>
TILE2CU_FUNCTION R reduce(Function function, const Tiles&... tiles) {
  using S = typename reference::first_shape<Tiles...>::type;
  using Item = decltype(reference::item(0, tiles...));
  constexpr size_t length = length_v<S, Axis>;
  constexpr size_t step = size_v<S, Axis + 1>;
  R result;
  for (size_t i = 0; i < size_v<S> / length; ++i) {
    const size_t first = i / step * step * length + i % step;
    reference::put(result, i, reference::join_run<Item>(function, first, step, length, tiles...));
  }
  return result;
}

template <class R, int Axis, bool Commutative, class Function, class... Tiles>
TILE2CU_FUNCTION R scan(Function function, const Tiles&... tiles) {
  using S = typename reference::first_shape<Tiles...>::type;
  constexpr size_t length = length_v<S, Axis>;
  constexpr size_t step = size_v<S, Axis + 1>;
  R result;
  for (size_t i = 0; i < size_v<S> / length; ++i) {
    const size_t first = i / step * step * length + i % step;
    auto running = reference::item(first, tiles...);
    reference::put(result, first, running);
    for (size_t next = first + step; next < first + length * step; next += step) {
      running = reference::join(function, running, reference::item(next, tiles...));
      reference::put(result, next, running);
    }
  }
  return result;
}

template <class R, operation Op, int Axis, class T>
TILE2CU_FUNCTION R slide(const T& x) {
  using E = element_t<T>;
  constexpr size_t whole = length_v<shape_t<T>, Axis>, length = length_v<shape_t<R>, Axis>;
  constexpr size_t step = size_v<shape_t<T>, Axis + 1>;
  auto function = [](E a, E b) { return detail::elementwise<E, Op, rounding_mode::round_ties_to_even, false>(a, b); };
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    const size_t first = i / (length * step) * whole * step + i % (length * step);
    reference::put(result, i, reference::join_run<E>(function, first, step, whole - length + 1, x));
  }
  return result;
}

template <class A, class B, class Accumulator>
TILE2CU_FUNCTION Accumulator mma(const A& a, const B& b, const Accumulator& accumulator) {
  using E = element_t<Accumulator>;
  using Sum = std::conditional_t<integral<E>, unsigned, std::conditional_t<one_of<E, double>, double, float>>;
  constexpr size_t rows = aligned_length_v<shape_t<A>, 3, 1>;
  constexpr size_t depth = aligned_length_v<shape_t<A>, 3, 2>;
  constexpr size_t columns = aligned_length_v<shape_t<B>, 3, 2>;
  Sum right[reference::count_v<B>];
  for (size_t i = 0; i < reference::count_v<B>; ++i) right[i] = reference::factor<Sum>(reference::at(b, i));
  Accumulator result;
  for (size_t row = 0; row < reference::count_v<A> / depth; ++row) {
    Sum left[depth];
    Sum sums[columns];
    for (size_t k = 0; k < depth; ++k) left[k] = reference::factor<Sum>(reference::at(a, row * depth + k));
    for (size_t j = 0; j < columns; ++j)
      sums[j] = reference::factor<Sum>(reference::at(accumulator, row * columns + j));
    reference::add_row_product(sums, left, right + row / rows * depth * columns, depth, columns);
    for (size_t j = 0; j < columns; ++j)
      reference::at(result, row * columns + j) = reference::runtime::convert<E>(sums[j]);
  }
  return result;
}

}  // namespace cuda::tiles::detail
