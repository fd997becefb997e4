// Loads, stores, atomics and copies to shared memory: a loop over a thread's vectors, each with its address and its
// guard.
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "codegen/statements.h"
#include "ir/effects.h"

namespace tile2cu::codegen {
namespace {

/// Where one vector lies, and how much of it may be touched.
struct Site {
  Expr address, element;
  /// Empty if it always may.
  Expr inside;
  /// The elements before the bound, where that can fall inside a vector; else empty.
  Expr count;

  Expr counted() const { return inside.empty() ? count : conditional(inside, count, "0"); }
};

class AccessWriter {
 public:
  AccessWriter(Frame& frame, const Op& op)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        attributes_(op.as<AccessAttributes>()),
        transfer_(attributes_.transfer),
        access_(access_of(op)) {}

  void write() {
    if (op_.is(OpKind::Load) && attributes_.shape.empty()) return load_scalar();
    if (access_.shared && is_uneven()) return copy_flat();
    Variable registers;
    if (op_.is(OpKind::Store) && transfer_.vector > 1) {
      registers = frame_.in_registers(access_.data, transfer_.layout, array_name(op_) + "_tile");
    } else if (op_.result_count() && !op_.result()->uses().empty()) {
      registers = frame_.declare(op_.result());
    }
    out_.guarded(op_.is(OpKind::Load) ? Expr() : frame_.is_owner(transfer_.layout), [&] {
      frame_.repeat("r", transfer_.layout.registers(), transfer_.vector, [&](const Index& r) {
        const Coordinates at = frame_.coordinates(transfer_.layout, r);
        if (op_.is(OpKind::Load)) return load(registers, r, locate(at));
        if (op_.is(OpKind::Store)) return store(registers, r, at);
        if (op_.is(OpKind::Atomic)) return atomic(registers, r, at);
        // Padding has no place in the buffer. What lies outside the array has one, and is filled.
        out_.guarded(Frame::is_inside(transfer_.layout, attributes_.shape, at), [&] { copy(at); });
      });
    });
  }

 private:
  int64_t length(const Dimension& dimension) const {
    return dimension.axis < 0 ? 1 : transfer_.layout.extent(dimension.axis);
  }

  std::string position_name(size_t dimension) const {
    const size_t from_end = access_.dimensions.size() - dimension;
    const char* noun = access_.dimensions.size() == 1 ? "index"
                       : from_end == 1                ? "column"
                       : from_end == 2                ? "row"
                       : from_end == 3                ? "plane"
                                                      : "volume";
    return cat(noun, "|", array_name(op_), "_", noun);
  }

  /// `origin + coordinate`, and whether that is an i64.
  std::pair<Expr, bool> position(const Dimension& dimension, const Coordinates& at) {
    const Range origin = frame_.facts.range(dimension.origin);
    const bool fits = Range{origin.low, origin.high + length(dimension)}.fits(Scalar::I32);
    const Index coordinate = dimension.axis < 0 ? Index() : at[dimension.axis];
    if (!dimension.origin) return {coordinate.print(), false};
    const Element type = dimension.origin->element();
    if (fits && constant_of(dimension.origin)) return {coordinate.print_after(frame_.widened(dimension.origin)), false};
    const Op* widening =
        frame_.inlining.is_inlined(dimension.origin) ? defined_by(dimension.origin, Math::Convert) : nullptr;
    if (coordinate.is_zero() && widening && type == Scalar::I64 && widening->operand(0)->element() == Scalar::I32)
      return {frame_.scalar(widening->operand(0)), false};
    const bool is_wide = type != Scalar::I32 || (!fits && length(dimension) > 1);
    return {coordinate.print_after(cast(frame_.scalar(dimension.origin), type, is_wide ? Scalar::I64 : Scalar::I32)),
            is_wide};
  }

  /// A bound as a signed number.
  Expr bound(const Value* value, bool beside_i64) {
    if (beside_i64 && value->element() != Scalar::U64) return frame_.widened(value);
    if (constant_of(value) && frame_.facts.range(value).fits(Scalar::I32)) return frame_.widened(value);
    const Op* widening = frame_.inlining.is_inlined(value) ? defined_by(value, Math::Convert) : nullptr;
    if (widening && widening->operand(0)->element() == Scalar::I32 && value->element() == Scalar::I64)
      return frame_.widened(value);
    return value->element().is_signed_integer() ? frame_.scalar(value)
                                                : cast(frame_.scalar(value), value->element(), Scalar::I64);
  }

