// What tile code cannot do gets an error at the user's line.
#include <cuda_tile.h>

#include <cmath>

__tile_global__ void jumps(int* out) {
  if (*out) goto done;  // error: cannot use 'goto'
  *out = 1;
done:;
}

__tile__ int odd(int n);
__tile__ int even(int n) { return n == 0 ? 1 : odd(n - 1); }  // note: in the call to 'odd'
__tile__ int odd(int n) { return n == 0 ? 0 : even(n - 1); }  // error: cannot be recursive
template <class T>
__tile_global__ void recursion(T* out) {
  *out = even(*out);  // note: in the call to 'even'
}
template __tile_global__ void recursion(int*);  // note: in instantiation of 'recursion<int>'

struct Shape {
  __tile__ virtual int area() const { return 0; }
};
__tile_global__ void virtual_call(Shape* shape, int* out) {
  *out = shape->area();  // error: virtual functions
}

__tile__ int twice(int x) { return 2 * x; }
__tile_global__ void function_pointer(int* out) {
  auto* function = twice;  // error: pointers or references to functions
  *out = function(*out);
}

struct Pair {
  int first, second;
};
__tile_global__ void member_pointer(Pair* pair) {
  pair->*(&Pair::first) = 1;  // error: pointers to members
}

__tile__ int elsewhere(int);
__tile_global__ void undefined(int* out) {
  *out = elsewhere(1);  // error: has no definition in this file
}

__tile_global__ void thread_index(int* out) {
  out[threadIdx.x] = 1;  // error: cannot use 'threadIdx'
}

__tile_global__ void barrier() {
  __syncthreads();  // error: cannot call '__syncthreads'
}

__tile_global__ void unknown_math(float* out) {
  *out = tgammaf(*out);  // error: cannot call 'tgammaf'
}

__tile_global__ void shared_variable(int* out) {
  __shared__ int cache[4];  // error: '__shared__'
  *out = cache[0];
}

__tile_global__ void assembly() {
  asm volatile("exit;");  // error: inline 'asm'
}

__tile_global__ void allocation(int** out) {
  *out = new int;  // error: cannot allocate with 'new'
}

struct Flags {
  unsigned low : 3;
};
__tile_global__ void bit_field(Flags* flags) {
  flags->low = 1;  // error: bit-fields
}

union Mixed {
  double real;
  char bytes[8];
};
__tile_global__ void uneven_union(char* out) {
  Mixed mixed{1.0};  // error: members of a union
  *out = mixed.bytes[7];
}

__tile_global__ void wide_integer(long long* out) {
  *out = (static_cast<__int128>(*out) * *out) >> 64;  // error: cannot use the type '__int128'
}

__tile_global__ void wide_real(double* out, long double x) {  // error: cannot use the type 'long double'
  *out = x;
}

__device__ int counter;
__tile_global__ void device_variable() {
  ++counter;  // error: make it '__tile__'
}

__tile_global__ void static_local(int* out) {
  static int calls;  // error: static local 'calls'
  *out = ++calls;
}
