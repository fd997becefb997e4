// Workspaces for launches that are captured into graphs. CUDA neither clones nor nests a graph with nodes that
// allocate, so the memory is allocated at once, and the graphs own it.
#pragma once

#include <cuda_runtime.h>
#include <pthread.h>
#include <tile2cu/launch/device.h>
#include <tile2cu/launch/status.h>

#include <cstddef>

namespace tile2cu::runtime::detail {

// Lets this thread allocate and wait while it, or another, captures.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&other_); }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&other_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode other_ = cudaStreamCaptureModeRelaxed;
};

// Does `work` on a stream of its own, apart from any capture, and waits for it.
template <class Work>
bool on_side_stream(Work work) {
  cudaStream_t stream = nullptr;
  if (!succeeds(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))) return false;
  const bool is_done = work(stream) && succeeds(cudaStreamSynchronize(stream));
  cudaStreamDestroy(stream);
  return is_done;
}

// A slot and a lock for each block. All captured launches of a kernel share it, as do the clones of their graphs.
struct GraphMemory {
  const void* kernel;
  int device;
  size_t slots;
  void* data = nullptr;
  unsigned* locks = nullptr;
  int users = 0;
  GraphMemory* next = nullptr;
};

// Nothing here has a destructor: graphs may be destroyed while the program ends.
class GraphMemories {
 public:
  // Memory that lasts as long as `graph` and all that is made from it; null after a failure.
  static const GraphMemory* attach(cudaGraph_t graph, const void* kernel, size_t slots, size_t slot_bytes) {
    GraphMemory* memory = acquire(kernel, slots, slot_bytes);
    if (memory == nullptr) return nullptr;
    cudaUserObject_t object = nullptr;
    if (!succeeds(cudaUserObjectCreate(&object, memory, release, 1, cudaUserObjectNoDestructorSync))) {
      release(memory);
      return nullptr;
    }
    if (succeeds(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove))) return memory;
    cudaUserObjectRelease(object, 1);
    return nullptr;
  }

  // A user object's destructor may not call CUDA, so later launches free what no graph needs any more.
  static void free_unused() {
    const Lock lock;
    for (GraphMemory** link = &first; *link != nullptr;) {
      GraphMemory* memory = *link;
      if (__atomic_load_n(&memory->users, __ATOMIC_ACQUIRE) > 0 || memory->device != current_device()) {
        link = &memory->next;
        continue;
      }
      on_side_stream([&](cudaStream_t stream) { return succeeds(cudaFreeAsync(memory->data, stream)); });
      *link = memory->next;
      delete memory;
    }
  }

 private:
  struct Lock {
    Lock() { pthread_mutex_lock(&mutex); }
    ~Lock() { pthread_mutex_unlock(&mutex); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
  };

  static GraphMemory* acquire(const void* kernel, size_t slots, size_t slot_bytes) {
    const Lock lock;
    const int device = current_device();
    GraphMemory* memory = first;
    while (memory != nullptr && (memory->kernel != kernel || memory->device != device || memory->slots < slots))
      memory = memory->next;
    if (memory == nullptr) memory = allocate({kernel, device, slots}, slot_bytes);
    if (memory != nullptr) __atomic_fetch_add(&memory->users, 1, __ATOMIC_RELAXED);
    return memory;
  }

  static void CUDART_CB release(void* memory) {
    __atomic_fetch_sub(&static_cast<GraphMemory*>(memory)->users, 1, __ATOMIC_RELEASE);
  }

  // From the pool, whose memory is freed without waiting for the device, and outlasts cudaDeviceReset.
  static GraphMemory* allocate(GraphMemory memory, size_t slot_bytes) {
    constexpr size_t kWordBytes = sizeof(unsigned);
    const size_t lock_bytes = memory.slots * kWordBytes;
    const size_t data_words = (memory.slots * slot_bytes + kWordBytes - 1) / kWordBytes;
    const bool is_ready = on_side_stream([&](cudaStream_t stream) {
      if (!succeeds(cudaMallocAsync(&memory.data, data_words * kWordBytes + lock_bytes, stream))) return false;
      memory.locks = static_cast<unsigned*>(memory.data) + data_words;
      return succeeds(cudaMemsetAsync(memory.locks, 0, lock_bytes, stream));
    });
    if (!is_ready) return nullptr;
    memory.next = first;
    return first = new GraphMemory(memory);
  }

  static inline pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static inline GraphMemory* first = nullptr;
};

}  // namespace tile2cu::runtime::detail
