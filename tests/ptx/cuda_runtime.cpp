// What an object file of nvcc needs beyond the emulator, so that its program runs with no GPU: its own host code, and
// its kernels' PTX on the interpreter. nvcc must leave that PTX uncompressed.
#include <cuda.h>
#include <sys/mman.h>
#include <tile2cu/launch/tensor_layout.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "api.h"
#include "interpreter/machine.h"

namespace {

using tile2cu::emulator::LaunchShape;
using tile2cu::emulator::record;

struct Kernel {
  ptx::Module* module;
  ptx::Function* function;
};

std::map<const void*, Kernel>& kernels() {
  static auto* const all = new std::map<const void*, Kernel>;
  return *all;
}

LaunchShape configured_launch;

struct FatbinWrapper {
  int magic, version;
  const char* data;
};

std::string ptx_in(const FatbinWrapper& wrapper) {
  constexpr size_t kHeaderBytes = 16, kSizeOffset = 8;
  uint64_t bytes = 0;
  std::memcpy(&bytes, wrapper.data + kSizeOffset, sizeof(bytes));
  const std::string_view images(wrapper.data + kHeaderBytes, bytes);
  const size_t start = images.find(".version ");
  if (start == std::string_view::npos) ptx::refuse("the object file holds none; compile with --no-compress");
  return std::string(images.substr(start, images.find('\0', start) - start));
}

cudaError_t start(const void* function, const LaunchShape& shape, void** arguments) {
  const auto found = kernels().find(function);
  if (found == kernels().end()) return record(cudaErrorInvalidDeviceFunction);
  return ptx::launch(*found->second.module, *found->second.function, shape, arguments);
}

CUresult encode_map(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base, const cuuint64_t* extents,
                    const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* /*steps*/,
                    CUtensorMapInterleave /*interleave*/, CUtensorMapSwizzle swizzle,
                    CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill /*fill*/) {
  tile2cu::runtime::detail::TensorLayout layout;
  layout.base = base;
  layout.rank = rank;
  std::copy_n(extents, rank, layout.extents);
  std::copy_n(strides, rank - 1, layout.strides);
  std::copy_n(box, rank, layout.box);
  layout.element_bytes = type == CU_TENSOR_MAP_DATA_TYPE_UINT8    ? 1
                         : type == CU_TENSOR_MAP_DATA_TYPE_UINT16 ? 2
                         : type == CU_TENSOR_MAP_DATA_TYPE_UINT64 ? 8
                                                                  : 4;
  layout.swizzle_bytes = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : 16 << swizzle;
  layout.rounds_to_tf32 = type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  layout.holds_floats = type == CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  std::memcpy(map, &layout, sizeof(layout));
  return layout.follows_rules() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
extern "C" {

ptx::Module* __cudaRegisterFatBinary(const FatbinWrapper* wrapper) { return new ptx::Module(ptx_in(*wrapper)); }
void __cudaRegisterFatBinaryEnd(ptx::Module* module) { ptx::load(*module); }
void __cudaUnregisterFatBinary(ptx::Module* /*module*/) {}
char __cudaInitModule(ptx::Module* /*module*/) { return 1; }

void __cudaRegisterFunction(ptx::Module* module, const void* host, const char* name) {
  if (const auto found = module->functions.find(name); found != module->functions.end())
    kernels()[host] = {module, &found->second};
}

// The emulator takes the host's own variable for the device's. A constant one may be in a read-only page.
void __cudaRegisterVar(ptx::Module* module, char* host, const char* name) {
  for (ptx::Variable& variable : module->variables) {
    if (variable.name != name) continue;
    const size_t into_page = reinterpret_cast<uintptr_t>(host) % getpagesize();
    mprotect(host - into_page, into_page + variable.bytes, PROT_READ | PROT_WRITE);
    variable.address = host;
  }
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  configured_launch = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  std::tie(*grid, *block, *shared_bytes, *stream) = std::tie(configured_launch.grid, configured_launch.block,
                                                             configured_launch.shared_bytes, configured_launch.stream);
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  return tile2cu::emulator::give(kernel, function);
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  return start(kernel, {grid, block, shared_bytes, stream}, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return start(
      function,
      {config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream, 1, config->attrs, config->numAttrs},
      arguments);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* /*handle*/, const void* /*function*/) { return cudaErrorNotSupported; }

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* found) {
  const bool is_known = std::strcmp(name, "cuTensorMapEncodeTiled") == 0;
  *function = is_known ? reinterpret_cast<void*>(encode_map) : nullptr;
  if (found != nullptr) *found = is_known ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}

// The linker sends calls here with --wrap. A launcher learns from a kernel's bounds which image it has.
cudaError_t __real_cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function);
cudaError_t __wrap_cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  const auto found = kernels().find(function);
  if (found == kernels().end()) return record(cudaErrorInvalidDeviceFunction);
  const cudaError_t status = __real_cudaFuncGetAttributes(attributes, function);
  attributes->maxThreadsPerBlock = found->second.function->most_threads;
  attributes->ptxVersion = found->second.module->arch / 10;
  return status;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
