// Holds the wrappers of Blackwell's instructions against values computed on the host.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <cuda_tf32.h>

#include "harness.cuh"

namespace test {
namespace {

// Operands have this many bytes along k.
constexpr int kRowBytes = 128;

__host__ __device__ int left(int row, int k) { return (row * 5 + k * k + k / 7) % 7 - 3; }
__host__ __device__ int right(int column, int k) { return (column * column + 3 * k + k / 5) % 9 - 4; }

// The row and the column of a register, in 16 rows that a warp holds as mma.sync does.
__device__ int row_of(int r) { return threadIdx.x % 32 / 4 + r / 2 % 2 * 8; }
__device__ int column_of(int r) { return r / 4 * 8 + threadIdx.x % 4 * 2 + r % 2; }
// The first of those rows in a product of M.
template <int M>
__device__ int first_row(int band) {
  return M == 64 ? threadIdx.x / 32 * 16 : threadIdx.x / 32 * 32 + band * 16;
}

template <class T, int Rows, Major Order>
struct Operand {
  static constexpr int kDepth = kRowBytes / sizeof(T);

  SharedTile<T, Order == Major::k ? Rows : kDepth, Order == Major::k ? kDepth : Rows, Order == Major::k ? 128 : 32>
      tile;

  template <class Function>
  __device__ void fill(Function value) {
    for (int i = threadIdx.x; i < Rows * kDepth; i += 128) {
      const int row = i / kDepth, k = i % kDepth;
      (Order == Major::k ? tile(row, k) : tile(k, row)) = value(row, k);
    }
  }

  __device__ uint64_t from(int k) { return Order == Major::k ? tile.k_major(0, k) : tile.mn_major(k, 0); }
};

// For `Blocks` blocks of 128 threads, each of which has M rows of the sums.
template <class A, class B, int M, int N, Major MajorA = Major::k, Major MajorB = Major::k, int Blocks = 1>
struct Shared {
  Operand<A, M, MajorA> a;
  Operand<B, N / Blocks, MajorB> b;
  Mbarrier done;
  TensorMemory<512, Blocks> memory;

  static __device__ void join() {
    tensor_fence_before();
    Blocks == 2 ? sync_cluster() : sync_block();
    tensor_fence_after();
  }

  __device__ void begin() {
    if (threadIdx.x == 0) done.init(1);
    fence_barrier_init();
    join();
    if (threadIdx.x < 32) memory.allocate();
    join();
  }

