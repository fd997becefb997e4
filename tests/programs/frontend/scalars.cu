// Scalar code keeps C++'s rules, in local variables and in global memory.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <limits>

#include "same_as_host.h"

namespace ct = cuda::tiles;

enum class Kind : uint8_t { plain = 3, odd = 200 };

CASE(Promotions) {
  int8_t small = 120 + x % 8;
  uint8_t byte = x;
  ++small;
  byte -= 5;
  short halved = -x;
  halved >>= 1;
  int scaled = x;
  scaled *= 1.5;
  bool flag = x & 2;
  flag |= x & 4;
  const Kind kind = x % 2 ? Kind::odd : Kind::plain;
  return small + 1000LL * byte + (-x < 1U) + halved * 7 + scaled * 11 + flag + ~byte + static_cast<int>(kind) +
         (-x / 4) * 13 + (-x % 4) + ((1LL << (x + 28)) >> 20) + std::numeric_limits<short>::max();
}

CASE(Bits) {
  const float number = x * 0.75F - 3;
  union {
    float real;
    uint32_t bits;
  } both{number};
  both.bits ^= 1U << 31;
  struct Halves {
    uint16_t low, high;
  };
  const auto halves = __builtin_bit_cast(Halves, number);
  uint32_t copied = 0;
  memcpy(&copied, &number, sizeof copied);
  return static_cast<long long>(both.real * 4) + halves.high + (copied >> 20) + __builtin_popcount(copied) +
         100000 * __builtin_clz(x + 1) + 10000000 * __builtin_ffs(x) + __builtin_ctz(x + 4);
}

CASE(Libm) {
  const float number = (x - 6) * 0.5F;
  const double sum = floorf(number) + 3 * std::ceil(number) + 9 * truncf(number) + 27 * roundf(number) +
                     81 * rintf(number) + fmaxf(number, NAN) + std::fabs(number) + copysignf(2, number) + sqrtf(x * x) +
                     fmodf(number, 2) + std::isinf(number / (x - 3)) + std::min(number, 1.0F);
  return std::llround(sum * 4) + abs(x - 5) + (number > -INFINITY) + std::clamp(x, 2, 9);
}

CASE(SmallFloats) {
  __half half = __float2half(2047.0F + x);
  half += __half(1);
  const __nv_bfloat16 coarse = __float2bfloat16(255.0F + x) * __nv_bfloat16(3.0F);
  const __half larger = half > __half(2052) ? -half : __hmax(half, __half(2050));
  return static_cast<int>(larger) + 10000LL * __bfloat162float(coarse) + __half_as_ushort(half) +
         __half2int_rz(__half(x * 0.5F));
}

struct Particle {
  char kind;
  double mass;
  float position[3];
  const int* source;
};

struct Arguments {
  Particle* particles;
  struct {
    short step;
    float factors[2];
  } motion;
};

__tile__ int visits[4];

__tile_global__ void move_particles(Arguments arguments, int (*table)[3], const int* numbers, int* summary) {
  const int i = ct::bid().x;
  assert(arguments.particles != nullptr);
  Particle& particle = arguments.particles[i];
  particle.position[i % 3] += arguments.motion.step * arguments.motion.factors[i % 2];
  ++particle.kind;
  Particle copy = particle;
  copy.mass = *copy.source + std::max(numbers[i], 2);
  (&particle)[4] = copy;
  table[i][2] = static_cast<int>(particle.source - numbers) + 10 * (particle.source > numbers + 1);
  table[i][i % 2]--;
  visits[i] = i + 1;
  int sum = 0;
  for (int k = 0; k < numbers[i]; ++k) sum += visits[i];
  summary[i] = i > 1 ? sum : numbers[3 - i];
}

void test_global_memory() {
  expect::Buffer<int> numbers({1, 5, 0, 3}), table(std::vector<double>(12, 7)), summary(4);
  std::vector<Particle> particles(8);
  for (int i = 0; i < 4; ++i) particles[i] = {'a', 0, {1, 2, 3}, numbers.data() + 3 - i};
  const size_t bytes = particles.size() * sizeof(Particle);
  Particle* on_device = nullptr;
  expect::success("cudaMalloc", cudaMalloc(&on_device, bytes));
  expect::success("upload", cudaMemcpy(on_device, particles.data(), bytes, cudaMemcpyHostToDevice));
  move_particles<<<4, 1>>>(Arguments{on_device, {2, {0.5F, 4}}}, reinterpret_cast<int (*)[3]>(table.data()),
                           numbers.data(), summary.data());
  expect::equal("table", table, {6, 7, 13, 7, 6, 12, 6, 7, 1, 7, 6, 0});
  expect::equal("summary", summary, {3, 0, 0, 12});
  expect::success("download", cudaMemcpy(particles.data(), on_device, bytes, cudaMemcpyDeviceToHost));
  const double masses[] = {5, 5, 7, 4}, moved[] = {2, 10, 4, 9};
  for (int i = 0; i < 8; ++i) {
    const Particle& got = particles[i];
    expect::that(expect::label("particle %d", i), got.kind == 'b' && got.mass == (i < 4 ? 0 : masses[i - 4]) &&
                                                      got.position[i % 4 % 3] == moved[i % 4] &&
                                                      got.source == numbers.data() + 3 - i % 4);
  }
  cudaFree(on_device);
}

using Row = ct::tile<int, ct::shape<32>>;

struct Moments {
  Row sum = ct::zeros<Row>(), squares = sum;
  __tile__ void add(const Row& row) {
    sum = sum + row;
    squares = squares + row * row;
  }
};

__tile_global__ void tiles_in_objects(int* out, int count) {
  Moments by_parity[2];
  for (int i : ct::irange(0, count)) {
    if (i == 5) break;
    by_parity[i % 2].add(ct::iota<Row>() + i);
  }
  const auto& [sum, squares] = by_parity[ct::bid().x];
  ct::store(out + 32 * ct::bid().x + ct::iota<Row>(), count > 3 ? squares : sum);
}

void test_tiles_in_objects(int count) {
  expect::Buffer<int> out(64);
  tiles_in_objects<<<2, 1>>>(out.data(), count);
  expect::equal("tiles in objects", out, 32, [&](int parity, int column) {
    return expect::sum(0, std::min(count, 5),
                       [&](int i) { return i % 2 == parity ? (column + i) * (count > 3 ? column + i : 1) : 0; });
  });
}

int main() {
  same_as_host<Promotions, Bits, Libm, SmallFloats>();
  test_global_memory();
  for (const int count : {0, 3, 9}) test_tiles_in_objects(count);
  return expect::finish("scalars");
}
