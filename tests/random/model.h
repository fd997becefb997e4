// Tile arithmetic on the host in double, with a bound on how far any float evaluation may be from it. The bound allows
// for fused operations and for sums in any order.
#pragma once

#include <cmath>
#include <vector>

namespace model {

constexpr double kRoundoff = 0x1p-24, kUnderflow = 0x1p-126, kOverflow = 0x1p127;

// With an infinite error, any result is allowed.
struct Number {
  double value = 0, error = 0;

  bool is_known() const { return error < INFINITY; }
  bool may_be_zero() const { return error > 0 && std::fabs(value) <= 2 * error; }
  bool allows(double got) const {
    return !is_known() || got == value || std::fabs(got - value) <= error || (std::isnan(got) && std::isnan(value));
  }
};

constexpr Number kUnknown{0, INFINITY};

// An infinity or a NaN is exact, if it comes from one.
inline Number rounded(double value, double error, double roundoffs = 1) {
  if (!std::isfinite(value)) return {value, 0};
  const double reach = std::fabs(value) + error;
  return reach < kOverflow ? Number{value, error + roundoffs * kRoundoff * reach + kUnderflow} : kUnknown;
}

inline Number product(Number a, Number b) {
  if ((std::isinf(a.value) && b.may_be_zero()) || (std::isinf(b.value) && a.may_be_zero())) return kUnknown;
  return rounded(a.value * b.value, std::fabs(a.value) * b.error + std::fabs(b.value) * a.error + a.error * b.error);
}

inline Number quotient(Number a, Number b) {
  if (b.may_be_zero() || b.value == 0) return kUnknown;
  const double value = a.value / b.value;
  return rounded(value, (a.error + std::fabs(value) * b.error) / (std::fabs(b.value) - b.error));
}

inline Number larger(Number a, Number b) {
  if (!a.is_known() || !b.is_known()) return kUnknown;
  const double value = std::fmax(a.value, b.value);
  return {value, std::isfinite(value) ? std::fmax(a.error, b.error) : 0};
}

// The first `count` of `terms`. Tensor cores cut off instead of rounding, which doubles the error.
template <class Terms>
Number total(int count, Terms terms) {
  double value = 0, error = 0, magnitude = 0;
  for (int i = 0; i < count; ++i) {
    const Number term = terms(i);
    if (!term.is_known()) return kUnknown;
    value += term.value;
    error += term.error;
    magnitude += std::isfinite(term.value) ? std::fabs(term.value) + term.error : 0;
  }
  return magnitude < kOverflow ? rounded(value, error + 2 * count * kRoundoff * magnitude) : kUnknown;
}

// An axis of length 1 stretches to any other.
struct Matrix {
  int rows, columns;
  std::vector<Number> cells;

  Matrix(float constant) : rows(1), columns(1), cells{{constant, 0}} {}
  template <class F>
  Matrix(int height, int width, F f) : rows(height), columns(width) {
    for (int i = 0; i < rows * columns; ++i) cells.push_back(f(i / columns, i % columns));
  }

  Number operator()(int row, int column) const { return cells[row % rows * columns + column % columns]; }
  int length(int axis) const { return axis == 0 ? rows : columns; }
  Number along(int axis, int row, int column, int i) const { return axis == 0 ? (*this)(i, column) : (*this)(row, i); }
};

inline Matrix each(const Matrix& a, const Matrix& b, Number (*f)(Number, Number)) {
  return {a.rows > b.rows ? a.rows : b.rows, a.columns > b.columns ? a.columns : b.columns,
          [&](int i, int j) { return a(i, j).is_known() && b(i, j).is_known() ? f(a(i, j), b(i, j)) : kUnknown; }};
}

inline Matrix operator+(const Matrix& x, const Matrix& y) {
  return each(x, y, [](Number a, Number b) { return rounded(a.value + b.value, a.error + b.error); });
}
inline Matrix operator-(const Matrix& x, const Matrix& y) {
  return each(x, y, [](Number a, Number b) { return rounded(a.value - b.value, a.error + b.error); });
}
inline Matrix operator*(const Matrix& x, const Matrix& y) { return each(x, y, product); }
inline Matrix operator/(const Matrix& x, const Matrix& y) { return each(x, y, quotient); }
inline Matrix max(const Matrix& x, const Matrix& y) { return each(x, y, larger); }

inline Matrix abs(const Matrix& x) {
  return each(x, x, [](Number a, Number) { return Number{std::fabs(a.value), a.error}; });
}

// For an argument that cannot be negative.
inline Matrix sqrt(const Matrix& x) {
  return each(x, x, [](Number a, Number) {
    const double root = std::sqrt(a.value);
    return rounded(root, a.may_be_zero() || root == 0 ? std::sqrt(a.value + a.error) : a.error / root);
  });
}

// CUDA's expf is within 2 ulp.
inline Matrix exp(const Matrix& x) {
  return each(x, x, [](Number a, Number) {
    if (std::isfinite(a.value) && a.value + a.error > 88) return kUnknown;
    return rounded(std::exp(a.value), std::exp(a.value + a.error) - std::exp(a.value), 4);
  });
}

// `special` where the whole number `x` is `rare`.
inline Matrix replaced(const Matrix& x, float rare, float special) {
  return {x.rows, x.columns, [&](int i, int j) { return x(i, j).value == rare ? Number{special, 0} : x(i, j); }};
}

template <int Axis>
Matrix sum(const Matrix& x) {
  return {Axis == 0 ? 1 : x.rows, Axis == 1 ? 1 : x.columns,
          [&](int i, int j) { return total(x.length(Axis), [&](int k) { return x.along(Axis, i, j, k); }); }};
}

template <int Axis>
Matrix partial_sum(const Matrix& x) {
  return {x.rows, x.columns,
          [&](int i, int j) { return total((Axis == 0 ? i : j) + 1, [&](int k) { return x.along(Axis, i, j, k); }); }};
}

template <int Axis>
Matrix reduce_max(const Matrix& x) {
  return {Axis == 0 ? 1 : x.rows, Axis == 1 ? 1 : x.columns, [&](int i, int j) {
            Number peak = x.along(Axis, i, j, 0);
            for (int k = 1; k < x.length(Axis); ++k) peak = larger(peak, x.along(Axis, i, j, k));
            return peak;
          }};
}

// The rows of `x` times those of `y`, both rounded to bfloat16.
inline Matrix gram(const Matrix& x, const Matrix& y) {
  const auto narrowed = [](Number a, Number) { return rounded(a.value, a.error, 0x1p16); };
  const Matrix a = each(x, x, narrowed), b = each(y, y, narrowed);
  return {a.rows, b.rows, [&](int i, int j) {
            return total(a.columns, [&](int k) {
              return a(i, k).is_known() && b(j, k).is_known() ? product(a(i, k), b(j, k)) : kUnknown;
            });
          }};
}

}  // namespace model

// The same names on tiles, where the language lacks them.
namespace on_tiles {

template <class T>
__tile__ T replaced(T x, float rare, float special) {
  return cuda::tiles::select(x == rare, cuda::tiles::full<T>(special), x);
}

template <class T>
__tile__ auto gram(T x, T y) {
  using Sums =
      cuda::tiles::tile<float, cuda::tiles::shape<T::shape_type::static_extent(0), T::shape_type::static_extent(0)>>;
  return cuda::tiles::mma(cuda::tiles::element_cast<__nv_bfloat16>(x),
                          cuda::tiles::transpose(cuda::tiles::element_cast<__nv_bfloat16>(y)),
                          cuda::tiles::zeros<Sums>());
}

}  // namespace on_tiles
