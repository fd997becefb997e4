#include "ir/roles.h"

#include <llvm/ADT/STLExtras.h>

namespace tile2cu::ir {

Op* role_of(const Block& block) {
  Op* op = block.parent();
  while (op && !op->is(OpKind::Role)) op = op->parent();
  return op;
}

int warps_in(const Kernel& kernel, const Block& block) {
  const Op* role = role_of(block);
  return role ? role->as<RoleAttributes>().warps : kernel.schedule.warps;
}

bool has_single_producer(const Kernel& kernel) {
  return kernel.schedule.producer_warps &&
         collect(kernel.body, OpKind::Role).front()->as<RoleAttributes>().single_thread;
}

bool has_own_roles(const Kernel& kernel) { return !collect(kernel.body, OpKind::Specialize).empty(); }

std::vector<Op*> roles_in(const Op& specialize) { return collect(specialize.region(), OpKind::Role); }

std::vector<Op*> collect_own(const Block& team, OpKind kind) {
  std::vector<Op*> found = collect(team, kind);
  llvm::erase_if(found, [&](const Op* op) { return role_of(*op) != role_of(team); });
  return found;
}

bool uses_channel(const Op& op) {
  if (op.is(OpKind::QueueCommit) || op.is(OpKind::QueueWait)) return op.as<QueueRef>().queue->is_channel;
  return op.is(OpKind::Push) || op.is(OpKind::Pop);
}

std::vector<Op*> fillers_of(const Op& commit, OpKind kind) {
  std::vector<Op*> fillers;
  for (const Use& use : commit.operand(0)->uses()) {
    Op* filler = use.user->is(OpKind::Slot) ? use.user->result()->uses().front().user : nullptr;
    if (filler && filler->is(kind)) fillers.push_back(filler);
  }
  llvm::sort(fillers, [](const Op* a, const Op* b) { return a->is_before(*b); });
  return fillers;
}

}  // namespace tile2cu::ir
