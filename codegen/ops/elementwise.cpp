// The expression for one element of a value.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "codegen/frame.h"
#include "codegen/ops/pairs.h"
#include "ir/builder.h"

namespace tile2cu::codegen {
namespace {

const char* operator_for(Math math, Element type) {
  switch (math) {
    case Math::Add:
      return type.is_bool() ? "!=" : "+";
    case Math::Sub:
      return type.is_bool() ? "!=" : "-";
    case Math::Mul:
      return type.is_bool() ? "&&" : "*";
    case Math::Div:
      return "/";
    case Math::Remainder:
      return type.is_floating() ? nullptr : "%";
    case Math::And:
      return type.is_bool() ? "&&" : "&";
    case Math::Or:
      return type.is_bool() ? "||" : "|";
    case Math::Xor:
      return type.is_bool() ? "!=" : "^";
    case Math::ShiftLeft:
      return "<<";
    case Math::ShiftRight:
      return ">>";
    case Math::Equal:
      return "==";
    case Math::NotEqual:
      return "!=";
    case Math::Less:
      return "<";
    case Math::LessEqual:
      return "<=";
    case Math::Greater:
      return ">";
    case Math::GreaterEqual:
      return ">=";
    default:
      return nullptr;
  }
}

std::string function_for(const Arithmetic& arithmetic) {
  const llvm::StringRef name = name_of(arithmetic.math);
  if (arithmetic.has_default_modes()) return name.str();
  return cat(name, "<Rounding::", name_of(arithmetic.rounding), arithmetic.flush_subnormals ? ", true>" : ">");
}

bool takes_modes(Math math) {
  return llvm::is_contained({Math::Add, Math::Sub, Math::Mul, Math::Div, Math::Fma, Math::Sqrt, Math::Rsqrt, Math::Exp,
                             Math::Exp2, Math::Tanh, Math::Log, Math::Log2, Math::Sin, Math::Cos},
                            math);
}

const Value* without_views(const Value* value) {
  while (defined_by(value, OpKind::Broadcast) || defined_by(value, OpKind::Assume)) value = value->op()->operand(0);
  return value;
}

}  // namespace

Expr Frame::element(const Value* value, const Coordinates& at) {
  Coordinates own(value->type.rank());
  for (int axis = 0; axis < value->type.rank(); ++axis) own[axis] = value->shape()[axis] == 1 ? Index() : at[axis];
  if (value->storage == Storage::Shared) return place(value, own).element();
  if (!inlining.is_inlined(value)) return register_of(value, own);
  if (!inlining.is_named_at_use(value)) return evaluate(*value->op(), own);
  const std::string key = cat(value, join(own, ",", [](const Index& index) { return index.key(); }));
  if (Expr known = out.recall(key); !known.empty()) return known;
  Expr text = evaluate(*value->op(), own);
  if (!text.is_word()) text = out.declare(value->element(), wish_for(value), text);
  out.remember(key, text);
  return text;
}

Coordinates patch_origin(const Op& patches, Index patch) {
  const auto& [counts, steps] = patches.as<PatchGrid>();
  Coordinates origin(counts.size());
  for (size_t axis = counts.size(); axis-- > 0; patch = patch / counts[axis])
    origin[axis] = patch % counts[axis] * steps[axis];
  return origin;
}

Coordinates Frame::through(const Op& view, const Coordinates& at) {
  const Shape &from = view.operand(0)->shape(), &to = view.result()->shape();
  Coordinates source(from.size());
  if (view.is(OpKind::Permute)) {
    for (const auto [axis, origin] : llvm::enumerate(view.as<AxisOrder>().order)) source[origin] = at[axis];
  } else if (view.is(OpKind::Window)) {
    for (size_t axis = 0; axis < from.size(); ++axis)
      source[axis] = index(view.operand(1 + axis)) + at[axis] * view.as<Steps>().steps[axis];
  } else if (view.is(OpKind::Patches)) {
    source = patch_origin(view, at[0]);
    for (size_t axis = 0; axis < from.size(); ++axis)
      source[axis] = source[axis] + index(view.operand(1 + axis)) + at[1 + axis];
  } else if (view.is(OpKind::Gather)) {
    for (size_t axis = 0; axis < from.size(); ++axis) source[axis] = index(view.operand(1 + axis), at);
  } else if (!view.is(OpKind::Reshape)) {
    return at;
  } else if (const auto axes = match_axes(from, to)) {
    for (size_t axis = 0; axis < from.size(); ++axis) source[axis] = (*axes)[axis] < 0 ? Index() : at[(*axes)[axis]];
  } else {
    Index flat;
    for (size_t axis = 0; axis < to.size(); ++axis) flat = flat * to[axis] + at[axis];
    for (size_t axis = from.size(); axis-- > 0; flat = flat / from[axis])
      source[axis] = axis == 0 ? flat : flat % from[axis];
  }
  return source;
}

Index Frame::index(const Value* value, const Coordinates& at) {
  if (const auto constant = integer_of(value)) return *constant;
  const Op* op = value->op();
  if (const Op* loop = op ? nullptr : value->block()->parent(); loop && loop->is(OpKind::For) && value->index() == 0) {
    const auto end = integer_of(loop->operand(1)), step = integer_of(loop->operand(2));
    if (integer_of(loop->operand(0)) == 0 && end && step) return Index::counter(variable(value).name.text, *end, *step);
  } else if (op && inlining.is_inlined(value) && value->type.is_scalar() && value->element() == Scalar::I32) {
    if (op->is(Math::Add)) return index(op->operand(0)) + index(op->operand(1));
    if (op->is(Math::Mul) && integer_of(op->operand(1)) > 0) return index(op->operand(0)) * *integer_of(op->operand(1));
  }
  return Index::opaque(element(value, at));
}

Expr Frame::evaluate(const Op& op, const Coordinates& at) {
  if (is_paired(op.result())) return paired_register(*this, op, at);
  const auto component = [&] { return "xyz"[op.as<Axis>().axis]; };
  switch (op.kind) {
    case OpKind::Constant:
      return constants.exact(op.result());
    case OpKind::BlockId:
      return op.as<Axis>().axis == 0 ? Expr(resources.block_x) : Expr(cat("blockIdx.", component()));
    case OpKind::BlockCount:
      return cat(kernel.schedule.persistent || kernel.schedule.packed > 1 ? "grid." : "gridDim.", component());
    case OpKind::ClusterRank:
      return "cluster_rank()";
    case OpKind::PersistentBlockId:
      return "blockIdx.x";
    case OpKind::PersistentBlockCount:
      return "gridDim.x";
    case OpKind::AllAligned:
      return resources.all_aligned;
    case OpKind::GridSize:
      return {"grid.x * grid.y * grid.z", Precedence::Product};
    case OpKind::Global: {
      const auto& symbol = op.as<Symbol>();
      const std::string name =
          symbol.parameter ? resources.structs.at(symbol.parameter->source_index).name : symbol.spelling;
      if (symbol.is_volatile) return {cat("(", type_name(op.result()->element()), ")&", name), Precedence::Unary};
      return call(cat("reinterpret_cast<", type_name(op.result()->element()), ">"), {unary("&", name)});
    }
    case OpKind::Iota:
      return cast(at[0].print(), Scalar::I32, op.result()->element());
    case OpKind::Elementwise:
      return elementwise(op, at);
    case OpKind::Pick:
      return pick(op);
    case OpKind::Load: {
      const Value* pointer = access_of(op).base;
      const Op* moved = inlining.is_inlined(pointer) ? defined_by(pointer, Math::Offset) : nullptr;
      if (!moved) return unary("*", scalar(pointer));
      return cat(scalar(moved->operand(0)).at(Precedence::Primary), "[", widened(moved->operand(1)), "]");
    }
    default:
      if (!is_view(op) && !op.is(OpKind::Gather))
        throw InternalError(cat("'", name_of(op.kind), "' has no expression"), op.location);
      return element(op.operand(0), through(op, at));
  }
}

std::optional<std::pair<unsigned, unsigned>> array_of(const Kernel& kernel, const Op& pick) {
  const auto choices = pick.operands().drop_front();
  const auto is_parameter = [&](const Value* value) { return !value->op() && value->block() == &kernel.body; };
  if (!llvm::all_of(choices, is_parameter)) return std::nullopt;
  const Parameter& first = kernel.signature.parameters[choices.front()->index()];
  for (const auto [position, choice] : llvm::enumerate(choices)) {
    const Parameter& own = kernel.signature.parameters[choice->index()];
    if (own.source_index != first.source_index || !first.byte_offset ||
        own.byte_offset != *first.byte_offset + static_cast<int64_t>(position) * choice->element().bytes())
      return std::nullopt;
  }
  return std::pair<unsigned, unsigned>(choices.front()->index(), choices.size());
}

Expr Frame::pick(const Op& op) {
  const auto place = array_of(kernel, op);
  if (!place)
    return call("pick", llvm::map_to_vector(op.operands(), [&](const Value* operand) { return scalar(operand); }));
  const Expr position = scalar(op.operand(0)), last = number(place->second - 1);
  const bool is_inside = facts.range(op.operand(0)).within({0, place->second - 1});
  return cat(resources.arrays.at(*place), "[", is_inside ? position : call("min<uint64_t>", {position, last}), "]");
}

Expr Frame::widened(const Value* value, const Coordinates& at) {
  const Value* source = without_views(value);
  if (defined_by(source, OpKind::Constant)) return constants.plain(source);
  const Op* widening =
      inlining.is_inlined(source) && source->name.empty() ? defined_by(source, Math::Convert) : nullptr;
  const bool is_implicit = widening && source->element() == Scalar::I64 &&
                           widening->operand(0)->element().is_integer() &&
                           widening->operand(0)->element().bits() < 64 && !is_paired(widening->operand(0));
  return element(is_implicit ? widening->operand(0) : value, at);
}

Expr Frame::infix(const Op& op, llvm::StringRef operation, const Coordinates& at) {
  const Value *a = op.operand(0), *b = op.operand(1);
  const Element type = a->element(), result = op.result()->element();
  const bool is_shift = op.is(Math::ShiftLeft) || op.is(Math::ShiftRight);
  const bool is_wide_integer = type.is_integer() && type.bits() >= 32;
  if (op.is(Math::Add) && is_wide_integer && integer_of(a) == 0) return element(b, at);
  const Op* successor = inlining.is_inlined(a) && a->name.empty() ? defined_by(a, Math::Add) : nullptr;
  if (op.is(Math::LessEqual) && is_wide_integer && type.is_signed_integer() && successor &&
      integer_of(successor->operand(1)) == 1)
    return binary(element(successor->operand(0), at), "<", widened(b, at));
  // One operand of the right type is enough.
  const bool leads_with_constant = is_wide_integer && !is_shift && constant_of(a) && !constant_of(b);
  Expr left = leads_with_constant ? widened(a, at) : element(a, at);
  const Expr right = is_wide_integer && !leads_with_constant ? widened(b, at) : element(b, at);
  if (op.is(Math::Add) && type.is_signed_integer() && is_wide_integer && integer_of(b) < 0 &&
      right.text.front() == '-') {
    return binary(left, "-", right.respelled(right.text.substr(1)));
  }
  if (leads_with_constant && operation == "<") return binary(right, ">", left);
  if (!result.is_integer() || result.bits() >= 32 ||
      (result.is_bool() && !is_shift && !op.is(Math::Div) && !op.is(Math::Remainder))) {
    return binary(left, operation, right);
  }
  // C++ promotes narrow integers to int, whose product could overflow.
  if (op.is(Math::Mul) && type == Scalar::U16) left = call("unsigned", {left});
  const Expr promoted = binary(left, operation, right);
  return call(type_name(result), {result.is_bool() ? binary(promoted, "&", "1") : promoted});
}

Expr Frame::conversion(const Op& op, const Coordinates& at) {
  if (is_paired(op.operand(0))) return unpacked_element(*this, op, at);
  const Element from = op.operand(0)->element(), to = op.result()->element();
  const Expr value =
      from == Scalar::U8 && to.is_floating() ? byte_of(*this, op.operand(0), at) : element(op.operand(0), at);
  if (op.is(Math::Bitcast) && !(from.is_pointer() && to.is_pointer()))
    return call(cat("bit_cast<", type_name(to), ">"), {value});
  if (to == Scalar::F32 && from.is_integer() && !from.is_bool() && from.bytes() <= 2 && !op.result()->type.is_scalar())
    return call("convert<float>", {value});
  const bool adds_const = from.indirections == 1 && to == from.pointee().pointer(true);
  return adds_const ? value : cast(value, from, to);
}

Expr Frame::elementwise(const Op& op, const Coordinates& at) {
  const auto& arithmetic = op.as<Arithmetic>();
  const Math math = arithmetic.math;
  const Element type = op.operands().back()->element();
  if (math == Math::Convert || math == Math::Bitcast) return conversion(op, at);
  if (math == Math::Offset) {
    const Expr pointer = element(op.operand(0), at);
    return binary(pointer, "+", widened(op.operand(1), at));
  }
  // Padding may hold a zero divisor, which the runtime's functions survive on a CPU too.
  const bool may_divide_by_zero = (math == Math::Div || math == Math::Remainder) && type.is_integer() &&
                                  !op.result()->type.is_scalar() && !constant_of(op.operand(1));
  const bool has_operators =
      !type.is_floating() || type.scalar >= Scalar::F32 || is_comparison(math) || math != Math::Div;
  const bool is_restricted = type.is_floating() && (type.bytes() == 1 || type == Scalar::TF32);
  const char* operation = operator_for(math, op.operand(0)->element());
  if (operation && (arithmetic.has_default_modes() || !type.is_floating()) && !may_divide_by_zero && has_operators &&
      !is_restricted)
    return infix(op, operation, at);

  if (const Op* inner = inner_of_clamp(op);
      inner && inlining.is_inlined(inner->result()) && inner->result()->name.empty()) {
    const Expr value = element(inner->operand(0), at), low = widened(inner->operand(1), at);
    return call("clamp", {value, low, widened(op.operand(1), at)});
  }

  llvm::SmallVector<Expr, 3> operands;
  for (const Value* operand : op.operands()) operands.push_back(element(operand, at));
  if (math == Math::Select) return conditional(operands[0], operands[1], operands[2]);
  if (is_comparison(math))
    return binary(cast(operands[0], type, Scalar::F32), operation, cast(operands[1], type, Scalar::F32));
  if (math == Math::Not || math == Math::Negate) {
    if (type.is_bool()) return math == Math::Not ? unary("!", operands[0]) : operands[0];
    const Expr result = unary(math == Math::Not ? "~" : "-", operands[0]);
    return type.is_integer() && type.bits() < 32 ? call(type_name(type), {result}) : result;
  }
  if (math == Math::ConvertRounded) {
    return call(
        cat("convert_rounded<", type_name(op.result()->element()), ", Rounding::", name_of(arithmetic.rounding), ">"),
        operands);
  }
  if (takes_modes(math)) return call(function_for(arithmetic), operands);
  if (!arithmetic.flush_subnormals) return call(name_of(math), operands);
  for (Expr& operand : operands) operand = call("flush_subnormal", {operand});
  return call(name_of(math), operands);
}

}  // namespace tile2cu::codegen
