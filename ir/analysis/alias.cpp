#include "ir/analysis/alias.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

#include <array>

#include "ir/analysis/effects.h"
#include "ir/analysis/signs.h"
#include "ir/builder.h"
#include "ir/roles.h"

namespace tile2cu::ir {
namespace {

/// The pointers that `pointer` is made from in one step, if any.
Values sources_of(const Value* pointer) {
  if (const auto iter_arg = carried(pointer)) return {iter_arg->initial_value(), iter_arg->next_value()};
  const Op* op = pointer->op();
  if (!op) return {};
  if (op->is(OpKind::If)) {
    return {op->region(0).yield()->operand(pointer->index()), op->region(1).yield()->operand(pointer->index())};
  }
  if (op->is(Math::Select)) return {op->operand(1), op->operand(2)};
  const bool derives = moves_elements(*op) || op->is(OpKind::Elementwise);
  return derives && op->operand(0)->element().is_pointer() ? Values{op->operand(0)} : Values{};
}

using Roots = llvm::SmallVector<const Value*, 2>;

/// The parameters and variables that a pointer may be derived from; none if it may have another source.
Roots roots_of(const Value* pointer) {
  llvm::SmallDenseSet<const Value*, 8> seen{pointer};
  llvm::SmallVector<const Value*> work{pointer};
  Roots roots;
  while (!work.empty()) {
    const Value* value = work.pop_back_val();
    const Values sources = sources_of(value);
    for (const Value* source : sources) {
      if (seen.insert(source).second) work.push_back(source);
    }
    if (!sources.empty()) continue;
    const Op* op = value->op();
    const bool is_named = op ? op->is(OpKind::Global) || op->is(OpKind::SharedArray) : !value->block()->parent();
    if (!is_named) return {};
    roots.push_back(value);
  }
  return roots;
}

bool is_restrict(const Kernel& kernel, const Value* root) {
  if (const Op* variable = defined_by(root, OpKind::Global)) return variable->as<Symbol>().is_read_only;
  return root->op() ? root->op()->is(OpKind::SharedArray) : kernel.signature.parameters[root->index()].is_restrict;
}

/// Whether `op` is a plain read of a `const __restrict__` parameter, whose memory nobody changes during the launch.
bool reads_constant_memory(const Kernel& kernel, const Op& op) {
  const Value* root = op.is(OpKind::Atomic) || writes_global(op) ? nullptr : root_of(op.operand(0));
  return root && !root->op() && root->element().is_const && root->element().indirections == 1 &&
         is_restrict(kernel, root);
}

bool can_be_reached(const Kernel& kernel, const Op& op) {
  if (is_ordering(op)) return true;
  const Value* root = root_of(op.operand(0));
  return !root || !is_restrict(kernel, root) || escapes(root);
}

using Roles = llvm::SmallPtrSet<const Op*, 4>;

/// The roles that channels lead to from `role`, directly or not; or the other way.
Roles reached_from(const Op* role, bool downstream) {
  llvm::DenseMap<const void*, std::array<Roles, 2>> ends;
  walk(*role->block(), [&](Op& op) {
    const bool sends = op.is(OpKind::Push) || op.is(OpKind::QueueAcquire);
    if (!sends && !op.is(OpKind::Pop) && !op.is(OpKind::QueueWait)) return;
    const auto* queue = std::get_if<QueueRef>(&op.attributes);
    ends[queue ? static_cast<const void*>(queue->queue) : op.operand(0)].at(sends != downstream).insert(role_of(op));
  });
  Roles reached{role};
  for (size_t known = 0; std::exchange(known, reached.size()) < reached.size();) {
    for (const auto& [from, to] : llvm::make_second_range(ends)) {
      if (llvm::any_of(from, [&](const Op* end) { return reached.contains(end); })) reached.insert_range(to);
    }
  }
  return reached;
}

/// The roles beside that of `access` which nothing can order with it.
Roles strangers_to(const Op& access) {
  const Op* role = role_of(access);
  if (!role || !role->parent() || enclosing_loop(*role)) return {};
  bool has_ordering = false;
  walk(*role->block(), [&](Op& op) { has_ordering |= is_ordering(op); });
  if (has_ordering) return {};
  const Roles later = reached_from(role, true), earlier = reached_from(role, false);
  Roles strangers;
  for (const Op* other : roles_in(*role->parent())) {
    if (!later.contains(other) && !earlier.contains(other)) strangers.insert(other);
  }
  return strangers;
}

}  // namespace

const Value* root_of(const Value* pointer) {
  const Roots roots = roots_of(pointer);
  return roots.size() == 1 ? roots.front() : nullptr;
}

Op* shared_array_of(const Value* pointer) {
  const Value* root = root_of(pointer);
  return root ? defined_by(root, OpKind::SharedArray) : nullptr;
}

bool may_be_shared(const Kernel& kernel, const Value* pointer) {
  return root_of(pointer) ? shared_array_of(pointer) != nullptr : !collect(kernel.body, OpKind::SharedArray).empty();
}

bool may_be_in_constant_bank(const Kernel& kernel, const Value* pointer) {
  const auto is_there = [](const Op* variable) { return variable && variable->as<Symbol>().is_in_constant_bank; };
  const Value* root = root_of(pointer);
  return root ? is_there(defined_by(root, OpKind::Global))
              : llvm::any_of(collect(kernel.body, OpKind::Global), is_there);
}

bool escapes(const Value* root) {
  llvm::SmallDenseSet<const Value*, 8> seen;
  for (llvm::SmallVector<const Value*> work{root}; !work.empty();) {
    for (const Use& use : work.pop_back_val()->uses()) {
      const Op& user = *use.user;
      if ((is_access(user) && use.index == 0) || user.is(OpKind::Check) || user.is(Math::IsAligned)) continue;
      const bool derives = moves_elements(user) || user.is(Math::Offset) || user.is(Math::Convert);
      if (!derives || !user.result()->element().is_pointer()) return true;
      if (seen.insert(user.result()).second) work.push_back(user.result());
    }
  }
  return false;
}

std::string array_name(const Op& access) {
  const Value* root = root_of(access_of(access).base);
  const llvm::StringRef name = root ? llvm::StringRef(root->name).trim('_') : "";
  return name.empty() ? "array" : name.str();
}

bool commute(const Kernel& kernel, const Op& a, const Op& b) {
  const auto is_blind = [](const Op& op) {
    if (!op.is(OpKind::Atomic)) return false;
    const AtomicKind kind = op.as<AccessAttributes>().atomic;
    return kind >= AtomicKind::Add && kind <= AtomicKind::Min && op.result()->uses().empty();
  };
  if (!is_blind(a) || !is_blind(b)) return false;
  const AtomicKind kind = a.as<AccessAttributes>().atomic;
  const Element type = a.result()->element();
  if (kind != b.as<AccessAttributes>().atomic || type != b.result()->element()) return false;
  const bool rounds = type.is_floating() && (kind == AtomicKind::Add || kind == AtomicKind::Sub);
  return !rounds || kernel.may_regroup_sums() ||
         (signs_of(access_of(a).data) | signs_of(access_of(b).data)).is_one_sided();
}

bool conflict(const Kernel& kernel, const Op& a, const Op& b) {
  // Another block reaches the same arrays by the same parameters.
  if (is_opaque(a) || is_opaque(b))
    return joins_blocks(a) || joins_blocks(b) || (can_be_reached(kernel, a) && can_be_reached(kernel, b));
  if ((is_ordering(a) || is_ordering(b)) && !reads_constant_memory(kernel, a) && !reads_constant_memory(kernel, b))
    return true;
  // Atomic loads of one location keep their order, too.
  const bool both_atomic = a.is(OpKind::Atomic) && b.is(OpKind::Atomic);
  if ((!writes_global(a) && !writes_global(b) && !both_atomic) || commute(kernel, a, b)) return false;
  const Roots first = roots_of(a.operand(0)), second = roots_of(b.operand(0));
  return first.empty() || second.empty() || llvm::any_of(first, [&](const Value* x) {
           return llvm::any_of(
               second, [&](const Value* y) { return x == y || !(is_restrict(kernel, x) || is_restrict(kernel, y)); });
         });
}

std::vector<Op*> conflicts_in(const Kernel& kernel, const Block& scope, const Op& access) {
  std::vector<Op*> found;
  const Roles strangers = strangers_to(access);
  const auto conflicts = [&](const Op& op) {
    return (is_access(op) || is_opaque(op)) && conflict(kernel, op, access) &&
           (strangers.empty() || !strangers.contains(role_of(op)));
  };
  bool is_contested = false;
  if (const Op* role = role_of(access); role && role->parent())
    walk(*role->block(), [&](Op& op) { is_contested |= role_of(op) != role && conflicts(op); });
  walk(scope, [&](Op& op) {
    if (conflicts(op) || (is_contested && uses_channel(op))) found.push_back(&op);
  });
  return found;
}

bool is_array_written(const Kernel& kernel, const Op& load) {
  return llvm::any_of(conflicts_in(kernel, kernel.body, load), [&](const Op* other) {
    return is_opaque(*other) || (writes_global(*other) && root_of(other->operand(0)) == root_of(load.operand(0)));
  });
}

}  // namespace tile2cu::ir