  /// `place * stride`, and whether that is an i64.
  std::pair<Expr, bool> offset(const Dimension& dimension, const Expr& place, bool is_wide) {
    if (integer_of(dimension.stride) == 1 || place.text == "0") return {place, is_wide};
    const Range stride = frame_.facts.range(dimension.stride);
    const bool is_small =
        !dimension.origin && Range{stride.low * length(dimension), stride.high * length(dimension)}.fits(Scalar::I32);
    if (is_small) return {binary(place, "*", bound(dimension.stride, false)), false};
    return {binary(is_wide ? place : call("int64_t", {place}), "*", bound(dimension.stride, true)), true};
  }

  Site locate(const Coordinates& at) {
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
      const bool is_checked = dimension.first || dimension.end;
      if (!place.is_word() && (is_checked || access_.dimensions.size() > 1))
        place = out_.declare(is_wide ? Scalar::I64 : Scalar::I32, position_name(number), place);
      if (integer_of(dimension.stride) != 0) std::apply(step, offset(dimension, place, is_wide));
      if (dimension.first) site.inside = both(site.inside, binary(place, ">=", bound(dimension.first, is_wide)));
      if (!dimension.end) continue;
      if (dimension.axis != transfer_.axis || frame_.facts.divisor(dimension.end) >= transfer_.vector) {
        site.inside = both(site.inside, binary(place, "<", bound(dimension.end, is_wide)));
      } else {
        const bool may_overflow =
            !is_wide && frame_.facts.range(dimension.end).low < 0 && dimension.end->element().bits() < 64;
        const Expr end = bound(dimension.end, is_wide);
        site.count = binary(may_overflow ? call("int64_t", {end}) : end, "-", place);
      }
    }
    if (access_.mask) site.inside = both(site.inside, frame_.element(access_.mask, at));
    site.element = is_exact && !subscript.empty() ? Expr(cat(base.at(Precedence::Primary), "[", subscript, "]"))
                                                  : unary("*", site.address);
    return site;
  }

  Expr pad() { return access_.data ? frame_.scalar(access_.data) : literal(access_.element(), {}); }

  Expr loaded(const Site& site) {
    return site.inside.empty() ? site.element : conditional(site.inside, site.element, pad());
  }

  void load_scalar() {
    const Expr value = loaded(locate({}));
    frame_.bind(op_.result(), {out_.declare(access_.element(), name_for(op_.result()), value)});
  }

  void load(const Variable& registers, const Index& r, const Site& site) {
    const std::string width = cat("<", transfer_.vector, ">");
    if (transfer_.vector == 1) {
      out_.line(registers[r], " = ", loaded(site), ";");
    } else if (!site.count.empty()) {
      out_.line(call("load_first" + width, {registers.address(r), site.address, site.counted(), pad()}), ";");
    } else if (!site.inside.empty()) {
      out_.line(call("load_if" + width, {registers.address(r), site.address, site.inside, pad()}), ";");
    } else {
      out_.line(call("load" + width, {registers.address(r), site.address}), ";");
    }
  }

  void store(const Variable& registers, const Index& r, const Coordinates& at) {
    const Site site = locate(at);
    const std::string width = cat("<", transfer_.vector, ">");
    if (!site.count.empty())
      return out_.line(call("store_first" + width, {site.address, registers.address(r), site.counted()}), ";");
    out_.guarded(site.inside, [&] {
      if (transfer_.vector == 1) return out_.line(site.element, " = ", frame_.element(access_.data, at), ";");
      out_.line(call("store" + width, {site.address, registers.address(r)}), ";");
    });
  }

  void atomic(const Variable& registers, const Index& r, const Coordinates& at) {
    const Site site = locate(at);
    llvm::SmallVector<Expr> arguments{site.address};
    const bool compares = attributes_.atomic == AtomicKind::CompareExchange;
    if (compares) arguments.push_back(frame_.element(access_.expected, at));
    if (attributes_.atomic != AtomicKind::Load) arguments.push_back(frame_.element(access_.data, at));
    const Expr update = call(cat("atomic_", name_of(attributes_.atomic), "<Order::", name_of(attributes_.order),
                                 ", Scope::", name_of(attributes_.scope), ">"),
                             arguments);
    if (registers.name.empty()) return out_.guarded(site.inside, [&] { out_.line(update, ";"); });
    const Expr skipped = compares ? arguments[1] : literal(access_.element(), {});
    out_.line(registers[r], " = ", site.inside.empty() ? update : conditional(site.inside, update, skipped), ";");
  }

