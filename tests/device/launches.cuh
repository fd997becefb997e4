// Launch support and the runtime's errors, written the way that generated code uses them.
#pragma once

#include <thread>

#include "harness.cuh"

namespace test {

template <int Amount>
void add(int* data) {
  launch_tile_kernel(Kernel<"add", Value<Amount>>{}, data);
}

__constant__ int factor = 1;

__global__ void fill_scratch(int* scratch, int value) { scratch[blockIdx.x] = value * factor; }
__global__ void add_scratch(int* data, const int* scratch) { data[blockIdx.x] += scratch[blockIdx.x]; }

inline void expect_error(const char* what, cudaError_t wanted) {
  const cudaError_t peeked = cudaPeekAtLastError();
  if (peeked != wanted) std::printf("%s gives %s\n", what, cudaGetErrorName(peeked));
  expect(what, peeked == wanted && cudaGetLastError() == wanted && cudaGetLastError() == cudaSuccess);
}

inline void test_launch_errors() {
  const Buffer<int> data(4);
  configure(0), add<1>(data.data());
  expect_error("an empty grid", cudaErrorInvalidValue);
  configure({1, 65536}), add<1>(data.data());
  expect_error("a tall grid", cudaErrorInvalidValue);
  configure(1, 32), add<1>(data.data());
  expect_error("a block of threads", cudaErrorInvalidValue);
  add<1>(data.data());
  expect_error("no configuration", cudaErrorInvalidValue);
  start_kernel<fill_scratch>({0, 1}, nullptr, data.data(), 1);
  expect_error("an empty CUDA grid", cudaErrorInvalidValue);
  start_kernel<fill_scratch>({1, 1025}, nullptr, data.data(), 1);
  expect_error("too many threads", cudaErrorInvalidValue);
  start_kernel<fill_scratch>({1, 1, 1 << 20}, nullptr, data.data(), 1);
  expect_error("too much shared memory", cudaErrorInvalidValue);
  start_kernel<fill_scratch>({3, 1, 0, 2}, nullptr, data.data(), 1);
  expect_error("a broken cluster", cudaErrorInvalidClusterSize);
  report_launch_error(cudaErrorNoKernelImageForDevice);
  expect_error("no variant for the device", cudaErrorInvalidDeviceFunction);
  expect("a huge workspace", Workspace<char>(size_t{1} << 45, nullptr).data() == nullptr);
  expect_error("a huge workspace", cudaErrorMemoryAllocation);
  data.expect("refused launches", [](int) { return 0; });
}

inline void test_streams_and_graphs() {
  const Buffer<int> data(4);
  const int two = 2;
  require("symbol", cudaMemcpyToSymbol(factor, &two, sizeof(two)));
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  require("stream", cudaStreamCreate(&stream));
  require("capture", cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  configure(4, 1, 0, stream), add<5>((configure(2, 1, 0, stream), add<1>(data.data()), data.data()));
  require("capture", cudaStreamEndCapture(stream, &graph));
  data.expect("nothing runs during capture", [](int) { return 0; });
  require("graph", cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < 3; ++i) require("graph", cudaGraphLaunch(executable, stream));
  data.expect("a graph, three times", [](int i) { return i < 2 ? 36 : 30; });
  require("graph", cudaGraphExecDestroy(executable));
  require("graph", cudaGraphDestroy(graph));
  require("stream", cudaStreamDestroy(stream));

  std::thread([&] {
    TensorMap map;
    expect("a tensor map as a thread's first call", encode_tensor_map(map, data.data(), {4}, {}, {4}, 0));
    configure(4), add<10>(data.data());
  }).join();
  data.expect("a launch from another thread", [](int i) { return i < 2 ? 56 : 50; });
}

inline void test_launches() {
  struct Pair {
    char first;
    double second;
  };
  expect("field", field<double>(Pair{1, 2.5}, offsetof(Pair, second)) == 2.5);
  test_launch_errors();
  test_streams_and_graphs();
}

}  // namespace test

namespace tile2cu::runtime {
inline namespace {

template <int Amount>
void launch(Kernel<"add", Value<Amount>> /*tag*/, const Launch& pending, int* data) {
  const Workspace<int> workspace(block_count(pending.grid), pending.stream);
  int* scratch = workspace.data();
  start_kernel<test::fill_scratch>({pending.grid, 1, 60000}, pending.stream, scratch, Amount);
  start_kernel<test::add_scratch>({pending.grid, 1}, pending.stream, data, scratch);
}

}  // namespace
}  // namespace tile2cu::runtime