  // Once the threads have stored their part, one of them calls `issue`.
  template <class Function>
  __device__ void multiply(Function issue, float* c) {
    tensor_wait_stores();
    fence_async_proxy();
    join();
    if (threadIdx.x < 32 && cluster_rank() == 0 && elect_one()) {
      issue();
      tensor_commit<Blocks>(done, (1 << Blocks) - 1);
    }
    done.wait(0);
    tensor_fence_after();
    for (int band = 0; band < M / 64; ++band) {
      float sums[N / 2];
      TensorTile<M, N>{memory.address}.template load<N>(sums, band, 0);
      tensor_wait_loads();
      pin(sums);
      for (int r = 0; r < N / 2; ++r)
        c[(cluster_rank() * M + first_row<M>(band) + row_of(r)) * N + column_of(r)] = sums[r];
    }
    join();
    if (threadIdx.x < 32) memory.release();
  }
};

// The sums start as the numbers of their rows.
template <class A, class B, int M, int N, Major MajorA, Major MajorB, int Blocks, bool IsAInTensorMemory>
__global__ void product(float* c) {
  constexpr int kPerWord = 4 / sizeof(A);
  auto& shared = shared_memory<Shared<A, B, M, N, MajorA, MajorB, Blocks>>();
  shared.begin();
  const TensorTile<M, N> sums{shared.memory.address};
  const TensorTile<M, kRowBytes / 4> held{shared.memory.address + 256};
  const int rank = cluster_rank();
  shared.a.fill([&](int row, int k) { return A(static_cast<float>(left(rank * M + row, k))); });
  shared.b.fill([&](int column, int k) { return B(static_cast<float>(right(rank * N / Blocks + column, k))); });
  for (int band = 0; band < M / 64; ++band) {
    float start[N / 2];
    for (int r = 0; r < N / 2; ++r) start[r] = static_cast<float>(rank * M + first_row<M>(band) + row_of(r));
    sums.template store<N>(band, 0, start);
    A numbers[kRowBytes / 8 * kPerWord];
    for (int i = 0; i < kRowBytes / 8 * kPerWord; ++i) {
      const int word = i / kPerWord, k = (word / 2 * 4 + static_cast<int>(threadIdx.x % 4)) * kPerWord + i % kPerWord;
      numbers[i] = A(static_cast<float>(left(first_row<M>(band) + row_of(2 * word), k)));
    }
    uint32_t words[kRowBytes / 8];
    pack<kRowBytes / 8 * kPerWord>(words, numbers);
    held.template store<kRowBytes / 4>(band, 0, words);
  }
  shared.multiply(
      [&] {
        for (int word = 0; word < kRowBytes / 4; word += 8) {
          if constexpr (IsAInTensorMemory) {
            tensor_mma<M, N, A, B, MajorA, MajorB>(sums.at(0, 0), held.at(0, word), shared.b.from(word * kPerWord));
          } else {
            tensor_mma<M * Blocks, N, A, B, MajorA, MajorB>(sums.at(0, 0), shared.a.from(word * kPerWord),
                                                            shared.b.from(word * kPerWord));
          }
        }
      },
      c);
}

template <class A, class B, int M, int N, Major MajorA = Major::k, Major MajorB = Major::k, int Blocks = 1,
          bool IsAInTensorMemory = false>
void test_product(const char* name) {
  const Buffer<float> c(Blocks * M * N);
  start_kernel<product<A, B, M, N, MajorA, MajorB, Blocks, IsAInTensorMemory>>(
      {Blocks, 128, sizeof(Shared<A, B, M, N, MajorA, MajorB, Blocks>), Blocks}, nullptr, c.data());
  c.expect(name, [](int i) {
    int sum = i / N;
    for (int k = 0; k < static_cast<int>(kRowBytes / sizeof(A)); ++k) sum += left(i / N, k) * right(i % N, k);
    return sum;
  });
}

// The bytes of a format with blocks. Scales are 1, 2 or 4.
template <class T, class Scale>
struct Scaled {
  static constexpr int kScales = detail::ScaledProduct<T, T, Scale>::kScales, kPerByte = kScales == 1 ? 1 : 2;
  static constexpr int kBlock = 32 * kPerByte / kScales;

  static __host__ __device__ int power(int line, int block) { return (line / 3 + block * block) % 3; }

  template <class Function>
  static __device__ uint8_t byte(Function value, int line, int index) {
    const auto bits = [&](int k) { return T(static_cast<float>(value(line, k))).__x; };
    return kPerByte == 1 ? bits(index) : (bits(2 * index) & 15) | bits(2 * index + 1) << 4;
  }

  static __device__ uint32_t scales(int line, int first) {
    uint32_t word = 0;
    for (int i = 0; i < 4; ++i)
      word |= (std::is_same_v<Scale, e8m0> ? 127 + power(line, first + i) : (7 + power(line, first + i)) << 3) << 8 * i;
    return word;
  }

