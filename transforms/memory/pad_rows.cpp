// Lengthens the rows of a buffer that shifted windows read by one vector, where lanes lie along its rows and meet in
// the same banks. An odd number of vectors in a row spreads them over all.
//
//   buffer @halo type=u8[49x64] is_operand     ->     buffer @halo type=u8[49x64] padding=16 is_operand
//   %rows {l32, r32} = read_shared (window @halo)
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/cost/bank_conflicts.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

double bank_cycles_of(llvm::ArrayRef<Op*> transfers) {
  double all = 0;
  for (const Op* transfer : transfers) {
    double cycles = shared_work(*transfer).shared_cycles;
    for (const Op* loop = enclosing_loop(*transfer); loop; loop = enclosing_loop(*loop))
      cycles *= static_cast<double>(trip_count(*loop).value_or(kAssumedTrips));
    all += cycles;
  }
  return all;
}

}  // namespace

void pad_rows(Kernel& kernel, const Plan& /*plan*/) {
  llvm::MapVector<Buffer*, std::vector<Op*>> users;
  for (const Op* slot : collect(kernel.body, OpKind::Slot)) {
    Buffer* buffer = slot->as<BufferRef>().buffer;
    if (buffer->is_operand && !buffer->swizzle && buffer->rows() > 1)
      llvm::append_range(users[buffer], users_through_views(slot->result()));
  }
  const auto is_transfer = [](const Op* op) { return op->is(OpKind::ReadShared) || op->is(OpKind::WriteShared); };
  const auto reads_window = [](const Op* transfer) { return is_shifted_window(*transfer->operand(0)->op()); };
  for (const auto& [buffer, transfers] : users) {
    if (!llvm::all_of(transfers, is_transfer) || llvm::none_of(transfers, reads_window)) continue;
    const int64_t vector = kVectorBytes / buffer->type.element.bytes();
    const double before = bank_cycles_of(transfers);
    buffer->padding += vector;
    if (bank_cycles_of(transfers) > kPaddingGain * before) buffer->padding -= vector;
  }
}

}  // namespace tile2cu::transforms
