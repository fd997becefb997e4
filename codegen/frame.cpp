#include "codegen/frame.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"

namespace tile2cu::codegen {
namespace {

const char* noun_for(Math math) {
  switch (math) {
    case Math::Add:
      return "sum";
    case Math::Sub:
      return "difference";
    case Math::Mul:
      return "product";
    case Math::Div:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return "quotient";
    case Math::Remainder:
      return "rest";
    case Math::Max:
      return "maximum";
    case Math::Min:
      return "minimum";
    case Math::Select:
      return "chosen";
    case Math::Offset:
      return "pointer";
    case Math::Convert:
    case Math::Bitcast:
      return "converted";
    default:
      return "result";
  }
}

}  // namespace

std::string name_for(const Value* value) {
  // A view that the program named has no variable, and passes its name on.
  for (const Value* seen = value;; seen = seen->uses()[0].user->result()) {
    if (!seen->name.empty()) return seen->name;
    if (seen->uses().size() != 1 || !is_view(*seen->uses()[0].user) || seen->uses()[0].user->result()->type.is_scalar())
      break;
  }
  const Op* op = value->op();
  if (!op) return "carried";
  if (is_access(*op))
    return array_name(*op) + (op->is(OpKind::Atomic) ? "_before" : value->type.is_scalar() ? "_value" : "_tile");
  const Op* user = value->uses().size() == 1 ? value->uses()[0].user : nullptr;
  if (op->is(OpKind::ReadShared) && defined_by(op->operand(0), OpKind::Window)) return "window";
  if (op->is(OpKind::ReadShared))
    return user && is_access(*user) ? array_name(*user) + "_tile" : buffer_of(op->operand(0)).name;
  if (is_combination(*op) && !is_scan(*op)) {
    const Op* function = defined_by(op->region().yield()->operand(value->index()), OpKind::Elementwise);
    return function ? noun_for(function->as<Arithmetic>().math) : "reduced";
  }
  if (op->is(Math::Convert) && !value->element().is_pointer() && !op->operand(0)->name.empty())
    return cat(op->operand(0)->name, "_", to_string(value->element()));
  if (op->is(OpKind::Pick)) {
    const llvm::StringRef array = llvm::StringRef(op->operand(1)->name).rtrim("0_");
    return array.empty() ? "chosen" : array.str();
  }
  if (op->is(OpKind::Sort)) return value->index() == 0 ? "sorted" : "positions";
  if (op->is(OpKind::Concatenate)) return "joined";
  if (op->is(OpKind::Map)) return "mapped";
  if (is_scan(*op)) return "running";
  if (op->is(OpKind::Mma)) return "product";
  if (is_view(*op)) return name_for(op->operand(0)) + (value->type.is_scalar() ? "_value" : "_part");
  if (value->element().is_bool()) return "condition";
  return op->is(OpKind::Elementwise) ? noun_for(op->as<Arithmetic>().math) : "result";
}

Index register_at(const Layout& layout, const Coordinates& at) {
  Index reg;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const Index coordinate = at[axis].without_threads();
    int64_t weight = 1;
    for (const Digit& digit : layout.digits(axis)) {
      if (digit.owner == Owner::Register) reg = reg + coordinate / weight % digit.extent * digit.stride;
      weight *= digit.extent;
    }
  }
  return reg;
}

Variable Frame::declare(Element type, llvm::StringRef wish, int64_t size) {
  const std::string name = out.name(wish);
  size > 1 ? out.line(type_name(type), " ", name, "[", size, "];") : out.declare_unset(type, name);
  return {name, size};
}

Variable Frame::declare(const Value* value, llvm::StringRef fallback) {
  const bool has_own_name = !value->name.empty() || fallback.empty();
  return variables_[value] =
             declare(value->element(), has_own_name ? name_for(value) : fallback.str(), value->layout.registers());
}

void Frame::assign(const Variable& target, const Layout& layout, const Value* source) {
  if (!inlining.is_inlined(source) && variable(source).name.text == target.name.text) return;
  repeat("r", target.size, 1,
         [&](const Index& r) { out.line(target[r], " = ", element(source, coordinates(layout, r)), ";"); });
}

Variable Frame::in_registers(const Value* value, const Layout& layout, llvm::StringRef wish) {
  // Views that leave each element in its register need no copy.
  const Value* source = value;
  while (source->storage == Storage::Registers && inlining.is_inlined(source) &&
         (defined_by(source, OpKind::Reshape) || defined_by(source, OpKind::Permute) ||
          defined_by(source, OpKind::Assume))) {
    source = source->op()->operand(0);
  }
  if (value->storage == Storage::Registers && value->layout == layout && !inlining.is_inlined(source))
    return variable(source);
  const Variable copy = declare(value->element(), wish, layout.registers());
  assign(copy, layout, value);
  return copy;
}

