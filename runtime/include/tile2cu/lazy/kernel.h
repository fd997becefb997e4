// A generated kernel that is loaded, and if need be compiled, at its first launch.
#pragma once

#include <cuda_runtime.h>
#include <tile2cu/launch/device.h>
#include <tile2cu/launch/status.h>

namespace tile2cu::runtime {

// Gives a cubin, or PTX, that is never freed; null after errors, which it has printed.
using CompileKernel = const char* (*)(const char* source, const char* name, bool as_ptx);

// In the place of a launcher's parameter, whose type only the program knows.
template <size_t Size>
struct Bytes {
  unsigned char bytes[Size];
};

class LazyKernel {
 public:
  struct Recipe {
    // As __CUDA_ARCH__.
    int arch;
    // Its code runs on no later GPU.
    bool has_suffix;
    const char *name, *source;
    // Null unless it was compiled with the library.
    const char* const* cubin;
    CompileKernel compile;
  };

  constexpr explicit LazyKernel(const Recipe& recipe) : recipe_(recipe) {}

  // What CUDA takes in the place of a kernel's address. Null after a failure, so that the launch fails too.
  const void* handle() {
    const int device = detail::current_device();
    const uint64_t found = handles_.get_or_find(device, [&] { return load(device); });
    return found == kFailed ? nullptr : reinterpret_cast<const void*>(found);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  static constexpr uint64_t kFailed = 1;

  uint64_t load(int device) const {
    const int major = detail::device_attribute(cudaDevAttrComputeCapabilityMajor, device);
    if (major == 0) return kFailed;
    const bool as_ptx = !recipe_.has_suffix && major > recipe_.arch / 100;
    const char* image = as_ptx ? nullptr : *recipe_.cubin;
    if (image == nullptr) image = recipe_.compile(recipe_.source, recipe_.name, as_ptx);
    // The first launch may be one that a graph captures.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    cudaLibrary_t library = nullptr;
    cudaKernel_t kernel = nullptr;
    const bool is_loaded =
        image != nullptr &&
        detail::succeeds(cudaLibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0)) &&
        detail::succeeds(cudaLibraryEnumerateKernels(&kernel, 1, library));
    cudaThreadExchangeStreamCaptureMode(&mode);
    return is_loaded ? reinterpret_cast<uint64_t>(kernel) : kFailed;
  }

  Recipe recipe_;
  detail::PerDevice handles_;
};

}  // namespace tile2cu::runtime
