// Operations without effects that get a variable. Neighbours on the same registers share one loop, in which a value
// that nothing else reads is a scalar.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "codegen/ops/pairs.h"
#include "codegen/statements.h"
#include "ir/analysis/effects.h"

namespace tile2cu::codegen {
namespace {

/// Among this thread's elements.
Expr any_is_not_one(Frame& frame, const Value* factors) {
  Expr any;
  for (int64_t r = 0; r < factors->layout.registers(); ++r) {
    const Expr differs = binary(frame.element(factors, frame.coordinates(factors->layout, r)), "!=", "1.0f");
    any = any.empty() ? differs : binary(any, "||", differs);
  }
  return any;
}

/// Whether it takes few instructions and no branch. ptxas overlaps the work on several elements only between branches.
bool is_straight(const Op& op) {
  if (!op.is(OpKind::Elementwise)) return !op.is(OpKind::Pick);
  const Element type = op.operand(0)->element();
  switch (op.as<Arithmetic>().math) {
    case Math::Div:
    case Math::Remainder:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return type.is_integer() && constant_of(op.operand(1));
    case Math::Exp:
    case Math::Exp2:
    case Math::Rsqrt:
      return type != Scalar::F64;
    default:
      return !is_library_function(op.as<Arithmetic>().math);
  }
}

/// The operations on tiles in the expression of `op`; empty unless all are straight.
std::optional<int64_t> straight_size(const Inlining& inlining, const Op& op) {
  llvm::SmallSetVector<const Op*, 8> ops;
  ops.insert(&op);
  for (size_t i = 0; i < ops.size(); ++i) {
    if (!is_straight(*ops[i])) return std::nullopt;
    for (const Value* operand : ops[i]->operands()) {
      if (!operand->type.is_scalar() && inlining.is_inlined(operand)) ops.insert(operand->op());
    }
  }
  return ops.size();
}

using Chain = llvm::SmallVector<const Op*>;

/// `first`, and the operations after it that can share its loop.
Chain chain_from(const Inlining& inlining, const Op& first) {
  // nvcc does not unroll a loop that would grow too long, and its arrays would leave the registers.
  constexpr int64_t kMostUnrolled = 2048;
  const Value& head = *first.result();
  Chain chain;
  int64_t unrolled = 0;
  const auto is_from_other_register = [&](const Inlining::Read& read) {
    return !read.is_pointwise && llvm::is_contained(chain, read.variable->op());
  };
  for (const Op* op = &first; is_pure(*op); op = op->next()) {
    if (inlining.is_inlined(op->result())) continue;
    if (!op->is(OpKind::Elementwise) || op->result()->shape() != head.shape() || op->result()->layout != head.layout ||
        shares_divisor(*op) || may_multiply_by_one(*op) || saturation_of(*op))
      break;
    const auto size = straight_size(inlining, *op);
    if (!size || llvm::any_of(inlining.operand_reads(*op), is_from_other_register)) break;
    unrolled += *size * head.layout.registers();
    if (unrolled > kMostUnrolled) break;
    chain.push_back(op);
  }
  return chain.empty() ? Chain{&first} : chain;
}

/// For each operation, the value whose variable it writes over, or null.
llvm::SmallVector<const Value*> overwritten_by(const Frame& frame, const Chain& chain) {
  llvm::SmallVector<const Value*> old;
  // What an earlier operation reads from other registers must last until the loop ends.
  llvm::SmallVector<Inlining::Read> lasting;
  for (const Op* op : chain) {
    auto reads = frame.inlining.operand_reads(*op);
    reads.append(lasting);
    old.push_back(op->is(OpKind::Elementwise) ? frame.reusable(reads, op->result(), *op) : nullptr);
    lasting = llvm::filter_to_vector(reads, [](const Inlining::Read& read) { return !read.is_pointwise; });
  }
  return old;
}

Expr element_of(Frame& frame, const Op& op, const Index& r) {
  const Value* result = op.result();
  const Coordinates at = frame.coordinates(result->layout, r);
  const Expr value = frame.evaluate(op, at);
  // The positions of a gather mean nothing in padding.
  const Expr inside = op.is(OpKind::Gather) ? Frame::is_inside(result->layout, result->shape(), at) : Expr();
  return inside.empty() ? value : conditional(inside, value, literal(result->element(), {}));
}

void write_chain(Frame& frame, const Chain& chain) {
  const Op& first = *chain.front();
  const int64_t size = first.result()->layout.registers();
  const auto old = overwritten_by(frame, chain);
  constexpr int64_t kLongestListed = 2;
  if (chain.size() == 1 && !old[0] && first.is(OpKind::Elementwise) &&
      (size == 1 || (size == 2 && straight_size(frame.inlining, first).value_or(INT32_MAX) <= kLongestListed)))
    return frame.declare_listed(first.result(), [&](const Index& r) { return element_of(frame, first, r); });

  llvm::SmallDenseSet<const Op*> scalars;
  for (const auto [op, reused] : llvm::zip(chain, old)) {
    const Value* result = op->result();
    if (reused) {
      frame.bind(result, frame.variable(reused));
    } else if (llvm::is_contained(chain, frame.inlining.last_reader(result)) && !llvm::is_contained(old, result)) {
      scalars.insert(op);
    } else {
      frame.declare(result);
    }
  }
  const bool may_skip = old[0] && old[0] == first.operand(0) && may_multiply_by_one(first);
  frame.out.guarded(may_skip ? any_is_not_one(frame, first.operand(1)) : Expr(), [&] {
    frame.repeat("r", size, 1, [&](const Index& r) {
      const Op* quoted = &first;
      for (const auto [op, reused] : llvm::zip(chain, old)) {
        while (quoted != op) quote(frame, *(quoted = quoted->next()));
        const Value* result = op->result();
        const Expr value = element_of(frame, *op, r);
        if (scalars.contains(op)) {
          frame.bind(result, {frame.out.declare(register_type(result), wish_for(result), value)});
        } else {
          frame.out.line(assignment(frame.variable(result)[r], value, reused && reused == op->operand(0)));
        }
      }
    });
  });
  frame.out.resume_statement(chain.back()->location);
}

/// In a template, nvcc follows initialisers back along every path. An assignment ends that before it takes for ever.
void declare_scalar(Frame& frame, const Op& op, const Expr& value) {
  constexpr int64_t kMostPaths = 4096;
  const Value* result = op.result();
  int64_t paths = 1;
  for (const Inlining::Read& read : frame.inlining.operand_reads(op))
    paths += frame.initializer_paths.lookup(read.variable);
  if (paths > kMostPaths) {
    frame.bind(result, {frame.out.name(name_for(result))});
    frame.out.line(type_name(result->element()), " ", frame.variable(result).name, ";");
    return frame.out.line(frame.variable(result).name, " = ", value, ";");
  }
  frame.initializer_paths[result] = paths;
  frame.bind(result, {frame.out.declare(result->element(), wish_for(result), value)});
}

}  // namespace

const Op* write_pure(Frame& frame, const Op& op) {
  const Value* result = op.result();
  if (const auto ready = frame.initialized.find(result); ready != frame.initialized.end()) {
    frame.bind(result, ready->second);
    return &op;
  }
  if (result->type.is_scalar()) {
    // The declaration converts an integer to a wider one.
    const bool widens =
        op.is(Math::Convert) && result->element() == Scalar::I64 && op.operand(0)->element().is_integer();
    const Expr value = widens ? frame.scalar(op.operand(0)) : frame.evaluate(op, {});
    declare_scalar(frame, op, value);
    return &op;
  }
  if (write_saturation(frame, op)) return &op;
  const Chain chain = result->layout.registers() > 1 ? chain_from(frame.inlining, op) : Chain{&op};
  write_chain(frame, chain);
  return chain.back();
}

}  // namespace tile2cu::codegen
