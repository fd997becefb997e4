// Matrices of small whole numbers, whose products are exact in any order and any element type.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

inline unsigned tiles(int length, int tile) { return (length + tile - 1) / tile; }

/// `m` x `k` times `k` x `n`.
struct Size {
  int m, n, k;

  std::string label(const char* name) const { return expect::label("%s, %d x %d x %d", name, m, n, k); }
};

enum class Order { by_rows, by_columns };

template <class T>
class Matrix {
 public:
  Matrix(int rows, int columns, unsigned seed, Order order = Order::by_rows, int low = -3, int high = 3)
      : row_stride_(order == Order::by_rows ? columns : 1),
        column_stride_(order == Order::by_rows ? 1 : rows),
        values_(expect::integers(rows * columns, seed, low, high)),
        buffer_(values_) {}

  const T* data() const { return buffer_.data(); }
  double operator()(int row, int column) const { return values_[row * row_stride_ + column * column_stride_]; }

 private:
  int row_stride_, column_stride_;
  std::vector<double> values_;
  expect::Buffer<T> buffer_;
};

/// Row `i` of `a` times column `j` of `b`.
inline double dot(const auto& a, const auto& b, int i, int j, int length) {
  return expect::sum(0, length, [&](int p) { return a(i, p) * b(p, j); });
}

template <int Rows, int Columns, class T>
__tile__ auto tiles_of(T* data, int rows, int columns) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{rows, columns}}, ct::shape<Rows, Columns>{}};
}

/// Tile (i, j) of a matrix of `rows` x `columns`.
template <int Rows, int Columns, Order O = Order::by_rows, class T>
__tile__ auto load_tile(const T* data, int rows, int columns, int i, int j) {
  if constexpr (O == Order::by_rows) {
    return tiles_of<Rows, Columns>(data, rows, columns).load_masked(i, j);
  } else {
    return ct::transpose(tiles_of<Columns, Rows>(data, columns, rows).load_masked(j, i));
  }
}

template <int Rows, int Columns, class T = float>
__tile__ auto zero_sums() {
  return ct::zeros<ct::tile<T, ct::shape<Rows, Columns>>>();
}
