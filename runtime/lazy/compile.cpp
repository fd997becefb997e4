// The part of a library with lazy kernels that is the same in all, and would take longer to compile than the rest.
#include <tile2cu/lazy/nvrtc.h>

#include <cstdio>

namespace tile2cu::runtime {

// NOLINTNEXTLINE(misc-use-internal-linkage): tile2cu/lazy/host.h declares it, among CUDA's slow headers.
const char* compile_late(const char* const (&paths)[3], const char* arch, const char* source, const char* name,
                         bool as_ptx) {
  NvrtcResult result = compile_with_nvrtc({paths[0], paths[1], paths[2]}, source, name,
                                          (as_ptx ? "compute_" : "sm_") + std::string(arch), /*uses_cache=*/true);
  if (!result.image.empty()) return (new std::string(std::move(result.image)))->c_str();
  std::fprintf(stderr, "tile2cu: error: cannot compile %s: %s\n", name, result.log.c_str());
  return nullptr;
}

}  // namespace tile2cu::runtime
