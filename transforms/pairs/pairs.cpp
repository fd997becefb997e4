// Puts two elements into each register where that saves instructions: f16, bf16, and integers whose ranges allow it.
// ir/pairs.h has the rules for such tiles. Each operation is made anew on pairs, and what remains of its users gets the
// result unpacked.
//
//   %a: i32[1024] {r8 l32 w4} = convert %bytes          %a: i32[1024] {h2 r4 l32 w4} = convert %bytes
//   %d: i32[1024] {r8 l32 w4} = sub %a, %b        ->    %d: i32[1024] {h2 r4 l32 w4} = sub %a, %b
//   %e: i32[1024] {r8 l32 w4} = max %d, 0               %e: ... = max (add %d, 16384), 16384
//   %out: u8[1024] {r8 l32 w4} = convert %e             %out: u8[1024] {r8 l32 w4} = convert %e
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "transforms/analysis/constant_tiles.h"
#include "transforms/layout/vectors.h"
#include "transforms/pairs/biased.h"
#include "transforms/pairs/choice.h"
#include "transforms/pairs/high_bytes.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"
#include "transforms/simplify/unroll.h"

namespace tile2cu::transforms {
namespace {

/// The shape and the layout in which an operation wants its operands.
struct PairFormat {
  Type type;
  Layout layout;

  bool describes(const Value* tile) const { return tile->shape() == type.shape && tile->layout == layout; }
};

Element held_element(const Value* value) {
  const Element type = value->element();
  return type.is_integer() && !type.is_bool() ? Scalar::I32 : type;
}

Value& set_pairing(Value& tile, const Layout& layout) {
  tile.storage = Storage::Registers;
  tile.layout = layout;
  return tile;
}

/// If `shifted` is words that are shifted by 0, 4, 8... bits along the pairs, and only its low 4 bits are used, each
/// pair is one byte of a word. Else null.
Value* pack_nibbles(PairBuilder& builder, const Value* shifted, const PairFormat& format) {
  constexpr int64_t kBits = 4;
  const Op* shift = defined_by(shifted, Math::ShiftRight);
  const auto takes_nibble = [](const Use& use) {
    const auto mask = use.user->is(Math::And) ? integer_of(use.user->operand(1)) : std::nullopt;
    return mask && *mask >= 0 && *mask < 1 << kBits;
  };
  if (!shift || shifted->element().bytes() != 4 || !llvm::all_of(shifted->uses(), takes_nibble)) return nullptr;
  const auto [axis, distance] = *pair_step(format.layout);
  Value *words = without_broadcast(shift->operand(0)), *counts = without_broadcast(shift->operand(1));
  if (distance != 1 || varies_along(words, axis) || counts->storage != Storage::Rematerialized ||
      counts->shape()[axis] != counts->type.size() || counts->type.size() % 2 != 0)
    return nullptr;
  const Numbers bits = numbers_in(counts, counts->type.size()).value_or(Numbers{1});
  for (size_t i = 0; i < bits.size(); i += 2) {
    if (bits[i] % 8 != 0 || bits[i] < 0 || bits[i] > 24 || bits[i + 1] != bits[i] + kBits) return nullptr;
  }
  Value* numbers = builder.math(Math::Div, counts, 8);
  numbers->storage = Storage::Rematerialized;
  return builder.emit(Math::NibblesOf, {words, numbers}, format.type.with(Scalar::I32), format.layout);
}

class PairRewriter {
 public:
  PairRewriter(llvm::MapVector<Value*, Pairing> chosen, TileRanges& ranges)
      : chosen_(std::move(chosen)), ranges_(ranges) {}

  void run(Block& body) {
    rewrite(body);
    for (const auto& [old, plain] : unpacked_) old->replace_uses_with(plain);
    remove_dead_code(body);
  }

 private:
  PairFormat format_of(Value* old) const { return {old->type.with(held_element(old)), chosen_.lookup(old).layout}; }