  void copy(const Coordinates& at) {
    const Site site = locate(at);
    const Frame::Place place = frame_.place(access_.shared, at);
    if (op_.is(OpKind::Copy) && transfer_.vector == 1) return out_.line(place.element(), " = ", loaded(site), ";");
    if (op_.is(OpKind::Copy)) {
      const Variable vector = frame_.declare(access_.element(), "vector", transfer_.vector);
      load(vector, 0, site);
      return out_.line(call(cat("store<", transfer_.vector, ">"), {place.call("at"), vector.name}), ";");
    }
    const int size = access_.element().bytes();
    const Expr bytes = number(transfer_.vector * size);
    llvm::SmallVector<Expr> arguments{place.call("at"), site.address};
    const Expr whole = site.count.empty()
                           ? bytes
                           : binary(call("clamp_count", {site.count, number(transfer_.vector)}), "*", number(size));
    if (!site.inside.empty() || !site.count.empty())
      arguments.push_back(site.inside.empty() ? whole : conditional(site.inside, whole, "0"));
    out_.line(call(cat("copy_async<", bytes, ">"), arguments), ";");
  }

  /// Whether a copy is better dealt out vector by vector than by its layout, which nothing in registers ties it to.
  bool is_uneven() const {
    // nvcc keeps the address of each unrolled copy in registers.
    const int64_t most_unrolled = transfer_.vector > 1 ? 16 : 8;
    const auto is_held = [](const Value* value) { return value && value->storage == Storage::Registers; };
    const Layout& layout = transfer_.layout;
    return llvm::none_of(op_.operands(), is_held) &&
           (layout.registers() * frame_.team.warps * kWarpSize != product(attributes_.shape) ||
            layout.registers() / transfer_.vector > most_unrolled);
  }

  /// Whether no element of the tile meets a bound; empty if none can.
  Expr is_interior() {
    Expr inside;
    const Coordinates first(attributes_.shape.size());
    const auto last = llvm::map_to_vector<3>(attributes_.shape, [](int64_t length) { return Index(length - 1); });
    for (const Dimension& dimension : access_.dimensions) {
      const auto check = [&](const Coordinates& at, const char* comparison, const Value* limit) {
        const auto [place, is_wide] = position(dimension, at);
        inside = both(inside, binary(place, comparison, bound(limit, is_wide)));
      };
      if (dimension.first) check(first, ">=", dimension.first);
      if (dimension.end) check(last, "<", dimension.end);
    }
    return inside;
  }

  void copy_vector(Index number) {
    Coordinates at(attributes_.shape.size());
    const auto take = [&](int axis, int64_t step) {
      at[axis] = number % (attributes_.shape[axis] / step) * step;
      number = number / (attributes_.shape[axis] / step);
    };
    if (transfer_.axis >= 0) take(transfer_.axis, transfer_.vector);
    for (int axis = static_cast<int>(at.size()) - 1; axis >= 0; --axis) {
      if (axis != transfer_.axis) take(axis, 1);
    }
    copy(at);
  }

  /// With a fixed number of rounds, nvcc can start the loads of a plain copy together.
  void copy_vectors() {
    const int64_t vectors = product(attributes_.shape) / transfer_.vector,
                  threads = int64_t{frame_.team.warps} * kWarpSize;
    const int64_t whole = vectors / threads * threads;
    const auto copy_from = [&](const Index& first) {
      const Index own = first + frame_.thread();
      copy_vector(llvm::isPowerOf2_64(vectors)
                      ? own
                      : Index::counter(out_.declare(Scalar::I32, "i|e", own.print()).text, vectors));
    };
    frame_.repeat("first", whole, threads, copy_from, 0,
                  op_.is(OpKind::Copy) ? (transfer_.vector > 1 || access_.offsets ? 4 : 16) : 2);
    if (whole < vectors) out_.guarded(binary("thread", "<", number(vectors - whole)), [&] { copy_from(whole); });
  }

  void copy_flat() {
    const Expr interior = is_interior();
    if (interior.empty()) return copy_vectors();
    AccessWriter unchecked = *this;
    for (Dimension& dimension : unchecked.access_.dimensions) dimension.first = dimension.end = nullptr;
    out_.if_else(interior, [&] { unchecked.copy_vectors(); }, [&] { copy_vectors(); });
  }

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const AccessAttributes& attributes_;
  const Transfer& transfer_;
  Access access_;
};

}  // namespace

void write_access(Frame& frame, const Op& op) { AccessWriter(frame, op).write(); }

}  // namespace tile2cu::codegen
