// sm_120's mma.sync with a scale for each block of k.
#include "access.h"
#include "operands.h"
#include "sync.h"

namespace tile2cu::emulator {
namespace {

struct ScaledOperands {
  float* sums;
  ProductKind kind;
  int scales;
  bool are_powers;
  const ScaledOperand &a, &b;
};

void do_scaled_mma(Warp& warp, uint32_t /*lanes*/) {
  const auto of = [&](int lane) -> const ScaledOperands& { return operands_of<ScaledOperands>(warp.lanes[lane]); };
  const ScaledOperands& first = of(0);
  const int per_word = 32 / element_bits(first.kind), terms = 8 * per_word / first.scales;
  float a[16][2 * kProductBytes], b[8][2 * kProductBytes];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int r = 0; r < 4; ++r)
      decode(first.kind, first.a.type, of(lane).a.fragment + r, 4,
             &a[lane / 4 + r % 2 * 8][per_word * (lane % 4 + r / 2 * 4)], 1);
    for (int r = 0; r < 2; ++r)
      decode(first.kind, first.b.type, of(lane).b.fragment + r, 4, &b[lane / 4][per_word * (lane % 4 + r * 4)], 1);
  }
  const auto scale = [&](const ScaledOperand& operand, int part) {
    return decode_scale(static_cast<uint8_t>(operand.scales >> 8 * (operand.first_byte + part)), first.are_powers);
  };
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 8; ++column) {
      float& sum = of(row % 8 * 4 + column / 2).sums[row / 8 * 2 + column % 2];
      double total = sum;
      for (int part = 0; part < first.scales; ++part) {
        float some = 0;
        for (int k = part * terms; k < (part + 1) * terms; ++k) some += a[row][k] * b[column][k];
        total += some * scale(of(tensor_layouts.scaling_lane_of_a(row, first.a.thread)).a, part) *
                 scale(of(tensor_layouts.scaling_lane_of_b(column, first.b.thread)).b, part);
      }
      sum = toward_zero(total);
    }
  }
}

}  // namespace

void mma_sync_scaled(float* sums, ProductKind kind, int scales, bool are_powers, const ScaledOperand& a,
                     const ScaledOperand& b) {
  const Call call;
  Thread& thread = call.thread;
  require_arch(thread, 1200, "mma.sync with block scaling");
  const bool is_known =
      kind == ProductKind::f8 ? scales == 1 && are_powers : kind == ProductKind::f4 && scales == (are_powers ? 2 : 4);
  if (!is_known || a.thread > 1 || b.thread > 3 || a.first_byte % scales != 0 || b.first_byte % scales != 0)
    fault(thread, "this form of mma.sync with block scaling is not modelled");
  ScaledOperands operands{sums, kind, scales, are_powers, a, b};
  meet_whole_warp(thread, do_scaled_mma, &operands, "its warp at mma.sync");
}

}  // namespace tile2cu::emulator
