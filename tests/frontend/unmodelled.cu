// What is legal C++ but has no form in the IR, or exceeds a limit, gets an error at the user's line.
#include <tile2cu/tile.h>

#include <cstdio>

namespace ct = cuda::tiles;
using Row = ct::tile<int, ct::shape<32>>;

__tile_global__ void tile_parameter(Row row) {}  // error: a kernel parameter cannot have the type

__tile_global__ void tile_in_memory(Row* rows) {
  rows[0] = ct::iota<Row>();  // error: layout of a tile in memory
}

__tile_global__ void address_beside_a_tile(int* out) {
  struct {
    Row row;
    int table[32];
  } both{};
  ct::store(out + ct::iota<Row>(), ct::load(both.table + ct::iota<Row>()));  // error: needs its object to be in memory
}

__tile_global__ void volatile_span(volatile int* flags) {
  tile2cu::load_at<ct::shape<32>>(tile2cu::span<volatile int, 1>{flags, 32}, 0);  // error: cannot be volatile
}

__tile__ int next_number() {
  static int last;
  return ++last;
}
__tile_global__ void static_in_both_kinds_of_code(int* out) {
  *out = next_number();
  tile2cu::map([](int* each) { *each = next_number(); }, out + ct::iota<Row>());  // error: cannot share the static
}

__tile_global__ void nested_label(int* out) {
  switch (*out) {
    case 0:
      if (out[1]) {
        case 1:  // error: cannot be nested
          *out = 2;
      }
  }
}

__tile_global__ void run_time_string(const char* text) {
  printf("%s\n", text);  // error: must be string literals
}

__tile_global__ void counting_reduction(int* out) {
  int calls = 0;
  tile2cu::reduce<0>([&](int a, int b) { return a + b + ++calls; }, ct::iota<Row>());  // error: side effects
  *out = calls;
}

__tile_global__ void large_array(int* out) {
  int table[1 << 20];  // error: exceeds the limit of 16384
  *out = table[*out];
}

template <int Depth>
__tile__ int nest(int x) {
  if constexpr (Depth == 0) {
    return x;
  } else {
    return nest<Depth - 1>(x);  // error: 256 levels of inlining
  }
}
__tile_global__ void deep_calls(int* out) { *out = nest<300>(*out); }

template <int Depth, int Next = (Depth > 0 ? Depth - 1 : 0)>
__tile__ int grow(const int* table, int i) {
  return Depth == 0 ? table[i] : grow<Next>(table, i) + grow<Next>(table, i + 1);  // error: limit of 500000 operations
}
__tile_global__ void many_calls(int* out) {
  int table[1024] = {};
  *out = grow<30>(table, *out);
}
