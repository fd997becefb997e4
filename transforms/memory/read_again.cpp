// Reads a halo that is also needed whole from its buffer where it is needed, and again after each loop or trip through
// shared memory, so that it takes no registers in between. A conversion of it goes along.
//
//   %all = read_shared %halo                   for ... { ... window %halo ... }
//   for ... { ... window %halo ... }     ->    %all = read_shared %halo
//   %sums = scan %all                          %sums = scan %all
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/clone.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// A smaller share is cheaper to keep.
constexpr int64_t kFewestReadAgain = 32;

/// In a loop, the buffer may be a pipeline's stage, which should not be held for longer.
bool is_whole_halo(const Op& read) {
  const Value* shared = read.operand(0);
  return buffer_of(shared).is_operand && !enclosing_loop(read) &&
         read.result()->layout.registers() >= kFewestReadAgain &&
         llvm::any_of(shared->uses(), [](const Use& use) { return use.user->is(OpKind::Window); });
}

void read_near_uses(Op& read) {
  Value* tile = read.result();
  Op* conversion = tile->uses().size() == 1 && tile->uses().front().user->is(Math::Convert) &&
                           tile->uses().front().user->block() == read.block()
                       ? tile->uses().front().user
                       : nullptr;
  if (conversion) tile = conversion->result();
  Value* nearest = tile;
  for (Op* op = tile->op()->next(); op; op = op->next()) {
    const auto is_here = [&](const Use& use) { return use.user->ancestor_in(read.block()) == op; };
    for (const Use& use : llvm::filter_to_vector(tile->uses(), is_here)) {
      if (!nearest) {
        Builder builder(op);
        Cloner copies;
        copies.clone(read, builder)->location = op->location;
        if (conversion) copies.clone(*conversion, builder)->location = op->location;
        nearest = copies[tile];
      }
      use.user->set_operand(use.index, nearest);
    }
    if (is_loop(*op) || op->is(OpKind::WriteShared)) nearest = nullptr;
  }
}

}  // namespace

void read_halos_again(Kernel& kernel, const Plan& /*plan*/) {
  std::vector<Op*> reads = collect(kernel.body, OpKind::ReadShared);
  llvm::erase_if(reads, [](const Op* read) { return !is_whole_halo(*read); });
  for (Op* read : reads) read_near_uses(*read);
  if (!reads.empty()) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
