#include "codegen/ops/sites.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"

namespace tile2cu::codegen {

std::pair<Expr, bool> Locator::position(const Dimension& dimension, const Coordinates& at) {
  const Range origin = frame_.facts.range(dimension.origin);
  const bool fits = Range{origin.low, origin.high + length(dimension)}.fits(Scalar::I32);
  const Index coordinate = dimension.axis < 0 ? Index() : at[dimension.axis];
  if (!dimension.origin) return {coordinate.print(), false};
  const Element type = dimension.origin->element();
  if (fits && constant_of(dimension.origin)) return {coordinate.print_after(frame_.widened(dimension.origin)), false};
  const Op* widening =
      frame_.inlining.is_inlined(dimension.origin) ? defined_by(dimension.origin, Math::Convert) : nullptr;
  if ((fits || coordinate.is_zero()) && widening && type == Scalar::I64 &&
      widening->operand(0)->element() == Scalar::I32)
    return {coordinate.print_after(frame_.scalar(widening->operand(0))), false};
  const bool is_wide = type != Scalar::I32 || (!fits && length(dimension) > 1);
  return {coordinate.print_after(cast(frame_.scalar(dimension.origin), type, is_wide ? Scalar::I64 : Scalar::I32)),
          is_wide};
}

Expr Locator::bound(const Value* value, bool beside_i64) {
  if (beside_i64 && value->element() != Scalar::U64) return frame_.widened(value);
  if (constant_of(value) && frame_.facts.range(value).fits(Scalar::I32)) return frame_.widened(value);
  const Op* widening = frame_.inlining.is_inlined(value) ? defined_by(value, Math::Convert) : nullptr;
  if (widening && widening->operand(0)->element() == Scalar::I32 && value->element() == Scalar::I64)
    return frame_.widened(value);
  return value->element().is_signed_integer() ? frame_.scalar(value)
                                              : cast(frame_.scalar(value), value->element(), Scalar::I64);
}

std::pair<Expr, bool> Locator::offset(const Dimension& dimension, const Expr& place, bool is_wide) {
  if (integer_of(dimension.stride) == 1 || place.text == "0") return {place, is_wide};
  const Range stride = frame_.facts.range(dimension.stride);
  const bool is_small =
      !dimension.origin && Range{stride.low * length(dimension), stride.high * length(dimension)}.fits(Scalar::I32);
  if (is_small) return {binary(place, "*", bound(dimension.stride, false)), false};
  // Extending the stride's sign costs two more multiplications, which only a loop of plain copies notices.
  if (is_wide && op_.is(OpKind::Copy) && enclosing_loop(op_) && stride.low < stride.high && stride.fits(Scalar::U32))
    return {binary(place, "*", call("unsigned", {bound(dimension.stride, true)})), true};
  return {binary(is_wide ? place : call("int64_t", {place}), "*", bound(dimension.stride, true)), true};
}

Expr Locator::narrowest(const Value* value) {
  const auto fits = [&](const Value* each) {
    return each->element().is_integer() && each->element().bits() >= 32 && frame_.facts.range(each).fits(Scalar::I32);
  };
  if (!fits(value)) return cast(frame_.scalar(value), value->element(), Scalar::I64);
  while (frame_.inlining.is_inlined(value) && defined_by(value, Math::Convert) && fits(value->op()->operand(0)))
    value = value->op()->operand(0);
  return constant_of(value) ? frame_.widened(value) : cast(frame_.scalar(value), value->element(), Scalar::I32);
}

bool Locator::reads_from_row(const Dimension& dimension) {
  if (dimension.axis != transfer_.axis || transfer_.vector == 1 || writes_global(op_)) return false;
  const bool may_straddle_start =
      integer_of(dimension.first) == 0 && frame_.facts.divisor(dimension.origin) < transfer_.vector;
  return dimension.folds() || (transfer_.is_rounded ? !transfer_.is_cut : may_straddle_start && transfer_.is_cut);
}

bool Locator::is_tested_from_tile(const Dimension& dimension) {
  // Fewer tests do not pay for the clamps.
  constexpr int64_t kFewestTests = 8, kFarthest = int64_t{1} << 61;
  const auto is_near = [&](const Value* value) {
    return !value || frame_.facts.range(value).within({-kFarthest, kFarthest});
  };
  return transfer_.vector == 1 && !access_.shared && dimension.axis >= 0 && dimension.origin &&
         transfer_.layout.extent(dimension.axis, Owner::Register) >= kFewestTests &&
         transfer_.layout.extent(dimension.axis, Owner::Lane) > 1 && is_near(dimension.origin) &&
         is_near(dimension.first) && is_near(dimension.end);
}

Expr Locator::test_from_tile(const Dimension& dimension, const Expr& coordinate) {
  const auto from_tile = [&](const Value* end, const char* name) {
    const Expr origin = cast(frame_.scalar(dimension.origin), dimension.origin->element(), Scalar::I64);
    const Expr distance = integer_of(end) == 0 ? unary("-", origin) : binary(bound(end, true), "-", origin);
    return out_.declare(Scalar::I32, name, call("clamp_count", {distance, number(length(dimension))}));
  };
  const Expr is_late = dimension.first ? binary(coordinate, ">=", from_tile(dimension.first, "skipped")) : Expr();
  return dimension.end ? both(is_late, binary(coordinate, "<", from_tile(dimension.end, "left"))) : is_late;
}

Site Locator::locate(const Coordinates& at) {
  Site site;
  const Op* moved = frame_.inlining.is_inlined(access_.base) && access_.dimensions.empty() && !access_.offsets
                        ? defined_by(access_.base, Math::Offset)
                        : nullptr;
  const Expr base = site.address = frame_.element(moved ? moved->operand(0) : access_.base, at);
  // The steps can be summed into one subscript unless two ints meet, which could overflow.
  Expr subscript;
  bool is_exact = true, is_sum_wide = false;
  const auto step = [&](const Expr& distance, bool is_wide) {
    if (distance.text == "0") return;
    is_sum_wide |= is_wide;
    is_exact &= subscript.empty() || is_sum_wide;
    subscript = plus(subscript, distance);
    site.address = plus(site.address, distance);
  };
  if (moved) step(frame_.widened(moved->operand(1), at), false);
  if (access_.offsets) step(frame_.widened(access_.offsets, at), false);
  if (transfer_.lane_copies > 1) step((frame_.thread() % transfer_.lane_copies).print(), false);
  if (!access_.shared) site.inside = Frame::is_inside(transfer_.layout, attributes_.shape, at);
  for (const auto [number, dimension] : llvm::enumerate(access_.dimensions)) {
    auto [place, is_wide] = position(dimension, at);
    const bool is_checked = dimension.first || dimension.end, is_row = reads_from_row(dimension);
    if (is_row || dimension.folds()) {
      const Value* extent = dimension.end ? dimension.end : dimension.extent;
      const Range origin = frame_.facts.range(dimension.origin), extents = frame_.facts.range(extent);
      // The pieces of a vector lie up to two vectors further.
      const int64_t reach = is_row ? 2 * transfer_.vector : 0;
      const bool is_near = Range{origin.low - reach, origin.high + length(dimension) - 1 + reach}.fits(Scalar::I32);
      place = cast(place, is_wide ? Scalar::I64 : Scalar::I32, is_near ? Scalar::I32 : Scalar::I64);
      is_wide = !is_near || !extents.fits(Scalar::I32);
      const Expr size = narrowest(extent);
      if (dimension.folds() && extents.low <= 0) site.inside = both(site.inside, binary(size, ">", "0"));
      if (is_row) {
        site.position = place;
        site.length = size;
        continue;
      }
      const auto [kind, cell] = dimension.border;
      place = call(cat("folded<Border::", name_of(kind), cell > 1 ? cat(", ", cell) : "", ">"), {place, size});
    }
    if (!place.is_word() && (is_checked || access_.dimensions.size() > 1))
      place = out_.declare(is_wide ? Scalar::I64 : Scalar::I32, position_wish(op_, number), place);
    if (integer_of(dimension.stride) != 0) std::apply(step, offset(dimension, place, is_wide));
    if (dimension.folds()) continue;
    if (is_wide && is_tested_from_tile(dimension)) {
      site.inside = both(site.inside, test_from_tile(dimension, at[dimension.axis].print()));
      continue;
    }
    if (dimension.first) site.inside = both(site.inside, binary(place, ">=", bound(dimension.first, is_wide)));
    if (!dimension.end) continue;
    const bool ends_on_vector = frame_.facts.divisor(dimension.end) >= transfer_.vector &&
                                (!transfer_.is_cut || frame_.facts.divisor(dimension.origin) >= transfer_.vector);
    if (dimension.axis != transfer_.axis || ends_on_vector) {
      site.inside = both(site.inside, binary(place, "<", bound(dimension.end, is_wide)));
    } else {
      const Range ends = frame_.facts.range(dimension.end);
      const bool may_overflow = !is_wide && ends.low < 0 && ends.fits(Scalar::I32);
      const Expr end = bound(dimension.end, is_wide);
      site.count = binary(may_overflow ? call("int64_t", {end}) : end, "-", place);
    }
  }
  if (access_.mask) site.inside = both(site.inside, frame_.element(access_.mask, at));
  site.element = is_exact && !subscript.empty() ? Expr(cat(base.at(Precedence::Primary), "[", subscript, "]"))
                                                : unary("*", site.address);
  return site;
}

llvm::SmallVector<Expr> Locator::cut_arguments(const Expr& to, const Expr& from, const Site& site) const {
  llvm::SmallVector<Expr> arguments{to, from};
  if (!site.count.empty()) {
    arguments.push_back(site.counted());
  } else if (!site.inside.empty()) {
    arguments.push_back(conditional(site.inside, number(transfer_.vector), "0"));
  }
  return arguments;
}

void Locator::load_from_row(const Expr& registers, const Site& site) {
  const Dimension& row =
      *llvm::find_if(access_.dimensions, [&](const Dimension& each) { return each.axis == transfer_.axis; });
  const int64_t vector = transfer_.vector;
  const bool is_whole = frame_.facts.divisor(row.end ? row.end : row.extent) >= vector;
  std::string form = cat(vector, ", Border::", name_of(row.border.kind), ", Row::",
                         transfer_.is_cut ? "unaligned"
                         : is_whole       ? "whole"
                                          : "aligned");
  const auto shift = transfer_.is_rounded ? frame_.facts.residue(row.origin, vector) : 0;
  if (shift != 0 || row.border.cell > 1) form += shift ? cat(", ", *shift) : ", kAnyShift";
  if (row.border.cell > 1) form += cat(", ", row.border.cell);
  llvm::SmallVector<Expr> arguments{registers, site.address, site.position, site.length};
  if (!site.inside.empty() || access_.data) arguments.push_back(site.inside.empty() ? "true" : site.inside);
  if (access_.data) arguments.push_back(pad());
  out_.line(call(cat("load_from_row<", form, ">"), arguments), ";");
}

void Locator::load(const Variable& registers, const Index& r, const Site& site) {
  const std::string width = cat("<", transfer_.vector, ">");
  if (transfer_.vector == 1 && eviction_of(op_).empty()) {
    out_.line(registers[r], " = ", loaded(site), ";");
  } else if (!site.position.empty()) {
    load_from_row(registers.address(r), site);
  } else if (transfer_.is_rounded) {
    llvm::SmallVector<Expr> arguments{registers.address(r), site.address};
    if (!site.inside.empty()) arguments.append({site.inside, pad()});
    out_.line(call("load_realigned" + width, arguments), ";");
  } else if (transfer_.is_cut) {
    llvm::SmallVector<Expr> arguments = cut_arguments(registers.address(r), site.address, site);
    if (arguments.size() > 2 && access_.data) arguments.push_back(pad());
    out_.line(call("load_cut" + width, arguments), ";");
  } else if (!site.count.empty()) {
    out_.line(call("load_first" + with_eviction(op_, transfer_.vector),
                   {registers.address(r), site.address, site.counted(), pad()}),
              ";");
  } else if (!site.inside.empty()) {
    out_.line(call("load_if" + with_eviction(op_, transfer_.vector),
                   {registers.address(r), site.address, site.inside, pad()}),
              ";");
  } else {
    out_.line(call("load" + with_eviction(op_, transfer_.vector), {registers.address(r), site.address}), ";");
  }
}

}  // namespace tile2cu::codegen
