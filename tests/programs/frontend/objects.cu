// Structs, arrays, pointers and lambdas are taken apart into scalars, and must still behave as objects.
#include <algorithm>
#include <compare>
#include <cuda/std/array>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/variant>
#include <initializer_list>

#include "same_as_host.h"

struct Point {
  int x = 1, y = x + 1;

  BOTH Point operator+(const Point& other) const { return {x + other.x, y + other.y}; }
  BOTH Point& scale(int factor = 2) {
    x *= factor;
    y *= factor;
    return *this;
  }
  auto operator<=>(const Point&) const = default;
};

struct Tagged {
  BOTH explicit Tagged(long long number) : tag(number) {}
  long long tag;
};

template <class Derived>
struct Doubling {
  BOTH long long doubled() const { return 2 * static_cast<const Derived*>(this)->total(); }
};

struct Box : Tagged, Doubling<Box>, Point {
  using Tagged::Tagged;
  BOTH Box(int number, Point corner) : Box(number) { corners[1] = corner; }
  BOTH long long total() const { return tag + y + corners[0].y + corners[1].x; }
  Point corners[2];
};

CASE(Structs) {
  Point p{x}, q;
  p = (p + q).scale().scale(x);
  const Box box(x, x % 2 ? p : q);
  Box copy = box;
  copy.corners[x % 2].y += 50;
  const auto [first, second] = p;
  auto& [left, right] = q;
  right = first - second;
  return box.doubled() + 1000 * copy.total() + q.y + left + (p < Point{30, 0}) * 7 + (q == Point{1, -4}) * 9;
}

constexpr int kSquares[] = {0, 1, 4, 9};
__tile__ int square(unsigned n) { return kSquares[n]; }
__tile_global__ void look_up(int* out) { out[cuda::tiles::bid().x] = square(cuda::tiles::bid().x); }

constexpr int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

CASE(Arrays) {
  constexpr int kPrimes[] = {2, 3, 5, 7, 11, 13, 17};
  int counts[5] = {}, grid[3][4] = {{1, 2}, {3}};
  for (int i = 0; i < x; ++i) ++counts[i * i % 5];
  grid[x % 3][x % 4] += 10;
  Point points[3] = {{5, 6}};
  points[x % 3].y = x;
  long long hash = factorial(4) + kPrimes[x % 7] + "tile"[x % 5];
  for (const int count : counts) hash = hash * 7 + count;
  for (const auto& row : grid) hash += row[0] * 3 + row[3];
  for (Point& point : points) hash = hash * 3 + point.scale().y;
  for (const int each : {x, 2, x + 1}) hash = hash * 2 + each;
  return hash;
}

BOTH void exchange(int* a, int& b) {
  const int old = *a;
  *a = b;
  b = old;
}

CASE(PointersToLocals) {
  int values[6] = {4, 8, 15, 16, 23, 42}, other = -1;
  int* cursor = values + x % 3;
  int* optional = nullptr;
  if (x > 4) optional = x % 2 ? &other : &values[5];
  for (int i = 0; i < x % 4; ++i) *cursor++ += 100;
  exchange(cursor, other);
  if (optional) *optional *= 3;
  long long hash = cursor - values + (cursor < values + 2) + std::max(other, values[1]);
  for (const int* each = values; each != values + 6; ++each) hash = hash * 5 + *each;
  return hash;
}

struct Counter {
  int count;
  BOTH int add_through_this(int amount) {
    [this](int by) { count += by; }(amount);
    return [*this]() mutable { return count += 100; }() + count;
  }
};

CASE(Lambdas) {
  int shared = x, table[2] = {x, 3};
  auto next = [state = x * 2, &shared]() mutable { return shared += state++; };
  const auto sum = [=](auto... terms) { return (shared + ... + terms) + table[x % 2]; };
  table[0] = table[1] = 0;
  for (int i = 0; i < x % 5; ++i) next();
  const auto outer = [&](int a) { return [&, a](int b) { return a * b + shared; }; };
  Counter counter{x};
  return sum(1, 2LL) + 100 * outer(2)(x) + 100000LL * counter.add_through_this(3);
}

struct Logged {
  BOTH Logged(long long& target, int number) : log(target), digit(number) { log = log * 3 + 1; }
  BOTH ~Logged() { log = log * 7 + digit; }
  long long& log;
  int digit;
};

BOTH void log_scopes(long long& log, int x) {
  const Logged first(log, 1);
  if (x == 0) return;
  for (int i = 0; i < x % 3; ++i) {
    const Logged inner(log, 2);
    if (x == 4) continue;
    if (x == 5) return;
    const Logged& kept = Logged(log, 3);
    if (x == 8) break;
    log += kept.digit;
  }
  if (x > 9) log += Logged(log, 4).digit;
}

CASE(Destructors) {
  long long log = 0;
  log_scopes(log, x);
  return log;
}

BOTH cuda::std::optional<int> half_of(int x) {
  if (x % 2) return cuda::std::nullopt;
  return x / 2;
}

CASE(Library) {
  cuda::std::array<int, 4> numbers{x, 2, 3, 4};
  const cuda::std::span<int> tail = cuda::std::span<int>(numbers).subspan(x % 3);
  for (int& number : tail) number *= 10;
  auto [whole, pair] = cuda::std::tuple(x * 0.5F, cuda::std::pair(x, 'a'));
  int a = 0, b = 0;
  cuda::std::tie(a, b) = cuda::std::pair(static_cast<int>(whole), pair.first + pair.second);
  cuda::std::swap(a, b);
  cuda::std::variant<int, float> either = 2;
  if (x > 5) either = 1.5F;
  const int* held = cuda::std::get_if<int>(&either);
  return numbers[0] + numbers[x % 4] + 1000 * half_of(x).value_or(-1) + 100000 * (a - 2 * b) + (held ? *held : 7);
}

int main() {
  same_as_host<Structs, Arrays, PointersToLocals, Lambdas, Destructors, Library>();
  expect::Buffer<int> squares(4);
  look_up<<<4, 1>>>(squares.data());
  expect::equal("constant table", squares, {0, 1, 4, 9});
  return expect::finish("objects");
}