  void rewrite(const Block& block) {
    for (Op* op : block.ops()) {
      if (is_loop(*op)) {
        rewrite_loop(*op);
        continue;
      }
      for (const auto& region : op->regions()) rewrite(*region);
      for (Value* old : op->results()) {
        if (!chosen_.contains(old)) continue;
        PairBuilder builder(Builder::after(op));
        define(builder, old, remake(builder, *op, old), format_of(old));
      }
    }
  }

  void rewrite_loop(Op& loop) {
    llvm::SmallVector<std::tuple<IterArg, Value*, int64_t>> added;
    for (const Value* result : loop.results()) {
      const IterArg old = *carried(result);
      if (!chosen_.contains(old.argument)) continue;
      const PairFormat format = format_of(old.argument);
      const Range range = ranges_.of(old.argument).hull(ranges_.of(old.next_value()));
      const int64_t bias = bias_for(range);
      PairBuilder before((Builder(&loop)));
      Value* argument =
          &set_pairing(*add_carried(loop, tile(before, old.initial_value(), format, bias)), format.layout);
      set_next(argument, argument);
      PairBuilder inside((Builder(loop.region().front()))), after(Builder::after(&loop));
      define(inside, old.argument, {argument, bias}, format);
      define(after, old.result, {&set_pairing(*carried(argument)->result, format.layout), bias}, format);
      added.emplace_back(old, argument, bias);
    }
    rewrite(loop.region());
    for (const auto& [old, argument, bias] : added) {
      PairBuilder builder((Builder(loop.region().yield())));
      set_next(argument, tile(builder, old.next_value(), format_of(old.argument), bias));
    }
  }

  Biased remake(PairBuilder& builder, Op& op, Value* old) {
    const PairFormat format = format_of(old);
    if (const auto& recipe = chosen_[old].recipe) return compute(builder, op, *recipe, format);
    Values operands(op.operands());
    Type type = format.type;
    Range all = ranges_.of(old);
    int64_t bias = bias_for(all);
    if (op.is(OpKind::If)) {
      for (const auto& side : op.regions()) all = all.hull(ranges_.of(side->yield()->operand(old->index())));
      bias = bias_for(all);
      for (const auto& side : op.regions()) {
        PairBuilder inside((Builder(side->yield())));
        side->yield()->add_operand(tile(inside, side->yield()->operand(old->index()), format, bias));
      }
      return {&set_pairing(*op.add_result(type), format.layout), bias};
    }
    if (op.is(OpKind::Concatenate)) {
      const int axis = op.as<Axis>().axis;
      bias = bias_for(all, llvm::map_to_vector(operands, [&](const Value* part) { return forms_.lookup(part); }));
      for (Value*& part : operands) {
        const PairFormat own{part->type.with(type.element), *format.layout.truncated(axis, part->shape()[axis])};
        part = tile(builder, part, own, bias);
      }
    } else if (op.is(OpKind::Slide)) {
      bias = 0;
      for (Value*& window : operands) window = tile(builder, window, format, bias);
    } else if (is_view(op)) {
      const Biased source = builder.separated(forms_.at(operands[0]));
      if (op.is(OpKind::Assume)) return repaired(builder, source, format);
      operands[0] = source.held;
      bias = source.bias;
    }
    return {&set_pairing(*builder.create(op.kind, operands, {type}, op.attributes)->result(), format.layout), bias};
  }

