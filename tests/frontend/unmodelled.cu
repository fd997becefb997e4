// What is legal C++ but has no form in the IR, or exceeds a limit, gets an error at the user's line.
#include <tile2cu/tile.h>

#include <cstdio>

namespace ct = cuda::tiles;
using Row = ct::tile<int, ct::shape<32>>;

__tile_global__ void tile_parameter(Row row) {}  // error: a kernel parameter cannot have the type

__tile_global__ void tile_in_memory(Row* rows) {
  rows[0] = ct::iota<Row>();  // error: layout of a tile in memory
}

__tile_global__ void escaping_local(int* out) {
  int table[32] = {};
  ct::store(out + ct::iota<Row>(), ct::load(&table[0] + ct::iota<Row>()));  // error: are not in memory
}

__tile_global__ void local_or_global(int* out) {
  int local = 0;
  int* target = *out ? out : &local;  // error: on one path and to global memory on another
  *target = 1;
}

__tile_global__ void wandering_pointer(int* out) {
  int a = 1, b = 2, *current = &a;
  for (int i = 0; i < *out; ++i) {  // error: must point into the same variable
    out[i + 1] = *current;
    current = &b;
  }
}

__tile_global__ void bytes_of_local(char* out, int value) {
  *out = reinterpret_cast<char*>(&value)[1];  // error: another size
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
