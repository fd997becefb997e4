// Every way to declare, instantiate and launch a tile kernel. Each kernel stores a number that tells which one ran.
// clang-format off
#include "include/once.h"
#include "include/wrapper.h"
#include "include/guarded.h"
#include "include/guarded.h"
#include "expect.h"

#include <cuda_tile.h>

#define NAME first_copy
#define VALUE 4
#include "include/repeated.inc"
#define NAME second_copy
#define VALUE 5
#include "include/repeated.inc"

__tile_global__ void declared_first(int* out, int value = 6);
struct Befriending {
  friend __tile_global__ void declared_first(int*, int);
};
__tile_global__ void declared_first(int* out, int value) { *out = value; }

extern "C" __tile_global__ void unmangled(int* out, const __grid_constant__ int value) { *out = value; }

__tile_global__ void overloaded(int* out, int) { *out = 8; }
__tile_global__ void overloaded(int* out, float = 1.0F, int* = nullptr) { *out = 9; }
template <class = void>
__tile_global__ void overloaded(int* out, int) { *out = 10; }

template <int N>
[[using cutile : hint(0, occupancy = N > 0 ? 1 : 2), hint(900, occupancy = 2),]]
__tile_global__ void specialized(int* out) { *out = N; }
template <>
__tile_global__ void specialized<0>(int* out) { *out = 12; }
template __tile_global__ void specialized<99>(int*);

template <class... Rest>
__tile_global__ void packed(int* out, Rest... rest) { *out = (0 + ... + rest); }
template <int... N, class... Unused>
static __tile_global__ void value_pack(int* out, Unused...) { *out = (0 + ... + N); }
__tile_global__ void abbreviated(int* out, auto value) { *out = sizeof(value); }

enum class Mode { low = 1, high = 17 };
struct Config { int base; char offsets[2]; };
template <class T> struct Eighteen { static constexpr T kValue = 18; };
template <auto V>
__tile_global__ void by_value(int* out) { *out = static_cast<int>(V) + static_cast<int>(sizeof(V)); }
template <Config C>
__tile_global__ void configured(int* out) { *out = C.base + C.offsets[1]; }
template <template <class> class Holder>
__tile_global__ void held(int* out) { *out = Holder<int>::kValue; }

template <class T>
__tile_global__ void never_instantiated(T* out) { *out = T::missing(); }
template <class T>
void never_called(T* out) { never_instantiated<<<1>>>(out); }

#define ALLOW_TMA(value) [[cutile::hint(0, allow_tma = value)]]
__tile__ int hinted(const int* in) {
  int sum = 0;
  const auto first = in + cuda::tiles::iota<cuda::tiles::tile<int, cuda::tiles::shape<1>>>();
  ALLOW_TMA(false) sum = int(cuda::tiles::load(first));
  [[cutile::hint(0, allow_tma = true), maybe_unused]] auto again = cuda::tiles::load(first);
  [[cutile::hint(0, stages = 1),
    cutile::hint(900, stages = 1),]]
#pragma unroll
  for (int i = 0; i < 2; ++i) sum += 1;
  return sum;
}
namespace {
__tile_global__ void größer(int* out) {
#define FROM_A_BODY 2
  *out = hinted(out);
}
}  // namespace

#if defined(__CUDACC_TILE__) && __CUDACC_VER_MAJOR__ == 13 && __CUDACC_VER_MINOR__ >= 5
__tile_global__ void versioned(int* out) { *out = FROM_COMMAND_LINE; }
#endif

#define DEFINE_KERNEL(suffix, ...) __tile_global__ void made_##suffix(int* out) { *out = __VA_ARGS__; }
#define DEFINE_BOTH(value) DEFINE_KERNEL(plus, +value) DEFINE_KERNEL(minus, -value)
DEFINE_BOTH(-23)

__global__ void ordinary(int* out, const int* other) { *out = other ? 0 : 24; }
__tile_global__ void tiled(int* out, const int* other) { *out = other ? 0 : 25; }
#define LAUNCH_EITHER(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)
#define LAUNCH_MADE(suffix) made_##suffix<<<1>>>(out)
#define CONFIGURED(kernel) kernel<<<1>>>
#define CHECK(wanted, ...) (__VA_ARGS__, expect_cell(#wanted, out, wanted))

struct Owner {
  int* cell = new_cell();
  Owner() = default;
  Owner(const Owner&) = delete;
  ~Owner() { cudaFree(cell); }
  operator int*() const { return cell; }
};

// nvcc would not let a device function index this.
constexpr int kPrimes[] = {29, 31};
__tile__ int prime(unsigned position) { return kPrimes[position]; }
__tile_global__ void looked_up(int* out) { *out = prime(cuda::tiles::num_blocks().x); }

int main() {
  const Owner owner;
  int* out = owner;
  CHECK(3, put_three(out));
  CHECK(4, first_copy<<<1>>>(out));
  CHECK(5, second_copy<<<1>>>(owner));
  CHECK(6, declared_first<<<1>>>(out));
  CHECK(7, ::unmangled<<<1, 1, 0, nullptr>>>(out, 7));
  CHECK(8, overloaded<<<1>>>(out, 0));
  CHECK(9, overloaded<<<1>>>(out));
  CHECK(10, overloaded<><<<1>>>(out, 0));
  CHECK(11, specialized<11><<<1>>>(out));
  CHECK(12, specialized<0><<<1>>>(out));
  CHECK(13, packed<<<1>>>(out, 6, short{7}));
  CHECK(0, packed<<<1>>>(out));
  CHECK(14, value_pack<6, 8><<<1>>>(out, 1.0, 'c'));
  CHECK(8, abbreviated<<<1>>>(out, 1.0));
  CHECK(1, abbreviated<<<1>>>(out, 'c'));
  CHECK(21, by_value<Mode::high><<<1>>>(out));
  CHECK(5, by_value<1><<<1>>>(out));
  CHECK(9, by_value<1UL><<<1>>>(out));
  CHECK(2, by_value<true><<<1>>>(out));
  CHECK(-127, by_value<static_cast<signed char>(-128)><<<1>>>(out));
  CHECK(6, by_value<2.1F><<<1>>>(out));
  CHECK(19, configured<Config{12, {1, 7}}><<<1>>>(out));
  CHECK(18, held<Eighteen><<<1>>>(out));
  CHECK(18 + FROM_A_BODY, größer<<<1>>>(out));
  CHECK(22, versioned<<<1>>>(out));
  CHECK(-23, LAUNCH_MADE(plus));
  CHECK(23, LAUNCH_MADE(minus));
  CHECK(24, LAUNCH_EITHER(ordinary, out, NULL));
  CHECK(25, LAUNCH_EITHER(tiled, out, 0));
  CHECK(4, CONFIGURED(first_copy)(out));
  const auto generic = [&](auto value) { library::put<sizeof(value) + 20>
      <<<1>>>(out); };
  CHECK(28, generic(1.0));
  CHECK(31, looked_up<<<1>>>(out));
  return finish();
}
