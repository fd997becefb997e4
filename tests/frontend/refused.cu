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

__tile_global__ void warp_intrinsic(int* out) {
  *out = __shfl_sync(~0U, *out, 0);  // error: cannot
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
  unsigned low : 3, high : 5;
};
__tile_global__ void either_bit_field(Flags* flags, bool which) {
  (which ? flags->low : flags->high) = 1;  // error: cannot choose between bit-fields
}

union Mixed {
  cuda::tiles::tile<float, cuda::tiles::shape<2>> tile;
  char bytes[8];
};
__tile_global__ void tile_in_union(char* out) {
  Mixed mixed{};  // error: cannot hold one
  *out = mixed.bytes[7];
}

__tile_global__ void wide_integer(long long* out) {
  *out = (static_cast<__int128>(*out) * *out) >> 64;  // error: cannot use the type '__int128'
}

__tile_global__ void wide_real(double* out, long double x) {  // error: cannot use the type 'long double'
  *out = x;
}

__device__ int count_calls() {
  static int calls;  // error: ordinary CUDA could not share the static local 'calls'
  return ++calls;
}
__tile_global__ void static_of_device_function(int* out) { *out = count_calls(); }

__device__ int counter;
__tile_global__ void static_address(int* out) {
  static int* next = &counter;  // error: must start with zeros or with a constant number
  next = out;
}
