#include "transforms/cost/bank_conflicts.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "ir/analysis/slices.h"
#include "transforms/analysis/views.h"

namespace tile2cu::transforms {

int64_t bank_cycles(const LaneAddresses& addresses, int64_t bytes) {
  constexpr int kBanks = 32, kBankBytes = 4;
  // Wider instructions are served in halves or quarters of the warp.
  const int64_t lanes = kWarpSize / std::max<int64_t>(bytes / kBankBytes, 1);
  LaneAddresses words = addresses;
  for (int64_t& word : words) word /= kBankBytes;
  int64_t cycles = 0;
  for (int64_t* first = words.data(); first != words.data() + kWarpSize; first += lanes) {
    std::sort(first, first + lanes);
    std::array<int64_t, kBanks> depths{};
    for (const int64_t word : llvm::make_range(first, std::unique(first, first + lanes))) ++depths[word & (kBanks - 1)];
    cycles += *llvm::max_element(depths);
  }
  return cycles;
}

Work shared_work(const Buffer& buffer, const SharedTransfer& transfer, const Value* whole, const Value* view) {
  LaneAddresses addresses;
  for (int64_t lane = 0; lane < kWarpSize; ++lane) {
    // For stmatrix, each of 8 lanes gives the start of one row.
    const Shape at = transfer.layout.coordinates(transfer.matrices ? lane % 8 * 4 : lane, 0);
    addresses[lane] = buffer.byte_offset(coordinates_in(whole, view, at));
  }
  const int64_t cycles = bank_cycles(addresses, transfer.vector * buffer.type.element.bytes());
  const double count = static_cast<double>(transfer.layout.registers()) / static_cast<double>(transfer.vector);
  return Work{.instructions = 1, .shared_cycles = static_cast<double>(cycles)} * count;
}

Work part_work(const Buffer& buffer, const SharedTransfer& transfer, llvm::ArrayRef<int64_t> whole,
               llvm::ArrayRef<Value*> offsets) {
  const double all = static_cast<double>(transfer.layout.registers()) / static_cast<double>(transfer.vector);
  double written = all, tested = all;
  for (const auto [axis, length] : llvm::enumerate(buffer.type.shape)) {
    const auto parts = static_cast<double>(
        std::min(whole[axis] / length, transfer.layout.extent(static_cast<int>(axis), Owner::Register)));
    written /= parts;
    // nvcc drops the registers that a constant rules out.
    if (is_constant_once_unrolled(offsets[axis])) tested /= parts;
  }
  return {.instructions = 2 * std::max(tested, 1.0), .shared_cycles = std::max(written, 1.0)};
}

Work shared_work(const Op& op) {
  const Value* shared = op.operand(0);
  if (op.operands().size() > 2)
    return part_work(buffer_of(shared), op.as<SharedTransfer>(), op.operand(1)->shape(), op.operands().drop_front(2));
  const auto& transfer = op.as<SharedTransfer>();
  Work work = shared_work(buffer_of(shared), transfer, slot_of(shared)->result(), shared);
  // Each word of a vector takes up to two selects and a funnel shift.
  if (is_displaced(shared, transfer))
    work.instructions *= 1 + 0.75 * static_cast<double>(transfer.vector * shared->element().bytes());
  return work;
}

}  // namespace tile2cu::transforms
