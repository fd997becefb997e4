// The host side of a generated program: fills the arrays, runs each kernel, and sums up what it wrote.
//
//   program [--values] [KERNEL...]
//
// Each kernel runs twice on the same numbers: with aligned arrays, and with some of them moved off their alignment.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#include <cuda_tf32.h>
#include <tile2cu/tile.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "model.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using namespace ct::literals;

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f16 = __half;
using bf16 = __nv_bfloat16;
using tf32 = __nv_tf32;
using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;
using e2m1 = __nv_fp4_e2m1;
using e8m0 = __nv_fp8_e8m0;
using ue5m3 = __nv_fp8_ue5m3;

// The emulator need not see the host's loops.
#ifdef TILE2CU_ON_CPU
#define UNWATCHED __attribute__((no_sanitize("thread")))
#else
#define UNWATCHED
#endif

// An element type. An integer has no fraction bits.
struct Kind {
  int bytes, fraction_bits;

  UNWATCHED u64 encoded(i64 number) const {
    if (fraction_bits == 0 || number == 0) return number;
    const u64 magnitude = number < 0 ? -number : number;
    const int power = 63 - __builtin_clzll(magnitude), bias = (1 << (8 * bytes - fraction_bits - 2)) - 1;
    const u64 fraction = (magnitude - (1ULL << power)) << (63 - power) >> (63 - fraction_bits);
    return u64{number < 0} << (8 * bytes - 1) | u64(power + bias) << fraction_bits | fraction;
  }

  // The sign of a zero depends on the order of a sum.
  UNWATCHED u64 canonical(u64 bits) const { return fraction_bits != 0 && bits == 1ULL << (8 * bytes - 1) ? 0 : bits; }
};

namespace kinds {
constexpr Kind bool_{1, 0}, i8_{1, 0}, u8_{1, 0}, i16_{2, 0}, u16_{2, 0}, int_{4, 0}, u32_{4, 0}, i64_{8, 0},
    u64_{8, 0};
constexpr Kind e4m3_{1, 3}, e5m2_{1, 2}, f16_{2, 10}, bf16_{2, 7}, tf32_{4, 23}, float_{4, 23}, double_{8, 52};
}  // namespace kinds

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

// The arrays of one launch.
class Run {
 public:
  Run(bool is_shifted, bool prints_values) : is_shifted_(is_shifted), prints_values_(prints_values) {}

  // The elements are random numbers from `low` to `low + spread`.
  const void* input(const char* name, Kind kind, size_t count, i64 low, u64 spread, int shift) {
    return make({name, kind, count, 0}, low, spread, shift);
  }
  void* output(const char* name, Kind kind, size_t count, i64 low, u64 spread, int shift) {
    return make({name, kind, count, kGuardElements}, low, spread, shift);
  }

  using Formula = model::Matrix (*)(const model::Matrix&, const model::Matrix&);

  // The last array has three matrices for each block: two inputs, and the formula's result, which no checksum covers.
  void hold_against(int rows, int columns, Formula formula) { arrays_[count_ - 1].model = {rows, columns, formula}; }

  // The checksum of the outputs and of the guards around them. Frees the arrays.
  UNWATCHED u64 finish() {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    u64 sum = 1;
    for (int i = 0; i < count_; ++i) {
      if (arrays_[i].guard != 0) sum = checksum(arrays_[i], sum);
      check(cudaFree(arrays_[i].allocation));
    }
    return sum;
  }

 private:
  static constexpr size_t kGuardElements = 256;
  static constexpr int kMaxArrays = 512;

  static constexpr float kUnset = 1000;

  struct Model {
    int rows = 0, columns = 0;
    Formula formula = nullptr;
  };

  struct Array {
    const char* name;
    Kind kind;
    size_t count, guard;
    char* allocation = nullptr;
    char* start = nullptr;  // of the first guard
    Model model = {};

    size_t bytes() const { return (count + 2 * guard) * kind.bytes; }
  };

