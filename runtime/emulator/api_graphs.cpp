// Runtime calls about graphs, and the objects that they own.
#include "handles.h"

// NOLINTBEGIN(readability-identifier-naming): the toolkit's handles point to these

struct CUgraphExec_st {
  std::shared_ptr<std::vector<std::function<void()>>> work;
};

struct CUuserObject_st {
  std::shared_ptr<void> object;
  // The program's. Each graph holds `object` itself.
  unsigned references = 0;
};

// NOLINTEND(readability-identifier-naming)

using namespace tile2cu::emulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) { return create(graph, {}); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return with(graph, [&](CUgraph_st& state) {
    return state.has_memory_nodes ? cudaErrorNotSupported : create(clone, {.work = state.work});
  });
}

// Its dependencies were added earlier, and so run earlier.
cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* /*dependencies*/, size_t /*count*/, cudaGraph_t child) {
  return with(graph, [&](CUgraph_st& parent) {
    return with(child, [&](CUgraph_st& nested) {
      if (nested.has_memory_nodes) return cudaErrorNotSupported;
      if (node == nullptr) return cudaErrorInvalidValue;
      parent.work.emplace_back([work = nested.work] {
        for (const auto& step : work) step();
      });
      // No call looks behind the handle of a node.
      return give(node, reinterpret_cast<cudaGraphNode_t>(parent.work.size()));  // NOLINT(performance-no-int-to-ptr)
    });
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  return with(graph, [&](CUgraph_st& state) {
    if (state.has_memory_nodes && !state.latest_instance.expired()) return cudaErrorNotSupported;
    const auto work = std::make_shared<std::vector<std::function<void()>>>(state.work);
    state.latest_instance = work;
    return create(executable, {work});
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return with(executable, [&](CUgraphExec_st& state) {
    return submit(stream, [work = state.work] {
      for (const auto& step : *work) step();
    });
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }

cudaError_t cudaUserObjectCreate(cudaUserObject_t* handle, void* object, cudaHostFn_t destructor, unsigned references,
                                 unsigned flags) {
  if (handle == nullptr || destructor == nullptr || references == 0 || flags != cudaUserObjectNoDestructorSync)
    return record(cudaErrorInvalidValue);
  return create(handle, {std::shared_ptr<void>(object, destructor), references});
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t handle, unsigned count) {
  return with(handle, [&](CUuserObject_st& state) {
    if (count > state.references) return cudaErrorInvalidValue;
    state.references -= count;
    return state.references == 0 ? destroy(handle) : cudaSuccess;
  });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t handle, unsigned count, unsigned flags) {
  return with(graph, [&](CUgraph_st& owner) {
    return with(handle, [&](CUuserObject_st& state) {
      owner.work.emplace_back([object = state.object] {});
      return flags == cudaGraphUserObjectMove ? cudaUserObjectRelease(handle, count) : cudaSuccess;
    });
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
