// One program can have files with either kind of default stream.
#pragma once

#include <cuda_runtime.h>

// The inline namespace of code that differs between the kinds, of which the linker would otherwise keep one copy.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define TILE2CU_STREAM_KIND per_thread_default_stream
#define TILE2CU_DEFAULT_STREAM cudaStreamPerThread
#else
#define TILE2CU_STREAM_KIND legacy_default_stream
#define TILE2CU_DEFAULT_STREAM cudaStreamLegacy
#endif

namespace tile2cu::runtime {
inline namespace TILE2CU_STREAM_KIND {

// A handle that means in every file what `stream` means in this one.
inline cudaStream_t explicit_stream(cudaStream_t stream) { return stream == nullptr ? TILE2CU_DEFAULT_STREAM : stream; }

}  // namespace TILE2CU_STREAM_KIND
}  // namespace tile2cu::runtime

#undef TILE2CU_DEFAULT_STREAM
