// The reference's shared arrays. They are device allocations, for the guard pages, and may be of any size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

namespace tile2cu::emulator {

// Keeps the memory of a launch's arrays for its later blocks.
class ArrayPool {
 public:
  ArrayPool() = default;
  ArrayPool(const ArrayPool&) = delete;
  ArrayPool& operator=(const ArrayPool&) = delete;
  ~ArrayPool();

  // Poisoned.
  void* take(size_t bytes);
  void give_back(const void* memory);
  bool holds(const volatile void* address) const;

 private:
  std::map<size_t, std::vector<void*>> spare_;  // by size
  std::set<uintptr_t> starts_;
};

// The arrays of a cluster of several blocks, which last as long as it does.
struct ClusterArrays {
  ClusterArrays() = default;
  ClusterArrays(const ClusterArrays&) = delete;
  ClusterArrays& operator=(const ClusterArrays&) = delete;
  ~ClusterArrays();

  // A type, a line, and a rank or the number of earlier declarations there.
  using Key = std::tuple<const void*, int, int>;

  ArrayPool* pool = nullptr;
  std::map<Key, int> declared;
  std::map<Key, std::vector<void*>> copies;  // one for each rank
  std::map<const void*, const std::vector<void*>*> peers;
};

}  // namespace tile2cu::emulator
