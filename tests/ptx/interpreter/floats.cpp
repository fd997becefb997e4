// Floating-point arithmetic, comparisons and conversions. Approximate functions are as exact as the others here.
#include <algorithm>
#include <cfenv>
#include <cmath>
#include <optional>

#include "formats.h"
#include "machine.h"

namespace ptx {
namespace {

// What `.ftz`, `.sat`, `.relu` and the rounding mode do to one format.
struct Modes {
  Modes(const Instruction& in, const Type& type)
      : format(type),
        rounding(rounding_of(in)),
        flushes(in.has("ftz")),
        clamps(in.has("sat")),
        is_relu(in.has("relu")),
        is_finite(in.has("satfinite")) {}

  Real read(uint64_t bits) const { return flushes ? format.flushed(format.decode(bits)) : format.decode(bits); }

  uint64_t write(Real value) const {
    if (clamps) value = value > 0 ? std::min(value, Real{1}) : 0;
    if (is_relu && value <= 0) value = 0;
    const uint64_t bits = format.encode(value, rounding, is_finite);
    return flushes ? format.encode(read(bits)) : bits;
  }

  Format format;
  Rounding rounding;
  bool flushes, clamps, is_relu, is_finite;
};

// A result that is rounded to odd can be rounded again, to fewer bits, as if only once.
template <class Function>
Real rounded_to_odd(Function function, Rounding mode) {
  std::fesetround(FE_DOWNWARD);
  const volatile Real below = function();
  std::fesetround(FE_UPWARD);
  const volatile Real above = function();
  std::fesetround(FE_TONEAREST);
  if (below == above || std::isnan(below)) return mode == Rounding::down ? below : above;
  int exponent = 0;
  return std::fmod(std::ldexp(std::frexp(below, &exponent), 64), 2) != 0 ? below : above;
}

template <class Function>
Step on_floats(const Instruction& in, Function function) {
  const auto source = [&](size_t i) { return i < in.operands.size() ? in.item(i) : in.item(1); };
  const Type type = in.type();
  const Modes modes(in, type);
  const Item d = in.item(0), a = source(1), b = source(2), c = source(3);
  const bool is_plain = modes.rounding == Rounding::nearest && !modes.flushes && !modes.clamps && type.count == 1;
  if (is_plain && type.name == "f32") {
    return [=](Machine& m) {
      const auto number = [&](const Item& item) { return std::bit_cast<float>(m.word(item)); };
      m.set(d, std::bit_cast<uint32_t>(static_cast<float>(function(number(a), number(b), number(c)))));
    };
  }
  if (is_plain && type.name == "f64") {
    return [=](Machine& m) {
      const auto number = [&](const Item& item) { return std::bit_cast<double>(m(item)); };
      m.set(d, std::bit_cast<uint64_t>(static_cast<double>(function(number(a), number(b), number(c)))));
    };
  }
  return [=](Machine& m) {
    uint64_t result = 0;
    for (int shift = 0; shift < type.count * type.bits; shift += type.bits) {
      const volatile Real x = modes.read(m(a) >> shift), y = modes.read(m(b) >> shift), z = modes.read(m(c) >> shift);
      const auto compute = [&] { return function(x, y, z); };
      result |= modes.write(modes.rounding == Rounding::nearest ? compute() : rounded_to_odd(compute, modes.rounding))
                << shift;
    }
    m.set(d, result);
  };
}

Step decode_extremum(const Instruction& in) {
  return on_floats(in, [is_max = in.is("max"), keeps_nan = in.has("NaN"), has_third = in.operands.size() > 3](
                           auto a, auto b, auto c) {
    const auto better = [&](auto x, auto y) {
      if (std::isnan(x) || std::isnan(y)) return std::isnan(x) == keeps_nan ? x : y;
      return (x == y ? std::signbit(x) : x < y) == is_max ? y : x;
    };
    return has_third ? better(better(a, b), c) : better(a, b);
  });
}

// Whether its comparison holds for less, equal, greater and unordered: a bit for each.
int outcomes_of(const Instruction& in) {
  const int ordered = in.choice({"nan", "lt", "eq", "le", "gt", "ne", "ge", "num"});
  if (ordered >= 0) return ordered == 0 ? 8 : ordered;
  const int unordered = in.choice({"", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  return unordered >= 0 ? 8 + unordered : in.choice({"", "lo", "", "ls", "hi", "", "hs"});
}

Step decode_comparison(const Instruction& in) {
  const Type type = in.type(), result = in.type(0);
  const std::optional<Modes> modes = type.is_floating() ? std::optional(Modes(in, type)) : std::nullopt;
  const uint64_t truth =
      result.is_floating() && in.is("set") ? Format(result).encode(1) : low_bits(~uint64_t{0}, 32 / type.count);
  return [&in, type, modes, truth, outcomes = outcomes_of(in), logic = in.choice({"and", "or", "xor"}),
          is_set = in.is("set")](Machine& m) {
    const auto holds = [&](int shift) {
      const uint64_t a = m(in.item(1)) >> shift, b = m(in.item(2)) >> shift;
      const std::partial_ordering order = modes ? modes->read(a) <=> modes->read(b)
                                          : type.is_signed()
                                              ? sign_extended(a, type.bits) <=> sign_extended(b, type.bits)
                                              : low_bits(a, type.bits) <=> low_bits(b, type.bits);
      return (outcomes & (std::is_lt(order) ? 1 : std::is_eq(order) ? 2 : std::is_gt(order) ? 4 : 8)) != 0;
    };
    const auto joined = [&](bool own) {
      const bool other = logic >= 0 && m.holds(in.item(3));
      return logic == 0 ? own && other : logic == 1 ? own || other : own != other;
    };
    const bool first = holds(0), second = joined(type.count == 2 ? holds(type.bits) : !first);
    if (is_set) return m.set(in.item(0), (joined(first) ? truth : 0) | (type.count == 2 && second ? truth << 16 : 0));
    m.set(in.item(0), joined(first) ? 1 : 0);
    if (in.operands[0].size() > 1) m.set(in.operands[0][1], second ? 1 : 0);
  };
}

Step decode_test(const Instruction& in) {
  const Format format(in.type());
  return [&in, format,
          test = in.choice({"finite", "infinite", "number", "notanumber", "normal", "subnormal"})](Machine& m) {
    const Real value = format.decode(m(in.item(1)));
    const bool is_subnormal = std::isfinite(value) && format.flushed(value) != value;
    const bool answers[] = {std::isfinite(value),
                            std::isinf(value),
                            !std::isnan(value),
                            std::isnan(value),
                            std::isfinite(value) && !is_subnormal,
                            is_subnormal};
    m.set(in.item(0), answers[test] ? 1 : 0);
  };
}

uint64_t saturated(Real value, const Type& type) {
  const Real high = std::ldexp(Real{1}, type.bits - (type.is_signed() ? 1 : 0)) - 1;
  if (std::isnan(value)) return type.bits == 64 ? uint64_t{1} << 63 : 0;
  value = std::clamp(value, type.is_signed() ? -high - 1 : 0, high);
  return value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value);
}

// cvt.pack: two saturated integers below what fits of the third source.
Step decode_packing(const Instruction& in) {
  return [&in, type = in.type(0)](Machine& m) {
    const auto part = [&](int i) { return low_bits(saturated(m.integer(in.item(i)), type), type.bits); };
    m.set(in.item(0), (in.operands.size() > 3 ? m(in.item(3)) << 2 * type.bits : 0) | part(1) << type.bits | part(2));
  };
}

}  // namespace

Step decode_conversion(const Instruction& in) {
  if (!in.is("cvt")) return nullptr;
  if (in.has("pack")) return decode_packing(in);
  const Type to = in.type(0), from = in.type(1);
  if (!to.is_floating() && !from.is_floating() && !in.has("sat"))
    return [=, d = in.item(0), a = in.item(1)](Machine& m) { m.set(d, extended(extended(m(a), from), to)); };
  const auto modes_of = [&](const Type& type) {
    std::optional<Modes> modes = type.is_floating() ? std::optional(Modes(in, type)) : std::nullopt;
    if (modes) modes->flushes &= type.name == "f32";
    return modes;
  };
  const bool rounds_to_integer = in.choice({"rni", "rzi", "rmi", "rpi"}) >= 0;
  return [=, &in, source = modes_of(from), result = modes_of(to), mode = rounding_of(in)](Machine& m) {
    uint64_t packed = 0;
    for (int i = 0; i < to.count; ++i) {
      // Of two sources, the last gives the low half.
      const uint64_t bits = from.count == 2 ? m(in.item(1)) >> i * from.bits : m(in.item(to.count - i));
      Real value = source             ? source->read(bits)
                   : from.is_signed() ? static_cast<Real>(sign_extended(bits, from.bits))
                                      : static_cast<Real>(low_bits(bits, from.bits));
      if (rounds_to_integer) value = round_to_integer(value, mode);
      packed |= (result ? result->write(value) : saturated(value, to)) << i * to.bits;
    }
    m.set(in.item(0), packed);
  };
}

Step decode_floats(const Instruction& in) {
  if (in.is("setp") || in.is("set")) return decode_comparison(in);
  if (!in.type().is_floating()) return nullptr;
  if (in.is("testp")) return decode_test(in);
  if (in.is("min") || in.is("max")) return decode_extremum(in);
  if (in.is("add")) return on_floats(in, [](auto a, auto b, auto) { return a + b; });
  if (in.is("sub")) return on_floats(in, [](auto a, auto b, auto) { return a - b; });
  if (in.is("mul")) return on_floats(in, [](auto a, auto b, auto) { return a * b; });
  if (in.is("div")) return on_floats(in, [](auto a, auto b, auto) { return a / b; });
  if (in.is("fma") || in.is("mad")) return on_floats(in, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
  if (in.is("neg")) return on_floats(in, [](auto a, auto, auto) { return -a; });
  if (in.is("abs")) return on_floats(in, [](auto a, auto, auto) { return std::abs(a); });
  if (in.is("copysign")) return on_floats(in, [](auto a, auto b, auto) { return std::copysign(b, a); });
  if (in.is("rcp")) return on_floats(in, [](auto a, auto, auto) { return 1 / a; });
  if (in.is("sqrt")) return on_floats(in, [](auto a, auto, auto) { return std::sqrt(a); });
  if (in.is("rsqrt")) return on_floats(in, [](double a, auto, auto) { return 1 / std::sqrt(a); });
  if (in.is("ex2")) return on_floats(in, [](double a, auto, auto) { return std::exp2(a); });
  if (in.is("lg2")) return on_floats(in, [](double a, auto, auto) { return std::log2(a); });
  if (in.is("sin")) return on_floats(in, [](double a, auto, auto) { return std::sin(a); });
  if (in.is("cos")) return on_floats(in, [](double a, auto, auto) { return std::cos(a); });
  if (in.is("tanh")) return on_floats(in, [](double a, auto, auto) { return std::tanh(a); });
  return nullptr;
}

}  // namespace ptx
