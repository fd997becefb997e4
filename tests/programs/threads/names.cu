// The names, overloads and constness in the lambda of map and per_thread mean what they do where it stands.
// nvcc compiles this cleanly.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

constexpr int kGain = 3, kRadius = 1;
using real = double;
enum Colour : uint8_t { kRed = 7 };
template <int Value>
struct Box {
  static constexpr int kValue = Value;
};
namespace detail {
constexpr int kBias = 11;
}  // namespace detail
namespace fast {
__device__ int grade(float) { return 2; }
}  // namespace fast
__device__ int grade(double) { return 1; }
__device__ int generic_grade(double) { return 1; }

struct Metres {
  int value;
};
__device__ int operator*(Metres length, double) { return length.value; }

namespace app {

__device__ int split(int) { return 1; }
namespace {
[[maybe_unused]] __device__ int split(double) { return 2; }
}  // namespace

__tile_global__ void rebound(int* out, int one) {
  out[0] = tx::map([](int x) { return x * kGain; }, one);
  out[1] = tx::map([](int x) { return static_cast<int>(static_cast<real>(16777216 + x)); }, one);
  out[2] = tx::map([](int x) { return grade(static_cast<float>(x)); }, one);
  out[3] = tx::map([](int x) { return x * kRed + Box<100>::kValue; }, one);
  out[4] = tx::map([](int x) { return x * detail::kBias; }, one);
  out[5] = tx::map([](auto x) { return generic_grade(x); }, one);
  out[6] = tx::map([](int x) { return Metres{x} * x; }, one);
  out[7] = tx::map([](int x) { return split(x); }, one);
  tx::per_thread<32>([=](int thread) {
    if (thread == 0) out[8] = kGain;
  });
}

[[maybe_unused]] constexpr int kGain = 5, kRed = 0;
using real = float;
template <int>
struct Box {
  static constexpr int kValue = 0;
};
namespace detail {
[[maybe_unused]] constexpr int kBias = 0;
}  // namespace detail
__device__ int generic_grade(int) { return 2; }
__device__ int operator*(Metres, int) { return 2; }

}  // namespace app

struct Base {
  static constexpr int kGain = 9;
};

template <class Parent, int Size>
struct Derived : Parent {
  __tile__ static int gain(int x) {
    return tx::map([](int y) { return y * kGain; }, x);
  }
  __tile__ static int radius(int x);
};

template <class Parent, int kRadius>
__tile__ int Derived<Parent, kRadius>::radius(int x) {  // NOLINT(readability-identifier-naming): it hides a constant
  return tx::map([](int y) { return y * kRadius; }, x);
}

__tile_global__ void scopes(int* out, int one) {
  out[0] = Derived<Base, 4>::gain(one);
  out[1] = Derived<Base, 4>::radius(one);
  // NOLINTNEXTLINE(readability-isolate-declaration): the lambda sees the first
  const int kGain = 6, scaled = tx::map([](int x) { return x * kGain; }, one);
  out[2] = scaled;
}

__device__ int next(int& state) { return ++state; }
__device__ int next(const int& state) { return state + 100; }
__device__ int is_fixed(int*& /*pointer*/) { return 0; }
__device__ int is_fixed(int* const& /*pointer*/) { return 1; }

struct ByCategory {
  __device__ int operator()(int& /*x*/) const { return 1; }
  __device__ int operator()(int&& /*x*/) const { return 2; }  // NOLINT(*-rvalue-reference-param-not-moved)
};

__tile_global__ void constness(int* out, int state) {
  const int fixed = state;
  out[0] = tx::map([state](int) { return next(state); }, 0);
  out[1] = tx::map([state](int) mutable { return next(state); }, 0);
  out[2] = tx::map([&fixed](int) { return next(fixed); }, 0);
  out[3] = tx::map([fixed](int) mutable { return next(fixed); }, 0);
  out[4] = tx::map([copy = state](int) { return next(copy); }, 0);
  out[5] = tx::map([out](int) { return is_fixed(out); }, 0);
  out[6] = tx::map(
      [state](decltype(state) x) {
        decltype(state) own = state;
        return next(own) + next(x);
      },
      0);
  out[7] = tx::map(ByCategory{}, state);
  out[8] = tx::map([](auto&& x) { return std::is_rvalue_reference_v<decltype(x)> ? 1 : 0; }, state);
  tx::per_thread<32>([=](int thread) {
    if (thread == 0) out[9] = next(state);
  });
}

// A later operator for another type is no rival.
struct Seconds {};
__device__ int operator*(Seconds, int) { return 0; }

using namespace fast;  // NOLINT(google-build-using-namespace)

int main() {
  expect::Buffer<int> names(9), scoped(3), chosen(10);
  app::rebound<<<1, 1>>>(names.data(), 1);
  expect::equal("later declarations", names, {3, 16777217, 1, 107, 11, 1, 1, 1, 3});
  scopes<<<1, 1>>>(scoped.data(), 1);
  expect::equal("scopes", scoped, {3, 4, 6});
  constness<<<1, 1>>>(chosen.data(), 5);
  expect::equal("constness", chosen, {105, 6, 105, 105, 105, 1, 7, 2, 1, 105});
  return expect::finish("names");
}
