// The forms and names of the IR that later passes and readers rely on.
#include <cuda_tile.h>

#include <cassert>
#include <cstdio>

namespace ct = cuda::tiles;

constexpr int kRows = 16;

// has: greater %n, .*\n *if .*\n(.*\n)* *store
// lacks: select|bit_not|= if
__tile_global__ void early_return(int* out, int n) {
  if (n <= 0) return;
  *out = n;
}

// lacks: \bif\b
__tile_global__ void cheap_choices(int* out, int a, int b) { *out = a > 0 && b > 0 ? a + 1 : b < 0 ? -1 : b / 4; }

// has: (?s)if .* div .* if .* load
__tile_global__ void guarded_choices(int* out, int a, int b) { *out = b != 0 && a / b > 2 ? out[a] : 0; }

// has: (?s)%sum\S*: i32 = for .*%i\b.* for .*%j\b.* for .*%k\b.* for .*%m\b
// lacks: \bloop\b
__tile_global__ void counted(const int* __restrict__ lengths, int* out, int n, size_t size) {
  int sum = 0;
  for (int i = 0; i < (n + 3) / 4; ++i) {
    if (i == 2) continue;
    sum += i;
  }
  for (size_t j = ct::bid().x; j <= size; j += 2 * ct::num_blocks().x) sum += j;
  for (int k = 0; k < size; k += kRows) sum += k;
  for (int m = 0; m < lengths[n]; m++) out[m] = sum;
}

// has: \bloop\b
// lacks: \bfor\b
__tile_global__ void bound_in_changing_memory(int* out) {
  for (int i = 0; i < out[0]; ++i) out[i] = 2;
}

// has: = for [^(]*\(%i: i32, %moments_sum\S*: i32\)
// has: %kRows: i32 = constant 16
// has: %Width: i32 = constant 8
// lacks: %start
template <int Width>
__tile_global__ void names(int* out, int n) {
  struct {
    int sum, factor;
  } moments{0, n};
  int start = 3;
  for (int i : ct::irange(start, n * kRows)) moments.sum += i * moments.factor * Width;
  *out = moments.sum;
}
template __tile_global__ void names<8>(int*, int);

// has: print .*100%% +done: %d
// has: trap .*forms.cu:\d+: assertion failed: n > 0
__tile_global__ void messages(int n) {
  printf("%s%6s: %d\n", "100%", "done", n);
  assert(n > 0);
}

// has: (?s)atomic[^\n]*acquire.*atomic[^\n]*acquire.*atomic[^\n]*release.*atomic[^\n]*release
__tile_global__ void keeps_volatile_accesses(volatile int* flag) {
  (void)*flag;
  (void)*flag;
  *flag = 1;
  *flag = 1;
}

struct Levels {
  int* out;
  int at[256];
};

// has: global .* parameter=.type="::Levels"
// lacks: shared_array|select
__tile_global__ void reads_a_parameter_where_it_lies(Levels levels, int index) {
  const auto at = ct::iota<ct::tile<int, ct::shape<32>>>();
  ct::store(levels.out + at, ct::load(levels.at + ct::load(levels.out + at)) + levels.at[index]);
}

// has: global spelling="::kMany_table"
// lacks: select
__tile_global__ void reads_a_large_constant_from_memory(int* out) {
  constexpr int kMany[100] = {1, 2, 3};
  *out = kMany[*out];
}

// lacks: shared_array
__tile_global__ void keeps_bytes_in_registers(int value, int index, char* out) {
  *out = reinterpret_cast<char*>(&value)[index];
}
