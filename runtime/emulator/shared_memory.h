// The shared memory of blocks. Each running block has a window in one arena.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "shadow.h"

namespace tile2cu::emulator {

struct Block;

// Where things are in each window of one launch. An offset in the window is a shared-space address.
class SharedLayout {
 public:
  static constexpr uint32_t kDynamicStart = 1024;

  explicit SharedLayout(size_t dynamic_bytes)
      : regions_{{nullptr, kDynamicStart, static_cast<uint32_t>(dynamic_bytes)}} {}

  // The offset of a __shared__ variable, which is placed when it is first asked for; 0 if it does not fit.
  uint32_t place(const void* key, size_t bytes, size_t alignment);
  uint32_t end() const { return regions_.back().offset + regions_.back().bytes; }
  uint32_t dynamic_bytes() const { return regions_.front().bytes; }

  bool contains(size_t offset, size_t bytes) const {
    for (const Region& region : regions_) {  // NOLINT(readability-use-anyofallof)
      if (offset >= region.offset && offset + bytes <= region.offset + region.bytes) return true;
    }
    return false;
  }

 private:
  struct Region {
    const void* key;
    uint32_t offset;
    uint32_t bytes;
  };

  std::vector<Region> regions_;
};

class SharedWindow {
 public:
  static constexpr size_t kBytes = size_t{1} << 20;
  static constexpr size_t kCount = 256;

  explicit SharedWindow(Block& owner);
  SharedWindow(const SharedWindow&) = delete;
  SharedWindow& operator=(const SharedWindow&) = delete;
  ~SharedWindow();

  char* base() const { return base_; }
  // Poisons and shadows what the layout has gained.
  void extend(const SharedLayout& layout);
  ShadowLine& line(size_t offset) { return lines_[offset / ShadowLine::kBytes]; }

  static bool is_shared(const volatile void* address) { return arena_offset(address) < arena_bytes; }
  static uint32_t offset_of(const volatile void* address) { return arena_offset(address) % kBytes; }
  // Null if no block has this window now.
  static Block* owner_of(const volatile void* address) { return owners[arena_offset(address) / kBytes]; }

 private:
  static size_t arena_offset(const volatile void* address) {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(arena);
  }

  static inline char* arena = nullptr;
  static inline size_t arena_bytes = 0;
  static inline Block* owners[kCount] = {};

  char* base_ = nullptr;
  size_t prepared_ = 0;
  std::vector<ShadowLine> lines_;
};

}  // namespace tile2cu::emulator
