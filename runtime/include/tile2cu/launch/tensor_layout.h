// What a tensor map says, and TMA's rules for it.
#pragma once

#include <tile2cu/device/types.h>

namespace tile2cu::runtime::detail {

// Dimensions run from the innermost outward.
struct TensorLayout {
  static constexpr int kMaxRank = 5;

  const void* base = nullptr;
  uint64_t extents[kMaxRank] = {};
  uint64_t strides[kMaxRank - 1] = {};  // in bytes, of the dimensions after the first
  uint32_t box[kMaxRank] = {};
  uint32_t rank = 0;
  uint32_t element_bytes = 0;
  uint32_t swizzle_bytes = 0;
  bool holds_floats = false;
  bool rounds_to_tf32 = false;

  // Whether the array is sure to have 128 KiB. A map whose rows overlap, or have no end, says nothing of its array.
  bool is_large() const {
    constexpr uint64_t kLargeBytes = uint64_t{128} << 10, kEndless = uint64_t{1} << 30;
    uint64_t bytes = element_bytes;
    for (uint32_t i = 0; i < rank; ++i) {
      const uint64_t stride = i == 0 ? element_bytes : strides[i - 1];
      if (extents[i] >= kEndless || (extents[i] > 1 && stride < bytes)) return false;
      bytes += (extents[i] - 1) * stride;
    }
    return bytes >= kLargeBytes;
  }

  bool follows_rules() const {
    if (rank < 1 || rank > kMaxRank || base == nullptr || reinterpret_cast<uintptr_t>(base) % 16 != 0) return false;
    for (uint32_t i = 0; i < rank; ++i) {
      if (extents[i] < 1 || extents[i] > uint64_t{1} << 31 || box[i] < 1 || box[i] > 256) return false;
      if (i > 0 && (strides[i - 1] == 0 || strides[i - 1] % 16 != 0 || strides[i - 1] >> 40 != 0)) return false;
    }
    const uint32_t row_bytes = box[0] * element_bytes;
    if (swizzle_bytes == 0) return row_bytes % 16 == 0;
    // The hardware allows narrower rows, but they do not give SharedTile's layout.
    return (swizzle_bytes == 32 || swizzle_bytes == 64 || swizzle_bytes == 128) && row_bytes == swizzle_bytes;
  }
};

}  // namespace tile2cu::runtime::detail
