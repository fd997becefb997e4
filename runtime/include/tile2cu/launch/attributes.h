// The configuration of a generated kernel's launch: what the compiler chose, with the caller's attributes.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace tile2cu::runtime {

struct Geometry {
  dim3 grid;
  int threads = 1;
  size_t shared_bytes = 0;
  int cluster = 1;
  // It calls wait_for_previous_kernel, and so may start early.
  bool is_dependent = false;
  // The program asked for the cluster; otherwise the compiler formed it, and the program cannot tell.
  bool is_cluster_declared = false;
  // It has a barrier of the whole grid, so all its blocks must be resident.
  bool is_cooperative = false;
  // The tile blocks in each CUDA block, along its y. `threads` and `shared_bytes` are those of one.
  unsigned packed = 1;
};

inline uint64_t block_count(dim3 grid) { return uint64_t{grid.x} * grid.y * grid.z; }

namespace detail {

class LaunchConfig {
 public:
  LaunchConfig(const Geometry& geometry, cudaStream_t stream)
      : geometry_(geometry),
        config_{geometry.grid,
                dim3(geometry.threads, geometry.packed),
                geometry.shared_bytes * geometry.packed,
                stream,
                attributes_,
                0} {
    config_.gridDim.x = (geometry.grid.x + geometry.packed - 1) / geometry.packed;
    if (geometry.cluster > 1)
      add(cudaLaunchAttributeClusterDimension).clusterDim = {static_cast<unsigned>(geometry.cluster), 1, 1};
    if (geometry.is_dependent)
      add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed = 1;
    if (geometry.is_cooperative) add(cudaLaunchAttributeCooperative).cooperative = 1;
  }

  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  const cudaLaunchConfig_t& get() const { return config_; }

  // Takes over the attributes of a tile kernel's launch. False if one cannot be honoured.
  bool honour(const cudaLaunchConfig_t& request) {
    for (unsigned i = 0; i < request.numAttrs; ++i) {
      if (!honour(request.attrs[i], request.gridDim)) return false;
    }
    return true;
  }

 private:
  // More than CUDA has kinds.
  static constexpr unsigned kMostAttributes = 32;

  cudaLaunchAttributeValue& add(cudaLaunchAttributeID id) {
    attributes_[config_.numAttrs].id = id;
    return attributes_[config_.numAttrs++].val;
  }

  bool pass_on(const cudaLaunchAttribute& attribute) {
    if (config_.numAttrs == kMostAttributes) return false;
    add(attribute.id) = attribute.val;
    return true;
  }

  // Zeros stand for no cluster.
  template <class Dimensions>
  bool has_cluster(const Dimensions& wanted) const {
    if (wanted.x == 0 && wanted.y == 0 && wanted.z == 0) return true;
    return wanted.y == 1 && wanted.z == 1 &&
           (wanted.x == static_cast<unsigned>(geometry_.cluster) || (wanted.x == 1 && !geometry_.is_cluster_declared));
  }

  bool honour(const cudaLaunchAttribute& attribute, dim3 grid) {
    const cudaLaunchAttributeValue& value = attribute.val;
    switch (attribute.id) {
      case cudaLaunchAttributeIgnore:
        return true;
      case cudaLaunchAttributeCooperative:
        // CUDA checks the blocks that are started. A persistent kernel starts fewer if they do not all fit.
        return value.cooperative == 0 || geometry_.is_cooperative ||
               (block_count(geometry_.grid) >= block_count(grid) && pass_on(attribute));
      case cudaLaunchAttributeClusterDimension:
        return has_cluster(value.clusterDim);
      case cudaLaunchAttributePreferredClusterDimension:
        return has_cluster(value.preferredClusterDim);
      case cudaLaunchAttributeProgrammaticStreamSerialization:
        // It permits an early start, which only a kernel that waits for the one before can take.
        if (geometry_.is_dependent) attributes_[geometry_.cluster > 1 ? 1 : 0].val = value;
        return true;
      case cudaLaunchAttributeDeviceUpdatableKernelNode:
        // The generated kernel has other parameters than the tile kernel.
        return value.deviceUpdatableKernelNode.deviceUpdatable == 0;
      default:
        return pass_on(attribute);
    }
  }

  const Geometry& geometry_;
  cudaLaunchAttribute attributes_[kMostAttributes];
  cudaLaunchConfig_t config_;
};

}  // namespace detail
}  // namespace tile2cu::runtime
