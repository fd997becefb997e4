// Moving values between tiles and vectors.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <gtest/gtest.h>
#include <tile2cu/tile.h>

#include <cmath>
#include <vector>

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using namespace ct::literals;

template <class E, size_t... Lengths>
using Tile = ct::tile<E, ct::shape<Lengths...>>;

using Ints = std::vector<int>;
using Floats = std::vector<float>;
using Bools = std::vector<bool>;

template <class E, size_t... Lengths>
Tile<E, Lengths...> make(const std::vector<E>& elements) {
  Tile<E, Lengths...> result;
  for (size_t i = 0; i < ct::tile_size_v<decltype(result)>; ++i) result.reference_elements[i] = elements.at(i);
  return result;
}

template <size_t... Lengths>
Tile<int, Lengths...> counting() {
  return ct::iota<Tile<int, Lengths...>>();
}

template <class E, class S>
std::vector<E> values(const ct::tile<E, S>& x) {
  return std::vector<E>(std::begin(x.reference_elements), std::end(x.reference_elements));
}
