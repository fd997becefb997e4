// Gives the program's own roles their warps.
//
// Afterwards a channel carries what is loaded, and its readers reshape and transpose that. The items of channels, and
// what a `Map` gives, are tiles of rank 1 or more.
#include "ir/roles.h"
#include "ir/analysis/effects.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/pipelining/holding.h"
#include "transforms/tile/shared_scalars.h"

namespace tile2cu::transforms {
namespace {

/// wgmma needs a role to start at a whole warpgroup.
int rank_of(const Op& role) {
  if (role.as<RoleAttributes>().warps % 4 != 0) return 2;
  return collect(role.region(), OpKind::Mma).empty() ? 1 : 0;
}

void place(const Op& specialize) {
  std::vector<Op*> roles = roles_in(specialize);
  llvm::sort(roles, [](const Op* a, const Op* b) {
    return rank_of(*a) == rank_of(*b) ? a->is_before(*b) : rank_of(*a) < rank_of(*b);
  });
  int warp = 0;
  for (Op* role : roles) {
    role->move_before(specialize.region().yield());
    auto& attributes = role->as<RoleAttributes>();
    attributes.first_warp = std::exchange(warp, warp + attributes.warps);
  }
}

bool rearranges_load(const Value* tile) {
  const Op* op = tile->op();
  return op && (op->is(OpKind::Reshape) || op->is(OpKind::Permute)) && !tile->type.is_scalar() &&
         (defined_by(op->operand(0), OpKind::Load) || rearranges_load(op->operand(0)));
}

/// Moves the view that all pushes apply to one tile of the item behind the pops; false if there is none.
bool sink_view(const ChannelUses& channel_uses, unsigned field) {
  const Op* view = channel_uses.pushes[0]->operand(1 + field)->op();
  const auto is_alike = [&](const Op* push) {
    const Value* tile = push->operand(1 + field);
    return rearranges_load(tile) && tile->op()->kind == view->kind &&
           tile->op()->operand(0)->type == view->operand(0)->type &&
           (view->is(OpKind::Reshape) || tile->op()->as<AxisOrder>().order == view->as<AxisOrder>().order);
  };
  if (!llvm::all_of(channel_uses.pushes, is_alike)) return false;
  for (Op* pop : channel_uses.pops) {
    Value* popped = pop->result(field);
    Op* twin = Builder::after(pop).create(view->kind, {nullptr}, {popped->type}, view->attributes);
    popped->replace_uses_with(&twin->result()->describe_as(*popped));
    popped->type = view->operand(0)->type;
    twin->set_operand(0, popped);
  }
  for (Op* push : channel_uses.pushes) push->set_operand(1 + field, push->operand(1 + field)->op()->operand(0));
  return true;
}

}  // namespace

void place_roles(Kernel& kernel, const Plan& /*plan*/) {
  for (const ChannelUses& channel_uses : channels_of(kernel)) {
    for (unsigned field = 0; !channel_uses.pushes.empty() && 1 + field < channel_uses.pushes[0]->operands().size();)
      field += !sink_view(channel_uses, field);
  }
  walk(kernel.body, [&](Op& op) {
    if (op.is(OpKind::Specialize)) place(op);
    // Every thread can make a call on scalars that has no effect.
    if (op.is(OpKind::Map) && op.as<Routine>().shape.empty() && !is_opaque(op)) return;
    if (op.is(OpKind::Map) && op.as<Routine>().shape.empty()) op.as<Routine>().shape = {1};
    for (Value* result : op.is(OpKind::Pop) || op.is(OpKind::Map) ? op.results() : Values()) {
      if (result->type.is_scalar()) give_as_tile(*result);
    }
    for (unsigned i = 1; op.is(OpKind::Push) && i < op.operands().size(); ++i) {
      if (op.operand(i)->type.is_scalar()) op.set_operand(i, Builder(&op).broadcast(op.operand(i), {1}));
    }
  });
}

}  // namespace tile2cu::transforms
