#include "frontend/lower/channels.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>

#include "frontend/lower/tidy.h"
#include "ir/base/text.h"
#include "ir/builder.h"

namespace tile2cu::frontend {
namespace {

using ir::InputError;
using ir::Op;
using ir::OpKind;
using ir::Value;

constexpr const char* kUnknownChannel =
    "which channel this is must be known when the kernel is compiled; index an array of channels with a constant";

/// Inside a loop an index looks variable until the loop's end shows that nothing assigns it.
Value* refold(Value* value, llvm::DenseMap<Value*, Value*>& folded) {
  Op* op = ir::defined_by(value, OpKind::Elementwise);
  if (!op) return value;
  if (Value* known = folded.lookup(value)) return known;
  ir::Values operands;
  for (Value* operand : op->operands()) operands.push_back(refold(operand, folded));
  Value* result = ir::Builder(op).elementwise(op->as<ir::Arithmetic>(), operands, value->element());
  return folded[value] = result;
}

std::string quoted_name(const Value& channel) {
  return channel.name.empty() ? "this channel" : cat("'", channel.name, "'");
}

/// The first push and pop of each role.
struct Ends {
  llvm::MapVector<const Op*, const Op*> pushes, pops;
};

void check_ends(const Value& channel, const Ends& ends) {
  const std::string name = quoted_name(channel);
  if (ends.pushes.size() > 1) {
    throw InputError(ends.pushes.back().second->location,
                     cat("a channel has one pushing role, and another role pushes to ", name, " at line ",
                         ends.pushes.front().second->location->line, "; give each its own channel"));
  }
  if (ends.pushes.empty()) {
    throw InputError(ends.pops.front().second->location,
                     cat("no role of this 'specialize' pushes to ", name, ", so this pop would wait forever"));
  }
  const int readers = channel.op()->as<ir::ChannelAttributes>().readers;
  if (std::cmp_not_equal(ends.pops.size(), readers)) {
    throw InputError((ends.pops.empty() ? ends.pushes : ends.pops).back().second->location,
                     cat(name, " is declared for ", readers, readers == 1 ? " reader" : " readers", ", but ",
                         ends.pops.size(), ends.pops.size() == 1 ? " role pops" : " roles pop",
                         " from it; the channel's third template argument must be the number of popping roles"));
  }
}

void check_roles(const Op& specialize) {
  llvm::MapVector<const Value*, Ends> channels;
  for (const Op* role : ir::collect(specialize.region(), OpKind::Role)) {
    ir::walk(role->region(), [&](const Op& op) {
      if (op.is(OpKind::Push)) channels[op.operand(0)].pushes.try_emplace(role, &op);
      if (op.is(OpKind::Pop)) channels[op.operand(0)].pops.try_emplace(role, &op);
    });
  }
  for (const auto& [channel, ends] : channels) check_ends(*channel, ends);
}

}  // namespace

void resolve_channels(ir::Block& body) {
  if (ir::collect(body, OpKind::Channel).empty()) return;
  llvm::DenseMap<Value*, Value*> folded;
  for (const OpKind kind : {OpKind::Push, OpKind::Pop}) {
    for (Op* op : ir::collect(body, kind)) {
      op->set_operand(0, refold(op->operand(0), folded));
      if (!ir::defined_by(op->operand(0), OpKind::Channel)) throw InputError(op->location, kUnknownChannel);
    }
  }
  tidy(body);
  for (const Op* channel : ir::collect(body, OpKind::Channel)) {
    for (const auto [user, index] : channel->result()->uses()) {
      if (index != 0 || !(user->is(OpKind::Push) || user->is(OpKind::Pop))) {
        throw InputError(user->location, "a channel can only be pushed to and popped from, by the code of a role");
      }
    }
  }
  for (const Op* specialize : ir::collect(body, OpKind::Specialize)) check_roles(*specialize);
}

}  // namespace tile2cu::frontend
