// A launch attribute is honoured or refused, and a launch that succeeds leaves an earlier error as it is.
// Not for sm_80, which has no clusters.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;
using expect::success;

template <int Persistent>
[[cutile::hint(0, persistent = Persistent)]] __tile_global__ void count(int* out) {
  ct::atomic_add<ct::memory_order::relaxed, ct::thread_scope::device>(out, 1);
}

[[tile2cu::cluster(2)]] __tile_global__ void count_in_pairs(int* out) {
  ct::atomic_add<ct::memory_order::relaxed, ct::thread_scope::device>(out, 1);
}

// More shared memory than a kernel has unasked.
__tile_global__ void large(int* out) {
  tx::shared<int, ct::shape<20000>> numbers;
  numbers.data()[19999] = 1;
  *out += numbers.data()[19999];
}

cudaLaunchAttribute attribute_of(cudaLaunchAttributeID id) {
  cudaLaunchAttribute attribute{};
  attribute.id = id;
  return attribute;
}

cudaLaunchAttribute cluster_of(unsigned size) {
  cudaLaunchAttribute attribute = attribute_of(cudaLaunchAttributeClusterDimension);
  attribute.val.clusterDim = {size, 1, 1};
  return attribute;
}

void expect_launch(const char* what, bool runs, void (*kernel)(int*), unsigned blocks, cudaLaunchAttribute attribute) {
  const Buffer<int> out(std::vector<double>{0});
  const cudaLaunchConfig_t config{dim3(blocks), dim3(1), 0, nullptr, &attribute, 1};
  const cudaError_t status = cudaLaunchKernelEx(&config, kernel, out.data());
  expect::that(expect::label("%s gives %s", what, cudaGetErrorName(status)), (status == cudaSuccess) == runs);
  expect::that(expect::label("%s leaves its status", what), cudaGetLastError() == status);
  expect::equal(what, out, {runs ? double(blocks) : 0});
}

void test_launch_attributes() {
  cudaLaunchAttribute cooperative = attribute_of(cudaLaunchAttributeCooperative);
  expect_launch("not cooperative", true, count<0>, 20, cooperative);
  cooperative.val.cooperative = 1;
  for (const auto kernel : {count<0>, count<1>}) {
    expect_launch("a small cooperative grid", true, kernel, 4, cooperative);
    expect_launch("a large cooperative grid", false, kernel, 20000, cooperative);
  }

  expect_launch("clusters of 1", true, count<0>, 4, cluster_of(1));
  expect_launch("the declared cluster", true, count_in_pairs, 4, cluster_of(2));
  expect_launch("a larger cluster", false, count_in_pairs, 4, cluster_of(4));
  expect_launch("a smaller cluster", false, count_in_pairs, 4, cluster_of(1));

  expect_launch("a priority", true, count<0>, 4, attribute_of(cudaLaunchAttributePriority));
  cudaLaunchAttribute early = attribute_of(cudaLaunchAttributeProgrammaticStreamSerialization);
  early.val.programmaticStreamSerializationAllowed = 1;
  expect_launch("leave to start early", true, count<0>, 4, early);
  cudaLaunchAttribute updatable = attribute_of(cudaLaunchAttributeDeviceUpdatableKernelNode);
  updatable.val.deviceUpdatableKernelNode.deviceUpdatable = 1;
  expect_launch("an updatable node", false, count<0>, 4, updatable);
}

void test_function_attributes() {
  success("carveout", cudaFuncSetAttribute(count<0>, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  success("cache", cudaFuncSetCacheConfig(count<0>, cudaFuncCachePreferL1));
  success("shared memory", cudaFuncSetAttribute(large, cudaFuncAttributeMaxDynamicSharedMemorySize, 0));
  const Buffer<int> out(std::vector<double>{0});
  large<<<1, 1, 64>>>(out.data());
  expect::equal("the kernel keeps its own shared memory", out, {1});
  large<<<1, 1, 1 << 20>>>(out.data());
  expect::that("impossible shared memory is refused", cudaGetLastError() != cudaSuccess);
#ifndef TILE2CU_REFERENCE
  const cudaError_t status = cudaFuncSetAttribute(count<0>, cudaFuncAttributeRequiredClusterWidth, 2);
  expect::that("a required cluster is refused", status != cudaSuccess && cudaGetLastError() == status);
#endif
}

cudaError_t cause_error() {
  void* huge = nullptr;
  return cudaMalloc(&huge, size_t{1} << 50);
}

void test_earlier_error() {
  const Buffer<int> out(std::vector<double>{0});
  int* data = out.data();
  void* arguments[] = {static_cast<void*>(&data)};
  const cudaLaunchConfig_t config{dim3(1), dim3(1), 0, nullptr, nullptr, 0};
  const cudaError_t earlier = cause_error();
  for (const auto kernel : {count<0>, count<1>, large}) {
    success("cudaLaunchKernel", cudaLaunchKernel(kernel, 1, 1, arguments));
    success("cudaLaunchKernelEx", cudaLaunchKernelEx(&config, kernel, data));
    kernel<<<1, 1>>>(data);
  }
  large<<<1, 1>>>(data);
  expect::that("an earlier error stays", earlier != cudaSuccess && cudaGetLastError() == earlier);
  expect::equal("launches after an error", out, {10});

  // The second failure equals the one that is pending.
  for (int i = 0; i < 2; ++i)
    expect::that("a block of 32 fails", cudaLaunchKernel(large, 1, 32, arguments) != cudaSuccess);
  success("a launch after a failed one", cudaLaunchKernel(large, 1, 1, arguments));
  expect::that("whose error stays", cudaGetLastError() != cudaSuccess);
}

void test_reset(bool has_error) {
  success("reset", cudaDeviceReset());
  const Buffer<int> out(std::vector<double>{0});
  const cudaError_t earlier = has_error ? cause_error() : cudaSuccess;
  large<<<1, 1>>>(out.data());
  expect::that("the error after a reset", cudaGetLastError() == earlier);
  expect::equal("after a reset", out, {1});
}

int main() {
  test_launch_attributes();
  test_function_attributes();
  test_earlier_error();
  test_reset(false);
  test_reset(true);
  return expect::finish("attributes");
}