  UNWATCHED void* make(Array array, i64 low, u64 spread, int shift) {
    if (count_ == kMaxArrays) check(cudaErrorMemoryAllocation);
    const size_t size = array.kind.bytes, offset = is_shifted_ ? shift * size : 0;
    char* image = static_cast<char*>(std::malloc(array.bytes() + sizeof(u64)));
    std::memset(image, 0x5A, array.bytes());
    u64 state = std::strtoull(array.name + 1, nullptr, 10);
    for (size_t i = 0; i < array.count; ++i) {
      state = state * 6364136223846793005ULL + 1442695040888963407ULL;
      const u64 random = state ^ state >> 32;
      const u64 bits = array.kind.encoded(low + (spread == ~0ULL ? random : random % (spread + 1)));
      for (size_t byte = 0; byte < size; ++byte) image[(array.guard + i) * size + byte] = char(bits >> 8 * byte);
    }
    check(cudaMalloc(reinterpret_cast<void**>(&array.allocation), offset + array.bytes()));
    array.start = array.allocation + offset;
    check(cudaMemcpy(array.start, image, array.bytes(), cudaMemcpyHostToDevice));
    std::free(image);
    arrays_[count_++] = array;
    return array.start + array.guard * size;
  }

  // Ends the program if a result is outside its bound, and clears the results.
  static void check_results(const Array& array, float* cells) {
    const int rows = array.model.rows, columns = array.model.columns, size = rows * columns;
    for (float* block = cells; block < cells + array.count; block += 3 * size) {
      if (*block == kUnset) continue;
      const auto input = [&](int first) {
        return model::Matrix(rows, columns,
                             [&](int i, int j) { return model::Number{block[first + i * columns + j]}; });
      };
      const model::Matrix wanted = array.model.formula(input(0), input(size));
      for (int i = 0; i < size; ++i) {
        float& got = block[2 * size + i];
        const model::Number want = wanted(i / columns, i % columns);
        if (!want.allows(got)) {
          std::printf("error: a result is beyond its bound: %s[%td] is %.9g, not %.9g within %.3g\n", array.name,
                      &got - cells, got, want.value, want.error);
          std::exit(1);
        }
        got = 0;
      }
    }
  }

  UNWATCHED u64 checksum(const Array& array, u64 sum) const {
    const size_t size = array.kind.bytes;
    u8* image = static_cast<u8*>(std::malloc(array.bytes()));
    check(cudaMemcpy(image, array.start, array.bytes(), cudaMemcpyDeviceToHost));
    if (array.model.formula) check_results(array, reinterpret_cast<float*>(image) + array.guard);
    for (size_t i = 0; i < array.count + 2 * array.guard; ++i) {
      u64 bits = 0;
      for (size_t byte = 0; byte < size; ++byte) bits |= u64{image[i * size + byte]} << 8 * byte;
      bits = array.kind.canonical(bits);
      if (prints_values_) std::printf("%s[%lld] 0x%llx\n", array.name, i64(i - array.guard), bits);
      sum = (sum ^ bits) * 0x9E3779B97F4A7C15ULL;
      sum ^= sum >> 29;
    }
    std::free(image);
    return sum;
  }

  bool is_shifted_, prints_values_;
  Array arrays_[kMaxArrays];
  int count_ = 0;
};

#ifdef TILE2CU_REFERENCE
// Runs a kernel's source, with no translator involved.
template <class Call>
void launch_source(dim3 grid, Call call) {
  tile2cu::emulator::launch_closure(
      {grid, 1, 0, nullptr},
      {&call, sizeof call, [](const void* object) { (*static_cast<const Call*>(object))(); }, [](void*) {}});
}
#endif

struct Case {
  const char* name;
  void (*launch)(Run&);
  u64 expected;  // 0 if it is not known
};

// Prints the name and the checksums of each case, and returns the exit status.
inline int run_cases(int count, char** words, std::initializer_list<Case> cases) {
  const bool prints_values = count > 1 && std::strcmp(words[1], "--values") == 0;
  int failures = 0;
  for (const Case& item : cases) {
    bool is_wanted = count == 1 + prints_values;
    for (int i = 1; i < count; ++i) is_wanted |= std::strcmp(words[i], item.name) == 0;
    if (!is_wanted) continue;
    u64 sums[2];
    for (const bool is_shifted : {false, true}) {
      Run run(is_shifted, prints_values);
      item.launch(run);
      sums[is_shifted] = run.finish();
    }
    const bool is_wrong = item.expected != 0 && (sums[0] != item.expected || sums[1] != item.expected);
    if (is_wrong || item.expected == 0)
      std::printf("%s %llx %llx%s\n", item.name, sums[0], sums[1], is_wrong ? " FAIL" : "");
    std::fflush(stdout);
    failures += is_wrong;
  }
  return failures != 0;
}
