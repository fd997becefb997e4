// A warp's matrix instructions: ldmatrix, stmatrix and mma.sync.
#include <cstring>

#include "access.h"
#include "operands.h"
#include "sync.h"

namespace tile2cu::emulator {
namespace {

constexpr size_t kRowBytes = 16;

// Each lane reads or writes the row that it points at, and the warp exchanges the elements.
struct MatrixOperands {
  int count;
  bool transposed;
  uint16_t row[8];
  uint16_t fragments[4][2];
};

template <bool Loading>
void exchange_elements(Warp& warp, uint32_t /*lanes*/) {
  const auto& first = operands_of<MatrixOperands>(warp.lanes[0]);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    auto& own = operands_of<MatrixOperands>(warp.lanes[lane]);
    for (int matrix = 0; matrix < first.count; ++matrix) {
      for (int half = 0; half < 2; ++half) {
        int row = lane / 4;
        int column = lane % 4 * 2 + half;
        if (first.transposed) std::swap(row, column);
        uint16_t& element = operands_of<MatrixOperands>(warp.lanes[8 * matrix + row]).row[column];
        if constexpr (Loading) {
          own.fragments[matrix][half] = element;
        } else {
          element = own.fragments[matrix][half];
        }
      }
    }
  }
}

struct MmaOperands {
  void* d;
  const uint32_t* a;
  const uint32_t* b;
  Operand type_a;
  Operand type_b;
};

void do_mma(Warp& warp, uint32_t /*lanes*/) {
  const auto& first = operands_of<MmaOperands>(warp.lanes[0]);
  const int per_word = 4 / bytes_of(first.type_b);
  WarpRows a;
  float b[kProductBytes][8];
  void* accumulators[kWarpSize];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const auto& own = operands_of<MmaOperands>(warp.lanes[lane]);
    a.set_fragment(first.type_a, lane, own.a);
    for (int r = 0; r < 2; ++r) {
      const int k = per_word * (lane % 4 + 4 * r);
      decode(first.type_b, own.b + r, 4, &b[k][lane / 4], 8);
    }
    accumulators[lane] = own.d;
  }
  multiply(first.type_a, a, &b[0][0], 8, accumulators, true, is_fp8(first.type_a) && settings.arch < 900);
}

}  // namespace

void load_matrices(uint32_t* fragments, const void* row, int count, bool transposed) {
  const Call call;
  Thread& thread = call.thread;
  MatrixOperands operands{count, transposed, {}, {}};
  if (thread.lane() < 8 * count) {
    require_own_shared(thread, row, kRowBytes, "ldmatrix row");
    check_access(thread, row, kRowBytes, AccessKind::read, kRowBytes);
    std::memcpy(operands.row, row, kRowBytes);
  }
  meet_whole_warp(thread, exchange_elements<true>, &operands, "its warp at ldmatrix");
  touch_registers(thread, fragments, count * sizeof(uint32_t), true);
  std::memcpy(fragments, operands.fragments, count * sizeof(uint32_t));
}

void store_matrices(void* row, const uint32_t* fragments, int count, bool transposed) {
  const Call call;
  Thread& thread = call.thread;
  require_arch(thread, 900, "stmatrix");
  MatrixOperands operands{count, transposed, {}, {}};
  std::memcpy(operands.fragments, fragments, count * sizeof(uint32_t));
  meet_whole_warp(thread, exchange_elements<false>, &operands, "its warp at stmatrix");
  if (thread.lane() >= 8 * count) return;
  require_own_shared(thread, row, kRowBytes, "stmatrix row");
  check_access(thread, row, kRowBytes, AccessKind::write, kRowBytes);
  std::memcpy(row, operands.row, kRowBytes);
}

void mma_sync(void* d, const uint32_t* a, const uint32_t* b, Operand type_a, Operand type_b) {
  const Call call;
  Thread& thread = call.thread;
  if (is_fp8(type_a)) require_arch(thread, 890, "mma.sync on 8-bit floats");
  touch_registers(thread, a, 4 * sizeof(uint32_t), false);
  touch_registers(thread, b, 2 * sizeof(uint32_t), false);
  touch_registers(thread, d, 4 * sizeof(float), true);
  MmaOperands operands{d, a, b, type_a, type_b};
  meet_whole_warp(thread, do_mma, &operands, "its warp at mma.sync");
}

}  // namespace tile2cu::emulator