  Biased compute(PairBuilder& builder, const Op& op, const Recipe& recipe, const PairFormat& format) {
    const Math math = op.as<Arithmetic>().math;
    if (recipe.method == Method::Widening) return {builder.emit(math, op.operand(0), format.type, format.layout)};
    if (is_comparison(math)) return comparison(builder, math, recipe.inputs, format);
    // A bool that is not paired yet is packed as the number that it becomes.
    if (Value* flags = recipe.inputs[0]; math == Math::Convert && flags->element().is_bool() && !forms_.contains(flags))
      return pack(builder, flags, format);
    const auto inputs = llvm::map_to_vector(recipe.inputs, [&](Value* old) { return operand(builder, old, format); });
    const Biased &a = inputs.front(), &b = inputs[inputs.size() > 1], zero = Biased::constant(0);
    const Element type = op.result()->element();
    switch (recipe.method) {
      case Method::Copy:
        return builder.wrapped(a, type);
      case Method::Linear:
        return builder.wrapped(linear(builder, math, a, b, type), type);
      case Method::Wrapping:
        return builder.wrapping(math, a, b, type);
      case Method::Extreme:
        return builder.extreme(math, a, b);
      case Method::Magnitude:
        return builder.extreme(Math::Max, a, builder.subtract(zero, a));
      case Method::Distance: {
        const Biased larger = builder.extreme(Math::Max, a, b);
        return builder.subtract(larger, builder.extreme(Math::Min, a, b));
      }
      case Method::Excess:
        return builder.subtract(builder.extreme(Math::Max, a, b), b);
      case Method::LimitedSum:
        return builder.add(builder.extreme(Math::Min, a, builder.subtract(inputs[2], b)), b);
      case Method::Clamp:
        return builder.clamp(a, -b.bias, -inputs[2].bias);
      case Method::ShiftRight:
        return builder.shift_right(a, *right_shift_of(op, ranges_));
      case Method::Bitwise:
        return builder.bitwise(math, inputs, type.is_bool());
      case Method::Compare:
        return builder.compare(Math::NotEqual, a, zero);
      case Method::Select:
        return inputs.size() == 1 ? builder.choose(a, Biased::constant(1), zero) : builder.choose(a, b, inputs[2]);
      case Method::ToFloating:
        return builder.to_floating(a, type);
      case Method::Widening:
      case Method::Floating:
        return {builder.emit(math, llvm::map_to_vector(inputs, [](const Biased& input) { return input.held; }), type)};
    }
    return {};
  }

  static Biased linear(PairBuilder& builder, Math math, const Biased& a, const Biased& b, Element type) {
    switch (math) {
      case Math::Add:
        return builder.add(a, b);
      case Math::Sub:
        return builder.subtract(a, b);
      case Math::Mul:
        return builder.multiply(a, b);
      case Math::ShiftLeft:
        return builder.multiply(a, Biased::constant(int64_t{1} << b.range.low));
      default:
        return builder.subtract(Biased::constant(math == Math::Not ? wrap(-1, type) : 0), a);
    }
  }

  /// A scalar outside the tile's range compares alike with all elements, so it does with the lowest.
  Biased comparison(PairBuilder& builder, Math math, const Values& inputs, const PairFormat& format) {
    const size_t side = inputs[1]->type.is_scalar();
    const Range range = ranges_.of(inputs[1 - side]);
    llvm::SmallVector<Biased, 2> operands(2);
    operands[1 - side] = operand(builder, inputs[1 - side], format);
    if (fits_half(range.hull(ranges_.of(inputs[side])))) {
      operands[side] = operand(builder, inputs[side], format);
      return builder.compare(math, operands[0], operands[1]);
    }
    const auto low = static_cast<int64_t>(range.low), high = static_cast<int64_t>(range.high);
    Value* within = builder.math(Math::Min, builder.math(Math::Max, inputs[side], low), high);
    operands[side] = {builder.convert(within, Scalar::I32), 0, range};
    Values scalars = inputs;
    scalars[1 - side] = builder.integer(within->element(), low);
    const Biased is_within{builder.math(Math::Equal, {within, inputs[side]})};
    const Biased inside = builder.compare(math, operands[0], operands[1]);
    return builder.choose(is_within, inside, {builder.math(math, scalars), 0, inside.range});
  }

  static Biased repaired(PairBuilder& builder, Biased form, const PairFormat& format) {
    if (format.describes(form.held)) return form;
    form = builder.separated(form);
    form.held = builder.emit(Math::Convert, form.held, format.type.with(form.held->element()), format.layout);
    return form;
  }