  static int sum(int row, int column, int bytes) {
    int total = 0;
    for (int k = 0; k < bytes * kPerByte; ++k)
      total += left(row, k) * right(column, k) * (1 << (power(row, k / kBlock) + power(column + 1, k / kBlock)));
    return total;
  }
};

template <class T, class Scale>
__global__ void scaled_product(float* c) {
  using Format = Scaled<T, Scale>;
  auto& shared = shared_memory<Shared<uint8_t, uint8_t, 128, 128>>();
  shared.begin();
  const TensorTile<128, 128> sums{shared.memory.address};
  const TensorTile<128, 32> scales{shared.memory.address + 128};
  shared.a.fill([](int row, int index) { return Format::byte(left, row, index); });
  shared.b.fill([](int column, int index) { return Format::byte(right, column, index); });
  uint32_t words[32];
  for (int i = 0; i < 32; ++i) words[i] = Format::scales(i % 4 * 32 + threadIdx.x % 32 + i / 16, i % 16 / 4 * 4);
  scales.store_scales<32>(0, words);
  shared.multiply(
      [&] {
        for (int step = 0; step < kRowBytes / 32; ++step) {
          const int first = step * Format::kScales;
          scaled_tensor_mma<128, 128, T, T, Scale>(sums.at(0, 0), shared.a.from(32 * step), shared.b.from(32 * step),
                                                   scales.scales(first / 4 * 4, first % 4),
                                                   scales.scales(16 + first / 4 * 4, first % 4), step > 0);
        }
      },
      c);
}

template <class T, class Scale>
__global__ void scaled_warp_product(float* c) {
  using Format = Scaled<T, Scale>;
  const int group = threadIdx.x / 4, member = threadIdx.x % 4;
  uint32_t a[4] = {}, b[2] = {};
  for (int i = 0; i < 16; ++i)
    a[i / 4] |= uint32_t{Format::byte(left, group + i / 4 % 2 * 8, i / 8 * 16 + member * 4 + i % 4)} << i % 4 * 8;
  for (int i = 0; i < 8; ++i)
    b[i / 4] |= uint32_t{Format::byte(right, group, i / 4 * 16 + member * 4 + i % 4)} << i % 4 * 8;
  float sums[4] = {};
  scaled_mma_sync<T, T, Scale>(sums, a, b, Format::scales(group + member % 2 * 8, 0), Format::scales(group + 1, 0));
  for (int r = 0; r < 4; ++r) c[row_of(r) * 8 + column_of(r)] = sums[r];
}

template <class T, class Scale>
void test_scales(const char* name, bool has_tensor_memory) {
  const int rows = has_tensor_memory ? 128 : 16, columns = has_tensor_memory ? 128 : 8;
  const Buffer<float> c(rows * columns);
  if (has_tensor_memory) {
    start_kernel<scaled_product<T, Scale>>({1, 128, sizeof(Shared<uint8_t, uint8_t, 128, 128>)}, nullptr, c.data());
  } else {
    start_kernel<scaled_warp_product<T, Scale>>({1, 32}, nullptr, c.data());
  }
  c.expect(name,
           [&](int i) { return Scaled<T, Scale>::sum(i / columns, i % columns, has_tensor_memory ? kRowBytes : 32); });
}

void test_products() {
  using enum Major;
  test_product<bf16, bf16, 128, 256>("bf16");
  test_product<f16, f16, 64, 48, mn, mn>("64 rows of f16, MN-major");
  test_product<tf32, tf32, 128, 16>("tf32");
  test_product<e4m3, e5m2, 128, 64, mn, k>("e4m3 by e5m2");
  test_product<f16, f16, 128, 64, k, mn, 1, true>("A in tensor memory");
  test_product<e5m2, e4m3, 64, 32, k, k, 1, true>("64 rows of A in tensor memory");
  test_product<bf16, bf16, 128, 128, k, mn, 2>("a pair");
}

}  // namespace
}  // namespace test

int main() {
  using namespace test;
  const LoadedImage image = loaded_image();
  const bool has_tensor_memory = image.arch / 100 == 10;
  if (!image.has_suffix || (!has_tensor_memory && image.arch / 100 != 12)) {
    std::printf("SKIP blackwell: needs sm_100f or sm_120f\n");
    return 77;
  }
  if (has_tensor_memory) test_products();
  test_scales<e4m3, e8m0>("mxfp8", has_tensor_memory);
  test_scales<e2m1, e8m0>("mxfp4", has_tensor_memory);
  test_scales<e2m1, e4m3>("nvfp4", has_tensor_memory);
  if (failures == 0) std::printf("PASS blackwell\n");
  return failures == 0 ? 0 : 1;
}