const Value* Frame::reusable(llvm::ArrayRef<Inlining::Read> reads, const Value* result, const Op& op) const {
  for (const Inlining::Read& read : reads) {
    const Value* candidate = read.variable;
    const bool is_same_thing = result->name.empty() || result->name == candidate->name || op.is(OpKind::Mma);
    const auto reads_elsewhere = [&](const Inlining::Read& other) {
      return other.variable == candidate && !other.is_pointwise;
    };
    if (is_same_thing && candidate->storage == Storage::Registers && candidate->type == result->type &&
        candidate->layout == result->layout && inlining.dies_at(candidate, op) &&
        llvm::none_of(reads, reads_elsewhere)) {
      return candidate;
    }
  }
  return nullptr;
}

Variable Frame::initialize(const Value* result, const Value* source, const Op& op) {
  if (const Value* old = reusable(inlining.reads(source), result, op)) {
    bind(result, variable(old));
  } else if (const int64_t size = result->layout.registers(); size == 1 || is_zero(source)) {
    const Expr value = size == 1 ? element(source, coordinates(result->layout, 0)) : "{}";
    bind(result, {out.name(name_for(result)), size});
    out.line(type_name(result->element()), " ", variable(result).name, size > 1 ? cat("[", size, "]") : "", " = ",
             value, ";");
    return variable(result);
  } else {
    declare(result);
  }
  assign(variable(result), result->layout, source);
  return variable(result);
}

Frame::Place Frame::place(const Value* shared, const Coordinates& at) {
  const Op& op = *shared->op();
  if (!op.is(OpKind::Slot)) return place(op.operand(0), through(op, at));
  const Buffer& buffer = buffer_of(shared);
  Place place{member(buffer), 0, at[buffer.column_axis()]};
  if (buffer.stages > 1 && !op.operands().empty()) place.tile = cat(place.tile, "[", scalar(op.operand(0)), "]");
  for (const int axis : llvm::drop_end(buffer.order)) place.row = place.row * buffer.type.shape[axis] + at[axis];
  return place;
}

Index Frame::digit_value(const Digit& digit, const Index& reg) const {
  const Index index = digit.owner == Owner::Register ? reg
                      : digit.owner == Owner::Lane   ? thread() % kWarpSize
                                                     : thread() / kWarpSize;
  return index / digit.stride % digit.extent;
}

Coordinates Frame::coordinates(const Layout& layout, const Index& reg) const {
  Coordinates at(layout.rank());
  for (int axis = 0; axis < layout.rank(); ++axis) {
    for (const Digit& digit : llvm::reverse(layout.digits(axis)))
      at[axis] = at[axis] * digit.extent + digit_value(digit, reg);
  }
  return at;
}

Expr Frame::is_owner(const Layout& layout) const {
  const Layout::Digits unused = layout.unused_digits(team.warps);
  Index copy;
  for (const Digit& digit : llvm::reverse(unused)) copy = copy * digit.extent + digit_value(digit, 0);
  return unused.empty() ? Expr() : binary(copy.print(), "==", "0");
}

Expr Frame::is_inside(const Layout& layout, llvm::ArrayRef<int64_t> shape, const Coordinates& at) {
  Expr inside;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.extent(axis) > shape[axis]) inside = both(inside, binary(at[axis].print(), "<", number(shape[axis])));
  }
  return inside;
}

void Frame::repeat(llvm::StringRef wish, int64_t end, int64_t step, llvm::function_ref<void(const Index&)> body,
                   int64_t first, int at_a_time) {
  if (first >= end) return;
  if (first + step >= end) return body(first);
  // More would not fit the registers anyway, and nvcc takes minutes over it.
  constexpr int64_t kMostUnrolled = 512;
  const std::string name = out.name(wish);
  out.line("#pragma unroll", at_a_time ? cat(" ", at_a_time) : end > kMostUnrolled ? " 1" : "");
  out.block(cat("for (int ", name, " = ", first, "; ", name, " < ", end, "; ",
                step == 1 ? cat("++", name) : cat(name, " += ", step), ")"),
            [&] { body(Index::counter(name, end, step)); });
  out.release(name);
}

void Frame::barrier(llvm::StringRef reason) {
  if (team.single_thread || team.diverges) return;
  const std::string sync = team.barrier == 0 ? "sync_block()"
                           : team.warps == 1 ? "sync_warp()"
                                             : cat("sync_threads(", team.barrier, ", ", team.warps * kWarpSize, ")");
  out.line(sync, ";  // ", reason);
}

}  // namespace tile2cu::codegen
