// Kernels and host code agree on the compiler's identity and on where the members of a struct are.
// nvcc compiles this cleanly.
#include <tile2cu/tile.h>

#include <cstddef>

#include "pitfalls/expect.h"

#ifdef __NVCC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

#if defined(__NVCC__)
constexpr int kTile = 256;
#elif defined(TILE2CU_ON_CPU)
constexpr int kTile = 128;
#else
constexpr int kTile = 64;
#endif

#if defined(__clang__)
constexpr int kCompiler = 1;
#elif __GNUC__ >= 10
constexpr int kCompiler = 2;
#else
constexpr int kCompiler = 3;
#endif

HOST_DEVICE inline int twice(int x) { return 2 * x; }

__tile_global__ void number(int* out) {
  const auto i = int(ct::bid().x) * kTile + ct::iota<ct::tile<int, ct::shape<kTile>>>();
  ct::store(out + i, tile2cu::map([](int x) { return twice(x); }, i) + kCompiler);
}

// GCC puts `count` into the padding at the end of the base, and Clang does not.
struct Image {
  Image() = default;
  int* pixels;
  int width;
};

struct Job : Image {
  int count;
  int value;
};

__tile_global__ void members(Job job, const Job* jobs) {
  job.pixels[0] = job.width;
  job.pixels[1] = job.count;
  job.pixels[2] = jobs[1].value;
  job.pixels[3] = sizeof(Job);
}

// nvcc takes the qualifier in this place.
__tile_global__ void areas(const int2 __restrict__* sizes, int* out) {
  const int i = ct::bid().x;
  out[i] = sizes[i].x * sizes[i].y;
}

int main() {
  expect::Buffer<int> numbers(1024);
  number<<<1024 / kTile, 1>>>(numbers.data());
  expect::equal("numbers", numbers, 1024, [](int, int i) { return twice(i) + kCompiler; });

  expect::Buffer<int> out(4);
  Job jobs[2] = {};
  jobs[0].pixels = out.data(), jobs[0].width = 640, jobs[0].count = 3, jobs[1].value = 99;
  Job* on_device = nullptr;
  expect::success("cudaMalloc", cudaMalloc(&on_device, sizeof jobs));
  expect::success("upload", cudaMemcpy(on_device, jobs, sizeof jobs, cudaMemcpyHostToDevice));
  members<<<1, 1>>>(jobs[0], on_device);
  expect::equal("members", out, {640, 3, 99, sizeof(Job)});

  expect::Buffer<int> sizes(std::vector<double>{2, 3, 4, 5}), products(2);
  areas<<<2, 1>>>(reinterpret_cast<const int2*>(sizes.data()), products.data());
  expect::equal("areas", products, {6, 20});
  return expect::finish("one_program");
}
