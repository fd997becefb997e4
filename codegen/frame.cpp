#include "codegen/frame.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include "codegen/ops/pairs.h"
#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/roles.h"

namespace tile2cu::codegen {
namespace {

/// nvcc unrolls a copy of so many unasked.
constexpr int64_t kFewRegisters = 4;

/// For an axis of a tile: by its place in a matrix, if only two are longer than 1.
std::string axis_noun(const Layout& layout, int axis) {
  const auto is_long = [&](int other) { return layout.extent(other) > 1; };
  if (layout.rank() == 1) return "index";
  if (layout.rank() == 2) return axis == 0 ? "row" : "column";
  if (llvm::count_if(llvm::seq(layout.rank()), is_long) != 2) return cat("axis_", axis);
  return llvm::any_of(llvm::seq(axis), is_long) ? "column" : "row";
}

}  // namespace

Index register_at(const Layout& layout, const Coordinates& at) {
  Index reg;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const Index coordinate = at[axis].without_threads();
    int64_t weight = 1;
    for (const Digit& digit : layout.digits(axis)) {
      // No coordinate exceeds an axis, although a window's offset may hide that.
      const bool is_whole_axis = layout.digits(axis).size() == 1 && coordinate.has_opaque_part();
      if (digit.owner == Owner::Register)
        reg = reg + (is_whole_axis ? coordinate : coordinate / weight % digit.extent) * digit.stride;
      weight *= digit.extent;
    }
  }
  return reg;
}

std::string Frame::in_this_iteration(llvm::StringRef wish, const Value* value) const {
  if (!peeled_.contains(present) || (value && goes_on_in_loop(value))) return wish.str();
  return cat("first_", wish.split('|').first, "|", wish);
}

Variable Frame::declare(Element type, llvm::StringRef wish, int64_t size, const Value* value) {
  const std::string name = out.name(in_this_iteration(wish, value));
  size > 1 ? out.line(type_name(type), " ", name, "[", size, "];") : out.declare_unset(type, name);
  return {name, size};
}

Variable Frame::declare(const Value* value, llvm::StringRef fallback) {
  if (const auto reserved = reserved_.find(value); reserved != reserved_.end())
    return variables_[value] = reserved->second;
  const bool has_own_name = !value->name.empty() || fallback.empty();
  return variables_[value] = declare(register_type(value), has_own_name ? wish_for(value) : fallback.str(),
                                     value->layout.registers(), value);
}

void Frame::declare_listed(const Value* value, llvm::function_ref<Expr(const Index&)> element) {
  const int64_t size = value->layout.registers();
  llvm::SmallVector<Expr> all;
  for (int64_t r = 0; r < size; ++r) all.push_back(element(r));
  const std::string name = out.name(in_this_iteration(wish_for(value), value));
  out.line(type_name(register_type(value)), " ", name,
           size > 1 ? cat("[", size, "] = {", list(all), "}") : cat(" = ", all[0]), ";");
  bind(value, {name, size});
}

void Frame::assign(const Variable& target, const Layout& layout, const Value* source) {
  if (!inlining.is_inlined(source) && variable(source).name.text == target.name.text) return;
  const Op* step = inlining.is_inlined(source) ? defined_by(source, OpKind::Elementwise) : nullptr;
  const auto left = variables_.find(step ? step->operand(0) : nullptr);
  const bool is_update = left != variables_.end() && left->second.name.precedence == Precedence::Primary;
  const bool is_short_copy = target.size <= kFewRegisters && (!inlining.is_inlined(source) || constant_of(source));
  repeat(
      "r", target.size, 1,
      [&](const Index& r) { out.line(assignment(target[r], element(source, coordinates(layout, r)), is_update)); }, 0,
      is_short_copy ? kWithoutPragma : 0);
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
  } else if (const int64_t size = result->layout.registers(); size > 1 && is_zero(source)) {
    bind(result, {out.name(wish_for(result)), size});
    out.line(type_name(register_type(result)), " ", variable(result).name, "[", size, "] = {};");
    return variable(result);
  } else if (size == 1 || (size <= kFewRegisters && constant_of(source))) {
    declare_listed(result, [&](const Index& r) { return element(source, coordinates(result->layout, r)); });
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
  if (digit.owner == Owner::Half) return 0;
  const Index index = digit.owner == Owner::Register ? reg
                      : digit.owner == Owner::Lane   ? thread() % kWarpSize
                                                     : thread() / kWarpSize;
  return index / digit.stride % digit.extent;
}

