// A block's tensor memory, and the rules of order between the instructions that touch it.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "clock.h"
#include "shadow.h"
#include "tensor_layouts.h"

namespace tile2cu::emulator {

struct Thread;

// One instruction's use of some cells.
struct TensorUse {
  enum class Kind : uint8_t { none, load, store, release, sum, operand, copy };

  // When it is complete. The actor is a warp's loads, its stores, or the products of one thread.
  Stamp end;
  Site site = 0;
  uint16_t thread = 0;
  Kind kind = Kind::none;
  // Of a sum: its address and shape. Products of one thread follow each other only if these agree.
  uint64_t accumulator = 0;

  bool writes() const { return kind != Kind::load && kind != Kind::operand; }
  bool is_by_warp() const { return kind <= Kind::release; }
};

// What a warp has moved between registers and tensor memory, in one direction.
struct TensorTransfers {
  uint32_t actor = 0;  // 0 until its first transfer
  uint32_t waits = 0;
};

struct WarpTransfers {
  TensorTransfers loads, stores;
  // Gives a thread the waits so far, for it to pass on.
  Announcement waited;
};

class TensorMemory {
 public:
  struct Allocation {
    int first, columns;
    Site site;
  };

  // Every instruction touches whole groups of this many lanes.
  static constexpr int kGroupLanes = 16;

  // The cell must have been passed to `use`.
  uint32_t& at(int lane, int column) { return cells_[lane * kTensorColumns + column]; }

  // Checks and records a use by `thread`, or by its warp, of `count` columns in the group of `lane`.
  void use(const Thread& thread, const TensorUse& use, int lane, int first, int count);

  // Poisoned.
  void add(const Allocation& allocation);
  // False if there is none such.
  bool remove(int first, int columns);
  const std::vector<Allocation>& allocations() const { return allocations_; }

 private:
  struct Shadow {
    TensorUse write, reads[2];
  };

  std::vector<Allocation> allocations_;
  std::vector<uint32_t> cells_;
  std::vector<Shadow> shadows_;
};

// An address is a lane and a column.
inline TensorCell cell_at(uint32_t address) {
  return {static_cast<int>(address >> 16), static_cast<int>(address & 0xFFFF)};
}

// Also holds the kernel to one cta_group, unless `blocks` is 0.
void require_tcgen05(const Thread& thread, int blocks = 0);
TensorUse use_by_warp(const Thread& thread, TensorUse::Kind kind);

}  // namespace tile2cu::emulator