  /// `old` as a scalar, or as a tile of that format.
  Biased operand(PairBuilder& builder, Value* old, const PairFormat& format) {
    if (without_broadcast(old)->type.is_scalar()) old = without_broadcast(old);
    if (!forms_.contains(old)) old = before_widening(old);
    if (const auto known = forms_.find(old); known != forms_.end()) return repaired(builder, known->second, format);
    const auto number = old->element().is_bool() ? std::nullopt : integer_of(old);
    if (number) return Biased::constant(*number);
    if (old->type.is_scalar()) return {builder.convert(old, held_element(old)), 0, ranges_.of(old)};
    auto& packs = packed_[old];
    for (const Biased& pack : packs) {
      if (format.describes(pack.held)) return pack;
    }
    // The constant only marks the present place.
    Op* user = builder.integer(Scalar::I32, 0)->op();
    if (old->storage != Storage::Registers || user->block() == old->block()) {
      const Biased form = pack_operand(builder, old, format);
      return old->storage == Storage::Registers ? packs.emplace_back(form) : form;
    }
    // Once, outside the loops and branches around this use.
    PairBuilder outside((Builder(user->ancestor_in(old->block()))));
    return packs.emplace_back(pack_operand(outside, old, format));
  }

  Biased pack(PairBuilder& builder, Value* old, const PairFormat& format) {
    const Range range = ranges_.of(old);
    const Element type = old->element();
    const Type words = format.type.with(type.is_floating() ? type : Scalar::I32);
    const auto single = [&](Math math, llvm::ArrayRef<Value*> operands, Element element) {
      Value* value = builder.emit(math, operands, old->type.with(element), old->layout);
      value->storage = old->storage;
      return value;
    };
    // Only a mask takes a number that does not fit.
    if (type.is_integer() && !fits_half(range)) {
      Value* pairs = pack_nibbles(builder, old, format);
      if (!pairs) pairs = builder.emit(Math::Convert, single(Math::Convert, old, Scalar::U16), words, format.layout);
      return {pairs, 0, {0, kHalfValues - 1}};
    }
    if (range.low < 0 && type.bytes() <= 2) {
      // Flipping the sign bit adds half of the type's range.
      const int64_t bias = int64_t{1} << (type.bits() - 1);
      Value* bits = single(Math::Convert, old, type.bytes() == 1 ? Scalar::U8 : Scalar::U16);
      Value* pairs = builder.emit(Math::Convert, bits, words, format.layout);
      return {builder.emit(Math::Xor, {pairs, builder.integer(Scalar::I32, bias)}), bias, range};
    }
    const int64_t bias = bias_for(range);
    Value* natural = bias == 0 ? old : single(Math::Add, {old, builder.integer(type, bias)}, type);
    return {builder.emit(Math::Convert, natural, words, format.layout), bias, range};
  }

  Biased pack_operand(PairBuilder& builder, Value* old, const PairFormat& format) {
    const Biased form = pack(builder, old, format);
    return old->element().is_bool() ? builder.compare(Math::Less, Biased::constant(0), form) : form;
  }

  static Value* stretched(PairBuilder& builder, Value* value, const PairFormat& format) {
    if (!value->type.is_scalar()) return value;
    return &set_pairing(*builder.create(OpKind::Broadcast, value, {format.type})->result(), format.layout);
  }

  /// `old` as a tile of that format, with that bias.
  Value* tile(PairBuilder& builder, Value* old, const PairFormat& format, int64_t bias) {
    return stretched(builder, builder.with_bias(operand(builder, old, format), bias), format);
  }

  Value* unpack(PairBuilder& builder, Biased form, const Value* old) {
    const Element type = old->element();
    if (type.is_bool()) form = builder.choose(form, Biased::constant(1), Biased::constant(0));
    if (type.bytes() == 2) form = builder.wrapped(form, Scalar::U16);
    // A conversion to a byte drops a multiple of 256.
    const int64_t unit = type.bytes() == 1 && !type.is_bool() ? 256 : kHalfValues;
    if (type.bytes() <= 2 || form.range.within({0, kHalfValues - 1})) {
      Value* pairs = builder.with_bias(form, bias_for(form.range, form, unit));
      return builder.emit(Math::Convert, pairs, old->type, old->layout);
    }
    form = builder.separated(form);
    Value* biased = builder.emit(Math::Convert, form.held, old->type, old->layout);
    return builder.emit(Math::Sub, {biased, builder.integer(type, form.bias)}, type);
  }

