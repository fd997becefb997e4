// Device allocations. Addresses are never reused, and unmapped pages lie between allocations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace tile2cu::emulator {

constexpr size_t kPageBytes = 4096;

enum class MemoryKind { device, managed, pinned, registered };

struct Allocation {
  uintptr_t begin = 0;
  size_t bytes = 0;
  MemoryKind kind = MemoryKind::device;

  uintptr_t end() const { return begin + bytes; }
};

class DeviceMemory {
 public:
  // Poisoned, and committed only as it is touched. Null if the device is full.
  void* allocate(size_t bytes, MemoryKind kind);
  void register_host(void* pointer, size_t bytes);
  void release(const Allocation& allocation);

  // The addresses to reserve, if that has not been done.
  void limit_arena(size_t bytes) { arena_bytes_ = arena_ == 0 ? bytes : arena_bytes_; }
  // Gives the addresses back to the system, with all that is allocated. The next allocation reserves others.
  void unmap_arena();
  bool has_allocations() const { return !allocations_.empty(); }

  // The last allocation that starts at or before `address`.
  const Allocation* preceding(uintptr_t address) const;
  const Allocation* holding(uintptr_t address) const;
  // Whether `address` is or was in an allocation, or in the gap beside one.
  bool is_in_arena(uintptr_t address) const { return address >= arena_ && address < next_ + kGapBytes; }
  size_t used_bytes() const { return used_bytes_; }

  static constexpr size_t kGapBytes = 16 * kPageBytes;

 private:
  std::map<uintptr_t, Allocation> allocations_;
  size_t arena_bytes_ = size_t{4} << 40;
  uintptr_t arena_ = 0;
  uintptr_t next_ = 0;
  // Where the next arena starts, so that a stale pointer still finds nothing if that lies where the last one did.
  size_t first_offset_ = 0;
  size_t used_bytes_ = 0;
};

DeviceMemory& device_memory();

// Whether `address` is in the program's static data, where __device__ and __constant__ variables are.
bool is_static(uintptr_t address);

}  // namespace tile2cu::emulator
