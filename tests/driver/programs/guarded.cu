// Tile code that depends on macros in every way, and host code that depends on others.
#include <cassert>
#include <cstdio>

#include <configuration.h>

#ifndef DEFAULTED
#define DEFAULTED 64
#endif
#if !defined(COMBINE)
#define COMBINE(a, b) ((a) + (b))
#endif
#ifdef CHOOSES_VALUE
#define CHOSEN 1
#else
#define CHOSEN 2
#endif
#ifndef REMOVED
#define REMOVED 5
#endif
constexpr int kRemoved = REMOVED;
#undef REMOVED
#ifndef ARGUMENT
#define ARGUMENT 3
#endif
#ifndef HOST_VALUE
#define HOST_VALUE 1
#endif

#if __GNUC__ >= 4
constexpr int kRecent = 1;
#endif
#ifdef __clang__
#define INLINE inline __attribute__((always_inline))
#else
#define INLINE inline
#endif

// What differs between nvcc's passes is no mismatch.
#if defined(__CUDA_ARCH__) && !defined(BESIDE_ARCHITECTURE)
#define SIDE 1
#else
#define SIDE 0
#endif

#ifdef CHOOSES_TYPE
using Number = long;
#else
using Number = int;
#endif

template <class T>
struct Traits {
  static constexpr int kValue = 1;
};
#ifdef SPECIALISES
template <>
struct Traits<float> {
  static constexpr int kValue = 2;
};
#endif

enum Mode { kFirst, kSecond };

struct Head {
  char tag;
  int length;
};

template <class First, class Second>
struct Pair {
  First first;
  struct {
    Second second;
  } inner;
};

struct Job : Head {
  Mode mode;
  Pair<char, double> pair;

  void print() const {
#ifdef IN_A_HOST_METHOD
    std::puts("a job");
#endif
  }
};

__host__ __device__ INLINE int helper(int x) {
#if IN_A_HELPER > 1
  ++x;
#endif
  return x;
}

template <int Argument>
__tile_global__ void sum(Job job, int* out) {
  assert(job.length > 0);
  const Number total = COMBINE(DEFAULTED, CHOSEN) + kRemoved + FROM_HEADER + GIVEN + kRecent + SIDE + kCuda;
  *out = total + Traits<float>::kValue + helper(Argument);
}

#ifdef ADDS_A_KERNEL
__tile_global__ void clear(int* out) { *out = 0; }
#endif

template <int Argument>
void start(int* out) {
#ifdef ADDS_A_LAUNCH
  sum<9><<<1>>>(Job{}, out);
#endif
#ifdef IN_HOST_CODE
  std::printf("%d", helper(HOST_VALUE));
#endif
  sum<Argument><<<HOST_VALUE>>>(Job{}, out);
}

void run(int* out) { start<ARGUMENT>(out); }