  void define(PairBuilder& builder, Value* old, Biased form, const PairFormat& format) {
    form.range = ranges_.of(old);
    if (!form.held) form = builder.separated(form);
    form.held = stretched(builder, form.held, format);
    // Once for all the windows that may follow.
    if (llvm::any_of(old->uses(), [](const Use& use) { return is_view(*use.user); })) form = builder.separated(form);
    // A conversion leaves the name to the tile that is unpacked.
    const bool is_narrowed =
        defined_by(old, Math::Convert) && old->element().bytes() < old->op()->operand(0)->element().bytes();
    if (form.held->name.empty() && !old->name.empty() && !is_narrowed)
      form.held->name = (form.bias ? "biased_" : "") + old->name;
    forms_[old] = form;
    Value* plain = unpack(builder, form, old);
    plain->name = old->name;
    unpacked_.emplace_back(old, plain);
  }

  llvm::MapVector<Value*, Pairing> chosen_;
  TileRanges& ranges_;
  llvm::DenseMap<const Value*, Biased> forms_;
  llvm::DenseMap<const Value*, llvm::SmallVector<Biased, 1>> packed_;
  std::vector<std::pair<Value*, Value*>> unpacked_;
};

/// ptxas makes one instruction of two minima or maxima only if few others stand between them. So a short loop that
/// takes one in each trip, of many registers, becomes one expression.
void join_extremes(Op& loop) {
  constexpr int64_t kMostTrips = 16, kFewestRegisters = 8;
  const auto only_reads = [](const Op* op) {
    return is_pure(*op) || op->is(OpKind::ReadShared) || op->is(OpKind::Yield);
  };
  const int64_t trips = trip_count(loop).value_or(0);
  if (trips < 2 || trips > kMostTrips || loop.as<LoopHints>().unroll != 0 ||
      !llvm::all_of(loop.region().ops(), only_reads))
    return;
  // Only the last trip's result keeps its name, so the others are written where they are used.
  llvm::SmallVector<std::pair<Use, std::string>, 2> names;
  for (const Value* result : loop.results()) {
    const IterArg iter_arg = *carried(result);
    Value* next = iter_arg.next_value();
    const auto uses = iter_arg.argument->uses();
    if (!result->uses().empty() && is_paired(next) && next->layout.registers() >= kFewestRegisters &&
        uses.size() == 1 && uses[0].user == next->op() && (next->op()->is(Math::Min) || next->op()->is(Math::Max)))
      names.emplace_back(result->uses()[0], std::exchange(next->name, ""));
  }
  if (names.empty()) return;
  unroll_wholly(loop);
  for (const auto& [use, name] : names) use.user->operand(use.index)->name = name;
}

bool has_narrow_numbers(const Block& body) {
  bool found = false;
  walk(body, [&](Op& op) {
    for (const Value* result : op.results()) {
      const Element type = result->element();
      const bool is_narrow = type.is_integer() ? !type.is_bool() && type.bytes() <= 2
                                               : is_half_float(type) && op.is(OpKind::Elementwise) &&
                                                     (!op.is(Math::Convert) || op.operand(0)->element().is_integer() ||
                                                      widens_to_half(op));
      found |= is_narrow && result->storage == Storage::Registers;
    }
  });
  return found;
}

}  // namespace

void pair_elements(Kernel& kernel, const Plan& /*plan*/) {
  if (!has_narrow_numbers(kernel.body)) return;
  TileRanges ranges(kernel.body);
  auto chosen = choose_pairs(kernel, ranges);
  if (chosen.empty()) return;
  PairRewriter(std::move(chosen), ranges).run(kernel.body);
  use_high_bytes(kernel.body);
  for (Op* loop : collect(kernel.body, OpKind::For)) join_extremes(*loop);
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
