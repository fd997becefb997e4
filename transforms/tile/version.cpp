// Branches regions on conditions that all threads share, and simplifies each side under its condition: whether arrays
// are aligned, whether a tile meets a bound, and whether a mask is all true.
//
// Both sides hold the same elements in the same registers, so no bit of a result depends on the side. The pass runs on
// the finished schedule: neither side needs a barrier or a wait that the region did not need.
//
//   %x = load transfer={vector=4} base=%in ...    =>    %aligned = is_aligned %in, 16
//                                                       %x = if %aligned {
//                                                         load transfer={vector=4} base=%in ...
//                                                       } else {
//                                                         load transfer={vector=4 is_cut} base=%in ...
//                                                       }
#include "transforms/tile/version.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// A tile with fewer axes than its span has its name from a reshape.
std::string name_of_loaded(const Op& load, const Value& tile) {
  const Op* user = tile.uses().size() == 1 ? tile.uses().front().user : nullptr;
  const bool is_named = user && user->is(OpKind::Reshape) && !user->result()->name.empty();
  return is_named ? user->result()->name : array_name(load) + "_tile";
}

/// Where every cp.async has become a plain copy, no group has anything in it.
void drop_empty_groups(Kernel& kernel) {
  if (!collect(kernel.body, OpKind::CopyAsync).empty()) return;
  for (const OpKind kind : {OpKind::CopyCommit, OpKind::CopyWait}) {
    for (Op* op : collect(kernel.body, kind)) op->erase();
  }
}

}  // namespace

Op& branch_on(Value* condition, llvm::ArrayRef<Op*> ops) {
  Op& branch = *Builder(ops.front()).branch(condition);
  Op* first = Builder(branch.region(0), branch.location).yield();
  Op* second = Builder(branch.region(1), branch.location).yield();
  Builder copies(second);
  Cloner cloner;
  for (Op* op : ops) {
    op->move_before(first);
    cloner.clone(*op, copies);
  }
  for (const Op* op : ops) {
    for (Value* own : op->results()) {
      Value* result = nullptr;
      for (const Use& use : llvm::to_vector(own->uses())) {
        if (branch.region(0).contains(use.user->block())) continue;
        if (!result) result = &branch.add_result(own->type)->describe_as(*own);
        use.user->set_operand(use.index, result);
      }
      if (!result) continue;
      if (result->name.empty() && is_access(*op)) result->name = name_of_loaded(*op, *result);
      first->add_operand(own);
      second->add_operand(cloner[own]);
    }
  }
  // What both sides store is computed once, before them.
  for (const Op* op : ops) {
    Value* data = op->is(OpKind::Store) || op->is(OpKind::Atomic) ? access_of(*op).data : nullptr;
    if (data && data->name.empty() && data->storage == Storage::Registers && defined_by(data, OpKind::Elementwise))
      data->name = array_name(*op) + "_tile";
  }
  return branch;
}

bool is_moved_by_threads(const Op& op) {
  if (op.is(OpKind::Atomic)) return op.as<AccessAttributes>().transfer.vector > 1;
  return llvm::is_contained({OpKind::Load, OpKind::Store, OpKind::Copy, OpKind::CopyAsync}, op.kind) &&
         !op.as<AccessAttributes>().shape.empty();
}

void version_regions(Kernel& kernel, const Plan& plan) {
  version_alignment(kernel, plan);
  drop_empty_groups(kernel);
  version_bounds(kernel);
  version_masks(kernel);
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
