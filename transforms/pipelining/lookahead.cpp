#include "transforms/pipelining/lookahead.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/access.h"
#include "ir/analysis/alias.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/analysis/slices.h"
#include "ir/base/text.h"
#include "ir/roles.h"
#include "transforms/pipelining/iterations.h"

namespace tile2cu::transforms {
namespace {

/// What says where a load reads, and whether it runs, up to and including the control `outermost`.
Values inputs_of_loads(llvm::ArrayRef<Op*> loads, const Op* outermost) {
  Values inputs;
  for (const Op* load : loads) {
    llvm::copy_if(load->operands(), std::back_inserter(inputs),
                  [&](const Value* value) { return value != access_of(*load).shared; });
    for (const Op* control = load->parent(); control && !control->is(OpKind::Role); control = control->parent()) {
      llvm::append_range(inputs, steering_values(*control));
      if (control == outermost) break;
    }
  }
  return inputs;
}

bool has_loads(const Op* loop) {
  bool loads = false;
  walk(loop->region(), [&](const Op& op) { loads |= is_access(op) && !writes_global(op); });
  return loads;
}

bool is_control(const Op* op) { return !op || op->is(OpKind::If) || is_loop(*op); }

Obstacle beyond_producer(const Kernel& kernel, const Value& value) {
  if (const Op* load = value.type.is_scalar() ? defined_by(&value, OpKind::Load) : nullptr) {
    if (const auto others = conflicts_in(kernel, kernel.body, *load); !others.empty()) {
      const Obstacle cause = interference(*load, *others.front());
      return {cat("its address or its loop depends on '", array_name(*load), "', where ", cause.reason), cause.remedy};
    }
  }
  return {"its address, its mask or its loop depends on a tile or an atomic, which a producer warp does not have",
          "compute them from scalars, and mask only by bounds"};
}

bool warpgroup_computes(const Kernel& kernel, const Value& tile) {
  const Op* op = tile.op();
  if (tile.type.is_scalar() || is_control(op) || tile.storage == Storage::Shared) return false;
  if (!op->is(OpKind::Load)) return is_pure(*op);
  return !may_be_shared(kernel, op->operand(0)) && conflicts_in(kernel, kernel.body, *op).empty();
}

bool runs_early(const Kernel& kernel, const Op& loop, const Value& value) {
  const Op* op = value.op();
  if (is_control(op)) return true;
  if (op->is(OpKind::Load)) return conflicts_in(kernel, loop.region(), *op).empty();
  return (is_pure(*op) && !op->is(OpKind::Slot)) || op->is(OpKind::ReadShared);
}

/// Whether it stays within an array that is at rest, in whichever iteration.
bool is_harmless(const Kernel& kernel, const Op& loop, const Op& load) {
  const auto varies = [&](Value* value) {
    const Sources sources = Slice(value, &loop.region()).sources();
    return !sources.loops.empty() || sources.memory || sources.control;
  };
  const Access access = access_of(load);
  const auto is_bounded = [&](const Dimension& dimension) {
    if (llvm::any_of(Values{dimension.stride, dimension.first, dimension.end}, varies)) return false;
    if (!varies(dimension.origin)) return true;
    if (!dimension.extent) return false;
    ScalarAnalysis facts;
    const Range origin = facts.range(dimension.origin);
    const int64_t length = dimension.axis < 0 ? 1 : load.as<AccessAttributes>().shape[dimension.axis];
    return (dimension.first || origin.low >= 0) &&
           (dimension.end || origin.high + length <= facts.range(dimension.extent).low);
  };
  return !varies(access.base) && !varies(access.offsets) && !varies(access.mask) &&
         llvm::all_of(access.dimensions, is_bounded) && conflicts_in(kernel, kernel.body, load).empty();
}

/// The iteration in which a condition of going on fails is still run to its end. What it loads then must be right.
bool depends_on_any(const Op& load, const Op& loop, llvm::ArrayRef<Value*> conditions) {
  Values inputs(load.operands());
  for (const Block* block = load.block(); block != &loop.region(); block = block->parent()->block()) {
    Value* condition = block->parent()->operand(0);
    if (block != &block->parent()->region(0) || !llvm::is_contained(conditions, condition)) inputs.push_back(condition);
  }
  const Slice slice(inputs, &loop.region(),
                    [&](const Value* value) { return !value->op() && value->block() == &loop.region(); });
  return llvm::any_of(conditions, [&](Value* condition) { return slice.contains(condition); });
}

}  // namespace

bool producer_computes(const Kernel& kernel, const Value& value) {
  const Op* op = value.op();
  if (!value.type.is_scalar() || is_control(op)) return value.type.is_scalar();
  return llvm::all_of(op->operands(), [](const Value* operand) { return !operand || operand->type.is_scalar(); }) &&
         (is_pure(*op) || (op->is(OpKind::Load) && conflicts_in(kernel, kernel.body, *op).empty()));
}

ProducerNeeds producer_needs(const Kernel& kernel, llvm::ArrayRef<Op*> loads, Producer producer) {
  ProducerNeeds needs;
  for (Op* load : loads) {
    const Op* loop = enclosing_loop(*load);
    const bool is_innermost = loop && llvm::none_of(loops_inside_out(loop->region()), has_loads);
    const auto is_foreign = [&](const Value* value) {
      return !producer_computes(kernel, *value) &&
             !(producer == Producer::Warpgroup && warpgroup_computes(kernel, *value));
    };
    const Slice slice(inputs_of_loads(load, nullptr), nullptr, is_foreign);
    for (Value* value : llvm::make_filter_range(slice.values(), is_foreign)) {
      // A producer that waited for the consumers in each iteration would not be ahead of them.
      if (!value->type.is_scalar() || !loop || (is_innermost && loop->region().contains(value->block())))
        return {{}, beyond_producer(kernel, *value)};
      if (!llvm::is_contained(needs.forwarded, value)) needs.forwarded.push_back(value);
    }
  }
  return needs;
}

Lookahead lookahead_for(const Kernel& kernel, const Op& loop, llvm::ArrayRef<Op*> loads) {
  const Block& body = loop.region();
  Lookahead ahead;
  for (const Op* load : loads) {
    if (role_of(*load) != role_of(loop) || is_in_combiner(*load))
      return {.obstacle = Obstacle{"the loop stands around the load's role", "move the loop into the roles"}};
    if (const auto others = conflicts_in(kernel, body, *load); !others.empty())
      return {.obstacle = interference(*load, *others.front())};
  }
  const auto is_late = [&](const Value* value) { return !runs_early(kernel, loop, *value); };
  if (loop.is(OpKind::Loop)) {
    for (Value* term : conjuncts_of(steering_values(loop).front())) {
      // What a carried value needs includes the whole condition, which is judged term by term.
      const auto ends = [&](const Value* value) {
        return is_late(value) || (value != term && value == steering_values(loop).front());
      };
      if (llvm::any_of(Slice(term, &body, ends).values(), is_late)) ahead.speculated.push_back(term);
    }
  }

  const Obstacle unknown{"its address or its mask depends on what the loop computes or writes",
                         "compute them from the loop's index"};
  if (llvm::any_of(loads, [&](const Op* load) { return depends_on_any(*load, loop, ahead.speculated); }))
    return {.obstacle = unknown};
  const auto is_given = [&](const Value* value) { return llvm::is_contained(ahead.speculated, value); };
  const Slice slice(inputs_of_loads(loads, &loop), &body,
                    [&](const Value* value) { return is_given(value) || is_late(value); });
  bool may_fault = false;
  for (Value* value : slice.values()) {
    if (is_given(value)) continue;
    if (is_late(value)) return {.obstacle = unknown};
    if (!value->op() && value->block() == &body) ahead.arguments.push_back(value);
    if (Op* load = defined_by(value, OpKind::Load)) ahead.loads.push_back(load);
    const Op* op = value->op();
    may_fault |= op && (may_trap(*op) || op->is(OpKind::Loop) || op->is(OpKind::Gather) || op->is(OpKind::ReadShared));
  }
  const auto is_safe = [&](const Op* load) { return is_harmless(kernel, loop, *load); };
  if (!ahead.speculated.empty() &&
      (may_fault || !llvm::all_of(loads, is_safe) || !llvm::all_of(ahead.loads, is_safe))) {
    ahead.obstacle = {"what the loop computes decides when it ends, and a load beyond that might leave its array",
                      "load through a span or a view, with bounds"};
  }
  return ahead;
}

}  // namespace tile2cu::transforms
