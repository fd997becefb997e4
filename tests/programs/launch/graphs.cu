// A captured kernel that needs the workspace gives a graph like any other kernel's.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;
using expect::success;

constexpr int kSide = 256, kSize = kSide * kSide;
#ifdef TILE2CU_ON_CPU
constexpr int kBlocks = 1, kRounds = 1;
#else
// Few enough blocks that several launches run at once.
constexpr int kBlocks = 8, kRounds = 50;
#endif

__tile_global__ void add_transposed(const int* in, int* out) {
  const auto at = ct::iota<ct::tile<int, ct::shape<kSize>>>();
  const int first = int(ct::bid().x) * kSize;
  const auto turned = tx::gather(ct::load(in + first + at), at % kSide * kSide + at / kSide);
  ct::store(out + first + at, ct::load(out + first + at) + turned);
}

class Problem {
 public:
  explicit Problem(unsigned seed)
      : values_(expect::integers(kBlocks * kSize, seed, 0, 99)),
        in_(values_),
        out_(std::vector<double>(values_.size())) {}

  void launch(cudaStream_t stream) const { add_transposed<<<kBlocks, 1, 0, stream>>>(in_.data(), out_.data()); }

  cudaGraph_t capture(cudaStream_t stream) const {
    cudaGraph_t graph = nullptr;
    success("begin", cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(stream);
    success("captured launch", cudaGetLastError());
    success("end", cudaStreamEndCapture(stream, &graph));
    return graph;
  }

  void expect_runs(const char* what, int runs) const {
    expect::equal(what, out_, kSize,
                  [&](int block, int i) { return runs * values_[block * kSize + i % kSide * kSide + i / kSide]; });
  }

 private:
  std::vector<double> values_;
  Buffer<int> in_, out_;
};

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  success("instantiate", cudaGraphInstantiate(&executable, graph));
  return executable;
}

// Each copy outlives what it was made from.
void test_copies(cudaStream_t stream) {
  const Problem problem(1), other(2);
  cudaGraph_t graph = problem.capture(stream), clone = nullptr, parent = nullptr;
  cudaGraphNode_t node = nullptr;
  success("clone", cudaGraphClone(&clone, graph));
  success("create", cudaGraphCreate(&parent, 0));
  success("nest", cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, graph));
  cudaGraphExec_t executables[] = {instantiate(graph), instantiate(graph), nullptr, nullptr};
  success("destroy", cudaGraphDestroy(graph));
  executables[2] = instantiate(clone);
  executables[3] = instantiate(parent);
  success("destroy", cudaGraphDestroy(clone));
  success("destroy", cudaGraphDestroy(parent));
  // It would free a workspace that nothing holds.
  other.launch(stream);
  for (cudaGraphExec_t executable : executables) {
    success("launch", cudaGraphLaunch(executable, stream));
    success("destroy", cudaGraphExecDestroy(executable));
  }
  problem.expect_runs("copies of a graph", 4);
  other.expect_runs("a plain launch between them", 1);
}

// They share one workspace.
void test_graphs_at_once(cudaStream_t (&streams)[2]) {
  const Problem problems[] = {Problem(3), Problem(4)};
  cudaGraphExec_t executables[2];
  for (int i = 0; i < 2; ++i) {
    cudaGraph_t graph = problems[i].capture(streams[i]);
    executables[i] = instantiate(graph);
    success("destroy", cudaGraphDestroy(graph));
  }
  for (int i = 0; i < 2 * kRounds; ++i) success("launch", cudaGraphLaunch(executables[i % 2], streams[i % 2]));
  for (int i = 0; i < 2; ++i) {
    problems[i].expect_runs("graphs at once", kRounds);
    success("destroy", cudaGraphExecDestroy(executables[i]));
  }
}

size_t free_bytes() {
  size_t available = 0, total = 0;
  success("memory", cudaMemGetInfo(&available, &total));
  return available;
}

int main() {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) success("stream", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const Problem last(5);
  [[maybe_unused]] const size_t before = free_bytes();
  test_copies(streams[0]);
  test_graphs_at_once(streams);
  last.launch(streams[0]);
  last.expect_runs("the last launch", 1);
#ifdef TILE2CU_ON_CPU
  expect::that("the graphs' workspace is freed", free_bytes() == before);
#endif
  return expect::finish("graphs");
}