Index Frame::coordinate(const Layout& layout, int axis, const Index& reg) const {
  Index at;
  for (const Digit& digit : llvm::reverse(layout.digits(axis))) at = at * digit.extent + digit_value(digit, reg);
  return at;
}

Coordinates Frame::coordinates(const Layout& layout, const Index& reg) const {
  constexpr size_t kLongestSpelledOut = 2;
  Coordinates at;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    Index& own = at.emplace_back(coordinate(layout, axis, reg));
    if (!present || own.term_count() <= kLongestSpelledOut || reg.term_count() != 1 || !reg.print().is_word() ||
        layout.extent(axis, Owner::Register) == 1 || own.without_threads().term_count() == own.term_count())
      continue;
    own.abbreviate([this, reg, noun = axis_noun(layout, axis),
                    any = coordinate(layout, axis, Index::counter("r", layout.registers()))] {
      return call(index_function(cat(noun, "_of|", noun, "_in_", subject_of(*present)), "r", any), {reg.print()});
    });
  }
  return at;
}

Expr Frame::index_function(llvm::StringRef wish, llvm::StringRef parameter, const Index& body) const {
  const Expr function = cat(cat("[&](int ", parameter, ") { return "), body.print(), "; }");
  // A role has a `thread` and a `warp` of its own.
  return out.define_ahead(cat(role_of(*present), function.text), wish, function);
}

Expr Frame::register_of(const Value* value, const Coordinates& at) const {
  const Variable held = variable(value);
  if (held.size == 1) return held.name;
  const Index reg = register_at(value->layout, at);
  const auto is_long = [](int64_t length) { return length > 1; };
  const std::string counter = reg.counter_of_pattern();
  if (!present || counter.empty() || value->type.rank() > 2 || llvm::count_if(value->shape(), is_long) != 1)
    return held[reg];
  const char* noun = value->type.rank() == 1 ? "own_index" : is_long(value->shape()[0]) ? "own_row" : "own_column";
  const Expr function = index_function(cat(noun, "|", noun, "_in_", subject_of(*present)), counter, reg);
  return cat(held.name, "[", call(function, {counter}), "]");
}

Expr Frame::is_owner(const Layout& layout) const {
  const Layout::Digits unused = layout.unused_digits(team.warps);
  Index copy;
  for (const Digit& digit : llvm::reverse(unused)) copy = copy * digit.extent + digit_value(digit, 0);
  return unused.empty() ? Expr() : copy.test_for_zero();
}

Expr Frame::is_inside(const Layout& layout, llvm::ArrayRef<int64_t> shape, const Coordinates& at) {
  Expr inside;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.extent(axis) > shape[axis]) inside = both(inside, binary(at[axis].print(), "<", number(shape[axis])));
  }
  return inside;
}

void Frame::repeat(llvm::StringRef wish, const Count& count, int64_t step, llvm::function_ref<void(const Index&)> body,
                   int64_t first, int at_a_time) {
  const int64_t end = count.value;
  if (first >= end) return;
  if (first + step >= end) return body(first);
  // More would not fit the registers anyway, and nvcc takes minutes over it.
  constexpr int64_t kMostUnrolled = 512;
  const std::string name = out.name(wish);
  if (at_a_time != kWithoutPragma)
    out.line("#pragma unroll", at_a_time ? cat(" ", at_a_time) : end > kMostUnrolled ? " 1" : "");
  out.block(cat("for (int ", name, " = ", first, "; ", name, " < ", count.text, "; ",
                step == 1 ? cat("++", name) : cat(name, " += ", step), ")"),
            [&] { body(Index::counter(name, end, step)); });
  out.release(name);
}

void Frame::barrier(llvm::StringRef reason) {
  if (team.single_thread || team.diverges) return;
  const Expr threads = team.warps == kernel.schedule.warps ? constants.in_consumer_warps(kernel, team.warps * kWarpSize)
                                                           : number(team.warps * kWarpSize);
  const Expr sync = team.barrier == 0 && kernel.schedule.packed == 1 ? "sync_block()"
                    : team.warps == 1 ? "sync_warp()"
                                      : cat("sync_threads(", team.barrier, ", ", threads, ")");
  out.line(sync, ";  // ", reason);
}

}  // namespace tile2cu::codegen
