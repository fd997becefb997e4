// Runtime calls about streams, events and capture.
#include <chrono>

#include "handles.h"

// NOLINTBEGIN(readability-identifier-naming): the toolkit's handles point to these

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

thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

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

cudaError_t submit_memory_node(cudaStream_t stream, std::function<void()> work) {
  return with_stream(stream, [&](CUstream_st& state) {
    if (state.capture != nullptr) state.capture->has_memory_nodes = true;
    return submit(stream, std::move(work));
  });
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(stream, &status);
  return status != cudaStreamCaptureStatusNone;
}

cudaError_t forbid_capture() {
  if (capture_mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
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
    static unsigned long long captures = 0;
    graph.capture_id = ++captures;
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

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** dependencies,
                                     const cudaGraphEdgeData** edges, size_t* dependency_count) {
  if (dependencies != nullptr || edges != nullptr || dependency_count != nullptr) return record(cudaErrorNotSupported);
  return with_stream(stream, [&](CUstream_st& state) {
    if (id != nullptr && state.capture != nullptr) *id = state.capture->capture_id;
    if (graph != nullptr) *graph = state.capture;
    return cudaStreamIsCapturing(stream, status);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  if (mode == nullptr) return record(cudaErrorInvalidValue);
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
