#include "codegen/ops/pairs.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "ir/builder.h"

namespace tile2cu::codegen {
namespace {

/// An element of a variable that is paired or lies in words, or a scalar.
struct Source {
  const Value* value;
  /// Among the variable's elements; and its register and half, if it is paired.
  Index position, reg, half;
};

/// Whether the lowest `bytes` of the result are the operand's, with zeros above those that it has.
bool keeps_low_bytes(const Op& op, int bytes) {
  if (!op.is(Math::Convert) && !op.is(Math::Bitcast)) return false;
  const Element from = op.operand(0)->element(), to = op.result()->element();
  if (!from.is_integer() || !to.is_integer()) return from == to;
  if (is_paired(op.operand(0))) return to.bytes() >= std::min(bytes, from.bytes());
  if (to.is_bool()) return false;
  return to.bytes() > from.bytes() ? !from.is_signed_integer() || from.bytes() >= bytes
                                   : to.bytes() >= std::min(bytes, from.bytes());
}

/// Follows an element of `value` back through the views and conversions that have no variable.
std::optional<Source> source_of(Frame& frame, const Value* value, Coordinates at, int bytes) {
  // All threads use the same registers.
  for (Index& coordinate : at) coordinate = coordinate.without_threads();
  for (; value->storage == Storage::Registers; value = value->op()->operand(0)) {
    for (int axis = 0; axis < value->type.rank(); ++axis) at[axis] = value->shape()[axis] == 1 ? Index() : at[axis];
    if (!frame.inlining.is_inlined(value)) {
      const auto step = pair_step(value->layout);
      if (!step && !lies_in_words(value)) return std::nullopt;
      const Index half = step ? at[step->axis] / step->distance % 2 : Index();
      // In a chain's loop, the variable may be the present register alone.
      if (frame.variable(value).size == 1) return Source{value, has_high_bytes(value) ? half * 2 : half, 0, half};
      return Source{value, register_at(unpaired(value->layout), at), register_at(value->layout, at), half};
    }
    if (!is_view(*value->op()) && !keeps_low_bytes(*value->op(), bytes)) return std::nullopt;
    at = frame.through(*value->op(), at);
    if (is_paired(value) && value->op()->operand(0)->type.is_scalar()) return Source{value->op()->operand(0)};
  }
  return std::nullopt;
}

Expr first_address(const Frame& frame, const Source& source) {
  const Expr address = frame.variable(source.value).address(0);
  return has_high_bytes(source.value) ? call("high_bytes", {address}) : address;
}

Expr element_at(const Frame& frame, const Source& source) {
  return call("element_at", {first_address(frame, source), source.position.print()});
}

/// Whether each element is a byte of 0 or 1 that a comparison gives.
bool is_computed_flag(const Value* value) {
  if (value->element().bytes() != 1 || value->element().is_floating()) return false;
  while (value->op() &&
         (is_view(*value->op()) || (defined_by(value, Math::Convert) && value->op()->operand(0)->element().is_bool())))
    value = value->op()->operand(0);
  return value->element().is_bool() && !value->type.is_scalar() && defined_by(value, OpKind::Elementwise);
}

/// Of a paired tile, or a scalar in both halves.
Expr pair_of(Frame& frame, const Value* value, const Coordinates& at) {
  if (!value->type.is_scalar()) return frame.element(value, at);
  if (is_zero(value)) return "0u";
  if (value->element() == Scalar::U8) return call("high_twice", {frame.scalar(value)});
  if (!value->element().is_bool())
    return call("twice", {integer_of(value) ? number(*integer_of(value)) : frame.scalar(value)});
  return constant_of(value) ? Expr("~0u") : conditional(frame.scalar(value), "~0u", "0u");
}

/// For a view or a `Convert`.
Expr moved_register(Frame& frame, const Op& op, const Coordinates& at) {
  const Value *from = op.operand(0), *to = op.result();
  if (from->type.is_scalar() || (op.is(Math::Convert) && is_paired(from) && from->layout == to->layout))
    return pair_of(frame, from, at);
  const PairStep step = *pair_step(to->layout);
  const char* prefix = has_high_bytes(to) ? "high_" : "";
  Coordinates low = at, high;
  for (Index& coordinate : low) coordinate = coordinate.without_threads();
  high = low;
  high[step.axis] = high[step.axis] + step.distance;
  const auto first = source_of(frame, from, frame.through(op, low), 2);
  if (!first) {
    high = at;
    high[step.axis] = high[step.axis] + step.distance;
    const Expr element = frame.element(from, at);
    const std::string function =
        widens_to_half(op) ? cat("widen_pair<", type_name(to->element()), ">") : cat(prefix, "pair_of");
    return call(function, {element, frame.element(from, high)});
  }
  if (const Value* scalar = first->value; scalar->type.is_scalar())
    return scalar->element().is_bool() ? pair_of(frame, scalar, {})
                                       : call(cat(prefix, "twice"), {frame.scalar(scalar)});
  const Source second = *source_of(frame, from, frame.through(op, high), 2);
  if (is_paired(first->value) && has_high_bytes(first->value) == has_high_bytes(to) && first->half.is_zero() &&
      second.half.key() == "1" && first->reg.key() == second.reg.key())
    return frame.variable(first->value)[first->reg];
  llvm::SmallVector<Expr, 3> arguments{first_address(frame, *first), first->position.print()};
  if ((first->position + (has_high_bytes(to) ? 2 : 1)).key() != second.position.key())
    arguments.push_back(second.position.print());
  return call(cat(prefix, "pair_at"), arguments);
}

}  // namespace

Element register_type(const Value* value) { return is_paired(value) ? Scalar::U32 : value->element(); }

Expr paired_register(Frame& frame, const Op& op, const Coordinates& at) {
  if (is_view(op) || op.is(Math::Convert)) return moved_register(frame, op, at);
  if (op.is(Math::Bitcast)) return pair_of(frame, op.operand(0), at);
  if (const Element type = op.result()->element(); type.is_floating()) {
    llvm::SmallVector<Expr, 3> operands;
    for (const Value* operand : op.operands()) operands.push_back(pair_of(frame, operand, at));
    return call(cat(name_of(op.as<Arithmetic>().math), "_pairs<", type_name(type), ">"), operands);
  }
  const auto operand = [&](unsigned index) { return pair_of(frame, op.operand(index), at); };
  const auto infix = [&](llvm::StringRef operation) {
    const Expr left = operand(0);
    return binary(left, operation, operand(1));
  };
  const auto function = [&](llvm::StringRef name) {
    const Expr first = operand(0);
    return call(name, {first, operand(1)});
  };
  const bool wraps = op.result()->element() == Scalar::U16, is_signed = op.result()->element() == Scalar::I16;
  switch (op.as<Arithmetic>().math) {
    case Math::Add:
      return wraps ? function("add_pairs") : infix("+");
    case Math::Sub:
      return wraps ? function("sub_pairs") : infix("-");
    case Math::Mul:
      return binary(frame.scalar(op.operand(0)), "*", operand(1));
    case Math::Min:
      return function(is_signed ? "min_signed_pairs" : "min_pairs");
    case Math::Max:
      return function(is_signed ? "max_signed_pairs" : "max_pairs");
    case Math::And:
      return infix("&");
    case Math::Or:
      return infix("|");
    case Math::Xor:
      return infix("^");
    case Math::Not:
      return unary("~", operand(0));
    case Math::ShiftRight:
      return call("shift_pair_right", {operand(0), frame.scalar(op.operand(1))});
    case Math::NibblesOf: {
      const Expr word = frame.element(op.operand(0), at);
      return call("nibbles_of", {word, frame.element(op.operand(1), at)});
    }
    case Math::MaskAndFlip: {
      const auto bits = [&](unsigned index) {
        return call("twice", {cat("0x", llvm::utohexstr(*integer_of(op.operand(index))))});
      };
      return call("mask_and_flip", {operand(0), bits(1), bits(2)});
    }
    case Math::Less:
      return function("less_mask");
    case Math::GreaterEqual:
      if (integer_of(op.operand(1)) != kHalfValues / 2) break;
      return call("top_bit_mask", {operand(0)});
    case Math::Select: {
      const bool is_uniform = op.operand(0)->type.is_scalar();
      if (!is_uniform && is_zero(op.operand(2))) return infix("&");
      const Expr condition = is_uniform ? frame.scalar(op.operand(0)) : operand(0), a = operand(1), b = operand(2);
      return is_uniform ? conditional(condition, a, b) : call("select_pairs", {condition, a, b});
    }
    default:
      break;
  }
  throw InternalError(cat("'", name_of(op.as<Arithmetic>().math), "' has no form for pairs"), op.location);
}

Expr unpacked_element(Frame& frame, const Op& op, const Coordinates& at) {
  const Source source = source_of(frame, op.operand(0), at, 2).value();
  const Element type = op.result()->element();
  if (source.value->type.is_scalar()) return cast(frame.scalar(source.value), source.value->element(), type);
  const Expr bits = element_at(frame, source);
  if (type.is_integer()) return cast(bits, Scalar::I32, type);
  return call(cat("bit_cast<", type_name(type), ">"), {cast(bits, Scalar::I32, Scalar::U16)});
}

Expr byte_of(Frame& frame, const Value* value, const Coordinates& at) {
  const auto source = source_of(frame, value, at, 1);
  if (!source || source->value->element().bytes() != 1) return frame.element(value, at);
  return cast(element_at(frame, *source), Scalar::I32, Scalar::U8);
}

bool write_saturation(Frame& frame, const Op& op) {
  const auto saturation = saturation_of(op);
  if (!saturation ||
      !llvm::all_of(saturation->steps, [&](const Value* step) { return frame.inlining.is_inlined(step); }))
    return false;
  const Value *source = saturation->source, *result = op.result();
  const Variable wide = frame.in_registers(source, result->layout, source->name.empty() ? "unclamped" : source->name);
  const Variable narrow = frame.declare(result);
  frame.out.line(call(cat("saturate_words<", narrow.size, ">"), {narrow.name, wide.name}), ";");
  return true;
}

std::optional<Variable> pairs_in_order(Frame& frame, const Value* value, const Layout& layout) {
  const Index r = Index::counter("r", layout.registers());
  const auto source = source_of(frame, value, frame.coordinates(layout, r), 2);
  if (value->element().bytes() != 2 || !source || !is_paired(source->value) || has_high_bytes(source->value) ||
      source->position.key() != r.key())
    return std::nullopt;
  return frame.variable(source->value);
}

Variable in_words(Frame& frame, const Value* value, const Layout& layout, llvm::StringRef wish) {
  const Element type = value->element();
  const int64_t size = layout.registers();
  const Index r = Index::counter("r", size);
  const std::string word_wish = cat(wish, "|packed_", wish);
  if (type.bytes() > 2 || size * type.bytes() % 4 != 0) return frame.in_registers(value, layout, wish);
  const auto source = source_of(frame, value, frame.coordinates(layout, r), type.bytes());
  if (!source && is_computed_flag(value)) {
    const Variable flags = frame.in_registers(value, layout, wish), words = frame.declare(type, word_wish, size);
    frame.out.line(call(cat("pack_flags<", size, ">"), {words.name, flags.name}), ";");
    return words;
  }
  const bool is_in_order = source && source->position.key() == r.key();
  if (!source || source->value->type.is_scalar() || (is_in_order && register_type(source->value) == type))
    return frame.in_registers(value, layout, wish);
  const Variable words = frame.declare(type, word_wish, size);
  llvm::SmallVector<Expr, 3> arguments{words.name, first_address(frame, *source)};
  if (!is_in_order) arguments.push_back(cat("[&](int r) { return ", source->position.print(), "; }"));
  frame.out.line(call(cat("gather_words<", size, ">"), arguments), ";");
  return words;
}

}  // namespace tile2cu::codegen
