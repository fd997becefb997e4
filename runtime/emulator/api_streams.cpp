// Runtime calls about streams, events and captured graphs.
#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "api.h"

// NOLINTBEGIN(readability-identifier-naming): the toolkit's handles point to these

struct CUgraph_st {
  std::vector<std::function<void()>> work;  // in the order of capture, which respects every dependency
  cudaStream_t origin = nullptr;
  std::optional<std::thread::id> restricted_thread;
  bool is_spoilt = false;
};

struct CUgraphExec_st {
  std::vector<std::function<void()>> work;
};

struct CUstream_st {
  CUgraph_st* capture = nullptr;
};

struct CUevent_st {
  bool is_timed = true;
  std::optional<std::chrono::steady_clock::time_point> time;
  CUgraph_st* capture = nullptr;
};

// NOLINTEND(readability-identifier-naming)

namespace tile2cu::emulator {
namespace {

template <class T>
std::set<T*>& handles() {
  static auto* const live = new std::set<T*>;  // never destroyed: static destructors use the runtime
  return *live;
}

template <class T>
cudaError_t create(T** handle, T object) {
  if (handle == nullptr) return record(cudaErrorInvalidValue);
  const auto lock = lock_runtime();
  *handle = *handles<T>().insert(new T(std::move(object))).first;
  return cudaSuccess;
}

// Calls `function` with the object behind a handle, if there is one.
template <class T, class Function>
cudaError_t with(T* handle, Function function) {
  const auto lock = lock_runtime();
  return record(handles<T>().contains(handle) ? function(*handle) : cudaErrorInvalidResourceHandle);
}

template <class T>
cudaError_t destroy(T* handle) {
  return with(handle, [](T& object) {
    handles<T>().erase(&object);
    delete &object;
    return cudaSuccess;
  });
}

template <class Function>
cudaError_t with_stream(cudaStream_t stream, Function function) {
  static thread_local CUstream_st per_thread;
  CUstream_st legacy;
  const auto lock = lock_runtime();
  if (stream == nullptr || stream == cudaStreamLegacy) return record(function(legacy));
  return stream == cudaStreamPerThread ? record(function(per_thread)) : with(stream, function);
}

cudaError_t spoil(CUgraph_st& capture) {
  capture.is_spoilt = true;
  return cudaErrorStreamCaptureUnsupported;
}

}  // namespace

cudaError_t submit(cudaStream_t stream, std::function<void()> work) {
  return with_stream(stream, [&](CUstream_st& state) {
    if (state.capture == nullptr) {
      work();
    } else {
      state.capture->work.push_back(std::move(work));
    }
    return cudaSuccess;
  });
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(stream, &status);
  return status != cudaStreamCaptureStatusNone;
}

cudaError_t forbid_capture() {
  const auto lock = lock_runtime();
  cudaError_t status = cudaSuccess;
  for (CUgraph_st* graph : handles<CUgraph_st>()) {
    if (graph->restricted_thread == std::this_thread::get_id()) status = spoil(*graph);
  }
  return record(status);
}

}  // namespace tile2cu::emulator

using namespace tile2cu::emulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return create(stream, {}); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) { return create(stream, {}); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/, int /*priority*/) {
  return create(stream, {});
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return with_stream(stream,
                     [](CUstream_st& state) { return state.capture == nullptr ? cudaSuccess : spoil(*state.capture); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  return submit(stream, [=] { function(argument); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create(event, {}); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return create(event, {(flags & cudaEventDisableTiming) == 0, std::nullopt, nullptr});
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return with(event, [](CUevent_st& /*state*/) { return cudaSuccess; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return with(event, [&](CUevent_st& state) {
    return with_stream(stream, [&](CUstream_st& owner) {
      state.capture = owner.capture;
      state.time = std::chrono::steady_clock::now();
      return cudaSuccess;
    });
  });
}

// A stream that waits for a captured event joins the capture.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return with(event, [&](CUevent_st& state) {
    return with_stream(stream, [&](CUstream_st& waiter) {
      if (state.capture != nullptr) waiter.capture = state.capture;
      return cudaSuccess;
    });
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return with(start, [&](CUevent_st& first) {
    return with(end, [&](CUevent_st& last) {
      if (!first.is_timed || !last.is_timed || !first.time || !last.time) return cudaErrorInvalidResourceHandle;
      return give(milliseconds, std::chrono::duration<float, std::milli>(*last.time - *first.time).count());
    });
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return with_stream(stream, [&](CUstream_st& state) {
    if (state.capture == nullptr) return give(status, cudaStreamCaptureStatusNone);
    return give(status, state.capture->is_spoilt ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (stream == nullptr || stream == cudaStreamLegacy) return record(cudaErrorStreamCaptureUnsupported);
  return with_stream(stream, [&](CUstream_st& state) {
    if (state.capture != nullptr) return cudaErrorIllegalState;
    CUgraph_st graph;
    graph.origin = stream;
    if (mode != cudaStreamCaptureModeRelaxed) graph.restricted_thread = std::this_thread::get_id();
    return create(&state.capture, graph);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return with_stream(stream, [&](CUstream_st& state) {
    if (state.capture == nullptr || state.capture->origin != stream) return cudaErrorIllegalState;
    CUgraph_st* captured = std::exchange(state.capture, nullptr);
    captured->restricted_thread.reset();
    const auto detach = [&](const auto& objects) {
      for (auto* object : objects) {
        if (object->capture == captured) object->capture = nullptr;
      }
    };
    detach(handles<CUstream_st>());
    detach(handles<CUevent_st>());
    if (!captured->is_spoilt) return give(graph, captured);
    destroy(captured);
    give(graph, nullptr);
    return cudaErrorStreamCaptureInvalidated;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  return with(graph, [&](CUgraph_st& state) { return create(executable, {state.work}); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return with(executable, [&](CUgraphExec_st& state) {
    return submit(stream, [work = state.work] {
      for (const auto& step : work) step();
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
