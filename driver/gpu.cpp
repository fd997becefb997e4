#include "driver/gpu.h"

#include <llvm/Support/DynamicLibrary.h>

namespace tile2cu::driver {
namespace {

/// As `__CUDA_ARCH__`; 0 without a GPU.
int first_device_arch() {
  auto driver = llvm::sys::DynamicLibrary::getPermanentLibrary("libcuda.so.1");
  if (!driver.isValid()) return 0;
  const auto initialize = reinterpret_cast<int (*)(unsigned)>(driver.getAddressOfSymbol("cuInit"));
  const auto get_device = reinterpret_cast<int (*)(int*, int)>(driver.getAddressOfSymbol("cuDeviceGet"));
  const auto get_attribute =
      reinterpret_cast<int (*)(int*, int, int)>(driver.getAddressOfSymbol("cuDeviceGetAttribute"));
  constexpr int kMajorAttribute = 75, kMinorAttribute = 76;
  int device = 0, major = 0, minor = 0;
  if (!initialize || !get_device || !get_attribute || initialize(0) != 0 || get_device(&device, 0) != 0) return 0;
  if (get_attribute(&major, kMajorAttribute, device) != 0 || get_attribute(&minor, kMinorAttribute, device) != 0)
    return 0;
  return 100 * major + 10 * minor;
}

}  // namespace

const ir::Target* find_gpu() { return ir::target_for_device(first_device_arch()); }

}  // namespace tile2cu::driver
