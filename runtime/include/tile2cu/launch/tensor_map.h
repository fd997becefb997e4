// Encodes tensor maps without linking libcuda.
#pragma once

#include <tile2cu/launch/device.h>
#include <tile2cu/launch/driver.h>
#include <tile2cu/launch/tensor_layout.h>
#include <tile2cu/scalar/types.h>

#include <initializer_list>

namespace tile2cu::runtime {

namespace detail {

#ifdef TILE2CU_ON_CPU

inline bool encode(TensorMap& map, const TensorLayout& layout) {
  static_assert(sizeof(layout) <= sizeof(map));
  map = {};
  __builtin_memcpy(&map, &layout, sizeof(layout));
  return true;
}

#else

// Only additions and rounding care about more than an element's size.
inline CUtensorMapDataType data_type(const TensorLayout& layout) {
  const uint32_t bytes = layout.element_bytes;
  if (layout.rounds_to_tf32) return CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  if (layout.holds_floats) return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  if (bytes == 1) return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  if (bytes == 2) return CU_TENSOR_MAP_DATA_TYPE_UINT16;
  return bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
}

inline CUtensorMapSwizzle swizzle_mode(uint32_t bytes) {
  if (bytes == 0) return CU_TENSOR_MAP_SWIZZLE_NONE;
  if (bytes == 32) return CU_TENSOR_MAP_SWIZZLE_32B;
  return bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B;
}

// Blackwell's drivers set this from the map's extents, and TMA then faults near the end of an array of less than
// 128 KiB. NVIDIA's release notes for driver 595 say to clear it.
constexpr uint64_t kLargeArrayBit = uint64_t{1} << 21;

inline bool is_blackwell() {
  static PerDevice known;
  const int device = current_device();
  const uint64_t major =
      known.get_or_find(device, [&] { return device_attribute(cudaDevAttrComputeCapabilityMajor, device); });
  return major >= 10 && major <= 12;
}

inline bool encode(TensorMap& map, const TensorLayout& layout) {
  static const auto encoder = driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  if (encoder == nullptr) return false;
  const uint32_t steps[TensorLayout::kMaxRank] = {1, 1, 1, 1, 1};
  CUtensorMap encoded;
  const auto attempt = [&] {
    return encoder(&encoded, data_type(layout), layout.rank, const_cast<void*>(layout.base), layout.extents,
                   layout.strides, layout.box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_mode(layout.swizzle_bytes),
                   CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CUresult result = attempt();
  if (result == CUDA_ERROR_INVALID_CONTEXT) {  // a host thread that has made no CUDA call yet
    int device = 0;
    if (cudaGetDevice(&device) == cudaSuccess && cudaSetDevice(device) == cudaSuccess) result = attempt();
  }
  if (result != CUDA_SUCCESS) return false;
  static_assert(sizeof(encoded) == sizeof(map));
  __builtin_memcpy(&map, &encoded, sizeof(map));
  if (is_blackwell() && !layout.is_large()) map.opaque[1] &= ~kLargeArrayBit;
  return true;
}

#endif

}  // namespace detail

// Lists run from the innermost dimension outward, which is contiguous and has no stride; all count elements.
// An extent of INT64_MIN has no end, for coordinates that fit an int.
// Gives false, and no CUDA error, for a tensor that TMA cannot copy.
// With `Loaded` = tf32, loads round the floats to nearest, ties to even.
template <class Loaded = void, class T>
bool encode_tensor_map(TensorMap& map, const T* base, std::initializer_list<int64_t> extents,
                       std::initializer_list<int64_t> strides, std::initializer_list<int64_t> box, int swizzle_bytes) {
  static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);
  const size_t rank = extents.size();
  if (rank > detail::TensorLayout::kMaxRank || strides.size() + 1 != rank || box.size() != rank) return false;
  detail::TensorLayout layout;
  layout.base = base;
  layout.rank = static_cast<uint32_t>(rank);
  layout.element_bytes = sizeof(T);
  layout.holds_floats = std::is_same_v<T, float>;
  static_assert(std::is_void_v<Loaded> || (std::is_same_v<Loaded, tf32> && std::is_same_v<T, float>));
  layout.rounds_to_tf32 = !std::is_void_v<Loaded>;
  layout.swizzle_bytes = swizzle_bytes;
  for (size_t i = 0; i < rank; ++i) {
    if (extents.begin()[i] > detail::kMaxCoordinate) return false;
    layout.extents[i] = extents.begin()[i] == INT64_MIN ? uint64_t{1} << 31 : extents.begin()[i];
    if (__builtin_add_overflow(box.begin()[i], 0, &layout.box[i])) return false;
    if (i > 0 && __builtin_mul_overflow(strides.begin()[i - 1], sizeof(T), &layout.strides[i - 1])) return false;
  }
  return layout.follows_rules() && detail::encode(map, layout);
}

}  // namespace tile2cu::runtime
