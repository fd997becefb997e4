// The latest accesses to each byte of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tile2cu::emulator {

enum class AccessKind : uint8_t {
  none,
  read,
  write,
  atomic_read,
  atomic_write,
  block_atomic_read,  // atomic only among the threads of one block
  block_atomic_write,
  // The rest are asynchronous.
  copy_read,
  copy_write,
  // The rest also use the async proxy.
  tma_read,
  tma_write,
  wgmma_read,
  tcgen05_read,
  answer_write,
  tma_add,
};

constexpr bool is_atomic(AccessKind kind) {
  return (kind >= AccessKind::atomic_read && kind < AccessKind::copy_read) || kind == AccessKind::tma_add;
}
constexpr bool is_asynchronous(AccessKind kind) { return kind >= AccessKind::copy_read; }
constexpr bool uses_async_proxy(AccessKind kind) { return kind >= AccessKind::tma_read; }

constexpr bool has_block_scope(AccessKind kind) {
  return kind == AccessKind::block_atomic_read || kind == AccessKind::block_atomic_write;
}

constexpr bool writes(AccessKind kind) {
  using enum AccessKind;
  return kind == write || kind == atomic_write || kind == block_atomic_write || kind == copy_write ||
         kind == tma_write || kind == answer_write || kind == tma_add;
}

// A return address in the program, as its distance from the library's code.
using Site = int32_t;
Site site_of(const void* return_address);
const void* address_of(Site site);

struct Access {
  uint32_t cluster = 0;
  uint32_t time = 0;  // the thread's; for an asynchronous access, its operation's number in Grid::completions
  Site site = 0;
  uint16_t actor = 0;  // the thread that made or started it
  AccessKind kind = AccessKind::none;

  bool operator==(const Access&) const = default;
};

// Keeping only two of the accesses that may go on side by side can miss a race, but cannot invent one.
struct Cell {
  Access write;
  Access others[2];  // reads and atomics since then
};

// The cells of 128 bytes. Each stands for 16 bytes until narrower accesses split them.
class ShadowLine {
 public:
  static constexpr size_t kBytes = 128;

  struct Cells {
    Cell* first;
    Cell* last;

    Cell* begin() const { return first; }
    Cell* end() const { return last; }
  };

  Cells cover(size_t offset, size_t bytes) {
    if (cells_.empty() || ((offset | bytes) & ((1U << shift_) - 1)) != 0) split(offset | bytes);
    return {cells_.data() + (offset >> shift_), cells_.data() + ((offset + bytes) >> shift_)};
  }

 private:
  void split(size_t boundaries);

  std::vector<Cell> cells_;
  unsigned shift_ = 4;
};

}  // namespace tile2cu::emulator
