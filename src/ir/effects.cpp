#include "ir/effects.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"

namespace tile2cu::ir {
namespace {

/// The pointers that `pointer` is made from in one step, if any.
Values sources_of(const Value* pointer) {
  if (const auto faces = carried(pointer)) return {faces->initial_value(), faces->next_value()};
  const Op* op = pointer->op();
  if (!op) return {};
  if (op->is(OpKind::If)) {
    return {op->region(0).yield()->operand(pointer->index()), op->region(1).yield()->operand(pointer->index())};
  }
  if (op->is(Math::Select)) return {op->operand(1), op->operand(2)};
  const bool derives = is_view(*op) || op->is(OpKind::Relayout) || op->is(OpKind::Elementwise);
  return derives && op->operand(0)->element().is_pointer() ? Values{op->operand(0)} : Values{};
}

bool is_restrict(const Kernel& kernel, const Value* root) {
  return !root->op() && kernel.signature.parameters[root->index()].is_restrict;
}

/// Updates of one kind whose results nobody sees give the same sum in any order.
bool commute(const Op& a, const Op& b) {
  const auto is_blind = [](const Op& op) {
    if (!op.is(OpKind::Atomic)) return false;
    const AtomicKind kind = op.as<AccessAttributes>().atomic;
    return kind >= AtomicKind::Add && kind <= AtomicKind::Min && op.result()->uses().empty();
  };
  return is_blind(a) && is_blind(b) && a.as<AccessAttributes>().atomic == b.as<AccessAttributes>().atomic &&
         a.result()->element() == b.result()->element();
}

}  // namespace

bool is_pure(const Op& op) {
  switch (op.kind) {
    case OpKind::Constant:
    case OpKind::BlockId:
    case OpKind::BlockCount:
    case OpKind::Global:
    case OpKind::ClusterRank:
    case OpKind::Iota:
    case OpKind::Elementwise:
    case OpKind::Pick:
    case OpKind::Concatenate:
    case OpKind::Gather:
    case OpKind::Relayout:
    case OpKind::Slot:
    case OpKind::ResidentId:
    case OpKind::ResidentCount:
    case OpKind::GridSize:
      return true;
    default:
      return is_view(op);
  }
}

bool has_effect(const Op& op) {
  if (op.is(OpKind::Map)) return op.as<Routine>().accesses_memory;
  if (op.is(OpKind::Sort) || op.is(OpKind::SharedArray) || op.is(OpKind::Channel)) return false;
  return !is_pure(op) && op.regions().empty() && !op.is(OpKind::Load) && !op.is(OpKind::Mma) &&
         !op.is(OpKind::ReadShared) && !op.is(OpKind::Pack) && !op.is(OpKind::Yield);
}

bool writes_global(const Op& op) {
  return op.is(OpKind::Store) || op.is(OpKind::TmaStore) ||
         (op.is(OpKind::Atomic) && op.as<AccessAttributes>().atomic != AtomicKind::Load);
}

bool is_ordering(const Op& op) {
  return op.is(OpKind::Atomic) && op.as<AccessAttributes>().order != MemoryOrder::Relaxed;
}

bool blocks_communicate(const Kernel& kernel) {
  return llvm::any_of(collect(kernel.body, OpKind::Atomic), [](const Op* op) {
    return is_ordering(*op) || (op->result_count() && !op->result()->uses().empty());
  });
}

const Value* root_of(const Value* pointer) {
  llvm::SmallDenseSet<const Value*, 8> seen{pointer};
  llvm::SmallVector<const Value*> work{pointer};
  const Value* root = nullptr;
  while (!work.empty()) {
    const Value* value = work.pop_back_val();
    const Values sources = sources_of(value);
    for (const Value* source : sources) {
      if (seen.insert(source).second) work.push_back(source);
    }
    if (!sources.empty()) continue;
    const bool is_named = value->op() ? value->op()->is(OpKind::Global) : !value->block()->parent();
    if (!is_named || root) return nullptr;
    root = value;
  }
  return root;
}

std::string array_name(const Op& access) {
  const Value* root = root_of(access_of(access).base);
  const llvm::StringRef name = root ? llvm::StringRef(root->name).trim('_') : "";
  return name.empty() ? "array" : name.str();
}

bool conflict(const Kernel& kernel, const Op& a, const Op& b) {
  if (is_ordering(a) || is_ordering(b)) return true;
  // Atomic loads of one location keep their order, too.
  const bool both_atomic = a.is(OpKind::Atomic) && b.is(OpKind::Atomic);
  if ((!writes_global(a) && !writes_global(b) && !both_atomic) || commute(a, b)) return false;
  const Value *first = root_of(a.operand(0)), *second = root_of(b.operand(0));
  return !first || !second || first == second || !(is_restrict(kernel, first) || is_restrict(kernel, second));
}

std::vector<Op*> conflicts_in(const Kernel& kernel, const Block& scope, const Op& access) {
  std::vector<Op*> found;
  walk(scope, [&](Op& op) {
    if (is_access(op) && conflict(kernel, op, access)) found.push_back(&op);
  });
  return found;
}

Op& grid_loop(const Block& scope) {
  Op* op = scope.front();
  while (!op->is(OpKind::For) || !op->as<LoopHints>().walks_grid) op = op->next();
  return *op;
}

Op* enclosing_loop(const Op& op) {
  Op* parent = op.parent();
  while (parent && !is_loop(*parent)) parent = parent->parent();
  return parent && parent->is(OpKind::For) && parent->as<LoopHints>().walks_grid ? nullptr : parent;
}

bool may_precede(Op& a, Op& b) {
  for (Op* outer = &a; outer; outer = outer->parent()) {
    if (const Op* other = b.ancestor_in(outer->block())) return outer->is_before(*other) || enclosing_loop(*outer);
  }
  return false;
}

}  // namespace tile2cu::ir
